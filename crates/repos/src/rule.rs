//! `repository_rule()`, and the calls of one, each of which defines a repository.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, OwnedFrozenValue, StarlarkValue, Value, starlark_value};
use unbazel_dialect as dialect;
use unbazel_dialect::{Problem, Unknown, simple_value};
use unbazel_ir::{
    Code, Diagnostic, Gap, Label, PackageId, RelPath, Repo, Span, Subject, did_you_mean,
};
use unbazel_loading::{
    AttrType, Coercer, Data, Handle, Keywords, Loader, Phase, RepositoryDeclarations, Session,
    Signature, attrs_of, keywords, plain,
};

use crate::schema::{Attrs, Schema, Untyped};
use crate::{Result, external};

/// The file of `local_repository` and `new_local_repository`, as spans name it.
pub(crate) const LOCAL_RULES: &str = "@bazel_tools//tools/build_defs/repo/local.bzl";

pub(crate) struct RepositoryRule {
    name: OnceLock<String>,
    /// The implementation function, or the gap that keeps it from running.
    pub function: Result<Handle, Arc<Gap>>,
    schema: Schema,
    /// Whether it is one of Bazel's own rules for a folder of this machine.
    pub is_local: bool,
}

/// One call of a repository rule, with its attributes checked.
#[derive(Clone)]
pub(crate) struct Definition {
    pub rule: Arc<RepositoryRule>,
    pub name: String,
    pub attrs: Attrs,
    /// The pairs of `repo_mapping`, without their `@`.
    pub repo_mapping: Vec<(String, String)>,
    pub span: Span,
}

/// The repositories that WORKSPACE or a module extension has defined so far.
#[derive(Default)]
pub(crate) struct Declarations {
    pub repositories: IndexMap<String, Arc<Definition>>,
    /// Set once an `Unknown` function has been called, which may have defined other repositories.
    pub incomplete: Option<Arc<Gap>>,
    /// The names that were defined after such a call. In WORKSPACE, a definition made by that call
    /// may be the one that counts.
    pub preempted: IndexMap<String, Arc<Gap>>,
}

/// The evaluation of WORKSPACE or of a module extension, as its calls of repository rules see it.
#[derive(Default)]
pub(crate) struct Declaring {
    pub is_extension: bool,
    pub so_far: Mutex<Declarations>,
}

impl Declaring {
    pub fn of_caller<'e>(eval: &Evaluator<'_, '_, 'e>) -> Option<&'e Self> {
        let Phase::Repository { declarations, .. } = Session::of(eval).ok()?.phase else {
            return None;
        };
        (declarations? as &dyn Any).downcast_ref()
    }
}

impl RepositoryDeclarations for Declaring {
    fn note_unknown_call(&self, loader: &Loader, function: &Unknown, name: Option<&str>) {
        let Unknown { name: function, gap, .. } = function;
        self.so_far.lock().incomplete.get_or_insert_with(|| gap.clone());
        if let Some(name) = name.filter(|_| !loader.is_open) {
            let reason = format!("{function} declares it, and {} is out of reach", gap.subject);
            external(loader).catalog.write().unavailable.insert(name.to_owned(), reason);
        }
    }

    /// Serves `existing_rules`. An extension sees no repository, not even its own.
    fn existing<'v>(
        &self,
        loader: &Loader,
        wanted: Option<&str>,
        heap: Heap<'v>,
    ) -> Vec<(String, Value<'v>)> {
        let is_wanted = |name: &String| !self.is_extension && wanted.is_none_or(|it| it == name);
        let (declarations, catalog) = (self.so_far.lock(), external(loader).catalog.read());
        let rules = declarations.repositories.iter().filter(|(name, _)| is_wanted(name));
        let rules = rules.map(|(name, rule)| (name.clone(), rule.describe(loader, heap)));
        let bound = catalog.bindings.keys();
        let bound =
            bound.filter(|it| is_wanted(it) && !declarations.repositories.contains_key(*it));
        let bind =
            |name: &String| (name.clone(), heap.alloc(AllocDict(identity(name, "bind", heap))));
        rules.chain(bound.map(bind)).collect()
    }
}

impl RepositoryRule {
    pub fn name(&self) -> &str {
        self.name.get().map_or("repository_rule", String::as_str)
    }

