//! What an installed package has, and the names that its users know it by.

use std::fs;

use super::{converted, run};
use crate::support::{Fixture, files_below};

const KITE: &str = r#"
-- MODULE.bazel --
module(name = "kite", version = "2.3.4")
-- BUILD --
cc_library(
    name = "kite",
    srcs = ["config.h", "kite/kite.cc"],
    hdrs = ["kite/kite.h"],
    defines = ['WIND=\\"a\\ gust\\"'],
    implementation_deps = ["//tail"],
    visibility = ["//visibility:public"],
)
-- config.h --
#define LIMIT 1
-- kite/kite.h --
int Fly();
-- kite/kite.cc --
#include "config.h"
#include "kite/kite.h"
#include "tail/tail.h"
int Fly() { return LIMIT + tail; }
-- tail/BUILD --
cc_library(name = "tail", srcs = ["tail.cc"], hdrs = ["tail.h"], alwayslink = True, visibility = ["//:__pkg__"])
-- tail/tail.h --
extern int tail;
-- tail/tail.cc --
int tail = 2;
"#;

const USER: &str =
    "#include <kite/kite.h>\nint main() { return Fly() != 3 || sizeof WIND != 7; }\n";

/// Builds and installs the project, and returns the prefix with the files in it.
pub(super) fn install(fixture: &Fixture, arguments: &[&str]) -> (String, Vec<String>) {
    let tree = fixture.cmake(&[arguments, &["-DCMAKE_INSTALL_LIBDIR=lib"]].concat());
    tree.build(&[]).success();
    let prefix = fixture.scratch().join("prefix");
    let _ = fs::remove_dir_all(&prefix);
    run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
    let files = files_below(&prefix).into_iter().map(String::from).collect();
    (prefix.into_string(), files)
}

/// Builds and runs `source` in a project that has `commands` and links `library`.
fn use_it(fixture: &Fixture, commands: &str, library: &str, source: &str) {
    let lists = format!(
        "cmake_minimum_required(VERSION 3.24)\nproject(user CXX)\nset(CMAKE_PREFIX_PATH ../prefix)\n\
         cmake_path(ABSOLUTE_PATH CMAKE_PREFIX_PATH)\n{commands}\nadd_executable(user user.cc)\n\
         target_link_libraries(user PRIVATE {library})\nadd_custom_target(run ALL COMMAND user)\n"
    );
    fixture.write("../user/CMakeLists.txt", &lists);
    fixture.write("../user/user.cc", source);
    let (tree, configured) = fixture.try_cmake("../user", &[]);
    configured.success();
    tree.build(&[]).success();
}

#[test]
fn a_library_is_installed_as_distributions_expect() {
    let fixture = converted(KITE);
    assert!(!fixture.path("unbazel-cmake/support").exists());
    for (shared, library) in [("OFF", "lib/libkite.a"), ("ON", "lib/libkite.so.2.3.4")] {
        let (prefix, files) = install(&fixture, &[&format!("-DBUILD_SHARED_LIBS={shared}")]);
        let headers = Vec::from_iter(files.iter().filter(|it| it.starts_with("include/")));
        assert_eq!(headers, ["include/kite/kite.h", "include/kite-other/config.h"]);
        assert!(files.contains(&library.to_owned()), "{files:?}");
        assert_eq!(fs::exists(format!("{prefix}/lib/libkite.so.2")).unwrap(), shared == "ON");
        use_it(&fixture, "find_package(kite 2.1 REQUIRED)", "kite::kite", USER);
        let module = "find_package(PkgConfig REQUIRED)\npkg_check_modules(KITE REQUIRED IMPORTED_TARGET kite)";
        use_it(&fixture, module, "PkgConfig::KITE", USER);
    }
}

#[test]
fn a_header_of_the_project_never_outranks_its_users_own() {
    for stray in ["NOTES", "version"] {
        let fixture = Fixture::new(KITE);
        fixture.write(stray, "not a header\n");
        fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
        fixture.write("../user/include/config.h", "#define LIMIT 500\n");
        let source = format!(
            "#include <version>\n#include \"config.h\"\nstatic_assert(LIMIT == 500);\n{USER}"
        );
        use_it(
            &fixture,
            "add_subdirectory(../ws kite)\ninclude_directories(include)",
            "kite::kite",
            &source,
        );
    }
}

