//! Draws a diagnostic, with its source lines.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use unbazel_bazel::without_secrets;
use unbazel_ir::{Diagnostic, Severity, Span};

pub fn render(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    // A title is one line. What follows it, such as a diff or a program's output, keeps its lines.
    let (title, detail) = diagnostic.message.split_once('\n').unwrap_or((&diagnostic.message, ""));
    let mut group = Group::with_title(level.primary_title(title).id(diagnostic.code.name()))
        .elements(diagnostic.span.as_deref().map(snippet));
    if !detail.trim().is_empty() {
        group = group.element(Level::NOTE.no_name().message(printable(detail.trim_end())));
    }
    group = group.elements(diagnostic.help.as_deref().map(|h| Level::HELP.message(printable(h))));
    // A group for each frame, so that each is headed by its own `path:line`.
    let frames = diagnostic.frames.iter().map(|frame| {
        let title = Level::NOTE.secondary_title(printable(&frame.note));
        title.element(snippet(&frame.span))
    });
    let groups: Vec<_> = std::iter::once(group).chain(frames).collect();
    without_secrets(&Renderer::styled().render(&groups))
}

fn snippet(span: &Span) -> Snippet<'_, Annotation<'_>> {
    let byte = |column| span.text.char_indices().nth(column).map_or(span.text.len(), |(at, _)| at);
    let (start, end) = span.columns;
    Snippet::source(&span.text)
        .path(&span.file)
        .line_start(span.line)
        .annotation(AnnotationKind::Primary.span(byte(start)..byte(end.max(start))))
}

/// Text from a workspace must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(diagnostic: &Diagnostic) -> String {
        anstream::adapter::strip_str(&render(diagnostic)).to_string()
    }

    fn span(file: &str, line: usize, columns: (usize, usize), text: &str) -> Span {
        Span { file: file.to_owned(), line, columns, text: text.to_owned() }
    }

    #[test]
    fn every_frame_has_its_place_and_its_line() {
        let diagnostic = Diagnostic::error(unbazel_ir::Code::Fail, "no such colour")
            .at(span("defs.bzl", 4, (9, 13), "x = 'é' + teal"))
            .with_frame(span("app/BUILD", 12, (0, 5), "paint()"), "in the call of paint")
            .with_help("did you mean 'tea'?".to_owned());
        insta::assert_snapshot!(plain(&diagnostic), @r"
        error[fail]: no such colour
          --> defs.bzl:4:10
           |
         4 | x = 'é' + teal
           |          ^^^^
           |
           = help: did you mean 'tea'?
        note: in the call of paint
          --> app/BUILD:12:1
           |
        12 | paint()
           | ^^^^^
        ");
    }

    #[test]
    fn columns_beyond_the_line_are_harmless() {
        for (columns, text) in [((7, 3), "ab"), ((0, 1), ""), ((1, 99), "\té")] {
            let diagnostic =
                Diagnostic::error(unbazel_ir::Code::Io, "y").at(span("BUILD", 3, columns, text));
            assert!(plain(&diagnostic).contains("BUILD:3"), "{}", plain(&diagnostic));
        }
    }
}
