//! The recorder: every read of the disk goes through here, so that a result's inputs are known.
//!
//! Callers may treat any failed read as an absent file. That is safe because the recorder
//! remembers each real failure, and the conversion then fails.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, RwLock};
use unbazel_ir::trace::{self, Key, Trace};
use unbazel_ir::{Code, Diagnostic, FastMap, FastSet, fingerprint};

use crate::disk::{self, EntryKind, Listing};
use crate::marks;

/// What a conversion read, by absolute path and in no order.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub files: Vec<(Arc<str>, FileInput)>,
    pub folders: Vec<(Arc<str>, FolderInput)>,
    /// Whether it also read something whose changes we cannot detect, such as a remote branch.
    pub has_remote: bool,
}

#[derive(Clone, Debug)]
pub struct FileInput {
    /// The BLAKE3 digest of the file. `None` records a lookup that found nothing.
    pub digest: Option<[u8; 32]>,
    /// The file's metadata from just before it was read.
    pub metadata: Option<Arc<Metadata>>,
}

#[derive(Clone, Debug)]
pub struct FolderInput {
    /// `None` records a lookup that found nothing.
    pub listing: Option<Arc<Listing>>,
    pub has_links: bool,
    /// The folder's metadata from just before it was listed.
    pub metadata: Option<Arc<Metadata>>,
}

/// How much of a folder a caller depends on.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Concern<'a> {
    All,
    Entry(&'a str),
    /// Its subfolders, and the files that decide whether it is a package or is seen at all.
    Structure,
}

/// What differs on disk from an earlier run.
#[derive(Default)]
pub struct Changes {
    pub keys: FastSet<Key>,
    /// Those of the keys that stand for the contents of files.
    pub files: Vec<Key>,
    /// Whether anything has come or gone.
    pub has_other_files: bool,
    /// Whether a package may have.
    pub has_other_packages: bool,
}

struct Folder {
    input: FolderInput,
    /// Whether its listing is from an earlier run, so that this one has not read it.
    is_recalled: bool,
    /// A fingerprint of its path.
    id: u64,
}

type Recall = Box<dyn Fn(&Utf8Path) -> Option<Listing> + Send + Sync>;

#[derive(Default)]
pub struct Files {
    root: Utf8PathBuf,
    files: Mutex<FastMap<Arc<str>, FileInput>>,
    folders: RwLock<FastMap<Arc<str>, Folder>>,
    recall: OnceLock<Recall>,
    /// What was read outside any piece of work that can be redone by itself.
    rest: Mutex<FastSet<Key>>,
    has_remote: AtomicBool,
    /// These are sorted, so that the one that is reported does not depend on thread timing.
    failures: Mutex<BTreeSet<Diagnostic>>,
}

