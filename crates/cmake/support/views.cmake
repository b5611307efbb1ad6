# A target may find another target's header in place of its own. It then gets a view: a mirror that lacks that
# header. A folder with such headers is searched in the view that a property of the compiled target names.

# Has the target's quoted includes search <folder> first. The digest of the view's content is among the
# options, so that the target compiles again when another configuration shows it other headers.
function(_unbazel_search_view target folder content)
  string(MD5 digest "${content}")
  if(MSVC)
    target_include_directories(${target} BEFORE PRIVATE "${folder}" "${folder}/.${digest}")
  else()
    target_compile_options(${target} BEFORE PRIVATE "-iquote${folder}" "-fdebug-prefix-map=${digest}=")
  endif()
endfunction()

# A large project has thousands of views and few that differ. So <folder> becomes a link to an earlier one
# with the same <content>, where that is possible. Sets <variable> to whether it has to be filled itself.
function(_unbazel_share_view variable folder content)
  string(MD5 digest "${PROJECT_BINARY_DIR};${content}")
  get_property(first GLOBAL PROPERTY UNBAZEL_VIEW_${digest})
  set(${variable} FALSE PARENT_SCOPE)
  if(folder STREQUAL "${first}")
    return()
  elseif(IS_SYMLINK "${folder}")
    file(REMOVE "${folder}")
  endif()
  if(first AND NOT EXISTS "${folder}")
    cmake_path(GET folder PARENT_PATH parent)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${first}" "${folder}" SYMBOLIC RESULT ignored)
  endif()
  if(NOT IS_SYMLINK "${folder}")
    set_property(GLOBAL PROPERTY UNBAZEL_VIEW_${digest} "${folder}")
    set(${variable} TRUE PARENT_SCOPE)
  endif()
endfunction()

# unbazel_view(<target> <view> <main|external/NAME> WITHOUT <path>...)
#
# Makes the view of a repository's sources.
function(unbazel_view target view repository)
  set(folder "${UNBAZEL_MIRROR}/${view}")
  _unbazel_share_view(is_own "${folder}/${repository}" "${repository};${ARGN}")
  if(is_own)
    unbazel_mirror("${repository}" VIEW ${view} ${ARGN})
  endif()
  _unbazel_search_view(${target} "${folder}/${repository}" "${ARGN}")
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE "-fmacro-prefix-map=${folder}/=" "-fmacro-prefix-map=${folder}/main/=")
  endif()
endfunction()

# unbazel_generated_view(<target> <view> <root> [ONLY <path>...] [SOURCES <path>...])
#
# Makes the view of a root of generated files. It has a link to each of the files and folders in ONLY. The
# build links the SOURCES, which the target compiles from there so that they have the same neighbours.
function(unbazel_generated_view target view root)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "ONLY;SOURCES")
  set(folder "unbazel-cmake/views/${view}/${root}")
  string(MD5 digest "${ARGN}")
  _unbazel_search_view(${target} "${UNBAZEL_OUT}/${folder}" "${ARGN}")
  foreach(path IN LISTS arg_SOURCES)
    _unbazel_locate(file "${root}/${path}")
    cmake_path(GET path PARENT_PATH parent)
    add_custom_command(OUTPUT "${UNBAZEL_OUT}/${folder}/${path}" DEPENDS "${file}" COMMENT "Linking ${path}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${UNBAZEL_OUT}/${folder}/${parent}"
      COMMAND "${CMAKE_COMMAND}" -E create_symlink "${file}" "${UNBAZEL_OUT}/${folder}/${path}")
  endforeach()
  set(content "${root};${ARGN}")
  if(DEFINED arg_SOURCES)
    list(APPEND content ${view})
  endif()
  foreach(UNBAZEL_OUT IN LISTS UNBAZEL_OUTS)
    _unbazel_share_view(is_own "${UNBAZEL_OUT}/${folder}" "${UNBAZEL_OUT};${content}")
    if(NOT is_own)
      continue()
    elseif(NOT EXISTS "${UNBAZEL_OUT}/${folder}/.${digest}")
      file(REMOVE_RECURSE "${UNBAZEL_OUT}/${folder}")
      file(WRITE "${UNBAZEL_OUT}/${folder}/.${digest}" "")
    endif()
    foreach(path IN LISTS arg_ONLY)
      _unbazel_locate(file "${root}/${path}")
      set(link "${UNBAZEL_OUT}/${folder}/${path}")
      _unbazel_link("${file}" "${link}")
      if(NOT IS_SYMLINK "${link}")
        message(FATAL_ERROR "Two generated headers go by one name. Keeping them apart needs symbolic links: ${link}")
      endif()
    endforeach()
  endforeach()
endfunction()
