//! The edition, flags and variables that rustc gets.

use std::collections::BTreeMap;

use unbazel_config::Definition;
use unbazel_ir::{
    Condition, File, Guarded, List, PackageId, Piece, RelPath, Repo, RustCrate, Setting, Word,
};
use unbazel_loading::{Data, Loader};

use crate::engine::{Analysis, Analyzer, Context, ListExt, Mode};

/// Marks a path that rules_rust makes absolute. No attribute contains this character.
const MARK: char = '\0';

pub(super) fn read_all(cx: &mut Context, rust: &mut RustCrate) -> Analysis<()> {
    for Guarded { when, value: file } in cx.files("rustc_env_files")? {
        let Some(text) = read(cx, &file) else {
            let reason = "unbazel cannot read a file of 'rustc_env_files' that the build makes";
            cx.gap_when(&when, reason)?;
            continue;
        };
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            rust.rustc_env.push(when.clone(), (name.to_owned(), Word::text(value)));
        }
    }
    // The runfiles crate reads this variable, and takes the main repository if it is unset.
    let is_runfiles = |id: &unbazel_ir::TargetId| id.label.package.path.as_str() == "rust/runfiles";
    let repo = cx.rule.label.repo();
    if !repo.is_main() && rust.deps.values().any(|dep| is_runfiles(&dep.target)) {
        let variable = ("REPOSITORY_NAME".to_owned(), Word::text(repo.canonical()));
        rust.rustc_env.push(Condition::ALWAYS, variable);
    }
    rust.rustc_env.extend(variables(cx, "rustc_env")?);
    // In a stamped crate, a `{KEY}` in a value stands for a part of the workspace status.
    let has_key = |word: &Word| word.as_text().is_some_and(|text| text.contains('{'));
    if rust.rustc_env.values().any(|(_, value)| has_key(value)) {
        let values = cx.items("stamp")?.filter_map(|it| it.as_int());
        let is = |wanted| values.when_has(|it| *it == wanted);
        // A program follows `--stamp` unless it says otherwise.
        let is_program = Condition::constant(cx.rule.class.executable && !cx.rule.is_test());
        let follows = is(-1).or(&is_program.and(&!values.when_any()));
        let asked = cx.expander.reader.option("stamp").when_has(|it| it.to_string() == "true");
        let stamped = is(1).or(&follows.and(&asked));
        if !stamped.is_never() {
            cx.gap_when(&stamped, "unbazel cannot stamp the variables of a crate")?;
        }
    }
    for Guarded { when, value } in cx.strings("rustc_flags")? {
        rust.rustc_flags.extend(words(cx, "rustc_flags", &when, &value)?);
    }
    // A pattern is the start of the crate's label, or of the path of its root.
    let (label, root) = (&cx.rule.label, rust.root.exec_text());
    let label = format!("{}:{}", label.package, label.name);
    for Guarded { when, value } in default_values(cx.analyzer, "per_crate_rustc_flag") {
        let Some((pattern, flag)) = value.split_once('@').filter(|it| !it.1.is_empty()) else {
            return Err(cx.error(format!("per_crate_rustc_flag takes PREFIX@FLAG, not '{value}'")));
        };
        if rust.script().is_none() && (label.starts_with(pattern) || root.starts_with(pattern)) {
            rust.rustc_flags.push(when, Word::text(flag));
        }
    }
    // A file that a flag or variable names is a compile input, even if it is only in `data`.
    let known = cx.expander.known_files();
    let values = rust.rustc_env.iter().map(|entry| (&entry.when, &entry.value.1));
    for (when, word) in values.chain(rust.rustc_flags.iter().map(|flag| (&flag.when, &flag.value)))
    {
        for piece in &word.0 {
            let file =
                known.iter().find(|it| matches!(piece, Piece::Path(path) if *path == it.location));
            rust.compile_data.extend(file.map(|file| (when.clone(), file.clone())));
        }
    }
    Ok(())
}

pub(super) fn variables(cx: &mut Context, attr: &str) -> Analysis<List<(String, Word)>> {
    let mut variables = List::new();
    for Guarded { when, value: (name, value) } in cx.entries(attr)? {
        variables.extend(words(cx, attr, &when, &value)?.map(|word| (name.clone(), word.clone())));
    }
    Ok(variables)
}

/// The alternatives of a text, in which `$(execpath)` and `$(location)` give absolute paths.
fn words(cx: &mut Context, attr: &str, when: &Condition, text: &str) -> Analysis<List<Word>> {
    let mut marked = text.replace("$${pwd}/$(", "$(");
    for function in ["$(execpath", "$(location"] {
        marked = marked.replace(function, &format!("{MARK}{function}"));
    }
    let texts = cx.expand_whole(attr, when, &marked, Mode::BUILD)?;
    let known = if marked.contains(MARK) { cx.expander.known_files() } else { Vec::new() };
    Ok(texts.map(|text| with_paths(text, &known)))
}

