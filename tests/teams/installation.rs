//! Where the action and the hooks get their unbazel from.

use std::fs;

use super::action;
use super::upstream::{TAG, Upstream, on_machine};
use crate::support::{Fixture, Run, files_below};
use crate::sync::converted;

/// A workspace with a clone of `upstream` beside it.
fn with_clone(upstream: &Upstream) -> Fixture {
    let fixture = converted();
    fixture.git(&["clone", upstream.0.root().as_str(), "../clone"]).success();
    fixture
}

fn hook(fixture: &Fixture, arguments: &[&str]) -> Run {
    let mut hook = on_machine(fixture, fixture.path("../clone/scripts/hook").as_str());
    fixture.run(hook.env("UNBAZEL_ALLOW", "probe").args(arguments))
}

#[test]
fn a_release_is_downloaded_once_and_checked() {
    let upstream = Upstream::released();
    let (first, second) = (with_clone(&upstream), with_clone(&upstream));
    hook(&first, &["sync", "--check"]).success();
    fs::write(upstream.release().join(&files_below(&upstream.release())[0]), "damaged").unwrap();
    hook(&first, &["sync", "--check"]).success();
    hook(&second, &["sync", "--check"]).exits(2).says("does not match its checksum");

    // Only the hook's arguments give consent.
    first.append("unbazel.toml", "'@local' = 'probe'\n");
    hook(&first, &["sync"]).exits(2).says("needs-consent");
    hook(&first, &["sync", "--allow=probe"]).success();
}

#[test]
fn any_other_revision_needs_the_program_on_path_or_rust() {
    let upstream = Upstream::released();
    let fixture = with_clone(&upstream);
    fixture.git(&["-C", "../clone", "commit", "--allow-empty", "--message=Later"]).success();
    fixture.write("../bin/unbazel", "#!/bin/sh\necho unbazel 0.0.1\n");
    hook(&fixture, &["sync"]).exits(2).says("no Rust to build one");
    fs::copy(upstream.program(), fixture.path("../bin/unbazel")).unwrap();
    hook(&fixture, &["sync"]).success().says("up to date");
}

#[test]
#[ignore = "needs pre-commit"]
fn a_hosted_action_takes_its_release_or_else_builds() {
    let upstream = Upstream::released();
    let fixture = with_clone(&upstream);
    // GitHub unpacks an archive of an action.
    fs::remove_dir_all(fixture.path("../clone/.git")).unwrap();
    let at = |revision: &str| {
        let given = [
            ("github.server_url", upstream.0.scratch().as_str()),
            ("github.action_repository", "ws"),
            ("github.action_ref", revision),
        ];
        action::run(&fixture, "../clone", &given).last
    };
    at(TAG).success().says("up to date");
    at(upstream.0.git(&["rev-parse", "HEAD"]).stdout.trim()).success().says("up to date");
    at("main").exits(2).says("no Rust to build one");

    // A real build takes minutes, and scripts/test-install makes one.
    let install = format!(
        "for root; do :; done\nmkdir -p \"$root/bin\"\ncp '{}' \"$root/bin\"",
        upstream.program()
    );
    fixture
        .write("../bin/cargo", &format!("#!/bin/sh\n[ \"$1\" = install ] || exit 1\n{install}\n"));
    at("main").success().says("up to date");
}
