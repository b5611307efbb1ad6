//! What an implementation returned, and how the results of all its runs become one target.

use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use starlark::values::dict::DictRef;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, UnpackValue, Value};
use unbazel_dialect::{Problem, Struct, Unknown};
use unbazel_ir::{Action, Cc, CcLibrary, File, Kind, List, RelPath, Runfiles, TestRun};
use unbazel_loading::unknown_api;

use super::args::word_of;
use super::cc_info::{CcData, to_library};
use super::ctx::Ctx;
use super::file::{file_of, files_of, texts_of};
use super::runfiles::{RunfilesValue, runfiles_of};
use super::target::DefaultInfo;
use super::worlds::{combine, union};
use super::{cc_compile, providers};
use crate::engine::{Analysis, Context, Providers, Python};

#[derive(Default)]
pub(crate) struct Returned {
    pub providers: Providers,
    actions: Vec<(Action, List<File>)>,
    files: Option<List<File>>,
    executable: Option<File>,
    runfiles: RunfilesValue,
    data_runfiles: RunfilesValue,
    cc: Option<[CcData; 2]>,
    python: Option<(List<File>, List<String>)>,
    env: Vec<(String, String)>,
    inherited_env: Vec<String>,
    variables: Vec<(String, String)>,
    cc_toolchain_config: Option<Arc<unbazel_config::ToolchainConfig>>,
}

