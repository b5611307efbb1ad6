# Tests, run as Bazel runs them.

#if unusual_tests
# unbazel_test(<target> <label> [MANUAL] [FLAKY] [LINKSTATIC] [SIZE <size>] [TIMEOUT <seconds>]
#              [SHARDS <count>] [LANGUAGE <name>] [TAGS <tag>...] [ARGS <item>...]
#              [ENV <NAME[=VALUE]>...] [DATA <file>...])
#else
# unbazel_test(<target> <label> [LINKSTATIC] [SIZE <size>] [TIMEOUT <seconds>] [LANGUAGE <name>]
#              [TAGS <tag>...] [ARGS <item>...] [ENV <NAME[=VALUE]>...] [DATA <file>...])
#endif
#
# Adds the test <label>, unless one of the <prefix>_TEST_*_FILTERS leaves it out. It runs among its DATA,
# with Bazel's TEST_* variables and few others. A NAME alone gives it the caller's value. Its tags and
# size are CTest labels, and its size implies a TIMEOUT.
#if unusual_tests
# Each of its SHARDS is a test of its own, a FLAKY test has three attempts, and a MANUAL one runs only
# under ctest -C manual. The tags exclusive and cpu:N say how much of the machine it needs.
#endif
#
# A compiled <target> is passed on to unbazel_cc_binary(), as DYNAMIC unless it is LINKSTATIC.
#if data_lists
# The test may have the DATA_OF that is described there.
#endif
function(unbazel_test target label)
#if unusual_tests
  cmake_parse_arguments(PARSE_ARGV 2 arg "MANUAL;FLAKY;LINKSTATIC" "SIZE;TIMEOUT;SHARDS;LANGUAGE" "TAGS;ARGS;ENV;DATA;DATA_OF")
#else
  cmake_parse_arguments(PARSE_ARGV 2 arg LINKSTATIC "SIZE;TIMEOUT;LANGUAGE" "TAGS;ARGS;ENV;DATA;DATA_OF")
  if(";${ARGN};" MATCHES ";(FLAKY|MANUAL|SHARDS);" OR ";${arg_TAGS};" MATCHES ";(exclusive(-if-local)?|cpu:[0-9]+);")
    message(FATAL_ERROR "${label} is FLAKY or MANUAL, or has SHARDS or a tag for scheduling. No converted test needs that, so use CTest's own properties.")
  endif()
#endif
  get_property(is_placed TARGET ${target} PROPERTY UNBAZEL_PROGRAM SET)
  if(NOT is_placed)
    string(REGEX MATCHALL "[^/:]+" path "${label}")
    list(JOIN path "/" path)
    string(REPLACE FALSE DYNAMIC linkage ${arg_LINKSTATIC})
    unbazel_cc_binary(${target} "${path}" ${linkage} DATA ${arg_DATA} DATA_OF ${arg_DATA_OF})
  endif()
  set_property(TARGET ${target} APPEND PROPERTY UNBAZEL_DATA ${arg_DATA})
  # The first word of each is the value, or else the default.
  string(REGEX MATCH "[a-z]+" size "${arg_SIZE} medium")
  string(REGEX REPLACE ".* (${size}|own)=([0-9]+).*" "\\2" seconds " small=60 medium=300 large=900 enormous=3600 own=${arg_TIMEOUT}")
  string(REPLACE "%00" "" arg_TAGS "${size};${arg_TAGS}")

  # The option for timeouts has one number for all tests, or one for each of Bazel's classes.
  set(option ${UNBAZEL_PREFIX}_TEST)
  string(REPLACE "," ";" numbers "${${option}_TIMEOUT},${${option}_TIMEOUT},${${option}_TIMEOUT},${${option}_TIMEOUT}")
  string(REGEX MATCH " ${seconds}=([a-z]+)=(.)" class " 60=short=0 300=moderate=1 900=long=2 ${seconds}=eternal=3")
  list(GET numbers ${CMAKE_MATCH_2} chosen)
  # A test is left out if it has a value that a filter names with a minus, or none of those that it names without.
#if unusual_tests
  string(REPLACE TRUE flaky flaky ${arg_FLAKY})
  foreach(entry IN ITEMS "TIMEOUT=${CMAKE_MATCH_1}" "TAG=${arg_TAGS};${flaky}" "SIZE=${size}" "LANG=${arg_LANGUAGE}")
#else
  foreach(entry IN ITEMS "TIMEOUT=${CMAKE_MATCH_1}" "TAG=${arg_TAGS}" "SIZE=${size}" "LANG=${arg_LANGUAGE}")
