//! The crate through its interface, on real folders.

mod destinations;
mod manifests;
mod marked;
mod moves;
mod ownership;
mod properties;
mod salvage;

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{Diagnostic, FileSet, OutputFile, Ownership, PackageId, RelPath, Repo};
use unbazel_sync::{Choices, Output, Outside, Plan};

/// A file's kind follows from its name, and its package is its folder.
fn file_set(files: &[(&str, &str)]) -> FileSet {
    let entry = |(path, text): &(&str, &str)| {
        let path = RelPath::new(path).unwrap();
        let ownership = match path.extension() {
            "toml" => Ownership::Toml,
            "txt" | "sh" => Ownership::Marked("#"),
            "rs" => Ownership::Marked("//"),
            _ => Ownership::Verbatim,
        };
        let package = path.parent().map(|path| PackageId { repo: Repo::MAIN, path });
        let executable = path.extension() == "sh";
        (path, OutputFile { package, executable, ..OutputFile::new(*text, ownership) })
    };
    files.iter().map(entry).collect()
}

struct Workspace {
    root: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Workspace {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path())
            .unwrap()
            .canonicalize_utf8()
            .unwrap()
            .join("workspace");
        fs::create_dir(&root).unwrap();
        Self { root, _folder: folder }
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let workspace = Self::new();
        workspace.sync(files);
        workspace
    }

    fn plan_in(
        &self,
        folder: &str,
        files: &[(&str, &str)],
        force: bool,
    ) -> Result<Plan, Vec<Diagnostic>> {
        self.plan_with(
            folder,
            files,
            &Choices { force, outside: Outside::Nothing, is_repeat: true },
        )
    }

    fn plan_with(
        &self,
        folder: &str,
        files: &[(&str, &str)],
        choices: &Choices,
    ) -> Result<Plan, Vec<Diagnostic>> {
        let mut files = file_set(files);
        if folder.starts_with("../") {
            files.extend([unbazel_sync::owner_note("../workspace")]);
        }
        let output = Output {
            back_end: "test",
            folder: self.root.join(folder),
            files: &files,
            is_fixed: |_, _| false,
        };
        unbazel_sync::plan(&self.root, &[output], choices)
    }

    fn plan(&self, files: &[(&str, &str)]) -> Result<Plan, Vec<Diagnostic>> {
        self.plan_in("", files, false)
    }

    /// Returns the paths of the output that changed, having checked that a second run would change none.
    fn sync(&self, files: &[(&str, &str)]) -> Vec<String> {
        let plan = self.plan(files).unwrap();
        let changed = plan
            .changes()
            .iter()
            .filter(|it| it.back_end.is_some())
            .map(|it| it.path.clone())
            .collect();
        plan.apply().unwrap();
        assert_eq!(self.plan(files).unwrap().changes(), []);
        changed
    }

    fn force(&self, files: &[(&str, &str)]) {
        self.plan_in("", files, true).unwrap().apply().unwrap();
        assert_eq!(self.plan(files).unwrap().changes(), []);
    }

    /// The message with which even `--force` refuses.
    fn refusal(&self, files: &[(&str, &str)]) -> String {
        self.plan_in("", files, true).unwrap_err().remove(0).message
    }

    fn conflict(&self, files: &[(&str, &str)]) -> Diagnostic {
        self.plan(files).unwrap_err().remove(0)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    fn replace(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{path} has no {old}");
        self.write(path, &self.read(path).replace(old, new));
    }

    /// Every file with its text, and every folder.
    fn tree(&self) -> BTreeMap<String, Option<String>> {
        let mut tree = BTreeMap::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir_utf8().unwrap() {
                let path = entry.unwrap().into_path();
                let name = path.strip_prefix(&self.root).unwrap().to_string();
                tree.insert(name, fs::read_to_string(&path).ok());
                folders.extend(path.is_dir().then_some(path));
            }
        }
        tree
    }
}
