//! What a crate needs beyond a manifest: a few constants from a build script, the support crate, or
//! a root of ours.

use std::collections::BTreeSet;

use unbazel_ir::{
    Condition, CrateKind, File, List, Piece, RepositorySource, RustCrate, Setting, Step, Target,
    Value, Word,
};

use super::flags::Flags;
use super::runner::without_wrapper;
use super::{crate_of, published};
use crate::conditions::atoms;
use crate::names::is_semantic_version;
use crate::plan::Plan;

/// The well-known crates whose macros read the name of the package that calls them.
const NAME_READERS: &str = "argh bpaf clap clap_derive const_format defmt human-panic i18n-embed-fl \
    sentry structopt uniffi utoipa";

/// Whether a build with no options makes the target, and runs it if it is a test.
pub fn is_default(plan: &Plan, target: &Target) -> bool {
    is_wanted(plan, target) && plan.project.holds_by_default(&plan.reach.gaps.buildable(target))
}

/// Like [`is_default`], on a platform that suits the target.
pub fn is_wanted(plan: &Plan, target: &Target) -> bool {
    let filters = default_filters(plan, "test_tag_filters");
    let (unwanted, wanted): (Vec<_>, Vec<_>) = filters.partition(|it| it.starts_with('-'));
    let passes = target.test.as_ref().is_none_or(|test| {
        let has = |filter: &&str| {
            let tag = filter.trim_start_matches(['-', '+']);
            tag == test.size
                || (tag == "flaky" && test.flaky)
                || target.tags.iter().any(|it| it == tag)
        };
        !unwanted.iter().any(has) && (wanted.is_empty() || wanted.iter().any(has))
    });
    passes && plan.project.holds_by_default(plan.reach.needed(target))
}

/// The words that `.bazelrc` gives a filter of tests.
fn default_filters<'a>(plan: &Plan<'a>, option: &str) -> impl Iterator<Item = &'a str> {
    let defaults = plan.project.setting(&Setting::option(option)).map(|info| &info.default);
    let holding =
        defaults.and_then(|it| it.iter().rfind(|it| plan.project.holds_by_default(&it.when)));
    let items = holding.map(|it| &it.value).into_iter().flat_map(Value::items);
    items.flat_map(|item| item.split(',')).filter(|filter| !filter.is_empty())
}

fn depends_on_flags(condition: &Condition) -> bool {
    let is_platform = |setting: &Setting| {
        matches!(setting, Setting::Os | Setting::Cpu | Setting::Compiler | Setting::Constraint(_))
    };
    !atoms(condition).iter().all(|atom| is_platform(&atom.setting))
}

/// Whether the crate gets a generated root. It does if some of its files exist only in the build, or
/// if a variable must be able to leave it out, which Cargo lets no build script do to a real root.
pub fn is_staged(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    let words = rust.rustc_env.values().map(|it| &it.1).chain(rust.rustc_flags.values());
    let named: Vec<&Piece> = words.flat_map(|word| &word.0).collect();
    // The crate finds a file that a variable names by that path, wherever its root is.
    let is_named = |file: &File| named.contains(&&Piece::Path(file.location.clone()));
    let buildable = plan.reach.gaps.buildable(target);
    (source_path(plan, &rust.root).is_none() && !is_inlined(plan, rust))
        || rust.srcs.values().any(|file| file.owner.is_some())
        || rust.compile_data.values().any(|file| file.owner.is_some() && !is_named(file))
        || depends_on_flags(&target.when.compatible)
        || (plan.project.holds_by_default(&target.when.compatible)
            && !plan.project.holds_by_default(&buildable)
            && depends_on_flags(&buildable))
        || (reads_built_files(rust) && depends_on_flags(plan.reach.needed(target)))
}

/// Whether the crate is one file that unbazel supplies, as for a prelude. Its package then holds it.
pub fn is_inlined(plan: &Plan, rust: &RustCrate) -> bool {
    let is_written = |source: &RepositorySource| {
        matches!(source, RepositorySource::Steps(steps)
            if steps.iter().all(|step| matches!(step, Step::Write { .. })))
    };
    let repo = &rust.root.location.repo;
    !repo.is_main()
        && rust.root_text.is_some()
        && rust.files().all(|file| *file == rust.root)
        && plan.project.repositories.iter().any(|it| it.repo == *repo && is_written(&it.source))
}

