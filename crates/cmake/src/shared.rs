//! Lists of options that many targets have, such as a project's warnings. Each becomes a variable.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use unbazel_ir::{
    Condition, FastHasher, FastMap, Guarded, List, Target, Word, digest, fingerprint,
};

use crate::conditions::{Body, Conditions};
use crate::names::Names;
use crate::syntax::{Arg, Node};
use crate::words::{self, CompileOptions};

pub const MIN_USERS: u32 = 3;
/// A list without conditions is worth a name from this many words.
const MIN_WORDS: usize = 6;

const COPTS: &str = "copts";
const LINKOPTS: &str = "linkopts";

type Words = [Guarded<Word>];

/// Options, with the name of their attribute.
pub type Options<'a> = (&'static str, &'a Words);

#[derive(Default)]
pub struct SharedOptions<'a> {
    /// Each list with its variable. Handwritten CMake may use a variable, so its name depends on
    /// the list alone, and not on the targets that have it.
    variables: IndexMap<Options<'a>, String, FastHasher>,
    copts_lengths: BTreeSet<usize>,
    /// How many targets have each list that could be shared. It is empty for a slice.
    pub users: FastMap<Options<'a>, u32>,
}

/// A list that has a variable, as an [`Outline`](crate::Outline) remembers it.
#[derive(Serialize, Deserialize)]
pub struct Shared {
    variable: String,
    length: usize,
}

impl<'a> SharedOptions<'a> {
    pub fn new(targets: &[&'a Target], names: &Names) -> Self {
        let mut options = Self::default();
        for list in targets.iter().flat_map(|target| candidates(target)) {
            *options.users.entry(list).or_default() += 1;
        }
        let shared = options.users.iter().filter(|(_, count)| **count >= MIN_USERS);
        let mut shared: Vec<_> = shared.map(|(list, _)| (variable(*list, names), *list)).collect();
        shared.sort_by(|a, b| a.0.cmp(&b.0));
        // In the rare case that two lists have one name, they are written out wherever they are used.
        for group in shared.chunk_by(|a, b| a.0 == b.0) {
            if let [(name, list)] = group {
                options.add(*list, name.clone());
            }
        }
        options
    }

    /// For a slice, which uses the variables of the whole project and defines none.
    pub fn like(targets: &[&'a Target], known: &FastMap<u64, Shared>) -> Self {
        let lengths: BTreeSet<usize> = known.values().map(|shared| shared.length).collect();
        let mut options = Self::default();
        for cc in targets.iter().filter_map(|target| target.kind.cc()) {
            let starts =
                lengths.iter().filter_map(|length| cc.copts.iter().as_slice().get(..*length));
            let whole = (LINKOPTS, cc.linkopts.iter().as_slice());
            for list in starts.map(|start| (COPTS, start)).chain([whole]) {
                if let Some(shared) = known.get(&fingerprint(list)) {
                    options.add(list, shared.variable.clone());
                }
            }
        }
        options
    }

    fn add(&mut self, list: Options<'a>, variable: String) {
        self.copts_lengths.extend((list.0 == COPTS).then_some(list.1.len()));
        self.variables.insert(list, variable);
    }

    /// Each list that it defines, with its variable.
    fn defined(&self) -> impl Iterator<Item = (&Options<'a>, &String)> {
        self.variables.iter().filter(|(list, _)| self.users.contains_key(*list))
    }

    /// What [`like`](Self::like) takes, by the fingerprints of the lists.
    pub fn known(&self) -> FastMap<u64, Shared> {
        let known = self.defined().map(|(list, variable)| {
            (fingerprint(list), Shared { variable: variable.clone(), length: list.1.len() })
        });
        known.collect()
    }

    /// The variable for the longest start of `copts` that has one, and the length of that start.
    pub fn copts(&self, copts: &'a List<Word>) -> Option<(Arg, usize)> {
        let words = copts.iter().as_slice();
        self.copts_lengths.iter().rev().find_map(|&length| {
            Some((Arg::variable(self.variables.get(&(COPTS, words.get(..length)?))?), length))
        })
    }

    pub fn linkopts(&self, linkopts: &'a List<Word>) -> Option<Arg> {
        self.variables.get(&(LINKOPTS, linkopts.iter().as_slice())).map(Arg::variable)
    }

    pub fn definitions(&self, conditions: &Conditions) -> Vec<Node> {
        let mut nodes = Vec::new();
        for ((attribute, list), name) in self.defined() {
            let items = match *attribute {
                COPTS => CompileOptions::default().spell(&spell(list), None),
                _ => words::link_items(&spell(list)),
            };
            let mut body = Body::new(conditions, Condition::ALWAYS);
            body.assign(name, &items);
            nodes.push(Node::Blank);
            nodes.extend(body.finish());
        }
        nodes
    }
}

/// `ACME_COPTS_WALL_3F09A1`: the attribute, the start of the first option, and a digest of them all.
fn variable((attribute, list): Options, names: &Names) -> String {
    const MAX_HINT: usize = 16;
    let lines = list
        .iter()
        .map(|word| format!("{}\t{}\n", word.when, word.value.as_text().unwrap_or_default()));
    let first = list.first().and_then(|word| word.value.as_text()).unwrap_or_default();
    let hint: String = first.chars().take_while(|c| *c != '=').take(MAX_HINT).collect();
    names.variable(&format!("{attribute} {hint} {}", digest(&lines.collect::<String>())))
}

fn spell(list: &Words) -> List<Arg> {
    list.iter().filter_map(|word| Some((word.when.clone(), word.value.as_text()?.into()))).collect()
}

/// The lists of a target that are worth a variable if others have them too.
pub fn candidates(target: &Target) -> impl Iterator<Item = Options<'_>> {
    // Expanding a variable would undo the escapes that other words need.
    let is_plain = |word: &Word| word.as_text().is_some_and(|text| !text.contains([';', '[', ']']));
    let is_worth_it = move |list: &List<Word>| {
        (list.len() >= MIN_WORDS || list.iter().any(|word| !word.when.is_always()))
            && list.values().all(is_plain)
    };
    target.kind.cc().into_iter().flat_map(move |cc| {
        let [copts, linkopts] = [&cc.copts, &cc.linkopts].map(|list| list.iter().as_slice());
        let has_copts = !cc.srcs.is_empty() && is_worth_it(&cc.copts);
        let has_linkopts =
            is_worth_it(&cc.linkopts) && !spell(linkopts).values().any(words::is_slash_option);
        has_copts
            .then_some((COPTS, copts))
            .into_iter()
            .chain(has_linkopts.then_some((LINKOPTS, linkopts)))
    })
}
