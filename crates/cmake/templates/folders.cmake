# UNBAZEL_OUT is where built files go. With several configurations, each has a folder of its own.
set(UNBAZEL_OUT "${PROJECT_BINARY_DIR}")
#if execution_root.cmake python.cmake texts.cmake views.cmake
set(UNBAZEL_OUTS "${PROJECT_BINARY_DIR}")
#endif
get_property(UNBAZEL_IS_MULTI_CONFIG GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(UNBAZEL_IS_MULTI_CONFIG AND CMAKE_CONFIGURATION_TYPES MATCHES ";")
#if execution_root.cmake python.cmake texts.cmake views.cmake
  list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${UNBAZEL_OUT}/" OUTPUT_VARIABLE UNBAZEL_OUTS)
#endif
  string(APPEND UNBAZEL_OUT "/$<CONFIG>")
endif()
# This has the programs and the generated files.
set(UNBAZEL_BIN "${UNBAZEL_OUT}/bazel-bin")
# This has external/REPO for each external repository.
set(UNBAZEL_EXECROOT "${PROJECT_BINARY_DIR}/execroot")
# Scripts that run during the build get the folders through these arguments.
set(UNBAZEL_FOLDERS "-DUNBAZEL_WORKSPACE=${UNBAZEL_WORKSPACE}" "-DUNBAZEL_NAME=${UNBAZEL_NAME}" "-DUNBAZEL_EXECROOT=${UNBAZEL_EXECROOT}" "-DUNBAZEL_OUT=${UNBAZEL_OUT}")
#if data_lists
# This has a list of runfiles for each compiled program.
set(UNBAZEL_LISTS "${PROJECT_BINARY_DIR}/unbazel-cmake/runfiles")
list(APPEND UNBAZEL_FOLDERS "-DUNBAZEL_LISTS=${UNBAZEL_LISTS}")
#endif
#if actions.cmake python.cmake runfiles.cmake
# This has the scripts. A function cannot look beside itself, since another converted project may have defined it last.
set(UNBAZEL_SUPPORT "${PROJECT_SOURCE_DIR}/unbazel-cmake/support")
#endif
#if programs.cmake
# The functions in these files differ between converted projects. If another has added this one, it gets its own back.
cmake_language(EVAL CODE "${UNBAZEL_RESTORE}")
set(UNBAZEL_RESTORE "cmake_language(DEFER CALL include [==[${CMAKE_CURRENT_LIST_DIR}/support/programs.cmake]==])\ncmake_language(DEFER CALL include [==[${CMAKE_CURRENT_LIST_DIR}/support/tests.cmake]==] OPTIONAL)")
#endif
