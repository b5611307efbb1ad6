//! What is known of one package.

use unbazel_ir::trace::{Key, Role, Trace};
use unbazel_ir::{Condition, Label, Name, PackageId, Provenance, Status, Target, TargetId};

use crate::touches::sources_of;

#[derive(Default)]
pub struct Part {
    pub id: PackageId,
    /// `None` if nothing has tried to load it, as for the labels of an installed library.
    pub source: Option<Source>,
    /// The labels that the patterns ask for, sorted.
    pub asked: Vec<Asked>,
    pub nodes: Vec<Node>,
}

/// A package as it was loaded.
#[derive(Default)]
pub struct Source {
    pub trace: Trace,
    pub is_requested: bool,
    pub has_failed: bool,
    pub build_file: Name,
    pub comment: Vec<String>,
    /// Its rules in order, each with a fingerprint of all that analysis is given of it.
    pub rules: Vec<(Name, u64)>,
    /// Each declared output, with the name of its rule.
    pub outputs: Vec<(Name, Name)>,
    /// A fingerprint of the rules that are found without a dependency on them, such as toolchains
    /// and flags. It is 0 if there are none.
    pub searched: u64,
    /// A fingerprint of all that decides when its targets are analysed. It is 0 unless that matters.
    pub shape: u64,
    /// The tests that its suites add to the default build.
    pub promoted: Vec<Label>,
}

/// A label that the patterns ask for.
#[derive(Clone, PartialEq)]
pub struct Asked {
    pub name: Name,
    pub trace: Trace,
    pub by_default: bool,
    /// This is [`Target::skipped`].
    pub skipped: Condition,
    /// The target that the output has because of it.
    pub root: Option<TargetId>,
    /// The name of its rule, and what became of it. A file has none.
    pub outcome: Option<(Name, Status)>,
}

/// The analysis of one target.
pub struct Node {
    pub id: TargetId,
    pub trace: Trace,
    /// `None` if it has failed, or is the same as in the default configuration.
    pub target: Option<Target>,
    /// The name of its rule.
    pub rule: Name,
    pub status: Status,
    pub listed: Listed,
    /// Whether it builds anything, so that asking for it puts it in the output.
    pub builds: bool,
    /// Whether its files are only what a built-in rule has given it.
    pub is_built_in: bool,
    /// Whether its dependents see more of it than is kept here, such as providers or other targets.
    pub is_opaque: bool,
    /// Fingerprints of what analysis knows beyond the IR: what any dependent may read, and what
    /// only one that [inspects](Key::INSPECTS) it may.
    pub unkept: [u64; 2],
}

/// When a target has an outcome, although no pattern asks for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Never,
    IfInOutput,
    Always,
}

/// Which other targets can tell that one has changed.
#[derive(PartialEq, PartialOrd)]
pub(crate) enum SeenBy {
    None,
    Inspectors,
    Dependents,
}

impl Node {
    pub(crate) fn is_added(&self) -> bool {
        self.trace.has(Key::ADDED)
    }

    /// Whether it has failed, and so shows its dependents nothing of what lies below it.
    pub(crate) fn has_failed(&self) -> bool {
        self.target.is_none() && !self.is_opaque
    }

    pub(crate) fn all_but_target(&self) -> impl PartialEq {
        let Self { id, trace: _, target: _, rule, status, listed, builds, is_built_in, .. } = self;
        (id, rule, status, listed, builds, is_built_in, self.is_opaque, self.unkept[0])
    }

    pub(crate) fn has_same_result(&self, other: &Self) -> bool {
        self.all_but_target() == other.all_but_target()
            && (self.unkept, &self.target) == (other.unkept, &other.target)
    }

    pub(crate) fn has_same_edges(&self, other: &Self) -> bool {
        self.has_failed() == other.has_failed()
            && self.trace.with_role(Role::Target).eq(other.trace.with_role(Role::Target))
    }

    /// Who can tell this result from `old`, now that something that it depends on has changed.
    pub(crate) fn change_from(&self, old: &Self) -> SeenBy {
        let [now, then] = [self, old].map(|node| node.target.as_ref());
        if self.is_opaque
            || self.all_but_target() != old.all_but_target()
            || now.map(interface) != then.map(interface)
        {
            SeenBy::Dependents
        } else if self.unkept != old.unkept || now.map(inspected) != then.map(inspected) {
            SeenBy::Inspectors
        } else {
            SeenBy::None
        }
    }
}

/// What a built-in rule reads of a dependency. Every field is named, so that a new one is not missed.
fn interface(target: &Target) -> impl PartialEq + use<'_> {
    #[rustfmt::skip]
    let Target {
        id, rule, rule_sort, when, tags, kind, files, executable, runfiles, test, pip_requirements, actions,
        provenance: _, comment: _, by_default: _, skipped: _, left_out: _, testonly: _, public: _,
    } = target;
    let actions = kind.cc().map(|_| actions);
    let kind = (std::mem::discriminant(kind), test.as_ref().map(|test| &test.size));
    (id, rule, rule_sort, when, tags, kind, files, executable, runfiles, pip_requirements, actions)
}

/// What any rule can read of a target. No provider has the sources that a library compiles, and an
/// aspect that reads them is analysed again with the rule that it visits.
fn inspected(target: &Target) -> impl PartialEq + use<> {
    let mut seen =
        Target { comment: Vec::new(), provenance: Provenance::default(), ..target.clone() };
    let sources = sources_of(&mut seen).map(std::mem::take).unwrap_or_default();
    (seen, sources.when_any())
}
