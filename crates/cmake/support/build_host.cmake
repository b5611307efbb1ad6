# Builds one tool in the host build:
#   cmake -DHOST=<folder> -DTOOL=<target> -DPROGRAM=<file> -P build_host.cmake

cmake_minimum_required(VERSION 3.24)
include("${HOST}/build.cmake")
file(LOCK "${HOST}/lock")

unset(ENV{MAKEFLAGS})
if(is_cross)
  foreach(name AR ASM CC CFLAGS CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE CXX CXXFLAGS LDFLAGS)
    unset(ENV{${name}})
  endforeach()
endif()

function(run_cmake)
  execute_process(COMMAND "${CMAKE_COMMAND}" ${ARGN}
    OUTPUT_VARIABLE log ERROR_VARIABLE log RESULT_VARIABLE failed)
  if(failed)
    message("${log}")
    message(FATAL_ERROR "Cannot build ${TOOL} for the host, in ${HOST}/build")
  endif()
endfunction()

set(configured "${HOST}/build/configured-${digest}")
if(NOT EXISTS "${configured}")
  file(GLOB older "${HOST}/build/configured-*")
  file(REMOVE "${HOST}/build/CMakeCache.txt" ${older})
  run_cmake(-S "${PROJECT_SOURCE_DIR}" -B "${HOST}/build" -G "${generator}" -C "${HOST}/cache.cmake"
    ${arguments})
  file(TOUCH "${configured}")
endif()
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
run_cmake(--build "${HOST}/build" --config Release --target ${TOOL} --parallel ${cores})

# The commands that use the tool run again when this is touched.
set(stamp "${HOST}/${TOOL}.stamp")
set(runfiles "${HOST}/build/unbazel-cmake/runfiles/${TOOL}.stamp")
if(NOT is_cross OR NOT "${stamp}" IS_NEWER_THAN "${PROGRAM}" OR NOT EXISTS "${stamp}"
    OR (EXISTS "${runfiles}" AND NOT "${stamp}" IS_NEWER_THAN "${runfiles}"))
  file(TOUCH "${stamp}")
endif()
