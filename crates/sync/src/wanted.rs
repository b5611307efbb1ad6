//! Compares one file that an output has now with what is on disk.

use unbazel_ir::{Code, Diagnostic, OutputFile, Ownership, RelPath, Span};

use crate::Change;
use crate::conflict::Conflict;
use crate::disk::{Found, Inspector, failure};
use crate::manifest::{Claim, MANIFEST, OutputId};
use crate::marks::{self, Parts};
use crate::owner::{Neighbours, Unlisted};
use crate::record::{Proof, Record};
use crate::revise::{self, Revision};
use crate::text::{digest, lines};

pub(crate) struct Wanted<'a> {
    pub id: &'a OutputId,
    pub path: &'a RelPath,
    pub file: &'a OutputFile,
    pub record: &'a Record,
    pub last: Last<'a>,
    /// The file's new contents, if hand-written additions move into it or out of it.
    pub moved: Option<&'a Revision>,
}

/// How to find out what we last wrote at a path.
#[derive(Clone, Copy)]
pub(crate) enum Last<'a> {
    Listed(&'a Proof),
    Unlisted(&'a Unlisted<'a>),
}

impl Wanted<'_> {
    /// The change that brings the file up to date, or `None` if it is up to date already.
    pub fn change(
        &self,
        inspector: &Inspector,
        neighbours: &Neighbours,
        force: bool,
    ) -> Result<Option<(Claim, Change)>, Diagnostic> {
        let Self { id, path, file, record, moved, .. } = *self;
        let shown = id.path(path);
        let found = inspector.inspect(path).map_err(|error| failure("read", &shown, &error))?;
        let (before, Revision { contents: after, conflict }) = match found {
            Found::Nothing => {
                let fresh = || Revision { contents: revise::fresh(file), conflict: None };
                (None, moved.cloned().unwrap_or_else(fresh))
            }
            Found::Obstacle(clause) => return Err(foreign(&shown, &clause)),
            Found::File { contents, executable } => {
                let revision = self.revise(&contents)?;
                let is_unchanged =
                    revision.contents == contents && (executable || !file.executable);
                if !(is_unchanged && matches!(self.last, Last::Listed(_)))
                    && let Some(owner) = neighbours.owner_of(&shown)?
                {
                    return Err(foreign(
                        &shown,
                        &format!("it belongs to the conversion in {owner}"),
                    ));
                }
                if is_unchanged {
                    return Ok(None);
                }
                (Some(contents), revision)
            }
        };
        let claim = Claim {
            output: id.clone(),
            file: path.to_string(),
            digest: digest(&after),
            record: record.clone(),
        };
        let change = Change {
            path: shown,
            back_end: Some(id.back_end.clone()),
            package: record.package.clone(),
            is_reproducible: moved.is_none() && (before.is_none() || after == revise::fresh(file)),
            may_lack_folder: before.is_none() && !inspector.has_seen_folder_of(path),
            before,
            after: Some(after),
            executable: file.executable,
        };
        match conflict.filter(|conflict| conflict.stops_run(force)) {
            Some(conflict) => Err(edited(&change, &conflict, file.ownership)),
            None => Ok(Some((claim, change))),
        }
    }

    fn revise(&self, found: &[u8]) -> Result<Revision, Diagnostic> {
        match (self.last, self.moved) {
            (Last::Listed(_), Some(moved)) => Ok(moved.clone()),
            (Last::Listed(proof), None) => Ok(revise::revise(self.file, found, proof)),
            (Last::Unlisted(unlisted), _) => {
                match unlisted.proof(self.path, self.file, &self.record.proof, found)? {
                    Some(proof) => Ok(revise::revise(self.file, found, &proof)),
                    None if Parts::of(found).is_some() => {
                        let clause = format!(
                            "another conversion wrote it, since {MANIFEST} does not list it"
                        );
                        Err(foreign(&self.id.path(self.path), &clause))
                    }
                    None => Err(foreign(
                        &self.id.path(self.path),
                        "a file is there that unbazel did not write",
                    )),
                }
            }
        }
    }
}

fn foreign(path: &str, clause: &str) -> Diagnostic {
    Diagnostic::error(Code::ForeignFile, format!("cannot write {path}: {clause}"))
        .with_help("move it away, or convert into another folder with `--out DIR`".to_owned())
}

fn edited(change: &Change, conflict: &Conflict, ownership: Ownership) -> Diagnostic {
    let line = change.line();
    let text =
        lines(change.before.as_deref().unwrap_or_default()).nth(line - 1).unwrap_or_default();
    let text = String::from_utf8_lossy(text).trim_end().to_owned();
    let span = Span { file: change.path.clone(), line, columns: (0, text.chars().count()), text };
    let help =
        if conflict.loses_text { how_to_mend(ownership) } else { how_to_keep(change, ownership) };
    let message = format!("cannot update {}: {}", change.path, conflict.problem);
    Diagnostic::error(Code::EditedOutput, message).at(span).with_help(help)
}

fn how_to_keep(change: &Change, ownership: Ownership) -> String {
    let mut remedies = vec!["make it in the Bazel files".to_owned()];
    match ownership {
        Ownership::Marked(_) => remedies.push("move it below the end mark".to_owned()),
        Ownership::Toml => remedies.push("mark the value `# keep`".to_owned()),
        Ownership::Verbatim | Ownership::Offered => {}
    }
    remedies.extend(
        change.package.iter().map(|it| format!("take the package over with `unbazel eject {it}`")),
    );
    format!(
        "to keep the edit, {}\n`unbazel sync --force` would change the file like this:\n{}",
        remedies.join(", or "),
        change.diff().trim_end(),
    )
}

fn how_to_mend(ownership: Ownership) -> String {
    let advice = match ownership {
        Ownership::Marked(leader) => format!(
            "leave only generated text between these two lines, then run `unbazel sync --force`:\n{}",
            String::from_utf8_lossy(&marks::marked(leader, b"", b"")).trim_end()
        ),
        Ownership::Toml => {
            "mend it by hand: settle any git conflict, and remove each such key or mark it `# keep`"
                .to_owned()
        }
        Ownership::Verbatim | Ownership::Offered => {
            "save your text, and delete the file".to_owned()
        }
    };
    format!("even `--force` stops here, since it could lose text of yours\n{advice}")
}
