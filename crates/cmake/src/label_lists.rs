//! Lists of sources, headers and dependencies that keep the name of their Starlark constant.
//!
//! Where several targets of a package have the same run of items from one constant, the package
//! defines a variable for it.

use std::ops::Range;

use indexmap::IndexMap;
use unbazel_ir::{FastSet, Label, List, Target};

use crate::context::Scope;
use crate::dependencies;
use crate::syntax::{Arg, Command, Node, set};

/// A shorter run is as easy to read as its name.
const MIN_ITEMS: usize = 4;

/// The items that a label may have become.
pub fn spellings(scope: &Scope, label: &Label) -> Vec<Arg> {
    let ids = List::always([label.clone().into()]);
    let linked = dependencies::link_items(scope.cx, &ids, false);
    let files = [
        Arg::from(&*label.path()),
        Arg::from(&*label.name),
        Arg::variable("src").child(&label.name),
    ];
    linked.values().cloned().chain(files).collect()
}

/// The name of each of a target's constants, with the items that it may have become.
type Constants<'a> = Vec<(&'a str, FastSet<Arg>)>;

/// The longest run of `items` that comes from one constant, and the name of that.
fn run<'a>(constants: &Constants<'a>, items: &[Arg]) -> Option<(&'a str, Range<usize>)> {
    let mut runs = Vec::new();
    for (name, own) in constants {
        let mut start = 0;
        for chunk in items.chunk_by(|a, b| own.contains(a) == own.contains(b)) {
            runs.extend(own.contains(&chunk[0]).then_some((*name, start..start + chunk.len())));
            start += chunk.len();
        }
    }
    runs.into_iter().filter(|(_, range)| range.len() >= MIN_ITEMS).max_by_key(|it| it.1.len())
}

/// Calls `visit` with each list of items in `nodes` that takes files or libraries.
fn each_list(nodes: &mut [Node], visit: &mut impl FnMut(&mut Vec<Arg>)) {
    const TAKING: [&str; 4] =
        ["add_executable", "add_library", "target_link_libraries", "target_sources"];
    let mut of_command = |command: &mut Command| {
        // A comment stays beside its item.
        if TAKING.contains(&command.name) && command.comments.is_empty() {
            command.sections.iter_mut().for_each(|section| visit(&mut section.items));
        }
    };
    for node in nodes {
        match node {
            Node::Foreach { body, .. } => {
                body.iter_mut().for_each(|it| it.each_command_mut(&mut of_command))
            }
            node => node.each_command_mut(&mut of_command),
        }
    }
}

/// Puts variables in the commands of `targets`, and returns their definitions. `prefix` begins their names.
pub fn share(scope: &Scope, targets: &mut [(&Target, &mut [Node])], prefix: &str) -> Vec<Node> {
    let has_constants = |it: &&mut (&Target, _)| !it.0.provenance.label_lists.is_empty();
    let mut targets = Vec::from_iter(targets.iter_mut().filter(has_constants));
    let constants = Vec::from_iter(targets.iter().map(|(target, _)| -> Constants {
        let items = |labels: &[Label]| labels.iter().flat_map(|it| spellings(scope, it)).collect();
        target
            .provenance
            .label_lists
            .iter()
            .map(|(name, labels)| (&**name, items(labels)))
            .collect()
    }));
    let mut users: IndexMap<(&str, Vec<Arg>), usize> = IndexMap::new();
    for ((_, nodes), constants) in targets.iter_mut().zip(&constants) {
        each_list(nodes, &mut |items| {
            if let Some((name, range)) = run(constants, items) {
                *users.entry((name, items[range].to_vec())).or_default() += 1;
            }
        });
    }
    users.retain(|(_, items), count| *count > 1 && items.iter().all(Arg::survives_a_list));
    let variable = |index: usize| {
        let name = users.keys()[index].0;
        let before = users.keys().take(index).filter(|it| it.0 == name).count();
        // CMake, our own commands and the lists of options have no variable with a dot.
        let end = if before == 0 { String::new() } else { format!("_{}", before + 1) };
        format!("{prefix}{name}.items{end}")
    };
    for ((_, nodes), constants) in targets.iter_mut().zip(&constants) {
        each_list(nodes, &mut |items| {
            if let Some((name, range)) = run(constants, items)
                && let Some(index) = users.get_index_of(&(name, items[range.clone()].to_vec()))
            {
                items.splice(range, [Arg::variable(variable(index))]);
            }
        });
    }
    let define = |(index, (_, items)): (usize, &(_, Vec<Arg>))| {
        [Node::Blank, set(&variable(index)).items(items.clone()).into()]
    };
    users.keys().enumerate().flat_map(define).collect()
}
