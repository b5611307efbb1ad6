# The options of the workspace's own C++ toolchain, and those of --per_file_copt.

# An enclosing project may have a toolchain of its own.
set(UNBAZEL_TOOLCHAIN_OPTIONS "")

# unbazel_toolchain_options([TARGET <target>] [C <item>...] [CXX <item>...] [ASM <item>...])
#
# States the options that the compiler of each language gets before any others. With TARGET it
# replaces them for one target, whose features change them.
function(unbazel_toolchain_options)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" TARGET "C;CXX;ASM")
  set(options "")
  foreach(language C CXX ASM)
    if(NOT "${arg_${language}}" STREQUAL "")
      _unbazel_join(words -I ${arg_${language}})
      # CMake drops a group that equals another, so this one has a blank more.
      string(APPEND options "$<$<COMPILE_LANGUAGE:${language}>:SHELL:  ${words}>;")
    endif()
  endforeach()
  if(NOT DEFINED arg_TARGET)
    set(UNBAZEL_TOOLCHAIN_OPTIONS "${options}" PARENT_SCOPE)
    add_compile_options("${options}")
    return()
  endif()
  get_property(others TARGET ${arg_TARGET} PROPERTY COMPILE_OPTIONS)
  string(REGEX REPLACE ";$" "" common "${UNBAZEL_TOOLCHAIN_OPTIONS}")
  string(REPLACE "${common}" "" others "${others}")
  set_property(TARGET ${arg_TARGET} PROPERTY COMPILE_OPTIONS "${options}${others}")
endfunction()

# unbazel_no_mode_options()
#
# Takes away the options that CMake has for each build type. The workspace's toolchain states its own.
macro(unbazel_no_mode_options)
  foreach(_unbazel_language C CXX ASM)
    foreach(_unbazel_type DEBUG MINSIZEREL RELEASE RELWITHDEBINFO)
      set(CMAKE_${_unbazel_language}_FLAGS_${_unbazel_type} "")
    endforeach()
  endforeach()
endmacro()

# unbazel_source_options(<target> <source|ALL> <item>...)
#
# Gives one source, or each of them, more options after all others, where <target> compiles it.
function(unbazel_source_options target source)
  foreach(item IN LISTS ARGN)
    set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+source_options ${target} "${source}" "${item}")
  endforeach()
endfunction()

# The options wait until now, so that they follow the standard that standard.cmake repeats.
function(_unbazel_finish_sources)
  get_property(entries GLOBAL PROPERTY ${UNBAZEL_PREFIX}+source_options)
  while(NOT "${entries}" STREQUAL "")
    list(POP_FRONT entries target source item)
    _unbazel_decode(word "${item}")
    string(REPLACE ">" "\n" word "${word}")
    string(REPLACE "$<" "$<1:$><" word "${word}")
    string(REPLACE "\n" "$<ANGLE-R>" word "${word}")
    string(REPLACE ";" "\\;" word "${word}")
    if(source STREQUAL "ALL")
      get_property(source TARGET ${target} PROPERTY SOURCES)
      get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
      list(TRANSFORM source PREPEND "${folder}/" REGEX "^([^/$][^:]|.$)")
    endif()
    # Other targets of the package may compile the same source.
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${word}>")
  endwhile()
endfunction()
cmake_language(DEFER CALL _unbazel_finish_sources)
