if(BUILD_SHARED_LIBS AND (WIN32 OR "${ACME_COPT}${ACME_CONLYOPT}${ACME_CXXOPT}${ACME_WORKSPACE_TOOLCHAIN}" MATCHES "-fvisibility=hidden"))
  message(STATUS "The libraries of ${PROJECT_NAME} would export nothing, so they stay static.")
  set(BUILD_SHARED_LIBS OFF)
elseif(BUILD_SHARED_LIBS AND APPLE)
  # A library may leave a symbol for the program to define, as it can when it is static.
  add_link_options("$<$<NOT:$<BOOL:$<TARGET_PROPERTY:UNBAZEL_PROGRAM>>>:SHELL:-undefined dynamic_lookup>")
endif()
