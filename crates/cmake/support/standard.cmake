# The C++ standard of a target that has a -std= option of its own, or one from the workspace's toolchain.
#
# Before 3.26, CMake puts its own choice of a standard after a target's options. The options of a
# source come later still, so the target's is repeated there, or the builder's if that is higher. A target
# that asks for an older standard than the project's does so on purpose, and keeps it.

set(UNBAZEL_BUILDERS_STANDARD "${CMAKE_CXX_STANDARD}")

function(_unbazel_keep_standards)
  _unbazel_targets(targets)
  foreach(target IN LISTS targets)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    if(NOT options MATCHES ".*([-/]std[=:](c|gnu)\\+\\+)([0-9a-z]+)")
      continue()
    endif()
    set(start ${CMAKE_MATCH_1})
    set(standard ${CMAKE_MATCH_3})
    if(standard MATCHES "^[0-9]+$" AND UNBAZEL_BUILDERS_STANDARD GREATER standard AND UNBAZEL_BUILDERS_STANDARD LESS 98)
      if(standard LESS UNBAZEL_CXX_STANDARD)
        message(STATUS "${target} keeps its own ${start}${standard}, whatever CMAKE_CXX_STANDARD says.")
      else()
        set(standard ${UNBAZEL_BUILDERS_STANDARD})
      endif()
    endif()
    set_property(TARGET ${target} PROPERTY UNBAZEL_STANDARD ${start}${standard})
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/][^:]")
    set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<COMPILE_LANGUAGE:CXX>:$<TARGET_PROPERTY:UNBAZEL_STANDARD>>")
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_keep_standards)
