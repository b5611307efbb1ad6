# Runfiles that need more than a list of DATA: those of scripts and tools, and those that targets share.

# unbazel_runfiles(<name> [FILES <file>...] [SYMLINKS <path> <file>...] [DEPENDS <target>...]
#                  [INCLUDE <name>...])
#
# Adds files to a set of runfiles. DEPENDS names the targets that make them, and INCLUDE other sets,
# which may be stated later. A program's set has the name of its target, and is laid out when that is built.
function(unbazel_runfiles name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;SYMLINKS;DEPENDS;INCLUDE")
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_FILES_${name} ${arg_FILES})
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_DEPENDS_${name} ${arg_DEPENDS})
  if(DEFINED arg_INCLUDE OR DEFINED arg_SYMLINKS)
    set_property(GLOBAL APPEND PROPERTY UNBAZEL_INCLUDE_${name} ${arg_INCLUDE})
    while(NOT "${arg_SYMLINKS}" STREQUAL "")
      list(POP_FRONT arg_SYMLINKS path file)
      set_property(GLOBAL APPEND PROPERTY UNBAZEL_FILES_${name} "${path}//${file}")
    endwhile()
  endif()
  if(TARGET ${name})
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
  cmake_parse_arguments(PARSE_ARGV 1 arg TOOL "" "")
  if(arg_TOOL)
    set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+tools ${target})
  endif()
  get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
  get_property(has_tree TARGET ${target} PROPERTY UNBAZEL_TREE SET)
  if(has_tree OR NOT program)
    return()
  endif()
  get_property(tree TARGET ${target} PROPERTY UNBAZEL_WANTED_TREE)
  if(NOT tree)
    set(tree "${program}.runfiles")
  endif()
  set(stamp "${UNBAZEL_OUT}/unbazel-cmake/runfiles/${target}.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DSTAMP=${stamp}" "-DSTATE=${UNBAZEL_STATE}/runfiles/${target}.cmake"
      "-DWORDS=$<TARGET_PROPERTY:${target},UNBAZEL_RUNFILES_WORDS>"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_runfiles.cmake"
    DEPENDS "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},UNBAZEL_RUNFILES>>"
    COMMENT "Linking the runfiles of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stamp}")
  set_target_properties(${target} PROPERTIES UNBAZEL_TREE "${tree}" UNBAZEL_RUNFILES_STAMP "${stamp}")
  set_property(GLOBAL APPEND PROPERTY ${UNBAZEL_PREFIX}+trees ${target})
endfunction()

# Adds to a set all that it includes, once. Sets nest as deeply as targets do, so this does not recurse.
function(_unbazel_close_runfiles pending)
  while(NOT pending STREQUAL "")
    list(GET pending -1 name)
    get_property(included GLOBAL PROPERTY UNBAZEL_INCLUDE_${name})
    if(included AND NOT entered_${name})
      set(entered_${name} TRUE)
      list(APPEND pending ${included})
      continue()
    endif()
    list(POP_BACK pending)
    if(NOT included)
      continue()
    endif()
    set_property(GLOBAL PROPERTY UNBAZEL_INCLUDE_${name} "")
    foreach(part FILES DEPENDS)
      set(all "")
      foreach(other IN LISTS included name)
        get_property(more GLOBAL PROPERTY UNBAZEL_${part}_${other})
        list(APPEND all ${more})
      endforeach()
      list(REMOVE_DUPLICATES all)
      set_property(GLOBAL PROPERTY UNBAZEL_${part}_${name} "${all}")
    endforeach()
  endwhile()
endfunction()

function(_unbazel_finish_runfiles)
  get_property(targets GLOBAL PROPERTY ${UNBAZEL_PREFIX}+trees)
  foreach(target IN LISTS targets)
    get_property(included GLOBAL PROPERTY UNBAZEL_INCLUDE_${target})
    if(included)
      _unbazel_close_runfiles(${target})
    endif()
    get_property(depends GLOBAL PROPERTY UNBAZEL_DEPENDS_${target})
    list(REMOVE_ITEM depends ${target})
    if(depends)
      add_dependencies(${target} ${depends})
    endif()
    get_property(files GLOBAL PROPERTY UNBAZEL_FILES_${target})
    get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
    get_property(tree TARGET ${target} PROPERTY UNBAZEL_TREE)
    get_property(create_init TARGET ${target} PROPERTY UNBAZEL_CREATE_INIT)
    # Most sets fit on the command line, which is quicker to make than a file. For the others it
    # has a digest, so that the command changes with them too.
    set(words "${create_init};${tree};${program};${files}")
    string(LENGTH "${words}" length)
    if(length LESS 1000 AND NOT words MATCHES "[^-+./;_0-9A-Za-z]")
      string(REPLACE ";" "," words "${words}")
    else()
      string(MD5 words "${words}")
      _unbazel_save("${UNBAZEL_STATE}/runfiles/${target}.cmake" tree files program create_init)
    endif()
    set_property(TARGET ${target} PROPERTY UNBAZEL_RUNFILES_WORDS "${words}")
  endforeach()

  get_property(tools GLOBAL PROPERTY ${UNBAZEL_PREFIX}+tools)
  foreach(target IN LISTS tools)
    get_property(files GLOBAL PROPERTY UNBAZEL_FILES_${target})
    get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
    list(TRANSFORM files REPLACE "^.*//(.*)" "\\1")
    list(REMOVE_ITEM files "${program}")
    _unbazel_dependable(files "${files}")
    set_property(TARGET ${target} PROPERTY UNBAZEL_RUNFILES "${files}")
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_finish_runfiles)
