# Compares an installed library with the version that the project pins.

# unbazel_check_version(<package> <version> <option>)
#
# Stops if <package> was found in an older version. <option> is the one that has chosen the installed library.
function(unbazel_check_version package version option)
  option(${UNBAZEL_PREFIX}_CHECK_VERSIONS "Refuse an installed library that is older than the pinned one" ON)
  string(TOUPPER "${package}" upper)
  string(REGEX MATCH "[0-9]+(\\.[0-9]+)*" found "${${package}_VERSION} ${${upper}_VERSION} ${${upper}_VERSION_STRING}")
  if(${UNBAZEL_PREFIX}_CHECK_VERSIONS AND NOT found STREQUAL "" AND found VERSION_LESS version)
    message(FATAL_ERROR "The installed ${package} is version ${found}, and ${PROJECT_NAME} pins ${version}. "
      "Set ${option} to OFF to build the pinned one, or ${UNBAZEL_PREFIX}_CHECK_VERSIONS to OFF to use this one.")
  endif()
endfunction()
