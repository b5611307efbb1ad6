//! Hands generated files over to people for good.

use camino::Utf8Path;
use unbazel_ir::Diagnostic;

use crate::disk::Found;
use crate::manifest::{MANIFEST, Manifest, Proof, Record};
use crate::marks::{self, Parts};
use crate::plan::inspect;
use crate::{Change, Plan};

/// Removes the marks from every file, and then the manifest.
pub fn eject(workspace: &Utf8Path) -> Result<Plan, Diagnostic> {
    let (mut manifest, interrupted) = Manifest::read(workspace)?;
    let mut plan = Plan::new(workspace, interrupted);
    release(&mut plan, &mut manifest, |_| true)?;
    plan.also_write(MANIFEST, None)?;
    Ok(plan)
}

/// Removes the marks from the files of these packages, given as `//a/b`. No later run writes or
/// deletes a file of theirs.
pub fn eject_packages(workspace: &Utf8Path, packages: &[String]) -> Result<Plan, Diagnostic> {
    let (mut manifest, interrupted) = Manifest::read(workspace)?;
    for package in packages {
        let mut records = manifest.outputs.values().flat_map(|records| records.values());
        let is_known = records.any(|record| record.package.as_ref() == Some(package));
        if manifest.ejected.insert(package.clone()) && !is_known {
            let message = format!("no generated file belongs to the package {package}");
            let help = format!("{MANIFEST} lists the files and their packages");
            return Err(Diagnostic::error("missing-package", message).with_help(help));
        }
    }
    let mut plan = Plan::new(workspace, interrupted);
    release(&mut plan, &mut manifest, |record| {
        record.package.iter().any(|it| packages.contains(it))
    })?;
    plan.also_write(MANIFEST, Some(manifest.text().into_bytes()))?;
    Ok(plan)
}

fn release(
    plan: &mut Plan,
    manifest: &mut Manifest,
    is_chosen: impl Fn(&Record) -> bool,
) -> Result<(), Diagnostic> {
    for (id, records) in &mut manifest.outputs {
        let folder = plan.workspace.join(&id.folder);
        for (path, record) in records.extract_if(.., |_, record| is_chosen(record)) {
            let path_shown = id.path(&path);
            let Found::File { contents, executable } = inspect(&folder, &path, &path_shown)? else {
                continue;
            };
            let plain = Parts::of(&contents)
                .map_or_else(|| marks::without_end_mark(&contents), |parts| parts.without_marks());
            if plain != contents && !matches!(record.proof, Proof::Digest(_)) {
                plan.changes.push(Change {
                    path: path_shown,
                    back_end: Some(id.back_end.clone()),
                    package: record.package,
                    before: Some(contents),
                    after: Some(plain),
                    executable,
                    is_reproducible: false,
                    may_lack_folder: false,
                });
            }
        }
    }
    plan.sort();
    Ok(())
}
