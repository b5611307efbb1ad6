//! MODULE.bazel, overrides and extensions.

use super::{Scratch, assert_has};

/// `make.repo(name, text)` defines a repository with that text in the file `text`.
const EXTENSION: &str = r#"
def _repo(ctx):
    ctx.file("text", ctx.attr.text + "".join([ctx.read(file) for file in ctx.attr.also]))

repo = repository_rule(_repo, attrs = {"text": attr.string(), "also": attr.label_list()})

def _make(ctx):
    seen = []
    for module in ctx.modules:
        for tag in module.tags.repo:
            repo(name = tag.name, text = tag.text, also = tag.also)
            seen.append("%s:%s%s" % (module.name, tag.name, "(dev)" if ctx.is_dev_dependency(tag) else ""))
    repo(name = "seen", text = " ".join(seen))

make = module_extension(_make, tag_classes = {"repo": tag_class({
    "name": attr.string(mandatory = True),
    "text": attr.string(default = "default"),
    "also": attr.string_list(),
})})
"#;

#[test]
fn canonical_names_follow_the_version_of_bazel() {
    let module = "bazel_dep(name = 'dep')\n\
        use_repo(use_extension('//:e.bzl', 'make'), 'own')\n\
        use_repo(use_extension('@dep//:e.bzl', 'make'), renamed = 'theirs')\n\
        use_repo_rule('//:e.bzl', 'repo')(name = 'direct')";
    for (version, expected) in [
        ("7.4.1", ["dep~", "_main~make~own", "dep~~make~theirs", "_main~_repo_rules~direct"]),
        ("8.0.0", ["dep+", "+make+own", "dep++make+theirs", "+_repo_rules+direct"]),
        ("latest", ["dep+", "+make+own", "dep++make+theirs", "+repo+direct"]),
    ] {
        let opened = Scratch::new(&[("MODULE.bazel", module), (".bazelversion", version)]).open();
        for (name, canonical) in ["dep", "own", "renamed", "direct"].into_iter().zip(expected) {
            let repo = opened.repo(name);
            assert_eq!((repo.name(), repo.canonical()), (name, canonical));
            assert_eq!(opened.label(&format!("@@{canonical}//:x")), format!("@{name}//:x"));
        }
    }
}

#[test]
fn a_module_sees_only_its_own_names() {
    let dependency = "module(name = 'a')\nbazel_dep(name = 'top')\nbazel_dep(name = 'b')\n\
        bazel_dep(name = 'c', dev_dependency = True)";
    let scratch = Scratch::new(&[
        ("MODULE.bazel", "module(name = 'top')\ninclude('//deps:all.MODULE.bazel')"),
        ("deps/all.MODULE.bazel", "bazel_dep(name = 'a', repo_name = 'first')"),
        (".bazelrc", "common --override_module=a=%workspace%/../a"),
        ("../a/MODULE.bazel", dependency),
    ]);
    let opened = scratch.open();
    assert_eq!(opened.steps("first"), ["folder ../a"]);
    assert!(opened.repo("first/top").is_main());
    assert_has(&opened.read("first/b", "x"), &["gap: @b", "registry"]);
    for hidden in ["a", "b", "first/c", "first/first"] {
        assert_has(&opened.read(hidden, "x"), &["error:", "no repository named"]);
    }
}

#[test]
fn a_flag_overrides_the_file_and_the_command_line_the_flag() {
    let module = "bazel_dep(name = 'a')\nlocal_path_override(module_name = 'a', path = 'absent')";
    let files = [("MODULE.bazel", module), ("rc/MODULE.bazel", ""), ("given/MODULE.bazel", "")];
    let scratch = Scratch::new(&files);
    assert_has(&scratch.error(), &["MODULE.bazel:2", "not a folder"]);
    scratch.write(".bazelrc", "build --override_module=a=rc");
    assert_eq!(scratch.open().steps("a"), ["folder rc"]);
    let given = scratch.try_open(|options| {
        options.module_overrides.extend([("a".to_owned(), scratch.root.join("given"))])
    });
    assert_eq!(given.unwrap().steps("a"), ["folder given"]);
}

#[test]
fn a_prelude_wins_over_a_release_but_not_over_the_main_repository() {
    let module = "module(name = 'bazel_skylib')\nbazel_dep(name = 'rules_cc', repo_name = 'cc')\n\
        archive_override(module_name = 'rules_cc', urls = [URL, 'https://github.com/bazelbuild/rules_cc/a.tar'])";
    let scratch = Scratch::new(&[("MODULE.bazel", module), ("@mark", "theirs")]);
    let opened = scratch.open();
    assert!(opened.repo("bazel_skylib").is_main());
    assert_eq!(opened.steps("cc"), ["absent"]);
    assert_eq!(opened.repo("cc/bazel_skylib").name(), "bazel_skylib");
    assert_eq!(scratch.choose("@rules_cc", "source").read("cc", "mark"), "theirs");
}