impl Returned {
    /// Also gives the tuple to freeze and hand to [`Providers::keep`].
    pub fn read<'v>(
        value: Value<'v>,
        ctx: &Ctx,
        heap: Heap<'v>,
    ) -> anyhow::Result<(Self, Value<'v>)> {
        let mut returned = Self::default();
        let list = |value| {
            UnpackListOrTuple::<Value>::unpack_value(value).ok().flatten().map(|list| list.items)
        };
        let instances = match Struct::from_value(value).filter(|old| old.provider().is_none()) {
            // Before Bazel 8, a plain struct could stand for DefaultInfo.
            Some(old) => {
                returned.read_default(old)?;
                old.get("providers").and_then(list).unwrap_or_default()
            }
            None if value.is_none() => Vec::new(),
            None => list(value).unwrap_or_else(|| vec![value]),
        };
        let mut kept = Vec::new();
        for instance in instances {
            if let Some(other) = Unknown::from_value(instance) {
                return Err(Problem::Gap(other.gap.clone()).raise());
            }
            if let Some(DefaultInfo(target)) = DefaultInfo::from_value(instance) {
                (returned.files, returned.runfiles) =
                    (Some(target.dep.files().into_owned()), RunfilesValue::of_target(&target.dep));
                returned.data_runfiles =
                    RunfilesValue { targets: List::new(), ..RunfilesValue::of_data(&target.dep) };
                continue;
            }
            let fields = Struct::from_value(instance);
            let Some((fields, provider)) =
                fields.and_then(|fields| Some((fields, fields.provider()?)))
            else {
                bail!(
                    "an implementation must return providers, but one is {}",
                    instance.get_type()
                );
            };
            ensure!(
                !returned.providers.has(provider),
                "the provider {} is returned twice",
                provider.name()
            );
            if provider.is_builtin() {
                returned.read_builtin(provider.name(), fields, instance)?;
            }
            // Dependents get these from the target itself. An aspect has no target of its own.
            if !(provider.is_builtin()
                && (provider.name() == "DefaultInfo"
                    || (provider.name() == "CcInfo" && !ctx.inputs.is_aspect())))
            {
                returned.providers.keys.push(provider.clone());
                kept.push(instance);
            }
        }
        returned.complete(ctx)?;
        Ok((returned, heap.alloc(AllocTuple(kept))))
    }

    fn read_builtin(
        &mut self,
        provider: &str,
        fields: &Struct,
        instance: Value,
    ) -> anyhow::Result<()> {
        let dict = |name| {
            let dict = fields.get(name).and_then(DictRef::from_value);
            dict.iter()
                .flat_map(|dict| dict.iter())
                .map(|(key, value)| (word_of(key), word_of(value)))
                .collect()
        };
        match provider {
            "DefaultInfo" => self.read_default(fields)?,
            "CcInfo" => self.cc = Some(CcData::of_info(instance)?),
            "PyInfo" => {
                self.python = Some((
                    files_of(fields.get("transitive_sources"))?,
                    texts_of(fields.get("imports"))?,
                ))
            }
            "ProtoInfo" if fields.get("direct_sources").is_none() => {
                return Err(Problem::Gap(unknown_api("ProtoInfo()").gap).raise());
            }
            "RunEnvironmentInfo" => {
                self.env = dict("environment");
                self.inherited_env =
                    texts_of(fields.get("inherited_environment"))?.values().cloned().collect();
            }
            "CcToolchainConfigInfo" => {
                self.cc_toolchain_config = super::cc_toolchain_config::config_of(fields)
            }
            "TemplateVariableInfo" => self.variables = dict("variables"),
            "OutputGroupInfo" => {
                for (name, files) in fields.fields() {
                    self.providers.output_groups.insert(name.to_owned(), files_of(Some(files))?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_default(&mut self, fields: &Struct) -> anyhow::Result<()> {
        let get = |name| fields.get(name).filter(|value| !value.is_none());
        self.files = get("files").map(|files| files_of(Some(files))).transpose()?;
        self.executable = get("executable").map(file_of).transpose()?;
        for runfiles in ["runfiles", "default_runfiles"].into_iter().filter_map(get) {
            self.runfiles.include(runfiles_of(runfiles)?);
        }
        if let Some(runfiles) = get("data_runfiles") {
            let mut more = runfiles_of(runfiles)?.clone();
            let own = &self.runfiles.targets;
            more.targets.retain(|it| !own.values().any(|node| Arc::ptr_eq(node, &it.value)));
            self.data_runfiles = more.flattened();
        }
        Ok(())
    }

    /// Fills in Bazel's defaults, and checks that each output gets made.
    fn complete(&mut self, ctx: &Ctx) -> anyhow::Result<()> {
        let (inputs, registered) = (&ctx.inputs, std::mem::take(&mut *ctx.registered.lock()));
        self.actions = registered.actions;
        self.cc = self.cc.take().or(registered.library);
        let made: std::collections::HashSet<_> = self
            .actions
            .iter()
            .flat_map(|(action, _)| &action.outputs)
            .map(|file| &file.location)
            .collect();
        let predeclared: Vec<File> = inputs.predeclared().map(|(_, file)| file).collect();
        if let Some(file) = predeclared
            .iter()
            .chain(&registered.declared)
            .find(|file| !made.contains(&file.location))
        {
            bail!("no action generates {}", file.location.path);
        }
        if let (None, Some(default)) = (&self.executable, inputs.default_executable()) {
            let default = Some(default).filter(|file| made.contains(&file.location));
            self.executable = Some(default.context(
                "the rule is executable, so it must return DefaultInfo(executable = ...)",
            )?);
        }
        self.files.get_or_insert_with(|| {
            List::always(predeclared.into_iter().chain(self.executable.clone())).merged()
        });
        self.runfiles.files.extend(List::always(self.executable.clone()));
        Ok(())
    }
}

fn merge_libraries(all: &List<CcLibrary>) -> CcLibrary {
    let cc = Cc {
        srcs: union(all, |library| library.cc.srcs.clone()),
        hdrs: union(all, |library| library.cc.hdrs.clone()),
        other_hdrs: union(all, |library| library.cc.other_hdrs.clone()),
        prebuilt: combine(all, |library| library.cc.prebuilt.clone()),
        deps: union(all, |library| library.cc.deps.clone()),
        implementation_deps: union(all, |library| library.cc.implementation_deps.clone()),
        defines: union(all, |library| library.cc.defines.clone()),
        local_defines: union(all, |library| library.cc.local_defines.clone()),
        includes: union(all, |library| library.cc.includes.clone()),
        copts: combine(all, |library| library.cc.copts.clone()),
        conlyopts: combine(all, |library| library.cc.conlyopts.clone()),
        cxxopts: combine(all, |library| library.cc.cxxopts.clone()),
        per_file_copts: combine(all, |library| library.cc.per_file_copts.clone()),
        toolchain: all.values().any(|library| library.cc.toolchain.is_some()).then(|| {
            let of = |language: usize| {
                combine(all, |library| {
                    library
                        .cc
                        .toolchain
                        .as_ref()
                        .map(|it| it.by_language()[language].clone())
                        .unwrap_or_default()
                })
            };
            Box::new(unbazel_ir::ToolchainOptions { c: of(0), cxx: of(1), assembly: of(2) })
        }),
        linkopts: combine(all, |library| library.cc.linkopts.clone()),
        linker_inputs: union(all, |library| library.cc.linker_inputs.clone()),
        ..Cc::default()
    };
    let kept = |library: &CcLibrary| List::always(library.alwayslink.is_always().then_some(()));
    CcLibrary {
        alwayslink: union(all, kept).when_any(),
        virtual_includes: union(all, |library| library.virtual_includes.clone()),
        ..CcLibrary::new(cc)
    }
}

pub(super) fn merge(cx: &mut Context, worlds: List<Returned>) -> Analysis<()> {
    let with_tools = |(action, programs): &(Action, List<File>)| Action {
        tools: cx.tools(programs),
        ..action.clone()
    };
    let actions = union(&worlds, |world| List::always(world.actions.iter().map(with_tools)));
    if worlds.values().any(|world| world.cc.is_some()) {
        let mut all = List::new();
        for world in &worlds {
            let [compilation, linking] = world.value.cc.clone().unwrap_or_default();
            let mut library = to_library(cx, &compilation, &linking);
            match cc_compile::add_sources(cx, &linking, &mut library) {
                Ok(()) => all.push(world.when.clone(), library),
                Err(failure) => cx.fail(&world.when, failure)?,
            }
        }
        cx.out.target.kind = Kind::CcLibrary(Box::new(merge_libraries(&all)));
    }
    let out = &mut cx.out;
    out.below.extend(worlds.values().flat_map(|world| world.runfiles.targets.values().cloned()));
    let runfiles = worlds.map(|world| world.runfiles.to_ir());
    let target = &mut out.target;
    target.actions = actions;
    target.files = union(&worlds, |world| world.files.clone().unwrap_or_default());
    target.executable = combine(&worlds, |world| List::always(world.executable.clone()));
    target.runfiles.files = union(&runfiles, |runfiles| runfiles.files.clone());
    target.runfiles.symlinks = union(&runfiles, |runfiles| runfiles.symlinks.clone());
    target.runfiles.deps = union(&runfiles, |runfiles| runfiles.deps.clone());
    let more = Runfiles {
        files: union(&worlds, |world| world.data_runfiles.files.clone()),
        symlinks: union(&worlds, |world| world.data_runfiles.symlinks.clone()),
        deps: List::new(),
    };
    out.data_runfiles = (!more.is_empty()).then(|| Box::new(more));
    if worlds.values().any(|world| world.python.is_some()) {
        let python = worlds.map(|world| world.python.clone().unwrap_or_default());
        let (srcs, imports) = (
            union(&python, |(srcs, _)| srcs.clone()),
            union(&python, |(_, imports)| imports.filter_map(|path| RelPath::new(path))),
        );
        target.runfiles.files.extend(srcs.clone());
        out.python = Some(Python { imports, srcs, deps: List::new() });
    }
    if cx.rule.is_test() && out.rule.is_some() {
        let env = union(&worlds, |world| List::always(world.env.clone()));
        target.test = Some(TestRun {
            env,
            inherited_env: union(&worlds, |world| List::always(world.inherited_env.clone())),
            args: List::new(),
            shards: List::new(),
            timeout: 0,
            size: String::new(),
            flaky: false,
        });
    }
    out.cc_toolchain_config = worlds.filter_map(|world| world.cc_toolchain_config.clone());
    out.variables = union(&worlds, |world| List::always(world.variables.clone()));
    out.providers =
        providers::merge(worlds.into_iter().map(|it| (it.when, it.value.providers)).collect());
    Ok(())
}
