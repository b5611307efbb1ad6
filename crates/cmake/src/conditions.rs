//! Conditions as tests of variables, and guarded commands as `if` chains.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use unbazel_ir::{
    Alternatives, Atom, Condition, ConditionName, Expr, FastHasher, FastMap, FastSet, List,
    Project, Setting, SettingType, Value, digest,
};

use crate::modes::Dependence;
use crate::names::Names;
use crate::settings;
use crate::syntax::{Arg, Command, Node, Test, set};

/// A longer condition is hard to read, so parts of it get variables of their own.
pub const MAX_TERMS: usize = 8;

/// Spells conditions, and remembers the named ones so that each is defined once.
pub struct Conditions<'a> {
    project: &'a Project,
    names: &'a Names,
    /// Each name that has been used, with its variable and its formula.
    used: RefCell<IndexMap<ConditionName, (String, Condition)>>,
    taken: RefCell<HashSet<String>>,
    /// Most targets have the same few conditions.
    tests: RefCell<FastMap<Condition, Spelled>>,
    /// How the tests since the last [`take_refusals`](Self::take_refusals) depend on the compilation mode, by reader.
    dependences: RefCell<Vec<Dependence>>,
}

#[derive(Clone)]
struct Spelled {
    test: Arc<Test>,
    dependence: Option<Dependence>,
}

impl<'a> Conditions<'a> {
    pub fn new(project: &'a Project, names: &'a Names) -> Self {
        let (used, taken, tests, dependences) = Default::default();
        Self { project, names, used, taken, tests, dependences }
    }

    /// Forgets every name, so that the project can be written again.
    pub fn clear(&self) {
        let _ = (self.used.take(), self.taken.take(), self.tests.take());
    }

    /// Takes over the names that `other` has used. False if one of them gets another variable here,
    /// so that what was written with `other` must be written again.
    pub fn adopt(&self, other: Conditions) -> bool {
        let used = other.used.into_inner().into_iter();
        used.filter(|(name, (variable, formula))| self.variable(name, formula) != *variable).count()
            == 0
    }

    pub fn test(&self, condition: &Condition) -> Arc<Test> {
        let known = self.tests.borrow().get(condition).cloned();
        let Spelled { test, dependence } = known.unwrap_or_else(|| {
            // The whole may matter in fewer cases than its parts do.
            let earlier = self.dependences.take();
            let test = Arc::new(self.new_test(&condition.folded(MAX_TERMS)));
            self.dependences.replace(earlier);
            let spelled = Spelled { test, dependence: Dependence::of(condition) };
            self.tests.borrow_mut().insert(condition.clone(), spelled.clone());
            spelled
        });
        if let Some(new) = dependence {
            let mut all = self.dependences.borrow_mut();
            match all.iter_mut().find(|it| it.reader == new.reader) {
                Some(old) => old.matters = old.matters.or(&new.matters),
                None => all.push(new),
            }
        }
        test
    }

    /// The commands that stop a build with several configurations, where a test since the last call
    /// depends on the compilation mode. `subject` is what those tests were for.
    pub fn take_refusals(&self, subject: &dyn std::fmt::Display) -> Vec<Node> {
        let all = self.dependences.take();
        let needed =
            all.iter().find(|it| it.matters.is_always()).map_or(&*all, std::slice::from_ref);
        let refuse = |dependence: &Dependence| {
            // A longer condition would need variables of its own, and it is safe to refuse more builds.
            let is_usable = |it: &Condition| !it.is_always() && it.length() < MAX_TERMS;
            let matters = Some(dependence.matters.simplified()).filter(is_usable);
            dependence.refusal(self.names, subject, matters.map(|it| self.owned_test(&it)))
        };
        needed.iter().map(refuse).collect()
    }

    /// Notes that the tests since the last [`take_refusals`](Self::take_refusals) are reached only under `context`.
    pub fn confine_modes(&self, context: impl Fn() -> Condition) {
        self.dependences.borrow_mut().iter_mut().for_each(|it| it.confine(&context()));
    }

