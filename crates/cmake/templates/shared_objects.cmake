# Bazel has a test load its libraries as shared objects. This link feature puts libx.a.so in place of libx.a.
if(UNIX AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_POSITION_INDEPENDENT_CODE AND NOT CMAKE_SKIP_RPATH
    AND NOT " ${CMAKE_EXE_LINKER_FLAGS} ${CMAKE_C_STANDARD_LIBRARIES} " MATCHES " -static ")
  set(CMAKE_LINK_LIBRARY_USING_shared_object "<LIBRARY>.so")
  set(CMAKE_LINK_LIBRARY_USING_shared_object_SUPPORTED TRUE)
endif()
# On macOS it links the Objective-C runtime, and with that Foundation, which libraries may rely on.
if(APPLE AND CMAKE_C_COMPILER_ID MATCHES Clang)
  find_library(ACME_OBJC_LIBRARY objc)
  add_link_options($<$<BOOL:${ACME_OBJC_LIBRARY}>:-fobjc-link-runtime>)
endif()
