//! The target that a build script builds, and how it finds the files of others.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::record::{FOLDER, Record, list};
use crate::system::{OrFail, cargo_variable, create_folder, text, user_variable};
use crate::{DefaultOptions, Setting};

/// What all the targets of a workspace share.
pub struct Project {
    /// The relative path from the Cargo workspace to the Bazel one.
    pub sources: &'static str,
    /// The main repository's folder in a runfiles tree.
    pub workspace_name: &'static str,
    /// The `_repo_mapping` file of a runfiles tree.
    pub repo_mapping: &'static str,
    pub cxx_standard: u8,
    /// The variable that asks for `manual` targets too.
    pub manual_variable: &'static str,
    /// The variable that names a folder of archives, to be used in place of downloads.
    pub distdir_variable: &'static str,
    /// Every setting, by Bazel's name for it.
    pub settings: &'static [(&'static str, &'static Setting)],
    /// `CC` and `CXX`, where the workspace names a compiler.
    pub compilers: fn() -> Vec<(&'static str, &'static str)>,
    pub baseline: fn() -> Baseline,
    /// They apply unless the workspace has a C++ toolchain of its own.
    pub default_options: fn() -> DefaultOptions,
}

/// What `.bazelrc` gave every target. The user's own options follow these.
#[derive(Default)]
pub struct Baseline {
    /// Whether the workspace has a C++ toolchain, which states the options of each compilation mode.
    pub own_toolchain: bool,
    pub lacks_cxx_standard: bool,
    /// The toolchain's options for C, C++ and assembly.
    pub toolchain: [Vec<&'static str>; 3],
    /// The sources that the toolchain's options name.
    pub toolchain_files: Vec<&'static str>,
    pub copts: Vec<&'static str>,
    pub conlyopts: Vec<&'static str>,
    pub cxxopts: Vec<&'static str>,
    pub linkopts: Vec<&'static str>,
    pub action_env: Vec<&'static str>,
    pub test_args: Vec<&'static str>,
    pub test_env: Vec<&'static str>,
}

impl Project {
    /// Whether the user asks for the targets that a plain build leaves out.
    pub fn manual(&self) -> bool {
        user_variable(self.manual_variable).is_some_and(|value| !matches!(&*value, "" | "0"))
    }

    pub(crate) fn toolchain_options(&self) -> DefaultOptions {
        if (self.baseline)().own_toolchain {
            let [compile_first, compile_last, link] = Default::default();
            return DefaultOptions { compile_first, compile_last, link };
        }
        (self.default_options)()
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|(found, _)| *found == name).map(|(_, setting)| *setting)
    }

    /// `fastbuild`, `dbg` or `opt`. Unless the user chooses one, `--release` means `opt`.
    pub fn compilation_mode(&self) -> String {
        let setting = self.setting("--compilation_mode");
        if setting.and_then(Setting::choice).is_none() && cargo_variable("PROFILE") == "release" {
            return "opt".to_owned();
        }
        setting.and_then(|setting| setting.items().pop()).unwrap_or_else(|| "fastbuild".to_owned())
    }
}

pub struct Target {
    pub(crate) project: &'static Project,
    pub(crate) label: String,
    pub(crate) record: Record,
    /// The root of the Cargo workspace.
    pub(crate) workspace: PathBuf,
    sources: PathBuf,
    deps: BTreeMap<String, Record>,
    /// Programs that were built for this machine, which may not be the one being built for.
    pub(crate) tools: BTreeMap<String, Record>,
}

