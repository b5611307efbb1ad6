//! Lists of options that many targets have, such as a project's warnings. Each becomes a variable.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use unbazel_ir::{Condition, Guarded, List, Target, Word};

use crate::conditions::{Body, Conditions};
use crate::names::{Names, Unique};
use crate::syntax::{Arg, Node};
use crate::words::{self, CompileOptions};

const MIN_USERS: usize = 3;
/// A list without conditions is worth a name from this many words.
const MIN_WORDS: usize = 6;

type Words = [Guarded<Word>];

pub struct SharedOptions<'a> {
    /// Each list with its variable, which is named for the first target that has it.
    copts: IndexMap<&'a Words, String>,
    linkopts: IndexMap<&'a Words, String>,
    copts_lengths: BTreeSet<usize>,
}

impl<'a> SharedOptions<'a> {
    pub fn new(targets: &[&'a Target], names: &Names) -> Self {
        let compiled = || targets.iter().filter_map(|target| Some((*target, target.kind.cc()?)));
        let copts = compiled().filter(|(_, cc)| !cc.srcs.is_empty());
        let linkopts = compiled().map(|(target, cc)| (target, &cc.linkopts));
        let linkopts = linkopts.filter(|(_, list)| {
            !spell(list.iter().as_slice()).values().any(words::is_slash_option)
        });
        let copts = find(copts.map(|(target, cc)| (target, &cc.copts)), "copts", names);
        Self {
            copts_lengths: copts.keys().map(|words| words.len()).collect(),
            copts,
            linkopts: find(linkopts, "linkopts", names),
        }
    }

    /// The variable for the longest start of `copts` that has one, and the length of that start.
    pub fn copts(&self, copts: &List<Word>) -> Option<(Arg, usize)> {
        let words = copts.iter().as_slice();
        self.copts_lengths.iter().rev().find_map(|&length| {
            Some((Arg::variable(self.copts.get(words.get(..length)?)?), length))
        })
    }

    pub fn linkopts(&self, linkopts: &List<Word>) -> Option<Arg> {
        self.linkopts.get(linkopts.iter().as_slice()).map(Arg::variable)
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

fn spell(list: &Words) -> List<Arg> {
    list.iter().filter_map(|word| Some((word.when.clone(), word.value.as_text()?.into()))).collect()
}

fn find<'a>(
    lists: impl Iterator<Item = (&'a Target, &'a List<Word>)>,
    attribute: &str,
    names: &Names,
) -> IndexMap<&'a Words, String> {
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
    shared.map(|(list, (first, _))| (list.iter().as_slice(), unique.take(name(first)))).collect()
}
