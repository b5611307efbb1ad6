//! The report, used in a real browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::Fixture;
use crate::sync::WORKSPACE;

/// What a test's script can do. It answers with the value that it returns.
const HELPERS: &str = r#"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((element) => element.textContent);
    const type = (text) => { $("search").value = text; $("search").dispatchEvent(new Event("input")); };
    const follow = (link) => new Promise((done) => {
        addEventListener("hashchange", done, { once: true });
        link.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    });
"#;

/// Writes the report and runs `script` in it.
fn browse(fixture: &Fixture, arguments: &[&str], script: &str) -> Value {
    fixture.unbazel(&[&["report", "--out", "../report.html"], arguments].concat()).success();
    let browser = std::env::var("CHROMIUM").unwrap_or_else(|_| "chromium".to_owned());
    let driver = format!(
        "<script>{HELPERS}(async () => {{ {script} }})().catch(String).then((answer) => \
         document.documentElement.replaceChildren(`ANSWER${{JSON.stringify(answer)}}ANSWER`));</script>"
    );
    fixture.write("../driven.html", &(fixture.read("../report.html") + &driver));

    let mut command = Command::new(browser);
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--window-size=1280,800",
        "--virtual-time-budget=10000",
        "--dump-dom",
    ]);
    // SAFETY: it takes nothing and cannot fail. Chromium's sandbox does not start for root.
    command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}/profile", fixture.scratch()));
    let page = fixture
        .run(command.arg(format!("file://{}/driven.html", fixture.scratch())))
        .success()
        .stdout;
    let answer = page.split("ANSWER").nth(1).unwrap_or_else(|| panic!("no answer in {page}"));
    serde_json::from_str(&answer.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        .unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn progress_gaps_search_and_the_graph() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write(
        "gaps/BUILD",
        "objc_import(name = 'one')\njava_library(name = 'j')\nfilegroup(name = 'needs_j', srcs = [':j'])\n",
    );
    let script = r##"
        const seen = { progress: texts("#statuses button"), gaps: texts("#gaps td:nth-child(2) code") };
        all("#gaps button")[0].click();
        seen.blocked = texts("#rows a");
        all("#count button")[0].click();
        type("CC_TEST app");
        seen.found = texts("#rows a");
        await follow(all("#rows a")[0]);
        seen.bazel = texts("#bazel pre")[0];
        seen.translated = texts("#translation pre").join().includes("add_executable(");
        seen.graph = texts("#graph text");
        await follow(all("#graph a")[1]);
        seen.next = texts("h2");
        $("back-end").selectedIndex = 1;
        $("back-end").dispatchEvent(new Event("change"));
        seen.side = texts("#translation h3");
        seen.requests = performance.getEntriesByType("resource").length;
        return seen;
    "##;
    let seen = browse(&fixture, &["--to=cmake", "--to=cargo"], script);
    assert_eq!(
        seen,
        json!({
            "progress": ["2 converted", "2 unsupported", "1 blocked"],
            "gaps": ["java_library", "objc_import"],
            "blocked": ["//gaps:j", "//gaps:needs_j"],
            "found": ["//app:app_test"],
            "bazel": "checked_test(name = \"app_test\", deps = [\"//base\"])",
            "translated": true,
            "graph": ["//app:app_test", "//base:base"],
            "next": ["//base:base"],
            "side": ["Cargo"],
            "requests": 0,
        }),
    );
}

#[test]
#[ignore = "needs chromium"]
fn gaps_have_the_order_and_the_numbers_of_the_command_line_and_targets_their_conditions() {
    let fixture = Fixture::new(
        r#"
-- MODULE.bazel --
-- .bazelrc --
build --no_such_option_at_all
-- BUILD --
java_library(name = "j")
filegroup(name = "needs_j", srcs = [":j"])
objc_import(name = "o")
[filegroup(name = "t%d" % i, srcs = select({"@platforms//os:macos": [":o"], "//conditions:default": []})) for i in range(3)]
cc_library(name = "w", target_compatible_with = ["@platforms//os:windows"])
"#,
    );
    let run = fixture.unbazel(&["convert", "--to=cmake"]).success();
    run.says("Converted 4 of 7 targets").says("java_library blocks 2 targets");
    let script = r##"
        const seen = [texts("h2")[0], all("#gaps td:first-child").map((it) => [...it.childNodes].map((it) => it.textContent))];
        await follow(all("#rows a").at(-1));
        return [...seen, texts("#conditions p")[0].includes("windows")];
    "##;
    let numbers = json!([["2"], ["1", "3 under some conditions"], ["none"]]);
    assert_eq!(browse(&fixture, &[], script), json!(["Converted 4 of 7 targets", numbers, true]));
}

#[test]
#[ignore = "needs chromium"]
fn text_from_build_files_stays_text() {
    let call =
        "filegroup(name = 'a<b>c', tags = ['</script><!--<script>', '<b>bold</b> /* data */'])";
    let fixture = Fixture::new(&format!("-- MODULE.bazel --\n-- BUILD --\n{call}\n"));
    let script = r##"
        await follow(all("#rows a")[0]);
        return [texts("h2")[0], texts("#bazel pre")[0], all("b").length];
    "##;
    let seen = browse(&fixture, &[], script);
    assert_eq!(seen, json!(["//:a<b>c", call, 0]));
}

#[test]
#[ignore = "needs chromium"]
fn ten_thousand_targets_make_a_small_document() {
    let build = "cc_library(name = 'hub')\n[cc_library(name = 't%d' % i, deps = [':hub']) for i in range(9999)]\n";
    let fixture = Fixture::new(&format!("-- MODULE.bazel --\n-- BUILD --\n{build}"));
    let script = r##"
        await follow(all("#rows a")[0]);
        $("list").scrollTop = $("list").scrollHeight;
        $("list").dispatchEvent(new Event("scroll"));
        return [texts("#count")[0], texts("#graph > text")[0], texts("#rows a").at(-1), all("*").length < 300];
    "##;
    let seen = browse(&fixture, &[], script);
    assert_eq!(seen, json!(["10,000 targets", "and 9987 more", "//:t9998", true]));
}

#[test]
fn only_a_report_is_replaced() {
    let fixture = Fixture::new(WORKSPACE);
    for _ in 0..2 {
        fixture.unbazel(&["report", "--out", "out/report.html"]).success();
    }
    fixture
        .unbazel(&["report", "--out", "app/BUILD"])
        .exits(2)
        .says("something other than a report");
}
