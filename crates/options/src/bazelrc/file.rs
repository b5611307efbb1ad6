//! The syntax of an rc file: lines, words and imports.

use std::collections::BTreeMap;

use camino::Utf8Path;
use unbazel_ir::{Code, Diagnostic, RelPath, Span};

use super::flag::Word;
use super::git;

/// A function that returns the bytes of a file, or `None` if it is absent.
pub(crate) type Read<'a> = &'a dyn Fn(&Utf8Path) -> Option<Vec<u8>>;

/// The words of all the lines that begin with one name, such as `build:opt`, in order.
pub(crate) type Sections = BTreeMap<String, Vec<Word>>;

/// Stops cycles through links and `..`, and chains of files that each import the next twice.
const MAX_IMPORTS: usize = 500;

pub(super) fn read(root: &Utf8Path, read: Read) -> Result<Sections, Diagnostic> {
    let mut reader =
        Reader { root, read, active: Vec::new(), imports: 0, sections: Sections::new() };
    if let Some(bytes) = read(&root.join(".bazelrc")) {
        reader.add(".bazelrc", &bytes)?;
    }
    Ok(reader.sections)
}

impl super::Bazelrc {
    /// Adds the flag aliases of MODULE.bazel. They go first, so that the rc files override them.
    pub fn add_aliases(&mut self, aliases: Vec<(String, String, Span)>) {
        let word = |(name, label, span)| Word {
            text: format!("--flag_alias={name}={label}"),
            span: Some(span),
        };
        if !aliases.is_empty() {
            let first = self.sections.entry(super::COMMANDS[0].to_owned()).or_default();
            first.splice(..0, aliases.into_iter().map(word));
            self.find_common_flags();
        }
    }
}

struct Reader<'a> {
    root: &'a Utf8Path,
    read: Read<'a>,
    /// The files being read, outermost first.
    active: Vec<String>,
    imports: usize,
    sections: Sections,
}

fn error(word: &Word, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidBazelrc, message).at(word.span.clone().unwrap_or_default())
}

impl Reader<'_> {
    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        let refuse = |problem: &str, help: &str| {
            let error = Diagnostic::error(Code::InvalidBazelrc, format!("{name} {problem}"));
            Err(error.with_help(help.to_owned()))
        };
        if bytes.contains(&0) {
            return refuse("is not UTF-8 text", "save it as UTF-8");
        }
        // Bazel would silently read such a file as one line, which is often a comment.
        if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
            return refuse("ends lines with CR", "save it with LF or CRLF line ends");
        }
        self.active.push(name.to_owned());
        let text = String::from_utf8_lossy(bytes);
        for line in lines(name, text.trim_start_matches('\u{feff}')) {
            let Some((head, rest)) = line.split_first() else { continue };
            match (head.text.as_str(), rest) {
                ("import", [path]) => self.import(path, true)?,
                ("try-import", [path]) => self.import(path, false)?,
                ("try-import-if-bazel-version", [condition, path]) => {
                    if self.version_matches(condition)? {
                        self.import(path, false)?;
                    }
                }
                ("import" | "try-import" | "try-import-if-bazel-version", _) => {
                    return Err(error(head, format!("{} takes one path", head.text)));
                }
                (_, []) => {}
                (section, _) => {
                    self.sections.entry(section.to_owned()).or_default().extend_from_slice(rest);
                }
            }
        }
        self.active.pop();
        Ok(())
    }

    fn import(&mut self, word: &Word, required: bool) -> Result<(), Diagnostic> {
        let path = word.text.strip_prefix("%workspace%/").unwrap_or(&word.text);
        let inside = RelPath::new(path);
        // One person's or one machine's settings would make the output differ from everyone else's.
        // Bazel does not run without a required file, so that one is the same for all.
        let personal = match &inside {
            _ if required => false,
            Some(path) => git::is_personal(self.root, path, self.read).ok_or_else(|| {
                error(word, format!("cannot tell whether git tracks {path}: its index is damaged"))
            })?,
            None => Utf8Path::new(path).is_absolute(),
        };
        if personal {
            return Ok(());
        }
        let name = inside.as_deref().unwrap_or(path);
        if let Some(start) = self.active.iter().position(|active| active == name) {
            let ring = self.active[start..].join(" -> ");
            return Err(error(word, format!("an rc file imports itself: {ring} -> {name}")));
        }
        self.imports += 1;
        if self.imports > MAX_IMPORTS {
            return Err(error(word, format!("more than {MAX_IMPORTS} rc files are imported")));
        }
        match (self.read)(&self.root.join(name)) {
            Some(bytes) => self.add(name, &bytes),
            None if required => Err(error(word, format!("cannot read the imported file {name}"))
                .with_help("use try-import for a file that may be absent".to_owned())),
            None => Ok(()),
        }
    }

    /// Tests a condition such as `>=8.0.0` or `~7.4` on `.bazelversion`, else on the newest Bazel.
    fn version_matches(&self, condition: &Word) -> Result<bool, Diagnostic> {
        let numbers = |text: &str| -> Vec<u32> {
            text.trim().split(['.', '-', 'r', '\n']).map_while(|n| n.trim().parse().ok()).collect()
        };
        let written = condition.text.trim_start_matches(['<', '>', '=', '!', '~']);
        let operator = &condition.text[..condition.text.len() - written.len()];
        let pinned = (self.read)(&self.root.join(".bazelversion")).unwrap_or_default();
        let (mut own, mut wanted) = (numbers(&String::from_utf8_lossy(&pinned)), numbers(written));
        let series = wanted.len().min(2);
        own.resize(3, u32::MAX);
        wanted.resize(3, 0);
        Ok(match operator {
            "<" if series > 0 => own < wanted,
            "<=" if series > 0 => own <= wanted,
            ">" if series > 0 => own > wanted,
            ">=" if series > 0 => own >= wanted,
            "==" if series > 0 => own == wanted,
            "!=" if series > 0 => own != wanted,
            "~" if series > 0 => own[..series] == wanted[..series] && own >= wanted,
            _ => return Err(error(condition, "expected a comparison such as >=8.0.0")),
        })
    }
}

