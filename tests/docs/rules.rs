//! Makes the table of docs/rules.md by trying each attribute of each rule.
//!
//! The attributes are those that the loader knows. A target is converted without and with a value
//! for one, which then either makes a gap, changes the output, or does neither.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use unbazel_bazel::{Options, Workspace, native_rules};
use unbazel_ir::{PackageId, RelPath, Repo};

use crate::support::{Fixture, files_below, repository};

const BACK_ENDS: [&str; 2] = ["cmake", "cargo"];
const START: &str = "<!-- A test writes the rest of this page. -->\n";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Translated,
    Gap,
    None,
    /// The rule is a gap whatever its attributes are.
    RuleIsGap,
}

/// In the order of [`BACK_ENDS`].
type Effects = [Effect; 2];

struct Trial {
    rule: String,
    attribute: String,
    /// No other text of the output has this name in it.
    package: String,
}

/// All that the output says about one package.
#[derive(Default)]
struct Output {
    text: String,
    is_gap: bool,
}

fn trials(fixture: &Fixture, page: &str) -> Vec<Trial> {
    fixture.write("kinds/BUILD", "load('//:samples.bzl', 'one_of_each')\none_of_each()\n");
    let mut options = Options::new(fixture.root().to_owned());
    options.offline = true;
    let id = PackageId { repo: Repo::MAIN, path: RelPath::default().child("kinds") };
    let package = Workspace::open(options).unwrap().package(&id).unwrap();
    fs::remove_dir_all(fixture.path("kinds")).unwrap();

    let introduction: BTreeSet<&str> = super::quoted(page).collect();
    for rule in native_rules() {
        let is_covered = package.rules.contains_key(rule) || introduction.contains(rule);
        assert!(is_covered || INTERNAL.contains(&rule), "samples.txtar lacks the rule {rule}");
    }
    let pairs = package.rules.values().flat_map(|rule| {
        rule.attribute_names().filter(|name| *name != "name").map(|name| (rule.kind(), name))
    });
    let trial = |(index, (rule, attribute)): (usize, (&str, &str))| Trial {
        rule: rule.to_owned(),
        attribute: attribute.to_owned(),
        package: format!("trial{index:04}"),
    };
    pairs.enumerate().map(trial).collect()
}

/// Rules that only preludes call.
const INTERNAL: [&str; 8] = [
    "cargo_dependency",
    "cargo_program",
    "compiler_flag",
    "cuda_runtime_flag",
    "cuda_toolkit_library",
    "pip_package",
    "prost_builder",
    "toolchain_variables",
];

/// For each back end, by package.
fn convert(fixture: &Fixture, trials: &[Trial], with: &str) -> [BTreeMap<String, Output>; 2] {
    for Trial { rule, attribute, package } in trials {
        for source in ["a.rs", "b.rs"]
            .iter()
            .filter(|_| rule.starts_with("rust") || rule.starts_with("cargo"))
        {
            fixture.write(&format!("{package}/{source}"), "");
        }
        let call = format!("trial({rule:?}, {attribute:?}, {with})");
        fixture.write(
            &format!("{package}/BUILD"),
            &format!("load('//:samples.bzl', 'trial')\n{call}"),
        );
    }
    fixture.unbazel(&["snapshot", "--to", "cmake", "--to", "cargo"]).success();
    let snapshots = fixture.path("unbazel-snapshots");
    let outputs = BACK_ENDS.map(|back_end| {
        let (folder, mut outputs) = (snapshots.join(back_end), BTreeMap::<_, Output>::new());
        for file in files_below(&folder) {
            for line in fs::read_to_string(folder.join(&file)).unwrap().lines() {
                let package =
                    |text: &str| Some(text.get(text.find("trial")?..)?.get(..9)?.to_owned());
                let Some(package) = package(file.as_str()).or_else(|| package(line)) else {
                    continue;
                };
                let is_gap = line.starts_with(&format!("//{package}:it is "))
                    && ["unsupported", "blocked", "converted"].iter().any(|it| line.contains(it));
                let output = outputs.entry(package).or_default();
                output.text.extend([line, "\n"]);
                output.is_gap |= is_gap;
            }
        }
        outputs
    });
    fs::remove_dir_all(snapshots).unwrap();
    outputs
}