#[test]
fn a_header_named_as_the_systems_is_found_only_between_quotes() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
cc_library(name = "clock", srcs = ["clock.cc"], hdrs = ["time.h"], visibility = ["//visibility:public"])
cc_library(name = "other", hdrs = ["other.h"], visibility = ["//visibility:public"])
-- time.h --
long now();
-- other.h --
-- clock.cc --
#include <time.h>
#include "time.h"
long now() { return time(0); }
"#,
    );
    install(&fixture, &[]);
    let source = "#include <time.h>\n#include <other.h>\n#include \"time.h\"\nint main() { return now() > time(0) + 1; }\n";
    for getting in ["find_package(acme REQUIRED)", "add_subdirectory(../ws acme)"] {
        use_it(&fixture, getting, "acme::clock acme::other", source);
    }
}

#[test]
fn a_header_is_installed_under_the_name_that_its_users_include() {
    for attribute in ["includes = ['include']", "strip_include_prefix = 'include'"] {
        let fixture = converted(&format!(
            "-- MODULE.bazel --\nmodule(name = 'kite')\n-- lib/include/kite/kite.h --\ninline int Fly() {{ return 0; }}\n\
             -- lib/BUILD --\ncc_library(name = 'fly', hdrs = ['include/kite/kite.h'], {attribute}, \
             visibility = ['//visibility:public'])\n"
        ));
        let (_, files) = install(&fixture, &[]);
        assert_eq!(
            Vec::from_iter(files.iter().filter(|it| it.ends_with(".h"))),
            ["include/kite/kite.h"]
        );
        let source = "#include <kite/kite.h>\nint main() { return Fly(); }\n";
        use_it(&fixture, "find_package(kite REQUIRED)", "kite::lib.fly", source);
    }
}

#[test]
fn edits_after_eject_reach_the_package() {
    let fixture = converted(KITE);
    fixture.unbazel(&["eject"]).success();
    fixture.write("kite/extra.h", "#include <kite/kite.h>\n");
    fixture.edit("CMakeLists.txt", "FILES kite/kite.h", "FILES kite/kite.h kite/extra.h");
    fixture.edit("CMakeLists.txt", "OUTPUT_NAME kite", "OUTPUT_NAME flier");
    let (_, files) = install(&fixture, &[]);
    assert!(files.contains(&"lib/libflier.a".to_owned()), "{files:?}");
    use_it(
        &fixture,
        "find_package(kite REQUIRED)",
        "kite::kite",
        &USER.replace("kite.h", "extra.h"),
    );
}

#[test]
fn the_maintainer_chooses_the_names() {
    let fixture = converted(KITE);
    let table = "[cmake]\npackage = 'Sky'\nsoversion = 7\nheaders = ['tail']\npublic = ['//...']\n\
                 [cmake.names]\n'//...' = 'sky::{name}'\n'//:kite' = { alias = 'sky::flier', file = 'fly' }\n[map]";
    fixture.edit("unbazel.toml", "\n[map]", &format!("\n{table}"));
    fixture.unbazel(&["sync"]).success();
    let (prefix, files) = install(&fixture, &["-DBUILD_SHARED_LIBS=ON"]);
    for file in ["include/tail/tail.h", "lib/pkgconfig/sky_tail.pc", "lib/libsky_tail.so.2.3.4"] {
        assert!(files.contains(&file.to_owned()), "{file} is not in {files:?}");
    }
    assert!(fs::exists(format!("{prefix}/lib/libfly.so.7")).unwrap());
    use_it(&fixture, "find_package(Sky REQUIRED)", "sky::flier sky::tail", USER);
    use_it(&fixture, "add_subdirectory(../ws kite)", "sky::flier kite::tail.tail", USER);

    fixture.edit("unbazel.toml", "'sky::{name}'", "'sky::flier'");
    let clash = fixture.unbazel(&["sync"]).exits(2);
    clash.says("//:kite and //tail:tail would both be called sky::flier").says("unbazel.toml:");
    fixture.edit("unbazel.toml", "'//...' = 'sky::flier'", "'//...' = '{nam}'");
    fixture.unbazel(&["sync"]).exits(2).says("expected NAMESPACE::NAME");
}

