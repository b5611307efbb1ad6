//! Repository rules: what they make, and the steps that they leave for the generated build.

use std::fs;
use unbazel_options::Reachability::{self, Downloaded, Unreachable};

use super::{Scratch, assert_has};

const CHANGE: &str = "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-old\n+new\n";

/// A workspace whose repository `@r` is made by a function with this body.
fn rule(body: &str, others: &[(&str, &str)]) -> Scratch {
    let definition =
        format!("def _r(ctx):\n    {}\n\nr = repository_rule(_r)", body.replace('\n', "\n    "));
    let workspace = "load('//:r.bzl', 'r')\nr(name = 'r')\nr(name = 'local_config_cuda')";
    Scratch::new(&[&[("WORKSPACE", workspace), ("r.bzl", &definition)], others].concat())
}

fn archive(attrs: &str, others: &[(&str, &str)]) -> Scratch {
    let workspace = format!("HTTP\nhttp_archive(name = 'r', {attrs})");
    Scratch::new(&[&[("WORKSPACE", &*workspace), ("@v1/a.c", "old\n")], others].concat())
}

#[test]
fn files_that_only_bazel_reads_are_left_out_of_the_steps() {
    let body = "ctx.download_and_extract(URL, 'up', stripPrefix = 'v1')\n\
        ctx.delete('up/a.c')\nctx.delete('absent')\nctx.file('BUILD', '')\nctx.file('defs.bzl', '')\n\
        ctx.symlink(Label('//:x.BUILD'), 'up/BUILD.bazel')\nctx.symlink(Label('//:b.c'), 'b.c')\n\
        ctx.symlink('b.c', 'c.c')\nctx.template('d.c', 'c.c', {'b': ctx.name})\nctx.file('b.c', 'own')";
    let scratch = rule(body, &[("@v1/a.c", ""), ("x.BUILD", ""), ("b.c", "b")]);
    let expected = [
        "unpack a.tar/v1 into /up",
        "delete up/a.c",
        "link b.c to \"b.c\"",
        "link c.c to \"external/r/b.c\"",
        "write d.c: r",
        "delete b.c",
        "write b.c: own",
    ];
    assert_eq!(scratch.open().steps("r"), expected);
    assert_eq!(scratch.open().steps("r"), expected, "from the cache");
    assert_eq!(fs::read_to_string(scratch.root.join("b.c")).unwrap(), "b");
}

#[test]
fn the_build_gets_only_those_parts_of_a_patch_that_any_tool_applies() {
    let attrs = "ARCHIVE, strip_prefix = 'v1', patches = ['//:p'], patch_args = ['-p', '1'], build_file_content = 'old'";
    let with_build_file = format!("{}{CHANGE}", CHANGE.replace("a.c", "BUILD.bazel"));
    for (diff, step) in [
        (CHANGE, "patch with p".to_owned()),
        (&with_build_file, format!("patch: {CHANGE}")),
        (&CHANGE.replace('\n', "\r\n"), "write a.c: new\n".to_owned()),
    ] {
        let scratch = archive(attrs, &[("p", diff)]);
        let opened = scratch.open();
        assert_eq!(opened.steps("r"), ["unpack a.tar/v1 into /".to_owned(), step]);
        assert_eq!(opened.read("r", "a.c"), "new\n");
    }
}

#[test]
fn a_download_that_is_unpacked_later_is_still_an_archive() {
    let body = "got = ctx.download(URL, 'x.tar', block = False).wait()\nctx.extract('x.tar', 'out')\n\
        ctx.delete('x.tar')\nctx.file('n', str(len(got.sha256)))\n\
        ctx.file('m', str(ctx.download('file:///absent', 'y', allow_fail = True).success))";
    let expected = [
        "download x.tar",
        "unpack x.tar/ into /out",
        "delete x.tar",
        "write n: 64",
        "write m: False",
    ];
    assert_eq!(rule(body, &[("@a.c", "")]).open().steps("r"), expected);
}

#[test]
fn a_second_run_unpacks_nothing_until_an_input_changes() {
    let scratch =
        archive("ARCHIVE, strip_prefix = 'v1', build_file = '//:r.BUILD'", &[("r.BUILD", "# one")]);
    assert_eq!(scratch.open().read("r", "BUILD.bazel"), "# one");
    scratch.write(".unbazel/cache/.../repositories/r/a.c", "kept");
    assert_eq!(scratch.open().read("r", "a.c"), "kept");
    scratch.write("r.BUILD", "# two");
    let opened = scratch.open();
    assert_eq!([opened.read("r", "BUILD.bazel"), opened.read("r", "a.c")], ["# two", "old\n"]);
}

