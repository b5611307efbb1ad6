//! What the root module and WORKSPACE choose for the rule sets that preludes stand for.

use std::collections::BTreeMap;

use unbazel_ir::Repo;

use super::catalog::Source;
use super::rule::LOCAL_RULES;
use crate::loading::Data;

impl super::Repositories {
    /// The patterns of the toolchains that the root module and WORKSPACE register.
    pub fn root_toolchains(&self) -> Vec<String> {
        self.catalog.read().toolchains.clone()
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
