# Installing, and the package configuration by which find_package() then finds the project.
#
# Headers go to include/<project>, at their paths in the workspace. install(EXPORT) would need
# every path of every target in a generator expression, so the configuration is written here, from
# the targets' own properties.

include(GNUInstallDirs)
set(UNBAZEL_INSTALLED_HEADERS "${CMAKE_INSTALL_INCLUDEDIR}/${PROJECT_NAME}")
set(UNBAZEL_INSTALLED_LIBRARIES "${CMAKE_INSTALL_LIBDIR}/${PROJECT_NAME}")

# unbazel_install_library(<alias> [REPOSITORY <name>] [HEADERS <file>...] [LINKED <file>...])
#
# Installs a library with the headers among its sources. HEADERS are its other headers, and LINKED
# the files that its dependents link; both are in the execution root.
function(unbazel_install_library alias)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" REPOSITORY "HEADERS;LINKED")
  get_property(target TARGET ${alias} PROPERTY ALIASED_TARGET)
  set(name ${alias})
  if(target MATCHES "(.*)\\+whole$")
    _unbazel_export_library(${alias} ${target} "")
    set(target ${CMAKE_MATCH_1})
    set(name ${target})
  endif()
  set(root "${UNBAZEL_WORKSPACE}")
  if(DEFINED arg_REPOSITORY)
    set(root "${UNBAZEL_EXECROOT}/external/${arg_REPOSITORY}")
  endif()
  _unbazel_export_library(${name} ${target} "${root}")

  get_property(headers TARGET ${target} PROPERTY SOURCES)
  get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
  list(FILTER headers INCLUDE REGEX "\\.(h|hh|hpp|hxx|h\\+\\+|H|inc|inl|ipp|tcc|cuh)$")
  list(TRANSFORM headers PREPEND "${folder}/" REGEX "^[^/][^:]")
  _unbazel_full_paths(more "${arg_HEADERS}")
  _unbazel_install_files("${UNBAZEL_INSTALLED_HEADERS}" ${headers} ${more})
  _unbazel_full_paths(linked "${arg_LINKED}")
  _unbazel_install_files("${UNBAZEL_INSTALLED_LIBRARIES}" ${linked})

  get_property(virtual_headers TARGET ${target} PROPERTY UNBAZEL_VIRTUAL_HEADERS)
  while(NOT "${virtual_headers}" STREQUAL "")
    list(POP_FRONT virtual_headers path header)
    string(REGEX REPLACE "^bazel-out/[^/]+/bin/(.*)" "\\1" header "${header}")
    cmake_path(GET path PARENT_PATH folder)
    file(RELATIVE_PATH header "/_virtual/${target}/${folder}" "/${header}")
    set(file "${UNBAZEL_STATE}/install/${target}/${path}")
    _unbazel_write("${file}" "#include \"${header}\"\n")
    install(FILES "${file}" DESTINATION "${UNBAZEL_INSTALLED_HEADERS}/_virtual/${target}/${folder}")
  endwhile()
endfunction()

# unbazel_install_program(<target> <alias> [FOLDER <folder>])
#
# Installs a program or a shared object, without its runfiles.
function(unbazel_install_program target alias)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" FOLDER "")
  get_property(type TARGET ${target} PROPERTY TYPE)
  set(folder "${CMAKE_INSTALL_BINDIR}/${arg_FOLDER}")
  set(code "add_executable(${alias} IMPORTED)\n")
  if(NOT type STREQUAL "EXECUTABLE")
    set(folder "${CMAKE_INSTALL_LIBDIR}/${arg_FOLDER}")
    set(code "add_library(${alias} SHARED IMPORTED)\n")
  endif()
  install(TARGETS ${target} DESTINATION "${folder}")
  _unbazel_export_location(${alias} ${target} "${folder}")
  _unbazel_export("${code}")
endfunction()

# unbazel_install_dependency(<line>...)
#
# Adds lines that find what the installed libraries link to the package configuration.
function(unbazel_install_dependency)
  list(JOIN ARGN "\n" code)
  _unbazel_export("${code}\n")
endfunction()

# unbazel_install_package()
#
# Installs the package configuration for all of the above.
function(unbazel_install_package)
  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/${PROJECT_NAME}")
  file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/${PROJECT_NAME}" "${CMAKE_INSTALL_PREFIX}")
  get_directory_property(code UNBAZEL_EXPORTS)
  string(CONCAT head
    "if(CMAKE_VERSION VERSION_LESS 3.24)\n"
    "  message(FATAL_ERROR \"${PROJECT_NAME} needs CMake 3.24 or later.\")\n"
    "endif()\n"
    "if(TARGET ${PROJECT_NAME}+package)\n"
    "  return()\n"
    "endif()\n"
    "include(CMakeFindDependencyMacro)\n"
    "get_filename_component(_${UNBAZEL_PREFIX}_PREFIX \"\${CMAKE_CURRENT_LIST_DIR}/${up}\" ABSOLUTE)\n")
  set(stem "${UNBAZEL_STATE}/install/${PROJECT_NAME}Config")
  _unbazel_write("${stem}.cmake"
    "${head}${code}\nadd_library(${PROJECT_NAME}+package INTERFACE IMPORTED)\n")
  install(FILES "${stem}.cmake" DESTINATION "${folder}")
  if(PROJECT_VERSION)
    include(CMakePackageConfigHelpers)
    write_basic_package_version_file("${stem}Version.cmake" COMPATIBILITY SameMajorVersion)
    install(FILES "${stem}Version.cmake" DESTINATION "${folder}")
  endif()
