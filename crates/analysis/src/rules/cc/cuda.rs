//! The rule kinds behind the rules_cuda prelude.

use unbazel_config::Definition;
use unbazel_ir::{
    CMakePackage, Cc, CcLibrary, Condition, Cuda, External, Guarded, Kind, List, PackageId,
    Setting, Value, archive_file,
};
use unbazel_loading::{Attr, AttrType, Purpose};

use super::libraries;
use super::shared::nodes;
use crate::cc::includes::include_folders;
use crate::cc::options;
use crate::engine::{Analysis, Analyzed, Context, Role};
use crate::rules::built_in::{BuiltIn, each, prelude_rule, typed};

/// Options that rules_cuda refuses in `copts`, since `archs` and `rdc` stand for them.
#[rustfmt::skip]
const RESERVED_OPTIONS: [&str; 8] = [
    "--generate-code", "-gencode", "--gpu-architecture", "-arch", "--gpu-code", "-code",
    "--relocatable-device-code", "-rdc",
];

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let objects = [
        each("srcs hdrs", Attr::files(LabelList)),
        typed("deps", LabelList),
        typed("includes archs copts defines local_defines ptxasopts", StringList),
        typed("host_copts host_defines host_local_defines", StringList),
    ]
    .concat();
    let library = [
        objects.clone(),
        typed("alwayslink rdc", Bool),
        typed("linkopts host_linkopts", StringList),
    ];
    let runtime = each("build_setting_default", Attr::new(Label).fixed().mandatory());
    let toolkit = each("cmake_targets link", Attr::new(StringList).fixed());
    vec![
        prelude_rule("cuda_objects", objects, |cx| compile(cx, true)),
        prelude_rule("cuda_library", library.concat(), |cx| compile(cx, false)),
        prelude_rule("cuda_runtime_flag", runtime, runtime_flag).purpose(Purpose::LabelSetting),
        prelude_rule("cuda_toolkit_library", toolkit, toolkit_library),
    ]
}

/// Makes a flag of `@rules_cuda//cuda` an option of the build.
fn flag(cx: &Context, name: &str) -> Analysis<Setting> {
    let (setting, loader) = (Setting::cuda(name), cx.analyzer.loader);
    if let Setting::Flag(label) = &setting {
        cx.analyzer.settings.declare(loader, Definition::of_label(loader, label)?)?;
        cx.analyzer.settings.mark(&setting, false);
    }
    Ok(setting)
}

fn require(cx: &mut Context, name: &str) -> Analysis<()> {
    let is_on = cx.expander.reader.is(&flag(cx, name)?, "true");
    cx.restrict_to(&is_on);
    Ok(())
}

/// The value that a transition has given a flag.
fn pinned(cx: &Context, name: &str) -> Analysis<List<String>> {
    let value = cx.expander.reader.pinned(&flag(cx, name)?);
    Ok(List::always(value.into_iter().flat_map(Value::items).cloned()))
}

/// Makes a gap of each feature that stands for options of rules_cuda's toolchain.
fn refuse_features(cx: &mut Context) -> Analysis<()> {
    let mut features = List::always(cx.package.features.iter().cloned());
    features.extend(cx.strings("features")?);
    for Guarded { when, value } in features {
        let name = value.trim_start_matches('-');
        if name.starts_with("nvcc_")
            || matches!(name, "dbg" | "default_compile_flags" | "fastbuild" | "opt")
        {
            cx.gap_when(&when, format!("unbazel has no translation of the CUDA feature '{name}'"))?;
        }
    }
    Ok(())
}

