//! `sync` after small edits, beside a whole run.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::Options;
use crate::measure::{median, run, show_ratio};
use crate::tree::{Tree, write};
use crate::workload::Workload;

/// It gets the folder of a package, and a number that no earlier edit has had.
type Edit = fn(&Path, usize) -> Result<()>;

/// Each with the goal for its share of a whole run.
const EDITS: [(&str, Edit, &str); 4] = [
    ("a comment", comment, "at most 0.25"),
    ("an added source", source, "at most 0.25"),
    ("a new target", target, "none"),
    ("a new package", package, "none"),
];

/// Both workloads have one comment in each BUILD file, above a library.
fn comment(folder: &Path, number: usize) -> Result<()> {
    let path = folder.join("BUILD.bazel");
    let text = fs::read_to_string(&path)?.replacen("\n# ", &format!("\n# Note {number}.\n# "), 1);
    Ok(fs::write(path, text)?)
}

fn source(folder: &Path, number: usize) -> Result<()> {
    let name = match folder.join("src").exists() {
        true => format!("src/new{number}.c"),
        false => format!("lib{number}.cc"),
    };
    Ok(fs::write(folder.join(name), "")?)
}

fn target(folder: &Path, number: usize) -> Result<()> {
    let path = folder.join("BUILD.bazel");
    let call = format!("cc_library(name = 'new{number}', deps = [':lib'])\n");
    Ok(fs::write(&path, fs::read_to_string(&path)? + &call)?)
}

fn package(folder: &Path, number: usize) -> Result<()> {
    let folder = folder.with_file_name(format!("new{number}"));
    write(&folder.join("new.c"), "")?;
    Ok(write(&folder.join("BUILD.bazel"), "cc_library(name = 'new', srcs = ['new.c'])\n")?)
}

pub fn beside_whole_runs(options: &Options, workload: Workload) -> Result<()> {
    for packages in workload.sizes(options) {
        for to in ["cmake", "cargo"] {
            with_back_end(options, workload, packages, to)?;
        }
    }
    Ok(())
}

fn with_back_end(options: &Options, workload: Workload, packages: usize, to: &str) -> Result<()> {
    let tree = workload.make(packages)?;
    let convert = run(&mut options.unbazel(&tree, &["convert", "--to", to, "--offline"])?)?;
    convert.shown(&format!("convert --to {to}, cold, once"));
    let mut count = 0;
    // Most packages depend on the first, and the last depends on many.
    let mut sync_after = |edit: Edit, package: usize, is_warm: bool| {
        median(options.runs, || {
            count += 1;
            edit(&workload.package(&tree, package), count)?;
            if !is_warm {
                forget(&tree)?;
            }
            run(&mut options.unbazel(&tree, &["sync"])?)
        })
    };
    let whole = sync_after(comment, 0, false)?.shown("sync after a comment, no cache");
    let mut ratios = Vec::new();
    for (name, edit, goal) in EDITS {
        let first = sync_after(edit, 0, true)?.shown(&format!("{name}, first package"));
        let last = sync_after(edit, packages - 1, true)?.shown(&format!("{name}, last package"));
        ratios.push((name, first.wall.max(last.wall), goal));
    }
    for (name, wall, goal) in ratios {
        show_ratio(&format!("{to}: {name} / sync, no cache"), wall / whole.wall, goal);
        show_ratio(&format!("{to}: {name} / convert"), wall / convert.wall, goal);
    }
    forget(&tree)?;
    let cold = run(&mut options.unbazel(&tree, &["sync", "--check"])?);
    ensure!(cold.is_ok(), "a whole run would write other bytes");
    Ok(())
}

fn forget(tree: &Tree) -> Result<()> {
    Ok(fs::remove_dir_all(tree.root().join(".unbazel/cache"))?)
}
