# Tests, run as Bazel runs them.

# unbazel_test(<target> <label> [MANUAL] [FLAKY] [LINKSTATIC] [SIZE <size>] [TIMEOUT <seconds>]
#              [SHARDS <count>] [LANGUAGE <name>] [TAGS <tag>...] [ARGS <item>...]
#              [ENV <NAME[=VALUE]>...] [DATA <file>...])
#
# Adds the test <label>, or one for each shard, unless one of the <prefix>_TEST_*_FILTERS leaves it
# out. It runs among its DATA, with Bazel's TEST_* variables and few others. A NAME alone gives it
# the caller's value. Its tags and size are CTest labels. A FLAKY test has three attempts.
#
# A compiled <target> is passed on to unbazel_cc_binary(), as DYNAMIC unless it is LINKSTATIC.
function(unbazel_test target label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "MANUAL;FLAKY;LINKSTATIC" "SIZE;TIMEOUT;SHARDS;LANGUAGE" "TAGS;ARGS;ENV;DATA")
  get_property(is_placed TARGET ${target} PROPERTY UNBAZEL_PROGRAM SET)
  if(NOT is_placed)
    string(REGEX MATCHALL "[^/:]+" path "${label}")
    list(JOIN path "/" path)
    string(REPLACE FALSE DYNAMIC linkage ${arg_LINKSTATIC})
    unbazel_cc_binary(${target} "${path}" ${linkage} DATA ${arg_DATA})
  endif()
  # The first word of each is the value, or else the default.
  string(REGEX MATCH "[a-z]+" size "${arg_SIZE} medium")
  string(REGEX MATCH "[0-9]+" seconds "${arg_TIMEOUT} 300")
  string(REGEX MATCH "[0-9]+" shards "${arg_SHARDS} 1")
  list(TRANSFORM arg_TAGS REPLACE "^%00(.)" "\\1")
  list(APPEND arg_TAGS ${size})

  # The option for timeouts has one number for all tests, or one for each of Bazel's classes.
  set(option ${UNBAZEL_PREFIX}_TEST)
  if(NOT "${${option}_TIMEOUT}" MATCHES "^(-?[0-9]+(,-?[0-9]+,-?[0-9]+,-?[0-9]+)?)?$")
    message(FATAL_ERROR "The test timeout is \"${${option}_TIMEOUT}\", and must be one or four whole numbers.")
  endif()
  string(REPLACE "," ";" numbers "${${option}_TIMEOUT},${${option}_TIMEOUT},${${option}_TIMEOUT},${${option}_TIMEOUT}")
  foreach(class IN ITEMS short=60 moderate=300 long=900 eternal=${seconds})
    list(POP_FRONT numbers chosen)
    if(class MATCHES "(.*)=(.*)" AND seconds LESS_EQUAL CMAKE_MATCH_2)
      break()
    endif()
  endforeach()
  _unbazel_filter(${target} ${CMAKE_MATCH_1} "${${option}_TIMEOUT_FILTERS}")
  if(chosen GREATER 0)
    set(seconds ${chosen})
  endif()

  string(REPLACE TRUE flaky flaky ${arg_FLAKY})
  _unbazel_filter(${target} "${arg_TAGS};${flaky}" "${${option}_TAG_FILTERS}")
  _unbazel_filter(${target} ${size} "${${option}_SIZE_FILTERS}")
  _unbazel_filter(${target} "${arg_LANGUAGE}" "${${option}_LANG_FILTERS}")
  foreach(property IN ITEMS UNBAZEL_FILTERED UNBAZEL_PROGRAM UNBAZEL_TREE CROSSCOMPILING_EMULATOR)
    get_property(own_${property} TARGET ${target} PROPERTY ${property})
  endforeach()
  if(own_UNBAZEL_FILTERED)
    return()
  endif()

  # The script gets a line for each value, as no item holds a newline. A file would be slower to make.
  string(REPLACE ";" "%3B" texts "${${option}_FILTER}\n${${UNBAZEL_PREFIX}_RUN_UNDER}")
  string(REPLACE "$<" "$<1:$><" test "${label}\n${target}\n${own_UNBAZEL_PROGRAM}\n${own_UNBAZEL_TREE}\n${arg_DATA}
${own_CROSSCOMPILING_EMULATOR}\n${arg_FLAKY}\n${size}\n${seconds}\n${shards}\n${texts}
${arg_ARGS};${${UNBAZEL_PREFIX}_ALL_TEST_ARG}\n${${UNBAZEL_PREFIX}_ALL_ACTION_ENV};${${UNBAZEL_PREFIX}_ALL_TEST_ENV}\n${arg_ENV};")
  string(REPLACE "$<" "$<1:$><" labels "${arg_TAGS}")
  string(REGEX MATCH ";exclusive(-if-local)?;" exclusive ";${arg_TAGS};")
  string(REGEX MATCH ";cpu:([0-9]+);" cores ";${arg_TAGS};cpu:1;")
  set(properties TIMEOUT ${seconds} PROCESSORS ${CMAKE_MATCH_1} DISABLED "$<BOOL:$<TARGET_PROPERTY:${target},UNBAZEL_LEFT_OUT>>")
  set(runner ${UNBAZEL_FOLDERS} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_test.cmake")
  # Under a multi-configuration generator, ctest -C is taken. There a MANUAL test runs once it is built.
  if(arg_MANUAL AND UNBAZEL_IS_MULTI_CONFIG)
    list(APPEND properties SKIP_REGULAR_EXPRESSION "\n  Not built yet: ")
  elseif(arg_MANUAL)
    list(APPEND runner CONFIGURATIONS manual)
  endif()
  foreach(shard RANGE 1 ${shards})
    string(REGEX REPLACE " shard 1 of 1$| of [0-9]+$" "" name "${label} shard ${shard} of ${shards}")
    add_test(NAME "${name}" COMMAND "${CMAKE_COMMAND}" "-DTEST=${test}" -DSHARD=${shard} ${runner})
    set_tests_properties("${name}" PROPERTIES LABELS "${labels}" RUN_SERIAL "$<BOOL:${exclusive}>" ${properties})
  endforeach()
endfunction()

# Marks <target> if <values> have one that <filters> name with a minus, or none of those that they name without.
function(_unbazel_filter target values filters)
  string(REGEX MATCHALL "[^,;]+" filters "${filters}")
  list(TRANSFORM filters PREPEND "+" REGEX "^[^-+%]")
  list(TRANSFORM values REPLACE ".+" "+\\0;-\\0")
  set(unmatched "${filters}")
  list(REMOVE_ITEM unmatched "" ${values})
  list(REMOVE_ITEM filters "" ${unmatched})
  if(";${filters}" MATCHES ";-" OR (";${unmatched}" MATCHES ";\\+" AND filters STREQUAL ""))
    set_property(TARGET ${target} PROPERTY UNBAZEL_FILTERED TRUE)
  endif()
endfunction()
