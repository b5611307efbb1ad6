//! What the documentation says of the product and of its code is so.

mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::{files_below, repository};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The words that `text` has in backquotes.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// Each crate's folder, with all that it depends on, its tests aside.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let folders = repository().join("crates").read_dir_utf8().unwrap().map(Result::unwrap);
    let of = |name: String| {
        let manifest: toml_edit::DocumentMut =
            read(&format!("crates/{name}/Cargo.toml")).parse().unwrap();
        let targets = manifest.get("target").and_then(|it| it.as_table_like());
        let parts = targets.iter().flat_map(|it| it.iter()).map(|(_, part)| part);
        let tables = parts
            .chain([manifest.as_item()])
            .flat_map(|part| [part.get("dependencies"), part.get("build-dependencies")]);
        let entries = tables.filter_map(|table| table?.as_table_like()).flat_map(|it| it.iter());
        (name, entries.map(|(key, _)| key.to_owned()).collect())
    };
    folders.map(|folder| of(folder.file_name().to_owned())).collect()
}

#[test]
fn the_crates_depend_on_each_other_as_the_architecture_says() {
    let (page, actual) = (read("docs/architecture.md"), dependencies());
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate")).skip(2);
    let mut stated = BTreeMap::from([("support", BTreeSet::new())]);
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let mut needs: BTreeSet<&str> = quoted(cells[3]).collect();
        if cells[3].starts_with("all but") {
            let libraries = actual.keys().filter(|name| !matches!(&***name, "cli" | "support"));
            needs = libraries.map(String::as_str).filter(|name| !needs.contains(name)).collect();
        }
        let crates = quoted(cells[1]).filter(|name| *name != "unbazel");
        stated.extend(crates.map(|name| (name, needs.clone())));
    }
    let ours = actual.iter().map(|(name, all)| {
        (name.as_str(), all.iter().filter_map(|it| it.strip_prefix("unbazel-")).collect())
    });
    assert_eq!(ours.collect::<BTreeMap<_, BTreeSet<_>>>(), stated);

    let users = actual.iter().filter(|(_, all)| all.iter().any(|it| it.starts_with("starlark")));
    assert_eq!(Vec::from_iter(users.map(|(name, _)| name)), ["bazel"]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = files_below(&repository().join("docs")).into_iter();
    let pages = pages.filter(|page| page.extension() == Some("md"));
    for page in pages.map(|page| format!("docs/{page}")).chain(["README.md".to_owned()]) {
        let text = read(&page);
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = repository().join(&page);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            assert!(target.exists(), "{page} links to {link}");
            let slug = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
            };
            let is_anchor = |line: &str| line.starts_with('#') && slug(line) == anchor;
            let is_there = anchor.is_empty() || read(target.as_str()).lines().any(is_anchor);
            assert!(is_there, "{page} links to {link}");
        }
    }
}
