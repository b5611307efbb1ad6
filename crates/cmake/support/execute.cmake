# Runs a command or a test in Bazel's environment.

# Takes the caller's variables away from this process, as Bazel does, so that a result does not depend
# on who asks for it. Those stay that it takes to start a program of the machine, or an emulator.
#
# The list in <variable> has entries that are NAME=VALUE, NAME for the caller's value, or =NAME to take
# the variable away. This turns it into the environment that _unbazel_execute() takes.
function(_unbazel_isolate variable)
  set(kept "PATH|(DY)?LD_LIBRARY_PATH|TMPDIR|DEVELOPER_DIR|SDKROOT|QEMU_.*|WINE.*")
  if(CMAKE_HOST_WIN32)
    string(APPEND kept "|Path|ComSpec|COMSPEC|PATHEXT|System(Drive|Root)|SYSTEM(DRIVE|ROOT)|TE?MP|windir|WINDIR")
  endif()
  list(TRANSFORM ${variable} REPLACE "^%00(.*)" "\\1" OUTPUT_VARIABLE entries)
  list(TRANSFORM entries REPLACE "^=(.+)" "--unset=\\1" OUTPUT_VARIABLE result)
  list(FILTER result INCLUDE REGEX "=")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E environment OUTPUT_VARIABLE all)
  string(REGEX MATCHALL "\n[^]=;\n[]+=" names "\n${all}")
  list(TRANSFORM names REPLACE "[\n=]" "")
  foreach(name IN LISTS names)
    # Of the entries for one name, the last counts.
    string(REGEX REPLACE "[^A-Za-z0-9_]" "." pattern "${name}")
    if(";${entries};" MATCHES ".*;(=?${pattern}(=[^;]*)?);" AND CMAKE_MATCH_1 STREQUAL name)
      list(FILTER result EXCLUDE REGEX "^(${pattern}=|--unset=${pattern}$)")
    elseif(NOT name MATCHES "^(${kept})$")
      unset(ENV{${name}})
    endif()
  endforeach()
  set(${variable} "${result}" PARENT_SCOPE)
endfunction()

# Runs <command> in <folder> with the NAME=VALUE items of <environment>. Sets <status>, to 0 if it
# succeeds.
function(_unbazel_execute status folder environment command)
  foreach(item IN ITEMS "${CMAKE_COMMAND}" -E env ${environment} -- ${command})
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
