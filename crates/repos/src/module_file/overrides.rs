//! The functions of MODULE.bazel that say where a module comes from.

use anyhow::{Context, anyhow, ensure};
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::NoneType;
use unbazel_dialect::from_starlark;
use unbazel_ir::Span;
use unbazel_loading::keywords;

use super::{State, call, untyped};
use crate::rule::{Call, call_site};
use crate::schema::Untyped;
use crate::version::Version;

#[derive(Clone)]
pub(crate) enum Override {
    /// `local_path_override`, with the path as written.
    Folder(String, Span),
    Call(Call),
    Registry(RegistryOverride),
}

impl Override {
    pub fn as_registry(&self) -> Option<&RegistryOverride> {
        if let Self::Registry(given) = self { Some(given) } else { None }
    }
}

/// `single_version_override` or `multiple_version_override`.
#[derive(Clone, Default)]
pub(crate) struct RegistryOverride {
    /// If not empty, this replaces the version of every `bazel_dep` on the module.
    pub version: String,
    /// The versions that may exist side by side.
    pub versions: Vec<Version>,
    /// If not empty, this is the only registry to ask.
    pub registry: String,
    /// `patches`, `patch_strip` and `patch_cmds`, where they are given.
    pub attrs: Untyped,
    pub span: Span,
}

impl RegistryOverride {
    pub fn has_patches(&self) -> bool {
        self.attrs.iter().any(|(name, data)| name != "patch_strip" && !data.items().is_empty())
    }

    /// Whether the module comes from a registry that may have its own module of that name.
    pub fn has_own_registry(&self) -> bool {
        !["", CENTRAL_REGISTRY].contains(&self.registry.trim_end_matches('/'))
    }
}

fn add_override(module: &str, with: Override, eval: &Evaluator) -> anyhow::Result<NoneType> {
    let overrides = &mut State::of(eval)?.file.overrides;
    let is_new = overrides.iter().all(|(name, _)| name != module);
    ensure!(is_new, "the module '{module}' is overridden twice");
    overrides.push((module.to_owned(), with));
    Ok(NoneType)
}

fn override_by_rule<'v>(
    file: &str,
    rule: &str,
    args: &Arguments<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> starlark::Result<NoneType> {
    let mut given = keywords(args, eval.heap())?;
    let module = given.shift_remove("module_name").and_then(Value::unpack_str);
    let module = module.context("module_name must be given")?;
    // Unlike the rule, the override accepts a single address in place of a list.
    if let Some(url) = given.get_mut("urls").filter(|urls| urls.unpack_str().is_some()) {
        *url = eval.heap().alloc(vec![*url]);
    }
    let file = format!("@bazel_tools//tools/build_defs/repo:{file}");
    Ok(add_override(module, Override::Call(call(&file, rule, module, &given, eval)?), eval)?)
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn local_path_override(
        #[starlark(require = named)] module_name: &str,
        #[starlark(require = named)] path: &str,
        eval: &mut Evaluator,
    ) -> anyhow::Result<NoneType> {
        let folder = Override::Folder(from_starlark(path).into_owned(), call_site(eval));
        add_override(module_name, folder, eval)
    }

    fn archive_override<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        override_by_rule("http.bzl", "http_archive", args, eval)
    }

    fn git_override<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        override_by_rule("git.bzl", "git_repository", args, eval)
    }

    fn single_version_override<'v>(
        #[starlark(require = named)] module_name: &str,
        #[starlark(require = named, default = "")] version: &str,
        #[starlark(require = named, default = "")] registry: &str,
        #[starlark(require = named)] patches: Option<Value<'v>>,
        #[starlark(require = named)] patch_cmds: Option<Value<'v>>,
        #[starlark(require = named)] patch_strip: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let given =
            [("patches", patches), ("patch_cmds", patch_cmds), ("patch_strip", patch_strip)];
        let given = given.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let with = RegistryOverride {
            version: version.to_owned(),
            versions: Vec::new(),
            registry: from_starlark(registry).into_owned(),
            attrs: untyped(&given.collect(), eval)?,
            span: call_site(eval),
        };
        add_override(module_name, Override::Registry(with), eval)
    }

    fn multiple_version_override<'v>(
        #[starlark(require = named)] module_name: &str,
        #[starlark(require = named)] versions: UnpackListOrTuple<&'v str>,
        #[starlark(require = named, default = "")] registry: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        ensure!(versions.items.len() > 1, "multiple_version_override needs at least two versions");
        let versions: Result<_, _> = versions.into_iter().map(Version::parse).collect();
        let with = RegistryOverride {
            versions: versions.map_err(|problem| anyhow!(problem))?,
            registry: from_starlark(registry).into_owned(),
            span: call_site(eval),
            ..RegistryOverride::default()
        };
        add_override(module_name, Override::Registry(with), eval)
    }
}

pub const CENTRAL_REGISTRY: &str = "https://bcr.bazel.build";
