//! Lists of options that get a variable: Starlark's constants, and long lists inside macros.
//!
//! Whether a list gets one follows from the target alone, so a new user of it changes no other target.
//! `toolchain.cmake` defines the variables, but for the constants of a BUILD file, which its package does.

use std::collections::BTreeMap;
use std::ops::Range;

use unbazel_ir::{
    Condition, FastMap, FastSet, Guarded, Label, PackageId, Piece, Target, Word, digest,
};

use crate::conditions::{Body, Conditions};
use crate::modes::{self, Audience};
use crate::names::{Names, upper};
use crate::syntax::{Arg, Node, set};
use crate::words::{self, CompileOptions};

/// A macro's list without conditions is worth a name from this many words.
const MIN_WORDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attribute {
    Copts,
    Linkopts,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Options<'a> {
    attribute: Attribute,
    words: &'a [Guarded<Word>],
    /// The name of the constant, and its file.
    constant: Option<(&'a str, &'a Label)>,
}

#[derive(Default)]
pub struct SharedOptions<'a>(FastMap<Options<'a>, String>);

impl<'a> SharedOptions<'a> {
    /// The lists that `toolchain.cmake` defines.
    pub fn new(targets: &[&'a Target], names: &Names) -> Self {
        Self::named(targets.iter().copied(), names, |list| !list.is_local())
    }

    /// The lists of one package, by the names that its own text has for them.
    pub fn of_package(targets: impl Iterator<Item = &'a Target>, names: &Names) -> Self {
        Self::named(targets, names, |_| true)
    }

    fn named(
        targets: impl Iterator<Item = &'a Target>,
        names: &Names,
        is_wanted: fn(&Options) -> bool,
    ) -> Self {
        let of_target =
            |target| [Attribute::Copts, Attribute::Linkopts].map(|it| lists(target, it));
        let all = targets.flat_map(of_target).flatten().map(|(_, list)| list).filter(is_wanted);
        let mut rivals: BTreeMap<String, Vec<Options>> = BTreeMap::new();
        for list in all.collect::<FastSet<_>>() {
            rivals.entry(list.variable(names)).or_default().push(list);
        }
        // Handwritten CMake may use a variable, so a name that two lists want goes to neither.
        let named = rivals.iter().flat_map(|(name, lists)| {
            lists.iter().map(move |list| match lists.len() {
                1 => (*list, name.clone()),
                _ => (*list, format!("{name}_{}", upper(&list.digest()))),
            })
        });
        Self(named.collect())
    }

    /// The stretches of a target's options that have a variable, in order.
    pub fn stretches(&self, target: &'a Target, attribute: Attribute) -> Vec<(Range<usize>, Arg)> {
        let named = |(range, list)| Some((range, Arg::variable(self.0.get(&list)?)));
        lists(target, attribute).into_iter().filter_map(named).collect()
    }

    /// Defines the variables. One that `outer` has is defined only if it has another name there.
    pub fn definitions(
        &self,
        outer: &Self,
        conditions: &Conditions,
        names: &Names,
        spell: impl Fn(&Word) -> Arg,
    ) -> Vec<Node> {
        let sorted: BTreeMap<_, _> = self.0.iter().map(|(list, name)| (name, list)).collect();
        let mut nodes = Vec::new();
        for (name, list) in sorted {
            if let Some(other) = outer.0.get(list) {
                nodes.extend((other != name).then(|| set(name).arg(Arg::variable(other)).into()));
                continue;
            }
            let words = list.words.iter().map(|it| (it.when.clone(), spell(&it.value))).collect();
            let items = match list.attribute {
                Attribute::Copts => {
                    modes::lift(CompileOptions::default().spell(&words, None), Audience::Own, names)
                }
                Attribute::Linkopts => {
                    modes::lift(words::link_items(&words), Audience::Dependents, names)
                }
            };
            let mut body = Body::new(conditions, Condition::ALWAYS);
            body.assign(name, &items);
            nodes.push(Node::Blank);
            nodes.extend(
                list.constant
                    .filter(|_| !list.is_local())
                    .map(|(_, file)| Node::comment(format!("From {file}."))),
            );
            nodes.extend(body.finish());
        }
        nodes
    }
}

impl Options<'_> {
    /// Whether it is a constant of a BUILD file. Every folder would inherit one of the root package's.
    fn is_local(&self) -> bool {
        self.constant.is_some_and(|(_, file)| {
            !file.name.ends_with(".bzl") && file.package != PackageId::default()
        })
    }

