# Python programs.

# unbazel_py_binary(<target> <launcher> MAIN <path> [IMPORTS <folder>...] [CREATE_INIT])
#
# Writes <launcher>, a generated file that runs MAIN with IMPORTS on Python's path. Both
# are paths in the runfiles tree. CREATE_INIT gives its folders the __init__.py that they lack.
# Python3_EXECUTABLE chooses the interpreter.
function(unbazel_py_binary target launcher)
  cmake_parse_arguments(PARSE_ARGV 2 arg CREATE_INIT MAIN IMPORTS)
  get_property(start GLOBAL PROPERTY "UNBAZEL_LAUNCHER_${Python3_EXECUTABLE}")
  if(NOT start)
    _unbazel_launcher(start)
  endif()
  set(main "\"${arg_MAIN}\"")
  set(imports "")
  if(DEFINED arg_IMPORTS OR arg_MAIN MATCHES "[%\"\\]")
    _unbazel_python_strings(main "${arg_MAIN}")
    _unbazel_python_strings(imports ${arg_IMPORTS})
  endif()
  foreach(UNBAZEL_OUT IN LISTS UNBAZEL_OUTS)
    _unbazel_locate(file "${launcher}")
    _unbazel_write("${file}" "${start}, ${main}, [${imports}])\n")
    file(CHMOD "${file}" PERMISSIONS
      OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNBAZEL_PROGRAM "${launcher}" UNBAZEL_CREATE_INIT ${arg_CREATE_INIT})
endfunction()

# Sets <variable> to the text that all launchers begin with.
function(_unbazel_launcher variable)
  find_program(Python3_EXECUTABLE NAMES python3 python NO_CMAKE_FIND_ROOT_PATH)
  set(shebang "${Python3_EXECUTABLE}")
  set(interpreter "${Python3_EXECUTABLE}")
  if(NOT Python3_EXECUTABLE)
    set(interpreter python3)
  endif()
  if(NOT Python3_EXECUTABLE OR shebang MATCHES " ")
    set(shebang "/usr/bin/env python3")
  endif()
  _unbazel_python_strings(interpreter "${interpreter}")
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launcher.py" code)
  set(start "#!${shebang}\n${code}\n\nlaunch(${interpreter}")
  set_property(GLOBAL PROPERTY "UNBAZEL_LAUNCHER_${Python3_EXECUTABLE}" "${start}")
  set(${variable} "${start}" PARENT_SCOPE)
endfunction()

function(_unbazel_python_strings variable)
  set(code "")
  set(separator "")
  foreach(item IN LISTS ARGN)
    _unbazel_decode(text "${item}")
    string(REGEX REPLACE "([\\\"])" "\\\\\\1" text "${text}")
    string(APPEND code "${separator}\"${text}\"")
    set(separator ", ")
  endforeach()
  set(${variable} "${code}" PARENT_SCOPE)
endfunction()
