# What every converted project needs: its folders, its platform, and checks on its options.

include("${CMAKE_CURRENT_LIST_DIR}/items.cmake")

# unbazel_project(<prefix> WORKSPACE <folder> NAME <name>)
#
# Sets these variables:
#   UNBAZEL_WORKSPACE  The root of the sources: <folder>, from the current one.
#   UNBAZEL_EXECROOT   The execution root, where files have the paths that Bazel gives them:
#                      pkg/x, external/REPO/pkg/x, bazel-out/default/bin/pkg/x.
#   <prefix>_OS_LINUX, <prefix>_CPU_X86_64, <prefix>_COMPILER_GCC, <prefix>_MODE_OPT and the like.
# <name> is the main repository's folder in a runfiles tree.
macro(unbazel_project prefix)
  cmake_parse_arguments(_unbazel "" "WORKSPACE;NAME" "" ${ARGN})
  set(UNBAZEL_PREFIX ${prefix})
  get_filename_component(UNBAZEL_WORKSPACE "${_unbazel_WORKSPACE}" ABSOLUTE)
  set(UNBAZEL_WORKSPACE_NAME "${_unbazel_NAME}")
  set(UNBAZEL_EXECROOT "${PROJECT_BINARY_DIR}/execroot")
  set(UNBAZEL_STATE "${PROJECT_BINARY_DIR}/unbazel-cmake")
  set(UNBAZEL_REPOSITORY "")
  set(UNBAZEL_HOST "")
  file(MAKE_DIRECTORY "${UNBAZEL_EXECROOT}/bazel-out/default/bin")
  # With the build folder in the workspace, Bazel's //... would find each package here again.
  file(TOUCH
    "${UNBAZEL_EXECROOT}/DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN")
  file(CREATE_LINK execroot/bazel-out/default/bin "${PROJECT_BINARY_DIR}/bazel-bin"
    RESULT _unbazel_ignored SYMBOLIC)
  _unbazel_detect_platform(${prefix})
  _unbazel_detect_mode(${prefix})
endmacro()

function(_unbazel_detect_platform prefix)
  string(TOLOWER "${CMAKE_SYSTEM_NAME}" OS)
  if(OS STREQUAL "darwin")
    set(OS osx)
  elseif(OS STREQUAL "generic")
    set(OS none)
  elseif(OS MATCHES "^(windows|msys|cygwin)")
    set(OS windows)
  endif()

  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" CPU)
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    list(GET CMAKE_OSX_ARCHITECTURES 0 CPU)
  endif()
  if(EMSCRIPTEN)
    set(CPU wasm32)
  elseif(CPU MATCHES "^(x86_64|amd64|x64|i[3-7]86|x86)$")
    if(CMAKE_SIZEOF_VOID_P EQUAL 4 OR (NOT CMAKE_SIZEOF_VOID_P AND CPU MATCHES "86$"))
      set(CPU x86_32)
    else()
      set(CPU x86_64)
    endif()
  elseif(CPU MATCHES "^arm(v[4-6][a-z]*|v[78]l|v7-a|hf|el)$")
    # Bazel takes a 32-bit ARM machine for :arm. Only a platform that says so is :armv7.
    set(CPU arm)
  elseif(CPU MATCHES "^(ppc|powerpc)(64)?$")
    set(CPU ppc)
  elseif(CPU STREQUAL "powerpc64le")
    set(CPU ppc64le)
  elseif(CPU STREQUAL "mips64el")
    set(CPU mips64)
  elseif(CPU STREQUAL "s390")
    set(CPU s390x)
  endif()

  if(EMSCRIPTEN)
    set(COMPILER emscripten)
  elseif(CMAKE_C_COMPILER_ID MATCHES "Clang|LLVM")
    if(MSVC)
      set(COMPILER clang-cl)
    else()
      set(COMPILER clang)
    endif()
  elseif(MSVC)
    set(COMPILER msvc-cl)
  elseif(MINGW)
    set(COMPILER mingw-gcc)
  else()
    set(COMPILER gcc)
  endif()

  foreach(part OS CPU COMPILER)
    set(${prefix}_${part} "" CACHE STRING "Bazel's name for the ${part}. Detected if empty.")
    mark_as_advanced(${prefix}_${part})
    if(NOT ${prefix}_${part} STREQUAL "")
      set(${part} "${${prefix}_${part}}")
    endif()
    # These are the aliases of @platforms.
    string(REGEX REPLACE "^arm$" aarch32 value "${${part}}")
    string(REGEX REPLACE "^arm64$" aarch64 value "${value}")
    string(REGEX REPLACE "^macos$" osx value "${value}")
    string(TOUPPER "${value}" value)
    string(REGEX REPLACE "[^A-Z0-9]" "_" value "${value}")
    set(${prefix}_${part}_${value} ON PARENT_SCOPE)
  endforeach()