#[test]
fn a_bundle_holds_the_code_of_its_private_libraries() {
    let fixture = Fixture::new(KITE);
    fixture.edit(
        "tail/BUILD",
        "alwayslink = True",
        "deps = [':knot'], local_defines = ['LENGTH=2']",
    );
    fixture.write("tail/tail.cc", "extern int knot;\nint tail = LENGTH + knot;\n");
    fixture.write("tail/knot.cc", "int knot = 0;\n");
    fixture.write("tail/test.cc", "extern int tail;\nint main() { return tail != 2; }\n");
    let more = "cc_library(name = 'knot', srcs = ['knot.cc'])\n\
                cc_test(name = 'test', srcs = ['test.cc'], deps = [':tail'])\n";
    fixture.append("tail/BUILD", more);
    fixture.write("unbazel.toml", "[cmake]\nbundles = ['//:kite']\n");
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    assert_eq!(fixture.cmake(&[]).passing_tests(), crate::support::names(["//tail:test"]));
    for (shared, expected) in [("OFF", "lib/libkite.a"), ("ON", "lib/libkite.so")] {
        let (_, files) = install(&fixture, &[&format!("-DBUILD_SHARED_LIBS={shared}")]);
        let libraries = files.iter().filter(|it| it.ends_with(".a") || it.ends_with(".so"));
        assert_eq!(Vec::from_iter(libraries), [expected]);
        use_it(&fixture, "find_package(kite REQUIRED)", "kite::kite", USER);
        let module = "find_package(PkgConfig REQUIRED)\npkg_check_modules(KITE REQUIRED IMPORTED_TARGET kite)";
        use_it(&fixture, module, "PkgConfig::KITE", USER);
    }

    fixture.edit("unbazel.toml", "//:kite", "//tail");
    fixture.unbazel(&["sync"]).success().says("//tail:tail is no public C or C++ library");
}

#[test]
fn a_group_is_built_and_installed_only_where_its_option_is_on() {
    let fixture = Fixture::new(KITE);
    let tools = "cc_library(name = 'flags', srcs = ['flags.cc'])\n\
        cc_binary(name = 'launch', deps = [':flags', '//:kite', '@absent'], visibility = ['//visibility:public'])\n";
    fixture.write("tools/BUILD", tools);
    fixture.write("tools/flags.cc", "int main() { return 0; }\n");
    fixture
        .write("../absent/AbsentConfig.cmake", "add_library(Absent::absent INTERFACE IMPORTED)\n");
    let config = "[cmake.groups]\ntools = { targets = ['//tools/...'], default = false, help = 'Build launch' }\n\
                  [map]\n'@absent' = { cmake = 'Absent', targets = ['Absent::absent'] }\n";
    fixture.write("unbazel.toml", config);
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    assert!(
        fixture
            .read("unbazel-cmake/options.cmake")
            .contains("option(KITE_BUILD_TOOLS \"Build launch")
    );
    let (_, files) = install(&fixture, &["-DCMAKE_REQUIRE_FIND_PACKAGE_Absent=ON"]);
    assert!(
        files.contains(&"lib/libkite.a".to_owned()) && !files.contains(&"bin/launch".to_owned())
    );
    let absent = format!("-DAbsent_DIR={}", fixture.scratch().join("absent"));
    let (_, files) = install(&fixture, &["-DKITE_BUILD_TOOLS=ON", &absent]);
    assert!(files.contains(&"bin/launch".to_owned()), "{files:?}");

    fixture.edit("unbazel.toml", "tools =", "testing =");
    fixture.unbazel(&["sync"]).exits(2).says("the build has an option build_testing already");
}

