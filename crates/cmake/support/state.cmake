# Where the configure step writes files, and how.

include("${CMAKE_CURRENT_LIST_DIR}/bytes.cmake")

set(UNBAZEL_STATE "${PROJECT_BINARY_DIR}/unbazel-cmake")

# The real folders that UNBAZEL_OUT stands for.
set(UNBAZEL_OUTS "${UNBAZEL_OUT}")
if(NOT UNBAZEL_OUT STREQUAL PROJECT_BINARY_DIR)
  list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${PROJECT_BINARY_DIR}/" OUTPUT_VARIABLE UNBAZEL_OUTS)
endif()

# Writes a file only if that changes it, so that what depends on it is not rebuilt.
function(_unbazel_write file text)
  if(EXISTS "${file}")
    file(MD5 "${file}" old)
    string(MD5 new "${text}")
    if(old STREQUAL new)
      return()
    endif()
  endif()
  _unbazel_write_bytes("${file}" "${text}")
endfunction()
