//! The steps that reach for the network, and unpacking.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::{Context, bail};
use camino::Utf8Path;
use unbazel_fetch::{
    Checkout, Digest, Error, Extraction, Folder, Format, Request, Revision, file_name,
};
use unbazel_ir::{Checksum, Diagnostic, RelPath, Step};

use super::{Place, Recipe};
use crate::mapping::RepositoryChoice;
use crate::{Progress, Workspace};

/// How the downloads of a rule went. This is recorded, so that later runs come out the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::repos) enum Reach {
    Downloaded,
    Unreachable,
}

impl Reach {
    pub fn name(self) -> &'static str {
        match self {
            Self::Downloaded => "downloaded",
            Self::Unreachable => "unreachable",
        }
    }

    pub(super) fn parse(name: &str) -> Option<Self> {
        [Self::Downloaded, Self::Unreachable].into_iter().find(|reach| reach.name() == name)
    }
}

/// How to unpack an archive, as a rule says it.
#[derive(Debug)]
pub(in crate::repos) struct Unpacking {
    /// An extension that overrides the one in the archive's name.
    pub kind: String,
    pub strip_prefix: String,
    pub rename: BTreeMap<String, String>,
}

impl Recipe {
    /// What to record. A rule that succeeds without some download has not needed it.
    pub fn reach(&self, succeeded: bool) -> Option<Reach> {
        if succeeded { self.reached.first() } else { self.reached.last() }.copied()
    }

    /// Returns the file's SHA-256 digest.
    pub fn download(
        &mut self,
        workspace: &Workspace,
        request: &Request,
        to: &Utf8Path,
        executable: bool,
    ) -> anyhow::Result<Digest> {
        let path = self.own(to)?;
        let digest =
            self.get(workspace, request, ("download", &path, executable), |file, folder| {
                let file = File::open(file).map_err(|error| Error::Invalid(error.to_string()))?;
                folder.write(&path, file, executable).map(drop)
            })?;
        self.steps.push(Step::Download {
            urls: request.urls.clone(),
            checksum: Checksum(digest.hex()),
            path,
            executable,
        });
        Ok(digest)
    }

    /// Returns the archive's SHA-256 digest, unless it is left out and has none.
    pub fn download_and_extract(
        &mut self,
        workspace: &Workspace,
        request: &Request,
        to: &Utf8Path,
        how: &Unpacking,
    ) -> anyhow::Result<Option<Digest>> {
        let into = self.own(to)?;
        let mut names = request.urls.iter().map(|url| file_name(url));
        let first = names.clone().next().context("no address is given")?;
        let name = match names.find(|name| Format::of_name(name).is_some()).unwrap_or(first) {
            name if how.kind.is_empty() || name.ends_with(&format!(".{}", how.kind)) => {
                name.to_owned()
            }
            "" => format!("archive.{}", how.kind),
            name => format!("{name}.{}", how.kind),
        };
        let extraction = self.extraction(&name, how)?;
        let unpack = |recipe: &mut Self| {
            recipe.get(workspace, request, ("extract", &into, how), |file, folder| {
                extraction.run(file, &folder.subfolder(&into)?)
            })
        };
        let digest = if self.choice == Some(RepositoryChoice::Overlay) {
            self.lacks_archive = true;
            request.digest.clone().filter(|digest| digest.integrity().starts_with("sha256-"))
        } else if how.rename.is_empty() {
            Some(unpack(self)?)
        } else {
            return self.capture(unpack).map(Some);
        };
        match &digest {
            Some(digest) => {
                self.keep_archive(request.urls.clone(), Checksum(digest.hex()), name, how, into)?
            }
            None => self.lacks_checksum = true,
        }
        Ok(digest)
    }

    pub fn extract(
        &mut self,
        archive: &Utf8Path,
        to: &Utf8Path,
        how: &Unpacking,
    ) -> anyhow::Result<()> {
        let into = self.own(to)?;
        let name = archive.file_name().unwrap_or_default();
        let name =
            if how.kind.is_empty() { name.to_owned() } else { format!("{name}.{}", how.kind) };
        let extraction = self.extraction(&name, how)?;
        let unpack = |folder: &Folder| Ok(extraction.run(archive, &folder.subfolder(&into)?)?);
        let download = self.steps.iter().rev().find_map(|step| match (step, self.place(archive)) {
            (Step::Download { urls, checksum, path, .. }, Place::Own(own)) if own == *path => {
                Some((urls.clone(), checksum.clone()))
            }
            _ => None,
        });
        match download.filter(|_| how.rename.is_empty()) {
            Some((urls, checksum)) => {
                self.journal.perform(("unpack", archive.as_str(), &into, how), unpack)?;
                self.keep_archive(urls, checksum, name, how, into)
            }
            None => {
                self.exists(archive)?;
                self.capture(|recipe| unpack(&recipe.journal.folder))
            }
        }
    }

