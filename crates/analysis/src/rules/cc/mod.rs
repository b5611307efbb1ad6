//! `cc_library`, `cc_import`, `cc_binary`, `cc_test` and `cc_shared_library`.

mod cuda;
mod objc;
mod shared;
pub(crate) mod stamp;

use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Cc, CcBinary, CcLibrary, Condition, File, Guarded, Kind, Language, Linkage, List, PackageId,
    Piece, Prebuilt, RelPath, Repo, Setting, TargetId, Word, archive_file,
};
use unbazel_loading::{Attr, AttrType, Data, Purpose};

use super::built_in::{BuiltIn, each, enabled, rule, typed};
use crate::cc::{includes, is_shared, linkstatic, options};
use crate::engine::{Analysis, Analyzed, Context, Dep, Role, files_of};
use crate::starlark_rules::headers_of;

/// Attributes that change what is built in ways that we cannot follow.
const UNTRANSLATED: [&str; 4] = ["nocopts", "module_interfaces", "reexport_deps", "pic_objects"];

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let globbed = || Attr { takes_globs: true, ..Attr::files(LabelList) };
    let shared = [
        each("data", Attr::files(LabelList)),
        typed("deps", LabelList),
        typed("defines includes linkopts", StringList),
    ];
    let inputs =
        "additional_linker_inputs additional_compiler_inputs module_interfaces reexport_deps";
    let compiled = [
        shared.concat(),
        each("srcs", globbed()),
        each(inputs, Attr::files(LabelList)),
        typed("copts conlyopts cxxopts local_defines local_includes", StringList),
        each("win_def_file", Attr::files(Label)),
        typed("hdrs_check nocopts", String),
    ];
    let headers = [
        each("hdrs textual_hdrs", globbed()),
        typed("include_prefix strip_include_prefix", String),
        typed("alwayslink", Bool),
    ];
    let library_attrs = [
        compiled.concat(),
        headers.concat(),
        typed("implementation_deps", LabelList),
        typed("linkstatic", Bool),
        each("linkstamp", Attr::files(Label)),
    ];
    let import_attrs = [
        shared.concat(),
        headers.concat(),
        each(
            "static_library pic_static_library shared_library interface_library",
            Attr::files(Label),
        ),
        each("objects pic_objects", Attr::files(LabelList)),
        typed("system_provided", Bool),
    ];
    let program = |linkstatic: Attr, stamp: i64| {
        let own = [
            typed("linkshared", Bool),
            each("linkstatic", linkstatic),
            typed("malloc link_extra_lib", Label),
            typed("dynamic_deps", LabelList),
            each("stamp", Attr::new(Int).default(Data::Int(stamp))),
        ];
        [compiled.concat(), own.concat()].concat()
    };
    let shared_library_attrs = [
        typed("deps roots dynamic_deps", LabelList),
        each("additional_linker_inputs", Attr::files(LabelList)),
        typed("exports_filter static_deps user_link_flags", StringList),
        typed("shared_lib_name", String),
        each("win_def_file", Attr::files(Label)),
    ];
    let rules = vec![
        rule("cc_shared_library", shared_library_attrs.concat(), shared::shared_library)
            .cc()
            .purpose(Purpose::CcSharedLibrary),
        rule("cc_library", library_attrs.concat(), library).cc().shallow(),
        rule("cc_import", import_attrs.concat(), library).cc().shallow(),
        rule("cc_binary", program(enabled(), -1), binary).executable().cc().shallow(),
        rule("cc_test", program(Attr::new(Bool), 0), binary).test().cc().shallow(),
    ];
    rules.into_iter().chain(cuda::rules()).chain(objc::rules()).collect()
}

