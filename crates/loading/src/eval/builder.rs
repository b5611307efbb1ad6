//! Records the rules that a BUILD file declares.

use std::sync::Arc;

use anyhow::{Context, bail};
use starlark::codemap::FileSpan;
use starlark::collections::SmallMap;
use starlark::errors::Frame;
use starlark::eval::Evaluator;
use starlark::values::Value;
use starlark::values::dict::DictRef;
use unbazel_dialect as dialect;
use unbazel_dialect::{Comments, Exposure, Unknown};
use unbazel_ir::{
    BuildCall, Code, Diagnostic, Gap, Glob, ItemComment, Label, PackageId, UnresolvedLabel,
};
use unbazel_options::RuleMapping;

use super::coerce::Coercer;
use super::session::Session;
use super::values::{Finalizer, to_value};
use crate::loader::Loader;
use crate::package::{
    Attr, AttrDefault, AttrType, Call, Configurable, Data, Handle, Implementation, Outputs,
    Package, Rule, RuleClass,
};
use crate::tree::RepoFiles;

/// The keyword arguments of a call.
pub type Keywords<'v> = SmallMap<&'v str, Value<'v>>;

/// Attributes that make no difference to what is built, so a value out of reach in one is no gap.
const INERT_ATTRS: [&str; 9] = [
    "applicable_licenses",
    "compatible_with",
    "deprecation",
    "exec_compatible_with",
    "exec_properties",
    "licenses",
    "package_metadata",
    "restricted_to",
    "visibility",
];

pub struct Builder {
    pub package: Package,
    pub files: Arc<RepoFiles>,
    /// Globs that the generated build must evaluate.
    pub globs: Vec<Arc<Glob>>,
    /// Symbolic macros that run after everything else.
    pub finalizers: Vec<Finalizer>,
    /// The place of the outermost call, if a literal file made it and so Starlark does not know.
    pub(crate) site: Option<FileSpan>,
    comments: Comments,
    /// The line of the BUILD file's call that declared the last rule, and that call itself.
    line: usize,
    last_call: Option<(FileSpan, Option<Arc<BuildCall>>)>,
    /// Set if `package()` was given an unknown that every rule depends on.
    pub(crate) unknown_default: Option<Arc<Gap>>,
}

impl Builder {
    pub fn new(
        id: &PackageId,
        build_file: &'static str,
        files: Arc<RepoFiles>,
        comments: Comments,
    ) -> Self {
        let package = Package {
            id: id.clone(),
            build_file,
            comment: comments.header(),
            default_visibility: files.repo_file.default_visibility.clone(),
            default_testonly: files.repo_file.default_testonly,
            features: files.repo_file.features.clone(),
            incomplete: files.stub_cause.clone(),
            ..Package::default()
        };
        Self {
            package,
            files,
            globs: Vec::new(),
            finalizers: Vec::new(),
            site: None,
            comments,
            line: 0,
            last_call: None,
            unknown_default: None,
        }
    }

    /// The calls that are in progress, from the one in the BUILD file.
    pub fn frames(&self, eval: &Evaluator) -> Vec<Frame> {
        let mut frames = eval.call_stack().frames;
        if let (Some(first), Some(site)) = (frames.first_mut(), &self.site) {
            first.location = Some(site.clone());
        }
        frames
    }

    /// The calls that are in progress, as a rule keeps them.
    pub(crate) fn calls(&self, eval: &Evaluator) -> Vec<Call> {
        let frames = self.frames(eval);
        let mut calls = Vec::with_capacity(frames.len());
        calls.extend(
            frames.into_iter().filter_map(|frame| {
                Some(Call { function: frame.name.into(), site: frame.location? })
            }),
        );
        calls
    }

