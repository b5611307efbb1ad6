# Runfiles that need more than a list of DATA: those of scripts and tools, and those that targets share.

# unbazel_runfiles(<name> [FILES <file>...] [SYMLINKS <path> <file>...] [DEPENDS <target>...]
#                  [INCLUDE <name>...])
#
# Adds files to a set of runfiles. DEPENDS names the targets that make them, and INCLUDE other sets,
# which may be stated later. A program's set has the name of its target, and is laid out when that is built.
#if data_lists
# INCLUDE may also name a target that has no set, as DATA_OF does.
#endif
function(unbazel_runfiles name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;SYMLINKS;DEPENDS;INCLUDE")
  while(NOT "${arg_SYMLINKS}" STREQUAL "")
    list(POP_FRONT arg_SYMLINKS path file)
    list(APPEND arg_FILES "${path}//${file}")
  endwhile()
  foreach(part IN ITEMS FILES DEPENDS INCLUDE)
    set_property(GLOBAL APPEND PROPERTY UNBAZEL_${part}_${name} ${arg_${part}})
  endforeach()
  set_property(GLOBAL PROPERTY UNBAZEL_HAS_SET_${name} TRUE)
  if(TARGET ${name})
    set_property(TARGET ${name} APPEND PROPERTY UNBAZEL_DATA ${arg_FILES})
    unbazel_runfiles_tree(${name})
  endif()
endfunction()

# unbazel_program(<target> <file> [TREE <folder>])
#
# Says that a custom target stands for the program <file>. Its runfiles go beside it, or in TREE.
function(unbazel_program target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" TREE "")
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${file}" UNBAZEL_WANTED_TREE "${arg_TREE}")
endfunction()

# unbazel_runfiles_tree(<target> [TOOL])
#
# Makes building a program lay out its runfiles. Commands that use a TOOL run again when one of
# them changes.
function(unbazel_runfiles_tree target)
  if(ARGN STREQUAL "TOOL")
    set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+tools ${target})
  endif()
  get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
  get_property(has_tree TARGET ${target} PROPERTY UNBAZEL_TREE SET)
  if(program AND NOT has_tree)
    get_property(tree TARGET ${target} PROPERTY UNBAZEL_WANTED_TREE)
    if(NOT tree)
      set(tree "${program}.runfiles")
    endif()
    set(stamp "${UNBAZEL_OUT}/unbazel-cmake/runfiles/${target}.stamp")
    set(list "${PROJECT_BINARY_DIR}/unbazel-cmake/runfiles/${target}.txt")
    add_custom_command(OUTPUT "${stamp}" COMMENT "Linking the runfiles of ${target}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DSTAMP=${stamp}" "-DLIST=${list}" -P "${UNBAZEL_SUPPORT}/link_runfiles.cmake"
      DEPENDS "${list}" "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},UNBAZEL_RUNFILES>>")
    target_sources(${target} PRIVATE "${stamp}")
    set_target_properties(${target} PROPERTIES UNBAZEL_TREE "${tree}" UNBAZEL_RUNFILES_STAMP "${stamp}")
    set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+trees ${target})
  endif()
endfunction()

#if data_lists
# States the set of a target that has none, from its data and from what it links.
function(_unbazel_imply_set name)
  get_property(has_set GLOBAL PROPERTY UNBAZEL_HAS_SET_${name})
  if(has_set OR NOT TARGET ${name})
    return()
  endif()
  foreach(property IN ITEMS NAME UNBAZEL_DATA UNBAZEL_DATA_OF INTERFACE_LINK_LIBRARIES)
    get_property(own_${property} TARGET ${name} PROPERTY ${property})
  endforeach()
  set_property(GLOBAL PROPERTY UNBAZEL_HAS_SET_${name} TRUE)
  # An alias stands for its target.
  if(NOT name STREQUAL own_NAME)
    set_property(GLOBAL PROPERTY UNBAZEL_INCLUDE_${name} ${own_NAME})
    return()
  endif()
  string(REGEX MATCHALL "[-+.A-Za-z0-9_]+(::[-+.A-Za-z0-9_]+)?" libraries "${own_INTERFACE_LINK_LIBRARIES}")
  set_property(GLOBAL PROPERTY UNBAZEL_INCLUDE_${name} ${own_UNBAZEL_DATA_OF} ${libraries})
  if(NOT "${own_UNBAZEL_DATA}" STREQUAL "")
    set_property(GLOBAL PROPERTY UNBAZEL_FILES_${name} ${own_UNBAZEL_DATA})
    set_property(GLOBAL PROPERTY UNBAZEL_DEPENDS_${name} ${name})
  endif()
endfunction()

#endif
# This waits until all sets are stated, and writes the list of each program's files. Its name begins with
# the project's prefix, so that a converted project inside this one does not replace it.
function(${UNBAZEL_PREFIX}_finish_runfiles)
  get_property(targets GLOBAL PROPERTY ${UNBAZEL_PREFIX}+trees)
  # This walk adds to each set all that it includes. Sets nest as deeply as targets do, so it does not recurse.
  set(pending "${targets}")
  while(pending)
    list(POP_BACK pending name)
#if data_lists
    _unbazel_imply_set(${name})
#endif
    get_property(included GLOBAL PROPERTY UNBAZEL_INCLUDE_${name})
    if(included AND NOT is_entered_${name})
      set(is_entered_${name} TRUE)
      list(APPEND pending ${name} ${included})
    elseif(NOT DEFINED DEPENDS_${name})
      foreach(part IN ITEMS FILES DEPENDS)
        get_property(all GLOBAL PROPERTY UNBAZEL_${part}_${name})
        foreach(other IN LISTS included)
          list(APPEND all ${${part}_${other}})
        endforeach()
        list(REMOVE_DUPLICATES all)
        set(${part}_${name} "${all}")
      endforeach()
    endif()
  endwhile()
  foreach(target IN LISTS targets)
    list(REMOVE_ITEM DEPENDS_${target} ${target})
    if(DEPENDS_${target})
      add_dependencies(${target} ${DEPENDS_${target}})
    endif()
    foreach(property IN ITEMS CREATE_INIT TREE PROGRAM)
      get_property(${property} TARGET ${target} PROPERTY UNBAZEL_${property})
    endforeach()
    _unbazel_write_text("${PROJECT_BINARY_DIR}/unbazel-cmake/runfiles/${target}.txt" "${CREATE_INIT};${TREE};${PROGRAM};${FILES_${target}}")
    set_property(TARGET ${target} PROPERTY UNBAZEL_FILES "${FILES_${target}}")
  endforeach()
#if data_lists
  # A program with a set passes on all of it to one that names it in DATA_OF.
  get_property(programs GLOBAL PROPERTY ${UNBAZEL_PREFIX}+programs)
  foreach(program IN LISTS programs)
    get_property(others TARGET ${program} PROPERTY UNBAZEL_DATA_OF)
    foreach(other IN LISTS others)
      if(other IN_LIST targets)
        set_property(TARGET ${other} APPEND PROPERTY UNBAZEL_DATA ${FILES_${other}})
      endif()
    endforeach()
  endforeach()
#endif
endfunction()
cmake_language(DEFER CALL ${UNBAZEL_PREFIX}_finish_runfiles)
