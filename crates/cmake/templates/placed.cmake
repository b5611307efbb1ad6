# Commands and tests know some files by Bazel's paths. So the postfixes and output folders that the builder has chosen
# for a configuration are taken from those targets, once all are defined.
cmake_language(DEFER CALL get_property ACME_PLACED_PROGRAMS GLOBAL PROPERTY ACME+programs)
#if placed_archives
cmake_language(DEFER CALL get_property ACME_PLACED_ARCHIVES GLOBAL PROPERTY ACME+archives)
#endif
string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" names)
list(TRANSFORM names REPLACE ".+" "\\0_POSTFIX;ARCHIVE_OUTPUT_DIRECTORY_\\0;LIBRARY_OUTPUT_DIRECTORY_\\0;RUNTIME_OUTPUT_DIRECTORY_\\0")
foreach(name IN ITEMS ${names})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL set_property TARGET \${ACME_PLACED_PROGRAMS} \${ACME_PLACED_ARCHIVES} PROPERTY ${name})")
endforeach()
