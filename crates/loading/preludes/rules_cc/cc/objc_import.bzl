objc_import = native.objc_import
