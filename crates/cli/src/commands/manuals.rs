//! `unbazel completions` and `unbazel man`, which describe the command line to other programs.

use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::exit::{Exit, Failure, io_error};
use crate::terminal;

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  unbazel completions bash > ~/.local/share/bash-completion/completions/unbazel
  unbazel completions fish > ~/.config/fish/completions/unbazel.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  unbazel man | man -l -
  unbazel man --out ~/.local/share/man/man1";

/// Print a script that completes unbazel's commands and options
#[derive(clap::Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct Completions {
    /// The shell to print it for
    shell: Shell,
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct Man {
    /// Write unbazel.1 and a page for each command into DIR instead
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
}

pub fn completions(args: Completions) -> Exit {
    // Written straight to a closed pipe, the script would make clap panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "unbazel", &mut script);
    terminal::print(String::from_utf8_lossy(&script));
    Exit::Done
}

pub fn man(args: Man, folder: &Utf8Path) -> Result<Exit, Failure> {
    if let Some(out) = args.out.map(|out| folder.join(out)) {
        write_pages(&out).map_err(|error| io_error(format_args!("write into {out}"), &error))?;
    } else {
        let mut page = Vec::new();
        let made = clap_mangen::Man::new(Cli::command()).render(&mut page);
        made.map_err(|error| io_error("make the manual page", &error))?;
        terminal::print(String::from_utf8_lossy(&page));
    }
    Ok(Exit::Done)
}

/// Each page replaces what has its name. Written in place, it would go through a link.
fn write_pages(folder: &Utf8Path) -> std::io::Result<()> {
    let scratch = tempfile::tempdir()?;
    clap_mangen::generate_to(Cli::command(), scratch.path())?;
    for page in scratch.path().read_dir()? {
        let page = page?;
        let path = folder.join(&*page.file_name().to_string_lossy());
        unbazel_sync::write_atomically(&path, &std::fs::read(page.path())?)?;
    }
    Ok(())
}
