# Targets that --build_tag_filters leaves out.

# unbazel_skip(<target> [UNLESS_TESTED])
#
# Keeps a target, and the targets that help to make it, out of a plain build. With UNLESS_TESTED it
# does so only if the filters have kept its test from running.
function(unbazel_skip target)
  get_property(is_filtered TARGET ${target} PROPERTY UNBAZEL_FILTERED)
  if("UNLESS_TESTED" IN_LIST ARGN AND NOT is_filtered)
    return()
  endif()
  foreach(name ${target} ${target}+inputs ${target}+outputs)
    if(TARGET ${name})
      set_property(TARGET ${name} PROPERTY EXCLUDE_FROM_ALL TRUE)
    endif()
  endforeach()
endfunction()
