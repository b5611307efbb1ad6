//! Repositories that the generated build finds or makes.

use std::fs;

use unbazel_ir::{
    Cc, Checksum, Contents, Glob, List, Project, RelPath, Repo, RepositorySource, Step, Target,
};

use crate::support::*;

const PATCH: &str =
    "--- a/src/one.c\n+++ b/src/one.c\n@@ -1 +1 @@\n-#error unpatched\n+int one = 1;\n";

const FILES: [(&str, &str); 10] = [
    (
        "main.c",
        "extern int one, two, three, four; int main(void) { return one + two + three + four != 10; }",
    ),
    ("fix.patch", PATCH),
    ("three.c", "int three = 3;"),
    ("dep-1/CMakeLists.txt", "message(FATAL_ERROR unused)"),
    ("dep-1/src/one.c", "#error unpatched\n"),
    ("dep-1/src/a/b/four.c", "int four = 4;"),
    ("dep-1/src/a/one_test.c", "#error excluded"),
    ("dep-1/src/deleted.c", "#error deleted"),
    ("dep-1/src/sub/BUILD", ""),
    ("dep-1/src/sub/deep/other.c", "#error in another package"),
];

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn with_dep(source: RepositorySource) -> Project {
    let glob = Glob {
        package: label("@dep//src").package,
        include: vec!["**/*.c".into()],
        exclude: vec!["**/*_test.c".into()],
        subpackages: Vec::new(),
    };
    let dep = library("@dep//src", Cc { src_globs: List::always([glob]), ..Cc::default() });
    let main = cc_test("//:test", cc(&["//:main.c"], &["@dep//src"]));
    let mut project = project([Target { by_default: false, ..dep }, main]);
    project.repositories.push(repository(Repo::named("dep"), source));
    project
}

/// A build whose repository is made from `archives/dep.tar.gz`, which only the last of `urls` has.
fn archived(urls: &[&str]) -> Build {
    let build = Build::new(&project([]), &FILES);
    build.write("archives/wrong.tar.gz", "something else");
    let (root, archive) = (build.source(""), build.source("archives/dep.tar.gz"));
    let (root, archive) = (root.to_str().unwrap(), archive.to_str().unwrap());
    succeeds(
        build.run("cmake", &["-E", "chdir", root, "cmake", "-E", "tar", "czf", archive, "dep-1"]),
    );
    let checksum =
        Checksum(succeeds(build.run("cmake", &["-E", "sha256sum", archive]))[..64].into());
    let urls = urls.iter().map(|name| format!("file://{root}archives/{name}").replace(' ', "%20"));
    let file_name = "dep.tar.gz".into();
    build.convert(&with_dep(RepositorySource::Steps(vec![
        Step::Archive {
            urls: urls.collect(),
            checksum,
            file_name,
            strip_prefix: path("dep-1"),
            into: path(""),
        },
        Step::Patch { diff: Contents::File(path("fix.patch")), strip: 1, folder: path("") },
        Step::Write {
            path: path("src/new/two.c"),
            content: b"int two = 2; /* \xff */".into(),
            executable: false,
        },
        Step::Link { path: path("src/three.c"), target: source("//:three.c").location },
        Step::Delete { path: path("src/deleted.c") },
    ])));
    build
}

#[test]
fn steps_make_a_repository_once_from_the_first_good_mirror() {
    let build = archived(&["absent.tar.gz", "wrong.tar.gz", "dep.tar.gz"]);
    assert_eq!(build.check("Ninja", &[]), 1);
    assert!(!succeeds(build.configure("Ninja", &[])).contains("Fetching"));

    fs::remove_dir_all(build.source("archives")).unwrap();
    build.write("fix.patch", PATCH.replace("= 1", "= 7"));
    build.make();
    assert!(build.run("ctest", &[]).unwrap_err().contains("1 tests failed"));
}

#[test]
fn a_folder_of_archives_stands_in_for_the_network() {
    let build = archived(&["wrong.tar.gz"]);
    let error = build.configure("Ninja", &[]).unwrap_err();
    assert!(error.contains("its SHA-256 digest is") && error.contains("ACME_DISTDIR"), "{error}");
    assert_eq!(build.check("Ninja", &["-DACME_BUILD_TESTING=OFF"]), 0);
    assert_eq!(build.check("Ninja", &["-DACME_BUILD_TESTING=ON", "-DACME_DISTDIR=archives"]), 1);
}

#[test]
fn the_user_names_the_folder_of_an_absent_repository() {
    let files = [FILES[0], ("vendor/src/all.c", "int one = 1, two = 2, three = 3, four = 4;")];
    let build = Build::new(&with_dep(RepositorySource::Absent), &files);
    assert!(build.configure("Ninja", &[]).unwrap_err().contains("ACME_REPOSITORY_DEP"));
    let option = format!("-DACME_REPOSITORY_DEP={}", build.source("vendor").display());
    assert_eq!(build.check("Ninja", &[&option]), 1);
    build.check("Ninja", &[]);
    assert!(build.source("vendor/src/all.c").exists());
}
