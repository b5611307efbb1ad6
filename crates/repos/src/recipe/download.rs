//! The operations of a rule that download, check out and unpack.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use unbazel_fetch::{
    Checkout, Digest, Error, Extraction, Folder, Format, Request, Revision, Submodules, file_name,
    local_path,
};
use unbazel_ir::{Checksum, RelPath, Step};
use unbazel_loading::Loader;
use unbazel_options::{Progress, RepositoryChoice};

use super::Recipe;
use crate::external;

/// How to unpack an archive, as the rule's arguments give it.
#[derive(Debug)]
pub(crate) struct Unpacking {
    /// A file extension that overrides the one in the archive's name.
    pub kind: String,
    pub strip_prefix: String,
    pub rename: BTreeMap<String, String>,
}

impl Recipe {
    pub(crate) fn is_trial(&self) -> bool {
        self.choice == Some(RepositoryChoice::Trial)
    }

    /// Returns the file's SHA-256 digest.
    pub fn download(
        &mut self,
        loader: &Loader,
        request: &Request,
        to: &Utf8Path,
        executable: bool,
    ) -> Result<Digest> {
        let path = self.own(to)?;
        let copy = |recipe: &mut Self| {
            recipe.get(loader, request, to, ("download", &path, executable), |file, folder| {
                let failed = |source| Error::Io { action: "read", path: file.to_owned(), source };
                folder.write(&path, File::open(file).map_err(failed)?, executable).map(drop)
            })
        };
        let urls = self.addresses_for_build(loader, &request.urls);
        let digest = if self.is_trial() {
            self.lacks_archive = true;
            Digest::of(b"")
        } else if urls.is_empty() {
            self.check_local_sources(request)?;
            return self.capture(copy);
        } else {
            copy(self)?
        };
        self.note_machine_file(request, to);
        let checksum = Checksum(digest.hex());
        self.steps.push(Step::Download { urls, checksum, path, executable });
        Ok(digest)
    }

    /// Returns the archive's SHA-256 digest. `None` if it is not downloaded and none is given.
    pub fn download_and_extract(
        &mut self,
        loader: &Loader,
        request: &Request,
        to: &Utf8Path,
        how: &Unpacking,
    ) -> Result<Option<Digest>> {
        let into = self.own(to)?;
        let mut names = request.urls.iter().map(|url| file_name(url));
        let first = names.clone().next().context("no address is given")?;
        let suffix = format!(".{}", how.kind);
        let name = match names.find(|name| Format::of_name(name).is_some()).unwrap_or(first) {
            name if how.kind.is_empty() || name.ends_with(&suffix) => name.to_owned(),
            "" => format!("archive{suffix}"),
            name => format!("{name}{suffix}"),
        };
        let extraction = self.extraction(&name, how)?;
        let unpack = |recipe: &mut Self| {
            recipe.get(loader, request, to, ("extract", &into, how), |file, folder| {
                extraction.run(file, &folder.subfolder(&into)?)
            })
        };
        let urls = self.addresses_for_build(loader, &request.urls);
        let is_plain = how.rename.is_empty() && !urls.is_empty();
        let digest = if self.is_trial() {
            self.lacks_archive = true;
            Some(Digest::of(b""))
        } else if self.choice == Some(RepositoryChoice::Overlay) && is_plain {
            self.lacks_archive = true;
            request.digest.clone().filter(|digest| digest.integrity().starts_with("sha256-"))
        } else if is_plain {
            Some(unpack(self)?)
        } else {
            self.check_local_sources(request)?;
            return self.capture(unpack).map(Some);
        };
        let Some(digest) = digest else {
            self.lacks_checksum = true;
            return Ok(None);
        };
        let (checksum, strip_prefix) = (Checksum(digest.hex()), prefix(&how.strip_prefix)?);
        self.steps.push(Step::Archive { urls, checksum, file_name: name, strip_prefix, into });
        Ok(Some(digest))
    }

    pub fn extract(&mut self, archive: &Utf8Path, to: &Utf8Path, how: &Unpacking) -> Result<()> {
        let into = self.own(to)?;
        let name = archive.file_name().unwrap_or_default();
        let name =
            if how.kind.is_empty() { name.to_owned() } else { format!("{name}.{}", how.kind) };
        let extraction = self.extraction(&name, how)?;
        let unpack = |folder: &Folder| Ok(extraction.run(archive, &folder.subfolder(&into)?)?);
        let own = self.own(archive).ok();
        let download = self.steps.iter().rev().find_map(|step| {
            let Step::Download { urls, checksum, path, .. } = step else { return None };
            (own.as_ref() == Some(path)).then(|| (urls.clone(), checksum.clone()))
        });
        match download.filter(|_| how.rename.is_empty()) {
            // In a trial, the download step already represents the archive.
            Some(_) if self.is_trial() => Ok(()),
            Some((urls, checksum)) => {
                self.journal.perform(("unpack", archive.as_str(), &into, how), unpack)?;
                let (file_name, strip_prefix) = (name, prefix(&how.strip_prefix)?);
                self.steps.push(Step::Archive { urls, checksum, file_name, strip_prefix, into });
                Ok(())
            }
            None => {
                self.exists(archive)?;
                self.capture(|recipe| unpack(&recipe.journal.folder))
            }
        }
    }

