//! `--per_file_copt=[+-]REGEX[,[+-]REGEX]...@OPTION[,OPTION]...`

use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use parking_lot::Mutex;
use unbazel_ir::{Cc, FastMap, File, Guarded, Label, List};

use super::options::with_paths;
use crate::engine::{Analysis, Context, Dep};

/// Gives each source the options whose filter matches its path, or the label that stands for it in
/// `srcs`. A source that a Starlark rule compiles has that rule's label.
pub(crate) fn read(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    for Guarded { when, value } in cx.expander.reader.option("per_file_copt") {
        for entry in value.items() {
            if cc.srcs.is_empty() && cc.src_globs.is_empty() {
                break;
            }
            let (filter, options) = entry.split_once('@').unwrap_or((entry, ""));
            let options = List::always(split(options).iter().map(|it| it.replace("\\,", ",")));
            let options = with_paths(cx, &options);
            let mut patterns = Vec::new();
            for pattern in split(filter) {
                let is_wanted = !pattern.starts_with('-');
                let Some(regex) = compiled(pattern.strip_prefix(['-', '+']).unwrap_or(pattern))
                else {
                    let reason = format!("unbazel cannot read '{pattern}' of --per_file_copt");
                    return cx.gap_when(&when, reason);
                };
                patterns.push((is_wanted, regex));
            }
            let finds = |text: &str, sign| {
                patterns.iter().any(|(own, it)| *own == sign && it.is_match(text).unwrap_or(false))
            };
            let takes_all = patterns.iter().all(|(is_wanted, _)| !is_wanted);
            let matches = |text: &str| !finds(text, false) && (takes_all || finds(text, true));
            let listed =
                if cx.rule.class.starlark().is_none() { cx.deps("srcs")? } else { List::new() };
            let is_chosen = |file: &File| {
                let entry = listed.values().find(|dep| dep.files().values().any(|it| it == file));
                matches(&canonical(entry.map_or(&cx.rule.label, Dep::label)))
                    || matches(&file.exec_text())
            };
            for source in cc.srcs.iter().filter(|it| is_chosen(&it.value)) {
                let own = options.map(|option| (source.value.clone(), option.clone()));
                cc.per_file_copts.extend_when(&when.and(&source.when), &own);
            }
            let has_globs = when.and(&cc.src_globs.when_any());
            if !has_globs.is_never() {
                let reason =
                    "--per_file_copt needs the names of its sources, which only the archive has";
                cx.gap_when(&has_globs, reason)?;
            }
        }
    }
    Ok(())
}

/// Every target asks for the same few patterns, and compiling one takes longer than analysing a target.
fn compiled(pattern: &str) -> Option<Arc<Regex>> {
    static KNOWN: LazyLock<Mutex<FastMap<String, Option<Arc<Regex>>>>> =
        LazyLock::new(Mutex::default);
    KNOWN
        .lock()
        .entry(pattern.to_owned())
        .or_insert_with(|| Regex::new(pattern).ok().map(Arc::new))
        .clone()
}

fn canonical(label: &Label) -> String {
    let at = if label.repo().is_main() { "" } else { "@@" };
    format!("{at}{}//{}:{}", label.repo().canonical(), label.package.path, label.name)
}

/// Splits at the commas that no backslash escapes.
fn split(text: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let pieces = text.split(|c| !std::mem::replace(&mut is_escaped, c == '\\') && c == ',');
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect()
}
