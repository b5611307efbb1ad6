//! Text of every kind reaches the compiler, the linker, commands and tests as it was.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use unbazel_ir::{Cc, Command, Configuration, List, Setting, ToolchainOptions, Value};

use crate::support::*;

const AWKWARD: [&str; 30] = [
    "a;b",
    ";",
    "a\\;b",
    "[",
    "]",
    "][",
    "]]",
    "]=]",
    "\\",
    "a\\",
    "\\\\",
    "\"",
    "'",
    "it's'",
    "#",
    "a b ",
    "$",
    "$$",
    "${x}",
    "$(x)",
    "$ENV{HOME}",
    "$<CONFIG>",
    "a>b,c",
    "`id`",
    "&|*?~",
    "%3B",
    "%",
    "@x@",
    "é",
    "$ORIGIN/..",
];

/// Texts that have tripped CMake up, then random ones, the same on every run.
fn samples() -> Vec<String> {
    let texts = prop::collection::vec(r#"[ -$&-*;<>\[-\]`{}a%]{1,6}"#, 60);
    let random = texts.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    AWKWARD.map(String::from).into_iter().chain(random).collect()
}

/// As [`samples`], with what no compiler's command line can hold.
fn texts() -> Vec<String> {
    let more = [
        "",
        "two\nlines\n",
        "\n",
        "dos\r\n",
        "\t",
        "TIMEOUT",
        "ENV",
        "WRITE",
        "COMMAND",
        "--version",
    ];
    samples().into_iter().chain(more.map(String::from)).collect()
}

/// Stands before the compiler: records the words that begin with -DX, and runs it without them.
const RECORDER: &str = r#"
log=$1
shift
for word; do
  shift
  case $word in
    -DX*) printf '%s\n' "$word" >> "$log" ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec "$@"
"#;

fn numbered(family: &str) -> Vec<String> {
    samples().iter().enumerate().map(|(index, text)| format!("X{family}{index}={text}")).collect()
}

fn flags(family: &str) -> Vec<String> {
    numbered(family).iter().map(|define| format!("-D{define}")).collect()
}

#[track_caller]
fn assert_same(found: &[&str], expected: &[String], generator: &str) {
    found.iter().zip(expected).for_each(|(found, word)| assert_eq!(found, word, "{generator}"));
    assert_eq!(found.len(), expected.len(), "{generator}");
}

