//! What a `platform` sets, and the flags that a build has by default because of it.

use unbazel_dialect::Problem;
use unbazel_ir::{Code, Condition, Diagnostic, Label, List, PackageId, Setting, Value};
use unbazel_loading::{Data, Loader, Purpose, Rule};
use unbazel_options::{Flag, FlagName};

use crate::flags::{Definition, MAX_ALIASES, Syntax, actual, error};

/// What `bazel test` gets with no flags of its own. The flags of its platform come last, and so win.
pub fn defaults(loader: &Loader) -> Result<List<Flag>, Diagnostic> {
    let mut flags = loader.bazelrc.defaults()?;
    let (mut of_platforms, mut open) = (List::new(), Condition::ALWAYS);
    for flag in flags.iter().rev().filter(|flag| flag.value.is("platforms")) {
        let own = List::always(platform_flags(loader, &flag.value));
        of_platforms.extend_when(&open.and(&flag.when).simplified(), &own);
        open = open.and(&!&flag.when);
    }
    flags.extend(of_platforms);
    Ok(flags)
}

/// The `flags` of the platform that `--platforms` names. `uses_of` reports one that cannot be read.
pub fn platform_flags(loader: &Loader, flag: &Flag) -> Vec<Flag> {
    let label = flag.value.as_deref().and_then(|it| loader.label(it, &PackageId::default()).ok());
    label.and_then(|label| platform(loader, &label, 0).ok()).unwrap_or_default().flags
}

/// The constraints and flags of a `platform`, with those of its parent first.
#[derive(Default)]
pub struct Platform {
    pub constraints: Vec<(Setting, String)>,
    pub flags: Vec<Flag>,
}

pub fn platform(loader: &Loader, label: &Label, depth: usize) -> Result<Platform, Problem> {
    let rule = actual(loader, label)?;
    if !rule.is(Purpose::Platform) || depth > MAX_ALIASES {
        return Err(error(Code::Flag, format!("{label} is not a platform")));
    }
    let (mut constraints, mut flags) = (Vec::new(), Vec::new());
    for parent in rule.plain("parents").labels() {
        let parent = platform(loader, parent, depth + 1)?;
        constraints.extend(parent.constraints);
        flags.extend(parent.flags);
    }
    let words = rule.plain("flags").items().iter().filter_map(Data::as_str).map(str::to_owned);
    let own = loader.bazelrc.expand(&Vec::from_iter(words));
    for mut flag in own.map_err(|error| rule.error(error.code, error.message))? {
        // A platform's flags name labels relative to the platform's own repository.
        if let FlagName::Setting(name) = &mut flag.name {
            let label = loader.label(name, &rule.label.package);
            let label = label.map_err(|error| rule.error(Code::InvalidLabel, error.to_string()))?;
            *name =
                format!("@@{}//{}:{}", label.repo().canonical(), label.package.path, label.name);
        }
        flags.extend((!flag.is("platforms")).then_some(flag));
    }
    for value in rule.plain("constraint_values").labels() {
        let (definition, value) = constraint(loader, &*actual(loader, value)?)?;
        constraints.push((definition.setting, value));
    }
    Ok(Platform { constraints, flags })
}

/// The setting that a `constraint_value` belongs to, and the value as that setting holds it.
pub fn constraint(loader: &Loader, value: &Rule) -> Result<(Definition, String), Problem> {
    let Some(setting) = value.plain("constraint_setting").as_label() else {
        let problem = format!("{} is a {}, not a constraint_value", value.label, value.kind());
        return Err(value.error(Code::Analysis, problem).into());
    };
    let setting = actual(loader, setting)?;
    let builtin = match (setting.label.repo().name(), setting.label.package.path.as_str()) {
        ("platforms", "os") => Some(Setting::Os),
        ("platforms", "cpu") => Some(Setting::Cpu),
        _ => None,
    };
    if let Some(builtin) = builtin {
        let is_standard = value.label.repo() == setting.label.repo();
        let name = if is_standard { value.label.name.to_string() } else { value.label.to_string() };
        return Ok((Definition::new(builtin, Syntax::Text), name));
    }
    let default = setting.plain("default_constraint_value").as_label();
    let mut definition = Definition::new(Setting::Constraint(setting.label.clone()), Syntax::Text);
    definition.default = default.map(|label| Value::One(label.to_string()));
    definition.doc = setting.comment.clone();
    Ok((definition, value.label.to_string()))
}
