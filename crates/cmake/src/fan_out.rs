//! Targets that one macro call or comprehension declares, written as one loop.
//!
//! They usually have the same commands, and differ in their names and in a few items. The end of the
//! name becomes the loop's variable, and each other difference a list that is set for each target before
//! the loop. Calls of one macro often differ in the same ways, and then share those lists.

use indexmap::IndexMap;

use crate::names::FOLDER_VARIABLES;
use crate::syntax::{self, Arg, Command, Node, Section, Test, set};

const VARIANT: &str = "variant";

/// A target's name in its package, and its commands.
pub type Member<'a> = (&'a str, &'a [Node]);

/// Whether a name can be part of a variable's, and is spelled in a target's name as it is.
pub fn is_plain(name: &str) -> bool {
    name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Whether two targets have the same commands under the same conditions.
pub fn is_alike(one: &[Node], other: &[Node]) -> bool {
    let is_like = |pair: (&Node, &Node)| match pair {
        (Node::Command(a), Node::Command(b)) => {
            let keywords =
                |it: &Command| Vec::from_iter(it.sections.iter().map(|section| section.keyword));
            a.name == b.name
                && a.head.len() == b.head.len()
                && (has_any_order(a) || keywords(a) == keywords(b))
        }
        (Node::If { branches: a, otherwise: x }, Node::If { branches: b, otherwise: y }) => {
            a.len() == b.len()
                && is_alike(x, y)
                && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_alike(&a.1, &b.1))
        }
        (a, b) => a == b,
    };
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_like((a, b)))
}

/// Whether a command takes its sections in any order, and any of them empty.
fn has_any_order(command: &Command) -> bool {
    command.name == "unbazel_test"
}

/// What the targets of a loop differ in at one place of its commands.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Table {
    /// The ends of the targets' names.
    variants: Vec<String>,
    /// What the items are, such as `libraries`.
    word: String,
    /// The items of each target. A table without any stands for the list of variants.
    values: Vec<Vec<Arg>>,
}

/// The tables that several loops of a package have, which are defined once, under the name of the macro.
#[derive(Default)]
pub struct SharedTables(IndexMap<(String, Table), String>);

impl SharedTables {
    /// `loops` has the macro and the members of each loop. `prefix` begins the names of variables.
    pub fn new(loops: &[(&str, Vec<Member>)], prefix: &str) -> Self {
        let mut users: IndexMap<(String, Table), usize> = IndexMap::new();
        let is_repeated = |name: &str| loops.iter().filter(|it| it.0 == name).count() > 1;
        for (name, members) in loops.iter().filter(|it| !it.0.is_empty() && is_repeated(it.0)) {
            let none = Self::default();
            let mut merger = Merger::new(members, name, prefix, &none);
            if merger.merge(members).is_some() {
                let variants = merger.table("variants", Vec::new());
                for table in merger.tables.into_iter().map(|(_, table)| table).chain([variants]) {
                    *users.entry(((*name).to_owned(), table)).or_default() += 1;
                }
            }
        }
        let mut shared = IndexMap::new();
        for ((name, table), _) in users.into_iter().filter(|(_, count)| *count > 1) {
            let is_like = |(other, it): &&(String, Table)| *other == name && it.word == table.word;
            let word = numbered(&table.word, shared.keys().filter(is_like).count());
            let variable = format!("{prefix}{name}.{word}");
            shared.insert((name, table), variable);
        }
        Self(shared)
    }

    fn get(&self, generator: &str, table: &Table) -> Option<&String> {
        self.0.get(&(generator.to_owned(), table.clone()))
    }

    /// The commands that define those tables which `is_used` picks by their names.
    pub fn definitions(&self, is_used: impl Fn(&str) -> bool) -> Vec<Node> {
        let mut nodes = Vec::new();
        for ((generator, table), name) in self.0.iter().filter(|(_, name)| is_used(name)) {
            let Table { variants, word, values } = table;
            nodes.extend([
                Node::Blank,
                Node::comment(format!("The {word} of the targets of {generator}().")),
            ]);
            if values.is_empty() {
                nodes.push(set(name).items(variants).into());
                continue;
            }
            let default = usual(values);
            if !default.is_empty() {
                let users = variants.iter().zip(values).filter(|(_, own)| *own == default);
                let start = Command::new("foreach").arg(VARIANT).arg("IN").arg("ITEMS");
                let variable = Arg::from(name).then(".").then(Arg::variable(VARIANT));
                let assign = Command::new("set").arg(variable).items(default.to_vec());
                nodes.push(Node::Foreach {
                    start: start.items(users.map(|it| it.0)),
                    body: vec![assign.into()],
                });
            }
            for (variant, own) in variants.iter().zip(values) {
                if own != default && !own.is_empty() {
                    nodes.push(set(&format!("{name}.{variant}")).items(own.clone()).into());
                }
            }
        }
        nodes
    }
}

fn numbered(word: &str, before: usize) -> String {
    if before == 0 { word.to_owned() } else { format!("{word}_{}", before + 1) }
}

