# What Bazel gives every C and C++ target, and what CMake has no command for.

include("${CMAKE_CURRENT_LIST_DIR}/link.cmake")

# unbazel_cc_options([COPTS <item>...] [CONLYOPTS <item>...] [CXXOPTS <item>...] [LINKOPTS <item>...])
#
# States the options that all targets get, after the toolchain's and before their own.
function(unbazel_cc_options)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "COPTS;CONLYOPTS;CXXOPTS;LINKOPTS")
  set(common "")
  if((CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 8) OR
      (CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 10
      AND NOT MSVC))
    # __FILE__ is a path from the workspace root, as under Bazel.
    list(APPEND common
      "-fmacro-prefix-map=${UNBAZEL_WORKSPACE}/=" "-fmacro-prefix-map=${UNBAZEL_EXECROOT}/=")
  endif()

  # CMake drops repeated options, but not from within a SHELL: group.
  _unbazel_join(options -I ${common} ${arg_COPTS})
  set(options "${UNBAZEL_TOOLCHAIN_OPTIONS}SHELL:${options}")
  if(DEFINED arg_CONLYOPTS)
    _unbazel_join(words -I ${arg_CONLYOPTS})
    string(APPEND options ";$<$<COMPILE_LANGUAGE:C>:SHELL: ${words}>")
  endif()
  if(DEFINED arg_CXXOPTS)
    _unbazel_join(words -I ${arg_CXXOPTS})
    string(APPEND options ";$<$<COMPILE_LANGUAGE:CXX>:SHELL: ${words}>")
  endif()
  set(UNBAZEL_COPTS "${options}" PARENT_SCOPE)
  if(BUILD_SHARED_LIBS AND (WIN32 OR options MATCHES "-fvisibility=hidden"))
    message(STATUS "The libraries of ${PROJECT_NAME} would export nothing, so they stay static.")
    set(BUILD_SHARED_LIBS OFF PARENT_SCOPE)
  endif()
  _unbazel_last_standard(standard "${options}")
  if(standard MATCHES "(11|14|17|20|23)$")
    set(CMAKE_CXX_STANDARD ${CMAKE_MATCH_1} PARENT_SCOPE)
  endif()

  _unbazel_join(words -L ${arg_LINKOPTS})
  string(REPLACE "\\$<1:$>" "\\${UNBAZEL_DOLLAR}" words "${words}")
  if(words MATCHES "^[^-]")
    # CMake passes on unchanged only what begins with a dash.
    string(PREPEND words "-Lnowhere ")
  endif()
  set(UNBAZEL_LINKOPTS "${words}" PARENT_SCOPE)
endfunction()

# Sets <variable> to the last of <options> that chooses a C++ standard.
function(_unbazel_last_standard variable options)
  string(REGEX MATCHALL "[-/]std[=:](c|gnu)\\+\\+[0-9a-z]+" standards "${CMAKE_CXX_FLAGS} ${options}")
  list(POP_BACK standards last)
  set(${variable} "${last}" PARENT_SCOPE)
endfunction()

# CMake may put its own choice of a standard after a target's options, and raises it for the sake
# of imported libraries. The options of a source come later still, so the target's is repeated there.
function(_unbazel_keep_standard target options)
  _unbazel_last_standard(standard "${options}")
  if(standard)
    set_property(TARGET ${target} PROPERTY UNBAZEL_STANDARD "${standard}")
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/][^:]")
    set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<COMPILE_LANGUAGE:CXX>:$<TARGET_PROPERTY:UNBAZEL_STANDARD>>")
  endif()
endfunction()

