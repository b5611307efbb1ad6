//! The options about repositories, from `.bazelrc` and from our caller, who has the last word.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use unbazel_fetch::{Downloader, Netrc, Proxies};
use unbazel_ir::Diagnostic;

use super::absolute;
use crate::Workspace;
use crate::bazelrc::{Flag, FlagName};

pub(super) struct Flags {
    pub module_overrides: BTreeMap<String, Utf8PathBuf>,
    pub repository_overrides: BTreeMap<String, Utf8PathBuf>,
    /// The whole environment of a rule.
    pub environment: BTreeMap<String, String>,
    pub downloader: Downloader,
}

impl Flags {
    pub fn read(workspace: &Workspace) -> Result<Self, Diagnostic> {
        let options = &workspace.options;
        let mut flags = Self {
            module_overrides: BTreeMap::new(),
            repository_overrides: BTreeMap::new(),
            environment: BTreeMap::new(),
            downloader: Downloader {
                distdirs: options.distdirs.clone(),
                offline: options.offline,
                proxies: Proxies::from_env(),
                netrc: if options.offline { Netrc::default() } else { Netrc::of_user() },
                ..Downloader::new(options.cache.join("downloads"))
            },
        };
        // One conversion serves every platform, so the flags of a single one do not count.
        for flag in workspace.bazelrc.defaults()?.iter().filter(|flag| flag.when.is_always()) {
            flags.add(workspace, &flag.value)?;
        }
        flags.module_overrides.extend(options.module_overrides.clone());
        flags.repository_overrides.extend(options.repository_overrides.clone());
        flags.environment.extend(options.repo_env.clone());
        Ok(flags)
    }

    fn add(&mut self, workspace: &Workspace, flag: &Flag) -> Result<(), Diagnostic> {
        let (FlagName::Option(option), Some(value)) = (&flag.name, &flag.value) else {
            return Ok(());
        };
        let root = &workspace.options.root;
        let folder = |path: &str| absolute(root, &path.replace("%workspace%", root.as_str()));
        let overrides = match (option.as_str(), value.split_once('=')) {
            ("override_module", _) => &mut self.module_overrides,
            ("override_repository", _) => &mut self.repository_overrides,
            ("distdir", _) => {
                self.downloader.distdirs.push(folder(value));
                return Ok(());
            }
            ("repo_env", Some((name, value))) => {
                self.environment.insert(name.to_owned(), value.to_owned());
                return Ok(());
            }
            _ => return Ok(()),
        };
        match value.split_once('=') {
            Some((name, "")) => overrides.remove(name),
            Some((name, path)) => overrides.insert(name.to_owned(), folder(path)),
            None => return Err(flag.error(format!("--{option} takes NAME=PATH"))),
        };
        Ok(())
    }
}
