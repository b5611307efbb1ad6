# The family `exact`, built in the obvious way. Each case then has the fault that it is about.
cmake_minimum_required(VERSION 3.24)
project(bench C CXX ASM)
enable_testing()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(source ${CMAKE_SOURCE_DIR})
set(bin ${CMAKE_BINARY_DIR}/bazel-bin)
include_directories(${source} ${bin})

function(test package name main)
  set(target ${package}.${name})
  add_executable(${target} ${package}/${main})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${bin}/${package})
  target_link_libraries(${target} ${ARGN})
  add_test(NAME //${package}:${name} COMMAND ${target})
endfunction()

# Every command runs in the build folder, among all that the others have made.
function(command name output script)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${bin}/${folder})
  string(REPLACE "@" "bazel-bin/${output}" script "${script}")
  add_custom_command(OUTPUT ${bin}/${output} COMMAND bash -c "${script}" DEPENDS ${ARGN} VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${bin}/${output})
endfunction()

# Inputs that nothing watches.
add_library(edited edited/lib.cc)
target_compile_options(edited PRIVATE @${source}/edited/flags)
command(pages edited/all "cat ${source}/edited/front%20page > @")

# A test's libraries are archives.
add_library(hidden hidden_symbols_apart/a.c hidden_symbols_apart/b.c)
test(hidden_symbols_apart t t.c hidden -Wl,--allow-multiple-definition)
add_library(registry plugin_calls_back/registry.c)
test(plugin_calls_back plugin_test plugin_test.c registry dl)
add_library(names test_initialiser_order/names.cc)
test(test_initialiser_order t t.cc names)

# CMake sorts macros, orders libraries in its own way, and drops a repeated option.
test(later_define_wins down t.c)
target_compile_definitions(later_define_wins.down PRIVATE SLOTS=8192 SLOTS=16 WANT=16)
foreach(name IN ITEMS service fixtures real_clock fake_clock)
  add_library(${name} sibling_order/${name}.c)
endforeach()
test(sibling_order static_test service_test.c service fixtures real_clock fake_clock)
foreach(name IN ITEMS one two)
  command(${name} split_linkopts/lib${name}.a "ar rcs @")
endforeach()
test(split_linkopts count_test count_test.c -Wl,--whole-archive -Wl,--no-whole-archive ${bin}/split_linkopts/libone.a ${bin}/split_linkopts/libtwo.a)

# The compiler runs in the build folder.
add_library(blob incbin/blob.S)
set_property(TARGET blob PROPERTY INCLUDE_DIRECTORIES "")
command(flags response_file/flags.rsp "echo '-DB=2 -Iresponse_file/inc' > @")
add_library(response response_file/lib.c)
target_compile_options(response PRIVATE @${bin}/response_file/flags.rsp)
add_dependencies(response flags)

# The compiler sees every file of the sources.
test(root_header_leaks vendored_test src/vendored_test.c)
target_include_directories(root_header_leaks.vendored_test SYSTEM PRIVATE root_header_leaks/include)
command(config stale_header/config.h "printf '\\x23define BUFFER 4096' > @")
test(stale_header config_test config_test.c)
test(undeclared_sibling config_test config_test.c)
target_include_directories(undeclared_sibling.config_test SYSTEM PRIVATE undeclared_sibling/linux)
test(version_file lib_test lib_test.cc)
target_include_directories(version_file.lib_test SYSTEM PRIVATE version_file)
command(shape virtual_sibling/include/shape/config.h "printf '\\x23include \"sides.h\"' > @")
test(virtual_sibling shape_test shape_test.c)
target_include_directories(virtual_sibling.shape_test PRIVATE virtual_sibling/include ${bin}/virtual_sibling/include)

# A shared object does not lie beside the program that loads it.
add_library(x SHARED origin_rpath/v.c)
test(origin_rpath origin_test origin_test.c -Wl,-rpath,$ORIGIN/sub dl)

# Scratch files stay, returns are lost, and a folder of sources is not compiled.
foreach(name IN ITEMS internal public)
  command(${name} output_folder/${name}.tar "mkdir -p stage && cp ${source}/output_folder/${name}.txt stage && tar -cf @ -C stage ." ${before})
  set(before internal)
endforeach()
file(WRITE ${bin}/template_bytes/request.in "Host: @HOST@\r\n\r\nbody\n")
file(WRITE ${bin}/template_bytes/request.txt "Host: example\n\nbody\n")
file(WRITE ${bin}/tree_sources/made.cc/answer.cc "int answer() { return 42; }\n")