    /// Forgets how the tests since the last [`take_refusals`](Self::take_refusals) depend on the compilation mode.
    pub fn forget_modes(&self) {
        self.dependences.take();
    }

    fn owned_test(&self, condition: &Condition) -> Test {
        Arc::unwrap_or_clone(self.test(condition))
    }

    fn new_test(&self, condition: &Condition) -> Test {
        let tests = |parts: &[Condition]| parts.iter().map(|part| self.owned_test(part)).collect();
        match condition.expr() {
            Expr::Always => Test::True("TRUE".into()),
            Expr::Never => Test::True("FALSE".into()),
            Expr::Atom(atom) => self.atom(atom),
            Expr::Named(name, inner) => self.named(name, inner),
            Expr::Not(inner) => self.owned_test(inner).negated(),
            Expr::All(parts) => Test::all(tests(parts)),
            Expr::Any(parts) => Test::Any(tests(parts)),
        }
    }

    fn atom(&self, atom: &Atom) -> Test {
        let family = match &atom.setting {
            Setting::Os => Some("os"),
            Setting::Cpu => Some("cpu"),
            Setting::Compiler => Some("compiler"),
            Setting::CompilationMode => Some("mode"),
            _ => None,
        };
        let info = self.project.setting(&atom.setting);
        let variable = settings::whole_value(self.names, &atom.setting);
        let value = match &atom.test {
            unbazel_ir::Test::Is(value) => value.clone(),
            unbazel_ir::Test::Has(item) if info.is_some_and(|i| i.kind == SettingType::List) => {
                return Test::InList { item: settings::spell_item(item), variable };
            }
            unbazel_ir::Test::Has(item) => Value::One(item.clone()),
        };
        match (family, info) {
            (Some(family), _) => Test::True(self.names.variable(&format!("{family} {value}"))),
            (_, Some(info)) if info.kind != SettingType::Bool => {
                Test::Equals { variable, text: settings::spell(info, &value) }
            }
            _ if settings::is_true(&value) => Test::True(variable),
            _ => Test::Not(Box::new(Test::True(variable))),
        }
    }

    fn named(&self, name: &ConditionName, formula: &Condition) -> Test {
        match self.as_variable(formula) {
            Some(test) => test,
            None => Test::True(self.variable(name, formula)),
        }
    }

    /// The test for a formula that is a single variable already, and so needs none of its own.
    fn as_variable(&self, formula: &Condition) -> Option<Test> {
        let test = match formula.expr() {
            Expr::Atom(_) | Expr::Named(..) => self.owned_test(formula),
            Expr::Not(inner) if matches!(inner.expr(), Expr::Atom(_)) => self.owned_test(formula),
            _ => return None,
        };
        matches!(test, Test::True(_)).then_some(test)
    }

    fn variable(&self, name: &ConditionName, formula: &Condition) -> String {
        if let Some((variable, _)) = self.used.borrow().get(name) {
            return variable.clone();
        }
        let words = match name {
            ConditionName::Setting(label) => format!("is {label}"),
            ConditionName::Buildable(id) => format!("can build {id}"),
            ConditionName::Compatible(id) => format!("supports {id}"),
            ConditionName::Filtered(tags) if tags.is_empty() => "filters out untagged".to_owned(),
            ConditionName::Filtered(tags) => format!("filters out {}", tags.join(",")),
            ConditionName::Part(text) => format!("case {text}"),
        };
        let stem = match name {
            ConditionName::Part(text) => self.names.variable(&format!("case {}", digest(text))),
            _ => self.names.variable(&words),
        };
        let is_taken = !self.taken.borrow_mut().insert(stem.clone());
        let variable = self.names.disambiguate(stem, &words, is_taken);
        self.used.borrow_mut().insert(name.clone(), (variable.clone(), formula.clone()));
        variable
    }

