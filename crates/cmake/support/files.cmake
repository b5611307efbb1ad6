# How the support functions name files, and how they link them.
#
# A file is named by the path that Bazel gives it: pkg/x, external/REPO/pkg/x, or
# bazel-out/default/bin/pkg/x if it is generated.
#
# A CMake list loses empty items, and splits or joins those that hold ';', a lone bracket or a
# last backslash. So the unbazel_* functions and the list options take items in which %3B, %5B,
# %5D, %5C, %0A, %0D and %25 stand for ; [ ] \ newline, return and %, and %00 for nothing.

# Sets <variable> to the text that <item> stands for.
function(_unbazel_decode variable item)
  foreach(pair IN ITEMS "%3B;" "%5B[" "%5D]" "%5C\\" "%0A\n" "%0D\r" "%00" "%25%")
    string(REGEX MATCH "(...)(.*)" pair "${pair}")
    string(REPLACE "${CMAKE_MATCH_1}" "${CMAKE_MATCH_2}" item "${item}")
  endforeach()
  set(${variable} "${item}" PARENT_SCOPE)
endfunction()

# Sets <variable> to the full path of the file that <item> names.
function(_unbazel_locate variable item)
  _unbazel_decode(path "${item}")
  set(root "${UNBAZEL_WORKSPACE}")
  if(path MATCHES "^bazel-out/")
    string(REGEX REPLACE "^bazel-out/default/bin/(.*)" "bazel-bin/\\1" path "${path}")
    set(root "${UNBAZEL_OUT}")
  elseif(path MATCHES "^external/")
    set(root "${UNBAZEL_EXECROOT}")
  endif()
  cmake_path(APPEND root "${path}")
  set(${variable} "${root}" PARENT_SCOPE)
endfunction()

# Makes <link> a symbolic link to <target>, or a copy of it where links are not allowed.
function(_unbazel_link target link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${target}" "${link}" SYMBOLIC RESULT ignored)
  if(NOT IS_SYMLINK "${link}" AND IS_DIRECTORY "${target}")
    file(COPY "${target}/" DESTINATION "${link}")
  elseif(NOT IS_SYMLINK "${link}" AND EXISTS "${target}")
    file(COPY_FILE "${target}" "${link}" ONLY_IF_DIFFERENT)
  endif()
  # For Windows, a program also has a name with .exe, and its DLLs beside it.
  if(EXISTS "${target}.exe" AND target MATCHES "^.*/")
    file(GLOB companions "${target}.exe" "${CMAKE_MATCH_0}*.dll")
    file(COPY ${companions} DESTINATION "${folder}")
  endif()
endfunction()

# Fills the new folder <tree>. Each of <entries> is PATH//FILE, for a link at PATH to FILE.
function(_unbazel_link_tree tree entries)
  file(REMOVE_RECURSE "${tree}")
  # This order puts a linked folder just before its files, which must not be written through the link.
  list(TRANSFORM entries REPLACE "//" "/\t")
  list(SORT entries)
  foreach(entry IN LISTS entries)
    _unbazel_decode(text "${entry}")
    string(FIND "${text}" "${_linked}/" at)
    if(NOT at EQUAL 0 AND entry MATCHES "^(.*)/\t(.*)")
      _unbazel_decode(_linked "${CMAKE_MATCH_1}")
      _unbazel_locate(file "${CMAKE_MATCH_2}")
      _unbazel_link("${file}" "${tree}/${_linked}")
    endif()
  endforeach()
endfunction()
