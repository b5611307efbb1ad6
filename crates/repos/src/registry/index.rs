//! Answers questions about registries, from the lock or from the registries themselves, and keeps
//! each answer for the next lock.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::slice::from_ref;
use std::thread;

use camino::Utf8Path;
use parking_lot::Mutex;
use serde::Deserialize;
use unbazel_fetch::{Digest, public_address};
use unbazel_ir::{Code, Diagnostic, RelPath};
use unbazel_loading::Loader;
use unbazel_options::Progress;

use super::lock::{Absence, Entry, LOCK_FILE, Lock};
use super::selection::Key;
use crate::external;
use crate::module_file::CENTRAL_REGISTRY;
use crate::paths::{absolute, relative_path};

/// The prefix of the name of a registry in a folder. It makes the name the same on every machine.
const IN_FOLDER: &str = "file://%workspace%/";

/// How many requests are under way at once.
const CONNECTIONS: usize = 8;

pub(crate) const MODULE_FILE: &str = "MODULE.bazel";

pub(crate) struct Index {
    /// The lock as its file has it.
    pub stored: Option<Lock>,
    /// The stored lock, without any login that an earlier release left in it.
    pub old: Option<Lock>,
    /// By name, the address of each registry as it was given, with its login.
    addresses: BTreeMap<String, String>,
    pub new: Lock,
    /// Each MODULE.bazel that this run has been given. Only some go into the lock.
    module_files: BTreeMap<Key, Vec<u8>>,
    /// Why each registry that has failed once is not asked again.
    down: Mutex<BTreeMap<String, String>>,
}

/// What the registries say about a version.
pub(crate) enum Answer {
    Locked(Entry),
    Found { registry: String, module_file: Vec<u8> },
    Missing,
    Unreachable(String),
}

/// The name that a registry has in the lock.
fn registry_name(root: &Utf8Path, url: &str) -> Result<String, String> {
    let url = url.trim_end_matches('/');
    if let Some(path) = url.strip_prefix("file://") {
        let folder = absolute(root, &path.replace("%workspace%", root.as_str()));
        Ok(format!("{IN_FOLDER}{}", relative_path(root, &folder)))
    } else if url.starts_with("https://") || url.starts_with("http://") {
        Ok(public_address(url))
    } else {
        Err(format!("the registry '{url}' is not an https://, http:// or file:// address"))
    }
}

/// The folder of a `file://` registry.
pub(crate) fn folder(loader: &Loader, registry: &str) -> Option<camino::Utf8PathBuf> {
    registry.strip_prefix(IN_FOLDER).map(|path| absolute(&loader.options.root, path))
}

pub(crate) fn out_of_reach(key: &Key, reason: &str) -> Diagnostic {
    let message = format!("{LOCK_FILE} lacks what is needed of {key}, and {reason}");
    Diagnostic::error(Code::Registry, message)
        .with_help("run this again where the registry can be reached".to_owned())
}

impl Index {
    pub fn new(stored: Option<Lock>) -> Self {
        let (addresses, module_files, down) = Default::default();
        let old = stored.as_ref().map(Lock::without_secrets);
        Self { stored, old, addresses, new: Lock::new(Vec::new()), module_files, down }
    }

    /// Returns the name of the registry at `url`.
    pub fn add_registry(&mut self, root: &Utf8Path, url: &str) -> Result<String, String> {
        let name = registry_name(root, url)?;
        // The same registry may be named once with its login and once without.
        if url.trim_end_matches('/') != name {
            self.addresses.insert(name.clone(), url.to_owned());
        }
        Ok(name)
    }

    /// The address at which this run reads a registry. `None` if the registry is switched off.
    fn address(&self, loader: &Loader, registry: &str) -> Option<String> {
        match folder(loader, registry) {
            Some(folder) => Some(format!("file://{}", folder.as_str().replace('%', "%25"))),
            None if registry == CENTRAL_REGISTRY => loader.options.central_registry.clone(),
            None => Some(self.addresses.get(registry).map_or(registry, String::as_str).to_owned()),
        }
    }

    /// `None` if the registry says that it has no such file. An error says why it gave no answer.
    fn read(&self, loader: &Loader, registry: &str, path: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(reason) = self.down.lock().get(registry) {
            return Err(reason.clone());
        }
        let address = self.address(loader, registry).ok_or_else(|| "it is switched off".to_owned());
        let result = address.and_then(|address| {
            if folder(loader, registry).is_some_and(|it| loader.files.list(&it).is_none()) {
                return Err("there is no such folder".to_owned());
            }
            let url = format!("{}/{path}", address.trim_end_matches('/'));
            external(loader).flags.downloader.read(&url).map_err(|error| {
                if error.is_fault() {
                    loader.files.fail(Diagnostic::error(Code::Io, error.to_string()));
                }
                error.to_string()
            })
        });
        result.map_err(|reason| {
            let reason = format!("the registry {registry} is out of reach: {reason}");
            self.down.lock().entry(registry.to_owned()).or_insert(reason).clone()
        })
    }

    /// What the lock says of `key`, if that came from one of `registries`.
    fn locked(&self, key: &Key, registries: &[String]) -> Option<&Entry> {
        let old = self.old.as_ref().filter(|old| old.registries == self.new.registries)?;
        let entry = old.modules.get(&key.to_string())?;
        (entry.absent.is_some() || registries.contains(&entry.registry)).then_some(entry)
    }

