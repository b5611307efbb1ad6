//! Colours for diffs, and text from a workspace made fit for a terminal.

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// The style of one line of a unified diff.
pub fn diff_style(line: &str) -> Style {
    match line.as_bytes() {
        [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => BOLD,
        [b'+', ..] => AnsiColor::Green.on_default(),
        [b'-', ..] => AnsiColor::Red.on_default(),
        [b'@', ..] => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}

pub fn diff(text: &str) -> String {
    let paint = |line: &str| format!("{0}{line}{0:#}\n", diff_style(line));
    crate::render::printable(text).lines().map(paint).collect()
}
