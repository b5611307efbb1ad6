//! Takes people's additions along when the file that they belong in changes its path.
//!
//! That happens in two ways. The whole output can move to another folder. And a crate can move:
//! the first Rust target of a package has `PACKAGE/Cargo.toml`, so a target that is added above it
//! takes that path over. A *donor* is the file that has the additions, and its *heir* is the file
//! that gets them.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use toml_edit::DocumentMut;
use unbazel_ir::{Code, Diagnostic, FileSet, OutputFile, Ownership, RelPath};

use crate::conflict::Conflict;
use crate::crates::{self, Crate};
use crate::disk::{self, join, parent_of};
use crate::manifest::{Manifest, OutputId};
use crate::owner::Neighbours;
use crate::record::{Proof, Record};
use crate::revise::{self, Revision, State};
use crate::text::normalized;
use crate::{marks, toml};

/// Where the additions of one output go.
#[derive(Default)]
pub(crate) struct Moves {
    /// The new contents of the files that gain or lose additions.
    pub revisions: BTreeMap<RelPath, Revision>,
    /// The donors whose additions have all moved, by their path from the workspace root.
    pub emptied: BTreeSet<String>,
}

pub(crate) struct Follower<'a> {
    pub workspace: &'a Utf8Path,
    pub neighbours: &'a Neighbours<'a>,
    pub manifest: &'a Manifest,
    pub id: &'a OutputId,
    pub files: &'a FileSet,
    /// The earlier folders of this back end that the run may change.
    pub former: &'a [&'a OutputId],
    pub force: bool,
}

struct Donor<'a> {
    id: &'a OutputId,
    path: &'a RelPath,
    record: &'a Record,
    found: Vec<u8>,
}

/// A TOML file, or a part of one: what we generated, and what people have made of it.
struct Part {
    head: Vec<u8>,
    base: DocumentMut,
    found: DocumentMut,
    /// The path of its file from the workspace root.
    shown: String,
}

impl Part {
    fn has_additions(&self) -> bool {
        let merged = toml::merge(&self.base.to_string(), self.found.to_string().as_bytes(), "");
        merged.conflict.is_some() || !merged.text.trim().is_empty() || !self.head.is_empty()
    }
}

/// The crates that the output has now.
struct Crates<'a> {
    all: Vec<(&'a RelPath, Crate)>,
    /// Those that no earlier run had, under either their label or their name.
    new: Vec<(&'a RelPath, Crate)>,
}

impl<'a> Crates<'a> {
    fn successor(&self, was: &Crate) -> Option<&'a RelPath> {
        was.itself_among(&self.all).or_else(|| was.renamed_among(&self.new)).copied()
    }
}

