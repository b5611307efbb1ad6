//! Stubs replace the repositories whose rules probe the machine. `stubs.toml` lists them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use unbazel_ir::{Code, Diagnostic, Gap, Repo};

use super::Loader;
use crate::preludes;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    meaning: String,
    #[serde(default)]
    repo_env: BTreeMap<String, String>,
}

static TABLE: LazyLock<BTreeMap<String, Entry>> = LazyLock::new(|| {
    toml_edit::de::from_str(include_str!("stubs.toml")).expect("a test reads this table")
});

/// A repository that a module extension makes has the extension's name before its own.
fn own_name(repo: &Repo) -> &str {
    repo.name().rsplit('.').next().unwrap_or_default()
}

fn prelude(name: &str) -> Option<&'static str> {
    preludes::find(&format!("{name}.stand_in"))
}

/// The environment variables that may let the rule of `repo` finish without probing the machine.
pub fn settling_environment(repo: &Repo) -> Option<&'static BTreeMap<String, String>> {
    Some(&TABLE.get(own_name(repo))?.repo_env).filter(|variables| !variables.is_empty())
}

impl Loader {
    /// The prelude that is the stub for `repo`, which cannot be fetched because of `gap`.
    pub(crate) fn stub(&self, repo: &Repo, gap: &Gap) -> Option<&'static str> {
        let prelude = prelude(own_name(repo))?;
        self.warn_of_stub(repo, gap);
        Some(prelude)
    }

    pub fn warn_of_stub(&self, repo: &Repo, gap: &Gap) {
        if let Some(Entry { meaning, .. }) = TABLE.get(own_name(repo)) {
            let message = format!("{repo} is taken to {meaning} ({gap})");
            self.warn(Diagnostic::warning(Code::StandIn, message));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_has_its_prelude() {
        for name in TABLE.keys() {
            assert!(prelude(name).is_some(), "{name}");
        }
    }
}