    /// Asks about each version, among its own list of registries.
    pub fn look_up(&self, loader: &Loader, asked: &[(Key, Vec<String>)]) -> Vec<Answer> {
        // This uses threads of its own, since those of the workspace's pool may be waiting for it.
        let share = asked.len().div_ceil(CONNECTIONS).max(1);
        let ask = |part: &[(Key, Vec<String>)]| -> Vec<Answer> {
            part.iter().map(|(key, registries)| self.answer(loader, key, registries)).collect()
        };
        thread::scope(|scope| {
            let threads =
                Vec::from_iter(asked.chunks(share).map(|it| scope.spawn(move || ask(it))));
            let answers = threads.into_iter().map(|thread| thread.join());
            answers.flat_map(|it| it.unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    fn answer(&self, loader: &Loader, key: &Key, registries: &[String]) -> Answer {
        let locked = self.locked(key, registries).map(|entry| Answer::Locked(entry.clone()));
        let locked = match locked {
            Some(answer) if !loader.options.refresh_lock => return answer,
            other => other,
        };
        loader.options.report(Progress::Fetching(key.to_string()));
        for registry in registries {
            match self.read(loader, registry, &path_of(key, MODULE_FILE)) {
                Ok(Some(module_file)) => {
                    return Answer::Found { registry: registry.clone(), module_file };
                }
                Ok(None) => {}
                // A later registry might have another module of the same name.
                Err(reason) => return locked.unwrap_or(Answer::Unreachable(reason)),
            }
        }
        Answer::Missing
    }

    /// Enters a version in the new lock, as yet with none of its files.
    pub fn enter(&mut self, key: &Key, entry: Entry, module_file: Option<Vec<u8>>) {
        self.module_files.extend(module_file.map(|text| (key.clone(), text)));
        let entry = Entry { selected: false, yanked: None, files: BTreeMap::new(), ..entry };
        self.new.modules.insert(key.to_string(), entry);
    }

    pub fn entry(&mut self, key: &Key) -> &mut Entry {
        self.new.modules.entry(key.to_string()).or_default()
    }

    pub fn absence(&self, key: &Key) -> Option<Absence> {
        self.new.modules.get(&key.to_string())?.absent
    }

    /// Takes the locked value or calls `ask`. A refresh asks first and falls back on the lock.
    fn either<T>(
        loader: &Loader,
        locked: Option<T>,
        ask: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, String> {
        match locked {
            Some(locked) if !loader.options.refresh_lock => Ok(locked),
            locked => ask().or_else(|reason| locked.ok_or(reason)),
        }
    }

    /// A file in the folder of a version that has been found.
    pub fn file(
        &mut self,
        loader: &Loader,
        key: &Key,
        path: &str,
        integrity: Option<&str>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let registry = self.entry(key).registry.clone();
        let locked = self.locked(key, from_ref(&registry)).and_then(|entry| entry.files.get(path));
        let locked = locked.map(|text| Some(text.clone().into_bytes()));
        let full_path = path_of(key, path);
        let content = match self.module_files.get(key).filter(|_| path == MODULE_FILE) {
            Some(text) => Ok(Some(text.clone())),
            None => Self::either(loader, locked, || self.read(loader, &registry, &full_path)),
        };
        let invalid = |problem: String| {
            Diagnostic::error(Code::Registry, format!("{registry}/{full_path}: {problem}"))
        };
        let content = content.map_err(|reason| out_of_reach(key, &reason))?;
        let content = content.ok_or_else(|| invalid("there is no such file".to_owned()))?;
        if let Some(integrity) = integrity {
            let expected = Digest::from_integrity(integrity).map_err(|e| invalid(e.to_string()))?;
            if !expected.matches(&content) {
                return Err(invalid(format!("it does not have the integrity {integrity}")));
            }
        }
        if let Ok(text) = String::from_utf8(content.clone()) {
            self.entry(key).files.insert(path.to_owned(), text);
        }
        Ok(content)
    }

    /// The text of the `bazel_registry.json` that goes with a version.
    pub fn settings(&mut self, loader: &Loader, key: &Key) -> Result<String, Diagnostic> {
        let registry = self.entry(key).registry.clone();
        if let Some(known) = self.new.settings.get(&registry) {
            return Ok(known.clone());
        }
        let locked = self.old.as_ref().and_then(|old| old.settings.get(&registry)).cloned();
        let text = Self::either(loader, locked, || {
            let text = self.read(loader, &registry, "bazel_registry.json")?.unwrap_or_default();
            Ok(String::from_utf8_lossy(&text).into_owned())
        });
        let text = text.map_err(|reason| out_of_reach(key, &reason))?;
        self.new.settings.insert(registry, text.clone());
        Ok(text)
    }

    /// Why the registry has yanked a version, if it has. Like Bazel, this takes a `metadata.json`
    /// that cannot be read to yank nothing.
    pub fn yanked(&mut self, loader: &Loader, key: &Key) -> Option<String> {
        #[derive(Default, Deserialize)]
        struct Metadata {
            yanked_versions: BTreeMap<String, String>,
        }
        let registry = [self.entry(key).registry.clone()];
        let locked =
            self.locked(key, &registry).filter(|entry| entry.files.contains_key(MODULE_FILE));
        let reason = Self::either(loader, locked.map(|entry| entry.yanked.clone()), || {
            let path = format!("modules/{}/metadata.json", key.name);
            let text = self.read(loader, &registry[0], &path)?.unwrap_or_default();
            let mut metadata: Metadata = serde_json::from_slice(&text).unwrap_or_default();
            Ok(metadata.yanked_versions.remove(&key.version.to_string()))
        });
        self.entry(key).yanked = reason.ok().flatten();
        self.entry(key).yanked.clone()
    }
}

pub(crate) fn path_of(key: &Key, file: &str) -> String {
    let path = format!("modules/{}/{}/{file}", key.name, key.version);
    RelPath::new(&path).map_or(path, |plain| plain.to_string())
}
