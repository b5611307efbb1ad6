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

# unbazel_expand_template(<file> <template> [REPLACE <old> <new>...])
#
# Writes a copy of <template> in which each <old> item is replaced, one after another.
function(unbazel_expand_template file template)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" REPLACE)
  cmake_path(ABSOLUTE_PATH template)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${template}")
  _unbazel_read_template(text "${template}" "${arg_REPLACE}")
  unbazel_write("${file}" "${text}")
endfunction()
