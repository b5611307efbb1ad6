//! Long lists of files that several commands of a package have, as from one `glob()` or `filegroup`.
//!
//! The package defines a variable for each. The files of one folder are named for it, and any other list for the
//! first target that has it.

use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use unbazel_ir::{FastMap, FastSet, Target};

use crate::fan_out::is_plain;
use crate::names::FOLDER_VARIABLES;
use crate::syntax::{Arg, Command, Node, Section, set};

/// A shorter list is as easy to read as its name.
const MIN_FILES: usize = 8;
const KEYWORDS: [&str; 6] = ["DATA", "FILES", "INPUTS", "ONLY", "RUN", "WITHOUT"];

/// The text of an item between its last variable and its last slash.
fn folder(item: &Arg) -> &str {
    item.texts().last().and_then(|text| text.rsplit_once('/')).map_or("", |(folder, _)| folder)
}

/// The long runs of files of one folder in a section, or else all of it. The former come with that folder.
fn candidates(section: &Section) -> Vec<(Range<usize>, Option<&str>)> {
    let items = &section.items;
    if items.len() < MIN_FILES || !section.keyword.is_some_and(|it| KEYWORDS.contains(&it)) {
        return Vec::new();
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in items.chunk_by(|a, b| folder(a) == folder(b)) {
        let name = Some(folder(&run[0])).filter(|it| !it.is_empty());
        runs.extend((run.len() >= MIN_FILES).then_some((start..start + run.len(), name)));
        start += run.len();
    }
    if runs.is_empty() { vec![(0..items.len(), None)] } else { runs }
}

/// Whether an item means the same in a variable that is set before all targets.
fn can_move(item: &Arg) -> bool {
    let is_set =
        |name: &str| name.starts_with(char::is_uppercase) || FOLDER_VARIABLES.contains(&name);
    item.survives_a_list() && item.variables().all(is_set)
}

/// Calls `visit` with each command outside a loop, but for those with a comment, which stays beside its item.
fn each_command(nodes: &mut [Node], mut visit: impl FnMut(&mut Command)) {
    let mut uncommented = |command: &mut Command| {
        if command.comments.is_empty() {
            visit(command);
        }
    };
    nodes.iter_mut().for_each(|node| node.each_command_mut(&mut uncommented));
}

/// Each list that is repeated, with its variable.
fn repeated(targets: &mut [(&Target, &mut [Node])], prefix: &str) -> IndexMap<Vec<Arg>, String> {
    let mut lists: IndexMap<Vec<Arg>, (String, usize)> = IndexMap::new();
    for (target, nodes) in targets {
        each_command(nodes, |command| {
            for section in &command.sections {
                for (range, folder) in candidates(section) {
                    let items = &section.items[range];
                    if let Some((_, users)) = lists.get_mut(items) {
                        *users += 1;
                        continue;
                    }
                    let word = section.keyword.unwrap_or_default().to_lowercase();
                    let (start, path) = match folder {
                        Some(folder) => ("files_in".to_owned(), folder),
                        None => (word + "_of", &*target.id.label.name),
                    };
                    // CMake and our own commands have no variable with a dot.
                    let words = path.split(['/', '.']).filter(|it| is_plain(it)).join(".");
                    lists.insert(items.to_vec(), (format!("{prefix}{start}.{words}"), 1));
                }
            }
        });
    }
    lists.retain(|items, (_, users)| *users > 1 && items.iter().all(can_move));
    let mut taken: FastMap<String, usize> = FastMap::default();
    let mut distinct =
        |name: String| match *taken.entry(name.clone()).and_modify(|it| *it += 1).or_insert(1) {
            1 => name,
            count => format!("{name}+{count}"),
        };
    lists.into_iter().map(|(items, (name, _))| (items, distinct(name))).collect()
}

/// Puts variables in the commands of `targets`, and returns their definitions. `prefix` begins their names.
pub fn share(targets: &mut [(&Target, &mut [Node])], prefix: &str) -> Vec<Node> {
    let lists = repeated(targets, prefix);
    let mut in_scripts = FastSet::default();
    for (_, nodes) in targets.iter_mut().filter(|_| !lists.is_empty()) {
        each_command(nodes, |command| {
            let mut used = Vec::new();
            for section in &mut command.sections {
                let ranges = Vec::from_iter(candidates(section).into_iter().map(|it| it.0));
                for range in ranges.into_iter().rev() {
                    let Some(list) = lists.get_key_value(&section.items[range.clone()]) else {
                        continue;
                    };
                    section.items.splice(range, [Arg::variable(list.1)]);
                    used.push(list);
                }
            }
            // `$(locations)` has put the same files in a script, between blanks.
            let script = command.sections.last_mut().filter(|it| it.keyword == Some("SHELL"));
            for script in script.into_iter().flat_map(|it| &mut it.items) {
                for (items, name) in used.iter().filter(|it| it.0.iter().all(is_own_path)) {
                    let line = items.iter().map(Arg::start).join(" ");
                    if script.texts().any(|text| text.contains(&line)) {
                        *script =
                            script.clone().quoted().replace(&line, &Arg::variable(line_of(name)));
                        in_scripts.insert(*name);
                    }
                }
            }
        });
    }
    let mut nodes = Vec::new();
    for (items, name) in &lists {
        nodes.extend([Node::Blank, set(name).items(items.clone()).into()]);
        let join = || Command::new("list").arg("JOIN").arg(name).arg(" ").arg(line_of(name)).into();
        nodes.extend(in_scripts.contains(name).then(join));
    }
    nodes
}

/// Whether an item is spelled just as the path that it stands for.
fn is_own_path(item: &Arg) -> bool {
    !item.has_variable() && !item.start().contains('%')
}

fn line_of(list: &str) -> String {
    format!("{list}+line")
}
