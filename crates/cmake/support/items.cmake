# Lists whose items may hold any text.
#
# A CMake list loses empty items, and splits or joins those that hold ';', a lone bracket or a
# last backslash. So the unbazel_* functions and the list options take items in which %3B, %5B,
# %5D, %5C, %0A, %0D and %25 stand for ; [ ] \ newline, return and %, and %00 for nothing.

# Sets <variable> to the text that <item> stands for.
function(_unbazel_decode variable item)
  if(item MATCHES "%")
    string(REPLACE "%3B" ";" item "${item}")
    string(REPLACE "%5B" "[" item "${item}")
    string(REPLACE "%5D" "]" item "${item}")
    string(REPLACE "%5C" "\\" item "${item}")
    string(REPLACE "%0A" "\n" item "${item}")
    string(REPLACE "%0D" "\r" item "${item}")
    string(REPLACE "%00" "" item "${item}")
    string(REPLACE "%25" "%" item "${item}")
  endif()
  set(${variable} "${item}" PARENT_SCOPE)
endfunction()

# Writes a file only if that changes it, so that what depends on it is not rebuilt.
function(_unbazel_write file text)
  if(EXISTS "${file}")
    file(MD5 "${file}" old)
    string(MD5 new "${text}")
    if(old STREQUAL new)
      return()
    endif()
  endif()
  file(WRITE "${file}" "${text}")
endfunction()

# Sets <variable> to what stands for <text> between double quotes in a script.
function(_unbazel_escape variable text)
  string(REGEX REPLACE "([\\\"$])" "\\\\\\1" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Writes a script that gives each of the named variables its present value.
function(_unbazel_save _file)
  # No item holds a return, so it can stand for the quotes until the rest is escaped.
  string(REGEX REPLACE "([^;]+);?" "set(\\1 \r@\\1@\r)\n" _script "${ARGN}")
  string(CONFIGURE "${_script}" _script @ONLY)
  string(REPLACE "\\" "\\\\" _script "${_script}")
  string(REPLACE "\"" "\\\"" _script "${_script}")
  string(REPLACE "$" "\\$" _script "${_script}")
  string(REPLACE "\r" "\"" _script "${_script}")
  _unbazel_write("${_file}" "${_script}")
endfunction()

# Makes <link> a symbolic link to <target>, along with its folder.
function(_unbazel_link target link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${target}" "${link}" SYMBOLIC)
endfunction()

# Takes the caller's variables away from this process, as Bazel does, so that a result does not depend
# on who asks for it. Those stay that it takes to start a program of the machine, or an emulator.
#
# Sets <variable> to the environment that <entries> ask for, as _unbazel_execute() takes it. An entry
# is NAME=VALUE, NAME for the caller's value, or =NAME to take the variable away.
function(_unbazel_isolate variable entries)
  set(kept "PATH|(DY)?LD_LIBRARY_PATH|TMPDIR|DEVELOPER_DIR|SDKROOT|QEMU_.*|WINE.*")
  if(CMAKE_HOST_WIN32)
    string(APPEND kept "|COMSPEC|PATHEXT|SYSTEMDRIVE|SYSTEMROOT|TE?MP|WINDIR")
  endif()
  set(environment "")
  set(inherited "")
  foreach(entry IN LISTS entries)
    string(REGEX REPLACE "^%00" "" entry "${entry}")
    if(entry MATCHES "^=(.+)")
      list(APPEND environment "--unset=${CMAKE_MATCH_1}")
    elseif(entry MATCHES "=")
      list(APPEND environment "${entry}")
    elseif(NOT entry STREQUAL "" AND DEFINED ENV{${entry}})
      list(FILTER environment EXCLUDE REGEX "^(${entry}=|--unset=${entry}$)")
      list(APPEND inherited "${entry}")
    endif()
  endforeach()
  execute_process(COMMAND "${CMAKE_COMMAND}" -E environment OUTPUT_VARIABLE all)
  string(REGEX MATCHALL "\n[^]=;\n[]+=" names "\n${all}")
  list(TRANSFORM names REPLACE "[\n=]" "")
  foreach(name IN LISTS names)
    set(spelled "${name}")
    if(CMAKE_HOST_WIN32)
      string(TOUPPER "${name}" spelled)
    endif()
    if(NOT spelled MATCHES "^(${kept})$" AND NOT name IN_LIST inherited)
      unset(ENV{${name}})
    endif()
  endforeach()
  set(${variable} "${environment}" PARENT_SCOPE)
endfunction()

# Runs <command> in <folder> with the NAME=VALUE items of <environment>. Sets <status>, to 0 if it
# succeeds.
function(_unbazel_execute status folder environment command)
  set(items "${CMAKE_COMMAND}" -E env ${environment} -- ${command})
  set(arguments "")
  set(line "exec")
  set(needs_shell FALSE)
  set(count 0)
  foreach(item IN LISTS items)
    math(EXPR count "${count} + 1")
    _unbazel_decode(word_${count} "${item}")
    string(APPEND arguments " \"\${word_${count}}\"")
    string(REPLACE "'" "'\\''" quoted "${word_${count}}")
    string(APPEND line " '${quoted}'")
    # execute_process() would take such a word for one of its own keywords.
    if(word_${count} MATCHES
        "^(COMMAND|ECHO|ENCODING|ENVIRONMENT|ERROR|INPUT|OUTPUT|RESULTS?|TIMEOUT|WORKING)(_[A-Z_]+)?$")
      set(needs_shell TRUE)
    endif()
  endforeach()
  if(needs_shell AND CMAKE_HOST_UNIX)
    set(arguments "/bin/sh -c \"\${line}\"")
  endif()
  if(CMAKE_HOST_UNIX)
    string(APPEND arguments " INPUT_FILE /dev/null")
  endif()
  cmake_language(EVAL CODE
    "execute_process(COMMAND ${arguments} WORKING_DIRECTORY \"\${folder}\" RESULT_VARIABLE result)")
  set(${status} "${result}" PARENT_SCOPE)
endfunction()

# Fills the new folder <tree> with links. Each of <entries> is PATH//FILE: a link at PATH to FILE in
# the execution root.
function(_unbazel_link_tree tree entries)
  file(REMOVE_RECURSE "${tree}")
  file(MAKE_DIRECTORY "${tree}")
  # This order puts a folder before its files, which must not be written through its link.
  list(TRANSFORM entries REPLACE "//" "\t")
  list(SORT entries)
  set(linked_folders "")
  foreach(entry IN LISTS entries)
    string(REGEX MATCH "^([^\t]*)\t(.*)" entry "${entry}")
    set(item "${CMAKE_MATCH_1}")
    _unbazel_decode(file "${CMAKE_MATCH_2}")
    set(covered FALSE)
    foreach(folder IN LISTS linked_folders)
      cmake_path(IS_PREFIX folder "${item}" covered)
      if(covered)
        break()
      endif()
    endforeach()
    if(NOT covered)
      _unbazel_decode(path "${item}")
      _unbazel_link("${UNBAZEL_EXECROOT}/${file}" "${tree}/${path}")
      if(IS_DIRECTORY "${tree}/${path}")
        list(APPEND linked_folders "${item}")
      endif()
    endif()
  endforeach()
endfunction()
