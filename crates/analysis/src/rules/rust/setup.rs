//! What the Rust of a whole workspace shares: the toolchain, the lock files and the tools' settings.

use std::collections::BTreeSet;

use unbazel_ir::{File, Kind, Package, PackageId, RelPath, Repo, RustSetup};
use unbazel_loading::{Data, Loader};
use unbazel_options::{Flag, FlagName};

use super::lints;
use super::options::{read_with, registered, toolchain_tags};
use crate::engine::Analyzer;

pub(crate) fn setup(analyzer: &Analyzer) -> RustSetup {
    RustSetup { clippy_lints: lints::of_clippy_flags(analyzer), ..RustSetup::default() }
}

/// Adds what only a workspace with Rust targets has to read.
pub(crate) fn add_hubs(loader: &Loader, packages: &[Package], setup: &mut RustSetup) {
    let targets = || packages.iter().flat_map(|package| &package.targets);
    // A hub that no target uses must still load under Bazel.
    let tags = ["from_cargo", "from_specs"].map(|tag| loader.repositories.root_tags("crate", tag));
    for tag in tags.iter().flatten() {
        let attrs = ["cargo_lock", "cargo_lockfile", "cargo_toml", "manifests"];
        let labels = attrs.iter().filter_map(|attr| tag.get(*attr)).flat_map(Data::items);
        setup.hub_files.extend(labels.filter_map(|label| path_in_main(loader, label)));
    }
    if !targets().any(|target| matches!(target.kind, Kind::Rust(_))) {
        return;
    }
    setup.version = version(loader);
    let crates =
        targets().filter(|it| matches!(&it.kind, Kind::External(it) if it.cargo.is_some()));
    let hubs = crates.filter(|it| &*it.rule == "cargo_dependency").map(|it| it.id.label.repo());
    for hub in BTreeSet::from_iter(hubs) {
        // See crate_universe/hub.bzl in the prelude.
        let read =
            |name| read_with(loader, &File::source(hub.clone(), RelPath::default().child(name)));
        setup.locks.extend(read("Cargo.lock").filter(|lock| !setup.locks.contains(lock)));
        setup.hub_files.extend(read("inputs").unwrap_or_default().lines().filter_map(RelPath::new));
    }
    for name in ["clippy.toml", "rustfmt.toml"] {
        setup.tool_configs.extend(tool_config(loader, name).map(|text| (name, text)));
    }
}

fn path_in_main(loader: &Loader, value: &Data) -> Option<RelPath> {
    let root = PackageId { repo: Repo::MAIN, path: RelPath::default() };
    let label = value.as_label().cloned().or_else(|| loader.label(value.as_str()?, &root).ok())?;
    label.repo().is_main().then(|| label.package.path.child(&label.name))
}

/// The first stable release that a toolchain names.
fn version(loader: &Loader) -> Option<String> {
    let tags = toolchain_tags(loader);
    let given = tags.iter().flat_map(|tag| ["versions", "version"].map(|attr| tag.get(attr)));
    let mut versions: Vec<String> =
        given.flatten().flat_map(Data::items).filter_map(Data::as_str).map(String::from).collect();
    if !loader.repositories.is_bzlmod() {
        versions
            .extend(registered(loader, "versions").unwrap_or_default().lines().map(String::from));
    }
    let is_release = |text: &String| {
        text.starts_with("1.") && text.split('.').all(|part| part.parse::<u32>().is_ok())
    };
    versions.into_iter().find(is_release)
}

/// The text of the file that `.bazelrc` gives the setting `name`, unless its tool finds it unaided.
fn tool_config(loader: &Loader, name: &str) -> Option<String> {
    let flags = unbazel_config::defaults(loader).ok()?;
    let is_it = |flag: &&Flag| {
        matches!(&flag.name, FlagName::Setting(label)
            if label.contains("rules_rust//") && label.ends_with(&format!(":{name}")))
    };
    let value = flags.values().filter(is_it).last()?.value.clone()?;
    let root = PackageId { repo: Repo::MAIN, path: RelPath::default() };
    let label = loader.label(&value, &root).ok()?;
    let path = label.package.path.child(&label.name);
    if label.repo().is_main() && path.trim_start_matches('.') == name {
        return None;
    }
    read_with(loader, &File::source(label.repo().clone(), path))
}
