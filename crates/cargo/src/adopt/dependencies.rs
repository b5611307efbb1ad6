//! The dependencies of an adopted manifest.

use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, value};
use unbazel_ir::{CrateDep, CrateKind, Diagnostic, Kind, RelPath};

use super::package::{Package, Role, is_entry_kept, remove_items, resolve};
use super::{Adopter, Placed};
use crate::conditions::{cfg, platform_of};
use crate::manifest::inherited;
use crate::names::snake;
use crate::rust::registry_source;

const NORMAL: &str = "dependencies";
const DEV: &str = "dev-dependencies";
const BUILD: &str = "build-dependencies";

/// What a dependency is, whatever its key.
#[derive(Clone, PartialEq, Eq)]
enum Identity {
    Folder(RelPath),
    Published(String),
}

struct Entry {
    section: &'static str,
    is_for_all_platforms: bool,
    key: String,
    identity: Option<Identity>,
    is_optional: bool,
}

fn identity(folder: &RelPath, key: &str, source: &Item) -> Option<Identity> {
    let text = |name| source.get(name).and_then(Item::as_str);
    match text("path") {
        Some(path) => resolve(folder, path).map(Identity::Folder),
        None => Some(Identity::Published(text("package").unwrap_or(key).to_owned())),
    }
}

fn shared(root: &DocumentMut) -> Option<&dyn TableLike> {
    root.get("workspace")?.get(NORMAL)?.as_table_like()
}

fn entries(package: &Package, root: &DocumentMut) -> Vec<Entry> {
    let platforms = package.document.get("target").and_then(Item::as_table_like);
    let platforms =
        platforms.into_iter().flat_map(TableLike::iter).map(|(_, tables)| (tables, false));
    let mut found = Vec::new();
    for (tables, is_for_all_platforms) in
        [(package.document.as_item(), true)].into_iter().chain(platforms)
    {
        for section in [NORMAL, DEV, BUILD] {
            let table = tables.get(section).and_then(Item::as_table_like);
            for (key, source) in table.into_iter().flat_map(TableLike::iter) {
                let identity = match source.get("workspace") {
                    Some(_) => {
                        shared(root).and_then(|it| identity(&RelPath::default(), key, it.get(key)?))
                    }
                    None => identity(&package.folder, key, source),
                };
                let is_optional = source.get("optional").and_then(Item::as_bool) == Some(true);
                found.push(Entry {
                    section,
                    is_for_all_platforms,
                    key: key.to_owned(),
                    identity,
                    is_optional,
                });
            }
        }
    }
    found
}

/// The keys of the optional dependencies, each of which is a feature too.
pub fn optional_keys(package: &Package) -> Vec<String> {
    let entries = entries(package, &DocumentMut::new()).into_iter();
    entries.filter(|entry| entry.is_optional).map(|entry| entry.key).collect()
}

/// The tables in which a target finds its dependencies. It gets new ones in the first.
fn sections(role: Role) -> &'static [&'static str] {
    match role {
        Role::Library | Role::Program => &[NORMAL],
        Role::Test => &[DEV, NORMAL],
        Role::Script => &[BUILD],
    }
}

