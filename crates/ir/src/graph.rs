//! Walks of a directed graph, which the caller gives as its roots and a function from a node to
//! its successors.
//!
//! No walk recurses, because a chain of dependencies can be longer than the stack is deep. Each
//! walk asks for the successors of a node once, so cycles are harmless. The order of a result
//! follows from the order of the roots and of the successors alone.

use std::hash::Hash;

use crate::FastSet;

/// The roots and every node that they lead to. Use [`pre_order`] if the order matters.
pub fn reachable<T: Clone + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    mut successors: impl FnMut(T) -> I,
) -> FastSet<T> {
    let mut seen = FastSet::default();
    let mut pending = Vec::from_iter(roots);
    while let Some(node) = pending.pop() {
        if seen.insert(node.clone()) {
            pending.extend(successors(node));
        }
    }
    seen
}

/// The roots and every node that they lead to, in the order in which a depth-first walk first
/// meets them.
pub fn pre_order<T: Clone + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    mut successors: impl FnMut(T) -> I,
) -> Vec<T> {
    let (mut seen, mut order) = (FastSet::default(), Vec::new());
    let mut pending = Vec::from_iter(roots);
    pending.reverse();
    while let Some(node) = pending.pop() {
        if seen.insert(node.clone()) {
            order.push(node.clone());
            let start = pending.len();
            pending.extend(successors(node));
            pending[start..].reverse();
        }
    }
    order
}

/// The roots and every node that they lead to, each after its successors: dependencies come first.
/// A cycle is cut at the edge that closes it.
///
/// The roots are visited from first to last, and the successors of a node from last to first.
pub fn post_order<T: Clone + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    mut successors: impl FnMut(T) -> I,
) -> Vec<T> {
    enum Step<T> {
        Enter(T),
        Leave(T),
    }

    let (mut seen, mut order) = (FastSet::default(), Vec::new());
    let mut pending = Vec::from_iter(roots.into_iter().map(Step::Enter));
    pending.reverse();
    while let Some(step) = pending.pop() {
        match step {
            Step::Enter(node) if seen.insert(node.clone()) => {
                pending.push(Step::Leave(node.clone()));
                pending.extend(successors(node).into_iter().map(Step::Enter));
            }
            Step::Enter(_) => {}
            Step::Leave(node) => order.push(node),
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_with_a_cycle_gives_each_node_once() {
        let successors = |node: usize| [&[1, 2][..], &[3], &[3], &[0], &[0]][node].iter().copied();
        assert_eq!(reachable([0], successors), FastSet::from_iter([0, 1, 2, 3]));
        assert_eq!(pre_order([0], successors), [0, 1, 3, 2]);
        assert_eq!(post_order([0], successors), [3, 2, 1, 0]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let previous = |node: u32| node.checked_sub(1);
        assert_eq!(reachable([200_000], previous).len(), 200_001);
        assert!(pre_order([200_000], previous).into_iter().eq((0..=200_000).rev()));
        assert!(post_order([200_000], previous).into_iter().eq(0..=200_000));
    }
}
