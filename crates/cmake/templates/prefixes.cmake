# Each header gets its other name through a symbolic link. Where those are not allowed, a line leads to the
# header. That line is kept apart and only put in place here, so that configuring again does not change its age.
file(REMOVE_RECURSE "${prefixed}")
while(second_names)
  list(POP_FRONT second_names name header)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY "${prefixed}/${folder}")
  file(CREATE_LINK "${header}" "${prefixed}/${name}" SYMBOLIC RESULT ignored)
  if(NOT IS_SYMLINK "${prefixed}/${name}")
    file(CONFIGURE OUTPUT "${prefixed}-lines/${name}" CONTENT "#include \"@header@\"\n" @ONLY)
    file(COPY "${prefixed}-lines/${name}" DESTINATION "${prefixed}/${folder}")
  endif()
endwhile()
