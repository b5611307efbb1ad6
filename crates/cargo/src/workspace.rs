//! The file set as it grows, the root manifest, and the support crate.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Array, DocumentMut, InlineTable, Value, value};
use unbazel_ir::{FileSet, Kind, OutputFile, Ownership, RelPath, RepositorySource, Step, Target};

use crate::conditions::cfg;
use crate::manifest::{Manifest, lines, table};
use crate::plan::{Plan, generated};

macro_rules! support_files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../support/", $path)))),*] };
}

const SUPPORT: &[(&str, &str)] = &support_files![
    "manifest.toml",
    "src/action.rs",
    "src/compile.rs",
    "src/crate_root.rs",
    "src/enter_test.c",
    "src/environment.rs",
    "src/fresh.rs",
    "src/glob.rs",
    "src/jobs.rs",
    "src/lib.rs",
    "src/link.rs",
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
    pub patches: BTreeMap<String, InlineTable>,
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

    pub fn finish(mut self) -> FileSet {
        if self.uses_support {
            self.add_support();
        }
        self.add_config();
        let workspace = table(&mut self.root, &["workspace"]);
        workspace["resolver"] = value("3");
        workspace["members"] = value(lines(&self.members));
        if self.members.contains(".") {
            workspace["default-members"] = value(lines(&self.members));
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

    fn add_config(&mut self) {
        let baseline = &self.plan.project.baseline;
        let (flags, variables) = (&baseline.rustc_flags, &baseline.rustc_env);
        if (flags.is_empty() && variables.is_empty()) || self.plan.crates.homes.is_empty() {
            return;
        }
        // Cargo joins the tables of all the targets that match, and then ignores `[build]`.
        let mut tables: BTreeMap<String, Array> = BTreeMap::new();
        for flag in flags {
            let platform = cfg(&flag.when).unwrap_or_else(|| "cfg(all())".to_owned());
            tables.entry(platform).or_default().push(&flag.value);
        }
        let mut config = DocumentMut::new();
        for (name, text) in variables {
            let entry = [("value", Value::from(text)), ("force", Value::from(true))];
            table(&mut config, &["env"])[name] = value(InlineTable::from_iter(entry));
        }
        for (platform, flags) in tables {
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
        let mut compiled = plan.project.targets().filter_map(|target| target.kind.cc());
        let is_large =
            compiled.any(|cc| cc.srcs.len() >= PARALLEL_SOURCES || !cc.src_globs.is_empty());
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
        // The layout of generated Rust cannot follow the `rustfmt.toml` of every project.
        let config = "# The Rust below this folder is generated.\ndisable_all_formatting = true\n";
        self.add(generated("rustfmt.toml"), OutputFile::new(config, Ownership::Verbatim), &[]);
    }
}

fn toml_file(document: &DocumentMut) -> OutputFile {
    OutputFile::new(document.to_string(), Ownership::Toml)
}
