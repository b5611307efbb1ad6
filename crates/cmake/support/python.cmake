# Python programs.

file(READ "${CMAKE_CURRENT_LIST_DIR}/launcher.py" UNBAZEL_LAUNCHER)

# unbazel_py_binary(<target> <launcher> MAIN <path> [IMPORTS <folder>...] [CREATE_INIT])
#
# Writes <launcher>, a generated file that runs MAIN with IMPORTS on Python's path. Both
# are paths in the runfiles tree. CREATE_INIT gives its folders the __init__.py that they lack.
# Python3_EXECUTABLE chooses the interpreter.
function(unbazel_py_binary target launcher)
  cmake_parse_arguments(PARSE_ARGV 2 arg CREATE_INIT MAIN IMPORTS)
  find_program(Python3_EXECUTABLE NAMES python3 python NO_CMAKE_FIND_ROOT_PATH)
  string(REGEX REPLACE ".*-NOTFOUND$" python3 interpreter "${Python3_EXECUTABLE}")
  # A #! line takes only a full path without blanks.
  string(REGEX REPLACE "^([^/]+|.* .*)$" "/usr/bin/env python3" shebang "${interpreter}")
  # Each item becomes a string of Python's, in which \x3B stands for what %3B does.
  set(words "${interpreter}" "${arg_MAIN}" ${arg_IMPORTS})
  list(JOIN words "\n" words)
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" words "${words}")
  string(REPLACE "%00" "" words "${words}")
  string(REGEX REPLACE "%(0A|0D|25|3B|5B|5C|5D)" "\\\\x\\1" words "${words}")
  string(REPLACE "\n" "\", \"" words "${words}")
  _unbazel_locate(file "${launcher}")
  unbazel_write("${file}" "#!${shebang}\n${UNBAZEL_LAUNCHER}\n\nlaunch(\"${words}\")\n")
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${launcher}" UNBAZEL_CREATE_INIT ${arg_CREATE_INIT})
endfunction()