fn compile(cx: &mut Context, is_objects: bool) -> Analysis<()> {
    refuse_features(cx)?;
    require(cx, "enable")?;
    require(cx, "valid_toolchain_found")?;
    flag(cx, "compiler")?;

    let mut cc = Cc { hdrs: cx.files("hdrs")?, ..Cc::default() };
    for Guarded { when, value: file } in cx.files("srcs")? {
        let is_compiled = matches!(file.extension(), "cu" | "cc" | "cpp");
        if is_compiled { &mut cc.srcs } else { &mut cc.other_hdrs }.push(when, file);
    }
    cx.out.has_generated_headers = cc.header_files().any(|file| file.owner.is_some());
    cc.deps = libraries(cx, "deps", &mut cc)?;
    cc.includes.extend(include_folders(cx, "includes", &Condition::ALWAYS)?);

    let mut cuda = inherited(&cx.out, &cc);
    cuda.defines.extend(cx.strings("defines")?);
    cuda.defines = std::mem::take(&mut cuda.defines).merged();
    cuda.is_objects = is_objects;
    cuda.rdc = if is_objects { Condition::ALWAYS } else { cx.is_true("rdc")? };
    cuda.archs = cx.strings("archs")?;
    cuda.archs.extend_when(&!cuda.archs.when_any(), &pinned(cx, "archs")?);

    cc.defines = cx.strings("host_defines")?;
    cc.local_defines.extend(cuda.defines.clone());
    cc.local_defines.extend(cx.strings("local_defines")?);
    cc.local_defines.extend(cx.strings("host_local_defines")?);
    let (mut copts, mut host_copts) = (pinned(cx, "copts")?, pinned(cx, "host_copts")?);
    copts.extend(checked(cx, "copts")?);
    host_copts.extend(cx.strings("host_copts")?);
    for (option, words) in [("-Xcompiler", host_copts), ("-Xptxas", cx.strings("ptxasopts")?)] {
        for Guarded { when, value } in words {
            copts.extend([(when.clone(), option.to_owned()), (when, value)]);
        }
    }
    cc.copts = options::with_paths(cx, &copts);

    let mut alwayslink = Condition::never();
    if !is_objects {
        alwayslink = cx.is_true("alwayslink")?;
        let (device, host) = (checked(cx, "linkopts")?, cx.strings("host_linkopts")?);
        cuda.device_linkopts = options::with_paths(cx, &device);
        cc.linkopts = options::with_paths(cx, &host);
        let archive = archive_file(cx.id());
        cx.out.target.files.push(cc.srcs.when_any().or(&cuda.archived.when_any()), archive);
        if let Setting::Flag(label) = Setting::cuda("runtime") {
            let runtime = cx.dep(&Condition::ALWAYS, &label, &cx.variant(), false)?;
            cc.deps
                .extend(List::always(runtime.and_then(|dep| Some(dep.rule()?.target.id.clone()))));
        }
    }
    cc.cuda = Some(Box::new(cuda));
    let library = CcLibrary { alwayslink, linkstatic: Condition::ALWAYS, ..CcLibrary::new(cc) };
    cx.out.target.kind = Kind::CcLibrary(Box::new(library));
    Ok(())
}

/// What the CUDA targets among a target's direct dependencies pass on.
fn inherited(target: &Analyzed, cc: &Cc) -> Cuda {
    let mut all = Cuda::default();
    let mut pending = nodes(target, &cc.deps);
    pending.reverse();
    while let Some((when, node)) = pending.pop() {
        let Some(cc) = node.target.kind.cc() else { continue };
        if node.actuals.is_some() {
            let actuals = nodes(&node, &cc.deps).into_iter();
            pending.extend(actuals.map(|(also, dep)| (when.and(&also), dep)));
        }
        let Some(cuda) = &cc.cuda else { continue };
        let own = List::from_iter([(cc.srcs.when_any(), node.target.id.clone())]);
        all.defines.extend_when(&when, &cuda.defines);
        for ids in [&own, &cuda.device_deps] {
            all.device_deps.extend_when(&when, ids);
        }
        for ids in [&own, &cuda.archived].into_iter().filter(|_| cuda.is_objects) {
            all.archived.extend_when(&when, ids);
        }
    }
    Cuda { archived: all.archived.merged(), device_deps: all.device_deps.merged(), ..all }
}

/// Reads the options in an attribute, and rejects the reserved ones.
fn checked(cx: &mut Context, attr: &str) -> Analysis<List<String>> {
    let words = cx.strings(attr)?;
    for Guarded { when, value } in &words {
        if RESERVED_OPTIONS.iter().any(|option| value.starts_with(option)) {
            let problem = format!("rules_cuda does not allow {value} in '{attr}'");
            cx.fail(when, cx.error_with_help(problem, Some("use 'archs' or 'rdc'")))?;
        }
    }
    Ok(words)
}

/// A `label_flag` whose values in `@cuda` work whether or not the workspace imports that repository.
fn runtime_flag(cx: &mut Context) -> Analysis<()> {
    let (setting, loader) = (flag(cx, "runtime")?, cx.analyzer.loader);
    let toolkit = PackageId { path: cx.package.id.path.child("toolkit"), ..cx.package.id.clone() };
    let mut deps = List::new();
    for Guarded { when, value } in cx.expander.reader.values(&setting) {
        let text = value.to_string();
        let label = match text.split_once("//:") {
            Some(("@cuda" | "@local_cuda", name)) => toolkit.label(name),
            _ => loader.label(&text, &PackageId::default()).map_err(|error| cx.error(error))?,
        };
        let dep = cx.dep(&when, &label, &cx.variant(), false)?;
        let library = dep.as_ref().and_then(|dep| dep.rule()).filter(|node| node.is_cc_library());
        deps.extend(library.map(|node| (when, node.target.id.clone())));
    }
    let cc = Cc { deps: deps.merged(), ..Cc::default() };
    cx.out.target.kind = Kind::CcLibrary(Box::new(CcLibrary::new(cc)));
    Ok(())
}

fn toolkit_library(cx: &mut Context) -> Analysis<()> {
    require(cx, "valid_toolchain_found")?;
    let targets: Vec<String> = cx.strings("cmake_targets")?.values().cloned().collect();
    let link = cx.strings("link")?.values().cloned().collect();
    cx.out.role = Role::Mapped(targets.join(", "));
    let package = Some("CUDAToolkit".to_owned());
    let cmake = Some(CMakePackage { package, targets, ..CMakePackage::default() });
    cx.out.target.kind = Kind::External(Box::new(External { cmake, link, ..External::default() }));
    Ok(())
}
