//! The macros and options of C and C++ rules.

use unbazel_config::{Reader, gives_options};
use unbazel_ir::shell::split;
use unbazel_ir::{Cc, Condition, Guarded, IncludeKind, List, Piece, RelPath, Root, Setting, Word};
use unbazel_loading::Data;

use super::features::Features;
use super::includes::{are_includes_system, include_folders, local_includes, searched};
use super::toolchain;
use crate::engine::{Analysis, Context, Dep, ListExt, Mode};

pub(crate) fn read(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    cc.defines = defines(cx, "defines")?;
    cc.local_defines.extend(defines(cx, "local_defines")?);
    let is_program = cx.rule.class.executable;
    let features = Features::of(cx)?;
    let is_system = are_includes_system(cx, &features);
    cc.includes.extend(include_folders(cx, "includes", &is_system)?);
    let is_default_toolchain = !cx.analyzer.settings.cc_toolchains().when_any();
    let (mut copts, mut linkopts) = features.options(&is_default_toolchain, is_program);
    // This feature makes the roots of other repositories system include folders.
    if !cx.package.id.repo.is_main() {
        let roots = searched(cx, IncludeKind::System, &RelPath::default());
        cc.includes.extend_when(&features.is_on("external_include_paths"), &roots);
    }
    let (mut conlyopts, mut cxxopts) = (List::new(), List::new());
    let owned = |words: &[&str]| List::always(words.iter().map(ToString::to_string));
    for (setting, value) in cx.variant().pins().filter(|(setting, _)| gives_options(setting)) {
        let words = match (setting, value.to_string().as_str()) {
            (Setting::CompilationMode, mode) => owned(of_mode(mode)),
            _ => List::always(value.items().to_vec()),
        };
        let option = if let Setting::Option(name) = setting { name.as_str() } else { "" };
        match option {
            _ if *setting == Setting::CompilationMode => {
                copts.extend_when(&is_default_toolchain, &words)
            }
            "copt" => copts.extend(words),
            "conlyopt" => conlyopts.extend(words),
            "cxxopt" => cxxopts.extend(words),
            "linkopt" => linkopts.extend(words.into_iter().filter(|_| is_program)),
            // The generated build has one toolchain, so a transition must not change these
            // settings.
            _ => {
                let reader = Reader::new(cx.analyzer.settings.clone(), Default::default());
                let text = value.to_string();
                let same = match setting {
                    // Without `--compiler`, Bazel takes the toolchain that it has found.
                    Setting::Compiler if matches!(text.as_str(), "" | "None") => continue,
                    Setting::Option(_) => reader.legacy_cpu(&text).unwrap_or_else(Condition::never),
                    _ => reader.is(setting, &text),
                };
                let change = format!("a transition sets {setting} to {value}");
                cx.gap_when(&!same, format!("{change}, and one build has one toolchain"))?;
            }
        }
    }
    let whole = features.is_on("no_copts_tokenization");
    for (attr, mut words, options) in [
        ("copts", copts, &mut cc.copts),
        ("conlyopts", conlyopts, &mut cc.conlyopts),
        ("cxxopts", cxxopts, &mut cc.cxxopts),
    ] {
        if whole.is_never() {
            words.extend(cx.words(attr, Mode::BUILD)?);
        } else if !whole.is_always() {
            words.extend_when(&!&whole, &cx.words(attr, Mode::BUILD)?);
        }
        if !whole.is_never() {
            words.extend_when(&whole, &cx.expanded(attr, Mode::BUILD)?);
        }
        *options = with_paths(cx, &words);
    }
    cc.has_relative_paths = has_relative_paths(cx, cc);
    cc.exports_all_symbols = features.exports_all_symbols();
    cc.static_msvcrt = Some(features.is_on("static_link_msvcrt")).filter(|it| !it.is_never());
    if cx.rule.given("local_includes").is_some() {
        let mut copts = local_includes(cx, &features)?;
        copts.extend(std::mem::take(&mut cc.copts));
        cc.copts = copts;
    }
    linkopts.extend(cx.words("linkopts", Mode::BUILD)?);
    cc.linkopts = with_paths(cx, &linkopts);
    // Bazel lets a linker option be the label of a linker script in `deps`.
    for word in cc.linkopts.iter_mut() {
        let Some(text) = word.value.as_text() else { continue };
        let Ok(label) = cx.analyzer.loader.label(text, &cx.package.id) else { continue };
        if let Some(file) = cc.linker_inputs.values().find(|it| it.location.path == label.path()) {
            word.value = Word(vec![Piece::Path(file.location.clone())]);
        }
    }
    complete(cx, features, cc)
}

/// Whether a compiler option names a response file, or a part of the workspace in a way that
/// [`with_paths`] does not know.
fn has_relative_paths(cx: &Context, cc: &Cc) -> bool {
    let top = cx.package.id.path.segments().next();
    let is_path = |field: &str| {
        let field = field.strip_prefix("-I").unwrap_or(field);
        // Only a likely path is looked up, since each look makes the package depend on more folders.
        (field.contains('/') || Some(field) == top) && {
            let finder = cx.analyzer.path_finder(&cx.id().variant, Vec::new());
            finder.parse(field).is_some_and(|it| it.root != Root::Source || (finder.exists)(&it))
        }
    };
    let words = [&cc.copts, &cc.conlyopts, &cc.cxxopts].into_iter().flat_map(List::values);
    words.into_iter().any(|word| match word.0.first() {
        Some(Piece::Text(text)) if text.starts_with('@') => true,
        Some(Piece::Text(text)) => !text.starts_with("-D") && text.split(['=', ',']).any(is_path),
        _ => false,
    })
}

