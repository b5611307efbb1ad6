//! Lets a plan add lines to hand-written text that relies on generated text which is being removed.

use unbazel_ir::{Diagnostic, Ownership, RelPath};

use crate::disk::Found;
use crate::marks::Parts;
use crate::plan::inspect;
use crate::text::{digest, normalized, with_line_ends_of};
use crate::{Change, Output, Plan, destination};

/// Where people's text lies in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnText {
    /// Above the header.
    Head,
    /// Below the end mark.
    Tail,
    /// The file belongs to an ejected package.
    Whole,
}

/// Lines to add to hand-written text.
pub struct Insertion {
    /// The offset in that text, which has Unix line ends.
    pub offset: usize,
    pub lines: String,
    /// Spellings in that text, each with what replaces it, where a generated path has moved.
    pub respellings: &'static [(&'static str, &'static str)],
}

impl Plan {
    /// The generated text that the last run left in a marked file of `output`, wherever that lay.
    pub fn last_generated(&self, output: &Output, path: &str) -> Result<String, Diagnostic> {
        for id in self.origins.iter().filter(|id| id.back_end == output.back_end) {
            if let Some(found) = id.read(&self.workspace, path)? {
                let text = Parts::of(&found).map_or(&*found, |parts| parts.body);
                return Ok(String::from_utf8_lossy(&normalized(text)).into_owned());
            }
        }
        Ok(String::new())
    }

    /// Offers `amend` each piece of people's text in the marked files of `output`, with the file's
    /// path in the output and from the workspace root.
    pub fn amend(
        &mut self,
        output: &Output,
        amend: impl Fn(&RelPath, &str, OwnText, &str) -> Result<Option<Insertion>, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let id = output.id(&self.workspace);
        let is_marked = |ownership| matches!(ownership, Ownership::Marked(_));
        for (path, file) in output.files.iter().filter(|(_, file)| is_marked(file.ownership)) {
            let (shown, package) = (id.path(path), file.package.as_ref().map(ToString::to_string));
            let outputs = self.changes.partition_point(|change| change.back_end.is_some());
            let position =
                self.changes[..outputs].binary_search_by(|change| change.path.cmp(&shown));
            let (text, executable) = match position {
                Ok(at) => (self.changes[at].after.clone().unwrap_or_default(), file.executable),
                Err(_) => match inspect(&output.folder, path, &shown)? {
                    Found::File { contents, executable } => (contents, executable),
                    Found::Nothing | Found::Obstacle(_) => continue,
                },
            };
            let pieces = match Parts::of(&text) {
                _ if package.as_ref().is_some_and(|it| self.ejected.contains(it)) => {
                    vec![(OwnText::Whole, 0..text.len())]
                }
                // The tail is first, so that a change to it leaves the head where it is.
                Some(parts) if !text.starts_with(b"#!") => vec![
                    (OwnText::Tail, text.len() - parts.tail.len()..text.len()),
                    (OwnText::Head, 0..parts.head.len()),
                ],
                _ => continue,
            };
            let mut after = text.clone();
            for (kind, range) in pieces.into_iter().filter(|(_, range)| !range.is_empty()) {
                // Each byte that is not ASCII becomes one character, so lines keep their numbers.
                let own: String =
                    normalized(&text[range.clone()]).iter().map(|it| char::from(*it)).collect();
                let Some(Insertion { offset, lines, respellings }) =
                    amend(path, &shown, kind, &own)?
                else {
                    continue;
                };
                let above = crate::text::lines(&text[range.clone()])
                    .take(own[..offset].matches('\n').count());
                let at = range.start + above.map(<[u8]>::len).sum::<usize>();
                let mut rest = text[at..range.end].to_vec();
                for (old, new) in respellings {
                    rest = bstr::ByteSlice::replace(rest.as_slice(), old, new);
                }
                after.splice(
                    at..range.end,
                    [with_line_ends_of(&text, lines.into_bytes()), rest].concat(),
                );
            }
            if after == text {
                continue;
            }
            destination::refuse_version_control(&shown)?;
            for claim in self.claims.iter_mut().filter(|it| it.output == id && it.file == **path) {
                claim.digest = digest(&after);
            }
            match position {
                Ok(at) => {
                    (self.changes[at].after, self.changes[at].is_reproducible) =
                        (Some(after), false)
                }
                Err(at) => {
                    let change = Change::new(shown, Some(text), Some(after));
                    let back_end = Some(id.back_end.clone());
                    self.changes.insert(at, Change { back_end, package, executable, ..change });
                }
            }
        }
        Ok(())
    }
}