/// One loop for `members`, which are [alike](is_alike). `None` if that cannot be, or is no shorter.
/// `prefix` begins the names of its variables.
pub fn as_loop(
    members: &[Member],
    generator: &str,
    prefix: &str,
    shared: &SharedTables,
) -> Option<Vec<Node>> {
    let mut merger = Merger::new(members, generator, prefix, shared);
    let commands = merger.merge(members)?;

    // A list that many targets have is the default, which is stated once.
    let (mut nodes, mut body) = (Vec::new(), Vec::new());
    let defaults = Vec::from_iter(merger.tables.iter().map(|(_, table)| usual(&table.values)));
    for (index, name) in merger.names.iter().enumerate() {
        for ((word, table), default) in merger.tables.iter().zip(&defaults) {
            let own = &table.values[index];
            if own != default {
                let assign = set(&format!("{prefix}{name}.{word}")).flag("", own.is_empty());
                nodes.push(assign.items(own.clone()).into());
            }
        }
    }
    for ((word, _), default) in merger.tables.iter().zip(defaults).filter(|(_, it)| !it.is_empty())
    {
        let assign = Command::new("set")
            .arg(Arg::from(prefix).then(merger.name()).then(format!(".{word}")))
            .items(default.to_vec());
        body.push(Node::when(
            Test::Defined(merger.list(word)).negated(),
            vec![assign.into()],
            Vec::new(),
        ));
    }
    body.extend(commands);
    let start = Command::new("foreach").arg(VARIANT).arg("IN").arg("ITEMS");
    let variants = merger.table("variants", Vec::new());
    let start = match shared.get(generator, &variants) {
        Some(name) => start.arg(Arg::variable(name)),
        None => start.items(variants.variants),
    };
    nodes.push(Node::Foreach { start, body });
    let lines = |nodes: &[Node]| {
        let mut text = String::new();
        syntax::print(nodes, &mut text);
        text.lines().count()
    };
    // Each target has a heading and a blank line of its own otherwise.
    let apart: usize = members.iter().map(|(_, nodes)| lines(nodes) + 2).sum();
    (lines(&nodes) + 2 < apart).then_some(nodes)
}

/// The value that most targets have, if so many have it that a default is shorter.
fn usual(values: &[Vec<Arg>]) -> &[Arg] {
    const MIN_USERS: usize = 4;
    let users = |value: &&Vec<Arg>| values.iter().filter(|other| other == value).count();
    values
        .iter()
        .rev()
        .max_by_key(users)
        .filter(|value| users(value) >= MIN_USERS)
        .map_or(&[], Vec::as_slice)
}

struct Merger<'a> {
    names: Vec<&'a str>,
    /// What all the names begin with.
    stem: &'a str,
    generator: &'a str,
    prefix: &'a str,
    shared: &'a SharedTables,
    /// Its own tables, each with the end of the names of its lists.
    tables: Vec<(String, Table)>,
}

