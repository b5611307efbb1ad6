# States each program's link line as Bazel has it, because the order decides between two definitions.
#
# Each library comes once, before all that it depends on, and of two siblings the first comes first.
#if link_items
# The linker options of each library follow all libraries.
#endif
# CMake adds what imported libraries need at the end.
#
# The names here begin with the project's prefix, so that a converted project inside this one does not replace them.

# Sets below_<name> to the targets that the library in `name` links.
#if link_items
# It also sets the parts of a link line: item_, files_ and options_, each followed by the name with / for each colon.
#endif
macro(${UNBAZEL_PREFIX}_read_library)
#if data_lists
  # The walk gathers runfiles too, from the targets below and from those whose data it has.
  foreach(property IN ITEMS TYPE IMPORTED UNBAZEL_LINKSTATIC CXX_VISIBILITY_PRESET INTERFACE_LINK_LIBRARIES UNBAZEL_DATA UNBAZEL_DATA_OF)
#else
  foreach(property IN ITEMS TYPE IMPORTED UNBAZEL_LINKSTATIC CXX_VISIBILITY_PRESET INTERFACE_LINK_LIBRARIES)
#endif
    get_property(${name}.${property} TARGET ${name} PROPERTY ${property})
  endforeach()
  set(below_${name} "")
  foreach(item IN LISTS ${name}.INTERFACE_LINK_LIBRARIES)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${item}")
#if link_items
    set(bare "${library}")
    string(REPLACE ";" "\\;" item "${item}")
#endif
#if whole_archives
    string(REGEX REPLACE ".*WHOLE_ARCHIVE,([^>]*)>+$" "\\1" library "${bare}")
#endif
    if(TARGET "${library}" AND NOT ${name}.IMPORTED)
      get_property(library TARGET ${library} PROPERTY NAME)
      list(APPEND below_${name} ${library})
#if link_items
      string(REPLACE ":" "/" key ${library})
      # Naming a CUDA library's objects here would link them a second time, beside its archive.
      string(REGEX REPLACE ".*\\+objects$" "" item_${key} "${bare}")
    elseif(${name}.IMPORTED OR bare MATCHES "^[A-Za-z_][^/]*$|^[^-]*::")
      # CMake adds a library of the system itself.
    elseif(item MATCHES "(^|:)-" OR options_${name} OR below_${name})
      string(APPEND options_${name} ";${item}")
    else()
      # A file may have a comma, so it stands outside the LINK_ONLY that holds the targets.
      string(APPEND files_${name} ">;${item};$<LINK_ONLY:")
#endif
    endif()
  endforeach()
  if(NOT ${name}.TYPE STREQUAL "STATIC_LIBRARY" OR ${name}.IMPORTED OR ${name}.UNBAZEL_LINKSTATIC OR ${name}.CXX_VISIBILITY_PRESET)
    list(APPEND _never_loaded ${name})
  endif()
endmacro()

# This waits until each target has all its libraries.
function(${UNBAZEL_PREFIX}_link_programs)
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+programs)
  # Bazel always links the C++ runtime.
  string(REPLACE 1 XX language "C${CMAKE_CXX_COMPILER_LOADED}")
  foreach(program IN LISTS programs)
    # The program keeps its own list for the sake of include folders and macros.
    get_property(libraries TARGET ${program} PROPERTY LINK_LIBRARIES)
#if direct_users
    # If it links a library that is not installed, it is left out, and building it by name fails.
    # An enclosing converted project may have a stand-in for that library, and lists it as missing.
    foreach(library IN LISTS UNBAZEL_OPTIONAL)
      if(library IN_LIST libraries AND (NOT TARGET ${library} OR library IN_LIST UNBAZEL_MISSING))
        list(REMOVE_ITEM libraries ${library})
        set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL TRUE UNBAZEL_LEFT_OUT TRUE LINK_OPTIONS "CMake did not find ${library}")
        string(APPEND _left_out "\n  ${program}: CMake did not find ${library}")
      endif()
    endforeach()
#endif
    set_property(TARGET ${program}+libraries PROPERTY INTERFACE_LINK_LIBRARIES "${libraries}")
    # This walk finds, once for each library, those at and below it, last first.
#if data_lists
    set(pending ${program}+libraries ${program})
#else
    set(pending ${program}+libraries)
#endif
    while(pending)
      list(POP_BACK pending name)
      if(NOT DEFINED below_${name} AND TARGET ${name})
        cmake_language(CALL ${UNBAZEL_PREFIX}_read_library)
#if data_lists
        list(APPEND pending ${name} ${below_${name}} ${${name}.UNBAZEL_DATA_OF})
#else
        list(APPEND pending ${name} ${below_${name}})
#endif
      elseif(NOT DEFINED order_${name})
        set(order_${name} ${name})
        foreach(other IN LISTS below_${name})
          list(PREPEND order_${name} "${order_${other}}")
        endforeach()
        list(REMOVE_DUPLICATES order_${name})