endfunction()

# No build type is Bazel's fastbuild, Debug is dbg, and the optimised types are opt.
function(_unbazel_detect_mode prefix)
  set(type "${CMAKE_BUILD_TYPE}")
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    list(LENGTH CMAKE_CONFIGURATION_TYPES count)
    if(NOT count EQUAL 1)
      message(FATAL_ERROR "${PROJECT_NAME} builds one configuration in each build folder. "
        "Choose one, as in -DCMAKE_CONFIGURATION_TYPES=Release, or use the Ninja generator.")
    endif()
    set(type "${CMAKE_CONFIGURATION_TYPES}")
  endif()
  string(TOLOWER "${type}" type)
  if(type STREQUAL "debug")
    set(${prefix}_MODE_DBG ON PARENT_SCOPE)
  elseif(type MATCHES "^(release|relwithdebinfo|minsizerel)$")
    set(${prefix}_MODE_OPT ON PARENT_SCOPE)
  else()
    set(${prefix}_MODE_FASTBUILD ON PARENT_SCOPE)
  endif()
endfunction()

# unbazel_link_sources(<name>...)
#
# Makes these files and folders of the workspace root appear in the execution root.
function(unbazel_link_sources)
  foreach(item IN LISTS ARGN)
    _unbazel_decode(name "${item}")
    file(CREATE_LINK "${UNBAZEL_WORKSPACE}/${name}" "${UNBAZEL_EXECROOT}/${name}" SYMBOLIC)
  endforeach()
endfunction()

# unbazel_check_option(<variable> <CLOSED|EXTENSIBLE> <value>...)
#
# Stops unless the option has one of the values. The list of an EXTENSIBLE option is not the
# setting's own, but what the workspace happened to name.
function(unbazel_check_option variable kind)
  set(values "")
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 2 ${last})
    if("${${variable}}" STREQUAL "${ARGV${index}}")
      return()
    endif()
    string(APPEND values "\n  \"${ARGV${index}}\"")
  endforeach()
  if(kind STREQUAL "EXTENSIBLE")
    string(APPEND values "\nThis build was converted for those values only. To add one, name it "
      "under [flags] in unbazel.toml and run `unbazel sync`.")
  endif()
  message(FATAL_ERROR "${variable} is \"${${variable}}\", but must be one of:${values}")
endfunction()

# unbazel_check_items(<variable> <item>...)
#
# Stops if the list option has any other item.
function(unbazel_check_items variable)
  foreach(item IN LISTS ${variable})
    set("An item of ${variable}" "${item}")
    unbazel_check_option("An item of ${variable}" EXTENSIBLE ${ARGN})
  endforeach()
endfunction()

# unbazel_missing(<library> <message>)
#
# Makes whatever uses an interface library fail with <message> when it is built.
function(unbazel_missing library message)
  add_custom_target(${library}+missing
    COMMAND "${CMAKE_COMMAND}" -E echo "${message}"
    COMMAND "${CMAKE_COMMAND}" -E false
    VERBATIM)
  add_dependencies(${library} ${library}+missing)
endfunction()

# unbazel_skip(<target> [UNLESS_TESTED])
#
# Keeps a target, and the targets that help to make it, out of a plain build. With UNLESS_TESTED it
# does so only if the filters have kept its test from running.
function(unbazel_skip target)
  get_property(is_filtered GLOBAL PROPERTY ${target}+filtered)
  if("UNLESS_TESTED" IN_LIST ARGN AND NOT is_filtered)
    return()
  endif()
  foreach(name ${target} ${target}+inputs ${target}+outputs)
    if(TARGET ${name})
      set_property(TARGET ${name} PROPERTY EXCLUDE_FROM_ALL TRUE)
    endif()
  endforeach()
endfunction()

# Sets <variable> to the full paths of those <files> of the execution root that Make and Ninja can
# name as dependencies. The volatile status is none.
function(_unbazel_dependable variable files)
  list(FILTER files EXCLUDE REGEX "[%:|<>\"\\\t]|^bazel-out/volatile-status")
  list(TRANSFORM files PREPEND "${UNBAZEL_EXECROOT}/")
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()
