//! No record that a checkout can bring leads to a change outside the workspace, or inside `.git`.

use std::fs;

use unbazel_sync::{Choices, Outside, digest, eject};

use crate::Workspace;

const OLD: &[(&str, &str)] = &[("list.txt", "one\n")];
const NEW: &[(&str, &str)] = &[("list.txt", "two\n")];

fn allowing(outside: Outside) -> Choices {
    Choices { outside, ..Choices::default() }
}

fn manifest(folder: &str, entry: &str) -> String {
    format!(
        "version = 1\n[[output]]\nback_end = 'test'\nfolder = '{folder}'\n[output.files]\n{entry}\n"
    )
}

#[test]
fn a_folder_outside_needs_consent_only_once() {
    let workspace = Workspace::new();
    let named = |name| Outside::Folder(workspace.root.with_file_name(name));
    for outside in [Outside::Nothing, named("elsewhere")] {
        let errors = workspace.plan_with("../out", OLD, &allowing(outside)).unwrap_err();
        assert_eq!(errors[0].code.name(), "needs-consent");
    }
    workspace.plan_with("../out", OLD, &allowing(named("out"))).unwrap().apply().unwrap();
    workspace.plan_in("../out", NEW, false).unwrap().apply().unwrap();
    assert!(workspace.read("../out/list.txt").contains("two"));

    eject(&workspace.root, &Outside::Nothing).unwrap().apply().unwrap();
    assert_eq!(workspace.root.with_file_name("out").read_dir().unwrap().count(), 1);
}

#[test]
fn a_copy_of_the_workspace_does_not_get_its_output_but_a_renamed_one_may() {
    let workspace = Workspace::new();
    workspace.plan_with("../out", OLD, &allowing(Outside::Anything)).unwrap().apply().unwrap();
    let copy = Workspace { root: workspace.root.with_file_name("copy"), ..Workspace::new() };
    copy.write(".unbazel/manifest.toml", &workspace.read(".unbazel/manifest.toml"));
    let errors = copy.plan_with("../out", NEW, &allowing(Outside::Anything)).unwrap_err();
    assert!(errors[0].message.ends_with("another workspace, ../workspace"));
    assert!(eject(&copy.root, &Outside::Nothing).is_err());

    fs::remove_dir_all(&workspace.root).unwrap();
    assert_eq!(copy.plan_in("../out", NEW, true).unwrap_err()[0].code.name(), "needs-consent");
    assert!(copy.plan_with("../out", NEW, &allowing(Outside::Anything)).is_ok());
}

#[cfg(unix)]
#[test]
fn a_forged_manifest_changes_nothing_outside() {
    let extended = Workspace::with(OLD).read("list.txt") + "theirs\n";
    for folder in ["../other", "link", "a/../../other", ".git", "{absolute}"] {
        let workspace = Workspace::new();
        let other = workspace.root.with_file_name("other");
        let folder = folder.replace("{absolute}", other.as_str());
        fs::create_dir(workspace.root.join("a")).unwrap();
        fs::create_dir(&other).unwrap();
        std::os::unix::fs::symlink(&other, workspace.root.join("link")).unwrap();
        workspace.write(&format!("{folder}/list.txt"), &extended);
        workspace.write(
            ".unbazel/manifest.toml",
            &manifest(&folder, "'list.txt' = { proof = 'marks' }"),
        );

        assert!(workspace.plan_in(&folder, NEW, true).is_err(), "{folder}");
        assert!(eject(&workspace.root, &Outside::Nothing).is_err(), "{folder}");
        // As the folder that the output has moved from, it would give up its additions.
        workspace.force(NEW);
        assert!(!workspace.read("list.txt").contains("theirs"), "{folder}");
        assert_eq!(workspace.read(&format!("{folder}/list.txt")), extended, "{folder}");
    }
}

#[test]
fn nothing_inside_git_is_written_or_deleted() {
    let workspace = Workspace::new();
    assert!(workspace.refusal(&[("a/.Git/config", "")]).ends_with("belongs to version control"));
    workspace.write(".git/HEAD", "main");
    let entry = format!("'.git/HEAD' = {{ proof = {{ digest = '{}' }} }}", digest(b"main"));
    workspace.write(".unbazel/manifest.toml", &manifest(".", &entry));
    assert!(workspace.refusal(OLD).ends_with("belongs to version control"));
}

#[cfg(unix)]
#[test]
fn a_forged_journal_deletes_nothing_outside() {
    let workspace = Workspace::with(OLD);
    std::os::unix::fs::symlink("../other", workspace.root.join("link")).unwrap();
    let theirs =
        ["../other/.a.unbazel-new", "../.workspace.unbazel-new/file", ".git/.a.unbazel-new"];
    theirs.iter().chain(&[".a.unbazel-new"]).for_each(|path| workspace.write(path, ""));
    let staged = "['a', '../other/a', 'link/a', '', '.', '../workspace', '.git/a']";
    workspace
        .write(".unbazel/journal.toml", &format!("version = 1\nclaims = []\nstaged = {staged}\n"));
    workspace.sync(NEW);
    assert!(theirs.iter().all(|path| workspace.root.join(path).exists()));
    assert!(!workspace.root.join(".a.unbazel-new").exists());
}
