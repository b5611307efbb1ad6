//! Whole conversions, beside Bazel, bare I/O and plain CMake.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;
use crate::measure::{Cost, median, middle, run, show_ratio};
use crate::workload::Workload;

pub fn beside_bazel(options: &Options, workload: Workload) -> Result<()> {
    let costs = workload.sizes(options).into_iter().map(|size| at_size(options, workload, size));
    if let [small, .., large] = costs.collect::<Result<Vec<_>>>()?[..] {
        show_ratio("convert, larger / smaller", large.wall / small.wall, "at most 12");
        show_ratio("memory, larger / smaller", large.mebibytes / small.mebibytes, "at most 10");
    }
    Ok(())
}

/// Returns the cost of a cold conversion to CMake.
fn at_size(options: &Options, workload: Workload, packages: usize) -> Result<Cost> {
    let tree = workload.make(packages)?;
    let bazel = workload.query(options, &tree)?;

    let cmake = options.convert(&tree, "cmake")?.shown("convert --to cmake, cold");
    let output = tree.output()?;
    let check = || median(options.runs, || run(&mut options.unbazel(&tree, &["sync", "--check"])?));
    let warm = check()?.shown("sync --check, nothing changed");
    fs::remove_dir_all(tree.root().join(".unbazel/cache"))?;
    let fresh = check()?.shown("sync --check, no cache");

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
    show_ratio("Cargo / CMake", cargo.wall / cmake.wall, "at most 3");
    show_ratio("sync --check with no cache / convert", fresh.wall / cmake.wall, "at most 1");
    show_ratio("convert, CPU / wall", cmake.processor / cmake.wall, "the number of cores");
    Ok(cmake)
}

pub fn configure(options: &Options) -> Result<()> {
    let (tree, plain) = (Workload::Monorepo.make(options.packages)?, tempfile::tempdir()?);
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
    let plain = middle(plain)?.shown("CMake with Ninja on plain, minimal files");
    let ours = middle(ours)?.shown("CMake with Ninja on the generated files");
    show_ratio("generated / plain", ours.wall / plain.wall, "at most 1.15");
    Ok(())
}