/// Adds the options that every compilation gets to sources that a Starlark rule compiles.
pub(crate) fn complete_options(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let features = Features::of(cx)?;
    complete(cx, features, cc)
}

/// Adds the options of the workspace's toolchains, and those of `--per_file_copt`.
fn complete(cx: &mut Context, mut features: Features, cc: &mut Cc) -> Analysis<()> {
    super::per_file::read(cx, cc)?;
    if cx.analyzer.settings.cc_toolchains().is_empty() {
        return Ok(());
    }
    let is_linked = cx.rule.is_cc() && cx.rule.class.executable;
    if is_linked {
        let is_static = linkstatic(cx)?;
        features = features
            .with("static_linking_mode", &is_static)
            .with("dynamic_linking_mode", &!&is_static);
    }
    let mut own = toolchain::Options::of(&cx.expander.reader, &features, cx.rule.is_test());
    // The IR has one option list for assembly, while Bazel has one each for .S and .s files.
    let has = |kinds: &[&str]| cc.srcs.values().any(|file| kinds.contains(&file.extension()));
    if has(&["s", "asm"]) && own.plain_assembly != own.before.assembly {
        if has(&["S"]) {
            let reason =
                "its toolchain has other options for .s files than for .S files, and it has both";
            return Err(cx.gap(reason));
        }
        own.before.assembly = own.plain_assembly.clone();
    }
    if own.before != toolchain::common_options(&cx.analyzer.settings) {
        cc.toolchain = Some(Box::new(toolchain::located(cx.analyzer, own.before)));
    }
    own.after = toolchain::located(cx.analyzer, own.after);
    if own.after.c == own.after.cxx && cc.conlyopts.is_empty() && cc.cxxopts.is_empty() {
        cc.copts.extend(own.after.c);
    } else {
        cc.conlyopts.extend(own.after.c);
        cc.cxxopts.extend(own.after.cxx);
    }
    if is_linked {
        let is_shared = is_shared(cx)?;
        let linkopts = if is_shared { own.shared_linkopts } else { own.program_linkopts };
        let mut linkopts = toolchain::with_paths(cx.analyzer, &linkopts);
        linkopts.extend(std::mem::take(&mut cc.linkopts));
        cc.linkopts = linkopts;
    }
    Ok(())
}

pub(crate) fn with_paths(cx: &Context, words: &List<String>) -> List<Word> {
    if words.is_empty() {
        return List::new();
    }
    let has_path = words.values().any(|word| word.trim_start_matches('/').contains(['/', '.']));
    let known = if has_path { cx.expander.known_files() } else { Vec::new() };
    let known = known.into_iter().map(|file| (file.exec_text(), file.location));
    cx.analyzer.with_paths(words, &cx.id().variant, known.collect())
}

fn defines(cx: &mut Context, attr: &str) -> Analysis<List<String>> {
    let mut defines = List::new();
    for Guarded { when, value } in cx.expanded(attr, Mode::BUILD)? {
        match split(&value).as_deref() {
            Ok([define]) => defines.push(when, define.clone()),
            Ok(_) => {
                let problem =
                    format!("each of '{attr}' must be one shell word, and '{value}' is not");
                cx.error_when(&when, problem)?
            }
            Err(problem) => cx.error_when(&when, format!("in '{attr}': {problem} in {value}"))?,
        }
    }
    Ok(defines.distinct())
}

/// Bazel tells the users of its runfiles library which repository they are in.
pub(crate) fn name_repository(cx: &Context, when: &Condition, dep: &Dep, cc: &mut Cc) {
    let label = dep.label();
    let package = (label.repo().name(), label.package.path.as_str());
    if matches!(package, ("bazel_tools", "tools/cpp/runfiles") | ("rules_cc", "cc/runfiles")) {
        let define = format!("BAZEL_CURRENT_REPOSITORY=\"{}\"", cx.package.id.repo.canonical());
        cc.local_defines.push(when.clone(), define);
    }
}

/// The condition under which a program links its libraries statically, given `--dynamic_mode`.
pub(crate) fn linkstatic(cx: &mut Context) -> Analysis<Condition> {
    let modes = cx.expander.reader.option("dynamic_mode");
    let is = |mode: &str| modes.when_has(|it| it.to_string() == mode);
    Ok(cx.is_true("linkstatic")?.or(&is("off")).and(&!is("fully")))
}

/// The options that turn a compilation of the build into one of the mode that a transition chose.
pub(crate) fn of_mode(mode: &str) -> &'static [&'static str] {
    match mode {
        "opt" => &["-O2", "-DNDEBUG"],
        "dbg" => &["-O0", "-g", "-UNDEBUG"],
        _ => &["-O0", "-UNDEBUG"],
    }
}

/// Whether a `cc_binary` is a shared library.
pub(crate) fn is_shared(cx: &mut Context) -> Analysis<bool> {
    let alternatives = cx.items("linkshared")?.map(Data::is_true).merged();
    Ok(cx.usual("'linkshared'", alternatives)?.unwrap_or(false))
}