#[test]
fn a_rule_that_does_less_than_last_time_starts_over() {
    let body = "ctx.file('a', '')\nif ctx.getenv('B'):\n    ctx.file('b', '')";
    let scratch = rule(body, &[(".bazelrc", "common --repo_env=B=1")]);
    assert_eq!(scratch.open().read("r", "b"), "");
    scratch.write(".bazelrc", "");
    assert_has(&scratch.open().read("r", "b"), &["error: cannot read b"]);
}

#[test]
fn a_recorded_gap_stays_one_and_a_recorded_download_must_work() {
    let scratch = archive("ARCHIVE", &[]);
    let recorded = |before: Option<Reachability>| {
        let record = before.map(|it| ("r".to_owned(), it));
        let opened = scratch.try_open(|options| options.downloads.extend(record)).unwrap();
        (opened.read("r", "v1/a.c"), opened.workspace.downloads().remove("r"))
    };
    let gap = ("gap: @r: its download is out of reach".to_owned(), Some(Unreachable));
    assert_eq!(recorded(Some(Downloaded)), ("old\n".to_owned(), Some(Downloaded)));
    assert_eq!(recorded(Some(Unreachable)), gap);

    fs::remove_file(scratch.root.join("../a.tar")).unwrap();
    fs::remove_dir_all(scratch.root.join(".unbazel")).unwrap();
    assert_eq!(recorded(None), gap);
    assert_has(&recorded(Some(Downloaded)).0, &["error: WORKSPACE:2: cannot fetch @r"]);
}

#[test]
fn faults_of_an_archive_are_shown_where_it_is_declared() {
    for (attrs, expected) in [
        ("url = URL, sha256 = '0' * 64", "the checksum of"),
        ("url = URL, sha256 = 'abc'", "not 64 hexadecimal digits"),
        ("ARCHIVE, strip_prefix = 'v2'", "top folders are ['v1']"),
        ("ARCHIVE, patches = ['//:p']", "cannot apply p: line 1"),
        ("ARCHIVE, build_file = '//:absent'", "cannot read"),
        ("url = 'file:///a'", "give its type"),
        ("sha256 = ''", "one of url and urls"),
    ] {
        let read = archive(attrs, &[("p", CHANGE)]).open().read("r", "a.c");
        assert_has(&read, &["error: WORKSPACE:2", expected]);
    }
}

#[test]
fn a_rule_writes_only_inside_its_repository() {
    for body in [
        "ctx.file('../other', '')",
        "ctx.delete(Label('//:sub'))",
        "ctx.symlink(Label('//:sub'), 'sub')\nctx.file('sub/mine', '')",
        "ctx.symlink(Label('//:sub'), 'sub')\nctx.delete('sub/mine')",
    ] {
        let scratch = rule(body, &[("sub/mine", "mine")]);
        assert_has(&scratch.open().read("r", "x"), &["error: r.bzl:", "outside"]);
        assert_eq!(fs::read_to_string(scratch.root.join("sub/mine")).unwrap(), "mine");
    }
}

#[test]
fn probing_the_machine_is_a_gap_until_the_user_opts_in() {
    for body in ["ctx.which('sh')", "ctx.execute(['true'])", "ctx.os.name", "ctx.path('/').exists"]
    {
        let scratch = rule(&format!("x = {body}\nctx.file('x', 'done')"), &[]);
        assert_has(&scratch.open().read("r", "x"), &["gap: @r", "probe"]);
        assert_eq!(scratch.choose("@r", "probe").read("r", "x"), "done");
    }
}

#[test]
fn what_a_command_changes_becomes_steps() {
    let attrs = "ARCHIVE, strip_prefix = 'v1', patch_cmds = ['mv a.c b.c', 'echo $HOME$X > c']";
    let scratch = archive(attrs, &[(".bazelrc", "build --repo_env=X=x")]);
    assert_has(&scratch.open().read("r", "b.c"), &["gap: @r", "probe"]);
    let steps = scratch.choose("@r", "probe").steps("r");
    assert_eq!(steps[1..], ["delete a.c", "write b.c: old\n", "write c: x\n"]);
}

#[test]
fn a_stub_is_used_only_if_the_real_rule_cannot_run() {
    let read = |body| rule(body, &[]).open().read("local_config_cuda", "cuda/build_defs.bzl");
    assert_eq!(read("ctx.file('cuda/build_defs.bzl', 'real')"), "real");
    assert_has(&read("ctx.which('nvcc')"), &["def if_cuda("]);
    assert_has(&read("ctx.os.environ.get('PATH') or fail('no PATH')"), &["def if_cuda("]);
}

#[test]
fn a_path_of_this_machine_never_reaches_the_build() {
    let scratch = rule("ctx.file('where.h', str(ctx.path('.')))", &[]);
    assert_has(&scratch.open().read("r", "where.h"), &["gap: @r", "a path of this machine"]);
}

