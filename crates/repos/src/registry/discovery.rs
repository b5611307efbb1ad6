//! Follows `bazel_dep` through the registries, to every version that some module asks for.

use std::collections::{BTreeMap, HashSet};

use anyhow::anyhow;
use indexmap::IndexMap;
use itertools::Itertools;
use unbazel_dialect::Problem;
use unbazel_fetch::{Folder, apply_patch_to};
use unbazel_ir::{Code, Diagnostic, PackageId, Repo};
use unbazel_loading::{Data, Loader};

use super::index::{Answer, Index, MODULE_FILE, out_of_reach, path_of};
use super::lock::{Absence, Entry};
use super::selection::{Graph, Key, Node};
use super::{is_converted, located};
use crate::catalog::Source;
use crate::external;
use crate::journal::is_fault;
use crate::module_file::{ModuleFile, Override, RegistryOverride, read_named};
use crate::version::Version;

pub(crate) struct Discovery<'a> {
    loader: &'a Loader,
    index: &'a mut Index,
    root: String,
    overrides: BTreeMap<String, Override>,
    pub graph: Graph,
    /// Versions that count only if something else depends on their module.
    lowest: Vec<Key>,
    /// The versions that could not be looked up, each with the reason.
    pub unreachable: IndexMap<Key, String>,
}

/// What selection needs of a MODULE.bazel.
fn summary(file: &ModuleFile) -> Entry {
    let mut entry = Entry { compatibility_level: file.compatibility_level, ..Entry::default() };
    for dependency in &file.dependencies {
        let text = format!("{}@{}", dependency.name, dependency.version);
        entry.max_compatibility_levels.extend(dependency.max_level.map(|max| (text.clone(), max)));
        match dependency.repo_name {
            Some(_) => entry.dependencies.push(text),
            None => entry.lowest_versions.push(text),
        }
    }
    entry
}

impl<'a> Discovery<'a> {
    pub fn run(loader: &'a Loader, index: &'a mut Index) -> Result<Self, Diagnostic> {
        let root = external(loader).catalog.read().root.name.clone().unwrap_or_default();
        let overrides = external(loader).catalog.read().overrides.clone();
        let (graph, lowest, unreachable) = Default::default();
        let mut this = Self { loader, index, root, overrides, graph, lowest, unreachable };
        let mut pending = vec![Key { name: this.root.clone(), version: Version::default() }];
        let mut archives = Vec::new();
        while !pending.is_empty() {
            let (local, listed): (Vec<_>, Vec<_>) =
                pending.into_iter().partition(|key| key.version.is_empty());
            for key in local {
                if !this.visit_local(&key, false)? {
                    archives.push(key);
                }
            }
            this.visit_in_registries(listed)?;
            pending = this.unvisited();
            // If no registry answers there will be no lock, and `sync` would not fetch these.
            if pending.is_empty() && this.index.new.modules.values().any(|it| it.absent.is_none()) {
                for key in std::mem::take(&mut archives) {
                    this.visit_local(&key, true)?;
                }
                pending = this.unvisited();
            }
        }
        Ok(this)
    }

    fn unvisited(&self) -> Vec<Key> {
        let asked = self.graph.values().flat_map(|node| &node.dependencies).map(|(key, _)| key);
        let names: HashSet<_> = self.graph.keys().map(|key| &key.name).collect();
        let lowest = self.lowest.iter().filter(|key| names.contains(&key.name));
        let new = asked.chain(lowest).filter(|key| !self.graph.contains_key(*key));
        new.unique().cloned().collect()
    }

    fn registry_override(&self, name: &str) -> Option<&RegistryOverride> {
        self.overrides.get(name)?.as_registry()
    }

    fn is_local(&self, name: &str) -> bool {
        name == self.root
            || matches!(self.overrides.get(name), Some(Override::Folder(..) | Override::Call(_)))
            || external(self.loader).flags.module_overrides.contains_key(name)
    }

    /// What `name@version` in the MODULE.bazel of `user` asks for, once overrides apply.
    fn key(&self, user: &Key, text: &str) -> Result<Key, Diagnostic> {
        let (name, version) = text.split_once('@').unwrap_or((text, ""));
        let pinned = self.registry_override(name).filter(|given| !given.version.is_empty());
        let version = match pinned {
            _ if self.is_local(name) => "",
            Some(given) => &given.version,
            None => version,
        };
        let version = Version::parse(version).map_err(|problem| {
            let message = format!("{user} depends on {name}: {problem}");
            located(self.loader, name, Diagnostic::error(Code::InvalidModule, message))
        })?;
        Ok(Key { name: name.to_owned(), version })
    }

    fn add(&mut self, key: Key, entry: &Entry) -> Result<(), Diagnostic> {
        let level = entry.absent.is_none().then_some(entry.compatibility_level);
        let mut node = Node { level, dependencies: Vec::new() };
        for text in &entry.dependencies {
            let max_level = entry.max_compatibility_levels.get(text).copied();
            node.dependencies.push((self.key(&key, text)?, max_level));
        }
        for text in &entry.lowest_versions {
            self.lowest.push(self.key(&key, text)?);
        }
        self.graph.insert(key, node);
        Ok(())
    }

