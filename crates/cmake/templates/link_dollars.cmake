# Ninja needs each dollar sign of a linker option twice, and other generators once. The targets have it as their own build did.
foreach(_acme_target IN ITEMS @export_names@)
  get_property(_acme_items TARGET ${_acme_target} PROPERTY INTERFACE_LINK_LIBRARIES)
  string(REPLACE [[\$$]] [[\$]] _acme_items "${_acme_items}")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    string(REPLACE [[\$]] [[\$$]] _acme_items "${_acme_items}")
  endif()
  set_property(TARGET ${_acme_target} PROPERTY INTERFACE_LINK_LIBRARIES "${_acme_items}")
endforeach()
