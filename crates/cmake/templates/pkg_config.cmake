# Each installed library gets a pkg-config file, which follows from its properties. The module of acme::net
# is acme_net, unless the variable module_of_acme::net names another.
file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "^[^/].*" "$<INSTALL_PREFIX>/\\0" libdir "${CMAKE_INSTALL_LIBDIR}")
#if whole_archives
set(whole "-Wl,--whole-archive,\\1,--no-whole-archive")
if(APPLE)
  set(whole "-Wl,-force_load,\\1")
endif()
#endif
foreach(target IN LISTS exported)
  foreach(kind IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_DIRECTORIES LINK_LIBRARIES)
    get_property(${kind} TARGET ${target} PROPERTY INTERFACE_${kind})
#if defines_as_options
    string(REPLACE "\\;" "$<SEMICOLON>" ${kind} "${${kind}}")
#endif
    list(FILTER ${kind} EXCLUDE REGEX "BUILD_INTERFACE")
    list(TRANSFORM ${kind} REPLACE "^\\$<(INSTALL_INTERFACE|LINK_ONLY):(.*)>$" "\\2")
  endforeach()
  list(TRANSFORM COMPILE_DEFINITIONS REPLACE "[\" ']" "\\\\\\0")
  list(TRANSFORM COMPILE_DEFINITIONS REPLACE ".+" "$<$<NOT:$<STREQUAL:$<1:\\0>,>>:-D\\0>" REGEX "^\\$<")
  list(TRANSFORM COMPILE_DEFINITIONS PREPEND -D REGEX "^[^$]")
#if defines_as_options
  # An option after SHELL: has its quotes already. pkg-config would take # for a comment, and ${ for a variable.
  list(TRANSFORM COMPILE_OPTIONS REPLACE "[\" ']" "\\\\\\0" REGEX "^(\\$<.*>:)?-D")
  string(REPLACE "#" "\\#" COMPILE_OPTIONS "${COMPILE_OPTIONS}")
  string(REPLACE "\${" "$\"\"{" COMPILE_OPTIONS "${COMPILE_OPTIONS}")
#endif
  list(PREPEND INCLUDE_DIRECTORIES ${CMAKE_INSTALL_INCLUDEDIR} ${ACME_INSTALL_INCLUDEDIR})
  list(TRANSFORM INCLUDE_DIRECTORIES PREPEND "$<INSTALL_PREFIX>/" REGEX "^[^/]")
  list(TRANSFORM INCLUDE_DIRECTORIES PREPEND -I)
  list(TRANSFORM LINK_DIRECTORIES PREPEND -L)
  get_property(name TARGET ${target} PROPERTY EXPORT_NAME)
  set(libs "-L${libdir}" ${LINK_DIRECTORIES} "$<$<IN_LIST:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY$<SEMICOLON>SHARED_LIBRARY>:-l$<TARGET_LINKER_FILE_BASE_NAME:${target}>>")
  set(modules "")
  string(REPLACE Threads::Threads -pthread items "${name};${LINK_LIBRARIES}")
#if whole_archives
  # A library that is always linked is both a module and, unless it is shared, an option for its whole archive.
  list(TRANSFORM items REPLACE "^\\$<IF:1,([^,]+),.*" "\\1")
  list(TRANSFORM items REPLACE ".*WHOLE_ARCHIVE,([^$>/]+)>+$" "$<LINK_LIBRARY:WHOLE_ARCHIVE,${libdir}/$<TARGET_FILE_NAME:\\1>>;\\1")
  list(TRANSFORM items REPLACE "^\\$<LINK_LIBRARY:WHOLE_ARCHIVE,(.*)>$" "${whole}")
#endif
  foreach(item IN LISTS items)
    if(DEFINED module_of_${item})
      list(APPEND modules ${module_of_${item}})
    elseif(TARGET "${item}")
      string(REPLACE "::" "_" module ${item})
      list(APPEND modules ${module})
    else()
      string(REGEX REPLACE "^[A-Za-z].*" "-l\\0" item "${item}")
#if link_dollars
      string(REGEX REPLACE [[\\[$][$]?]] [[$""]] item "${item}")
#endif
#if link_phrases
      # pkg-config drops a word that comes again, so the words that belong together become one.
      while(item MATCHES "^(.*)-Xlinker ([^ ,]+( .*)?)$")
        set(item "${CMAKE_MATCH_1}-Wl,${CMAKE_MATCH_2}")
      endwhile()
      string(REGEX REPLACE "(^|[ :])(-[euz]) " "\\1-Wl,\\2," item "${item}")
      string(REGEX REPLACE "(^|[ :])(-[LTl]) " "\\1\\2" item "${item}")
      while(item MATCHES "^(.*-Wl,[^ ]*)(( (-l|[^- \"])[^ \"]*| \"[^ \"]*\")*) -Wl,(.*)$")
        string(REPLACE " " "," between "${CMAKE_MATCH_2}")
        set(item "${CMAKE_MATCH_1}${between},${CMAKE_MATCH_5}")
      endwhile()
#endif
      list(APPEND libs "${item}")
    endif()
  endforeach()
  list(POP_FRONT modules module)
  list(JOIN modules ", " modules)
  string(JOIN " " text "Libs:" ${libs} "\nCflags:" ${INCLUDE_DIRECTORIES} ${COMPILE_DEFINITIONS} ${COMPILE_OPTIONS})
  string(REPLACE "$<INSTALL_PREFIX>" "\${prefix}" text "${text}")
  string(REPLACE "SHELL:" "" text "${text}")
  string(REGEX REPLACE "\\$<COMPILE_LANGUAGE:[A-Z,]+>" 0 text "${text}")
  set_property(TARGET ${target} PROPERTY PKG_CONFIG
    "prefix=\${pcfiledir}/${up}\n\nName: ${module}\nDescription: ${name}\nVersion: ${ACME_LIBRARY_VERSION}\nRequires: ${modules}\n${text}\n")
  # file(GENERATE) could write it too, but CMake evaluates each such file again for every folder of the project.
  # An earlier installation as root may have left the file, which can then be removed but not written.
  set(file "${PROJECT_BINARY_DIR}/package/${module}.pc")
  install(CODE "file(REMOVE [[${file}]])\nfile(WRITE [[${file}]] [=[$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},PKG_CONFIG>>]=])")
  # A program has no use for one.
  install(FILES "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:${target},UNBAZEL_PROGRAM>>>:${file}>" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
