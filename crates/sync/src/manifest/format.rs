//! The text of the manifest, which is laid out for git's merges.
//!
//! Each file has one line that says everything about it, with a blank line after it so that changes
//! to neighbours do not conflict. If two branches change the same line, the attribute `merge=union`
//! makes git keep both. That is no longer valid TOML, so such a text is read line by line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::Deserialize;
use toml_edit::Document;
use toml_writer::{ToTomlKey, ToTomlValue};
use unbazel_ir::{Diagnostic, RelPath};

use super::{Form, MANIFEST, Manifest, OutputId, VERSION, add_lines, damaged, file_path, version};
use crate::record::Record;
use crate::unmerged;

pub(crate) const ATTRIBUTES: &str = ".unbazel/.gitattributes";
pub(crate) const ATTRIBUTES_TEXT: &str = "\
# A merge keeps the entries of both branches, and the next `unbazel sync` tidies them.
manifest.toml merge=union linguist-generated
";

type Files = BTreeMap<String, Record>;

#[derive(Deserialize)]
struct Stored {
    #[serde(default, rename = "version")]
    _version: i64,
    #[serde(default)]
    ejected: BTreeSet<String>,
    /// The outputs, as version 1 lists them.
    #[serde(default)]
    output: Vec<OutputOfVersion1>,
    /// The files of each back end, by its output folder.
    #[serde(flatten)]
    back_ends: BTreeMap<String, BTreeMap<String, Files>>,
}

#[derive(Deserialize)]
struct OutputOfVersion1 {
    back_end: String,
    folder: String,
    files: Files,
}

impl Manifest {
    /// Adds all that `text` lists.
    pub(super) fn add_text(&mut self, text: &str) -> Result<(), Diagnostic> {
        let is_current = text.lines().any(|line| line == format!("version = {VERSION}"));
        // A branch from before the migration leaves lines of version 1, which mean nothing alone.
        let has_version_1 = is_current && text.contains("proof = ");
        match (Document::parse(text), unmerged::sides(text.as_bytes())) {
            (Ok(document), _) if !has_version_1 => {
                if version(MANIFEST, document.as_table())? < VERSION {
                    self.form = self.form.max(Form::Outdated);
                }
                return self.add_document(document);
            }
            (_, Some(sides)) => {
                self.form = self.form.max(Form::Outdated);
                let add = |side: &Vec<u8>| self.add_text(&String::from_utf8_lossy(side));
                return sides.iter().try_for_each(add);
            }
            (Err(error), None) if !is_current => return Err(damaged(MANIFEST, &error.to_string())),
            _ => {}
        }
        for (index, line) in text.lines().enumerate() {
            let document = Document::parse(line).map_err(|it| damaged(MANIFEST, it.message()));
            match document.and_then(|document| self.add_document(document)) {
                Ok(()) => {}
                Err(_) if has_version_1 => self.form = Form::Incomplete,
                Err(mut error) => {
                    let _ = write!(error.message, " (line {})", index + 1);
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn add_document(&mut self, document: Document<&str>) -> Result<(), Diagnostic> {
        let stored: Stored = toml_edit::de::from_document(document.into_mut())
            .map_err(|error| damaged(MANIFEST, &error.to_string()))?;
        self.ejected.extend(stored.ejected);
        let old = stored.output.into_iter().map(|it| (it.back_end, it.folder, it.files));
        let new = stored.back_ends.into_iter().flat_map(|(back_end, folders)| {
            folders.into_iter().map(move |(folder, files)| (back_end.clone(), folder, files))
        });
        for (back_end, folder, files) in old.chain(new) {
            let records = self.outputs.entry(OutputId::new(back_end, folder)).or_default();
            for (file, record) in files {
                let entry = records.entry(file_path(MANIFEST, &file)?);
                entry.and_modify(|known| known.proof.absorb(&record.proof)).or_insert(record);
            }
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let mut text = format!(
            "# The files that unbazel wrote. Commit this with them.\nversion = {VERSION}\n"
        );
        if !self.ejected.is_empty() {
            let _ = writeln!(text, "ejected = {}", Vec::from_iter(&self.ejected).to_toml_value());
        }
        for (id, records) in &self.outputs {
            add_lines(&mut text, records.iter(), |(path, record), text| {
                writeln!(text, "\n{}{record}", line_start(id, path))
            });
        }
        text
    }
}

/// What comes before the record in the line of a file.
fn line_start(id: &OutputId, path: &RelPath) -> String {
    let folder = if id.folder.is_empty() { "." } else { &id.folder };
    let [back_end, folder, path] = [&id.back_end, folder, path].map(ToTomlKey::to_toml_key);
    format!("{back_end}.{folder}.{path} = ")
}

/// Replaces the record of one file in a text that [`Manifest::text`] gave, and returns the old one.
/// The other lines are not parsed.
pub(crate) fn replace_record(
    text: &mut String,
    id: &OutputId,
    path: &RelPath,
    record: &Record,
) -> Result<Record, Diagnostic> {
    let (start, missing) = (format!("\n{}", line_start(id, path)), || {
        damaged(MANIFEST, &format!("it does not list {}", id.path(path)))
    });
    let at = text.find(&start).ok_or_else(missing)? + start.len();
    let old = text[at..].lines().next().unwrap_or_default();
    let parsed =
        old.parse().and_then(|it: toml_edit::de::ValueDeserializer| Record::deserialize(it));
    text.replace_range(at..at + old.len(), &record.to_string());
    parsed.map_err(|_| missing())
}
