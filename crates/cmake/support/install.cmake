# Installing, and the package configuration by which find_package() then finds the project.
#
# Headers go to include/<project>, at their paths in the workspace. install(EXPORT) would need
# every path of every target in a generator expression. So the targets' properties are only noted
# here, which is quick, and run_install.cmake writes the configuration from them.

include(GNUInstallDirs)
set(UNBAZEL_INSTALLED_HEADERS "${CMAKE_INSTALL_INCLUDEDIR}/${PROJECT_NAME}")
set(UNBAZEL_INSTALLED_LIBRARIES "${CMAKE_INSTALL_LIBDIR}/${PROJECT_NAME}")

# unbazel_install_library(<alias> [REPOSITORY <name>] [HEADERS <file>...] [LINKED <file>...])
#
# Installs a library with the headers among its sources. HEADERS are its other headers, and LINKED
# the files that its dependents link; both are in the execution root.
function(unbazel_install_library alias)
  get_property(target TARGET ${alias} PROPERTY ALIASED_TARGET)
  set(name ${alias})
  if(target MATCHES "(.*)\\+whole$")
    _unbazel_note_library(${alias} ${target} "")
    set(target ${CMAKE_MATCH_1})
    set(name ${target})
  endif()
  if(TARGET ${target}+objects)
    _unbazel_note_library(${name} ${target} "")
    set(target ${target}+objects)
    set(name ${target})
  endif()
  _unbazel_note_library(${name} ${target} "${ARGN}")
endfunction()

function(_unbazel_note_library name target arguments)
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  get_property(file TARGET ${target} PROPERTY UNBAZEL_FILE_NAME)
  get_property(virtual TARGET ${target} PROPERTY UNBAZEL_VIRTUAL_HEADERS)
  get_property(definitions TARGET ${target} PROPERTY INTERFACE_COMPILE_DEFINITIONS)
  get_property(options TARGET ${target} PROPERTY INTERFACE_COMPILE_OPTIONS)
  get_property(includes TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  get_property(link_folders TARGET ${target} PROPERTY INTERFACE_LINK_DIRECTORIES)
  get_property(libraries TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  get_property(link_options TARGET ${target} PROPERTY INTERFACE_LINK_OPTIONS)
  _unbazel_note("_unbazel_library(${name} ${target} ${type} [==[${arguments}]==] [==[${folder}]==] \
[==[${sources}]==] [==[${file}]==] [==[${virtual}]==] [==[${definitions}]==] [==[${options}]==] \
[==[${includes}]==] [==[${link_folders}]==] [==[${libraries}]==] [==[${link_options}]==])")
  if(type STREQUAL "STATIC_LIBRARY")
    set_property(DIRECTORY APPEND PROPERTY UNBAZEL_ARCHIVES "$<TARGET_FILE:${target}>")
  elseif(type STREQUAL "SHARED_LIBRARY")
    _unbazel_install_linked(${target} "${UNBAZEL_INSTALLED_LIBRARIES}" "")
  endif()
endfunction()

# unbazel_install_if_shared(<target>...)
#
# Installs those of some private libraries that programs load when they run.
function(unbazel_install_if_shared)
  foreach(target IN LISTS ARGN)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type STREQUAL "SHARED_LIBRARY")
      _unbazel_install_linked(${target} "${UNBAZEL_INSTALLED_LIBRARIES}" "")
    endif()
  endforeach()
endfunction()

# unbazel_install_program(<target> <alias> [FOLDER <folder>] [LINKED <file>...])
#
# Installs a program or a shared object, without its runfiles. LINKED are the shared objects of the
# execution root that it loads.
function(unbazel_install_program target alias)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" FOLDER LINKED)
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(file TARGET ${target} PROPERTY UNBAZEL_FILE_NAME)
  set(folder "${CMAKE_INSTALL_BINDIR}/${arg_FOLDER}")
  if(NOT type STREQUAL "EXECUTABLE")
    set(folder "${CMAKE_INSTALL_LIBDIR}/${arg_FOLDER}")
  endif()
  _unbazel_note("_unbazel_program(${alias} ${type} [==[${folder}]==] [==[${file}]==] [==[${arg_LINKED}]==])")
  list(TRANSFORM arg_LINKED REPLACE "^(bazel-out/[^/]+/bin/)?(.*/)?[^/]+$" "/\\2")
  _unbazel_install_linked(${target} "${folder}" "${arg_LINKED}")
endfunction()

# Installs <target> so that it finds shared objects among the installed libraries, and in their
# <subfolders>, wherever the whole is moved.
function(_unbazel_install_linked target folder subfolders)
  if(BUILD_SHARED_LIBS OR subfolders)
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE from)
    file(RELATIVE_PATH way "${from}" "${CMAKE_INSTALL_FULL_LIBDIR}/${PROJECT_NAME}")
    set(origin "$ORIGIN")
    if(APPLE)
      set(origin "@loader_path")
    endif()
    list(TRANSFORM subfolders PREPEND "${origin}/${way}")
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${origin}/${way}" ${subfolders})
  endif()
  install(TARGETS ${target} DESTINATION "${folder}")
endfunction()

# unbazel_install_dependency(<line>...)
#
# Adds lines that find what the installed libraries link to the package configuration.
function(unbazel_install_dependency)
  list(JOIN ARGN "\n" code)
  _unbazel_note("_unbazel_export([==[${code}\n]==])")
endfunction()

# unbazel_install_package()
#
# Installs the package configuration for all of the above.
function(unbazel_install_package)
  get_directory_property(archives UNBAZEL_ARCHIVES)
  install(FILES ${archives} DESTINATION "${UNBAZEL_INSTALLED_LIBRARIES}")
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/${PROJECT_NAME}")
  file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/${PROJECT_NAME}" "${CMAKE_INSTALL_PREFIX}")
  set(state "${UNBAZEL_STATE}/install")
  set(has_cxx "${CMAKE_CXX_COMPILER_LOADED}")
  set(needs_libm "${UNIX}")
  _unbazel_save("${state}/project.cmake" package up state has_cxx needs_libm
    PROJECT_NAME CMAKE_CXX_STANDARD MSVC UNBAZEL_ANY_IQUOTE UNBAZEL_EXECROOT UNBAZEL_PREFIX UNBAZEL_STATE
    UNBAZEL_WORKSPACE UNBAZEL_INSTALLED_HEADERS UNBAZEL_INSTALLED_LIBRARIES
    CMAKE_STATIC_LIBRARY_PREFIX CMAKE_STATIC_LIBRARY_SUFFIX CMAKE_SHARED_LIBRARY_PREFIX CMAKE_SHARED_LIBRARY_SUFFIX)
  get_directory_property(notes UNBAZEL_NOTES)
  _unbazel_write("${state}/targets.cmake" "${notes}")
  install(SCRIPT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_install.cmake"
    CODE "_unbazel_install([==[${state}]==])")
  if(PROJECT_VERSION)
    include(CMakePackageConfigHelpers)
    set(file "${state}/${PROJECT_NAME}ConfigVersion.cmake")
    write_basic_package_version_file("${file}" COMPATIBILITY SameMajorVersion)
    install(FILES "${file}" DESTINATION "${package}")
  endif()
endfunction()

function(_unbazel_note call)
  set_property(DIRECTORY APPEND_STRING PROPERTY UNBAZEL_NOTES "${call}\n")
endfunction()
