# The commands of unbazel_action() that are scripts for one of the shells of Windows.

# Writes <script> for the <shell>, which is BATCH or POWERSHELL, to a file whose path begins with <stem>.
# Sets <file> to that path, and <command> to the items that run it.
function(_unbazel_windows_script file command shell stem script)
  if(shell STREQUAL "BATCH")
    set(path "${stem}.bat")
    string(REPLACE "\n" "\r\n" script "@echo off\n${script}\n")
    cmake_path(NATIVE_PATH path native)
    set(${command} cmd.exe /E:ON /V:ON /D /c call "${native}" PARENT_SCOPE)
  else()
    set(path "${stem}.ps1")
    set(script "$ErrorActionPreference = 'Stop'\n$PSDefaultParameterValues['*:Encoding'] = 'utf8'\n${script}\n")
    set(${command} powershell.exe -NoProfile -ExecutionPolicy Bypass -File "${path}" PARENT_SCOPE)
  endif()
  _unbazel_write_text("${path}" "${script}")
  set(${file} "${path}" PARENT_SCOPE)
endfunction()
