# The operating system sets one variable, such as ACME_OS_LINUX, ACME_OS_OSX or ACME_OS_WINDOWS.
set(ACME_OS "" CACHE STRING "The operating system to build for. Empty to detect it")
string(TOUPPER "${ACME_OS};${CMAKE_SYSTEM_NAME}" names)
string(REGEX MATCH "[^;]+" name "${names}")
string(REGEX REPLACE "^(WINDOWS|MSYS|CYGWIN).*" WINDOWS name "${name}")
string(REGEX REPLACE "^(DARWIN|MACOS)$" OSX name "${name}")
#if ACME_OS_NONE
string(REGEX REPLACE "^GENERIC$" NONE name "${name}")
#endif
string(MAKE_C_IDENTIFIER "ACME_OS_${name}" name)
set(${name} ON)
