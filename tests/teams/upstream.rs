//! A team's copy of this project, with a release, and the machines that install from it.

use std::process::Command;
use std::{env, fs};

use camino::Utf8PathBuf;

use crate::support::{Fixture, Run, repository};

pub const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

/// A program of the Python environment that has pre-commit.
pub fn python_tool(name: &str) -> String {
    format!("{}/{name}", env::var("UNBAZEL_PRE_COMMIT").expect("scripts/test --all sets it"))
}

/// A git repository whose folder also holds the release's files, where GitHub would serve them.
pub struct Upstream(pub Fixture);

impl Upstream {
    pub fn released() -> Self {
        let fixture = Fixture::new("");
        // The example and the preludes have the BUILD files that a user's `//...` must not meet.
        let mut copy = Command::new("cp");
        copy.current_dir(repository()).args([
            "-r",
            "--parents",
            "scripts",
            "Cargo.toml",
            "Cargo.lock",
        ]);
        copy.args(["action.yml", ".pre-commit-hooks.yaml", "crates/loading/preludes"]);
        Run::of(copy.arg("fixtures/example/base").arg(fixture.root())).success();
        fixture.git(&["init", "--initial-branch=main"]).success();
        fixture.commit();
        fixture.git(&["tag", "--message=Release", TAG]).success();

        // The debug binary is too large to compress in a test, so a script starts it.
        fixture.write(
            "../unbazel",
            &format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_unbazel")),
        );
        let host = Run::of(Command::new("rustc").args(["--print", "host-tuple"])).success().stdout;
        let this = Self(fixture);
        let mut package = Command::new(repository().join("scripts/package"));
        Run::of(package.arg(this.program()).arg(host.trim()).arg(this.release())).success();
        this
    }

    pub fn program(&self) -> Utf8PathBuf {
        self.0.scratch().join("unbazel")
    }

    pub fn release(&self) -> Utf8PathBuf {
        self.0.path(&format!("releases/download/{TAG}"))
    }
}

/// A command in the workspace, on a machine that has neither Rust nor unbazel. The programs in the
/// folder `bin` beside the workspace come first.
pub fn on_machine(fixture: &Fixture, program: &str) -> Command {
    let has_neither = |folder: &std::path::PathBuf| {
        ["cargo", "unbazel"].iter().all(|name| !fs::exists(folder.join(name)).unwrap_or(false))
    };
    let path = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&path).filter(has_neither);
    let path = env::join_paths([fixture.scratch().join("bin").into()].into_iter().chain(folders));
    let mut command = Command::new(program);
    command.current_dir(fixture.root()).env_clear().env("PATH", path.unwrap());
    command
        .env("HOME", fixture.scratch())
        .env("UNBAZEL_CENTRAL_REGISTRY", "")
        .env("GIT_EDITOR", "true");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    command
}
