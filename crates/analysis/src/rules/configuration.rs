//! The rules that describe the configuration: the keys of `select()`, platforms and toolchains.

use unbazel_config::{
    Definition, Entries, Matcher, REPEATED_OPTIONS, constraint, defaults, has_compiler,
};
use unbazel_ir::{Condition, ConditionName, Guarded, Label, List, Setting, SettingType, Test};
use unbazel_loading::{Attr, AttrType, Purpose};

use super::built_in::{BuiltIn, each, prelude_rule, rule, typed};
use super::group::label_flag;
use crate::engine::{Analysis, Context, Dep, ListExt, Role};

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let fixed = |names, kind| each(names, Attr::new(kind).fixed());
    let needed = |names, kind| each(names, Attr::new(kind).fixed().mandatory());
    let setting = [
        fixed("values define_values", StringDict),
        fixed("flag_values", LabelKeyedStringDict),
        fixed("constraint_values", LabelList),
    ];
    let platform = [
        fixed("constraint_values parents", LabelList),
        typed("required_settings allowed_toolchain_types", LabelList),
        fixed("flags", StringList),
        fixed("remote_execution_properties missing_toolchain_error", String),
        typed("check_toolchain_types", Bool),
    ];
    let toolchain = [
        needed("toolchain_type", Label),
        each("toolchain", Attr::files(Label).mandatory()),
        typed("target_settings", LabelList),
        fixed("use_target_platform_constraints", Bool),
    ];
    let default = each("build_setting_default", Attr::files(Label).fixed().mandatory());
    let label_setting = [default, fixed("help scope", String)].concat();
    let group = fixed("match_any match_all", LabelList);
    let of_setting = fixed("default_constraint_value refines_constraint_value", Label);
    vec![
        rule("config_setting", setting.concat(), config_setting)
            .shallow()
            .purpose(Purpose::ConfigSetting),
        prelude_rule("config_setting_group", group, config_setting_group)
            .shallow()
            .purpose(Purpose::ConfigSettingGroup),
        rule("constraint_setting", of_setting, describes)
            .shallow()
            .purpose(Purpose::ConstraintSetting),
        rule("constraint_value", needed("constraint_setting", Label), constraint_value)
            .shallow()
            .purpose(Purpose::ConstraintValue),
        rule("platform", platform.concat(), describes).purpose(Purpose::Platform),
        rule("toolchain", toolchain.concat(), describes).purpose(Purpose::Toolchain),
        rule("toolchain_type", fixed("no_match_error", String), describes),
        prelude_rule("compiler_flag", Vec::new(), describes).purpose(Purpose::CompilerFlag),
        prelude_rule("toolchain_variables", Vec::new(), toolchain_variables)
            .purpose(Purpose::CurrentCcToolchain),
        rule("label_flag", label_setting.clone(), label_flag).purpose(Purpose::LabelSetting),
        rule("label_setting", label_setting, label_flag).purpose(Purpose::LabelSetting),
    ]
}

fn finish(cx: &mut Context, when: Condition, entries: List<Entries>) {
    // Leave the condition unnamed if it is a single test from a prelude, where a name adds nothing,
    // or if it is under a transition, where one name would refer to two formulas.
    let is_ours =
        cx.analyzer.loader.repo_files(cx.rule.label.repo()).is_ok_and(|files| files.is_prelude());
    let is_plain = (is_ours && when.length() == 1)
        || !cx.variant().is_default()
        || cx.rule.is(Purpose::ConstraintValue);
    let when =
        if is_plain { when } else { when.named(ConditionName::Setting(cx.rule.label.clone())) };
    let entries = match entries.values().collect::<Vec<_>>().as_slice() {
        [only] => List::from_iter([(when.clone(), (*only).clone())]),
        _ => entries,
    };
    cx.out.role = Role::Configuration;
    cx.out.matcher = Some(Matcher { when, entries });
}

