//! Makes the packages and the outcomes of a project from its parts.
//!
//! The output has the targets that are asked for and build something, and all that those need.

use std::collections::BTreeMap;

use rayon::prelude::*;
use unbazel_ir::{
    Condition, FastMap, FastSet, File, Kind, Label, Outcome, Package, Status, Target, TargetId,
    archive_file,
};

use crate::part::{Listed, Node, Part};

#[derive(Clone, PartialEq)]
enum Reason {
    Root { by_default: bool, skipped: Condition },
    Dependency,
}

/// `parts` must be sorted. `redirected` has the labels that `unbazel.toml` replaces.
pub fn gather(parts: Vec<Part>, redirected: &[(Label, String)]) -> (Vec<Package>, Vec<Outcome>) {
    let reasons = reasons(&parts);
    let outcomes = outcomes(&parts, &reasons, redirected);
    let mut packages: Vec<Package> =
        parts.into_par_iter().zip(reasons).filter_map(package).collect();

    let targets = || packages.par_iter().flat_map_iter(|package| &package.targets);
    let is_archive = |file: &&File| file.owner.is_some() && file.extension() == "a";
    let archives = targets().flat_map_iter(Target::mentioned_files).filter(is_archive).cloned();
    let programs = targets().flat_map_iter(|target| target.executable.values()).cloned();
    let (archives, programs): (FastSet<File>, FastSet<File>) =
        rayon::join(|| archives.collect(), || programs.collect());
    packages.par_iter_mut().flat_map_iter(|package| &mut package.targets).for_each(|target| {
        for action in target.actions.iter_mut() {
            action.value.mark_paths(|file| programs.contains(file));
        }
        if let Kind::CcLibrary(library) = &mut target.kind
            && !archives.is_empty()
        {
            let is_made = |file: &File| target.actions.values().any(|it| it.outputs.contains(file));
            let archive = Some(archive_file(&target.id));
            library.archive = archive.filter(|file| archives.contains(file) && !is_made(file));
        }
    });
    (packages, outcomes)
}

/// Why each node of each part is in the output.
fn reasons(parts: &[Part]) -> Vec<Vec<Option<Reason>>> {
    let mut places: FastMap<&TargetId, (usize, usize)> = FastMap::default();
    places.reserve(parts.iter().map(|part| part.nodes.len()).sum());
    for (index, part) in parts.iter().enumerate() {
        let nodes = part.nodes.iter().enumerate().filter(|(_, node)| node.target.is_some());
        places.extend(nodes.map(|(at, node)| (&node.id, (index, at))));
    }
    // A root lies in the package of the label that asks for it.
    let as_roots = |part: &Part| {
        let mut reasons = vec![None; part.nodes.len()];
        for asked in &part.asked {
            if let Some((_, at)) = asked.root.as_ref().and_then(|root| places.get(root)) {
                let (by_default, skipped) = (asked.by_default, asked.skipped.clone());
                reasons[*at] = Some(Reason::Root { by_default, skipped });
            }
        }
        reasons
    };
    let mut reasons: Vec<Vec<_>> = parts.par_iter().map(as_roots).collect();
    let starts = |node: &Node, reason: &Option<Reason>| node.builds && reason.is_some();
    let mut is_in_output: Vec<Vec<bool>> = (parts.par_iter().zip(&reasons))
        .map(|(part, of)| part.nodes.iter().zip(of).map(|(node, it)| starts(node, it)).collect())
        .collect();
    let needs = |node: &Node| {
        let ids = node.target.iter().flat_map(Target::dependencies);
        Vec::from_iter(ids.filter_map(|id| places.get(id).copied()))
    };
    let roots = parts.par_iter().zip(&is_in_output).flat_map_iter(|(part, is_in_output)| {
        part.nodes.iter().zip(is_in_output).filter(|(_, is_in)| **is_in).map(|(node, _)| node)
    });
    let below_roots = roots.flat_map_iter(needs);
    let mut pending: Vec<_> = below_roots.filter(|(part, at)| !is_in_output[*part][*at]).collect();
    while let Some((part, at)) = pending.pop() {
        if !std::mem::replace(&mut is_in_output[part][at], true) {
            reasons[part][at].get_or_insert(Reason::Dependency);
            pending.extend(needs(&parts[part].nodes[at]));
        }
    }
    for (reason, is_in_output) in reasons.iter_mut().flatten().zip(is_in_output.concat()) {
        reason.take_if(|_| !is_in_output);
    }
    reasons
}

