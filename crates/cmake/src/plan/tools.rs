//! Which tools must be built for the host, because they differ between platforms.

use unbazel_ir::graph::reachable;
use unbazel_ir::{Command, Condition, Expr, FastMap, FastSet, Kind, List, Target};
use unbazel_plan::Graph;

/// For the index of each target at or below `tools`, whether the target or one of its dependencies
/// has compiled code or a condition on the platform.
pub fn depend_on_platform(
    graph: &Graph,
    tools: impl Iterator<Item = usize>,
) -> FastMap<usize, bool> {
    let below = reachable(tools, |index| graph.successors(index));
    let mut dependents: FastMap<usize, Vec<usize>> = FastMap::default();
    for &index in &below {
        graph.successors(index).for_each(|other| dependents.entry(other).or_default().push(index));
    }
    let mut platforms = Platforms::default();
    let directly = below.iter().copied().filter(|index| {
        let target = graph.targets.all[*index];
        matches!(target.kind, Kind::CcBinary(_))
            || conditions(target).into_iter().any(|when| platforms.matter(when))
    });
    let differing = reachable(directly, |index| dependents.remove(&index).unwrap_or_default());
    below.into_iter().map(|index| (index, differing.contains(&index))).collect()
}

/// The conditions of a target that is not compiled.
fn conditions(target: &Target) -> Vec<&Condition> {
    fn of<T>(list: &List<T>) -> impl Iterator<Item = &Condition> {
        list.runs().map(|(when, _)| when)
    }
    let runfiles = &target.runfiles;
    let mut all = vec![&target.when.buildable];
    all.extend(of(&runfiles.files).chain(of(&runfiles.symlinks)).chain(of(&runfiles.deps)));
    all.extend(of(&target.executable).chain(of(&target.actions)));
    for action in target.actions.values() {
        all.extend(of(&action.inputs));
        if let Command::Shell { script } = &action.command {
            all.extend(of(script));
        }
    }
    if let Kind::PyBinary(binary) = &target.kind {
        all.extend(of(&binary.main).chain(of(&binary.imports)));
    }
    all
}

/// Remembers the formulas that do not test the platform, since large ones share their parts.
#[derive(Default)]
pub struct Platforms(FastSet<Condition>);

impl Platforms {
    /// Whether `condition` tests the platform.
    pub fn matter(&mut self, condition: &Condition) -> bool {
        let (mut pending, mut seen) = (vec![condition], FastSet::default());
        while let Some(part) = pending.pop() {
            match part.expr() {
                Expr::Atom(atom) if atom.setting.is_platform() => return true,
                expr if !self.0.contains(part) && seen.insert(part) => pending.extend(expr.parts()),
                _ => {}
            }
        }
        self.0.extend(seen.into_iter().cloned());
        false
    }
}
