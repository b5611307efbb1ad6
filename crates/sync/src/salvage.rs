//! Finds people's text in a file that has lost a mark, or that git has left with a conflict.
//!
//! Nothing here guesses. If generated and hand-written text cannot be told apart, the result is
//! `None`, and a person has to mend the file.

use std::collections::BTreeSet;

use crate::marks::{self, EndMark, Parts};
use crate::text::{lines, normalized};
use crate::unmerged::{self, sides};
use crate::written::{Written, lines_as_pieces};

/// How many lines are tried as the position of a lost header. Each try hashes the rest of the file.
const MAX_HEAD_LINES: usize = 200;

/// What people wrote above and below the generated text, with Unix line ends.
pub(crate) struct Additions {
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

impl Additions {
    /// Finds the additions in a damaged marked file, whose generated text should be `generated`.
    pub fn of(file: &[u8], written: &Written, generated: &[u8]) -> Option<Self> {
        let (file, of_side) = (normalized(file), |it: &[u8]| Self::of_side(it, written, generated));
        let Some([ours, theirs]) = sides(&file) else { return of_side(&file) };
        Some(of_side(&ours)?.and(of_side(&theirs)?))
    }

    /// Finds the additions in a file whose conflicts reach across a mark. `None` unless each side
    /// has both marks, and only lines of ours between them.
    pub fn of_merge(file: &[u8], written: &Written, generated: &[u8]) -> Option<Self> {
        let [ours, theirs] = sides(&normalized(file))?.map(|side| {
            let parts = Parts::knowing(&side, written).filter(|parts| parts.end.is_some())?;
            let is_ours = parts.is_intact(written)
                || unmerged::has_only_our_lines(&parts.generated(), written, generated);
            is_ours.then(|| Self { head: parts.head.to_vec(), tail: parts.tail.to_vec() })
        });
        Some(ours?.and(theirs?))
    }

    /// The additions of both sides of a merge. Where they disagree, the conflict stays for people.
    fn and(self, theirs: Self) -> Self {
        let both = |ours: Vec<u8>, theirs: Vec<u8>| {
            let conflict = unmerged::conflict(&ours, &theirs);
            fuller(ours, theirs).unwrap_or(conflict)
        };
        Self { head: both(self.head, theirs.head), tail: both(self.tail, theirs.tail) }
    }

    pub fn is_empty(&self) -> bool {
        self.head.trim_ascii().is_empty() && self.tail.trim_ascii().is_empty()
    }

    fn of_side(file: &[u8], written: &Written, generated: &[u8]) -> Option<Self> {
        let (shebang, body) = marks::split_shebang(generated);
        let join = |head: [&[u8]; 2], tail: [&[u8]; 2]| {
            Some(Self { head: head.concat(), tail: tail.concat() })
        };
        match Parts::knowing(file, written) {
            Some(parts) if parts.end.is_some() => {
                // People's text can lie between two end marks, or two headers, of a merge.
                let known: BTreeSet<&[u8]> = lines(body).collect();
                let is_certain = parts.is_intact(written)
                    || !lines(parts.body).any(marks::is_mark)
                        && !may_hold_a_tail(&parts, written, generated)
                    || lines(parts.body).all(|line| marks::is_mark(line) || known.contains(line));
                join([parts.head, b""], [b"", parts.tail]).filter(|_| is_certain)
            }
            Some(parts) => {
                let (above, below) = around(parts.body, body)?;
                join([parts.head, above], [below, b""])
            }
            None => {
                let (text, end, tail) = marks::split_at_end_mark(file);
                let (own_shebang, text) = marks::split_shebang(text);
                if !own_shebang.is_empty() && own_shebang != shebang {
                    return None;
                }
                let (above, below) = around(text, body)
                    .or_else(|| Some((above(own_shebang, text, end?, written)?, b"")))?;
                join([above, b""], [below, tail])
            }
        }
    }
}

/// Whether people's text may have ended up above the end mark, as when a merge that was settled by
/// hand kept only the second of two marks. Changed lines and single new ones count as edits.
fn may_hold_a_tail(parts: &Parts, written: &Written, generated: &[u8]) -> bool {
    let (text, now) = (parts.generated(), Written::new(generated, lines_as_pieces(generated)));
    let (old, new) = (written.pieces(), now.pieces());
    let is_ours = |line: &[u8]| old.has(line) || new.has(line);
    let found: Vec<&[u8]> = lines_as_pieces(&text).collect();
    // Version 1 and support files have no fingerprints.
    let replaced = if written.pieces.is_empty() { &new } else { &old }.missing_from(&found);
    let has_a_new_block = found.split(|line| is_ours(line)).any(|it| it.len() > replaced.max(1));

    // The whole text is followed by people's lines, and then by some of it once more.
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let ends = marks::numbered(&text)
        .filter(|(_, line)| !is_blank(line))
        .take_while(|(_, line)| is_ours(line.trim_ascii()));
    let (whole, rest) = text.split_at(ends.last().map_or(0, |(start, line)| start + line.len()));
    let is_repeated =
        (written.has_text(whole) || now.has_text(whole)) && lines_as_pieces(rest).any(is_ours);
    has_a_new_block || is_repeated
}

/// The text above and below `generated` in `text`. Both are empty if `text` is only a part of it.
fn around<'a>(text: &'a [u8], generated: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut starts = marks::numbered(text).map(|(start, _)| start);
    match starts.find(|start| !generated.is_empty() && text[*start..].starts_with(generated)) {
        Some(start) => Some((&text[..start], &text[start + generated.len()..])),
        None => is_within(text, generated).then_some((b"", b"")),
    }
}

/// What `text` has above the generated text that `end` closes.
fn above<'a>(shebang: &[u8], text: &'a [u8], end: EndMark, written: &Written) -> Option<&'a [u8]> {
    let mut starts = marks::numbered(text).map(|(start, _)| start).take(MAX_HEAD_LINES);
    let start = starts.find(|start| end.closes(&[shebang, &text[*start..]].concat(), written))?;
    Some(&text[..start])
}

/// Whether `whole` has every line of `part` that is not blank, in the same order.
pub(crate) fn is_within(part: &[u8], whole: &[u8]) -> bool {
    let mut whole = lines(whole).map(<[u8]>::trim_ascii);
    let mut part = lines(part).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    part.all(|line| whole.any(|other| other == line))
}

/// Whichever of two texts contains every line of the other, if either does.
pub(crate) fn fuller(a: Vec<u8>, b: Vec<u8>) -> Option<Vec<u8>> {
    if is_within(&b, &a) { Some(a) } else { is_within(&a, &b).then_some(b) }
}
