# Lays out one runfiles tree during the build:
#   cmake <folders> -DSTAMP=<file> -DLIST=<file> -P link_runfiles.cmake

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
file(READ "${LIST}" files)
list(POP_FRONT files create_init tree)
list(REMOVE_ITEM files "")
_unbazel_locate(tree "${tree}")
_unbazel_link_runfiles("${tree}" "${files}")

if(create_init)
  list(FILTER files INCLUDE REGEX "\\.(py|pyc|so)(//|$)")
  list(TRANSFORM files REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "${UNBAZEL_NAME}/\\2" REGEX "^([^/]|/[^/])*$")
  list(TRANSFORM files REPLACE "^${UNBAZEL_NAME}/external/(.+/.+)" "\\1")
  list(TRANSFORM files REPLACE "//.*" "" OUTPUT_VARIABLE entries)
  file(REAL_PATH "${tree}" tree)
  while(NOT entries STREQUAL "")
    list(FILTER entries INCLUDE REGEX "/")
    list(TRANSFORM entries REPLACE "/[^/]*$" "")
    list(REMOVE_DUPLICATES entries)
    foreach(item IN LISTS entries)
      _unbazel_decode(folder "${item}")
      set(init "${tree}/${folder}/__init__.py")
      file(REAL_PATH "${tree}/${folder}" real)
      # A folder that is reached through a link is not ours to write in.
      if(real STREQUAL "${tree}/${folder}" AND NOT IS_SYMLINK "${init}" AND NOT IS_SYMLINK "${init}c")
        file(TOUCH "${init}")
      endif()
    endforeach()
  endwhile()
endif()

# Copies go out of date, so without links there is no stamp, and each build makes them again.
if(IS_SYMLINK "${tree}/_repo_mapping")
  file(WRITE "${STAMP}" "")
endif()
