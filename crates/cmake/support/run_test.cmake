# Runs one shard of an unbazel_test():
#   cmake <folders> -DTEST=<lines> -DSHARD=<number, from 1> -P run_test.cmake

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/execute.cmake")

foreach(name program built_tree emulator label target data is_flaky size seconds shards filter run_under args common_env own_env)
  string(REGEX MATCH "^([^\n]*)\n?(.*)" matched "${TEST}\n")
  set(${name} "${CMAKE_MATCH_1}")
  set(TEST "${CMAKE_MATCH_2}")
endforeach()

set(logs "${UNBAZEL_OUT}/testlogs/${target}")
if(shards GREATER 1)
  string(APPEND logs "/shard_${SHARD}_of_${shards}")
  math(EXPR index "${SHARD} - 1")
  # GoogleTest reads each of these under a name that begins with G.
  string(REGEX REPLACE "[^;]+" "\\0;G\\0" sharding "TEST_TOTAL_SHARDS=${shards};TEST_SHARD_INDEX=${index};TEST_SHARD_STATUS_FILE=${logs}/test.shard")
endif()
# A test whose runfiles the build has not laid out gets new ones for each attempt.
set(tree "${logs}/test.runfiles")
if(built_tree)
  _unbazel_locate(tree "${built_tree}")
endif()
_unbazel_locate(file "${program}")
if(NOT EXISTS "${file}" OR (built_tree AND NOT EXISTS "${tree}"))
  message(FATAL_ERROR "Not built yet: ${label}")
endif()
set(folder "${tree}/${UNBAZEL_NAME}")
string(REGEX REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "\\2" binary "${program}")
string(REGEX REPLACE "^external/(.+/.+)" "../\\1" binary "${binary}")

string(REGEX REPLACE ".+" "TESTBRIDGE_TEST_ONLY=\\0%00" filter "${filter}")
set(environment LOGNAME USER ${sharding} BAZEL_TEST=1 TZ=UTC "PWD=${folder}" "TEST_WORKSPACE=${UNBAZEL_NAME}" "HOME=${logs}/tmp" "TEST_TMPDIR=${logs}/tmp"
  "GTEST_TMP_DIR=${logs}/tmp" "XML_OUTPUT_FILE=${logs}/test.xml" "RUNFILES_DIR=${tree}" "TEST_SRCDIR=${tree}" "JAVA_RUNFILES=${tree}" "PYTHON_RUNFILES=${tree}"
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

foreach(attempt RANGE 1 3)
  # The last run may have left folders that cannot be written to.
  execute_process(COMMAND chmod -R u+rwx "${logs}" ERROR_QUIET)
  file(REMOVE_RECURSE "${logs}")
  file(MAKE_DIRECTORY "${logs}/tmp" "${logs}/test.outputs" "${logs}/test.outputs_manifest")
  if(NOT built_tree)
    _unbazel_link_runfiles("${tree}" "${program};${data}")
  elseif(NOT IS_SYMLINK "${folder}/${binary}" OR EXISTS "${file}.exe")
    _unbazel_link("${file}" "${folder}/${binary}")
  endif()
  _unbazel_execute(status "${folder}" "${environment}" "${command}")
  if(status EQUAL 0 AND NOT EXISTS "${logs}/test.exited_prematurely")
    break()
  elseif(attempt EQUAL 3 OR NOT is_flaky)
    string(REGEX REPLACE "^0$" "it exited prematurely" status "${status}")
    message(FATAL_ERROR "${label} failed (${status}). It ran in ${folder}")
  endif()
endforeach()
