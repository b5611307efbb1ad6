//! The files that a program finds beside itself when it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::Target;
use crate::record::{Record, list};
use crate::sandbox::Sandbox;
use crate::system::{
    create_folder, empty_folder, entries, files_below, make_executable, remove, symlink, text,
    update,
};

#[derive(Default)]
pub struct Runfiles<'a> {
    pub files: &'a [&'a str],
    /// A path from the root of the tree, and the file that appears there.
    pub symlinks: &'a [(&'a str, &'a str)],
    /// The targets whose runfiles are included.
    pub deps: &'a [&'a str],
}

/// A `py_binary` or a `py_test`.
#[derive(Default)]
pub struct Python<'a> {
    pub launcher: &'a str,
    /// The one file to run.
    pub main: &'a [&'a str],
    /// The folders of the runfiles tree that Python searches first.
    pub imports: &'a [&'a str],
    /// Whether folders of Python code get an empty `__init__.py` if they have none.
    pub create_init: bool,
}

impl Target {
    pub fn runfiles(&mut self, runfiles: Runfiles) {
        for file in runfiles.files {
            let path = self.locate(file);
            self.watch(Some(&path).filter(|path| path.is_dir()));
            self.record.add(list::RUNFILES, &self.runfiles_path(file), &text(&path));
            if file.starts_with("bazel-out/") {
                self.record.add(list::GENERATED_RUNFILES, without_root(file), &text(&path));
            }
        }
        for (path, file) in runfiles.symlinks {
            self.record.add(list::RUNFILES, path, &self.path(file));
        }
        self.record.extend(list::RUNFILES_DEPS, self.records_of(runfiles.deps));
    }

    /// Writes the script that starts a Python program.
    pub fn py_binary(&mut self, python: Python) {
        let path = self.program_path(python.launcher);
        let quote = |word: &str| shlex::try_quote(word).expect("a path has no NUL").into_owned();
        let imports = python.imports.iter().map(|folder| format!(":\"$tree\"/{}", quote(folder)));
        let script = include_str!("python.sh")
            .replace("__OWN_TREE__", &quote(&format!("{}.runfiles", text(&path))))
            .replace("__MAIN__", &quote(&self.runfiles_path(&python.main.concat())))
            .replace("__IMPORTS__", &imports.collect::<String>());
        update(&path, script);
        make_executable(&path);
        self.record.add(list::FILES, python.launcher, &text(&path));
        self.record.extend(list::PYTHON_INIT, python.create_init.then_some(""));
    }

    /// Lays out the runfiles beside the program, of which the list has one or none.
    pub fn executable(&mut self, program: &[&str]) {
        let [file] = *program else { return };
        let real = self.locate(file);
        // Windows starts only a program whose name says that it is one.
        let is_renamed = real.extension().is_some_and(|it| it == "exe") && !file.ends_with(".exe");
        let name = if is_renamed { format!("{file}.exe") } else { file.to_owned() };
        let path = self.program_path(&name);
        if is_renamed {
            self.record.add(list::RUNFILES, &self.runfiles_path(&name), &text(&real));
        }
        if real != path {
            remove(&path);
            symlink(&real, &path);
        }
        self.record.add(list::RUNFILES, &self.runfiles_path(file), &text(&real));
        if file.starts_with("bazel-out/") {
            self.record.add(list::GENERATED_RUNFILES, without_root(file), &text(&real));
        }
        if real.starts_with(self.output_tree()) {
            self.fill_output_tree();
        }
        self.record.add(list::PROGRAM, file, &text(&path));
        let tree = PathBuf::from(format!("{}.runfiles", text(&path)));
        self.lay_out(&tree);
        // A program that follows the links to itself must find the tree there too.
        if real != path && real.starts_with(self.folder()) {
            symlink(&tree, Path::new(&format!("{}.runfiles", text(&real))));
        }
    }

    /// Puts the generated runfiles around the program, where they lie in `bazel-bin`.
    fn fill_output_tree(&self) {
        fn remove_links(folder: &Path) {
            for entry in entries(folder) {
                if entry.is_symlink() {
                    remove(&entry);
                } else if entry.is_dir() {
                    remove_links(&entry);
                }
            }
        }
        let tree = self.output_tree();
        remove_links(&tree);
        let deps = Record::closure(self.record.values(list::RUNFILES_DEPS), list::RUNFILES_DEPS);
        let files =
            deps.iter().chain([&self.record]).flat_map(|it| it.items(list::GENERATED_RUNFILES));
        Sandbox::new(files).files().for_each(|(name, file)| symlink(file, &tree.join(name)));
    }

    pub(crate) fn lay_out(&self, tree: &Path) {
        let deps = Record::closure(self.record.values(list::RUNFILES_DEPS), list::RUNFILES_DEPS);
        let records = || deps.iter().rev().chain([&self.record]);
        let listed = records().flat_map(|record| record.items(list::RUNFILES));
        let files: BTreeMap<String, PathBuf> =
            listed.flat_map(|(name, file)| files_below(name, Path::new(file))).collect();
        empty_folder(tree);
        create_folder(&tree.join(self.project.workspace_name));
        files.iter().for_each(|(name, file)| symlink(file, &tree.join(name)));
        // Linked to files that stay untouched, so that the actions that read the tree do too.
        let (mapping, empty) = (self.folder().join("repo_mapping"), self.folder().join("empty"));
        update(&mapping, self.project.repo_mapping);
        update(&empty, "");
        symlink(&mapping, &tree.join("_repo_mapping"));
        if records().any(|record| record.has(list::PYTHON_INIT)) {
            let is_code = |name: &&String| {
                [".py", ".pyc", ".so", ".pyd"].iter().any(|end| name.ends_with(end))
            };
            let above =
                files.keys().filter(is_code).flat_map(|name| Path::new(name).ancestors().skip(1));
            for folder in BTreeSet::from_iter(above.filter(|folder| folder.parent().is_some())) {
                symlink(&empty, &tree.join(folder).join("__init__.py"));
            }
        }
    }

    /// The path in a runfiles tree of a file of the execution root.
    pub(crate) fn runfiles_path(&self, file: &str) -> String {
        let path = without_root(file);
        match path.strip_prefix("external/") {
            Some(in_repository) => in_repository.to_owned(),
            None => format!("{}/{path}", self.project.workspace_name),
        }
    }
}

/// The path that a file would have if it were a source.
pub(crate) fn without_root(file: &str) -> &str {
    file.strip_prefix("bazel-out/").and_then(|rest| rest.splitn(3, '/').nth(2)).unwrap_or(file)
}
