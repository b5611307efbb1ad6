//! `objc_library`: a `cc_library` with the options that Apple's toolchain gives Objective-C.

use unbazel_ir::{Cc, Condition, File, Guarded, Kind, List, Setting, Word};
use unbazel_loading::{Attr, AttrType};

use crate::cc::options::with_paths;
use crate::engine::{Analysis, Context, ListExt};
use crate::rules::built_in::{BuiltIn, each, rule, typed};

/// Apple's systems, each with the macro that Apple's toolchain defines there.
const SYSTEMS: [(&str, Option<&str>); 5] = [
    ("osx", Some("OS_MACOSX")),
    ("ios", Some("OS_IOS")),
    ("tvos", Some("OS_TVOS")),
    ("visionos", None),
    ("watchos", Some("OS_IOS")),
];

/// Bazel's options that change only this rule, and that we do not follow.
const UNTRANSLATED_OPTIONS: [&str; 4] = [
    "experimental_objc_fastbuild_options",
    "incompatible_objc_alwayslink_by_default",
    "objc_debug_with_GLIBCXX",
    "objccopt",
];

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let attrs = [
        each("srcs non_arc_srcs hdrs textual_hdrs data", Attr::files(LabelList)),
        each("pch module_map", Attr::files(Label)),
        typed("deps implementation_deps", LabelList),
        typed("copts conlyopts cxxopts defines local_defines includes linkopts", StringList),
        typed("sdk_dylibs sdk_frameworks sdk_includes weak_sdk_frameworks", StringList),
        typed("alwayslink enable_modules stamp", Bool),
        typed("module_name", String),
    ];
    vec![rule("objc_library", attrs.concat(), library).cc().prepare(require_apple)]
}

/// Only Apple's toolchain compiles Objective-C, so Bazel cannot analyse the rule for other systems.
fn require_apple(cx: &mut Context) -> Analysis<bool> {
    let systems = SYSTEMS.map(|(system, _)| cx.expander.reader.is(&Setting::Os, system));
    cx.require(&Condition::any(systems));
    Ok(true)
}

fn library(cx: &mut Context) -> Analysis<()> {
    super::library(cx)?;
    let Kind::CcLibrary(mut library) = std::mem::replace(&mut cx.out.target.kind, Kind::Files)
    else {
        return Ok(());
    };
    refuse_untranslated(cx, &library.cc)?;
    compile_options(cx, &mut library.cc)?;
    link_options(cx, &mut library.cc)?;
    cx.out.target.kind = Kind::CcLibrary(library);
    Ok(())
}

fn refuse_untranslated(cx: &mut Context, cc: &Cc) -> Analysis<()> {
    for attr in ["module_map", "module_name", "sdk_includes"] {
        cx.refuse(attr)?;
    }
    let flags = cx.analyzer.loader.bazelrc.words().map(|(_, word)| word.trim_start_matches('-'));
    let mut names = flags.filter_map(|word| word.split('=').next());
    if let Some(option) = names.find(|name| UNTRANSLATED_OPTIONS.contains(name)) {
        return Err(cx.gap(format!("unbazel has no translation of --{option}")));
    }
    // The generated build compiles a .m file as it does a .c file, and Bazel does not.
    let for_c = cc.conlyopts.when_any().or(&cx.analyzer.settings.baseline("conlyopt").when_any());
    let reaches = for_c.and(&cc.srcs.when_has(|file| file.extension() == "m"));
    if !reaches.is_never() {
        cx.gap_when(&reaches, "options for C alone would reach its .m files too")?;
    }
    Ok(())
}

fn compile_options(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let reader = cx.expander.reader.clone();
    let is_optimised = reader.is(&Setting::CompilationMode, "opt");
    let mut first = List::always(["-fobjc-arc".to_owned()]);
    first.push(!&is_optimised, "-DDEBUG".to_owned());
    first.push(is_optimised, "-DNS_BLOCK_ASSERTIONS=1".to_owned());
    first.push(cx.is_true("enable_modules")?, "-fmodules".to_owned());

    let mut for_objc = List::always(["-fno-autolink".to_owned()]);
    for (system, define) in SYSTEMS {
        for_objc.extend(define.map(|name| (reader.is(&Setting::Os, system), format!("-D{name}"))));
    }
    if cc.srcs.values().all(File::is_objective_c) {
        first.extend(for_objc);
    } else {
        let words = with_paths(cx, &for_objc);
        let sources = cc.srcs.filter_map(|file| file.is_objective_c().then(|| file.clone()));
        give(cc, &sources, &words);
    }
    for Guarded { when, value: header } in cx.files("pch")? {
        first.extend_when(&when, &List::always(["-include".to_owned(), header.exec_text()]));
        cc.other_hdrs.push(when, header);
    }

    // A rule's own `-fobjc-arc` comes after the toolchain's options, and so wins.
    let is_forced = cc.copts.when_has(|word| word.as_text() == Some("-fobjc-arc"));
    let mut manual = List::new();
    manual.push(!is_forced, "-fno-objc-arc".to_owned());
    give(cc, &cx.files("non_arc_srcs")?, &with_paths(cx, &manual));

    let own = std::mem::replace(&mut cc.copts, with_paths(cx, &first));
    cc.copts.extend(own);
    Ok(())
}

/// Adds options to some of the sources.
fn give(cc: &mut Cc, sources: &List<File>, words: &List<Word>) {
    for source in sources {
        let own = words.map(|word| (source.value.clone(), word.clone()));
        cc.per_file_copts.extend_when(&source.when, &own);
    }
}

fn link_options(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let mut words = List::new();
    for (attr, option) in
        [("sdk_frameworks", "-framework"), ("weak_sdk_frameworks", "-weak_framework")]
    {
        for Guarded { when, value } in cx.strings(attr)? {
            words.extend_when(&when, &List::always([option.to_owned(), value]));
        }
    }
    let link = |name: &String| format!("-l{}", name.strip_prefix("lib").unwrap_or(name));
    words.extend(cx.strings("sdk_dylibs")?.map(link));
    cc.linkopts.extend(with_paths(cx, &words));
    Ok(())
}