#[test]
fn words_reach_the_compiler_and_the_linker() {
    let repeats = ["-DXa", "-DXb", "-DXa", "-DXa"].map(String::from).to_vec();
    let copts = [flags("copt"), repeats.clone()].concat();
    let dep = Cc {
        defines: strings(&numbered("define")),
        linkopts: words(&flags("dep")),
        ..cc(&["//:c.c"], &[])
    };
    let hider = Cc { implementation_deps: ids(&["//:dep"]), ..cc(&["//:c.c"], &[]) };
    let per_file = [flags("file"), repeats.clone()].concat();
    let listed = flags("listed").into_iter().filter(|it| !it.contains(['[', ']', '\\']));
    let listed = Vec::from_iter(listed);
    let of_file = |file, flags: &[String]| words(flags).map(|word| (source(file), word.clone()));
    let toolchain = |family| ToolchainOptions { cxx: words(&flags(family)), ..Default::default() };
    let mut per_file_copts = of_file("//:main.cc", &per_file);
    per_file_copts.extend(of_file("//:c.c", &listed));
    let main = Cc {
        per_file_copts,
        toolchain: Some(Box::new(toolchain("feature"))),
        copts: words(&copts),
        cxxopts: words(&flags("cxxopt")),
        linkopts: words(&flags("own")),
        ..cc(&["//:main.cc", "//:c.c"], &["//:hider", "//:dep"])
    };
    let mut project = project([
        library("//:dep", dep),
        library("//:hider", hider),
        binary("//:main", main, true),
    ]);
    project.baseline.toolchain = toolchain("replaced");
    project.baseline.copts = words(&flags("base"));
    let user = |name: &str| (Setting::option(name), Value::Many(flags(&format!("user_{name}"))));
    let configuration = Configuration::from([user("cxxopt"), user("linkopt")]);

    for generator in GENERATORS {
        let build = Build::new(
            &project,
            &[("main.cc", "int main() {}"), ("c.c", "typedef int t;"), ("record.sh", RECORDER)],
        );
        let mut options =
            unbazel_cmake::arguments(&project, &configuration.clone().into()).unwrap();
        for (tool, log) in
            [("C_COMPILER", "c"), ("CXX_COMPILER", "compiled"), ("CXX_LINKER", "linked")]
        {
            let (recorder, log) = (build.source("record.sh"), build.built(log));
            options.push(format!(
                "-DCMAKE_{tool}_LAUNCHER=sh;{};{}",
                recorder.display(),
                log.display()
            ));
        }
        build.check(generator, &options.iter().map(String::as_str).collect::<Vec<_>>());

        let read = |log| std::fs::read_to_string(build.built(log)).unwrap();
        let compiled = read("compiled");
        let (mut defines, options): (Vec<_>, Vec<_>) =
            compiled.lines().partition(|word| word.starts_with("-DXdefine"));
        let first = [flags("feature"), flags("base"), flags("user_cxxopt")].concat();
        let expected = [first, copts.clone(), flags("cxxopt"), per_file.clone()].concat();
        assert_same(&options, &expected, generator);
        // Three targets compile this source, and only one of them has these words.
        let of_c = read("c");
        let found = Vec::from_iter(of_c.lines().filter(|word| word.starts_with("-DXlisted")));
        assert_same(&found, &listed, generator);
        let mut expected = flags("define");
        expected.sort();
        defines.sort();
        assert_same(&defines, &expected, generator);
        let expected = [flags("own"), flags("dep"), flags("user_linkopt")].concat();
        assert_same(&read("linked").lines().collect::<Vec<_>>(), &expected, generator);
    }
}

#[test]
fn text_reaches_commands_and_tests() {
    let texts = texts();
    let print = r#"printf '<%s>' "$@" "$X0" "$X1" "$X2" > "$OUT""#;
    let printed =
        texts.iter().chain(&texts[..3]).map(|text| format!("<{text}>")).collect::<String>();
    let env = |out: &str| {
        let values =
            texts[..3].iter().enumerate().map(|(index, text)| (format!("X{index}"), text.clone()));
        values.chain([("OUT".to_owned(), out.to_owned())]).collect::<Vec<_>>()
    };

    let argv = ["sh", "-c", print, "sh"]
        .map(String::from)
        .into_iter()
        .chain(texts.clone())
        .map(Into::into);
    let run = Command::Run {
        argv: List::always(argv),
        env: env("bazel-out/default/bin/run")
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect(),
    };
    let (script, file) = rule(
        "//:test",
        "test.sh",
        &[],
        Command::Write { content: format!("#!/bin/sh\n{print}").into() },
    );
    let mut script = test(executable(script, file), strings(&texts));
    script.test.as_mut().unwrap().env = List::always(env("../../tested"));
    let substitutions =
        texts.iter().enumerate().map(|(index, text)| (format!("KEY{index}."), text.clone()));
    let template = (0..texts.len()).map(|index| format!("KEY{index}.")).collect::<String>();
    let expand = Command::Template {
        template: source("//:template"),
        substitutions: List::always(substitutions.map(|(old, new)| (old, new.into()))),
    };
    let mut targets = vec![
        script,
        rule("//:run", "run", &[], run).0,
        rule("//:expand", "expanded", &[source("//:template")], expand).0,
    ];
    for (index, text) in texts.iter().enumerate() {
        let write = Command::Write { content: text.into() };
        targets.push(rule(&format!("//:write{index}"), &format!("text{index}"), &[], write).0);
    }

    let build = Build::new(&project(targets), &[("template", &template)]);
    assert_eq!(build.check("Ninja", &[]), 1);
    assert_eq!(build.read("run"), printed);
    assert_eq!(build.read("tested"), printed);
    assert_eq!(build.read("expanded"), texts.concat());
    for (index, text) in texts.iter().enumerate() {
        assert_eq!(&build.read(&format!("text{index}")), text);
    }
}
