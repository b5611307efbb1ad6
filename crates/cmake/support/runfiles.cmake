# Runfiles: the files that a program finds in PROGRAM.runfiles when it runs.

# unbazel_repo_mapping([<line>...])
#
# States the _repo_mapping file, by which runfiles libraries translate the names of repositories.
function(unbazel_repo_mapping)
  list(TRANSFORM ARGN APPEND "\n")
  list(JOIN ARGN "" text)
  _unbazel_write("${UNBAZEL_EXECROOT}/bazel-out/_repo_mapping" "${text}")
endfunction()

# unbazel_runfiles(<name> [FILES <file>...] [SYMLINKS <path> <file>...] [DEPENDS <target>...]
#                  [INCLUDE <name>...])
#
# Adds files of the execution root to a set of runfiles. DEPENDS names the targets that make them,
# and INCLUDE other sets, which may be stated later. A program's set has the name of its target.
function(unbazel_runfiles name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;SYMLINKS;DEPENDS;INCLUDE")
  _unbazel_runfiles_entries(entries "${arg_FILES}")
  while(NOT "${arg_SYMLINKS}" STREQUAL "")
    list(POP_FRONT arg_SYMLINKS path file)
    list(APPEND entries "${path}//${file}")
  endwhile()
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_ENTRIES_${name} ${entries})
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_DEPENDS_${name} ${arg_DEPENDS})
  set_property(GLOBAL APPEND PROPERTY UNBAZEL_INCLUDE_${name} ${arg_INCLUDE})
  set_property(GLOBAL PROPERTY UNBAZEL_STATED_${name} TRUE)
endfunction()

# Turns each file into PATH//FILE, where PATH is its place in a runfiles tree.
function(_unbazel_runfiles_entries variable files)
  list(TRANSFORM files REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "${UNBAZEL_WORKSPACE_NAME}/\\2//\\0")
  list(TRANSFORM files REPLACE "^[^/]+/external/(.*[^/]//.+)" "\\1")
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()

# unbazel_program(<target> <file> [TREE <folder>])
#
# Says that a custom target stands for the program <file>. Its runfiles go beside it, or in TREE.
function(unbazel_program target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" TREE "")
  set_target_properties(${target} PROPERTIES UNBAZEL_PROGRAM "${file}" UNBAZEL_TREE "${arg_TREE}")
endfunction()

# unbazel_runfiles_tree(<target> [TOOL])
#
# Makes building a program lay out its runfiles. Commands that use a TOOL run again when one of
# them changes.
function(unbazel_runfiles_tree target)
  cmake_parse_arguments(PARSE_ARGV 1 arg TOOL "" "")
  get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
  get_property(tree TARGET ${target} PROPERTY UNBAZEL_TREE)
  if(NOT tree)
    set(tree "${program}.runfiles")
  endif()
  _unbazel_runfiles_entries(entries "${program}")
  string(REGEX REPLACE "//.*" "" path "${entries}")
  list(APPEND entries "_repo_mapping//bazel-out/_repo_mapping")
  set_target_properties(${target} PROPERTIES UNBAZEL_TREE "${tree}" UNBAZEL_PROGRAM_IN_TREE "${path}")

  set(state "${UNBAZEL_STATE}/runfiles/${target}")
  get_property(stated GLOBAL PROPERTY UNBAZEL_STATED_${target})
  if(NOT stated)
    # Two links are not worth a command.
    if(EXISTS "${state}.stamp" OR NOT IS_SYMLINK "${UNBAZEL_EXECROOT}/${tree}/${path}")
      file(REMOVE "${state}.stamp")
      _unbazel_link_tree("${UNBAZEL_EXECROOT}/${tree}" "${entries}")
      file(MAKE_DIRECTORY "${UNBAZEL_EXECROOT}/${tree}/${UNBAZEL_WORKSPACE_NAME}")
    endif()
    return()
  endif()

  add_custom_command(
    OUTPUT "${state}.stamp"
    COMMAND "${CMAKE_COMMAND}" "-DRUNFILES=${state}" -P
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_runfiles.cmake"
    DEPENDS "${state}.cmake" "$<TARGET_PROPERTY:${target},UNBAZEL_RUNFILES>"
    COMMENT "Linking the runfiles of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${state}.stamp")
  set_target_properties(${target} PROPERTIES
    UNBAZEL_RUNFILES_STAMP "${state}.stamp" UNBAZEL_IS_TOOL ${arg_TOOL} UNBAZEL_ENTRIES "${entries}")
  set_property(DIRECTORY "${PROJECT_SOURCE_DIR}" APPEND PROPERTY UNBAZEL_TREES ${target})
endfunction()

# Adds to a set all that it includes, once.
function(_unbazel_close_runfiles name)
  get_property(included GLOBAL PROPERTY UNBAZEL_INCLUDE_${name})
  if(NOT included)
    return()
  endif()
  set_property(GLOBAL PROPERTY UNBAZEL_INCLUDE_${name} "")
  foreach(other IN LISTS included)
    _unbazel_close_runfiles(${other})
  endforeach()
  foreach(part ENTRIES DEPENDS)
    set(all "")
    foreach(other IN LISTS included name)
      get_property(more GLOBAL PROPERTY UNBAZEL_${part}_${other})
      list(APPEND all ${more})
    endforeach()
    list(REMOVE_DUPLICATES all)
    set_property(GLOBAL PROPERTY UNBAZEL_${part}_${name} "${all}")
  endforeach()
endfunction()

function(_unbazel_finish_runfiles)
  set(CMAKE_MAXIMUM_RECURSION_DEPTH 5000)
  get_directory_property(targets UNBAZEL_TREES)
  foreach(target IN LISTS targets)
    _unbazel_close_runfiles(${target})
    get_property(depends GLOBAL PROPERTY UNBAZEL_DEPENDS_${target})
    list(REMOVE_ITEM depends ${target})
    if(depends)
      add_dependencies(${target} ${depends})
    endif()

    get_property(entries GLOBAL PROPERTY UNBAZEL_ENTRIES_${target})
    get_property(is_tool TARGET ${target} PROPERTY UNBAZEL_IS_TOOL)
    if(is_tool)
      get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
      list(TRANSFORM entries REPLACE "^.*//(.*)" "\\1" OUTPUT_VARIABLE files)
      list(REMOVE_ITEM files "${program}")
      _unbazel_dependable(files "${files}")
      set_property(TARGET ${target} PROPERTY UNBAZEL_RUNFILES "${files}")
    endif()

    get_property(own TARGET ${target} PROPERTY UNBAZEL_ENTRIES)
    list(APPEND entries ${own})
    get_property(tree TARGET ${target} PROPERTY UNBAZEL_TREE)
    get_property(create_init TARGET ${target} PROPERTY UNBAZEL_CREATE_INIT)
    _unbazel_save("${UNBAZEL_STATE}/runfiles/${target}.cmake"
      UNBAZEL_EXECROOT UNBAZEL_WORKSPACE_NAME tree entries create_init)
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_finish_runfiles)