    pub fn check_out(&mut self, workspace: &Workspace, checkout: &Checkout) -> anyhow::Result<()> {
        let Checkout { remote, revision, submodules, .. } = checkout;
        let strip_prefix = prefix(&checkout.strip_prefix)?;
        let commit = match revision {
            Revision::Commit(commit) if self.choice == Some(RepositoryChoice::Overlay) => {
                self.lacks_archive = true;
                commit.clone()
            }
            _ => {
                let operation = ("check out", remote, revision, &strip_prefix, submodules);
                self.reach_for(workspace, operation, |folder| checkout.run(folder))?
            }
        };
        self.steps.push(Step::Git {
            remote: remote.clone(),
            commit,
            strip_prefix,
            submodules: *submodules,
        });
        Ok(())
    }

    fn extraction(&self, name: &str, how: &Unpacking) -> anyhow::Result<Extraction> {
        let Some(format) = Format::of_name(name) else {
            if [".7z", ".ar", ".deb", ".gz", ".xz", ".zst", ".bz2"]
                .iter()
                .any(|end| name.ends_with(end))
            {
                return Err(self.gap(format!("unbazel cannot unpack the format of {name}")));
            }
            bail!(
                "the name '{name}' does not tell the archive's format; give its type, such as \"tar.gz\""
            );
        };
        Ok(Extraction {
            strip_prefix: how.strip_prefix.clone(),
            rename: how.rename.clone(),
            name: Some(name.to_owned()),
            ..Extraction::new(format)
        })
    }

    fn keep_archive(
        &mut self,
        urls: Vec<String>,
        checksum: Checksum,
        file_name: String,
        how: &Unpacking,
        into: RelPath,
    ) -> anyhow::Result<()> {
        self.steps.push(Step::Archive {
            urls,
            checksum,
            file_name,
            strip_prefix: prefix(&how.strip_prefix)?,
            into,
        });
        Ok(())
    }

    /// Downloads a file and hands it to `then`.
    fn get(
        &mut self,
        workspace: &Workspace,
        request: &Request,
        operation: impl std::fmt::Debug,
        then: impl FnOnce(&Utf8Path, &Folder) -> Result<(), Error>,
    ) -> anyhow::Result<Digest> {
        // Nothing says that such a file is the same as last time, and looking costs little.
        if request.digest.is_none() && request.urls.iter().any(|url| url.starts_with("file:")) {
            self.journal.turn_off()?;
        }
        let hex =
            self.reach_for(workspace, (operation, &request.urls, &request.digest), |folder| {
                let download = workspace.repositories.flags().downloader.get(request)?;
                then(&download.path, folder).map(|()| download.sha256.hex())
            })?;
        Ok(Digest::from_sha256(&hex)?)
    }

    /// Does what needs the network. The gap's reason is committed, so what is out of reach
    /// today, and why, goes to a warning.
    fn reach_for(
        &mut self,
        workspace: &Workspace,
        operation: impl std::fmt::Debug,
        work: impl FnOnce(&Folder) -> Result<String, Error>,
    ) -> anyhow::Result<String> {
        let repo = &self.repo;
        if self.recorded != Some(Reach::Unreachable) {
            let result = self.journal.perform(operation, |folder| {
                workspace.options.report(Progress::Fetching(repo.to_string()));
                Ok(work(folder)?)
            });
            match result {
                Err(error) if matches!(error.downcast_ref(), Some(Error::Unreachable { .. })) => {
                    let message = format!("cannot fetch {repo}: {error}");
                    if self.recorded == Some(Reach::Downloaded) {
                        let help = "it was at hand when the workspace was converted; put a copy in a --distdir, or convert again to do without it";
                        return Err(Diagnostic::error("download", message)
                            .with_help(help.to_owned())
                            .into());
                    }
                    if !workspace.options.offline {
                        workspace.warn(Diagnostic::warning("download", message));
                    }
                }
                Err(error) => {
                    return Err(Diagnostic::error(
                        "download",
                        format!("cannot fetch {repo}: {error}"),
                    )
                    .into());
                }
                Ok(result) => {
                    self.reached.insert(Reach::Downloaded);
                    return Ok(result);
                }
            }
        }
        self.reached.insert(Reach::Unreachable);
        Err(self.gap("its download is out of reach"))
    }
}

fn prefix(text: &str) -> anyhow::Result<RelPath> {
    RelPath::new(text.trim_start_matches('/'))
        .with_context(|| format!("the prefix '{text}' leads out of the archive"))
}
