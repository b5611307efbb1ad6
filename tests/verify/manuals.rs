//! Help, completions and manual pages.

use std::process::Stdio;

use crate::support::Fixture;

fn commands(fixture: &Fixture) -> Vec<String> {
    let help = fixture.unbazel(&["--help"]).success().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names: Vec<String> = names.filter(|name| *name != "help").map(String::from).collect();
    assert!(names.len() > 10, "{help}");
    names
}

#[test]
fn every_command_has_an_example() {
    let fixture = Fixture::new("");
    for command in commands(&fixture) {
        let run = fixture.unbazel(&[&command, "--help"]).success();
        run.says("\nExample").says(&format!("\n  unbazel {command}"));
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let fixture = Fixture::new("");
    fixture.write("script", &fixture.unbazel(&["completions", "bash"]).success().stdout);
    let complete = r#". ./script; COMP_WORDS=(unbazel "$@"); COMP_CWORD=$#
        _unbazel unbazel "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [(&["veri"][..], "verify\n"), (&["sync", "--ch"], "--check\n")] {
        let mut bash = std::process::Command::new("bash");
        bash.current_dir(fixture.root()).args(["-c", complete, "bash"]).args(typed);
        assert_eq!(fixture.run(&mut bash).success().stdout, completed);
    }
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        fixture.unbazel(&["completions", shell]).success().says("override_module");
    }
    fixture.unbazel(&["completions", "csh"]).exits(2).says("possible values");
}

#[test]
fn every_command_has_a_manual_page() {
    let fixture = Fixture::new("");
    let page = fixture.unbazel(&["man"]).success().says(".TH unbazel 1").says("Exit codes").stdout;
    fixture.unbazel(&["man", "--out", "man1"]).success();
    for command in commands(&fixture) {
        assert!(page.contains(&format!("unbazel\\-{command}(1)")), "{page}");
        assert!(fixture.read(&format!("man1/unbazel-{command}.1")).contains("Example"));
    }
}

#[test]
fn help_has_no_colour_under_no_color() {
    let fixture = Fixture::new("");
    let is_coloured = |variables: &[&str]| {
        let mut command = fixture.command();
        command.arg("--help").envs(variables.iter().map(|name| (name, "1")));
        fixture.run(&mut command).success().stdout.contains('\u{1b}')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn they_all_end_quietly_on_a_closed_pipe() {
    let fixture = Fixture::new("");
    for arguments in [&["--help"][..], &["--version"], &["man"], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = fixture.run(fixture.command().args(arguments).stdout(Stdio::from(writer)));
        assert_eq!(run.success().stderr, "");
    }
}
