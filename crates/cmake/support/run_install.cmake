# Installs headers and writes the package configuration, during cmake --install. See install.cmake.
#
# In the paths here, a tab stands for the folder that the package is installed in.

cmake_policy(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/items.cmake")

function(_unbazel_install state)
  include("${state}/project.cmake")
  set(config "${state}/${PROJECT_NAME}Config.cmake")
  file(WRITE "${config}"
    "if(CMAKE_VERSION VERSION_LESS 3.24)\n"
    "  message(FATAL_ERROR \"${PROJECT_NAME} needs CMake 3.24 or later.\")\n"
    "endif()\n"
    "if(TARGET ${PROJECT_NAME}+package)\n"
    "  return()\n"
    "endif()\n"
    "include(CMakeFindDependencyMacro)\n"
    "get_filename_component(_${UNBAZEL_PREFIX}_PREFIX \"\${CMAKE_CURRENT_LIST_DIR}/${up}\" ABSOLUTE)\n")
  set_property(GLOBAL PROPERTY UNBAZEL_MANIFEST "")
  include("${state}/targets.cmake")
  _unbazel_export("add_library(${PROJECT_NAME}+package INTERFACE IMPORTED)\n")
  _unbazel_copy("${config}" "${package}/${PROJECT_NAME}Config.cmake")
  get_property(files GLOBAL PROPERTY UNBAZEL_MANIFEST)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} ${files} PARENT_SCOPE)
endfunction()

function(_unbazel_export code)
  file(APPEND "${config}" "\n${code}")
endfunction()

# Installs a file, and not a link to it, or the contents of a folder that ends in a slash.
function(_unbazel_copy file destination)
  string(REPLACE "\t/" "" destination "${destination}")
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  cmake_path(GET destination PARENT_PATH folder)
  cmake_path(GET destination FILENAME name)
  set(CMAKE_INSTALL_MANIFEST_FILES "")
  if(file STREQUAL "" OR file MATCHES "/$")
    file(INSTALL DESTINATION "${folder}" TYPE DIRECTORY FILES "${file}")
  else()
    file(REAL_PATH "${file}" file)
    file(INSTALL DESTINATION "${folder}" TYPE FILE RENAME "${name}" FILES "${file}")
  endif()
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_MANIFEST ${CMAKE_INSTALL_MANIFEST_FILES})
endfunction()

# Installs files at their paths below <folder>. Relative ones are in the execution root.
function(_unbazel_copy_below folder)
  foreach(file IN LISTS ARGN)
    if(file MATCHES "^(bazel-out|external)/")
      string(PREPEND file "${UNBAZEL_EXECROOT}/")
    elseif(NOT IS_ABSOLUTE "${file}")
      string(PREPEND file "${UNBAZEL_WORKSPACE}/")
    endif()
    set(path "${file}")
    _unbazel_relocate(path "${folder}")
    _unbazel_copy("${file}" "${path}")
  endforeach()
endfunction()

