//! Writes the warm cache at the end of a run.

use std::collections::HashMap;
use std::fs;
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;
use unbazel_bazel::{FolderInput, Inputs, Listing, Readers, Survey};
use unbazel_ir::{Diagnostic, FastMap, FastSet, FileSet, RelPath, Subject};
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
    /// The folders in or below which it writes, from the root.
    touched: FastSet<String>,
    /// Whether the plan leaves files behind, which the cache does not watch.
    has_leftovers: bool,
}

impl Recording {
    /// Starts a recording. Call it before the run reads anything.
    pub fn begin(root: &Utf8Path) -> Self {
        let started = Instant::now();
        Self {
            started,
            config: cache::config_digest(root),
            records: HashMap::new(),
            written: FastMap::default(),
            touched: FastSet::from_iter([String::new()]),
            has_leftovers: false,
        }
    }

    /// Applies the plan, and notes what it writes.
    pub fn apply(&mut self, plan: Plan) -> Result<(), Diagnostic> {
        let records = plan.changes().iter().filter(|change| change.back_end.is_none());
        self.records =
            records.map(|it| (it.path.clone(), it.after.as_deref().map(contents_digest))).collect();
        let number = |(path, digest)| Some((path, u64::from_str_radix(digest, 16).ok()?));
        self.written = plan.digests().filter_map(number).collect();
        for change in plan.changes() {
            let folders = change.path.rmatch_indices('/').map(|(at, _)| &change.path[..at]);
            for folder in folders {
                if !self.touched.insert(folder.to_owned()) {
                    break;
                }
            }
        }
        self.has_leftovers = !plan.warnings().is_empty();
        timings::begin("writing");
        plan.apply()
    }

    /// Writes the cache, after the plan is applied. A failure is ignored, since it only costs time.
    pub fn finish(self, analysis: &Analysis, translations: &[Translation], warnings: String) {
        timings::begin("cache");
        let root = &analysis.root;
        let mut watches = self.files(analysis);
        let warnings_moved = self.records.contains_key(FILE_NAME) && warnings.contains(FILE_NAME);
        let next_may_differ = self.has_leftovers
            || warnings_moved
            || analysis.config.mappings.allows_probing()
            || analysis.inputs().has_remote
            || crate::cargo_files::reads_sources(&analysis.project)
            || names_own_output(root, translations);
        let Some(clock) = self.clock(root).filter(|_| !next_may_differ) else {
            LastRun::write(root, watches, None, None);
            return;
        };
        let edited = translations.iter().flat_map(|it| it.edits.iter().flatten());
        let records = unbazel_sync::RECORDS
            .into_iter()
            .chain(self.records.keys().map(String::as_str))
            .chain(edited.map(|(path, _)| path.as_str()))
            .unique();
        let outputs = translations.iter().flat_map(|it| absolute_paths(&it.folder, &it.files));
        let written: Vec<_> = outputs.chain(records.map(|path| root.join(path))).collect();
        let state = root.join(STATE_FOLDER);
        let mut ours: FastSet<&str> =
            written.iter().chain([&state]).map(|path| path.as_str()).collect();
        let made = made_folders(root, analysis.inputs(), &written, &mut ours);
        self.stamp(analysis, &clock, &ours, &mut watches);
        watches.par_extend(written.par_iter().map(|path| self.watch_output(root, &clock, path)));
        watches.par_extend(made.into_par_iter().map(|path| watch_new_folder(root, &clock, path)));
        watches.extend(destinations(analysis));
        let borders = analysis.workspace.take_borders();
        let outline = if let [only] = translations { only.outline.as_ref() } else { None };
        LastRun::write(root, watches, Some(warnings), borders.as_ref().zip(outline));
    }

    /// Like [`Self::finish`], after a revision, which read only a part of what `last` watches.
    pub fn finish_revision(self, last: &LastRun, mut revision: Revision) -> Option<()> {
        timings::begin("cache");
        let (analysis, root) = (&revision.analysis, &revision.analysis.root);
        let records = self.records.keys().map(|path| root.join(path));
        let written: Vec<_> =
            absolute_paths(&revision.folder, &revision.files).chain(records).collect();
        let mut found = self.files(analysis);
        let clock = self.clock(root)?;
        self.stamp(analysis, &clock, &FastSet::default(), &mut found);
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
        pipeline::leak(revision);
        Some(())
    }

