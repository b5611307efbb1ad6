//! What becomes of one file, given what is on disk and what we last wrote there.

use std::borrow::Cow;

use unbazel_ir::{FastSet, OutputFile, Ownership};

use crate::conflict::Conflict;
use crate::marks::{self, EndMark, Parts};
use crate::record::{Base, Proof};
use crate::salvage::{self, Additions};
use crate::text::{is_same, lines, normalized, with_line_ends_of};
use crate::written::{Written, lines_as_pieces};
use crate::{toml, unmerged};

#[derive(Clone)]
pub(crate) struct Revision {
    /// The file to have, with people's additions. Equal to the one on disk if nothing changes.
    pub contents: Vec<u8>,
    pub conflict: Option<Conflict>,
}

const EDITED: &str = "its generated text was edited";
const NO_HEADER: &str = "its header is missing";
const UNMERGED: &str =
    "it has the conflict markers of a git merge, and text that unbazel did not write";

/// The file as it is first written.
pub(crate) fn fresh(file: &OutputFile) -> Vec<u8> {
    match file.ownership {
        Ownership::Marked(leader) => marks::marked(leader, b"", &marks::ended(&file.contents)),
        Ownership::Toml => marks::toml(b"", &file.contents),
        Ownership::Verbatim | Ownership::Offered => file.contents.clone(),
    }
}

/// Updates the contents `found` to `file`. `last` identifies what the previous run wrote there.
pub(crate) fn revise(file: &OutputFile, found: &[u8], last: &Proof) -> Revision {
    let anew = fresh(file);
    // Nearly every file is just as it would be written.
    if found == anew {
        return Revision { contents: anew, conflict: None };
    }
    match (file.ownership, last) {
        (Ownership::Marked(leader), Proof::Marks(written)) => marked(leader, file, found, written),
        (Ownership::Toml, Proof::Generated(base)) => {
            merged(base, found, &String::from_utf8_lossy(&file.contents))
        }
        _ if last.written().is_only(&anew) && is_same(found, &anew) => {
            Revision { contents: found.to_vec(), conflict: None }
        }
        (_, Proof::Digest(written)) if unmerged::is_merge_of_ours(found, written, &anew) => {
            Revision { contents: anew, conflict: None }
        }
        _ => {
            let conflict = match state(found, last) {
                State::AsWritten => None,
                State::Edited => Some(Conflict::edit(EDITED)),
                State::Extended => Some(Conflict::loss("it can no longer hold your additions")),
            };
            Revision { contents: anew, conflict }
        }
    }
}

fn marked(leader: &str, file: &OutputFile, found: &[u8], written: &Written) -> Revision {
    let generated = marks::ended(&file.contents);
    let with_head = |head: &[u8]| marks::marked(leader, head, &generated);
    let (parts, is_unmerged) = (Parts::knowing(found, written), unmerged::sides(found).is_some());
    if let Some(parts) = parts.as_ref().filter(|parts| parts.end.is_some()) {
        let text = parts.generated();
        let is_right = is_same(&text, &generated);
        let reaches_across_a_mark = is_unmerged
            && (lines(parts.tail).any(marks::is_mark)
                || ![parts.head, &text].into_iter().all(unmerged::is_closed));
        let is_ours = || {
            is_right
                || parts.is_intact(written)
                || unmerged::is_merge_of_ours(&text, written, &generated)
        };
        if !reaches_across_a_mark && is_ours() {
            // Carriage returns that we wrote ourselves are not those of a checkout on Windows.
            let is_exact = text == *generated || is_right && !written.is_only(&text);
            let contents = if is_exact && parts.end == Some(EndMark::Plain) {
                found.to_vec()
            } else {
                [&with_line_ends_of(found, with_head(&normalized(parts.head))), parts.tail].concat()
            };
            return Revision { contents, conflict: None };
        }
    }
    if let Some(Additions { head, tail }) = Additions::of_merge(found, written, &generated) {
        let contents = with_line_ends_of(found, [with_head(&head), tail].concat());
        return Revision { contents, conflict: None };
    }
    let problem = match parts {
        _ if is_unmerged => UNMERGED,
        None => NO_HEADER,
        Some(Parts { end: None, .. }) => "its end mark is missing",
        Some(_) => EDITED,
    };
    let (contents, conflict) = match Additions::of(found, written, &generated) {
        Some(Additions { head, tail }) => {
            ([with_head(&head), tail].concat(), Conflict::edit(problem))
        }
        None => (with_head(b""), Conflict::loss(problem)),
    };
    Revision { contents: with_line_ends_of(found, contents), conflict: Some(conflict) }
}