fn library(cx: &mut Context) -> Analysis<()> {
    let hdrs = cx.files("hdrs")?;
    let alwayslink = cx.is_true("alwayslink")?;
    let linkstatic = cx.is_true("linkstatic")?;
    let cc = Cc { hdrs, ..Cc::default() };
    let mut library = CcLibrary { alwayslink, linkstatic, ..CcLibrary::new(cc) };
    common(cx, &mut library.cc)?;
    keep_archives(cx, &mut library);
    imported(cx, &mut library)?;
    includes::virtual_includes(cx, &mut library)?;
    stamp::offer(cx, &mut library.cc)?;
    if !library.cc.srcs.is_empty() {
        let archive = archive_file(cx.id());
        cx.out.target.files.push(library.cc.srcs.when_any(), archive);
    }
    cx.out.target.kind = Kind::CcLibrary(Box::new(library));
    Ok(())
}

/// Since rules_cc 0.2.18, `alwayslink` also covers the archives in `srcs`.
fn keep_archives(cx: &Context, library: &mut CcLibrary) {
    let is_archive = |it: &Prebuilt| it.linkage == Linkage::Static;
    if library.alwayslink.is_never()
        || !library.cc.prebuilt.values().any(is_archive)
        || !cx.analyzer.loader.has_rules_cc("0.2.18")
    {
        return;
    }
    for Guarded { mut when, value } in std::mem::take(&mut library.cc.prebuilt) {
        if is_archive(&value) {
            let whole = Prebuilt { linkage: Linkage::WholeArchive, ..value.clone() };
            library.cc.prebuilt.push(when.and(&library.alwayslink), whole);
            when = when.and(&!&library.alwayslink);
        }
        library.cc.prebuilt.push(when, value);
    }
}

/// The files of a `cc_import`. As in a static link, an archive comes before a shared library.
fn imported(cx: &mut Context, library: &mut CcLibrary) -> Analysis<()> {
    let mut open = Condition::ALWAYS;
    for attr in
        ["pic_static_library", "static_library", "objects", "shared_library", "interface_library"]
    {
        let files = cx.files(attr)?;
        if files.is_empty() {
            continue;
        }
        let prebuilt = |linkage| files.map(|file| Prebuilt { file: file.clone(), linkage });
        let all = &mut library.cc.prebuilt;
        match attr {
            "objects" => all.extend_when(&open, &prebuilt(Linkage::Object)),
            "shared_library" | "interface_library" => {
                all.extend_when(&open, &prebuilt(Linkage::Shared));
                // A program for Windows links the import library, and loads the DLL.
                let imports = cx.files("interface_library")?;
                let imports = imports.filter_map(|file| {
                    let is_wanted = attr == "shared_library" && file.extension() == "lib";
                    is_wanted.then(|| Prebuilt { file: file.clone(), linkage: Linkage::Static })
                });
                if !imports.is_empty() {
                    let windows = cx.expander.reader.is(&Setting::Os, "windows");
                    all.extend_when(&open.and(&files.when_any()).and(&windows), &imports);
                }
            }
            _ => {
                all.extend_when(&open.and(&library.alwayslink), &prebuilt(Linkage::WholeArchive));
                all.extend_when(&open.and(&!&library.alwayslink), &prebuilt(Linkage::Static));
            }
        }
        open = open.and(&!files.when_any());
    }
    Ok(())
}

fn binary(cx: &mut Context) -> Analysis<()> {
    let linkshared = is_shared(cx)?;
    let name = RelPath::default().child(&cx.rule.label.name);
    let name = if linkshared && !is_shared_library(name.file_name()) {
        beside(&name, &format!("lib{}.so", name.file_name()))
    } else {
        name.to_string()
    };
    let output = File::generated(cx.id(), &name);
    cx.set_program(&output);
    let mut cc = Cc::default();
    common(cx, &mut cc)?;
    if !linkshared {
        let extra = extra_libraries(cx)?;
        let extra = as_libraries(cx, "link_extra_lib", extra, &mut cc)?;
        let allocators = allocators(cx)?;
        let allocators = as_libraries(cx, "malloc", allocators, &mut cc)?;
        cc.deps.extend(extra.into_iter().chain(allocators));
    }
    stamp::compile(cx, &mut cc, &output)?;
    shared::link_dynamic_deps(cx, &mut cc)?;
    module_definition(cx, &mut cc)?;
    let linkstatic = linkstatic(cx)?;
    cx.out.target.kind = Kind::CcBinary(Box::new(CcBinary { cc, output, linkshared, linkstatic }));
    Ok(())
}