# What has to wait until each target has all its options and libraries.
function(_unbazel_finish_cc)
  unbazel_quote_includes(${UNBAZEL_PREFIX}+roots INTERFACE
    "${UNBAZEL_WORKSPACE}" "${UNBAZEL_EXECROOT}/bazel-out/default/bin")
  get_property(targets GLOBAL PROPERTY ${UNBAZEL_PREFIX}+compiled)
  if(CMAKE_CXX_COMPILER_LOADED)
    foreach(target IN LISTS targets)
      get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
      if("${options} ${CMAKE_CXX_FLAGS}" MATCHES "std[=:]")
        _unbazel_keep_standard(${target} "${options}")
      endif()
    endforeach()
  endif()
  if(COMMAND _unbazel_finish_sources)
    _unbazel_finish_sources()
  endif()
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+dynamic)
  _unbazel_link_every_object("${programs}")
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+programs)
  foreach(target IN LISTS programs)
    _unbazel_order_link(${target})
  endforeach()
  if(UNIX AND NOT PROJECT_IS_TOP_LEVEL)
    # Bazel links the maths library unasked, and the programs of an enclosing project may not.
    set_property(TARGET ${targets} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
  endif()
endfunction()
cmake_language(DEFER CALL _unbazel_finish_cc)

# Joins items into one list element of shell words, safe inside a generator expression. Lone
# brackets would join it to the next element, so a search <flag> for no real folder balances them.
function(_unbazel_join variable flag)
  set(line "")
  foreach(item IN LISTS ARGN)
    _unbazel_decode(word "${item}")
    if(NOT word MATCHES "^[-A-Za-z0-9_=+/.,:@]+$")
      string(REGEX REPLACE "([\\\"$`])" "\\\\\\1" word "${word}")
      string(REPLACE "$" "$<1:$\n" word "${word}")
      string(REPLACE ">" "$<ANGLE-R>" word "${word}")
      string(REPLACE "$<1:$\n" "$<1:$>" word "${word}")
      string(REPLACE ";" "\\;" word "${word}")
      string(REGEX REPLACE "[^][]" "" unmatched "${word}")
      string(REPLACE "[" "" closing "${unmatched}")
      string(REPLACE "]" "" opening "${unmatched}")
      string(LENGTH "${closing}" closing)
      string(LENGTH "${opening}" opening)
      set(word "\"${word}\"")
      if(NOT opening EQUAL closing)
        string(REPEAT "]" ${opening} after)
        string(REPEAT "[" ${closing} before)
        string(APPEND word " \"${flag}${before}${after}\"")
      endif()
    endif()
    string(APPEND line " ${word}")
  endforeach()
  string(STRIP "${line}" line)
  set(${variable} "${line}" PARENT_SCOPE)
endfunction()

# An enclosing project may have a toolchain of its own.
set(UNBAZEL_TOOLCHAIN_OPTIONS "")

# A dollar sign among linker options, which CMake does not escape for Ninja.
if(CMAKE_GENERATOR MATCHES "Ninja")
  set(UNBAZEL_DOLLAR "$$")
else()
  set(UNBAZEL_DOLLAR "$")
endif()

# The language whose rule makes archives.
if(CMAKE_CXX_COMPILER_LOADED)
  set(UNBAZEL_ARCHIVE_LANGUAGE CXX)
else()
  set(UNBAZEL_ARCHIVE_LANGUAGE C)
endif()

# Sources with nothing in them, for targets that may have no other.
set(UNBAZEL_EMPTY_C "${CMAKE_CURRENT_LIST_DIR}/empty.c")
set(UNBAZEL_EMPTY_CXX "${CMAKE_CURRENT_LIST_DIR}/empty.cc")

# The option for a folder that only #include "..." searches. nvcc has none, and the sources of an
# enclosing project may be for nvcc.
set(UNBAZEL_ANY_IQUOTE "$<IF:$<COMPILE_LANGUAGE:CUDA>,-I,-iquote>")
if(PROJECT_IS_TOP_LEVEL)
  set(UNBAZEL_IQUOTE -iquote)
else()
  set(UNBAZEL_IQUOTE "${UNBAZEL_ANY_IQUOTE}")
endif()

# unbazel_quote_includes(<target> <PUBLIC|PRIVATE|INTERFACE> <folder>...)
#
# Like target_include_directories(), but for #include "..." only, so that a time.h of the project
# does not hide the system's.
function(unbazel_quote_includes target scope)
  if(MSVC)
    target_include_directories(${target} ${scope} ${ARGN})
  else()
    list(TRANSFORM ARGN PREPEND "${UNBAZEL_IQUOTE}")
    target_compile_options(${target} ${scope} ${ARGN})
  endif()
endfunction()

# Has the main repository's include roots, for whatever depends on one of its libraries.
add_library(${UNBAZEL_PREFIX}+roots INTERFACE)

# Gives a target the roots of its repository, and sets bin_root to the one for generated files.
function(_unbazel_include_roots target scope)
  if(NOT arg_VARIANT AND NOT UNBAZEL_REPOSITORY AND NOT MSVC)
    # Most targets take this short way. If each had the roots among its public options, CMake would
    # search the whole graph for them, for every dependent.
    set(bin_root bazel-out/default/bin PARENT_SCOPE)
    if(NOT scope STREQUAL "INTERFACE")
      target_compile_options(${target} PRIVATE "${UNBAZEL_IQUOTE}${UNBAZEL_WORKSPACE}"
        "${UNBAZEL_IQUOTE}${UNBAZEL_EXECROOT}/bazel-out/default/bin")
    endif()
    if(NOT scope STREQUAL "PRIVATE")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES_DIRECT
        "$<BUILD_INTERFACE:${UNBAZEL_PREFIX}+roots>")
    endif()
    return()
  endif()
  if(NOT arg_VARIANT)
    set(arg_VARIANT default)
  endif()
  set(bin_root "bazel-out/${arg_VARIANT}/bin")
  if(UNBAZEL_REPOSITORY)
    string(APPEND bin_root "/${UNBAZEL_REPOSITORY}")
    unbazel_quote_includes(${target} ${scope} "${UNBAZEL_EXECROOT}/${UNBAZEL_REPOSITORY}"
      "${UNBAZEL_EXECROOT}/${bin_root}" "${UNBAZEL_STATE}/include")
  else()
    unbazel_quote_includes(${target} ${scope}
      "${UNBAZEL_WORKSPACE}" "${UNBAZEL_EXECROOT}/${bin_root}")
  endif()
  set(bin_root "${bin_root}" PARENT_SCOPE)
