//! The edition, flags and variables that rustc gets.

use unbazel_ir::{
    Condition, File, Guarded, List, PackageId, Piece, RelPath, Repo, RustCrate, Word,
};

use crate::analysis::analyzer::Analyzer;
use crate::analysis::config::Definition;
use crate::analysis::context::Context;
use crate::analysis::expand::Mode;
use crate::analysis::node::Analysis;

/// Stands before a path that rules_rust makes absolute. No attribute has it.
const MARK: char = '\0';

pub(super) fn read_all(cx: &mut Context, rust: &mut RustCrate) -> Analysis<()> {
    for Guarded { when, value: file } in cx.files("rustc_env_files")? {
        let Some(text) = read(cx, &file) else {
            cx.fail(
                &when,
                cx.gap("unbazel cannot read a file of 'rustc_env_files' that the build makes"),
            )?;
            continue;
        };
        let entries = text.lines().filter_map(|line| line.split_once('='));
        rust.rustc_env.extend(
            entries.map(|(name, value)| (when.clone(), (name.to_owned(), Word::text(value)))),
        );
    }
    rust.rustc_env.extend(variables(cx, "rustc_env")?);
    // Under `stamp = 1`, a `{KEY}` in a value stands for a part of the workspace status.
    let has_key = |word: &Word| word.as_text().is_some_and(|text| text.contains('{'));
    if rust.rustc_env.values().any(|(_, value)| has_key(value)) {
        let stamped = cx.items("stamp")?.filter_map(|it| (it.as_int() == Some(1)).then_some(()));
        if !stamped.is_empty() {
            cx.fail(&stamped.when_any(), cx.gap("unbazel cannot stamp the variables of a crate"))?;
        }
    }
    for Guarded { when, value } in cx.strings("rustc_flags")? {
        rust.rustc_flags.extend(words(cx, "rustc_flags", &when, &value)?);
    }
    // What they name must be there when the crate is compiled, even if it is only in `data`.
    let known = cx.expander.known_files();
    let values = rust.rustc_env.iter().map(|entry| (&entry.when, &entry.value.1));
    for (when, word) in values.chain(rust.rustc_flags.iter().map(|flag| (&flag.when, &flag.value)))
    {
        for piece in &word.0 {
            let file = known
                .iter()
                .find(|file| matches!(piece, Piece::Path(path) if *path == file.location));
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
        known
            .iter()
            .flat_map(spellings)
            .filter(|(spelling, _)| text.starts_with(spelling))
            .max_by_key(|found| found.0.len())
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

/// The text of a source file, if it is at hand.
pub(super) fn read(cx: &Context, file: &File) -> Option<String> {
    let workspace = cx.analyzer.workspace;
    let files = workspace.repo_files(&file.location.repo).ok().filter(|_| file.owner.is_none())?;
    String::from_utf8(files.read(workspace, &file.location.path).ok()?).ok()
}

/// The edition of the toolchain that the workspace declares.
pub(super) fn default_edition(cx: &Context) -> String {
    let repositories = &cx.analyzer.workspace.repositories;
    // See rust/repositories.bzl in the prelude.
    let registered =
        File::source(Repo::named("rust_default_edition"), RelPath::default().child("edition"));
    let edition = match repositories.is_bzlmod() {
        true => repositories.root_tag("rust", "toolchain", "edition"),
        false => read(cx, &registered),
    };
    edition.unwrap_or_else(|| "2021".to_owned())
}

/// What `.bazelrc` gives every crate.
pub(crate) fn extra_rustc_flags(analyzer: &Analyzer) -> List<String> {
    let (workspace, repo) = (analyzer.workspace, Repo::named("rules_rust"));
    let settings = PackageId { repo, path: RelPath::default().child("rust/settings") };
    let default = |name: &str| {
        let package = workspace.load_package(&settings).ok()?;
        analyzer.settings.declare(workspace, Definition::of_rule(package.rules.get(name)?)?).ok()
    };
    let mut flags = List::new();
    for declared in ["extra_rustc_flags", "extra_rustc_flag"].into_iter().filter_map(default) {
        for value in &declared.default {
            flags.extend_when(&value.when, &List::always(value.value.items().iter().cloned()));
        }
    }
    flags
}
