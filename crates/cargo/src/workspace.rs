//! The file set as it grows, the root manifest, and the support crate.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Array, DocumentMut, InlineTable, Value, value};
use unbazel_ir::{
    CargoDependency, FileSet, GitSource, Kind, Lint, OutputFile, Ownership, RelPath,
    RepositorySource, Step, Target,
};

use crate::conditions::cfg;
use crate::manifest::{Manifest, lines, table};
use crate::plan::rust::lints;
use crate::plan::rust::needs::test_variables;
use crate::plan::{FOLDER, Plan, generated};

macro_rules! support_files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../support/", $path)))),*] };
}

pub const SUPPORT: &[(&str, &str)] = &support_files![
    "manifest.toml",
    "src/action.rs",
    "src/bundle.rs",
    "src/compile.rs",
    "src/crate_root.rs",
    "src/enter_test.c",
    "src/environment.rs",
    "src/fresh.rs",
    "src/glob.rs",
    "src/jobs.rs",
    "src/lib.rs",
    "src/link.rs",
    "src/msvc.rs",
    "src/nested.rs",
    "src/python.sh",
    "src/record.rs",
    "src/repository.rs",
    "src/run.rs",
    "src/runfiles.rs",
    "src/rust.rs",
    "src/sandbox.rs",
    "src/setting.rs",
    "src/system.rs",
    "src/target.rs",
    "src/toolchain.rs",
];

/// With fewer sources in every target, the job server's crates cost more than they save.
const PARALLEL_SOURCES: usize = 5;

/// Whether a target has so many sources that they are compiled side by side.
pub fn is_large(target: &Target) -> bool {
    target.kind.cc().is_some_and(|cc| cc.srcs.len() >= PARALLEL_SOURCES || !cc.src_globs.is_empty())
}

pub struct Workspace<'a> {
    plan: &'a Plan<'a>,
    files: FileSet,
    /// The root manifest, which is also a package's if the root Bazel package has a crate.
    root: DocumentMut,
    root_targets: Vec<&'a Target>,
    members: BTreeSet<String>,
    dependencies: BTreeMap<String, InlineTable>,
    profiles: BTreeMap<(Vec<String>, String), Value>,
    /// The entries of `[patch.crates-io]`.
    patches: BTreeMap<String, InlineTable>,
    /// The folders of packages that are no members.
    excluded: BTreeSet<String>,
    /// The values of `--cfg`, and the variables, that annotations give crates of crates.io.
    cfgs: BTreeSet<String>,
    variables: BTreeMap<String, String>,
    /// Whether any member inherits `rust-version`.
    has_rust_version: bool,
    /// The lints of `[workspace.lints]`.
    pub lints: Vec<Lint>,
    /// Whether any package has a build script of ours.
    pub uses_support: bool,
}

