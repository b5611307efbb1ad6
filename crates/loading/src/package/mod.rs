//! A loaded package.

mod class;
mod data;
mod handle;

use std::sync::Arc;

use indexmap::IndexMap;
use starlark::codemap::FileSpan;
use unbazel_dialect as dialect;
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    BuildCall, Code, Diagnostic, FastHasher, FastMap, FastSet, Gap, Label, Name, PackageId, Span,
};

pub use self::class::{
    Aspect, Attr, AttrDefault, AttrType, Cfg, Implementation, NativeRule, Purpose, RuleClass,
    StarlarkRule, Toolchain, Transition,
};
pub(crate) use self::class::{BuildSetting, Outputs};
pub use self::data::{Configurable, Data, Part};
pub use self::handle::Handle;

#[derive(Debug, Default)]
pub struct Package {
    pub id: PackageId,
    /// `BUILD` or `BUILD.bazel`.
    pub build_file: &'static str,
    pub comment: Vec<String>,
    /// In the order of their declaration.
    pub rules: IndexMap<Name, Arc<Rule>, FastHasher>,
    /// Each declared output, with the name of its rule.
    pub outputs: FastMap<Name, Name>,
    /// The names in `exports_files`.
    pub exported: FastSet<Name>,
    /// The files that its globs matched.
    pub globbed: FastSet<String>,
    pub default_visibility: Vec<Label>,
    pub default_testonly: bool,
    pub features: Vec<String>,
    /// The lists of strings that the BUILD file has as globals, its own and loaded ones.
    pub constants: Vec<Binding>,
    /// Set if a macro that we do not have was called, which may have declared any target.
    pub incomplete: Option<Arc<Gap>>,
}

#[derive(Debug)]
pub struct Rule {
    pub label: Label,
    pub class: Arc<RuleClass>,
    /// The attributes that were given or computed, in order.
    pub attrs: Vec<(Name, Configurable)>,
    /// Its declared outputs: the attribute or the name in `ctx.outputs`, and the file.
    pub outputs: Vec<(String, Label)>,
    /// The calls that made it, from the one in the BUILD file to that of the rule itself.
    pub calls: Vec<Call>,
    /// What the IR keeps of the first of those calls.
    pub statement: Option<Arc<BuildCall>>,
    pub comment: Vec<String>,
    /// Set if an attribute depends on an `Unknown`.
    pub gap: Option<Arc<Gap>>,
    /// Whether an attribute depends on `HOST_CONSTRAINTS`, and so is right on one platform only.
    pub assumes_host: bool,
}

/// A global whose value is a list of strings, or a sum of such lists and of `select()`s of them.
#[derive(Debug, Hash)]
pub struct Constant {
    pub name: Name,
    /// The file that defines it.
    pub file: Label,
    pub value: Configurable,
}

/// A constant under the name that one file has for it.
#[derive(Clone, Debug)]
pub struct Binding {
    pub local_name: Name,
    pub constant: Arc<Constant>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: Name,
    pub site: FileSpan,
}

impl Call {
    pub fn span(&self) -> Span {
        dialect::span(&self.site)
    }

    /// The whole text of the call.
    pub fn text(&self) -> String {
        dialect::from_starlark(self.site.source_span()).into_owned()
    }
}

impl Package {
    /// Whether Bazel would take `label` for a source file of this package.
    pub fn declares_file(&self, label: &Label) -> bool {
        let mentions = |rule: &Arc<Rule>| rule.dependencies().any(|other| other == label);
        self.exported.contains(&label.name)
            || *label.name == *self.build_file
            || self.rules.values().any(mentions)
    }
}

/// Shows the rule's label, and where it is declared.
impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.label.fmt(f)?;
        let Some(Call { site, .. }) = self.calls.first() else { return Ok(()) };
        write!(f, " ({}:{})", site.filename(), site.resolve_span().begin.line + 1)
    }
}

impl Rule {
    /// A target that has no attributes yet.
    pub(crate) fn new(label: Label, class: Arc<RuleClass>, calls: Vec<Call>) -> Self {
        let (attrs, outputs, statement, comment, gap, assumes_host) = Default::default();
        Self { label, class, attrs, outputs, calls, statement, comment, gap, assumes_host }
    }

    /// The name of its rule class.
    pub fn kind(&self) -> &str {
        self.class.name()
    }

    pub fn is(&self, purpose: Purpose) -> bool {
        self.class.purpose == purpose
    }

    /// Whether it is a target of `cc_library` or of a built-in rule of that family.
    pub fn is_cc(&self) -> bool {
        self.class.native().is_some_and(|rule| rule.is_cc)
    }

    /// The attributes that a call of its rule may give.
    pub fn attribute_names(&self) -> impl Iterator<Item = &str> {
        self.class.attrs.keys().map(String::as_str).filter(|name| !name.starts_with('_'))
    }

    /// The macro that the BUILD file called, if it did not call the rule itself.
    pub fn generator(&self) -> Option<&Name> {
        self.calls.first().filter(|_| self.calls.len() > 1).map(|call| &call.function)
    }

    /// The value that was given for an attribute.
    pub fn given(&self, name: &str) -> Option<&Configurable> {
        self.attrs.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    pub fn default(&self, name: &str) -> &Data {
        match self.class.attrs.get(name).map(|attr| &attr.default) {
            Some(AttrDefault::Value(data)) => data,
            _ => &Data::None,
        }
    }

    /// The value of an attribute that takes no `select()`.
    pub fn plain(&self, name: &str) -> &Data {
        self.given(name).and_then(Configurable::plain).unwrap_or_else(|| self.default(name))
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.plain("tags").items().iter().filter_map(Data::as_str)
    }

    pub fn is_manual(&self) -> bool {
        self.tags().any(|tag| tag == "manual")
    }

    pub fn is_test(&self) -> bool {
        self.class.test
    }

    /// The targets that its given attributes name, in any branch, and the keys of its selects.
    pub fn dependencies(&self) -> impl Iterator<Item = &Label> {
        self.attrs.iter().flat_map(|(name, value)| {
            let names_targets =
                self.class.attrs.get(&**name).is_none_or(|attr| attr.kind.is_dependency());
            let items = value.values().filter(move |_| names_targets).flat_map(Data::items);
            let labels = items.flat_map(|item| {
                let nested = if item.as_label().is_some() { Vec::new() } else { item.labels() };
                item.as_label().into_iter().chain(nested)
            });
            labels.chain(value.keys())
        })
    }

    /// An error in this rule, shown at its call, with the calls that led there.
    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        trace::note(Key::all_of(&self.label.package));
        let error = Diagnostic::error(code, message);
        let Some((last, outer)) = self.calls.split_last() else { return error };
        outer.iter().rev().fold(error.at(last.span()), |error, call| {
            error.with_frame(call.span(), format!("in the call of {}", call.function))
        })
    }

    /// Adds a frame to `error` that points at this rule's call in its BUILD file.
    pub fn note(&self, error: Diagnostic, note: impl Into<String>) -> Diagnostic {
        trace::note(Key::all_of(&self.label.package));
        match self.calls.first() {
            Some(call) => error.with_frame(call.span(), note),
            None => error,
        }
    }
}

/// What messages call a file: its path, with its repository if that is not the main one.
pub fn display_name(file: &Label) -> String {
    let (repo, path) = (file.repo(), file.path());
    if repo.is_main() { path.to_string() } else { format!("{repo}//{path}") }
}
