//! Getting a file from the cache, a distdir or one of its mirrors, and checking it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::percent_decode_str;
use tempfile::NamedTempFile;

use crate::digest::Algorithm;
use crate::http::{self, Failure, FailureKind};
use crate::{Digest, Error, Folder, Netrc, Proxies};

const ATTEMPTS: u32 = 4;
const MAX_READ: usize = 64 << 20;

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
    /// The pause before the second attempt. Each later one is twice as long.
    pub pause: Duration,
}

#[derive(Clone, Default)]
pub struct Request {
    /// Mirrors of one file, tried in order.
    pub urls: Vec<String>,
    pub digest: Option<Digest>,
    pub headers: Vec<(String, String)>,
    /// The `Authorization` header for an address, in place of the one from `.netrc`.
    pub authorization: BTreeMap<String, String>,
}

/// A checked file in the cache.
#[derive(Clone, Debug)]
pub struct Download {
    pub path: Utf8PathBuf,
    pub sha256: Digest,
}

/// The last segment of an address, without its query.
pub fn file_name(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    path.rsplit('/').next().unwrap_or(path)
}

/// The path of a `file://` address.
fn local_path(url: &str) -> Option<Utf8PathBuf> {
    let rest = url.strip_prefix("file:")?;
    let path = rest.strip_prefix("//").map_or(rest, |rest| rest.trim_start_matches("localhost"));
    Some(percent_decode_str(path).decode_utf8_lossy().as_ref().into())
}

fn digest_of(path: &Utf8Path, algorithm: Algorithm) -> Result<Digest, Error> {
    File::open(path).and_then(|file| algorithm.digest(file)).map_err(Error::io("read", path))
}

impl Downloader {
    /// One with no distdir, proxy or login.
    pub fn new(cache: Utf8PathBuf) -> Self {
        Self {
            cache,
            distdirs: Vec::new(),
            offline: false,
            proxies: Proxies::default(),
            netrc: Netrc::default(),
            pause: Duration::from_millis(200),
        }
    }

    /// A mirror with the wrong bytes is passed over like one that is down, but if no other has
    /// the file, the error is the mismatch.
    pub fn get(&self, request: &Request) -> Result<Download, Error> {
        let known =
            |url: &&String| ["http://", "https://", "file:"].iter().any(|s| url.starts_with(s));
        let urls: Vec<&String> = request.urls.iter().filter(known).collect();
        if urls.is_empty() {
            return Err(Error::Invalid(format!(
                "there is no http, https or file address among [{}]",
                request.urls.join(", ")
            )));
        }
        // Without a checksum, only the server knows what the address means today.
        if request.digest.is_some() {
            if let Some(download) = self.cached(request) {
                return Ok(download);
            }
            for path in self.distdirs.iter().flat_map(|d| urls.iter().map(|u| d.join(file_name(u))))
            {
                if let Ok(staged) = self.stage(|sink| copy(&path, sink))?
                    && let Ok(download) = self.keep(staged, request, path.as_str())
                {
                    return Ok(download);
                }
            }
        }
        let (mut attempts, mut mismatch) = (Vec::new(), None);
        for url in urls {
            match self.fetch(request, url)?.map(|staged| self.keep(staged, request, url)) {
                Ok(Err(error @ Error::Mismatch { .. })) => mismatch = mismatch.or(Some(error)),
                Ok(kept) => return kept,
                Err(failure) => attempts.push(format!("{url}: {}", failure.reason)),
            }
        }
        match mismatch {
            Some(error) => Err(error),
            None => self.cached(request).ok_or(Error::Unreachable { attempts }),
        }
    }

    /// Reads a small file that has no checksum, past the cache. `None` if the answer is that there
    /// is no such file.
    pub fn read(&self, url: &str) -> Result<Option<Vec<u8>>, Error> {
        let attempt = || {
            let mut sink = Capped(Vec::new());
            Ok(self.transfer(&Request::default(), url, &mut sink).map(|()| sink.0))
        };
        match self.retried(attempt)? {
            Ok(bytes) => Ok(Some(bytes)),
            Err(Failure { kind: FailureKind::NotFound, .. }) => Ok(None),
            Err(failure) => Err(Error::Unreachable { attempts: vec![failure.reason] }),
        }
    }

    fn fetch(&self, request: &Request, url: &str) -> Result<Result<NamedTempFile, Failure>, Error> {
        self.retried(|| self.stage(|sink| self.transfer(request, url, sink)))
    }

    fn transfer(&self, request: &Request, url: &str, sink: &mut impl Write) -> Result<(), Failure> {
        match local_path(url) {
            Some(path) => copy(&path, sink),
            None if self.offline => Err(Failure::permanent("not tried, because of --offline")),
            None => http::get(self, request, url, sink),
        }
    }

    fn retried<T>(
        &self,
        attempt: impl Fn() -> Result<Result<T, Failure>, Error>,
    ) -> Result<Result<T, Failure>, Error> {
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
    fn stage(
        &self,
        fill: impl FnOnce(&mut File) -> Result<(), Failure>,
    ) -> Result<Result<NamedTempFile, Failure>, Error> {
        let mut staged = fs::create_dir_all(&self.cache)
            .and_then(|()| NamedTempFile::new_in(&self.cache))
            .map_err(Error::io("write in", &self.cache))?;
        Ok(fill(staged.as_file_mut()).map(|()| staged))
    }

    /// Checks a staged file and moves it to its place.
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
                return Err(Error::Mismatch { url: url.to_owned(), expected, actual });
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

    /// A damaged copy counts as none.
    fn cached(&self, request: &Request) -> Option<Download> {
        let sha256 = match self.alias(request) {
            Some(alias) if !alias.is_file() => return None,
            Some(alias) => Digest::from_sha256(&fs::read_to_string(alias).ok()?).ok()?,
            None => request.digest.clone()?,
        };
        let path = self.path(&sha256);
        let expected = request.digest.as_ref().unwrap_or(&sha256);
        let intact = path.is_file() && digest_of(&path, expected.algorithm).ok()? == *expected;
        intact.then_some(Download { path, sha256 })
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

/// Keeps at most [`MAX_READ`] bytes, since a server might never stop.
struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_READ {
            return Err(io::Error::other(format!("it is longer than {} MiB", MAX_READ >> 20)));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn copy(path: &Utf8Path, sink: &mut impl Write) -> Result<(), Failure> {
    // A device or a pipe might never end.
    if !path.is_file() {
        return Err(Failure {
            kind: FailureKind::NotFound,
            ..Failure::permanent("there is no such file")
        });
    }
    let copied = File::open(path).and_then(|mut file| io::copy(&mut file, sink));
    copied.map(drop).map_err(Failure::permanent)
}
