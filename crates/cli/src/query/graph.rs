//! The graph that queries walk. Packages are loaded as they are reached.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use unbazel_bazel::Purpose;
use unbazel_bazel::{Data, Package, Pattern, Problem, Rule, Scope, Workspace, did_you_mean};
use unbazel_ir::{Code, Diagnostic, Gap, Label, PackageId, RelPath};

use super::Targets;

pub enum Node {
    Rule(Arc<Package>, Arc<Rule>),
    /// A generated file, with the label of the rule that makes it.
    Generated(Label),
    Source,
    /// It is in a package that is out of reach, so its kind and dependencies are unknown.
    Unavailable,
}

impl Node {
    /// The target's kind, as `bazel query --output=label_kind` prints it.
    pub fn kind(&self) -> String {
        match self {
            Self::Rule(_, rule) if is_package_group(rule) => "package group".to_owned(),
            Self::Rule(_, rule) => format!("{} rule", rule.kind()),
            Self::Generated(_) => "generated file".to_owned(),
            Self::Source => "source file".to_owned(),
            Self::Unavailable => "unavailable target".to_owned(),
        }
    }

    /// The direct dependencies in every branch of every `select`, without implicit ones.
    pub fn dependencies(&self) -> Targets {
        match self {
            Self::Rule(package, rule) => {
                let is_group = |label: &&Label| {
                    label.package.path.as_str() != "visibility"
                        && !matches!(&*label.name, "__pkg__" | "__subpackages__")
                };
                let groups = visibility(package, rule).into_iter().filter(is_group);
                rule.dependencies()
                    .chain(groups)
                    .chain(implied_tests(package, rule))
                    .cloned()
                    .collect()
            }
            Self::Generated(rule) => Targets::from([rule.clone()]),
            Self::Source | Self::Unavailable => Targets::new(),
        }
    }
}

fn is_package_group(rule: &Rule) -> bool {
    rule.is(Purpose::PackageGroup)
}

/// The labels in a rule's `visibility`. There are none for a private target.
pub(super) fn visibility<'a>(package: &'a Package, rule: &'a Rule) -> Vec<&'a Label> {
    match rule.given("visibility") {
        Some(given) => given.values().flat_map(Data::labels).collect(),
        None if is_package_group(rule) => Vec::new(),
        None => package.default_visibility.iter().collect(),
    }
}

/// A `test_suite` that lists no tests has those of its package.
pub(super) fn implied_tests<'a>(package: &'a Package, suite: &Rule) -> Vec<&'a Label> {
    if !suite.is(Purpose::TestSuite) || !suite.plain("tests").items().is_empty() {
        return Vec::new();
    }
    let tests =
        package.rules.values().filter(|it| it.is_test() && !it.is_manual() && admits(suite, it));
    tests.map(|test| &test.label).collect()
}

/// Whether a test passes the filter that a suite's tags make.
pub(super) fn admits(suite: &Rule, test: &Rule) -> bool {
    let has = |tag: &str| test.tags().chain(test.plain("size").as_str()).any(|own| own == tag);
    suite.tags().filter(|tag| *tag != "manual").all(|tag| match tag.strip_prefix('-') {
        Some(tag) => !has(tag),
        None => has(tag.strip_prefix('+').unwrap_or(tag)),
    })
}

pub struct Graph<'a> {
    workspace: &'a Workspace,
    /// Where relative patterns start.
    folder: RelPath,
    /// Every target of each package that has been asked about, files included.
    members: RefCell<HashMap<PackageId, Rc<Targets>>>,
    gaps: RefCell<BTreeSet<Arc<Gap>>>,
}

impl<'a> Graph<'a> {
    pub fn new(workspace: &'a Workspace, folder: RelPath) -> Self {
        Self { workspace, folder, members: RefCell::default(), gaps: RefCell::default() }
    }

