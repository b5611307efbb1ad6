//! Chooses the modules that are converted from their source, although something else could stand for them.
//!
//! A well-known library comes from the source that the workspace pins, if that is at hand and converts
//! as well. A module whose installed library or prelude lacks something does, if more converts with it.
//! The choice goes into `unbazel.toml`, so that `sync` repeats it and people can undo it.
//!
//! Each try is a whole analysis. So all the sources are tried together, and usually one try is enough.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_bazel::{Mappings, lacking_rule_set, lacking_source, links};
use unbazel_ir::{Gap, Label, Outcome, Project, Status, Subject};

use crate::config::FILE_NAME;
use crate::exit::Failure;
use crate::gaps::gaps_of;
use crate::pipeline::Analysis;
use crate::terminal;

/// A source may lack a part of the next module, or be out of reach, and each such finding costs a try.
const MAX_TRIES: usize = 12;

/// Why the source of a module is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Motive {
    /// The workspace pins it, and it is quick to build.
    Pinned,
    /// Its installed library or its prelude lacks something.
    Lacking,
    /// Its prelude lacks something, but cannot be replaced as a whole.
    Supplement,
    /// Its installed library would bring a second copy of a library that is lacking.
    Linking,
}

/// The modules of one try, by name.
type Choice = BTreeMap<String, Motive>;

/// The analysis with the sources that are chosen, which may be `first`. `is_strict` is `--strict`.
pub fn complete(first: Analysis, is_strict: bool) -> Analysis {
    let Some((analysis, choice)) = Search::new(&first, is_strict).run() else { return first };
    for (name, motive) in choice {
        let change = match motive {
            Motive::Pinned => "is converted from the source that the workspace pins",
            Motive::Lacking => "is converted from its source, since its substitute lacks something",
            Motive::Supplement => "gets what its prelude lacks from its source",
            Motive::Linking => "is converted from its source, since a library that it links is",
        };
        terminal::note(format!("@{name} {change}; see {FILE_NAME}\n"));
    }
    analysis
}

/// What the tries so far have shown.
struct Search<'a> {
    first: &'a Analysis,
    is_strict: bool,
    /// The installed libraries that some try has used, each with whether its source is worth a try in itself.
    installed: BTreeMap<String, bool>,
    /// The modules that lack something, each with the requested targets that it keeps out.
    lacking: BTreeMap<String, (Motive, BTreeSet<Label>)>,
    /// The modules whose source is out of reach, or has done harm or no good.
    refused: BTreeSet<String>,
}

impl<'a> Search<'a> {
    fn new(first: &'a Analysis, is_strict: bool) -> Self {
        let (installed, lacking, refused) = Default::default();
        let mut search = Self { first, is_strict, installed, lacking, refused };
        search.learn(first, &Choice::new());
        search
    }

    fn run(mut self) -> Option<(Analysis, Choice)> {
        for _ in 0..MAX_TRIES {
            let choice = Some(self.choice()).filter(|choice| !choice.is_empty())?;
            let culprits = match self.analyze(&choice) {
                Ok(analysis) => {
                    self.learn(&analysis, &choice);
                    if self.choice() != choice {
                        continue;
                    }
                    let useless = self.useless(&analysis.project, &choice);
                    if useless.is_empty() && self.is_as_good(&analysis.project) {
                        return Some((analysis, choice));
                    }
                    useless
                }
                Err(failure) => self.erring(&failure, &choice),
            };
            self.refuse(culprits, &choice);
        }
        None
    }

    /// The sources to try next.
    fn choice(&self) -> Choice {
        let is_free =
            |name: &str| !self.refused.contains(name) && self.mappings().repository(name).is_none();
        // An installed library would bring a second copy of each library that it links.
        let linking =
            |name: &'_ str| Vec::from_iter(self.installed.keys().filter(|it| links(it, name)));
        let mut choice = Choice::new();
        for (name, (motive, _)) in self.lacking.iter().filter(|(name, _)| is_free(name)) {
            if linking(name).into_iter().all(|it| is_free(it)) {
                choice.insert(name.clone(), *motive);
                for other in linking(name) {
                    choice.entry(other.clone()).or_insert(Motive::Linking);
                }
            }
        }
        let is_pinned = |name: &String| self.installed[name] && is_free(name);
        for name in self.installed.keys().filter(|name| is_pinned(name)) {
            if linking(name).into_iter().all(|it| is_pinned(it) || choice.contains_key(it)) {
                choice.entry(name.clone()).or_insert(Motive::Pinned);
            }
        }
        choice
    }

    fn mappings(&self) -> &Mappings {
        &self.first.config.mappings
    }

    /// An error here must not stop the conversion, since nobody has asked for those sources.
    fn analyze(&self, choice: &Choice) -> Result<Analysis, Failure> {
        let mut config = self.first.config.clone();
        for (name, motive) in choice {
            let word = if *motive == Motive::Supplement { "supplement" } else { "source" };
            config.choose(name, word)?;
        }
        Analysis::run(&self.first.root, config)
    }

