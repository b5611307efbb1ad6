//! Which files may be written and deleted.

use std::fs;

use unbazel_sync::{Choices, Output, Outside, eject, eject_packages, foreign_files, written_files};

use crate::{Workspace, file_set};

const FILES: &[(&str, &str)] = &[
    ("a/b/list.txt", "one\n"),
    ("a/b/Cargo.toml", "a = 1\n"),
    ("a/b/data.bin", "1"),
    ("top.txt", "top\n"),
];
const TOP: &[(&str, &str)] = &[("top.txt", "top\n")];

#[test]
fn a_foreign_file_is_never_overwritten() {
    for (path, _) in FILES {
        let workspace = Workspace::new();
        workspace.write(path, "theirs\n");
        assert_eq!(workspace.plan_in("", FILES, true).unwrap_err()[0].code.name(), "foreign-file");
        let output = Output {
            back_end: "test",
            folder: workspace.root.clone(),
            files: &file_set(FILES),
            is_fixed: |_, _| false,
        };
        assert_eq!(foreign_files(&workspace.root, &output).unwrap()[0].as_str(), *path);
    }
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link() {
    let (workspace, elsewhere) = (Workspace::new(), Workspace::new());
    std::os::unix::fs::symlink(&elsewhere.root, workspace.root.join("a")).unwrap();
    assert!(workspace.conflict(FILES).message.ends_with("a is a symbolic link"));
}

#[cfg(unix)]
#[test]
fn a_script_that_lost_its_mode_gets_it_back() {
    use std::os::unix::fs::PermissionsExt;
    let files = [("run.sh", "#!/bin/sh\n")];
    let workspace = Workspace::with(&files);
    let path = workspace.root.join("run.sh");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(workspace.sync(&files), ["run.sh"]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn stale_files_and_their_folders_go() {
    let workspace = Workspace::with(FILES);
    assert_eq!(written_files(&workspace.root).unwrap().len(), FILES.len());
    workspace.sync(TOP);
    assert_eq!(workspace.tree(), Workspace::with(TOP).tree());
}

#[test]
fn a_stale_file_that_was_edited_stays() {
    for (path, _) in &FILES[..3] {
        let workspace = Workspace::with(FILES);
        workspace.append(path, "mine = 1\n");
        workspace.sync(TOP);
        assert!(workspace.read(path).ends_with("mine = 1\n"));
        assert_eq!(workspace.plan(TOP).unwrap().warnings()[0].code.name(), "left-behind");
    }
}

#[test]
fn a_lost_manifest_is_made_again() {
    let workspace = Workspace::with(FILES);
    let before = workspace.tree();
    fs::remove_dir_all(workspace.root.join(".unbazel")).unwrap();
    workspace.sync(FILES);
    assert_eq!(workspace.tree(), before);

    fs::remove_dir_all(workspace.root.join(".unbazel")).unwrap();
    let changed = [("top.txt", "changed\n")];
    let first = workspace.plan_with("", &changed, &Choices::default());
    assert_eq!(first.unwrap_err()[0].code.name(), "foreign-file");
    // Nothing shows any more that the old text has no edit.
    assert_eq!(workspace.conflict(&changed).code.name(), "edited-output");
    workspace.force(&changed);
}

/// Puts another workspace's conversion of these files in `folder`.
fn vendor(workspace: &Workspace, folder: &str, files: &[(&str, &str)]) {
    for (path, text) in Workspace::with(files).tree() {
        text.inspect(|text| workspace.write(&format!("{folder}/{path}"), text));
    }
}

#[test]
fn another_conversion_is_never_overwritten() {
    for name in ["list.txt", "Cargo.toml", "data.bin"] {
        for lost in [None, Some("lib/.unbazel"), Some(".unbazel")] {
            let workspace = Workspace::with(TOP);
            vendor(&workspace, "lib", &[(name, "theirs = 1\n")]);
            lost.inspect(|it| fs::remove_dir_all(workspace.root.join(it)).unwrap());
            let message = workspace.refusal(&[TOP[0], (&format!("lib/{name}"), "ours = 1\n")]);
            assert!(message.starts_with(&format!("cannot write lib/{name}")), "{message}");
        }
    }
}

#[test]
fn a_file_that_another_manifest_lists_is_not_adopted_although_it_is_equal() {
    let workspace = Workspace::with(TOP);
    vendor(&workspace, "lib", &[("list.txt", "same\n")]);
    assert!(workspace.refusal(&[("lib/list.txt", "same\n")]).ends_with("the conversion in lib"));
}

#[test]
fn a_file_of_ours_that_a_vendored_conversion_replaced_is_left_alone() {
    let ours = [("lib/list.txt", "ours\n")];
    for step in ["update", "retire", "eject"] {
        let workspace = Workspace::with(&ours);
        vendor(&workspace, "lib", &[("list.txt", "theirs\n")]);
        let theirs = workspace.read("lib/list.txt");
        match step {
            "update" => assert!(workspace.refusal(&ours).ends_with("the conversion in lib")),
            "retire" => workspace.force(TOP),
            _ => _ = eject(&workspace.root, &Outside::Nothing).unwrap().apply().unwrap(),
        }
        assert_eq!(workspace.read("lib/list.txt"), theirs, "{step}");
    }
}

#[test]
fn a_file_that_was_moved_or_copied_with_its_package_is_still_ours() {
    for is_moved in [true, false] {
        let workspace = Workspace::with(&[("a/list.txt", "a\n")]);
        workspace.write("b/list.txt", &(workspace.read("a/list.txt") + "mine\n"));
        let files = [("b/list.txt", "b\n"), ("a/list.txt", "a\n")];
        if is_moved {
            fs::remove_dir_all(workspace.root.join("a")).unwrap();
        }
        workspace.sync(&files[..if is_moved { 1 } else { 2 }]);
        assert_eq!(
            workspace.read("b/list.txt"),
            Workspace::with(&files).read("b/list.txt") + "mine\n"
        );
    }
}

#[test]
fn an_output_folder_that_was_renamed_by_hand_is_still_ours() {
    let workspace = Workspace::new();
    workspace.plan_in("old", FILES, false).unwrap().apply().unwrap();
    fs::rename(workspace.root.join("old"), workspace.root.join("new")).unwrap();
    let changed = FILES.iter().map(|(path, _)| (*path, "a = 2\n")).collect::<Vec<_>>();
    let plan = workspace.plan_in("new", &changed, false).unwrap();
    assert_eq!((plan.changes().len(), plan.warnings().len()), (FILES.len() + 1, 0));
}

#[test]
fn a_manifest_that_cannot_be_trusted_is_an_error() {
    for (old, new, problem) in [
        ("version = 2", "version = 3", "format version 3"),
        ("version = 2", "<<<<<<<", "line 2"),
        ("marked =", "marked", "(line 8)"),
        ("\"top.txt\"", "\"../top.txt\"", "not a path inside the output"),
    ] {
        let workspace = Workspace::with(FILES);
        workspace.replace(".unbazel/manifest.toml", old, new);
        let message = workspace.conflict(FILES).message;
        assert!(message.contains(problem), "{message}");
    }
}

#[test]
fn an_output_that_moved_is_left_alone() {
    let workspace = Workspace::with(TOP);
    let choices = Choices { outside: Outside::Anything, ..Choices::default() };
    let plan = workspace.plan_with("../outside", FILES, &choices).unwrap();
    assert_eq!(plan.warnings().len(), 1);
    plan.apply().unwrap();
    assert_eq!(workspace.read("top.txt"), workspace.read("../outside/top.txt"));
}

#[test]
fn an_edit_during_the_run_is_not_lost() {
    let workspace = Workspace::with(TOP);
    let plan = workspace.plan(&[("new/list.txt", ""), ("top.txt", "new\n")]).unwrap();
    workspace.append("top.txt", "mine\n");
    let before = workspace.tree();
    assert_eq!(plan.apply().unwrap_err().code.name(), "edited-output");
    assert_eq!(workspace.tree(), before);
}

#[test]
fn an_ejected_package_is_neither_written_nor_deleted() {
    let workspace = Workspace::with(FILES);
    assert!(eject_packages(&workspace.root, &["//nope".into()], &Outside::Nothing).is_err());
    eject_packages(&workspace.root, &["//a/b".into()], &Outside::Nothing).unwrap().apply().unwrap();
    workspace.sync(&[("a/b/list.txt", "two\n")]);
    workspace.force(TOP);
    assert_eq!(workspace.read("a/b/list.txt"), "one\n");
}

#[test]
fn ejecting_leaves_the_plain_files() {
    let workspace = Workspace::with(FILES);
    workspace.append("top.txt", "mine\n");
    eject(&workspace.root, &Outside::Nothing).unwrap().apply().unwrap();
    let plain = Workspace::new();
    FILES.iter().for_each(|(path, text)| plain.write(path, text));
    plain.append("top.txt", "mine\n");
    assert_eq!(workspace.tree(), plain.tree());
}
