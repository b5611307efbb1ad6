//! The synthetic monorepo, beside Bazel and CMake.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;
use crate::measure::{Cost, median, run, show_ratio};
use crate::tree::Tree;

/// The first package of the workload, on which most others depend.
const EDITED: &str = "area0/team0/p0/BUILD.bazel";

fn make(options: &Options, packages: usize) -> Result<Tree> {
    let program = &options.make_monorepo;
    Tree::new(|root| run(Command::new(program).arg(packages.to_string()).arg(root)).map(drop))
}

pub fn convert_and_sync(options: &Options) -> Result<()> {
    let small = at_size(options, options.packages)?;
    let large = at_size(options, options.packages * 10)?;
    show_ratio("convert, larger / smaller", large.wall / small.wall, "at most 12");
    Ok(())
}

/// Returns the cost of a cold conversion to CMake.
fn at_size(options: &Options, packages: usize) -> Result<Cost> {
    println!("{packages} packages");
    let tree = make(options, packages)?;
    let bazel = options.bazel.as_ref().map(|bazel| query(bazel, &tree)).transpose()?;
    let unbazel = |arguments: &[&str]| run(&mut options.unbazel(&tree, arguments)?);

    let cargo = options.convert(&tree, "cargo")?.shown("convert --to cargo, cold");
    let cmake = options.convert(&tree, "cmake")?.shown("convert --to cmake, cold");
    let output = tree.output()?;
    let check = || median(options.runs, || unbazel(&["sync", "--check"]));
    let warm = check()?.shown("sync --check, nothing changed");
    fs::remove_dir_all(tree.root().join(".unbazel/cache"))?;
    let fresh = check()?.shown("sync --check, no cache");

    unbazel(&["sync"])?;
    let (path, mut edits) = (tree.root().join(EDITED), 0);
    let original = fs::read_to_string(&path)?;
    let edit = median(options.runs, || {
        edits += 1;
        fs::write(&path, original.replace("PACKAGE=0", &format!("PACKAGE=0{edits}")))?;
        unbazel(&["sync"])
    })?;
    edit.shown("sync, one BUILD file changed");
    fs::write(&path, original)?;

    let floor = median(options.runs, || tree.read_and_write(&output))?;
    floor.shown("only reading and writing");
    tree.clean()?;
    let mut alone = options.unbazel(&tree, &["convert", "--to", "cmake", "--offline"])?;
    run(alone.env("RAYON_NUM_THREADS", "1"))?.shown("convert --to cmake, one thread");
    ensure!(tree.output()? == output, "one thread writes other bytes than several");

    if let Some((cold_query, warm_query)) = bazel {
        show_ratio("cold query / convert", cold_query.wall / cmake.wall, "at least 50");
        show_ratio("warm query / sync --check", warm_query.wall / warm.wall, "at least 20");
    }
    show_ratio("convert / reading and writing", cmake.wall / floor.wall, "at most 3");
    show_ratio("Cargo / CMake", cargo.wall / cmake.wall, "at most 2");
    show_ratio("sync --check with no cache / convert", fresh.wall / cmake.wall, "at most 1");
    show_ratio("sync after an edit / convert", edit.wall / cmake.wall, "at most 0.25");
    show_ratio("convert, CPU / wall", cmake.processor / cmake.wall, "the number of cores");
    Ok(cmake)
}

/// `bazel query //...` with no server, and again with one.
fn query(bazel: &Path, tree: &Tree) -> Result<(Cost, Cost)> {
    let bazel = std::path::absolute(bazel)?;
    let bazel = |arguments: &[&str]| {
        run(Command::new(&bazel).current_dir(tree.root()).args(arguments)).map(Cost::wall_only)
    };
    let cold = bazel(&["query", "//..."]);
    let warm = median(5, || bazel(&["query", "//..."]));
    bazel(&["clean", "--expunge"])?;
    Ok((cold?.shown("bazel query, cold"), warm?.shown("bazel query, warm")))
}

pub fn configure(options: &Options) -> Result<()> {
    println!("CMake with Ninja, {} packages", options.packages);
    let (tree, plain) = (make(options, options.packages)?, tempfile::tempdir()?);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("plain_cmake.py");
    run(Command::new("python3").arg(script).arg(tree.root()).arg(plain.path().join("source")))?;
    run(&mut options.unbazel(&tree, &["convert", "--to", "cmake", "--offline"])?)?;
    let configure = |source: &Path| {
        let build = tempfile::tempdir()?;
        run(Command::new("cmake").arg("-GNinja").arg("-S").arg(source).arg("-B").arg(build.path()))
    };
    let plain = configure(&plain.path().join("source"))?.shown("plain, minimal files");
    let ours = configure(tree.root())?.shown("generated files");
    show_ratio("generated / plain", ours.wall / plain.wall, "at most 1.5");
    Ok(())
}
