//! Evaluates one MODULE.bazel file into plain data.

mod overrides;

use std::cell::{RefCell, RefMut};
use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use starlark::any::ProvidesStaticType;
use starlark::collections::SmallMap;
use starlark::environment::{Globals, GlobalsBuilder};
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::UnpackTuple;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect as dialect;
use unbazel_dialect::{from_starlark, simple_value};
use unbazel_ir::{Diagnostic, PackageId, Repo, RepoName, Span, UnresolvedLabel};
use unbazel_loading::{AttrType, Coercer, Keywords, Loader, Session, display_name, keywords};

use crate::rule::{Call, call_site, check_name};
use crate::schema::Untyped;

pub use self::overrides::CENTRAL_REGISTRY;
pub(crate) use self::overrides::{Override, RegistryOverride};

/// A MODULE.bazel file. Development dependencies are left out, unless this is the root module.
#[derive(Default)]
pub(crate) struct ModuleFile {
    pub name: String,
    pub version: String,
    pub repo_name: String,
    pub compatibility_level: i32,
    pub dependencies: Vec<Dependency>,
    pub overrides: Vec<(String, Override)>,
    pub usages: Vec<Usage>,
    pub calls: Vec<Call>,
    pub toolchains: Vec<String>,
    pub execution_platforms: Vec<String>,
    /// Each is a name, the label of the flag that it stands for, and the span of the call.
    pub flag_aliases: Vec<(String, String, Span)>,
}

pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub max_level: Option<i32>,
    /// The apparent name. With `repo_name = None`, the dependency only sets a minimum version.
    pub repo_name: Option<String>,
    pub span: Span,
}

/// One call of `use_extension`, and what was done with its result.
#[derive(Default)]
pub(crate) struct Usage {
    pub file: String,
    pub name: String,
    pub dev: bool,
    pub isolate: bool,
    pub tags: Vec<Tag>,
    /// From `use_repo`: the module's name for each repository, and the extension's name for it.
    pub imports: Vec<(String, String)>,
    /// From `override_repo` and `inject_repo`: the extension's name, and the module's replacement.
    pub replacements: Vec<(String, String)>,
    pub span: Span,
}

pub(crate) struct Tag {
    pub class: String,
    pub attrs: Untyped,
    pub span: Span,
}

#[derive(Default)]
struct State {
    file: ModuleFile,
    /// Whether it is the root module, and development dependencies count.
    keeps_dev: bool,
    folder: Utf8PathBuf,
    repo_names: HashSet<String>,
    included: HashSet<String>,
}

/// Evaluates the MODULE.bazel in `folder`, which is the root of `repo`.
pub(crate) fn read(
    loader: &Loader,
    repo: &Repo,
    folder: &Utf8Path,
    text: &[u8],
) -> Result<ModuleFile, Diagnostic> {
    let name = display_name(&PackageId::root(repo.clone()).label("MODULE.bazel"));
    read_named(loader, repo, folder, &name, text)
}

/// Evaluates a file that messages call `name`. For a registry's file, `folder` is empty.
pub(crate) fn read_named(
    loader: &Loader,
    repo: &Repo,
    folder: &Utf8Path,
    name: &str,
    text: &[u8],
) -> Result<ModuleFile, Diagnostic> {
    let keeps_dev = repo.is_main() && loader.bazelrc.switch("ignore_dev_dependency") != Some(true);
    let state = RefCell::new(State { keeps_dev, folder: folder.to_owned(), ..State::default() });
    let package = PackageId::root(repo.clone());
    evaluate(&Session::for_repository(loader, package, &state), name, text)?;
    let mut file = state.into_inner().file;
    file.usages.retain(|usage| keeps_dev || !usage.dev);
    Ok(file)
}

fn evaluate(session: &Session, name: &str, text: &[u8]) -> Result<(), Diagnostic> {
    static GLOBALS: LazyLock<Globals> =
        LazyLock::new(|| dialect::globals().with(functions).with(overrides::functions).build());
    session.evaluate(name, text, &GLOBALS)
}

impl State {
    fn of<'e>(eval: &Evaluator<'_, '_, 'e>) -> anyhow::Result<RefMut<'e, Self>> {
        Ok(Session::state::<RefCell<Self>>(eval).context("this is not MODULE.bazel")?.borrow_mut())
    }

    fn claim(&mut self, name: &str) -> anyhow::Result<String> {
        check_name(name)?;
        let is_new = self.repo_names.insert(name.to_owned());
        ensure!(is_new, "the repository name '{name}' is given twice");
        Ok(name.to_owned())
    }
}

