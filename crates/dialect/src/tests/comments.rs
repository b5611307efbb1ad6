use crate::{Comments, FileKind, parse};

fn comments(source: &str) -> Comments {
    parse("BUILD", source.as_bytes(), FileKind::Build).unwrap().comments
}

#[test]
fn header() {
    let cases: [(&str, &[&str]); 8] = [
        ("# About.\n\nrule()\n", &["About."]),
        ("# Of the rule.\nrule()\n", &[]),
        ("# Of the rules.\n[rule() for x in []]\n", &[]),
        ("# About.\nload(':a.bzl', 'a')\n", &["About."]),
        ("# About.\nX = f()\n", &["About."]),
        (
            "#\n# Licence\n#\n#   é\n\n# About.\n\n# Of the rule.\nrule()",
            &["Licence", "", "  é", "", "About."],
        ),
        ("# buildifier: disable=x\n# About.\r\n# gazelle:ignore\npackage()\n", &["About."]),
        ("# Only this", &["Only this"]),
    ];
    for (source, expected) in cases {
        assert_eq!(comments(source).header(), expected, "{source}");
    }
}

#[test]
fn of_statement() {
    let comments = comments(
        "# Header.\n\
         package()\n\
         # Loose.\n\
         \n\
         # Above.\n\
         # buildifier: leave-alone\n\
         first(\n\
         \x20   name = '#a',  # Inside.\n\
         \x20   deps = [],  # keep\n\
         )  # After.\n\
         second()\n",
    );
    let first = ["Above.", "Inside.", "After."];
    let cases: [(usize, &[&str]); 6] =
        [(2, &[]), (4, &[]), (7, &first), (10, &first), (11, &[]), (99, &[])];
    for (line, expected) in cases {
        assert_eq!(comments.of_statement(line), expected, "line {line}");
    }
}
