//! Holds our globals and attributes against a list of Bazel's.

use unbazel_bazel::{Options, Workspace};
use unbazel_ir::PackageId;

use crate::support::Fixture;

/// Each line of the list that begins with `kind`, as its subject and its names.
fn listed(kind: &str) -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    include_str!("bazel_9.txt").lines().filter_map(move |line| {
        let mut words = line.strip_prefix(kind)?.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

#[test]
fn every_global_of_bazel_9_is_defined() {
    let names = |place: &str| {
        let lines = listed("globals").filter(|(it, _)| [place, "universe"].contains(it));
        Vec::from_iter(lines.flat_map(|(_, names)| names)).join(", ")
    };
    let fixture = Fixture::new(&format!(
        "-- MODULE.bazel --\n-- a.bzl --\ndef f():\n    return [{}]\n\
         -- BUILD --\nload(':a.bzl', 'f')\nALL = [{}]\nfilegroup(name = 'a')\n",
        names("bzl"),
        names("BUILD"),
    ));
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success();
}

#[test]
fn every_attribute_of_bazel_9_is_known_and_takes_select_where_it_does_there() {
    let call = |rule: &str| {
        let needed = match rule {
            "alias" => "actual = ':a'",
            "constraint_value" => "constraint_setting = ':a'",
            "genrule" => "outs = ['b']",
            "label_flag" | "label_setting" => "build_setting_default = ':a'",
            "toolchain" => "toolchain = ':a', toolchain_type = ':a'",
            _ => "",
        };
        format!("{rule}(name = '{rule}', {needed})\n")
    };
    let fixture = Fixture::new("-- MODULE.bazel --\n");
    fixture.write("BUILD", &String::from_iter(listed("rule").map(|(rule, _)| call(rule))));
    let mut options = Options::new(fixture.root().to_owned());
    options.offline = true;
    let package = Workspace::open(options).unwrap().package(&PackageId::default()).unwrap();
    let mut lacking = Vec::new();
    for (rule, attributes) in listed("rule") {
        // Bazel lists `name` as configurable, and refuses a `select()` there all the same.
        for attribute in attributes.into_iter().filter(|it| *it != "name*") {
            let ours = package.rules[rule].class.attrs.get(attribute.trim_end_matches('*'));
            if !ours.is_some_and(|ours| ours.configurable || !attribute.ends_with('*')) {
                lacking.push(format!("{rule}({attribute})"));
            }
        }
    }
    assert_eq!(lacking, [""; 0]);
}
