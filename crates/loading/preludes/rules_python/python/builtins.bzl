"""Built-in globals. A file cannot both read a global and export one of the same name."""

builtins = struct(PyInfo = PyInfo)
