//! What an implementation returned, and how the results of all its runs become one target.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{bail, ensure};
use starlark::values::dict::DictRef;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};
use unbazel_config::Reader;
use unbazel_config::ToolchainConfig;
use unbazel_dialect::merged::Mergeable;
use unbazel_dialect::worlds::{combine, union};
use unbazel_dialect::{Depset, Problem, Struct, Unknown};
use unbazel_ir::{
    Action, Cc, CcLibrary, Command, File, Guarded, Kind, List, RelPath, Runfiles, TestRun,
    ToolchainOptions,
};

use super::cc_info::{CcData, to_library};
use super::cc_program::Link;
use super::cc_toolchain_config::config_of;
use super::ctx::Ctx;
use super::file::{file_of, files_of, texts_of};
use super::runfiles::{RunfilesValue, runfiles_of};
use super::target::DefaultInfo;
use super::unpack::{list_of, string_pairs, unsupported};
use super::{alternatives, cc_compile, providers};
use crate::engine::{Analysis, Context, Providers, Python, programs};

#[derive(Default)]
pub(crate) struct Returned {
    pub providers: Providers,
    actions: List<(Action, List<File>)>,
    files: Option<List<File>>,
    executable: Option<File>,
    runfiles: RunfilesValue,
    data_runfiles: RunfilesValue,
    cc: Option<[CcData; 2]>,
    link: Option<Link>,
    python: Option<(List<File>, List<String>)>,
    env: Vec<(String, String)>,
    inherited_env: Vec<String>,
    variables: Vec<(String, String)>,
    cc_toolchain_config: Option<Arc<ToolchainConfig>>,
}

