# The last -std= option chooses the standard. It is a minimum, which CMAKE_CXX_STANDARD can raise.
string(REGEX MATCH ".*std[=:](c|gnu)\\+\\+([0-9a-z]+)" option "-std=c++${UNBAZEL_CXX_STANDARD} ${CMAKE_CXX_FLAGS} ${ACME_COPT} ${ACME_CXXOPT}")
if(NOT DEFINED CMAKE_CXX_EXTENSIONS)
  string(COMPARE EQUAL "${CMAKE_MATCH_1}" gnu CMAKE_CXX_EXTENSIONS)
endif()
string(REGEX MATCH "^(11|14|17|20|23)$" UNBAZEL_CXX_STANDARD "${CMAKE_MATCH_2}")
if(UNBAZEL_CXX_STANDARD AND (NOT CMAKE_CXX_STANDARD GREATER UNBAZEL_CXX_STANDARD OR CMAKE_CXX_STANDARD EQUAL 98))
  set(CMAKE_CXX_STANDARD ${UNBAZEL_CXX_STANDARD})
endif()
# Users of the libraries need that standard too, unless they are in a project without C++.
get_directory_property(has_cxx DIRECTORY "${CMAKE_SOURCE_DIR}" DEFINITION CMAKE_CXX_COMPILER_LOADED)
if(CMAKE_CXX_STANDARD AND has_cxx)
  set(ACME_CXX_FEATURES cxx_std_${CMAKE_CXX_STANDARD})
endif()