/// The analysis of a rule that only describes the configuration.
pub(crate) fn describes(cx: &mut Context) -> Analysis<()> {
    cx.out.role = Role::Configuration;
    Ok(())
}

fn constraint_value(cx: &mut Context) -> Analysis<()> {
    let loader = cx.analyzer.loader;
    let (definition, value) = constraint(loader, &cx.rule)?;
    let setting = definition.setting.clone();
    let when =
        if cx.rule.label.repo().name() == "platforms" && &*cx.rule.label.name == "incompatible" {
            Condition::never()
        } else {
            cx.analyzer.settings.declare(loader, definition)?;
            cx.expander.reader.is(&setting, &value)
        };
    finish(cx, when, List::always([Entries::from([(setting, value)])]));
    Ok(())
}

fn config_setting(cx: &mut Context) -> Analysis<()> {
    let (rule, loader) = (cx.rule.clone(), cx.analyzer.loader);
    let mut wanted = Vec::new();
    for attr in ["values", "define_values", "flag_values"] {
        for (key, value) in rule.plain(attr).entries() {
            let value = value.as_str().unwrap_or_default();
            wanted.push(match (attr, key.as_label(), key.as_str().unwrap_or_default()) {
                (_, Some(flag), _) => match Definition::of_label(loader, flag) {
                    Ok(definition) => (definition, value),
                    Err(problem) => return cx.fail(&Condition::ALWAYS, problem.into()),
                },
                ("define_values", _, name) => (Definition::define(name), value),
                (_, _, "define") => {
                    let (name, value) = value.split_once('=').ok_or_else(|| {
                        cx.error(format!("a define is NAME=VALUE, not '{value}'"))
                    })?;
                    (Definition::define(name), value)
                }
                (_, _, name) => (Definition::tested_option(name, loader.bazel_version), value),
            });
        }
    }
    let mut entries = Entries::new();
    let mut tests = Vec::new();
    for (definition, text) in wanted {
        let text =
            definition.parse(loader, text, &rule.label.package).map_err(|it| cx.error(it))?;
        entries.insert((definition.setting.clone(), text.clone()));
        tests.push(test(cx, definition, &text)?);
    }
    for member in members(cx, "constraint_values")? {
        entries.extend(member.entries.values().flatten().cloned());
        tests.push(member.when);
    }
    if tests.is_empty() && !cx.is_never_buildable() {
        let wanted = "values, define_values, flag_values or constraint_values";
        return Err(cx.error(format!("a config_setting needs {wanted}")));
    }
    finish(cx, Condition::all(tests).simplified(), List::always([entries]));
    Ok(())
}

fn test(cx: &mut Context, definition: Definition, text: &str) -> Analysis<Condition> {
    let reader = &cx.expander.reader;
    let option = if let Setting::Option(name) = &definition.setting { name.as_str() } else { "" };
    if let Some(platform) = reader.legacy_cpu(text).filter(|_| matches!(option, "cpu" | "host_cpu"))
    {
        return Ok(platform);
    }
    let in_baseline = match REPEATED_OPTIONS.contains(&option) {
        true => reader.settings.baseline(option).when_has(|item| item == text),
        false => Condition::never(),
    };
    let is_list = definition.kind() == SettingType::List;
    let test = if is_list { Test::Has(text.to_owned()) } else { Test::Is(text.into()) };
    let declared = cx.analyzer.settings.declare(cx.analyzer.loader, definition)?;
    let holds = in_baseline.or(&reader.test(&declared.definition.setting, test));
    Ok(match declared.definition.setting {
        Setting::Compiler => has_compiler(&reader.settings, text, holds),
        _ => holds,
    })
}

fn members(cx: &mut Context, attr: &str) -> Analysis<Vec<Matcher>> {
    let rule = cx.rule.clone();
    let is_default =
        |label: &Label| label.package.path.as_str() == "conditions" && &*label.name == "default";
    let always = || Matcher { when: Condition::ALWAYS, entries: List::always([Entries::new()]) };
    let matcher = |label| if is_default(label) { Ok(always()) } else { cx.matcher(label) };
    rule.plain(attr).labels().into_iter().map(matcher).collect()
}

