# Lays out one runfiles tree of runfiles.cmake during the build:
#   cmake <folders> -DSTAMP=<file> -DLIST=<file> -P link_runfiles.cmake

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
file(READ "${LIST}" FILES)
list(POP_FRONT FILES CREATE_INIT tree)
_unbazel_locate(TREE "${tree}")
include("${CMAKE_CURRENT_LIST_DIR}/link_data.cmake")
