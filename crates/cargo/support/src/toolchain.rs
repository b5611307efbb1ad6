//! Finds the C and C++ compiler.

use std::process::Command;
use std::sync::OnceLock;

use crate::system::{cargo_variable, user_variable};

/// The options that Bazel's default toolchain gives every target.
pub struct DefaultOptions {
    /// The compiler gets these before any other option.
    pub compile_first: Vec<&'static str>,
    pub compile_last: Vec<&'static str>,
    pub link: Vec<&'static str>,
}

/// `CC` and `CXX` as the workspace names them. `Target::new` sets it.
pub(crate) static COMPILERS: OnceLock<Vec<(&str, &str)>> = OnceLock::new();

/// What finds the compiler: the workspace's, unless the builder chooses one or builds for another
/// platform.
pub(crate) fn build(is_cxx: bool) -> cc::Build {
    let mut build = cc::Build::new();
    let wanted = if is_cxx { "CXX" } else { "CC" };
    let named = COMPILERS.get().into_iter().flatten().rfind(|(name, _)| *name == wanted);
    let is_open = || {
        let target = cargo_variable("TARGET");
        let own = |name: &str| {
            [name, &format!("HOST_{name}"), &format!("{name}_{}", target.replace('-', "_"))]
                .map(|it| user_variable(it).is_none())
        };
        target == cargo_variable("HOST") && ["CC", "CXX"].map(own) == [[true; 3]; 2]
    };
    if let Some((_, compiler)) = named.filter(|_| is_open()) {
        build.compiler(compiler);
    }
    build.cpp(is_cxx);
    build
}

/// The compiler that the `cc` crate finds, which is also the linker unless it is like MSVC.
pub(crate) fn driver(is_cxx: bool) -> cc::Tool {
    build(is_cxx).opt_level(0).debug(false).warnings(false).get_compiler()
}

/// The driver with the options that choose the machine, and those of `CFLAGS` or `CXXFLAGS`.
pub(crate) fn command_of(tool: &cc::Tool) -> Command {
    let found = tool.to_command();
    let mut command = Command::new(found.get_program());
    // The `cc` crate turns every warning off unless it is asked to turn many on.
    let mut arguments = Vec::from_iter(found.get_args().filter(|it| *it != "-w" && *it != "-W0"));
    // It also names rustc's default processor, where Bazel leaves the compiler its own.
    if let Some(at) = arguments.iter().position(|it| *it == "-march=x86-64") {
        arguments.remove(at);
    }
    command.args(arguments);
    // MSVC finds its headers through variables.
    command.envs(found.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// The compilers with their options as a shell reads them, and the archiver.
pub(crate) fn variables() -> Vec<(String, String)> {
    let program = |command: &Command| command.get_program().to_string_lossy().into_owned();
    let mut all = vec![("AR".to_owned(), program(&cc::Build::new().get_archiver()))];
    for (is_cxx, name, options) in [(false, "CC", "CFLAGS"), (true, "CXX", "CXXFLAGS")] {
        let command = command_of(&driver(is_cxx));
        let words = command.get_args().map(|word| word.to_string_lossy().replace('\'', "'\\''"));
        let words: Vec<String> = words.map(|word| format!("'{word}'")).collect();
        all.extend([(name.to_owned(), program(&command)), (options.to_owned(), words.join(" "))]);
    }
    all
}