impl Target {
    pub fn new(project: &'static Project, label: &str) -> Self {
        let package = PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"));
        let support = Path::new("unbazel-crates/support/Cargo.toml");
        let workspace = package.ancestors().find(|folder| folder.join(support).is_file());
        let workspace = workspace.ok_or("it is in no folder above").or_fail("find", support);
        // Records hold absolute paths, so they must be written again when the workspace moves.
        println!("cargo::rerun-if-changed={}", workspace.join(support).display());
        println!("cargo::rustc-check-cfg=cfg(shard, values(any()))");
        let is_record = |name: &str| name.starts_with("DEP_") && name.ends_with("_UNBAZEL_RECORD");
        let deps = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_record));
        let deps = Vec::from_iter(deps.map(|(_, folder)| PathBuf::from(folder)));
        Self::at(project, label, workspace, Path::new(&cargo_variable("OUT_DIR")), &deps)
    }

    /// A target that is built below `out`, given the folders of the records of its dependencies.
    pub(crate) fn at(
        project: &'static Project,
        label: &str,
        workspace: &Path,
        out: &Path,
        deps: &[PathBuf],
    ) -> Self {
        crate::toolchain::COMPILERS.get_or_init(project.compilers);
        let sources = workspace.join(project.sources);
        create_folder(&out.join(FOLDER));
        let mut record = Record::new(out.canonicalize().or_fail("find", out).join(FOLDER));
        record.extend(list::LABEL, [label]);
        Self {
            project,
            label: label.to_owned(),
            record,
            workspace: workspace.to_owned(),
            sources: sources.canonicalize().or_fail("find", &sources),
            deps: deps.iter().map(|folder| labelled(folder)).collect(),
            tools: BTreeMap::new(),
        }
    }

    pub(crate) fn has_dep(&self, label: &str) -> bool {
        self.deps.contains_key(label)
    }

    /// Scripts run on any machine, so it does not matter which one they were made for.
    pub(crate) fn use_deps_as_tools(&mut self) {
        let programs = self.deps.values().filter(|record| record.has(list::PROGRAM));
        self.tools.extend(programs.map(|record| labelled(&record.folder)));
    }

    /// Makes build dependencies available as tools, given the `OUT_DIR` of each.
    pub fn tools(&mut self, folders: &[&str]) {
        self.tools.extend(folders.iter().map(|folder| labelled(&Path::new(folder).join(FOLDER))));
    }

    /// Hands what was built to the dependents. A target that is not built here hands them nothing.
    pub fn finish(self) {
        self.record.save();
        if env::var_os("CARGO_MANIFEST_LINKS").is_some() {
            println!("cargo::metadata=unbazel_record={}", self.folder().display());
        }
    }

    /// Has Cargo show a line to whoever builds the target.
    pub fn warn(&self, message: &str) {
        println!("cargo::warning={}", message.replace('\n', " "));
    }

    /// Fails the build of a crate that would otherwise be compiled without what it lacks here.
    pub fn stop(&self) {
        panic!("{} cannot be built in this configuration", self.label);
    }

    /// Where a file of the execution root really is.
    pub fn path(&self, file: &str) -> String {
        text(&self.locate(file))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.record.folder
    }

    pub(crate) fn locate(&self, file: &str) -> PathBuf {
        let records =
            || [&self.record].into_iter().chain(self.deps.values()).chain(self.tools.values());
        if file.starts_with("bazel-out/") || file.starts_with("external/") {
            for folder in Path::new(file).ancestors().filter_map(Path::to_str) {
                if let Some(found) = records().find_map(|record| record.get(list::FILES, folder)) {
                    return PathBuf::from(format!("{found}{}", &file[folder.len()..]));
                }
            }
        }
        assert!(
            !file.starts_with("bazel-out/"),
            "{} needs {file}, which was not built",
            self.label
        );
        self.sources.join(file)
    }

    /// The folders of the records of these dependencies.
    pub(crate) fn records_of(&self, labels: &[&str]) -> Vec<String> {
        let folder = |label: &&str| match self.deps.get(*label) {
            Some(record) => text(&record.folder),
            None => panic!("{} needs {label}, which is not in its Cargo.toml", self.label),
        };
        labels.iter().map(folder).collect()
    }

    /// One of Bazel's repeated options: what `.bazelrc` gave it, then what the user did.
    pub(crate) fn option(&self, name: &str, baseline: &[&str]) -> Vec<String> {
        let added = self.project.setting(name).map(Setting::items).unwrap_or_default();
        baseline.iter().map(|&item| item.to_owned()).chain(added).collect()
    }

    /// The folder of the profile being built, such as `target/debug`.
    pub(crate) fn profile_folder(&self) -> &Path {
        let build = self.folder().ancestors().skip(3).find(|folder| folder.ends_with("build"));
        build.and_then(Path::parent).unwrap_or(self.folder())
    }

    /// Has the script run again when one of these files changes. Generated files are left out,
    /// since Cargo follows the dependency that makes them.
    pub(crate) fn watch(&self, files: impl IntoIterator<Item = impl AsRef<Path>>) {
        let profile = self.profile_folder();
        let built = profile.ancestors().take(3).find(|folder| folder.join("CACHEDIR.TAG").exists());
        for file in files.into_iter().filter_map(|file| file.as_ref().canonicalize().ok()) {
            if !file.starts_with(built.unwrap_or(profile)) {
                println!("cargo::rerun-if-changed={}", file.display());
            }
        }
    }
}

fn labelled(folder: &Path) -> (String, Record) {
    let record = Record::load(folder);
    (record.values(list::LABEL).collect(), record)
}