    fn learn(&mut self, analysis: &Analysis, choice: &Choice) {
        let project = &analysis.project;
        for (name, is_open) in analysis.workspace.installed_modules(project) {
            // The installed library is used in spite of the choice if its source is out of reach.
            self.refused.extend(choice.contains_key(&name).then(|| name.clone()));
            self.installed.entry(name).or_insert(is_open);
        }
        let all_gaps = project.outcomes.iter().flat_map(|it| gaps_of(&it.status));
        let lost = all_gaps.chain(project.gaps.iter().map(AsRef::as_ref)).filter_map(out_of_reach);
        let is_replaced =
            |name: &&str| choice.get(*name).is_some_and(|it| *it != Motive::Supplement);
        self.refused.extend(lost.filter(is_replaced).map(str::to_owned));

        for outcome in project.outcomes.iter().filter(|it| is_left_out(&it.status)) {
            for (name, motive) in gaps_of(&outcome.status).into_iter().filter_map(lack) {
                let (_, labels) =
                    self.lacking.entry(name.to_owned()).or_insert((motive, BTreeSet::new()));
                labels.extend(outcome.requested.then(|| outcome.label.clone()));
            }
        }
        // A source that is not needed must bring no gap. The next try may be without one that has a cure.
        let is_tried = |name: &str| choice.contains_key(name) || self.refused.contains(name);
        let is_final = |gap: &Gap| lack(gap).is_none_or(|(name, _)| is_tried(name));
        let short = project.outcomes.iter().filter(|it| it.requested && self.falls_short(it));
        let felt = BTreeSet::from_iter(short.flat_map(|it| gaps_of(&it.status)));
        let counts = |gap: &Gap| felt.contains(gap) && is_final(gap);
        let with_gaps =
            project.outcomes.iter().filter(|it| gaps_of(&it.status).into_iter().any(counts));
        let names = with_gaps.map(|it| it.label.repo().name());
        let names = Vec::from_iter(names.filter(|name| choice.get(*name) == Some(&Motive::Pinned)));
        self.installed.extend(names.into_iter().map(|name| (name.to_owned(), false)));
    }

    /// The sources that were to bring targets back, and have brought none.
    fn useless(&self, project: &Project, choice: &Choice) -> Vec<String> {
        let left_out = BTreeSet::from_iter(left_out(project).map(|outcome| &outcome.label));
        let is_useless = |name: &&String| {
            let hoped_for = self.lacking.get(*name).filter(|_| choice[*name] != Motive::Pinned);
            hoped_for.is_some_and(|(_, labels)| labels.iter().all(|it| left_out.contains(it)))
        };
        choice.keys().filter(is_useless).cloned().collect()
    }

    fn is_as_good(&self, project: &Project) -> bool {
        let first = &self.first.project;
        left_out(project).count() < left_out(first).count()
            || self.shortfall(project) <= self.shortfall(first)
    }

    /// Whether a target has a gap that counts against a source. One that the default options do not reach, such as
    /// GoogleTest's under Fuchsia, counts only if it would fail the command.
    fn falls_short(&self, outcome: &Outcome) -> bool {
        is_left_out(&outcome.status) || (self.is_strict && !gaps_of(&outcome.status).is_empty())
    }

    /// How many gaps the project has of its own, and how many of the targets that were asked for fall short.
    fn shortfall(&self, project: &Project) -> usize {
        let requested = project.outcomes.iter().filter(|it| it.requested);
        project.gaps.len() + requested.filter(|it| self.falls_short(it)).count()
    }

    /// The sources in whose files the errors lie, or else those that give an error on their own.
    fn erring(&self, Failure(errors): &Failure, choice: &Choice) -> Vec<String> {
        let files = errors.iter().filter_map(|error| Some(&error.span.as_ref()?.file));
        let repos = files.filter_map(|file| Some(file.strip_prefix('@')?.split_once("//")?.0));
        let named = BTreeSet::from_iter(repos.filter(|name| choice.contains_key(*name)));
        let errs = |(name, motive): &(&String, &Motive)| match named.is_empty() {
            true => {
                choice.len() == 1 || self.analyze(&[((*name).clone(), **motive)].into()).is_err()
            }
            false => named.contains(name.as_str()),
        };
        choice.iter().filter(errs).map(|(name, _)| name.clone()).collect()
    }

    /// Gives up some sources. If none is to blame, those that nothing needs go first.
    fn refuse(&mut self, mut names: Vec<String>, choice: &Choice) {
        if names.is_empty() {
            names.extend(choice.iter().filter(|it| *it.1 == Motive::Pinned).map(|it| it.0.clone()));
        }
        if names.is_empty() {
            names.extend(choice.keys().cloned());
        }
        self.refused.extend(names);
    }
}

/// The module whose source may have what `gap` is about.
fn lack(gap: &Gap) -> Option<(&str, Motive)> {
    let source = lacking_source(gap).map(|repo| (repo.name(), Motive::Lacking));
    source.or_else(|| lacking_rule_set(gap).map(|name| (name, Motive::Supplement)))
}

/// The module whose source could not be had, if that is the cause of `gap`.
fn out_of_reach(gap: &Gap) -> Option<&str> {
    match &gap.subject {
        Subject::Unreachable(label) => Some(label.repo().name()),
        Subject::Repository(repo) | Subject::Pin(repo) => Some(repo.name()),
        _ => None,
    }
}

fn is_left_out(status: &Status) -> bool {
    matches!(status, Status::Blocked(_) | Status::Unsupported(_))
}

fn left_out(project: &Project) -> impl Iterator<Item = &Outcome> {
    project.outcomes.iter().filter(|it| it.requested && is_left_out(&it.status))
}
