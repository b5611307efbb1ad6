//! Writes the warm cache at the end of a run.

use std::collections::HashMap;
use std::fs;
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_bazel::{FolderInput, Inputs, Listing, Readers};
use unbazel_ir::{FastMap, FastSet, FileSet, RelPath, Subject};
use unbazel_sync::{Plan, STATE_FOLDER};

use super::cache::{self, Details, LastRun};
use super::revision::Revision;
use super::watch::{Clock, Past, Role, Watch, contents_digest, listing_text, output_digest};
use crate::config::FILE_NAME;
use crate::gaps::gaps_of;
use crate::pipeline::{self, Analysis, Translation};
use crate::timings;

pub struct Recording {
    started: Instant,
    config: Option<u64>,
    /// Our own records that the run rewrites, such as `unbazel.toml`, with their new digests.
    records: HashMap<String, Option<u64>>,
    /// The digests of the generated files that it writes, which spare reading them again.
    written: FastMap<String, u64>,
    /// Whether the plan leaves files behind, which the cache does not watch.
    has_leftovers: bool,
}

impl Recording {
    /// Call it before anything is read.
    pub fn begin(root: &Utf8Path) -> Self {
        let started = Instant::now();
        Self {
            started,
            config: cache::config_digest(root),
            records: HashMap::new(),
            written: FastMap::default(),
            has_leftovers: false,
        }
    }

    pub fn note(&mut self, plan: &Plan) {
        let records = plan.changes().iter().filter(|change| change.back_end.is_none());
        self.records =
            records.map(|it| (it.path.clone(), it.after.as_deref().map(contents_digest))).collect();
        let number = |(path, digest)| Some((path, u64::from_str_radix(digest, 16).ok()?));
        self.written = plan.digests().filter_map(number).collect();
        self.has_leftovers = !plan.warnings().is_empty();
    }

    /// Call it once the plan is applied. A cache that cannot be written only costs time.
    pub fn finish(self, analysis: &Analysis, translations: &[Translation], warnings: String) {
        timings::begin("cache");
        let root = &analysis.root;
        let mut watches = self.files(analysis);
        let warnings_moved = self.records.contains_key(FILE_NAME) && warnings.contains(FILE_NAME);
        let next_may_differ = self.has_leftovers
            || warnings_moved
            || analysis.config.mappings.allows_probing()
            || names_own_output(root, translations);
        let Some(clock) = self.clock(root).filter(|_| !next_may_differ) else {
            LastRun::write(root, watches, None, None);
            return;
        };
        let records =
            unbazel_sync::RECORDS.into_iter().chain(self.records.keys().map(String::as_str));
        let outputs = translations.iter().flat_map(|it| places(&it.folder, &it.files));
        let written: Vec<_> = outputs.chain(records.map(|path| root.join(path))).collect();
        let state = root.join(STATE_FOLDER);
        let mut ours: FastSet<&str> =
            written.iter().chain([&state]).map(|path| path.as_str()).collect();
        let made = made_folders(root, analysis.inputs(), &written, &mut ours);
        stamp(analysis, &clock, &ours, &mut watches);
        watches.par_extend(written.par_iter().map(|path| self.watch_output(root, &clock, path)));
        watches.par_extend(made.into_par_iter().map(|path| watch_new_folder(root, &clock, path)));
        let borders = analysis.workspace.take_borders();
        let outline = if let [only] = translations { only.outline.as_ref() } else { None };
        LastRun::write(root, watches, Some(warnings), borders.as_ref().zip(outline));
    }

    /// The same after a revision, which has looked at only a part of what `last` watches.
    pub fn finish_revision(self, last: &LastRun, mut revision: Revision) -> Option<()> {
        timings::begin("cache");
        let (analysis, root) = (&revision.analysis, &revision.analysis.root);
        let written: Vec<_> = places(&revision.folder, &revision.files).collect();
        let mut found = self.files(analysis);
        let clock = self.clock(root)?;
        stamp(analysis, &clock, &FastSet::default(), &mut found);
        found.extend(written.iter().map(|path| self.watch_output(root, &clock, path)));
        let mut found: FastMap<_, _> = found.iter().map(|it| ((it.role, &*it.path), it)).collect();
        let mut watches = Vec::with_capacity(last.watches.len() + found.len());
        for (watch, past) in last.watches.iter().zip(std::mem::take(&mut revision.details.pasts)) {
            watches.push(match found.remove(&(watch.role, &*watch.path)).cloned() {
                Some(mut now) => {
                    now.past.readers = now.past.readers.and(past.readers);
                    now
                }
                None => Watch { past, ..watch.clone() },
            });
        }
        watches.extend(found.into_values().cloned());
        let Details { borders, outline, .. } = &revision.details;
        LastRun::write(root, watches, last.warnings.clone(), Some((borders, outline)));
        pipeline::abandon(revision);
        Some(())
    }

