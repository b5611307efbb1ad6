//! Refuses a change to the Cargo workspace that would leave people's manifests pointing at nothing.
//!
//! A crate's folder and name can change when targets are added, and a shared dependency goes with its
//! last generated user. Generated manifests follow, but an ejected one or a person's key does not.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::{DocumentMut, Item, TableLike};
use unbazel_ir::{Code, Diagnostic};
use unbazel_sync::{Change, Output, Plan, relative_path};

use crate::paths::resolve;

const TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// The manifests as they are, or as the plan would leave them.
#[derive(Default)]
struct Manifests<'a> {
    planned: BTreeMap<Utf8PathBuf, Option<&'a [u8]>>,
}

impl Manifests<'_> {
    fn text(&self, folder: &Utf8Path) -> Option<Vec<u8>> {
        let path = folder.join("Cargo.toml");
        match self.planned.get(&path) {
            Some(text) => text.map(<[u8]>::to_vec),
            None => std::fs::read(path).ok(),
        }
    }

    fn parsed(&self, folder: &Utf8Path) -> Option<DocumentMut> {
        String::from_utf8(self.text(folder)?).ok()?.parse().ok()
    }

    /// What the manifest in `folder` asks for and the workspace in `top` lacks.
    fn faults(&self, top: &Utf8Path, folder: &Utf8Path) -> Vec<String> {
        let Some(manifest) = self.parsed(folder) else { return Vec::new() };
        let platforms = manifest.get("target").and_then(Item::as_table_like);
        let platforms = platforms.into_iter().flat_map(TableLike::iter).map(|(_, tables)| tables);
        let groups = [manifest.as_item()].into_iter().chain(platforms);
        let tables = groups.flat_map(|group| TABLES.map(|name| group.get(name)?.as_table_like()));
        let mut faults = Vec::new();
        for (key, source) in tables.flatten().flat_map(TableLike::iter) {
            let text = |name| source.get(name).and_then(Item::as_str);
            if let Some(path) = text("path") {
                let wanted = text("package").unwrap_or(key);
                let other = self.parsed(&resolve(folder, path.as_ref()));
                let name = other.as_ref().and_then(|it| it.get("package")?.get("name")?.as_str());
                faults.extend(
                    (name != Some(wanted)).then(|| format!("the package {wanted} in {path}")),
                );
            } else if source.get("workspace").is_some() {
                let root = self.parsed(top);
                let shared =
                    root.as_ref().and_then(|it| it.get("workspace")?.get("dependencies")?.get(key));
                faults
                    .extend(shared.is_none().then(|| format!("{key} in [workspace.dependencies]")));
            }
        }
        let members = manifest.get("workspace").and_then(|it| it.get("members")?.as_array());
        let members = members.into_iter().flatten().filter_map(|member| member.as_str());
        let is_missing = |member: &&str| {
            !member.contains(['*', '?', '['])
                && self.text(&resolve(folder, member.as_ref())).is_none()
        };
        faults.extend(members.filter(is_missing).map(|member| format!("the member {member}")));
        faults
    }
}

/// Whether a manifest is only generated text, and keeps the name and the shared dependencies that others
/// may refer to. Most changes are like that, and spare reading every manifest.
fn takes_nothing_away(change: &Change) -> bool {
    let offered = |text: &Option<Vec<u8>>| {
        let manifest = toml_edit::Document::parse(str::from_utf8(text.as_ref()?).ok()?).ok()?;
        let name =
            manifest.get("package").and_then(|it| it.get("name")?.as_str()).map(str::to_owned);
        let shared =
            manifest.get("workspace").and_then(|it| it.get("dependencies")?.as_table_like());
        let keys = shared.into_iter().flat_map(TableLike::iter).map(|(key, _)| key.to_owned());
        Some((name, Vec::from_iter(keys)))
    };
    change.is_reproducible
        && offered(&change.before).is_some_and(|it| Some(it) == offered(&change.after))
}

/// Checks a plan that has the Cargo `output`. A reference that was broken already is let through.
pub fn check(root: &Utf8Path, plan: &Plan, output: &Output) -> Result<(), Diagnostic> {
    let changes = || plan.changes().iter().filter(|change| change.path.ends_with("Cargo.toml"));
    if changes().all(|it| it.before.is_none() || !plan.has_ejected() && takes_nothing_away(it)) {
        return Ok(());
    }
    let planned = changes().map(|it| (resolve(root, it.path.as_ref()), it.after.as_deref()));
    let (before, after) = (Manifests::default(), Manifests { planned: planned.collect() });
    for (path, file) in output.files.iter().filter(|(path, _)| path.file_name() == "Cargo.toml") {
        let whole = output.folder.join(path.as_str());
        let folder = whole.parent().unwrap_or(&output.folder);
        // Once a package is ejected, check generated manifests too: the root lists its crates.
        let is_generated = !plan.has_ejected()
            && after.text(folder).is_some_and(|it| it.ends_with(&file.contents));
        if is_generated {
            continue;
        }
        let faults = after.faults(&output.folder, folder);
        let known =
            if faults.is_empty() { Vec::new() } else { before.faults(&output.folder, folder) };
        if let Some(fault) = faults.iter().find(|fault| !known.contains(fault)) {
            let message = format!(
                "{} needs {fault}, which this change would leave it without",
                relative_path(root, &whole)
            );
            let help = "`unbazel translate` shows the new manifests. Take the entry out for now, or give \
                        an ejected package back, and run `unbazel sync` again";
            return Err(Diagnostic::error(Code::EditedOutput, message).with_help(help.to_owned()));
        }
    }
    Ok(())
}
