//! Attribute values in the spelling that `attr()` matches against.

use itertools::Itertools;
use unbazel_bazel::Purpose;
use unbazel_bazel::{Configurable, Data, Package, Part, Rule};

use super::graph::visibility;

/// Past this many combinations of `select` branches, each branch is tried alone.
const MAX_COMBINATIONS: usize = 4096;

/// Every value that the attribute can have. None if the rule has no such attribute.
pub fn values(package: &Package, rule: &Rule, name: &str) -> Vec<String> {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let value = match (name, rule.given(name)) {
        ("visibility", _) => match visibility(package, rule).as_slice() {
            [] => "[//visibility:private]".to_owned(),
            labels => list(labels.iter().map(ToString::to_string).collect()),
        },
        ("tags", _) if rule.is(Purpose::ConfigSetting) && !rule.is_manual() => {
            list(rule.tags().chain(["manual"]).map(str::to_owned).collect())
        }
        (_, Some(given)) => return combinations(given).iter().map(spelled).collect(),
        ("generator_function", None) => {
            rule.generator().map(ToString::to_string).unwrap_or_default()
        }
        ("generator_name", None) => generator_name(rule).unwrap_or_default(),
        ("testonly", None) => spelled(&Data::Bool(
            rule.is_test() || rule.is(Purpose::TestSuite) || package.default_testonly,
        )),
        ("timeout", None) if rule.is_test() => match rule.plain("size").as_str() {
            Some("small") => "short",
            Some("large") => "long",
            Some("enormous") => "eternal",
            _ => "moderate",
        }
        .to_owned(),
        (_, None) if *rule.default(name) == Data::None => return Vec::new(),
        (_, None) => spelled(rule.default(name)),
    };
    vec![value]
}

/// The `name` that the BUILD file gave the macro, where that is a literal; else the rule's own.
fn generator_name(rule: &Rule) -> Option<String> {
    rule.generator()?;
    let call = rule.calls.first()?.text();
    let literal = call.match_indices("name").find_map(|(at, word)| {
        call[..at].trim_end().strip_suffix(['(', ','])?;
        let value = call[at + word.len()..].trim_start().strip_prefix('=')?.trim_start();
        let (name, rest) = value.strip_prefix(['"', '\''])?.split_once(['"', '\''])?;
        rest.trim_start().starts_with([',', ')']).then_some(name)
    });
    Some(literal.unwrap_or(&rule.label.name).to_owned())
}

fn combinations(value: &Configurable) -> Vec<Data> {
    let mut sums = vec![Data::None];
    for part in &value.0 {
        let choices: Vec<&Data> = match part {
            Part::Value(data) => vec![data],
            Part::Select(branches) => branches.iter().map(|(_, data)| data).collect(),
        };
        if sums.len() * choices.len() > MAX_COMBINATIONS {
            return value.values().cloned().collect();
        }
        sums = sums
            .iter()
            .flat_map(|sum| choices.iter().map(move |next| Data::joined([sum, next])))
            .collect();
    }
    sums
}

/// Prints a value as Bazel's Java code does, with `0` and `1` for booleans.
fn spelled(data: &Data) -> String {
    match data {
        Data::None | Data::Glob(_) => String::new(),
        Data::Bool(truth) => u8::from(*truth).to_string(),
        Data::Int(number) => number.to_string(),
        Data::Str(text) => text.clone(),
        Data::Label(label) => label.to_string(),
        Data::List(items) => format!("[{}]", items.iter().map(spelled).join(", ")),
        Data::Dict(entries) => {
            let entry =
                |(key, value): &(Data, Data)| format!("{}={}", spelled(key), spelled(value));
            format!("{{{}}}", entries.iter().map(entry).join(", "))
        }
    }
}
