# Commands that make files.

# unbazel_action(<target> OUTPUTS <file>... [DIRECTORIES <folder>...] [INPUTS <file>...]
#                [DEPENDS <target>...] [TOOLS <target>...] [COMPILED_TOOLS <target> <file>...]
#                [COMMENT <text>] [MINIMAL_ENV | CALLERS_ENV] [ENV <NAME[=VALUE]>...] <command>)
#
# Adds a command to a custom target. Files have the paths that Bazel gives them. DIRECTORIES are outputs
# too. DEPENDS names the targets that make inputs; TOOLS, programs that run with their runfiles.
# COMPILED_TOOLS are inputs and tools that come from the host build, if there is one.
# A command gets the variables of --action_env and few others. With MINIMAL_ENV it gets only those
# few, and with CALLERS_ENV all that the build has. In ENV, a NAME alone takes the build's value.
# The <command> comes last, and is one of:
#   SHELL <script>                              A Bash script.
#   BATCH <script>, POWERSHELL <script>         A script for one of the shells of Windows.
#   RUN <item>... [ENV <NAME=VALUE>...]         A program and its arguments.
#   WRITE <text>                                Writes the output.
#   COPY <file> [REPLACE <old> <new>...]        Copies a file or folder to the output.
function(unbazel_action target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MINIMAL_ENV;CALLERS_ENV" "BATCH;COMMENT;COPY;POWERSHELL;SHELL;WRITE"
    "OUTPUTS;DIRECTORIES;INPUTS;DEPENDS;TOOLS;COMPILED_TOOLS;RUN;ENV;REPLACE")
  set(outputs ${arg_OUTPUTS} ${arg_DIRECTORIES})
  list(GET outputs 0 first)
  set(state "${PROJECT_BINARY_DIR}/unbazel-cmake/actions/${first}")
  set(depends "${state}.cmake")

  if(DEFINED arg_COMPILED_TOOLS)
    _unbazel_use_compiled_tools()
  endif()

  # Text is read by its position, as it could be empty or look like a keyword.
  math(EXPR last "${ARGC} - 1")
  math(EXPR before_last "${ARGC} - 2")
  if(ARGV${before_last} STREQUAL "SHELL")
    if(NOT BASH_EXECUTABLE)
      message(FATAL_ERROR "${target} has a command that needs Bash. Install it, or set BASH_EXECUTABLE to its path. "
        "On Windows, Git and MSYS2 each have one.")
    endif()
    _unbazel_write_text("${state}.sh" "${ARGV${last}}")
    set(arg_RUN "${BASH_EXECUTABLE}" "${state}.sh")
    list(APPEND depends "${state}.sh")
  elseif(ARGV${before_last} MATCHES "^(BATCH|POWERSHELL)$")
    _unbazel_windows_script(script arg_RUN ${CMAKE_MATCH_1} "${state}" "${ARGV${last}}")
    list(APPEND depends "${script}")
  elseif(ARGV${before_last} STREQUAL "WRITE")
    _unbazel_write_text("${state}.text" "${ARGV${last}}")
    set(arg_COPY "${state}.text")
    list(APPEND depends "${state}.text")
  endif()
  if(NOT arg_MINIMAL_ENV AND NOT arg_CALLERS_ENV AND NOT "${${UNBAZEL_PREFIX}_ALL_ACTION_ENV}" STREQUAL "")
    set(arg_ENV "${${UNBAZEL_PREFIX}_ALL_ACTION_ENV};${arg_ENV}")
  endif()
  _unbazel_save("${state}.cmake" _host_entries arg_CALLERS_ENV arg_OUTPUTS arg_DIRECTORIES arg_INPUTS arg_RUN arg_ENV arg_COPY arg_REPLACE)

  _unbazel_dependable(inputs "${arg_INPUTS}")
  foreach(tool IN LISTS arg_TOOLS)
    list(APPEND depends "$<GENEX_EVAL:$<TARGET_PROPERTY:${tool},UNBAZEL_RUNFILES_STAMP>>")
  endforeach()
  if(NOT DEFINED arg_COMMENT)
    string(REGEX REPLACE "^bazel-out/[^/]+/bin/(.*)" "Generating \\1" arg_COMMENT "${first}")
  endif()
  _unbazel_built_paths(outputs)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${depends} ${inputs} COMMENT "${arg_COMMENT}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" ${UNBAZEL_FOLDERS} "-DACTION=${state}.cmake" -P "${UNBAZEL_SUPPORT}/run_action.cmake")
  target_sources(${target} PRIVATE ${outputs})
  if(DEFINED arg_DEPENDS OR DEFINED arg_TOOLS)
    add_dependencies(${target} ${arg_DEPENDS} ${arg_TOOLS})
  endif()
  if(DEFINED arg_DIRECTORIES)
    _unbazel_built_paths(arg_DIRECTORIES)
    set_property(DIRECTORY APPEND PROPERTY ADDITIONAL_CLEAN_FILES ${arg_DIRECTORIES})
  endif()
endfunction()

# Replaces the generated files in <variable> by their full paths.
function(_unbazel_built_paths variable)
  list(TRANSFORM ${variable} REPLACE "^bazel-out/default/bin/(.*)" "bazel-bin/\\1")
  list(TRANSFORM ${variable} PREPEND "${UNBAZEL_OUT}/")
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()

# Has the runfiles tree of each tool depend on its files, so that a change to one runs the tool's commands again.
function(_unbazel_watch_tools)
  get_property(tools GLOBAL PROPERTY ${UNBAZEL_PREFIX}+tools)
  foreach(target IN LISTS tools)
    get_property(files TARGET ${target} PROPERTY UNBAZEL_FILES)
    get_property(program TARGET ${target} PROPERTY UNBAZEL_PROGRAM)
    list(TRANSFORM files REPLACE "^.*//(.*)" "\\1")
    list(REMOVE_ITEM files "${program}")
    _unbazel_dependable(files "${files}")
    set_property(TARGET ${target} PROPERTY UNBAZEL_RUNFILES "${files}")
  endforeach()
endfunction()
cmake_language(DEFER CALL _unbazel_watch_tools)