fn with_paths(text: &str, known: &[File]) -> Word {
    let leading_path = |text: &'_ str| {
        let spellings = |file: &File| {
            let path = file.exec_path();
            [format!("{path}"), format!("./{path}"), format!("'{path}'")]
                .map(|spelling| (spelling, file.location.clone()))
        };
        let found = known.iter().flat_map(spellings).filter(|(it, _)| text.starts_with(it));
        found.max_by_key(|(spelling, _)| spelling.len())
    };
    let mut pieces = Vec::new();
    for (index, mut rest) in text.split(MARK).enumerate() {
        // The plural forms put a space between paths.
        let mut separator = (index > 0).then_some("");
        while let Some(before) = separator
            && let Some((spelling, path)) = rest.strip_prefix(before).and_then(leading_path)
        {
            pieces.extend([Piece::Text(before.to_owned()), Piece::Path(path)]);
            rest = &rest[before.len() + spelling.len()..];
            separator = Some(" ");
        }
        pieces.push(Piece::Text(rest.to_owned()));
    }
    pieces.retain(|piece| *piece != Piece::Text(String::new()));
    if pieces.is_empty() { Word::text("") } else { Word(pieces) }
}

/// The text of a source file, if it can be read now.
pub(super) fn read(cx: &Context, file: &File) -> Option<String> {
    read_with(cx.analyzer.loader, file)
}

pub(super) fn read_with(loader: &Loader, file: &File) -> Option<String> {
    let files = loader.repo_files(&file.location.repo).ok().filter(|_| file.owner.is_none())?;
    String::from_utf8(files.read(&file.location.path).ok()?).ok()
}

/// The tags of the root module that declare a Rust toolchain, of rules_rust or of rules_rs.
pub(super) fn toolchain_tags(loader: &Loader) -> Vec<BTreeMap<String, Data>> {
    let tags = [("rust", "toolchain"), ("toolchains", "toolchain"), ("rust", "repository_set")];
    tags.iter().flat_map(|(extension, tag)| loader.repositories.root_tags(extension, tag)).collect()
}

/// What `rust_register_toolchains` in WORKSPACE was given. See rust/repositories.bzl in the prelude.
pub(super) fn registered(loader: &Loader, name: &str) -> Option<String> {
    let file = File::source(Repo::named("rust_default_edition"), RelPath::default().child(name));
    read_with(loader, &file).filter(|text| !text.is_empty())
}

/// The edition of the toolchain that the workspace declares.
pub(super) fn default_edition(cx: &Context) -> String {
    let loader = cx.analyzer.loader;
    let edition = match loader.repositories.is_bzlmod() {
        true => toolchain_tags(loader)
            .iter()
            .find_map(|tag| Some(tag.get("edition")?.as_str()?.to_owned())),
        false => registered(loader, "edition"),
    };
    edition.unwrap_or_else(|| "2021".to_owned())
}

/// What the toolchain and `.bazelrc` give every crate.
pub(crate) fn extra_rustc_flags(analyzer: &Analyzer) -> List<String> {
    let toolchains = analyzer.loader.repositories.root_tags("rust", "toolchain");
    let own =
        toolchains.iter().filter_map(|tag| tag.get("extra_rustc_flags")).flat_map(Data::items);
    let mut flags = List::always(own.filter_map(Data::as_str).map(str::to_owned));
    flags.extend(default_values(analyzer, "extra_rustc_flags"));
    flags.extend(default_values(analyzer, "extra_rustc_flag"));
    flags
}

/// The variables that `.bazelrc` gives rustc on every platform.
pub(crate) fn extra_rustc_env(analyzer: &Analyzer) -> Vec<(String, String)> {
    let mut entries = analyzer.settings.baseline("action_env");
    // Whoever runs the generated build chooses these variables.
    let chosen = ["BAZEL_", "CC=", "CXX=", "LD_LIBRARY_PATH=", "PATH="];
    entries.retain(|entry| !chosen.iter().any(|it| entry.value.starts_with(it)));
    entries.extend(default_values(analyzer, "extra_rustc_env"));
    let entries = entries.iter().filter(|entry| entry.when.is_always());
    let pairs = entries.filter_map(|it| it.value.split_once('=')).filter(|it| !it.0.is_empty());
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The items that `.bazelrc` gives one of rules_rust's settings.
pub(super) fn default_values(analyzer: &Analyzer, name: &str) -> List<String> {
    let path = RelPath::default().child("rust/settings");
    let label = PackageId { repo: Repo::named("rules_rust"), path }.label(name);
    let mut items = List::new();
    if !analyzer.settings.is_mentioned(&Setting::Flag(label.clone())) {
        return items;
    }
    let definition = Definition::of_label(analyzer.loader, &label).ok();
    let declared = definition.and_then(|it| analyzer.settings.declare(analyzer.loader, it).ok());
    let mut open = Condition::ALWAYS;
    // Each value is a whole list, and the last one whose condition holds wins.
    for value in declared.iter().flat_map(|declared| declared.default.iter().rev()) {
        let own = List::always(value.value.items().iter().cloned());
        items.extend_when(&open.and(&value.when).simplified(), &own);
        open = open.and(&!&value.when);
    }
    items
}
