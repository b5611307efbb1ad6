//! Writes the warm cache at the end of a run.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::Arc;
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_bazel::{Inputs, Listing};
use unbazel_ir::{RelPath, Subject};
use unbazel_sync::{Plan, STATE_FOLDER};

use super::cache::{self, LastRun};
use super::watch::{Clock, Role, Watch, contents_digest, listing_digest};
use crate::config::FILE_NAME;
use crate::gaps::gaps_of;
use crate::pipeline::{Analysis, Translation};
use crate::timings;

pub struct Recording {
    started: Instant,
    config: Option<u64>,
    /// Our own records that the run rewrites, such as `unbazel.toml`, with their new digests.
    records: HashMap<String, Option<u64>>,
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
            has_leftovers: false,
        }
    }

    pub fn note(&mut self, plan: &Plan) {
        let records = plan.changes().iter().filter(|change| change.back_end.is_none());
        self.records =
            records.map(|it| (it.path.clone(), it.after.as_deref().map(contents_digest))).collect();
        self.has_leftovers = !plan.warnings().is_empty();
    }

    /// Call it once the plan is applied. A cache that cannot be written only costs time.
    pub fn finish(self, analysis: &Analysis, translations: &[Translation], warnings: String) {
        timings::begin("cache");
        let (root, inputs) = (&analysis.root, analysis.workspace.inputs());
        let Ok(folder) = unbazel_sync::make_cache_folder(root) else { return };
        let mut watches = cache::files(root, &inputs, self.config);
        for watch in &mut watches {
            watch.digest = self.records.get(&*watch.path).copied().unwrap_or(watch.digest);
        }
        let warnings_moved = self.records.contains_key(FILE_NAME) && warnings.contains(FILE_NAME);
        let next_may_differ = self.has_leftovers
            || warnings_moved
            || analysis.config.mappings.allows_probing()
            || names_own_output(root, translations);
        let clock = if next_may_differ { None } else { self.clock(&folder.join("clock")) };
        if let Some(clock) = &clock {
            stamp_inputs(root, clock, &mut watches);
            let outputs = translations
                .iter()
                .flat_map(|it| it.files.keys().map(|path| it.folder.join(&**path)));
            let records =
                unbazel_sync::RECORDS.into_iter().chain(self.records.keys().map(String::as_str));
            let written: Vec<_> = outputs.chain(records.map(|path| root.join(path))).collect();
            watches.extend(watch_folders(root, clock, &inputs, &written));
            watches
                .par_extend(written.par_iter().map(|path| look(root, clock, path, Role::Output)));
        }
        LastRun::write(root, watches, clock.map(|_| warnings));
    }

    fn clock(&self, scratch: &Utf8Path) -> Option<Clock> {
        unbazel_sync::write_atomically(scratch, b"").ok()?;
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

fn stamp_inputs(root: &Utf8Path, clock: &Clock, watches: &mut [Watch]) {
    watches.par_iter_mut().for_each(|watch| {
        let path = root.join(&*watch.path);
        let is_as_read = |it: &_| !clock.is_recent(it) || watch.role.digest(&path) == watch.digest;
        watch.stamp = watch.role.metadata(&path).filter(is_as_read).and_then(|it| clock.stamp(&it));
    });
}

/// The folders that were listed, as they are now that our files are in them; and those that we made,
/// which the next run would list.
fn watch_folders(
    root: &Utf8Path,
    clock: &Clock,
    inputs: &Inputs,
    written: &[Utf8PathBuf],
) -> Vec<Watch<'static>> {
    let state = root.join(STATE_FOLDER);
    let (mut ours, mut unlisted) = (HashSet::from([state.as_str()]), Vec::new());
    let listed: HashSet<&str> = inputs.folders.keys().map(|path| path.as_str()).collect();
    for file in written {
        ours.insert(file.as_str());
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        unlisted.extend(
            folders.take_while(|it| !listed.contains(it.as_str()) && ours.insert(it.as_str())),
        );
    }
    let watch = |(path, then): (&Utf8PathBuf, &Option<Arc<Listing>>)| {
        let metadata = Role::Folder.metadata(path);
        let mut watch = Watch {
            digest: then.as_deref().map(listing_digest),
            // What a link leads to can change while its folder does not.
            stamp: metadata
                .as_ref()
                .filter(|_| !inputs.with_links.contains(path))
                .and_then(|it| clock.stamp(it)),
            ..Watch::new(root, path, Role::Folder)
        };
        if metadata.is_some_and(|it| clock.is_recent(&it)) {
            let is_foreign = |(name, _): &(&String, _)| !ours.contains(path.join(name).as_str());
            match (then, unbazel_bazel::list(path)) {
                (Some(then), Some(now))
                    if then.iter().filter(is_foreign).eq(now.iter().filter(is_foreign)) =>
                {
                    watch.digest = Some(listing_digest(&now));
                }
                _ => watch.stamp = None,
            }
        }
        watch
    };
    let made = unlisted.into_par_iter().map(|path| look(root, clock, path, Role::Folder));
    inputs.folders.par_iter().map(watch).chain(made).collect()
}

/// Watches something as it is now.
fn look(root: &Utf8Path, clock: &Clock, path: &Utf8Path, role: Role) -> Watch<'static> {
    let stamp = role.metadata(path).and_then(|metadata| clock.stamp(&metadata));
    Watch { stamp, digest: role.digest(path), ..Watch::new(root, path, role) }
}
