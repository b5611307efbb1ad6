objc_library = native.objc_library
