//! What Cargo gives rustc is compared with what rules_rust would.
//!
//! The real rule set needs a network. Bazel gets a stand-in, which declares a command line of the
//! same form and never runs it.

use std::fs;

use camino::Utf8PathBuf;

use super::bench::{Bench, differences};
use crate::support::txtar::write;
use crate::support::{files_below, names};

const RULES: &str = r#"
Crate = provider()

def _impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".rlib")
    words = ["--subst", "pwd=${pwd}", "--", "rustc", ctx.files.srcs[0].path, "--crate-name=" + ctx.label.name]
    for feature in ctx.attr.crate_features:
        words += ["--cfg", 'feature="%s"' % feature]
    words += ["--edition=" + ctx.attr.edition] + ctx.attr.rustc_flags
    words += ["--extern=%s=%s" % (dep.label.name, dep[Crate].output.path) for dep in ctx.attr.deps]
    ctx.actions.run(executable = "wrapper", arguments = words, inputs = ctx.files.srcs, outputs = [output], mnemonic = "Rustc")
    return [Crate(output = output), DefaultInfo(files = depset([output]))]

rust_library = rule(_impl, attrs = {
    "srcs": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "edition": attr.string(),
    "crate_features": attr.string_list(),
    "rustc_flags": attr.string_list(),
})
"#;

const WORKSPACE: &str = r#"-- base/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_library")

rust_library(name = "base", srcs = ["lib.rs"], edition = "2021", crate_features = ["fast"], visibility = ["//visibility:public"])
-- base/lib.rs --
-- base/other.rs --
-- top/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_library")

rust_library(name = "top", srcs = ["lib.rs"], edition = "2018", rustc_flags = ["--cfg=tuned"], deps = ["//base"])
-- top/lib.rs --
"#;

#[test]
#[ignore = "needs Bazel"]
fn the_root_edition_features_cfgs_and_dependencies_of_a_crate_are_compared() {
    let bench = Bench::take();
    let rules = bench.root.with_file_name("rules_rust");
    write(&rules.join("MODULE.bazel"), "module(name = \"rules_rust\")\n");
    write(&rules.join("rust/BUILD"), "");
    write(&rules.join("rust/defs.bzl"), RULES);
    bench.lay_module(WORKSPACE);
    let dependency = "bazel_dep(name = \"rules_rust\", version = \"0.73.0\")\n";
    bench.append("MODULE.bazel", dependency);
    bench.convert_to("cargo");
    let flags = [format!("--override_module=rules_rust={rules}")];
    bench.verify(&flags).success().says("2 crates");

    let is_generated =
        |file: &Utf8PathBuf| file.ends_with("Cargo.toml") || file.ends_with("build.rs");
    for (package, old, new) in [
        ("base", "lib.rs", "other.rs"),
        ("base", "fast", "slow"),
        ("top", "2018", "2021"),
        ("top", "\nbase", "\n# base"),
        ("top", "tuned", "untuned"),
    ] {
        let files = files_below(&bench.root).into_iter().filter(is_generated);
        for file in files.filter(|file| file.iter().any(|part| part == package)) {
            let path = bench.root.join(file);
            write(&path, &fs::read_to_string(&path).unwrap().replace(old, new));
        }
    }
    let run = bench.verify_with(&["--json"], &flags).exits(1);
    let mut report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    report["differences"].as_array_mut().unwrap().retain(|it| it["kind"] != "drift");
    assert_eq!(differences(&report), names(["//base:base crate", "//top:top crate"]), "{run}");
    let found = ["its root", "its edition", "the crates that it uses", "slow", "untuned"];
    found.into_iter().fold(run, |run, text| run.says(text));
}
