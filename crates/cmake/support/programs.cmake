# C and C++ programs, placed and linked as Bazel does it.

#if data_lists
# unbazel_cc_binary(<target> <path> [DYNAMIC] [DATA <file>...] [DATA_OF <target>...])
#else
# unbazel_cc_binary(<target> <path> [DYNAMIC] [DATA <file>...])
#endif
#
# Puts a program or shared object at <path> in bazel-bin, and has it link its libraries in Bazel's
# order. With DYNAMIC it loads them as shared objects. Building it lays out DATA in <path>.runfiles.
#if data_lists
# DATA_OF gives a program the runfiles of other targets. Those of a library or a group of files are the files in
# its property UNBAZEL_DATA, and the runfiles of all that it links and of the targets in its UNBAZEL_DATA_OF.
#endif
function(unbazel_cc_binary target path)
  cmake_parse_arguments(PARSE_ARGV 2 arg DYNAMIC "" "DATA;DATA_OF")
  # The <path> of a program that is built under a transition begins with its own bazel-out folder.
  string(REGEX REPLACE "^bazel-out/default/bin/(bazel-out/.*)" "\\1" program "bazel-out/default/bin/${path}")
  _unbazel_locate(file "${program}")
  string(REGEX MATCH "^(.*)/([^/]+)$" parts "${file}")
  # The empty generator expression keeps CMake from adding a folder for the configuration.
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${program}" UNBAZEL_DYNAMIC ${arg_DYNAMIC} DEFINE_SYMBOL "" PREFIX "" SUFFIX ""
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_MATCH_1}$<0:>" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_MATCH_1}$<0:>" OUTPUT_NAME "${CMAKE_MATCH_2}")
  # Commands and runfiles know a program by its name on Linux. On Windows its DLLs must lie beside it.
  if(CMAKE_EXECUTABLE_SUFFIX AND NOT file MATCHES "\\.(dll|dylib|pyd|so(\\.[0-9][^/]*)?)$")
    set_property(TARGET ${target} PROPERTY SUFFIX "${CMAKE_EXECUTABLE_SUFFIX}")
    add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS "${file}" VERBATIM COMMAND_EXPAND_LISTS
      COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:${target}>" "${file}"
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${file}" "$<TARGET_RUNTIME_DLLS:${target}>" "$<TARGET_FILE_DIR:${target}>")
  endif()
#if data_lists
  # linking.cmake gathers the files in a list, since a command line may be too short for them.
  set_target_properties(${target} PROPERTIES UNBAZEL_DATA "${program};${arg_DATA}" UNBAZEL_DATA_OF "${arg_DATA_OF}")
  if(DEFINED arg_DATA OR DEFINED arg_DATA_OF)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${UNBAZEL_LISTS}/${target}.cmake")
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS}
      "-DTREE=${file}.runfiles" -DNAME=${target} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_data.cmake")
  endif()
#else
  if(DEFINED arg_DATA)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS}
      "-DTREE=${file}.runfiles" "-DFILES=${program};${arg_DATA}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_data.cmake")
  endif()
#endif
  add_library(${target}+libraries INTERFACE)
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+programs ${target})
endfunction()
