//! Random workspaces have no difference from Bazel's analysis.
//!
//! `UNBAZEL_VERIFY_COUNT` is the number of workspaces, and `UNBAZEL_VERIFY_SEED` the first seed.

use serde_json::json;

use super::bench::Bench;
use crate::support::txtar::Txtar;

const PACKAGES: usize = 16;

const ROOT: &str = r#"
-- MODULE.bazel --
module(name = "random")
bazel_dep(name = "platforms", version = "0.0.9")
-- BUILD --
config_setting(name = "on", define_values = {"x": "on"})
config_setting(name = "opt", values = {"compilation_mode": "opt"})
config_setting(name = "both", define_values = {"x": "on"}, values = {"compilation_mode": "opt"})
config_setting(name = "y", values = {"define": "y=1"})
"#;

/// Keys of which, in any configuration, one that matches specialises all others that do.
const KEYS: [&[&str]; 5] = [
    &["//:on"],
    &["//:y"],
    &["//:on", "//:both"],
    &["//:opt", "//:both", "//:on"],
    &["@platforms//os:windows", "@platforms//os:linux"],
];

const FLAGS: [&[&str]; 5] = [
    &["--define=x=on"],
    &["-c", "opt"],
    &["--define", "y=1"],
    &["--copt=-DGIVEN", "--linkopt=-lgiven"],
    &["--cxxopt=-fno-rtti", "--test_arg=given"],
];

const DEFINES: [&str; 6] =
    ["A", "A=2", "B=1", "C=\\\"text\\\"", "'D=a b'", "M=$(COMPILATION_MODE)"];
const COPTS: [&str; 8] =
    ["-Wall", "-O1", "-DA=3", "-UB", "-Ip0/inc", "-isystem p1", "'-DE=x y' -w", "-I$(GENDIR)/p0"];
const LINKOPTS: [&str; 5] = ["-lm", "-pthread", "-ldl -lrt", "-Wl,--gc-sections", "-Lp0"];
const ARGS: [&str; 5] = ["--flag", "'two words'", "a b", "$$HOME", "$(rootpath data.txt)"];

/// SplitMix64, so that a seed gives the same workspace under any version of any crate.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// Takes up to `most` items out of `pool`, in any order.
    fn draw<T>(&mut self, pool: &mut Vec<T>, most: usize) -> Vec<T> {
        let count = self.below(most + 1).min(pool.len());
        (0..count).map(|_| pool.swap_remove(self.below(pool.len()))).collect()
    }

    /// A list of distinct items, with any number of `select()`s added.
    fn list(&mut self, pool: &[impl AsRef<str>], most: usize) -> String {
        let mut pool: Vec<&str> = pool.iter().map(AsRef::as_ref).collect();
        let mut text = json!(self.draw(&mut pool, most)).to_string();
        while self.one_in(3) {
            let offered = self.draw(&mut pool, 4);
            let keys = KEYS[self.below(KEYS.len())].iter().chain(&["//conditions:default"]);
            let branch = |key| format!("{key:?}: {}", json!(self.draw(&mut offered.clone(), 2)));
            text += &format!(" + select({{{}}})", keys.map(branch).collect::<Vec<_>>().join(", "));
        }
        text
    }
}

struct Generator {
    dice: Dice,
    /// The labels that `deps` can name.
    libraries: Vec<String>,
    /// The labels that `data` can name.
    files: Vec<String>,
    build: String,
}

impl Generator {
    fn rule(&mut self, kind: &str, name: &str, attributes: &[String]) {
        self.build +=
            &format!("{kind}(\n    name = {name:?},\n    {},\n)\n", attributes.join(",\n    "));
    }

    /// The attributes that all C and C++ rules have, and the libraries left for other attributes.
    fn common(&mut self, sources: &[&str]) -> (Vec<String>, Vec<String>) {
        let dice = &mut self.dice;
        let mut libraries = self.libraries.clone();
        let hidden = dice.draw(&mut libraries, 3);
        let mut attributes = vec![format!("srcs = {}", dice.list(sources, 2))];
        attributes.push(format!("deps = {}", dice.list(&libraries, 4)));
        let includes = ["inc", "inc/sub", "other", "."];
        for (name, pool) in [
            ("defines", &DEFINES[..]),
            ("local_defines", &DEFINES),
            ("copts", &COPTS),
            ("linkopts", &LINKOPTS),
            ("includes", &includes),
        ] {
            if dice.one_in(3) {
                attributes.push(format!("{name} = {}", dice.list(pool, 2)));
            }
        }
        if dice.one_in(4) {
            attributes.push(format!("data = {}", dice.list(&self.files, 2)));
        }
        if dice.one_in(4) {
            attributes.push(format!("linkstatic = {}", dice.below(2)));
        }
        if dice.one_in(40) {
            attributes.push(format!(
                "target_compatible_with = {}",
                dice.list(&["@platforms//os:qnx"], 1)
            ));
        }
        (attributes, hidden)
    }

