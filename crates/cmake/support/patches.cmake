# The step of an unbazel_repository() that applies a patch.

# unbazel_step_patch(<file> STRIP <count> [IN <folder>])
function(unbazel_step_patch file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "STRIP;IN" "")
  _unbazel_require_own("${root}/${arg_IN}")
  find_program(PATCH_EXECUTABLE patch NO_CMAKE_FIND_ROOT_PATH)
  if(PATCH_EXECUTABLE)
    set(command "${PATCH_EXECUTABLE}" --force --silent --no-backup-if-mismatch -p${arg_STRIP} -i)
  else()
    find_package(Git REQUIRED)
    # Within another checkout, git would take the paths from the root of that.
    set(command "${CMAKE_COMMAND}" -E env "GIT_CEILING_DIRECTORIES=${UNBAZEL_EXECROOT}"
      "${GIT_EXECUTABLE}" apply -p${arg_STRIP})
  endif()
  execute_process(COMMAND ${command} "${file}" WORKING_DIRECTORY "${root}/${arg_IN}" RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Cannot apply ${file} to the repository ${name}.")
  endif()
endfunction()
