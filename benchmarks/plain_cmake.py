"""Write plain, minimal CMake for the synthetic monorepo: plain_cmake.py MONOREPO OUT

It is the yardstick for how long CMake takes to configure a converted build: the same libraries,
generated headers and tests, in standard commands, with no options, runfiles or install rules.
"""

import re
import sys
from pathlib import Path

HEAD = """\
cmake_minimum_required(VERSION 3.24)
project(plain LANGUAGES C)
find_program(PYTHON python3)
enable_testing()
set(ROOT "{root}")
include_directories(${{ROOT}} ${{PROJECT_BINARY_DIR}})
add_compile_options(-Wall)
"""

PACKAGE = """\
set(src ${{ROOT}}/{package})
add_custom_command(OUTPUT version.h
  COMMAND sh -c "echo '#define VERSION_{number} {number}' > version.h" VERBATIM)
add_custom_target({name}.version DEPENDS version.h)
add_library({name}.api INTERFACE ${{src}}/api.h)
add_library({name}.lib STATIC {sources})
add_dependencies({name}.lib {name}.version)
target_compile_definitions({name}.lib PRIVATE PACKAGE={number})
target_link_libraries({name}.lib PUBLIC {name}.api {deps})
add_library({name}.plugin STATIC ${{src}}/plugin.c)
target_link_libraries({name}.plugin PUBLIC {name}.lib)
add_executable({name}.lib_test ${{src}}/src/lib_test.c)
target_link_libraries({name}.lib_test {name}.api "$<LINK_LIBRARY:WHOLE_ARCHIVE,{name}.plugin>")
add_test(NAME {name}.lib_test COMMAND {name}.lib_test)
foreach(mode fast safe slow)
  add_test(NAME {name}.smoke_${{mode}} COMMAND ${{PYTHON}} ${{src}}/smoke.py --mode ${{mode}})
endforeach()
"""


def package_lists(root: Path, package: str) -> str:
    """The CMakeLists.txt of one package."""
    folder = root / package
    labels = re.findall(r'"//([^":]+):lib"', (folder / "BUILD.bazel").read_text())
    sources = sorted(file.relative_to(folder) for file in folder.glob("src/**/*.c"))
    return PACKAGE.format(
        package=package,
        name=package.replace("/", "."),
        number=folder.name.removeprefix("p"),
        sources=" ".join(f"${{src}}/{file}" for file in sources if not file.stem.endswith("_test")),
        deps=" ".join(label.replace("/", ".") + ".lib" for label in labels),
    )


def main(root: Path, out: Path) -> None:
    builds = root.glob("area*/team*/p*/BUILD.bazel")
    packages = sorted(build.parent.relative_to(root).as_posix() for build in builds)
    if not packages:
        sys.exit(f"{root} is not a synthetic monorepo")
    for package in packages:
        (out / package).mkdir(parents=True, exist_ok=True)
        (out / package / "CMakeLists.txt").write_text(package_lists(root, package))
    folders = "".join(f"add_subdirectory({package})\n" for package in packages)
    (out / "CMakeLists.txt").write_text(HEAD.format(root=root.resolve().as_posix()) + folders)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
