//! What the root module and WORKSPACE choose for the rule sets that preludes stand for.

use std::collections::BTreeMap;

use unbazel_ir::Repo;

use super::catalog::Source;
use super::rule::LOCAL_RULES;
use crate::loading::Data;

impl super::Repositories {
    /// The patterns of the toolchains that come before Bazel's default one, each with the repository
    /// that registers it: the root, and those of its dependencies that are in folders.
    pub fn toolchains_at_hand(&self) -> Vec<(Repo, String)> {
        let (own, modules) = {
            let catalog = self.catalog.read();
            (catalog.toolchains.clone(), catalog.modules_in_order())
        };
        let mut all: Vec<_> = own.into_iter().map(|pattern| (Repo::MAIN, pattern)).collect();
        let root = modules.first().and_then(|root| root.file.as_ref());
        let direct =
            root.iter().flat_map(|file| &file.dependencies).filter(|it| it.repo_name.is_some());
        // rules_cc registers the default toolchain, and so does bazel_tools, after all of these.
        let earlier = modules
            .iter()
            .skip(1)
            .take(direct.count())
            .take_while(|it| it.repo.name() != "rules_cc");
        for module in earlier.filter(|module| self.is_on_disk(&module.repo)) {
            let patterns = module.file.iter().flat_map(|file| &file.toolchains);
            all.extend(patterns.map(|pattern| (module.repo.clone(), pattern.clone())));
        }
        all
    }

    /// Whether the files of a repository are in a folder, and so can be read without fetching.
    pub fn is_on_disk(&self, repo: &Repo) -> bool {
        match self.catalog.read().sources.get(repo) {
            Some(Source::Folder(_)) => true,
            Some(Source::Rule(definition)) => definition.rule.is_local,
            Some(Source::Call(call)) => call.file == LOCAL_RULES,
            _ => false,
        }
    }

    /// Whether a recorded `way` is a download of a repository that is still declared.
    pub fn is_kept_download(&self, name: &str, way: &str) -> bool {
        way == super::recipe::Reach::Downloaded.name()
            && self.catalog.read().sources.keys().any(|repo| repo.name() == name)
    }

    /// The arguments of each tag of one class that the root module gives an extension.
    pub fn root_tags(&self, extension: &str, class: &str) -> Vec<BTreeMap<String, Data>> {
        let file = self.catalog.read().modules.first().and_then(|(_, root)| root.file.clone());
        let usages = file.iter().flat_map(|file| &file.usages).filter(|it| it.name == extension);
        let tags = usages.flat_map(|usage| &usage.tags).filter(|tag| tag.class == class);
        tags.map(|tag| tag.attrs.iter().cloned().collect()).collect()
    }

    /// The version that rules_python's flag has by default. `None` if only a file that we do not read
    /// says, or a release of rules_python that we do not know.
    pub fn default_python_version(&self) -> Option<String> {
        let toolchains = self.root_tags("python", "toolchain");
        let is_default = |tag: &&BTreeMap<_, Data>| {
            toolchains.len() == 1 || tag.get("is_default").is_some_and(Data::is_true)
        };
        let defaults = self.root_tags("python", "defaults");
        if let Some(tag) = defaults.first().or(toolchains.iter().find(is_default)) {
            let version =
                tag.get("python_version").filter(|_| !tag.contains_key("python_version_file"));
            return Some(version?.as_str()?.to_owned());
        }
        let file = self.catalog.read().modules.first().and_then(|(_, root)| root.file.clone());
        let mut deps = file.iter().flat_map(|file| &file.dependencies);
        match deps.find(|dep| dep.name == "rules_python").map(|dep| &dep.version) {
            // Under WORKSPACE the flag has no value.
            None => Some(String::new()),
            Some(version) => {
                (version.starts_with("0.") || version.starts_with("1.")).then(|| "3.11".to_owned())
            }
        }
    }
}
