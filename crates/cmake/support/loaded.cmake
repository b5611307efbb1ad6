# The shared objects that an installed program loads.

# unbazel_install_loaded(<target>)
#
# Installs the shared objects that a DYNAMIC program loads.
function(unbazel_install_loaded target)
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+installed_dynamic ${target})
endfunction()

function(_unbazel_install_loaded)
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+installed_dynamic)
  foreach(program IN LISTS programs)
    get_property(loaded TARGET ${program} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
    list(FILTER loaded INCLUDE REGEX "\\+shared$")
    list(TRANSFORM loaded REPLACE ".+" "$<TARGET_FILE:\\0>")
    install(FILES ${loaded} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_install_loaded)
