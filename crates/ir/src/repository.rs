//! Where the generated build gets each repository's files.

use std::collections::BTreeMap;

use crate::{ExecPath, RelPath, Repo, Setting};

impl Setting {
    /// Whether an installed library takes the place of a repository. Where a project has this
    /// setting and it is true, no file of the repository is read.
    pub fn system_library(repo: &Repo) -> Self {
        Self::Option(format!("system_{}", repo.name()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub repo: Repo,
    pub source: RepositorySource,
    /// The repository mapping, for the `_repo_mapping` of runfiles. It is empty under WORKSPACE.
    pub mapping: BTreeMap<String, Repo>,
    /// Whether its files are unbazel's own, so that no folder of the builder's could take their place.
    pub is_prelude: bool,
}

impl Repository {
    /// One of the workspace's, with no mapping.
    pub fn new(repo: Repo, source: RepositorySource) -> Self {
        Self { repo, source, mapping: BTreeMap::new(), is_prelude: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RepositorySource {
    /// A folder, as a path from the workspace root that may begin with `..`. The main repository is
    /// `.`; for any other, the user of the generated build can name another folder.
    Local(String),
    /// Made by these steps, in order, starting from an empty folder.
    Steps(Vec<Step>),
    /// Known only through mappings, or an overlay whose archive is unknown. If the build needs
    /// any of its files, its user must name a folder.
    Absent,
}

/// How a repository's own CMake build is added to ours, in place of a converted one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subproject {
    /// A folder, or the one step that fetches an unpatched release.
    pub source: RepositorySource,
    /// The values that its build needs in order to be a good part of another.
    pub variables: BTreeMap<String, String>,
    /// The option that has it install itself.
    pub install_option: Option<String>,
    /// The subprojects whose targets it links, which must be added first.
    pub needs: Vec<Repo>,
}

/// One step of making a repository. Paths are relative to the repository. Steps that only serve
/// Bazel, such as writing BUILD files, are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Downloads `file_name` from the first address that works, and unpacks it over `into`.
    Archive {
        urls: Vec<String>,
        checksum: Checksum,
        file_name: String,
        strip_prefix: RelPath,
        into: RelPath,
    },
    Download {
        urls: Vec<String>,
        checksum: Checksum,
        path: RelPath,
        executable: bool,
    },
    /// Checks out a commit, and keeps what is below `strip_prefix`.
    Git {
        remote: String,
        commit: String,
        strip_prefix: RelPath,
        submodules: bool,
    },
    /// Applies a unified diff in `folder`, as `patch -pSTRIP` does.
    Patch {
        diff: Contents,
        strip: usize,
        folder: RelPath,
    },
    Write {
        path: RelPath,
        content: Vec<u8>,
        executable: bool,
    },
    /// Links to a source file or folder of this repository, or of one listed before it.
    Link {
        path: RelPath,
        target: ExecPath,
    },
    /// Removes a file or a folder, if it is there.
    Delete {
        path: RelPath,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A source file of the main repository.
    File(RelPath),
    Inline(Vec<u8>),
}

/// The SHA-256 digest of a download, in lower-case hex, whichever digest the workspace gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum(pub String);
