//! Asks git about the checkout.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use camino::Utf8Path;
use unbazel_ir::Diagnostic;

use crate::exit::io_error;

/// One file of a commit.
pub struct Entry {
    /// From the folder that was listed.
    pub path: String,
    pub kind: EntryKind,
    pub object: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Link,
    Submodule,
}

fn command(folder: &Utf8Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["--literal-pathspecs", "-c", "core.fsmonitor=false"]);
    // A partial clone would fetch what it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    git
}

/// What a command prints. If it fails, the error is the first line of its complaint.
pub fn run<'a>(folder: &Utf8Path, words: impl IntoIterator<Item = &'a str>) -> io::Result<String> {
    let output = command(folder).args(words).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(complaint.lines().next().unwrap_or("git failed").to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The files that `commit` has in and below `folder`.
pub fn entries(folder: &Utf8Path, commit: &str) -> io::Result<Vec<Entry>> {
    let entry = |line: &str| {
        let (fields, path) = line.split_once('\t')?;
        let kind = match fields.split(' ').next()? {
            "100755" => EntryKind::Executable,
            "120000" => EntryKind::Link,
            "160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        Some(Entry { path: path.to_owned(), kind, object: fields.rsplit(' ').next()?.to_owned() })
    };
    Ok(run(folder, ["ls-tree", "-r", "-z", commit])?.split('\0').filter_map(entry).collect())
}

/// Calls `each` with the stored bytes of each entry. No filter of the repository's settings runs.
pub fn read(
    folder: &Utf8Path,
    entries: &[&Entry],
    mut each: impl FnMut(&Entry, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut git = command(folder);
    git.args(["cat-file", "--batch=%(objectsize)"]).stderr(Stdio::null());
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let wanted: String = entries.iter().map(|entry| format!("{}\n", entry.object)).collect();
    let result = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(wanted.as_bytes()));
        let mut stdout = BufReader::new(stdout);
        entries.iter().try_for_each(|entry| {
            let mut size = String::new();
            stdout.read_line(&mut size)?;
            let lacking = |_| io::Error::other(format!("this clone lacks {}", entry.path));
            // A line end follows the bytes.
            let mut bytes = vec![0; size.trim().parse::<usize>().map_err(lacking)? + 1];
            stdout.read_exact(&mut bytes)?;
            each(entry, &bytes[..bytes.len() - 1])
        })
    });
    child.wait().and(result)
}

/// Whether git may track a file below `root` whose path `is_wanted` picks, or a submodule that holds
/// unbazel's records. The path is given in lower case, since some file systems ignore the case.
pub fn may_track(root: &Utf8Path, is_wanted: impl Fn(&str) -> bool) -> bool {
    let is_in_a_clone =
        root.ancestors().any(|folder| folder.join(".git").symlink_metadata().is_ok());
    let has_it = |listing: String| {
        let listing = listing.to_lowercase();
        listing.split('\0').any(|path| path == unbazel_sync::STATE_FOLDER || is_wanted(path))
    };
    is_in_a_clone && run(root, ["ls-files", "-z"]).map_or(true, has_it)
}

/// The files below `root` whose changes the next commit would lack. Ignored files do not count.
pub fn unstaged(root: &Utf8Path) -> Result<BTreeSet<String>, Diagnostic> {
    let failed = |error| io_error("ask git what is staged", &error);
    let listing = run(root, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
    Ok(listing.map_err(failed)?.split_terminator('\0').map(str::to_owned).collect())
}
