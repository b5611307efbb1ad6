# Lays out the runfiles of a program as Bazel does, during the build or before a test:
#if runfiles.cmake python.cmake
#   cmake <folders> -DTREE=<folder> -DFILES=<files> [-DCREATE_INIT=ON] [-DSTAMP=<file>] -P link_data.cmake
#else
#   cmake <folders> -DTREE=<folder> -DFILES=<files> -P link_data.cmake
#endif
#if data_lists
# With -DNAME=<target>, it adds the files in that program's list.
#endif

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
#if data_lists
include("${UNBAZEL_LISTS}/${NAME}.cmake" OPTIONAL)
#endif
# One of the files that is PATH//FILE lies at PATH. The others lie at their own paths.
list(TRANSFORM FILES REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "${UNBAZEL_NAME}/\\2//\\0" REGEX "^([^/]|/[^/])*$")
list(TRANSFORM FILES REPLACE "^${UNBAZEL_NAME}/external/(.*[^/]//.+)" "\\1")
_unbazel_link_tree("${TREE}" "${FILES};_repo_mapping//external/_repo_mapping")
file(MAKE_DIRECTORY "${TREE}/${UNBAZEL_NAME}")
#if python.cmake

# Each folder above a Python module gets the __init__.py that it lacks.
list(TRANSFORM FILES REPLACE "//.*" "" OUTPUT_VARIABLE paths)
list(FILTER paths INCLUDE REGEX "\\.(py|pyc|so)$")
file(REAL_PATH "${TREE}" tree)
while(CREATE_INIT AND NOT paths STREQUAL "")
  list(FILTER paths INCLUDE REGEX "/")
  list(TRANSFORM paths REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES paths)
  foreach(item IN LISTS paths)
    _unbazel_decode(folder "${item}")
    file(REAL_PATH "${tree}/${folder}" real)
    # A folder that is reached through a link is not ours to write in.
    if(real STREQUAL "${tree}/${folder}" AND NOT IS_SYMLINK "${real}/__init__.py" AND NOT IS_SYMLINK "${real}/__init__.pyc")
      file(TOUCH "${real}/__init__.py")
    endif()
  endforeach()
endwhile()
#endif
#if runfiles.cmake python.cmake

# Copies go out of date, so without links there is no stamp, and each build makes them again.
if(DEFINED STAMP AND IS_SYMLINK "${TREE}/_repo_mapping")
  file(WRITE "${STAMP}" "")
endif()
#endif
