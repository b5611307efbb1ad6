"""The repository of a Python toolchain. It stands for the Python that the converted build finds."""

_BUILD = """\
load("@rules_python//python/private:interpreter.bzl", "interpreter_targets")

interpreter_targets()
"""

_DEFS = """\
load("@rules_python//python:defs.bzl", _py_binary = "py_binary", _py_test = "py_test")
load("@rules_python//python:pip.bzl", _compile_pip_requirements = "compile_pip_requirements")

compile_pip_requirements = _compile_pip_requirements
interpreter = str(Label("//:python"))
py_binary = _py_binary
py_test = _py_test
"""

_interpreter_files = unbazel.unavailable("Python interpreter")

def interpreter_targets():
    """Its headers and library. Any other target would be made of the download's files."""
    for name, actual in [("python_headers", "headers"), ("libpython", "libs")]:
        native.alias(name = name, actual = Label("//python/cc:current_py_cc_" + actual), visibility = ["//visibility:public"])
    _interpreter_files(name = "python")

def _interpreter_repository_impl(ctx):
    for folder in [""] + [version + "/" for version in ctx.attr.versions]:
        ctx.file(folder + "BUILD.bazel", _BUILD)
        ctx.file(folder + "defs.bzl", _DEFS)

interpreter_repository = repository_rule(
    implementation = _interpreter_repository_impl,
    attrs = {"versions": attr.string_list()},
)