#[test]
fn a_module_in_an_archive_brings_its_dependencies_and_its_tags() {
    let root = "module(name = 'top')\nbazel_dep(name = 'a')\n\
        archive_override(module_name = 'a', strip_prefix = 'v1', ARCHIVE)\n\
        local_path_override(module_name = 'b', path = 'b')\n\
        make = use_extension('//:e.bzl', 'make', dev_dependency = True)\n\
        make.repo(name = 'mine')\nuse_repo(make, 'seen')";
    let archived = "module(name = 'a')\nbazel_dep(name = 'b')\nbazel_dep(name = 'top')\n\
        use_extension('@top//:e.bzl', 'make').repo(name = 'theirs')";
    let scratch = Scratch::new(&[
        ("MODULE.bazel", root),
        ("e.bzl", EXTENSION),
        ("b/MODULE.bazel", "module(name = 'b')"),
        ("@v1/MODULE.bazel", archived),
    ]);
    assert_eq!(scratch.open().read("seen", "text"), "top:mine(dev) a:theirs");
    assert_eq!(scratch.open().steps("a/b"), ["folder b"]);
}

#[test]
fn the_repositories_of_an_extension_see_each_other_and_can_be_replaced() {
    let module = "make = use_extension('//:e.bzl', 'make')\n\
        make.repo(name = 'sum', text = '', also = ['@late//:text', '@old//:text', '@extra//:text'])\n\
        make.repo(name = 'late')\nmake.repo(name = 'old')\nuse_repo(make, 'sum', 'old')\n\
        repo = use_repo_rule('//:e.bzl', 'repo')\nrepo(name = 'new', text = ' new')\n\
        override_repo(make, old = 'new')\ninject_repo(make, extra = 'new')";
    let opened = Scratch::new(&[("MODULE.bazel", module), ("e.bzl", EXTENSION)]).open();
    assert_eq!(opened.read("sum", "text"), "default new new");
    assert_eq!(opened.repo("old"), opened.repo("new"));
}

#[test]
fn an_extension_that_is_out_of_reach_is_a_gap() {
    let module = "bazel_dep(name = 'rules_go')\nuse_repo(use_extension('@rules_go//:e.bzl', 'sdk'), 'go')\n\
        use_repo(use_extension('@rules_cc//cc:unknown.bzl', 'e'), 'cc')";
    let opened = Scratch::new(&[("MODULE.bazel", module)]).open();
    assert_has(&opened.read("go", "x"), &["gap: @go", "@rules_go"]);
    assert_has(&opened.read("cc", "x"), &["gap: @cc", "unknown.bzl"]);
}

#[test]
fn mistakes_in_the_use_of_an_extension_name_their_line() {
    for (second_line, expected) in [
        ("make.rep(name = 'x')", ["MODULE.bazel:2", "no tag class 'rep'"]),
        ("make.repo(name = 'x', txt = '')", ["MODULE.bazel:2", "no attribute 'txt'"]),
        ("make.repo(name = 1)", ["MODULE.bazel:2", "expected a string"]),
        ("make.repo()", ["MODULE.bazel:2", "needs the attribute 'name'"]),
        ("make.repo(name = 'y')", ["MODULE.bazel:1", "no repository named 'x'"]),
        ("make.repo(name = 'seen')", ["e.bzl:13", "defines 'seen' twice"]),
        ("make.repo(name = 'x', also = ['@x//:text'])", ["e.bzl:3", "@x -> @x"]),
    ] {
        let module =
            format!("make = use_extension('//:e.bzl', 'make')\n{second_line}\nuse_repo(make, 'x')");
        let opened = Scratch::new(&[("MODULE.bazel", &module), ("e.bzl", EXTENSION)]).open();
        assert_has(&opened.read("x", "text"), &expected);
    }
}

#[test]
fn mistakes_in_the_file_name_their_line() {
    for (second_line, expected) in [
        ("bazel_dep(name = 'b', repo_name = 'a')", "'a' is given twice"),
        ("bazel_dep(name = '../b')", "cannot name a repository"),
        ("include('//:other.bazel')", "ends in .MODULE.bazel"),
        ("use_extension('a:b:c', 'e')", "invalid label"),
        ("flag_alias(name = 'a', flag = '//:a')", "flag"),
        ("register_execution_platforms('//:a', dev = True)", "dev"),
    ] {
        let scratch =
            Scratch::new(&[("MODULE.bazel", &format!("bazel_dep(name = 'a')\n{second_line}"))]);
        assert_has(&scratch.error(), &["MODULE.bazel:2", expected]);
    }
}

