//! Follows the dependencies of analysed targets, each with the condition under which it is reached.

use std::sync::Arc;

use unbazel_ir::{List, TargetId, reach};

use super::node::Analyzed;

/// The targets with these ids, among those that `node` looked at.
pub(crate) fn below<'a>(node: &'a Analyzed, ids: &List<TargetId>) -> List<&'a Arc<Analyzed>> {
    // They were looked at in about this order, so each search starts where the last one ended.
    let mut start = 0;
    ids.filter_map(|id| {
        let mut places = (start..node.below.len()).chain(0..start);
        let place = places.find(|place| node.below[*place].target.id == *id)?;
        start = place + 1;
        Some(&node.below[place])
    })
}

/// The libraries that a library brings to a link.
pub(crate) fn linked(node: &Analyzed) -> List<&Arc<Analyzed>> {
    let Some(cc) = node.target.kind.cc() else { return List::new() };
    let mut all = below(node, &cc.deps);
    all.extend(below(node, &cc.implementation_deps));
    all
}

/// [`reach`] for targets.
pub(crate) fn targets<'a>(
    roots: &'a List<Arc<Analyzed>>,
    edges: impl FnMut(&'a Arc<Analyzed>) -> List<&'a Arc<Analyzed>>,
) -> List<&'a Arc<Analyzed>> {
    reach(roots.iter().map(|root| (root.when.clone(), &root.value)).collect(), |node| node, edges)
}
