//! Queries for the commands that explain a workspace. A conversion does not use them.

use std::collections::HashMap;

use unbazel_dialect as dialect;
use unbazel_dialect::FileKind;
use unbazel_ir::{Label, Repo};
use unbazel_loading::Package;

use crate::workspace::Workspace;

impl Workspace {
    /// Whether unbazel has its own version of a repository. It fetches nothing.
    pub fn is_built_in(&self, repo: &Repo) -> bool {
        unbazel_loading::preludes::find(repo.name()).is_some()
    }

    /// Each word of `.bazelrc` with the name that its line begins with, such as `test:ci`.
    pub fn bazelrc_words(&self) -> Vec<(&str, &str)> {
        self.loader.bazelrc.words().collect()
    }
}

/// The rules that unbazel implements itself, and not in the Starlark of a prelude.
pub fn native_rules() -> impl Iterator<Item = &'static str> {
    crate::workspace::ENVIRONMENT.rules().iter().map(|class| class.name())
}

/// Finds the files that a package is read from. Loading does not keep track of this, since it is
/// asked only about packages that have drifted.
pub struct LoadGraph<'a> {
    workspace: &'a Workspace,
    loads: HashMap<Label, Vec<Label>>,
}

impl<'a> LoadGraph<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, loads: HashMap::new() }
    }

    /// The BUILD file, then the .bzl files of the same repository that it loads, nearest first.
    pub fn files_of(&mut self, package: &Package) -> Vec<Label> {
        let workspace = self.workspace;
        let mut files = indexmap::IndexSet::from([package.id.label(package.build_file)]);
        let mut next = 0;
        while let Some(file) = files.get_index(next).cloned() {
            let kind = if next == 0 { FileKind::Build } else { FileKind::Bzl };
            let read =
                |file: &Label| workspace.run(|| loads(workspace, file, kind)).unwrap_or_default();
            files.extend(self.loads.entry(file).or_insert_with_key(read).iter().cloned());
            next += 1;
        }
        files.into_iter().collect()
    }
}

fn loads(workspace: &Workspace, file: &Label, kind: FileKind) -> Option<Vec<Label>> {
    let bytes = workspace.loader.repo_files(file.repo()).ok()?.read(&file.path()).ok()?;
    let ast = dialect::parse(&file.path(), &bytes, kind).ok()?.ast;
    let label = |text| workspace.label(&dialect::from_starlark(text), &file.package).ok();
    let labels = ast.loads().into_iter().filter_map(|load| label(load.module_id));
    Some(labels.filter(|label| label.repo() == file.repo()).collect())
}
