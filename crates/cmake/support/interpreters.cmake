# The programs that run scripts.

# On Windows, the bash.exe in the system's folder starts Linux, which cannot run the build's programs.
find_program(BASH_EXECUTABLE bash HINTS "$ENV{ProgramFiles}/Git/bin" C:/msys64/usr/bin NO_CMAKE_FIND_ROOT_PATH)
if(CMAKE_HOST_WIN32)
  find_program(Python3_EXECUTABLE NAMES python python3 NO_CMAKE_FIND_ROOT_PATH)
  list(APPEND UNBAZEL_FOLDERS "-DBASH_EXECUTABLE=${BASH_EXECUTABLE}" "-DPython3_EXECUTABLE=${Python3_EXECUTABLE}")
endif()
