# The workspace status, which stamped targets read.

# unbazel_workspace_status(<target> <command> <label>)
#
# Adds a target that writes bazel-out/stable-status.txt and volatile-status.txt whenever it is built.
# <command> is a shell command that prints more lines for them, and <label> is BUILD_EMBED_LABEL.
# Only a change to the stable file makes the commands that read them run again.
function(unbazel_workspace_status target command label)
  # A command line could not hold every text.
  set(state "${PROJECT_BINARY_DIR}/unbazel-cmake/status")
  foreach(name IN ITEMS command label)
    _unbazel_decode(text "${${name}}")
    file(WRITE "${state}/${name}" "${text}")
  endforeach()
  set(files stable-status.txt volatile-status.txt volatile-status.h)
  list(TRANSFORM files PREPEND "${UNBAZEL_OUT}/bazel-out/")
  add_custom_target(${target}
    COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DSTATE=${state}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_status.cmake"
    BYPRODUCTS ${files}
    COMMENT "Reading the workspace status"
    VERBATIM)
endfunction()
