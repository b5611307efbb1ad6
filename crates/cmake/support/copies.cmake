# The COPY and WRITE commands of unbazel_action(), which run_action.cmake carries out itself.

# Copies the file or folder that <item> names. In a file, the first item of each of <pairs> is replaced by the second.
function(_unbazel_copy item output pairs)
  _unbazel_locate(source "${item}")
  if(IS_DIRECTORY "${source}")
    file(COPY "${source}/" DESTINATION "${output}")
  elseif(pairs STREQUAL "")
    file(COPY_FILE "${source}" "${output}")
  else()
    include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/texts.cmake")
    include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/templates.cmake")
    _unbazel_read_template(text "${source}" "${pairs}")
    _unbazel_write_text("${output}" "${text}")
  endif()
endfunction()
