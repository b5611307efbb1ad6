//! Additions follow their file when the output moves. Crates that move are tested end to end.

use crate::Workspace;

const FILES: &[(&str, &str)] =
    &[("a/list.txt", "one\n"), ("Cargo.toml", "[workspace]\n"), ("plain.txt", "plain\n")];

fn extended() -> Workspace {
    let workspace = Workspace::with(FILES);
    workspace.append("a/list.txt", "mine\n");
    workspace.append("Cargo.toml", "exclude = [\"tools\"]\n");
    workspace
}

#[test]
fn additions_follow_the_output_there_and_back() {
    let workspace = extended();
    let before = workspace.tree();
    workspace.plan_in("out", FILES, false).unwrap().apply().unwrap();
    assert!(workspace.read("out/a/list.txt").ends_with("mine\n"));
    assert!(workspace.read("out/Cargo.toml").ends_with("exclude = [\"../tools\"]\n"));
    assert!(!workspace.root.join("a").exists() && workspace.root.join("plain.txt").exists());
    assert_eq!(workspace.plan_in("out", FILES, false).unwrap().changes(), []);

    workspace.append("out/plain.txt", "later\n");
    workspace.sync(FILES);
    assert!(workspace.read("plain.txt").ends_with("later\n"));
    for path in ["a/list.txt", "Cargo.toml"] {
        assert_eq!(workspace.tree()[path], before[path]);
    }
}

#[test]
fn additions_that_cannot_be_found_stop_the_move() {
    for (path, old) in [("a/list.txt", "one\n# End of"), ("Cargo.toml", " = ")] {
        let workspace = extended();
        workspace.replace(path, old, "two\n");
        let message = workspace.plan_in("out", FILES, true).unwrap_err().remove(0).message;
        assert!(
            message.starts_with(&format!("cannot move your additions out of {path}")),
            "{message}"
        );
    }
}

#[test]
fn additions_that_have_no_new_place_are_named() {
    let workspace = extended();
    let plan = workspace.plan_in("out", &FILES[1..], false).unwrap();
    assert!(plan.warnings()[0].help.as_ref().unwrap().ends_with("save your edits to a/list.txt"));
    plan.apply().unwrap();
    assert!(workspace.read("a/list.txt").ends_with("mine\n"));
}

#[test]
fn additions_in_both_folders_stay_where_they_are() {
    let workspace = Workspace::with(FILES);
    workspace.plan_in("out", FILES, false).unwrap().apply().unwrap();
    workspace.append("a/list.txt", "old\n");
    workspace.append("out/a/list.txt", "new\n");
    assert_eq!(workspace.plan_in("out", FILES, true).unwrap().changes(), []);
}

#[test]
fn the_output_does_not_move_away_from_an_ejected_package() {
    let workspace = Workspace::with(FILES);
    let plan = unbazel_sync::eject_packages(&workspace.root, &["//a".into()], &Default::default());
    plan.unwrap().apply().unwrap();
    let error = workspace.plan_in("out", FILES, true).unwrap_err().remove(0);
    assert!(error.message.ends_with("you took a/list.txt over, and out/a/list.txt is missing"));
    workspace.write("out/a/list.txt", "adapted\n");
    workspace.plan_in("out", FILES, false).unwrap().apply().unwrap();
    assert_eq!(workspace.read("out/a/list.txt"), "adapted\n");
}
