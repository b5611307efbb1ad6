# A target may find another target's header in place of its own. It then gets a view: a mirror that lacks that
# header. A folder with such headers is searched in the view that a property of the compiled target names.

# unbazel_view(<target> <view> <main|external/NAME> WITHOUT <path>...)
#
# Makes the view of a repository's sources, and has the target's quoted includes search it first.
function(unbazel_view target view repository)
  unbazel_mirror("${repository}" VIEW ${view} ${ARGN})
  set(folder "${UNBAZEL_MIRROR}/${view}")
  if(MSVC)
    target_include_directories(${target} BEFORE PRIVATE "${folder}/${repository}")
  else()
    target_compile_options(${target} BEFORE PRIVATE "-iquote${folder}/${repository}")
    target_compile_options(${target} PRIVATE "-fmacro-prefix-map=${folder}/=" "-fmacro-prefix-map=${folder}/main/=")
  endif()
endfunction()

# unbazel_generated_view(<view> <root> ONLY <path>...)
#
# Makes the view of a root of generated files. It has a link to each of these files and folders.
function(unbazel_generated_view view root)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" ONLY)
  foreach(UNBAZEL_OUT IN LISTS UNBAZEL_OUTS)
    foreach(path IN LISTS arg_ONLY)
      _unbazel_locate(file "${root}/${path}")
      set(link "${UNBAZEL_OUT}/unbazel-cmake/views/${view}/${root}/${path}")
      _unbazel_link("${file}" "${link}")
      if(NOT IS_SYMLINK "${link}")
        message(FATAL_ERROR "Two generated headers go by one name. Keeping them apart needs symbolic links: ${link}")
      endif()
    endforeach()
  endforeach()
endfunction()
