# Shared libraries that are linked as files.

# unbazel_link_shared(<target> <PUBLIC|PRIVATE|INTERFACE> <file>... [INSTALLED <file>...]
#                     [MADE_BY <target>] [IMPORT_LIBRARY <file>])
#
# Links shared libraries so that programs find them wherever they run, even those with no soname.
# INSTALLED says where the same files lie in the installed package. MADE_BY names the shared object of
# this build that a file is. Any other DLL needs its IMPORT_LIBRARY under MSVC.
function(unbazel_link_shared target scope)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "MADE_BY;IMPORT_LIBRARY" INSTALLED)
  foreach(file installed IN ZIP_LISTS arg_UNPARSED_ARGUMENTS arg_INSTALLED)
    cmake_path(GET file FILENAME name)
    cmake_path(GET file PARENT_PATH folder)
    set(built "${file}")
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
      string(REGEX REPLACE "/[^/]*$" "" installed "${installed}")
      target_link_directories(${target} ${scope} "$<BUILD_INTERFACE:${folder}>" "$<INSTALL_INTERFACE:${installed}>")
      target_link_libraries(${target} ${scope} "-l:${name}")
    else()
      if(DEFINED arg_MADE_BY)
        set(built ${arg_MADE_BY})
      elseif(WIN32 AND name MATCHES "\\.dll$")
        # CMake then knows the DLL, and unbazel_cc_binary() copies it to each program's folder.
        string(MD5 built "${target} ${file}")
        set(built ${PROJECT_NAME}.dll-${built})
        if(NOT DEFINED arg_IMPORT_LIBRARY)
          set(arg_IMPORT_LIBRARY "${file}")
        endif()
        add_library(${built} SHARED IMPORTED GLOBAL)
        set_target_properties(${built} PROPERTIES IMPORTED_LOCATION "${file}" IMPORTED_IMPLIB "${arg_IMPORT_LIBRARY}")
      elseif(APPLE)
        target_link_options(${target} ${scope} "$<BUILD_INTERFACE:LINKER:-rpath,${folder}>")
      endif()
      target_link_libraries(${target} ${scope} "$<BUILD_INTERFACE:${built}>" "$<INSTALL_INTERFACE:${installed}>")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${file}")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_DEPENDS "$<BUILD_INTERFACE:${file}>")
  endforeach()
endfunction()
