//! Reads the names in git's index, whose format is in `gitformat-index(5)`.
//!
//! Asking git would need the program, would fail in a checkout that another user owns, and would
//! hide from the recorder which files the answer depends on.

use camino::{Utf8Path, Utf8PathBuf};

use crate::bazelrc::file::Read;

/// The sizes of an object's name under SHA-1 and SHA-256.
const HASH_SIZES: [usize; 2] = [20, 32];
/// The times, the mode and the other numbers with which an entry begins.
const STAT_SIZE: usize = 40;

/// Whether git tracks `file`. `None` if it has an index that cannot be understood.
pub(super) fn tracks(root: &Utf8Path, file: &str, read: Read) -> Option<bool> {
    let Some((top, folder, index)) = root.ancestors().find_map(|top| find_index(top, read)) else {
        return Some(false);
    };
    let wanted = root.join(file);
    let wanted = Vec::from_iter(wanted.strip_prefix(top).ok()?).join("/").into_bytes();
    HASH_SIZES.into_iter().find_map(|hash_size| {
        let (mut names, shared) = parse(&index, hash_size)?;
        if let Some(shared) = shared {
            let hex: String = shared.iter().map(|byte| format!("{byte:02x}")).collect();
            let shared = read(&folder.join(format!("sharedindex.{hex}")))?;
            names.extend(parse(&shared, hash_size)?.0);
        }
        Some(names.contains(&wanted))
    })
}

/// Git's folder and the index in it, if `top` is the root of a checkout.
fn find_index<'a>(top: &'a Utf8Path, read: Read) -> Option<(&'a Utf8Path, Utf8PathBuf, Vec<u8>)> {
    // In a linked work tree or a submodule, `.git` is a file that names the folder.
    let pointer = read(&top.join(".git")).and_then(|bytes| String::from_utf8(bytes).ok());
    let named = pointer.as_deref().and_then(|text| text.strip_prefix("gitdir:"));
    let folder = top.join(named.map_or(".git", str::trim));
    let index = read(&folder.join("index"))?;
    Some((top, folder, index))
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    bytes.split_off(..count)
}

fn number(bytes: &mut &[u8], size: usize) -> Option<usize> {
    Some(take(bytes, size)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

/// The names of the entries, and the hash of the shared index if this is a split one.
type Contents<'a> = (Vec<Vec<u8>>, Option<&'a [u8]>);

fn parse(index: &[u8], hash_size: usize) -> Option<Contents<'_>> {
    let rest = &mut index.get(..index.len().checked_sub(hash_size)?)?.strip_prefix(b"DIRC")?;
    let (version, count) = (number(rest, 4)?, number(rest, 4)?);
    let (mut names, mut name) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let before = rest.len();
        take(rest, STAT_SIZE + hash_size)?;
        let flags = number(rest, 2)?;
        take(rest, if flags & 0x4000 == 0 { 0 } else { 2 })?;
        // Version 4 says how much of the previous name to drop, and then what to add.
        let dropped = if version == 4 { varying_number(rest)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend(take(rest, memchr::memchr(0, rest)?)?);
        take(rest, if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 })?;
        (flags & 0xfff == name.len().min(0xfff)).then_some(())?;
        names.push(name.clone());
    }
    let mut shared = None;
    while !rest.is_empty() {
        let (signature, size) = (take(rest, 4)?, number(rest, 4)?);
        let extension = take(rest, size)?;
        if signature == b"link" {
            shared = extension.get(..hash_size).filter(|hash| hash.iter().any(|byte| *byte != 0));
        }
    }
    Some((names, shared))
}

fn varying_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut sum = 0_usize;
    loop {
        let byte = number(bytes, 1)?;
        sum |= byte & 0x7f;
        if byte & 0x80 == 0 {
            return Some(sum);
        }
        sum = sum.checked_add(1)?.checked_mul(0x80)?;
    }
}