    /// Defines every name that has been used so far, each after those that it uses. Names can nest
    /// as deeply as targets do, so this does not recurse.
    pub fn definitions(&self) -> Vec<Node> {
        let named = |(name, (_, formula)): (&ConditionName, &(String, Condition))| {
            (formula.clone().named(name.clone()), false)
        };
        let mut pending: Vec<_> = self.used.borrow().iter().rev().map(named).collect();
        let (mut nodes, mut seen) = (Vec::new(), HashSet::new());
        while let Some((condition, is_ready)) = pending.pop() {
            match condition.expr() {
                Expr::Named(name, formula) if is_ready => {
                    let test = self.test(formula);
                    if name.is_of_target() {
                        nodes.extend(self.take_refusals(&"A target"));
                    }
                    self.forget_modes();
                    let body = vec![set(&self.variable(name, formula)).arg("ON").into()];
                    nodes.extend([
                        Node::Blank,
                        Node::Comment(name.meaning()),
                        Node::when(test, body, vec![]),
                    ]);
                    continue;
                }
                Expr::Named(name, _) if !seen.insert(name.clone()) => continue,
                Expr::Named(_, formula) if self.as_variable(formula).is_none() => {
                    pending.extend([(condition.clone(), true), (formula.folded(MAX_TERMS), false)]);
                    continue;
                }
                _ => {}
            }
            pending.extend(condition.expr().parts().iter().rev().map(|part| (part.clone(), false)));
        }
        nodes
    }

    /// Runs `nodes` where `when` holds.
    pub fn guard(&self, when: &Condition, nodes: Vec<Node>) -> Vec<Node> {
        if when.is_always() || nodes.is_empty() {
            nodes
        } else {
            vec![Node::when(self.test(when), nodes, Vec::new())]
        }
    }
}

/// Commands under conditions. Those that share a condition end up under one `if`, and conditions
/// that exclude each other in one chain.
pub struct Body<'a> {
    conditions: &'a Conditions<'a>,
    /// The condition under which the whole body runs. Those inside it are simplified by it.
    context: Condition,
    blocks: Vec<(Condition, Vec<Node>)>,
    /// The index of the first block that a new node may join.
    floor: usize,
    /// What each target has been made to wait for so far.
    awaited: FastSet<(String, Condition, Arg)>,
}

