//! Small workspaces on disk, opened as a conversion would open them.

mod literal_files;
mod modules;
mod rules;
mod workspace_file;

use std::fs;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;
use unbazel_dialect::Problem;
use unbazel_fetch::Digest;
use unbazel_ir::{Contents, PackageId, RelPath, Repo, RepoName, RepositorySource, Span, Step};
use unbazel_options::{MappedTo, Options};

use crate::workspace::Workspace;

const HTTP: &str =
    r#"load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive", "http_file")"#;

struct Scratch {
    guard: Arc<TempDir>,
    root: Utf8PathBuf,
}

impl Scratch {
    /// Files named `@…` are members of the one archive, whose arguments `ARCHIVE` stands for.
    fn new(files: &[(&str, &str)]) -> Self {
        let guard = TempDir::new().unwrap();
        let root = Utf8Path::from_path(guard.path()).unwrap().join("main");
        let scratch = Self { root, guard: Arc::new(guard) };
        let mut archive = tar::Builder::new(Vec::new());
        for (name, text) in files {
            let Some(name) = name.strip_prefix('@') else { continue };
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, name, text.as_bytes()).unwrap();
        }
        let archive = archive.into_inner().unwrap();
        let url = format!("file://{}", scratch.write("../a.tar", &archive));
        let integrity = Digest::of(&archive).integrity();
        for (name, text) in files.iter().filter(|(name, _)| !name.starts_with('@')) {
            let text =
                text.replace("ARCHIVE", &format!("urls = ['{url}'], integrity = '{integrity}'"));
            scratch.write(name, text.replace("URL", &format!("'{url}'")).replace("HTTP", HTTP));
        }
        scratch
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = match name.strip_prefix("../") {
            Some(beside) => self.root.with_file_name(beside),
            None => self.root.join(name),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn try_open(&self, change: impl FnOnce(&mut Options)) -> Result<Opened, String> {
        let mut options = Options::new(self.root.clone());
        options.offline = true;
        change(&mut options);
        Workspace::open(options)
            .map(|workspace| Opened { workspace, _guard: self.guard.clone() })
            .map_err(|errors| errors[0].to_string())
    }

    fn open(&self) -> Opened {
        self.try_open(|_| {}).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Opens it with `"@repo" = "choice"` among the mappings.
    fn choose(&self, repo: &str, choice: &str) -> Opened {
        let choice = MappedTo::Word(choice.to_owned());
        self.try_open(|options| options.mappings.add(repo, choice, Span::default()).unwrap())
            .unwrap()
    }

    fn error(&self) -> String {
        self.try_open(|_| {}).err().expect("the workspace should be refused")
    }
}

struct Opened {
    workspace: Workspace,
    _guard: Arc<TempDir>,
}

impl Opened {
    /// Follows apparent names from the main repository, fetching each on the way: `a/b` is what
    /// `@a` calls `@b`.
    fn repo(&self, names: &str) -> Repo {
        names.split('/').fold(Repo::MAIN, |from, name| {
            let _ = self.workspace.run(|| self.workspace.loader.repo_files(&from));
            self.workspace.loader.repositories.resolve(&from, RepoName::Apparent(name))
        })
    }

    /// The text of a file, or what kind of problem there is and its message.
    fn read(&self, names: &str, file: &str) -> String {
        let (workspace, repo) = (&self.workspace, self.repo(names));
        let read = || Ok(workspace.loader.repo_files(&repo)?.read(&RelPath::new(file).unwrap())?);
        match workspace.run(read) {
            Ok(bytes) => String::from_utf8(bytes).unwrap(),
            Err(Problem::Gap(gap)) => format!("gap: {gap}"),
            Err(Problem::Error(error)) => format!("error: {error}"),
        }
    }

    fn label(&self, text: &str) -> String {
        self.workspace.label(text, &PackageId::default()).unwrap().to_string()
    }

    /// Where the generated build gets the repository, a line for each step.
    fn steps(&self, names: &str) -> Vec<String> {
        let repo = self.repo(names);
        self.workspace.run(|| self.workspace.loader.repo_files(&repo)).map(drop).unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let line = |step: &Step| match step {
            Step::Archive { file_name, strip_prefix, into, .. } => {
                format!("unpack {file_name}/{strip_prefix} into /{into}")
            }
            Step::Download { path, .. } => format!("download {path}"),
            Step::Git { strip_prefix, .. } => format!("check out /{strip_prefix}"),
            Step::Patch { diff: Contents::File(path), .. } => format!("patch with {path}"),
            Step::Patch { diff: Contents::Inline(diff), .. } => format!("patch: {}", text(diff)),
            Step::Write { path, content, .. } => format!("write {path}: {}", text(content)),
            Step::Link { path, target } => format!("link {path} to {target:?}"),
            Step::Delete { path } => format!("delete {path}"),
        };
        match self.workspace.loader.repositories.describe(&repo).source {
            RepositorySource::Local(path) => vec![format!("folder {path}")],
            RepositorySource::Steps(steps) => steps.iter().map(line).collect(),
            RepositorySource::Absent => vec!["absent".to_owned()],
        }
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}