    /// Adds a target that stands for whatever a call of `function` would have declared, so that the
    /// loss is listed. It is called `name` if that is free.
    pub(crate) fn add_lost(
        &mut self,
        function: &str,
        name: Option<&str>,
        gap: &Arc<Gap>,
        calls: Vec<Call>,
    ) {
        let package = &mut self.package;
        package.incomplete.get_or_insert_with(|| gap.clone());
        let numbered = (1..).map(|count| format!("{function}.call{count}"));
        let mut names = name.map(str::to_owned).into_iter().chain(numbered);
        let is_free = |name: &String| {
            UnresolvedLabel::check_name(name).is_ok() && !package.rules.contains_key(name.as_str())
        };
        let label = package.id.label(&names.find(is_free).unwrap_or_default());
        let class = RuleClass::open(function, Implementation::Unsupported(gap.clone()));
        let (attrs, outputs, statement, comment) = Default::default();
        let rule = Rule {
            label,
            class,
            attrs,
            outputs,
            calls,
            statement,
            comment,
            gap: None,
            assumes_host: false,
        };
        package.rules.insert(rule.label.name.clone(), Arc::new(rule));
    }

    /// Declares a target of `class`, as the call on top of `eval`'s stack asks.
    pub fn declare<'v>(
        class: &Arc<RuleClass>,
        mut given: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<()> {
        let session = Session::of(eval)?;
        let builder = session.builder(class.name())?;
        let class = &mapped(session.loader, class)?;
        if let Some(initializer) = class.starlark().and_then(|rule| rule.initializer.as_ref()) {
            initialize(initializer, class, &mut given, eval)?;
        }
        let name = given.get("name").with_context(|| format!("{} needs a name", class.name()))?;
        if let Some(gap) = Unknown::gap_of(*name) {
            if !matches!(class.implementation, Implementation::Metadata) {
                let calls = builder.borrow().calls(eval);
                builder.borrow_mut().add_lost(class.name(), None, &gap, calls);
            }
            return Ok(());
        }
        let name = dialect::from_starlark(
            name.unpack_str().context("the name of a target must be a string")?,
        );
        UnresolvedLabel::check_name(&name)
            .map_err(|problem| anyhow::anyhow!("invalid target name '{name}': {problem}"))?;
        let calls = builder.borrow().calls(eval);
        let mut rule = Rule {
            label: session.package.label(&name),
            class: class.clone(),
            attrs: Vec::with_capacity(given.len()),
            outputs: Vec::new(),
            calls,
            statement: None,
            comment: Vec::new(),
            gap: None,
            assumes_host: Exposure::so_far().assumes_host,
        };
        set_attrs(&mut rule, given, session, &builder.borrow().globs)
            .map_err(anyhow::Error::from)?;
        crate::host::pass_on(&mut rule);
        compute_defaults(&mut rule, eval)?;
        rule.outputs.extend(implicit_outputs(&rule, eval)?);
        Ok(builder.borrow_mut().add(rule, session.loader).map_err(anyhow::Error::from)?)
    }

    /// The record that all the targets of one call in the BUILD file share.
    fn statement(&mut self, rule: &Rule, loader: &Loader) -> Option<Arc<BuildCall>> {
        let site = &rule.calls.first()?.site;
        if self.last_call.as_ref().is_none_or(|(last, _)| last != site) {
            let items = self.comments.of_items(self.line).into_iter().map(|(item, comment)| {
                let label = loader.label(item, &self.package.id).ok();
                ItemComment { item: item.to_owned(), label, comment }
            });
            let (generator, item_comments) = (rule.generator().cloned(), Vec::from_iter(items));
            let call = (generator.is_some() || !item_comments.is_empty()).then(|| {
                Arc::new(BuildCall {
                    generator,
                    first_target: rule.label.name.clone(),
                    item_comments,
                })
            });
            self.last_call = Some((site.clone(), call));
        }
        self.last_call.as_ref()?.1.clone()
    }

