//! An installed project, moved and used through `find_package`.

use std::fs;

use unbazel_ir::{
    CMakePackage, Cc, Command, Condition, External, Include, IncludeKind, Kind, List, Project,
    RelPath, Repo, RepositorySource, Target, VirtualIncludes,
};

use crate::support::*;

const USER: &str = r#"
#include <acme/v/api.h>
#include "lib/src/api.h"
#include <tiny.h>
int starts;
int main() { return !(answer() == LEVEL + TINY + TWICE(SIZE) && starts == 1); }
"#;

const FILES: [(&str, &str); 8] = [
    ("lib/src/api.h", "#pragma once\n#include \"lib/level.h\"\nstruct Once {};\nint answer();"),
    ("lib/api.cc", "#include \"acme/v/api.h\"\nint answer() { return 7; }"),
    (
        "lib/start.c",
        "extern int starts; __attribute__((constructor)) static void start(void) { ++starts; }",
    ),
    ("vendor/include/tiny.h", "#define TINY 2"),
    ("a/main.c", "int main(void) { return 0; }"),
    ("user/user.cc", USER),
    ("lib/private.c", "#error nothing needs this"),
    (
        "user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)
project(user C CXX)
find_package(acme 1.0 REQUIRED)
find_package(acme REQUIRED)
add_executable(user user.cc)
target_link_libraries(user acme::lib.api)
add_custom_target(run ALL COMMAND acme::a.test COMMAND acme::b.test COMMAND user)
",
    ),
];

fn example() -> Project {
    let public = |target| Target { public: true, ..target };
    let hidden = |target| Target { by_default: false, ..target };
    let (level, header) =
        rule("//lib:level", "level.h", &[], Command::Write { content: "#define LEVEL 1".into() });
    let mut api = library(
        "//lib:api",
        Cc {
            hdrs: List::always([source("//lib:src/api.h")]),
            other_hdrs: List::always([header]),
            defines: strings(&["SIZE=2", "TWICE(x)=(2 * (x))"]),
            implementation_deps: ids(&["//lib:start", "@threads//:threads"]),
            ..cc(&["//lib:api.cc"], &["@tiny//:tiny"])
        },
    );
    let mut start = library("//lib:start", cc(&["//lib:start.c"], &[]));
    if let (Kind::CcLibrary(api), Kind::CcLibrary(start)) = (&mut api.kind, &mut start.kind) {
        let [strip, prefix] = ["lib/src", "acme/v"].map(|path| RelPath::new(path).unwrap());
        api.virtual_includes = List::always([VirtualIncludes { strip, prefix }]);
        start.alwayslink = Condition::ALWAYS;
    }
    let includes = List::always([Include {
        kind: IncludeKind::System,
        folder: source("@tiny//:include").location,
    }]);
    let tiny =
        Cc { hdrs: List::always([source("@tiny//:include/tiny.h")]), includes, ..Cc::default() };
    let cmake = Some(CMakePackage {
        package: Some("Threads".into()),
        components: Vec::new(),
        targets: vec!["Threads::Threads".into()],
    });
    let mut project = project([
        level,
        public(api),
        start,
        public(hidden(library("//lib:manual", cc(&["//lib:private.c"], &[])))),
        hidden(library("@tiny//:tiny", tiny)),
        hidden(target(
            "@threads//:threads",
            Kind::External(Box::new(External { cmake, ..External::default() })),
        )),
        public(binary("//a:test", cc(&["//a:main.c"], &[]), true)),
        public(binary("//b:test", cc(&["//a:main.c"], &[]), true)),
    ]);
    project
        .repositories
        .push(repository(Repo::named("tiny"), RepositorySource::Local("vendor".into())));
    Project { version: Some("1.2".into()), ..project }
}

#[test]
fn an_installed_package_works_after_it_is_moved() {
    let build = Build::new(&example(), &FILES);
    build.check("Ninja", &[]);
    succeeds(build.run("cmake", &["--install", ".", "--prefix", "installed"]));
    fs::rename(build.built("installed"), build.source("user/moved")).unwrap();
    for folder in [build.built(""), build.source("lib"), build.source("vendor")] {
        fs::remove_dir_all(folder).unwrap();
    }

    let prefix = format!("-DCMAKE_PREFIX_PATH={}", build.source("user/moved").display());
    succeeds(build.run("cmake", &["-GNinja", &prefix, build.source("user").to_str().unwrap()]));
    build.make();
}
