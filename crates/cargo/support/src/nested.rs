//! Rust programs and libraries as files.
//!
//! Stable Cargo lets no package depend on what another links, so it is run a second time.

use std::fs::File;
use std::process::Command;
use std::{env, fs};

use crate::fresh::{prerequisites, refresh};
use crate::link::is_apple;
use crate::record::list;
use crate::system::{OrFail, cargo_variable, create_folder, create_parent, execute, remove, text};
use crate::{Cc, Prebuilt, Target, msvc, os};

/// What to build, with the name of its crate.
#[derive(Clone, Copy)]
pub enum Artifact<'a> {
    Program(&'a str),
    /// A program of a published crate that the package depends on.
    PublishedProgram {
        package: &'a str,
        name: &'a str,
    },
    StaticLibrary(&'a str),
    SharedLibrary(&'a str),
}

impl Artifact<'_> {
    fn file_name(self) -> String {
        match (self, os().as_str()) {
            (Self::PublishedProgram { name, .. }, _) => Self::Program(name).file_name(),
            (Self::Program(name), "windows") => format!("{name}.exe"),
            (Self::Program(name), _) => name.to_owned(),
            (Self::StaticLibrary(name), _) if msvc::is_used() => format!("{name}.lib"),
            (Self::StaticLibrary(name), _) => format!("lib{name}.a"),
            (Self::SharedLibrary(name), "windows") => format!("{name}.dll"),
            (Self::SharedLibrary(name), _) if is_apple() => format!("lib{name}.dylib"),
            (Self::SharedLibrary(name), _) => format!("lib{name}.so"),
        }
    }
}

impl Target {
    /// Builds the package in the folder `package` of the workspace, and provides it as `output`.
    /// C and C++ can link a library, and with it `native_deps`.
    pub fn cargo(&mut self, package: &str, artifact: Artifact, output: &str, native_deps: &[&str]) {
        let manifest = self.workspace.join(package).join("Cargo.toml");
        // The outer Cargo holds the lock on its own folder.
        let mut built = self.profile_folder().join("unbazel-nested");
        create_folder(&built);
        let lock = File::create(built.join("unbazel.lock")).or_fail("lock", &built);
        let mut command = self.nested_cargo(artifact);
        command.arg("--manifest-path").arg(&manifest).arg("--target-dir").arg(&built);
        let (machine, profile) = (cargo_variable("TARGET"), cargo_variable("PROFILE"));
        if machine != cargo_variable("HOST") {
            command.args(["--target", &machine]);
            built.push(machine);
        }
        command.args((profile == "release").then_some("--release"));
        let built = built.join(profile).join(artifact.file_name());

        // Two packages may build files of one name, so the lock is held until it is copied.
        lock.lock().or_fail("lock", &built);
        execute(&mut command, &format!("building {}", self.label));
        let path = self.program_path(output);
        refresh(
            &self.folder().join("cargo.stamp"),
            "",
            || vec![built.clone(), path.clone()],
            || {
                remove(&path);
                create_parent(&path);
                fs::copy(&built, &path).or_fail("copy", &built);
            },
        );
        self.watch(prerequisites(&built.with_extension("d")));
        self.watch([
            manifest,
            self.workspace.join("Cargo.toml"),
            self.workspace.join("Cargo.lock"),
        ]);
        self.record.add(list::FILES, output, &text(&path));

        let (library, linkopts): (_, &[&str]) = match artifact {
            Artifact::Program(_) | Artifact::PublishedProgram { .. } => return,
            Artifact::SharedLibrary(_) => (Prebuilt::Shared(output), &[]),
            Artifact::StaticLibrary(_) => (Prebuilt::Static(output), standard_libraries()),
        };
        self.export_link(&Cc {
            prebuilt: &[library],
            linkopts,
            deps: native_deps,
            ..Cc::default()
        });
        self.record.extend(list::COMPILE_DEPS, self.records_of(native_deps));
    }

    fn nested_cargo(&self, artifact: Artifact) -> Command {
        let mut command = Command::new(cargo_variable("CARGO"));
        match artifact {
            Artifact::Program(name) => command.args(["build", "--bin", name]),
            Artifact::PublishedProgram { package, name } => {
                command.args(["build", "--package", package, "--bin", name])
            }
            Artifact::StaticLibrary(_) => {
                command.args(["rustc", "--lib", "--crate-type=staticlib"])
            }
            Artifact::SharedLibrary(_) => command.args(["build", "--lib"]),
        };
        command.current_dir(&self.workspace);
        // What Cargo told this script would mislead the scripts of the other build.
        let told = [
            "DEP_",
            "CARGO_CFG_",
            "CARGO_FEATURE_",
            "CARGO_MANIFEST_",
            "OUT_DIR",
            "RUSTC_WORKSPACE_",
        ];
        for (name, _) in env::vars_os() {
            if told.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        for (_, setting) in self.project.settings {
            command.envs(setting.choice().map(|value| (setting.variable, value)));
        }
        command.env(self.project.manual_variable, if self.project.manual() { "1" } else { "0" });
        command
    }
}

/// What Rust's standard library needs.
fn standard_libraries() -> &'static [&'static str] {
    match os().as_str() {
        "linux" => &["-lpthread", "-ldl"],
        _ if msvc::is_used() => &["kernel32.lib", "ws2_32.lib", "userenv.lib", "ntdll.lib"],
        "windows" => &["-lws2_32", "-luserenv", "-lntdll"],
        _ => &["-lpthread"],
    }
}