#[test]
fn a_well_known_library_has_its_usual_names() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'abseil-cpp')\n-- absl/flags/flag.h --\nint Flag();\n\
         -- absl/flags/flag.cc --\nint Flag() { return 0; }\n-- absl/flags/BUILD --\n\
         cc_library(name = 'flag', srcs = ['flag.cc'], hdrs = ['flag.h'], visibility = ['//visibility:public'])\n",
    );
    let (_, files) = install(&fixture, &[]);
    for file in ["include/absl/flags/flag.h", "lib/libabsl_flags.a", "lib/pkgconfig/absl_flags.pc"]
    {
        assert!(files.contains(&file.to_owned()), "{file} is not in {files:?}");
    }
    let source = "#include <absl/flags/flag.h>\nint main() { return Flag(); }\n";
    use_it(&fixture, "find_package(absl REQUIRED)", "absl::flags", source);
}

#[test]
fn an_alias_that_is_named_like_the_project_leaves_a_library_its_usual_module() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'zlib')\n-- z.c --\nint z;\n-- BUILD --\n\
         package(default_visibility = ['//visibility:public'])\n\
         cc_library(name = 'z', srcs = ['z.c'])\nalias(name = 'zlib', actual = ':z')\n",
    );
    let (prefix, _) = install(&fixture, &[]);
    let module = fs::read_to_string(format!("{prefix}/lib/pkgconfig/zlib.pc")).unwrap();
    assert!(module.contains(" -lz "), "{module}");
}

#[test]
fn a_missing_package_turns_off_only_what_needs_it() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- unbazel.toml --
[map]
"@absent" = { cmake = "Absent", targets = ["Absent::absent"] }
-- BUILD --
package(default_visibility = ["//visibility:public"])
cc_library(name = "free", srcs = ["main.cc"])
cc_library(name = "bound", srcs = ["broken.cc"], deps = ["@absent"])
cc_binary(name = "tool", srcs = ["broken.cc"], deps = [":bound"])
cc_test(name = "free_test", deps = [":free"])
cc_test(name = "bound_test", srcs = ["main.cc"], data = [":tool"])
-- main.cc --
int main() { return 0; }
-- broken.cc --
#include <absent.h>
"#,
    );
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let (tree, configured) = fixture.try_cmake(".", &[]);
    configured.success().says("did not find Absent::absent").says("acme.bound_test");
    assert_eq!(tree.passing_tests(), crate::support::names(["//:free_test"]));
    tree.build(&["--target", "acme.tool"]).exits(1).says("did not find Absent::absent");
    install(&fixture, &[]);
    use_it(&fixture, "find_package(acme REQUIRED)", "acme::free", "");
    fixture.try_cmake(".", &["-DCMAKE_REQUIRE_FIND_PACKAGE_Absent=ON"]).1.exits(1).says("Absent");
}

#[test]
fn a_package_that_an_enclosing_project_has_missed_is_missed_here_too() {
    let workspace = |name| {
        format!(
            "-- MODULE.bazel --\nmodule(name = '{name}')\n-- broken.cc --\n#include <absent.h>\n\
             -- unbazel.toml --\n[map]\n'@absent' = {{ cmake = 'Absent', targets = ['Absent::absent'] }}\n\
             -- BUILD --\ncc_library(name = 'bound', srcs = ['broken.cc'], deps = ['@absent'])\n"
        )
    };
    let [outer, inner] = ["outer", "inner"].map(|name| converted(&workspace(name)));
    let add = format!("add_subdirectory({} inner)\n", inner.path(""));
    outer.append("CMakeLists.txt", &add);
    let (tree, configured) = outer.try_cmake(".", &[]);
    configured.success().says("inner.bound").says("outer.bound");
    tree.build(&[]).success();
}

