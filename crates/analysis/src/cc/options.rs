//! The macros, include paths and options of C and C++ rules.

use std::collections::HashSet;

use unbazel_config::{Reader, gives_options};
use unbazel_ir::{
    Cc, CcLibrary, Condition, ExecPath, File, Guarded, Include, IncludeKind, List, Piece, RelPath,
    Root, Setting, VirtualIncludes, Word,
};
use unbazel_loading::EntryKind;

use super::features::Features;
use super::toolchain;
use crate::engine::{Analysis, Context, Dep, ListExt, Mode, split};

pub(crate) const PREFIX_OUTSIDE: &str =
    "include_prefix and strip_include_prefix must stay inside the repository";

pub(crate) fn read(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    cc.defines = defines(cx, "defines")?;
    cc.local_defines.extend(defines(cx, "local_defines")?);
    includes(cx, cc)?;
    let is_program = cx.rule.class.executable;
    let features = Features::of(cx)?;
    let is_default_toolchain = !cx.analyzer.settings.cc_toolchains().when_any();
    let (mut copts, mut linkopts) = features.options(&is_default_toolchain, is_program);
    // This feature makes the roots of other repositories system include folders.
    if !cx.package.id.repo.is_main() {
        add_system_folder(cx, &features.is_on("external_include_paths"), &RelPath::default(), cc);
    }
    let (mut conlyopts, mut cxxopts) = (List::new(), List::new());
    let owned = |words: &[&str]| List::always(words.iter().map(ToString::to_string));
    for (setting, value) in cx.variant().pins().filter(|(setting, _)| gives_options(setting)) {
        let words = match (setting, value.to_string().as_str()) {
            (Setting::CompilationMode, "opt") => owned(&["-O2", "-DNDEBUG"]),
            (Setting::CompilationMode, "dbg") => owned(&["-O0", "-g", "-UNDEBUG"]),
            (Setting::CompilationMode, _) => owned(&["-O0", "-UNDEBUG"]),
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
        let is_shared = cx.rule.plain("linkshared").is_true();
        let linkopts = if is_shared { own.shared_linkopts } else { own.program_linkopts };
        let mut linkopts = toolchain::with_paths(cx.analyzer, &linkopts);
        linkopts.extend(std::mem::take(&mut cc.linkopts));
        cc.linkopts = linkopts;
    }
    Ok(())
}

/// Adds a folder of the target's repository as a system include path. Its counterpart under
/// `bazel-bin` is added too if a generated header could be there.
fn add_system_folder(cx: &Context, when: &Condition, path: &RelPath, cc: &mut Cc) {
    let generated = cx.out.has_generated_headers.then(|| Root::Bin(cx.id().variant.clone()));
    for root in [Root::Source].into_iter().chain(generated) {
        let folder = ExecPath { root, repo: cx.package.id.repo.clone(), path: path.clone() };
        cc.includes.push(when.clone(), Include { kind: IncludeKind::System, folder });
    }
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

pub(crate) fn includes(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let package = cx.package.id.clone();
    for Guarded { when, value } in cx.expanded("includes", Mode::BUILD)? {
        let leaves = |what| format!("the include path '{value}' leads out of {what}");
        match package.path.join(&value) {
            Some(path) => add_system_folder(cx, &when, &path, cc),
            // Bazel only warns of an absolute path, and leaves it out.
            None if value.starts_with('/') => {}
            None if package.repo.is_main() => cx.error_when(&when, leaves("the workspace"))?,
            None => cx.gap_when(&when, leaves("its repository"))?,
        }
    }
    Ok(())
}

pub(crate) fn virtual_includes(cx: &mut Context, library: &mut CcLibrary) -> Analysis<()> {
    if cx.rule.given("strip_include_prefix").is_none() && cx.rule.given("include_prefix").is_none()
    {
        return Ok(());
    }
    let package = cx.package.id.clone();
    let has_glob = !cx.globs("hdrs")?.is_empty();
    let (strips, prefixes) = (cx.text("strip_include_prefix")?, cx.text("include_prefix")?);
    for (strip, prefix) in
        strips.iter().flat_map(|strip| prefixes.iter().map(move |prefix| (strip, prefix)))
    {
        let when = strip.when.and(&prefix.when).simplified();
        if when.is_never() || (strip.value.is_empty() && prefix.value.is_empty()) {
            continue;
        }
        let absolute = strip.value.strip_prefix('/');
        let folder = absolute.map_or_else(|| package.path.join(&strip.value), RelPath::new);
        let Some((strip, prefix)) = folder.zip(RelPath::new(&prefix.value)) else {
            cx.error_when(&when, PREFIX_OUTSIDE)?;
            continue;
        };
        let paths = VirtualIncludes { strip, prefix };
        if let Some(outside) = library.cc.hdrs.iter().find(|it| paths.path_of(&it.value).is_none())
        {
            cx.error_when(&when.and(&outside.when), not_below_prefix(&outside.value, &paths))?;
        }
        if paths.prefix.is_empty() && (has_glob || has_only_headers(cx, library, &paths.strip)) {
            let folder = ExecPath::source(package.repo.clone(), paths.strip);
            library.cc.includes.push(when, Include { kind: IncludeKind::Plain, folder });
        } else if has_glob {
            let reason = "include_prefix needs the headers' names, which only the archive has";
            cx.gap_when(&when, reason)?;
        } else if !library.cc.hdrs.is_empty() {
            library.virtual_includes.push(when, paths);
        }
    }
    Ok(())
}

pub(crate) fn not_below_prefix(header: &File, paths: &VirtualIncludes) -> String {
    format!("the header {} is not below '{}', the prefix to strip", header.exec_path(), paths.strip)
}

/// Whether `folder` holds exactly the library's headers, so that it can be searched as it is.
fn has_only_headers(cx: &Context, library: &CcLibrary, folder: &RelPath) -> bool {
    let (loader, repo, hdrs) = (cx.analyzer.loader, &cx.package.id.repo, &library.cc.hdrs);
    let is_plain = |Guarded { when, value }: &Guarded<File>| {
        when.is_always() && value.owner.is_none() && value.location.repo == *repo
    };
    let Ok(files) = loader.repo_files(repo) else { return false };
    let listed: HashSet<&RelPath> = hdrs.values().map(|header| &header.location.path).collect();
    let mut pending = vec![folder.clone()];
    while let Some(folder) = pending.pop() {
        for (path, kind) in files.entries(&folder) {
            match kind {
                EntryKind::Folder => pending.push(path),
                EntryKind::File if listed.contains(&path) => {}
                _ => return false,
            }
        }
    }
    !hdrs.is_empty() && hdrs.iter().all(is_plain)
}

/// The condition under which a program links its libraries statically, given `--dynamic_mode`.
pub(crate) fn linkstatic(cx: &mut Context) -> Analysis<Condition> {
    let modes = cx.expander.reader.option("dynamic_mode");
    let is = |mode: &str| modes.when_has(|it| it.to_string() == mode);
    Ok(cx.is_true("linkstatic")?.or(&is("off")).and(&!is("fully")))
}
