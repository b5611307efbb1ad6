//! Two engineers' branches, through the hooks, the action, review and a merge.

use super::action::{self, Job};
use super::upstream::{TAG, Upstream, on_machine, python_tool};
use crate::review::terminal::Session;
use crate::support::{Fixture, Run, names};
use crate::sync::WORKSPACE;

/// Runs git as an engineer does, with the hooks.
#[track_caller]
fn git(fixture: &Fixture, words: &str) -> Run {
    let mut git = on_machine(fixture, "git");
    fixture.run(git.args(["-c", "protocol.file.allow=always"]).args(words.split(' ')))
}

fn engineer(origin: &Fixture, branch: &str) -> Fixture {
    let clone = Fixture::new("");
    git(&clone, &format!("clone --recurse-submodules {} .", origin.root())).success();
    git(&clone, &format!("switch --create {branch}")).success();
    clone.run(on_machine(&clone, &python_tool("pre-commit")).arg("install")).success();
    clone
}

/// Checks out a branch without its history, as `actions/checkout` does, and runs the action.
fn pull_request(origin: &Fixture, branch: &str) -> Job {
    let (runner, base) = (Fixture::new(""), git(origin, "rev-parse main").success().stdout);
    let options = format!("--depth=1 --recurse-submodules --branch={branch}");
    git(&runner, &format!("clone {options} file://{} .", origin.root())).success();
    let given = [("github.event.pull_request.base.sha", base.trim()), ("inputs.snapshots", "true")];
    action::run(&runner, "tools/unbazel", &given)
}

#[test]
#[ignore = "needs pre-commit"]
fn two_branches_pass_the_hooks_the_action_review_and_a_merge() {
    let (upstream, origin) = (Upstream::released(), Fixture::new(WORKSPACE));
    let url = upstream.0.root();
    git(&origin, "init --initial-branch=main").success();
    git(&origin, "config receive.denyCurrentBranch updateInstead").success();
    git(&origin, &format!("submodule add {url} tools/unbazel")).success();
    origin.write(".bazelignore", "tools/unbazel\n");
    let hooks = format!(
        "repos: [{{repo: '{url}', rev: {TAG}, hooks: [id: unbazel-sync, id: unbazel-check]}}]\n"
    );
    origin.write(".pre-commit-config.yaml", &hooks);
    origin.unbazel(&["convert", "--to=cmake", "--to=cargo", "--offline", "--strict"]).success();
    origin.unbazel(&["snapshot"]).success();
    origin.commit();

    // The first engineer changes an option and adds a source. The hook writes the output.
    let first = engineer(&origin, "first");
    first.edit("macros.bzl", "[WARNING]", "[WARNING, '-Wextra']");
    first.write("base/first.cc", "int first() { return 1; }\n");
    git(&first, "add --all").success();
    git(&first, "commit --message=First").exits(1).says("Updated app/CMakeLists.txt");
    git(&first, "commit --all --message=First").success();
    git(&first, "push origin first").success();
    let job = pull_request(&origin, "first");
    job.last.exits(1).says("4 changes to accept or reject");
    let line = "- `-Wextra` added to `//app:app_test`, by `macros.bzl`\n";
    assert!(job.summary.contains(line), "{}", job.summary);

    // One key settles the option for both back ends.
    let mut review = Session::start(first.command().arg("review"));
    review.read_until("`-Wextra` added to 2 snapshots");
    review.press("a");
    review.read_until("[2/");
    review.press("A");
    review.read_until("Accepted 4, rejected 0, skipped 0.");
    assert!(review.succeeds());
    git(&first, "commit --all --message=Reviewed").success();
    git(&first, "push origin first").success();
    pull_request(&origin, "first").last.success();

    // The second adds a source in the same place, and a package. Skipping the hook fails in CI.
    let second = engineer(&origin, "second");
    second.write("base/second.cc", "int second() { return 2; }\n");
    second.write(
        "more/BUILD",
        "load('//:macros.bzl', 'checked_test')\nchecked_test(name = 'more', deps = ['//base'])\n",
    );
    second.write(
        "more/more.cc",
        "int first(), second();\nint main() { return first() + second() - 3; }\n",
    );
    git(&second, "add --all").success();
    git(&second, "commit --no-verify --message=Second").success();
    git(&second, "push origin second").success();
    pull_request(&origin, "second").last.exits(1).says("::error file=more/CMakeLists.txt,");

    // The hook notices a new file that `git commit --all` leaves behind.
    second.unbazel(&["sync"]).success();
    git(&second, "commit --all --message=Synced")
        .exits(1)
        .says("not staged")
        .says("more/CMakeLists.txt");
    second.unbazel(&["review", "--accept"]).success();
    second.append("base/CMakeLists.txt", "# Ours.\n");
    git(&second, "add --all").success();
    git(&second, "commit --message=Synced").success();

    git(&first, "push origin first:main").success();
    git(&second, "pull --no-rebase origin main")
        .exits(1)
        .says("Merge conflict in base/CMakeLists.txt");
    second.unbazel(&["sync"]).success();
    second.unbazel(&["review", "--accept"]).success();
    git(&second, "add --all").success();
    git(&second, "commit --message=Merge").success();
    git(&second, "push origin second").success();
    let job = pull_request(&origin, "second");
    job.last.success();
    assert!(
        job.summary.contains("- `//more:more` added") && !job.summary.contains("-Wextra"),
        "{}",
        job.summary
    );

    git(&second, "push origin second:main").success();
    assert!(origin.read("base/CMakeLists.txt").ends_with("# Ours.\n"));
    assert_eq!(origin.cmake(&[]).passing_tests(), names(["//app:app_test", "//more:more"]));
    origin.cargo(&["test", "--workspace"]).success().says("test more ... ok");
}
