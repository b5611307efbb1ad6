#if unusual_tests
# Runs one shard of an unbazel_test():
#   cmake <folders> -DTEST=<lines> -DSHARD=<number, from 1> -DSHARDS=<count> -DFLAKY=<bool> -P run_test.cmake
#else
# Runs an unbazel_test():
#   cmake <folders> -DTEST=<lines> -P run_test.cmake
#endif

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/execute.cmake")

string(REPLACE ";" "\\;" lines "${TEST}")
string(REPLACE "\n" ";" lines "${lines}")
list(POP_FRONT lines program FILES built_tree emulator label NAME size seconds filter run_under args common_env own_env)

set(logs "${UNBAZEL_OUT}/testlogs/${NAME}")
#if unusual_tests
if(SHARDS GREATER 1)
  string(APPEND logs "/shard_${SHARD}_of_${SHARDS}")
  math(EXPR index "${SHARD} - 1")
  # GoogleTest reads each of these under a name that begins with G.
  string(REGEX REPLACE "[^;]+" "\\0;G\\0" environment "TEST_TOTAL_SHARDS=${SHARDS};TEST_SHARD_INDEX=${index};TEST_SHARD_STATUS_FILE=${logs}/test.shard")
endif()
#endif
_unbazel_locate(file "${program}")
set(TREE "${logs}/test.runfiles")
#if runfiles.cmake python.cmake
# A test whose runfiles the build has not laid out gets new ones for each attempt.
if(built_tree)
  _unbazel_locate(TREE "${built_tree}")
endif()
if(NOT EXISTS "${file}" OR (built_tree AND NOT EXISTS "${TREE}"))
#else
if(NOT EXISTS "${file}")
#endif
  message(FATAL_ERROR "Not built yet: ${label}")
endif()
set(folder "${TREE}/${UNBAZEL_NAME}")
string(REGEX REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "\\2" binary "${program}")
string(REGEX REPLACE "^external/(.+/.+)" "../\\1" binary "${binary}")

string(REGEX REPLACE ".+" "TESTBRIDGE_TEST_ONLY=\\0%00" filter "${filter}")
list(APPEND environment LOGNAME USER BAZEL_TEST=1 TZ=UTC "PWD=${folder}" "TEST_WORKSPACE=${UNBAZEL_NAME}" "HOME=${logs}/tmp" "TEST_TMPDIR=${logs}/tmp"
  "GTEST_TMP_DIR=${logs}/tmp" "XML_OUTPUT_FILE=${logs}/test.xml" "RUNFILES_DIR=${TREE}" "TEST_SRCDIR=${TREE}" "JAVA_RUNFILES=${TREE}" "PYTHON_RUNFILES=${TREE}"
  "TEST_BINARY=${binary}" "TEST_SIZE=${size}" "TEST_TARGET=${label}" "TEST_TIMEOUT=${seconds}" "TEST_WARNINGS_OUTPUT_FILE=${logs}/test.warnings"
  "TEST_INFRASTRUCTURE_FAILURE_FILE=${logs}/test.infrastructure_failure" "TEST_PREMATURE_EXIT_FILE=${logs}/test.exited_prematurely"
  "TEST_UNDECLARED_OUTPUTS_DIR=${logs}/test.outputs" "TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR=${logs}/test.outputs_manifest" ${common_env} ${filter} ${own_env})
set(command ${emulator} "${folder}/${binary}" ${args})
if(NOT run_under STREQUAL "")
  # A label stands for its program, which is among the runfiles.
  string(REGEX REPLACE "^//([^ :]*):" "./\\1/" run_under "${run_under}")
  list(PREPEND command bash -c "${run_under} \"$@\"" bash)
endif()
# Windows searches the current folder anyway.
string(REGEX REPLACE "^(/.*)" ".:\\1" path "$ENV{PATH}")
set(ENV{PATH} "${path}")

# The last run may have left folders that cannot be written to.
execute_process(COMMAND chmod -R u+rwx "${logs}" ERROR_QUIET)
file(REMOVE_RECURSE "${logs}")
file(MAKE_DIRECTORY "${logs}/tmp" "${logs}/test.outputs" "${logs}/test.outputs_manifest")
#if runfiles.cmake python.cmake
if(NOT built_tree)
  include("${CMAKE_CURRENT_LIST_DIR}/link_data.cmake")
elseif(NOT IS_SYMLINK "${folder}/${binary}" OR EXISTS "${file}.exe")
  _unbazel_link("${file}" "${folder}/${binary}")
endif()
#else
include("${CMAKE_CURRENT_LIST_DIR}/link_data.cmake")
#endif
_unbazel_execute(status "${folder}" "${environment}" "${command}")
if(NOT status EQUAL 0 OR EXISTS "${logs}/test.exited_prematurely")
#if unusual_tests
  # A flaky test starts again, until it has failed three times.
  math(EXPR failures "${failures} + 1")
  if(FLAKY AND failures LESS 3)
    include("${CMAKE_CURRENT_LIST_FILE}")
    return()
  endif()
#endif
  string(REGEX REPLACE "^0$" "it exited prematurely" status "${status}")
  message(FATAL_ERROR "${label} failed (${status}). It ran in ${folder}")
endif()
