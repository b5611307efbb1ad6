//! The spellings of cl.exe and clang-cl, and the tools that go with them.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::system::{cargo_variable, write};
use crate::toolchain::driver;
use crate::{compiler, cpu};

/// How `/showIncludes` begins the line of a header. `VSLANG` makes cl.exe say it in English.
const INCLUDED: &str = "Note: including file:";

/// Whether the compiler takes the options of cl.exe.
pub(crate) fn is_used() -> bool {
    env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc")
        && matches!(compiler(), "msvc-cl" | "clang-cl")
}

pub(crate) fn standard(year: u8) -> String {
    match year {
        17 | 20 => format!("/std:c++{year}"),
        21..=97 => "/std:c++latest".to_owned(),
        _ => "/std:c++14".to_owned(),
    }
}

/// Adds what makes the compiler read `source`, write `object` and report each header.
pub(crate) fn compile(command: &mut Command, source: &str, is_cxx: bool, object: &Path) {
    command.env("VSLANG", "1033").args(["/showIncludes", "/c"]);
    command.arg(format!("/Fo{}", object.display()));
    command.arg(format!("{}{source}", if is_cxx { "/Tp" } else { "/Tc" }));
}

/// Writes the headers in what the compiler printed to `depfile`, and returns the other lines.
pub(crate) fn take_headers(printed: &str, source: &str, depfile: &Path) -> String {
    let headers = printed.lines().filter_map(|line| line.strip_prefix(INCLUDED));
    let headers = headers.map(|file| file.trim().replace('$', "$$").replace(' ', "\\ "));
    write(depfile, format!("object: {}\n", Vec::from_iter(headers).join(" ")));
    // cl.exe prints the name of each source.
    let is_message = |line: &&str| !line.starts_with(INCLUDED) && !source.ends_with(line);
    printed.lines().filter(is_message).flat_map(|line| [line, "\n"]).collect()
}

/// The command that makes `object` of a source in Microsoft's assembly language.
pub(crate) fn assembler(source: &str, object: &Path) -> Command {
    let is_wide = cpu() != "x86_32";
    let mut command = companion(if is_wide { "ml64.exe" } else { "ml.exe" }, "llvm-ml");
    command.args((is_wide && compiler() == "clang-cl").then_some("-m64"));
    command.args(["/nologo", "/c", &format!("/Fo{}", object.display()), &format!("./{source}")]);
    command
}

pub(crate) fn linker(output: &Path) -> Command {
    let mut command = companion("link.exe", "lld-link");
    command.arg("/nologo").arg(format!("/OUT:{}", output.display()));
    command
}

/// One of Microsoft's tools, or the one of LLVM's that stands for it beside clang-cl.
fn companion(microsofts: &str, llvms: &str) -> Command {
    if compiler() != "clang-cl" {
        let found = cc::windows_registry::find(&cargo_variable("TARGET"), microsofts);
        return found.unwrap_or_else(|| Command::new(microsofts));
    }
    let tool = driver(false);
    let beside = tool.path().with_file_name(format!("{llvms}{}", env::consts::EXE_SUFFIX));
    let mut command = if beside.is_file() { Command::new(beside) } else { Command::new(llvms) };
    command.envs(tool.to_command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}
