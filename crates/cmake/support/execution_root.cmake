# Compilations that rely on where Bazel runs the compiler, or whose sources only the build knows.

# unbazel_compile_in_root(<target> [INPUTS <file>...] [FOLDERS <folder>...])
#
# Has the target's compiler run in a folder in which each file has the path that Bazel gives it. So those
# paths work in a response file, in .incbin and in any option. The sources are compiled again when one of
# INPUTS changes. The sources in the generated FOLDERS are compiled too.
function(unbazel_compile_in_root target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INPUTS;FOLDERS")
  foreach(item IN LISTS arg_FOLDERS)
    _unbazel_locate(folder "${item}")
    string(MD5 name "${item}")
    foreach(ending IN ITEMS c cc)
      # compile.sh compiles the folder that such a file names.
      set(file "${UNBAZEL_OUT}/unbazel-cmake/folders/${target}/${name}.folder.${ending}")
      file(GENERATE OUTPUT "${file}" CONTENT "/* ${folder} */\ntypedef int nothing;\n")
      target_sources(${target} PRIVATE "${file}")
      set_property(TARGET ${target} PROPERTY UNITY_BUILD OFF)
    endforeach()
  endforeach()
  _unbazel_dependable(inputs "${arg_INPUTS}")
  # This property cannot vary between configurations, so compile.sh reports a generated response file itself.
  list(FILTER inputs EXCLUDE REGEX "\\$<CONFIG>")
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS ${inputs})

  if(NOT CMAKE_HOST_UNIX OR NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles" OR MSVC)
    if(DEFINED arg_FOLDERS)
      message(SEND_ERROR "${target} compiles a generated folder. That needs Ninja or Make on a Unix host, and GCC or Clang.")
    endif()
    return()
  endif()
  foreach(out IN LISTS UNBAZEL_OUTS)
    set(root "${out}/unbazel-cmake/root")
    file(WRITE "${root}/DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN" "")
    file(MAKE_DIRECTORY "${out}/bazel-out/default")
    string(REGEX REPLACE "([[*?])" "[\\1]" literal "${UNBAZEL_WORKSPACE}")
    file(GLOB names RELATIVE "${UNBAZEL_WORKSPACE}" "${literal}/*")
    foreach(name IN LISTS names)
      file(CREATE_LINK "${UNBAZEL_WORKSPACE}/${name}" "${root}/${name}" SYMBOLIC RESULT ignored)
    endforeach()
    file(CREATE_LINK "${UNBAZEL_EXECROOT}/external" "${root}/external" SYMBOLIC RESULT ignored)
    file(CREATE_LINK "${out}/bazel-out" "${root}/bazel-out" SYMBOLIC RESULT ignored)
    file(CREATE_LINK "${out}/bazel-bin" "${out}/bazel-out/default/bin" SYMBOLIC RESULT ignored)
  endforeach()
  # Without links, only the sources of the main repository have their paths.
  if(IS_SYMLINK "${root}/bazel-out")
    string(REPLACE "$<CONFIG>" "@CONFIG@" root "${UNBAZEL_OUT}/unbazel-cmake/root")
  else()
    set(root "${UNBAZEL_WORKSPACE}")
  endif()
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE "sh \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compile.sh\" \"${root}\"")
endfunction()
