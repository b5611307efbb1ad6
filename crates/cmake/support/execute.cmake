# Runs a command or a test in Bazel's environment.

# The caller's variables are taken away, as Bazel does, so that a result does not depend on who asks for it.
# These stay, since it takes them to start a program of the machine, or an emulator.
set(UNBAZEL_KEPT "PATH|(DY)?LD_LIBRARY_PATH|TMPDIR|DEVELOPER_DIR|SDKROOT|QEMU_.*|WINE.*")
if(CMAKE_HOST_WIN32)
  string(APPEND UNBAZEL_KEPT "|Path|ComSpec|COMSPEC|PATHEXT|System(Drive|Root)|SYSTEM(DRIVE|ROOT)|TE?MP|windir|WINDIR")
endif()

# Runs <command> in <folder>, and sets <status> to 0 if it succeeds. Each item of <environment> is NAME=VALUE,
# NAME for the caller's value, or =NAME to take the variable away. Of the items for one name, the last counts.
function(_unbazel_execute status folder environment command)
#if interpreters.cmake
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/add_interpreter.cmake")
#endif
  execute_process(COMMAND "${CMAKE_COMMAND}" -E environment OUTPUT_VARIABLE all)
  string(REGEX MATCHALL "\n[^]=;\n[]+=" changes "\n${all}")
  list(TRANSFORM changes REPLACE "\n(.*)=" "=\\1")
  list(FILTER changes EXCLUDE REGEX "=(${UNBAZEL_KEPT})$")
  foreach(item IN LISTS environment)
    string(REGEX MATCH "[^%0].*" name "${item}")
    if(item MATCHES "=")
      list(APPEND changes "${item}")
    elseif(DEFINED "ENV{${name}}")
      list(FILTER changes EXCLUDE REGEX "^(=${name}$|${name}=)")
    endif()
  endforeach()
  list(TRANSFORM changes REPLACE "^=(.+)" "--unset=\\1")
  foreach(item IN ITEMS "${CMAKE_COMMAND}" -E env ${changes} -- ${command})
    math(EXPR _count "${_count} + 1")
    _unbazel_decode(word_${_count} "${item}")
    string(APPEND _arguments " \"\${word_${_count}}\"")
    string(REPLACE "'" "'\\''" quoted "${word_${_count}}")
    string(APPEND _line " '${quoted}'")
  endforeach()
  # execute_process() would take such a word for one of its own keywords, so a shell passes it on.
  if(CMAKE_HOST_UNIX AND _line MATCHES " '(COMMAND|ECHO|ENCODING|ENVIRONMENT|ERROR|INPUT|OUTPUT|RESULTS?|TIMEOUT|WORKING)[A-Z_]*'")
    set(_arguments "/bin/sh -c \"exec\${_line}\" INPUT_FILE /dev/null")
  elseif(CMAKE_HOST_UNIX)
    string(APPEND _arguments " INPUT_FILE /dev/null")
  endif()
  cmake_language(EVAL CODE "execute_process(COMMAND ${_arguments} WORKING_DIRECTORY \"\${folder}\" RESULT_VARIABLE result)")
  set(${status} "${result}" PARENT_SCOPE)
endfunction()
