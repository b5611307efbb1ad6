//! What labels and settings are called in CMake.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};

use unbazel_ir::{Label, LibraryName, Project, Repo, Setting, TargetId, digest, fingerprint};

use crate::byte_set::ByteSet;

/// The variables for a package's source folder and generated folder, which it sets before its targets.
pub const FOLDER_VARIABLES: [&str; 2] = ["src", "bin"];

/// The names that Ninja has a use for. Such a program gets a file name that goes
/// through its package's folder, and so it is installed in that folder too.
pub const OF_NINJA: [&str; 9] = [
    "all",
    "clean",
    "edit_cache",
    "help",
    "install",
    "package",
    "package_source",
    "rebuild_cache",
    "test",
];

pub struct Names {
    /// Begins the name of every target.
    pub project: String,
    /// Begins the name of every option.
    pub prefix: String,
    /// The name for `find_package`.
    pub package: String,
    libraries: BTreeMap<Label, LibraryName>,
    options: HashMap<Setting, String>,
    repositories: HashMap<Repo, String>,
    /// The variable names that more than one condition would get. Threads add to this as they write.
    contested: Mutex<HashSet<String>>,
}

impl Names {
    pub fn new(project: &Project) -> Self {
        let keep = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let name: String = project.name.chars().map(keep).collect();
        let name = if name.is_empty() { "workspace".to_owned() } else { name };
        let prefix = upper(&name);
        let settings = project.settings.iter().map(|info| {
            let (family, words) = match &info.setting {
                Setting::Flag(label) => ("_FLAG", dotted(label)),
                Setting::Constraint(label) => ("_CONSTRAINT", dotted(label)),
                Setting::Define(name) => ("_DEFINE", escape(name)),
                Setting::Option(name) => ("", escape(name)),
                other => ("", other.to_string()),
            };
            (info.setting.clone(), format!("{prefix}{family}"), words)
        });
        let repositories = project.repositories.iter().map(|repository| {
            (
                repository.repo.clone(),
                format!("{prefix}_REPOSITORY"),
                escape(repository.repo.name()),
            )
        });
        let (options, repositories) = (variables(settings), variables(repositories));
        let package = project.identity.package.clone().unwrap_or_else(|| name.clone());
        let libraries = project.identity.libraries.clone();
        Self {
            project: name,
            prefix,
            package,
            libraries,
            options,
            repositories,
            contested: Mutex::default(),
        }
    }

    /// `acme.net.socket` for `//net:socket`, and `acme-zlib.z` for `@zlib//:z`. No two targets get
    /// one name, and none gets a name that ends in `+` and a word that begins with `g` to `z`: those
    /// are left for helpers.
    pub fn target(&self, id: &TargetId) -> String {
        /// File systems take 255 bytes, and CMake adds to a target's name in the names of its files.
        const MAX_LENGTH: usize = 180;
        let name = self.spell(id, ".");
        match name.get(..MAX_LENGTH).filter(|_| name.len() > MAX_LENGTH) {
            Some(start) => format!("{start}+x{:016x}", fingerprint(&name)),
            None => name,
        }
    }

    /// The name that the maintainer has chosen for a library, or that it usually has.
    pub fn chosen(&self, id: &TargetId) -> Option<&LibraryName> {
        self.libraries.get(&id.label).filter(|_| id.variant.is_default())
    }

    /// The name by which other targets link a library.
    pub fn alias(&self, id: &TargetId) -> String {
        self.chosen(id).map_or_else(|| self.label_alias(id), |chosen| chosen.alias.clone())
    }

    /// The text of a file in `templates`, which is written for a project called acme.
    pub fn fill(&self, template: &str) -> String {
        template.replace("ACME", &self.prefix).replace("acme", &self.package)
    }

    /// `acme::net.socket`, which a library is called even if it has a chosen name too.
    pub fn label_alias(&self, id: &TargetId) -> String {
        self.spell(id, "::")
    }

    fn spell(&self, id: &TargetId, separator: &str) -> String {
        let Label { package, name: own } = &id.label;
        let length = self.project.len() + separator.len() + package.path.len() + 1 + own.len();
        let mut name = String::with_capacity(length);
        name.push_str(&self.project);
        if !package.repo.is_main() {
            name.extend(["-", &escape(package.repo.name())]);
        }
        name.push_str(separator);
        push_dotted(&id.label, &mut name);
        if !id.variant.is_default() {
            name.extend(["+in-", id.variant.name()]);
        }
        name
    }

    /// The cache variable of a setting that the project lists.
    pub fn option(&self, setting: &Setting) -> String {
        let unlisted = || format!("{}_{}", self.prefix, upper(&setting.to_string()));
        self.options.get(setting).cloned().unwrap_or_else(unlisted)
    }