fn untyped<'v>(given: &Keywords<'v>, eval: &Evaluator<'v, '_, '_>) -> anyhow::Result<Untyped> {
    let session = Session::of(eval)?;
    let coercer = Coercer::new(session, &session.package);
    let data = |value: &Value<'v>| coercer.data(AttrType::Any, *value);
    given.iter().map(|(name, value)| Ok(((*name).to_owned(), data(value)?))).collect()
}

fn call<'v>(
    file: &str,
    rule: &str,
    name: &str,
    given: &Keywords<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> anyhow::Result<Call> {
    Ok(Call {
        owner: Session::of(eval)?.package.repo.clone(),
        file: file.to_owned(),
        rule: rule.to_owned(),
        name: name.to_owned(),
        attrs: untyped(given, eval)?,
        span: call_site(eval),
    })
}

/// The result of `use_extension`, or one of its tag classes.
#[derive(ProvidesStaticType)]
struct ExtensionProxy {
    usage: usize,
    class: Option<String>,
}

simple_value!(ExtensionProxy, |_this, f| f.write_str("<module extension>"));

#[starlark_value(type = "module_extension_proxy")]
impl<'v> StarlarkValue<'v> for ExtensionProxy {
    fn get_attr(&self, class: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let tag_class = || heap.alloc(Self { usage: self.usage, class: Some(class.to_owned()) });
        self.class.is_none().then(tag_class)
    }

    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let class =
            self.class.clone().context("a module extension cannot be called, only its tags")?;
        let attrs = untyped(&keywords(args, eval.heap())?, eval)?;
        let tag = Tag { class, attrs, span: call_site(eval) };
        State::of(eval)?.file.usages[self.usage].tags.push(tag);
        Ok(Value::new_none())
    }
}

/// The result of `use_repo_rule`.
#[derive(ProvidesStaticType)]
struct RuleProxy {
    file: String,
    rule: String,
}

simple_value!(RuleProxy, |this, f| write!(f, "<repository rule {}>", this.rule));

#[starlark_value(type = "repo_rule_proxy")]
impl<'v> StarlarkValue<'v> for RuleProxy {
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let mut given = keywords(args, eval.heap())?;
        let name = given.shift_remove("name").and_then(Value::unpack_str);
        let name = name.context("a repository needs a name")?;
        let dev = given.shift_remove("dev_dependency").is_some_and(Value::to_bool);
        let call = call(&self.file, &self.rule, name, &given, eval)?;
        let mut state = State::of(eval)?;
        state.claim(name)?;
        if state.keeps_dev || !dev {
            state.file.calls.push(call);
        }
        Ok(Value::new_none())
    }
}

