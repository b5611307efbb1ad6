//! A configured CMake build.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use super::Run;

pub struct BuildTree {
    pub folder: Utf8PathBuf,
}

impl BuildTree {
    /// Runs CMake's configure step, with Ninja unless `arguments` hold `-G`.
    #[track_caller]
    pub fn configure(source: &Utf8Path, folder: Utf8PathBuf, arguments: &[&str]) -> (Self, Run) {
        let mut cmake = Command::new("cmake");
        cmake.env("CMAKE_GENERATOR", "Ninja").arg("-S").arg(source).arg("-B").arg(&folder);
        let run = Run::of(cmake.args(arguments).current_dir(source));
        (Self { folder }, run)
    }

    /// Runs `cmake --build` with further arguments.
    #[track_caller]
    pub fn build(&self, arguments: &[&str]) -> Run {
        Run::of(Command::new("cmake").arg("--build").arg(&self.folder).args(arguments))
    }

    #[track_caller]
    pub fn ctest(&self, arguments: &[&str]) -> Run {
        let mut ctest = Command::new("ctest");
        Run::of(ctest.arg("--output-on-failure").args(arguments).current_dir(&self.folder))
    }

    /// Builds and tests, asserts that both succeed, and returns the tests that ran.
    #[track_caller]
    pub fn passing_tests(&self) -> BTreeSet<String> {
        self.build(&[]).success();
        self.ctest(&["--output-junit", "results.xml"]).success();
        let results = fs::read_to_string(self.folder.join("results.xml")).unwrap();
        roxmltree::Document::parse(&results)
            .unwrap()
            .descendants()
            .filter(|node| node.has_tag_name("testcase") && node.attribute("status") == Some("run"))
            .filter_map(|node| node.attribute("name").map(String::from))
            .collect()
    }
}
