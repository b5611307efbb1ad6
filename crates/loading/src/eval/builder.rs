//! Records the rules that a BUILD file declares.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use starlark::codemap::FileSpan;
use starlark::collections::SmallMap;
use starlark::errors::Frame;
use starlark::eval::Evaluator;
use starlark::values::Value;
use starlark::values::dict::DictRef;
use unbazel_dialect::{Comments, Exposure, Unknown, from_starlark, is_misspelling};
use unbazel_ir::{
    BuildCall, Code, Diagnostic, Gap, Glob, ItemComment, Label, PackageId, RelPath, Subject,
    UnresolvedLabel, did_you_mean,
};
use unbazel_options::RuleMapping;

use super::coerce::{Coercer, GLOB_MARK};
use super::session::Session;
use super::values::{Finalizer, configurable_to_value, templates, to_value};
use crate::loader::Loader;
use crate::package::{
    Attr, AttrDefault, AttrType, Call, Data, Handle, Implementation, Outputs, Package, Rule,
    RuleClass,
};
use crate::tree::RepoFiles;

/// The keyword arguments of a call.
pub type Keywords<'v> = SmallMap<&'v str, Value<'v>>;

/// Attributes that make no difference to what is built, so an `Unknown` in one is not a gap.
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
    /// The span of the outermost call in a literal file, which Starlark's call stack lacks.
    pub(crate) site: Option<FileSpan>,
    comments: Comments,
    /// The line of the BUILD file's call that declared the last rule, and that call itself.
    line: usize,
    last_call: Option<(FileSpan, Option<Arc<BuildCall>>)>,
    /// Set if `package()` was given an `Unknown` that every rule depends on.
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
        let (globs, finalizers, site, line, last_call, unknown_default) = Default::default();
        Self { package, files, globs, finalizers, site, comments, line, last_call, unknown_default }
    }

    /// The calls that are in progress, starting with the one in the BUILD file.
    pub fn frames(&self, eval: &Evaluator) -> Vec<Frame> {
        let mut frames = eval.call_stack().frames;
        if let (Some(first), Some(site)) = (frames.first_mut(), &self.site) {
            first.location = Some(site.clone());
        }
        frames
    }

    /// Like [`Self::frames`], in the form that a [`Rule`] stores.
    pub(crate) fn calls(&self, eval: &Evaluator) -> Vec<Call> {
        let frames = self.frames(eval);
        let mut calls = Vec::with_capacity(frames.len());
        let call = |it: Frame| Some(Call { function: it.name.into(), site: it.location? });
        calls.extend(frames.into_iter().filter_map(call));
        calls
    }

    /// Adds a placeholder target for whatever a call of `function` would have declared, so that the
    /// report lists the loss. The target is called `name` if that name is free.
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
        package.rules.insert(label.name.clone(), Arc::new(Rule::new(label, class, calls)));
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
        // Bazel takes a set wherever it takes a list.
        for value in given.values_mut().filter(|value| value.get_type() == "set") {
            *value = eval.heap().alloc(Vec::from_iter(value.iterate(eval.heap())?));
        }
        let name = given.get("name").with_context(|| format!("{} needs a name", class.name()))?;
        if let Some(gap) = Unknown::gap_of(*name) {
            if !matches!(class.implementation, Implementation::Metadata) {
                let calls = builder.borrow().calls(eval);
                builder.borrow_mut().add_lost(class.name(), None, &gap, calls);
            }
            return Ok(());
        }
        let name = name.unpack_str().context("the name of a target must be a string")?;
        let name = from_starlark(name);
        if name.contains(GLOB_MARK) {
            let reason = "its BUILD file names targets after a glob, which needs the archive";
            let gap = Gap::new(Subject::Package(session.package.clone()), reason);
            let calls = builder.borrow().calls(eval);
            builder.borrow_mut().add_lost(class.name(), None, &gap, calls);
            return Ok(());
        }
        UnresolvedLabel::check_name(&name)
            .map_err(|problem| anyhow!("invalid target name '{name}': {problem}"))?;
        let calls = builder.borrow().calls(eval);
        let mut rule = Rule::new(session.package.label(&name), class.clone(), calls);
        rule.attrs = Vec::with_capacity(given.len());
        rule.assumes_host = Exposure::so_far().assumes_host;
        set_attrs(&mut rule, given, session)?;
        crate::host::generalize(&mut rule);
        compute_defaults(&mut rule, eval)?;
        rule.outputs.extend(implicit_outputs(&rule, eval)?);
        Ok(builder.borrow_mut().add(rule, session.loader).map_err(anyhow::Error::from)?)
    }

    /// The record that all the targets of one call in the BUILD file share.
    fn statement(&mut self, rule: &Rule, loader: &Loader) -> Option<Arc<BuildCall>> {
        let site = &rule.calls.first()?.site;
        if self.last_call.as_ref().is_none_or(|(last, _)| last != site) {
            let labelled = |(item, comment): (&str, _)| {
                let label = loader.label(item, &self.package.id).ok();
                ItemComment { item: item.to_owned(), label, comment }
            };
            let [item_comments, key_comments] =
                [self.comments.of_items(self.line), self.comments.of_keys(self.line)]
                    .map(|all| Vec::from_iter(all.into_iter().map(labelled)));
            let has_comments = !item_comments.is_empty() || !key_comments.is_empty();
            let generator = rule.generator().cloned();
            let first_target = rule.label.name.clone();
            // Only a call inside another expression, such as a comprehension, starts within a line.
            let before = site.file.source().as_bytes()[..site.span.begin().get() as usize].last();
            let may_repeat = before.is_some_and(|byte| *byte != b'\n');
            let call = (generator.is_some() || may_repeat || has_comments).then(|| {
                Arc::new(BuildCall { generator, first_target, item_comments, key_comments })
            });
            self.last_call = Some((site.clone(), call));
        }
        self.last_call.as_ref()?.1.clone()
    }

    /// Refuses a name of this package that leads into another. A glob never finds such a name.
    pub(crate) fn check_boundary(&self, label: &Label) -> Result<(), Diagnostic> {
        let may_cross = label.name.contains('/')
            && label.package == self.package.id
            && !self.package.globbed.contains(label.name.as_str());
        let problem = may_cross.then(|| self.files.crosses_package(label)).flatten();
        problem.map_or(Ok(()), |it| Err(Diagnostic::error(Code::InvalidLabel, it)))
    }

    /// Checks the names that a rule declares and uses. An unknown macro may not use its own.
    fn check_boundaries(&self, rule: &Rule) -> Result<(), Diagnostic> {
        if rule.class.is_open() {
            return Ok(());
        }
        let outputs = rule.outputs.iter().map(|(_, file)| file);
        let mut labels = [&rule.label].into_iter().chain(outputs).chain(rule.dependencies());
        labels.try_for_each(|label| self.check_boundary(label))
    }

    fn add(&mut self, mut rule: Rule, loader: &Loader) -> Result<(), Diagnostic> {
        let site = rule.calls.first().map(|call| &call.site);
        let line = site.map_or(0, |site| site.file.find_line(site.span.begin()) + 1);
        if std::mem::replace(&mut self.line, line) != line {
            rule.comment = self.comments.of_statement(line);
        }
        rule.statement = self.statement(&rule, loader);
        rule.gap = rule.gap.or_else(|| Exposure::so_far().tested.or(self.unknown_default.clone()));

        self.check_boundaries(&rule)?;
        let package = &mut self.package;
        let name = &rule.label.name;
        // A rule may have an output of its own name; the name then means the rule.
        for taken in [name].into_iter().chain(rule.outputs.iter().map(|(_, file)| &file.name)) {
            if let Some(first) = package.rules.get(package.outputs.get(taken).unwrap_or(taken)) {
                let (kind, first_kind, first_name) = (rule.kind(), first.kind(), &first.label.name);
                let earlier = format!("{first_kind} {first_name} has declared already");
                let message = format!("{kind} {name} declares '{taken}', which {earlier}");
                let error = Diagnostic::error(Code::DuplicateTarget, message);
                return Err(first.note(error, "first declared here"));
            }
        }
        let outputs = rule.outputs.iter().map(|(_, file)| (file.name.clone(), name.clone()));
        package.outputs.extend(outputs);
        package.rules.insert(name.clone(), Arc::new(rule));
        Ok(())
    }
}

