//! Follows the dependencies of analysed targets, each with the condition under which it is reached.

use std::sync::Arc;

use unbazel_ir::trace::{self, Key};
use unbazel_ir::{List, TargetId, reach};

use super::node::Analyzed;

/// Looks up `ids` among the direct dependencies of `node`.
pub(crate) fn below<'a>(node: &'a Analyzed, ids: &List<TargetId>) -> List<&'a Arc<Analyzed>> {
    trace::note(Key::INSPECTS);
    indexes(node, ids).map(|index| &node.below[*index])
}

fn indexes(node: &Analyzed, ids: &List<TargetId>) -> List<usize> {
    // `below` has about the same order, so each search starts where the last one ended.
    let mut start = 0;
    ids.filter_map(|id| {
        let mut indexes = (start..node.below.len()).chain(0..start);
        let index = indexes.find(|index| node.below[*index].target.id == *id)?;
        start = index + 1;
        Some(index)
    })
}

/// The libraries that a library brings to a link, by their indexes in its `below`.
pub(crate) fn linked_indexes(node: &Analyzed) -> &List<usize> {
    node.linked.get_or_init(|| {
        let ids =
            node.target.kind.cc().into_iter().flat_map(|cc| [&cc.deps, &cc.implementation_deps]);
        ids.flat_map(|ids| indexes(node, ids)).map(|it| (it.when, it.value)).collect()
    })
}

/// The libraries that a library brings to a link.
pub(crate) fn linked(node: &Analyzed) -> List<&Arc<Analyzed>> {
    trace::note(Key::INSPECTS);
    linked_indexes(node).map(|index| &node.below[*index])
}

/// [`reach`] for targets.
pub(crate) fn targets<'a>(
    roots: &'a List<Arc<Analyzed>>,
    edges: impl FnMut(&'a Arc<Analyzed>) -> List<&'a Arc<Analyzed>>,
) -> List<&'a Arc<Analyzed>> {
    reach(roots.iter().map(|root| (root.when.clone(), &root.value)).collect(), |node| node, edges)
}
