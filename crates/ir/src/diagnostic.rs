//! Errors and warnings as data. The command line renders them.

use std::fmt;

use crate::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// A range in one line of a file, with the text needed to show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The path from the workspace root, or `@repo//pkg/file` in another repository.
    pub file: String,
    /// The line number, counted from 1.
    pub line: usize,
    /// The characters of `text` to underline, from 0.
    pub columns: (usize, usize),
    /// The text of the line, without its line break.
    pub text: String,
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Another span that explains a diagnostic: a call that led to it, or an earlier definition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    pub span: Span,
    /// What happened there: `in the call of service`, `first defined here`.
    pub note: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Option<Box<Span>>,

    pub code: Code,
    pub message: String,
    /// Calls are listed innermost first.
    pub frames: Vec<Frame>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span: None,
            code,
            message: message.into(),
            frames: Vec::new(),
            help: None,
        }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn at(mut self, span: Span) -> Self {
        self.span = Some(Box::new(span));
        self
    }

    pub fn with_frame(mut self, span: Span, note: impl Into<String>) -> Self {
        self.frames.push(Frame { span, note: note.into() });
        self
    }

    pub fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Suggests the known word that is nearest to a misspelt one, if any is near.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let limit = word.len().div_ceil(3).min(4);
    let lower = word.to_lowercase();
    known
        .into_iter()
        .filter(|known| *known != word && known.len().abs_diff(word.len()) <= limit)
        .map(|known| (strsim::osa_distance(&lower, &known.to_lowercase()), known))
        .filter(|(distance, _)| *distance <= limit && *distance < word.len())
        .min()
        .map(|(_, nearest)| format!("did you mean '{nearest}'?"))
}
