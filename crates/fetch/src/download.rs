//! Getting a file from the cache, a distdir or one of its mirrors, and checking it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use crate::digest::Algorithm;
use crate::http::{self, Failure, FailureKind};
use crate::{CredentialHelpers, Digest, Error, Folder, Netrc, Proxies, Request, Rewriter};
use crate::{file_name, is_fault, local_path, public_address, without_secrets};

const ATTEMPTS: u32 = 4;
/// The limit of a file that is read into memory.
const MAX_READ: u64 = 64 << 20;

/// The inner error is a server's failure, which leads to a retry or to the next mirror. The outer
/// error ends the download.
type Attempt<T> = Result<Result<T, Failure>, Error>;

#[derive(Clone)]
pub struct Downloader {
    /// Files are kept here under their SHA-256 digest.
    pub cache: Utf8PathBuf,
    /// Folders that may hold a file under the last segment of its address.
    pub distdirs: Vec<Utf8PathBuf>,
    /// Only the cache, the distdirs and `file://` addresses are used.
    pub offline: bool,
    pub proxies: Proxies,
    pub netrc: Netrc,
    pub credential_helpers: CredentialHelpers,
    pub rewriter: Rewriter,
    /// The pause before the second attempt. Each later one is twice as long.
    pub pause: Duration,
    /// The most bytes that a server may send for one file, since it might never stop.
    pub limit: u64,
}

/// A checked file in the cache.
#[derive(Clone, Debug)]
pub struct Download {
    pub path: Utf8PathBuf,
    pub sha256: Digest,
}

fn digest_of(path: &Utf8Path, algorithm: Algorithm) -> Result<Digest, Error> {
    File::open(path).and_then(|file| algorithm.digest(file)).map_err(Error::io("read", path))
}

impl Downloader {
    /// A downloader with no distdir, proxy or login.
    pub fn new(cache: Utf8PathBuf) -> Self {
        Self {
            cache,
            distdirs: Vec::new(),
            offline: false,
            proxies: Proxies::default(),
            netrc: Netrc::default(),
            credential_helpers: CredentialHelpers::default(),
            rewriter: Rewriter::default(),
            pause: Duration::from_millis(200),
            limit: 4 << 30,
        }
    }

    /// Gets a file into the cache. A mirror that has the wrong bytes is skipped like one that is
    /// down, but if no other mirror has the file, the error is the checksum mismatch.
    pub fn get(&self, request: &Request) -> Result<Download, Error> {
        let known =
            |url: &&String| ["http://", "https://", "file:"].iter().any(|s| url.starts_with(s));
        let urls: Vec<&String> = request.urls.iter().filter(known).collect();
        if urls.is_empty() {
            let urls = without_secrets(&request.urls.join(", "));
            let message = format!("there is no http, https or file address among [{urls}]");
            return Err(Error::Invalid(message));
        }
        let mirrors = self.rewriter.apply(urls.iter().map(|url| url.as_str()));
        // Without a checksum a local copy may be stale, so the server is asked first.
        if request.digest.is_some() {
            // A local file is looked at again, so that the cache cannot hide a change to it.
            let is_local = local_path(urls[0]).is_some_and(|path| path.is_file());
            if !is_local && let Some(download) = self.cached(request)? {
                return Ok(download);
            }
            let names = || urls.iter().copied().chain(&mirrors).map(|url| file_name(url));
            for path in self.distdirs.iter().flat_map(|it| names().map(|name| it.join(name))) {
                let staged = self.stage(|sink| self.copy(&path, sink, u64::MAX))?;
                match staged.map(|staged| self.keep(staged, request, path.as_str())) {
                    Err(_) | Ok(Err(Error::Mismatch { .. })) => {}
                    Ok(kept) => return kept,
                }
            }
        }
        let (mut attempts, mut mismatch, mut is_missing) = (Vec::new(), None, true);
        if mirrors.is_empty() {
            attempts.push(format!("{}: {}", public_address(urls[0]), self.rewriter.refusal()));
        }
        for url in &mirrors {
            let transfer = |sink: &mut File| self.transfer(request, url, sink, self.limit);
            let staged = self.retried(|| self.stage(transfer))?;
            match staged.map(|staged| self.keep(staged, request, url)) {
                Ok(Err(error @ Error::Mismatch { .. })) => mismatch = mismatch.or(Some(error)),
                Ok(kept) => return kept,
                Err(failure) => {
                    is_missing &= failure.kind == FailureKind::NotFound;
                    attempts.push(format!("{}: {}", public_address(url), failure.reason));
                }
            }
        }
        match mismatch {
            Some(error) => Err(error),
            // A cached copy replaces a server that is down, but not one that says the file is gone.
            None if is_missing && request.digest.is_none() => {
                Err(Error::unreachable(attempts, is_missing))
            }
            None => self.cached(request)?.ok_or_else(|| Error::unreachable(attempts, is_missing)),
        }
    }

    /// Reads a small file that has no checksum, past the cache. `None` if the answer is that there
    /// is no such file.
    pub fn read(&self, url: &str) -> Result<Option<Vec<u8>>, Error> {
        let (mirrors, mut attempts) = (self.rewriter.apply([url]), Vec::new());
        attempts.extend(mirrors.is_empty().then(|| self.rewriter.refusal()));
        for url in &mirrors {
            let attempt = || {
                let mut bytes = Vec::new();
                Ok(self.transfer(&Request::default(), url, &mut bytes, MAX_READ)?.map(|()| bytes))
            };
            match self.retried(attempt)? {
                Ok(bytes) => return Ok(Some(bytes)),
                Err(Failure { kind: FailureKind::NotFound, .. }) => {}
                Err(failure) => attempts.push(failure.reason),
            }
        }
        if attempts.is_empty() { Ok(None) } else { Err(Error::unreachable(attempts, false)) }
    }

