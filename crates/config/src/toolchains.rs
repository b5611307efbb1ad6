//! Finds the `toolchain` rules that the workspace registers.

use std::sync::Arc;

use unbazel_dialect::Problem;
use unbazel_ir::{Gap, Label, RelPath, Repo, Subject};
use unbazel_loading::{Loader, Purpose, Rule};
use unbazel_options::Pattern;

use crate::flags::actual;
use crate::settings::Settings;

/// The `toolchain` rules that the workspace registers, in order of preference.
pub struct Registered {
    pub rules: Vec<Arc<Rule>>,
    /// The reason why some registered toolchains could not be read.
    pub gap: Option<Arc<Gap>>,
}

impl Registered {
    pub fn read(loader: &Loader, settings: &Settings) -> Self {
        let extra = settings.baseline("extra_toolchains");
        // The last of these patterns is the one that Bazel prefers.
        let extra = Vec::from_iter(extra.values().flat_map(|it| it.split(',')));
        let extra = extra.into_iter().rev().map(|it| (Repo::MAIN, it.to_owned()));
        let gap = loader.repositories.unknown_toolchain();
        let mut registered = Self { rules: Vec::new(), gap };
        for (from, text) in extra.chain(loader.repositories.toolchains(loader)) {
            match toolchain_rules(loader, &from, &text) {
                Ok(rules) => registered.rules.extend(rules),
                Err(problem) => {
                    _ = registered.gap.get_or_insert(problem.into_gap(|| Subject::Repository(from)))
                }
            }
        }
        registered
    }

    /// The toolchains that a prelude has for a type of its own, in the package of that type.
    pub fn beside(loader: &Loader, kind: &Label) -> Option<Self> {
        let package = loader.load_package(&kind.package).ok()?;
        let toolchains = package.rules.values().filter(|rule| rule.is(Purpose::Toolchain));
        let is_of_kind = |rule: &&Arc<Rule>| rule.plain("toolchain_type").as_label() == Some(kind);
        let rules: Vec<_> = toolchains.filter(is_of_kind).cloned().collect();
        (!rules.is_empty()).then_some(Self { rules, gap: None })
    }
}

/// The `toolchain` rules that a registered pattern covers, as the repository `from` writes it.
pub fn toolchain_rules(
    loader: &Loader,
    from: &Repo,
    text: &str,
) -> Result<Vec<Arc<Rule>>, Problem> {
    let pattern = Pattern::parse(text, &RelPath::default())?;
    let mut rules = Vec::new();
    for id in loader.packages_from(&pattern, from)? {
        let package = loader.load_package(&id)?;
        let candidates =
            package.rules.values().filter(|it| it.is(Purpose::Toolchain) || it.is(Purpose::Alias));
        let mut covered =
            Vec::from_iter(candidates.filter(|it| pattern.covers(&id.path, &it.label.name)));
        covered.sort_by_key(|rule| &rule.label.name);
        for rule in covered {
            match actual(loader, &rule.label) {
                Ok(rule) => rules.extend(rule.is(Purpose::Toolchain).then_some(rule)),
                Err(problem) if rule.is(Purpose::Toolchain) => return Err(problem),
                Err(_) => {}
            }
        }
    }
    Ok(rules)
}
