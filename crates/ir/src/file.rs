//! Files, and where they lie in the execution root.
//!
//! Bazel runs commands in a folder that it calls the execution root. That has
//! `pkg/x` and `external/REPO/pkg/x` for sources, and the same below `bazel-out/VARIANT/bin`
//! for generated files.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use crate::{RelPath, Repo, TargetId, Variant};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    Source,
    Bin(Variant),
}

impl Root {
    /// Its path in the execution root.
    pub fn path(&self) -> RelPath {
        match self {
            Self::Source => RelPath::default(),
            Self::Bin(variant) if variant.is_default() => {
                static BIN: LazyLock<RelPath> =
                    LazyLock::new(|| RelPath::default().child("bazel-out/default/bin"));
                BIN.clone()
            }
            Self::Bin(variant) => {
                RelPath::default().child(&["bazel-out/", variant.name(), "/bin"].concat())
            }
        }
    }
}

/// A file or folder of a repository, or of its generated counterpart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExecPath {
    pub root: Root,
    pub repo: Repo,
    pub path: RelPath,
}

impl ExecPath {
    pub fn source(repo: Repo, path: RelPath) -> Self {
        Self { root: Root::Source, repo, path }
    }

    /// Another path below the same root.
    pub fn with_path(&self, path: RelPath) -> Self {
        Self { path, ..self.clone() }
    }

    /// The folder of its repository's sources or generated files, whichever it lies in.
    pub fn root_folder(&self) -> Self {
        self.with_path(RelPath::default())
    }

    /// The folder that holds it. That of a root is the root itself.
    pub fn folder(&self) -> Self {
        self.with_path(self.path.parent().unwrap_or_default())
    }

    /// Its path in the execution root, as `$(execpath)` gives it.
    pub fn exec_path(&self) -> RelPath {
        if self.repo.is_main() && self.root == Root::Source {
            return self.path.clone();
        }
        RelPath::default().child(&self.exec_text())
    }

    /// [`ExecPath::exec_path`] as a string. Unlike a [`RelPath`], it is not interned for good.
    pub fn exec_text(&self) -> String {
        let root = self.root.path();
        let external = if self.repo.is_main() { "" } else { "external" };
        let parts = [&root, external, self.repo.canonical(), &self.path];
        let mut text = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            if !text.is_empty() {
                text.push('/');
            }
            text.push_str(part);
        }
        text
    }

    /// Its path from the main repository's runfiles folder, as `$(rootpath)` gives it.
    pub fn short_path(&self) -> String {
        if self.repo.is_main() {
            self.path.to_string()
        } else {
            format!("../{}/{}", self.repo.canonical(), self.path)
        }
    }

    /// Its path in a runfiles tree, as `$(rlocationpath)` gives it.
    pub fn runfiles_path(&self, workspace_name: &str) -> RelPath {
        let repo = if self.repo.is_main() { workspace_name } else { self.repo.canonical() };
        RelPath::default().child(repo).child(&self.path)
    }
}

impl fmt::Debug for ExecPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exec_path().fmt(f)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    pub location: ExecPath,
    /// The target that makes it: by an action, or as its own program or archive. `None` for a
    /// source.
    pub owner: Option<TargetId>,
    /// A folder that an action fills, from `declare_directory`.
    pub is_directory: bool,
}

impl File {
    pub fn source(repo: Repo, path: RelPath) -> Self {
        Self { location: ExecPath::source(repo, path), owner: None, is_directory: false }
    }

    /// The output `name` of `owner`, in its package.
    pub fn generated(owner: &TargetId, name: &str) -> Self {
        let package = &owner.label.package;
        let root = Root::Bin(owner.variant.clone());
        let location =
            ExecPath { root, repo: package.repo.clone(), path: package.path.child(name) };
        Self { location, owner: Some(owner.clone()), is_directory: false }
    }

    pub fn exec_path(&self) -> RelPath {
        self.location.exec_path()
    }

    pub fn exec_text(&self) -> String {
        self.location.exec_text()
    }

    pub fn extension(&self) -> &str {
        self.location.path.extension()
    }
}

/// The archive that Bazel makes of the sources of a library.
pub fn archive_file(library: &TargetId) -> File {
    let name = library.label.name.as_str();
    let (folder, stem) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
    File::generated(library, &[folder, "lib", stem, ".a"].concat())
}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.location.hash(state);
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}
