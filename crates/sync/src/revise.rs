//! What becomes of one file, given what is on disk and what we last wrote there.

use unbazel_ir::{OutputFile, Ownership};

use crate::conflict::Conflict;
use crate::manifest::Proof;
use crate::marks::{self, Parts};
use crate::salvage::{self, Additions};
use crate::text::{digest, has_digest, is_same, lines, normalized, with_line_ends_of};
use crate::toml;

#[derive(Clone)]
pub(crate) struct Revision {
    /// The file to have, with people's additions. Equal to the one on disk if nothing changes.
    pub contents: Vec<u8>,
    pub conflict: Option<Conflict>,
}

const EDITED: &str = "its generated text was edited";
const NO_HEADER: &str = "its header is missing";
const UNMERGED: &str = "it has the conflict markers of a git merge";

pub(crate) fn proof(file: &OutputFile) -> Proof {
    match file.ownership {
        Ownership::Marked(_) => Proof::Marks,
        Ownership::Toml => Proof::Generated(String::from_utf8_lossy(&file.contents).into_owned()),
        Ownership::Verbatim | Ownership::Offered => Proof::Digest(digest(&file.contents)),
    }
}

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
    let (anew, is_current) = (fresh(file), *last == proof(file));
    // Nearly every file is just as it would be written.
    if found == anew && is_current {
        return Revision { contents: anew, conflict: None };
    }
    match (file.ownership, last) {
        (Ownership::Marked(leader), Proof::Marks) => marked(leader, file, found),
        (Ownership::Toml, Proof::Generated(base)) => {
            merged(base, found, &String::from_utf8_lossy(&file.contents))
        }
        _ if found == anew || is_current && is_same(found, &anew) => {
            Revision { contents: found.to_vec(), conflict: None }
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

fn marked(leader: &str, file: &OutputFile, found: &[u8]) -> Revision {
    let generated = marks::ended(&file.contents);
    let with_head = |head: &[u8]| marks::marked(leader, head, &generated);
    let (parts, is_unmerged) = (Parts::of(found), salvage::sides(found).is_some());
    if let Some(parts) = parts.as_ref().filter(|parts| parts.digest.is_some()) {
        // After a merge the text may be right and only the digest wrong.
        let is_right = is_same(&parts.generated(), &generated);
        // A conflict around both marks has a whole file on each of its sides.
        let is_doubled = is_unmerged && lines(parts.tail).any(marks::is_mark);
        if !is_doubled && (is_right || parts.is_intact()) {
            let contents = if is_right && parts.digest == Some(&digest(&generated)) {
                found.to_vec()
            } else {
                [&with_line_ends_of(found, with_head(&normalized(parts.head))), parts.tail].concat()
            };
            return Revision { contents, conflict: None };
        }
    }
    let problem = match parts {
        _ if is_unmerged => UNMERGED,
        None => NO_HEADER,
        Some(Parts { digest: None, .. }) => "its end mark is missing",
        Some(_) => EDITED,
    };
    let (contents, conflict) = match Additions::of(found, &generated) {
        Some(Additions { head, tail }) => {
            ([with_head(&head), tail].concat(), Conflict::edit(problem))
        }
        None => (with_head(b""), Conflict::loss(problem)),
    };
    Revision { contents: with_line_ends_of(found, contents), conflict: Some(conflict) }
}

/// A TOML file with our text `new` in place of `base`.
fn merged(base: &str, found: &[u8], new: &str) -> Revision {
    let whole = normalized(found);
    if let Some(sides) = salvage::sides(&whole).filter(|_| toml::parse(&whole).is_err()) {
        let [ours, theirs] = sides.map(|side| merged(base, &side, new));
        let is_safe = |side: &Revision| side.conflict.as_ref().is_none_or(|it| !it.loses_text);
        let are_safe = is_safe(&ours) && is_safe(&theirs);
        let (contents, conflict) = match salvage::fuller(ours.contents, theirs.contents) {
            Some(contents) if are_safe => (contents, Conflict::edit(UNMERGED)),
            _ => (marks::toml(b"", new.as_bytes()), Conflict::loss(UNMERGED)),
        };
        return Revision { contents: with_line_ends_of(found, contents), conflict: Some(conflict) };
    }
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
    match (last, Parts::of(found)) {
        (Proof::Digest(digest), _) if has_digest(found, digest) => State::AsWritten,
        (Proof::Digest(_), _) => State::Edited,
        (_, None) => State::Extended,
        (_, Some(parts)) if parts.has_additions() => State::Extended,
        (Proof::Marks, Some(parts)) if parts.is_intact() => State::AsWritten,
        (Proof::Marks, _) if Additions::of(found, b"").is_some_and(|it| it.is_empty()) => {
            State::Edited
        }
        (Proof::Generated(text), Some(parts)) if is_same(parts.body, text.as_bytes()) => {
            State::AsWritten
        }
        _ => State::Extended,
    }
}
