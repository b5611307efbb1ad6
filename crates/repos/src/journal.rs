//! Lets a second run use a fetched repository without making it again.
//!
//! A rule's Starlark always runs, since that is cheap. Each thing that it does to its folder is
//! written down with its result. If the next run does just the same, it gets those results and the
//! folder is left alone; at the first difference, it starts over in an empty folder. So there is no
//! list of a rule's inputs that could be incomplete.

use std::fmt::Debug;
use std::sync::Arc;
use std::{fs, io};

use anyhow::bail;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use unbazel_dialect::activity::{self, Activity};
use unbazel_fetch::Folder;
use unbazel_ir::{Code, Diagnostic};

/// The digest of an operation, and its result.
type Entry = (String, serde_json::Value);

pub(crate) struct Journal {
    pub folder: Folder,
    file: Utf8PathBuf,
    state: State,
}

enum State {
    /// The entries of the last run that this run has yet to repeat.
    Replaying(std::vec::IntoIter<Entry>),
    Writing(Vec<Entry>),
    /// The run did something whose result may differ next time, so it is not recorded.
    Off,
    /// The run has differed from the last one, and must start over.
    Stale,
}

/// Whether the cause of `error` is that this machine could not read or write.
pub(crate) fn is_fault(error: &anyhow::Error) -> bool {
    let is_fault = |error: &io::Error| {
        unbazel_fetch::is_fault(error) || error.kind() == io::ErrorKind::Unsupported
    };
    error.chain().filter_map(|cause| cause.downcast_ref()).any(is_fault)
}

/// Gives an I/O fault the code `io`, which survives Starlark and makes a failed fetch fatal.
pub(crate) fn mark_fault(error: anyhow::Error) -> anyhow::Error {
    if !is_fault(&error) {
        return error;
    }
    // The errors of `unbazel_fetch` already include their cause in their text.
    let names_cause = error.chain().next().is_some_and(|it| it.is::<unbazel_fetch::Error>());
    let message = if names_cause { error.to_string() } else { format!("{error:#}") };
    Diagnostic::error(Code::Io, message).into()
}

impl Journal {
    /// Opens `cache/name`, to replay its last run if `replay` is set and there was one.
    pub fn open(cache: &Utf8Path, name: &str, replay: bool) -> Result<Self, unbazel_fetch::Error> {
        let cache = Folder::create(cache)?;
        // No repository has an @ in its name.
        let file_name = format!("{name}@{}.json", env!("CARGO_PKG_VERSION"));
        let file = cache.root().join(&file_name);
        let last = unbazel_loading::read(&file).ok();
        let last = last.filter(|_| replay && cache.root().join(name).is_dir());
        let state = match last.and_then(|text| serde_json::from_slice::<Vec<Entry>>(&text).ok()) {
            Some(entries) => State::Replaying(entries.into_iter()),
            None => {
                cache.delete(&file_name)?;
                cache.delete(name)?;
                State::Writing(Vec::new())
            }
        };
        Ok(Self { folder: cache.subfolder(name)?, file, state })
    }

    /// Does `work`, or recalls its result. `operation` must name all that the result depends on,
    /// other than the folder.
    pub fn perform<T: Serialize + DeserializeOwned>(
        &mut self,
        operation: impl Debug,
        work: impl FnOnce(&Folder) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let digest = blake3::hash(format!("{operation:?}").as_bytes()).to_string();
        if let State::Replaying(entries) = &mut self.state {
            let same = entries.next().filter(|(known, _)| *known == digest);
            return match same.and_then(|(_, result)| serde_json::from_value(result).ok()) {
                Some(result) => Ok(result),
                None => self.start_over(),
            };
        }
        // Unpacking an archive may rightly take longer than a rule's own Starlark.
        let _activity = Activity::lengthy(activity::current().unwrap_or(Arc::new("a repository")));
        match (work(&self.folder).map_err(mark_fault), &mut self.state) {
            (Ok(result), State::Writing(entries)) => {
                entries.push((digest, serde_json::to_value(&result)?));
                Ok(result)
            }
            (result, state) => {
                *state = State::Off;
                result
            }
        }
    }

    /// Marks this run as one that cannot be replayed, so that it may use the folder directly.
    pub fn turn_off(&mut self) -> anyhow::Result<()> {
        if let State::Replaying(_) = self.state {
            return self.start_over();
        }
        self.state = State::Off;
        Ok(())
    }

    fn start_over<T>(&mut self) -> anyhow::Result<T> {
        self.state = State::Stale;
        bail!("the repository in the cache is out of date")
    }

    /// Ends a run. Returns false if the run must be repeated without replaying.
    pub fn close(&self, succeeded: bool) -> bool {
        match &self.state {
            State::Replaying(rest) => !succeeded || rest.len() == 0,
            State::Writing(entries) if succeeded => {
                // Without the file, the next run is only slower.
                let _ = serde_json::to_vec(entries).map(|text| fs::write(&self.file, text));
                true
            }
            State::Writing(_) | State::Off => true,
            State::Stale => false,
        }
    }
}
