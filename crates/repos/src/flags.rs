//! The options about repositories, from `.bazelrc` and then from the caller, whose values win.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_fetch::{Downloader, Netrc, Proxies};
use unbazel_ir::{Code, Diagnostic};
use unbazel_options::{Bazelrc, Flag, FlagName, Options};

use crate::cache;
use crate::paths::absolute;

pub(crate) struct Flags {
    pub module_overrides: BTreeMap<String, Utf8PathBuf>,
    pub repository_overrides: BTreeMap<String, Utf8PathBuf>,
    /// The whole environment of a rule.
    pub environment: BTreeMap<String, String>,
    pub downloader: Downloader,
    /// The registries in the order that they are asked. If empty, the central registry is used.
    pub registries: Vec<String>,
    /// Each is `name@version` or `all`.
    pub allowed_yanked_versions: Vec<String>,
}

impl Flags {
    pub fn read(options: &Options, bazelrc: &Bazelrc, version: u32) -> Result<Self, Diagnostic> {
        let netrc = if options.offline { Ok(Netrc::default()) } else { Netrc::of_user() };
        let mut flags = Self {
            module_overrides: BTreeMap::new(),
            repository_overrides: BTreeMap::new(),
            environment: BTreeMap::new(),
            registries: Vec::new(),
            allowed_yanked_versions: Vec::new(),
            downloader: Downloader {
                distdirs: options.distdirs.clone(),
                offline: options.offline,
                proxies: Proxies::from_env(),
                netrc: netrc.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))?,
                ..Downloader::new(cache::downloads(&options.cache))
            },
        };
        // Before Bazel 9, rules see these variables too, unless `--repo_env` sets the same ones.
        let ignores = bazelrc.switch("incompatible_repo_env_ignores_action_env");
        if !ignores.unwrap_or(version >= 9) {
            for entry in bazelrc.values("action_env") {
                flags.set_variable(&entry);
            }
        }
        for flag in bazelrc.common_flags() {
            flags.add(&options.root, flag)?;
        }
        flags.registries.extend(options.registries.clone());
        flags.allowed_yanked_versions.extend(options.allowed_yanked_versions.clone());
        flags.module_overrides.extend(options.module_overrides.clone());
        flags.repository_overrides.extend(options.repository_overrides.clone());
        flags.environment.extend(options.repo_env.clone());
        Ok(flags)
    }

    /// Applies `NAME=VALUE`. Both `=NAME` and a bare `NAME` remove the variable.
    fn set_variable(&mut self, entry: &str) {
        match entry.split_once('=') {
            Some(("", name)) => self.environment.remove(name),
            Some((name, value)) => self.environment.insert(name.into(), value.into()),
            None => self.environment.remove(entry),
        };
    }

    fn add(&mut self, root: &Utf8Path, flag: &Flag) -> Result<(), Diagnostic> {
        let (FlagName::Option(option), Some(value)) = (&flag.name, &flag.value) else {
            return Ok(());
        };
        let folder = |path: &str| absolute(root, &path.replace("%workspace%", root.as_str()));
        let apply = |overrides: &mut BTreeMap<_, _>| match value.split_once('=') {
            Some((name, "")) => Ok(overrides.remove(name)),
            Some((name, path)) => Ok(overrides.insert(name.to_owned(), folder(path))),
            None => Err(flag.error(format!("--{option} takes NAME=PATH"))),
        };
        let items = value.split(',').map(|item| item.trim().to_owned());
        match option.as_str() {
            "override_module" => _ = apply(&mut self.module_overrides)?,
            "override_repository" => _ = apply(&mut self.repository_overrides)?,
            "distdir" => self.downloader.distdirs.push(folder(value)),
            "registry" => self.registries.push(value.clone()),
            "allow_yanked_versions" => self.allowed_yanked_versions.extend(items),
            "repo_env" if value.contains('=') => self.set_variable(value),
            _ => {}
        }
        Ok(())
    }
}
