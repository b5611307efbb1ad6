//! Tracks whether a rule's downloads were reachable, and decides what a failed one means.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use unbazel_dialect::Problem;
use unbazel_dialect::activity::Activity;
use unbazel_fetch::Error;
use unbazel_ir::{Code, Diagnostic, Repo};
use unbazel_loading::Loader;
use unbazel_options::Reachability;

use super::Recipe;
use crate::journal::{Journal, mark_fault};
use crate::repository_gap;

/// The reason of the gap. Reasons are committed, so today's network error goes to a warning.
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
    /// The reachability that the last conversion recorded.
    recorded: Option<Reachability>,
    has_any: bool,
    /// Whether the last download was unreachable, and `allow_fail` has not let the rule go on.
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
    /// The reachability to record for a rule that has ended.
    pub fn reachability(&self, succeeded: bool) -> Option<Reachability> {
        let Downloads { recorded, has_any, is_stuck, unanswered, .. } = &self.downloads;
        if (*is_stuck && !succeeded) || !unanswered.is_empty() {
            // A recorded download that is out of reach is an error, and is never recorded as a gap.
            return (*recorded != Some(Reachability::Downloaded))
                .then_some(Reachability::Unreachable);
        }
        has_any.then_some(Reachability::Downloaded)
    }

    /// Whether a rule may go on after the download of `output`, with `allow_fail`, has failed.
    ///
    /// A rule may try another mirror when one gives no answer, but it must not take a fallback that
    /// Bazel would not take. For an extension there is no output that shows which it did.
    pub fn allow_failure(&mut self, output: &Utf8Path, is_extension: bool) -> bool {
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
            _ => Err(repository_gap(&self.repo, OUT_OF_REACH)),
        }
    }

    /// Does `work`, which needs the network to make `output`.
    pub(crate) fn with_network<T>(
        &mut self,
        loader: &Loader,
        output: &Utf8Path,
        work: impl FnOnce(&mut Journal) -> Result<T>,
    ) -> Result<T> {
        let downloads = &mut self.downloads;
        if downloads.recorded == Some(Reachability::Unreachable) {
            (downloads.is_stuck, downloads.last_failure) = (true, Some(Failure::Unanswered));
            return Err(self.gap(OUT_OF_REACH));
        }
        downloads.last_failure = None;
        let _activity = Activity::lengthy(Arc::new(self.repo.clone()));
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
