//! Rewrites source text, and finds the user's own text again for diagnostics.
//!
//! An edit never adds or removes a line. What it replaced is recorded in a comment after the end of
//! the file, so a span carries all that is needed to undo it.

use std::collections::BTreeMap;
use std::ops::Range;

use starlark::codemap::FileSpan;
use unbazel_ir::Span;

use crate::text::{from_starlark, to_starlark};

/// Begins a record. Users cannot write it, because a file with a NUL is refused.
const RECORD: &str = "#\0";

pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// The columns of a replacement in its rewritten line, and the original text.
type Undo = (Range<usize>, String);

pub(super) fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut out = String::with_capacity(source.len() + 64 * edits.len());
    let mut records: BTreeMap<usize, Vec<Undo>> = BTreeMap::new();
    let (mut copied, mut line, mut line_start) = (0, 0, 0);
    for Edit { range, text } in edits {
        // Edits overlap only in text that will not parse.
        let Some(between) = source.get(copied..range.start) else { continue };
        for (at, _) in between.match_indices('\n') {
            line += 1;
            line_start = out.len() + at + 1;
        }
        out.push_str(between);
        let column = out.len() - line_start;
        out.push_str(&text);
        copied = range.end;
        let undo = (column..column + text.len(), source[range].to_owned());
        records.entry(line).or_default().push(undo);
    }
    out.push_str(&source[copied..]);
    for (line, undos) in records {
        out.push_str(&format!("\n{RECORD}{line} {}", serde_json::json!(undos)));
    }
    out
}

/// Maps a span in rewritten source back to the line as the user wrote it.
pub fn span(span: &FileSpan) -> Span {
    let source = span.file.source();
    let records = source.rsplit('\n').map_while(|line| line.strip_prefix(RECORD));
    let mut begin = span.span.begin();
    // An error at the end of the file lies among the records or after the last line break.
    let own = source.len() - records.clone().map(|r| 1 + RECORD.len() + r.len()).sum::<usize>();
    let own = source[..own].trim_end_matches(['\n', '\r', ' ']).len();
    begin = begin.min(starlark::codemap::Pos::new(own as u32));

    let line = span.file.find_line(begin);
    let line_start = span.file.line_span(line).begin().get();
    let prefix = format!("{line} ");
    let record = records.clone().find_map(|record| record.strip_prefix(&prefix));
    let undos: Vec<Undo> = record.and_then(|r| serde_json::from_str(r).ok()).unwrap_or_default();

    let mut text = span.file.source_line(line).to_owned();
    let mut columns =
        [begin, span.span.end()].map(|at| ((at.get() - line_start) as usize).min(text.len()));
    for (range, original) in undos.into_iter().rev() {
        for column in &mut columns {
            if *column >= range.end {
                *column = *column - range.len() + original.len();
            } else if *column > range.start {
                *column = range.start;
            }
        }
        text.replace_range(range, &original);
    }
    in_line(span.filename(), line + 1, &text, columns[0]..columns[1])
}

/// The span of a byte range in a source that was not rewritten.
pub(super) fn span_in(file: &str, source: &str, range: Range<usize>) -> Span {
    let before = &source[..range.start];
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let text = source[start..].lines().next().unwrap_or_default();
    in_line(file, before.matches('\n').count() + 1, text, range.start - start..range.end - start)
}

/// The byte range in `source` that each of `spans` underlines.
pub(super) fn ranges(source: &str, spans: &[Span]) -> Vec<Range<usize>> {
    if spans.is_empty() {
        return Vec::new();
    }
    let ends = source.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
    let range = |span: &Span| {
        let start = *starts.get(span.line.checked_sub(1)?)?;
        let offset = |column| {
            let before: String = span.text.chars().take(column).collect();
            // A span shows a line that is not UTF-8 undecoded, so that needs no encoding again.
            let encoded = to_starlark(&before);
            let was_decoded = source[start..].starts_with(&*encoded);
            start + if was_decoded { encoded.len() } else { before.len() }
        };
        let range = offset(span.columns.0)..offset(span.columns.1);
        source.get(range.clone()).map(|_| range)
    };
    spans.iter().filter_map(range).collect()
}

fn in_line(file: &str, line: usize, text: &str, bytes: Range<usize>) -> Span {
    let decoded = from_starlark(text).into_owned();
    let length = decoded.chars().count();
    let column =
        |at| text.get(..at).map_or(length, |s| from_starlark(s).chars().count().min(length));
    let columns = (column(bytes.start), column(bytes.end));
    Span { file: file.to_owned(), line, columns, text: decoded }
}
