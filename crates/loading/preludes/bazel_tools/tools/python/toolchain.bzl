"""The generated build finds its own interpreter, so a pair of runtimes builds nothing."""

py_runtime_pair = unbazel.metadata_rule("py_runtime_pair")
