//! Where the build defines each target, and where the target is part of `all`.
//!
//! Both conditions end up in `if()` commands that people read, so a long one is widened.

use unbazel_ir::{Condition, FastMap, Kind, Project, Setting, Target, TargetId};
use unbazel_plan::{Graph, Reasons, where_needed};

use super::tools::Platforms;
use super::{Plan, is_asked_for, is_for_tests};
use crate::settings::{cross_compiling, host_build, testing};

/// The most atoms that a condition for needing something may have before it is widened.
const MAX_LENGTH: usize = 8;

/// A target is defined where the user may ask for it, or where a defined target needs it.
pub fn defined(project: &Project, plan: &Plan, graph: &Graph) -> Vec<Condition> {
    let is_requested = |id: &TargetId| {
        let found = project.outcomes.binary_search_by(|outcome| outcome.label.cmp(&id.label));
        id.variant.is_default() && found.is_ok_and(|at| project.outcomes[at].requested)
    };
    let testing = testing();
    let own = |target: &Target| match is_asked_for(target) || is_requested(&target.id) {
        true if is_for_tests(target) => testing.clone(),
        is_wanted => Condition::constant(is_wanted),
    };
    find(project, plan, graph, own, |reasons| {
        // A dependent may be disabled on the host platform, so define this tool in the host build
        // regardless.
        let mut platforms = Platforms::default();
        if reasons.iter().any(|reason| platforms.matter(reason)) {
            reasons.add(host_build());
        }
    })
}

/// A target is part of `all` where a plain `bazel build` makes it. If the project has host tools,
/// nothing is part of `all` in the host build, which makes only the tools that it is asked for.
pub fn built(
    project: &Project,
    plan: &Plan,
    graph: &Graph,
    has_host_tools: bool,
) -> Vec<Condition> {
    let main_build = if has_host_tools { !host_build() } else { Condition::ALWAYS };
    let (with_tests, native) = (testing().and(&main_build), !cross_compiling());
    let own = |target: &Target| {
        let when = if is_for_tests(target) { &with_tests } else { &main_build };
        match target.test {
            _ if !target.by_default => Condition::never(),
            Some(_) => when.clone(),
            None => when.and(&!&target.skipped),
        }
    };
    find(project, plan, graph, own, |reasons| {
        // A cross build takes this tool from the host build.
        std::mem::take(reasons).iter().for_each(|reason| reasons.add(reason.and(&native)));
    })
}

/// `own` gives the condition under which a target is needed for its own sake. `for_host_tool` adjusts
/// the reasons that a host tool gets from its dependents.
fn find(
    project: &Project,
    plan: &Plan,
    graph: &Graph,
    own: impl Fn(&Target) -> Condition,
    for_host_tool: impl Fn(&mut Reasons),
) -> Vec<Condition> {
    let targets = &plan.targets.all;
    let own = |target: &&Target| match target.kind {
        Kind::External(_) => Condition::never(),
        _ => own(target).and(&project.identity.is_wanted(&target.id.label)),
    };
    let own: Vec<_> = targets.iter().map(own).collect();
    let buildable: Vec<_> = targets.iter().map(|target| plan.gaps.buildable(target)).collect();
    let testing = testing();
    // Most targets share their reasons with many others, and shortening a formula is slow.
    let mut known: FastMap<(Vec<Condition>, Condition), Condition> = FastMap::default();
    let combine = |index: usize, mut reasons: Reasons| {
        if plan.is_host_tool(&targets[index].id) {
            for_host_tool(&mut reasons);
        }
        reasons.add(own[index].clone());
        let (reasons, when) = (normalized(&reasons, &testing), &buildable[index]);
        if reasons == [Condition::ALWAYS] {
            return when.clone();
        }
        // Widening must not have an installed library looked for where the builder has chosen its source.
        let target = targets[index];
        let chosen = matches!(target.kind, Kind::External(_))
            .then(|| Condition::is(Setting::system_library(target.id.label.repo()), "true"))
            .filter(|chosen| reasons.iter().all(|reason| reason.implies(chosen)));
        let when = chosen.map_or_else(|| when.clone(), |chosen| when.and(&chosen));
        let entry = known.entry((reasons, when));
        entry.or_insert_with_key(|(reasons, when)| short_union(reasons, when).and(when)).clone()
    };
    where_needed(graph, &buildable, |index| own[index].is_always(), combine)
}

/// The reasons in sorted order, without those that `testing` makes redundant. The result does not
/// depend on which dependent gave which reason.
pub fn normalized(reasons: &Reasons, testing: &Condition) -> Vec<Condition> {
    let mut reasons: Vec<Condition> = reasons.iter().cloned().collect();
    if reasons.len() > 1 {
        if reasons.contains(testing) {
            reasons.retain(|reason| reason == testing || !reason.implies(testing));
        }
        reasons.sort_by_cached_key(ToString::to_string);
    }
    reasons
}

/// A short condition that holds wherever one of the [`normalized`] reasons does, given `context`.
pub fn short_union(reasons: &[Condition], context: &Condition) -> Condition {
    let testing = testing();
    if matches!(reasons, [only] if *only == testing) {
        return testing;
    }
    let exact = Condition::any(reasons.iter().cloned()).given(context);
    if exact.length() <= MAX_LENGTH {
        return exact;
    }
    let is_common = |part: &Condition| reasons.iter().all(|reason| reason.implies(part));
    Condition::all([testing, !host_build()].into_iter().filter(is_common))
}
