# The shared objects of this build that targets link as files.

# unbazel_link_shared(<target> <PUBLIC|PRIVATE|INTERFACE> <file> MADE_BY <target> [INSTALLED <file>])
#
# Links a shared object so that programs find it wherever they run, even if it has no soname. INSTALLED
# says where it lies in the installed package.
function(unbazel_link_shared target scope file)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "MADE_BY;INSTALLED" "")
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    cmake_path(GET file FILENAME name)
    cmake_path(GET file PARENT_PATH folder)
    string(REGEX REPLACE "/[^/]*$" "" installed "${arg_INSTALLED}")
    target_link_directories(${target} ${scope} "$<BUILD_INTERFACE:${folder}>" "$<INSTALL_INTERFACE:${installed}>")
    target_link_libraries(${target} ${scope} "-l:${name}")
  else()
    target_link_libraries(${target} ${scope} "$<BUILD_INTERFACE:${arg_MADE_BY}>" "$<INSTALL_INTERFACE:${arg_INSTALLED}>")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${file}")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_DEPENDS "$<BUILD_INTERFACE:${file}>")
endfunction()
