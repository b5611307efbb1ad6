//! A compiler's command line, sorted into macros, include folders and other options.

use std::collections::BTreeMap;

use itertools::Itertools;
use unbazel_ir::{IncludeKind, RelPath};

/// How the families of GCC and MSVC spell a folder to search.
const INCLUDES: [(&str, IncludeKind); 5] = [
    ("-iquote", IncludeKind::Quote),
    ("-isystem", IncludeKind::System),
    ("/external:I", IncludeKind::System),
    ("-I", IncludeKind::Plain),
    ("/I", IncludeKind::Plain),
];

const MACROS: [&str; 4] = ["-D", "-U", "/D", "/U"];

/// The options that say which files a compiler writes and how it reads its source. Each has a value.
const FILE_OPTIONS: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-x"];

/// The options that do not change what a program does, or whether it compiles.
const INERT: &str = "-c -MD -MMD -MP -pipe -m64 -fPIC -fpic -fPIE -fpie -ffunction-sections \
    -fdata-sections -fno-canonical-system-headers -no-canonical-prefixes -fcolor-diagnostics \
    -Wno-builtin-macro-redefined";

/// The same, for options that go on with a value. The assembler's folders stand in for the
/// execution root, in which Bazel runs it.
const INERT_STARTS: [&str; 6] = [
    "-frandom-seed=",
    "-fdiagnostics-color",
    "-ffile-prefix-map=",
    "-fmacro-prefix-map=",
    "-fdebug-prefix-map=",
    "-Wa,-I",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// `-DNAME=VALUE` or `-UNAME`.
    Macro(String),
    Include(IncludeKind, String),
    Option(String),
}

impl Argument {
    pub fn define(definition: &str) -> Self {
        Self::Macro(format!("-D{definition}"))
    }

    pub fn include(kind: IncludeKind, folder: &str) -> Self {
        Self::Include(kind, plain_folder(folder))
    }

    /// The words that [`parse`] would read as this argument.
    pub fn words(self) -> Vec<String> {
        match self {
            Self::Macro(word) | Self::Option(word) => vec![word],
            Self::Include(kind, folder) => {
                let flags = INCLUDES.iter().filter(|(_, other)| *other == kind);
                flags.take(1).map(|(flag, _)| (*flag).to_owned()).chain([folder]).collect()
            }
        }
    }
}

/// Removes `.`, `..` and a final slash from a folder, unless it lies outside the execution root.
pub fn plain_folder(folder: &str) -> String {
    match RelPath::new(folder) {
        Some(path) if path.is_empty() => ".".to_owned(),
        Some(path) => path.to_string(),
        None => folder.to_owned(),
    }
}

pub fn parse(words: impl IntoIterator<Item = String>) -> Vec<Argument> {
    let (mut words, mut arguments) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        // The next word is the assembler's, even if it looks like an include folder or a macro.
        if word == "-Xassembler" {
            arguments.push(Argument::Option(format!("-Wa,{}", words.next().unwrap_or_default())));
            continue;
        }
        let mut value = |flag: &str| match word.strip_prefix(flag)? {
            "" => words.next(),
            joined => Some(joined.to_owned()),
        };
        let include =
            INCLUDES.iter().find_map(|(flag, kind)| Some(Argument::include(*kind, &value(flag)?)));
        let known = include.or_else(|| {
            MACROS
                .iter()
                .find_map(|flag| Some(Argument::Macro(format!("-{}{}", &flag[1..], value(flag)?))))
        });
        arguments.push(known.unwrap_or(Argument::Option(word)));
    }
    arguments
}

/// The macros, sorted by name. Only the order among the definitions of one name matters.
pub fn macros(arguments: &[Argument]) -> Vec<String> {
    let mut macros: Vec<String> = (arguments.iter())
        .filter_map(|it| if let Argument::Macro(text) = it { Some(text.clone()) } else { None })
        .collect();
    macros.sort_by_cached_key(|text| text[2..].split(['=', '(']).next().map(str::to_owned));
    macros.dedup();
    macros
}

/// The folders in the order in which they are searched.
pub fn includes(arguments: &[Argument]) -> Vec<String> {
    let mut searched = Vec::new();
    let kinds = [IncludeKind::Quote, IncludeKind::Plain, IncludeKind::System];
    for (wanted, flag) in kinds.into_iter().zip(["-iquote ", "-I", "-isystem "]) {
        searched.extend(arguments.iter().filter_map(|argument| match argument {
            Argument::Include(kind, folder) if *kind == wanted => Some(format!("{flag}{folder}")),
            _ => None,
        }));
    }
    searched.into_iter().unique().collect()
}

pub fn options(arguments: &[Argument]) -> Vec<String> {
    (arguments.iter())
        .filter_map(|it| if let Argument::Option(text) = it { Some(text.clone()) } else { None })
        .collect()
}

