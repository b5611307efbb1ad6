//! Plans a few files, when all others are known to be as the last run left them.

use camino::Utf8Path;
use unbazel_ir::{Ownership, RelPath};

use crate::destination::{self, Outside};
use crate::disk::Inspector;
use crate::manifest::{self, MANIFEST};
use crate::owner::Neighbours;
use crate::record::{Base, Proof, Record};
use crate::wanted::{Last, Wanted};
use crate::{Output, Plan, revise};

/// What [`plan`](crate::plan) would give, if no file has gone, and only the sorted `paths` of each
/// output are new or differ. The manifest must be as the last run wrote it.
///
/// `None` for anything but the creation of a file, or an update of one that has nothing of people's
/// in it. Their text may have to move, and a conflict must be reported, which takes all the files.
pub fn plan_some(
    workspace: &Utf8Path,
    outputs: &[Output],
    paths: &[Vec<RelPath>],
    outside: &Outside,
) -> Option<Plan> {
    let (mut plan, neighbours) = (Plan::new(workspace, None, &[]), Neighbours::new(workspace));
    let mut manifest = manifest::read_text(workspace, MANIFEST).ok()??;
    // Only the lines before the first file can say that.
    let has_ejected = manifest.split("\n\n").next()?.contains("\nejected = ");
    (!has_ejected).then_some(())?;
    for (output, paths) in outputs.iter().zip(paths) {
        let (id, inspector) = (output.id(workspace), Inspector::new(&output.folder));
        destination::require_access(workspace, &id.folder, outside).ok()?;
        let record = |path| Some((path, output.record(path, output.files.get(path)?, None)));
        let records: Vec<(&RelPath, Record)> = paths.iter().map(record).collect::<Option<_>>()?;
        let replaced = manifest::replace_records(&mut manifest, &id, &records)?;
        for ((path, record), mut old) in records.iter().zip(replaced) {
            let file = &output.files[*path];
            destination::refuse_version_control(&id.path(path)).ok()?;
            if let Some(Record { proof: Proof::Generated(Base { written, text }), .. }) = &mut old {
                *text = revise::base_of(written, &id.read(workspace, path).ok()??, &file.contents);
            }
            let last = Last::Listed(&old.as_ref().unwrap_or(record).proof);
            let wanted = Wanted { id: &id, path, file, record, last, moved: None };
            let (claim, change) = wanted.change(&inspector, &neighbours, false).ok()??;
            let is_plain = change.is_reproducible && change.before.is_some() == old.is_some();
            (is_plain && file.ownership != Ownership::Offered).then_some(())?;
            plan.claims.push(claim);
            plan.changes.push(change);
        }
        plan.origins.push(id);
    }
    let count = plan.changes.len();
    plan.sort();
    // Two back ends that write one file have to agree on it.
    (plan.changes.len() == count).then_some(())?;
    if count > 0 {
        plan.write_manifest(manifest).ok()?;
    }
    Some(plan)
}
