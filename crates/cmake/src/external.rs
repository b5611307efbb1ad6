//! What a library or a program from outside the build is called in CMake.

use unbazel_ir::{External, Kind, Target};

use crate::names::{Names, upper};

/// The package that every toolchain has, so that nothing is left out for the lack of it.
pub const THREADS: &str = "Threads";

/// The library that a target stands for, if it comes from outside.
pub fn library(target: &Target) -> Option<&External> {
    match &target.kind {
        Kind::External(external) if external.program.is_none() => Some(external),
        _ => None,
    }
}

/// The package or the modules that CMake has to search for.
pub fn source(external: &External) -> Option<String> {
    match &external.cmake {
        Some(cmake) => cmake.package.clone(),
        None => Some(external.pkg_config.join(" ")).filter(|modules| !modules.is_empty()),
    }
}

/// The name of the program that a target stands for, if it comes from outside.
pub fn program(target: &Target) -> Option<&str> {
    let Kind::External(external) = &target.kind else { return None };
    external.program.as_deref()
}

/// The variable that is set if what is installed cannot get all that it needs of this library or program.
pub fn lack(names: &Names, target: &Target) -> Option<String> {
    let of_library = || source(library(target)?).filter(|it| it != THREADS);
    let name = program(target).map(|it| format!("{it} program")).or_else(of_library)?;
    Some(names.variable(&format!("lacks {name}")))
}

/// What stands for the library among link items.
pub fn items(names: &Names, external: &External) -> Vec<String> {
    match &external.cmake {
        Some(cmake) => cmake.targets.clone(),
        None if external.pkg_config.is_empty() => {
            external.link.iter().map(|library| format!("-l{library}")).collect()
        }
        None => vec![format!("PkgConfig::{}", pkg_config_prefix(names, external))],
    }
}

pub fn pkg_config_prefix(names: &Names, external: &External) -> String {
    names.variable(&format!("pc {}", upper(&external.pkg_config.join(" "))))
}