/// The parts that each heir gets, with the output that they come from.
type Inherited<'a> = BTreeMap<&'a RelPath, Vec<(&'a OutputId, Part)>>;

impl<'a> Follower<'a> {
    pub fn moves(&self) -> Result<Moves, Diagnostic> {
        let (mut moves, mut inherited, donors) =
            (Moves::default(), Inherited::new(), self.donors()?);
        if donors.is_empty() {
            return Ok(moves);
        }
        let crates = self.crates();
        for donor in &donors {
            let is_emptied = match &donor.record.proof {
                Proof::Generated(base) => {
                    self.follow_toml(donor, &base.text, &crates, &mut inherited)?
                }
                _ => self.follow_marked(donor, &mut moves.revisions)?,
            };
            moves.emptied.extend(is_emptied.then(|| donor.id.path(donor.path)));
        }
        for (heir, inherited) in inherited {
            let mut parts: Vec<Part> = inherited.into_iter().map(|(_, part)| part).collect();
            if !moves.emptied.contains(&self.id.path(heir)) {
                parts.extend(self.own_part(heir)?);
            }
            moves.revisions.insert(heir.clone(), self.assemble(heir, parts, &crates)?);
        }
        Ok(moves)
    }

    /// The files that have additions, and whose path may have changed.
    fn donors(&self) -> Result<Vec<Donor<'a>>, Diagnostic> {
        let mut donors = Vec::new();
        for id in std::iter::once(self.id).chain(self.former.iter().copied()) {
            for (path, record) in self.manifest.outputs.get(id).into_iter().flatten() {
                let may_move = match record.proof {
                    Proof::Digest(_) => false,
                    Proof::Marks(_) => id != self.id,
                    Proof::Generated(_) => id != self.id || self.has_other_crate(path),
                };
                if may_move
                    && let Some(found) = id.read(self.workspace, path)?
                    && revise::state(&found, &record.proof) == State::Extended
                    && self.neighbours.owner_of(&id.path(path))?.is_none()
                {
                    let found = revise::settled(&found, &record.proof).into_owned();
                    donors.push(Donor { id, path, record, found });
                }
            }
        }
        Ok(donors)
    }

    /// Whether it is an error if the donor's additions cannot be moved. It is not if an earlier run
    /// has already left them behind in a former output folder.
    fn must_follow(&self, donor: &Donor) -> bool {
        donor.id == self.id || !self.manifest.outputs.contains_key(self.id)
    }

    /// Moves the additions of a marked file to its heir, and returns whether that was possible.
    fn follow_marked(
        &self,
        donor: &Donor,
        revisions: &mut BTreeMap<RelPath, Revision>,
    ) -> Result<bool, Diagnostic> {
        let Some(file) = self.file(donor.path) else { return Ok(false) };
        if revisions.contains_key(donor.path) || !self.can_inherit(donor.path, donor)? {
            return Ok(false);
        }
        let Revision { contents, conflict } =
            revise::revise(file, &donor.found, &donor.record.proof);
        match conflict.filter(|it| it.stops_run(self.force)) {
            Some(conflict) if self.must_follow(donor) => {
                Err(blocked(&donor.id.path(donor.path), &conflict))
            }
            Some(_) => Ok(false),
            None => {
                revisions.insert(donor.path.clone(), Revision { contents, conflict: None });
                Ok(true)
            }
        }
    }

    /// Moves the additions of a TOML file to its heirs, and returns whether all of them moved.
    fn follow_toml(
        &self,
        donor: &Donor<'a>,
        base: &str,
        crates: &Crates<'a>,
        inherited: &mut Inherited<'a>,
    ) -> Result<bool, Diagnostic> {
        let was = self.crate_of(donor.id, donor.path, base);
        let same_path = self.file(donor.path).map(|_| donor.path);
        let heir = was.as_ref().map_or(same_path, |was| crates.successor(was));
        let is_overwritten = donor.id == self.id && same_path.is_some();
        if is_overwritten && heir == same_path {
            return Ok(false);
        }
        let [stays, goes] = match self.parts(donor, base, was.is_some()) {
            Ok(parts) => parts.map(|part| part.filter(Part::has_additions)),
            Err(error) if self.must_follow(donor) && heir.or(same_path).is_some() => {
                return Err(error);
            }
            Err(_) => return Ok(false),
        };
        if is_overwritten {
            if goes.is_none() {
                return Ok(false);
            }
            // The donor is rebuilt from its generated text, even if it inherits nothing itself.
            inherited.entry(donor.path).or_default();
        }
        let mut is_emptied = true;
        for (part, heir) in [(goes, heir), (stays, same_path)] {
            let Some(part) = part else { continue };
            let is_taken =
                |heir| inherited.get(heir).into_iter().flatten().any(|(id, _)| *id != donor.id);
            match heir {
                Some(heir) if !is_taken(heir) && self.can_inherit(heir, donor)? => {
                    inherited.entry(heir).or_default().push((donor.id, part));
                }
                _ => is_emptied = false,
            }
        }
        let is_like =
            |it: &&Crate| self.must_follow(donor) && was.iter().any(|was| was.resembles(it));
        let doubt = crates.new.iter().map(|(_, it)| it).find(is_like).filter(|_| heir.is_none());
        if !is_emptied && (is_overwritten || doubt.is_some()) {
            return Err(stranded(&donor.id.path(donor.path), was.as_ref(), doubt));
        }
        Ok(is_emptied)
    }

    /// Whether the file at `heir` can take additions without any risk to additions of its own.
    fn can_inherit(&self, heir: &RelPath, donor: &Donor) -> Result<bool, Diagnostic> {
        let Some(found) = self.id.read(self.workspace, heir)? else { return Ok(true) };
        Ok(self.record(heir).is_some_and(|record| {
            donor.id == self.id && self.has_other_crate(heir)
                || revise::state(&found, &record.proof) == State::AsWritten
        }))
    }

    /// What stays at the donor's path in the output, and what goes with its crate.
    fn parts(
        &self,
        donor: &Donor,
        base: &str,
        is_crate: bool,
    ) -> Result<[Option<Part>; 2], Diagnostic> {
        let whole = part(donor.id.path(donor.path), base, &donor.found)?;
        let merged = toml::merge(base, whole.found.to_string().as_bytes(), base);
        if let Some(conflict) = merged.conflict.filter(|it| it.stops_run(self.force)) {
            return Err(blocked(&whole.shown, &conflict));
        }
        Ok(match (is_crate, whole.base.contains_key("workspace")) {
            (false, _) => [Some(whole), None],
            (true, false) => [None, Some(whole)],
            (true, true) => {
                let ([base, own_base], [found, own_found]) =
                    (crates::split(&whole.base), crates::split(&whole.found));
                let shown = whole.shown.clone();
                let own = Part { head: Vec::new(), base: own_base, found: own_found, shown };
                [Some(Part { base, found, ..whole }), Some(own)]
            }
        })
    }

    /// What an heir has on disk already.
    fn own_part(&self, path: &RelPath) -> Result<Option<Part>, Diagnostic> {
        match (self.record(path).map(|record| &record.proof), self.id.read(self.workspace, path)?) {
            (Some(proof @ Proof::Generated(base)), Some(found)) => {
                part(self.id.path(path), &base.text, &revise::settled(&found, proof)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The heir's generated text with the additions of each part, one merge after another.
    fn assemble(
        &self,
        heir: &RelPath,
        parts: Vec<Part>,
        crates: &Crates,
    ) -> Result<Revision, Diagnostic> {
        let shown = self.id.path(heir);
        let generated = self.file(heir).map_or(&[][..], |file| &file.contents);
        let (mut head, mut text) = (Vec::new(), String::from_utf8_lossy(generated).into_owned());
        for mut part in parts {
            if part.shown != shown {
                let map = |path: &str| {
                    let target = self.relocated(join(parent_of(&part.shown), path), crates);
                    let [from, to] = [parent_of(&shown), &target].map(|it| self.workspace.join(it));
                    disk::relative_path(&from, &to)
                };
                crates::map_paths(&mut part.base, &map);
                crates::map_paths(&mut part.found, &map);
            }
            let merged =
                toml::merge(&part.base.to_string(), part.found.to_string().as_bytes(), &text);
            if let Some(conflict) = merged.conflict.filter(|it| it.stops_run(self.force)) {
                return Err(blocked(&part.shown, &conflict));
            }
            head.extend(part.head);
            text = merged.text;
        }
        Ok(Revision { contents: marks::toml(&head, text.as_bytes()), conflict: None })
    }

    /// Where the crate that was in `folder` is now. Any other path stays as it is.
    fn relocated(&self, folder: String, crates: &Crates) -> String {
        let manifest = join(&folder, "Cargo.toml");
        let mut ids = self.former.iter().copied().chain([self.id]);
        let moved = ids.find_map(|id| {
            let path = RelPath::new(manifest.strip_prefix(&id.path(""))?)?;
            let Proof::Generated(base) = &self.manifest.outputs.get(id)?.get(&path)?.proof else {
                return None;
            };
            Some(self.id.path(crates.successor(&self.crate_of(id, &path, &base.text)?)?))
        });
        moved.map_or(folder, |manifest| parent_of(&manifest).to_owned())
    }

    /// Whether the file at `path` describes another crate than it did, or has come or gone.
    fn has_other_crate(&self, path: &RelPath) -> bool {
        let (Some(Record { proof: Proof::Generated(old), .. }), Some(new)) =
            (self.record(path), self.file(path))
        else {
            return true;
        };
        let old = old.text.as_str();
        old.as_bytes() != new.contents
            && match [old, &*String::from_utf8_lossy(&new.contents)].map(|it| Crate::of(path, it)) {
                [Some(old), Some(new)] => !old.is_same(&new),
                [old, new] => old.is_some() || new.is_some(),
            }
    }

    fn crates(&self) -> Crates<'a> {
        let is_manifest = |file: &OutputFile| {
            file.ownership == Ownership::Toml && !self.manifest.is_ejected(file)
        };
        let describe = |(path, file): (&'a RelPath, &OutputFile)| {
            Some((path, self.crate_of(self.id, path, &String::from_utf8_lossy(&file.contents))?))
        };
        let all: Vec<_> =
            self.files.iter().filter(|(_, file)| is_manifest(file)).filter_map(describe).collect();
        let ids = self.former.iter().copied().chain([self.id]);
        let records = ids.filter_map(|id| self.manifest.outputs.get(id)).flatten();
        let old = records.filter_map(|(path, record)| Crate::recorded(path, record));
        let known: BTreeSet<String> = old.flat_map(|it| [it.label, it.name]).collect();
        let is_new = |it: &Crate| !known.contains(&it.label) && !known.contains(&it.name);
        Crates { new: all.iter().filter(|(_, it)| is_new(it)).cloned().collect(), all }
    }

    fn crate_of(&self, id: &OutputId, path: &RelPath, text: &str) -> Option<Crate> {
        let mut found = Crate::of(&id.path(path), text)?;
        // Many crates share a generated source, so it identifies none of them.
        found.source.take_if(|source| {
            source.strip_prefix(&id.path("")).and_then(RelPath::new).is_some_and(|source| {
                let records = self.manifest.outputs.get(id);
                self.files.contains_key(&source)
                    || records.is_some_and(|it| it.contains_key(&source))
            })
        });
        Some(found)
    }

    /// The file that the output has at `path`, unless its package is ejected.
    fn file(&self, path: &RelPath) -> Option<&'a OutputFile> {
        self.files.get(path).filter(|file| !self.manifest.is_ejected(file))
    }

    fn record(&self, path: &RelPath) -> Option<&'a Record> {
        self.manifest.outputs.get(self.id)?.get(path)
    }
}

/// Fails if the output moves away from a file of an ejected package. Only its owner can adapt it.
pub(crate) fn check_ejected(
    workspace: &Utf8Path,
    manifest: &Manifest,
    id: &OutputId,
    former: &[&OutputId],
    files: &FileSet,
) -> Result<(), Diagnostic> {
    if manifest.outputs.contains_key(id) {
        return Ok(());
    }
    let exists = |path: &String| workspace.join(path).exists();
    for (path, file) in files.iter().filter(|(_, file)| manifest.is_ejected(file)) {
        let new = id.path(path);
        let same_package = |old: &&OutputId| {
            let beside_sources = file.package.as_ref().map(|it| it.path.child(path.file_name()));
            [Some(path), beside_sources.as_ref()]
                .into_iter()
                .flatten()
                .map(|it| old.path(it))
                .find(exists)
        };
        if let Some(old) = former.iter().find_map(same_package).filter(|_| !exists(&new)) {
            let message =
                format!("cannot move the output: you took {old} over, and {new} is missing");
            let help = format!("copy it to {new}, and correct the relative paths in it");
            return Err(Diagnostic::error(Code::EditedOutput, message).with_help(help));
        }
    }
    Ok(())
}

fn part(shown: String, base: &str, found: &[u8]) -> Result<Part, Diagnostic> {
    let found = normalized(found);
    let (head, body) = marks::split_toml(&found);
    match (toml::parse(base.as_bytes()), toml::parse(body)) {
        (Ok(base), Ok(found)) => Ok(Part { head: head.to_vec(), base, found, shown }),
        (Err(problem), _) | (_, Err(problem)) => Err(blocked(&shown, &Conflict::loss(problem))),
    }
}

fn blocked(donor: &str, conflict: &Conflict) -> Diagnostic {
    let message = format!("cannot move your additions out of {donor}: {}", conflict.problem);
    let help = match conflict.loses_text {
        true => "mend the file by hand; even `--force` drops nothing that you wrote",
        false => "undo that edit, by hand or with `unbazel sync --force`",
    };
    Diagnostic::error(Code::EditedOutput, message).with_help(help.to_owned())
}

fn stranded(donor: &str, was: Option<&Crate>, doubt: Option<&Crate>) -> Diagnostic {
    let owner = was.map_or("a crate", |was| &was.label);
    let doubt = doubt.map(|it| format!(", and unbazel cannot tell whether it became {}", it.label));
    let message =
        format!("{donor} has your keys for {owner}, which is gone{}", doubt.unwrap_or_default());
    let help = "take your keys out of it, run `unbazel sync`, and put them where they now belong";
    Diagnostic::error(Code::EditedOutput, message).with_help(help.to_owned())
}
