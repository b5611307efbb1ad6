//! What git knows of the last conversion. A fresh clone has no cache, but it may have the history.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::process::{Command, Stdio};

use camino::Utf8Path;
use unbazel_sync::{Change, normalized};

/// Those of `inputs` that differ from the last commit that touched one of the drifted files.
///
/// Git only reads its objects here. To compare files it would run the filters and monitors that the
/// repository's own settings name.
pub fn changed_files(
    root: &Utf8Path,
    inputs: BTreeSet<String>,
    changes: &[Change],
) -> Option<BTreeSet<String>> {
    // Naming at most 100 files keeps git's command line short.
    let drifted =
        changes.iter().map(|it| it.path.as_str()).filter(|it| !it.starts_with("..")).take(100);
    let log = ["log", "-1", "--no-show-signature", "--format=%H", "--"].into_iter().chain(drifted);
    let commit = String::from_utf8(git(root, log, "")?).ok()?;
    let listing = String::from_utf8(git(root, ["ls-tree", "-r", "-z", commit.trim()], "")?).ok()?;
    let objects: HashMap<&str, &str> = (listing.split('\0'))
        .filter_map(|entry| entry.split_once('\t'))
        .filter_map(|(fields, path)| Some((path, fields.split_once(" blob ")?.1)))
        .collect();

    let ours = inputs.into_iter().filter(|it| {
        Utf8Path::new(it).is_relative() && !it.starts_with(unbazel_sync::STATE_FOLDER)
    });
    let (known, mut changed): (BTreeSet<_>, BTreeSet<_>) =
        ours.partition(|it| objects.contains_key(&**it));
    changed.retain(|path| root.join(path).is_file());
    let wanted: String = known.iter().map(|path| format!("{}\n", objects[&**path])).collect();
    let batch = git(root, ["cat-file", "--batch=%(objectsize)"], &wanted)?;
    let mut rest = batch.as_slice();
    for path in known {
        let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (then, after) =
            after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        let (absolute, is_same) =
            (root.join(&path), |now: Vec<u8>| normalized(&now) == normalized(then));
        if !absolute.is_symlink() && !unbazel_bazel::read(&absolute).is_ok_and(is_same) {
            changed.insert(path);
        }
    }
    Some(changed)
}

fn git<'a>(
    root: &Utf8Path,
    arguments: impl IntoIterator<Item = &'a str>,
    input: &str,
) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.current_dir(root)
        .args(["--literal-pathspecs", "-c", "core.fsmonitor=false"])
        .args(arguments);
    // A partial clone would fetch what it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    let mut child =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    });
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