    fn add(&mut self, mut rule: Rule, loader: &Loader) -> Result<(), Diagnostic> {
        let line = rule
            .calls
            .first()
            .map_or(0, |call| call.site.file.find_line(call.site.span.begin()) + 1);
        if std::mem::replace(&mut self.line, line) != line {
            rule.comment = self.comments.of_statement(line);
        }
        rule.statement = self.statement(&rule, loader);
        rule.gap = rule.gap.or_else(|| Exposure::so_far().tested.or(self.unknown_default.clone()));

        let package = &mut self.package;
        let name = &rule.label.name;
        // A rule may have an output of its own name; the name then means the rule.
        for taken in [name].into_iter().chain(rule.outputs.iter().map(|(_, file)| &file.name)) {
            if let Some(first) = package.rules.get(package.outputs.get(taken).unwrap_or(taken)) {
                let message = format!(
                    "{} {name} declares '{taken}', which {} {} has declared already",
                    rule.kind(),
                    first.kind(),
                    first.label.name
                );
                return Err(first.note(
                    Diagnostic::error(Code::DuplicateTarget, message),
                    "first declared here",
                ));
            }
        }
        package
            .outputs
            .extend(rule.outputs.iter().map(|(_, file)| (file.name.clone(), name.clone())));
        package.rules.insert(name.clone(), Arc::new(rule));
        Ok(())
    }
}

/// The class to use in place of `class`, by the user's mapping of rule names.
fn mapped(loader: &Loader, class: &Arc<RuleClass>) -> anyhow::Result<Arc<RuleClass>> {
    Ok(match loader.options.mappings.rule(class.name()) {
        // A macro that is out of reach may have the name of a rule, and do anything.
        None if class.is_untranslated_rule() => {
            loader.built_in_rule(class.name()).unwrap_or_else(|| class.clone())
        }
        None => class.clone(),
        Some(RuleMapping::Ignore) => RuleClass::metadata(class.name()),
        Some(RuleMapping::Native(name)) => loader
            .environment
            .native_rule(&name)
            .or_else(|| loader.built_in_rule(&name))
            .with_context(|| {
                format!(
                    "unbazel.toml maps {} to {name}, which is not a built-in rule",
                    class.name()
                )
            })?,
    })
}

fn initialize<'v>(
    initializer: &Handle,
    class: &RuleClass,
    given: &mut Keywords<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<()> {
    let common = RuleClass::new(Implementation::Metadata, [], class.executable, class.test).attrs;
    let own = given.iter().filter(|(name, value)| {
        !value.is_none() && (**name == "name" || !common.contains_key(**name))
    });
    let own: Vec<(&str, Value)> = own.map(|(name, value)| (*name, *value)).collect();
    let changes = eval.eval_function(initializer.get(eval.heap())?, &[], &own)?;
    Unknown::from_value(changes).inspect(|unknown| Exposure::test(&unknown.gap));
    for (name, value) in DictRef::from_value(changes).iter().flat_map(|changes| changes.iter()) {
        given.insert(eval.heap().alloc_str(&name.to_str()).as_str(), value);
    }
    Ok(())
}

fn set_attrs(
    rule: &mut Rule,
    given: Keywords,
    session: &Session,
    globs: &[Arc<Glob>],
) -> Result<(), Diagnostic> {
    let class = rule.class.clone();
    let (kind, label) = (class.name(), &rule.label);
    let coercer = Coercer::new(session, &session.package).with_globs(globs);
    let inert = Coercer::new(session, &session.package);
    let any = Attr::new(AttrType::Any);
    for (name, value) in given {
        let attr = match class.attrs.get(name) {
            Some(attr) if !name.starts_with('_') => attr,
            _ if class.is_open() => &any,
            // Bazel lets any keyword through if its value is None.
            _ if value.is_none() => continue,
            _ => {
                let public =
                    class.attrs.keys().map(String::as_str).filter(|name| !name.starts_with('_'));
                let error = Diagnostic::error(
                    Code::UnknownAttribute,
                    format!("{label}: {kind} has no attribute '{name}'"),
                );
                return Err(error.with_help(unbazel_ir::did_you_mean(name, public)));
            }
        };
        let coercer = if INERT_ATTRS.contains(&name) { &inert } else { &coercer };
        match coercer.configurable(attr, value) {
            _ if value.is_none() => {}
            Ok(value) => {
                if attr.kind.is_output() {
                    let files = value.values().flat_map(Data::labels);
                    rule.outputs.extend(files.map(|file| (name.to_owned(), file.clone())));
                }
                rule.attrs.push((name.into(), value));
            }
            // The macro that we do not have may give a common name another meaning.
            Err(_) if class.is_open() => {}
            Err(error) => {
                return Err(Diagnostic::error(
                    Code::AttributeType,
                    format!("{label}: attribute '{name}' of {kind}: {error}"),
                ));
            }
        }
    }
    if let Some((name, _)) =
        class.attrs.iter().find(|(name, attr)| attr.mandatory && rule.given(name).is_none())
    {
        return Err(Diagnostic::error(
            Code::MissingAttribute,
            format!("{label}: {kind} needs the attribute '{name}'"),
        ));
    }
    rule.gap =
        coercer.gap().filter(|_| !matches!(class.implementation, Implementation::Unsupported(_)));
    Ok(())
}

