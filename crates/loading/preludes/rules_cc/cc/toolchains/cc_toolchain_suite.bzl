cc_toolchain_suite = native.cc_toolchain_suite