fn reads_built_files(rust: &RustCrate) -> bool {
    !rust.build_script.is_empty() || rust.compile_data.values().any(|file| file.owner.is_some())
}

/// The condition outside which the script of a crate with its real root must stop the build. A crate
/// that it depends on stops the build itself.
pub fn translated(plan: &Plan, target: &Target, rust: &RustCrate) -> Condition {
    let gaps = &plan.reach.gaps;
    if gaps.has_any(target) || plan.native.needs_script(target) || reads_built_files(rust) {
        gaps.buildable(target).given(&target.when.compatible)
    } else {
        target.when.translated.clone()
    }
}

/// Whether the crate needs a script that uses the support crate, its own build script aside.
pub fn needs_support(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    plan.native.needs_script(target)
        || is_staged(plan, target, rust)
        || !without_wrapper(&target.when.translated).is_always()
        || plan.reach.gaps.has_any(target)
        || settings(plan, target, rust).is_none()
        || needs_entry(plan, target)
}

/// The instructions of a build script that give rustc the crate's options, in order. `None` if one
/// depends on the configuration, or names a file.
pub fn settings(plan: &Plan, target: &Target, rust: &RustCrate) -> Option<Vec<String>> {
    let flags = Flags::of(rust);
    let mut features = rust.features.clone();
    features.retain(|it| !plan.features.is_in_manifest(target, &it.value));
    let features = features.map(|name| Word::text(format!("feature={name:?}")));
    let assignment = |(name, value): &(String, Word)| match value.as_text() {
        Some(text) => Word::text(format!("{name}={text}")),
        None => value.clone(),
    };
    let lists = [
        ("env", &List::always(version_variables(plan, target, rust)).map(assignment)),
        ("env", &rust.rustc_env.map(assignment)),
        ("cfg", &features),
        ("cfg", &flags.cfgs),
        ("link-search", &flags.link_search),
        ("link-lib", &flags.link_libs),
        ("link-arg", &flags.link_args),
    ];
    let words = lists.into_iter().flat_map(|(key, list)| list.iter().map(move |word| (key, word)));
    let instruction = |(key, word): (&str, &unbazel_ir::Guarded<Word>)| {
        word.value.as_text().filter(|_| word.when.is_always()).map(|it| format!("rustc-{key}={it}"))
    };
    words.map(instruction).collect()
}

/// The version in the manifest.
pub fn package_version<'a>(plan: &Plan<'a>, target: &Target, rust: &'a RustCrate) -> &'a str {
    let choices = &plan.project.rust.choices;
    let usual = choices.version.as_ref().filter(|_| rust.version == "0.0.0");
    let version = choices.versions.get(&target.id.label).or(usual).unwrap_or(&rust.version);
    if is_semantic_version(version) { version } else { "0.0.0" }
}

/// The variables that hold the crate's version, if Cargo would refuse that in a manifest.
pub fn version_variables(plan: &Plan, target: &Target, rust: &RustCrate) -> Vec<(String, Word)> {
    let is_chosen = plan.project.rust.choices.versions.contains_key(&target.id.label);
    if is_chosen || is_semantic_version(&rust.version) {
        return Vec::new();
    }
    let mut parts = rust.version.splitn(3, '.');
    let [major, minor, rest] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (patch, pre) = rest.split_once('-').unwrap_or((rest, ""));
    let values = [
        ("", &*rust.version),
        ("_MAJOR", major),
        ("_MINOR", minor),
        ("_PATCH", patch),
        ("_PRE", pre),
    ];
    values.map(|(part, value)| (format!("CARGO_PKG_VERSION{part}"), Word::text(value))).into()
}

/// Whether the crate's code, or a macro that it may call, reads the name of its package.
pub fn reads_name(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    rust.mentions.read().package_name || (target.test.is_none() && uses_name_reader(plan, rust))
}

