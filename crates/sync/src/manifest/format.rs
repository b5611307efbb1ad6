//! The text of the manifest, which is laid out for git's merges.
//!
//! Each file has one line that says everything about it, with a blank line after it so that changes
//! to neighbours do not conflict. If two branches change the same line, the attribute `merge=union`
//! makes git keep both. That is no longer valid TOML, so such a text is read line by line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::Deserialize;
use toml_edit::Document;
use toml_edit::de::ValueDeserializer;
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
            let start = output_start(id);
            add_lines(&mut text, records.iter(), |(path, record), text| {
                writeln!(text, "\n{start}{} = {record}", path.to_toml_key())
            });
        }
        text
    }
}

/// What comes before the path in the lines of an output.
fn output_start(id: &OutputId) -> String {
    let folder = if id.folder.is_empty() { "." } else { &id.folder };
    format!("{}.{}.", id.back_end.to_toml_key(), folder.to_toml_key())
}

/// Puts the sorted `records` of an output in a text that [`Manifest::text`] gave, and returns the
/// records that they replace. No other is parsed. `None` if that is not enough to be sure of the result.
pub(crate) fn replace_records(
    text: &mut String,
    id: &OutputId,
    records: &[(&RelPath, Record)],
) -> Option<Vec<Option<Record>>> {
    let start = format!("\n{}", output_start(id));
    let (mut new, mut rest) = (String::with_capacity(text.len()), &text[text.find(&start)?..]);
    let (mut copied, mut replaced) = (0, Vec::new());
    for (path, record) in records {
        let mut old = None;
        while let Some(entry) = rest.strip_prefix(&start) {
            let line = entry.split_inclusive('\n').next()?;
            let (key, value) = line.split_once(" = {")?;
            let listed = key.strip_prefix('"').map_or(Some(key), |key| key.strip_suffix('"'))?;
            (!listed.contains(['\\', '"', '\''])).then_some(())?;
            if listed >= path.as_str() {
                old = (listed == path.as_str())
                    .then(|| (format!("{{{value}"), start.len() + line.len()));
                break;
            }
            rest = &entry[line.len()..];
        }
        new += &text[copied..text.len() - rest.len()];
        let _ = writeln!(new, "{start}{} = {record}", path.to_toml_key());
        rest = &rest[old.as_ref().map_or(0, |(_, length)| *length)..];
        copied = text.len() - rest.len();
        let parse = |text: &str| {
            Record::deserialize(text.trim_end().parse::<ValueDeserializer>().ok()?).ok()
        };
        replaced.push(old.map_or(Some(None), |(text, _)| parse(&text).map(Some))?);
    }
    *text = new + &text[copied..];
    Some(replaced)
}
