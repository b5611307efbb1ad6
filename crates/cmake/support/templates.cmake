# Templates that are filled in when CMake configures.

include("${CMAKE_CURRENT_LIST_DIR}/read_template.cmake")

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
