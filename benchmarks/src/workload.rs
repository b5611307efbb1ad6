//! The two synthetic workspaces, which the scripts beside this crate write.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::Options;
use crate::measure::{Cost, median, run};
use crate::tree::Tree;

#[derive(Clone, Copy)]
pub enum Workload {
    /// Plain rules behind thin macros.
    Monorepo,
    /// Nested macros, rules in Starlark, aspects, a transition, settings, protos and some Rust.
    Framework,
}

impl Workload {
    /// The numbers of packages to measure at. A framework's package is much more work.
    pub fn sizes(self, options: &Options) -> Vec<usize> {
        let smaller = match self {
            Self::Monorepo => options.packages,
            Self::Framework => options.packages.div_ceil(5),
        };
        options.sizes.iter().map(|factor| smaller * factor).collect()
    }

    pub fn make(self, packages: usize) -> Result<Tree> {
        let name = match self {
            Self::Monorepo => "monorepo",
            Self::Framework => "framework",
        };
        println!("The {name}, {packages} packages");
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("make_{name}.py"));
        Tree::new(|root| {
            run(Command::new("python3").arg(&script).arg(packages.to_string()).arg(root)).map(drop)
        })
    }

    /// The folder of a package.
    pub fn package(self, tree: &Tree, number: usize) -> PathBuf {
        tree.root().join(match self {
            Self::Monorepo => format!("area{}/team{}/p{number}", number / 500, number / 25),
            Self::Framework => format!("layer{}/group{}/p{number}", number / 250, number / 25),
        })
    }

    /// `bazel query //...` with no server, and again with one. `None` if there is no Bazel.
    pub fn query(self, options: &Options, tree: &Tree) -> Result<Option<(Cost, Cost)>> {
        let Some(bazel) = &options.bazel else { return Ok(None) };
        // A bare name is looked for on the search path.
        let is_bare = bazel.parent() == Some(Path::new(""));
        let program = if is_bare { bazel.clone() } else { std::path::absolute(bazel)? };
        let bazel = |arguments: &[&str]| {
            run(Command::new(&program).current_dir(tree.root()).args(arguments))
                .map(Cost::wall_only)
        };
        let stub = tree.root().join("tools/rules_rust_for_query");
        let stub = format!("--override_module=rules_rust={}", stub.display());
        let query = match self {
            Self::Monorepo => vec!["query", "//..."],
            Self::Framework => vec!["query", &stub, "//..."],
        };
        let cold = median(options.runs.min(3), || {
            bazel(&["clean", "--expunge"])?;
            bazel(&query)
        });
        let warm = median(options.runs, || bazel(&query));
        let mebibytes = server_memory(Command::new(&program).current_dir(tree.root()));
        bazel(&["clean", "--expunge"])?;
        let cold = Cost { mebibytes: mebibytes.unwrap_or_default(), ..cold? };
        Ok(Some((cold.shown("bazel query, cold"), warm?.shown("bazel query, warm"))))
    }
}

/// The most memory that Bazel's server has had resident, in MiB.
fn server_memory(bazel: &mut Command) -> Option<f64> {
    let id = String::from_utf8(bazel.args(["info", "server_pid"]).output().ok()?.stdout).ok()?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", id.trim())).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}
