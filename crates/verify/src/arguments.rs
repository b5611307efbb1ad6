//! A compiler's command line, sorted into macros, include folders and other options.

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
}
