//! `Cargo.toml` files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};
use unbazel_ir::{Condition, List, RelPath};
use unbazel_plan::Edge;

use crate::conditions::cfg;
use crate::plan::{Package, Plan};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Normal,
    Build,
    Dev,
}

pub struct Manifest {
    pub package: Package,
    document: DocumentMut,
    dependencies: BTreeMap<(Section, String), Vec<Source>>,
    /// What each feature turns on.
    features: BTreeMap<String, BTreeSet<String>>,
}

/// What the key of a dependency stands for, and the conditions under which it is needed.
struct Source {
    table: InlineTable,
    conditions: Vec<Condition>,
}

impl Manifest {
    pub fn new(package: &Package, description: &str, version: &str, edition: &str) -> Self {
        let mut manifest = Self {
            package: package.clone(),
            document: DocumentMut::new(),
            dependencies: BTreeMap::new(),
            features: BTreeMap::new(),
        };
        manifest.set(&["package"], "name", &package.name);
        manifest.set(&["package"], "description", description);
        manifest.set(&["package"], "version", version);
        manifest.set(&["package"], "edition", edition);
        manifest.set(&["package"], "publish", false);
        manifest
    }

    /// The manifest of a package that has only generated Rust.
    pub fn generated(package: &Package, description: &str) -> Self {
        Self::new(package, description, "0.0.0", "2021")
    }

    /// Takes the label out of the description, which Bazel leaves empty.
    pub fn clear_description(&mut self) {
        if let Some(label) = table(&mut self.document, &["package"]).remove("description") {
            table(&mut self.document, &["package", "metadata", "bazel"])["target"] = label;
        }
    }

    pub fn set(&mut self, path: &[&str], key: &str, item: impl Into<Value>) {
        table(&mut self.document, path)[key] = value(item);
    }

    /// The relative path from the package to a file of the output.
    pub fn path_to(&self, path: &RelPath) -> String {
        path.relative_to(&self.package.folder)
    }

    /// Adds `[lib]`, or one more `[[bin]]` or `[[test]]`.
    pub fn add_target<'a>(
        &mut self,
        kind: &str,
        fields: impl IntoIterator<Item = (&'a str, Value)>,
    ) {
        let target = Table::from_iter(fields);
        if kind == "lib" {
            self.document[kind] = Item::Table(target);
        } else if let Item::ArrayOfTables(all) =
            self.document.entry(kind).or_insert(ArrayOfTables::new().into())
        {
            all.push(target);
        }
    }

    pub fn depend(&mut self, section: Section, key: &str, source: InlineTable, when: &Condition) {
        let sources = self.dependencies.entry((section, key.to_owned())).or_default();
        match sources.iter_mut().find(|found| found.table.to_string() == source.to_string()) {
            Some(found) => found.conditions.push(when.clone()),
            None => sources.push(Source { table: source, conditions: vec![when.clone()] }),
        }
    }

    /// Depends on another package of the workspace.
    pub fn depend_on(&mut self, section: Section, key: &str, package: &Package, when: &Condition) {
        self.depend(section, key, self.path_source(key, package), when);
    }

    pub fn path_source(&self, key: &str, package: &Package) -> InlineTable {
        let mut source = InlineTable::new();
        if key != package.name {
            source.insert("package", package.name.as_str().into());
        }
        source.insert("path", self.path_to(&package.folder).into());
        source
    }

    /// Depends on an entry of `[workspace.dependencies]`.
    pub fn inherit(&mut self, section: Section, key: &str, when: &Condition) {
        self.depend(section, key, inherited(), when);
    }

    /// Declares a feature, and adds to what it turns on.
    pub fn enable(&mut self, feature: &str, items: impl IntoIterator<Item = String>) {
        self.features.entry(feature.to_owned()).or_default().extend(items);
    }

    /// Takes `key` of the table at `path` from the workspace.
    pub fn inherit_key(&mut self, path: &[&str], key: &str) {
        self.set(path, key, inherited());
    }

    /// Depends on the wrappers and repositories that the build script reads. `key` gives a package
    /// its key. Returns the packages of the tools.
    pub fn supply<'a>(
        &mut self,
        plan: &'a Plan,
        edges: &List<Edge>,
        key: impl Fn(&str) -> String,
    ) -> Vec<&'a Package> {
        let (mut tools, mut seen) = (BTreeMap::new(), HashSet::new());
        for edge in edges {
            let repository = edge.value.repository().and_then(|repo| plan.repositories.get(repo));
            let wrapper = edge.value.target().and_then(|id| plan.wrappers.get(id));
            let Some(package) =
                repository.or(wrapper).filter(|found| found.name != self.package.name)
            else {
                continue;
            };
            match edge.value {
                Edge::Listed(_) | Edge::Crate(_) => {}
                // The script names a tool, so it must be there on every platform.
                Edge::Tool(_) => {
                    self.depend_on(Section::Build, &package.name, package, &Condition::ALWAYS);
                    tools.insert(&package.name, package);
                }
                _ if !seen.insert((&package.name, &edge.when)) => {}
                _ => self.depend_on(Section::Normal, &key(&package.name), package, &edge.when),
            }
        }
        tools.into_values().collect()
    }

    pub fn into_document(mut self) -> DocumentMut {
        let mut features = Vec::from_iter(std::mem::take(&mut self.features));
        features.sort_by_key(|(feature, _)| feature != "default");
        for (feature, items) in features {
            let is_long = items.iter().map(|item| item.len() + 4).sum::<usize>() > 80;
            let items = if is_long { lines(items) } else { Array::from_iter(items) };
            self.set(&["features"], &feature, items);
        }
        let mut rows = BTreeMap::new();
        for ((section, key), sources) in self.dependencies {
            for Source { table, conditions } in sources {
                rows.insert((cfg(&Condition::any(conditions)), section, key.clone()), table);
            }
        }
        for ((platform, section, key), source) in rows {
            let section = match section {
                Section::Normal => "dependencies",
                Section::Build => "build-dependencies",
                Section::Dev => "dev-dependencies",
            };
            let path = match &platform {
                Some(platform) => vec!["target", platform, section],
                None => vec![section],
            };
            table(&mut self.document, &path)[&key] = value(source);
        }
        self.document
    }
}

/// Joins relative paths. Unlike a [`RelPath`], they may lead upwards.
pub fn join_paths(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| *part != ".").collect::<Vec<_>>().join("/")
}

/// The source of a dependency that `[workspace.dependencies]` describes.
pub fn inherited() -> InlineTable {
    let mut source = InlineTable::from_iter([("workspace", true)]);
    source.set_dotted(true);
    source
}

/// The table at this path, made if need be.
pub fn table<'a>(document: &'a mut DocumentMut, path: &[&str]) -> &'a mut Table {
    path.iter().fold(document.as_table_mut(), |parent, key| {
        let child = parent.entry(key).or_insert_with(|| {
            let mut child = Table::new();
            child.set_implicit(true);
            Item::Table(child)
        });
        child.as_table_mut().expect("only tables are put on such paths")
    })
}

/// An array with an item on each line, so that adding one changes one line.
pub fn lines(items: impl IntoIterator<Item = impl Into<Value>>) -> Array {
    let mut array = Array::from_iter(items);
    array.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n    "));
    array.set_trailing("\n");
    array.set_trailing_comma(true);
    array
}
