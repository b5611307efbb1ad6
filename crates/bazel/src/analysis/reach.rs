//! Walks a graph whose edges have conditions, without following each path on its own.

use std::sync::Arc;

use indexmap::IndexMap;
use unbazel_ir::{Condition, List, TargetId};

use super::node::Analyzed;

/// Each node of an acyclic graph that `roots` lead to, in the order of a depth-first walk, with
/// where any path leads to it. Nodes are told apart by the `Arc` that `identity` gives.
pub(crate) fn reach<'a, N, I>(
    roots: List<&'a N>,
    identity: impl Fn(&N) -> &Arc<I>,
    mut edges: impl FnMut(&'a N) -> List<&'a N>,
) -> List<&'a N> {
    let key = |node: &N| Arc::as_ptr(identity(node));
    let mut nodes: IndexMap<*const I, (&N, List<&N>)> = IndexMap::default();
    let mut finished = Vec::new();
    let mut pending: Vec<_> = roots.iter().rev().map(|root| (root.value, None)).collect();
    while let Some((node, expanded)) = pending.pop() {
        if let Some(index) = expanded {
            finished.push(index);
        } else if !nodes.contains_key(&key(node)) {
            let below = edges(node);
            pending.push((node, Some(nodes.len())));
            pending.extend(below.iter().rev().map(|edge| (edge.value, None)));
            nodes.insert(key(node), (node, below));
        }
    }

    let mut ways: Vec<Vec<Condition>> = vec![Vec::new(); nodes.len()];
    let follow = |from: &Condition, edges: &List<&N>, ways: &mut Vec<Vec<Condition>>| {
        for edge in edges {
            let Some(index) = nodes.get_index_of(&key(edge.value)) else { continue };
            if from.is_always() && edge.when.is_always() {
                ways[index] = vec![Condition::ALWAYS];
            } else if !ways[index].first().is_some_and(Condition::is_always) {
                ways[index].push(from.and(&edge.when));
            }
        }
    };
    follow(&Condition::ALWAYS, &roots, &mut ways);
    let mut whens = vec![Condition::ALWAYS; nodes.len()];
    // In this order, every way to a node is known before the node is left.
    for index in finished.into_iter().rev() {
        whens[index] = any_way(std::mem::take(&mut ways[index]));
        follow(&whens[index], &nodes[index].1, &mut ways);
    }
    whens.into_iter().zip(nodes.into_values().map(|(node, _)| node)).collect()
}

/// Short ways come first, as they tend to cover the long ones.
fn any_way(mut ways: Vec<Condition>) -> Condition {
    if ways.len() == 1 && ways[0].length() <= 1 {
        return ways.remove(0);
    }
    ways.sort_by_key(Condition::length);
    let add = |so_far: Condition, way: &Condition| match way.given(&!&so_far).is_never() {
        true => so_far,
        false => so_far.or(&way.simplified()).simplified(),
    };
    ways.iter().fold(Condition::never(), add)
}

/// The targets with these ids, among those that `node` looked at.
pub(super) fn below<'a>(node: &'a Analyzed, ids: &List<TargetId>) -> List<&'a Arc<Analyzed>> {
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
pub(super) fn linked(node: &Analyzed) -> List<&Arc<Analyzed>> {
    let Some(cc) = node.target.kind.cc() else { return List::new() };
    let mut all = below(node, &cc.deps);
    all.extend(below(node, &cc.implementation_deps));
    all
}

/// [`reach`] for targets.
pub(super) fn targets<'a>(
    roots: &'a List<Arc<Analyzed>>,
    edges: impl FnMut(&'a Arc<Analyzed>) -> List<&'a Arc<Analyzed>>,
) -> List<&'a Arc<Analyzed>> {
    reach(roots.iter().map(|root| (root.when.clone(), &root.value)).collect(), |node| node, edges)
}