#endif
    string(REGEX MATCH "[A-Z]+" kind "${entry}")
    list(TRANSFORM entry REPLACE "^(${kind}=)?(.+)" "+\\2;-\\2" OUTPUT_VARIABLE values)
    string(REGEX MATCHALL "[^,;]+" filters "${${option}_${kind}_FILTERS}")
    list(TRANSFORM filters PREPEND "+" REGEX "^[^-+%]")
    set(unmatched "${filters}")
    list(REMOVE_ITEM unmatched "" ${values})
    list(REMOVE_ITEM filters "" ${unmatched})
    if(";${filters}" MATCHES ";-" OR (";${unmatched}" MATCHES ";\\+" AND filters STREQUAL ""))
#if skipped_tests
      # These targets are built only for the sake of the test.
      get_property(skipped TARGET ${target} PROPERTY UNBAZEL_UNLESS_TESTED)
      set_property(TARGET ${skipped} PROPERTY EXCLUDE_FROM_ALL TRUE)
#endif
      return()
    endif()
  endforeach()
  if(NOT "${${option}_TIMEOUT}" MATCHES "^(-?[0-9]+(,-?[0-9]+,-?[0-9]+,-?[0-9]+)?)?$")
    message(FATAL_ERROR "The test timeout is \"${${option}_TIMEOUT}\", and must be one or four whole numbers.")
  elseif(chosen GREATER 0)
    set(seconds ${chosen})
  endif()

  # The script gets a line for each value, as no item holds a newline. A file would be slower to make.
  string(REPLACE ";" "%3B" texts "${${option}_FILTER}\n${${UNBAZEL_PREFIX}_RUN_UNDER}")
  string(REPLACE "$<" "$<1:$><" test "${label}\n${target}\n${size}\n${seconds}\n${texts}
${arg_ARGS};${${UNBAZEL_PREFIX}_TEST_ARG}\n${${UNBAZEL_PREFIX}_ALL_ACTION_ENV};${${UNBAZEL_PREFIX}_TEST_ENV}\n${arg_ENV};")
#if data_lists
  string(REGEX REPLACE "[A-Z_]+" "$<TARGET_PROPERTY:${target},\\0>" program "UNBAZEL_PROGRAM\nUNBAZEL_PROGRAM\nUNBAZEL_TREE\nCROSSCOMPILING_EMULATOR")
#else
  string(REGEX REPLACE "[A-Z_]+" "$<TARGET_PROPERTY:${target},\\0>" program "UNBAZEL_PROGRAM\nUNBAZEL_PROGRAM;UNBAZEL_DATA\nUNBAZEL_TREE\nCROSSCOMPILING_EMULATOR")
#endif
  string(REPLACE "$<" "$<1:$><" labels "${arg_TAGS}")
#if unusual_tests
  string(REGEX MATCH ";exclusive(-if-local)?;" exclusive ";${arg_TAGS};")
  string(REGEX MATCH ";cpu:([0-9]+);" cores ";${arg_TAGS};cpu:1;")
  set(properties TIMEOUT ${seconds} PROCESSORS ${CMAKE_MATCH_1} DISABLED "$<BOOL:$<TARGET_PROPERTY:${target},UNBAZEL_LEFT_OUT>>")
  set(runner ${UNBAZEL_FOLDERS} -DFLAKY=${arg_FLAKY} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_test.cmake")
  # Under a multi-configuration generator, ctest -C is taken. There a MANUAL test runs once it is built.
  if(arg_MANUAL AND UNBAZEL_IS_MULTI_CONFIG)
    list(APPEND properties SKIP_REGULAR_EXPRESSION "\n  Not built yet: ")
  elseif(arg_MANUAL)
    list(APPEND runner CONFIGURATIONS manual)
  endif()
  string(REGEX MATCH "[0-9]+" shards "${arg_SHARDS} 1")
  foreach(shard RANGE 1 ${shards})
    string(REGEX REPLACE " shard 1 of 1$| of [0-9]+$" "" name "${label} shard ${shard} of ${shards}")
    add_test(NAME "${name}" COMMAND "${CMAKE_COMMAND}" "-DTEST=${program}\n${test}" -DSHARD=${shard} -DSHARDS=${shards} ${runner})
    set_tests_properties("${name}" PROPERTIES LABELS "${labels}" RUN_SERIAL "$<BOOL:${exclusive}>" ${properties})
  endforeach()
#else
  add_test(NAME "${label}" COMMAND "${CMAKE_COMMAND}" "-DTEST=${program}\n${test}" ${UNBAZEL_FOLDERS} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_test.cmake")
  set_tests_properties("${label}" PROPERTIES LABELS "${labels}" TIMEOUT ${seconds} DISABLED "$<BOOL:$<TARGET_PROPERTY:${target},UNBAZEL_LEFT_OUT>>")
#endif
endfunction()
