//! Where a tool would not be built as Bazel builds it.
//!
//! Bazel compiles a tool with `--host_copt` in place of `--copt`. A build script cannot tell whether
//! Cargo runs it for a tool, so here every program gets the same options.

use std::sync::Arc;

use unbazel_ir::{Gap, Subject};
use unbazel_plan::edges;

use crate::plan::Plan;

/// A gap for each `--host_*` option that differs from its counterpart, if a tool has C or C++ in it.
pub fn gaps(plan: &Plan) -> Vec<Arc<Gap>> {
    let (project, baseline) = (plan.project, &plan.project.baseline);
    let names = ["copt", "conlyopt", "cxxopt", "linkopt"];
    let lists = [&baseline.copts, &baseline.conlyopts, &baseline.cxxopts, &baseline.linkopts];
    let gap = |name: &str| {
        let reason = format!("it differs from --{name}, and Cargo builds tools with that");
        Gap::new(Subject::Option(format!("--host_{name}")), reason)
    };
    let pairs = names.into_iter().zip(lists.into_iter().zip(&baseline.host_options));
    let mut gaps: Vec<_> =
        pairs.filter(|(_, (own, host))| own != host).map(|it| gap(it.0)).collect();
    gaps.retain(|gap| !project.ignored_options.contains(&gap.subject.to_string()));
    if gaps.is_empty() || !has_compiled_tool(plan) {
        return Vec::new();
    }
    gaps.sort();
    gaps
}

fn has_compiled_tool(plan: &Plan) -> bool {
    let actions = plan.project.targets().flat_map(|target| target.actions.values());
    let tools = actions.flat_map(|action| action.tools.values());
    let parts = plan.targets.closure(tools, |target| edges::targets_of(target, |_| true));
    parts.into_iter().filter_map(|id| plan.targets.get(id)).any(|target| {
        target.kind.cc().is_some_and(|cc| !cc.srcs.is_empty() || !cc.src_globs.is_empty())
    })
}
