//! `ctx`, the argument of a rule's or an aspect's implementation.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use anyhow::{Context as _, anyhow, bail};
use indexmap::IndexMap;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::eval::{Arguments, Evaluator};
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::list::AllocList;
use starlark::values::none::NoneOr;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_config::{Definition, Syntax};
use unbazel_dialect::merged::Mergeable;
use unbazel_dialect::{
    Depset, Struct, from_starlark, oracle, partial_struct, simple_value, to_starlark,
};
use unbazel_ir::{self as ir, Condition, File, Label, List, RelPath, Root, StatusFile};
use unbazel_loading::{
    AttrType, Keywords, LabelValue, Rule, RuleClass, Session, Signature, StarlarkRule, unknown_api,
};

use super::actions::{Actions, Registered};
use super::attrs::{Attrs, AttrsValue, View, rule_value};
use super::cc_info::Gathered;
use super::file::{FileValue, depset_of_files, file_of, files_of, root_value};
use super::runfiles::RunfilesValue;
use super::target::{ConstraintValue, TargetValue};
use super::toolchain::{self, Toolchains};
use super::unpack::{Sequence, list_of};
use super::variables::Variables;
use crate::engine::{Analysis, Context, Dep, Expander, Location, Mode};

/// What every run of one implementation starts from.
pub(crate) struct Inputs {
    pub rule: Arc<Rule>,
    /// The expander's `id` is the target that owns the files that the implementation declares.
    pub expander: Expander,
    pub bzlmod: bool,
    pub attrs: Arc<Attrs>,
    /// For an aspect, the attributes of the rule that it runs on.
    pub rule_attrs: Option<Arc<Attrs>>,
    pub toolchains: Toolchains,
    pub gathered: Gathered,
    /// Whether this run has asked for the path of one of the C++ toolchain's programs.
    pub names_programs: AtomicBool,
    build_file: &'static str,
    package_features: Vec<String>,
}

thread_local! {
    static RUNNING: RefCell<Weak<Inputs>> = const { RefCell::new(Weak::new()) };
}

/// Reads the inputs of the running implementation. A provider's values outlive the run that made
/// them, so they cannot keep a reference of their own.
pub(crate) fn with_running<T>(read: impl FnOnce(Option<&Inputs>) -> T) -> T {
    read(RUNNING.with_borrow(Weak::upgrade).as_deref())
}

impl Inputs {
    pub fn new(cx: &Context, attrs: Attrs, of_rule: Option<Attrs>, toolchains: Toolchains) -> Self {
        Self {
            rule: cx.rule.clone(),
            expander: cx.expander.clone(),
            bzlmod: cx.analyzer.loader.repositories.is_bzlmod(),
            attrs: Arc::new(attrs),
            rule_attrs: of_rule.map(Arc::new),
            toolchains,
            gathered: Gathered::default(),
            names_programs: AtomicBool::new(false),
            build_file: cx.package.build_file,
            package_features: cx.package.features.clone(),
        }
    }

    pub fn of_rule(cx: &mut Context, definition: &StarlarkRule) -> Analysis<Self> {
        let attrs = Attrs::of_rule(cx, None)?;
        let toolchains = toolchain::resolve(cx, &definition.toolchains)?;
        for (_, label) in &cx.rule.outputs {
            cx.expander.know_output(label, File::generated(&cx.out.target.id, &label.name));
        }
        Ok(Self::new(cx, attrs, None, toolchains))
    }

    pub fn is_aspect(&self) -> bool {
        self.rule_attrs.is_some()
    }

    /// The outputs that have labels.
    pub fn predeclared(&self) -> impl Iterator<Item = (&str, File)> {
        let outputs = self.rule.outputs.iter().filter(|_| !self.is_aspect());
        outputs
            .map(|(name, label)| (name.as_str(), File::generated(&self.expander.id, &label.name)))
    }

    /// `ctx.outputs.executable`.
    pub fn default_executable(&self) -> Option<File> {
        (self.rule.class.executable && !self.is_aspect())
            .then(|| File::generated(&self.expander.id, &self.rule.label.name))
    }

    pub fn source_label(&self, file: &File) -> Option<Label> {
        let mut targets =
            [&self.attrs].into_iter().chain(&self.rule_attrs).flat_map(|it| it.all_targets());
        let found = targets.find(|it| matches!(&it.dep, Dep::Source(_, own) if own == file));
        found.map(|target| target.dep.label().clone())
    }

