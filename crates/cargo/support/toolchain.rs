//! The options that Bazel's default C++ toolchain gives every target.
//!
//! This file is yours to edit: unbazel leaves it alone once it differs from what it wrote.

use crate::*;

pub fn default_options() -> DefaultOptions {
    let mode = PROJECT.compilation_mode();
    if matches!(compiler(), "msvc-cl" | "clang-cl") {
        return for_msvc(&mode);
    }
    let is_gcc = compiler().ends_with("gcc");
    let is_linux = os() == "linux";
    DefaultOptions {
        compile_first: join(&[
            &["-U_FORTIFY_SOURCE"],
            when(is_linux || os() == "osx", &["-fstack-protector"]),
            &["-Wall"],
            when(is_gcc, &["-Wunused-but-set-parameter", "-Wno-free-nonheap-object"]),
            when(!is_gcc, &["-Wthread-safety", "-Wself-assign"]),
            &["-fno-omit-frame-pointer"],
            when(mode == "dbg", &["-g"]),
            when(mode == "opt", &["-g0", "-O2"]),
            when(mode == "opt" && os() != "windows", &["-D_FORTIFY_SOURCE=1"]),
            when(mode == "opt", &["-DNDEBUG"]),
        ]),
        compile_last: join(&[
            when(is_gcc, &["-fno-canonical-system-headers"]),
            // The date is left out, so that the same sources always give the same program.
            &[
                "-Wno-builtin-macro-redefined",
                "-D__DATE__=\"redacted\"",
                "-D__TIMESTAMP__=\"redacted\"",
                "-D__TIME__=\"redacted\"",
            ],
        ]),
        link: join(&[
            when(is_linux, &["-Wl,--no-as-needed", "-Wl,-z,relro,-z,now"]),
            when(is_linux && mode == "opt", &["-Wl,--gc-sections"]),
        ]),
    }
}

/// The `cc` crate adds `/MD` or `/MT`, to agree with the runtime library that Rust links.
fn for_msvc(mode: &str) -> DefaultOptions {
    DefaultOptions {
        compile_first: join(&[
            &["/DNOMINMAX", "/D_WIN32_WINNT=0x0601"],
            &["/D_CRT_SECURE_NO_DEPRECATE", "/D_CRT_SECURE_NO_WARNINGS"],
            &["/bigobj", "/EHsc", "/wd4351", "/wd4291", "/wd4250", "/wd4996"],
            if mode == "opt" { &["/O2", "/DNDEBUG", "/Gy", "/Gw"] } else { &["/Od", "/Z7"] },
        ]),
        compile_last: join(&[
            when(compiler() == "clang-cl", &["-Wno-builtin-macro-redefined"]),
            &[
                "/wd4117",
                "-D__DATE__=\"redacted\"",
                "-D__TIMESTAMP__=\"redacted\"",
                "-D__TIME__=\"redacted\"",
            ],
        ]),
        link: join(&[
            &["/SUBSYSTEM:CONSOLE"],
            if mode == "opt" { &["/OPT:ICF", "/OPT:REF"] } else { &["/DEBUG", "/INCREMENTAL:NO"] },
        ]),
    }
}