/// The outcomes of what was asked for, and of what that needs, sorted by label.
fn outcomes(
    parts: &[Part],
    reasons: &[Vec<Option<Reason>>],
    redirected: &[(Label, String)],
) -> Vec<Outcome> {
    let mut outcomes: Vec<Outcome> = (parts.par_iter())
        .flat_map_iter(|part| {
            part.asked.iter().filter_map(|asked| {
                let label = Label { package: part.id.clone(), name: asked.name.clone() };
                let (rule, status) = asked.outcome.clone()?;
                Some(Outcome { label, rule, requested: true, status })
            })
        })
        .collect();
    let is_new = |label: &Label| outcomes.binary_search_by(|it| it.label.cmp(label)).is_err();
    let nodes = parts.par_iter().zip(reasons).flat_map_iter(|(it, of)| it.nodes.iter().zip(of));
    let listed = nodes.filter(|(node, reason)| match node.listed {
        Listed::Never => false,
        Listed::IfInOutput => **reason == Some(Reason::Dependency) && is_new(&node.id.label),
        Listed::Always => is_new(&node.id.label),
    });
    let listed: BTreeMap<_, _> = listed.map(|(node, _)| (&node.id, node)).collect();
    let listed = listed.into_iter().map(|(id, it)| (&id.label, it.rule.clone(), it.status.clone()));
    let redirected = redirected.iter().filter(|(from, _)| is_new(from));
    let redirected = redirected.map(|(from, to)| (from, "".into(), Status::Mapped(to.clone())));
    let mut others = BTreeMap::new();
    for (label, rule, status) in listed.chain(redirected) {
        let rule = if matches!(status, Status::Mapped(_)) { "external".into() } else { rule };
        let outcome = Outcome { label: label.clone(), rule, requested: false, status };
        others.entry(label).or_insert(outcome);
    }
    if !others.is_empty() {
        outcomes.extend(others.into_values());
        outcomes.sort_by(|a, b| a.label.cmp(&b.label));
    }
    outcomes
}

fn package((part, reasons): (Part, Vec<Option<Reason>>)) -> Option<Package> {
    let mut targets = Vec::with_capacity(reasons.iter().flatten().count());
    for (node, reason) in part.nodes.into_iter().zip(reasons) {
        let (Some(mut target), Some(reason)) = (node.target, reason) else { continue };
        target.by_default = false;
        if let Reason::Root { by_default: true, skipped } = reason {
            (target.by_default, target.skipped) = (true, skipped);
        }
        // The back ends build a library's archive with its target, so it needs no file entry.
        if matches!(target.kind, Kind::CcLibrary(_)) && node.is_built_in {
            target.files = Default::default();
        }
        targets.push(target);
    }
    targets.first()?;
    // A mapped label must come out the same whether or not its repository was fetched.
    let is_mapped = targets.iter().all(|target| matches!(target.kind, Kind::External(_)));
    let source = part.source.filter(|_| !is_mapped).unwrap_or_default();
    let order: FastMap<_, _> = source.rules.iter().map(|(name, _)| name).zip(0..).collect();
    targets.sort_by_cached_key(|target| {
        (order.get(&target.id.label.name).copied().unwrap_or(usize::MAX), target.id.clone())
    });
    let build_file = if is_mapped { "BUILD" } else { source.build_file.as_str() }.to_owned();
    Some(Package { id: part.id, build_file, comment: source.comment, targets })
}
