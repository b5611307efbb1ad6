//! Standard output and standard error. Colour is dropped unless the stream is a terminal and
//! `NO_COLOR` is unset.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use unbazel_ir::{Code, Diagnostic};

use crate::exit::{Exit, io_error};
use crate::render::render;

/// How many diagnostics are printed. One mistake in a macro can fail every package alike.
const MAX_DIAGNOSTICS: usize = 20;

/// Writes a command's result, as it is.
pub fn print(text: impl Display) {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()) {
        // A closed pipe is no error: its reader wants no more, and the command still finishes.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            report(&[io_error("write to standard output", &error)]);
            std::process::exit(Exit::Error as i32);
        }
        _ => {}
    }
}

/// Writes a command's result as indented JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<(), Diagnostic> {
    let json = serde_json::to_string_pretty(value);
    print(json.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))? + "\n");
    Ok(())
}

/// Writes a remark that is no part of the result, as it is.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = anstream::stderr().lock().write_all(text.to_string().as_bytes());
}

pub fn report(diagnostics: &[Diagnostic]) {
    note(rendered(diagnostics));
}

pub fn rendered(diagnostics: &[Diagnostic]) -> String {
    let (shown, rest) = diagnostics.split_at(diagnostics.len().min(MAX_DIAGNOSTICS));
    let more = (!rest.is_empty()).then(|| format!("and {} more\n", rest.len()));
    shown.iter().map(|diagnostic| render(diagnostic) + "\n\n").chain(more).collect()
}

/// `1 target`, `2 targets`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