    /// Adds the root or an overridden module. Returns false if its archive has yet to be fetched.
    fn visit_local(&mut self, key: &Key, may_fetch: bool) -> Result<bool, Diagnostic> {
        let (loader, mut is_done) = (self.loader, true);
        let catalog = &external(loader).catalog;
        let file = || catalog.read().modules.get(&key.name).and_then(|module| module.file.clone());
        if self.is_local(&key.name) && file().is_none() {
            let repo = catalog.write().module(loader, &key.name, "");
            is_done =
                may_fetch || !matches!(catalog.read().sources.get(&repo), Some(Source::Call(_)));
            if is_done && let Err(Problem::Error(error)) = loader.repositories.tree(loader, &repo) {
                return Err(error);
            }
        }
        let unread = || Entry { absent: Some(Absence::Unreachable), ..Entry::default() };
        self.add(key.clone(), &file().map_or_else(unread, |file| summary(&file)))?;
        Ok(is_done)
    }

    fn visit_in_registries(&mut self, keys: Vec<Key>) -> Result<(), Diagnostic> {
        let loader = self.loader;
        let mut asked = Vec::new();
        for key in keys {
            let registries = match self.registry_override(&key.name).cloned() {
                Some(given) if !given.registry.is_empty() => {
                    let name = self.index.add_registry(&loader.options.root, &given.registry);
                    let invalid = |it| Diagnostic::error(Code::Registry, it).at(given.span.clone());
                    vec![name.map_err(invalid)?]
                }
                _ => self.index.new.registries.clone(),
            };
            asked.push((key, registries));
        }
        let answers = self.index.look_up(loader, &asked);
        for ((key, _), answer) in asked.into_iter().zip(answers) {
            let absent = |absence| Entry { absent: Some(absence), ..Entry::default() };
            let (mut entry, text) = match answer {
                Answer::Locked(entry) => (entry, None),
                Answer::Found { registry, module_file } => {
                    let (repo, name) = (Repo::named(&key.name), address(&registry, &key));
                    let file = read_named(loader, &repo, "".into(), &name, &module_file)?;
                    (Entry { registry, ..summary(&file) }, Some(module_file))
                }
                Answer::Missing => (absent(Absence::Missing), None),
                Answer::Unreachable(reason) => {
                    // Going on would drop a module that the locked conversion has.
                    if self.index.old.is_some() && is_converted(loader, &key.name) {
                        return Err(located(loader, &key.name, out_of_reach(&key, &reason)));
                    }
                    self.unreachable.insert(key.clone(), reason);
                    (absent(Absence::Unreachable), None)
                }
            };
            self.index.enter(&key, entry.clone(), text);
            let is_patched =
                self.registry_override(&key.name).is_some_and(|it| !it.attrs.is_empty());
            if entry.absent.is_none() && is_patched {
                entry = summary(&module(loader, self.index, &Repo::named(&key.name), &key)?);
            }
            self.add(key, &entry)?;
        }
        Ok(())
    }
}

/// The MODULE.bazel of a version that has been found, with the root module's patches for it.
pub(crate) fn module(
    loader: &Loader,
    index: &mut Index,
    repo: &Repo,
    key: &Key,
) -> Result<ModuleFile, Diagnostic> {
    let mut text = index.file(loader, key, MODULE_FILE, None)?;
    let given = external(loader).catalog.read().registry_override(&key.name).cloned();
    if let Some(given) = given {
        text = patched(loader, &given, text).map_err(|error| {
            let message = format!("cannot patch the MODULE.bazel of {key}: {error:#}");
            let code = if is_fault(&error) { Code::Io } else { Code::InvalidModule };
            Diagnostic::error(code, message).at(given.span.clone())
        })?;
    }
    let name = address(&index.entry(key).registry, key);
    let file = read_named(loader, repo, "".into(), &name, &text)?;
    // Bazel compares the versions without any `+build`.
    let release = |version: &str| version.split('+').next().map(str::to_owned);
    if file.name != key.name || release(&file.version) != release(&key.version.to_string()) {
        let message = format!("{name} declares the module {}@{}", file.name, file.version);
        return Err(Diagnostic::error(Code::Registry, message));
    }
    Ok(file)
}

fn address(registry: &str, key: &Key) -> String {
    format!("{registry}/{}", path_of(key, MODULE_FILE))
}

fn patched(loader: &Loader, given: &RegistryOverride, text: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let attr = |name: &str| given.attrs.iter().find(|(own, _)| own == name).map(|(_, data)| data);
    let patches = attr("patches").map_or(&[][..], Data::items);
    // Before Bazel 8, patches change only the source, which selection does not read.
    if patches.is_empty() || loader.bazel_version < 8 {
        return Ok(text);
    }
    let strip = attr("patch_strip").and_then(Data::as_int).unwrap_or(0).try_into()?;
    let scratch = tempfile::tempdir()?;
    let folder = Folder::create(scratch.path().try_into()?)?;
    folder.write(MODULE_FILE, text.as_slice(), false)?;
    for patch in patches.iter().filter_map(Data::as_str) {
        let label = loader.label(patch, &PackageId::default())?;
        if label.repo().is_main() {
            let diff = loader.files.read(&loader.options.root.join(label.path().as_str()));
            let diff = diff.map_err(|error| anyhow!("cannot read {label}: {error}"))?;
            apply_patch_to(&folder, &diff, strip, MODULE_FILE)
                .map_err(|it| anyhow!("{label}: {it}"))?;
        }
    }
    Ok(std::fs::read(folder.root().join(MODULE_FILE))?)
}
