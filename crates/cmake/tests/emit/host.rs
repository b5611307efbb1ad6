//! Tools built for the host.

use unbazel_ir::{Cc, Condition, List, Project, Setting, Target};

use crate::support::*;

const WRITER: &str = r#"
#include <stdio.h>
#ifndef SIDE
#define SIDE "plain"
#endif
int main(int argc, char** argv) {
  char path[999], word[9];
  snprintf(path, sizeof path, "%s.runfiles/_main/word.txt", argv[argc - 1]);
  return fscanf(fopen(path, "r"), "%8s", word) != 1 || printf("%s %s", SIDE, word) < 0;
}
"#;

const FILES: [(&str, &str); 2] = [("writer.c", WRITER), ("word.txt", "one")];

fn recording(cc: Cc) -> Project {
    let mut tool = Target { by_default: false, ..binary("//:writer", cc, true) };
    tool.runfiles.files.push(Condition::ALWAYS, source("//:word.txt"));
    let inputs: Vec<_> = tool.executable.values().cloned().collect();
    let script = shell("bazel-out/default/bin/writer > bazel-out/default/bin/record");
    let (mut user, _) = rule("//:recorder", "record", &inputs, script);
    user.actions.iter_mut().for_each(|action| action.value.tools = ids(&["//:writer"]));
    project([tool, user])
}

#[test]
fn a_tool_gets_the_host_options_in_place_of_the_others() {
    let mut project = recording(cc(&["//:writer.c"], &[]));
    project.baseline.copts = words(&["-DSIDE=\"target\""]);
    project.baseline.host_options[0] = words(&["-DSIDE=\"host\""]);
    for generator in GENERATORS {
        let build = Build::new(&project, &FILES);
        build.check(generator, &[]);
        assert_eq!(build.read("record"), "host one");
        build.write("word.txt", "two");
        build.make();
        assert_eq!(build.read("record"), "host two");
        build.check(generator, &["-DACME_HOST_TOOLS=OFF"]);
        assert_eq!(build.read("record"), "target two");
    }
}

#[test]
fn a_cross_build_never_compiles_a_tool_for_the_target() {
    let mut srcs = List::always([source("//:writer.c")]);
    srcs.push(Condition::is(Setting::Cpu, "riscv64"), source("//:broken.c"));
    let build = Build::new(&recording(Cc { srcs, ..Cc::default() }), &FILES);
    build.write("broken.c", "#error for the target");
    succeeds(
        build
            .configure("Ninja", &["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=riscv64"]),
    );
    build.make();
    assert_eq!(build.read("record"), "plain one");
    assert!(!build.make().contains("Generating"));
    build.write("word.txt", "two");
    build.make();
    assert_eq!(build.read("record"), "plain two");
}
