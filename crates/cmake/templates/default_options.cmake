# Bazel's own toolchain gives every compilation these options. The builder's come later, and so prevail.
if(MSVC)
  set(ACME_TOOLCHAIN_COPTS /DNOMINMAX /D_WIN32_WINNT=0x0601 /D_CRT_SECURE_NO_DEPRECATE /D_CRT_SECURE_NO_WARNINGS /bigobj /EHsc /wd4351 /wd4291 /wd4250 /wd4996)
elseif(UNIX AND NOT EMSCRIPTEN)
  set(ACME_TOOLCHAIN_COPTS -U_FORTIFY_SOURCE -fstack-protector -Wall -Wunused-but-set-parameter -Wno-free-nonheap-object -fno-omit-frame-pointer
    -Wno-builtin-macro-redefined [[-D__DATE__=\"redacted\"]] [[-D__TIMESTAMP__=\"redacted\"]] [[-D__TIME__=\"redacted\"]])
  set(ACME_TOOLCHAIN_LIBS m)
  # Release is Bazel's `-c opt`, unless the builder has given it other options than CMake's.
  foreach(language IN ITEMS ASM C CXX)
    string(REGEX REPLACE "^-O3 -DNDEBUG$" "-O2 -DNDEBUG -ffunction-sections -fdata-sections" CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
  endforeach()
  add_link_options($<$<CONFIG:Release>:LINKER:$<IF:$<PLATFORM_ID:Darwin,iOS>,-dead_strip,--gc-sections>>)
  if(NOT "${CMAKE_C_FLAGS}${CMAKE_CXX_FLAGS}" MATCHES _FORTIFY_SOURCE)
    add_compile_options($<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-D_FORTIFY_SOURCE=1>)
  endif()
endif()
list(JOIN ACME_TOOLCHAIN_COPTS " " line)
#if assembly
string(PREPEND CMAKE_ASM_FLAGS "${line} ")
#endif
string(PREPEND CMAKE_C_FLAGS "${line} ")
string(PREPEND CMAKE_CXX_FLAGS "${line} ")