    /// Warnings about the packages that could not be loaded, and so are missing from the answer.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let warning =
            |gap| Diagnostic::warning(Code::IncompleteQuery, format!("the query stops at {gap}"));
        self.gaps.borrow().iter().map(warning).collect()
    }

    /// Turns a gap into `None`, and records it for [`Self::warnings`].
    fn if_available<T>(&self, result: Result<T, Problem>) -> Result<Option<T>, Diagnostic> {
        match result {
            Ok(found) => Ok(Some(found)),
            Err(Problem::Error(error)) => Err(error),
            Err(Problem::Gap(gap)) => {
                self.gaps.borrow_mut().insert(gap);
                Ok(None)
            }
        }
    }

    pub fn node(&self, label: &Label) -> Result<Node, Diagnostic> {
        let Some(package) = self.if_available(self.workspace.package(&label.package))? else {
            return Ok(Node::Unavailable);
        };
        if let Some(rule) = package.rules.get(&label.name) {
            return Ok(Node::Rule(package.clone(), rule.clone()));
        }
        if let Some(rule) = package.outputs.get(&label.name) {
            return Ok(Node::Generated(package.id.label(rule)));
        }
        if self.members(&package).contains(label) {
            return Ok(Node::Source);
        }
        if let Some(gap) = &package.incomplete {
            self.gaps.borrow_mut().insert(gap.clone());
            return Ok(Node::Unavailable);
        }
        Err(Diagnostic::error(Code::MissingTarget, format!("there is no target {label}"))
            .with_help(did_you_mean(&label.name, package.rules.keys().map(|name| &**name))))
    }

    /// Every target in the package of `label`.
    pub fn siblings(&self, label: &Label) -> Result<Rc<Targets>, Diagnostic> {
        let package = self.if_available(self.workspace.package(&label.package))?;
        Ok(package.map(|package| self.members(&package)).unwrap_or_default())
    }

    fn members(&self, package: &Package) -> Rc<Targets> {
        let find = || {
            let declared =
                package.rules.keys().chain(package.outputs.keys()).chain(&package.exported);
            let declared = declared.map(|name| &**name).chain([package.build_file]);
            let mentioned = package.rules.values().flat_map(|rule| rule.dependencies());
            let mentioned = mentioned.filter(|label| label.package == package.id).cloned();
            Rc::new(declared.map(|name| package.id.label(name)).chain(mentioned).collect())
        };
        self.members.borrow_mut().entry(package.id.clone()).or_insert_with(find).clone()
    }

    /// The targets that a pattern names.
    pub fn expand(&self, text: &str) -> Result<Targets, Diagnostic> {
        let pattern = Pattern::parse(text, &self.folder)?;
        let ids = self.if_available(self.workspace.packages_of(&pattern))?.unwrap_or_default();
        let mut targets = Targets::new();
        for id in ids {
            if let Scope::Target(name) = &pattern.scope {
                let is_path = !text.contains(':') && !text.contains("//");
                let label =
                    is_path.then(|| self.file_at(&id)).flatten().unwrap_or_else(|| id.label(name));
                self.node(&label)?;
                targets.insert(label);
            } else if let Some(package) = self.if_available(self.workspace.package(&id))? {
                if text.ends_with(":*") || text.ends_with(":all-targets") {
                    targets.extend(self.members(&package).iter().cloned());
                } else {
                    let rules = package.rules.values().filter(|rule| !is_package_group(rule));
                    targets.extend(rules.map(|rule| rule.label.clone()));
                }
            }
        }
        Ok(targets)
    }

    /// A path that is no package means a target of the nearest package above it.
    fn file_at(&self, path: &PackageId) -> Option<Label> {
        let above = std::iter::successors(Some(path.path.clone()), RelPath::parent);
        let mut ids = above.map(|folder| PackageId { repo: path.repo.clone(), path: folder });
        let id = ids.find(|id| {
            !matches!(self.workspace.package(id), Err(Problem::Error(error)) if error.code == Code::MissingPackage)
        })?;
        path.path.below(&id.path).filter(|name| !name.is_empty()).map(|name| id.label(name))
    }
}
