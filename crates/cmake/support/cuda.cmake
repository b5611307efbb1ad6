# The rules of rules_cuda, on CMake's CUDA language.

# unbazel_find_cuda(<option>)
#
# Sets <option> to whether the machine has nvcc, unless the user has switched it off.
function(unbazel_find_cuda option)
  option(${option} "Look for the CUDA toolkit, and build what needs it if it is there" ON)
  if(NOT ${option})
    return()
  endif()
  if(NOT CMAKE_CUDA_COMPILER AND "$ENV{CUDACXX}" STREQUAL "")
    find_program(UNBAZEL_NVCC nvcc NO_CMAKE_FIND_ROOT_PATH
      HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
    mark_as_advanced(UNBAZEL_NVCC)
    if(UNBAZEL_NVCC)
      set(CMAKE_CUDA_COMPILER "${UNBAZEL_NVCC}" CACHE FILEPATH "CUDA compiler" FORCE)
    else()
      message(STATUS "There is no nvcc, so ${PROJECT_NAME} leaves out what needs CUDA. "
        "Set CMAKE_CUDA_COMPILER to build it.")
      set(${option} OFF PARENT_SCOPE)
    endif()
  endif()
endfunction()

# unbazel_enable_cuda(COMPILER <option> ARCHS <option> COPTS <option> HOST_COPTS <option>)
#
# Enables the language. The arguments name the options for those flags of @rules_cuda//cuda.
macro(unbazel_enable_cuda)
  cmake_parse_arguments(_unbazel "" "COMPILER;ARCHS;COPTS;HOST_COPTS" "" ${ARGN})
  if(NOT CMAKE_CUDA_HOST_COMPILER AND "$ENV{CUDAHOSTCXX}" STREQUAL "" AND NOT MSVC)
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
  endif()
  if(${_unbazel_COMPILER} STREQUAL "nvcc")
    enable_language(CUDA)
  endif()
  if(NOT ${_unbazel_COMPILER} STREQUAL "nvcc" OR NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    message(FATAL_ERROR "${PROJECT_NAME} can compile CUDA only with nvcc. See ${_unbazel_COMPILER}.")
  endif()
  # @rules_cuda//cuda:runtime links the runtime.
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  _unbazel_cuda_defaults(${_unbazel_ARCHS} "${${_unbazel_COPTS}}" "${${_unbazel_HOST_COPTS}}")
endmacro()

function(_unbazel_cuda_defaults archs_option copts host_copts)
  set(specs "${${archs_option}}")
  set(flags "")
  if(specs STREQUAL "")
    foreach(arch IN LISTS CMAKE_CUDA_ARCHITECTURES)
      if(arch MATCHES "^([0-9]+[a-z]?)-real$")
        list(APPEND specs sm_${CMAKE_MATCH_1})
      elseif(arch MATCHES "^([0-9]+[a-z]?)-virtual$")
        list(APPEND specs compute_${CMAKE_MATCH_1})
      elseif(arch MATCHES "^(all|all-major|native)$")
        list(APPEND flags -arch=${arch})
      elseif(arch)
        list(APPEND specs sm_${arch},compute_${arch})
      endif()
    endforeach()
  endif()
  _unbazel_gencode(more ${archs_option} "${specs}")
  set(UNBAZEL_CUDA_ARCHS ${flags} ${more} PARENT_SCOPE)

  list(FILTER copts EXCLUDE REGEX "^%00$")
  foreach(item IN LISTS host_copts)
    if(NOT item STREQUAL "%00")
      list(APPEND copts -Xcompiler "${item}")
    endif()
  endforeach()
  _unbazel_join(words -I --expt-relaxed-constexpr --extended-lambda ${copts})
  set(UNBAZEL_CUDA_COPTS "SHELL:${words}" PARENT_SCOPE)
endfunction()

# Sets <variable> to nvcc's options for a list of [compute_N:]CODE[,CODE...], where a CODE is sm_N,
# compute_N or lto_N. Without compute_N, the lowest of the numbers stands for it. CUDA_ARCHITECTURES
# cannot say that code for one architecture comes from the PTX of another.
function(_unbazel_gencode variable origin specs)
  set(number "[0-9]+[af]?")
  set(code "(sm|compute|lto)_${number}")
  set(flags "")
  _unbazel_decode(specs "${specs}")
  string(REPLACE " " "" specs "${specs}")
  list(REMOVE_ITEM specs "")
  foreach(spec IN LISTS specs)
    if(NOT spec MATCHES "^(compute_(${number}):)?(${code}(,${code})*)$")
      message(FATAL_ERROR "In ${origin}, \"${spec}\" is not a CUDA architecture. "
        "Write them as in compute_80:sm_80,sm_86;compute_90.")
    endif()
    set(virtual "${CMAKE_MATCH_2}")
    string(REPLACE "," ";" codes "${CMAKE_MATCH_3}")
    if(virtual STREQUAL "")
      list(TRANSFORM codes REPLACE "^[a-z]+_" "" OUTPUT_VARIABLE numbers)
      list(SORT numbers COMPARE NATURAL)
      list(GET numbers 0 virtual)
    endif()
    list(TRANSFORM codes PREPEND "-gencode=arch=compute_${virtual},code=")
    list(APPEND flags ${codes})
  endforeach()
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

# unbazel_cuda_library(<target> [OBJECTS_ONLY] [RDC] [EXCLUDE_FROM_ALL] [ARCHS <spec>...]
#                      [ARCHIVED <target>...] [DEVICE_DEPS <target>...] [LINKOPTS <item>...])
#
# Makes nvcc compile the sources of <target>+objects, and adds <target>: an archive of those objects
# and the ones of ARCHIVED. With OBJECTS_ONLY, archiving them is left to its dependents.
#
# Relocatable device code is linked here, with that of DEVICE_DEPS, and the result joins the archive.
# So any C++ program can link the library. LINKOPTS are for that step.
function(unbazel_cuda_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OBJECTS_ONLY;RDC;EXCLUDE_FROM_ALL" ""
    "ARCHS;ARCHIVED;DEVICE_DEPS;LINKOPTS")
  set(archs ${UNBAZEL_CUDA_ARCHS})
  if(DEFINED arg_ARCHS)
    _unbazel_gencode(archs "the archs of ${target}" "${arg_ARCHS}")
  endif()
  if(arg_OBJECTS_ONLY OR archs MATCHES "code=lto_")
    set(arg_RDC TRUE)
  endif()

  set(own ${target}+objects)
  get_property(type TARGET ${own} PROPERTY TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(objects "")
  else()
    _unbazel_compile_as_cuda(${own})
    target_compile_options(${own} PRIVATE "${UNBAZEL_CUDA_COPTS}" ${archs})
    if(arg_RDC)
      target_compile_options(${own} PRIVATE -rdc=true)
    endif()
    set(objects "$<TARGET_OBJECTS:${own}>")
  endif()

  if(arg_OBJECTS_ONLY)
    add_library(${target} INTERFACE)
  else()
    if(arg_RDC OR DEFINED arg_ARCHIVED)
      _unbazel_device_link(linked ${target} "${objects}" "${arg_DEVICE_DEPS}" "${archs}" "${arg_LINKOPTS}")
      list(APPEND objects "${linked}")
    endif()
    list(TRANSFORM arg_ARCHIVED REPLACE ".+" "$<TARGET_OBJECTS:\\0+objects>")
    add_library(${target} STATIC ${objects} ${arg_ARCHIVED})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX UNBAZEL_LINKSTATIC TRUE
      EXCLUDE_FROM_ALL ${arg_EXCLUDE_FROM_ALL})
  endif()
  target_link_libraries(${target} INTERFACE ${own})
  if(NOT arg_OBJECTS_ONLY AND (arg_RDC OR arg_ARCHIVED))
    find_library(UNBAZEL_CUDADEVRT cudadevrt HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
      "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}" PATH_SUFFIXES lib64 lib lib/x64 NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    mark_as_advanced(UNBAZEL_CUDADEVRT)
    # An installed package takes it from the toolkit of whoever uses the package.
    cmake_path(GET UNBAZEL_CUDADEVRT FILENAME name)
    target_link_libraries(${target} INTERFACE "$<BUILD_INTERFACE:${UNBAZEL_CUDADEVRT}>"
      "$<INSTALL_INTERFACE:$<TARGET_FILE_DIR:CUDA::cudart_static>/${name}>")
    list(TRANSFORM arg_DEVICE_DEPS APPEND +objects)
    add_dependencies(${target} ${own} ${arg_DEVICE_DEPS})
  endif()
endfunction()

# A source has one language in all targets of its folder, so each that is no .cu file is included by one.
function(_unbazel_compile_as_cuda target)
  get_property(files TARGET ${target} PROPERTY SOURCES)
  set(sources "")
  foreach(file IN LISTS files)
    if(file MATCHES "\\.(cc|cpp)$")
      cmake_path(ABSOLUTE_PATH file)
      cmake_path(GET file FILENAME name)
      string(MD5 digest "${file}")
      string(SUBSTRING ${digest} 0 6 digest)
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/cuda/${digest}-${name}.cu")
      _unbazel_write_text("${wrapper}" "#include \"${file}\"\n")
      set(file "${wrapper}")
    endif()
    list(APPEND sources "${file}")
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${sources}" CUDA_ARCHITECTURES OFF)
endfunction()

# CMake's own device link skips the libraries that have had one, and so cannot follow rules_cuda.
function(_unbazel_device_link variable target objects deps archs options)
  list(TRANSFORM deps REPLACE ".+" "$<TARGET_OBJECTS:\\0+objects>")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}+link${CMAKE_CXX_OUTPUT_EXTENSION}")
  if(archs MATCHES "code=lto_")
    list(TRANSFORM archs REPLACE "code=lto_" "code=sm_")
    list(APPEND archs -dlto)
  endif()
  if(NOT MSVC)
    list(APPEND archs -Xcompiler=-fPIC)
  endif()
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND archs "-ccbin=${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  _unbazel_decode(options "${options}")
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CUDA_FLAGS}")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_CUDA_COMPILER}" -forward-unknown-to-host-compiler ${flags} -dlink ${archs} ${options}
      ${objects} ${deps} -o "${output}"
    DEPENDS ${objects} ${deps}
    COMMENT "Linking the device code of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()