#if data_lists
        foreach(other IN LISTS below_${name} ${name}.UNBAZEL_DATA_OF)
          list(APPEND ${name}.UNBAZEL_DATA ${${other}.UNBAZEL_DATA})
        endforeach()
        list(REMOVE_DUPLICATES ${name}.UNBAZEL_DATA)
#endif
      endif()
    endwhile()
#if data_lists
    file(CONFIGURE OUTPUT "${UNBAZEL_LISTS}/${program}.cmake" CONTENT "list(APPEND FILES [=[@${program}.UNBAZEL_DATA@]=])" @ONLY)
#endif
    list(REVERSE order_${name})
#if link_items
    string(REPLACE ":" "/" keys "${order_${name}}")
    string(REGEX REPLACE "[^;]+" "@item_\\0@@files_\\0@" files "${keys}")
    string(REGEX REPLACE "([^;]+);*" "@options_\\1@" options "${keys}")
    string(CONFIGURE "${name};$<LINK_ONLY:${files}>${options}" line @ONLY)
#else
    string(REGEX REPLACE ";(.+)" ";$<LINK_ONLY:\\1>" line "${order_${name}}")
#endif
    set_target_properties(${program} PROPERTIES LINK_LIBRARIES "${line};${${UNBAZEL_PREFIX}_TOOLCHAIN_LIBS}" LINKER_LANGUAGE ${language})
    target_link_options(${program} PRIVATE $<$<STREQUAL:${CMAKE_EXECUTABLE_FORMAT},ELF>:LINKER:--no-as-needed>)
    get_property(is_dynamic TARGET ${program} PROPERTY UNBAZEL_DYNAMIC)
    # Such a program loads its static libraries as shared objects. So their initialisers run before its own, their
    # hidden symbols stay apart, and a plugin shares their state. With -fPIE it would take copies of their variables.
    if(is_dynamic AND CMAKE_LINK_LIBRARY_USING_shared_object_SUPPORTED AND NOT ";${line};${libraries};" MATCHES "[ ;]-static[ ;]")
      target_compile_options(${program} BEFORE PRIVATE -fPIC)
      list(REMOVE_ITEM order_${name} "" ${_never_loaded})
      list(APPEND _loaded ${order_${name}})
      string(JOIN "," override shared_object ${order_${name}})
      list(TRANSFORM order_${name} REPLACE ".+" "$<TARGET_FILE_DIR:\\0>" OUTPUT_VARIABLE folders)
      set_property(TARGET ${program} APPEND PROPERTY BUILD_RPATH ${folders})
#if installed_dynamic
      # The files in UNBAZEL_LOADED are installed with the program.
      list(TRANSFORM order_${name} REPLACE ".+" "$<TARGET_FILE:\\0+shared>" OUTPUT_VARIABLE files)
      set_target_properties(${program} PROPERTIES LINK_LIBRARY_OVERRIDE ${override} BUILD_WITH_INSTALL_RPATH OFF SKIP_BUILD_RPATH OFF UNBAZEL_LOADED "${files}")
#else
      set_target_properties(${program} PROPERTIES LINK_LIBRARY_OVERRIDE ${override} BUILD_WITH_INSTALL_RPATH OFF SKIP_BUILD_RPATH OFF)
#endif
      list(TRANSFORM order_${name} APPEND +shared)
      add_dependencies(${program} ${name} ${order_${name}})
    endif()
  endforeach()
#if direct_users
  # To make a missing package an error, set CMAKE_REQUIRE_FIND_PACKAGE_<package>.
  if(DEFINED _left_out)
    message(WARNING "These programs are not built or tested:${_left_out}")
  endif()
#endif
  # Each shared object lies beside the archive, and is made of the library's objects and its linker options.
  list(REMOVE_DUPLICATES _loaded)
  foreach(library IN LISTS _loaded)
    add_library(${library}+shared SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${library}>)
    set_target_properties(${library}+shared PROPERTIES LINKER_LANGUAGE ${language} PREFIX "" SUFFIX .so LINK_LIBRARIES ""
      OUTPUT_NAME $<TARGET_FILE_NAME:${library}> LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:${library}>)
    # toolchain.cmake keeps the names and places of all in this list.
    set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+programs ${library}+shared)
#if link_items
    get_property(options TARGET ${library} PROPERTY COMPILE_OPTIONS)
    string(REGEX MATCHALL "--coverage|-fprofile-(arcs|generate|instr-generate)|-flto[=a-z]*" options "${options}")
    set_property(TARGET ${library}+shared PROPERTY LINK_LIBRARIES "${options}${options_${library}}")
#endif
#if prebuilt_inputs
    target_sources(${library}+shared PRIVATE "$<FILTER:$<TARGET_PROPERTY:${library},SOURCES>,INCLUDE,\\.o$>")
    set_property(TARGET ${library}+shared PROPERTY LINK_DEPENDS $<TARGET_PROPERTY:${library},INTERFACE_LINK_DEPENDS>)
#endif
  endforeach()
endfunction()
cmake_language(DEFER CALL ${UNBAZEL_PREFIX}_link_programs)
