//! The guesses that loading and analysis make when one file is translated on its own.
//!
//! A guess is made only where a conversion would have failed. Every guess is recorded.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use unbazel_dialect::Problem;
use unbazel_ir::{Code, Diagnostic, Label, PackageId, Repo};

use super::Loader;
use crate::preludes;
use crate::tree::Tree;

pub struct Preview {
    pub package: PackageId,
    /// The name in messages of the package's BUILD file, and its text.
    pub build_file: (String, Vec<u8>),
    /// Whether there is no workspace, so that nothing is known of the files around it.
    pub is_alone: bool,
    /// Whether the generated build evaluates the globs, as for an overlay without its archive.
    pub defers_globs: bool,
    pub guesses: Mutex<Guesses>,
}

pub type Guesses = BTreeMap<Guess, BTreeSet<String>>;

/// A kind of guess. The report groups guesses by kind, in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guess {
    /// Missing symbols are taken for this built-in rule, for providers, or for empty values.
    Rule(String),
    Provider,
    Empty,
    /// Calls of unknown macros are taken for aliases, or are left out.
    Alias,
    LeftOut,
    /// Attributes that a guessed rule lacks are ignored.
    Ignored,
    /// Labels are taken for installed libraries, targets, conditions or files.
    Installed,
    Target,
    Condition,
    File,
    /// Glob patterns are left to the generated build, or match nothing.
    Glob,
    NoMatch,
}

impl Loader {
    pub fn preview(&self) -> Option<&Preview> {
        self.preview.as_ref()
    }

    pub fn guess(&self, guess: Guess, about: impl std::fmt::Display) {
        if let Some(preview) = self.preview() {
            preview.guesses.lock().entry(guess).or_default().insert(about.to_string());
        }
    }

    /// Takes back a guess about `name`, once the use of that symbol suggests a better one.
    pub fn retract(&self, guess: Guess, name: &str) {
        if let Some(preview) = self.preview() {
            let mut guesses = preview.guesses.lock();
            let is_other = |about: &String| about.split(", ").next() != Some(name);
            guesses.entry(guess).or_default().retain(is_other);
            guesses.retain(|_, subjects| !subjects.is_empty());
        }
    }

    /// The name and text of the previewed file, if it is the BUILD file of `package`.
    pub fn previewed_file(&self, package: &PackageId) -> Option<&(String, Vec<u8>)> {
        self.preview().filter(|it| it.package == *package).map(|it| &it.build_file)
    }

    /// Notes a glob that found nothing, unless that is allowed and the workspace is complete.
    pub fn guess_no_match(&self, patterns: &[String], allow_empty: bool) {
        if self.preview().is_some_and(|preview| preview.is_alone || !allow_empty) {
            self.guess(Guess::NoMatch, format_args!("glob {}", patterns.join(" ")));
        }
    }

    /// The main repository as an overlay without its archive, if globs are deferred.
    pub fn previewed_tree(&self, repo: &Repo) -> Option<Tree> {
        let defers_globs = repo.is_main() && self.preview()?.defers_globs;
        defers_globs.then(|| Tree::Overlay(self.options.root.clone()))
    }

    /// Whether this is a preview, and `problem` says that `what` is missing. Nothing is guessed
    /// for a prelude, or for a file that exists and has an error.
    pub fn must_guess(&self, what: &Label, problem: &Problem) -> bool {
        let is_broken = |error: &Diagnostic| error.span.is_some() || error.code == Code::LoadCycle;
        self.preview().is_some()
            && preludes::find(what.repo().name()).is_none()
            && !matches!(problem, Problem::Error(error) if is_broken(error))
    }
}
