//! Ejecting: unbazel removes its marks from generated files, and never writes them again.

use camino::Utf8Path;
use unbazel_ir::{Code, Diagnostic};

use crate::destination::{self, OWNER_NOTE, Outside};
use crate::disk::Found;
use crate::manifest::{ATTRIBUTES, ATTRIBUTES_TEXT, MANIFEST, Manifest, read_text};
use crate::owner::Neighbours;
use crate::plan::inspect;
use crate::record::{Proof, Record};
use crate::{Change, Plan, marks};

/// Removes the marks from every file, and then the manifest.
pub fn eject(workspace: &Utf8Path, outside: &Outside) -> Result<Plan, Diagnostic> {
    let (mut manifest, interrupted) = Manifest::read(workspace)?;
    let mut plan = Plan::new(workspace, interrupted, &[]);
    release(&mut plan, &mut manifest, outside, |_| true)?;
    if read_text(workspace, ATTRIBUTES)?.as_deref() == Some(ATTRIBUTES_TEXT) {
        plan.also_write(ATTRIBUTES, None)?;
    }
    plan.also_write(MANIFEST, None)?;
    Ok(plan)
}

/// Removes the marks from the files of these packages, given as `//a/b`. No later run writes or
/// deletes a file of theirs.
pub fn eject_packages(
    workspace: &Utf8Path,
    packages: &[String],
    outside: &Outside,
) -> Result<Plan, Diagnostic> {
    let (mut manifest, interrupted) = Manifest::read(workspace)?;
    for package in packages {
        let mut records = manifest.outputs.values().flat_map(|records| records.values());
        let is_known = records.any(|record| record.package.as_ref() == Some(package));
        if manifest.ejected.insert(package.clone()) && !is_known {
            let message = format!("no generated file belongs to the package {package}");
            let help = format!("{MANIFEST} lists the files and their packages");
            return Err(Diagnostic::error(Code::MissingPackage, message).with_help(help));
        }
    }
    let mut plan = Plan::new(workspace, interrupted, &[]);
    release(&mut plan, &mut manifest, outside, |record| {
        record.package.iter().any(|it| packages.contains(it))
    })?;
    plan.write_manifest(manifest.text())?;
    Ok(plan)
}

fn release(
    plan: &mut Plan,
    manifest: &mut Manifest,
    outside: &Outside,
    is_chosen: impl Fn(&Record) -> bool,
) -> Result<(), Diagnostic> {
    let neighbours = Neighbours::new(&plan.workspace);
    for (id, records) in &mut manifest.outputs {
        let (folder, mut is_checked) = (plan.workspace.join(&id.folder), false);
        for (path, record) in records.extract_if(.., |_, record| is_chosen(record)) {
            let shown = id.path(&path);
            let Found::File { contents, executable } = inspect(&folder, &path, &shown)? else {
                continue;
            };
            let after = match record.proof {
                Proof::Digest(_) if *path == *OWNER_NOTE => None,
                Proof::Digest(_) => continue,
                Proof::Marks(_) | Proof::Generated(_) => {
                    Some(marks::without_marks(&contents, record.proof.written()))
                }
            };
            if after.as_ref() == Some(&contents) || neighbours.owner_of(&shown)?.is_some() {
                continue;
            }
            if !std::mem::replace(&mut is_checked, true) {
                destination::require_access(&plan.workspace, &id.folder, outside)?;
            }
            destination::refuse_version_control(&shown)?;
            plan.changes.push(Change {
                after,
                executable,
                ..Change::deletion(id, &path, &record, contents)
            });
        }
    }
    plan.sort();
    Ok(())
}