/// The attribute `link_extra_lib`. Its default is empty unless something sets the flag `link_extra_libs`.
fn extra_libraries(cx: &mut Context) -> Analysis<List<Dep>> {
    let package =
        PackageId { repo: Repo::named("bazel_tools"), path: RelPath::default().child("tools/cpp") };
    let (flag, reader) = (package.label("link_extra_libs"), &cx.expander.reader);
    let setting = Setting::Flag(flag.clone());
    let is_set = reader.pinned(&setting).is_some() || reader.settings.is_mentioned(&setting);
    if !is_set || cx.rule.given("link_extra_lib").is_some() {
        return cx.deps("link_extra_lib");
    }
    Ok(List::always(cx.dep(&Condition::ALWAYS, &flag, &cx.variant(), false)?))
}

/// The library that `--custom_malloc` names, and elsewhere that of the attribute `malloc`.
fn allocators(cx: &mut Context) -> Analysis<List<Dep>> {
    let mut custom = cx.expander.reader.option("custom_malloc");
    custom.retain(|label| !label.value.to_string().is_empty());
    let mut allocators = List::new();
    allocators.extend_when(&!custom.when_any(), &cx.deps("malloc")?);
    for Guarded { when, value } in custom {
        let label = cx.analyzer.loader.label(&value.to_string(), &Default::default());
        let label = label.map_err(|error| cx.error(format!("in --custom_malloc: {error}")))?;
        allocators.extend(cx.dep(&when, &label, &cx.variant(), false)?.map(|dep| (when, dep)));
    }
    Ok(allocators)
}

/// `win_def_file`.
fn module_definition(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    if cx.rule.given("win_def_file").is_some() {
        let windows = cx.expander.reader.is(&Setting::Os, "windows");
        let files = cx.files("win_def_file")?;
        let words = files.map(|file| Word(vec![Piece::Path(file.location.clone())]));
        cc.linkopts.extend_when(&windows, &words);
        cc.linker_inputs.extend_when(&windows, &files);
    }
    Ok(())
}

fn common(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let takes_objective_c = cx.rule.class.attrs.contains_key("non_arc_srcs");
    let mut srcs = cx.deps("srcs")?;
    srcs.extend(cx.deps("non_arc_srcs")?);
    cx.inherit_runfiles(&srcs);
    for Guarded { when, value: file } in files_of(&srcs) {
        let name = file.location.path.file_name();
        let linkage = match file.extension() {
            _ if file.is_directory => {
                cc.srcs.push(when, file);
                continue;
            }
            "o" | "obj" => Some(Linkage::Object),
            "a" | "lib" if !name.ends_with(".lo.lib") => Some(Linkage::Static),
            "lo" | "lib" => Some(Linkage::WholeArchive),
            _ => is_shared_library(name).then_some(Linkage::Shared),
        };
        match linkage {
            Some(linkage) => cc.prebuilt.push(when, Prebuilt { file, linkage }),
            None if file.is_objective_c() && !takes_objective_c => cc.other_hdrs.push(when, file),
            None if Language::of(file.extension()).is_some() => cc.srcs.push(when, file),
            None => cc.other_hdrs.push(when, file),
        }
    }
    cc.src_globs = cx.globs("srcs")?;
    let textual = cx.files("textual_hdrs")?;
    cc.has_no_public_headers = cc.hdrs.is_empty() && textual.is_empty();
    cc.other_hdrs.extend(textual);
    cc.compiler_inputs = cx.files("additional_compiler_inputs")?;
    cc.other_hdrs.extend(cc.compiler_inputs.clone());
    cc.other_hdrs = std::mem::take(&mut cc.other_hdrs).merged();
    cc.linker_inputs = cx.files("additional_linker_inputs")?;
    cx.out.has_generated_headers = cc.header_files().any(|file| file.owner.is_some());
    cc.deps = libraries(cx, "deps", cc)?;
    cc.implementation_deps = libraries(cx, "implementation_deps", cc)?;
    cx.data("data")?;
    for attr in UNTRANSLATED {
        cx.refuse(attr)?;
    }
    options::read(cx, cc)?;
    use_programs(cx, cc)
}

