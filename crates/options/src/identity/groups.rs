//! Groups of targets, such as bindings or tools, that the builder turns on and off.

use unbazel_ir::{List, Project, Setting, SettingInfo, SettingType, Span};

use super::selects;
use crate::pattern::Pattern;

/// An entry of `[cmake.groups]`.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub targets: Vec<Pattern>,
    pub default: bool,
    pub help: Option<String>,
    pub span: Span,
}

/// Gives each group a setting, and notes which targets are wanted only where that is on.
pub(super) fn add(project: &mut Project, groups: &[Group]) {
    for Group { name, targets, default, help, .. } in groups {
        let setting = Setting::Option(format!("build_{name}"));
        let labels = project.targets().map(|it| &it.id.label).filter(|it| selects(targets, it));
        let members = Vec::from_iter(labels.map(|label| (label.clone(), setting.clone())));
        project.identity.groups.extend(members);
        let usual = || format!("Build the {name} targets, and what only they need");
        project.settings.push(SettingInfo {
            setting,
            kind: SettingType::Bool,
            default: List::always([default.to_string().as_str().into()]),
            allowed: None,
            extensible: false,
            doc: vec![help.clone().unwrap_or_else(usual)],
        });
    }
}
