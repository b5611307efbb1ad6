use std::process::Command;

use unbazel_fetch::{Checkout, Error, Revision, Submodules};

use crate::Scratch;

#[test]
fn commits_tags_and_branches_are_checked_out() {
    let scratch = Scratch::new();
    let remote = scratch.root.join("remote");
    let git = |arguments: &str| {
        let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
        let words = identity.split(' ').chain(arguments.split(' '));
        let output = Command::new("git").args(words).current_dir(&remote).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let commit = |version: &str| {
        scratch.file("remote/lib/version", version);
        git("init --initial-branch=main");
        git("add .");
        git("commit -m version");
        git(&format!("tag v{version}"));
        git("rev-parse HEAD")
    };
    let (first, second) = (commit("1"), commit("2"));
    let checkout = |revision| Checkout {
        remote: format!("file://{remote}"),
        revision,
        submodules: Submodules::None,
        sparse: String::new(),
        strip_prefix: "lib".to_owned(),
        offline: true,
    };
    for (revision, commit, version) in [
        (Revision::Commit(first.clone()), &first, "1"),
        (Revision::Branch("main".into()), &second, "2"),
        (Revision::Commit(first[..8].into()), &first, "1"),
        (Revision::Head, &second, "2"),
        (Revision::Tag("v2".into()), &second, "2"),
    ] {
        assert_eq!(&checkout(revision).run(&scratch.repo).unwrap(), commit);
        assert_eq!(scratch.read("version").as_deref(), Some(version));
        assert_eq!(scratch.repo.root().read_dir().unwrap().count(), 1);
    }
    let (branch, cache) = (checkout(Revision::Branch("main".into())), scratch.root.join("cache"));
    let before = branch.state(&cache).unwrap();
    scratch.file("remote/lib/other", "");
    commit("4");
    assert_ne!(branch.state(&cache).unwrap(), before);
    Checkout { sparse: "/lib/version\n".to_owned(), ..branch }.run(&scratch.repo).unwrap();
    assert_eq!([scratch.read("version"), scratch.read("other")], [Some("4".to_owned()), None]);

    let mut missing = checkout(Revision::Tag("v3".into()));
    assert!(matches!(missing.run(&scratch.repo), Err(Error::Invalid(_))));
    missing.remote.push_str("-absent");
    assert!(matches!(missing.run(&scratch.repo), Err(Error::Unreachable { .. })));
}
