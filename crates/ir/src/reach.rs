//! Walks a graph whose edges have conditions, without following each path on its own.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::{Condition, FastHasher, List};

/// Each node of an acyclic graph that `roots` lead to, in depth-first order, with the condition
/// under which some path leads to it. Nodes are told apart by the `Arc` that `identity` gives.
pub fn reach<'a, N, I>(
    roots: List<&'a N>,
    identity: impl Fn(&N) -> &Arc<I>,
    mut edges: impl FnMut(&'a N) -> List<&'a N>,
) -> List<&'a N> {
    let key = |node: &N| Arc::as_ptr(identity(node));
    let mut nodes: IndexMap<*const I, (&N, List<&N>), FastHasher> = IndexMap::default();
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

    let mut paths: Vec<Vec<Condition>> = vec![Vec::new(); nodes.len()];
    let follow = |from: &Condition, edges: &List<&N>, paths: &mut Vec<Vec<Condition>>| {
        for edge in edges {
            let Some(index) = nodes.get_index_of(&key(edge.value)) else { continue };
            if from.is_always() && edge.when.is_always() {
                paths[index] = vec![Condition::ALWAYS];
            } else if !paths[index].first().is_some_and(Condition::is_always) {
                paths[index].push(from.and(&edge.when));
            }
        }
    };
    follow(&Condition::ALWAYS, &roots, &mut paths);
    let mut whens = vec![Condition::ALWAYS; nodes.len()];
    // In this order, every path to a node is known before the node is left.
    for index in finished.into_iter().rev() {
        whens[index] = any_path(std::mem::take(&mut paths[index]));
        follow(&whens[index], &nodes[index].1, &mut paths);
    }
    whens.into_iter().zip(nodes.into_values().map(|(node, _)| node)).collect()
}

/// The condition under which any of `paths` is taken. Short conditions are added first, because
/// they
/// tend to cover the long ones.
fn any_path(mut paths: Vec<Condition>) -> Condition {
    if paths.len() == 1 && paths[0].length() <= 1 {
        return paths.remove(0);
    }
    paths.sort_by_key(Condition::length);
    let add = |so_far: Condition, path: &Condition| match path.given(&!&so_far).is_never() {
        true => so_far,
        false => so_far.or(&path.simplified()).simplified(),
    };
    paths.iter().fold(Condition::never(), add)
}
