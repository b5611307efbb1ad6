use super::*;

fn read(files: &[(&str, &str)]) -> Result<Bazelrc, Diagnostic> {
    let root = Utf8Path::new("/ws");
    let find = |path: &Utf8Path| files.iter().find(|(name, _)| root.join(name) == path);
    Bazelrc::read(root, &|path| find(path).map(|(_, text)| text.as_bytes().to_vec()))
}

fn spell(flag: &Flag) -> String {
    let (FlagName::Option(name) | FlagName::Setting(name)) = &flag.name;
    flag.value.as_ref().map_or(name.clone(), |value| format!("{name}={value}"))
}

fn defaults(files: &[(&str, &str)]) -> Vec<String> {
    read(files).unwrap().defaults().unwrap().values().map(spell).collect()
}

fn failure(files: &[(&str, &str)]) -> String {
    read(files).and_then(|rc| rc.defaults()).unwrap_err().to_string()
}

#[test]
fn words_are_split_as_bazel_splits_them() {
    let text = "\u{feff}build --copt='-DA=\\'b c\\'' \\\r\n  --copt \"-DB #\" ''\r\n\
                # gone \\\nbuild --copt=-DLOST\nbuild\t--copt=-DC#D\nbuild -c opt --nostamp -k-";
    assert_eq!(
        defaults(&[(".bazelrc", text)]),
        [
            "copt=-DA='b c'",
            "copt=-DB #",
            "copt=-DC",
            "compilation_mode=opt",
            "stamp=false",
            "keep_going=false"
        ]
    );
}

#[test]
fn a_value_may_lie_on_a_later_line_and_a_quote_may_stay_open() {
    let text = "build --copt\nbuild -DNEXT --copt=-DJOI\\\nNED --copt=\"-DOPEN x";
    assert_eq!(defaults(&[(".bazelrc", text)]), ["copt=-DNEXT", "copt=-DJOINED", "copt=-DOPEN x"]);
}

#[test]
fn sections_come_in_the_order_of_inheritance() {
    let text = "test --a\nbuild --b --config x --c\nrun --no\ncommon --d\nalways --e\n\
                test:x --f\nbuild:x --g\nbuild --h //some:target";
    assert_eq!(defaults(&[(".bazelrc", text)]), ["e", "d", "b", "g", "f", "c", "h", "a"]);
}

#[test]
fn platform_flags_stand_at_the_last_switch() {
    let text = "build:macos --m\nbuild --a --enable_platform_specific_config --z";
    let flags = read(&[(".bazelrc", text)]).unwrap().defaults().unwrap();
    let third = flags.iter().nth(2).unwrap();
    assert_eq!(spell(&third.value), "m");
    assert_eq!(third.when, Condition::is(Setting::Os, "osx"));
    let off = format!("{text}\ntest --noenable_platform_specific_config");
    assert!(!defaults(&[(".bazelrc", &off)]).contains(&"m".to_owned()));
}

#[test]
fn aliases_reach_configurations_and_command_lines() {
    let text = "build --flag_alias=fast=//:fast --flag_alias=notify=//:notify\nbuild:x --nofast";
    let rc = read(&[(".bazelrc", text)]).unwrap();
    let flags = rc.expand(&["--config=x", "--notify", "--no//a:b"].map(String::from)).unwrap();
    let spelled: Vec<String> = flags.iter().map(spell).collect();
    assert_eq!(spelled, ["//:fast=false", "//:notify", "//a:b=false"]);
    assert!(flags.iter().all(|flag| matches!(flag.name, FlagName::Setting(_))));
}

#[test]
fn imports_are_read_in_place_unless_git_ignores_them() {
    let rc = "build --a\nimport %workspace%/t/team.rc\ntry-import %workspace%/t/mine.rc\n\
              try-import %workspace%/absent\ntry-import-if-bazel-version <8 old\n\
              try-import-if-bazel-version ~7.3 other\nbuild --z";
    let files = [
        (".bazelrc", rc),
        (".bazelversion", "7.4.1\n"),
        (".gitignore", "*.rc\r\n"),
        ("t/.gitignore", "!team.rc"),
        ("t/team.rc", "build --team"),
        ("t/mine.rc", "build --mine"),
        ("old", "build --old"),
        ("other", "build --other"),
    ];
    assert_eq!(defaults(&files), ["a", "team", "old", "z"]);
}

#[test]
fn faults_name_their_line() {
    let only = |text| failure(&[(".bazelrc", text)]);
    assert_eq!(only("# Old.\rbuild --a\r"), ".bazelrc ends lines with CR");
    assert_eq!(only("\nimport x"), ".bazelrc:2: cannot read the imported file x");
    assert_eq!(only("build --a \\\n --copt"), ".bazelrc:2: --copt needs a value");
    assert_eq!(only("build --config=x"), ".bazelrc:1: --config=x is not defined in .bazelrc");
    let configs = only("build --config=a\nbuild:a --config=b\nbuild:b --config=a");
    assert_eq!(configs, ".bazelrc:3: a --config includes itself: a -> b -> a");
    let imports = failure(&[(".bazelrc", "import a"), ("a", "import %workspace%/.bazelrc")]);
    assert_eq!(imports, "a:1: an rc file imports itself: .bazelrc -> a -> .bazelrc");
}

#[test]
fn a_broken_configuration_is_harmless_until_used() {
    let rc = read(&[(".bazelrc", "build:bad --config=nowhere\nbuild:good --a")]).unwrap();
    assert_eq!(rc.configs().iter().map(|(name, _)| name).collect::<Vec<_>>(), ["good"]);
}
