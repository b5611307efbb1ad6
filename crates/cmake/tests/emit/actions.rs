//! Actions, tools and runfiles.

use unbazel_ir::{Command, Condition, File, Kind, List, PyBinary, Setting, Target};

use crate::support::*;

#[test]
fn a_command_runs_again_when_the_data_of_its_tool_changes() {
    let launcher = File::generated(&id("//tools:greet"), "greet");
    let main = List::always([source("//tools:greet.py")]);
    let python = PyBinary {
        launcher: launcher.clone(),
        main: main.clone(),
        imports: List::new(),
        create_init: true,
    };
    let mut tool = executable(target("//tools:greet", Kind::PyBinary(python)), launcher.clone());
    tool.runfiles.files.extend(main);
    tool.runfiles.deps = ids(&["//words:words"]);
    let copy = Command::Symlink { target: source("//words:word.txt") };
    let (mut words, module) = rule("//words:words", "word.py", &[source("//words:word.txt")], copy);
    words.runfiles.files = List::always([module]);
    let script = "bazel-out/default/bin/tools/greet > scratch && mv scratch bazel-out/default/bin/app/greeting";
    let (mut user, _) = rule("//app:greeting", "greeting", &[launcher], shell(script));
    user.actions.iter_mut().for_each(|action| action.value.tools = ids(&["//tools:greet"]));
    let project = project([tool, Target { by_default: false, ..words }, user]);

    let program = "import words, words.word\nassert words.__file__\nprint(words.word.WORD)";
    for generator in GENERATORS {
        let build = Build::new(
            &project,
            &[("tools/greet.py", program), ("words/word.txt", "WORD = 'hello'")],
        );
        build.check(generator, &[]);
        assert_eq!(build.read("app/greeting"), "hello\n");
        build.write("words/word.txt", "WORD = 'goodbye'");
        build.make();
        assert_eq!(build.read("app/greeting"), "goodbye\n");
        assert_eq!(build.run(build.built("bazel-bin/tools/greet"), &[]).unwrap(), "goodbye\n");
    }
}

#[test]
fn only_the_needed_action_of_the_configuration_runs() {
    let write =
        |content: &str| rule("//:mode", "mode", &[], Command::Write { content: content.into() }).0;
    let opt = Condition::is(Setting::CompilationMode, "opt");
    let mut target = write("");
    target.actions = List::new();
    target.actions.extend_when(&opt, &write("fast").actions);
    target.actions.extend_when(&!opt, &write("slow").actions);
    target.actions.extend(rule("//:mode", "unused", &[], shell("exit 1")).0.actions);

    let build = Build::new(&project([target]), &[]);
    build.check("Ninja", &[]);
    assert_eq!(build.read("mode"), "slow");
    build.check("Ninja", &["-DCMAKE_BUILD_TYPE=Release"]);
    assert_eq!(build.read("mode"), "fast");
}

#[test]
fn a_script_may_be_longer_than_a_command_line() {
    let script = format!("# {}\necho done > bazel-out/default/bin/out", "x".repeat(300_000));
    let build = Build::new(&project([rule("//:long", "out", &[], shell(&script)).0]), &[]);
    build.check("Unix Makefiles", &[]);
    assert_eq!(build.read("out"), "done\n");
}

#[test]
fn a_command_that_leaves_out_an_output_fails() {
    let build = Build::new(&project([rule("//:lazy", "out", &[], shell("true")).0]), &[]);
    succeeds(build.configure("Ninja", &[]));
    assert!(build.run("ninja", &[]).unwrap_err().contains("did not make"));
}

#[test]
fn tests_get_a_fresh_folder_attempts_and_filters() {
    let script = |label: &str, text: &str| {
        let content = format!("#!/bin/sh\nset -e\nmkdir \"$TEST_TMPDIR/mine\"\n{text}");
        let (target, file) =
            rule(label, &id(label).label.name, &[], Command::Write { content: content.into() });
        test(executable(target, file), List::new())
    };
    let mut flaky = script("//:flaky", "test -e ../../tried || ! touch ../../tried");
    flaky.test.as_mut().unwrap().flaky = true;
    let mut sharded = script("//:sharded", "test -f 'odd; [name'");
    sharded.test.as_mut().unwrap().shards = List::always([2]);
    sharded.runfiles.files.push(Condition::ALWAYS, source("//:odd; [name"));
    sharded.tags = vec!["slow".into()];
    let manual = Target { by_default: false, ..script("//:manual", "true") };

    let build = Build::new(&project([flaky, sharded, manual]), &[("odd; [name", "")]);
    assert_eq!(build.check("Ninja", &[]), 3);
    assert_eq!(build.check("Ninja", &["-DACME_TEST_TAG_FILTERS=medium,-slow"]), 1);
    assert_eq!(build.check("Ninja", &["-DACME_TEST_SIZE_FILTERS=small"]), 0);
    build.check("Ninja", &["-DACME_TEST_SIZE_FILTERS=-small"]);
    succeeds(build.run("ninja", &["acme.manual"]));
    assert_eq!(succeeds(build.run("ctest", &["-C", "manual"])).matches(" Passed ").count(), 2);
}