# Replaces the roots of sources and generated files by the installed <folder>, in the text of
# <variable>.
function(_unbazel_relocate variable folder)
  _unbazel_installed_folder(folder "${folder}")
  string(REPLACE "${UNBAZEL_STATE}/include" "\r" text "${${variable}}")
  string(REPLACE "${UNBAZEL_STATE}/virtual" "\r/_virtual" text "${text}")
  string(REPLACE "${UNBAZEL_EXECROOT}" "\r" text "${text}")
  string(REGEX REPLACE "\r/bazel-out/[^/]+/bin" "\r" text "${text}")
  string(REPLACE "${UNBAZEL_WORKSPACE}" "\r" text "${text}")
  string(REPLACE "\r" "${folder}" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(_unbazel_installed_folder variable folder)
  if(NOT IS_ABSOLUTE "${folder}")
    string(PREPEND folder "\t/")
  endif()
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

# Appends to the caller's `code` a command that sets a property, unless <value> is empty.
function(_unbazel_export_property name property value)
  if(NOT value STREQUAL "")
    _unbazel_escape(value "${value}")
    string(REPLACE "\t/" "\${_${UNBAZEL_PREFIX}_PREFIX}/" value "${value}")
    set(code "${code}set_property(TARGET ${name} PROPERTY ${property} \"${value}\")\n" PARENT_SCOPE)
  endif()
endfunction()

function(_unbazel_program name type folder file linked)
  set(code "add_executable(${name} IMPORTED)\n")
  if(NOT type STREQUAL "EXECUTABLE")
    set(code "add_library(${name} SHARED IMPORTED)\n")
  endif()
  _unbazel_installed_folder(folder "${folder}")
  _unbazel_export_property(${name} IMPORTED_LOCATION "${folder}/${file}")
  _unbazel_export("${code}")
  _unbazel_copy_below("${UNBAZEL_INSTALLED_LIBRARIES}" ${linked})
endfunction()

# Exports <target> as <name>. The parameters after <arguments>, which are those of
# unbazel_install_library(), are its properties.
function(_unbazel_library name target type arguments folder sources file virtual_headers
    definitions options includes link_folders libraries link_options)
  cmake_parse_arguments(arg "" REPOSITORY "HEADERS;LINKED" ${arguments})
  list(FILTER sources INCLUDE REGEX "\\.(h|hh|hpp|hxx|h\\+\\+|H|inc|inl|ipp|tcc|cuh)$")
  list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/][^:]")
  _unbazel_copy_below("${UNBAZEL_INSTALLED_HEADERS}" ${sources} ${arg_HEADERS})
  _unbazel_copy_below("${UNBAZEL_INSTALLED_LIBRARIES}" ${arg_LINKED})
  while(NOT "${virtual_headers}" STREQUAL "")
    list(POP_FRONT virtual_headers path header)
    string(REGEX REPLACE "^bazel-out/[^/]+/bin/(.*)" "\\1" header "${header}")
    cmake_path(GET path PARENT_PATH folder)
    file(RELATIVE_PATH header "/_virtual/${target}/${folder}" "/${header}")
    _unbazel_write("${state}/${target}/${path}" "#include \"${header}\"\n")
    _unbazel_copy("${state}/${target}/${path}" "${UNBAZEL_INSTALLED_HEADERS}/_virtual/${target}/${path}")
  endwhile()

  set(code "add_library(${name} INTERFACE IMPORTED)\n")
  if(type MATCHES "^(STATIC|SHARED)_")
    set(code "add_library(${name} ${CMAKE_MATCH_1} IMPORTED)\n")
    if(file STREQUAL "")
      set(file "${CMAKE_${type}_PREFIX}${target}${CMAKE_${type}_SUFFIX}")
    endif()
    _unbazel_installed_folder(folder "${UNBAZEL_INSTALLED_LIBRARIES}")
    _unbazel_export_property(${name} IMPORTED_LOCATION "${folder}/${file}")
    if(has_cxx)
      _unbazel_export_property(${name} IMPORTED_LINK_INTERFACE_LANGUAGES CXX)
    endif()
    if(needs_libm)
      list(APPEND libraries m)
    endif()
  endif()
  if(has_cxx)
    _unbazel_export_property(${name} INTERFACE_COMPILE_FEATURES cxx_std_${CMAKE_CXX_STANDARD})
  endif()

  if(DEFINED arg_REPOSITORY)
    list(APPEND includes "${UNBAZEL_EXECROOT}/external/${arg_REPOSITORY}")
  elseif(NOT target MATCHES "\\+whole$")
    list(APPEND includes "${UNBAZEL_WORKSPACE}")
  endif()
  string(REGEX REPLACE "(^|;)-iquote" "\\1${UNBAZEL_ANY_IQUOTE}" options "${options}")
  foreach(variable definitions options includes)
    _unbazel_relocate(${variable} "${UNBAZEL_INSTALLED_HEADERS}")
  endforeach()
  foreach(variable link_folders libraries link_options)
    _unbazel_relocate(${variable} "${UNBAZEL_INSTALLED_LIBRARIES}")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  foreach(folder IN LISTS includes)
    # CMake refuses an imported target whose include folder is missing.
    string(REPLACE "\t/" "${CMAKE_INSTALL_PREFIX}/" path "${folder}")
    if(NOT IS_DIRECTORY "$ENV{DESTDIR}${path}")
      _unbazel_copy("" "${folder}/")
    endif()
  endforeach()
  _unbazel_export_property(${name} INTERFACE_COMPILE_DEFINITIONS "${definitions}")
  _unbazel_export_property(${name} INTERFACE_COMPILE_OPTIONS "${options}")
  _unbazel_export_property(${name} INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  _unbazel_export_property(${name} INTERFACE_LINK_DIRECTORIES "${link_folders}")
  if(libraries MATCHES "/((lib)?cudadevrt\\.(a|lib))(;|$)")
    # It comes from the toolkit of whoever uses the package.
    string(CONCAT device_runtime "find_dependency(CUDAToolkit)\n"
      "target_link_libraries(${name} INTERFACE \"\${CUDAToolkit_LIBRARY_DIR}/${CMAKE_MATCH_1}\")\n")
    list(FILTER libraries EXCLUDE REGEX "cudadevrt\\.(a|lib)$")
  endif()
  _unbazel_export_property(${name} INTERFACE_LINK_LIBRARIES "${libraries}")
  string(APPEND code "${device_runtime}")
  _unbazel_export_property(${name} INTERFACE_LINK_OPTIONS "${link_options}")
  _unbazel_export("${code}")
endfunction()
