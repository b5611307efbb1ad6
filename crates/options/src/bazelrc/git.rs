//! Tells whether a file holds one person's local settings, without running git.

mod index;

use camino::Utf8Path;
use ignore::gitignore::GitignoreBuilder;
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
        // The nearest .gitignore that has a line for the path decides.
        let verdict = std::iter::successors(path.parent(), RelPath::parent).find_map(|folder| {
            let bytes = read(&root.join(folder.child(".gitignore").as_str()))?;
            let text = String::from_utf8_lossy(&bytes);
            let mut rules = GitignoreBuilder::new("");
            // Git skips a line that is not a valid pattern.
            for line in text.trim_start_matches('\u{feff}').lines() {
                let _ = rules.add_line(None, line);
            }
            let rules = rules.build().ok()?;
            let found = rules.matched(path.below(&folder)?, path != *file);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict == Some(true)
    })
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