/// Each macro as it is when the compiler has read all options, sorted by name.
pub fn effective_macros(arguments: &[Argument]) -> Vec<String> {
    let mut last = BTreeMap::new();
    for text in macros(arguments) {
        let name = text[2..].split(['=', '(']).next().unwrap_or_default().to_owned();
        if text.starts_with("-D") {
            last.insert(name, if text.contains('=') { text } else { text + "=1" });
        } else if name.starts_with('_') {
            // The compiler itself may have defined it.
            last.insert(name, text);
        } else {
            last.remove(&name);
        }
    }
    last.into_values().collect()
}

pub fn is_inert(option: &str) -> bool {
    INERT.split(' ').any(|it| it == option) || INERT_STARTS.iter().any(|it| option.starts_with(it))
}

/// The options that have an effect, in order. Of those that override each other, it is the last.
pub fn effective_options(arguments: &[Argument]) -> Vec<String> {
    let (mut words, mut kept) = (options(arguments).into_iter(), Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            _ if FILE_OPTIONS.contains(&word.as_str()) => _ = words.next(),
            "-include" | "-imacros" | "-idirafter" | "-isysroot" | "-Xclang" | "-mllvm"
            | "--param" | "-Xpreprocessor" => {
                kept.push(format!("{word} {}", words.next().unwrap_or_default()));
            }
            _ if word == "SOURCE" || is_inert(&word) => {}
            _ => kept.push(word),
        }
    }
    let mut last = kept.into_iter().rev().unique_by(|option| family(option)).collect_vec();
    last.retain(|option| !["-O0", "-g0"].contains(&option.as_str()));
    last.reverse();
    // No other option depends on the place of the language's standard.
    last.sort_by_key(|option| !option.starts_with("-std="));
    last
}

/// What an option has in common with those that it overrides.
pub fn family(option: &str) -> String {
    if let Some(definition) = option.strip_prefix("-D").or(option.strip_prefix("-U")) {
        return format!("-D{}", definition.split(['=', '(']).next().unwrap_or_default());
    }
    let starts = ["-O", "-std=", "-march=", "-fvisibility=", "-fstack-protector"];
    let positive = option.replacen("no-", "", usize::from(option.get(2..5) == Some("no-")));
    match starts.iter().find(|start| positive.starts_with(*start)) {
        Some(start) => (*start).to_owned(),
        None if ["-g", "-g0", "-g1", "-g2", "-g3"].contains(&option) => "-g".to_owned(),
        None => positive,
    }
}

/// Takes the first occurrence of each of `unwanted` out of `words`.
pub fn remove_first<T: PartialEq>(words: &mut Vec<T>, unwanted: &[T]) {
    for word in unwanted {
        if let Some(at) = words.iter().position(|other| other == word) {
            words.remove(at);
        }
    }
}

/// A copy of `words` without the first occurrence of each of `unwanted`.
pub fn without<T: PartialEq + Clone>(words: &[T], unwanted: &[T]) -> Vec<T> {
    let mut rest = words.to_vec();
    remove_first(&mut rest, unwanted);
    rest
}

/// Takes the last occurrence of each of `unwanted` out of `words`.
pub fn remove_last<T: PartialEq>(words: &mut Vec<T>, unwanted: &[T]) {
    for word in unwanted {
        if let Some(at) = words.iter().rposition(|other| other == word) {
            words.remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_order_that_matters_to_a_compiler_is_kept() {
        let line = "-isystem s -DB=2 -I ./a/ -Wall -D A /DB=1 -iquote . -Ia -O2";
        let arguments = parse(line.split(' ').map(String::from));
        assert_eq!(macros(&arguments), ["-DA", "-DB=2", "-DB=1"]);
        assert_eq!(includes(&arguments), ["-iquote .", "-Ia", "-isystem s"]);
        assert_eq!(options(&arguments), ["-Wall", "-O2"]);
    }

    #[test]
    fn a_folder_of_the_assembler_is_no_include_folder() {
        let line = "-Xassembler -Iroot -Wall -Xassembler --noexecstack -Ia";
        let arguments = parse(line.split(' ').map(String::from));
        assert_eq!(includes(&arguments), ["-Ia"]);
        assert_eq!(effective_options(&arguments), ["-Wall", "-Wa,--noexecstack"]);
    }

    #[test]
    fn only_the_last_word_on_each_matter_has_an_effect() {
        let line = "-DA -DB=1 -UB -DC=1 -DC=2 -U_D -O3 -Wx -fPIC -o a.o -Wall -Wno-x -std=c11 -O0";
        let arguments = parse(line.split(' ').map(String::from));
        assert_eq!(effective_macros(&arguments), ["-DA=1", "-DC=2", "-U_D"]);
        assert_eq!(effective_options(&arguments), ["-std=c11", "-Wall", "-Wno-x"]);
    }
}