    pub fn check_out(&mut self, loader: &Loader, checkout: &Checkout) -> Result<()> {
        let Checkout { remote, revision, submodules, sparse, .. } = checkout;
        let strip_prefix = prefix(&checkout.strip_prefix)?;
        let check_out = |recipe: &mut Self| {
            let (repo, root) = (recipe.repo.to_string(), recipe.root().to_owned());
            let may_ask = !checkout.offline || checkout.local_remote().is_some();
            recipe.with_network(loader, &root, |journal| {
                if may_ask && !matches!(revision, Revision::Commit(_)) {
                    loader.files.note_remote();
                }
                let state = checkout.state(&external(loader).flags.downloader.cache)?;
                let what =
                    ("check out", remote, revision, state, &strip_prefix, submodules, sparse);
                journal.perform(what, |folder| {
                    loader.options.report(Progress::Fetching(repo));
                    Ok(checkout.run(folder)?)
                })
            })
        };
        let public = self.addresses_for_build(loader, std::slice::from_ref(remote)).pop();
        let Some(remote) = public else {
            if let Some(folder) = checkout.local_remote() {
                self.check_readable(&folder)?;
            }
            return if self.is_trial() { Ok(()) } else { self.capture(check_out).map(drop) };
        };
        let commit = match revision {
            _ if self.is_trial() => None,
            Revision::Commit(commit) if self.choice == Some(RepositoryChoice::Overlay) => {
                self.lacks_archive = true;
                Some(commit.clone())
            }
            _ => Some(check_out(self)?),
        };
        self.lacks_archive |= commit.is_none();
        // The build may check out more files, but its targets name only those that we saw.
        let (commit, submodules) = (commit.unwrap_or_default(), *submodules != Submodules::None);
        self.steps.push(Step::Git { remote, commit, strip_prefix, submodules });
        Ok(())
    }

    fn extraction(&self, name: &str, how: &Unpacking) -> Result<Extraction> {
        let Some(format) = Format::of_name(name) else {
            let unsupported = [".7z", ".ar", ".deb", ".gz", ".xz", ".zst", ".bz2"];
            if unsupported.iter().any(|end| name.ends_with(end)) {
                return Err(self.gap(format!("unbazel cannot unpack the format of {name}")));
            }
            let help = "give its type, such as \"tar.gz\"";
            bail!("the name '{name}' does not tell the archive's format; {help}");
        };
        Ok(Extraction {
            strip_prefix: how.strip_prefix.clone(),
            rename: how.rename.clone(),
            name: Some(name.to_owned()),
            ..Extraction::new(format)
        })
    }

    /// Downloads a file and hands it to `then`, which creates `output` from it.
    fn get(
        &mut self,
        loader: &Loader,
        request: &Request,
        output: &Utf8Path,
        operation: impl std::fmt::Debug,
        then: impl FnOnce(&Utf8Path, &Folder) -> Result<(), Error>,
    ) -> Result<Digest> {
        let repo = self.repo.to_string();
        let fetch = || {
            loader.options.report(Progress::Fetching(repo.clone()));
            external(loader).flags.downloader.get(request)
        };
        let hex = self.with_network(loader, output, |journal| {
            let files: Vec<_> = request.urls.iter().filter_map(|url| local_path(url)).collect();
            files.iter().filter(|file| file.is_file() || !file.exists()).for_each(|file| {
                loader.files.watch(file);
            });
            let is_remote = files.len() < request.urls.len() && !loader.options.offline;
            if is_remote && request.digest.is_none() {
                loader.files.note_remote();
            }
            // A run without the cache would see such a file as it is today, so this one must too.
            let may_change = request.digest.is_none() || files.iter().any(|file| file.is_file());
            let fresh = may_change.then(fetch).transpose()?;
            let pinned = request.digest.as_ref().or(fresh.as_ref().map(|it| &it.sha256)).cloned();
            journal.perform((operation, &request.urls, pinned), |folder| {
                let download = fresh.map_or_else(fetch, Ok)?;
                then(&download.path, folder)?;
                Ok(download.sha256.hex())
            })
        })?;
        Ok(Digest::from_sha256(&hex)?)
    }
}

fn prefix(text: &str) -> Result<RelPath> {
    RelPath::new(text.trim_start_matches('/'))
        .with_context(|| format!("the prefix '{text}' leads out of the archive"))
}
