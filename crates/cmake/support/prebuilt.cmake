# Shared libraries that are linked as files.

# unbazel_link_shared(<target> <PUBLIC|PRIVATE|INTERFACE> <file>... [INSTALLED <file>...])
#
# Links shared libraries so that programs find them wherever they run, even those with no soname.
# INSTALLED says where the same files lie in the installed package.
function(unbazel_link_shared target scope)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" INSTALLED)
  foreach(file installed IN ZIP_LISTS arg_UNPARSED_ARGUMENTS arg_INSTALLED)
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
      cmake_path(GET file FILENAME name)
      cmake_path(GET file PARENT_PATH folder)
      string(REGEX REPLACE "/[^/]*$" "" installed "${installed}")
      target_link_directories(${target} ${scope} "$<BUILD_INTERFACE:${folder}>" "$<INSTALL_INTERFACE:${installed}>")
      target_link_libraries(${target} ${scope} "-l:${name}")
    else()
      target_link_libraries(${target} ${scope} "$<BUILD_INTERFACE:${file}>" "$<INSTALL_INTERFACE:${installed}>")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${file}")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_DEPENDS "$<BUILD_INTERFACE:${file}>")
  endforeach()
endfunction()
