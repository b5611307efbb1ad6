//! Compiler and linker words, spelled so that CMake passes on each of them, unchanged and in order.

use unbazel_ir::{Condition, FastMap, List};

use crate::conditions::runs;
use crate::syntax::Arg;

/// Options whose value is the next word, even if that begins with a dash.
const TAKES_ANY_WORD: [&str; 7] =
    ["-Xptxas", "-Xlinker", "-Xclang", "-Xassembler", "-Xpreprocessor", "-Xcompiler", "-mllvm"];

fn is_plain(text: &str) -> bool {
    text.chars().all(is_plain_char)
}

fn is_plain_char(c: char) -> bool {
    c.is_alphanumeric() || "_-+=./:,@%".contains(c)
}

fn bracket_balance(word: &Arg) -> isize {
    let chars = word.texts().flat_map(str::chars);
    chars.map(|c| isize::from(c == '[') - isize::from(c == ']')).sum()
}

/// Whether `target_compile_definitions` passes `define` on as it is.
pub fn is_simple_define(define: &str) -> bool {
    let (name, value) = define.split_once('=').unwrap_or((define, ""));
    let is_redirection = value.contains(['<', '>', '|', '&']) && value.len() <= "2>&1".len();
    !name.is_empty()
        && !is_redirection
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !define.contains(['#', '$', ';', '[', ']', '\\', '\n', '\r'])
}

/// Text as one element of a list that may hold generator expressions.
fn element(text: &str, in_expression: bool) -> Arg {
    let text = if in_expression { text.replace('>', "\0") } else { text.to_owned() };
    text.replace("$<", "$<1:$><").replace('\0', "$<ANGLE-R>").replace(';', "\\;").into()
}

/// Words as a line for a shell. A lone bracket would join the line to the next element of its list,
/// so the search option `filler` for a folder that does not exist balances it.
fn shell_line(words: &[Arg], filler: &str) -> Arg {
    let mut line = Arg::default();
    for (index, word) in words.iter().enumerate() {
        line = line.then(if index == 0 { "" } else { " " });
        if *word != Arg::default() && !word.has_variable() && word.texts().all(is_plain) {
            line = line.then(word.clone());
            continue;
        }
        let escape = |text: &str| {
            let special = ['\\', '"', '$', '`'].into_iter();
            special.fold(text.to_owned(), |text, c| text.replace(c, &format!("\\{c}"))).into()
        };
        // The quotes open as late as they can, so that an option still begins with its dash.
        let text = word.start();
        let plain = text.find(|c| !is_plain_char(c)).unwrap_or(text.len());
        let rest = word.without_start(plain).map_text(escape);
        line = line.then(&text[..plain]).then("\"").then(rest).then("\"");
    }
    match bracket_balance(&line) {
        0 => line,
        open => {
            let brackets = if open > 0 { "]" } else { "[" }.repeat(open.unsigned_abs());
            line.then(format!(" \"{filler}{brackets}\""))
        }
    }
}

/// Splits words into options, each with the words that are its values.
fn options(words: Vec<Arg>) -> Vec<Vec<Arg>> {
    let mut options: Vec<Vec<Arg>> = Vec::new();
    for word in words {
        let is_value = |option: &[Arg]| match option {
            [only] if TAKES_ANY_WORD.contains(&only.start()) => true,
            [only] if only.start().starts_with('/') => false,
            _ => !word.start().starts_with('-'),
        };
        match options.last_mut() {
            Some(option) if is_value(option) => option.push(word),
            _ => options.push(vec![word]),
        }
    }
    options
}

/// Spells the options of one target. CMake drops an option that it has seen before, so a repeat
/// becomes a `SHELL:` group with as many blanks after it as make it differ.
#[derive(Default)]
pub struct CompileOptions {
    seen: FastMap<Vec<Arg>, Vec<Condition>>,
}

impl CompileOptions {
    /// `language` limits the words to sources of that language.
    pub fn spell(&mut self, words: &List<Arg>, language: Option<&str>) -> List<Arg> {
        let mut spelled = List::new();
        for (when, run) in runs(words) {
            for option in options(run) {
                let repeats = self.count(&option, &when);
                let text = match option.as_slice() {
                    [word] if repeats == 0 && is_safe_alone(word) => word.clone(),
                    _ => {
                        let is_group = option.len() > 1 || !is_safe_alone(&option[0]);
                        let blanks = " ".repeat(if is_group { repeats } else { repeats - 1 });
                        Arg::from("SHELL:").then(shell_line(&option, "-I")).then(blanks)
                    }
                };
                let text = text.map_text(|text| element(text, language.is_some()));
                let limit = |name| Arg::from(format!("$<$<COMPILE_LANGUAGE:{name}>:"));
                let text = language.map_or(text.clone(), |name| limit(name).then(text).then(">"));
                spelled.push(when.clone(), text);
            }
        }
        spelled
    }

    /// The first spelling of `option` that is not in use where `when` holds.
    fn count(&mut self, option: &[Arg], when: &Condition) -> usize {
        let uses = self.seen.entry(option.to_vec()).or_default();
        let free = uses.iter().position(|other| other.excludes(when)).unwrap_or(uses.len());
        match uses.get_mut(free) {
            Some(other) => *other = other.or(when),
            None => uses.push(when.clone()),
        }
        free
    }
}

