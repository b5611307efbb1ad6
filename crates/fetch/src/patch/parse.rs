//! Reading a unified diff, with git's extra headers.

use std::ops::Range;

use crate::Error;

/// The changes to one file.
#[derive(Default)]
pub(super) struct Section<'a> {
    /// The line of the diff at which the section starts, from 1.
    pub line: usize,
    pub bytes: Range<usize>,
    /// The file's old name, or `None` for `/dev/null`.
    pub old: Option<String>,
    pub new: Option<String>,
    /// What becomes of the old file, if git's headers say so.
    pub origin: Option<Origin>,
    pub executable: Option<bool>,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Renamed,
    Copied,
}

pub(super) struct Hunk<'a> {
    pub line: usize,
    /// Where its first old line is said to be, from 0.
    pub start: usize,
    /// The lines of the hunk. Each has its line end, unless the file has none there.
    pub lines: Vec<(Side, &'a [u8])>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Both,
    Old,
    New,
}

struct Parser<'a> {
    lines: Vec<&'a [u8]>,
    next: usize,
    offset: usize,
    strip: usize,
}

/// Parses a diff. Text between its sections, such as a commit message, is skipped.
pub(super) fn parse(diff: &[u8], strip: usize) -> Result<Vec<Section<'_>>, Error> {
    let mut parser = Parser { lines: super::lines(diff), next: 0, offset: 0, strip };
    let mut sections = Vec::new();
    while let Some(line) = parser.peek(0) {
        if line.starts_with(b"diff --git ") || parser.at_file_names() {
            sections.push(parser.section()?);
        } else if line.starts_with(b"@@ -") {
            return Err(parser.error("this hunk follows no '---' and '+++' lines"));
        } else {
            parser.advance();
        }
    }
    if sections.is_empty() && !diff.trim_ascii().is_empty() {
        return Err(Error::Patch { line: 1, problem: "this is not a unified diff".to_owned() });
    }
    Ok(sections)
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines.get(self.next + ahead).copied()
    }

    fn at(&self, ahead: usize, prefix: &str) -> bool {
        self.peek(ahead).is_some_and(|line| line.starts_with(prefix.as_bytes()))
    }

    fn at_file_names(&self) -> bool {
        self.at(0, "--- ") && self.at(1, "+++ ")
    }

    fn advance(&mut self) {
        self.offset += self.lines[self.next].len();
        self.next += 1;
    }

    /// The rest of the current line, if it begins with `prefix`.
    fn after(&self, prefix: &str) -> Option<String> {
        let rest = self.peek(0)?.strip_prefix(prefix.as_bytes())?;
        Some(String::from_utf8_lossy(rest.trim_ascii()).into_owned())
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        Error::Patch { line: self.next + 1, problem: problem.into() }
    }

    fn section(&mut self) -> Result<Section<'a>, Error> {
        let start = self.offset;
        let mut section = Section { line: self.next + 1, ..Section::default() };
        if let Some(names) = self.after("diff --git ") {
            self.git_headers(&names, &mut section)?;
        }
        if self.at_file_names() {
            for (prefix, side) in [("--- ", &mut section.old), ("+++ ", &mut section.new)] {
                if section.origin.is_none() {
                    *side = self.file_name(&self.after(prefix).unwrap_or_default())?;
                }
                self.advance();
            }
            while self.at(0, "@@ -") {
                section.hunks.push(self.hunk()?);
                let blanks =
                    self.lines[self.next..].iter().take_while(|l| l.trim_ascii().is_empty());
                let blanks = blanks.count();
                if self.at(blanks, "@@ -") {
                    (0..blanks).for_each(|_| self.advance());
                }
            }
        }
        section.bytes = start..self.offset;
        Ok(section)
    }

    fn git_headers(&mut self, names: &str, section: &mut Section<'a>) -> Result<(), Error> {
        // Unless later lines give them, the two names are alike, so the space between them is the
        // middle one.
        let spaces: Vec<usize> = names.match_indices(' ').map(|(at, _)| at).collect();
        if let Some(&middle) = spaces.get(spaces.len() / 2) {
            section.old = self.file_name(&names[..middle]).unwrap_or_default();
            section.new = self.file_name(&names[middle + 1..]).unwrap_or_default();
        }
        loop {
            self.advance();
            // These names lack git's `a/` and `b/`.
            let moved = |name: String| self.stripped(&unquote(&name), self.strip.saturating_sub(1));
            if let Some(mode) = self.after("new file mode ") {
                (section.old, section.executable) = (None, Some(mode.ends_with("755")));
            } else if let Some(mode) = self.after("new mode ") {
                section.executable = Some(mode.ends_with("755"));
            } else if self.at(0, "deleted file mode ") {
                section.new = None;
            } else if let Some(name) = self.after("rename from ") {
                (section.old, section.origin) = (Some(moved(name)?), Some(Origin::Renamed));
            } else if let Some(name) = self.after("copy from ") {
                (section.old, section.origin) = (Some(moved(name)?), Some(Origin::Copied));
            } else if let Some(name) = self.after("rename to ").or(self.after("copy to ")) {
                section.new = Some(moved(name)?);
            } else if self.at(0, "GIT binary patch") {
                return Err(self.error("a binary patch cannot be applied"));
            } else if !["index ", "old mode ", "similarity ", "dissimilarity "]
                .iter()
                .any(|header| self.at(0, header))
            {
                return Ok(());
            }
        }
    }

    fn file_name(&self, text: &str) -> Result<Option<String>, Error> {
        let name = unquote(text.split('\t').next().unwrap_or(text).trim_end());
        (name != "/dev/null").then(|| self.stripped(&name, self.strip)).transpose()
    }

    fn stripped(&self, name: &str, count: usize) -> Result<String, Error> {
        let rest = (0..count).try_fold(name, |rest, _| Some(rest.split_once('/')?.1));
        let rest = rest.map(|rest| if count > 0 { rest.trim_start_matches('/') } else { rest });
        rest.map(str::to_owned)
            .ok_or_else(|| self.error(format!("cannot strip {count} folders from '{name}'")))
    }

    fn hunk(&mut self) -> Result<Hunk<'a>, Error> {
        let range = |text: &str| {
            let (first, count) = text.split_once(',').unwrap_or((text, "1"));
            Some((first.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
        };
        let ranges = self.after("@@ -").and_then(|header| {
            let (old, new) = header.split_once(" @@")?.0.split_once(" +")?;
            Some((range(old)?, range(new)?))
        });
        let ((first, mut old), (_, mut new)) =
            ranges.ok_or_else(|| self.error("the hunk's header is malformed"))?;
        // An empty range is named by the line before it.
        let start = if old == 0 { first } else { first.saturating_sub(1) };
        let mut hunk = Hunk { line: self.next + 1, start, lines: Vec::new() };
        self.advance();
        while old > 0 || new > 0 {
            let (side, text) = match self.peek(0) {
                Some([b' ', text @ ..]) if old > 0 && new > 0 => (Side::Both, text),
                // Editors strip the space from an empty line of context.
                Some(text @ (b"\n" | b"\r\n")) if old > 0 && new > 0 => (Side::Both, text),
                Some([b'-', text @ ..]) if old > 0 => (Side::Old, text),
                Some([b'+', text @ ..]) if new > 0 => (Side::New, text),
                _ => {
                    return Err(
                        self.error("the hunk does not have the lines that its header counts")
                    );
                }
            };
            old -= usize::from(side != Side::New);
            new -= usize::from(side != Side::Old);
            self.advance();
            let unended = self.at(0, "\\");
            hunk.lines.push((side, if unended { super::without_end(text) } else { text }));
            if unended {
                self.advance();
            }
        }
        Ok(hunk)
    }
}

/// Undoes the quoting that git gives an unusual file name.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut rest, mut bytes) = (quoted.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (*byte, 2),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