/// The sides of a TOML file that git has left with conflicts.
fn toml_sides(file: &[u8]) -> Option<[Vec<u8>; 2]> {
    unmerged::sides(file).filter(|_| toml::parse(file).is_err())
}

/// What we generated in the TOML file `found`, or in its first side if it has conflicts.
pub(crate) fn base_of(written: &Written, found: &[u8], now: &[u8]) -> String {
    let whole = normalized(found);
    let (side, now) = match toml_sides(&whole) {
        Some([ours, _]) => (ours.into(), &[][..]),
        None => (whole, now),
    };
    toml::recall(written, marks::split_toml(&side).1, &String::from_utf8_lossy(now))
}

/// A TOML file without the conflicts of a merge, if they can be settled. Any other stays as it is.
pub(crate) fn settled<'a>(found: &'a [u8], last: &Proof) -> Cow<'a, [u8]> {
    let Proof::Generated(base) = last else { return found.into() };
    match toml_sides(found).map(|_| merged(base, found, &base.text)) {
        Some(Revision { contents, conflict: None }) => contents.into(),
        _ => found.into(),
    }
}

/// A TOML file with our text `new` in place of `base`.
fn merged(base: &Base, found: &[u8], new: &str) -> Revision {
    let Some(sides) = toml_sides(&normalized(found)) else {
        return merged_side(&base.text, found, new);
    };
    let [ours, theirs] = sides.map(|it| merged_side(&base_of(&base.written, &it, b""), &it, new));
    let conflicts = || ours.conflict.iter().chain(&theirs.conflict);
    let (contents, conflict) = match united(&ours.contents, &theirs.contents, new) {
        Some(contents) if conflicts().all(|it| !it.loses_text) => {
            (contents, conflicts().next().map(|_| Conflict::edit(UNMERGED)))
        }
        _ => (marks::toml(b"", new.as_bytes()), Some(Conflict::loss(UNMERGED))),
    };
    Revision { contents: with_line_ends_of(found, contents), conflict }
}

/// One TOML file with the additions that two have to the text `new`. `None` if they disagree.
fn united(ours: &[u8], theirs: &[u8], new: &str) -> Option<Vec<u8>> {
    salvage::fuller(ours.to_vec(), theirs.to_vec()).or_else(|| {
        let [(our_head, our_body), (their_head, their_body)] =
            [ours, theirs].map(marks::split_toml);
        let merged = toml::merge(new, our_body, &String::from_utf8_lossy(their_body));
        let head = salvage::fuller(our_head.to_vec(), their_head.to_vec())?;
        let both = marks::toml(&head, merged.text.as_bytes());
        let known: FastSet<_> =
            [&both, new.as_bytes()].into_iter().flat_map(lines_as_pieces).collect();
        let is_whole =
            [ours, theirs].into_iter().flat_map(lines_as_pieces).all(|it| known.contains(it));
        (is_whole && merged.conflict.is_none()).then_some(both)
    })
}

fn merged_side(base: &str, found: &[u8], new: &str) -> Revision {
    let whole = normalized(found);
    let parts = Parts::of(&whole);
    let (head, body) = marks::split_toml(&whole);
    let toml::Merged { text, conflict } = toml::merge(base, body, new);
    if parts.is_some() && text.as_bytes() == body {
        return Revision { contents: found.to_vec(), conflict: None };
    }
    Revision {
        contents: with_line_ends_of(found, marks::toml(head, text.as_bytes())),
        conflict: conflict.or_else(|| parts.is_none().then(|| Conflict::edit(NO_HEADER))),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    AsWritten,
    /// Only generated text was changed.
    Edited,
    /// The file has, or may have, hand-written text that its header promises to keep.
    Extended,
}

pub(crate) fn state(found: &[u8], last: &Proof) -> State {
    let found = settled(found, last);
    let is_ours = |text: &[u8]| unmerged::is_merge_of_ours(text, last.written(), b"");
    match (last, Parts::knowing(&found, last.written())) {
        (Proof::Digest(it), _) if it.has_text(&found) || is_ours(&found) => State::AsWritten,
        (Proof::Digest(_), _) => State::Edited,
        (_, None) => State::Extended,
        (_, Some(parts)) if parts.has_additions() => State::Extended,
        (Proof::Marks(it), Some(parts)) if parts.is_intact(it) || is_ours(&parts.generated()) => {
            State::AsWritten
        }
        (Proof::Marks(it), _) if Additions::of(&found, it, b"").is_some_and(|it| it.is_empty()) => {
            State::Edited
        }
        (Proof::Generated(base), Some(parts)) if is_same(parts.body, base.text.as_bytes()) => {
            State::AsWritten
        }
        _ => State::Extended,
    }
}
