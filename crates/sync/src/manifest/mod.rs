//! The committed record of which files are ours, and the journal that extends it during a run.

mod format;
mod recall;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use serde::Deserialize;
use toml_edit::{Document, Item, Table};
use toml_writer::ToTomlValue;
use unbazel_ir::{Code, Diagnostic, OutputFile, RelPath};

use crate::disk::{self, failure};
use crate::record::Record;
use crate::text::{has_digest, normalized};
pub(crate) use format::{ATTRIBUTES, ATTRIBUTES_TEXT, replace_records};

pub(crate) const MANIFEST: &str = ".unbazel/manifest.toml";
pub(crate) const JOURNAL: &str = ".unbazel/journal.toml";
/// The files that a plan depends on, besides the output itself.
pub const RECORDS: [&str; 3] = [MANIFEST, JOURNAL, ATTRIBUTES];
const VERSION: i64 = 2;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct OutputId {
    pub back_end: String,
    /// The output's folder from the workspace root. It is empty for the root itself.
    pub folder: String,
}

impl OutputId {
    pub fn new(back_end: String, folder: String) -> Self {
        Self { back_end, folder: if folder == "." { String::new() } else { folder } }
    }

    /// Reads one of the output's files. `None` if it is absent, or lies behind a link.
    pub fn read(&self, workspace: &Utf8Path, file: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        disk::read_below(&workspace.join(&self.folder), file)
            .map_err(|error| failure("read", &self.path(file), &error))
    }

    /// The path of one of its files from the workspace root.
    pub fn path(&self, file: &str) -> String {
        if self.folder.is_empty() { file.to_owned() } else { format!("{}/{file}", self.folder) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Manifest {
    /// Packages that people have taken over.
    pub ejected: BTreeSet<String>,
    pub outputs: BTreeMap<OutputId, BTreeMap<RelPath, Record>>,
    pub form: Form,
}

/// The state that the manifest's text was found in, from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    #[default]
    Current,
    /// It has an earlier format or conflict markers, so it must be written again.
    Outdated,
    /// It is absent or has lost entries, so it does not list all of our files.
    Incomplete,
}

/// What a run is about to write. If it is cut short, this says which of its files are ours.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Journal {
    /// Every file that it may have staged, from the workspace root.
    pub staged: BTreeSet<String>,
    pub claims: Vec<Claim>,
}

/// A file that a run was about to write. It counts as listed in the manifest if it has this digest.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Claim {
    pub output: OutputId,
    pub file: String,
    pub digest: String,
    pub record: Record,
}

impl Journal {
    fn parse(text: &str) -> Result<Self, Diagnostic> {
        let document = Document::parse(text).map_err(|e| damaged(JOURNAL, &e.to_string()))?;
        version(JOURNAL, document.as_table())?;
        toml_edit::de::from_document(document.into_mut())
            .map_err(|error| damaged(JOURNAL, &error.to_string()))
    }

    pub fn text<'a>(
        staged: impl Iterator<Item = &'a str>,
        claims: impl Iterator<Item = &'a Claim>,
    ) -> String {
        let mut text = format!(
            "version = {VERSION}\nstaged = {}\nclaims = [\n",
            Vec::from_iter(staged).to_toml_value()
        );
        add_lines(&mut text, claims, |Claim { output, file, digest, record }, text| {
            let [back_end, folder, file] =
                [&output.back_end, &output.folder, file].map(ToTomlValue::to_toml_value);
            writeln!(
                text,
                "{{ output = {{ back_end = {back_end}, folder = {folder} }}, file = {file}, \
                 digest = \"{digest}\", record = {record} }},"
            )
        });
        text + "]\n"
    }
}

