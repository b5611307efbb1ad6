# Lays out one runfiles tree during the build:
#   cmake -DRUNFILES=<stem> -DUNBAZEL_EXECROOT=<folder> -DWORDS=<words> -P link_runfiles.cmake
# <words> describe the tree, between commas, unless <stem>.cmake does.

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/items.cmake")
if(WORDS MATCHES ",")
  string(REPLACE "," ";" files "${WORDS}")
  list(POP_FRONT files create_init UNBAZEL_WORKSPACE_NAME tree program)
else()
  include("${RUNFILES}.cmake")
endif()

set(tree "${UNBAZEL_EXECROOT}/${tree}")

# Each entry becomes PATH//FILE, where PATH is the file's place in the tree. Symlinks are so already.
set(links "${files}")
list(FILTER links INCLUDE REGEX "//")
set(entries ${files} "${program}")
list(FILTER entries EXCLUDE REGEX "//")
list(TRANSFORM entries REPLACE "^(bazel-out/[^/]+/bin/)?(.+)" "${UNBAZEL_WORKSPACE_NAME}/\\2//\\0")
list(TRANSFORM entries REPLACE "^[^/]+/external/(.*[^/]//.+)" "\\1")
list(APPEND entries ${links} "_repo_mapping//bazel-out/_repo_mapping")
list(REMOVE_DUPLICATES entries)
_unbazel_link_tree("${tree}" "${entries}")
file(MAKE_DIRECTORY "${tree}/${UNBAZEL_WORKSPACE_NAME}")

if(create_init)
  list(FILTER entries INCLUDE REGEX "\\.(py|pyc|so)//")
  list(TRANSFORM entries REPLACE "//.*" "")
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

file(WRITE "${RUNFILES}.stamp" "")