    /// Loads the rule `name` from `file`, which is a label as the repository `from` writes it.
    pub fn load(loader: &Loader, from: &Repo, file: &str, name: &str) -> Result<Arc<Self>> {
        let file = loader.label(file, &PackageId::root(from.clone()));
        let file = file.map_err(|it| Diagnostic::error(Code::InvalidLabel, it.to_string()))?;
        let pick = |value: Value| RuleValue::from_value(value).map(|rule| rule.0.clone());
        exported(loader, &file, name, "repository rule", pick)
    }

    pub fn declare<'v>(
        self: &Arc<Self>,
        mut given: Keywords<'v>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<()> {
        let (session, what) = (Session::of(eval)?, self.name());
        let misplaced = "is a repository rule, which only WORKSPACE or a module extension can call";
        let declaring =
            Declaring::of_caller(eval).with_context(|| format!("{what} {misplaced}"))?;
        let Declaring { is_extension, so_far: declarations } = declaring;
        let name = given.shift_remove("name");
        let name = name.with_context(|| format!("{what} needs the attribute 'name'"))?;
        if let Some(gap) = Unknown::gap_of(name) {
            declarations.lock().incomplete.get_or_insert(gap);
            return Ok(());
        }
        let name = name.unpack_str().context("the name of a repository must be a string")?;
        check_name(name)?;
        let renames = given.shift_remove("repo_mapping").filter(|renames| !renames.is_none());
        let coercer = Coercer::new(session, &session.package);
        let renames = renames.map(|it| coercer.data(AttrType::StringDict, it)).transpose()?;
        let renames_gap = coercer.gap();
        let bare = |name: &Data| Some(name.as_str()?.strip_prefix('@')?.to_owned());
        let pairs = renames.iter().flat_map(Data::entries);
        let repo_mapping: Option<_> = pairs.map(|(from, to)| bare(from).zip(bare(to))).collect();
        let mut attrs = match &self.function {
            // The rule cannot run, and its `attrs` may have been `Unknown`, so nothing is checked.
            Err(_) if self.schema.0.is_empty() => Attrs::default(),
            _ => self.schema.apply(what, &given, session)?,
        };
        attrs.gap = attrs.gap.or(renames_gap).or_else(|| dialect::Exposure::so_far().tested);
        let repo_mapping = repo_mapping.context("each name in repo_mapping must begin with @")?;
        let (rule, span) = (self.clone(), call_site(eval));
        let definition = Definition { rule, name: name.to_owned(), attrs, repo_mapping, span };
        let mut declarations = declarations.lock();
        if let Some(gap) = declarations.incomplete.clone() {
            declarations.preempted.insert(name.to_owned(), gap);
        }
        let earlier = declarations.repositories.insert(name.to_owned(), Arc::new(definition));
        ensure!(earlier.is_none() || !is_extension, "this module extension defines '{name}' twice");
        Ok(())
    }
}

impl Definition {
    pub fn of_call(loader: &Loader, call: &Call) -> Result<Self> {
        let Call { owner, file, rule, name, attrs, span } = call;
        let rule = RepositoryRule::load(loader, owner, file, rule);
        let rule = rule.map_err(|problem| locate(problem, span, "named here"))?;
        let attrs = rule.schema.apply_untyped(rule.name(), attrs, owner, span, loader)?;
        Ok(Self { rule, name: name.clone(), attrs, repo_mapping: Vec::new(), span: span.clone() })
    }

    /// The dictionary that `existing_rule` returns for this repository.
    fn describe<'v>(&self, loader: &Loader, heap: Heap<'v>) -> Value<'v> {
        // To Bazel, a repository is a rule of this package.
        let package = PackageId { repo: Repo::MAIN, path: RelPath::default().child("external") };
        let session = Session::for_repository(loader, package, &());
        let public = self.attrs.values.iter().filter(|(name, _)| !name.starts_with('_'));
        let attrs = public.filter(|(_, data)| **data != Data::None);
        let attrs = attrs.map(|(name, data)| (name.as_str(), plain(data, &session, heap)));
        heap.alloc(AllocDict(identity(&self.name, self.rule.name(), heap).into_iter().chain(attrs)))
    }
}