endfunction()

# Gives a target that has sources the roots of its repository and the project's options.
macro(_unbazel_cc_target target scope)
  _unbazel_include_roots(${target} ${scope})
  target_compile_options(${target} PRIVATE "${UNBAZEL_COPTS}")
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+compiled ${target})
endmacro()

# Puts the file of a target at <path> in the execution root.
function(_unbazel_place target kind path)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  set(prefix "")
  if(name MATCHES "^(all|clean|help|install|package|package_source|test|(edit|rebuild)_cache)$")
    # Ninja gets a target for each file name, which must not be one of CMake's own.
    file(MAKE_DIRECTORY "${UNBAZEL_EXECROOT}/${folder}")
    set(prefix "${folder}/")
    set(folder "")
  else()
    string(PREPEND folder "/")
  endif()
  # The generator expression keeps CMake from adding a folder for the configuration.
  set_target_properties(${target} PROPERTIES
    ${kind}_OUTPUT_DIRECTORY "${UNBAZEL_EXECROOT}${folder}$<0:>" OUTPUT_NAME "${name}" PREFIX "${prefix}")
  if(NOT kind STREQUAL "RUNTIME")
    set_target_properties(${target} PROPERTIES SUFFIX "" UNBAZEL_FILE_NAME "${name}")
  else()
    set_target_properties(${target} PROPERTIES UNBAZEL_FILE_NAME "${name}${CMAKE_EXECUTABLE_SUFFIX}")
  endif()
endfunction()

# unbazel_cc_library(<target> [LINKSTATIC] [VARIANT <variant>] [ARCHIVE <path>])
#
# Gives a library the project's options, and makes it and its dependents find "pkg/header.h" among
# the sources and generated files of its repository. ARCHIVE is where other rules expect the
# archive, from the repository's root. For LINKSTATIC, see unbazel_cc_binary().
function(unbazel_cc_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg LINKSTATIC "VARIANT;ARCHIVE" "")
  get_target_property(type ${target} TYPE)
  if(CMAKE_CXX_STANDARD AND CMAKE_CXX_COMPILER_LOADED AND NOT PROJECT_IS_TOP_LEVEL)
    # The targets of the enclosing project need the standard that the headers are written in.
    target_compile_features(${target} INTERFACE cxx_std_${CMAKE_CXX_STANDARD})
  endif()
  if(type STREQUAL "INTERFACE_LIBRARY")
    _unbazel_include_roots(${target} INTERFACE)
    return()
  endif()
  _unbazel_cc_target(${target} PUBLIC)
  if(type STREQUAL "STATIC_LIBRARY")
    # CMake would work these out again for each program that links the library.
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${UNBAZEL_ARCHIVE_LANGUAGE}
      PREFIX "${CMAKE_STATIC_LIBRARY_PREFIX}" SUFFIX "${CMAKE_STATIC_LIBRARY_SUFFIX}")
  endif()
  if(DEFINED arg_ARCHIVE)
    _unbazel_place(${target} ARCHIVE "${bin_root}/${arg_ARCHIVE}")
  endif()
  if(type STREQUAL "SHARED_LIBRARY")
    set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "" UNBAZEL_IS_LIBRARY TRUE)
    target_link_libraries(${target} PRIVATE "${UNBAZEL_LINKOPTS}")
    _unbazel_allow_undefined(${target})
  elseif(NOT arg_LINKSTATIC)
    set_property(TARGET ${target} PROPERTY UNBAZEL_DYNAMIC_NAME ${target})
  endif()
