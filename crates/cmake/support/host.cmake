# Tools built for the machine that runs them.
#
# Bazel builds a tool with the host's compiler and the --host_* options. Where that differs from how
# everything else is built, the tools that have compiled code or conditions on the platform come
# from a second build of this project, which is configured and built on demand.

# unbazel_host_build() sets this if tools come from a second build. An enclosing project may have its own.
set(UNBAZEL_HOST "")

# unbazel_host_build()
#
# Decides whether there is such a build, and says what it inherits. Call it after the options.
function(unbazel_host_build)
  set(prefix ${UNBAZEL_PREFIX})
  set(${prefix}_HOST_TOOLS AUTO CACHE STRING
    "Build tools separately for the host: ON, OFF, or AUTO when the compiler or the options differ")
  set(${prefix}_HOST_ARGS "" CACHE STRING "More arguments for cmake, to configure that build")

  set(wanted ${CMAKE_CROSSCOMPILING})
  foreach(option COPT CONLYOPT CXXOPT LINKOPT)
    if(UNBAZEL_IS_HOST_BUILD)
      set(${prefix}_${option} "${${prefix}_ALL_HOST_${option}}" PARENT_SCOPE)
    elseif(NOT "${${prefix}_${option}}" STREQUAL "${${prefix}_ALL_HOST_${option}}")
      set(wanted TRUE)
    endif()
  endforeach()
  if(${prefix}_FEATURES MATCHES "(^|;)([a-z]+san|coverage)(;|$)")
    set(wanted TRUE)
  endif()
  if(NOT ${prefix}_HOST_TOOLS STREQUAL "AUTO")
    set(wanted ${${prefix}_HOST_TOOLS})
  endif()
  if(wanted AND NOT UNBAZEL_IS_HOST_BUILD)
    set(UNBAZEL_HOST "${PROJECT_BINARY_DIR}/unbazel-cmake/host" PARENT_SCOPE)
    cmake_language(DEFER CALL _unbazel_describe_host_build)
  endif()
endfunction()

function(_unbazel_describe_host_build)
  set(prefix ${UNBAZEL_PREFIX})
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^${prefix}_(FLAG[_.]|DEFINE[_.]|SYSTEM[_.]|HOST_.*OPT$|(ACTION_ENV|BUILD_TESTING)$)")
  list(APPEND names CMAKE_MAKE_PROGRAM CMAKE_C_COMPILER_LAUNCHER CMAKE_CXX_COMPILER_LAUNCHER)
  if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND names CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CUDA_COMPILER CMAKE_CXX_STANDARD
      CMAKE_PREFIX_PATH)
  endif()
  # Repositories are fetched once, here.
  get_directory_property(repositories UNBAZEL_REPOSITORIES)
  while(NOT "${repositories}" STREQUAL "")
    list(POP_FRONT repositories option folder)
    set(${option} "${folder}")
    list(APPEND names ${option})
  endwhile()
  set(UNBAZEL_IS_HOST_BUILD ON)
  set(${prefix}_INSTALL OFF)
  set(CMAKE_BUILD_TYPE Release)
  if(UNBAZEL_IS_MULTI_CONFIG)
    set(CMAKE_CONFIGURATION_TYPES Release)
    list(APPEND names CMAKE_CONFIGURATION_TYPES)
  endif()
  set(${prefix}_STAMP OFF)
  set(${prefix}_FEATURES "")
  list(APPEND names
    UNBAZEL_IS_HOST_BUILD CMAKE_BUILD_TYPE ${prefix}_INSTALL ${prefix}_STAMP ${prefix}_FEATURES)
  list(REMOVE_DUPLICATES names)

  set(cache "")
  foreach(name IN LISTS names)
    if(DEFINED ${name})
      string(REGEX REPLACE "[\\\"$]" "\\\\\\0" value "${${name}}")
      string(APPEND cache "set(${name} \"${value}\" CACHE STRING \"\" FORCE)\n")
    endif()
  endforeach()
  _unbazel_write_text("${UNBAZEL_HOST}/cache.cmake" "${cache}")
  set(generator "${CMAKE_GENERATOR}")
  set(arguments "${${prefix}_HOST_ARGS}")
  set(is_cross "${CMAKE_CROSSCOMPILING}")
  string(MD5 digest "${cache}${arguments}")
  _unbazel_save("${UNBAZEL_HOST}/build.cmake" PROJECT_SOURCE_DIR generator arguments is_cross digest)
endfunction()

# unbazel_host_tool(<target>)
#
# Adds <target>+host, which makes the host's copy of a program, if there is a host build.
function(unbazel_host_tool target)
  if(NOT UNBAZEL_HOST OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
  get_property(runfiles TARGET ${target} PROPERTY UNBAZEL_RUNFILES_STAMP)
  _unbazel_host_command(command ${target} "${program}")
  set(stamp "${UNBAZEL_HOST}/${target}.stamp")
  _unbazel_locate(file "${program}")
  add_custom_command(OUTPUT "${stamp}" ${command}
    DEPENDS "${UNBAZEL_HOST}/build.cmake" "${file}" ${runfiles})
  add_custom_target(${target}+host DEPENDS "${stamp}")
  add_dependencies(${target}+host ${target})
endfunction()

# Turns the COMPILED_TOOLS of the calling unbazel_action() into its inputs and tools, or else into
# _host_entries, which link the host's copies into its folder.
macro(_unbazel_use_compiled_tools)
  while(NOT "${arg_COMPILED_TOOLS}" STREQUAL "")
    list(POP_FRONT arg_COMPILED_TOOLS tool program)
    if(UNBAZEL_HOST)
      _unbazel_use_host_tool(file ${tool} "${program}")
      list(REMOVE_ITEM arg_INPUTS "${program}")
      list(APPEND _host_entries "${program}//${file}" "${program}.runfiles//${file}.runfiles")
      list(APPEND arg_DEPENDS ${tool}+host)
      list(APPEND depends "${UNBAZEL_HOST}/${tool}.stamp")
    else()
      list(APPEND arg_INPUTS "${program}")
      list(APPEND arg_TOOLS ${tool})
    endif()
  endwhile()
endmacro()

# Sets <variable> to the host's copy of <program>. In a cross build the tool may not even exist for the
# target, so its first user adds <target>+host, and only the host build knows if it is up to date.
function(_unbazel_use_host_tool variable target program)
  if(CMAKE_CROSSCOMPILING AND NOT TARGET ${target}+host)
    _unbazel_host_command(command ${target} "${program}")
    add_custom_target(${target}+host ${command} BYPRODUCTS "${UNBAZEL_HOST}/${target}.stamp")
  endif()
  set(UNBAZEL_OUT "${UNBAZEL_HOST}/build")
  _unbazel_locate(file "${program}")
  set(${variable} "${file}" PARENT_SCOPE)
endfunction()

function(_unbazel_host_command variable target program)
  set(UNBAZEL_OUT "${UNBAZEL_HOST}/build")
  _unbazel_locate(program "${program}")
  set(${variable}
    COMMAND "${CMAKE_COMMAND}" "-DHOST=${UNBAZEL_HOST}" -DTOOL=${target} "-DPROGRAM=${program}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/build_host.cmake"
    COMMENT "Building ${target} for the host" VERBATIM PARENT_SCOPE)
endfunction()