fn identity<'v>(name: &str, kind: &str, heap: Heap<'v>) -> [(&'static str, Value<'v>); 2] {
    [("name", heap.alloc(name)), ("kind", heap.alloc(kind))]
}

/// Loads the symbol `name` from a .bzl file and downcasts it with `pick`. Errors call it a `kind`.
pub(crate) fn exported<T>(
    loader: &Loader,
    file: &Label,
    name: &str,
    kind: &str,
    pick: impl Fn(Value) -> Option<T>,
) -> Result<T> {
    let module = loader.load_bzl(file)?;
    let symbol = module.get_any_visibility(name).ok().map(|(value, _)| value);
    let value = symbol.as_ref().map(OwnedFrozenValue::value);
    if let Some(picked) = value.and_then(pick) {
        return Ok(picked);
    }
    if let Some(unknown) = value.and_then(Unknown::from_value) {
        return Err(unknown.gap.clone().into());
    }
    if loader.repo_files(file.repo())?.is_prelude() {
        let reason = format!("unbazel has no translation of {name}");
        return Err(Problem::gap(Subject::Load(file.clone()), reason));
    }
    let help = did_you_mean(name, module.names().map(|name| name.as_str()));
    let message = format!("{file} exports no {kind} named '{name}'");
    Err(Diagnostic::error(Code::MissingSymbol, message).with_help(help).into())
}

/// Adds the declaration at `span` to an error. It becomes the error's own span if that has none, or
/// has one in a prelude, which the user cannot read.
pub(crate) fn locate(problem: Problem, span: &Span, note: &str) -> Problem {
    let Problem::Error(mut error) = problem else { return problem };
    let is_ours = |span: &Span| span.file.starts_with("@bazel_tools//");
    error.frames.retain(|frame| !is_ours(&frame.span));
    Problem::Error(match &error.span {
        Some(own) if !is_ours(own) => error.with_frame(span.clone(), note),
        _ => error.at(span.clone()),
    })
}

/// The innermost call that the user wrote.
pub(crate) fn call_site(eval: &Evaluator) -> Span {
    let mut calls = dialect::frames(&eval.call_stack()).into_iter().map(|frame| frame.span);
    calls.find(|span| !span.file.starts_with("@bazel_tools//")).unwrap_or_default()
}

pub(crate) fn check_name(name: &str) -> anyhow::Result<()> {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_valid = plain && !matches!(name, "" | "." | "..");
    ensure!(is_valid, "'{name}' cannot name a repository: use letters, digits and - _ .");
    Ok(())
}

#[derive(ProvidesStaticType)]
struct RuleValue(Arc<RepositoryRule>);

simple_value!(RuleValue, |this, f| write!(f, "<repository rule {}>", this.0.name()));

#[starlark_value(type = "repository_rule")]
impl<'v> StarlarkValue<'v> for RuleValue {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.0.name().to_owned()
    }

    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.0.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        self.0.declare(keywords(args, eval.heap())?, eval)?;
        Ok(Value::new_none())
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    /// The parameters in `others` only say when Bazel runs the rule again.
    fn repository_rule<'v>(
        implementation: Value<'v>,
        #[starlark(require = named)] attrs: Option<Value<'v>>,
        #[starlark(kwargs)] others: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<RuleValue> {
        const SIGNATURE: Signature = Signature {
            function: "repository_rule",
            translated: "attrs implementation",
            harmless: "configure doc environ local remotable",
        };
        let (function, attrs) = match attrs.and_then(Unknown::gap_of) {
            Some(gap) => (Err(gap), Vec::new()),
            None => (Session::implementation(implementation, eval)?, attrs_of(attrs)?),
        };
        let function = SIGNATURE.gap(&others)?.map_or(function, Err);
        let is_local =
            eval.call_stack_top_location().is_some_and(|it| it.filename() == LOCAL_RULES);
        let (name, schema) = (OnceLock::new(), Schema(attrs));
        Ok(RuleValue(Arc::new(RepositoryRule { name, function, schema, is_local })))
    }
}

/// A call of a repository rule that is known by its file and its name.
#[derive(Clone)]
pub(crate) struct Call {
    /// The module whose file has the call.
    pub owner: Repo,
    pub file: String,
    pub rule: String,
    pub name: String,
    pub attrs: Untyped,
    pub span: Span,
}
