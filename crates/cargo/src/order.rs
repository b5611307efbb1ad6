//! Walks of a graph. None recurses, since chains of dependencies can be long.

use std::hash::Hash;

use unbazel_ir::FastSet;

/// The roots and all below them, each after what is below it. A cycle is cut where it closes.
pub fn dependencies_first<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    below: impl Fn(T) -> I,
) -> Vec<T> {
    let (mut seen, mut order) = (FastSet::default(), Vec::new());
    let mut pending: Vec<(T, bool)> = roots.into_iter().map(|root| (root, false)).collect();
    pending.reverse();
    while let Some((node, is_finished)) = pending.pop() {
        if is_finished {
            order.push(node);
        } else if seen.insert(node) {
            pending.push((node, true));
            pending.extend(below(node).into_iter().map(|other| (other, false)));
        }
    }
    order
}

/// The roots and all below them, each where it is first reached.
pub fn preorder<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    below: impl Fn(T) -> I,
) -> Vec<T> {
    let (mut seen, mut order) = (FastSet::default(), Vec::new());
    let mut pending = Vec::from_iter(roots);
    pending.reverse();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            order.push(node);
            let start = pending.len();
            pending.extend(below(node));
            pending[start..].reverse();
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_with_a_cycle_gives_each_node_once() {
        let below = |node: usize| [&[1, 2][..], &[3], &[3], &[0]][node].iter().copied();
        assert_eq!(preorder([0], below), [0, 1, 3, 2]);
        assert_eq!(dependencies_first([0], below), [3, 2, 1, 0]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let order = dependencies_first([200_000_u32], |node| node.checked_sub(1));
        assert!(order.into_iter().eq(0..=200_000));
    }
}
