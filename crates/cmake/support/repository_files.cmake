# The steps of an unbazel_repository() that bring in files from elsewhere.

# unbazel_step_copy(<path> <file> [EXECUTABLE])
function(unbazel_step_copy path file)
  cmake_parse_arguments(PARSE_ARGV 2 arg EXECUTABLE "" "")
  unbazel_step_write("${path}" "")
  file(COPY_FILE "${file}" "${root}/${path}")
  _unbazel_set_mode("${path}" ${arg_EXECUTABLE})
endfunction()

# unbazel_step_link(<path> <file or folder>)
function(unbazel_step_link path target)
  unbazel_step_delete("${path}")
  string(REGEX REPLACE "/$" "" link "${root}/${path}")
  _unbazel_link("${target}" "${link}")
endfunction()

# Moves what is below <prefix> in the scratch folder to <into> in the repository.
function(_unbazel_adopt prefix into)
  if(NOT IS_DIRECTORY "${scratch}/${prefix}")
    message(FATAL_ERROR "The download for the repository ${name} has no folder ${prefix}.")
  endif()
  _unbazel_require_own("${root}/${into}")
  file(MAKE_DIRECTORY "${root}/${into}")
  # Renaming replaces an empty folder only.
  file(RENAME "${scratch}/${prefix}" "${root}/${into}" RESULT failed)
  if(failed)
    file(COPY "${scratch}/${prefix}/" DESTINATION "${root}/${into}")
  endif()
  file(REMOVE_RECURSE "${scratch}")
endfunction()
