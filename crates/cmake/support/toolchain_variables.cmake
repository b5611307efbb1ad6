# Tells a command which toolchain this build has.

# unbazel_toolchain_variables(<variable>)
#
# Sets <variable> to items for the ENV of unbazel_action(): the programs, and the options of every
# compilation and link. Those of a build type are left out under a multi-configuration generator.
function(unbazel_toolchain_variables variable)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  foreach(language IN ITEMS C CXX)
    set(flags "${CMAKE_${language}_COMPILER_ARG1}")
    if(CMAKE_${language}_COMPILER_TARGET AND CMAKE_${language}_COMPILE_OPTIONS_TARGET)
      string(APPEND flags " ${CMAKE_${language}_COMPILE_OPTIONS_TARGET}${CMAKE_${language}_COMPILER_TARGET}")
    endif()
    if(CMAKE_SYSROOT)
      string(APPEND flags " '--sysroot=${CMAKE_SYSROOT}'")
    elseif(APPLE AND IS_DIRECTORY "${CMAKE_OSX_SYSROOT}")
      string(APPEND flags " -isysroot '${CMAKE_OSX_SYSROOT}'")
    endif()
    foreach(architecture IN LISTS CMAKE_OSX_ARCHITECTURES)
      string(APPEND flags " -arch ${architecture}")
    endforeach()
    set(standard "${CMAKE_${language}${CMAKE_${language}_STANDARD}_STANDARD_COMPILE_OPTION}")
    set(flags_${language} "${flags} ${standard} ${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${type}}")
  endforeach()
  set(items "")
  foreach(item IN ITEMS "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}" "CFLAGS=${flags_C}" "CXXFLAGS=${flags_CXX}"
      "LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}" "AR=${CMAKE_AR}" "LD=${CMAKE_LINKER}" "NM=${CMAKE_NM}"
      "OBJCOPY=${CMAKE_OBJCOPY}" "OBJDUMP=${CMAKE_OBJDUMP}" "STRIP=${CMAKE_STRIP}")
    string(REPLACE "%" "%25" item "${item}")
    string(REPLACE ";" "%3B" item "${item}")
    list(APPEND items "${item}")
  endforeach()
  list(FILTER items EXCLUDE REGEX "-NOTFOUND$")
  set(${variable} "${items}" PARENT_SCOPE)
endfunction()
