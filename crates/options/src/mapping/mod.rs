//! What the user says should become of labels, loads, rules and repositories: `[map]` in
//! `unbazel.toml`. Also the libraries that need no such entry.

mod exclusion;
mod library;
mod subprojects;
mod system;
mod well_known;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use unbazel_ir::{
    Code, Diagnostic, External, FastMap, Label, PackageId, RelPath, Repo, Span, UnresolvedLabel,
    trace,
};

use crate::pattern::{Pattern, Scope};

pub use self::library::{Library, external_target};
pub(crate) use self::subprojects::{add_subprojects, subprojects};
pub(crate) use self::system::add_system_options;
pub use self::system::has_system_options;
pub use self::well_known::{installed_version, is_well_known, links, owners_of, well_known};

/// What replaces a mapped label.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub enum Replacement {
    Nothing,
    /// An absolute label, as the main repository would write it.
    Label(String),
    External(External),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleMapping {
    Ignore,
    /// Calls of this rule, or of this unavailable macro, are calls of that built-in rule.
    Native(String),
}

/// A method of getting a repository that is used only if the user asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepositoryChoice {
    /// Build the repository from source, although it is a well-known library.
    Source,
    /// Convert the repository from its overlay alone, without the archive.
    Overlay,
    /// Let the repository rule inspect this machine and run programs.
    Probe,
    /// Use the prelude or the installed library, although the workspace changes the repository.
    Substitute,
    /// Use the prelude, and take what it lacks from the rule set's source.
    Supplement,
    /// Run the rule without any download, to show what it would do. No entry chooses this.
    Trial,
}

/// The right-hand side of an entry, as written.
#[derive(Clone, Debug)]
pub enum MappedTo {
    Word(String),
    Library(Box<Library>),
}

#[derive(Debug)]
enum Meaning {
    Drop(Pattern),
    Exclude(Pattern),
    Redirect(Pattern, String),
    Library(Pattern, Box<Library>),
    Load(Pattern, String),
    Repository(String, RepositoryChoice),
    Rule(String, RuleMapping),
    /// The converted build may go without the option that the key names.
    IgnoredOption,
}

#[derive(Debug)]
struct Entry {
    key: String,
    meaning: Meaning,
    span: Span,
    /// The repository that the key names, in the main repository's mapping.
    repo: OnceLock<Repo>,
    matched: AtomicBool,
}

/// Clones share their record of what has matched.
#[derive(Clone, Debug, Default)]
pub struct Mappings {
    entries: Vec<Arc<Entry>>,
    /// What [`near`](Self::near) has found, since analysis asks about every edge.
    by_package: Arc<RwLock<FastMap<PackageId, Vec<usize>>>>,
}

impl Mappings {
    /// Adds the entry `key = value`. The form of the key says what it is about.
    pub fn add(&mut self, key: &str, value: MappedTo, span: Span) -> Result<(), Diagnostic> {
        let meaning = meaning(key, value).map_err(|error| error.at(span.clone()))?;
        let (repo, matched) = Default::default();
        self.entries.push(Arc::new(Entry { key: key.to_owned(), meaning, span, repo, matched }));
        self.by_package = Arc::default();
        Ok(())
    }

    /// A warning for each entry that nothing has matched so far.
    pub fn unmatched(&self) -> Vec<Diagnostic> {
        let idle = self.entries.iter().filter(|entry| !entry.matched.load(Ordering::Relaxed));
        let warn = |entry: &Arc<Entry>| {
            let message = format!("'{}' matches nothing that is converted", entry.key);
            let warning = Diagnostic::warning(Code::UnusedMapping, message).at(entry.span.clone());
            warning.with_help("correct the entry or remove it".to_owned())
        };
        idle.map(warn).collect()
    }

