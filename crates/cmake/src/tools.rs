//! Which tools must be built for the host, because they differ between platforms.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{Command, Condition, Expr, Kind, List, Target};

use crate::plan::Edges;

/// For the place of each target at or below `tools`, whether it has compiled code or a condition on
/// the platform, itself or in something that it needs.
pub fn depend_on_platform(
    targets: &[&Target],
    edges: &[Edges],
    tools: impl Iterator<Item = usize>,
) -> HashMap<usize, bool> {
    let mut pending: Vec<usize> = tools.collect();
    let mut seen = HashSet::new();
    let mut users: HashMap<usize, Vec<usize>> = HashMap::new();
    while let Some(place) = pending.pop() {
        if seen.insert(place) {
            for (_, other) in &edges[place] {
                users.entry(*other).or_default().push(place);
                pending.push(*other);
            }
        }
    }
    let mut platforms = Platforms::default();
    pending.extend(seen.iter().copied().filter(|place| {
        let target = targets[*place];
        matches!(target.kind, Kind::CcBinary(_))
            || conditions(target).into_iter().any(|when| platforms.matter(when))
    }));
    let mut found: HashMap<usize, bool> = seen.into_iter().map(|place| (place, false)).collect();
    while let Some(place) = pending.pop() {
        if found.insert(place, true) == Some(false) {
            pending.extend(users.remove(&place).unwrap_or_default());
        }
    }
    found
}

/// The conditions of a target that is not compiled.
fn conditions(target: &Target) -> Vec<&Condition> {
    fn of<T>(list: &List<T>) -> impl Iterator<Item = &Condition> {
        list.runs().map(|(when, _)| when)
    }
    let runfiles = &target.runfiles;
    let mut all = vec![&target.when];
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

/// The formulas that are known not to test the platform.
#[derive(Default)]
pub struct Platforms(HashSet<Condition>);

impl Platforms {
    /// Whether `condition` tests the platform.
    pub fn matter(&mut self, condition: &Condition) -> bool {
        let (mut pending, mut seen) = (vec![condition], HashSet::new());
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