    fn outputs<'v>(&self, heap: Heap<'v>) -> Value<'v> {
        let alloc = |file| heap.alloc(FileValue(file));
        let mut fields: IndexMap<_, _> =
            self.predeclared().map(|(name, it)| (name, alloc(it))).collect();
        for (name, attr) in self.rule.class.attrs.iter().filter(|(_, attr)| attr.kind.is_output()) {
            let files = self.predeclared().filter(|it| it.0 == name).map(|(_, file)| alloc(file));
            let value = match attr.kind {
                AttrType::OutputList => heap.alloc(Vec::from_iter(files)),
                _ => files.last().unwrap_or_else(Value::new_none),
            };
            fields.insert(name, value);
        }
        fields.extend(self.default_executable().map(|file| ("executable", alloc(file))));
        heap.alloc(Struct::new(None, fields))
    }

    fn features(&self, enabled: bool) -> Vec<String> {
        let own = self.rule_attrs.as_ref().unwrap_or(&self.attrs).strings("features");
        let global = crate::cc::features::global(&self.expander.reader);
        let global: Vec<String> = oracle::pick(&global).into_iter().cloned().collect();
        // Each list overrides those before it, but nothing overrides a refusal in `--features`.
        let mut states = BTreeMap::new();
        for list in [&global, &self.package_features, &own] {
            states.extend(list.iter().filter(|it| !it.starts_with('-')).map(|it| (&**it, true)));
            states.extend(list.iter().filter_map(|it| Some((it.strip_prefix('-')?, false))));
        }
        states.extend(global.iter().filter_map(|it| Some((it.strip_prefix('-')?, false))));
        states.into_iter().filter(|it| it.1 == enabled).map(|(name, _)| name.to_owned()).collect()
    }
}

/// `ctx.configuration.short_id`, which tells the configurations of one build apart.
fn short_id(variant: &ir::Variant) -> &str {
    if variant.is_default() { "default" } else { variant.name() }
}

/// A setting's value as Starlark has it. One that is unset is `None`.
pub fn setting_value<'v>(value: Option<&ir::Value>, syntax: Syntax, heap: Heap<'v>) -> Value<'v> {
    use ir::Value::{Many, One};
    match (value, syntax) {
        (None, _) => Value::new_none(),
        (Some(One(text)), Syntax::Bool) => Value::new_bool(text == "true"),
        (Some(One(text)), Syntax::Int) => heap.alloc(text.parse::<i64>().unwrap_or_default()),
        (Some(One(text)), _) => heap.alloc(&*to_starlark(text)),
        (Some(Many(items)), _) => {
            heap.alloc(AllocList(items.iter().map(|item| to_starlark(item).into_owned())))
        }
    }
}

#[derive(Clone, ProvidesStaticType)]
pub(crate) struct Ctx {
    pub inputs: Arc<Inputs>,
    pub registered: Arc<Mutex<Registered>>,
    /// The rule whose implementation has this: the target's own, or one that it extends.
    class: Arc<RuleClass>,
}

simple_value!(Ctx, |this, f| write!(f, "<rule context for {}>", this.inputs.rule.label));

impl Ctx {
    /// Starts a run.
    pub fn new(inputs: Arc<Inputs>) -> Self {
        RUNNING.set(Arc::downgrade(&inputs));
        inputs.names_programs.store(false, Ordering::Relaxed);
        Self { class: inputs.rule.class.clone(), inputs, registered: Arc::default() }
    }

    /// The rule's expander, with more Make variables.
    fn expander_with(&self, variables: Option<DictRef>) -> Expander {
        let mut expander = self.inputs.expander.clone();
        let text = |value: Value| from_starlark(&value.to_str()).into_owned();
        for (name, value) in variables.iter().flat_map(|variables| variables.iter()) {
            expander.variables.insert(text(name), Ok(List::always([text(value)])));
        }
        expander
    }
}

fn expand(expander: &Expander, text: &str, mode: Mode, eval: &Evaluator) -> anyhow::Result<String> {
    let pieces = expander.expand(Session::of(eval)?.loader, &from_starlark(text), mode);
    let pieces = pieces.map_err(|problem| anyhow!(problem))?;
    let text: String = oracle::pick(&pieces).into_iter().map(String::as_str).collect();
    Ok(to_starlark(&text).into_owned())
}

/// Reads a dict or a depset of runfiles symlinks, whose paths start from `folder`.
fn symlinks_of(value: Option<Value>, folder: &str) -> anyhow::Result<List<(RelPath, File)>> {
    let Some(value) = value else { return Ok(List::new()) };
    let entry =
        |it| Struct::from_value(it).and_then(|it| it.get("path").zip(it.get("target_file")));
    let pairs: Vec<(Value, Value)> = match (DictRef::from_value(value), Depset::from_value(value)) {
        (Some(dict), _) => dict.iter().collect(),
        (_, Some(set)) => set.plain_items().into_iter().filter_map(entry).collect(),
        _ => bail!("symlinks must be a dict or a depset"),
    };
    let link = |(path, file): (Value, Value)| {
        let path = RelPath::default().child(folder).join(&from_starlark(&path.to_str()));
        let path = path.context("a runfiles symlink must stay inside the tree")?;
        Ok((Condition::ALWAYS, (path, file_of(file)?)))
    };
    pairs.into_iter().map(link).collect()
}