/// The words of each line. As in Bazel, a backslash joins lines before anything else is looked at,
/// so it also carries on a comment.
fn lines(file: &str, text: &str) -> Vec<Vec<Word>> {
    let physical: Vec<&str> = text.lines().collect();
    let mut lines = Vec::new();
    let mut characters = Vec::new();
    for (index, line) in physical.iter().enumerate() {
        let joined = line.strip_suffix('\\');
        let own = joined.unwrap_or(line).chars().enumerate();
        characters.extend(own.map(|(column, c)| (c, (index, column))));
        if joined.is_some() && index + 1 < physical.len() {
            continue;
        }
        let word = |(text, (line, start), (last, end)): (String, Position, Position)| {
            let end = if last == line { end + 1 } else { physical[line].chars().count() };
            let (file, source) = (file.to_owned(), physical[line].to_owned());
            let span = Span { file, line: line + 1, columns: (start, end), text: source };
            Word { text, span: Some(span) }
        };
        lines.push(words(&characters).into_iter().map(word).collect());
        characters.clear();
    }
    lines
}

/// A line and a column, from 0.
type Position = (usize, usize);

/// Each word with its first and last position. Unlike in a shell, a backslash escapes inside single
/// quotes too, `#` begins a comment in the middle of a word, and an empty word is no word.
fn words(characters: &[(char, Position)]) -> Vec<(String, Position, Position)> {
    let mut words: Vec<(String, Position, Position)> = Vec::new();
    let (mut inside, mut escaped, mut quote) = (false, false, None);
    for &(c, position) in characters {
        let plain = !escaped && quote.is_none();
        if plain && c == '#' {
            break;
        }
        if plain && c.is_ascii_whitespace() {
            inside = false;
            continue;
        }
        if !std::mem::replace(&mut inside, true) {
            words.push((String::new(), position, position));
        }
        let Some((text, _, last)) = words.last_mut() else { continue };
        *last = position;
        match c {
            _ if std::mem::take(&mut escaped) => text.push(c),
            '\\' => escaped = true,
            '\'' | '"' if plain => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => text.push(c),
        }
    }
    words.retain(|(text, ..)| !text.is_empty());
    words
}
