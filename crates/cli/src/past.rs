//! The workspace as it was at a git revision, laid out in a temporary folder and converted there.

use std::collections::BTreeSet;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;
use unbazel_ir::{Code, Diagnostic, RepositorySource};
use unbazel_sync::{cache_folder, normalized, relative_path};

use crate::config::Config;
use crate::exit::{Failure, io_error};
use crate::git::{self, Entry, EntryKind};
use crate::paths::{existing_folder, resolve, workspace_around};
use crate::pipeline::Analysis;

pub struct Past {
    root: Utf8PathBuf,
    /// The copy of the whole git repository, which the workspace may be a folder of.
    top: Utf8PathBuf,
    _folder: TempDir,
}

impl Past {
    pub fn lay_out(root: &Utf8Path, revision: &str) -> Result<Self, Diagnostic> {
        let failed = |error| io_error(format_args!("read the revision {revision}"), &error);
        let above = git::run(root, ["rev-parse", "--show-cdup"]).map_err(failed)?;
        let real_top = resolve(root, above.trim().as_ref());
        let words =
            ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let commit = git::run(root, words).map_err(|_| {
            Diagnostic::error(Code::InvalidFlag, format!("git knows no commit '{revision}'"))
                .with_help("in a shallow clone, fetch it first".to_owned())
        })?;

        let folder = tempfile::Builder::new().prefix("unbazel-").tempdir().map_err(failed)?;
        let parent = existing_folder(folder.path().to_string_lossy().as_ref().into())?;
        let top = parent.join(real_top.file_name().unwrap_or("top"));
        let copy = resolve(&top, relative_path(&real_top, root).as_ref());
        let past = Self { root: copy, top, _folder: folder };
        let mut links = Vec::new();
        export(&real_top, commit.trim(), &past.top, &mut links).map_err(failed)?;
        share(&cache_folder(root).join("downloads"), &cache_folder(&past.root).join("downloads"))
            .map_err(failed)?;
        // A path such as `../googletest` leads out of the repository, to what is there today.
        let neighbours = real_top.parent().and_then(|it| it.read_dir_utf8().ok());
        for entry in neighbours.into_iter().flatten().flatten() {
            if entry.path().is_dir() && entry.path() != real_top {
                let _ = link(entry.path(), &parent.join(entry.file_name()));
            }
        }
        // Links come last, and each lies in a real folder, so that nothing is written through one.
        for (path, target) in links {
            if path.parent().is_some_and(|folder| resolve(&past.top, folder) == folder) {
                link(&target, &path).map_err(failed)?;
            }
        }
        Ok(past)
    }

    /// Analyses the revision with its own `unbazel.toml`, or else with that of `now`. `None` if it
    /// had no workspace yet.
    pub fn analyze(&self, now: &Analysis) -> Result<Option<Analysis>, Failure> {
        if workspace_around(&self.root) != Some(&*self.root) {
            return Ok(None);
        }
        let own = Config::read_for_any_version(&self.root)?;
        let mut config = if own.exists() { own } else { now.config.clone() };
        // The files are compared as they would lie today.
        config.outputs.clone_from(&now.config.outputs);
        let overrides = config.module_overrides.values_mut();
        for path in overrides.chain(config.repository_overrides.values_mut()) {
            if !self.root.join(&*path).exists() {
                *path = resolve(&now.root, path.as_str().into()).into_string();
            }
        }
        config
            .distdirs
            .extend(now.config.distdirs.iter().map(|it| now.root.join(it).into_string()));

        let mut analysis = Analysis::run(&self.root, config)?;
        for repository in &mut analysis.project.repositories {
            if let RepositorySource::Local(path) = &mut repository.source {
                let folder = resolve(&self.root, path.as_str().into());
                if !folder.starts_with(&self.top) && Utf8Path::new(path).is_relative() {
                    *path = relative_path(&now.root, &folder);
                }
            }
        }
        Ok(Some(analysis))
    }

    /// Those of `inputs` that are not as they were. They are paths from `root`, the real workspace.
    pub fn changed(&self, root: &Utf8Path, mut inputs: BTreeSet<String>) -> BTreeSet<String> {
        inputs.retain(|path| {
            let [then, now] =
                [&*self.root, root].map(|it| unbazel_bazel::read(&it.join(path)).ok());
            let is_own = !path.starts_with("..") && !path.starts_with(unbazel_sync::STATE_FOLDER);
            is_own && then.as_deref().map(normalized) != now.as_deref().map(normalized)
        });
        inputs
    }
}

/// Writes the files of a commit, and of those submodules that are checked out, into `to`. The
/// symbolic links are added to `links`, each with its target.
fn export(
    repository: &Utf8Path,
    commit: &str,
    to: &Utf8Path,
    links: &mut Vec<(Utf8PathBuf, Utf8PathBuf)>,
) -> io::Result<()> {
    let entries = git::entries(repository, commit)?;
    // Git stores whatever names it is given, even those that would lead out of a checkout.
    let is_name =
        |it: &str| !matches!(it, "" | "." | "..") && (cfg!(unix) || !it.contains(['\\', ':']));
    let is_inside =
        |it: &&Entry| it.path.split('/').all(is_name) && !it.path.contains(".unbazel/cache/");
    let (submodules, files): (Vec<_>, Vec<_>) =
        entries.iter().filter(is_inside).partition(|entry| entry.kind == EntryKind::Submodule);
    fs::create_dir_all(to)?;
    git::read(repository, &files, |entry, bytes| {
        let path = to.join(&entry.path);
        fs::create_dir_all(path.parent().unwrap_or(to))?;
        if entry.kind == EntryKind::Link {
            links.push((path, String::from_utf8_lossy(bytes).as_ref().into()));
            return Ok(());
        }
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if entry.kind == EntryKind::Executable { 0o755 } else { 0o644 },
        );
        io::Write::write_all(&mut options.write(true).create(true).open(path)?, bytes)
    })?;
    for Entry { path, object, .. } in submodules {
        if repository.join(path).join(".git").exists() {
            export(&repository.join(path), object, &to.join(path), links).map_err(|error| {
                io::Error::other(format!("the submodule {path} lacks {object}: {error}"))
            })?;
        }
    }
    Ok(())
}

/// Gives the folder `to` the files of `from`, so that nothing is downloaded twice.
fn share(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    for entry in from.read_dir_utf8().into_iter().flatten().flatten() {
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        fs::create_dir_all(to)?;
        if kind.is_dir() {
            share(entry.path(), &copy)?;
        } else if kind.is_file() {
            fs::hard_link(entry.path(), &copy)
                .or_else(|_| fs::copy(entry.path(), copy).map(drop))?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
fn link(target: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    match path.parent().unwrap_or(path).join(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, path),
        false => std::os::windows::fs::symlink_file(target, path),
    }
}