    /// A constant keeps its name, unless CMake or the project may have a use for that. Any other list is
    /// named for its attribute, the start of its first option, and a digest: `ACME_COPTS_WALL_3F09A1`.
    fn variable(&self, names: &Names) -> String {
        const MAX_HINT: usize = 16;
        let attribute = if self.attribute == Attribute::Copts { "copts" } else { "linkopts" };
        let Some((name, _)) = self.constant else {
            let first =
                self.words.first().and_then(|word| word.value.as_text()).unwrap_or_default();
            let hint: String = first.chars().take_while(|c| *c != '=').take(MAX_HINT).collect();
            return names.variable(&format!("{attribute} {hint} {}", self.digest()));
        };
        let name = upper(name);
        let own = name.strip_prefix(&names.prefix).unwrap_or(&name);
        let is_about_options =
            ["OPTS", "OPTIONS", "FLAGS", "WARNINGS"].iter().any(|end| own.ends_with(end));
        let is_reserved = ["CMAKE_", "UNBAZEL_", "_FLAG_", "_DEFINE_", "_IS_"]
            .iter()
            .any(|it| own.starts_with(it));
        match is_about_options && !is_reserved {
            true => name,
            false => names.variable(&format!("{attribute} {name}")),
        }
    }

    fn digest(&self) -> String {
        let line = |word: &Guarded<Word>| {
            let pieces = word.value.0.iter().map(|piece| match piece {
                Piece::Text(text) => text.to_string(),
                Piece::Path(path) => path.exec_text(),
            });
            format!("{}\t{}\n", word.when, String::from_iter(pieces))
        };
        let origin = self.constant.map(|(_, file)| format!("{file} {}", self.attribute as u8));
        digest(&self.words.iter().map(line).chain(origin).collect::<String>())
    }
}

/// The stretches of one attribute of a target that are worth a variable, in order.
fn lists(target: &Target, attribute: Attribute) -> Vec<(Range<usize>, Options<'_>)> {
    let (name, all) = match (target.kind.cc(), attribute) {
        (Some(cc), Attribute::Copts) if !cc.srcs.is_empty() => {
            ("copts", cc.copts.iter().as_slice())
        }
        (Some(cc), Attribute::Linkopts) => ("linkopts", cc.linkopts.iter().as_slice()),
        _ => return Vec::new(),
    };
    // Expanding a variable would undo the escapes that other words need.
    let is_plain = |word: &Guarded<Word>| {
        let is_safe = |text: &str| !text.contains([';', '[', ']']);
        match attribute {
            Attribute::Copts => word.value.0.iter().all(|piece| match piece {
                Piece::Text(text) => is_safe(text),
                Piece::Path(path) => is_safe(&path.path),
            }),
            // An installed library has other paths among its linker options.
            Attribute::Linkopts => word
                .value
                .as_text()
                .is_some_and(|it| is_safe(it) && !words::is_slash_option(&it.into())),
        }
    };
    let (mut found, mut from) = (Vec::new(), 0);
    for list in
        target.provenance.lists.iter().filter(|it| *it.attribute == *name && !it.items.is_empty())
    {
        let is_list = |words: &[Guarded<Word>]| {
            let mut pairs = words.iter().zip(&list.items);
            pairs.all(|(word, item)| {
                word.when == item.when && word.value.as_text() == Some(&item.value)
            })
        };
        let Some(at) = all[from..].windows(list.items.len()).position(is_list) else { continue };
        let range = from + at..from + at + list.items.len();
        // A linker option must stay together with the words that it may take.
        let starts_an_option = |word: &Guarded<Word>| {
            word.value.as_text().is_some_and(|it| it.starts_with("-l") || it == "-pthread")
        };
        let is_apart = attribute == Attribute::Copts
            || all[..range.start].iter().chain(&all[range.end..]).all(starts_an_option);
        let words = &all[range.clone()];
        if is_apart && words.iter().all(is_plain) {
            from = range.end;
            found.push((
                range,
                Options { attribute, words, constant: Some((&list.name, &list.file)) },
            ));
        }
    }
    let is_long = all.len() >= MIN_WORDS || all.iter().any(|word| !word.when.is_always());
    if found.is_empty()
        && target.provenance.generator().is_some()
        && is_long
        && all.iter().all(is_plain)
    {
        found.push((0..all.len(), Options { attribute, words: all, constant: None }));
    }
    found
}
