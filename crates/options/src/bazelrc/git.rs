//! Tells whether a file is one person's own, without running git.

mod index;

use camino::Utf8Path;
use glob::{MatchOptions, Pattern};
use unbazel_ir::RelPath;

use super::file::Read;

/// Whether git ignores `file` and does not track it. `None` if git's index is damaged.
pub(super) fn is_personal(root: &Utf8Path, file: &RelPath, read: Read) -> Option<bool> {
    if !ignores(root, file, read) || read(&root.join(file.as_str())).is_none() {
        return Some(false);
    }
    index::tracks(root, file, read).map(|is_tracked| !is_tracked)
}

/// Only the workspace's own `.gitignore` files count, since they are the same for everyone.
fn ignores(root: &Utf8Path, file: &RelPath, read: Read) -> bool {
    // Nothing can bring back a file whose folder is ignored.
    let mut paths = std::iter::successors(Some(file.clone()), RelPath::parent);
    paths.any(|path| {
        // The nearest file that has an opinion decides, by its last line that has one.
        let verdict = std::iter::successors(path.parent(), RelPath::parent).find_map(|folder| {
            let bytes = read(&root.join(folder.child(".gitignore").as_str()))?;
            let text = String::from_utf8_lossy(&bytes);
            let mut lines = text.trim_start_matches('\u{feff}').lines().rev();
            lines.find_map(|line| verdict(line, path.below(&folder)?, path != *file))
        });
        verdict == Some(true)
    })
}

/// Whether `line` ignores `path` or brings it back, if it matches at all.
fn verdict(line: &str, path: &str, is_folder: bool) -> Option<bool> {
    let line = line.trim_end();
    let signless = line.strip_prefix('!').unwrap_or(line);
    let body = signless.strip_suffix('/').unwrap_or(signless);
    if line.starts_with('#') || (body.len() < signless.len() && !is_folder) {
        return None;
    }
    let subject = if body.contains('/') { path } else { path.rsplit('/').next()? };
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let pattern = Pattern::new(body.trim_start_matches('/')).ok()?;
    pattern.matches_with(subject, options).then_some(signless.len() == line.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_to_git() {
        let ignored = |rules: &str| {
            let read = |path: &Utf8Path| (path == "/ws/.gitignore").then(|| rules.into());
            ignores("/ws".into(), &RelPath::new("a/b/user.rc").unwrap(), &read)
        };
        for rules in ["user.rc", "b/", "/a/*/*.rc", "**/b/user.*", "a/**", "/a\n!user.rc"] {
            assert!(ignored(rules), "{rules}");
        }
        for rules in ["/user.rc", "user.rc/", "a/*.rc", "*.rc\n!user.rc", "#user.rc", "\n"] {
            assert!(!ignored(rules), "{rules}");
        }
    }
}
