//! The macros, include paths and options of C and C++ rules.

use super::toolchain;
use std::collections::HashSet;

use unbazel_config::gives_options;
use unbazel_ir::{
    Cc, CcLibrary, Condition, ExecPath, Guarded, Include, IncludeKind, List, Piece, RelPath, Root,
    Setting, VirtualIncludes, Word,
};
use unbazel_loading::EntryKind;

use super::features::Features;
use crate::engine::{Analysis, Context, Dep, Mode, split};

pub(crate) fn read(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    cc.defines = defines(cx, "defines")?;
    cc.local_defines.extend(defines(cx, "local_defines")?);
    includes(cx, cc)?;
    let is_program = cx.rule.class.executable;
    let features = Features::of(cx)?;
    let is_default_toolchain = !cx.analyzer.settings.cc_toolchains().when_any();
    let (mut copts, mut linkopts) = features.options(&is_default_toolchain, is_program);
    system_roots(cx, &features.is_on("external_include_paths"), cc);
    let (mut conlyopts, mut cxxopts) = (List::new(), List::new());
    for (setting, value) in cx.variant().pins().filter(|(setting, _)| gives_options(setting)) {
        let words = match (setting, value.to_string().as_str()) {
            (Setting::CompilationMode, "opt") => vec!["-O2".to_owned(), "-DNDEBUG".to_owned()],
            (Setting::CompilationMode, "dbg") => {
                vec!["-O0".to_owned(), "-g".to_owned(), "-UNDEBUG".to_owned()]
            }
            (Setting::CompilationMode, _) => vec!["-O0".to_owned(), "-UNDEBUG".to_owned()],
            _ => value.items().to_vec(),
        };
        let option = if let Setting::Option(name) = setting { name.as_str() } else { "" };
        match option {
            _ if *setting == Setting::CompilationMode => {
                copts.extend_when(&is_default_toolchain, &List::always(words))
            }
            "copt" => copts.extend(List::always(words)),
            "conlyopt" => conlyopts.extend(List::always(words)),
            "cxxopt" => cxxopts.extend(List::always(words)),
            "linkopt" => linkopts.extend(List::always(words.into_iter().filter(|_| is_program))),
            // One build has one toolchain, so it can follow only a transition that stays where it is.
            _ => {
                let reader =
                    unbazel_config::Reader::new(cx.analyzer.settings.clone(), Default::default());
                let same = match setting {
                    Setting::Option(_) => {
                        reader.legacy_cpu(&value.to_string()).unwrap_or_else(Condition::never)
                    }
                    _ => reader.is(setting, &value.to_string()),
                };
                cx.fail(
                    &!same,
                    cx.gap(format!(
                        "a transition sets {setting} to {value}, and one build has one toolchain"
                    )),
                )?;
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
    linkopts.extend(cx.words("linkopts", Mode::BUILD)?);
    cc.linkopts = with_paths(cx, &linkopts);
    // Bazel lets a linker option be the label of a linker script in `deps`.
    for word in cc.linkopts.iter_mut() {
        let label = word
            .value
            .as_text()
            .and_then(|text| cx.analyzer.loader.label(text, &cx.package.id).ok());
        if let Some(file) = label.and_then(|label| {
            cc.linker_inputs.values().find(|file| file.location.path == label.path())
        }) {
            word.value = Word(vec![Piece::Path(file.location.clone())]);
        }
    }
    complete(cx, features, cc)
}

/// Gives the sources that a Starlark rule compiles what every compilation gets.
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
    // One list serves all of a target's assembly, and Bazel has another for what is not preprocessed.
    let has = |kinds: &[&str]| cc.srcs.values().any(|file| kinds.contains(&file.extension()));
    if has(&["s", "asm"]) && own.plain_assembly != own.before.assembly {
        if has(&["S"]) {
            return Err(cx.gap(
                "its toolchain has other options for .s files than for .S files, and it has both",
            ));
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

/// Under the feature `external_include_paths`, the roots of other repositories are system folders.
fn system_roots(cx: &Context, when: &Condition, cc: &mut Cc) {
    let repo = &cx.package.id.repo;
    if when.is_never() || repo.is_main() {
        return;
    }
    let generated = cx.out.has_generated_headers.then(|| Root::Bin(cx.id().variant.clone()));
    for root in [Root::Source].into_iter().chain(generated) {
        let folder = ExecPath { root, repo: repo.clone(), path: RelPath::default() };
        cc.includes.push(when.clone(), Include { kind: IncludeKind::System, folder });
    }
}

pub(crate) fn with_paths(cx: &Context, words: &List<String>) -> List<Word> {
    if words.is_empty() {
        return List::new();
    }
    let has_path = words.values().any(|word| word.trim_start_matches('/').contains(['/', '.']));
    let known = if has_path { cx.expander.known_files() } else { Vec::new() };
    cx.analyzer.with_paths(
        words,
        &cx.id().variant,
        known.into_iter().map(|file| (file.exec_text(), file.location)).collect(),
    )
}

fn defines(cx: &mut Context, attr: &str) -> Analysis<List<String>> {
    let mut defines = List::new();
    for Guarded { when, value } in cx.expanded(attr, Mode::BUILD)? {
        match split(&value).as_deref() {
            Ok([define]) => defines.push(when, define.clone()),
            Ok(_) => cx.fail(
                &when,
                cx.error(format!("each of '{attr}' must be one shell word, and '{value}' is not"))
                    .into(),
            )?,
            Err(problem) => {
                cx.fail(&when, cx.error(format!("in '{attr}': {problem} in {value}")).into())?
            }
        }
    }
    Ok(defines.distinct())
}

/// Bazel tells the users of its runfiles library which repository they are in.
pub(crate) fn name_repository(cx: &Context, when: &Condition, dep: &Dep, cc: &mut Cc) {
    let label = dep.label();
    if matches!(
        (label.repo().name(), label.package.path.as_str()),
        ("bazel_tools", "tools/cpp/runfiles") | ("rules_cc", "cc/runfiles")
    ) {
        cc.local_defines.push(
            when.clone(),
            format!("BAZEL_CURRENT_REPOSITORY=\"{}\"", cx.package.id.repo.canonical()),
        );
    }
}

pub(crate) fn includes(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let package = cx.package.id.clone();
    for Guarded { when, value } in cx.expanded("includes", Mode::BUILD)? {
        match package.path.join(&value) {
            Some(path) => {
                // The generated twin of the folder matters only if a header could be in it.
                let generated =
                    cx.out.has_generated_headers.then(|| Root::Bin(cx.id().variant.clone()));
                for root in [Root::Source].into_iter().chain(generated) {
                    let folder = ExecPath { root, repo: package.repo.clone(), path: path.clone() };
                    cc.includes.push(when.clone(), Include { kind: IncludeKind::System, folder });
                }
            }
            // Bazel only warns of an absolute path, and leaves it out.
            None if value.starts_with('/') => {}
            None if package.repo.is_main() => cx.fail(
                &when,
                cx.error(format!("the include path '{value}' leads out of the workspace")).into(),
            )?,
            None => cx.fail(
                &when,
                cx.gap(format!("the include path '{value}' leads out of its repository")),
            )?,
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
        let folder = strip
            .value
            .strip_prefix('/')
            .map_or_else(|| package.path.join(&strip.value), RelPath::new);
        let Some((strip, prefix)) = folder.zip(RelPath::new(&prefix.value)) else {
            cx.fail(
                &when,
                cx.error("include_prefix and strip_include_prefix must stay inside the repository")
                    .into(),
            )?;
            continue;
        };
        let paths = VirtualIncludes { strip, prefix };
        if let Some(outside) =
            library.cc.hdrs.iter().find(|header| paths.path_of(&header.value).is_none())
        {
            let error = cx.error(format!(
                "the header {} is not below '{}', the prefix to strip",
                outside.value.exec_path(),
                paths.strip
            ));
            cx.fail(&when.and(&outside.when), error.into())?;
        }
        if paths.prefix.is_empty() && (has_glob || has_only_headers(cx, library, &paths.strip)) {
            library.cc.includes.push(
                when,
                Include {
                    kind: IncludeKind::Plain,
                    folder: ExecPath::source(package.repo.clone(), paths.strip),
                },
            );
        } else if has_glob {
            cx.fail(
                &when,
                cx.gap("include_prefix needs the headers' names, which only the archive has"),
            )?;
        } else if !library.cc.hdrs.is_empty() {
            library.virtual_includes.push(when, paths);
        }
    }
    Ok(())
}

/// Whether `folder` holds exactly the library's headers, so that it can be searched as it is.
fn has_only_headers(cx: &Context, library: &CcLibrary, folder: &RelPath) -> bool {
    let (loader, repo, hdrs) = (cx.analyzer.loader, &cx.package.id.repo, &library.cc.hdrs);
    let is_plain = |header: &Guarded<unbazel_ir::File>| {
        header.when.is_always()
            && header.value.owner.is_none()
            && header.value.location.repo == *repo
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

/// Where a program's libraries are linked statically, after `--dynamic_mode`.
pub(crate) fn linkstatic(cx: &mut Context) -> Analysis<Condition> {
    let modes = cx.expander.reader.option("dynamic_mode");
    let is = |mode: &str| modes.filter_map(|it| (it.to_string() == mode).then_some(())).when_any();
    Ok(cx.is_true("linkstatic")?.or(&is("off")).and(&!is("fully")))
}
