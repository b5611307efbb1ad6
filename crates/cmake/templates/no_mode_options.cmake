# The workspace's toolchain has its own options for each build type.
foreach(language IN ITEMS ASM C CXX)
  foreach(type IN ITEMS DEBUG MINSIZEREL RELEASE RELWITHDEBINFO)
    set(CMAKE_${language}_FLAGS_${type} "")
  endforeach()
endforeach()
