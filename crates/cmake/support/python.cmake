# Python programs.

# unbazel_py_binary(<target> <launcher> MAIN <path> [IMPORTS <folder>...] [CREATE_INIT] [DATA <file>...])
#
# Writes <launcher>, a generated file that runs MAIN with IMPORTS on Python's path. Both are paths in the
# runfiles tree. Building <target> lays out that tree, with DATA or else with what unbazel_runfiles() states.
# CREATE_INIT gives its folders the __init__.py that they lack. Python3_EXECUTABLE chooses the interpreter.
function(unbazel_py_binary target launcher)
  cmake_parse_arguments(PARSE_ARGV 2 arg CREATE_INIT MAIN "IMPORTS;DATA")
  # Windows reads no #! line, so there a test is started through the interpreter. Its python3.exe may only open the store.
  if(CMAKE_HOST_WIN32)
    find_program(Python3_EXECUTABLE NAMES python python3 NO_CMAKE_FIND_ROOT_PATH)
    set_property(TARGET ${target} PROPERTY CROSSCOMPILING_EMULATOR "${Python3_EXECUTABLE}")
  endif()
  find_program(Python3_EXECUTABLE NAMES python3 python NO_CMAKE_FIND_ROOT_PATH)
  string(REGEX REPLACE ".*-NOTFOUND$" python3 interpreter "${Python3_EXECUTABLE}")
  # A #! line takes only a full path without blanks.
  string(REGEX REPLACE "^([^/]+|.* .*)$" "/usr/bin/env python3" shebang "${interpreter}")
  # Each item becomes a string of Python's, in which \x3B stands for what %3B does.
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" words "${interpreter};${arg_MAIN};${arg_IMPORTS}")
  string(REGEX REPLACE "%00|;$" "" words "${words}")
  string(REGEX REPLACE "%(0A|0D|25|3B|5B|5C|5D)" "\\\\x\\1" words "${words}")
  string(REPLACE ";" "\", \"" words "${words}")
  foreach(UNBAZEL_OUT IN LISTS UNBAZEL_OUTS)
    _unbazel_locate(file "${launcher}")
    configure_file("${UNBAZEL_SUPPORT}/launcher.py" "${file}" @ONLY NEWLINE_STYLE UNIX
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${launcher}" UNBAZEL_CREATE_INIT ${arg_CREATE_INIT})
  if(DEFINED arg_DATA)
    _unbazel_locate(tree "${launcher}.runfiles")
    set(stamp "${UNBAZEL_OUT}/unbazel-cmake/runfiles/${target}.stamp")
    add_custom_command(OUTPUT "${stamp}" VERBATIM COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DTREE=${tree}" "-DSTAMP=${stamp}"
      "-DFILES=${launcher};${arg_DATA}" -DCREATE_INIT=${arg_CREATE_INIT} -P "${UNBAZEL_SUPPORT}/link_data.cmake")
    target_sources(${target} PRIVATE "${stamp}")
    set_property(TARGET ${target} PROPERTY UNBAZEL_TREE "${launcher}.runfiles")
  endif()
endfunction()
