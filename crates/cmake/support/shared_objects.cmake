# Shared objects that have another name on Windows and macOS.

# unbazel_shared_object(<target> <path> <name> [DYNAMIC] [DATA <file>...])
#
# Works like unbazel_cc_binary(), for a <path> that ends in lib<name>.so. On Windows the file is <name>.dll,
# and on macOS lib<name>.dylib. A copy has that path, by which commands and runfiles know it.
function(unbazel_shared_object target path name)
  unbazel_cc_binary(${target} "${path}" ${ARGN})
  if(WIN32 OR APPLE)
    get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
    _unbazel_locate(file "${program}")
    if(APPLE)
      set(name "lib${name}")
    endif()
    set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}" SUFFIX ${CMAKE_SHARED_LIBRARY_SUFFIX} ARCHIVE_OUTPUT_NAME ${target})
    add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS "${file}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:${target}>" "${file}")
  endif()
endfunction()
