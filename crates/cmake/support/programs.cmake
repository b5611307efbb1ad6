# C and C++ programs, linked as Bazel links them.

# unbazel_cc_binary(<target> <path> [DYNAMIC] [DATA <file>...])
#
# Puts a program or shared object at <path> in bazel-bin, and has it link each library once, before
# all that the library depends on. Building it lays out DATA in <path>.runfiles.
#
# DYNAMIC is for a program whose libraries Bazel would load as shared objects. All their objects are
# linked, unless they have the property UNBAZEL_LINKSTATIC, and the first definition of a symbol counts.
function(unbazel_cc_binary target path)
  cmake_parse_arguments(PARSE_ARGV 2 arg DYNAMIC "" DATA)
  # The <path> of a program that is built under a transition begins with its own bazel-out folder.
  string(REGEX REPLACE "^bazel-out/default/bin/(bazel-out/.*)" "\\1" program "bazel-out/default/bin/${path}")
  _unbazel_locate(file "${program}")
  string(REGEX MATCH "^(.*)/([^/]+)$" parts "${file}")
  # The empty generator expression keeps CMake from adding a folder for the configuration.
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${program}" UNBAZEL_DYNAMIC ${arg_DYNAMIC} DEFINE_SYMBOL ""
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_MATCH_1}$<0:>" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_MATCH_1}$<0:>" OUTPUT_NAME "${CMAKE_MATCH_2}" PREFIX "" SUFFIX "")
  # Ninja gets a target for each file name, which must not be one of CMake's own.
  if(file MATCHES "([^/]+)/(all|clean|help|install|package|package_source|test|edit_cache|rebuild_cache)$")
    set_property(TARGET ${target} PROPERTY PREFIX "../${CMAKE_MATCH_1}/")
  endif()
  # Commands and runfiles know a program by its name on Linux.
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type STREQUAL "EXECUTABLE" AND CMAKE_EXECUTABLE_SUFFIX)
    set_property(TARGET ${target} PROPERTY SUFFIX "${CMAKE_EXECUTABLE_SUFFIX}")
    add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS "${file}" VERBATIM COMMAND "${CMAKE_COMMAND}" -E copy "${file}${CMAKE_EXECUTABLE_SUFFIX}" "${file}")
  endif()
  if(DEFINED arg_DATA)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS}
      "-DTREE=${file}.runfiles" "-DFILES=${program};${arg_DATA}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_data.cmake")
  endif()
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+programs ${target})
endfunction()

# This waits until each target has all its libraries.
function(_unbazel_finish_programs)
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+programs)
  foreach(program IN LISTS programs)
    get_property(is_dynamic TARGET ${program} PROPERTY UNBAZEL_DYNAMIC)
    # This walk finds, once for each library, which archives at and below it to link whole.
    set(pending ${program})
    while(is_dynamic AND pending)
      list(POP_BACK pending name)
      if(TARGET ${name} AND NOT DEFINED below_${name})
        get_property(items TARGET ${name} PROPERTY LINK_LIBRARIES)
        get_property(more TARGET ${name} PROPERTY INTERFACE_LINK_LIBRARIES)
        string(REGEX MATCHALL "[-+.A-Za-z0-9_]+(::[-+.A-Za-z0-9_]+)?" below_${name} "${items};${more}")
        list(APPEND pending ${name} ${below_${name}})
      elseif(TARGET ${name} AND NOT DEFINED whole_${name})
        foreach(property IN ITEMS NAME TYPE IMPORTED UNBAZEL_LINKSTATIC)
          get_property(own_${property} TARGET ${name} PROPERTY ${property})
        endforeach()
        if(NOT own_TYPE STREQUAL "STATIC_LIBRARY" OR own_IMPORTED OR own_UNBAZEL_LINKSTATIC)
          set(own_NAME "")
        endif()
        set(whole_${name} "${own_NAME}")
        foreach(other IN LISTS below_${name})
          list(APPEND whole_${name} ${whole_${other}})
        endforeach()
        list(REMOVE_DUPLICATES whole_${name})
      endif()
    endwhile()
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
      string(JOIN "," override WHOLE_ARCHIVE ${whole_${program}})
      set_property(TARGET ${program} PROPERTY LINK_LIBRARY_OVERRIDE "${override}")
      target_link_options(${program} PRIVATE LINKER:--no-as-needed $<$<BOOL:${is_dynamic}>:LINKER:--allow-multiple-definition>)
    endif()
    # Bazel always links the C++ runtime.
    if(CMAKE_CXX_COMPILER_LOADED)
      set_property(TARGET ${program} PROPERTY LINKER_LANGUAGE CXX)
    endif()
    # CMake links a program's direct libraries first and again wherever others need them, but sorts
    # indirect ones as Bazel does. So all of them move behind one interface library.
    get_property(libraries TARGET ${program} PROPERTY LINK_LIBRARIES)
    add_library(${program}+libraries INTERFACE)
    set_property(TARGET ${program}+libraries PROPERTY INTERFACE_LINK_LIBRARIES "${libraries}")
    set_property(TARGET ${program} PROPERTY LINK_LIBRARIES ${program}+libraries)
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_finish_programs)