impl<'a> Body<'a> {
    pub fn new(conditions: &'a Conditions<'a>, context: Condition) -> Self {
        let blocks = vec![(Condition::ALWAYS, Vec::new())];
        Self { conditions, context, blocks, floor: 0, awaited: FastSet::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.iter().all(|(_, nodes)| nodes.is_empty())
    }

    /// Adds a node whose position among the others does not matter.
    pub fn under(&mut self, when: &Condition, node: impl Into<Node>) {
        self.insert(self.floor, when, node.into());
    }

    /// Adds an unconditional node, after all so far and before all to come.
    pub fn then(&mut self, node: impl Into<Node>) {
        self.then_under(&Condition::ALWAYS, node);
    }

    /// Adds a node after all so far and before all to come.
    pub fn then_under(&mut self, when: &Condition, node: impl Into<Node>) {
        self.floor = self.insert(self.blocks.len() - 1, when, node.into());
    }

    /// Adds one of two commands that later ones may rely on. `command` is told whether `when` holds.
    pub fn either(&mut self, when: &Condition, command: impl Fn(bool) -> Command) {
        if when.is_always() || when.is_never() {
            self.floor =
                self.insert(self.floor, &Condition::ALWAYS, command(when.is_always()).into());
            return;
        }
        let ends = [
            self.insert(self.floor, when, command(true).into()),
            self.insert(self.floor, &!when, command(false).into()),
        ];
        self.floor = ends[0].max(ends[1]);
    }

    /// Adds nodes that must keep their order.
    pub fn sequence<N: Into<Node>>(&mut self, nodes: impl IntoIterator<Item = (Condition, N)>) {
        let mut from = self.floor;
        for (when, node) in nodes {
            from = self.insert(from, &when, node.into());
        }
    }

    /// Adds `command` for each run of `items`, in order.
    pub fn ordered(&mut self, command: &Command, items: &List<Arg>) {
        self.sequence(calls(command, items));
    }

    /// Adds `command` once for each condition of `items`, whose order does not matter.
    pub fn unordered(&mut self, command: &Command, items: List<Arg>) {
        if items.is_empty() {
            return;
        }
        for (when, items) in by_condition(items.merged()) {
            self.under(&when, command.clone().items(items));
        }
    }

    /// Has the target `name` built after `makers`.
    pub fn depend(&mut self, name: &str, mut makers: List<Arg>) {
        makers.retain(|it| self.awaited.insert((name.into(), it.when.clone(), it.value.clone())));
        if !makers.is_empty() {
            self.unordered(&Command::new("add_dependencies").arg(name), makers);
        }
    }

    /// The arguments that pass `items` to a command. If some items are conditional, this collects
    /// them in `variable`, so the command must be added afterwards with [`then`](Self::then).
    pub fn list(&mut self, variable: &str, items: &List<Arg>) -> Vec<Arg> {
        if items.iter().all(|item| item.when.is_always()) {
            return items.values().cloned().collect();
        }
        self.assign(variable, items);
        vec![Arg::variable(variable)]
    }

    /// Like [`list`](Self::list), for items whose order does not matter. Those of one condition stand together.
    pub fn set(&mut self, variable: &str, items: List<Arg>) -> Vec<Arg> {
        if items.iter().all(|item| item.when.is_always()) {
            return items.into_iter().map(|item| item.value).collect();
        }
        self.list(variable, &self.grouped(items))
    }

    /// The items, with those of one condition together and the unconditional ones first.
    pub fn grouped(&self, items: List<Arg>) -> List<Arg> {
        let mut groups: IndexMap<_, Vec<_>, FastHasher> = IndexMap::default();
        groups.insert(Condition::ALWAYS, Vec::new());
        for (when, items) in by_condition(items) {
            groups.entry(when.given(&self.context)).or_default().extend(items);
        }
        let each = |(when, items): (Condition, Vec<Arg>)| {
            items.into_iter().map(move |it| (when.clone(), it))
        };
        groups.into_iter().flat_map(each).collect()
    }

    /// Sets `variable` to the list of `items`.
    pub fn assign(&mut self, variable: &str, items: &List<Arg>) {
        let mut runs = runs(items).peekable();
        let start = runs.next_if(|(when, _)| when.is_always()).map(|(_, items)| items);
        let start = set(variable).items(start.unwrap_or_else(|| vec![Arg::default()]));
        let append = Command::new("list").arg("APPEND").arg(variable);
        let rest = runs.map(|(when, items)| (when, append.clone().items(items)));
        self.sequence([(Condition::ALWAYS, start)].into_iter().chain(rest));
    }

    fn insert(&mut self, from: usize, when: &Condition, node: Node) -> usize {
        /// Looking further back for a block to join would take quadratic time.
        const REACH: usize = 64;
        let when = when.given(&self.context);
        if when.is_never() {
            return from;
        }
        let from = from.max(self.blocks.len().saturating_sub(REACH));
        let found = self.blocks[from..].iter().position(|(other, _)| *other == when);
        let index = found.map_or(self.blocks.len(), |offset| from + offset);
        if found.is_none() {
            self.blocks.push((when, Vec::new()));
        }
        let nodes = &mut self.blocks[index].1;
        match (nodes.last_mut(), node) {
            (Some(Node::Command(last)), Node::Command(next)) if set_properties(last, &next) => {
                last.head.extend(next.head.into_iter().skip(2));
            }
            (Some(Node::Command(last)), Node::Command(next)) if add_dependencies(last, &next) => {
                last.sections[0].items.extend(next.sections.into_iter().flat_map(|it| it.items));
            }
            (_, node) => nodes.push(node),
        }
        index
    }

    pub fn finish(self) -> Vec<Node> {
        let mut nodes = Vec::new();
        let mut blocks = self.blocks.into_iter();
        while let Some((when, body)) = blocks.next() {
            if when.is_always() {
                if nodes.is_empty() {
                    nodes = body
                } else {
                    nodes.extend(body)
                }
                continue;
            }
            let mut branches = vec![(self.conditions.test(&when), body)];
            let mut otherwise = Vec::new();
            // A long chain over the values of one setting is recognised without comparing each pair. Its
            // last block is left to the loop below, since that may be an `else`.
            let (mut alternatives, mut taken) = (Alternatives::default(), vec![when]);
            let rest = blocks.as_slice().iter().map(|(when, _)| when);
            let count = taken.iter().chain(rest).take_while(|it| alternatives.add(it)).count();
            for (when, body) in blocks.by_ref().take(count.saturating_sub(2)) {
                branches.push((self.conditions.test(&when), body));
                taken.push(when);
            }
            let mut taken = Condition::any(taken);
            while let Some((next, _)) = blocks.as_slice().first()
                && self.context.and(next).excludes(&taken)
                && let Some((when, body)) = blocks.next()
            {
                let rest = when.given(&self.context.and(&!&taken));
                if rest.is_always() {
                    otherwise = body;
                    break;
                }
                branches.push((self.conditions.test(&rest), body));
                taken = taken.or(&when);
            }
            nodes.push(Node::If { branches: joined(branches), otherwise });
        }
        nodes
    }
}

/// Whether two commands only set properties of one target, and so can be one.
fn set_properties(one: &Command, other: &Command) -> bool {
    let is_plain = |it: &Command| it.name == "set_target_properties" && it.sections.is_empty();
    is_plain(one) && is_plain(other) && one.head[0] == other.head[0]
}

/// Whether two commands add lists of dependencies to one target, and so can be one.
fn add_dependencies(one: &Command, other: &Command) -> bool {
    let has_list = |it: &Command| it.name == "add_dependencies" && it.sections.len() == 1;
    has_list(one) && has_list(other) && one.head == other.head
}

/// Makes one branch of a few neighbours that have the same commands.
fn joined(branches: Vec<(Arc<Test>, Vec<Node>)>) -> Vec<(Arc<Test>, Vec<Node>)> {
    const MAX_TESTS: usize = 4;
    let is_short = |test: &Test| !matches!(test, Test::All(_) | Test::Any(_));
    let alike = branches.chunk_by(|a, b| a.1 == b.1 && is_short(&a.0) && is_short(&b.0));
    let join = |run: &[(Arc<Test>, Vec<Node>)]| match run {
        [only] => only.clone(),
        _ => {
            (Arc::new(Test::Any(run.iter().map(|it| (*it.0).clone()).collect())), run[0].1.clone())
        }
    };
    match branches.windows(2).any(|pair| pair[0].1 == pair[1].1) {
        true => alike.flat_map(|run| run.chunks(MAX_TESTS)).map(join).collect(),
        false => branches,
    }
}

/// Neighbours that have the same condition, together.
pub fn runs<T: Clone>(items: &List<T>) -> impl Iterator<Item = (Condition, Vec<T>)> {
    items.runs().map(|(when, run)| (when.clone(), run.iter().map(|i| i.value.clone()).collect()))
}

/// `command` for each run of `items`.
pub fn calls(command: &Command, items: &List<Arg>) -> Vec<(Condition, Command)> {
    runs(items).map(|(when, items)| (when, command.clone().items(items))).collect()
}

/// All items that have the same condition, together.
pub fn by_condition<T>(items: List<T>) -> IndexMap<Condition, Vec<T>, FastHasher> {
    let mut groups: IndexMap<Condition, Vec<T>, _> = IndexMap::default();
    for item in items {
        groups.entry(item.when).or_default().push(item.value);
    }
    groups
}