impl<'a> Workspace<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            files: FileSet::new(),
            root: DocumentMut::new(),
            root_targets: Vec::new(),
            members: BTreeSet::new(),
            dependencies: BTreeMap::new(),
            profiles: BTreeMap::new(),
            patches: BTreeMap::new(),
            excluded: BTreeSet::new(),
            cfgs: BTreeSet::new(),
            variables: BTreeMap::new(),
            has_rust_version: false,
            lints: Vec::new(),
            uses_support: false,
        }
    }

    /// Adds a file that translates these targets.
    pub fn add(&mut self, path: RelPath, mut file: OutputFile, targets: &[&Target]) {
        file.package = targets.first().map(|target| target.id.label.package.clone());
        let whole = |target: &&Target| (target.id.label.clone(), 0..file.contents.len());
        file.targets = targets.iter().map(whole).collect();
        self.files.insert(path, file);
    }

    /// Adds a file that many packages share.
    pub fn add_once(&mut self, path: RelPath, make: impl FnOnce() -> OutputFile) {
        self.files.entry(path).or_insert_with(make);
    }

    /// Takes over what another thread has made. Wrappers leave the root manifest alone.
    pub fn with_wrappers_of(mut self, mut other: Self) -> Self {
        self.files.append(&mut other.files);
        self.members.append(&mut other.members);
        self.uses_support |= other.uses_support;
        self
    }

    pub fn add_package(&mut self, manifest: Manifest, targets: &[&'a Target]) {
        let folder = manifest.package.folder.clone();
        if folder.is_empty() {
            self.root = manifest.into_document();
            self.root_targets = targets.to_vec();
            self.members.insert(".".to_owned());
            return;
        }
        // A folder that a removed package leaves behind would break a pattern such as `targets/*`.
        self.members.insert(folder.to_string());
        self.add(folder.child("Cargo.toml"), toml_file(&manifest.into_document()), targets);
    }

    /// Adds a package that Cargo builds only where another depends on it.
    pub fn add_outsider(&mut self, manifest: Manifest, targets: &[&'a Target]) {
        let folder = manifest.package.folder.clone();
        self.excluded.insert(folder.to_string());
        self.add(folder.child("Cargo.toml"), toml_file(&manifest.into_document()), targets);
    }

    /// Offers the toolchain's version as `rust-version`. False if there is none, or if Cargo would
    /// refuse it as older than the edition.
    pub fn rust_version(&mut self, edition: &str) -> bool {
        let version = self.plan.project.rust.version.as_deref().unwrap_or_default();
        let minor = version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
        let suits = minor.is_some_and(|minor| minor >= if edition == "2024" { 85 } else { 56 });
        self.has_rust_version |= suits;
        suits
    }

    /// Takes over what the hub of a published crate says about all of its crates.
    pub fn use_hub_of(&mut self, cargo: &CargoDependency, source: fn(&GitSource) -> InlineTable) {
        self.patches.extend(cargo.patches.iter().map(|(name, git)| (name.clone(), source(git))));
        self.cfgs.extend(cargo.cfgs.iter().cloned());
        self.variables.extend(cargo.script_env.iter().cloned());
    }

    /// Offers an entry of `[workspace.dependencies]`. False if another has its key.
    pub fn share(&mut self, key: &str, source: &InlineTable) -> bool {
        let shared = self.dependencies.entry(key.to_owned()).or_insert_with(|| source.clone());
        shared.to_string() == source.to_string()
    }

    /// Sets a key of the table at `path` below `[profile]`.
    pub fn set_profile(&mut self, path: &[&str], key: &str, item: Value) {
        let path = ["profile"].iter().chain(path).map(|&part| part.to_owned());
        self.profiles.insert((path.collect(), key.to_owned()), item);
    }

    /// The files so far, without those that describe the whole workspace.
    pub fn into_files(self) -> FileSet {
        self.files
    }

    pub fn finish(mut self) -> FileSet {
        if self.uses_support {
            self.add_support();
        }
        self.add_config();
        self.add_tool_configs();
        self.add_members();
        if let Some(version) =
            self.plan.project.rust.version.as_ref().filter(|_| self.has_rust_version)
        {
            table(&mut self.root, &["workspace", "package"])["rust-version"] = value(version);
        }
        for (tool, name, level) in lints::entries(&self.lints) {
            table(&mut self.root, &["workspace", "lints", tool])[name] = value(level);
        }
        for (key, source) in &self.dependencies {
            let version = source.get("version").filter(|_| source.len() == 1).cloned();
            let entry = version.unwrap_or_else(|| source.clone().into());
            table(&mut self.root, &["workspace", "dependencies"])[key] = value(entry);
        }
        for (name, source) in &self.patches {
            table(&mut self.root, &["patch", "crates-io"])[name] = value(source.clone());
        }
        for ((path, key), item) in &self.profiles {
            let path: Vec<&str> = path.iter().map(String::as_str).collect();
            table(&mut self.root, &path)[key] = value(item.clone());
        }
        let (root, targets) = (toml_file(&self.root), std::mem::take(&mut self.root_targets));
        self.add(RelPath::default().child("Cargo.toml"), root, &targets);
        self.files
    }

    fn add_members(&mut self) {
        // Cargo refuses to load a manifest below the workspace that is neither a member nor excluded.
        let read_by_bazel = self.plan.project.rust.hub_files.iter();
        let manifests = read_by_bazel
            .filter(|it| it.file_name() == "Cargo.toml" && self.plan.layout.is_in_place());
        self.excluded
            .extend(manifests.filter_map(RelPath::parent).map(|folder| folder.to_string()));
        let sys_crates =
            self.plan.project.rust.choices.sys_crates.values().filter(|_| !self.plan.is_delegated);
        self.excluded.extend(sys_crates.map(|name| generated("sys").child(name).to_string()));
        self.excluded.retain(|folder| !folder.is_empty() && !self.members.contains(folder));
        // A member's path overrides each exclusion below it, and a pattern that matches it does not.
        let spelling = |member: &String| {
            let hides = self.excluded.iter().any(|it| it.starts_with(&format!("{member}/")));
            match member.char_indices().next_back().filter(|_| hides) {
                Some((at, last)) => format!("{}[{last}]", &member[..at]),
                None => member.clone(),
            }
        };
        // The root package is a member without being listed.
        let listed = self.members.iter().filter(|it| *it != "." || self.excluded.is_empty());
        let listed = lines(listed.map(spelling));
        let workspace = table(&mut self.root, &["workspace"]);
        workspace["resolver"] = value("3");
        workspace["members"] = value(listed);
        if self.members.contains(".") {
            workspace["default-members"] = value(lines(&self.members));
        }
        if !self.excluded.is_empty() {
            workspace["exclude"] = value(lines(&self.excluded));
        }
    }

    fn add_tool_configs(&mut self) {
        for (name, text) in &self.plan.project.rust.tool_configs {
            self.add(
                RelPath::default().child(name),
                OutputFile::new(text.clone(), Ownership::Offered),
                &[],
            );
        }
        if self.files.keys().any(|path| path.below(FOLDER).is_some() && path.extension() == "rs") {
            // The layout of generated Rust cannot follow the `rustfmt.toml` of every project.
            let config =
                "# The Rust below this folder is generated.\ndisable_all_formatting = true\n";
            self.add(generated("rustfmt.toml"), OutputFile::new(config, Ownership::Verbatim), &[]);
        }
    }

    fn add_config(&mut self) {
        let baseline = &self.plan.project.baseline;
        let (mut flags, mut variables) = (baseline.rustc_flags.clone(), self.variables.clone());
        flags.extend(unbazel_ir::List::always(self.cfgs.iter().map(|cfg| format!("--cfg={cfg}"))));
        let has_tests = self
            .plan
            .project
            .targets()
            .any(|it| it.test.is_some() && matches!(it.kind, Kind::Rust(_)));
        let of_tests = test_variables(self.plan).filter(|_| has_tests).unwrap_or_default();
        variables
            .extend(of_tests.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        variables.extend(baseline.rustc_env.iter().cloned());
        if (flags.is_empty() && variables.is_empty()) || self.plan.crates.homes.is_empty() {
            return;
        }
        // Cargo joins the tables of all the targets that match, and then ignores `[build]`.
        let mut tables: BTreeMap<String, Array> = BTreeMap::new();
        for flag in &flags {
            let platform = cfg(&flag.when).unwrap_or_else(|| "cfg(all())".to_owned());
            tables.entry(platform).or_default().push(&flag.value);
        }
        let mut config = DocumentMut::new();
        for (name, text) in &variables {
            let entry = [("value", Value::from(text)), ("force", Value::from(true))];
            table(&mut config, &["env"])[name] = value(InlineTable::from_iter(entry));
        }
        // Bazel declares no names for cfg(), so this lint finds nothing there at any level. Under Cargo
        // it would find each feature that is off, and these options outrank `[lints]`.
        let raises_cfgs = |flag: &str| flag.replace('-', "_").ends_with("unexpected_cfgs");
        for (platform, mut flags) in tables {
            if flags.iter().filter_map(Value::as_str).any(raises_cfgs) {
                flags.push("-Aunexpected_cfgs");
            }
            table(&mut config, &["target", &platform])["rustflags"] = value(flags);
        }
        self.add(RelPath::default().child(".cargo/config.toml"), toml_file(&config), &[]);
    }

    fn add_support(&mut self) {
        let (plan, folder) = (self.plan, generated("support"));
        for &(path, contents) in SUPPORT {
            let path = if path == "manifest.toml" { "Cargo.toml" } else { path };
            self.add(folder.child(path), OutputFile::new(contents, Ownership::Verbatim), &[]);
        }
        let is_download =
            |step: &Step| matches!(step, Step::Archive { .. } | Step::Download { .. });
        let downloads = plan.project.repositories.iter().any(|repository| {
            plan.repositories.contains_key(&repository.repo)
                && matches!(&repository.source, RepositorySource::Steps(steps) if steps.iter().any(is_download))
        });
        let is_large = plan.project.targets().any(is_large);
        let features = [("download", downloads), ("parallel", is_large)];
        let features =
            Array::from_iter(features.iter().filter(|(_, on)| *on).map(|(name, _)| *name));
        let mut support = InlineTable::from_iter([("path", folder.as_str())]);
        if !features.is_empty() {
            support.insert("features", features.into());
        }
        self.share("unbazel-support", &support);
        let project = &plan.project_crate;
        let source = [("package", project.name.as_str()), ("path", project.folder.as_str())];
        self.share("project", &InlineTable::from_iter(source));

        // Where all the Rust is glue, it needs no debugging. Equal profiles also let Cargo build a
        // library once for both the tools and the programs that use it.
        if !plan.project.targets().any(|target| matches!(target.kind, Kind::Rust(_))) {
            self.set_profile(&["dev"], "debug", false.into());
            self.set_profile(&["dev"], "incremental", false.into());
        }
    }
}

fn toml_file(document: &DocumentMut) -> OutputFile {
    OutputFile::new(document.to_string(), Ownership::Toml)
}
