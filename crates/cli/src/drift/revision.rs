//! Bringing the output up to date after a change to a few packages, without loading the others.
//!
//! A *slice* of the workspace around those packages is converted twice, as it was and as it is. The
//! new files are written only if everything outside the changed packages is equal in both, and the
//! old slice gives exactly the text on disk. Any doubt, and any error, leads to a whole run.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_bazel::{Readers, Workspace};
use unbazel_ir::{FastMap, FileSet, Outcome, PackageId, Project, RelPath};
use unbazel_sync::{Output, Plan};

use super::cache::{self, Details, LastRun, Stored};
use super::watch::{Role, Watch, contents_digest, listing_text, parse_listing};
use crate::back_end::{BackEnd, has_rust, is_support};
use crate::config::Config;
use crate::pipeline::{self, Analysis};
use crate::{gaps, timings};

pub struct Revision<'a> {
    /// The analysis of the slice as it is now.
    pub analysis: Analysis,
    pub(super) folder: Utf8PathBuf,
    pub(super) files: FileSet,
    /// The cache's details, updated for the next run.
    pub(super) details: Details<'a>,
}

/// What [`Revision::new`] needs of the cache, if it may be worth trying.
pub fn details(root: &Utf8Path, last: &LastRun, stale: &[usize]) -> Option<Stored> {
    stale.iter().all(|at| last.watches[*at].role.is_read()).then(|| last.read_details(root))?
}

impl<'a> Revision<'a> {
    /// The folder of the output, and the files that were converted again.
    pub fn located(&self) -> (&Utf8Path, &FileSet) {
        (&self.folder, &self.files)
    }

    /// Tries a revision. `stale` has the indices of the watches of `last` that found a change.
    pub fn new(
        root: &Utf8Path,
        last: &LastRun,
        stale: &[usize],
        details: &'a Stored,
    ) -> Option<(Self, Plan)> {
        let mut details = details.details()?;
        let mut changed = BTreeSet::new();
        for &at in stale.iter().filter(|at| details.pasts[**at].readers != Readers::NOBODY) {
            changed
                .insert(details.borders.owner(details.pasts[at].readers, &last.watches[at].path)?);
        }

        timings::begin("slices");
        let owned = unbazel_sync::written_files(root).ok()?;
        let open = || {
            let config = Config::read(root).ok()?;
            let options = pipeline::options_hiding(root, &config, owned.clone()).ok()?;
            Some((config, Workspace::open(options).ok()?))
        };
        let ((old_config, old), (new_config, new)) = (open()?, open()?);
        for &at in stale {
            let (path, text) = (last.watches[at].absolute_path(root), &details.pasts[at].text);
            if last.watches[at].role == Role::Input {
                old.rewind_file(&path, text);
            } else {
                let then = parse_listing(text).filter(|then| new.has_same_packages(&path, then))?;
                old.rewind_folder(&path, then);
            }
        }
        let slice = new.slice(&old, &details.borders, changed)?;
        let analyze = |config: Config, workspace: Workspace| {
            let (project, interface) = workspace.analyze_slice(Some(&slice)).ok()?;
            Some((
                workspace.take_borders()?,
                interface,
                Analysis::new(root, config, workspace, project),
            ))
        };
        let ((_, old_interface, old), (borders, new_interface, new)) =
            (analyze(old_config, old)?, analyze(new_config, new)?);
        let [before, after] = [&old, &new].map(|it| it.project_for(BackEnd::Cmake));
        let others = |it: &Analysis| {
            let causes = gaps::causes(&it.project.gaps, &it.project.outcomes);
            let gaps = gaps::list(BackEnd::Cmake, &causes);
            (gaps, it.warnings(), it.workspace.downloads(), it.workspace.new_lock())
        };
        let is_contained = old_interface == new_interface
            && without(&before, &slice.changed) == without(&after, &slice.changed)
            && others(&old) == others(&new)
            && !has_rust(&after)
            && !new.inputs().has_remote
            && read_as_before(&new, last, stale);
        is_contained.then_some(())?;

        let (folder, layout) = new.layout_of(BackEnd::Cmake);
        let on_disk = |path: &RelPath| unbazel_sync::generated_text(&folder, path);
        let files = details.outline.revise([&before, &after], &slice.changed, &layout, on_disk)?;
        timings::begin("planning");
        let output = Output {
            back_end: BackEnd::Cmake.name(),
            folder: folder.clone(),
            files: &files,
            is_support,
        };
        let plan = unbazel_sync::plan_revision(root, &output).ok()?;
        details.borders.extend(borders);
        drop((before, after));
        pipeline::leak(old);
        Some((Self { analysis: new, folder, files, details }, plan))
    }
}

/// All of a project but some packages. Every field is named, so that a new one is not missed.
fn without<'a>(project: &'a Project, changed: &BTreeSet<PackageId>) -> impl PartialEq + use<'a> {
    #[rustfmt::skip]
    let Project {
        name, version, workspace_name, cxx_standard, repositories, settings, baseline, configs, packages, outcomes,
        gaps, ignored_options, notices, identity, hiding, decoys, rust, versions, subprojects,
    } = project;
    let is_other = |outcome: &&Outcome| !changed.contains(&outcome.label.package);
    (
        (name, version, workspace_name, cxx_standard, repositories, settings, baseline, configs),
        Vec::from_iter(packages.iter().filter(|package| !changed.contains(&package.id))),
        Vec::from_iter(outcomes.iter().filter(is_other)),
        (gaps, ignored_options, notices, identity, hiding, decoys, rust, versions, subprojects),
    )
}

/// Whether nothing else has changed since the watches were checked.
fn read_as_before(analysis: &Analysis, last: &LastRun, stale: &[usize]) -> bool {
    let (root, inputs) = (&analysis.root, analysis.inputs());
    let mut read = cache::files(root, inputs, cache::config_digest(root));
    read.extend(inputs.folders.iter().map(|(path, folder)| Watch {
        digest: folder.listing.as_deref().map(|it| contents_digest(listing_text(it).as_bytes())),
        ..Watch::new(root, path, Role::Folder)
    }));
    let read: FastMap<_, _> = read.iter().map(|it| ((it.role, &*it.path), it.digest)).collect();
    last.watches.iter().enumerate().all(|(at, watch)| {
        let digest = read.get(&(watch.role, &*watch.path));
        digest.is_none_or(|digest| *digest == watch.digest || stale.binary_search(&at).is_ok())
    })
}
