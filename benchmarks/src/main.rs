//! Measures unbazel beside Bazel and CMake in one run, and prints the ratios. It needs Linux.

mod measure;
mod monorepo;
mod shapes;
mod tree;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::tree::Tree;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Conversion and `sync` of the synthetic monorepo, at two sizes
    Monorepo,
    /// Awkward workspaces, at two sizes
    Shapes,
    /// CMake's time to configure the result
    Configure,
}

#[derive(Parser)]
pub struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,

    /// Without it, the ratios to Bazel are left out
    #[arg(long, value_name = "PROGRAM")]
    bazel: Option<PathBuf>,

    /// [default: the one beside this program]
    #[arg(long, value_name = "PROGRAM")]
    unbazel: Option<PathBuf>,

    /// The smaller size; the larger is ten times that
    #[arg(long, default_value_t = 1000)]
    packages: usize,

    /// Each figure but Bazel's is the median of so many runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

impl Options {
    fn unbazel(&self, tree: &Tree, arguments: &[&str]) -> Result<Command> {
        let beside = std::env::current_exe()?.with_file_name("unbazel");
        let mut command =
            Command::new(std::path::absolute(self.unbazel.as_ref().unwrap_or(&beside))?);
        command.current_dir(tree.root()).args(arguments);
        Ok(command)
    }

    /// A conversion of `tree` as it was made. The last one's output stays.
    fn convert(&self, tree: &Tree, to: &str) -> Result<measure::Cost> {
        measure::median(self.runs, || {
            tree.clean()?;
            measure::run(&mut self.unbazel(tree, &["convert", "--to", to, "--offline"])?)
        })
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let wants = |part| options.parts.is_empty() || options.parts.contains(&part);
    if wants(Part::Monorepo) {
        monorepo::convert_and_sync(&options)?;
    }
    if wants(Part::Shapes) {
        shapes::grow(&options)?;
    }
    if wants(Part::Configure) {
        monorepo::configure(&options)?;
    }
    Ok(())
}
