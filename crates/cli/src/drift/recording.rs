//! Writes the warm cache at the end of a run.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;
use unbazel_bazel::{EntryKind, FolderInput, Inputs, Listing, Survey};
use unbazel_ir::{Diagnostic, FastMap, FastSet, OutputFile, RelPath, Subject, shared_gaps};
use unbazel_sync::{Plan, STATE_FOLDER, relative_path};

use super::cache::{self, LastRun};
use super::revision::Revision;
use super::watch::{Clock, Role, Watch, contents_digest, find, generated_digest, output_digest};
use crate::config::FILE_NAME;
use crate::pipeline::{self, Analysis, Translation};
use crate::timings;

pub struct Recording {
    started: Instant,
    config: Option<u64>,
    /// Our own records that the run rewrites, such as `unbazel.toml`, with their new digests.
    records: HashMap<String, Option<u64>>,
    /// The digests of the generated files that it writes, which spare reading them again.
    written: FastMap<String, u64>,
    /// The generated files that are people's, and that the manifest does not list.
    unlisted: FastSet<String>,
    /// The folders in or below which it writes, from the root.
    touched: FastSet<String>,
    /// What the folders that it makes have, by their path from the root. That spares listing them.
    made: FastMap<String, Listing>,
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
            unlisted: FastSet::default(),
            touched: FastSet::from_iter([String::new()]),
            made: FastMap::default(),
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
        self.unlisted = plan.unlisted().iter().cloned().collect();
        self.has_leftovers = !plan.warnings().is_empty();
        timings::begin("writing");
        for (folder, changes) in plan.apply()? {
            changes.iter().for_each(|change| self.note_made(folder, &change.path, EntryKind::File));
        }
        pipeline::leak(plan);
        Ok(())
    }

    /// Adds `path` to the listing of its folder, which lies at or below the new folder `top`.
    fn note_made(&mut self, top: &str, path: &str, kind: EntryKind) {
        let Some((folder, name)) = path.rsplit_once('/').filter(|_| path != top) else { return };
        if !self.made.contains_key(folder) {
            self.note_made(top, folder, EntryKind::Folder);
        }
        self.made.entry(folder.to_owned()).or_default().insert(name.to_owned(), kind);
    }

    /// Writes the cache, after the plan is applied. A failure is ignored, since it only costs time.
    pub fn finish(self, analysis: &Analysis, translations: &[Translation], warnings: String) {
        timings::begin("cache");
        let root = &analysis.root;
        // A warning shows its line, which may have moved if the run has rewritten the file.
        let is_in_config =
            |it: &Diagnostic| it.span.as_ref().is_some_and(|it| it.file == FILE_NAME);
        let warnings_moved =
            self.records.contains_key(FILE_NAME) && analysis.warnings().iter().any(is_in_config);
        let next_may_differ = self.has_leftovers
            || warnings_moved
            || analysis.config.mappings.allows_probing()
            || analysis.inputs().has_remote
            || crate::cargo_files::reads_sources(&analysis.project)
            || names_own_output(root, translations);
        let Some(clock) = self.clock(root).filter(|_| !next_may_differ) else {
            LastRun::write(root, self.files(analysis), None, None);
            return;
        };
        let written = self.written(root, translations, None);
        let watches = self.watches(analysis, &clock, &written, &[]);
        let ledger = analysis.workspace.take_ledger();
        let details = ledger.as_ref().map(|it| (it, &analysis.project, cache::remarks(analysis)));
        LastRun::write(root, watches, Some(warnings), details);
        pipeline::leak((self, written));
    }

    /// Like [`Self::finish`], after a revision, which has read and written only a part of what `last` watches.
    pub fn finish_revision(self, last: &LastRun, revision: &Revision) -> Option<()> {
        timings::begin("cache");
        let Revision { analysis, translations, ledger, watches: earlier, planned, remarks } =
            revision;
        let root = &analysis.root;
        let Some(clock) = self.clock(root).filter(|_| !names_own_output(root, translations)) else {
            return LastRun::write(root, self.files(analysis), None, None);
        };
        let written = self.written(root, translations, planned.as_deref());
        let new = self.watches(analysis, &clock, &written, earlier);
        let replaced: FastSet<_> = new.iter().map(|it| (it.role, &*it.path)).collect();
        let is_kept = |it: &&Watch| {
            (it.role != Role::Output || planned.is_some())
                && !replaced.contains(&(it.role, &*it.path))
        };
        let mut watches: Vec<Watch> = earlier.par_iter().filter(is_kept).cloned().collect();
        watches.extend(new.iter().cloned());
        LastRun::write(
            root,
            watches,
            last.warnings.clone(),
            Some((ledger, &analysis.project, *remarks)),
        )
    }

    /// The files that the run has planned, each with its generated text unless it is one of our
    /// records. `only` has those of each translation, if the run has not planned all.
    fn written<'a>(
        &self,
        root: &Utf8Path,
        translations: &'a [Translation],
        only: Option<&[Vec<RelPath>]>,
    ) -> Vec<(Utf8PathBuf, Option<&'a OutputFile>)> {
        let mut written = Vec::new();
        for (at, Translation { folder, files, .. }) in translations.iter().enumerate() {
            let planned = match only {
                Some(only) => {
                    Vec::from_iter(only[at].iter().filter_map(|it| files.get_key_value(it)))
                }
                None => Vec::from_iter(files),
            };
            let located =
                planned.into_par_iter().map(|(path, it)| (folder.join(&**path), Some(it)));
            written.par_extend(located);
        }
        let edited = translations.iter().flat_map(|it| it.edits.iter().flatten());
        let records = unbazel_sync::RECORDS
            .into_iter()
            .chain(self.records.keys().map(String::as_str))
            .chain(edited.map(|(path, _)| path.as_str()))
            .unique();
        written.extend(records.map(|path| (root.join(path), None)));
        written
    }

    /// Watches all that the run has read or planned. `earlier` has the sorted watches that it builds on.
    fn watches<'a>(
        &self,
        analysis: &'a Analysis,
        clock: &Clock,
        written: &'a [(Utf8PathBuf, Option<&OutputFile>)],
        earlier: &'a [Watch],
    ) -> Vec<Watch<'a>> {
        let (root, mut watches) = (&analysis.root, self.files(analysis));
        let listed: FastSet<&str> = analysis.inputs().folders.iter().map(|it| &*it.0).collect();
        // The run has written in these folders, and has not listed them itself.
        let watched = self.touched.iter().filter_map(|path| find(earlier, path, Role::Folder));
        let watched = watched.map(|at| &earlier[at]);
        let watched = watched.filter(|it| !listed.contains(it.absolute_path(root).as_str()));
        let is_watched = |path: &str| {
            listed.contains(path)
                || find(earlier, &Watch::new(root, path, Role::Folder).path, Role::Folder).is_some()
        };
        let mut ours: FastSet<&str> = written.iter().map(|(path, _)| path.as_str()).collect();
        let made = made_folders(root, is_watched, written, &mut ours);
        self.stamp(analysis, clock, &ours, &mut watches);
        watches.extend(watched.map(|watch| {
            let then = FolderInput {
                listing: watch.listing().map(Arc::new),
                has_links: false,
                metadata: None,
            };
            self.watch_folder(root, clock, &watch.path, &then, &ours)
        }));
        let outputs =
            written.par_iter().map(|(path, file)| self.watch_output(root, clock, path, *file));
        watches.par_extend(outputs);
        watches
            .par_extend(made.into_par_iter().map(|path| self.watch_new_folder(root, clock, path)));
        watches.extend(destinations(analysis));
        watches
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
        let again = || survey_again(&watch.absolute_path(root), listing, ours);
        let now = old.is_none().then(again).flatten();
        // What a link leads to can change while its folder does not.
        let has_links = then.has_links || now.as_ref().is_some_and(|now| now.has_links);
        watch.stamp = old.or_else(|| clock.stamp(&now.as_ref()?.metadata)).filter(|_| !has_links);
        watch.set_listing(now.as_ref().map_or(listing, |now| &now.listing));
        watch
    }

    /// A folder with our files that the run has not listed.
    fn watch_new_folder<'a>(
        &self,
        root: &Utf8Path,
        clock: &Clock,
        path: &'a Utf8Path,
    ) -> Watch<'a> {
        let mut watch = Watch::new(root, path.as_str(), Role::Folder);
        if let Some(listing) = self.made.get(&*watch.path) {
            watch.stamp = Role::Folder.metadata(path).and_then(|it| clock.stamp(&it));
            watch.set_listing(listing);
        } else if let Ok(Survey { listing, has_links, metadata }) = unbazel_bazel::survey(path) {
            watch.stamp = clock.stamp(&metadata).filter(|_| !has_links);
            watch.set_listing(&listing);
        }
        watch
    }

    fn watch_output<'a>(
        &self,
        root: &Utf8Path,
        clock: &Clock,
        path: &'a Utf8Path,
        file: Option<&OutputFile>,
    ) -> Watch<'a> {
        let (mut watch, metadata) =
            (Watch::new(root, path.as_str(), Role::Output), Role::Output.metadata(path));
        watch.digest = match self.written.get(&*watch.path).zip(metadata.as_ref()) {
            Some((contents, metadata)) => Some(output_digest(*contents, metadata)),
            None => Role::Output.digest(path),
        };
        watch.stamp = metadata.and_then(|it| clock.stamp(&it));
        let is_listed =
            || self.unlisted.is_empty() || !self.unlisted.contains(&relative_path(root, path));
        watch.past.generated = file.filter(|_| is_listed()).map(generated_digest);
        watch
    }

    fn clock(&self, root: &Utf8Path) -> Option<Clock> {
        unbazel_sync::make_cache_folder(root).ok()?;
        let scratch = cache::clock_file(root);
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
        Watch { digest: watch.digest_now(root), ..watch }
    })
}

