//! What the documentation says of the product and of its code is so.

mod bazel_9;
mod rules;

use std::fs;

use crate::support::{files_below, repository};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The words that `text` has in backquotes.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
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