#[test]
fn an_enclosing_project_in_c_exports_what_links_the_library() {
    let fixture = converted(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- core.c --\nint core(void) { return 0; }\n-- core.h --\n\
         -- more.cc --\n-- BUILD --\ncc_library(name = 'more', srcs = ['more.cc'])\n\
         cc_library(name = 'api', hdrs = ['core.h'])\n\
         cc_library(name = 'core', srcs = ['core.c'], deps = [':api'], visibility = ['//visibility:public'])\n",
    );
    fixture.write("../outer/main.c", "int core(void);\nint main(void) { return core(); }\n");
    fixture.write(
        "../outer/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(outer C)\nset(ACME_INSTALL ON)\nadd_subdirectory(../ws acme)\n\
         add_library(outer STATIC main.c)\ntarget_link_libraries(outer PRIVATE acme::core)\n\
         add_executable(main main.c)\ntarget_link_libraries(main PRIVATE acme::core)\n\
         install(TARGETS outer EXPORT outer)\ninstall(EXPORT outer DESTINATION lib/cmake/outer)\n",
    );
    let (tree, configured) = fixture.try_cmake("../outer", &[]);
    configured.success();
    tree.build(&[]).success();
}

#[test]
fn a_library_is_not_installed_if_one_of_its_many_packages_is_missing() {
    let packages = ["A", "B", "C", "D", "E", "F", "G", "H", "I"];
    let entries = packages.map(|it| {
        format!("'//third_party:{it}' = {{ cmake = '{it}', targets = ['{it}::{it}'] }}\n")
    });
    let deps = packages.map(|it| format!("//third_party:{it}"));
    let fixture = converted(&format!(
        "-- MODULE.bazel --\nmodule(name = 'acme')\n-- unbazel.toml --\n[map]\n{}\
         -- BUILD --\npackage(default_visibility = ['//visibility:public'])\n\
         cc_library(name = 'all_of', hdrs = ['acme/all.h'], deps = {deps:?})\n\
         cc_library(name = 'none_of', hdrs = ['acme/none.h'])\n-- acme/all.h --\n-- acme/none.h --\n",
        entries.concat()
    ));
    assert!(!fixture.read("CMakeLists.txt").contains(" OR "));
    let installs_all = |prefix: &str| {
        let prefix = fixture.scratch().join(prefix);
        let tree = fixture.cmake(&[&format!("-DCMAKE_PREFIX_PATH={}", fixture.path("found"))]);
        run("cmake", &["--install", tree.folder.as_str(), "--prefix", prefix.as_str()]).success();
        assert!(prefix.join("include/acme/none.h").exists());
        prefix.join("include/acme/all.h").exists()
    };
    let provide = |it: &&str| {
        let target = format!("add_library({it}::{it} INTERFACE IMPORTED)\n");
        fixture.write(&format!("found/{it}Config.cmake"), &target);
    };
    packages[1..].iter().for_each(provide);
    assert!(!installs_all("without"));
    provide(&packages[0]);
    assert!(installs_all("with"));
}

#[test]
fn a_shared_object_holds_its_private_libraries_and_loads_the_public_ones() {
    let fixture = converted(
        r#"
-- MODULE.bazel --
module(name = "acme")
-- BUILD --
cc_library(name = "api", srcs = ["api.c"], visibility = ["//visibility:public"])
cc_library(name = "glue", srcs = ["glue.c"], deps = [":api"])
cc_binary(name = "binding.so", srcs = ["binding.c"], linkshared = True, visibility = ["//visibility:public"], deps = [":glue"])
-- api.c --
int api(void) { return 7; }
-- glue.c --
int api(void);
int glue(void) { return api(); }
-- binding.c --
int glue(void);
int entry(void) { return glue(); }
"#,
    );
    let (prefix, files) = install(&fixture, &["-DBUILD_SHARED_LIBS=ON"]);
    assert!(!files.iter().any(|it| it.contains("glue")), "{files:?}");
    run("ldd", &[&format!("{prefix}/lib/binding.so")])
        .success()
        .says("prefix/lib/libacme.api.so.0");
    let user = "extern \"C\" int entry();\nint main() { return entry() != 7; }\n";
    use_it(&fixture, "find_package(acme REQUIRED)", "acme::binding+.so", user);
}
