//! Boolean formulas over settings: what `select()` becomes.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Not;
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::hash::long_digest;
use crate::{FastMap, Label, Setting, TargetId, Value};

/// The solver treats the named condition of a target as an opaque variable if its formula is larger
/// than this. In a large graph nearly every question contains such a name, and the answer seldom
/// depends on its formula.
const MAX_OPENED_SIZE: u32 = 64;

/// What an [`Atom`] asks of its setting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Is(Value),
    /// One item of a list is this.
    Has(String),
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub setting: Setting,
    pub test: Test,
    /// Every value that the setting can have, where that is known. Not part of the atom's identity.
    pub domain: Option<Arc<[Value]>>,
}

impl Atom {
    pub fn holds_for(&self, value: &Value) -> bool {
        match &self.test {
            Test::Is(wanted) => wanted == value,
            Test::Has(item) => value.items().contains(item),
        }
    }
}

impl PartialEq for Atom {
    fn eq(&self, other: &Self) -> bool {
        self.setting == other.setting && self.test == other.test
    }
}

impl Eq for Atom {}

impl Hash for Atom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.setting, &self.test).hash(state);
    }
}

/// One name always stands for one formula, so a back end can define it once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ConditionName {
    /// A `config_setting`, or a group or an alias of them.
    Setting(Label),
    /// This target can be built. Only long formulas get such a name.
    Buildable(TargetId),
    /// This target is compatible with the configuration. Only long formulas get such a name.
    Compatible(TargetId),
    /// `--build_tag_filters` leaves out the targets that have these of the tags that it can name.
    Filtered(Vec<String>),
    /// A part of a formula that is too long to read, by a digest of its text.
    Part(String),
}

impl ConditionName {
    /// Whether it sums up what a target and all its dependencies need.
    pub fn is_of_target(&self) -> bool {
        matches!(self, Self::Buildable(_) | Self::Compatible(_))
    }

    /// A comment for the place where a generated build defines the name.
    pub fn meaning(&self) -> String {
        match self {
            Self::Setting(label) => label.to_string(),
            Self::Buildable(id) => format!("Whether {id} can be built."),
            Self::Compatible(id) => format!("Whether {id} suits the configuration."),
            Self::Filtered(tags) if tags.is_empty() => {
                "Whether the filters leave out untagged targets.".to_owned()
            }
            Self::Filtered(tags) => {
                format!("Whether the filters leave out targets tagged {}.", tags.join(", "))
            }
            Self::Part(_) => "A part of longer conditions.".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Always,
    Never,
    Atom(Atom),
    Named(ConditionName, Condition),
    Not(Condition),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Debug)]
struct Node {
    expr: Expr,
    /// Cached, because formulas share their parts and can be huge when unfolded.
    hash: u64,
    unfolded_size: u32,
    searched_size: u32,
    length: u32,
    /// A hash of the domains of its atoms.
    domains: u64,
}

/// A formula, cheap to clone. Equality is by structure; the default always holds.
#[derive(Clone, Default)]
pub struct Condition(Option<Arc<Node>>);

impl Condition {
    pub const ALWAYS: Condition = Condition(None);

    fn new(expr: Expr) -> Self {
        let hash = FixedState::default().hash_one(&expr);
        let parts = expr.parts().iter().map(Condition::unfolded_size);
        let unfolded_size = parts.fold(1, u32::saturating_add);
        let searched_size = match &expr {
            Expr::Named(name, _)
                if (name.is_of_target() || matches!(name, ConditionName::Part(_)))
                    && unfolded_size > MAX_OPENED_SIZE =>
            {
                1
            }
            expr => expr.parts().iter().map(Condition::searched_size).fold(1, u32::saturating_add),
        };
        let length = match &expr {
            Expr::Atom(_) | Expr::Named(..) => 1,
            expr => {
                let parts = expr.parts().iter().flat_map(|part| &part.0);
                parts.map(|part| part.length).fold(0, u32::saturating_add)
            }
        };
        let domains = match &expr {
            Expr::Atom(atom) => FixedState::default().hash_one(&atom.domain),
            expr => expr
                .parts()
                .iter()
                .flat_map(|part| &part.0)
                .fold(0, |so_far, part| FixedState::default().hash_one((so_far, part.domains))),
        };
        Self(Some(Arc::new(Node { expr, hash, unfolded_size, searched_size, length, domains })))
    }

    pub fn never() -> Self {
        // Each thread has its own, so that threads do not contend for the reference count.
        thread_local!(static NEVER: Condition = Condition::new(Expr::Never));
        NEVER.with(Clone::clone)
    }

    pub fn constant(holds: bool) -> Self {
        if holds { Self::ALWAYS } else { Self::never() }
    }

    pub fn is(setting: Setting, value: impl Into<Value>) -> Self {
        let modes = || ["fastbuild", "dbg", "opt"].map(Value::from).into();
        let domain = (setting == Setting::CompilationMode).then(modes);
        Self::atom(Atom { setting, test: Test::Is(value.into()), domain })
    }

