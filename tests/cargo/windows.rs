//! C and C++ under Cargo with an MSVC-style compiler. `cargo check` runs the build scripts, which
//! compile and link, and needs none of the libraries that linking Rust for Windows would.

use std::process::Command;

use super::converted;
use crate::support::{Fixture, Run, files_below, repository};

const GREETER: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_cc", version = "0.1.1")
-- lib/BUILD --
cc_library(
    name = "words",
    srcs = ["words.c", "seven.asm"],
    hdrs = ["include/words.h"],
    copts = select({"@rules_cc//cc/compiler:clang-cl": ["/DSTYLE=1"], "//conditions:default": []}),
    includes = ["include"],
)
cc_library(name = "hook", srcs = ["hook.cc"], alwayslink = True)
cc_binary(name = "app", srcs = ["app.cc"], deps = [":hook", ":words"])
cc_binary(name = "plugin.dll", srcs = ["plugin.c"], linkshared = True)
-- lib/include/words.h --
#define GREETING "good morning"
-- lib/words.c --
#include <words.h>
#if STYLE != 1 || !defined(NOMINMAX) || defined(__cplusplus)
#error "the options are not Bazel's"
#endif
const char* greeting(void) { return GREETING; }
-- lib/seven.asm --
.code
seven proc
  mov eax, 7
  ret
seven endp
end
-- lib/hook.cc --
extern "C" int puts(const char*);
static int hooked = puts("the hook ran");
-- lib/plugin.c --
__declspec(dllexport) int plugin(void) { return 1; }
-- lib/app.cc --
extern "C" int puts(const char*);
static_assert(__cplusplus >= 201703L, "the standard is not Bazel's");
extern "C" const char* greeting();
extern "C" int seven();
int main() { return puts(greeting()) < 0 || seven() != 7; }
"#;

fn check(fixture: &Fixture) -> Run {
    let variable = |name| std::env::var(name).expect("scripts/test --all sets it");
    let (sdk, headers) = (variable("UNBAZEL_SDK"), repository().join("fixtures/platforms/include"));
    let mut cargo = Command::new("cargo");
    cargo.args(["check", "--target=x86_64-pc-windows-msvc"]).current_dir(fixture.root());
    cargo.env("CARGO_TARGET_DIR", fixture.scratch().join("target"));
    let sysroot = format!("--sysroot={}", variable("UNBAZEL_WINDOWS_RUST"));
    cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS", sysroot);
    cargo.envs(["TARGET_CC", "TARGET_CXX"].map(|name| (name, format!("{sdk}/bin/clang-cl"))));
    cargo.env("TARGET_AR", format!("{sdk}/bin/llvm-lib"));
    cargo.env("INCLUDE", headers).env("LIB", format!("{sdk}/windows")).env("ACME_COPT", "/GS-");
    fixture.run(&mut cargo).success()
}

/// A file that the linker wrote, with each byte that is not text replaced.
fn linked(fixture: &Fixture, name: &str) -> String {
    let target = fixture.scratch().join("target");
    let path =
        files_below(&target).into_iter().find(|it| it.ends_with(format!("bazel-bin/lib/{name}")));
    String::from_utf8_lossy(&std::fs::read(target.join(path.unwrap())).unwrap()).into_owned()
}

#[test]
#[ignore = "needs clang-cl, and Rust's library for Windows"]
fn clang_cl_compiles_and_links_and_an_edited_header_reaches_the_program() {
    let fixture = converted(GREETER);
    let run = check(&fixture);
    assert!(!run.stderr.contains("warning"), "{run}");
    let program = linked(&fixture, "app.exe");
    assert!(program.starts_with("MZ"));
    assert!(program.contains("good morning") && program.contains("the hook ran"));
    assert!(linked(&fixture, "plugin.lib").contains("plugin.dll"));

    fixture.edit("lib/include/words.h", "morning", "evening");
    check(&fixture);
    assert!(linked(&fixture, "app.exe").contains("good evening"));
}
