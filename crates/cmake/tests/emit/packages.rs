//! How the files read, and how they fit into other builds.

use unbazel_ir::{
    CMakePackage, CargoDependency, Cc, Condition, ConditionName, External, Kind, Layout, List,
    NamedList, Outcome, Project, Setting, SettingInfo, SettingType, Status, Target,
};

use crate::support::*;

fn package(label: &str, name: &str) -> Target {
    let targets = vec![format!("{name}::{name}")];
    let cmake = Some(CMakePackage { package: Some(name.into()), components: Vec::new(), targets });
    Target {
        by_default: false,
        ..target(label, Kind::External(Box::new(External { cmake, ..External::default() })))
    }
}

fn example() -> Project {
    let os = |name: &str| Condition::is(Setting::Os, name);
    let tls = Setting::Define("tls".into());
    let secure =
        Condition::is(tls.clone(), "on").named(ConditionName::Setting(label("//net:secure")));
    let (config, header) = rule(
        "//base:config",
        "config.h",
        &[],
        shell("echo '#define N 1' > bazel-out/default/bin/base/config.h"),
    );
    let status = Cc { hdrs: List::always([source("//base:status.h"), header]), ..Cc::default() };
    let mut socket = Cc {
        hdrs: List::always([source("//net:socket.h")]),
        ..cc(&["//net:socket.cc"], &["//base:status"])
    };
    socket.srcs.push(os("linux"), source("//net:poll_linux.cc"));
    socket.srcs.push(os("osx"), source("//net:poll_mac.cc"));
    socket.srcs.push(!os("linux").or(&os("osx")), source("//net:poll.cc"));
    socket.linkopts.extend_when(&os("linux"), &words(&["-lrt"]));
    socket.defines.push(secure.clone(), "TLS".into());
    socket.deps.push(secure, id("@tls//:tls"));
    let socket = Target {
        comment: vec![" Sockets that never block.".into()],
        ..library("//net:socket", socket)
    };
    let tests = cc_test(
        "//net:socket_test",
        cc(&["//net:socket_test.cc"], &["//net:socket", "@checks//:checks"]),
    );
    let bench = Target {
        by_default: false,
        ..binary("//net:bench", cc(&["//net:socket_test.cc"], &["@timer//:timer"]), true)
    };
    let packages = [
        package("@tls//:tls", "AcmeTls"),
        package("@checks//:checks", "AcmeChecks"),
        package("@timer//:timer", "AcmeTimer"),
    ];
    let info = SettingInfo {
        setting: tls,
        kind: SettingType::Text,
        default: List::new(),
        allowed: None,
        extensible: false,
        doc: Vec::new(),
    };
    let targets = [config, library("//base:status", status), socket, tests, bench];
    Project { settings: vec![info], ..project(targets.into_iter().chain(packages)) }
}

const FILES: [(&str, &str); 7] = [
    ("base/status.h", "#include \"base/config.h\""),
    ("net/socket.h", "#include \"base/status.h\"\nint sockets();"),
    ("net/socket.cc", "#include \"net/socket.h\"\nint sockets() { return N; }"),
    ("net/poll_linux.cc", ""),
    ("net/poll_mac.cc", ""),
    ("net/poll.cc", ""),
    ("net/socket_test.cc", "#include \"net/socket.h\"\nint main() { return sockets() != 1; }"),
];

#[test]
fn the_files_read_well() {
    insta::assert_snapshot!(listing(&example()));
}

#[test]
fn a_package_is_missed_only_where_a_plain_build_needs_it() {
    let build = Build::new(&example(), &FILES);
    let misses = |options| succeeds(build.configure("Ninja", options));
    assert!(misses(&[]).contains("acme.net.socket_test"));
    assert!(!misses(&["-DACME_BUILD_TESTING=OFF"]).contains("did not find"));
    assert_eq!(build.check("Ninja", &[]), 0);
    assert!(build.run("ninja", &["acme.net.bench"]).unwrap_err().contains("of AcmeTimer"));
    assert!(misses(&["-DACME_DEFINE_TLS=on"]).contains("AcmeTls"));
}

#[test]
fn it_works_inside_another_project() {
    let build = Build::at("mirror", &example(), &FILES);
    let outer = "cmake_minimum_required(VERSION 3.10)
project(outer CXX)
add_subdirectory(../mirror acme EXCLUDE_FROM_ALL)
add_executable(user ../net/socket_test.cc)
target_link_libraries(user acme::net.socket)
";
    build.write("outer/CMakeLists.txt", outer);
    succeeds(build.run("cmake", &[build.source("outer").to_str().unwrap()]));
    build.make();
    succeeds(build.run(build.built("user"), &[]));
}

#[test]
fn what_cmake_cannot_build_blocks_its_dependents() {
    let external = External { cargo: Some(CargoDependency::default()), ..External::default() };
    let user = library("//:user", cc(&[], &["//:crate"]));
    let mut project = project([
        target("//:crate", Kind::External(Box::new(external))),
        user,
        library("//:free", Cc::default()),
    ]);
    let outcome = |target: &Target| Outcome {
        label: target.id.label.clone(),
        rule: target.rule.clone(),
        requested: true,
        status: Status::Converted { except: List::new() },
    };
    project.outcomes = project.targets().map(outcome).collect();
    let shortfalls = unbazel_cmake::emit(&project, &Layout { workspace: ".".into() }).shortfalls;
    let statuses: Vec<_> =
        shortfalls.iter().map(|outcome| (&*outcome.label.name, outcome.status.name())).collect();
    assert_eq!(statuses, [("crate", "unsupported"), ("user", "blocked")]);
    assert!(!listing(&project).contains("acme.user"));
}

#[test]
fn what_cmake_cannot_build_blocks_only_the_branch_that_needs_it() {
    let external = External { cargo: Some(CargoDependency::default()), ..External::default() };
    let mut own = cc(&["//:main.c"], &[]);
    own.deps.push(Condition::is(Setting::Os, "windows"), id("//:crate"));
    let project =
        project([target("//:crate", Kind::External(Box::new(external))), cc_test("//:user", own)]);
    let text = listing(&project);
    assert!(text.contains("# //:user\nif(") && text.contains("NOT ACME_OS_WINDOWS"), "{text}");
    assert!(!text.contains("acme::crate"), "{text}");
    let build = Build::new(&project, &[("main.c", "int main(void) { return 0; }")]);
    assert_eq!(build.check("Ninja", &[]), 1);
}

#[test]
fn options_that_many_targets_share_are_stated_once() {
    let mut shared = words(&["-Wall", "-DLEVEL=1"]);
    shared.extend_when(&Condition::is(Setting::Compiler, "msvc-cl"), &words(&["/W3"]));
    let program = |name: &str, more: &[&str]| {
        let mut copts = shared.clone();
        copts.extend(words(more));
        let mut test = cc_test(&format!("//:{name}"), Cc { copts, ..cc(&["//:main.c"], &[]) });
        test.provenance.lists.push(NamedList {
            attribute: "copts".into(),
            name: "WARNINGS".into(),
            file: label("//:defs.bzl"),
            items: shared.map(|word| word.as_text().unwrap().to_owned()),
        });
        test
    };
    let again = program("again", &["-ULEVEL", "-DLEVEL=1"]);
    let project = project([program("a", &[]), program("b", &[]), program("c", &[]), again]);
    assert_eq!(listing(&project).matches("/W3").count(), 1);
    let build = Build::new(&project, &[("main.c", "int main(void) { return LEVEL != 1; }")]);
    assert_eq!(build.check("Ninja", &[]), 4);
}