/// Whether a source file that was missing is one that we have written, so that a second run differs.
fn names_own_output(root: &Utf8Path, translations: &[Translation]) -> bool {
    translations.iter().flat_map(|it| shared_gaps(&it.outcomes)).any(|gap| {
        let Subject::Target(label) = &gap.subject else { return false };
        let path = root.join(&*label.path());
        translations.iter().any(|translation| {
            let below = relative_path(&translation.folder, &path);
            RelPath::new(&below).is_some_and(|it| translation.files.contains_key(&it))
        })
    })
}

/// The folders that we made, which the next run would list. They are added to `ours`.
fn made_folders<'a>(
    root: &Utf8Path,
    is_watched: impl Fn(&str) -> bool,
    written: &'a [(Utf8PathBuf, Option<&OutputFile>)],
    ours: &mut FastSet<&'a str>,
) -> Vec<&'a Utf8Path> {
    let mut made = Vec::new();
    for (file, _) in written {
        let unlisted = file.ancestors().skip(1).take_while(|it| !is_watched(it.as_str()));
        made.extend(unlisted.take_while(|it| it.starts_with(root) && ours.insert(it.as_str())));
    }
    // No run lists the folder of our records.
    let state = root.join(STATE_FOLDER);
    made.retain(|folder| *folder != state);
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
