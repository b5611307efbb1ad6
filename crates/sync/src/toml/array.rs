//! Merges an array, whose elements can each be marked `# keep`.

use toml_edit::{Array, Value};

use super::comments::{lines, says_keep, text};
use super::normalized;

struct Element {
    value: Value,
    normalized: String,
    above: Vec<String>,
    beside: Option<String>,
}

impl Element {
    fn comments(&self) -> impl Iterator<Item = &String> {
        self.above.iter().chain(&self.beside)
    }

    fn is_kept(&self) -> bool {
        self.comments().any(|comment| says_keep(comment))
    }
}

/// The elements, and the comments below the last.
fn split(array: Option<&Array>) -> (Vec<Element>, Vec<String>) {
    // `toml_edit` attaches a comment after a comma to the next element, but it is about the last.
    fn share(space: &str, previous: Option<&mut Element>) -> Vec<String> {
        let mut rest = space;
        if let Some(previous) = previous.filter(|it| it.beside.is_none()) {
            let (first, others) = space.split_once('\n').unwrap_or((space, ""));
            (previous.beside, rest) = (lines(first).next().map(str::to_owned), others);
        }
        lines(rest).map(str::to_owned).collect()
    }

    let (mut elements, mut above) = (Vec::new(), Vec::new());
    for value in array.into_iter().flatten() {
        above.extend(share(text(value.decor().prefix()), elements.last_mut()));
        elements.push(Element {
            value: value.clone(),
            normalized: normalized(value),
            above,
            beside: None,
        });
        above = share(text(value.decor().suffix()), elements.last_mut());
    }
    above.extend(share(text(array.map(Array::trailing)), elements.last_mut()));
    (elements, above)
}

fn find<'a>(elements: &'a [Element], like: &Element) -> Option<&'a Element> {
    elements.iter().find(|element| element.normalized == like.normalized)
}

/// Merges `new` into `found`. Returns false if that undoes an edit by a person.
pub(super) fn merge(
    base: Option<&Array>,
    found: &mut Array,
    new: Option<&Array>,
    orphans: &mut Vec<String>,
) -> bool {
    let ((old, _), (present, below), (mut wanted, _)) =
        (split(base), split(Some(found)), split(new));
    let unkept = |elements: &[Element]| -> Vec<String> {
        let is_kept = |it: &&Element| find(&present, it).is_some_and(Element::is_kept);
        elements.iter().filter(|it| !is_kept(it)).map(|it| it.normalized.clone()).collect()
    };
    if new.is_some() && unkept(&present) == unkept(&wanted) {
        return true;
    }
    let is_unedited = unkept(&present) == unkept(&old);

    for element in present {
        let is_ours =
            |it: &String| find(&old, &element).is_some_and(|old| old.comments().any(|c| c == it));
        let theirs: Vec<String> = element.comments().filter(|it| !is_ours(it)).cloned().collect();
        match wanted.iter_mut().find(|it| it.normalized == element.normalized) {
            Some(same) if !theirs.is_empty() => *same = element,
            Some(_) => {}
            None if element.is_kept() => wanted.push(element),
            None => orphans.extend(theirs),
        }
    }

    let decor = found.decor().clone();
    *found = match new {
        Some(new) if below.is_empty() && wanted.iter().all(|it| it.comments().count() == 0) => {
            new.clone()
        }
        _ => one_a_line(wanted, &below),
    };
    *found.decor_mut() = decor;
    is_unedited
}

fn one_a_line(elements: Vec<Element>, below: &[String]) -> Array {
    let indented =
        |lines: &[String]| lines.iter().flat_map(|it| ["\n    ", it]).collect::<String>();
    let mut array = Array::new();
    let mut beside = String::new();
    for element in elements {
        let prefix = format!("{beside}{}\n    ", indented(&element.above));
        array.push_formatted(element.value.decorated(prefix, ""));
        beside = element.beside.map_or_else(String::new, |comment| format!(" {comment}"));
    }
    array.set_trailing_comma(true);
    array.set_trailing(format!("{beside}{}\n", indented(below)));
    array
}