    /// Resolves the repository in each key, so that keys can use the main repository's names too.
    pub fn bind(&self, resolve: &dyn Fn(&str) -> Repo) {
        for entry in &self.entries {
            if let Some(name) = entry.repo_name() {
                entry.repo.get_or_init(|| resolve(name));
            }
        }
        self.by_package.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn label(&self, label: &Label) -> Option<Replacement> {
        let entry = self.narrowest(&label.package, Some(&label.name))?;
        let replacement = match &entry.meaning {
            Meaning::Drop(_) => Replacement::Nothing,
            Meaning::Redirect(_, to) => Replacement::Label(library::fill(to, label)),
            Meaning::Library(_, library) => Replacement::External(library.external(label)),
            _ => return None,
        };
        Some(entry.used(replacement))
    }

    /// The label to load in place of `file`.
    pub fn load(&self, file: &Label) -> Option<String> {
        self.entries.iter().find_map(|entry| {
            let Meaning::Load(pattern, to) = &entry.meaning else { return None };
            let covers =
                entry.is_about(file.repo()) && pattern.covers(&file.package.path, &file.name);
            covers.then(|| entry.used(to.clone()))
        })
    }

    pub fn rule(&self, name: &str) -> Option<RuleMapping> {
        self.entries.iter().find_map(|entry| match &entry.meaning {
            Meaning::Rule(own, mapping) if own == name => Some(entry.used(mapping.clone())),
            _ => None,
        })
    }

    /// Whether an entry accepts the loss of an option, which is spelled with its dashes.
    pub fn ignores_option(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| {
            matches!(entry.meaning, Meaning::IgnoredOption) && entry.key == name && entry.used(true)
        })
    }

    /// Whether any repository rule may inspect the machine, which the recorder cannot track.
    pub fn allows_probing(&self) -> bool {
        let mut meanings = self.entries.iter().map(|entry| &entry.meaning);
        meanings.any(|meaning| matches!(meaning, Meaning::Repository(_, RepositoryChoice::Probe)))
    }

    /// The user's choice for the repository whose [`Repo::name`] this is.
    pub fn repository(&self, name: &str) -> Option<RepositoryChoice> {
        self.entries.iter().find_map(|entry| match &entry.meaning {
            Meaning::Repository(_, choice) if entry.names(name) => Some(entry.used(*choice)),
            _ => None,
        })
    }

    /// Whether an entry says what becomes of the whole repository whose [`Repo::name`] this is.
    pub fn replaces(&self, name: &str) -> bool {
        let is_whole = |it: &Pattern| it.scope == Scope::Recursive && it.package.is_empty();
        self.entries.iter().any(|entry| entry.targets().is_some_and(is_whole) && entry.names(name))
    }

    pub fn excludes(&self, label: &Label) -> bool {
        self.narrowest(&label.package, Some(&label.name)).is_some_and(Entry::excludes)
    }

    pub fn excludes_package(&self, package: &PackageId) -> bool {
        self.narrowest(package, None).is_some_and(Entry::excludes)
    }

    /// Of the entries that cover a target or a whole package, the one that covers least.
    fn narrowest(&self, package: &PackageId, name: Option<&str>) -> Option<&Entry> {
        if self.entries.is_empty() {
            return None;
        }
        let covering = self.near(package).into_iter().filter_map(|index| {
            let (entry, pattern) = (&self.entries[index], self.entries[index].targets()?);
            let covers = match name {
                Some(name) => pattern.covers(&package.path, name),
                None => pattern.covers_package(&package.path),
            };
            let rank = match pattern.scope {
                Scope::Recursive => 0,
                Scope::Package => 1,
                Scope::Target(_) => 2,
            };
            covers.then_some(((rank, pattern.package.len()), &**entry))
        });
        covering.max_by_key(|(rank, _)| *rank).map(|(_, entry)| entry)
    }

    /// The indexes of the entries whose patterns begin at `package` or above it. Most packages have none.
    fn near(&self, package: &PackageId) -> Vec<usize> {
        let known = self.by_package.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(indexes) = known.get(package) {
            return indexes.clone();
        }
        drop(known);
        let is_near = |entry: &Entry| {
            entry.targets().is_some_and(|it| package.path.starts_with(it.package.as_str()))
                && entry.is_about(&package.repo)
        };
        let indexes =
            Vec::from_iter((0..self.entries.len()).filter(|at| is_near(&self.entries[*at])));
        let mut known = self.by_package.write().unwrap_or_else(PoisonError::into_inner);
        known.entry(package.clone()).or_insert(indexes).clone()
    }
}