pub fn uses_name_reader(plan: &Plan, rust: &RustCrate) -> bool {
    let mut crates = rust.deps.values().filter_map(|dep| published(&plan.targets, dep));
    !rust.is_published
        && crates.any(|(_, cargo)| NAME_READERS.split(' ').any(|name| name == cargo.package))
}

/// Whether the crate may look for files from `CARGO_MANIFEST_DIR`.
pub fn reads_folder(rust: &RustCrate) -> bool {
    rust.mentions.read().manifest_dir || !rust.compile_data.is_empty()
}

/// The `compile_data` that rustc may not report to Cargo, because a procedural macro reads it.
pub fn unreported_files<'a>(plan: &Plan, rust: &'a RustCrate) -> BTreeSet<&'a File> {
    if rust.compile_data.is_empty() {
        return BTreeSet::new();
    }
    let deps = |rust: &'a RustCrate| rust.deps.values().map(|dep| &dep.target);
    let own = deps(rust).filter_map(|id| plan.targets.get(id)).map(|target| &target.id);
    let below = plan.targets.closure(own, |target| {
        crate_of(target).iter().flat_map(|it| it.deps.values()).map(|dep| &dep.target).collect()
    });
    // Any crate of crates.io may be a macro, or pass one on.
    let mut crates = below.iter().filter_map(|id| plan.targets.get(id)).map(crate_of);
    let has_macro = crates.any(|it| it.is_none_or(|it| it.kind == CrateKind::ProcMacro));
    rust.compile_data.values().filter(|file| has_macro && file.owner.is_none()).collect()
}

/// Whether a test needs Bazel's folder, variables or arguments.
pub fn needs_entry(plan: &Plan, target: &Target) -> bool {
    let (Some(test), Some(rust)) = (&target.test, crate_of(target)) else { return false };
    if matches!(rust.kind, CrateKind::DocTest { .. }) {
        return false;
    }
    const FILTERS: [&str; 3] = ["test_lang_filters", "test_size_filters", "test_timeout_filters"];
    let (runfiles, baseline) = (&target.runfiles, &plan.project.baseline);
    let is_used = |when: &Condition| !without_wrapper(when).is_never();
    runfiles.files.iter().any(|file| file.value != rust.output && is_used(&file.when))
        || runfiles.deps.iter().any(|dep| is_used(&dep.when))
        || runfiles.symlinks.iter().any(|link| is_used(&link.when))
        || !(test.args.is_empty() && test.env.is_empty() && baseline.test_args.is_empty())
        || test_variables(plan).is_none()
        || FILTERS.iter().any(|name| default_filters(plan, name).next().is_some())
        || rust.mentions.test_variable
}

/// The variables that `.bazelrc` gives tests, if `[env]` in Cargo's configuration can hold them all.
pub fn test_variables<'a>(plan: &Plan<'a>) -> Option<Vec<(&'a str, &'a str)>> {
    let baseline = &plan.project.baseline;
    let mut variables = Vec::new();
    for entry in baseline.action_env.iter().chain(&baseline.test_env) {
        // A test that Cargo starts has the caller's variables already.
        let Some((name, value)) = entry.value.split_once('=') else { continue };
        let is_rustcs = baseline.rustc_env.iter().any(|it| it.0 == name && it.1 != value);
        // These would change how Cargo builds, or Cargo refuses them in its configuration.
        let steers_build = ["", "CC", "CXX", "HOME", "LD_LIBRARY_PATH", "PATH"].contains(&name)
            || name.starts_with("RUSTUP_")
            || name == "CARGO_HOME";
        if !entry.when.is_always() || is_rustcs || steers_build {
            return None;
        }
        variables.push((name, value));
    }
    Some(variables)
}

/// The relative path from the Bazel workspace to a file that exists before anything is built.
pub fn source_path(plan: &Plan, file: &File) -> Option<String> {
    let (repo, path) = (&file.location.repo, &file.location.path);
    if file.owner.is_some() {
        return None;
    } else if repo.is_main() {
        return Some(path.to_string());
    }
    plan.local_repositories.get(repo).map(|folder| format!("{folder}/{path}"))
}
