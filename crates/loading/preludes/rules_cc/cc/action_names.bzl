"""The names by which a toolchain knows its actions."""

_NAMES = [
    "assemble",
    "c++-compile",
    "c++-header-analysis",
    "c++-header-parsing",
    "c++-link-dynamic-library",
    "c++-link-executable",
    "c++-link-nodeps-dynamic-library",
    "c++-link-static-library",
    "c++-module-codegen",
    "c++-module-compile",
    "c++-module-deps-scanning",
    "c++20-module-codegen",
    "c++20-module-compile",
    "c-compile",
    "cc-flags-make-variable",
    "clif-match",
    "dwp",
    "linkstamp-compile",
    "llvm-cov",
    "llvm-profdata",
    "lto-backend",
    "lto-index-for-dynamic-library",
    "lto-index-for-executable",
    "lto-index-for-nodeps-dynamic-library",
    "lto-indexing",
    "objc++-compile",
    "objc++-executable",
    "objc-compile",
    "objc-executable",
    "objc-fully-link",
    "objcopy_embed_data",
    "preprocess-assemble",
    "strip",
    "validate-static-library",
]

ACTION_NAMES = struct(**{name.replace("++", "pp").replace("-", "_"): name for name in _NAMES})

ASSEMBLE_ACTION_NAME = ACTION_NAMES.assemble
C_COMPILE_ACTION_NAME = ACTION_NAMES.c_compile
CC_FLAGS_MAKE_VARIABLE_ACTION_NAME = ACTION_NAMES.cc_flags_make_variable
CLIF_MATCH_ACTION_NAME = ACTION_NAMES.clif_match
CPP_COMPILE_ACTION_NAME = ACTION_NAMES.cpp_compile
CPP_HEADER_PARSING_ACTION_NAME = ACTION_NAMES.cpp_header_parsing
CPP_LINK_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_dynamic_library
CPP_LINK_EXECUTABLE_ACTION_NAME = ACTION_NAMES.cpp_link_executable
CPP_LINK_NODEPS_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_nodeps_dynamic_library
CPP_LINK_STATIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_static_library
CPP_MODULE_CODEGEN_ACTION_NAME = ACTION_NAMES.cpp_module_codegen
CPP_MODULE_COMPILE_ACTION_NAME = ACTION_NAMES.cpp_module_compile
LINKSTAMP_COMPILE_ACTION_NAME = ACTION_NAMES.linkstamp_compile
LTO_BACKEND_ACTION_NAME = ACTION_NAMES.lto_backend
LTO_INDEX_FOR_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.lto_index_for_dynamic_library
LTO_INDEX_FOR_EXECUTABLE_ACTION_NAME = ACTION_NAMES.lto_index_for_executable
LTO_INDEX_FOR_NODEPS_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.lto_index_for_nodeps_dynamic_library
LTO_INDEXING_ACTION_NAME = ACTION_NAMES.lto_indexing
OBJC_COMPILE_ACTION_NAME = ACTION_NAMES.objc_compile
OBJC_EXECUTABLE_ACTION_NAME = ACTION_NAMES.objc_executable
OBJC_FULLY_LINK_ACTION_NAME = ACTION_NAMES.objc_fully_link
OBJCPP_COMPILE_ACTION_NAME = ACTION_NAMES.objcpp_compile
OBJCPP_EXECUTABLE_ACTION_NAME = ACTION_NAMES.objcpp_executable
PREPROCESS_ASSEMBLE_ACTION_NAME = ACTION_NAMES.preprocess_assemble
STRIP_ACTION_NAME = ACTION_NAMES.strip

def _matching(*patterns):
    return [name for name in _NAMES if any([name.endswith(pattern) for pattern in patterns])]

ALL_CPP_COMPILE_ACTION_NAMES = _matching(
    "c++-compile",
    "c++-header-parsing",
    "c++-module-codegen",
    "c++-module-compile",
    "clif-match",
    "linkstamp-compile",
    "lto-backend",
)
ALL_CC_COMPILE_ACTION_NAMES = ALL_CPP_COMPILE_ACTION_NAMES + _matching("assemble", "c-compile")
CC_LINK_EXECUTABLE_ACTION_NAMES = _matching("for-executable", "link-executable", "objc-executable")
DYNAMIC_LIBRARY_LINK_ACTION_NAMES = _matching("dynamic-library")
NODEPS_DYNAMIC_LIBRARY_LINK_ACTION_NAMES = _matching("nodeps-dynamic-library")
ALL_CC_LINK_ACTION_NAMES = CC_LINK_EXECUTABLE_ACTION_NAMES + DYNAMIC_LIBRARY_LINK_ACTION_NAMES
TRANSITIVE_LINK_ACTION_NAMES = [name for name in ALL_CC_LINK_ACTION_NAMES if "nodeps" not in name]

ACTION_NAME_GROUPS = struct(
    all_cc_compile_actions = ALL_CC_COMPILE_ACTION_NAMES,
    all_cc_link_actions = ALL_CC_LINK_ACTION_NAMES,
    all_cpp_compile_actions = ALL_CPP_COMPILE_ACTION_NAMES,
    cc_link_executable_actions = CC_LINK_EXECUTABLE_ACTION_NAMES,
    dynamic_library_link_actions = DYNAMIC_LIBRARY_LINK_ACTION_NAMES,
    nodeps_dynamic_library_link_actions = NODEPS_DYNAMIC_LIBRARY_LINK_ACTION_NAMES,
    transitive_link_actions = TRANSITIVE_LINK_ACTION_NAMES,
)