impl Entry {
    fn targets(&self) -> Option<&Pattern> {
        match &self.meaning {
            Meaning::Drop(pattern)
            | Meaning::Exclude(pattern)
            | Meaning::Redirect(pattern, _)
            | Meaning::Library(pattern, _) => Some(pattern),
            _ => None,
        }
    }

    fn repo_name(&self) -> Option<&str> {
        match &self.meaning {
            Meaning::Repository(name, _) => Some(name),
            Meaning::Load(pattern, _) => pattern.repo.as_deref(),
            _ => self.targets()?.repo.as_deref(),
        }
    }

    fn names(&self, name: &str) -> bool {
        self.repo_name() == Some(name) || self.repo.get().is_some_and(|repo| repo.name() == name)
    }

    fn is_about(&self, repo: &Repo) -> bool {
        let Some(name) = self.repo_name() else { return repo.is_main() };
        name == repo.name() || name == repo.canonical() || self.repo.get() == Some(repo)
    }

    fn used<T>(&self, result: T) -> T {
        self.matched.store(true, Ordering::Relaxed);
        trace::note(trace::Key::effect("mapping", &self.key));
        result
    }

    fn excludes(&self) -> bool {
        matches!(self.meaning, Meaning::Exclude(_)) && self.used(true)
    }
}

fn meaning(key: &str, value: MappedTo) -> Result<Meaning, Diagnostic> {
    let invalid = |message: String| Diagnostic::error(Code::InvalidMapping, message);
    let expected = |what: &str| invalid(format!("'{key}' can be mapped to {what}"));
    if key.starts_with("--") {
        return match value {
            MappedTo::Word(word) if word == "ignore" => Ok(Meaning::IgnoredOption),
            _ => Err(expected("\"ignore\"")),
        };
    }
    if !is_absolute(key) {
        // The gap of an attribute or of a part of Bazel's API has a name such as `cc_binary(runtime_deps)`.
        let is_ignored = matches!(&value, MappedTo::Word(word) if word == "ignore");
        if !is_identifier(key) && !is_ignored {
            return Err(invalid(format!("'{key}' is neither a rule's name nor an absolute label")));
        }
        let mapping = match value {
            MappedTo::Word(word) if word == "ignore" => RuleMapping::Ignore,
            MappedTo::Word(word) if is_identifier(&word) && !is_keyword(&word) => {
                RuleMapping::Native(word)
            }
            _ => return Err(expected("\"ignore\" or the name of a built-in rule")),
        };
        return Ok(Meaning::Rule(key.to_owned(), mapping));
    }
    // Here `@name` is the whole repository, and not short for one target of it.
    let whole = !key.contains("//");
    let pattern = if whole { format!("{key}//...") } else { key.to_owned() };
    let pattern = Pattern::parse(&pattern, &RelPath::default())?;
    let is_load = !whole && (key.ends_with(".bzl") || key.ends_with(".scl"));
    let word = match value {
        MappedTo::Word(word) if is_absolute(&word) => {
            UnresolvedLabel::parse(&word).map_err(|error| invalid(error.to_string()))?;
            let meaning = if is_load { Meaning::Load } else { Meaning::Redirect };
            return Ok(meaning(pattern, word));
        }
        MappedTo::Word(word) if word == "exclude" => word,
        _ if is_load => return Err(expected("\"exclude\" or the label of another .bzl file")),
        MappedTo::Library(library) => {
            library.check().map_err(|problem| invalid(problem.to_owned()))?;
            return Ok(Meaning::Library(pattern, library));
        }
        MappedTo::Word(word) => word,
    };
    let common = "\"drop\", \"exclude\", an absolute label or a table that describes a library";
    match (word.as_str(), pattern.repo.clone().filter(|_| whole)) {
        ("drop", _) => Ok(Meaning::Drop(pattern)),
        ("exclude", _) => Ok(Meaning::Exclude(pattern)),
        ("source", Some(repo)) => Ok(Meaning::Repository(repo, RepositoryChoice::Source)),
        ("overlay", Some(repo)) => Ok(Meaning::Repository(repo, RepositoryChoice::Overlay)),
        ("probe", Some(repo)) => Ok(Meaning::Repository(repo, RepositoryChoice::Probe)),
        ("substitute", Some(repo)) => Ok(Meaning::Repository(repo, RepositoryChoice::Substitute)),
        ("supplement", Some(repo)) => Ok(Meaning::Repository(repo, RepositoryChoice::Supplement)),
        (_, Some(_)) => Err(expected(&format!(
            "\"source\", \"substitute\", \"supplement\", \"overlay\", \"probe\", {common}"
        ))),
        (_, None) => Err(expected(common)),
    }
}

