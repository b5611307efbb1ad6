# A library that is always linked goes into a program whole. If it is shared, the program loads it even if nothing refers to it.
set(ACME_IS_SHARED 0)
if(BUILD_SHARED_LIBS)
  set(ACME_IS_SHARED 1)
  set(ACME_NO_AS_NEEDED "$<$<NOT:$<PLATFORM_ID:Darwin>>:LINKER:--no-as-needed>")
endif()
