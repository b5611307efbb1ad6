# Bazel's include_prefix and strip_include_prefix, where no real folder has just the right headers.

# unbazel_virtual_includes(<target> <PUBLIC|INTERFACE> [STRIP <folder>] [PREFIX <folder>]
#                          HEADERS <file>...)
#
# Gives each header a second name for #include: its path in its repository, without STRIP and with
# PREFIX. No other file of its folder gets one.
function(unbazel_virtual_includes target scope)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "STRIP;PREFIX" HEADERS)
  string(MD5 own "${arg_STRIP}//${arg_PREFIX}")
  string(SUBSTRING ${own} 0 6 own)
  set(folder "unbazel-cmake/virtual/${target}/${own}")
  target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${UNBAZEL_OUT}/${folder}>")
  string(MD5 digest "${ARGN}")
  string(LENGTH "${arg_STRIP}" skipped)
  foreach(UNBAZEL_OUT IN LISTS UNBAZEL_OUTS)
    if(NOT EXISTS "${UNBAZEL_OUT}/${folder}/.${digest}")
      file(REMOVE_RECURSE "${UNBAZEL_OUT}/${folder}")
    endif()
    foreach(item IN LISTS arg_HEADERS)
      _unbazel_locate(file "${item}")
      _unbazel_decode(header "${item}")
      string(REGEX MATCH "^(bazel-out/[^/]+/bin/)?(external/[^/]+/)?(.*)" name "${header}")
      string(SUBSTRING "${CMAKE_MATCH_3}" ${skipped} -1 name)
      string(REGEX REPLACE "^/*(.+)" "${folder}/\\1" name "${arg_PREFIX}/${name}")
      set(name "${UNBAZEL_OUT}/${name}")
      # The build tool would not see that a link leads to a generated file that it is about to remake.
      if(NOT header MATCHES "^bazel-out/" AND NOT IS_SYMLINK "${name}" AND NOT EXISTS "${name}")
        cmake_path(GET name PARENT_PATH parent)
        file(MAKE_DIRECTORY "${parent}")
        file(CREATE_LINK "${file}" "${name}" SYMBOLIC RESULT ignored)
      endif()
      if(NOT IS_SYMLINK "${name}")
        _unbazel_write("${name}" "#include \"${file}\"\n")
      endif()
    endforeach()
    file(WRITE "${UNBAZEL_OUT}/${folder}/.${digest}" "")
  endforeach()
endfunction()
