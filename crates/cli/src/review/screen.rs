//! Shows one change in the terminal, with the Bazel source beside the diff, and takes the verdict.

use std::collections::BTreeSet;
use std::io;

use anstyle::Style;
use console::{Key, Term, measure_text_width};
use itertools::Itertools;

use super::batches::Batch;
use super::store::Proposal;
use crate::paint::{BOLD, FAINT, diff_style};
use crate::pipeline::Analysis;
use crate::render::printable;
use crate::{excerpts, terminal};

const RULE: &str = " │ ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accept,
    Reject,
    Skip,
}

type Line = (Style, String);

#[derive(Clone, Copy)]
pub struct Answer {
    pub verdict: Verdict,
    /// Whether the verdict goes for all the remaining changes too.
    pub is_for_all: bool,
}

/// Shows the first proposal of a batch. `None` if the person wants to judge each by itself.
pub fn ask(
    term: &Term,
    analysis: &Analysis,
    batch: &Batch,
    position: &str,
) -> io::Result<Option<Answer>> {
    let (proposal, is_group) = (batch.proposals[0], batch.proposals.len() > 1);
    let each = if is_group { format!("{BOLD}e{BOLD:#} each in turn  ") } else { String::new() };
    let diff = proposal.diff();
    let hunks: Vec<&str> = diff.lines().skip(2).collect();
    let right = hunks.iter().map(|line| (diff_style(line), (*line).to_owned())).collect();
    let columns = side_by_side(source(analysis, proposal, &hunks), right, term.size().1.into());
    terminal::print(format_args!(
        "\n{BOLD}[{position}] {}{BOLD:#}\n{columns}\n\
         {BOLD}a{BOLD:#} accept  {BOLD}r{BOLD:#} reject  {BOLD}s{BOLD:#} skip  {each}\
         {BOLD}A{BOLD:#}, {BOLD}R{BOLD:#} the same for all the rest  {BOLD}q{BOLD:#} quit\n",
        printable(&batch.title()),
    ));
    loop {
        let (verdict, is_for_all) = match term.read_key()? {
            Key::Char(key @ ('a' | 'A')) => (Verdict::Accept, key == 'A'),
            Key::Char(key @ ('r' | 'R')) => (Verdict::Reject, key == 'R'),
            Key::Char('s' | ' ') => (Verdict::Skip, false),
            Key::Char('S' | 'q' | '\u{4}') | Key::Escape => (Verdict::Skip, true),
            Key::Char('e') if is_group => return Ok(None),
            _ => continue,
        };
        return Ok(Some(Answer { verdict, is_for_all }));
    }
}

/// The calls that made the targets whose text changed; failing those, the whole BUILD file.
fn source(analysis: &Analysis, proposal: &Proposal, hunks: &[&str]) -> Vec<Line> {
    let changed = changed_lines(hunks);
    let targets = proposal.new.iter().flat_map(|snapshot| &snapshot.targets);
    let touched = targets.filter(|(_, lines)| changed.range(lines.clone()).next().is_some());
    let calls = touched.filter_map(|(label, _)| excerpts::call(&*excerpts::rule(analysis, label)?));
    let mut calls = calls.unique_by(|call| call.location.clone()).collect_vec();
    if let (true, Some(location)) = (calls.is_empty(), proposal.build_file.clone()) {
        let bytes = std::fs::read(analysis.root.join(&location)).unwrap_or_default();
        calls.push(excerpts::Excerpt {
            location,
            text: String::from_utf8_lossy(&bytes).into_owned(),
        });
    }
    let mut lines = Vec::new();
    for call in calls {
        lines.push((FAINT, call.location));
        lines.extend(call.text.lines().chain([""]).map(|line| (Style::new(), line.to_owned())));
    }
    lines.pop();
    lines
}

/// The lines of the new text, from 0, that were added or that follow a removal.
fn changed_lines(hunks: &[&str]) -> BTreeSet<usize> {
    let (mut changed, mut next) = (BTreeSet::new(), 0);
    for line in hunks {
        if line.starts_with("@@") {
            let start =
                line.split('+').nth(1).and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
            next = start.unwrap_or(1_usize).saturating_sub(1);
            continue;
        }
        changed.extend(line.starts_with(['+', '-']).then_some(next));
        next += usize::from(line.starts_with(['+', ' ']));
    }
    changed
}

fn side_by_side(left: Vec<Line>, right: Vec<Line>, width: usize) -> String {
    let usable = width.max(40) - measure_text_width(RULE);
    let widest = left.iter().map(|(_, text)| measure_text_width(text)).max().unwrap_or(0);
    let left_width = widest.min(usable * 2 / 5);
    let (left, right) = (wrapped(left, left_width), wrapped(right, usable - left_width));
    let blank = (Style::new(), String::new());
    let row = |index: usize| {
        let [(a, left), (b, right)] = [&left, &right].map(|side| side.get(index).unwrap_or(&blank));
        let padding = " ".repeat(left_width.saturating_sub(measure_text_width(left)));
        format!("{a}{left}{a:#}{padding}{FAINT}{RULE}{FAINT:#}{b}{right}{b:#}\n")
    };
    (0..left.len().max(right.len())).map(row).collect()
}

/// Wraps long lines. If they were cut off, a reviewer could accept text without seeing it.
fn wrapped(lines: Vec<Line>, width: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    for (style, text) in lines {
        let (mut row, mut used) = (String::new(), 0);
        for character in printable(&text.replace('\t', "  ")).chars() {
            let needs = measure_text_width(character.encode_utf8(&mut [0; 4]));
            if used + needs > width && used > 0 {
                rows.push((style, std::mem::take(&mut row)));
                used = 0;
            }
            row.push(character);
            used += needs;
        }
        rows.push((style, row));
    }
    rows
}