endfunction()

function(_unbazel_export code)
  set_property(DIRECTORY APPEND_STRING PROPERTY UNBAZEL_EXPORTS "\n${code}")
endfunction()

# Appends to the caller's `code` a command that sets a property. In <value>, a tab stands for the
# folder that the package is installed in.
function(_unbazel_export_property name property value)
  _unbazel_escape(value "${value}")
  string(REPLACE "\t/" "\${_${UNBAZEL_PREFIX}_PREFIX}/" value "${value}")
  set(code "${code}set_property(TARGET ${name} PROPERTY ${property} \"${value}\")\n" PARENT_SCOPE)
endfunction()

function(_unbazel_export_location name target folder)
  get_property(file TARGET ${target} PROPERTY UNBAZEL_FILE_NAME)
  if(NOT file)
    set(file "${CMAKE_STATIC_LIBRARY_PREFIX}${target}${CMAKE_STATIC_LIBRARY_SUFFIX}")
  endif()
  _unbazel_installed_folder(folder "${folder}")
  _unbazel_export_property(${name} IMPORTED_LOCATION "${folder}/${file}")
  set(code "${code}" PARENT_SCOPE)
endfunction()

# Exports <target> as <name>. Its dependents search the installed copy of <root> for headers.
function(_unbazel_export_library name target root)
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(code "add_library(${name} INTERFACE IMPORTED)\n")
  else()
    set(code "add_library(${name} STATIC IMPORTED)\n")
    install(TARGETS ${target} DESTINATION "${UNBAZEL_INSTALLED_LIBRARIES}")
    _unbazel_export_location(${name} ${target} "${UNBAZEL_INSTALLED_LIBRARIES}")
    if(CMAKE_CXX_COMPILER_LOADED)
      _unbazel_export_property(${name} IMPORTED_LINK_INTERFACE_LANGUAGES CXX)
    endif()
  endif()

  foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES
      LINK_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS)
    get_property(value TARGET ${target} PROPERTY INTERFACE_${property})
    if(property STREQUAL "COMPILE_FEATURES" AND CMAKE_CXX_COMPILER_LOADED)
      set(value cxx_std_${CMAKE_CXX_STANDARD})
    elseif(property STREQUAL "LINK_LIBRARIES" AND UNIX AND type STREQUAL "STATIC_LIBRARY")
      list(APPEND value m)
    elseif(property STREQUAL "INCLUDE_DIRECTORIES")
      list(APPEND value ${root})
    endif()
    if(NOT "${value}" STREQUAL "")
      if(property MATCHES "^LINK")
        _unbazel_relocate(value "${UNBAZEL_INSTALLED_LIBRARIES}")
      else()
        _unbazel_relocate(value "${UNBAZEL_INSTALLED_HEADERS}")
      endif()
      if(property STREQUAL "INCLUDE_DIRECTORIES")
        list(REMOVE_DUPLICATES value)
        foreach(folder IN LISTS value)
          # CMake refuses an imported target whose include folder is missing.
          string(REPLACE "\t/" "" folder "${folder}")
          install(DIRECTORY DESTINATION "${folder}")
        endforeach()
      endif()
      _unbazel_export_property(${name} INTERFACE_${property} "${value}")
    endif()
  endforeach()
  _unbazel_export("${code}")
endfunction()

function(_unbazel_installed_folder variable folder)
  if(NOT IS_ABSOLUTE "${folder}")
    string(PREPEND folder "\t/")
  endif()
  set(${variable} "${folder}" PARENT_SCOPE)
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

function(_unbazel_full_paths variable files)
  list(TRANSFORM files PREPEND "\t")
  list(TRANSFORM files REPLACE "^\t((bazel-out|external)/.*)" "${UNBAZEL_EXECROOT}/\\1")
  list(TRANSFORM files REPLACE "^\t(.*)" "${UNBAZEL_WORKSPACE}/\\1")
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()

# Installs the files, and not links to them, at their paths below <folder>.
function(_unbazel_install_files folder)
  foreach(file IN LISTS ARGN)
    set(path "${file}")
    _unbazel_relocate(path "${folder}")
    string(REPLACE "\t/" "" path "${path}")
    cmake_path(GET path PARENT_PATH destination)
    cmake_path(GET path FILENAME name)
    if(IS_SYMLINK "${file}")
      file(REAL_PATH "${file}" file)
    endif()
    if(file MATCHES "/$")
      install(DIRECTORY "${file}" DESTINATION "${destination}")
    else()
      install(FILES "${file}" DESTINATION "${destination}" RENAME "${name}")
    endif()
  endforeach()
endfunction()
