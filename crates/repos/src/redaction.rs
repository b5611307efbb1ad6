//! Keeps secrets and the paths of this machine out of messages and out of the reasons of gaps.
//!
//! Any Starlark can put either into the text of an error, and `--keep-going` commits that text. So
//! all that leaves a workspace passes through here, whoever wrote it.

use std::sync::Arc;

use camino::Utf8Path;
use unbazel_dialect::Problem;
use unbazel_fetch::without_secrets;
use unbazel_ir::{Diagnostic, Gap, Kind, Project, Status, shared_gaps};

/// A shorter password is too likely to be an ordinary word of the message.
const MIN_PASSWORD_LENGTH: usize = 8;

#[derive(Default)]
pub struct Redaction {
    /// The workspace and the folders above it, innermost first, each with its relative path.
    folders: Vec<(String, String)>,
    passwords: Vec<String>,
}

/// The offset at which `text` has the absolute path `folder`, or a path below it.
pub(crate) fn find_path(text: &str, folder: &str) -> Option<usize> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-+".contains(c);
    let is_whole = |at: &usize| {
        let (before, after) = (&text[..*at], &text[at + folder.len()..]);
        // The path may be joined to an option, as in `-I/src`, but not to another path.
        let word = &before[before.trim_end_matches(|c| is_in_name(c) || "./".contains(c)).len()..];
        let is_option = word.starts_with('-') && !word.contains('/');
        (word.is_empty() || is_option || before.ends_with("://"))
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name)
    };
    text.match_indices(folder).map(|(at, _)| at).find(is_whole)
}

impl Redaction {
    pub fn new(root: &Utf8Path) -> Self {
        let mut folders = Vec::new();
        for spelling in [Some(root.to_owned()), root.canonicalize_utf8().ok()].iter().flatten() {
            for (depth, folder) in spelling.ancestors().enumerate() {
                // A folder such as `/home` or `/opt` says nothing about this machine.
                if folder.iter().count() > if depth == 0 { 1 } else { 2 } {
                    let relative =
                        if depth == 0 { ".".into() } else { vec![".."; depth].join("/") };
                    folders.push((folder.to_string(), relative));
                }
            }
        }
        folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        folders.dedup();
        Self { folders, passwords: Vec::new() }
    }

    pub fn add_passwords<'a>(&mut self, passwords: impl Iterator<Item = &'a str>) {
        let long = passwords.filter(|password| password.len() >= MIN_PASSWORD_LENGTH);
        self.passwords.extend(long.map(str::to_owned));
    }

    fn secrets(&self, text: &mut String) {
        if text.contains("://") {
            *text = without_secrets(text);
        }
        for password in &self.passwords {
            if text.contains(password) {
                *text = text.replace(password, "***");
            }
        }
    }

    fn text(&self, text: &mut String) {
        self.secrets(text);
        for (folder, relative) in &self.folders {
            while let Some(at) = find_path(text, folder) {
                let end = at + folder.len();
                match (text[..at].ends_with("://"), relative.as_str()) {
                    (true, ".") => text.replace_range(at..end, "%workspace%"),
                    (true, _) => text.replace_range(at..end, &format!("%workspace%/{relative}")),
                    (false, ".") if text[end..].starts_with('/') => {
                        text.replace_range(at..=end, "")
                    }
                    (false, _) => text.replace_range(at..end, relative),
                }
            }
        }
    }

    /// Whether a text has anything to redact.
    pub fn changes(&self, text: &str) -> bool {
        let mut redacted = text.to_owned();
        self.text(&mut redacted);
        redacted != text
    }

    pub fn diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let Diagnostic { message, help, span, frames, .. } = &mut diagnostic;
        [message].into_iter().chain(help).for_each(|text| self.text(text));
        let frames = frames.iter_mut().map(|frame| &mut frame.span);
        for span in span.as_deref_mut().into_iter().chain(frames) {
            self.text(&mut span.file);
            self.secrets(&mut span.text);
        }
        diagnostic
    }

    fn gap(&self, gap: &mut Arc<Gap>) {
        let mut reason = gap.reason.clone();
        self.text(&mut reason);
        if reason != gap.reason {
            Arc::make_mut(gap).reason = reason;
        }
    }

    pub fn problem(&self, problem: Problem) -> Problem {
        match problem {
            Problem::Error(error) => self.diagnostic(error).into(),
            Problem::Gap(mut gap) => {
                self.gap(&mut gap);
                gap.into()
            }
        }
    }

    pub fn project(&self, project: &mut Project) {
        // Most reasons have no slash, and so no path, and a large project repeats each many times.
        let redact = |gap: &mut Arc<Gap>| {
            if gap.reason.contains(['/', '\\']) || !self.passwords.is_empty() {
                self.gap(gap);
            }
        };
        project.gaps.iter_mut().for_each(redact);
        for target in project.packages.iter_mut().flat_map(|package| &mut package.targets) {
            target.left_out.iter_mut().for_each(|gap| redact(&mut gap.value));
            if let Kind::External(external) = &mut target.kind
                && let Some(cargo) = &mut external.cargo
            {
                let forks = cargo.patches.iter_mut().map(|(_, source)| source);
                cargo.git.iter_mut().chain(forks).for_each(|source| self.secrets(&mut source.url));
            }
        }
        if !shared_gaps(&project.outcomes).any(|gap| self.changes(&gap.reason)) {
            return;
        }
        for outcome in &mut project.outcomes {
            match &mut outcome.status {
                Status::Converted { except } => {
                    except.iter_mut().for_each(|it| redact(&mut it.value))
                }
                Status::Unsupported(gap) => redact(gap),
                Status::Blocked(gaps) => Arc::make_mut(gaps).iter_mut().for_each(redact),
                Status::Mapped(_) | Status::Excluded(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(root: &str, text: &str) -> String {
        let mut text = text.to_owned();
        Redaction::new(root.into()).text(&mut text);
        text
    }

    #[test]
    fn paths_become_relative_to_the_workspace() {
        let text =
            "/absent/me/ws/a, -I/absent/me/ws, /absent/me/ws2 file:///absent/me/ws/b /absent/c";
        let expected = "a, -I., ../ws2 file://%workspace%/b /absent/c";
        assert_eq!(redacted("/absent/me/ws", text), expected);
    }

    #[test]
    fn a_short_root_is_not_found_in_labels_or_other_paths() {
        let text = "//absent:a @r//absent lib/absent/b /absent.c";
        assert_eq!(redacted("/absent", &format!("{text} '/absent/d'")), format!("{text} 'd'"));
    }
}
