# Response files of the linker. Bazel links in the execution root, so they may hold paths from there.

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_minimum_required(VERSION 3.24)
  include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
  _unbazel_locate(file "${FILE}")
  file(READ "${file}" rest)
  while(rest MATCHES "^([ \t\r\n,=\"']*)(-[BFLT]|@)?([^ \t\r\n,=\"']+)(.*)")
    string(APPEND text "${CMAKE_MATCH_1}${CMAKE_MATCH_2}")
    set(field "${CMAKE_MATCH_3}")
    set(rest "${CMAKE_MATCH_4}")
    _unbazel_locate(path "${field}")
    # A symbol is no path, and a run path or a soname is meant for the time when the program runs.
    if("${text}${field}" MATCHES "(-[BFLT][^ ,=]*|[./][^ ,=]*)$" AND EXISTS "${path}" AND NOT text MATCHES "(rpath|soname).$")
      string(REPLACE " " "\\ " field "${path}")
    endif()
    string(APPEND text "${field}")
  endwhile()
  file(WRITE "${OUTPUT}" "${text}${rest}")
  return()
endif()

# unbazel_response_file(<target> <file> [DEPENDS <target>...])
#
# Makes a copy of <file> in which each path is a full one, before <target> is built. The copy lies in
# unbazel-cmake/responses/<target> of UNBAZEL_OUT, at the path that Bazel gives the file.
function(unbazel_response_file target item)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" DEPENDS)
  _unbazel_locate(file "${item}")
  set(output "${UNBAZEL_OUT}/unbazel-cmake/responses/${target}/${item}")
  add_custom_command(OUTPUT "${output}" DEPENDS "${file}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DFILE=${item}" "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  if(NOT TARGET ${target}+responses)
    add_custom_target(${target}+responses)
    add_dependencies(${target} ${target}+responses)
  endif()
  target_sources(${target}+responses PRIVATE "${output}")
  foreach(maker IN LISTS arg_DEPENDS)
    add_dependencies(${target}+responses ${maker})
  endforeach()
endfunction()
