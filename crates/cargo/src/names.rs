//! Names that Cargo, Rust and the environment accept, each given out once.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span};
use unbazel_ir::{Label, TargetId, digest};

/// rustc puts the name of a crate twice in the names of some files, which can have 255 bytes.
const MAX_LENGTH: usize = 96;

/// Names that differ only in case, or in `-` and `_`, count as one: they would share a folder on
/// some systems, a crate name or a variable.
#[derive(Default)]
pub struct Names {
    reserved: BTreeSet<String>,
    taken: BTreeSet<String>,
    /// What goes before a reserved name.
    prefix: Option<String>,
}

impl Names {
    pub fn reserving<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { reserved: names.into_iter().map(snake).collect(), ..Self::default() }
    }

    pub fn with_prefix(self, prefix: &str) -> Self {
        Self { prefix: Some(kebab(prefix).to_lowercase()), ..self }
    }

    /// `wanted` if it is free, and otherwise that with a digest of `owner`, so that the name does
    /// not depend on how many others wanted it.
    pub fn claim(&mut self, wanted: &str, owner: &str) -> String {
        let mut name = match &self.prefix {
            Some(prefix) if self.is_reserved(wanted) => format!("{prefix}-{wanted}"),
            _ => wanted.to_owned(),
        };
        if name.len() > MAX_LENGTH {
            let start: String = name.chars().take(MAX_LENGTH - 20).collect();
            name = format!("{start}-{}", digest(owner));
        }
        while self.is_reserved(&name) || !self.taken.insert(snake(&name)) {
            name = format!("{name}-{}", digest(owner));
        }
        name
    }

    /// Whether [`Self::claim`] would give out the name as it is.
    pub fn is_free(&self, name: &str) -> bool {
        name.len() <= MAX_LENGTH && !self.is_reserved(name) && !self.taken.contains(&snake(name))
    }

    fn is_reserved(&self, name: &str) -> bool {
        let name = snake(name);
        self.reserved.contains(&name)
            || name == "gen"
            // No keyword is longer than `continue`, and parsing is slow.
            || (name.len() <= 8 && syn::parse_str::<syn::Ident>(&name).is_err())
    }
}

/// The letters, digits and underscores of `text`, with a hyphen for each run of anything else.
pub fn kebab(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}

pub fn snake(name: &str) -> String {
    name.replace('-', "_").to_ascii_lowercase()
}

pub fn shouted(name: &str) -> String {
    snake(name).to_ascii_uppercase()
}

/// `//net/http:client` is `net-http-client`, and `@zlib//:zlib` is `zlib`.
pub fn of_label(label: &Label) -> String {
    let repo = Some(label.repo().name()).filter(|name| !name.is_empty());
    let mut words: Vec<&str> = repo.into_iter().chain(label.package.path.segments()).collect();
    if words.last() != Some(&&*label.name) {
        words.push(&label.name);
    }
    kebab(&words.join("/"))
}

pub fn of_target(id: &TargetId) -> String {
    let name = of_label(&id.label).to_ascii_lowercase();
    if id.variant.is_default() { name } else { format!("{name}-{}", id.variant.name()) }
}

/// Whether Cargo takes the text as the version of a package.
pub fn is_semantic_version(text: &str) -> bool {
    semver::Version::parse(text).is_ok()
}

/// The identifier for a name that [`Names`] gave out.
pub fn identifier(name: &str) -> Ident {
    Ident::new(&snake(name), Span::call_site())
}