fn is_program(node: &Analyzed) -> bool {
    matches!(node.target.kind, Kind::CcBinary(_)) && !node.is(Purpose::CcSharedLibrary)
}

/// A program in `deps` gives its headers, macros and include paths, and none of its code.
fn use_programs(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    if !cx.out.below.iter().any(|node| is_program(node)) {
        return Ok(());
    }
    let programs =
        cx.deps("deps")?.filter_map(|dep| dep.rule().filter(|it| is_program(it)).cloned());
    if programs.is_empty() {
        return Ok(());
    }
    trace::note(Key::INSPECTS);
    let when = programs.when_any();
    let theirs = headers_of(cx, programs);
    if !theirs.virtual_includes.is_empty() {
        return cx.gap_when(&when, "a program in its 'deps' has headers under an include prefix");
    }
    let own_defines = std::mem::replace(&mut cc.defines, theirs.cc.defines);
    cc.defines.extend(own_defines);
    cc.other_hdrs.extend(theirs.cc.other_hdrs);
    cc.includes.extend(theirs.cc.includes);
    cc.deps.extend(theirs.cc.deps);
    Ok(())
}

/// The libraries in an attribute. Its files, which are linker scripts, become linker inputs.
fn libraries(cx: &mut Context, attr: &str, cc: &mut Cc) -> Analysis<List<TargetId>> {
    let deps = cx.deps(attr)?;
    as_libraries(cx, attr, deps, cc)
}

fn as_libraries(
    cx: &mut Context,
    attr: &str,
    deps: List<Dep>,
    cc: &mut Cc,
) -> Analysis<List<TargetId>> {
    cx.inherit_runfiles(&deps);
    let mut libraries = List::new();
    libraries.reserve(deps.len());
    for Guarded { when, value } in &deps {
        let (label, files) = (value.label(), value.files());
        let is_script = |file: &File| matches!(file.extension(), "ld" | "lds" | "ldscript");
        match value.rule() {
            Some(node) if node.is_cc_library() => {
                cx.out.has_generated_headers |= node.has_generated_headers;
                libraries.push(when.clone(), node.target.id.clone());
                options::name_repository(cx, when, value, cc);
            }
            Some(node) if node.role == Role::Metadata => {}
            Some(node)
                if attr == "deps" && is_program(node) && !cx.rule.is(Purpose::CcSharedLibrary) => {}
            Some(node) if matches!(node.target.kind, Kind::CcBinary(_)) => {
                cx.gap_when(when, format!("unbazel cannot use the program {label} as a library"))?;
            }
            _ if !files.is_empty() && files.values().all(is_script) => {
                cc.linker_inputs.extend_when(when, &files);
            }
            // A library accepts these by the name of their rule, and takes nothing from them.
            Some(node)
                if attr == "deps"
                    && !cx.rule.class.executable
                    && matches!(&*node.target.rule, "genrule" | "sh_library") => {}
            _ => {
                let problem = "is not a C or C++ library: it has no CcInfo";
                cx.error_when(when, format!("{label} in '{attr}' {problem}"))?
            }
        }
    }
    Ok(libraries.distinct())
}

fn beside(path: &RelPath, name: &str) -> String {
    path.parent().unwrap_or_default().child(name).to_string()
}

fn is_shared_library(name: &str) -> bool {
    let is_version = |version: &str| {
        version.split('.').all(|part| part.starts_with(|c: char| c.is_ascii_digit()))
    };
    [".so", ".dylib", ".dll", ".pyd", ".xll"].iter().any(|ending| name.ends_with(ending))
        || name.rsplit_once(".so.").is_some_and(|(_, version)| is_version(version))
}