#[test]
fn toolchains_are_registered_by_the_root_and_then_by_its_dependencies() {
    let root = "bazel_dep(name = 'a')\narchive_override(module_name = 'a', ARCHIVE)\n\
        register_toolchains('//:own')";
    let archived = "register_toolchains('//:all')\n\
        register_toolchains('//:dev', dev_dependency = True)";
    let scratch = Scratch::new(&[("MODULE.bazel", root), ("@MODULE.bazel", archived)]);
    let workspace = &scratch.open().workspace;
    let all = workspace.run(|| workspace.loader.repositories.toolchains(&workspace.loader));
    let all: Vec<_> = all.iter().map(|(repo, pattern)| format!("{repo}{pattern}")).collect();
    assert_eq!(all, ["@//:own", "@a//:all"]);
}

#[test]
fn the_repo_file_ignores_folders_and_gives_defaults() {
    let repo = "repo(features = ['a'], default_testonly = True)\n\
        ignore_directories(['**/node_modules'])";
    let scratch = Scratch::new(&[
        ("MODULE.bazel", ""),
        ("REPO.bazel", repo),
        ("web/BUILD", "package(features = ['b'])"),
        ("web/node_modules/x/BUILD", ""),
    ]);
    let workspace = &scratch.open().workspace;
    let everything = unbazel_options::Pattern::parse("//...", &Default::default()).unwrap();
    let [web] = workspace.packages_of(&everything).unwrap().try_into().unwrap();
    let web = workspace.package(&web).unwrap();
    assert!(web.default_testonly);
    assert_eq!(web.features, ["a", "b"]);
}

#[test]
fn a_repository_belongs_to_the_module_that_has_its_extension() {
    let module = "bazel_dep(name = 'a')\nlocal_path_override(module_name = 'a', path = 'a')\n\
        use_repo(use_extension('@a//:e.bzl', 'make'), 'made')";
    let dependency = "module(name = 'a', version = '2')";
    let scratch = Scratch::new(&[("MODULE.bazel", module), ("a/MODULE.bazel", dependency)]);
    let opened = scratch.open();
    for (name, version) in [("a", "2"), ("made", "")] {
        let module = opened.workspace.loader.repositories.module_of(&opened.repo(name));
        assert_eq!(module, Some(("a".to_owned(), version.to_owned())));
    }
}

#[test]
fn a_repository_that_an_unread_module_may_ask_for_is_a_gap() {
    for source in ["", "archive_override(module_name = 'far', urls = 'file:///absent/a.zip')"] {
        let module = format!(
            "bazel_dep(name = 'a')\nlocal_path_override(module_name = 'a', path = 'a')\n\
             bazel_dep(name = 'far')\n{source}\n\
             use_repo(use_extension('@a//:e.bzl', 'make'), 'hub')"
        );
        let files = [("MODULE.bazel", &*module), ("a/MODULE.bazel", ""), ("a/e.bzl", EXTENSION)];
        assert_has(&Scratch::new(&files).open().read("hub", "text"), &["gap: @hub", "@far"]);
    }
}

#[test]
fn an_unknown_keyword_of_an_extension_is_an_error() {
    let edits = [("tag_classes =", "colour = 1, tag_classes ="), ("})})", "}, colour = 1)})")];
    for (known, unknown) in edits {
        let module = "use_repo(use_extension('//:e.bzl', 'make'), 'seen')";
        let files = [("MODULE.bazel", module), ("e.bzl", &EXTENSION.replace(known, unknown))];
        assert_has(&Scratch::new(&files).open().read("seen", "text"), &["error: e.bzl", "colour"]);
    }
}

#[test]
fn an_alias_of_a_flag_holds_in_bazelrc() {
    let module = "flag_alias(name = 'speed', starlark_flag = '//:speed')";
    let scratch = Scratch::new(&[("MODULE.bazel", module), (".bazelrc", "build --speed=fast")]);
    let flags = scratch.open().workspace.loader.bazelrc.common_flags().to_vec();
    assert_eq!(flags.last().unwrap().name, unbazel_options::FlagName::Setting("//:speed".into()));
}

#[test]
fn an_execution_platform_other_than_the_host_is_a_gap_of_the_project() {
    for (platform, count) in [("@platforms//host", 0), ("//:remote", 1)] {
        let module = format!("register_execution_platforms('{platform}')");
        let opened = Scratch::new(&[("MODULE.bazel", &module)]).open();
        assert_eq!(opened.workspace.loader.project_gaps().len(), count);
    }
}