/// skylib's group. Like its chain of aliases, `match_any` stands for the first member that matches,
/// and `match_all` for the last member.
fn config_setting_group(cx: &mut Context) -> Analysis<()> {
    /// The conditions of entries are seldom read, so those of a wide group are not worth shortening.
    const MAX_SHORTENED: usize = 8;
    let (any, all) = (members(cx, "match_any")?, members(cx, "match_all")?);
    let mut entries = List::new();
    let when = match (any.is_empty(), all.last()) {
        (true, Some(last)) => {
            let when = Condition::all(all.iter().map(|member| member.when.clone()));
            entries.extend_when(&when, &last.entries);
            when
        }
        (false, None) => {
            let mut earlier = Condition::never();
            for (index, member) in any.iter().enumerate() {
                if index <= MAX_SHORTENED {
                    entries.extend_when(&!&earlier, &member.entries);
                } else {
                    let first =
                        |it: &Guarded<Entries>| ((!&earlier).and(&it.when), it.value.clone());
                    entries.extend(member.entries.iter().map(first));
                }
                earlier = earlier.or(&member.when);
                // Each entry would otherwise have its own copy of all the members before it.
                if earlier.length() > MAX_SHORTENED {
                    earlier = earlier.into_part();
                }
            }
            Condition::any(any.iter().map(|member| member.when.clone()))
        }
        _ => return Err(cx.error("a config_setting_group needs either match_any or match_all")),
    };
    finish(cx, when.simplified(), entries);
    Ok(())
}

/// Lets an alias be a `select()` key, if every target that it can resolve to is one.
pub(crate) fn of_alias(cx: &mut Context, actuals: &List<Dep>) {
    let matchers = actuals.filter_map(|dep| dep.rule()?.matcher.clone());
    match matchers.iter().collect::<Vec<_>>().as_slice() {
        all if all.is_empty() || all.len() < actuals.len() => {}
        [only] if only.when.is_always() => cx.out.matcher = Some(only.value.clone()),
        all => {
            let mut entries = List::new();
            all.iter().for_each(|member| entries.extend_when(&member.when, &member.value.entries));
            let when = Condition::any(all.iter().map(|member| member.when.and(&member.value.when)));
            finish(cx, when.simplified(), entries);
        }
    }
}

/// The C++ toolchain's Make variables for its programs, each with the usual name of that program.
pub(crate) const CC_PROGRAMS: [(&str, &str); 6] = [
    ("CC", "cc"),
    ("AR", "ar"),
    ("LD", "ld"),
    ("NM", "nm"),
    ("OBJCOPY", "objcopy"),
    ("STRIP", "strip"),
];

/// The C++ toolchain's Make variables. Of the values of one, the first that holds counts. A genrule
/// replaces each program by that of the generated build.
pub(crate) fn cc_variables(cx: &Context) -> Analysis<List<(String, String)>> {
    let flags = defaults(cx.analyzer.loader)?;
    let mut variables = crate::cc::toolchain::compilers(&cx.analyzer.settings, &flags);
    variables.retain(|it| it.value.0 == "CC");
    let usual = CC_PROGRAMS.into_iter().chain([("CC_FLAGS", ""), ("STACK_FRAME_UNLIMITED", "")]);
    variables.extend(List::always(usual.map(|(name, value)| (name.to_owned(), value.to_owned()))));
    Ok(variables)
}

fn toolchain_variables(cx: &mut Context) -> Analysis<()> {
    cx.out.role = Role::Configuration;
    cx.out.variables = cc_variables(cx)?;
    for name in ["clang", "clang-cl", "gcc", "mingw-gcc", "msvc-cl"] {
        let when = Condition::is(Setting::Compiler, name);
        cx.out.variables.push(when, ("C_COMPILER".to_owned(), name.to_owned()));
    }
    Ok(())
}
