//! TOML files, which are edited in place.

use crate::Workspace;

/// Generates `old`, lets a person make it `edited`, and generates `new`.
fn merge(old: &str, edited: &str, new: &str) -> Result<String, String> {
    let workspace = Workspace::with(&[("Cargo.toml", old)]);
    workspace.replace("Cargo.toml", old, edited);
    if let Err(errors) = workspace.plan(&[("Cargo.toml", new)]) {
        if workspace.plan_in("", &[("Cargo.toml", new)], true).is_err() {
            return Err(format!("refused: {}", errors[0].message));
        }
        workspace.force(&[("Cargo.toml", new)]);
        return Err(format!("forced: {}", errors[0].message));
    }
    workspace.sync(&[("Cargo.toml", new)]);
    Ok(workspace.read("Cargo.toml").split_once('\n').unwrap().1.to_owned())
}

#[test]
fn keys_tables_and_comments_survive() {
    let old =
        "# //a:old\n[package]\nname = \"a\"\n\n[dependencies]\nb = { path = \"b\" }\nz = \"1\"\n";
    let edited = "# Mine.\n# //a:old\n[package]\nname = 'a' # short\nlicense = \"MIT\"\n\n\
        [dependencies]\nb = { path = \"b\", features = [\"x\"] }\n# Slow.\nz = \"1\"\nlog = \"0.4\"\n\n\
        [profile.release]\nlto = true\n";
    let new = "# //a:new\n[package]\nname = \"a\"\n\n[lib]\npath = \"a.rs\"\n\n\
        [dependencies]\nb = { path = \"../b\", optional = true }\nc = \"2\"\n";
    let merged = "# Mine.\n# //a:new\n[package]\nname = 'a' # short\nlicense = \"MIT\"\n\n[lib]\npath = \"a.rs\"\n\n\
        [dependencies]\nb = { path = \"../b\", optional = true, features = [\"x\"] }\nc = \"2\"\nlog = \"0.4\"\n\n\
        [profile.release]\nlto = true\n\n# Slow.\n";
    assert_eq!(merge(old, edited, new).unwrap(), merged);
}

#[test]
fn keep_protects_a_value_or_a_table() {
    let old = "a = 1\nb = 1\nc = 1\n[t]\nd = 1\n";
    let edited = "a = 5 # keep\n# keep: pinned\nb = 5\nc = 1\n[t] # keep\nd = 5\n";
    let merged = merge(old, edited, "a = 2\nc = 2\n[t]\nd = 2\ne = 2\n").unwrap();
    assert_eq!(merged, edited.replace("c = 1", "c = 2"));
}

#[test]
fn keep_protects_an_element() {
    let edited = "members = [\n  \"a\", # first\n  \"mine\", # keep\n  \"b\"\n]\n";
    assert_eq!(
        merge("members = [\"a\", \"b\"]\n", edited, "members = [\"a\", \"c\"]\n").unwrap(),
        "members = [\n    \"a\", # first\n    \"c\",\n    \"mine\", # keep\n]\n",
    );
}

#[test]
fn tables_of_an_array_are_matched_by_name() {
    let bin = |name: &str, more: &str| format!("\n[[bin]]\nname = \"{name}\"\n{more}");
    let old = bin("a", "") + &bin("b", "path = \"1\"\n");
    let edited = old.clone() + "doc = false\n" + &bin("mine", "");
    let new = bin("b", "path = \"2\"\n") + &bin("c", "");
    let merged = bin("b", "path = \"2\"\ndoc = false\n") + &bin("c", "") + &bin("mine", "");
    assert_eq!(merge(&old, &edited, &new).unwrap(), merged);
    let message = merge(&old, &edited, &bin("a", "")).unwrap_err();
    assert!(message.starts_with("refused") && message.contains("`bin.b` has your keys"));

    let renamed = merge(&bin("a", ""), &bin("a", "doc = false\n"), &bin("b", ""));
    assert_eq!(renamed.unwrap(), bin("b", "doc = false\n"));
}

#[test]
fn unmarked_edits_to_our_values_are_conflicts() {
    let old = "[t]\na = 1\nl = [1]\nd = { x = 1 }\n";
    for (from, to, new, outcome, problem) in [
        ("a = 1", "a = 5 # keeper", old, "forced", "`t.a` was changed"),
        ("a = 1\n", "", old, "forced", "`t.a` was removed"),
        ("[1]", "[1, 2]", old, "forced", "`t.l` was changed"),
        ("a = 1", "a = 1\nb = 5", "[t]\na = 1\nb = 2\n", "refused", "`t.b` was changed"),
        ("x = 1", "x = 1, y = 2", "[t]\na = 1\n", "refused", "`t.d` was changed"),
        ("a = 1", "a = { version = 1, mine = 2 }", old, "refused", "`t.a` was changed"),
        ("a = 1", "a = ", old, "refused", "not valid TOML"),
    ] {
        let message = merge(old, &old.replace(from, to), new).unwrap_err();
        assert!(message.starts_with(outcome) && message.contains(problem), "{message}");
    }
}

#[test]
fn a_table_that_we_drop_keeps_peoples_keys() {
    let old = "a = 1\n[dependencies]\nb = \"1\"\n[features]\nx = []\n";
    let edited = old.replace("[features]", "log = \"0.4\"\n[features]");
    assert_eq!(merge(old, &edited, "a = 1\n").unwrap(), "a = 1\n[dependencies]\nlog = \"0.4\"\n");
}