    /// The cache variable that says where a repository is.
    pub fn repository(&self, repo: &Repo) -> &str {
        self.repositories.get(repo).map_or("", String::as_str)
    }

    /// The variable of the condition that `words` describe. If two conditions would get the name
    /// `stem`, each gets a digest after it. Handwritten CMake may use the variable, so a name must
    /// never pass from one condition to another.
    pub fn disambiguate(&self, stem: String, words: &str, is_taken: bool) -> String {
        let mut contested = self.contested.lock().unwrap_or_else(PoisonError::into_inner);
        contested.extend(is_taken.then(|| stem.clone()));
        if contested.contains(&stem) { format!("{stem}_{}", upper(&digest(words))) } else { stem }
    }

    /// Whether [`disambiguate`](Self::disambiguate) has met two conditions that want one variable.
    pub fn has_contested(&self) -> bool {
        !self.contested.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// One of our own variables.
    pub fn variable(&self, words: &str) -> String {
        [&self.prefix, "_", &upper(words)].concat()
    }
}

/// Names each thing `FAMILY_UPPER_CASE`, except that things which would share such a name keep
/// their exact words.
fn variables<K: Eq + std::hash::Hash>(
    things: impl Iterator<Item = (K, String, String)>,
) -> HashMap<K, String> {
    let mut rivals: BTreeMap<String, Vec<(K, String)>> = BTreeMap::new();
    for (key, family, words) in things {
        let exact = format!("{family}.{words}");
        rivals.entry(format!("{family}_{}", upper(&words))).or_default().push((key, exact));
    }
    let named = rivals.into_iter().flat_map(|(name, things)| {
        let alone = things.len() == 1;
        things.into_iter().map(move |(key, exact)| (key, if alone { name.clone() } else { exact }))
    });
    named.collect()
}

/// Upper-case words with one `_` between them.
pub fn upper(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_uppercase()
}

fn dotted(label: &Label) -> String {
    let mut name = escape(label.repo().name());
    name.extend((!name.is_empty()).then_some('/'));
    push_dotted(label, &mut name);
    name
}

/// The label without its repository.
fn push_dotted(label: &Label, out: &mut String) {
    if !label.package.path.is_empty() {
        push_escaped(&label.package.path, ".", out);
        out.push('.');
    }
    push_escaped(&label.name, "+-", out);
}

fn escape(segment: &str) -> String {
    let mut escaped = String::with_capacity(segment.len());
    push_escaped(segment, "+-", &mut escaped);
    escaped
}

/// Leaves no bare dot, and only what CMake allows in a target's name.
fn push_escaped(text: &str, slash: &str, out: &mut String) {
    static KEPT: ByteSet = ByteSet::alphanumeric_and(b"_-");
    let mut start = 0;
    for (at, byte) in text.bytes().enumerate().filter(|(_, byte)| !KEPT.has(*byte)) {
        // Inside a character there is nothing to keep.
        out.push_str(text.get(start..at).unwrap_or_default());
        start = at + 1;
        match byte {
            b'.' | b'+' => out.extend(['+', char::from(byte)]),
            b'/' => out.push_str(slash),
            _ => drop(write!(out, "+{byte:02X}")),
        }
    }
    out.push_str(&text[start..]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unbazel_ir::{PackageId, RelPath};

    use super::*;

    fn name(repo: &str, package: &str, name: &str) -> (TargetId, String) {
        let names = Names::new(&Project { name: "acme".into(), ..Project::default() });
        let repo = if repo.is_empty() { Repo::MAIN } else { Repo::named(repo) };
        let id = PackageId { repo, path: RelPath::default().child(package) }.label(name).into();
        let name = names.target(&id);
        (id, name)
    }

    #[test]
    fn names_follow_labels() {
        assert_eq!(name("", "net/io", "socket").1, "acme.net.io.socket");
        assert_eq!(name("zlib", "", "z").1, "acme-zlib.z");
        assert_eq!(name("", "v1.0", "c++/a=b").1, "acme.v1+.0.c+++++-a+3Db");
        assert_eq!(name("", "é", "aßb€").1, "acme.+C3+A9.a+C3+9Fb+E2+82+AC");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn distinct_labels_get_distinct_names(
            labels in prop::collection::vec(("[a.+-]{0,2}", "[a./+-]{0,3}", "[a./+=-]{1,3}"), 300),
        ) {
            let mut seen = HashMap::new();
            for (repo, package, target) in labels {
                let (id, name) = name(&repo, &package, &target);
                prop_assert_eq!(&*seen.entry(name).or_insert(id.clone()), &id);
            }
        }
    }
}