/// Adds what only Bazel's targets depend on, and removes what only the manifest does.
pub fn update(
    adopter: &mut Adopter,
    folder: &RelPath,
    placed: &[Placed],
) -> Result<(), Diagnostic> {
    let root = adopter.packages[&RelPath::default()].document.clone();
    let mut present = entries(&adopter.packages[folder], &root);
    let (mut used, mut is_complete) = (Vec::new(), true);
    for user in placed {
        for dep in &user.rust.deps {
            let Some((identity, key, source)) = describe(adopter, &root, folder, &dep.value) else {
                is_complete = false;
                continue;
            };
            used.push((identity.clone(), user.role));
            let is_it = |entry: &Entry| {
                let has_name =
                    dep.value.alias.as_ref().is_none_or(|alias| snake(alias) == snake(&entry.key));
                sections(user.role).contains(&entry.section)
                    && (snake(&entry.key) == snake(&key)
                        || (entry.identity.as_ref() == Some(&identity) && has_name))
            };
            if identity == Identity::Folder(folder.clone()) || present.iter().any(is_it) {
                continue;
            }
            let (section, platform) = (sections(user.role)[0], cfg(&platform_of(&dep.when)));
            let Some(package) = adopter.packages.get_mut(folder) else { continue };
            let path = match &platform {
                Some(platform) => vec!["target", platform, section],
                None => vec![section],
            };
            insert(package, &path, &key, source)?;
            let (identity, is_for_all_platforms) = (Some(identity), platform.is_none());
            present.push(Entry {
                section,
                is_for_all_platforms,
                key,
                identity,
                is_optional: false,
            });
        }
    }
    let Some(package) = adopter.packages.get_mut(folder).filter(|_| is_complete) else {
        return Ok(());
    };
    for entry in present.iter().filter(|it| it.is_for_all_platforms && !it.is_optional) {
        let is_used = |(identity, role): &(Identity, Role)| {
            entry.identity.as_ref().is_none_or(|it| it == identity)
                && sections(*role).contains(&entry.section)
        };
        if entry.identity.is_some()
            && !used.iter().any(is_used)
            && has_all_users(package, placed, entry.section)
            && !may_serve_other_features(package, placed, &entry.key)
        {
            let is_last = present.iter().filter(|other| other.key == entry.key).count() == 1;
            remove(package, entry, is_last);
        }
    }
    Ok(())
}

/// Whether Bazel builds every target that sees a table, and so knows all that it must hold.
fn has_all_users(package: &Package, placed: &[Placed], section: &str) -> bool {
    let is_known = |(root, role): &(RelPath, Role)| {
        !sections(*role).contains(&section)
            || placed.iter().any(|it| {
                it.rust.root.location.path == *root && (it.role == *role || *role == Role::Test)
            })
    };
    let has = |test: fn(&CrateKind) -> bool| placed.iter().any(|it| test(&it.rust.kind));
    let is_off =
        |key| package.document.get("lib").and_then(|it| it.get(key)?.as_bool()) == Some(false);
    package.roots.iter().all(is_known)
        && match section {
            DEV => {
                (is_off("test") || has(|kind| matches!(kind, CrateKind::Test { of: Some(_), .. })))
                    && (is_off("doctest") || has(|kind| matches!(kind, CrateKind::DocTest { .. })))
            }
            _ => package.roots.iter().any(|(_, role)| sections(*role)[0] == section),
        }
}

/// Whether a feature names the dependency, and Bazel builds the package only with that feature or only
/// without. The other way may then need it, as the code for `no_std` does where Bazel always sets `std`.
fn may_serve_other_features(package: &Package, placed: &[Placed], key: &str) -> bool {
    let names_it = |items: &Item| {
        let mut items = items.as_array().into_iter().flatten().filter_map(|item| item.as_str());
        items.any(|item| item.split_once('/').is_some_and(|it| it.0 == key))
    };
    let is_varied = |name: &str| {
        let mut features = placed.iter().flat_map(|it| &it.rust.features);
        features.any(|it| it.value == name && !it.when.simplified().is_always())
    };
    let features = package.document.get("features").and_then(Item::as_table_like);
    let mut features = features.into_iter().flat_map(TableLike::iter);
    features.any(|(name, items)| name != "default" && names_it(items) && !is_varied(name))
}

