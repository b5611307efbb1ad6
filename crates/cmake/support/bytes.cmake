# Writes text without changing its line ends, as file(WRITE) does on Windows.

function(_unbazel_write_bytes file text)
  string(FIND "${text}" "\n" end REVERSE)
  if(NOT CMAKE_HOST_WIN32 OR end EQUAL -1)
    file(WRITE "${file}" "${text}")
    return()
  endif()
  # This command writes bytes as they are, and ends the last line itself.
  string(SUBSTRING "${text}" 0 ${end} lines)
  file(CONFIGURE OUTPUT "${file}" CONTENT "@lines@" @ONLY NEWLINE_STYLE UNIX)
  math(EXPR end "${end} + 1")
  string(SUBSTRING "${text}" ${end} -1 rest)
  file(APPEND "${file}" "${rest}")
endfunction()
