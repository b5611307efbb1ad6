//! Keeps the CMake variables that people's text uses.
//!
//! An ejected file, or a line below an end mark, can name a shared list of options, a condition or
//! an option. Such a variable is generated only while generated text needs it, and CMake takes an
//! undefined one for empty. So when it goes, its last definition is copied into the text that uses it.

mod spares;

use std::cell::RefCell;
use std::collections::BTreeSet;

use unbazel_cmake::migration;
use unbazel_ir::{Code, Diagnostic, RelPath, Spare};
use unbazel_sync::{Insertion, Output, OwnText, Plan};

use spares::Handed;

/// The files that define variables for all packages, in the order in which CMake reads them.
const SHARED: [&str; 3] = [
    "unbazel-cmake/options.cmake",
    "unbazel-cmake/conditions.cmake",
    "unbazel-cmake/toolchain.cmake",
];

/// A paragraph of a shared file, with those of its variables that are no longer generated.
struct Definition {
    text: String,
    names: BTreeSet<String>,
}

/// Adds the copies to a plan that has the CMake `output`.
pub fn hand_over(plan: &mut Plan, output: &Output, spares: &[Spare]) -> Result<(), Diagnostic> {
    let (mut old, mut new) = (String::new(), String::new());
    for path in SHARED {
        old += &(plan.last_generated(output, path)? + "\n\n");
        let file = output.files.get(&RelPath::default().child(path));
        new += &String::from_utf8_lossy(file.map_or(&[], |file| &file.contents));
    }
    let kept = defined(&new);
    let definition = |text: String| {
        let names: BTreeSet<_> =
            defined(&text).difference(&kept).map(|it| (*it).to_owned()).collect();
        (!names.is_empty()).then_some(Definition { text, names })
    };
    let gone: Vec<Definition> = paragraphs(&old).into_iter().filter_map(definition).collect();
    let handed = Handed::new(plan, output, spares)?;
    if gone.is_empty() && !plan.has_ejected() && !handed.has_lost_any {
        return Ok(());
    }
    let theirs = RefCell::new(BTreeSet::new());
    plan.amend(output, |_, _, _, text| {
        theirs.borrow_mut().extend(assigned(text).into_iter().map(str::to_owned));
        Ok(None)
    })?;
    let theirs = theirs.into_inner();
    plan.amend(output, |path, shown, kind, text| {
        // After a git merge, the generated text on disk may have lost the definition already.

        let is_defined = |name: &str| {
            kept.contains(name)
                || theirs.contains(name)
                || gone.iter().any(|it| it.names.contains(name))
        };
        if let Some(name) = lists_in(text, kind).find(|name| !is_defined(name)) {
            let message =
                format!("your text in {shown} uses {name}, which nothing defines any more");
            let help = format!("set it there, or use a list that {} has now", SHARED[2]);
            return Err(Diagnostic::error(Code::EditedOutput, message).with_help(help));
        }
        // CMake reads the head of the root file before any shared one.
        if kind == OwnText::Head && **path == *"CMakeLists.txt" {
            return Ok(None);
        }
        let copies = copies(&gone, path, shown, kind, text)?;
        let lines = handed.lines(path, shown, kind, &[&copies, text].concat())?;
        let respellings = if handed.is_version_1 { migration::RESPELLINGS } else { &[] };
        Ok(Some(Insertion {
            offset: offset_in(text),
            lines: lines.definitions + &copies + &lines.commands,
            respellings,
        }))
    })
}

/// The variables in `text` that are named as generated lists of options are, and are used as those are.
fn lists_in(text: &str, kind: OwnText) -> impl Iterator<Item = &str> {
    let is_digest = |end: &str| end.len() == 6 && end.chars().all(|c| c.is_ascii_hexdigit());
    let is_generated = move |name: &str| {
        let mut ends =
            ["_COPTS_", "_LINKOPTS_"].into_iter().filter_map(|it| Some(name.split_once(it)?.1));
        ends.any(|end| end.starts_with("LIKE_") || end.rsplit('_').next().is_some_and(is_digest))
    };
    // A Starlark constant keeps its own name, so only the text that was once generated shows that it is one.
    let is_constant = move |name: &str| {
        kind == OwnText::Whole && name.ends_with("OPTS") && text.contains(&format!("${{{name}}}"))
    };
    words(text).into_iter().filter(move |name| is_generated(name) || is_constant(name))
}

