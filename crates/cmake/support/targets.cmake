# Finds the project's targets, for the support files that look at all of them.

# Sets <variable> to the targets of the current folder and of those that it has added.
function(_unbazel_targets variable)
  get_directory_property(folders SUBDIRECTORIES)
  foreach(folder IN LISTS CMAKE_CURRENT_SOURCE_DIR folders)
    get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
    list(APPEND _all ${targets})
  endforeach()
  set(${variable} "${_all}" PARENT_SCOPE)
endfunction()
