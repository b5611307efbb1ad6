//! What git knows of the last conversion. A fresh clone has no cache, but it may have the history.

use std::collections::BTreeSet;

use camino::Utf8Path;
use unbazel_sync::normalized;

use crate::git::{self, Entry, EntryKind};

/// Those of `inputs` that differ from the last commit that touched one of the `drifted` files.
///
/// Git only reads its objects here. To compare files it would run the filters and monitors that the
/// repository's own settings name.
pub fn changed_files<'a>(
    root: &Utf8Path,
    mut inputs: BTreeSet<String>,
    drifted: impl Iterator<Item = &'a str>,
) -> Option<BTreeSet<String>> {
    // Naming at most 100 files keeps git's command line short.
    let drifted = drifted.filter(|it| !it.starts_with("..")).take(100);
    let log = ["log", "-1", "--no-show-signature", "--format=%H", "--"].into_iter().chain(drifted);
    let entries = git::entries(root, git::run(root, log).ok()?.trim()).ok()?;

    inputs.retain(|it| {
        Utf8Path::new(it).is_relative() && !it.starts_with(unbazel_sync::STATE_FOLDER)
    });
    let is_input =
        |entry: &&Entry| entry.kind != EntryKind::Submodule && inputs.remove(&entry.path);
    let known: Vec<&Entry> = entries.iter().filter(is_input).collect();
    let mut changed = inputs;
    changed.retain(|path| root.join(path).is_file());
    let compare = |entry: &Entry, then: &[u8]| {
        let (absolute, is_same) =
            (root.join(&entry.path), |now: Vec<u8>| normalized(&now) == normalized(then));
        if !absolute.is_symlink() && !unbazel_bazel::read(&absolute).is_ok_and(is_same) {
            changed.insert(entry.path.clone());
        }
        Ok(())
    };
    git::read(root, &known, compare).ok()?;
    Some(changed)
}