/// `ctx.super`, which runs the implementation of the rule's parent and gives its providers.
#[derive(ProvidesStaticType)]
struct Super(Ctx);

simple_value!(Super, |_this, f| f.write_str("<built-in method super of ctx value>"));

#[starlark_value(type = "builtin_function_or_method")]
impl<'v> StarlarkValue<'v> for Super {
    fn invoke(
        &self,
        _me: Value<'v>,
        _args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let class = self.0.class.starlark().and_then(|rule| rule.parent.clone());
        let class = class.context("only a rule that has a parent can call ctx.super()")?;
        let heap = eval.heap();
        let function = class.starlark().context("the parent is not a rule")?.function.get(heap)?;
        let ctx = heap.alloc(Ctx { class, ..self.0.clone() });
        let value = eval.eval_function(function, &[ctx], &[])?;
        let one = || Vec::from_iter((!value.is_none()).then_some(value));
        Ok(heap.alloc(list_of(value).unwrap_or_else(one)))
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "ctx")]
impl<'v> StarlarkValue<'v> for Ctx {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let inputs = &*self.inputs;
        let (label, reader) = (&inputs.rule.label, &inputs.expander.reader);
        let bin = || root_value(&Root::Bin(inputs.expander.id.variant.clone()), heap);
        Some(match name {
            "label" => heap.alloc(LabelValue { label: label.clone(), bzlmod: inputs.bzlmod }),
            "actions" => heap.alloc(Actions(self.clone())),
            "outputs" => inputs.outputs(heap),
            "rule" => rule_value(inputs.rule.kind(), inputs.rule_attrs.as_ref()?, heap),
            "workspace_name" => heap.alloc(inputs.expander.workspace_name.as_str()),
            "bin_dir" | "genfiles_dir" => bin(),
            "build_file_path" => {
                heap.alloc(&*to_starlark(&label.package.path.child(inputs.build_file)))
            }
            "features" | "disabled_features" => heap.alloc(inputs.features(name == "features")),
            "var" => heap.alloc(Variables(self.inputs.clone())),
            "toolchains" => heap.alloc(inputs.toolchains.clone()),
            "build_setting_value" => {
                let definition = Definition::of_rule(&inputs.rule)?;
                let values = reader.values(&definition.setting);
                setting_value(oracle::choose(&values), definition.syntax, heap)
            }
            "configuration" => {
                let variables = |option| {
                    let entries = reader.settings.baseline(option);
                    let entries =
                        oracle::pick(&entries).into_iter().filter_map(|it| it.split_once('='));
                    let entries =
                        entries.map(|(name, value)| (name, to_starlark(value).into_owned()));
                    heap.alloc(AllocDict(entries.filter(|(name, _)| !name.is_empty())))
                };
                let fields = [
                    ("coverage_enabled", Value::new_bool(false)),
                    ("host_path_separator", heap.alloc(":")),
                    ("bin_dir", bin()),
                    ("genfiles_dir", bin()),
                    ("default_shell_env", variables("action_env")),
                    ("test_env", variables("test_env")),
                    ("short_id", heap.alloc(short_id(&reader.variant))),
                ];
                partial_struct(fields, heap)
            }
            "info_file" => heap.alloc(FileValue(reader.status(StatusFile::Stable))),
            "version_file" => heap.alloc(FileValue(reader.status(StatusFile::Volatile))),
            "super" => heap.alloc(Super(self.clone())),
            "fragments" => heap.alloc(super::cc_toolchain::Fragments(None)),
            "host_fragments" | "exec_groups" | "aspect_ids" | "created_actions" => {
                heap.alloc(unknown_api(&format!("ctx.{name}")))
            }
            _ => heap.alloc(AttrsValue(inputs.attrs.clone(), View::named(name)?)),
        })
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[allow(clippy::too_many_arguments, reason = "Bazel's signature")]
    fn runfiles<'v>(
        this: &Ctx,
        files: Option<Value<'v>>,
        transitive_files: Option<Value<'v>>,
        #[starlark(default = false)] collect_data: bool,
        #[starlark(default = false)] collect_default: bool,
        symlinks: Option<Value<'v>>,
        root_symlinks: Option<Value<'v>>,
    ) -> anyhow::Result<RunfilesValue> {
        let mut runfiles = RunfilesValue { files: files_of(files)?, ..RunfilesValue::default() };
        runfiles.files.extend(files_of(transitive_files)?);
        runfiles.symlinks = symlinks_of(symlinks, &this.inputs.expander.workspace_name)?;
        runfiles.symlinks.extend(symlinks_of(root_symlinks, "")?);
        let collects = collect_data || collect_default;
        for attr in ["srcs", "deps", "data"].into_iter().filter(|_| collects) {
            for target in this.inputs.attrs.targets(attr) {
                runfiles.include(&match collect_data || attr == "data" {
                    true => RunfilesValue::of_data(&target.dep),
                    false => RunfilesValue::of_target(&target.dep),
                });
                if attr == "data" {
                    runfiles.files.extend(target.dep.files().into_owned());
                }
            }
        }
        Ok(runfiles)
    }

    fn expand_location<'v>(
        this: &Ctx,
        input: &str,
        #[starlark(default = Sequence::default())] targets: Sequence<&'v TargetValue>,
        #[starlark(default = false)] short_paths: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<String> {
        let mut expander = this.inputs.expander.clone();
        targets.into_iter().for_each(|target| expander.know(target.dep.label(), &target.dep));
        let location = if short_paths { Location::RootPath } else { Location::ExecPath };
        expand(&expander, input, Mode { locations: Some(location), variables: false }, eval)
    }

    fn expand_make_variables<'v>(
        this: &Ctx,
        attribute_name: &str,
        command: &str,
        additional_substitutions: DictRef<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<String> {
        let expander = this.expander_with(Some(additional_substitutions));
        expand(&expander, command, Mode { locations: None, variables: true }, eval)
            .map_err(|error| anyhow!("in '{attribute_name}': {error}"))
    }

    fn tokenize(#[starlark(this)] _this: &Ctx, option: &str) -> anyhow::Result<Vec<String>> {
        unbazel_ir::shell::split(option).map_err(|problem| anyhow!("{problem} in {option}"))
    }

    fn resolve_tools<'v>(
        #[starlark(this)] _this: &Ctx,
        #[starlark(default = Sequence::default())] tools: Sequence<&'v TargetValue>,
    ) -> anyhow::Result<(Depset<'v>, Vec<Value<'v>>)> {
        let deps = List::always(tools.into_iter().map(|target| target.dep.clone()));
        Ok((depset_of_files(&crate::engine::files_of(&deps)), Vec::new()))
    }

    /// Gives the inputs, the command line and the (obsolete) runfiles manifests of a Bash command.
    fn resolve_command<'v>(
        this: &Ctx,
        #[starlark(default = "")] command: &str,
        #[starlark(default = false)] expand_locations: bool,
        #[starlark(default = NoneOr::None)] make_variables: NoneOr<DictRef<'v>>,
        #[starlark(default = Sequence::default())] tools: Sequence<&'v TargetValue>,
        #[starlark(kwargs)] others: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<(Vec<FileValue>, Vec<String>, Vec<Value<'v>>)> {
        let harmless = "attribute execution_requirements";
        Signature { function: "ctx.resolve_command", translated: "", harmless }.check(&others)?;
        let variables = make_variables.into_option();
        let locations = expand_locations.then_some(Location::ExecPath);
        let mode = Mode { locations, variables: variables.is_some() };
        let mut expander = this.expander_with(variables);
        let deps = List::always(tools.into_iter().map(|target| target.dep.clone()));
        deps.values().for_each(|dep| expander.know(dep.label(), dep));
        let command = expand(&expander, command, mode, eval)?;
        let files = crate::engine::files_of(&deps);
        let inputs = oracle::pick(&files).into_iter().cloned().map(FileValue).collect();
        Ok((inputs, vec!["bash".to_owned(), "-c".to_owned(), command], Vec::new()))
    }

    fn target_platform_has_constraint(
        #[starlark(this)] _this: &Ctx,
        constraint: &ConstraintValue,
    ) -> anyhow::Result<bool> {
        Ok(oracle::decide(&constraint.0))
    }

    fn coverage_instrumented<'v>(this: &Ctx, target: Option<Value<'v>>) -> anyhow::Result<bool> {
        let _ = (this, target);
        Ok(false)
    }

    fn package_relative_label<'v>(
        this: &Ctx,
        input: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<LabelValue> {
        let label = Session::of(eval)?.label(input, &this.inputs.rule.label.package)?;
        Ok(LabelValue { label, bzlmod: this.inputs.bzlmod })
    }
}
