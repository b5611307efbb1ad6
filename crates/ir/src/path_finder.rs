//! Finds the paths in the words of options.

use crate::{ExecPath, Piece, RelPath, Repo, Root, Variant, Word};

/// Options whose value is a folder, joined to them or as the next word.
const FOLDER_OPTIONS: [&str; 8] =
    ["-isystem", "-iquote", "-idirafter", "-Wl,-L", "-I", "-L", "-B", "-F"];
/// Options whose value is a path if the workspace has it. Otherwise the tool searches for it, or the
/// word is another option, such as MSVC's `/INCREMENTAL`.
#[rustfmt::skip]
const FILE_OPTIONS: [&str; 12] = [
    "-include", "-imacros", "-Wl,-T,", "-T", "@", "-Wl,@", "/I", "/external:I", "/imsvc", "/FI", "/DEF:", "/LIBPATH:",
];

type Lookup<'a, Key, Answer> = Box<dyn Fn(&Key) -> Answer + 'a>;

/// Bazel's compiler runs in the execution root and ours does not, so relative paths must be marked.
pub struct PathFinder<'a> {
    pub variant: &'a Variant,
    pub repo: Lookup<'a, str, Option<Repo>>,
    pub exists: Lookup<'a, ExecPath, bool>,
    /// Files that may be named anywhere in a word, by their paths in the execution root.
    pub known: Vec<(String, ExecPath)>,
}

impl PathFinder<'_> {
    /// `previous` is the word before this one.
    pub fn word(&self, previous: &str, word: &str) -> Word {
        // A path in a macro is read by the compiled program at run time, so leave it as it is.
        if word.starts_with("-D") || previous == "-D" {
            return Word::text(word);
        }
        let mut options = FOLDER_OPTIONS.iter().chain(&FILE_OPTIONS);
        let (option, value) = match options.find(|option| word.starts_with(**option)) {
            Some(option) => word.split_at(option.len()),
            None if word.starts_with('-') => {
                word.split_at(word.rfind(['=', ',']).map_or(word.len(), |at| at + 1))
            }
            None => ("", word),
        };
        let is_folder = FOLDER_OPTIONS.contains(&if option.is_empty() { previous } else { option });
        let is_file = FILE_OPTIONS.contains(&if option.is_empty() { previous } else { option });
        let path = self.known_path(value).or_else(|| {
            let path = self.parse(value)?;
            let is_clearly_a_path = path.root != Root::Source || !path.repo.is_main();
            (is_folder || is_clearly_a_path || (is_file && (self.exists)(&path))).then_some(path)
        });
        match path {
            None => self.within(word),
            Some(path) if option.is_empty() => Word(vec![Piece::Path(path)]),
            Some(path) => {
                let mut word = self.within(option);
                word.0.push(Piece::Path(path));
                word
            }
        }
    }

    fn known_path(&self, text: &str) -> Option<ExecPath> {
        let text = text.strip_prefix("./").unwrap_or(text);
        self.known.iter().find(|(known, _)| known == text).map(|(_, path)| path.clone())
    }

    /// Finds known files between the commas of a word such as `-Wl,--whole-archive,x.a,--no-whole-archive`.
    fn within(&self, word: &str) -> Word {
        if self.known.is_empty() {
            return Word::text(word);
        }
        let mut pieces = Vec::new();
        let mut text = String::new();
        for field in word.split_inclusive([',', '=']) {
            let bare = field.trim_end_matches([',', '=']);
            match self.known_path(bare) {
                Some(path) => {
                    pieces
                        .extend((!text.is_empty()).then(|| Piece::Text(std::mem::take(&mut text))));
                    pieces.push(Piece::Path(path));
                    text.push_str(&field[bare.len()..]);
                }
                None => text.push_str(field),
            }
        }
        if !text.is_empty() || pieces.is_empty() {
            pieces.push(Piece::Text(text));
        }
        Word(pieces)
    }

    /// A path in the execution root. `None` if it is absolute, empty or leads outside.
    pub fn parse(&self, text: &str) -> Option<ExecPath> {
        if text.is_empty() || text.starts_with(['=', '$', '-', '/']) || text.get(1..2) == Some(":")
        {
            return None;
        }
        let path = RelPath::new(text)?;
        let bins = [Root::Bin(self.variant.clone()), Root::Bin(Variant::default())];
        let generated = bins.into_iter().find_map(|root| Some((path.below(&root.path())?, root)));
        let (rest, root) = generated.unwrap_or((&path, Root::Source));
        let external = rest.strip_prefix("external/").and_then(|rest| {
            let (name, below) = rest.split_once('/').unwrap_or((rest, ""));
            Some(((self.repo)(name)?, below))
        });
        let (repo, rest) = external.unwrap_or((Repo::MAIN, rest));
        Some(ExecPath { root, repo, path: RelPath::new(rest)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(previous: &str, word: &str) -> String {
        let script = ExecPath::source(Repo::MAIN, RelPath::new("a/x.map").unwrap());
        let finder = PathFinder {
            variant: &Variant::default(),
            repo: Box::new(|name| (name == "zlib").then(|| Repo::named(name))),
            exists: Box::new(|path| path.path.as_str() == "a/pre.h"),
            known: vec![("a/x.map".to_owned(), script)],
        };
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Path(path) => format!("<{}{}>", path.repo, path.exec_path()),
        };
        finder.word(previous, word).0.iter().map(piece).collect()
    }

    #[test]
    fn paths_are_found_where_a_tool_would_open_them() {
        assert_eq!(show("", "-Ia/b"), "-I<@a/b>");
        assert_eq!(show("-isystem", "external/zlib/x"), "<@zlibexternal/zlib/x>");
        assert_eq!(show("-include", "a/pre.h"), "<@a/pre.h>");
        assert_eq!(
            show("", "-Wl,--version-script=a/x.map,-s"),
            "-Wl,--version-script=<@a/x.map>,-s"
        );
    }

    #[test]
    fn other_words_stay_text() {
        for (previous, word) in [
            ("", "-I/usr/include"),
            ("-include", "stdint.h"),
            ("", "-DFILE=a/x.map"),
            ("", "-I"),
            ("", "-Wl,-rpath,$ORIGIN/x"),
        ] {
            assert_eq!(show(previous, word), word);
        }
    }
}
