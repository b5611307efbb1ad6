# Text files that are made when CMake configures. CMake's own commands would change their line ends.

# Writes exactly <text>, and only if that changes the file, so that what depends on it is not rebuilt.
function(_unbazel_write_text file text)
  string(MD5 new "${text}")
  if(EXISTS "${file}")
    file(MD5 "${file}" _old)
  endif()
  if(new STREQUAL "${_old}")
    return()
  elseif(CMAKE_HOST_WIN32 AND "${text}" MATCHES "^(.*)\n(.*)$")
    # Unlike file(WRITE), this command adds no returns on Windows. It ends the last line itself.
    file(CONFIGURE OUTPUT "${file}" CONTENT "@CMAKE_MATCH_1@" @ONLY NEWLINE_STYLE UNIX)
    file(APPEND "${file}" "${CMAKE_MATCH_2}")
  else()
    file(WRITE "${file}" "${text}")
  endif()
endfunction()

# unbazel_write(<file> <text>)
#
# Writes a generated file for each configuration. Its age changes only if its text does.
function(unbazel_write file text)
  foreach(out IN LISTS UNBAZEL_OUTS)
    string(REPLACE "${UNBAZEL_OUT}" "${out}" path "${file}")
    _unbazel_write_text("${path}" "${text}")
    # Bazel lets anyone run a generated file.
    file(CHMOD "${path}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
endfunction()
