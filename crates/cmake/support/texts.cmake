# Text files that are made when CMake configures. CMake's own commands would change their line ends.

# unbazel_write(<file> <text>)
#
# Writes exactly <text>. The file's age changes only if its text does.
function(unbazel_write file text)
  foreach(out IN LISTS UNBAZEL_OUTS)
    string(REPLACE "${UNBAZEL_OUT}" "${out}" path "${file}")
    _unbazel_write("${path}" "${text}")
    # Bazel lets anyone run a generated file.
    file(CHMOD "${path}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
endfunction()