/// Calls a function whose parameters are named for the rule's attributes.
fn call_with_attrs<'v>(
    function: &Handle,
    rule: &Rule,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<Value<'v>> {
    // The attributes lack their unknown parts, so the function would compute from wrong values.
    rule.gap.as_ref().inspect(|gap| Exposure::test(gap));
    let (heap, loader) = (eval.heap(), Session::of(eval)?.loader);
    let value = |name: &String| match rule.given(name) {
        Some(given) => super::values::configurable_to_value(given, loader, heap),
        None => to_value(rule.default(name), loader, heap),
    };
    let arguments: Vec<Value> = function.parameters(heap)?.iter().map(value).collect();
    eval.eval_function(function.get(heap)?, &arguments, &[])
}

fn compute_defaults(rule: &mut Rule, eval: &mut Evaluator) -> starlark::Result<()> {
    let class = rule.class.clone();
    let Some(definition) = class.starlark() else { return Ok(()) };
    for (name, attr) in &class.attrs {
        if let (AttrDefault::Computed(function), None) = (&attr.default, rule.given(name)) {
            let value = call_with_attrs(function, rule, eval)?;
            if !value.is_none() {
                let coercer = Coercer::new(Session::of(eval)?, &definition.package);
                rule.attrs.push((name.as_str().into(), coercer.configurable(attr, value)?));
                rule.gap = rule.gap.take().or(coercer.gap());
            }
        }
    }
    Ok(())
}

fn implicit_outputs(rule: &Rule, eval: &mut Evaluator) -> starlark::Result<Vec<(String, Label)>> {
    let mut outputs = Vec::new();
    let templates = match rule.class.starlark().map(|rule| &rule.outputs) {
        None => Vec::new(),
        Some(Outputs::Templates(templates)) => templates.clone(),
        Some(Outputs::Computed(function)) => {
            let dict = DictRef::from_value(call_with_attrs(function, rule, eval)?)
                .context("a rule's outputs function must return a dict")?;
            dict.iter()
                .map(|(name, template)| {
                    (name.to_str(), dialect::from_starlark(&template.to_str()).into_owned())
                })
                .collect()
        }
    };
    for (name, template) in templates {
        outputs.push((name, rule.label.package.label(&fill(&template, rule)?)));
    }
    Ok(outputs)
}

/// Replaces each `%{attribute}` in the name of an implicit output.
fn fill(template: &str, rule: &Rule) -> anyhow::Result<String> {
    let mut pieces = template.split("%{");
    let mut name = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (attr, rest) = piece
            .split_once('}')
            .with_context(|| format!("the output '{template}' has no closing brace"))?;
        let path = unbazel_ir::RelPath::default().child(&rule.label.name);
        match (
            attr,
            rule.given(attr).and_then(Configurable::plain).unwrap_or(rule.default(attr)).items(),
        ) {
            ("basename", _) => name.push_str(path.file_name()),
            ("dirname", _) => name.push_str(&path[..path.len() - path.file_name().len()]),
            (_, [Data::Str(text)]) => name.push_str(text),
            (_, [Data::Label(file)]) => {
                name.push_str(file.name.rsplit_once('.').map_or(&file.name, |(stem, _)| stem))
            }
            _ => bail!(
                "in the output '{template}', '{attr}' must be an attribute with one string or label"
            ),
        }
        name.push_str(rest);
    }
    UnresolvedLabel::check_name(&name)
        .map_err(|problem| anyhow::anyhow!("invalid output '{name}': {problem}"))?;
    Ok(name)
}
