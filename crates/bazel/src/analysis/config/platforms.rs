//! What a `platform` sets, and the flags that a build has by default because of it.

use unbazel_ir::{Condition, Diagnostic, Label, List, PackageId, Setting};

use super::flags::{MAX_ALIASES, actual, constraint};
use crate::bazelrc::{Flag, FlagName};
use crate::loading::Data;
use crate::{Problem, Workspace};

/// What `bazel test` gets with no flags of its own. The flags of its platform come last, and so win.
pub(crate) fn defaults(workspace: &Workspace) -> Result<List<Flag>, Diagnostic> {
    let mut flags = workspace.bazelrc.defaults()?;
    let (mut of_platforms, mut open) = (List::new(), Condition::ALWAYS);
    for flag in flags.iter().rev().filter(|flag| flag.value.is("platforms")) {
        let own = List::always(platform_flags(workspace, &flag.value));
        of_platforms.extend_when(&open.and(&flag.when).simplified(), &own);
        open = open.and(&!&flag.when);
    }
    flags.extend(of_platforms);
    Ok(flags)
}

/// The `flags` of the platform that `--platforms` names. `uses_of` reports one that cannot be read.
pub(super) fn platform_flags(workspace: &Workspace, flag: &Flag) -> Vec<Flag> {
    let label =
        flag.value.as_deref().and_then(|it| workspace.label(it, &PackageId::default()).ok());
    label.and_then(|label| platform(workspace, &label, 0).ok()).unwrap_or_default().flags
}

/// What a `platform` sets, its parent's first.
#[derive(Default)]
pub(crate) struct Platform {
    pub constraints: Vec<(Setting, String)>,
    pub flags: Vec<Flag>,
}

pub(crate) fn platform(
    workspace: &Workspace,
    label: &Label,
    depth: usize,
) -> Result<Platform, Problem> {
    let rule = actual(workspace, label)?;
    if !rule.is("platform") || depth > MAX_ALIASES {
        return Err(Diagnostic::error("flag", format!("{label} is not a platform")).into());
    }
    let (mut constraints, mut flags) = (Vec::new(), Vec::new());
    for parent in rule.plain("parents").labels() {
        let parent = platform(workspace, parent, depth + 1)?;
        constraints.extend(parent.constraints);
        flags.extend(parent.flags);
    }
    let words = rule.plain("flags").items().iter().filter_map(Data::as_str).map(str::to_owned);
    let own = workspace.bazelrc.expand(&Vec::from_iter(words));
    for mut flag in own.map_err(|error| rule.error(error.code, error.message))? {
        // Its labels are written in the platform's own repository.
        if let FlagName::Setting(name) = &mut flag.name {
            let label = workspace.label(name, &rule.label.package);
            let label = label.map_err(|error| rule.error("invalid-label", error.to_string()))?;
            *name =
                format!("@@{}//{}:{}", label.repo().canonical(), label.package.path, label.name);
        }
        flags.extend((!flag.is("platforms")).then_some(flag));
    }
    for value in rule.plain("constraint_values").labels() {
        let (definition, value) = constraint(workspace, &*actual(workspace, value)?)?;
        constraints.push((definition.setting, value));
    }
    Ok(Platform { constraints, flags })
}