/// The definitions in `gone` that `text` needs.
fn copies(
    gone: &[Definition],
    path: &RelPath,
    shown: &str,
    kind: OwnText,
    text: &str,
) -> Result<String, Diagnostic> {
    // A definition needs only earlier ones, so one pass from the end finds them all.
    let (mut used, mut copies) = (words(text), Vec::new());
    for definition in gone.iter().rev() {
        let Some(name) = definition.names.iter().find(|name| used.contains(name.as_str())) else {
            continue;
        };
        let heading = heading(definition);
        if text.contains(&heading) {
            continue;
        }
        // Text here can change a variable for the generated targets, and a copy cannot keep that.
        let reaches_targets = kind == OwnText::Head || SHARED.contains(&path.as_str());
        if reaches_targets && !is_option(&definition.text) && assigned(text).contains(name.as_str())
        {
            let message =
                format!("your text in {shown} changes {name}, which is no longer generated");
            let help = "make that change in the Bazel files, or to the targets themselves";
            return Err(Diagnostic::error(Code::EditedOutput, message).with_help(help.to_owned()));
        }
        used.extend(words(&definition.text));
        copies.push(format!("{heading}\n{}\n\n", definition.text));
    }
    copies.reverse();
    Ok(copies.concat())
}

fn heading(definition: &Definition) -> String {
    let names = Vec::from_iter(definition.names.iter().map(String::as_str)).join(" and ");
    format!("# unbazel no longer generates {names}, which the text below uses.")
}

/// Where to insert copies: below the includes of the shared files, or else below a leading comment.
fn offset_in(text: &str) -> usize {
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end, line.trim()))
    });
    let is_include =
        |line: &str| line.starts_with("include(") && SHARED.iter().any(|it| line.contains(it));
    let includes = lines.clone().filter(|(_, line)| is_include(line));
    // A bracket comment can go on past a blank line.
    let is_heading =
        |line: &str| line.is_empty() || line.starts_with('#') && !line.starts_with("#[");
    let heading =
        lines.take_while(|(_, line)| is_heading(line)).filter(|(_, line)| line.is_empty());
    includes.last().or_else(|| heading.last()).map_or(0, |(end, _)| end)
}

/// The pieces between blank lines, with each `if` block whole.
fn paragraphs(text: &str) -> Vec<String> {
    let (mut paragraphs, mut lines, mut depth) = (Vec::new(), Vec::new(), 0);
    for line in text.lines() {
        let opens = |command| i32::from(line.trim_start().starts_with(command));
        depth += opens("if(") - opens("endif(");
        if !line.is_empty() || depth > 0 {
            lines.push(line);
        } else if !lines.is_empty() {
            paragraphs.push(std::mem::take(&mut lines).join("\n"));
        }
    }
    paragraphs
}

fn is_option(definition: &str) -> bool {
    definition.contains("option(") || words(definition).contains("CACHE")
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The words of all lines but comments.
fn words(text: &str) -> BTreeSet<&str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    code.flat_map(|line| line.split(|c| !is_in_name(c))).collect()
}

/// The project's variables that generated text defines. Those in lower case are its temporaries.
fn defined(text: &str) -> BTreeSet<&str> {
    let is_ours = |name: &&str| !name.starts_with("CMAKE_") && name.contains(char::is_uppercase);
    assigned(text).into_iter().filter(is_ours).collect()
}

/// The variables that `text` sets or changes.
fn assigned(text: &str) -> BTreeSet<&str> {
    let calls = text.match_indices('(').filter_map(|(at, _)| {
        let before = text[..at].trim_end();
        let command = &before[before.trim_end_matches(is_in_name).len()..];
        let position = match command.to_ascii_lowercase().as_str() {
            "set" | "option" | "unset" => 0,
            "list" | "string" => 1,
            _ => return None,
        };
        let argument = text[at + 1..].split_whitespace().nth(position)?;
        argument.split(|c| !is_in_name(c)).next().filter(|name| !name.is_empty())
    });
    calls.collect()
}
