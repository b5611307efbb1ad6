//! What commands, tests and compilers get of the caller's environment.

use std::process::Command;

use super::{strictly, with_rc};
use crate::support::Fixture;

const ASKING: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build --action_env=FOR_ALL
test --test_env=FOR_TESTS
-- BUILD --
genrule(name = "g", outs = ["g.txt"], cmd = "echo $${FOR_ALL:-no} $${FOR_TESTS:-no} $${SECRET:-no} > $@")
sh_test(name = "t", srcs = ["t.sh"], data = ["g.txt"], env = {"OWN": "fixed"}, env_inherit = ["OWN"])
-- t.sh --
#!/bin/sh
set -ex
[ "$(cat g.txt)" = "a no no" ]
[ "$FOR_ALL $FOR_TESTS $OWN ${SECRET:-no}" = "a b c no" ]
"#;

/// Runs a shell command in the workspace, for a caller who has more variables than are asked for.
fn as_caller(fixture: &Fixture, script: &str) -> crate::support::Run {
    let variables = [("FOR_ALL", "a"), ("FOR_TESTS", "b"), ("OWN", "c"), ("SECRET", "d;[\nE=f")];
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(fixture.root()).envs(variables);
    fixture.run(command.env("CARGO_TARGET_DIR", fixture.scratch().join("target")))
}

#[test]
fn under_cmake_they_get_only_what_is_asked_for() {
    let fixture = Fixture::new(ASKING);
    strictly(&fixture, "cmake").success();
    let script =
        "cmake -G Ninja -B ../b; cmake --build ../b; ctest --test-dir ../b --output-on-failure";
    as_caller(&fixture, script).success().says("100% tests passed");
}

#[test]
fn under_cargo_they_get_only_what_is_asked_for() {
    let fixture = Fixture::new(ASKING);
    strictly(&fixture, "cargo").success();
    as_caller(&fixture, "cargo test --workspace -- --show-output").success().says("PASSED //:t");
}

#[test]
fn the_compiler_that_bazelrc_names_is_the_default() {
    let fixture = with_rc("build --repo_env=CC=marking-cc\n");
    fixture.write("t.c", "int main(void) { return MARKED; }\n");
    fixture.write("bin/marking-cc", "#!/bin/sh\nexec cc -DMARKED=0 \"$@\"\n");
    let start = "chmod +x bin/*; PATH=$PWD/bin:$PATH; unset CC CXX";
    strictly(&fixture, "cmake").success();
    as_caller(&fixture, &format!("{start}; cmake -G Ninja -B ../b; cmake --build ../b")).success();
    let chosen = format!("{start}; CC=cc cmake -G Ninja -B ../c; ! cmake --build ../c");
    as_caller(&fixture, &chosen).success().says("MARKED");

    strictly(&fixture, "cargo").success();
    as_caller(&fixture, &format!("{start}; cargo test --workspace")).success();
}
