//! Turns words into flags.

use std::collections::BTreeMap;

use unbazel_ir::{Code, Diagnostic, Span};

use super::options::BazelOption;

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub text: String,
    /// `None` on a command line.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: FlagName,
    /// `None` for a bare `--x`. `--nox` has the value `false`.
    pub value: Option<String>,
    /// `None` on a command line.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlagName {
    /// One of Bazel's own options, by its long name.
    Option(String),
    /// The label of a build setting, as written.
    Setting(String),
}

impl Flag {
    pub fn is(&self, option: &str) -> bool {
        matches!(&self.name, FlagName::Option(name) if name == option)
    }

    /// Its value as a Boolean option.
    pub fn is_on(&self) -> bool {
        self.value.as_deref().and_then(parse_bool) != Some(false)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let error = Diagnostic::error(Code::InvalidFlag, message);
        Diagnostic { span: self.span.clone().map(Box::new), ..error }
    }

    pub(super) fn unaliased(mut self, aliases: &BTreeMap<String, String>) -> Self {
        let FlagName::Option(name) = &self.name else { return self };
        if let Some(label) = aliases.get(name) {
            self.name = FlagName::Setting(label.clone());
        } else if let Some(label) = aliases.get(&format!("no{name}")).filter(|_| !self.is_on()) {
            // An alias such as `notify` was mistaken for a negation.
            (self.name, self.value) = (FlagName::Setting(label.clone()), None);
        }
        self
    }
}

fn is_label(text: &str) -> bool {
    text.starts_with("//") || text.starts_with(['@', ':'])
}

/// The flags among `words`. Target patterns are left out.
pub(super) fn parse(words: &[Word]) -> Result<Vec<Flag>, Diagnostic> {
    let mut flags = Vec::new();
    let mut words = words.iter().peekable();
    // A `--` ends the flags of its own line only.
    let mut ended = None;
    while let Some(Word { text, span }) = words.next() {
        let line = span.as_ref().map(|span| (&span.file, span.line));
        if text == "--" {
            ended = Some(line);
        }
        if ended == Some(line) || is_label(text.strip_prefix('-').unwrap_or(text)) {
            continue;
        }
        let mut flag =
            Flag { name: FlagName::Option(text.clone()), value: None, span: span.clone() };
        let Some((name, value)) = split(text) else {
            if span.is_some() && !text.starts_with('-') {
                continue;
            }
            return Err(flag.error(format!("'{text}' is not a flag of Bazel")));
        };
        flag.value = value.map(str::to_owned);
        if is_label(name) {
            flag.name = FlagName::Setting(name.to_owned());
        } else {
            let option = BazelOption::find(name);
            flag.name = FlagName::Option(option.map_or(name, |option| option.name).to_owned());
            let known = option.is_some_and(|option| option.takes_value);
            // After an option that we do not know, a plain word is taken for its value.
            let plain = |next: &Word| {
                option.is_none() && !next.text.starts_with('-') && !is_label(&next.text)
            };
            if value.is_none() {
                flag.value = words.next_if(|next| known || plain(next)).map(|w| w.text.clone());
            }
            if known && flag.value.is_none() {
                return Err(flag.error(format!("{text} needs a value")));
            }
        }
        flags.push(flag);
    }
    Ok(flags)
}

/// The name of a flag, and its value if the same word has it.
fn split(text: &str) -> Option<(&str, Option<&str>)> {
    let Some(long) = text.strip_prefix("--") else {
        return match text.strip_suffix('-') {
            Some(short) => Some((BazelOption::find(short)?.name, Some("false"))),
            None => Some((BazelOption::find(text).filter(|_| text.starts_with('-'))?.name, None)),
        };
    };
    Some(match (long.split_once('='), long.strip_prefix("no")) {
        (Some((name, value)), _) => (name, Some(value)),
        (None, Some(name)) if BazelOption::find(long).is_none() && !name.starts_with('_') => {
            (name, Some("false"))
        }
        (None, _) => (long, None),
    })
}

/// Reads a Boolean as Bazel's option parser does.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "t" | "y" => Some(true),
        "false" | "0" | "no" | "f" | "n" => Some(false),
        _ => None,
    }
}
