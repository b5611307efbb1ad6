//! Line ends, digests and diffs.

use std::borrow::Cow;

use similar::TextDiff;

/// `bytes` with Unix line ends.
pub fn normalized(bytes: &[u8]) -> Cow<'_, [u8]> {
    if !bytes.contains(&b'\r') {
        return Cow::Borrowed(bytes);
    }
    let parts = lines(bytes).flat_map(|line| match line.strip_suffix(b"\r\n") {
        Some(text) => [text, b"\n"],
        None => [line, b""],
    });
    Cow::Owned(parts.collect::<Vec<_>>().concat())
}

/// Each line with its end.
pub(crate) fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

/// Whether `found` is `written`, perhaps after a checkout on Windows.
pub(crate) fn is_same(found: &[u8], written: &[u8]) -> bool {
    found == written || normalized(found) == written
}

/// Whether `found` is what had this digest, perhaps after a checkout on Windows.
pub(crate) fn has_digest(found: &[u8], expected: &str) -> bool {
    digest(found) == expected || digest(&normalized(found)) == expected
}

/// Gives `text` the line ends of the file that it replaces. Text with its own carriage returns
/// stays as it is, since the conversion could not be undone. So does a script, which would not
/// start.
pub(crate) fn with_line_ends_of(file: &[u8], text: Vec<u8>) -> Vec<u8> {
    // A `#!` line above the header is generated text, which may end as it likes.
    let first = lines(file).find(|line| !line.starts_with(b"#!"));
    let windows = first.is_some_and(|line| line.ends_with(b"\r\n"));
    if !windows || text.contains(&b'\r') || text.starts_with(b"#!/") {
        return text;
    }
    text.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

/// 64 bits of BLAKE3 in hex: enough to notice an edit, and short enough for a comment.
pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}

/// A diff in git's style that ignores line ends. `None` is a file that does not exist.
pub fn unified_diff(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let name = |side: &str, bytes: Option<&[u8]>| match bytes {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old_name, new_name) = (name("a", before), name("b", after));
    let [old, new] = [before, after].map(|bytes| normalized(bytes.unwrap_or_default()));
    if old.contains(&0) || new.contains(&0) {
        return format!("Binary files {old_name} and {new_name} differ\n");
    }
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    TextDiff::from_lines(&*old, &*new).unified_diff().header(&old_name, &new_name).to_string()
}

/// Where in `generated` the line of `found` with this index begins. `None` if it is not generated.
pub fn generated_offset(found: &[u8], index: usize, generated: &[u8]) -> Option<usize> {
    let found = normalized(found);
    let [found, ours] = [&*found, generated].map(|text| Vec::from_iter(lines(text)));
    let [old, new] =
        [&found, &ours].map(|it| Vec::from_iter(it.iter().map(|it| it.trim_ascii_end())));
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let operation = operations.iter().find(|it| it.old_range().contains(&index))?;
    let at = operation.new_range().start + index - operation.old_range().start;
    (operation.tag() == similar::DiffTag::Equal).then(|| ours[..at].iter().map(|it| it.len()).sum())
}

/// The first line, from 1, in which two texts differ.
pub(crate) fn first_difference(a: &[u8], b: &[u8]) -> usize {
    let (a, b) = (normalized(a), normalized(b));
    let shared = lines(&a).zip(lines(&b)).take_while(|(a, b)| a == b).count();
    (shared + 1).min(lines(&a).count()).max(1)
}
