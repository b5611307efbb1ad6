# What the configure step hands to the scripts that run during the build.

# Writes a script that gives each of the named variables its present value.
function(_unbazel_save _file)
  # No item holds a return, so it can stand for the quotes until the rest is escaped.
  string(REGEX REPLACE "([^;]+);?" "set(\\1 \r@\\1@\r)\n" _script "${ARGN}")
  string(CONFIGURE "${_script}" _script @ONLY)
  string(REPLACE "\\" "\\\\" _script "${_script}")
  string(REPLACE "\"" "\\\"" _script "${_script}")
  string(REPLACE "$" "\\$" _script "${_script}")
  string(REPLACE "\r" "\"" _script "${_script}")
  _unbazel_write_text("${_file}" "${_script}")
endfunction()

# Sets <variable> to the paths by which a command depends on <files>. The volatile status is left out,
# since a change to it must not make anything run again.
function(_unbazel_dependable variable files)
  list(FILTER files EXCLUDE REGEX "^bazel-out/volatile-status")
  set(paths "")
  foreach(item IN LISTS files)
    _unbazel_locate(path "${item}")
    # Make and Ninja cannot name such a source, but they see its age through a link.
    if(NOT item MATCHES "^bazel-out/" AND item MATCHES "%(0A|0D|3B|5B|5C|5D)|[:|<>\"\\\t]")
      string(MD5 name "${item}")
      _unbazel_link("${path}" "${PROJECT_BINARY_DIR}/unbazel-cmake/inputs/${name}")
      set(path "${PROJECT_BINARY_DIR}/unbazel-cmake/inputs/${name}")
    endif()
    list(APPEND paths "${path}")
  endforeach()
  set(${variable} "${paths}" PARENT_SCOPE)
endfunction()