impl Files {
    /// `root` is the workspace's. Keys are made of paths from there, so that they suit any clone.
    pub fn new(root: &Utf8Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    fn id(&self, path: &Utf8Path) -> u64 {
        let path = path.as_str().strip_prefix(self.root.as_str()).unwrap_or(path.as_str());
        let path = path.trim_matches(std::path::is_separator);
        if cfg!(windows) { fingerprint(path.replace('\\', "/")) } else { fingerprint(path) }
    }

    fn key_of_file(&self, path: &Utf8Path) -> Key {
        Key::read("file", self.id(path))
    }

    /// Notes that the work which is running depends on something, or else that the whole run does.
    pub fn note(&self, key: Key) {
        if !trace::note(key) {
            self.rest.lock().insert(key);
        }
    }

    /// What the whole run depends on.
    pub fn rest(&self) -> Trace {
        self.rest.lock().iter().copied().collect()
    }

    pub fn read(&self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let found = disk::read_with_metadata(path).inspect_err(|it| self.check("read", path, it));
        let (bytes, metadata) = match found {
            Ok((bytes, metadata)) => (Ok(bytes), Some(Arc::new(metadata))),
            Err(error) => (Err(error), None),
        };
        let digest = bytes.as_ref().ok().map(|bytes| *blake3::hash(bytes).as_bytes());
        self.record(path, FileInput { digest, metadata });
        bytes
    }

    /// Records a file that other code reads, such as an archive, without keeping it in memory.
    pub fn watch(&self, path: &Utf8Path) {
        let found = disk::digest_with_metadata(path);
        let found = found.inspect_err(|error| self.check("read", path, error)).ok();
        let (digest, metadata) = found.map(|(digest, it)| (digest, Arc::new(it))).unzip();
        self.record(path, FileInput { digest, metadata });
    }

    fn record(&self, path: &Utf8Path, input: FileInput) {
        self.note(self.key_of_file(path));
        self.files.lock().insert(path.as_str().into(), input);
    }

    /// Notes that the result depends on something remote, whose changes no local file reveals.
    pub fn note_remote(&self) {
        self.has_remote.store(true, Ordering::Relaxed);
    }

    fn check(&self, action: &str, path: &Utf8Path, error: &io::Error) {
        if disk::is_failure(error) {
            self.fail(Diagnostic::error(Code::Io, format!("cannot {action} {path}: {error}")));
        }
    }

    /// Makes the run end with `error`, whatever its caller goes on to do, under `--keep-going` too.
    pub fn fail(&self, error: Diagnostic) {
        self.failures.lock().insert(error);
    }

    pub fn failure(&self) -> Option<Diagnostic> {
        self.failures.lock().first().cloned()
    }

    /// Lists a folder. The listing is cached, so the folder must not still be being filled.
    pub fn list(&self, folder: &Utf8Path) -> Option<Arc<Listing>> {
        self.list_for(folder, Concern::All)
    }

    /// Like [`list`](Self::list), for a caller that looks only at this `concern` of the result.
    pub(crate) fn list_for(&self, folder: &Utf8Path, concern: Concern) -> Option<Arc<Listing>> {
        let look = |known: &Folder| {
            self.note(Key::read("folder", (known.id, concern)));
            known.input.listing.clone()
        };
        if let Some(known) = self.folders.read().get(folder.as_str()) {
            return look(known);
        }
        let recalled = self.recall.get().and_then(|recall| recall(folder));
        let is_recalled = recalled.is_some();
        let survey = || disk::survey(folder).inspect_err(|it| self.check("list", folder, it));
        let (listing, has_links, metadata) = match recalled.ok_or(()).map_err(|()| survey()) {
            Ok(listing) => (Some(listing), false, None),
            Err(Ok(found)) => {
                (Some(found.listing), found.has_links, Some(Arc::new(found.metadata)))
            }
            Err(Err(_)) => (None, false, None),
        };
        let input = FolderInput { listing: listing.map(Arc::new), has_links, metadata };
        let found = Folder { input, is_recalled, id: self.id(folder) };
        look(self.folders.write().entry(folder.as_str().into()).or_insert(found))
    }

    /// Takes listings from `recall`, which has those of an earlier run that are known to hold still.
    pub fn recall_with(&self, recall: Recall) {
        let _ = self.recall.set(recall);
    }

    /// Adds a file whose contents have changed to `changes`, and records it as it is now.
    pub fn add_changed_file(&self, path: &Utf8Path, changes: &mut Changes) {
        trace::unnoted(|| self.watch(path));
        changes.keys.insert(self.key_of_file(path));
        changes.files.push(self.key_of_file(path));
    }

    /// The same for a folder, which had the listing `then` if it was there.
    pub fn add_changed_folder(
        &self,
        path: &Utf8Path,
        then: Option<Listing>,
        changes: &mut Changes,
    ) {
        let now = trace::unnoted(|| self.list(path));
        let mut differs =
            |concern| changes.keys.insert(Key::read("folder", (self.id(path), concern)));
        if then.is_some() != now.is_some() {
            differs(Concern::All);
            differs(Concern::Structure);
            changes.has_other_packages = true;
        }
        let (then, now) = (then.unwrap_or_default(), now.unwrap_or_default());
        let all = then.iter().chain(now.iter());
        for (name, kind) in all.filter(|(name, _)| then.get(*name) != now.get(*name)) {
            self.add_changed_entry(path, name, *kind, changes);
        }
    }

    /// Adds an entry of a folder that has come or gone, or that Bazel has begun or ceased to see.
    pub fn add_changed_entry(
        &self,
        folder: &Utf8Path,
        name: &str,
        kind: EntryKind,
        changes: &mut Changes,
    ) {
        let is_structure = kind != EntryKind::File || marks::marks_folder(name);
        let concerns = [Concern::All, Concern::Entry(name)].into_iter();
        let concerns = concerns.chain(is_structure.then_some(Concern::Structure));
        changes
            .keys
            .extend(concerns.map(|concern| Key::read("folder", (self.id(folder), concern))));
        changes.has_other_files = true;
        changes.has_other_packages |= is_structure;
    }

    pub fn inputs(&self) -> Inputs {
        let folders = self.folders.read();
        let listed = folders.iter().filter(|(_, folder)| !folder.is_recalled);
        Inputs {
            files: self.files.lock().iter().map(|(path, it)| (path.clone(), it.clone())).collect(),
            folders: listed.map(|(path, folder)| (path.clone(), folder.input.clone())).collect(),
            has_remote: self.has_remote.load(Ordering::Relaxed),
        }
    }
}
