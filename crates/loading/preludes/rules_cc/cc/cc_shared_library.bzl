cc_shared_library = native.cc_shared_library
