//! `unbazel explain FILE:LINE`.

use super::groups::packages;

#[test]
fn a_line_of_the_output_leads_to_its_target() {
    let fixture = packages(&["--to=cmake", "--to=cargo"]);
    let file = "p1/CMakeLists.txt";
    let text = format!("# Licence\n\n{}mine()\n", fixture.read(file));
    fixture.write(file, &text.replace('\n', "\r\n"));
    let explain = |file: &str, words: &str| {
        let line = fixture.read(file).lines().position(|it| it.contains(words)).unwrap() + 1;
        fixture.unbazel(&["explain", &format!("{file}:{line}")]).success()
    };
    let run = explain(file, " -g").says("comes from //p1:b.").says("library() at p1/BUILD:3");
    assert!(!run.stdout.contains("Cargo"), "{run}");
    explain(file, "# //p1:a").says("comes from //p1:a.");
    explain(file, "mine()").says("is not generated");
    explain(file, "Translated from").says("is generated for //p1, and for no one target");
    let tree = fixture.tree();
    let is_manifest = |(path, text): &(&String, &String)| {
        path.ends_with("/Cargo.toml") && text.contains("//p2:a")
    };
    explain(tree.iter().find(is_manifest).unwrap().0, "name =").says("comes from //p2:a.");

    fixture.unbazel(&["explain", &format!("{file}:999")]).exits(2).says("has no line 999");
    fixture.unbazel(&["explain", "p1/BUILD:1"]).exits(2).says("not a file that unbazel generates");
}
