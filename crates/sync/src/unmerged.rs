//! Reads the conflict markers that git leaves in a file.

use crate::text::lines;
use crate::written::{Written, lines_as_pieces};

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Both,
    Ours,
    Base,
    Theirs,
}

/// The text as each side has it, and how many conflicts it has. `None` if a conflict is not whole.
fn split(text: &[u8]) -> Option<([Vec<u8>; 2], usize)> {
    let is_marker = |line: &[u8], sign: u8| {
        let word = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        word.len() >= 7 && word.iter().all(|byte| *byte == sign)
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let (mut within, mut conflicts) = (Within::Both, 0);
    for line in lines(text) {
        match within {
            Within::Both if is_marker(line, b'<') => within = Within::Ours,
            Within::Ours if is_marker(line, b'|') => within = Within::Base,
            Within::Ours | Within::Base if is_marker(line, b'=') => within = Within::Theirs,
            Within::Theirs if is_marker(line, b'>') => {
                (within, conflicts) = (Within::Both, conflicts + 1)
            }
            Within::Both => [&mut ours, &mut theirs].into_iter().for_each(|it| it.extend(line)),
            Within::Ours => ours.extend(line),
            Within::Theirs => theirs.extend(line),
            Within::Base => {}
        }
    }
    (within == Within::Both).then_some(([ours, theirs], conflicts))
}

/// The text as each side of a git merge has it. `None` unless it has whole conflicts.
pub fn sides(text: &[u8]) -> Option<[Vec<u8>; 2]> {
    bstr::ByteSlice::find(text, "<<<<<<<")?;
    split(text).filter(|(_, conflicts)| *conflicts > 0).map(|(sides, _)| sides)
}

/// Whether each conflict that begins in `text` also ends in it.
pub(crate) fn is_closed(text: &[u8]) -> bool {
    split(text).is_some()
}

/// Whether each line of `text` is one that we wrote, or that we write `now`.
pub(crate) fn has_only_our_lines(text: &[u8], written: &Written, now: &[u8]) -> bool {
    let (pieces, now) = (written.pieces(), unbazel_ir::FastSet::from_iter(lines_as_pieces(now)));
    lines_as_pieces(text).all(|line| now.contains(line) || pieces.has(line))
}

/// Whether a merge made `text` out of generated text alone, with or without conflicts.
pub(crate) fn is_merge_of_ours(text: &[u8], written: &Written, now: &[u8]) -> bool {
    match sides(text) {
        Some(sides) => sides.iter().all(|side| has_only_our_lines(side, written, now)),
        None => written.is_merged() && has_only_our_lines(text, written, now),
    }
}

/// Two texts as one, with a conflict around the lines in which they differ.
pub(crate) fn conflict(ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let [ours, theirs] = [ours, theirs].map(|text| Vec::from_iter(lines(text)));
    let above = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let pairs = ours[above..].iter().rev().zip(theirs[above..].iter().rev());
    let below = pairs.take_while(|(a, b)| a == b).count();
    let own =
        |side: &[&[u8]]| crate::marks::ended(&side[above..side.len() - below].concat()).to_vec();
    let pieces: [&[u8]; 7] = [
        &ours[..above].concat(),
        b"<<<<<<< ours\n",
        &own(&ours),
        b"=======\n",
        &own(&theirs),
        b">>>>>>> theirs\n",
        &ours[ours.len() - below..].concat(),
    ];
    pieces.concat()
}
