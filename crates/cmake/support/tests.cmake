# Tests, run as Bazel runs them.

# unbazel_test(<target> <label> [MANUAL] [FLAKY] [SIZE <size>] [TIMEOUT <seconds>] [SHARDS <count>]
#              [TAGS <tag>...] [ARGS <item>...] [ENV <NAME=VALUE>...])
#
# Adds the test <label>, or one for each shard, unless <prefix>_TEST_TAG_FILTERS or
# <prefix>_TEST_SIZE_FILTERS leaves it out. It runs among its runfiles, with Bazel's TEST_*
# variables. Its tags and size are CTest labels. A MANUAL test runs only under `ctest -C manual`; a
# FLAKY one has three attempts.
function(unbazel_test target label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "MANUAL;FLAKY" "SIZE;TIMEOUT;SHARDS" "TAGS;ARGS;ENV")
  if(NOT DEFINED arg_SIZE)
    set(arg_SIZE medium)
  endif()
  if(NOT DEFINED arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM_IN_TREE)
  if(NOT program)
    _unbazel_runfiles_tree(${target} FALSE)
  else()
    get_property(tree TARGET ${target} PROPERTY UNBAZEL_TREE)
  endif()

  if(DEFINED arg_TAGS)
    list(TRANSFORM arg_TAGS REPLACE "^%00(.)" "\\1")
    _unbazel_tag_properties(properties "${arg_TAGS}")
  else()
    set(properties "")
  endif()
  list(APPEND arg_TAGS ${arg_SIZE})
  if(NOT "${${UNBAZEL_PREFIX}_TEST_TAG_FILTERS}${${UNBAZEL_PREFIX}_TEST_SIZE_FILTERS}" STREQUAL "")
    _unbazel_passes_filters(has_tags "${arg_TAGS}" "${${UNBAZEL_PREFIX}_TEST_TAG_FILTERS}")
    _unbazel_passes_filters(has_size "${arg_SIZE}" "${${UNBAZEL_PREFIX}_TEST_SIZE_FILTERS}")
    if(NOT has_tags OR NOT has_size)
      return()
    endif()
  endif()
  set(emulator "")
  if(CMAKE_CROSSCOMPILING)
    get_property(emulator TARGET ${target} PROPERTY CROSSCOMPILING_EMULATOR)
  endif()

  # A line for each value, as no item holds a newline. A file for each test would be slower to make.
  string(REPLACE "$<" "$<1:$><" state "-DTEST=${label}
${UNBAZEL_EXECROOT}
${UNBAZEL_WORKSPACE_NAME}
${tree}
${program}
${target}
${emulator}
${arg_FLAKY} ${arg_SIZE} ${arg_TIMEOUT}
${arg_ARGS};${${UNBAZEL_PREFIX}_ALL_TEST_ARG}
${${UNBAZEL_PREFIX}_ALL_TEST_ENV};${arg_ENV};")
  string(REPLACE "$<" "$<1:$><" labels "${arg_TAGS}")
  set(runner -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_test.cmake")
  if(arg_MANUAL)
    list(APPEND runner CONFIGURATIONS manual)
  endif()
  if(NOT arg_SHARDS GREATER 1)
    add_test(NAME "${label}" COMMAND "${CMAKE_COMMAND}" "${state}" ${runner})
    set_tests_properties("${label}" PROPERTIES LABELS "${labels}" TIMEOUT ${arg_TIMEOUT} ${properties})
    return()
  endif()
  foreach(shard RANGE 1 ${arg_SHARDS})
    set(name "${label} shard ${shard}")
    add_test(NAME "${name}"
      COMMAND "${CMAKE_COMMAND}" "${state}" -DSHARD=${shard} -DSHARDS=${arg_SHARDS} ${runner})
    set_tests_properties("${name}" PROPERTIES LABELS "${labels}" TIMEOUT ${arg_TIMEOUT} ${properties})
  endforeach()
endfunction()

function(_unbazel_tag_properties variable tags)
  set(properties "")
  if("exclusive" IN_LIST tags OR "exclusive-if-local" IN_LIST tags)
    list(APPEND properties RUN_SERIAL TRUE)
  endif()
  if(";${tags};" MATCHES ";cpu:([0-9]+);")
    list(APPEND properties PROCESSORS ${CMAKE_MATCH_1})
  endif()
  set(${variable} "${properties}" PARENT_SCOPE)
endfunction()

# A test passes if it has none of the -tags, and one of the others if there are any.
function(_unbazel_passes_filters variable tags filters)
  set(${variable} TRUE PARENT_SCOPE)
  if(filters STREQUAL "")
    return()
  endif()
  string(REPLACE "," ";" filters "${filters}")
  list(REMOVE_ITEM filters "" "%00")
  set(has_required FALSE)
  set(matched FALSE)
  foreach(filter IN LISTS filters)
    string(REGEX MATCH "^[-+]?(.*)" tag "${filter}")
    set(tag "${CMAKE_MATCH_1}")
    if(NOT filter MATCHES "^-")
      set(has_required TRUE)
      if(tag IN_LIST tags)
        set(matched TRUE)
      endif()
    elseif(tag IN_LIST tags)
      set(${variable} FALSE PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(has_required)
    set(${variable} ${matched} PARENT_SCOPE)
  endif()
endfunction()
