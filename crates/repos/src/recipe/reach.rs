//! How the downloads of a rule have gone, and what follows from one that failed.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_dialect::Problem;
use unbazel_fetch::Error;
use unbazel_ir::{Code, Diagnostic, Repo, Subject};
use unbazel_loading::Loader;
use unbazel_options::Reachability;

use super::Recipe;
use crate::journal::{Journal, mark_fault};

/// The reason of the gap. It is committed, so why a server gives no answer today goes to a warning.
pub(crate) const OUT_OF_REACH: &str = "its download is out of reach";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    /// Bazel's download would have failed too: the file is missing, or is the wrong one.
    Refused,
    /// Bazel's download might have worked.
    Unanswered,
}

#[derive(Default)]
pub(crate) struct Downloads {
    /// How they went when the workspace was converted.
    recorded: Option<Reachability>,
    has_any: bool,
    /// Whether the last one is out of reach, and the rule has not been allowed to go on without it.
    is_stuck: bool,
    last_failure: Option<Failure>,
    /// The outputs that the rule has gone on without, and that no later download has made.
    unanswered: BTreeSet<Utf8PathBuf>,
}

impl Downloads {
    pub fn new(loader: &Loader, repo: &Repo) -> Self {
        Self { recorded: loader.options.downloads.get(repo.name()).copied(), ..Self::default() }
    }
}

fn lost(message: String) -> Diagnostic {
    let help = "it was at hand when the workspace was converted; put a copy in a --distdir, or \
                remove its line under [repositories] in unbazel.toml to do without it";
    Diagnostic::error(Code::Download, message).with_help(help.to_owned())
}

impl Recipe {
    /// What to record of a rule that has ended.
    pub fn reach(&self, succeeded: bool) -> Option<Reachability> {
        let Downloads { recorded, has_any, is_stuck, unanswered, .. } = &self.downloads;
        if (*is_stuck && !succeeded) || !unanswered.is_empty() {
            // A recorded download that is out of reach is an error, and is never recorded as a gap.
            return (*recorded != Some(Reachability::Downloaded))
                .then_some(Reachability::Unreachable);
        }
        has_any.then_some(Reachability::Downloaded)
    }

    /// Whether a rule that allows it may go on after the download of `output` has failed.
    ///
    /// A rule may try another mirror when one gives no answer, but it must not take a fallback that
    /// Bazel would not take. Nothing shows which of the two an extension does.
    pub fn forgive(&mut self, output: &Utf8Path, is_extension: bool) -> bool {
        match self.downloads.last_failure.take() {
            Some(Failure::Refused) => {}
            Some(Failure::Unanswered) if !is_extension => {
                self.downloads.unanswered.insert(output.to_owned());
            }
            _ => return false,
        }
        self.downloads.is_stuck = false;
        true
    }

    /// Fails if the rule has done without a download that Bazel might have had.
    pub(crate) fn check_downloads(&self) -> Result<(), Problem> {
        match self.downloads.recorded {
            _ if self.downloads.unanswered.is_empty() => Ok(()),
            Some(Reachability::Downloaded) => {
                Err(lost(format!("cannot fetch {}: {OUT_OF_REACH}", self.repo)).into())
            }
            _ => Err(Problem::gap(Subject::Repository(self.repo.clone()), OUT_OF_REACH)),
        }
    }

    /// Does `work`, which needs the network to make `output`.
    pub(crate) fn reach_for<T>(
        &mut self,
        loader: &Loader,
        output: &Utf8Path,
        work: impl FnOnce(&mut Journal) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let downloads = &mut self.downloads;
        if downloads.recorded == Some(Reachability::Unreachable) {
            (downloads.is_stuck, downloads.last_failure) = (true, Some(Failure::Unanswered));
            return Err(self.gap(OUT_OF_REACH));
        }
        downloads.last_failure = None;
        let _activity =
            unbazel_dialect::activity::Activity::lengthy(std::sync::Arc::new(self.repo.clone()));
        let error = match work(&mut self.journal).map_err(mark_fault) {
            Ok(result) => {
                downloads.has_any = true;
                downloads.unanswered.remove(output);
                return Ok(result);
            }
            Err(error) => error,
        };
        let message = format!("cannot fetch {}: {error}", self.repo);
        match error.downcast_ref() {
            Some(Error::Unreachable { is_missing, .. }) => {
                let failure = if *is_missing { Failure::Refused } else { Failure::Unanswered };
                (downloads.is_stuck, downloads.last_failure) = (true, Some(failure));
                if downloads.recorded == Some(Reachability::Downloaded) {
                    return Err(lost(message).into());
                }
                if !loader.options.offline {
                    loader.warn(Diagnostic::warning(Code::Download, message));
                }
                Err(self.gap(OUT_OF_REACH))
            }
            Some(Error::Mismatch { .. } | Error::Invalid(_)) => {
                downloads.last_failure = Some(Failure::Refused);
                Err(Diagnostic::error(Code::Download, message).into())
            }
            _ => {
                let code = error.downcast_ref::<Diagnostic>().map_or(Code::Download, |it| it.code);
                Err(Diagnostic::error(code, message).into())
            }
        }
    }
}
