# Runs one shard of an unbazel_test():
#   cmake -DTEST=<lines> [-DSHARD=<from 1> -DSHARDS=<count>] -P run_test.cmake

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/items.cmake")

foreach(name label UNBAZEL_EXECROOT UNBAZEL_WORKSPACE_NAME tree program target emulator options
    run_under arg_ARGS arg_ENV)
  string(REGEX MATCH "^([^\n]*)\n?(.*)" matched "${TEST}\n")
  set(${name} "${CMAKE_MATCH_1}")
  set(TEST "${CMAKE_MATCH_2}")
endforeach()
string(REPLACE " " ";" options "${options}")
list(POP_FRONT options arg_FLAKY arg_SIZE arg_TIMEOUT)
cmake_path(REPLACE_FILENAME UNBAZEL_EXECROOT "testlogs/${target}" OUTPUT_VARIABLE logs)

set(tree "${UNBAZEL_EXECROOT}/${tree}")
set(folder "${tree}/${UNBAZEL_WORKSPACE_NAME}")
if(NOT EXISTS "${tree}/${program}")
  message(FATAL_ERROR "${label} has not been built.")
endif()
file(RELATIVE_PATH binary "${folder}" "${tree}/${program}")

set(environment LOGNAME USER)
if(SHARDS GREATER 1)
  string(APPEND logs "/shard_${SHARD}_of_${SHARDS}")
  math(EXPR index "${SHARD} - 1")
  foreach(prefix TEST GTEST)
    list(APPEND environment
      ${prefix}_TOTAL_SHARDS=${SHARDS}
      ${prefix}_SHARD_INDEX=${index}
      "${prefix}_SHARD_STATUS_FILE=${logs}/test.shard")
  endforeach()
endif()
list(APPEND environment
  BAZEL_TEST=1
  "GTEST_TMP_DIR=${logs}/tmp"
  "HOME=${logs}/tmp"
  "JAVA_RUNFILES=${tree}"
  "PWD=${folder}"
  "PYTHON_RUNFILES=${tree}"
  "RUNFILES_DIR=${tree}"
  "TEST_BINARY=${binary}"
  "TEST_INFRASTRUCTURE_FAILURE_FILE=${logs}/test.infrastructure_failure"
  "TEST_PREMATURE_EXIT_FILE=${logs}/test.exited_prematurely"
  "TEST_SIZE=${arg_SIZE}"
  "TEST_SRCDIR=${tree}"
  "TEST_TARGET=${label}"
  "TEST_TIMEOUT=${arg_TIMEOUT}"
  "TEST_TMPDIR=${logs}/tmp"
  "TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR=${logs}/test.outputs_manifest"
  "TEST_UNDECLARED_OUTPUTS_DIR=${logs}/test.outputs"
  "TEST_WARNINGS_OUTPUT_FILE=${logs}/test.warnings"
  "TEST_WORKSPACE=${UNBAZEL_WORKSPACE_NAME}"
  TZ=UTC
  "XML_OUTPUT_FILE=${logs}/test.xml"
  ${arg_ENV})
_unbazel_isolate(environment "${environment}")
if(CMAKE_HOST_UNIX)
  set(ENV{PATH} ".:$ENV{PATH}")
endif()

set(command ${emulator} "${tree}/${program}" ${arg_ARGS})
if(NOT run_under STREQUAL "")
  # A label stands for its program, which is among the runfiles.
  string(REGEX REPLACE "^//([^ :]*):" "./\\1/" run_under "${run_under}")
  list(PREPEND command bash -c "${run_under} \"$@\"" bash)
endif()
set(attempts 1)
if(arg_FLAKY)
  set(attempts 3)
endif()
foreach(attempt RANGE 1 ${attempts})
  file(REMOVE_RECURSE "${logs}")
  if(EXISTS "${logs}" AND CMAKE_HOST_UNIX)
    # The last run left folders that cannot be written to.
    execute_process(COMMAND chmod -R u+rwx "${logs}")
    file(REMOVE_RECURSE "${logs}")
  endif()
  file(MAKE_DIRECTORY "${logs}/tmp" "${logs}/test.outputs" "${logs}/test.outputs_manifest")
  _unbazel_execute(status "${folder}" "${environment}" "${command}")
  if(status EQUAL 0 AND EXISTS "${logs}/test.exited_prematurely")
    set(status "it exited prematurely")
  endif()
  if(status EQUAL 0)
    return()
  endif()
endforeach()
message(FATAL_ERROR "${label} failed (${status}). It ran in ${folder}")
