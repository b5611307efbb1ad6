//! What a target's build script leaves for its dependents, and for its own tests and launcher.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::system::{read_text, write};

/// The folder of `OUT_DIR` that is ours. The rest is left to a `cargo_build_script`.
pub const FOLDER: &str = "bazel";

/// The lists of a record. Each item is a name and a value, of which some lists use only one.
pub mod list {
    pub const LABEL: &str = "label";
    /// A generated file or a repository's folder, and where it is.
    pub const FILES: &str = "files";
    /// What a compiler must find in the execution root to use the library, and where it is.
    pub const HEADERS: &str = "headers";
    pub const DEFINES: &str = "defines";
    /// An option, such as `-isystem`, and its folder.
    pub const INCLUDES: &str = "includes";
    /// Compiler options from pkg-config.
    pub const CFLAGS: &str = "cflags";
    /// A way of linking, and the file.
    pub const LIBRARIES: &str = "libraries";
    /// The objects of a library, and the options with which they become a shared object.
    pub const OBJECTS: &str = "objects";
    pub const OBJECT_LINKOPTS: &str = "object_linkopts";
    pub const LINKOPTS: &str = "linkopts";
    pub const LINKER_INPUTS: &str = "linker_inputs";
    /// Not empty if a program that links it needs the C++ runtime.
    pub const CXX: &str = "cxx";
    /// The folders of the libraries whose headers its dependents see.
    pub const COMPILE_DEPS: &str = "compile_deps";
    pub const LINK_DEPS: &str = "link_deps";
    /// A path in the runfiles tree, and where the file is.
    pub const RUNFILES: &str = "runfiles";
    /// A generated file among the runfiles, by its path in `bazel-bin`, and where it is.
    pub const GENERATED_RUNFILES: &str = "generated_runfiles";
    pub const RUNFILES_DEPS: &str = "runfiles_deps";
    /// Not empty if a runfiles tree that holds it needs `__init__.py` files.
    pub const PYTHON_INIT: &str = "python_init";
    /// The program's path in the execution root, and a path that has its runfiles beside it.
    pub const PROGRAM: &str = "program";
    /// The properties of a test, by name.
    pub const TEST: &str = "test";
    pub const TEST_ARGS: &str = "test_args";
    pub const TEST_ENV: &str = "test_env";
}

#[derive(Default)]
pub struct Record {
    pub folder: PathBuf,
    lists: BTreeMap<String, Vec<(String, String)>>,
}

impl Record {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, lists: BTreeMap::new() }
    }

    pub fn load(folder: &Path) -> Self {
        let mut record = Self::new(folder.to_owned());
        let contents = read_text(&folder.join("record"));
        let fields: Vec<&str> = contents.split('\0').collect();
        for item in fields.chunks_exact(3) {
            record.add(item[0], item[1], item[2]);
        }
        record
    }

    pub fn save(&self) {
        let mut contents = String::new();
        for (list, items) in &self.lists {
            contents.extend(items.iter().map(|(name, value)| format!("{list}\0{name}\0{value}\0")));
        }
        write(&self.folder.join("record"), contents);
    }

    pub fn add(&mut self, list: &str, name: &str, value: &str) {
        self.lists.entry(list.to_owned()).or_default().push((name.to_owned(), value.to_owned()));
    }

    pub fn extend(&mut self, list: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        values.into_iter().for_each(|value| self.add(list, "", value.as_ref()));
    }

    pub fn items(&self, list: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> + use<'_> {
        let items = self.lists.get(list).into_iter().flatten();
        items.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn values(&self, list: &str) -> impl DoubleEndedIterator<Item = &str> + use<'_> {
        self.items(list).map(|(_, value)| value)
    }

    pub fn get(&self, list: &str, name: &str) -> Option<&str> {
        self.items(list).find(|item| item.0 == name).map(|(_, value)| value)
    }

    pub fn has(&self, list: &str) -> bool {
        self.lists.contains_key(list)
    }

    /// The records at `folders` and all that they reach through `edges`, each once, and each before
    /// all that it depends on. Otherwise the order is the written one.
    pub fn closure<'a>(
        folders: impl DoubleEndedIterator<Item = &'a str>,
        edges: &str,
    ) -> Vec<Self> {
        fn visit(folder: &str, edges: &str, seen: &mut BTreeSet<String>, done: &mut Vec<Record>) {
            if seen.insert(folder.to_owned()) {
                let record = Record::load(Path::new(folder));
                record.values(edges).rev().for_each(|next| visit(next, edges, seen, done));
                done.push(record);
            }
        }
        let (mut seen, mut done) = (BTreeSet::new(), Vec::new());
        folders.rev().for_each(|folder| visit(folder, edges, &mut seen, &mut done));
        done.reverse();
        done
    }

    /// Like [`Record::closure`], but each record comes where it is first reached, as Bazel orders
    /// include paths.
    pub fn preorder<'a>(
        folders: impl DoubleEndedIterator<Item = &'a str>,
        edges: &str,
    ) -> Vec<Self> {
        let mut pending: Vec<String> = folders.rev().map(str::to_owned).collect();
        let (mut seen, mut done) = (BTreeSet::new(), Vec::new());
        while let Some(folder) = pending.pop() {
            if seen.insert(folder.clone()) {
                let record = Self::load(Path::new(&folder));
                pending.extend(record.values(edges).rev().map(str::to_owned));
                done.push(record);
            }
        }
        done
    }

    /// The same `records`, each after all that it depends on, as Bazel orders defines.
    pub fn postorder<'a>(folders: &[String], records: &'a [Self], edges: &str) -> Vec<&'a Self> {
        type Left<'a> = BTreeMap<&'a Path, &'a Record>;
        fn visit<'a>(folder: &str, edges: &str, left: &mut Left<'a>, done: &mut Vec<&'a Record>) {
            if let Some(record) = left.remove(Path::new(folder)) {
                record.values(edges).for_each(|next| visit(next, edges, left, done));
                done.push(record);
            }
        }
        let mut left = records.iter().map(|record| (record.folder.as_path(), record)).collect();
        let mut done = Vec::new();
        folders.iter().for_each(|folder| visit(folder, edges, &mut left, &mut done));
        done
    }
}