#[test]
fn an_overlay_needs_no_archive() {
    let attrs =
        "ARCHIVE, strip_prefix = 'v1', patches = ['//:p'], build_file_content = '# overlay'";
    let scratch = archive(attrs, &[("p", CHANGE)]);
    fs::remove_file(scratch.root.join("../a.tar")).unwrap();
    let opened = scratch.choose("@r", "overlay");
    assert_eq!(opened.steps("r"), ["unpack a.tar/v1 into /", "patch with p"]);
    assert_eq!(opened.read("r", "BUILD.bazel"), "# overlay");
}

#[test]
fn a_file_and_a_local_folder_get_a_build_file() {
    let workspace = "HTTP\nhttp_file(name = 'f', ARCHIVE, downloaded_file_path = 'a.bin')\n\
        new_local_repository(name = 'l', path = 'l', build_file_content = '# overlay')";
    let scratch = Scratch::new(&[("WORKSPACE", workspace), ("l/BUILD.bazel", "# theirs")]);
    let opened = scratch.open();
    assert_eq!([opened.steps("f"), opened.steps("l")], [["download file/a.bin"], ["folder l"]]);
    assert_has(&opened.read("f", "file/BUILD"), &[r#"srcs = ["a.bin"]"#]);
    assert_eq!(opened.read("l", "BUILD.bazel"), "# overlay");
    assert_eq!(fs::read_to_string(scratch.root.join("l/BUILD.bazel")).unwrap(), "# theirs");
}

#[test]
fn a_rule_does_not_take_its_fallback_because_a_server_gave_no_answer() {
    let tried = "ok = ctx.download('https://far.invalid/a', 'a', allow_fail = True).success";
    for (then, expected) in [
        ("ctx.file('x', str(ok))", "gap: @r: its download is out of reach"),
        ("fail('no luck')", "gap: @r: its download is out of reach"),
        ("ctx.download(URL, 'a')\nctx.file('x', 'mirrored')", "mirrored"),
    ] {
        assert_eq!(rule(&format!("{tried}\n{then}"), &[]).open().read("r", "x"), expected);
    }
}

#[test]
fn arguments_that_bazel_rejects_are_errors() {
    for (call, expected) in [
        ("read('a', colour = 1)", "colour"),
        ("read('a', watch = 'maybe')", "'maybe'"),
        ("template('a', 'b', watch = 'no')", "watch"),
        ("patch('a', colour = 1)", "colour"),
        ("path('.').readdir(colour = 1)", "colour"),
        ("watch_tree('.', colour = 1)", "colour"),
        ("repo_metadata(colour = 1)", "colour"),
        ("download(URL, url = URL)", "given twice"),
        ("extract(*['a'] * 9)", "too many"),
    ] {
        let read = rule(&format!("ctx.{call}"), &[]).open().read("r", "x");
        assert_has(&read, &["error: r.bzl:2", expected]);
    }
}

#[test]
fn no_attribute_of_an_archive_is_passed_over() {
    let attrs = "ARCHIVE, strip_prefix = 'v1', patches = ['//:p'], patch_strip = 1, \
        files = {'a.c': '//:own.c'}, remote_module_file_urls = [URL], patch_cmds_win = ['dir']";
    let scratch = archive(attrs, &[("p", CHANGE), ("own.c", "own")]);
    let opened = scratch.open();
    assert_eq!(opened.read("r", "a.c"), "own");
    assert_has(&opened.read("r", "MODULE.bazel"), &["v1/a.c"]);
    assert_has(&opened.workspace.loader.project_gaps()[0].to_string(), &["patch_cmds_win"]);
}

#[test]
fn an_overlay_whose_patch_changes_a_build_file_is_a_gap() {
    let patch = CHANGE.replace("a.c", "sub/BUILD");
    let scratch = archive("ARCHIVE, patches = ['//:p'], patch_strip = 1", &[("p", &patch)]);
    assert_has(&scratch.choose("@r", "overlay").read("r", "x"), &["gap: @r", "changes sub/BUILD"]);
}

/// These are the answers of Bazel 7.7.1 and 9.0.0.
#[test]
fn a_rule_sees_the_variables_and_the_encoding_of_its_version_of_bazel() {
    let body = "ctx.file('a', 'é')\nctx.file('x', str([ctx.getenv('A'), ctx.getenv('B'), len(ctx.read('a'))]))";
    let rc = "build --repo_env=B=repo --action_env=A=action --action_env=B=action";
    let answers = [("7.7.1", r#"["action", "repo", 4]"#), ("9.0.0", r#"[None, "repo", 2]"#)];
    for (version, expected) in answers {
        let scratch = rule(body, &[(".bazelrc", rc), (".bazelversion", version)]);
        assert_eq!(scratch.open().read("r", "x"), expected);
    }
}