/// The class to use in place of `class`, by the user's mapping of rule names.
fn mapped(loader: &Loader, class: &Arc<RuleClass>) -> anyhow::Result<Arc<RuleClass>> {
    let kind = class.name();
    Ok(match loader.options.mappings.rule(kind) {
        // Only a known rule is replaced: an unknown macro of the same name could do anything.
        None if class.is_untranslated_rule() => loader.built_in_rule(kind).unwrap_or(class.clone()),
        None => class.clone(),
        Some(RuleMapping::Ignore) => RuleClass::metadata(kind),
        Some(RuleMapping::Native(name)) => {
            let rule = loader.environment.native_rule(&name);
            rule.or_else(|| loader.built_in_rule(&name)).with_context(|| {
                format!("unbazel.toml maps {kind} to {name}, which is not a built-in rule")
            })?
        }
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

fn set_attrs(rule: &mut Rule, given: Keywords, session: &Session) -> anyhow::Result<()> {
    let class = rule.class.clone();
    let (kind, label) = (class.name(), &rule.label);
    let builder = session.builder(kind)?.borrow();
    let coercer = Coercer::new(session, &session.package).with_globs(&builder.globs);
    let inert = Coercer::new(session, &session.package);
    let (any, mut newer) = (Attr::new(AttrType::Any), None);
    for (name, value) in given {
        let attr = match class.attrs.get(name) {
            Some(attr) if !name.starts_with('_') => attr,
            _ if class.is_open() => &any,
            // Bazel lets any keyword through if its value is None.
            _ if value.is_none() => continue,
            _ if may_be_newer(name, &class, session.loader) => {
                let reason = "unbazel does not know this attribute";
                newer = Some(Gap::new(Subject::Rule(format!("{kind}({name})")), reason));
                continue;
            }
            _ => {
                let message = format!("{label}: {kind} has no attribute '{name}'");
                let help = did_you_mean(name, rule.attribute_names());
                return Err(Diagnostic::error(Code::UnknownAttribute, message)
                    .with_help(help)
                    .into());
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
            // An unknown macro may give a common attribute another type.
            Err(_) if class.is_open() => {}
            Err(error) => {
                let message = format!("{label}: attribute '{name}' of {kind}: {error}");
                return Err(Diagnostic::error(Code::AttributeType, message).into());
            }
        }
    }
    let mut mandatory = class.attrs.iter().filter(|(_, attr)| attr.mandatory);
    if let Some((name, _)) = mandatory.find(|(name, _)| rule.given(name).is_none()) {
        let message = format!("{label}: {kind} needs the attribute '{name}'");
        return Err(Diagnostic::error(Code::MissingAttribute, message).into());
    }
    let is_unsupported = matches!(class.implementation, Implementation::Unsupported(_));
    rule.gap = coercer.gap().or(newer).filter(|_| !is_unsupported);
    Ok(())
}

/// Whether a later release may have given a rule of Bazel's or of a prelude's this attribute. That is
/// ruled out for a misspelling, and for an attribute that a sibling of a built-in rule has.
fn may_be_newer(attr: &str, class: &RuleClass, loader: &Loader) -> bool {
    let is_ours = match class.starlark() {
        Some(rule) => loader.repo_files(&rule.package.repo).is_ok_and(|files| files.is_prelude()),
        None => loader.environment.rules().iter().all(|other| !other.attrs.contains_key(attr)),
    };
    is_ours
        && !attr.starts_with('_')
        && !is_misspelling(attr, class.attrs.keys().map(String::as_str))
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
        Some(given) => configurable_to_value(given, loader, heap),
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
    let templates = match rule.class.starlark().map(|rule| &rule.outputs) {
        None => Vec::new(),
        Some(Outputs::Templates(templates)) => templates.clone(),
        Some(Outputs::Computed(function)) => templates(call_with_attrs(function, rule, eval)?)
            .context("a rule's outputs function must return a dict")?,
    };
    let file = |template: String| fill(&template, rule).map(|name| rule.label.package.label(&name));
    templates.into_iter().map(|(name, template)| Ok((name, file(template)?))).collect()
}

/// Replaces each `%{attribute}` in the name of an implicit output.
fn fill(template: &str, rule: &Rule) -> anyhow::Result<String> {
    let mut pieces = template.split("%{");
    let mut name = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let unclosed = || format!("the output '{template}' has no closing brace");
        let (attr, rest) = piece.split_once('}').with_context(unclosed)?;
        let path = RelPath::default().child(&rule.label.name);
        name.push_str(match (attr, rule.plain(attr).items()) {
            ("basename", _) => path.file_name(),
            ("dirname", _) => &path[..path.len() - path.file_name().len()],
            (_, [Data::Str(text)]) => text,
            (_, [Data::Label(file)]) => file.name.rsplit_once('.').map_or(&file.name, |it| it.0),
            _ => bail!(
                "in the output '{template}', '{attr}' must be an attribute with one string or label"
            ),
        });
        name.push_str(rest);
    }
    UnresolvedLabel::check_name(&name).map_err(|why| anyhow!("invalid output '{name}': {why}"))?;
    Ok(name)
}