    fn library(&mut self, package: &str, name: &str) {
        let (mut attributes, hidden) = self.common(&["a.c", "b.cc", "c.S", "made.cc", "private.h"]);
        let dice = &mut self.dice;
        attributes
            .push(format!("hdrs = {}", dice.list(&["inc/a.h", "inc/sub/b.h", "inc/made.h"], 3)));
        let strip = if dice.one_in(2) { "inc".to_owned() } else { format!("/{package}") };
        for (odds, attribute) in [
            (4, format!("strip_include_prefix = {strip:?}")),
            (6, format!("include_prefix = \"to/{name}\"")),
            (4, "alwayslink = True".to_owned()),
            (3, format!("implementation_deps = {}", dice.list(&hidden, 2))),
        ] {
            attributes.extend(dice.one_in(odds).then_some(attribute));
        }
        self.rule("cc_library", name, &attributes);
        let mut label = format!("//{package}:{name}");
        if self.dice.one_in(5) {
            let other =
                self.dice.draw(&mut self.libraries.clone(), 1).pop().unwrap_or(label.clone());
            let actual = format!(
                "actual = select({{\"//:on\": {other:?}, \"//conditions:default\": {label:?}}})"
            );
            self.rule("alias", &format!("{name}_alias"), &[actual]);
            // Bazel refuses a list that names a library twice, even through an alias.
            self.libraries.retain(|library| *library != other);
            label += "_alias";
        }
        self.libraries.push(label);
    }

    fn program(&mut self, name: &str) {
        let (mut attributes, _) = self.common(&["a.c", "made.cc"]);
        attributes[0] += " + [\"main.cc\"]";
        if self.dice.one_in(2) {
            attributes.extend(self.dice.one_in(3).then(|| "linkshared = True".to_owned()));
            return self.rule("cc_binary", name, &attributes);
        }
        attributes.retain(|attribute| !attribute.starts_with("data"));
        attributes.push(format!("data = [\"data.txt\"] + {}", self.dice.list(&self.files, 2)));
        attributes.push(format!("args = {}", self.dice.list(&ARGS, 3)));
        for attribute in
            ["shard_count = 3", "size = \"large\"", "env = {\"F\": \"$(rootpath data.txt)\"}"]
        {
            attributes.extend(self.dice.one_in(4).then(|| attribute.to_owned()));
        }
        self.rule("cc_test", name, &attributes);
    }

    fn package(&mut self, package: &str) -> String {
        self.build = "package(default_visibility = [\"//visibility:public\"])\n".to_owned();
        let commands =
            ["touch $(OUTS)", "cat $(SRCS) > $(location made.cc); cd $(RULEDIR)", "echo $$X $(@D)"];
        let command = format!("cmd = {:?}", commands[self.dice.below(commands.len())]);
        let sources = format!("srcs = {}", self.dice.list(&self.files, 2));
        self.rule(
            "genrule",
            "make",
            &[sources, "outs = [\"made.cc\", \"inc/made.h\"]".to_owned(), command],
        );
        // As data, a filegroup brings the runfiles of its `srcs` only from Bazel 9 on.
        let mut plain = self.files.clone();
        plain.retain(|label| !label.ends_with(":group"));
        let lists = [("srcs", &plain), ("data", &self.files)]
            .map(|(name, pool)| format!("{name} = {}", self.dice.list(pool, 2)));
        self.rule("filegroup", "group", &lists);
        self.files.extend(["make", "group", "private.h"].map(|name| format!("//{package}:{name}")));
        self.build += "exports_files([\"private.h\"])\n";
        (0..=self.dice.below(4)).for_each(|index| self.library(package, &format!("l{index}")));
        (0..self.dice.below(3)).for_each(|index| self.program(&format!("m{index}")));
        let files =
            ["a.c", "b.cc", "c.S", "main.cc", "private.h", "inc/a.h", "inc/sub/b.h", "data.txt"];
        let files = files.map(|file| format!("-- {package}/{file} --\n")).concat();
        format!("-- {package}/BUILD --\n{}{files}", self.build)
    }
}

/// A workspace as a txtar text, and the flags to compare it under.
fn generate(seed: u64) -> (String, Vec<&'static str>) {
    let mut generator =
        Generator { dice: Dice(seed), libraries: vec![], files: vec![], build: String::new() };
    let mut text = ROOT.to_owned();
    for index in 0..PACKAGES {
        let nested = if index % 3 == 2 { "deep/" } else { "" };
        text += &generator.package(&format!("{nested}p{index}"));
    }
    (text, generator.dice.draw(&mut FLAGS.to_vec(), FLAGS.len()).concat())
}

#[test]
#[ignore = "needs Bazel"]
fn random_workspaces_agree_with_bazel() {
    let number =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("UNBAZEL_VERIFY_SEED", 0);
    let bench = Bench::take();
    let mut differing = Vec::new();
    for seed in first..first + number("UNBAZEL_VERIFY_COUNT", 3) {
        let (text, flags) = generate(seed);
        bench.lay(&Txtar::parse(&text));
        bench.convert();
        let run = bench.verify(&flags);
        eprintln!("== seed {seed} {flags:?}: {run}");
        if run.code != Some(0) || run.stdout.contains("Not compared") {
            differing.push(seed);
        }
    }
    assert!(differing.is_empty(), "these seeds have a difference or a gap: {differing:?}");
}
