# The folders of the build, which the other support files and some generated text refer to.

include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")

# unbazel_project(<prefix> WORKSPACE <folder> NAME <name>)
#
# Sets these variables:
#   UNBAZEL_WORKSPACE  The root of the sources: <folder>, from the current one.
#   UNBAZEL_OUT        Where built files go. With several configurations, each has a folder of its own.
#   UNBAZEL_BIN        bazel-bin in that folder, which has the programs and the generated files.
#   UNBAZEL_EXECROOT   The folder that has external/REPO for each external repository.
# <prefix> begins the project's options, and <name> is its folder in a runfiles tree.
macro(unbazel_project prefix)
  cmake_parse_arguments(UNBAZEL "" "WORKSPACE;NAME" "" ${ARGN})
  get_filename_component(UNBAZEL_WORKSPACE "${UNBAZEL_WORKSPACE}" ABSOLUTE)
  set(UNBAZEL_PREFIX ${prefix})
  set(UNBAZEL_EXECROOT "${PROJECT_BINARY_DIR}/execroot")
  set(UNBAZEL_OUT "${PROJECT_BINARY_DIR}")
  get_property(UNBAZEL_IS_MULTI_CONFIG GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(UNBAZEL_IS_MULTI_CONFIG AND CMAKE_CONFIGURATION_TYPES MATCHES ";")
    string(APPEND UNBAZEL_OUT "/$<CONFIG>")
  endif()
  set(UNBAZEL_BIN "${UNBAZEL_OUT}/bazel-bin")
  # Scripts that run during the build get the folders through these arguments.
  set(UNBAZEL_FOLDERS "-DUNBAZEL_WORKSPACE=${UNBAZEL_WORKSPACE}" "-DUNBAZEL_NAME=${UNBAZEL_NAME}"
    "-DUNBAZEL_EXECROOT=${UNBAZEL_EXECROOT}" "-DUNBAZEL_OUT=${UNBAZEL_OUT}")
endmacro()