fn row(subject: &str, effects: Effects, attributes: &[&str]) -> String {
    let [cmake, cargo] = effects.map(|effect| match effect {
        Effect::Translated => "Translated",
        Effect::Gap | Effect::RuleIsGap => "Gap",
        Effect::None => "No effect",
    });
    format!("| {subject} | {cmake} | {cargo} | {} |\n", listed(attributes))
}

fn listed(names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ")
}

fn rows<'a>(subject: &str, attributes: impl Iterator<Item = (&'a str, Effects)>) -> String {
    let mut groups: BTreeMap<Effects, Vec<&str>> = BTreeMap::new();
    attributes.for_each(|(name, effects)| groups.entry(effects).or_default().push(name));
    let subjects = std::iter::once(subject).chain(std::iter::repeat(""));
    groups.iter().zip(subjects).map(|((it, names), subject)| row(subject, *it, names)).collect()
}

type Attributes<'a> = BTreeMap<&'a str, Effects>;

/// The attributes that all these rules have, each with what it does in most of them.
fn shared<'a>(rules: &[&Attributes<'a>]) -> Attributes<'a> {
    let commonest = |name: &&'a str| {
        let all: Vec<Effects> =
            rules.iter().map(|it| it.get(name).copied()).collect::<Option<_>>()?;
        let count = |effects: &&Effects| all.iter().filter(|other| other == effects).count();
        Some((*name, *all.iter().max_by_key(count)?))
    };
    rules[0].keys().filter_map(commonest).collect()
}

fn table(rules: &[(&str, Attributes)]) -> String {
    let having =
        |name| Vec::from_iter(rules.iter().map(|it| &it.1).filter(|it| it.contains_key(name)));
    let (of_all, mut of_tests) = (shared(&having("tags")), shared(&having("shard_count")));
    of_tests.retain(|name, _| !["srcs", "deps", "data"].contains(name));
    let beyond = |own: &'_ Attributes, usual: &Attributes, subject: &str| {
        let is_usual = |name: &str, effects: &Effects| {
            usual.get(name).is_some_and(|usual| {
                usual.iter().zip(effects).all(|(a, b)| a == b || *b == Effect::RuleIsGap)
            })
        };
        let own = own.iter().filter(|(name, effects)| !is_usual(name, effects));
        rows(subject, own.map(|(name, effects)| (*name, *effects)))
    };
    let mut text =
        "\n| Rule | CMake | Cargo | Attributes |\n| --- | --- | --- | --- |\n".to_owned();
    text += &beyond(&of_all, &Attributes::new(), "Every rule");
    text += &beyond(&of_tests, &of_all, "Every test");
    for alike in rules.chunk_by(|a, b| a.1 == b.1) {
        let (names, own) = (Vec::from_iter(alike.iter().map(|it| it.0)), &alike[0].1);
        let usual = if own.contains_key("shard_count") { &of_tests } else { &of_all };
        text += &beyond(own, usual, &listed(&names));
    }
    text
}

#[test]
fn the_table_of_rules_says_what_each_attribute_does() {
    let path = repository().join("docs/rules.md");
    let page = fs::read_to_string(&path).unwrap();
    let (introduction, stated) = page.split_once(START).unwrap();
    let fixture = Fixture::new(&super::read("tests/docs/samples.txtar"));
    let trials = trials(&fixture, introduction);
    let [without, with] = ["False", "True"].map(|with| convert(&fixture, &trials, with));

    let effects = |trial: &Trial| {
        [0, 1].map(|back_end| {
            let nothing = Output::default();
            let [before, after] =
                [&without, &with].map(|it| it[back_end].get(&trial.package).unwrap_or(&nothing));
            match (before.is_gap, after.is_gap) {
                (true, _) => Effect::RuleIsGap,
                (_, true) => Effect::Gap,
                _ if before.text == after.text => Effect::None,
                _ => Effect::Translated,
            }
        })
    };
    let rules = trials.chunk_by(|a, b| a.rule == b.rule).map(|trials| {
        (&*trials[0].rule, trials.iter().map(|it| (&*it.attribute, effects(it))).collect())
    });
    let found = table(&Vec::from_iter(rules));
    if std::env::var_os("UNBAZEL_UPDATE_DOCS").is_some() {
        return fs::write(path, [introduction, START, &found].concat()).unwrap();
    }
    assert!(found == stated, "run this with UNBAZEL_UPDATE_DOCS=1; the table is now\n{found}");
}
