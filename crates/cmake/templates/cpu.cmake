# The processor sets a variable that is ACME_CPU_ and its name. Only the names that some target asks
# for are brought to one spelling.
set(ACME_CPU "" CACHE STRING "The processor to build for. Empty to detect it")
string(TOUPPER "${CMAKE_SYSTEM_PROCESSOR}" name)
if(ACME_CPU)
  string(TOUPPER "${ACME_CPU}" name)
elseif(EMSCRIPTEN)
  set(name WASM32)
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";")
  message(FATAL_ERROR "This project asks for the processor, so it cannot build for several at once. "
    "Give each of CMAKE_OSX_ARCHITECTURES a build folder, and join the results with lipo.")
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES)
  string(TOUPPER "${CMAKE_OSX_ARCHITECTURES}" name)
endif()
#if ACME_CPU_I386 ACME_CPU_X86_32 ACME_CPU_X86_64
if(name MATCHES "^(X86_64|AMD64|X64|I[3-7]86|X86)$" AND CMAKE_SIZEOF_VOID_P AND NOT ACME_CPU)
  math(EXPR bits "8 * ${CMAKE_SIZEOF_VOID_P}")
  set(name X86_${bits})
elseif(NOT ACME_CPU)
  string(REGEX REPLACE "^(AMD64|X64)$" X86_64 name "${name}")
  string(REGEX REPLACE "^(I[3-7]|X)86$" X86_32 name "${name}")
endif()
#endif
#if ACME_CPU_AARCH32 ACME_CPU_AARCH64
string(REGEX REPLACE "^ARM(V[4-6][A-Z]*|V[78]L|V7-A|HF|EL)?$" AARCH32 name "${name}")
string(REGEX REPLACE "^ARM64$" AARCH64 name "${name}")
#endif
#if ACME_CPU_MIPS64 ACME_CPU_PPC ACME_CPU_PPC64LE ACME_CPU_S390X
string(REGEX REPLACE "^(PPC|POWERPC)(64)?$" PPC name "${name}")
string(REGEX REPLACE "^POWERPC64LE$" PPC64LE name "${name}")
string(REGEX REPLACE "^MIPS64EL$" MIPS64 name "${name}")
string(REGEX REPLACE "^S390$" S390X name "${name}")
#endif
string(MAKE_C_IDENTIFIER "ACME_CPU_${name}" name)
set(${name} ON)