endfunction()

function(_unbazel_allow_undefined target)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-undefined,dynamic_lookup")
  endif()
endfunction()

# unbazel_cc_binary(<target> <path> [DYNAMIC] [VARIANT <variant>])
#
# Gives a program or shared object the project's options and include roots, puts it at <path> in
# bazel-bin, and links it as Bazel does: each library once, before all that it depends on.
#
# DYNAMIC is for a program whose libraries Bazel would load as shared objects. All their objects are
# linked, except in LINKSTATIC libraries, and of two definitions of a symbol the first counts.
function(unbazel_cc_binary target path)
  cmake_parse_arguments(PARSE_ARGV 2 arg DYNAMIC VARIANT "")
  _unbazel_cc_target(${target} PRIVATE)
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${bin_root}/${path}")
  get_target_property(type ${target} TYPE)
  _unbazel_place(${target} RUNTIME "${bin_root}/${path}")
  if(NOT type STREQUAL "EXECUTABLE")
    _unbazel_place(${target} LIBRARY "${bin_root}/${path}")
    set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
    _unbazel_allow_undefined(${target})
  elseif(CMAKE_EXECUTABLE_SUFFIX)
    # Commands and runfiles know the program by its name on Linux.
    set(file "${UNBAZEL_EXECROOT}/${bin_root}/${path}")
    add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS "${file}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${file}${CMAKE_EXECUTABLE_SUFFIX}" "${file}" VERBATIM)
  endif()
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_link_options(${target} PRIVATE "LINKER:--no-as-needed")
    if(arg_DYNAMIC)
      target_link_options(${target} PRIVATE "LINKER:--allow-multiple-definition")
      set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+dynamic ${target})
    endif()
  endif()
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+programs ${target})
endfunction()

# unbazel_virtual_includes(<target> <PUBLIC|INTERFACE> [STRIP <folder>] [PREFIX <folder>]
#                          HEADERS <file>...)
#
# Gives each header, a file of the execution root, a second name for #include: its path in its
# repository, without STRIP and with PREFIX. No other file of its folder gets one.
function(unbazel_virtual_includes target scope)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "STRIP;PREFIX" HEADERS)
  string(MD5 own "${arg_STRIP}//${arg_PREFIX}")
  string(SUBSTRING ${own} 0 6 own)
  set(folder "${UNBAZEL_STATE}/virtual/${target}/${own}")
  target_include_directories(${target} ${scope} "${folder}")
  string(MD5 digest "${ARGN}")
  if(NOT EXISTS "${folder}/.${digest}")
    file(REMOVE_RECURSE "${folder}")
  endif()
  string(LENGTH "${arg_STRIP}" skipped)
  foreach(item IN LISTS arg_HEADERS)
    _unbazel_decode(header "${item}")
    string(REGEX MATCH "^(bazel-out/[^/]+/bin/)?(external/[^/]+/)?(.*)" name "${header}")
    string(SUBSTRING "${CMAKE_MATCH_3}" ${skipped} -1 name)
    string(REGEX REPLACE "^/*(.+)" "\\1" name "${arg_PREFIX}/${name}")
    set_property(TARGET ${target} APPEND PROPERTY UNBAZEL_VIRTUAL_HEADERS "${own}/${name}" "${header}")
    set(name "${folder}/${name}")
    if(header MATCHES "^bazel-out/" OR CMAKE_HOST_WIN32)
      # The build tool would not see that a link leads to a file that it is about to remake.
      _unbazel_write("${name}" "#include \"${UNBAZEL_EXECROOT}/${header}\"\n")
    elseif(NOT IS_SYMLINK "${name}")
      _unbazel_link("${UNBAZEL_EXECROOT}/${header}" "${name}")
    endif()
  endforeach()
  file(WRITE "${folder}/.${digest}" "")
endfunction()
