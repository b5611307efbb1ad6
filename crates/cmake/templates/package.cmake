# The targets that have an EXPORT_NAME make up the package.
set(exported "")
#if link_dollars
set(export_names "")
#endif
get_directory_property(folders SUBDIRECTORIES)
foreach(folder IN LISTS CMAKE_CURRENT_SOURCE_DIR folders)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(is_exported TARGET ${target} PROPERTY EXPORT_NAME SET)
    if(is_exported)
      list(APPEND exported ${target})
#if link_dollars
      get_property(name TARGET ${target} PROPERTY EXPORT_NAME)
      list(APPEND export_names ${name})
#endif
    endif()
  endforeach()
endforeach()
if(exported)
  include(CMakePackageConfigHelpers)
  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/acme)
  configure_package_config_file(unbazel-cmake/acmeConfig.cmake.in package/acmeConfig.cmake INSTALL_DESTINATION ${folder})
  write_basic_package_version_file(package/acmeConfigVersion.cmake VERSION ${ACME_LIBRARY_VERSION} COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/package/acmeConfig.cmake ${PROJECT_BINARY_DIR}/package/acmeConfigVersion.cmake DESTINATION ${folder})
  install(EXPORT acmeTargets DESTINATION ${folder})
endif()
