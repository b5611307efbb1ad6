//! The options about repositories, from `.bazelrc` and then from the caller, whose values win.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_fetch::{CredentialHelpers, Downloader, Netrc, Proxies, Rewriter};
use unbazel_ir::{Code, Diagnostic};
use unbazel_loading::Files;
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
    pub fn read(
        options: &Options,
        files: &Files,
        bazelrc: &Bazelrc,
        version: u32,
    ) -> Result<Self, Diagnostic> {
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
                credential_helpers: CredentialHelpers::new(
                    &bazelrc.values("credential_helper"),
                    options.root.clone(),
                    options.may_run_programs,
                ),
                rewriter: rewriter(&options.root, files, bazelrc, version)?,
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

/// Reads `--downloader_config`. From Bazel 9 on, every file counts and not only the last.
fn rewriter(
    root: &Utf8Path,
    files: &Files,
    bazelrc: &Bazelrc,
    version: u32,
) -> Result<Rewriter, Diagnostic> {
    let flags =
        Vec::from_iter(bazelrc.common_flags().iter().filter(|it| it.is("downloader_config")));
    let mut rewriter = Rewriter::default();
    for flag in &flags[if version >= 9 { 0 } else { flags.len().saturating_sub(1) }..] {
        let Some(path) = flag.value.as_deref().filter(|path| !path.is_empty()) else {
            return Ok(Rewriter::default());
        };
        let bytes = files.read(&absolute(root, &path.replace("%workspace%", root.as_str())));
        let bytes = bytes.map_err(|error| flag.error(format!("cannot read {path}: {error}")))?;
        let added = rewriter.add(&String::from_utf8_lossy(&bytes));
        added.map_err(|(line, problem)| flag.error(format!("{path}:{line}: {problem}")))?;
    }
    Ok(rewriter)
}