    fn transfer(
        &self,
        request: &Request,
        url: &str,
        sink: &mut impl Write,
        limit: u64,
    ) -> Attempt<()> {
        if let Some(path) = local_path(url) {
            return self.copy(&path, sink, limit);
        }
        if self.offline {
            return Ok(Err(Failure::permanent("not tried, because of --offline")));
        }
        let (body, length) =
            match http::get(request, url, &self.proxies, &self.netrc, &self.credential_helpers) {
                Ok(answer) => answer,
                Err(failure) => return Ok(Err(failure)),
            };
        Ok(self.copy_limited(url, body, length, sink, limit)?.map_err(|error| Failure {
            reason: format!("the download broke off: {error}"),
            kind: FailureKind::Transient,
        }))
    }

    fn copy(&self, path: &Utf8Path, sink: &mut impl Write, limit: u64) -> Attempt<()> {
        let found = match path.metadata() {
            Err(error) if is_fault(&error) => return Err(Error::io("read", path)(error)),
            // A device or a pipe might never end.
            Ok(found) if found.is_file() => found,
            _ => {
                let reason = "there is no such file".to_owned();
                return Ok(Err(Failure { reason, kind: FailureKind::NotFound }));
            }
        };
        let file = File::open(path).map_err(Error::io("read", path))?;
        let copied = self.copy_limited(path.as_str(), file, Some(found.len()), sink, limit)?;
        copied.map(Ok).map_err(Error::io("read", path))
    }

    /// Copies `source`, whose stated `length` may be wrong. Unlike `io::copy`, this tells a failure
    /// to read, which is the inner error, from a failure to write.
    fn copy_limited(
        &self,
        url: &str,
        mut source: impl Read,
        length: Option<u64>,
        sink: &mut impl Write,
        limit: u64,
    ) -> Result<io::Result<()>, Error> {
        let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
        while total.max(length.unwrap_or(0)) <= limit {
            let count = match source.read(&mut buffer) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Ok(Err(error)),
            };
            sink.write_all(&buffer[..count]).map_err(Error::io("write in", &self.cache))?;
            total += count as u64;
        }
        Err(Error::TooLong { url: public_address(url), limit })
    }

    fn retried<T>(&self, attempt: impl Fn() -> Attempt<T>) -> Attempt<T> {
        for retry in 0..ATTEMPTS - 1 {
            match attempt()? {
                Err(Failure { kind: FailureKind::Transient, .. }) => {
                    thread::sleep(self.pause * (1 << retry))
                }
                outcome => return Ok(outcome),
            }
        }
        attempt()
    }

    /// Fills a temporary file in the cache.
    fn stage(&self, fill: impl FnOnce(&mut File) -> Attempt<()>) -> Attempt<NamedTempFile> {
        let mut staged = fs::create_dir_all(&self.cache)
            .and_then(|()| NamedTempFile::new_in(&self.cache))
            .map_err(Error::io("write in", &self.cache))?;
        Ok(fill(staged.as_file_mut())?.map(|()| staged))
    }

    /// Checks the digest of a temporary file, and moves it to its final path in the cache.
    fn keep(&self, staged: NamedTempFile, request: &Request, url: &str) -> Result<Download, Error> {
        let digest = |algorithm: Algorithm| {
            let digest = staged.reopen().and_then(|file| algorithm.digest(file));
            digest.map_err(Error::io("read in", &self.cache))
        };
        let sha256 = digest(Algorithm::Sha256)?;
        if let Some(expected) = &request.digest {
            let actual = match expected.algorithm {
                Algorithm::Sha256 => sha256.clone(),
                other => digest(other)?,
            };
            if actual != *expected {
                let (expected, actual) = (expected.to_string(), actual.to_string());
                return Err(Error::Mismatch { url: public_address(url), expected, actual });
            }
        }
        let path = self.path(&sha256);
        staged.persist(&path).map_err(|error| Error::io("write", &path)(error.error))?;
        if let Some(alias) = self.alias(request) {
            let name = alias.file_name().unwrap_or_default();
            Folder::create(&self.cache)?.write(name, sha256.hex().as_bytes(), false)?;
        }
        Ok(Download { path, sha256 })
    }

    /// The copy in the cache, if there is one and its digest is right.
    fn cached(&self, request: &Request) -> Result<Option<Download>, Error> {
        let sha256 = match self.alias(request) {
            Some(alias) if !alias.is_file() => None,
            Some(alias) => {
                let hex = fs::read(&alias).map_err(Error::io("read", &alias))?;
                Digest::from_sha256(&String::from_utf8_lossy(&hex)).ok()
            }
            None => request.digest.clone(),
        };
        let Some(sha256) = sha256 else { return Ok(None) };
        let path = self.path(&sha256);
        let expected = request.digest.as_ref().unwrap_or(&sha256);
        let intact = path.is_file() && digest_of(&path, expected.algorithm)? == *expected;
        Ok(intact.then_some(Download { path, sha256 }))
    }

    fn path(&self, digest: &Digest) -> Utf8PathBuf {
        self.cache.join(format!("{}-{}", digest.algorithm.name(), digest.hex()))
    }

    /// The file that holds the SHA-256 digest for a request that does not give it.
    fn alias(&self, request: &Request) -> Option<Utf8PathBuf> {
        match &request.digest {
            Some(digest) => (digest.algorithm != Algorithm::Sha256).then(|| self.path(digest)),
            None => {
                let key = Digest::of(request.urls.join("\n").as_bytes());
                Some(self.cache.join(format!("urls-{}", key.hex())))
            }
        }
    }
}
