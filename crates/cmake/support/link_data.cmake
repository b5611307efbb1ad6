# Lays out the DATA of an unbazel_cc_binary() during the build:
#   cmake <folders> -DTREE=<folder> -DFILES=<files> -P link_data.cmake

cmake_minimum_required(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/files.cmake")
_unbazel_link_runfiles("${TREE}" "${FILES}")