    /// A watch for each file that was read. One that the run rewrote has its new digest.
    fn files<'a>(&self, analysis: &'a Analysis) -> Vec<Watch<'a>> {
        let mut watches = cache::files(&analysis.root, analysis.inputs(), self.config);
        for watch in &mut watches {
            watch.digest = self.records.get(&*watch.path).copied().unwrap_or(watch.digest);
        }
        watches
    }

    /// Stamps the watches that [`files`](Self::files) gave, and adds those of the folders.
    fn stamp<'a>(
        &self,
        analysis: &'a Analysis,
        clock: &Clock,
        ours: &FastSet<&str>,
        watches: &mut Vec<Watch<'a>>,
    ) {
        let (root, Inputs { files, folders, .. }) = (&analysis.root, analysis.inputs());
        watches.par_iter_mut().enumerate().for_each(|(at, watch)| {
            let then = files.get(at).and_then(|(_, file)| file.metadata.as_deref());
            let then = then.filter(|_| !self.records.contains_key(&*watch.path));
            watch.stamp = then.and_then(|it| clock.stamp_if_old(it)).or_else(|| {
                let path = watch.absolute_path(root);
                let now = watch.role.metadata(&path)?;
                let is_as_read = !clock.is_recent(&now) || watch.role.digest(&path) == watch.digest;
                clock.stamp(&now).filter(|_| is_as_read)
            });
        });
        watches.par_extend(
            folders.par_iter().map(|(path, then)| self.watch_folder(root, clock, path, then, ours)),
        );
    }

    /// A folder that was listed, as it is now that our files are in it.
    fn watch_folder<'a>(
        &self,
        root: &Utf8Path,
        clock: &Clock,
        path: &'a str,
        then: &FolderInput,
        ours: &FastSet<&str>,
    ) -> Watch<'a> {
        let mut watch = Watch::new(root, path, Role::Folder);
        let Some(listing) = then.listing.as_deref() else { return watch };
        let metadata = then.metadata.as_deref().filter(|_| !self.touched.contains(&*watch.path));
        let old = metadata.and_then(|it| clock.stamp_if_old(it));
        let now = old.is_none().then(|| survey_again(path.into(), listing, ours)).flatten();
        // What a link leads to can change while its folder does not.
        watch.stamp =
            old.or_else(|| clock.stamp(&now.as_ref()?.metadata)).filter(|_| !then.has_links);
        let text = listing_text(now.as_ref().map_or(listing, |now| &now.listing));
        watch.digest = Some(contents_digest(text.as_bytes()));
        if then.readers != Readers::SEVERAL {
            watch.past = Past { readers: then.readers, text: text.into() };
        }
        watch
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

/// The folders that `unbazel.toml` names. A run follows their links before it records anything.
fn destinations(analysis: &Analysis) -> impl Iterator<Item = Watch<'_>> {
    let (root, config) = (&analysis.root, &analysis.config);
    let overrides = config.module_overrides.values().chain(config.repository_overrides.values());
    overrides.chain(config.outputs.values()).chain(&config.distdirs).map(move |path| {
        let watch = Watch::new(root, path, Role::Destination);
        Watch { digest: watch.role.digest(&watch.absolute_path(root)), ..watch }
    })
}

/// Whether a source file that was missing is one that we have written, so that a second run differs.
fn names_own_output(root: &Utf8Path, translations: &[Translation]) -> bool {
    let outcomes = translations.iter().flat_map(|it| &it.outcomes);
    let mut gaps = outcomes.flat_map(|outcome| gaps_of(&outcome.status));
    gaps.any(|gap| {
        let Subject::Target(label) = &gap.subject else { return false };
        let path = root.join(&*label.path());
        translations.iter().any(|translation| {
            let below = unbazel_sync::relative_path(&translation.folder, &path);
            RelPath::new(&below).is_some_and(|it| translation.files.contains_key(&it))
        })
    })
}

fn absolute_paths(folder: &Utf8Path, files: &FileSet) -> impl Iterator<Item = Utf8PathBuf> {
    files.keys().map(move |path| folder.join(&**path))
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

/// A folder as it is now, if nothing but our files has come or gone since it was listed.
fn survey_again(path: &Utf8Path, then: &Listing, ours: &FastSet<&str>) -> Option<Survey> {
    let only_ours_differ = |a: &Listing, b: &Listing| {
        let mut differing = a.iter().filter(|(name, kind)| b.get(*name) != Some(kind));
        differing.all(|(name, _)| ours.contains(path.join(name).as_str()))
    };
    let now = unbazel_bazel::survey(path).ok()?;
    (only_ours_differ(then, &now.listing) && only_ours_differ(&now.listing, then)).then_some(now)
}

fn watch_new_folder<'a>(root: &Utf8Path, clock: &Clock, path: &'a Utf8Path) -> Watch<'a> {
    let stamp = Role::Folder.metadata(path).and_then(|metadata| clock.stamp(&metadata));
    let digest = Role::Folder.digest(path);
    Watch { stamp, digest, ..Watch::new(root, path.as_str(), Role::Folder) }
}
