//! The committed record of which files are ours, and the journal that extends it during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml_edit::Item;
use toml_writer::{ToTomlKey, ToTomlValue};
use unbazel_ir::{Code, Diagnostic, OutputFile, RelPath};

use crate::disk::{self, failure};
use crate::text::{has_digest, normalized};

pub(crate) const MANIFEST: &str = ".unbazel/manifest.toml";
pub(crate) const JOURNAL: &str = ".unbazel/journal.toml";
/// The files that a plan depends on, besides the output itself.
pub const RECORDS: [&str; 2] = [MANIFEST, JOURNAL];
const VERSION: i64 = 1;

/// How to tell whether a file is still as we wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    /// The digest is in the file's end mark, so the manifest does not change whenever the file
    /// does.
    Marks,
    Digest(String),
    /// The TOML that we generated, which is the base of the next merge.
    Generated(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Record {
    pub package: Option<String>,
    pub proof: Proof,
}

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
}

#[derive(Deserialize)]
struct StoredManifest {
    #[serde(default)]
    ejected: BTreeSet<String>,
    #[serde(default)]
    output: Vec<StoredOutput>,
}

#[derive(Deserialize)]
struct StoredOutput {
    back_end: String,
    folder: String,
    files: BTreeMap<String, Record>,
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

/// Prints a TOML inline table directly, since building a document for thousands would be slow.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{ ")?;
        if let Some(package) = &self.package {
            write!(f, "package = {}, ", package.to_toml_value())?;
        }
        match &self.proof {
            Proof::Marks => f.write_str(r#"proof = "marks" }"#),
            Proof::Digest(it) => write!(f, "proof = {{ digest = {} }} }}", it.to_toml_value()),
            Proof::Generated(it) => {
                write!(f, "proof = {{ generated = {} }} }}", it.to_toml_value())
            }
        }
    }
}

impl Journal {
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
        if let Some(stored) = read::<StoredManifest>(workspace, MANIFEST)? {
            manifest.ejected = stored.ejected;
            for StoredOutput { back_end, folder, files } in stored.output {
                let records = manifest.outputs.entry(OutputId::new(back_end, folder)).or_default();
                for (file, record) in files {
                    records.insert(file_path(MANIFEST, &file)?, record);
                }
            }
        }
        let journal = read::<Journal>(workspace, JOURNAL)?;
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

    /// The manifest's text. Each file has its own line or block, so that git can merge it.
    pub fn text(&self) -> String {
        let mut text = format!(
            "# The files that unbazel wrote. Commit this with them.\nversion = {VERSION}\n"
        );
        if !self.ejected.is_empty() {
            let _ = writeln!(text, "ejected = {}", Vec::from_iter(&self.ejected).to_toml_value());
        }
        for (id, records) in self.outputs.iter().filter(|(_, records)| !records.is_empty()) {
            let folder = if id.folder.is_empty() { "." } else { &id.folder };
            let [back_end, folder] = [&id.back_end, folder].map(ToTomlValue::to_toml_value);
            let _ = writeln!(
                text,
                "\n[[output]]\nback_end = {back_end}\nfolder = {folder}\n\n[output.files]"
            );
            add_lines(&mut text, records.iter(), |(path, record), text| {
                writeln!(text, "{} = {record}", path.as_str().to_toml_key())
            });
        }
        text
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

fn read<T: DeserializeOwned>(workspace: &Utf8Path, name: &str) -> Result<Option<T>, Diagnostic> {
    let bytes = disk::read(&workspace.join(name)).map_err(|error| failure("read", name, &error))?;
    let Some(bytes) = bytes else { return Ok(None) };
    let text = String::from_utf8_lossy(&normalized(&bytes)).into_owned();
    let document = toml_edit::Document::parse(text).map_err(|e| damaged(name, &e.to_string()))?;
    match document.get("version").and_then(Item::as_integer) {
        Some(VERSION) => {}
        None => return Err(damaged(name, "it has no format version")),
        Some(version) => {
            let message =
                format!("{name} has format version {version}, and this unbazel reads {VERSION}");
            return Err(Diagnostic::error(Code::BadManifest, message)
                .with_help("upgrade unbazel".to_owned()));
        }
    }
    toml_edit::de::from_document(document).map(Some).map_err(|e| damaged(name, &e.to_string()))
}
