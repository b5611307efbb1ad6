//! The synthetic monorepo, beside Bazel and CMake.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;
use crate::measure::{Cost, median, middle, run, show_ratio};
use crate::tree::Tree;

fn make(packages: usize) -> Result<Tree> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("make_monorepo.py");
    Tree::new(|root| {
        run(Command::new("python3").arg(&script).arg(packages.to_string()).arg(root)).map(drop)
    })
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
    let tree = make(packages)?;
    let bazel = options.bazel.as_ref().map(|bazel| query(bazel, &tree)).transpose()?;
    let unbazel = |arguments: &[&str]| run(&mut options.unbazel(&tree, arguments)?);

    let cmake = options.convert(&tree, "cmake")?.shown("convert --to cmake, cold");
    let output = tree.output()?;
    let check = || median(options.runs, || unbazel(&["sync", "--check"]));
    let warm = check()?.shown("sync --check, nothing changed");
    fs::remove_dir_all(tree.root().join(".unbazel/cache"))?;
    let fresh = check()?.shown("sync --check, no cache");

    unbazel(&["sync"])?;
    // Most packages depend on the first, and the last depends on many.
    let first =
        edit(options, &tree, 0, |text, run| text.replace("PACKAGE=0", &format!("PACKAGE=0{run}")))?;
    first.shown("sync, a new macro in the first package");
    let library =
        |run| format!("cc_library(name = 'new{run}', hdrs = ['api.h'], deps = [':lib'])\n");
    let last = edit(options, &tree, packages - 1, |text, run| text.to_owned() + &library(run))?;
    last.shown("sync, a new target in the last package");

    let floor = median(options.runs, || tree.read_and_write(&output))?;
    floor.shown(&format!("only reading, and writing {} files", output.len()));
    tree.clean()?;
    let mut alone = options.unbazel(&tree, &["convert", "--to", "cmake", "--offline"])?;
    run(alone.env("RAYON_NUM_THREADS", "1"))?.shown("convert --to cmake, one thread");
    ensure!(tree.output()? == output, "one thread writes other bytes than several");

    // Last, since a file system is slow for a while after so many files are deleted.
    let cargo = options.convert(&tree, "cargo")?.shown("convert --to cargo, cold");
    let cargo_output = tree.output()?;
    let cargo_floor = median(options.runs, || tree.read_and_write(&cargo_output))?;
    cargo_floor.shown(&format!("only reading, and writing {} files", cargo_output.len()));

    if let Some((cold_query, warm_query)) = bazel {
        show_ratio("cold query / convert", cold_query.wall / cmake.wall, "at least 50");
        show_ratio("warm query / sync --check", warm_query.wall / warm.wall, "at least 20");
    }
    show_ratio("convert / reading and writing", cmake.wall / floor.wall, "at most 3");
    show_ratio("Cargo / CMake", cargo.wall / cmake.wall, "at most 2");
    show_ratio("sync --check with no cache / convert", fresh.wall / cmake.wall, "at most 1");
    show_ratio(
        "sync after an edit / convert",
        first.wall.max(last.wall) / cmake.wall,
        "at most 0.25",
    );
    show_ratio("convert, CPU / wall", cmake.processor / cmake.wall, "the number of cores");
    Ok(cmake)
}

/// The cost of `sync` after a change to one BUILD file, which is put back at the end.
fn edit(
    options: &Options,
    tree: &Tree,
    package: usize,
    change: impl Fn(&str, u8) -> String,
) -> Result<Cost> {
    let folder = format!("area{}/team{}/p{package}", package / 500, package / 25);
    let path = tree.root().join(folder).join("BUILD.bazel");
    let (original, mut runs) = (fs::read_to_string(&path)?, 0);
    let sync = |text: &str| {
        fs::write(&path, text)?;
        run(&mut options.unbazel(tree, &["sync"])?)
    };
    let cost = median(options.runs, || {
        runs += 1;
        sync(&change(&original, runs))
    });
    sync(&original).and(cost)
}

/// `bazel query //...` with no server, and again with one.
fn query(bazel: &Path, tree: &Tree) -> Result<(Cost, Cost)> {
    let bazel = std::path::absolute(bazel)?;
    let bazel = |arguments: &[&str]| {
        run(Command::new(&bazel).current_dir(tree.root()).args(arguments)).map(Cost::wall_only)
    };
    let cold = median(3, || {
        bazel(&["clean", "--expunge"])?;
        bazel(&["query", "//..."])
    });
    let warm = median(5, || bazel(&["query", "//..."]));
    bazel(&["clean", "--expunge"])?;
    Ok((cold?.shown("bazel query, cold"), warm?.shown("bazel query, warm")))
}

pub fn configure(options: &Options) -> Result<()> {
    println!("CMake with Ninja, {} packages", options.packages);
    let (tree, plain) = (make(options.packages)?, tempfile::tempdir()?);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("plain_cmake.py");
    run(Command::new("python3").arg(script).arg(tree.root()).arg(plain.path().join("source")))?;
    run(&mut options.unbazel(&tree, &["convert", "--to", "cmake", "--offline"])?)?;
    let configure = |source: &Path| {
        let build = tempfile::tempdir()?;
        run(Command::new("cmake").arg("-GNinja").arg("-S").arg(source).arg("-B").arg(build.path()))
    };
    // In turns, since the machine's speed drifts.
    let turn = |_| Ok((configure(&plain.path().join("source"))?, configure(tree.root())?));
    let (plain, ours): (Vec<_>, Vec<_>) = (0..options.runs).map(turn).collect::<Result<_>>()?;
    let plain = middle(plain)?.shown("plain, minimal files");
    let ours = middle(ours)?.shown("generated files");
    show_ratio("generated / plain", ours.wall / plain.wall, "at most 1.5");
    Ok(())
}
