//! The guesses that loading and analysis make when one file is translated on its own.
//!
//! They turn to this module only where a conversion would have stopped. Every guess is recorded.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use unbazel_dialect::Problem;
use unbazel_ir::{Code, Label, PackageId, Repo};

use super::Loader;
use crate::preludes;
use crate::tree::Tree;

pub struct Preview {
    pub package: PackageId,
    /// What messages call the package's BUILD file, and its text.
    pub build_file: (String, Vec<u8>),
    /// Whether there is no workspace, so that nothing is known of the files around it.
    pub is_alone: bool,
    /// Whether globs are left for the generated build, as those of an overlay without its archive are.
    pub defers_globs: bool,
    pub guesses: Mutex<Guesses>,
}

pub type Guesses = BTreeMap<Guess, BTreeSet<String>>;

/// Things that are guessed to be the same are told together, in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guess {
    /// Of symbols: they are this built-in rule.
    Rule(String),
    Provider,
    Empty,
    /// Of calls of unknown macros.
    Alias,
    LeftOut,
    /// Of attributes that a guessed rule lacks.
    Ignored,
    /// Of labels.
    Installed,
    Target,
    Condition,
    File,
    /// Of patterns.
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

    /// Takes back a guess about `name`, once its use has told more.
    pub fn retract(&self, guess: Guess, name: &str) {
        if let Some(preview) = self.preview() {
            let mut guesses = preview.guesses.lock();
            let is_other = |about: &String| about.split(", ").next() != Some(name);
            guesses.entry(guess).or_default().retain(is_other);
            guesses.retain(|_, subjects| !subjects.is_empty());
        }
    }

    /// The name and text of the file that stands in for a package's BUILD file.
    pub fn previewed_file(&self, package: &PackageId) -> Option<&(String, Vec<u8>)> {
        self.preview().filter(|it| it.package == *package).map(|it| &it.build_file)
    }

    /// Notes a glob that found nothing, unless a whole workspace shows that it may.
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

    /// Whether this is a preview, and `problem` says that `what` is not there. What we have built
    /// in is known, and so is a file that is there and has an error.
    pub fn must_guess(&self, what: &Label, problem: &Problem) -> bool {
        self.preview().is_some()
            && preludes::find(what.repo().name()).is_none()
            && !matches!(problem, Problem::Error(error) if error.span.is_some() || error.code == Code::LoadCycle)
    }
}
