use unbazel_fetch::{Error, apply_patch};

use crate::Scratch;

const CHANGE: &str = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";

/// Patches the file `f`. Returns its new text, and whether the patch was exact.
fn patch(before: &str, diff: &str) -> Result<(String, bool), String> {
    let scratch = Scratch::new();
    scratch.file("repo/f", before);
    let patched = apply_patch(&scratch.repo, diff.as_bytes(), 1).map_err(|e| e.to_string())?;
    Ok((scratch.read("f").unwrap(), patched[0].exact))
}

#[test]
fn a_hunk_goes_to_the_nearest_place_that_fits() {
    assert_eq!(patch("a\nb\nc\n", CHANGE), Ok(("a\nB\nc\n".into(), true)));
    let late = CHANGE.replace("-1,3 +1,3", "-7,3 +7,3");
    assert_eq!(patch("a\nb\nc\nx\na\nb\nc\n", &late), Ok(("a\nb\nc\nx\na\nB\nc\n".into(), true)));
}

#[test]
fn line_ends_and_outer_context_may_differ() {
    assert_eq!(patch("a\r\nb\r\nc\r\n", CHANGE), Ok(("a\nB\nc\n".into(), false)));
    assert_eq!(patch("a\nb\nc\n", &CHANGE.replace('\n', "\r\n")), Ok(("a\nB\nc\n".into(), false)));
    assert_eq!(patch("z\nb\nc\n", CHANGE), Ok(("z\nB\nc\n".into(), false)));
}

#[test]
fn a_missing_last_line_end_is_kept() {
    let diff = "--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n-a\n\\ No newline\n+a\n+b\n\\ No newline\n";
    assert_eq!(patch("a", diff), Ok(("a\nb".into(), true)));
}

#[test]
fn of_two_names_the_one_that_exists_is_patched() {
    let diff = CHANGE.replace("a/f", "a/f.orig\t2020-01-01");
    assert_eq!(patch("a\nb\nc\n", &diff), Ok(("a\nB\nc\n".into(), false)));
}

#[test]
fn a_git_patch_adds_deletes_renames_and_changes_modes() {
    let scratch = Scratch::new();
    for name in ["gone", "old name", "tool"] {
        scratch.file(&format!("repo/{name}"), "-- x\n");
    }
    let diff = "Subject: Tidy up\n---\n gone | 1 -\n\n\
        diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n\
        @@ -1 +0,0 @@\n--- x\n\
        diff --git a/old name b/sub/new\nsimilarity index 50%\nrename from old name\n\
        rename to sub/new\n--- a/old name\n+++ b/sub/new\n@@ -1 +1,2 @@\n -- x\n+y\n\
        diff --git a/tool b/tool\nold mode 100644\nnew mode 100755\n\
        diff --git \"a/\\303\\251\" \"b/\\303\\251\"\nnew file mode 100644\nindex 0..e\n\
        -- \n2.40\n";
    let patched = apply_patch(&scratch.repo, diff.as_bytes(), 1).unwrap();
    assert_eq!((scratch.read("gone"), scratch.read("old name")), (None, None));
    assert_eq!(scratch.read("sub/new").as_deref(), Some("-- x\ny\n"));
    assert_eq!(scratch.read("é").as_deref(), Some(""));
    assert!(scratch.is_executable("tool"));
    assert_eq!(
        &diff[patched[2].bytes.clone()],
        "diff --git a/tool b/tool\nold mode 100644\nnew mode 100755\n"
    );
}

#[test]
fn errors_name_the_line() {
    let error = |before, diff: &str| patch(before, diff).unwrap_err();
    assert_eq!(error("a\nx\nc\n", CHANGE), "line 3 of the patch: this hunk does not match 'f'");
    assert!(error("", &CHANGE.replace("/f", "/g")).contains("no file 'g'"));
    assert!(error("", &CHANGE.replace(" c\n", "")).starts_with("line 7"));
    let endless = CHANGE.replace("-1,3 +1,3", &format!("-1,{} +1,1", usize::MAX));
    assert!(error("", &endless).contains("the lines that its header counts"));
    assert!(error("", "<html>").contains("not a unified diff"));
}

#[test]
fn a_patch_stays_in_its_folder() {
    let scratch = Scratch::new();
    let outside = scratch.file("f", "a\nb\nc\n");
    let climbing = CHANGE.replace("/f", "/../f");
    assert!(matches!(
        apply_patch(&scratch.repo, climbing.as_bytes(), 1),
        Err(Error::Escape { .. })
    ));
    scratch.repo.link("f", &outside).unwrap();
    apply_patch(&scratch.repo, CHANGE.as_bytes(), 1).unwrap();
    assert_eq!(scratch.read("f").as_deref(), Some("a\nB\nc\n"));
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "a\nb\nc\n");
}