impl Manifest {
    /// The manifest with what an interrupted run got done, and that run's journal.
    pub fn read(workspace: &Utf8Path) -> Result<(Self, Option<Journal>), Diagnostic> {
        let mut manifest = Self::default();
        match read_text(workspace, MANIFEST)? {
            Some(text) => manifest.add_text(&text)?,
            None => manifest.form = Form::Incomplete,
        }
        let journal = read_text(workspace, JOURNAL)?.as_deref().map(Journal::parse).transpose()?;
        for claim in journal.iter().flat_map(|journal| &journal.claims) {
            let path = file_path(JOURNAL, &claim.file)?;
            let Some(found) = claim.output.read(workspace, &path)? else { continue };
            let records = manifest.outputs.entry(claim.output.clone()).or_default();
            if has_digest(&found, &claim.digest) {
                records.insert(path, claim.record.clone());
            }
        }
        Ok((manifest, journal))
    }

    pub fn is_ejected(&self, file: &OutputFile) -> bool {
        !self.ejected.is_empty()
            && file.package.as_ref().is_some_and(|it| self.ejected.contains(&it.to_string()))
    }

    /// Whether `next` differs only in what a clean merge has left, which does no harm.
    pub fn covers(&self, next: &Self) -> bool {
        let is_covered = |id, (path, new): (&RelPath, &Record)| {
            let old = self.outputs.get(id).and_then(|records| records.get(path));
            let written = old.map(|old| old.proof.written());
            written.is_some_and(|it| it.is_merged() || it == new.proof.written())
        };
        self.form == Form::Current
            && next.outputs.iter().all(|(id, records)| records.iter().all(|it| is_covered(id, it)))
    }
}

/// Writes the lines of many items in parallel.
fn add_lines<T: Send>(
    text: &mut String,
    items: impl Iterator<Item = T>,
    write: impl Fn(T, &mut String) -> fmt::Result + Sync,
) {
    let pieces = Vec::from_iter(items).into_par_iter().fold(String::new, |mut piece, item| {
        let _ = write(item, &mut piece);
        piece
    });
    text.par_extend(pieces);
}

/// The files that we wrote or staged, which a `glob` must not see.
pub fn written_files(workspace: &Utf8Path) -> Result<BTreeSet<RelPath>, Diagnostic> {
    let (manifest, journal) = Manifest::read(workspace)?;
    let written =
        manifest.outputs.iter().flat_map(|(id, files)| files.keys().map(|it| id.path(it)));
    let staged = journal.iter().flat_map(|journal| &journal.staged);
    let staged = staged.map(|path| disk::staged(Utf8Path::new(path)));
    let all = written.chain(staged.map(Utf8PathBuf::into_string));
    Ok(all.filter_map(|path| RelPath::new(&path.replace('\\', "/"))).collect())
}

fn file_path(stored_in: &str, text: &str) -> Result<RelPath, Diagnostic> {
    // On Windows, a backslash or a drive would lead out of the output too.
    let is_plain = !cfg!(windows) || !text.contains(['\\', ':']);
    let path = RelPath::new(text).filter(|path| is_plain && !path.is_empty());
    path.ok_or_else(|| damaged(stored_in, &format!("'{text}' is not a path inside the output")))
}

fn damaged(name: &str, problem: &str) -> Diagnostic {
    Diagnostic::error(Code::BadManifest, format!("{name} is damaged: {}", problem.trim_end()))
        .with_help(
            "restore it from version control, or delete it and run `unbazel sync`".to_owned(),
        )
}

pub(crate) fn read_text(workspace: &Utf8Path, name: &str) -> Result<Option<String>, Diagnostic> {
    let bytes = disk::read(&workspace.join(name)).map_err(|error| failure("read", name, &error))?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&normalized(&bytes)).into_owned()))
}

/// The format version of the manifest or the journal, if this release can read it.
fn version(name: &str, top: &Table) -> Result<i64, Diagnostic> {
    match top.get("version").and_then(Item::as_integer) {
        Some(version @ 1..=VERSION) => Ok(version),
        None => Err(damaged(name, "it has no format version")),
        Some(version) => {
            let message =
                format!("{name} has format version {version}, and this unbazel reads {VERSION}");
            Err(Diagnostic::error(Code::BadManifest, message)
                .with_help("upgrade unbazel".to_owned()))
        }
    }
}
