//! Finds people's text in a file that has lost a mark, or that git has left with a conflict.
//!
//! Nothing here guesses. If generated and hand-written text cannot be told apart, the result is
//! `None`, and a person has to mend the file.

use std::collections::BTreeSet;

use crate::marks::{self, Parts};
use crate::text::{has_digest, lines, normalized};

/// How many lines are tried as the position of a lost header. Each try hashes the rest of the file.
const MAX_HEAD_LINES: usize = 200;

/// What people wrote above and below the generated text, with Unix line ends.
pub(crate) struct Additions {
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

impl Additions {
    /// Finds the additions in a damaged marked file, whose generated text should be `generated`.
    pub fn of(file: &[u8], generated: &[u8]) -> Option<Self> {
        let file = normalized(file);
        let Some([ours, theirs]) = sides(&file) else { return Self::of_side(&file, generated) };
        let (ours, theirs) = (Self::of_side(&ours, generated)?, Self::of_side(&theirs, generated)?);
        Some(Self { head: fuller(ours.head, theirs.head)?, tail: fuller(ours.tail, theirs.tail)? })
    }

    pub fn is_empty(&self) -> bool {
        self.head.trim_ascii().is_empty() && self.tail.trim_ascii().is_empty()
    }

    fn of_side(file: &[u8], generated: &[u8]) -> Option<Self> {
        let (shebang, body) = marks::split_shebang(generated);
        let join = |head: [&[u8]; 2], tail: [&[u8]; 2]| {
            Some(Self { head: head.concat(), tail: tail.concat() })
        };
        match Parts::of(file) {
            Some(parts) if parts.digest.is_some() => {
                // People's text can lie between two end marks, or two headers, of a merge.
                let known: BTreeSet<&[u8]> = lines(body).collect();
                let is_certain = parts.is_intact()
                    || !lines(parts.body).any(marks::is_mark)
                    || lines(parts.body).all(|line| marks::is_mark(line) || known.contains(line));
                join([parts.head, b""], [b"", parts.tail]).filter(|_| is_certain)
            }
            Some(parts) => {
                let (above, below) = around(parts.body, body)?;
                join([parts.head, above], [below, b""])
            }
            None => {
                let (text, digest, tail) = marks::split_at_end_mark(file);
                let (own_shebang, text) = marks::split_shebang(text);
                if !own_shebang.is_empty() && own_shebang != shebang {
                    return None;
                }
                let (above, below) = around(text, body)
                    .or_else(|| Some((above(own_shebang, text, digest?)?, b"")))?;
                join([above, b""], [below, tail])
            }
        }
    }
}

/// The text above and below `generated` in `text`. Both are empty if `text` is only a part of it.
fn around<'a>(text: &'a [u8], generated: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut starts = marks::numbered(text).map(|(start, _)| start);
    match starts.find(|start| !generated.is_empty() && text[*start..].starts_with(generated)) {
        Some(start) => Some((&text[..start], &text[start + generated.len()..])),
        None => is_within(text, generated).then_some((b"", b"")),
    }
}

/// What `text` has above the generated text that had this digest.
fn above<'a>(shebang: &[u8], text: &'a [u8], digest: &str) -> Option<&'a [u8]> {
    let mut starts = marks::numbered(text).map(|(start, _)| start).take(MAX_HEAD_LINES);
    let start = starts.find(|start| has_digest(&[shebang, &text[*start..]].concat(), digest))?;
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

/// The file as each side of a git merge has it. `None` unless it has whole conflicts.
pub(crate) fn sides(file: &[u8]) -> Option<[Vec<u8>; 2]> {
    #[derive(Clone, Copy, PartialEq)]
    enum Within {
        Both,
        Ours,
        Base,
        Theirs,
    }
    let is_marker = |line: &[u8], sign: u8| {
        let word = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        word.len() >= 7 && word.iter().all(|byte| *byte == sign)
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let (mut within, mut has_conflict) = (Within::Both, false);
    for line in lines(file) {
        match within {
            Within::Both if is_marker(line, b'<') => within = Within::Ours,
            Within::Ours if is_marker(line, b'|') => within = Within::Base,
            Within::Ours | Within::Base if is_marker(line, b'=') => within = Within::Theirs,
            Within::Theirs if is_marker(line, b'>') => {
                (within, has_conflict) = (Within::Both, true)
            }
            Within::Both => [&mut ours, &mut theirs].into_iter().for_each(|it| it.extend(line)),
            Within::Ours => ours.extend(line),
            Within::Theirs => theirs.extend(line),
            Within::Base => {}
        }
    }
    (has_conflict && within == Within::Both).then_some([ours, theirs])
}
