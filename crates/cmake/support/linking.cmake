# States each program's link line as Bazel has it, because the order decides between two definitions.
#
# Each library comes once, before all that it depends on, and of two siblings the first comes first. The
# linker options of each library follow all libraries. CMake adds what imported libraries need at the end.

# Sets below_<name> to the targets that the library in `name` links, and entry_<name> to its part of a link line. That
# has three fields between tabs: its name if a program can load it as a shared object, its files, and its
# options. In a field, a return separates the items and a newline stands for a semicolon.
macro(_unbazel_read_library)
  foreach(property IN ITEMS NAME TYPE IMPORTED UNBAZEL_LINKSTATIC CXX_VISIBILITY_PRESET INTERFACE_LINK_LIBRARIES)
    get_property(own_${property} TARGET ${name} PROPERTY ${property})
  endforeach()
  string(REPLACE "\\;" "\n" items "${own_INTERFACE_LINK_LIBRARIES}")
  string(REPLACE ":${name}>" ":${own_NAME}>" entry_${name} "\t$<LINK_ONLY:${item_${name}}>")
  foreach(item IN LISTS items)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" bare "${item}")
    string(REGEX REPLACE ".*WHOLE_ARCHIVE,([^>]*)>+$" "\\1" library "${bare}")
    if(TARGET "${library}" AND NOT own_IMPORTED)
      list(APPEND below_${name} ${library})
      # Naming a CUDA library's objects here would link them a second time, beside its archive.
      string(REGEX REPLACE ".*\\+objects$" "" item_${library} "${bare}")
    elseif(own_IMPORTED OR bare MATCHES "^[A-Za-z_][^/]*$|^[^-]*::")
      # CMake adds a library of the system itself.
    elseif(item MATCHES "(^|:)-" OR options_${name} OR below_${name})
      string(APPEND options_${name} "\r${item}")
    else()
      string(APPEND entry_${name} "\r${item}")
    endif()
  endforeach()
  string(APPEND entry_${name} "\t${options_${name}}")
  if(own_TYPE STREQUAL "STATIC_LIBRARY" AND NOT (own_IMPORTED OR own_UNBAZEL_LINKSTATIC OR own_CXX_VISIBILITY_PRESET))
    string(PREPEND entry_${name} ${own_NAME})
    string(REPLACE "\r" ";" linkopts_${own_NAME} "${options_${name}}")
  endif()
endmacro()

# This waits until each target has all its libraries.
function(_unbazel_link_programs)
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+programs)
  # Bazel always links the C++ runtime.
  string(REPLACE 1 XX language "C${CMAKE_CXX_COMPILER_LOADED}")
  foreach(program IN LISTS programs)
    # The program keeps its own list for the sake of include folders and macros.
    get_property(libraries TARGET ${program} PROPERTY LINK_LIBRARIES)
    set_property(TARGET ${program}+libraries PROPERTY INTERFACE_LINK_LIBRARIES "${libraries}")
    # This walk finds, once for each library, the entries at and below it, last first.
    set(pending ${program}+libraries)
    while(pending)
      list(POP_BACK pending name)
      if(NOT DEFINED entry_${name})
        _unbazel_read_library()
        list(APPEND pending ${name} ${below_${name}})
      elseif(NOT DEFINED entries_${name})
        set(entries_${name} "${entry_${name}}")
        foreach(other IN LISTS below_${name})
          list(PREPEND entries_${name} ${entries_${other}})
        endforeach()
        list(REMOVE_DUPLICATES entries_${name})
      endif()
    endwhile()
    list(REVERSE entries_${name})
    list(TRANSFORM entries_${name} REPLACE "^(.*)\t(.*)\t(.*)$" "\\2" OUTPUT_VARIABLE files)
    list(TRANSFORM entries_${name} REPLACE "^(.*)\t(.*)\t(.*)$" "\\3" OUTPUT_VARIABLE options)
    string(REPLACE "\r" ";" line "${name};${files};${options};${${UNBAZEL_PREFIX}_TOOLCHAIN_LIBS}")
    string(REPLACE "\n" "\\;" line "${line}")
    set_target_properties(${program} PROPERTIES LINK_LIBRARIES "${line}" LINKER_LANGUAGE ${language})
    target_link_options(${program} PRIVATE $<$<STREQUAL:${CMAKE_EXECUTABLE_FORMAT},ELF>:LINKER:--no-as-needed>)
    get_property(is_dynamic TARGET ${program} PROPERTY UNBAZEL_DYNAMIC)
    # Such a program loads its static libraries as shared objects. So their initialisers run before its own, their
    # hidden symbols stay apart, and a plugin shares their state. With -fPIE it would take copies of their variables.
    if(is_dynamic AND CMAKE_LINK_LIBRARY_USING_shared_object_SUPPORTED AND NOT ";${line}" MATCHES "[ ;]-static[ ;]")
      target_compile_options(${program} BEFORE PRIVATE -fPIC)
      list(TRANSFORM entries_${name} REPLACE "\t.*" "" OUTPUT_VARIABLE shared)
      string(JOIN "," override shared_object ${shared})
      string(REGEX REPLACE "[^;]+" "$<TARGET_FILE_DIR:\\0>" folders "${shared}")
      set_property(TARGET ${program} APPEND PROPERTY BUILD_RPATH ${folders})
      set_property(TARGET ${program} PROPERTY LINK_LIBRARY_OVERRIDE ${override})
      list(APPEND _loaded ${shared})
      string(REGEX REPLACE "[^;]+" "\\0+shared" shared "${shared}")
      add_dependencies(${program} ${program}+libraries ${shared})
    endif()
  endforeach()
  # Each shared object lies beside the archive, and is made of the library's objects and its linker options.
  list(REMOVE_DUPLICATES _loaded)
  foreach(library IN LISTS _loaded)
    add_library(${library}+shared SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${library}> "$<FILTER:$<TARGET_PROPERTY:${library},SOURCES>,INCLUDE,\\.o$>")
    get_property(options TARGET ${library} PROPERTY COMPILE_OPTIONS)
    string(REGEX MATCHALL "--coverage|-fprofile-(arcs|generate|instr-generate)|-flto[=a-z]*" options "${options}")
    string(REPLACE "\n" "\\;" options "${options};${linkopts_${library}}")
    set_target_properties(${library}+shared PROPERTIES LINKER_LANGUAGE ${language} PREFIX "" SUFFIX .so OUTPUT_NAME $<TARGET_FILE_NAME:${library}>
      LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:${library}> LINK_LIBRARIES "${options}" LINK_DEPENDS $<TARGET_PROPERTY:${library},INTERFACE_LINK_DEPENDS>)
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_link_programs)