impl<'a> Merger<'a> {
    fn new(
        members: &[Member<'a>],
        generator: &'a str,
        prefix: &'a str,
        shared: &'a SharedTables,
    ) -> Self {
        let names: Vec<_> = members.iter().map(|(name, _)| *name).collect();
        let first = names[0];
        let ends = first.match_indices(['_', '-']).map(|(at, _)| &first[..=at]);
        let is_common = |stem: &&str| {
            names.iter().all(|name| name.starts_with(stem) && name.len() > stem.len())
        };
        let stem = ends.rev().find(is_common).unwrap_or_default();
        Self { names, stem, generator, prefix, shared, tables: Vec::new() }
    }

    /// The commands of the loop's body.
    fn merge(&mut self, members: &[Member]) -> Option<Vec<Node>> {
        self.nodes(&Vec::from_iter(members.iter().map(|(_, nodes)| *nodes)))
    }

    fn table(&self, word: &str, values: Vec<Vec<Arg>>) -> Table {
        let variants = self.names.iter().map(|name| name[self.stem.len()..].to_owned()).collect();
        Table { variants, word: word.to_owned(), values }
    }

    /// The variable that has `values` in turn. Two places that differ in the same way have the same one.
    fn variable(&mut self, word: &str, values: Vec<Vec<Arg>>) -> Arg {
        let table = self.table(word, values);
        if let Some(name) = self.shared.get(self.generator, &table) {
            return Arg::variable(format!("{name}.${{{VARIANT}}}"));
        }
        let known = self.tables.iter().position(|(_, other)| other.values == table.values);
        if known.is_none() {
            let before = self.tables.iter().filter(|(_, other)| other.word == word).count();
            self.tables.push((numbered(word, before), table));
        }
        Arg::variable(self.list(&self.tables[known.unwrap_or(self.tables.len() - 1)].0))
    }

    /// The name of the target whose turn it is.
    fn name(&self) -> Arg {
        Arg::from(self.stem).then(Arg::variable(VARIANT))
    }

    /// The name of one of that target's lists.
    fn list(&self, word: &str) -> String {
        format!("{}{}${{{VARIANT}}}.{word}", self.prefix, self.stem)
    }

    fn nodes(&mut self, all: &[&[Node]]) -> Option<Vec<Node>> {
        (0..all[0].len())
            .map(|at| self.node(&Vec::from_iter(all.iter().map(|it| &it[at]))))
            .collect()
    }

    fn node(&mut self, all: &[&Node]) -> Option<Node> {
        let mut merged = all[0].clone();
        match &mut merged {
            Node::Command(command) => {
                let commands = all
                    .iter()
                    .filter_map(|it| if let Node::Command(it) = it { Some(it) } else { None });
                self.command(command, &Vec::from_iter(commands))?;
            }
            Node::If { branches, otherwise } => {
                let bodies = branches.iter_mut().map(|(_, body)| body).chain([otherwise]);
                for (at, body) in bodies.enumerate() {
                    *body = self.nodes(&Vec::from_iter(all.iter().map(|node| branch(node, at))))?;
                }
            }
            _ => {}
        }
        Some(merged)
    }

    fn command(&mut self, merged: &mut Command, all: &[&Command]) -> Option<()> {
        let word = match merged.name {
            "add_executable" | "add_library" | "target_sources" => "sources",
            name => name.rsplit('_').next().unwrap_or_default(),
        };
        for (at, arg) in merged.head.iter_mut().enumerate() {
            let values = Vec::from_iter(all.iter().map(|it| std::slice::from_ref(&it.head[at])));
            *arg = self.items(word, &values)?.pop()?;
        }
        for section in all.iter().flat_map(|it| &it.sections).filter(|_| has_any_order(all[0])) {
            if !merged.sections.iter().any(|it| it.keyword == section.keyword) {
                merged.sections.push(section.clone());
            }
        }
        for (at, Section { keyword, items, items_in_line }) in
            merged.sections.iter_mut().enumerate()
        {
            let values = all.iter().map(|command| match has_any_order(command) {
                true => command.sections.iter().find(|it| it.keyword == *keyword),
                false => command.sections.get(at),
            });
            let values =
                Vec::from_iter(values.map(|section| section.map_or(&[][..], |it| &it.items)));
            *items = self.items(&keyword.unwrap_or(word).to_ascii_lowercase(), &values)?;
            if values.iter().any(|it| it.len() != items.len()) {
                *items_in_line = 1;
            }
        }
        // A comment that not all have would be lost.
        let is_kept = |(item, _): &(Arg, _)| merged.args().any(|arg| arg == item);
        (all.iter().all(|it| it.comments == merged.comments) && merged.comments.iter().all(is_kept))
            .then_some(())
    }

    /// What all targets have at the start and at the end, and a variable for what they have in between.
    fn items(&mut self, word: &str, all: &[&[Arg]]) -> Option<Vec<Arg>> {
        let shortest = all.iter().map(|items| items.len()).min().unwrap_or_default();
        let at = |index: usize| self.common(all.iter().map(move |items| &items[index]));
        let start: Vec<_> = (0..shortest).map_while(at).collect();
        let from_end =
            |back: usize| self.common(all.iter().map(move |items| &items[items.len() - 1 - back]));
        let end: Vec<_> = (0..shortest - start.len()).map_while(from_end).collect();
        let rests = Vec::from_iter(
            all.iter().map(|items| items[start.len()..items.len() - end.len()].to_vec()),
        );
        let mut items = start;
        if rests.iter().any(|rest| !rest.is_empty()) {
            rests.iter().flatten().all(Arg::survives_a_list).then_some(())?;
            // The lists are set before the loop, so they cannot use what its commands set.
            let is_temporary = |name: &str| {
                name.starts_with(char::is_lowercase) && !FOLDER_VARIABLES.contains(&name)
            };
            (!rests.iter().flatten().flat_map(Arg::variables).any(is_temporary)).then_some(())?;
            items.push(self.variable(word, rests));
        }
        items.extend(end.into_iter().rev());
        Some(items)
    }

    /// The one argument that gives each of `args` in its own turn of the loop.
    fn common<'b>(&self, args: impl Iterator<Item = &'b Arg> + Clone) -> Option<Arg> {
        let first = args.clone().next()?;
        if args.clone().all(|arg| arg == first) {
            return Some(first.clone());
        }
        let with = |skipped: usize, replacement: Arg| {
            let mut general = args
                .clone()
                .zip(&self.names)
                .map(|(arg, name)| arg.replace(&name[skipped..], &replacement));
            let first = general.next()?;
            general.all(|arg| arg == first).then_some(first)
        };
        with(0, self.name()).or_else(|| with(self.stem.len(), Arg::variable(VARIANT)))
    }
}

/// The commands of a branch of an `if`, or those of its `else`.
fn branch(node: &Node, index: usize) -> &[Node] {
    match node {
        Node::If { branches, otherwise } => branches.get(index).map_or(otherwise, |(_, body)| body),
        _ => &[],
    }
}
