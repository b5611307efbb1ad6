//! Edges, gaps and needs on small made-up graphs.

use std::sync::Arc;

use unbazel_ir::{
    Action, Command, Condition, File, Gap, List, PackageId, Setting, Subject, Target, TargetId,
};

use unbazel_plan::{Edge, Gaps, Graph, Limits, Reasons, Targets, edges, where_needed};

fn on(name: &str) -> Condition {
    Condition::is(Setting::Define(name.to_owned()), "1")
}

fn id(name: &str) -> TargetId {
    PackageId::default().label(name).into()
}

fn target(name: &str, deps: &[(Condition, &str)]) -> Target {
    let mut target = Target::new(id(name), "filegroup");
    target.runfiles.deps = deps.iter().map(|(when, name)| (when.clone(), id(name))).collect();
    target
}

/// A back end that cannot build `//:bad`.
struct Picky;

impl Limits for Picky {
    fn of_target(&self, target: &Target) -> List<Arc<Gap>> {
        let gap = Gap::new(Subject::Target(target.id.label.clone()), "it is bad");
        List::always((target.id == id("bad")).then_some(gap))
    }
}

fn buildable(all: &[Target]) -> Vec<Condition> {
    let gaps = Gaps::spread(&Graph::new(&Targets::new(all), |_, _| true), &Picky);
    all.iter().map(|target| gaps.buildable(target)).collect()
}

/// Only the first target is needed for its own sake.
fn needed(all: &[Target]) -> Vec<Condition> {
    let (targets, any) = (Targets::new(all), |_, it: Reasons| Condition::any(it.iter().cloned()));
    where_needed(&Graph::new(&targets, |_, _| true), &buildable(all), |index| index == 0, any)
}

#[test]
fn conditions_add_up_along_edges_in_both_directions() {
    let (a, b) = (on("a"), on("b"));
    let chain = |last| {
        [
            target("top", &[(a.clone(), "mid")]),
            target("mid", &[(b.clone(), last)]),
            target(last, &[]),
        ]
    };
    assert_eq!(needed(&chain("good")), [Condition::ALWAYS, a.clone(), a.and(&b)]);
    assert_eq!(buildable(&chain("bad")), [!a.and(&b), !&b, Condition::never()]);
}

#[test]
fn a_cycle_loses_neither_a_gap_nor_a_need() {
    let ring = |last| {
        let x = target("x", &[(Condition::ALWAYS, last), (Condition::ALWAYS, "y")]);
        [target("top", &[(on("a"), "x")]), x, target("y", &[(on("b"), "x")]), target(last, &[])]
    };
    assert_eq!(buildable(&ring("bad"))[2], !on("b"));
    assert!(needed(&ring("good")).iter().all(Condition::is_always));
}

#[test]
fn a_tool_stands_for_its_files_only_where_it_is_run() {
    let program = File::generated(&id("tool"), "tool");
    for (is_run, is_read) in [(Condition::ALWAYS, false), (on("a"), true)] {
        let command = Command::Write { content: Default::default() };
        let mut action = Action::new(Vec::new(), List::always([program.clone()]), command);
        action.tools.push(is_run, id("tool"));
        let user = Target { actions: List::always([action]), ..target("user", &[]) };
        let edges = edges::of(&user, |_| true);
        assert_eq!(edges.values().any(|edge| *edge == Edge::File(&program)), is_read);
    }
}