/// The arguments of `use_repo` and its like, where `"a"` is short for `a = "a"`.
fn pairs(same: UnpackTuple<&str>, renamed: SmallMap<&str, &str>) -> Vec<(String, String)> {
    let all = same.into_iter().map(|name| (name, name)).chain(renamed);
    all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn check_label(text: &str) -> anyhow::Result<String> {
    let text = from_starlark(text);
    UnresolvedLabel::parse(&text)?;
    Ok(text.into_owned())
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn module<'v>(
        #[starlark(require = named, default = "")] name: &str,
        #[starlark(require = named, default = "")] version: &str,
        #[starlark(require = named, default = "")] repo_name: &str,
        #[starlark(require = named)] compatibility_level: Option<i32>,
        #[starlark(require = named)] bazel_compatibility: Option<UnpackListOrTuple<&'v str>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        // This only makes other versions of Bazel refuse the module.
        let _ = bazel_compatibility;
        let mut state = State::of(eval)?;
        state.file.compatibility_level = compatibility_level.unwrap_or(0).max(0);
        ensure!(state.file.name.is_empty(), "module() can be called only once");
        if let Some(own) = [repo_name, name].into_iter().find(|name| !name.is_empty()) {
            state.file.repo_name = state.claim(own)?;
        }
        (state.file.name, state.file.version) = (name.to_owned(), version.to_owned());
        Ok(NoneType)
    }

    fn bazel_dep<'v>(
        #[starlark(require = named)] name: &str,
        #[starlark(require = named)] version: Option<&str>,
        #[starlark(require = named)] max_compatibility_level: Option<i32>,
        #[starlark(require = named, default = NoneOr::Other(""))] repo_name: NoneOr<&str>,
        #[starlark(require = named, default = false)] dev_dependency: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        check_name(name)?;
        let mut state = State::of(eval)?;
        let repo_name =
            repo_name.into_option().map(|given| if given.is_empty() { name } else { given });
        let dependency = Dependency {
            name: name.to_owned(),
            version: version.unwrap_or_default().to_owned(),
            max_level: max_compatibility_level.filter(|level| *level >= 0),
            repo_name: repo_name.map(|name| state.claim(name)).transpose()?,
            span: call_site(eval),
        };
        if state.keeps_dev || !dev_dependency {
            state.file.dependencies.push(dependency);
        }
        Ok(NoneType)
    }

    fn include(label: &str, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        let session = Session::of(eval)?;
        let text = from_starlark(label);
        let label = UnresolvedLabel::parse(&text)?;
        let is_absolute = label.repo == RepoName::Current && label.package.is_some();
        let usage = "include() takes a label that begins with // and ends in .MODULE.bazel";
        ensure!(is_absolute && label.name.ends_with(".MODULE.bazel"), usage);
        let file = label.resolve(session.package.repo.clone(), &session.package);
        let name = display_name(&file);
        ensure!(State::of(eval)?.included.insert(name.clone()), "{name} is included twice");
        ensure!(State::of(eval)?.folder != "", "a registry's MODULE.bazel cannot use include()");
        let path = State::of(eval)?.folder.join(file.path().as_str());
        let text =
            session.loader.files.read(&path).with_context(|| format!("cannot read {name}"))?;
        evaluate(session, &name, &text)?;
        Ok(NoneType)
    }

    fn use_extension(
        extension_bzl_file: &str,
        extension_name: &str,
        #[starlark(require = named, default = false)] dev_dependency: bool,
        #[starlark(require = named, default = false)] isolate: bool,
        eval: &mut Evaluator,
    ) -> anyhow::Result<ExtensionProxy> {
        let usages = &mut State::of(eval)?.file.usages;
        usages.push(Usage {
            file: check_label(extension_bzl_file)?,
            name: extension_name.to_owned(),
            dev: dev_dependency,
            isolate,
            span: call_site(eval),
            ..Usage::default()
        });
        Ok(ExtensionProxy { usage: usages.len() - 1, class: None })
    }

    fn use_repo<'v>(
        #[starlark(require = pos)] proxy: &ExtensionProxy,
        #[starlark(args)] same: UnpackTuple<&'v str>,
        #[starlark(kwargs)] renamed: SmallMap<&'v str, &'v str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let mut state = State::of(eval)?;
        for (apparent, name) in pairs(same, renamed) {
            let name =
                name.replace("{name}", &state.file.name).replace("{version}", &state.file.version);
            check_name(&name)?;
            let apparent = state.claim(&apparent)?;
            state.file.usages[proxy.usage].imports.push((apparent, name));
        }
        Ok(NoneType)
    }

    fn override_repo<'v>(
        #[starlark(require = pos)] proxy: &ExtensionProxy,
        #[starlark(args)] same: UnpackTuple<&'v str>,
        #[starlark(kwargs)] renamed: SmallMap<&'v str, &'v str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        replace(proxy, pairs(same, renamed), eval)
    }

    fn inject_repo<'v>(
        #[starlark(require = pos)] proxy: &ExtensionProxy,
        #[starlark(args)] same: UnpackTuple<&'v str>,
        #[starlark(kwargs)] renamed: SmallMap<&'v str, &'v str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        replace(proxy, pairs(same, renamed), eval)
    }

    fn use_repo_rule(repo_rule_bzl_file: &str, repo_rule_name: &str) -> anyhow::Result<RuleProxy> {
        Ok(RuleProxy { file: check_label(repo_rule_bzl_file)?, rule: repo_rule_name.to_owned() })
    }

    fn register_toolchains<'v>(
        #[starlark(args)] patterns: UnpackTuple<&'v str>,
        #[starlark(require = named, default = false)] dev_dependency: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let mut state = State::of(eval)?;
        if state.keeps_dev || !dev_dependency {
            let patterns = patterns.into_iter().map(|pattern| from_starlark(pattern).into_owned());
            state.file.toolchains.extend(patterns);
        }
        Ok(NoneType)
    }

    fn register_execution_platforms<'v>(
        #[starlark(args)] patterns: UnpackTuple<&'v str>,
        #[starlark(require = named, default = false)] dev_dependency: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let mut state = State::of(eval)?;
        if state.keeps_dev || !dev_dependency {
            state.file.execution_platforms.extend(patterns.into_iter().map(str::to_owned));
        }
        Ok(NoneType)
    }

    fn flag_alias(
        name: &str,
        starlark_flag: &str,
        eval: &mut Evaluator,
    ) -> anyhow::Result<NoneType> {
        let alias = (name.to_owned(), check_label(starlark_flag)?, call_site(eval));
        State::of(eval)?.file.flag_aliases.push(alias);
        Ok(NoneType)
    }
}

fn replace(
    proxy: &ExtensionProxy,
    pairs: Vec<(String, String)>,
    eval: &Evaluator,
) -> anyhow::Result<NoneType> {
    let mut state = State::of(eval)?;
    if state.keeps_dev {
        state.file.usages[proxy.usage].replacements.extend(pairs);
    }
    Ok(NoneType)
}