impl Returned {
    /// Reads a return value. The second result is the tuple to freeze for [`Providers::keep`].
    pub fn read<'v>(
        value: Value<'v>,
        ctx: &Ctx,
        heap: Heap<'v>,
    ) -> anyhow::Result<(Self, Value<'v>)> {
        let mut returned = Self::default();
        let instances = match Struct::from_value(value).filter(|old| old.provider().is_none()) {
            // Before Bazel 8, a plain struct could stand for DefaultInfo.
            Some(old) => {
                returned.read_default(old)?;
                old.get("providers").and_then(list_of).unwrap_or_default()
            }
            None if value.is_none() => Vec::new(),
            None => list_of(value).unwrap_or_else(|| vec![value]),
        };
        let mut kept = Vec::new();
        for instance in instances {
            if let Some(other) = Unknown::from_value(instance) {
                return Err(Problem::Gap(other.gap.clone()).raise());
            }
            if let Some(DefaultInfo(target)) = DefaultInfo::from_value(instance) {
                returned.files = Some(target.dep.files().into_owned());
                returned.runfiles = RunfilesValue::of_target(&target.dep);
                returned.data_runfiles =
                    RunfilesValue { targets: List::new(), ..RunfilesValue::of_data(&target.dep) };
                continue;
            }
            let fields = Struct::from_value(instance);
            let Some((fields, provider)) = fields.and_then(|it| Some((it, it.provider()?))) else {
                let kind = instance.get_type();
                bail!("an implementation must return providers, but one is {kind}");
            };
            let name = provider.name();
            ensure!(!returned.providers.has(provider), "the provider {name} is returned twice");
            if provider.is_builtin() {
                returned.read_builtin(name, fields, instance)?;
            }
            // Dependents read these from the target's IR, but an aspect's `CcInfo` is not there.
            let is_in_ir = name == "DefaultInfo" || (name == "CcInfo" && !ctx.inputs.is_aspect());
            if !(provider.is_builtin() && is_in_ir) {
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
        let dict = |name| string_pairs(fields.get(name).and_then(DictRef::from_value));
        match provider {
            "DefaultInfo" => self.read_default(fields)?,
            "CcInfo" => self.cc = Some(CcData::of_info(instance)?),
            "PyInfo" => {
                let sources = files_of(fields.get("transitive_sources"))?;
                self.python = Some((sources, texts_of(fields.get("imports"))?));
            }
            "ProtoInfo" if fields.get("direct_sources").is_none() => {
                return Err(unsupported("ProtoInfo()"));
            }
            "RunEnvironmentInfo" => {
                self.env = dict("environment");
                self.inherited_env =
                    texts_of(fields.get("inherited_environment"))?.values().cloned().collect();
            }
            "CcToolchainConfigInfo" => self.cc_toolchain_config = config_of(fields),
            "TemplateVariableInfo" => self.variables = dict("variables"),
            "OutputGroupInfo" => {
                // An aspect's group has the files of all below it, so it is listed only when asked for.
                for (_, files) in fields.fields().filter(|it| Depset::from_value(it.1).is_none()) {
                    files_of(Some(files))?;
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
            self.runfiles.include(&runfiles_of(runfiles)?.whole());
        }
        if let Some(runfiles) = get("data_runfiles") {
            let mut more = runfiles_of(runfiles)?.whole().into_owned();
            let own = &self.runfiles.targets;
            more.targets.retain(|it| !own.values().any(|node| Arc::ptr_eq(node, &it.value)));
            self.data_runfiles = more.flattened();
        }
        Ok(())
    }

    /// Bazel's default toolchain has absolute paths, so a rule need not declare its programs.
    fn add_programs(&mut self, reader: &Reader, is_executable: bool) -> anyhow::Result<()> {
        let scripts = programs::all(reader);
        let folder = programs::Scripts::Unix.program("cc").exec_path().parent().unwrap_or_default();
        for Guarded { value: (action, _), .. } in self.actions.iter_mut() {
            let texts = match &action.command {
                Command::Write { content } => vec![content],
                Command::Template { substitutions, .. } => {
                    substitutions.values().map(|(_, text)| text).collect()
                }
                _ => Vec::new(),
            };
            // The scripts are not where a test or a program would look for them.
            if is_executable && texts.iter().any(|it| it.to_string().contains(folder.as_str())) {
                return Err(unsupported("the C++ toolchain's programs at run time"));
            }
            if action.command.runs_a_program() {
                action.inputs.extend(scripts.clone());
                action.inputs = std::mem::take(&mut action.inputs).merged();
            }
        }
        Ok(())
    }

    /// Fills in Bazel's defaults, and checks that each output gets made.
    fn complete(&mut self, ctx: &Ctx) -> anyhow::Result<()> {
        let (inputs, registered) = (&ctx.inputs, std::mem::take(&mut *ctx.registered.lock()));
        self.actions = registered.actions;
        // Dependents get an aspect's `CcInfo` as it is, unless the aspect compiles and so is a library.
        let is_library = |[_, linking]: &[CcData; 2]| !inputs.is_aspect() || linking.compiles();
        let cc = self.cc.take().filter(|it| {
            is_library(it) || registered.library.is_some() || registered.link.is_some()
        });
        self.cc = cc.map(|both| both.map(|it| it.whole().into_owned())).or(registered.library);
        if let Some((link, contexts)) = registered.link {
            if self.cc.replace(contexts).is_some() {
                return Err(unsupported("cc_common.link in a rule that also returns CcInfo"));
            }
            self.link = Some(link);
        }
        if inputs.names_programs.load(Ordering::Relaxed) {
            self.add_programs(&inputs.expander.reader, inputs.rule.class.executable)?;
        }
        let outputs = self.actions.values().flat_map(|(action, _)| &action.outputs);
        let outputs = outputs.chain(self.link.iter().map(|link| &link.output));
        let made: HashSet<_> = outputs.map(|file| &file.location).collect();
        let predeclared: Vec<File> = inputs.predeclared().map(|(_, file)| file).collect();
        let mut declared = predeclared.iter().chain(&registered.declared);
        if let Some(file) = declared.find(|file| !made.contains(&file.location)) {
            bail!("no action generates {}", file.location.path);
        }
        if let (None, Some(default)) = (&self.executable, inputs.default_executable()) {
            let problem = "the rule is executable, so it must return DefaultInfo(executable = ...)";
            ensure!(made.contains(&default.location), problem);
            self.executable = Some(default);
        }
        self.files.get_or_insert_with(|| {
            List::always(predeclared.into_iter().chain(self.executable.clone())).merged()
        });
        self.runfiles.files.extend(List::always(self.executable.clone()));
        Ok(())
    }
}

fn merge_libraries(all: &List<CcLibrary>) -> CcLibrary {
    let has_toolchain = all.values().any(|library| library.cc.toolchain.is_some());
    let of = |language: usize| {
        combine(all, |library| match &library.cc.toolchain {
            Some(options) => options.by_language()[language].clone(),
            None => List::new(),
        })
    };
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
        toolchain: has_toolchain
            .then(|| Box::new(ToolchainOptions { c: of(0), cxx: of(1), assembly: of(2) })),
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
    let with_tools =
        |(it, programs): &(Action, _)| Action { tools: cx.tools(programs), ..it.clone() };
    let actions = alternatives::merged(worlds.map(|world| world.actions.map(with_tools)));
    let link = worlds.values().find_map(|world| world.link.clone());
    if worlds.values().any(|world| world.link != link) {
        return Err(cx.gap("what it links differs between configurations"));
    }
    let mut library = None;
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
        library = Some(merge_libraries(&all));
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
        let srcs = union(&python, |(srcs, _)| srcs.clone());
        let imports = union(&python, |(_, imports)| imports.filter_map(|path| RelPath::new(path)));
        target.runfiles.files.extend(srcs.clone());
        out.python = Some(Python { imports, srcs, deps: List::new() });
    }
    if cx.rule.is_test() && out.rule.is_some() {
        target.test = Some(TestRun {
            env: union(&worlds, |world| List::always(world.env.clone())),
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
    match (library, link) {
        (Some(parts), Some(link)) => link.finish(cx, parts)?,
        (Some(library), None) => cx.out.target.kind = Kind::CcLibrary(Box::new(library)),
        (None, _) => {}
    }
    Ok(())
}
