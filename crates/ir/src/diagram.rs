//! Shortens a long formula over few atoms, by way of its binary decision diagram.
//!
//! The condition under which a graph leads to a target has a term for each path, and paths multiply.
//! A diagram depends only on what the formula means, so it stays small however that was put together.

use indexmap::IndexSet;

use crate::{Condition, Expr, FastHasher, FastMap};

/// A longer formula is left as it is, and so is one with more atoms or a larger diagram.
pub(crate) const MAX_LENGTH: usize = 4_096;
const MAX_ATOMS: usize = 24;
const MAX_STEPS: usize = 20_000;

/// An index into [`Diagram::choices`].
type Node = usize;

const FALSE: Node = 0;
const TRUE: Node = 1;

/// A question for one atom, and the node that each answer leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Choice {
    atom: usize,
    no: Node,
    yes: Node,
}

struct Diagram<'a> {
    /// Names count as atoms, so that they stay in the result.
    atoms: IndexSet<&'a Condition, FastHasher>,
    choices: IndexSet<Choice, FastHasher>,
    chosen: FastMap<[Node; 3], Node>,
    formulas: FastMap<Node, Condition>,
}

/// A shorter formula that means the same, if one is found.
pub(crate) fn shorter(formula: &Condition) -> Option<Condition> {
    let end = |node| Choice { atom: usize::MAX, no: node, yes: node };
    let mut diagram = Diagram {
        atoms: IndexSet::default(),
        choices: [FALSE, TRUE].map(end).into_iter().collect(),
        chosen: FastMap::default(),
        formulas: FastMap::default(),
    };
    diagram.find_atoms(formula)?;
    let root = diagram.node_of(formula)?;
    // A constant has the length 0, so nothing is shorter.
    diagram.formula_of(root, formula.length()).filter(|_| formula.length() > 0)
}

impl<'a> Diagram<'a> {
    fn find_atoms(&mut self, formula: &'a Condition) -> Option<()> {
        match formula.expr() {
            Expr::Atom(_) | Expr::Named(..) => {
                (self.atoms.insert_full(formula).0 < MAX_ATOMS).then_some(())
            }
            other => other.parts().iter().try_for_each(|part| self.find_atoms(part)),
        }
    }

    fn node_of(&mut self, formula: &Condition) -> Option<Node> {
        match formula.expr() {
            Expr::Always => Some(TRUE),
            Expr::Never => Some(FALSE),
            Expr::Atom(_) | Expr::Named(..) => Some(self.node(Choice {
                atom: self.atoms.get_index_of(formula)?,
                no: FALSE,
                yes: TRUE,
            })),
            Expr::Not(inner) => self.node_of(inner).and_then(|it| self.choose([it, FALSE, TRUE])),
            Expr::All(parts) => parts.iter().try_rfold(TRUE, |rest, part| {
                self.node_of(part).and_then(|it| self.choose([it, rest, FALSE]))
            }),
            Expr::Any(parts) => parts.iter().try_rfold(FALSE, |rest, part| {
                self.node_of(part).and_then(|it| self.choose([it, TRUE, rest]))
            }),
        }
    }

    fn node(&mut self, choice: Choice) -> Node {
        if choice.no == choice.yes { choice.no } else { self.choices.insert_full(choice).0 }
    }

    /// The node for "if the first, then the second, or else the third".
    fn choose(&mut self, nodes: [Node; 3]) -> Option<Node> {
        match nodes {
            [TRUE, only, _] | [FALSE, _, only] | [only, TRUE, FALSE] => return Some(only),
            _ if let Some(known) = self.chosen.get(&nodes) => return Some(*known),
            _ if self.chosen.len() > MAX_STEPS => return None,
            _ => {}
        }
        let choices = nodes.map(|node| (node, self.choices[node]));
        let atom = choices.iter().map(|(_, choice)| choice.atom).min()?;
        let no =
            self.choose(choices.map(|(node, it)| if it.atom == atom { it.no } else { node }))?;
        let yes =
            self.choose(choices.map(|(node, it)| if it.atom == atom { it.yes } else { node }))?;
        let node = self.node(Choice { atom, no, yes });
        self.chosen.insert(nodes, node);
        Some(node)
    }

    /// `None` if the formula would be as long as `limit`.
    fn formula_of(&mut self, node: Node, limit: usize) -> Option<Condition> {
        match node {
            FALSE | TRUE => return Some(Condition::constant(node == TRUE)),
            _ if let Some(known) = self.formulas.get(&node) => return Some(known.clone()),
            _ => {}
        }
        let Choice { atom, no, yes } = self.choices[node];
        // Where one answer allows all that the other does, the other needs no test of the atom.
        let (atom, both) = (self.atoms[atom].clone(), self.choose([no, yes, FALSE])?);
        let (if_no, if_yes) = (self.formula_of(no, limit)?, self.formula_of(yes, limit)?);
        let formula = match both {
            _ if both == no => atom.and(&if_yes).or(&if_no),
            _ if both == yes => (!atom).and(&if_no).or(&if_yes),
            _ => atom.and(&if_yes).or(&(!atom).and(&if_no)),
        };
        self.formulas.insert(node, formula.clone());
        (formula.length() < limit).then_some(formula)
    }
}