/// Words for the sources of one language, as a `SHELL:` group for each run. The items survive a variable, and
/// begin with blanks that make them differ from all others, since CMake would drop a repeat.
pub fn groups(words: &List<Arg>, language: &str) -> List<Arg> {
    let mut seen = CompileOptions::default();
    let group = |(when, run): (Condition, Vec<Arg>)| {
        let start = format!("SHELL:  {}", " ".repeat(seen.count(&run, &when)));
        let lasting = |text: &str| element(text, true).replace(";", &"$<SEMICOLON>".into());
        let line = Arg::from(start).then(shell_line(&run, "-I").map_text(lasting));
        (when, line.inside(format!("$<COMPILE_LANGUAGE:{language}>")))
    };
    runs(words).map(group).collect()
}

/// Whether `set_property()` can make `word` one item of a list, whatever follows it.
pub fn fits_a_list(word: &Arg) -> bool {
    !["", "APPEND", "APPEND_STRING", "PROPERTY"].iter().any(|it| *word == Arg::from(it))
        && bracket_balance(word) == 0
        && !word.texts().any(|it| it.ends_with('\\') || it.contains("\\;"))
}

/// A word that [fits a list](fits_a_list), as an item of a source's `COMPILE_OPTIONS`.
pub fn list_item(word: &Arg, in_expression: bool) -> Arg {
    word.map_text(|text| element(text, in_expression))
}

/// Words for a source's `COMPILE_FLAGS`, which Ninja or Make and then a shell read as they are.
pub fn flags_line(words: &[Arg]) -> Arg {
    let escape = |text: &str| {
        let text = text.replace('>', "\0").replace('$', "$<1:$$>");
        text.replace('\0', "$<ANGLE-R>").into()
    };
    Arg::from(" ").then(shell_line(words, "-I").map_text(escape))
}

fn is_safe_alone(word: &Arg) -> bool {
    word.start().starts_with(['-', '/', '@'])
        && bracket_balance(word) == 0
        && !word.texts().any(|text| text.contains(['\\', ';']))
}

/// Whether `word` is an option in the style of Microsoft's linker, which CMake takes for a path.
pub fn is_slash_option(word: &Arg) -> bool {
    let name = word.start().strip_prefix('/').and_then(|rest| rest.split(':').next());
    name.is_some_and(|name| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric()))
}

/// Whether a linker option only names a library, and so does not depend on its neighbours.
pub fn is_library_option(word: &str) -> bool {
    is_plain(word) && (word.len() > 2 && word.starts_with("-l") || word == "-pthread")
}

/// Items for `target_link_libraries`. CMake merges and reorders the items of different targets, so
/// words that may depend on their neighbours stay together in one.
pub fn link_items(words: &List<Arg>) -> List<Arg> {
    let stands_alone = |word: &Arg| !word.has_variable() && is_library_option(word.start());
    let mut items = List::new();
    for (when, mut run) in alternatives(words).unwrap_or_else(|| runs(words).collect()) {
        // CMake passes on unchanged only what begins with a dash. What comes before is a file.
        let files = run.iter().take_while(|word| !word.start().starts_with(['-', '@'])).count();
        let mut options = run.split_off(files);
        if options.first().is_some_and(|word| word.start().starts_with('@')) {
            // This option only silences the compiler, which has nothing to compile here.
            options.insert(0, "-w".into());
        }
        if options.iter().all(stands_alone) {
            run.extend(options);
        } else {
            run.push(shell_line(&options, "-L").map_text(|text| {
                let mut pieces = text.split('$').map(|piece| element(piece, false));
                let first = pieces.next().unwrap_or_default();
                pieces.fold(first, |line, piece| line.then(dollar(&piece)).then(piece))
            }));
        }
        items.extend(run.into_iter().map(|item| (when.clone(), item)));
    }
    items
}

/// All the words of each configuration, if a `select()` comes between an option that changes how later
/// files are linked and the option that undoes it. `None` if not, or if there would be too many lists.
fn alternatives(words: &List<Arg>) -> Option<Vec<(Condition, Vec<Arg>)>> {
    const POSITIONAL: [&str; 6] =
        ["whole-archive", "-group", "-Bstatic", "-Bdynamic", "as-needed", "-state"];
    const MAX_ALTERNATIVES: usize = 8;
    words.values().find(|word| POSITIONAL.iter().any(|it| word.start().contains(it)))?;
    let mut all = vec![(Condition::ALWAYS, Vec::new())];
    for (when, run) in runs(words) {
        let split = |(so_far, words): (Condition, Vec<Arg>)| {
            [(so_far.and(&when), [&words[..], &run].concat()), (so_far.and(&!&when), words)]
        };
        let halves =
            all.into_iter().flat_map(split).map(|(when, words)| (when.simplified(), words));
        all = halves.filter(|(when, _)| !when.is_never()).collect();
        (all.len() <= MAX_ALTERNATIVES).then_some(())?;
    }
    Some(all)
}

/// A dollar sign in a link item, before `next`.
fn dollar(next: &Arg) -> Arg {
    let dollar = Arg::variable("UNBAZEL_DOLLAR");
    if next.start().starts_with('<') { dollar.then("\"\"") } else { dollar }
}