/// What a dependency of Bazel's is, with the key and the source that a manifest in `folder` gives it.
fn describe(
    adopter: &Adopter,
    root: &DocumentMut,
    folder: &RelPath,
    dep: &CrateDep,
) -> Option<(Identity, String, InlineTable)> {
    let (wanted, key, source) = match &adopter.targets.get(&dep.target)?.kind {
        Kind::External(external) => {
            let cargo = external.cargo.as_ref()?;
            let key = dep.alias.clone().unwrap_or_else(|| cargo.package.clone());
            let source = registry_source(&key, cargo, &adopter.pins);
            (Identity::Published(cargo.package.clone()), key, source)
        }
        _ => {
            let other = adopter.folders.get(&dep.target)?;
            let name = adopter.packages.get(other)?.name()?;
            let key = dep.alias.as_deref().unwrap_or(name);
            let renamed = (key != name).then(|| ("package", name.to_owned()));
            let source = renamed.into_iter().chain([("path", other.relative_to(folder))]).collect();
            (Identity::Folder(other.clone()), key.to_owned(), source)
        }
    };
    let is_shared = |(name, source): &(&str, &Item)| {
        snake(name) == snake(&key)
            && identity(&RelPath::default(), name, source).as_ref() == Some(&wanted)
    };
    Some(match shared(root).and_then(|table| table.iter().find(is_shared)) {
        Some((name, _)) => (wanted, name.to_owned(), inherited()),
        None => (wanted, key, source),
    })
}

fn insert(
    package: &mut Package,
    path: &[&str],
    key: &str,
    mut source: InlineTable,
) -> Result<(), Diagnostic> {
    let manifest = package.folder.child("Cargo.toml");
    // A new entry is spelled like the others.
    let tables = [NORMAL, DEV, BUILD].map(|name| package.document.get(name)?.as_table_like());
    let is_braced = |other: &Item| other.is_inline_table() && other.get("workspace").is_some();
    if tables.into_iter().flatten().any(|table| table.iter().any(|it| is_braced(it.1))) {
        source.set_dotted(false);
    }
    let mut table: &mut dyn TableLike = package.document.as_table_mut();
    for name in path {
        let mut fresh = Table::new();
        fresh.set_implicit(true);
        table = table.entry(name).or_insert(fresh.into()).as_table_like_mut().ok_or_else(|| {
            let message = format!("cannot adopt {manifest}: `{name}` is not a table");
            Diagnostic::error(unbazel_ir::Code::InvalidConfiguration, message)
        })?;
    }
    let version = source.get("version").filter(|_| source.len() == 1).cloned();
    table.insert(key, value(version.unwrap_or(source.into())));
    Ok(())
}

/// Reads or edits the text above an entry. That of a dotted key belongs to its last part.
fn with_comments<T>(
    table: &mut dyn TableLike,
    key: &str,
    edit: impl FnOnce(&mut String) -> T,
) -> Option<T> {
    let (mut key, item) = table.get_key_value_mut(key)?;
    if let Some(below) = item.as_table_like_mut().filter(|it| it.is_dotted()) {
        let first = below.iter().next()?.0.to_owned();
        return with_comments(below, &first, edit);
    }
    let decor = key.leaf_decor_mut();
    let mut text = decor.prefix().and_then(|it| it.as_str()).unwrap_or_default().to_owned();
    let result = edit(&mut text);
    decor.set_prefix(text);
    Some(result)
}

/// `is_last` says that no other table has the key, so that no feature may name it any longer.
fn remove(package: &mut Package, entry: &Entry, is_last: bool) {
    let table = package.document.get_mut(entry.section).and_then(Item::as_table_like_mut);
    let Some(table) = table.filter(|table| !is_entry_kept(&**table, &entry.key)) else { return };
    // The comments above the entry may head a whole group, so they pass to the next entry.
    let above = with_comments(table, &entry.key, |text| text.clone()).unwrap_or_default();
    let next = table
        .iter()
        .map(|(key, _)| key)
        .skip_while(|key| *key != entry.key)
        .nth(1)
        .map(str::to_owned);
    table.remove(&entry.key);
    if let Some(next) = next {
        with_comments(table, &next, |text| text.insert_str(0, &above));
    }
    let features = package.document.get_mut("features").and_then(Item::as_table_like_mut);
    for (_, items) in features.filter(|_| is_last).into_iter().flat_map(TableLike::iter_mut) {
        if let Some(items) = items.as_array_mut() {
            remove_items(items, |item| item.split_once('/').is_some_and(|it| it.0 == entry.key));
        }
    }
}
