//! Applying a unified diff as Bazel's built-in patcher does.
//!
//! A hunk may have moved, line ends are not compared, and up to two lines of context at each end
//! may differ. The libraries for diffs allow only the first of these.

mod parse;

use std::fs;
use std::ops::Range;

use self::parse::{Hunk, Origin, Section, Side};
use crate::{Error, Folder, is_executable};

const MAX_FUZZ: usize = 2;

/// What one section of a diff did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patched {
    /// Where the section is in the diff.
    pub bytes: Range<usize>,
    pub written: Option<String>,
    pub removed: Option<String>,
    /// Whether a strict tool such as `git apply` takes this section too, with the same result.
    pub exact: bool,
}

/// Applies `diff` in `folder`, without the first `strip` segments of its file names.
pub fn apply_patch(folder: &Folder, diff: &[u8], strip: usize) -> Result<Vec<Patched>, Error> {
    parse::parse(diff, strip)?.iter().map(|section| apply(folder, section, diff)).collect()
}

/// The files that `diff` reads, writes or removes.
pub fn patched_files(diff: &[u8], strip: usize) -> Result<Vec<String>, Error> {
    let sections = parse::parse(diff, strip)?;
    Ok(sections.into_iter().flat_map(|section| [section.old, section.new]).flatten().collect())
}

/// Like [`apply_patch`], but passes over the sections that are not about `file`.
pub fn apply_patch_to(folder: &Folder, diff: &[u8], strip: usize, file: &str) -> Result<(), Error> {
    let sections = parse::parse(diff, strip)?;
    let mut about = sections.iter().filter(|section| section.new.as_deref() == Some(file));
    about.try_for_each(|section| apply(folder, section, diff).map(drop))
}

fn apply(folder: &Folder, section: &Section<'_>, diff: &[u8]) -> Result<Patched, Error> {
    let error = |line, problem| Error::Patch { line, problem };
    let names = || [&section.old, &section.new].into_iter().flatten();
    let Some(name) = names().next() else {
        return Err(error(section.line, "there is no file name; is the strip count right?".into()));
    };
    // With two names and no rename, as in `diff x.orig x`, the one that exists is meant.
    let mut source = None;
    for name in names().filter(|_| section.old.is_some()) {
        let absolute = folder.locate(name)?;
        if source.is_none() && absolute.is_file() {
            source = Some((name, absolute));
        }
    }
    let only_adds = section.hunks.iter().flat_map(|h| &h.lines).all(|(side, _)| *side == Side::New);
    if source.is_none() && section.old.is_some() && (!only_adds || section.hunks.is_empty()) {
        let problem = format!("there is no file '{name}' to patch; is the strip count right?");
        return Err(error(section.line, problem));
    }
    let (before, was_executable) = match &source {
        Some((_, absolute)) => (
            fs::read(absolute).map_err(Error::io("read", absolute))?,
            absolute.metadata().is_ok_and(|metadata| is_executable(&metadata)),
        ),
        None => (Vec::new(), false),
    };
    let (after, hunks_exact) = apply_hunks(&lines(&before), &section.hunks)
        .map_err(|line| error(line, format!("this hunk does not match '{name}'")))?;

    let source_name = source.as_ref().map(|(name, _)| *name);
    let written = section.new.as_ref().map(|new| match section.origin {
        Some(_) => new,
        None => source_name.unwrap_or(new),
    });
    let removed =
        source_name.filter(|name| written != Some(*name) && section.origin != Some(Origin::Copied));
    let plain_names = match (&section.old, &section.new) {
        (Some(old), Some(new)) => source.is_some() && (old == new || section.origin.is_some()),
        (None, Some(new)) => !folder.locate(new)?.exists(),
        _ => true,
    };
    let text = &diff[section.bytes.clone()];
    let exact = hunks_exact
        && plain_names
        && text.ends_with(b"\n")
        && !text.contains(&b'\r')
        && !source.as_ref().is_some_and(|(_, absolute)| absolute.is_symlink());
    if let Some(name) = removed {
        folder.delete(name)?;
    }
    if let Some(name) = written {
        folder.write(name, after.as_slice(), section.executable.unwrap_or(was_executable))?;
    }
    let (written, removed) = (written.cloned(), removed.cloned());
    Ok(Patched { bytes: section.bytes.clone(), written, removed, exact })
}

/// The new text and whether every hunk matched to the byte, or the line of one that does not fit.
fn apply_hunks(file: &[&[u8]], hunks: &[Hunk<'_>]) -> Result<(Vec<u8>, bool), usize> {
    let mut result: Vec<&[u8]> = Vec::new();
    let (mut done, mut drift, mut exact) = (0, 0, true);
    for hunk in hunks {
        let context = |(side, _): &&(Side, &[u8])| *side == Side::Both;
        let leading = hunk.lines.iter().take_while(context).count();
        let trailing = hunk.lines[leading..].iter().rev().take_while(context).count();
        let placed = (0..=MAX_FUZZ).find_map(|fuzz| {
            let skipped = fuzz.min(leading);
            let lines = &hunk.lines[skipped..hunk.lines.len() - fuzz.min(trailing)];
            let old: Vec<&[u8]> =
                lines.iter().filter(|(side, _)| *side != Side::New).map(|line| line.1).collect();
            let said = hunk.start.saturating_add(skipped);
            let at = find(file, &old, done, said.saturating_add_signed(drift))?;
            (fuzz == 0 || !old.is_empty()).then_some((fuzz, lines, old, said, at))
        });
        let (fuzz, lines, old, said, at) = placed.ok_or(hunk.line)?;
        // Strict tools take missing context to mean that the hunk is at that end of the file.
        let anchored =
            (hunk.start > 0 || at == 0) && (trailing > 0 || at + old.len() == file.len());
        exact &= fuzz == 0 && anchored && file[at..at + old.len()] == old[..];
        result.extend(&file[done..at]);
        (done, drift) = (at, at.wrapping_sub(said).cast_signed());
        for (side, text) in lines {
            match side {
                Side::Both => result.push(file[done]),
                Side::New => result.push(text),
                Side::Old => {}
            }
            done += usize::from(*side != Side::New);
        }
    }
    result.extend(&file[done..]);

    // Bazel rewrites the whole file with plain line ends.
    let mut text = Vec::new();
    for (index, line) in result.iter().enumerate() {
        let bare = if hunks.is_empty() { line } else { without_end(line) };
        text.extend(bare);
        if !hunks.is_empty() && (bare.len() < line.len() || index + 1 < result.len()) {
            text.push(b'\n');
        }
    }
    Ok((text, exact))
}

/// The index of the occurrence of `old` in `file` that is nearest to `near`, and not before `from`.
fn find(file: &[&[u8]], old: &[&[u8]], from: usize, near: usize) -> Option<usize> {
    let fits =
        |&at: &usize| old.iter().zip(&file[at..]).all(|(a, b)| without_end(a) == without_end(b));
    (from..=file.len().checked_sub(old.len())?).filter(fits).min_by_key(|at| at.abs_diff(near))
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn without_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