    /// The files that were read, or as the run has rewritten them.
    fn files<'a>(&self, analysis: &'a Analysis) -> Vec<Watch<'a>> {
        let mut watches = cache::files(&analysis.root, analysis.inputs(), self.config);
        for watch in &mut watches {
            watch.digest = self.records.get(&*watch.path).copied().unwrap_or(watch.digest);
        }
        watches
    }

    fn watch_output<'a>(&self, root: &Utf8Path, clock: &Clock, path: &'a Utf8Path) -> Watch<'a> {
        let (watch, metadata) =
            (Watch::new(root, path.as_str(), Role::Output), Role::Output.metadata(path));
        let digest = match self.written.get(&*watch.path).zip(metadata.as_ref()) {
            Some((contents, metadata)) => Some(output_digest(*contents, metadata)),
            None => Role::Output.digest(path),
        };
        Watch { stamp: metadata.and_then(|it| clock.stamp(&it)), digest, ..watch }
    }

    fn clock(&self, root: &Utf8Path) -> Option<Clock> {
        let scratch = unbazel_sync::make_cache_folder(root).ok()?.join("clock");
        unbazel_sync::write_atomically(&scratch, b"").ok()?;
        Clock::new(fs::metadata(scratch).ok()?.modified().ok()?, self.started.elapsed())
    }
}

/// Whether a source file that was missing is one that we have written, so that a second run differs.
fn names_own_output(root: &Utf8Path, translations: &[Translation]) -> bool {
    let outcomes = translations.iter().flat_map(|it| &it.outcomes);
    let mut gaps = outcomes.flat_map(|outcome| gaps_of(&outcome.status));
    gaps.any(|gap| {
        let Subject::Target(label) = &gap.subject else { return false };
        let path = root.join(&*label.path());
        translations.iter().any(|translation| {
            let below = path.strip_prefix(&translation.folder).ok().map(Utf8Path::as_str);
            below.and_then(RelPath::new).is_some_and(|it| translation.files.contains_key(&it))
        })
    })
}

fn places(folder: &Utf8Path, files: &FileSet) -> impl Iterator<Item = Utf8PathBuf> {
    files.keys().map(move |path| folder.join(&**path))
}

/// Stamps the watches of the files that were read, and adds those of the folders.
fn stamp<'a>(
    analysis: &'a Analysis,
    clock: &Clock,
    ours: &FastSet<&str>,
    watches: &mut Vec<Watch<'a>>,
) {
    let (root, folders) = (&analysis.root, &analysis.inputs().folders);
    watches.par_iter_mut().for_each(|watch| {
        let path = watch.place(root);
        let is_as_read = |it: &_| !clock.is_recent(it) || watch.role.digest(&path) == watch.digest;
        watch.stamp = watch.role.metadata(&path).filter(is_as_read).and_then(|it| clock.stamp(&it));
    });
    watches.par_extend(
        folders.par_iter().map(|(path, then)| watch_folder(root, clock, path, then, ours)),
    );
}

/// The folders that we made, which the next run would list. They are added to `ours`.
fn made_folders<'a>(
    root: &Utf8Path,
    inputs: &Inputs,
    written: &'a [Utf8PathBuf],
    ours: &mut FastSet<&'a str>,
) -> Vec<&'a Utf8Path> {
    let listed: FastSet<&str> = inputs.folders.iter().map(|(path, _)| &**path).collect();
    let mut made = Vec::new();
    for file in written {
        let unlisted = file.ancestors().skip(1).take_while(|it| !listed.contains(it.as_str()));
        made.extend(unlisted.take_while(|it| it.starts_with(root) && ours.insert(it.as_str())));
    }
    made
}

/// A folder that was listed, as it is now that our files are in it.
fn watch_folder<'a>(
    root: &Utf8Path,
    clock: &Clock,
    path: &'a str,
    then: &FolderInput,
    ours: &FastSet<&str>,
) -> Watch<'a> {
    let (mut watch, path) = (Watch::new(root, path, Role::Folder), Utf8Path::new(path));
    let metadata = Role::Folder.metadata(path);
    // What a link leads to can change while its folder does not.
    watch.stamp = metadata.as_ref().filter(|_| !then.has_links).and_then(|it| clock.stamp(it));
    let mut now = None;
    if metadata.is_some_and(|it| clock.is_recent(&it)) {
        let only_ours_differ = |a: &Listing, b: &Listing| {
            let mut differing = a.iter().filter(|(name, kind)| b.get(*name) != Some(kind));
            differing.all(|(name, _)| ours.contains(path.join(name).as_str()))
        };
        now = unbazel_bazel::list(path).filter(|now| {
            then.listing
                .as_ref()
                .is_some_and(|then| only_ours_differ(then, now) && only_ours_differ(now, then))
        });
        watch.stamp = watch.stamp.filter(|_| now.is_some());
    }
    if let Some(text) = now.as_ref().or(then.listing.as_deref()).map(listing_text) {
        watch.digest = Some(contents_digest(text.as_bytes()));
        if then.readers != Readers::SEVERAL {
            watch.past = Past { readers: then.readers, text: text.into() };
        }
    }
    watch
}

fn watch_new_folder<'a>(root: &Utf8Path, clock: &Clock, path: &'a Utf8Path) -> Watch<'a> {
    let stamp = Role::Folder.metadata(path).and_then(|metadata| clock.stamp(&metadata));
    Watch {
        stamp,
        digest: Role::Folder.digest(path),
        ..Watch::new(root, path.as_str(), Role::Folder)
    }
}
