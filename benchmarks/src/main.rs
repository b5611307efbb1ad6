//! Measures unbazel beside Bazel and CMake in one run, and prints the ratios. It needs Linux.

mod convert;
mod edits;
mod measure;
mod shapes;
mod tree;
mod workload;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::tree::Tree;
use crate::workload::Workload;

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Conversion of the synthetic monorepo, beside Bazel and bare I/O
    Monorepo,
    /// `sync` after edits to the monorepo, under each back end
    MonorepoEdits,
    /// Conversion of the workspace that is shaped like TensorFlow
    Framework,
    /// `sync` after edits to that workspace
    FrameworkEdits,
    /// Awkward workspaces, such as a wide `select()` and an aspect, at two sizes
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

    /// The size of the monorepo; the framework has a fifth as many
    #[arg(long, default_value_t = 1000)]
    packages: usize,

    /// The multiples of that size to measure at
    #[arg(long, value_delimiter = ',', default_value = "1,10")]
    sizes: Vec<usize>,

    /// Each figure is the median of so many runs, or of at most three for Bazel's cold query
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
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    for part in parts {
        match part {
            Part::Monorepo => convert::beside_bazel(&options, Workload::Monorepo)?,
            Part::MonorepoEdits => edits::beside_whole_runs(&options, Workload::Monorepo)?,
            Part::Framework => convert::beside_bazel(&options, Workload::Framework)?,
            Part::FrameworkEdits => edits::beside_whole_runs(&options, Workload::Framework)?,
            Part::Shapes => shapes::grow(&options)?,
            Part::Configure => convert::configure(&options)?,
        }
    }
    Ok(())
}