    pub fn has(setting: Setting, item: &str) -> Self {
        Self::atom(Atom { setting, test: Test::Has(item.to_owned()), domain: None })
    }

    pub fn atom(atom: Atom) -> Self {
        match &atom.domain {
            Some(domain) if !domain.iter().any(|value| atom.holds_for(value)) => Self::never(),
            Some(domain) if domain.iter().all(|value| atom.holds_for(value)) => Self::ALWAYS,
            _ => Self::new(Expr::Atom(atom)),
        }
    }

    /// The formula whose [`expr`](Self::expr) is this, with nothing flattened or folded.
    pub fn exactly(expr: Expr) -> Self {
        if expr == Expr::Always { Self::ALWAYS } else { Self::new(expr) }
    }

    /// Gives the formula a name, unless it is a constant.
    pub fn named(self, name: ConditionName) -> Self {
        if self.is_always() || self.is_never() { self } else { Self::new(Expr::Named(name, self)) }
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Self {
        Self::combine(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Self {
        Self::combine(parts, false)
    }

    fn combine(parts: impl IntoIterator<Item = Condition>, all: bool) -> Self {
        let mut parts =
            parts.into_iter().filter(|part| !if all { part.is_always() } else { part.is_never() });
        let Some(first) = parts.next() else { return Self::constant(all) };
        let Some(second) = parts.next() else { return first };
        let capacity = 2 + first.expr().parts().len() + second.expr().parts().len();
        let mut kept =
            indexmap::IndexSet::with_capacity_and_hasher(capacity, FixedState::default());
        for part in [first, second].into_iter().chain(parts) {
            match (part.expr(), all) {
                (Expr::Always, false) | (Expr::Never, true) => return part,
                (Expr::All(inner), true) | (Expr::Any(inner), false) => {
                    kept.extend(inner.iter().cloned())
                }
                _ => drop(kept.insert(part)),
            }
        }
        if kept.iter().any(|part| matches!(part.expr(), Expr::Not(inner) if kept.contains(inner))) {
            return Self::constant(!all);
        }
        let mut kept: Vec<_> = kept.into_iter().collect();
        match kept.len() {
            1 => kept.remove(0),
            _ if all => Self::new(Expr::All(kept)),
            _ => Self::new(Expr::Any(kept)),
        }
    }

    pub fn and(&self, other: &Condition) -> Self {
        match (self.is_always(), other.is_always()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ if self == other => self.clone(),
            _ => Self::all([self.clone(), other.clone()]),
        }
    }

    pub fn or(&self, other: &Condition) -> Self {
        Self::any([self.clone(), other.clone()])
    }

    pub fn expr(&self) -> &Expr {
        self.0.as_ref().map_or(&Expr::Always, |node| &node.expr)
    }

    /// Whether this is the constant true. [`Condition::simplified`] turns tautologies into that.
    pub fn is_always(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_never(&self) -> bool {
        matches!(self.expr(), Expr::Never)
    }

    /// How many atoms and names a back end would print.
    pub fn length(&self) -> usize {
        self.0.as_ref().map_or(0, |node| node.length as usize)
    }

    /// Equality that also compares the domains of atoms.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (&self.0, &other.0) else { return self == other };
        Arc::ptr_eq(a, b) || (a.domains == b.domains && self == other)
    }

    /// How many parts it has, with each name replaced by its formula.
    pub fn unfolded_size(&self) -> u32 {
        self.0.as_ref().map_or(0, |node| node.unfolded_size)
    }

    /// How many parts the solver sees in it.
    pub(crate) fn searched_size(&self) -> u32 {
        self.0.as_ref().map_or(0, |node| node.searched_size)
    }

    /// Gives the formula a name that follows from its text, so that others can share it and stay short.
    pub fn into_part(self) -> Self {
        let name = ConditionName::Part(long_digest(&self.to_string()));
        self.named(name)
    }

    /// The same condition, with so many of its parts named that no formula is longer than `limit`.
    /// A name follows from its part alone, so conditions that have a part in common share it.
    pub fn folded(&self, limit: usize) -> Self {
        let join: fn(Vec<Self>) -> Self = match self.expr() {
            _ if self.length() <= limit => return self.clone(),
            Expr::All(_) => Self::all,
            _ => Self::any,
        };
        let mut parts = Vec::from_iter(self.expr().parts().iter().map(|part| part.folded(limit)));
        // Single terms say most about the whole, so they are the last to be named.
        let mut shortest_named = 2;
        while parts.iter().map(Self::length).sum::<usize>() > limit {
            let (long, mut kept): (Vec<_>, Vec<_>) =
                parts.into_iter().partition(|it| it.length() >= shortest_named);
            let mut long = long.into_iter().peekable();
            while long.peek().is_some() {
                let mut room = limit;
                let mut fits =
                    |part: &Self| room.checked_sub(part.length()).map(|left| room = left).is_some();
                let group = join(std::iter::from_fn(|| long.next_if(&mut fits)).collect());
                kept.push(if group.length() > 1 { group.into_part() } else { group });
            }
            (parts, shortest_named) = (kept, 1);
        }
        join(parts)
    }

    /// Replaces atoms. A name is dropped where its formula changes.
    pub fn substitute(&self, replace: &impl Fn(&Atom) -> Option<Condition>) -> Self {
        match self.expr() {
            Expr::Always | Expr::Never => self.clone(),
            Expr::Atom(atom) => replace(atom).unwrap_or_else(|| self.clone()),
            Expr::Named(_, inner) => Some(inner.substitute(replace))
                .filter(|new| new != inner)
                .unwrap_or_else(|| self.clone()),
            Expr::Not(inner) => !inner.substitute(replace),
            Expr::All(parts) => Self::all(parts.iter().map(|part| part.substitute(replace))),
            Expr::Any(parts) => Self::any(parts.iter().map(|part| part.substitute(replace))),
        }
    }

    /// Evaluates the formula, given the truth of each atom.
    pub fn holds(&self, truth: &impl Fn(&Atom) -> bool) -> bool {
        self.holds_knowing(truth, &mut Truths::default())
    }

    /// Like [`holds`](Self::holds). The conditions of a large graph share most of their parts, so the
    /// value of each large part is kept in `known`, which serves any call with the same `truth`.
    pub fn holds_knowing(&self, truth: &impl Fn(&Atom) -> bool, known: &mut Truths) -> bool {
        /// A smaller formula is as quick to evaluate as to look up.
        const MAX_UNKEPT_SIZE: u32 = 3;
        let is_kept = self.unfolded_size() > MAX_UNKEPT_SIZE;
        if let Some(holds) = is_kept.then(|| known.get(self)).flatten() {
            return *holds;
        }
        let holds = match self.expr() {
            Expr::Always => true,
            Expr::Never => false,
            Expr::Atom(atom) => truth(atom),
            Expr::Named(_, inner) => inner.holds_knowing(truth, known),
            Expr::Not(inner) => !inner.holds_knowing(truth, known),
            Expr::All(parts) => parts.iter().all(|part| part.holds_knowing(truth, known)),
            Expr::Any(parts) => parts.iter().any(|part| part.holds_knowing(truth, known)),
        };
        known.extend(is_kept.then(|| (self.clone(), holds)));
        holds
    }
}

/// The values that some formulas have in one configuration.
pub type Truths = FastMap<Condition, bool>;

impl Expr {
    /// The formulas directly inside this one, a name's definition included.
    pub fn parts(&self) -> &[Condition] {
        match self {
            Self::Always | Self::Never | Self::Atom(_) => &[],
            Self::Named(_, inner) | Self::Not(inner) => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) => parts,
        }
    }
}

impl Not for &Condition {
    type Output = Condition;

    /// Moves the negation down to atoms and names, where redundant parts are easiest to see.
    fn not(self) -> Condition {
        match self.expr() {
            Expr::Always => Condition::never(),
            Expr::Never => Condition::ALWAYS,
            Expr::Not(inner) => inner.clone(),
            Expr::All(parts) => Condition::any(parts.iter().map(Not::not)),
            Expr::Any(parts) => Condition::all(parts.iter().map(Not::not)),
            Expr::Atom(_) | Expr::Named(..) => Condition::new(Expr::Not(self.clone())),
        }
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        !&self
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) if Arc::ptr_eq(a, b) => true,
            (Some(a), Some(b)) if a.hash != b.hash => false,
            (Some(a), Some(b)) => match (&a.expr, &b.expr) {
                // The hash covers the formula. Two copies of it, as from a cache, would be unfolded here.
                (Expr::Named(ours, _), Expr::Named(theirs, _)) => ours == theirs,
                (ours, theirs) => ours == theirs,
            },
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

impl Eq for Condition {}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ref().map(|node| node.hash).hash(state);
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, word) = match self.expr() {
            Expr::Always => return f.write_str("always"),
            Expr::Never => return f.write_str("never"),
            Expr::Atom(Atom { setting, test: Test::Is(value), .. }) => {
                return write!(f, "{setting}={value}");
            }
            Expr::Atom(Atom { setting, test: Test::Has(item), .. }) => {
                return write!(f, "{setting} has {item}");
            }
            Expr::Named(ConditionName::Setting(label), _) => return label.fmt(f),
            Expr::Named(ConditionName::Buildable(id), _) => return write!(f, "buildable({id})"),
            Expr::Named(ConditionName::Compatible(id), _) => return write!(f, "compatible({id})"),
            Expr::Named(ConditionName::Filtered(tags), _) => {
                return write!(f, "filtered({})", tags.join(","));
            }
            Expr::Named(ConditionName::Part(digest), _) => return write!(f, "case({digest})"),
            Expr::Not(inner) => return write!(f, "not {inner}"),
            Expr::All(parts) => (parts, " and "),
            Expr::Any(parts) => (parts, " or "),
        };
        for (index, part) in parts.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { word })?;
            match part.expr() {
                Expr::All(_) | Expr::Any(_) => write!(f, "({part})")?,
                _ => part.fmt(f)?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
