//! Lists of options that many targets have, such as a project's warnings. Each becomes a variable.

use indexmap::IndexMap;
use unbazel_ir::{Condition, List, Target, Word};

use crate::conditions::{Body, Conditions};
use crate::names::{Names, Unique};
use crate::syntax::{Arg, Node};
use crate::words::{self, CompileOptions};

const MIN_USERS: usize = 3;
/// A list without conditions is worth a name from this many words.
const MIN_WORDS: usize = 6;

pub struct SharedOptions<'a> {
    /// Each list with its variable, which is named for the first target that has it.
    copts: IndexMap<&'a List<Word>, String>,
    linkopts: IndexMap<&'a List<Word>, String>,
}

impl<'a> SharedOptions<'a> {
    pub fn new(targets: &[&'a Target], names: &Names) -> Self {
        let compiled = || targets.iter().filter_map(|target| Some((*target, target.kind.cc()?)));
        let copts = compiled().filter(|(_, cc)| !cc.srcs.is_empty());
        let linkopts = compiled().map(|(target, cc)| (target, &cc.linkopts));
        let linkopts =
            linkopts.filter(|(_, list)| !spell(list).values().any(words::is_slash_option));
        Self {
            copts: find(copts.map(|(target, cc)| (target, &cc.copts)), "copts", names),
            linkopts: find(linkopts, "linkopts", names),
        }
    }

    /// The variable for the longest start of `copts` that has one, and the length of that start.
    pub fn copts(&self, copts: &List<Word>) -> Option<(Arg, usize)> {
        let starts = self
            .copts
            .iter()
            .filter(|(list, _)| copts.iter().as_slice().starts_with(list.iter().as_slice()));
        starts
            .max_by_key(|(list, _)| list.len())
            .map(|(list, name)| (Arg::variable(name), list.len()))
    }

    pub fn linkopts(&self, linkopts: &List<Word>) -> Option<Arg> {
        self.linkopts.get(linkopts).map(Arg::variable)
    }

    pub fn definitions(&self, conditions: &Conditions) -> Vec<Node> {
        let copts = self
            .copts
            .iter()
            .map(|(list, name)| (name, CompileOptions::default().spell(&spell(list), None)));
        let linkopts =
            self.linkopts.iter().map(|(list, name)| (name, words::link_items(&spell(list))));
        let mut nodes = Vec::new();
        for (name, items) in copts.chain(linkopts) {
            let mut body = Body::new(conditions, Condition::ALWAYS);
            body.assign(name, &items);
            nodes.push(Node::Blank);
            nodes.extend(body.finish());
        }
        nodes
    }
}

fn spell(list: &List<Word>) -> List<Arg> {
    list.filter_map(|word| word.as_text().map(Arg::from))
}

fn find<'a>(
    lists: impl Iterator<Item = (&'a Target, &'a List<Word>)>,
    attribute: &str,
    names: &Names,
) -> IndexMap<&'a List<Word>, String> {
    // Expanding a variable would undo the escapes that other words need.
    let is_plain = |word: &Word| word.as_text().is_some_and(|text| !text.contains([';', '[', ']']));
    let is_long = |list: &List<Word>| {
        list.len() >= MIN_WORDS || list.iter().any(|word| !word.when.is_always())
    };
    let mut users: IndexMap<&List<Word>, (&Target, usize)> = IndexMap::new();
    for (target, list) in lists.filter(|(_, list)| is_long(list) && list.values().all(is_plain)) {
        users.entry(list).or_insert((target, 0)).1 += 1;
    }
    let mut unique = Unique::default();
    let shared = users.into_iter().filter(|(_, (_, count))| *count >= MIN_USERS);
    let name =
        |first: &Target| names.variable(&format!("{attribute} like {}", first.id.label.name));
    shared.map(|(list, (first, _))| (list, unique.take(name(first)))).collect()
}