fn is_absolute(text: &str) -> bool {
    text.starts_with("//") || text.starts_with('@')
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
}

fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "drop" | "exclude" | "source" | "substitute" | "supplement" | "overlay" | "probe"
    )
}

#[cfg(test)]
pub(super) mod tests {
    use unbazel_ir::RepoName;

    use super::*;

    pub fn label(text: &str) -> Label {
        let label = UnresolvedLabel::parse(text).unwrap();
        let repo = match label.repo {
            RepoName::Current => Repo::MAIN,
            RepoName::Apparent(name) | RepoName::Canonical(name) => Repo::named(name),
        };
        label.resolve(repo, &PackageId::default())
    }

    fn mappings(entries: &[(&str, &str)]) -> Result<Mappings, Diagnostic> {
        let mut mappings = Mappings::default();
        for (key, word) in entries {
            mappings.add(key, MappedTo::Word((*word).to_owned()), Span::default())?;
        }
        Ok(mappings)
    }

    #[test]
    fn the_narrowest_entry_decides() {
        let all = [("@a//x:y", "exclude"), ("@a//x/...", "//new/{package}:{name}"), ("@a", "drop")];
        let all = mappings(&all).unwrap();
        assert_eq!(all.label(&label("@a//:z")), Some(Replacement::Nothing));
        assert_eq!(all.label(&label("@a//x:z")), Some(Replacement::Label("//new/x:z".into())));
        assert_eq!(all.label(&label("@a//x:y")), None);
        assert!(all.excludes(&label("@a//x:y")) && !all.excludes(&label("//x:y")));
        assert!(!all.excludes_package(&label("@a//x:y").package));
    }

    #[test]
    fn apparent_names_match_once_bound() {
        let all = mappings(&[("@short//:a.bzl", "//:b.bzl"), ("@short", "source")]).unwrap();
        assert_eq!(all.load(&label("@long//:a.bzl")), None);
        all.bind(&|_| Repo::named("long"));
        assert_eq!(all.load(&label("@long//:a.bzl")).as_deref(), Some("//:b.bzl"));
        assert_eq!(all.repository("long"), Some(RepositoryChoice::Source));
    }

    #[test]
    fn entries_that_never_match_are_reported() {
        let all = mappings(&[("go_test", "ignore"), ("my_test", "cc_test")]).unwrap();
        assert_eq!(all.rule("my_test"), Some(RuleMapping::Native("cc_test".into())));
        let warnings: Vec<String> = all.unmatched().into_iter().map(|w| w.message).collect();
        assert_eq!(warnings, ["'go_test' matches nothing that is converted"]);
    }

    #[test]
    fn values_must_suit_their_keys() {
        for entry in [
            ("//a:b", "source"),
            ("//a:b", ":c"),
            ("a:b", "drop"),
            ("//a:b.bzl", "drop"),
            ("go_test", "drop"),
            ("@a", "ignore"),
        ] {
            assert!(mappings(&[entry]).is_err(), "{entry:?}");
        }
    }
}
