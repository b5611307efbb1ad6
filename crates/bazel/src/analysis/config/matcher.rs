//! The rules that can be keys of `select()`.

use std::collections::BTreeSet;

use unbazel_ir::{Condition, ConditionName, List, Setting, SettingType, Test};

use super::flags::{self, Definition, REPEATED_OPTIONS};
use crate::analysis::context::Context;
use crate::analysis::node::{Analysis, Dep, Role};

/// What a `config_setting` asks for, as written. One specialises another if it has all the other's
/// entries and more.
pub(crate) type Entries = BTreeSet<(Setting, String)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Matcher {
    pub when: Condition,
    /// Where it matches, the entries that it matches with: a group has those of one member.
    pub entries: List<Entries>,
}

impl Matcher {
    pub fn never() -> Self {
        Self { when: Condition::never(), entries: List::new() }
    }
}

fn finish(cx: &mut Context, when: Condition, entries: List<Entries>) {
    // A name adds nothing to one of our own settings that tests one thing, and under a transition
    // it would stand for a second formula.
    let is_ours = cx
        .analyzer
        .workspace
        .repo_files(cx.rule.label.repo())
        .is_ok_and(|files| files.is_prelude());
    let is_plain = (is_ours && when.length() == 1)
        || !cx.variant().is_default()
        || cx.rule.is("constraint_value");
    let when =
        if is_plain { when } else { when.named(ConditionName::Setting(cx.rule.label.clone())) };
    let entries = match entries.values().collect::<Vec<_>>().as_slice() {
        [only] => [(when.clone(), (*only).clone())].into_iter().collect(),
        _ => entries,
    };
    cx.out.role = Role::Configuration;
    cx.out.matcher = Some(Matcher { when, entries });
}

pub(crate) fn constraint_setting(cx: &mut Context) -> Analysis<()> {
    cx.out.role = Role::Configuration;
    Ok(())
}

pub(crate) fn constraint_value(cx: &mut Context) -> Analysis<()> {
    let workspace = cx.analyzer.workspace;
    let (definition, value) = flags::constraint(workspace, &cx.rule)?;
    let setting = definition.setting.clone();
    let when =
        if cx.rule.label.repo().name() == "platforms" && &*cx.rule.label.name == "incompatible" {
            Condition::never()
        } else {
            cx.analyzer.settings.declare(workspace, definition)?;
            cx.expander.reader.is(&setting, &value)
        };
    finish(cx, when, List::always([Entries::from([(setting, value)])]));
    Ok(())
}

pub(crate) fn config_setting(cx: &mut Context) -> Analysis<()> {
    let (rule, workspace) = (cx.rule.clone(), cx.analyzer.workspace);
    let mut wanted = Vec::new();
    for attr in ["values", "define_values", "flag_values"] {
        for (key, value) in rule.plain(attr).entries() {
            let value = value.as_str().unwrap_or_default();
            wanted.push(match (attr, key.as_label(), key.as_str().unwrap_or_default()) {
                (_, Some(flag), _) => match Definition::of_label(workspace, flag) {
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
                (_, _, name) => (Definition::tested_option(name, workspace.bazel_version), value),
            });
        }
    }
    let mut entries = Entries::new();
    let mut tests = Vec::new();
    for (definition, text) in wanted {
        let text = definition
            .parse(workspace, text, &rule.label.package)
            .map_err(|problem| cx.error(problem))?;
        entries.insert((definition.setting.clone(), text.clone()));
        tests.push(test(cx, definition, &text)?);
    }
    for member in members(cx, "constraint_values")? {
        entries.extend(member.entries.values().flatten().cloned());
        tests.push(member.when);
    }
    if tests.is_empty() && !cx.is_hopeless() {
        return Err(cx
            .error("a config_setting needs values, define_values, flag_values or constraint_values")
            .into());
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
        true => reader
            .settings
            .baseline(option)
            .filter_map(|item| (item == text).then_some(()))
            .when_any(),
        false => Condition::never(),
    };
    let test = if definition.kind() == SettingType::List {
        Test::Has(text.to_owned())
    } else {
        Test::Is(text.into())
    };
    let declared = cx.analyzer.settings.declare(cx.analyzer.workspace, definition)?;
    let holds = in_baseline.or(&reader.test(&declared.definition.setting, test));
    Ok(match declared.definition.setting {
        Setting::Compiler => {
            crate::analysis::rules::cc::toolchain::has_compiler(&reader.settings, text, holds)
        }
        _ => holds,
    })
}

fn members(cx: &mut Context, attr: &str) -> Analysis<Vec<Matcher>> {
    let rule = cx.rule.clone();
    let is_default = |label: &unbazel_ir::Label| {
        label.package.path.as_str() == "conditions" && &*label.name == "default"
    };
    let always = || Matcher { when: Condition::ALWAYS, entries: List::always([Entries::new()]) };
    rule.plain(attr)
        .labels()
        .into_iter()
        .map(|label| if is_default(label) { Ok(always()) } else { cx.matcher(label) })
        .collect()
}

/// skylib's group. Like its chain of aliases, `match_any` stands for the first member that matches,
/// and `match_all` for the last member.
pub(crate) fn config_setting_group(cx: &mut Context) -> Analysis<()> {
    let (any, all) = (members(cx, "match_any")?, members(cx, "match_all")?);
    let mut entries = List::new();
    let when = match (any.is_empty(), all.last()) {
        (true, Some(last)) => {
            let when = Condition::all(all.iter().map(|member| member.when.clone()));
            entries.extend_when(&when, &last.entries);
            when
        }
        (false, None) => any.iter().fold(Condition::never(), |earlier, member| {
            entries.extend_when(&!&earlier, &member.entries);
            earlier.or(&member.when)
        }),
        _ => {
            return Err(cx
                .error("a config_setting_group needs either match_any or match_all")
                .into());
        }
    };
    finish(cx, when.simplified(), entries);
    Ok(())
}

/// Makes an alias a condition, if all that it can stand for are conditions.
pub(crate) fn of_alias(cx: &mut Context, actuals: &List<Dep>) {
    let matchers = actuals.filter_map(|dep| dep.rule()?.matcher.clone());
    match matchers.iter().collect::<Vec<_>>().as_slice() {
        all if all.is_empty() || all.len() < actuals.len() => {}
        [only] if only.when.is_always() => cx.out.matcher = Some(only.value.clone()),
        all => {
            let mut entries = List::new();
            all.iter().for_each(|member| entries.extend_when(&member.when, &member.value.entries));
            finish(
                cx,
                Condition::any(all.iter().map(|member| member.when.and(&member.value.when)))
                    .simplified(),
                entries,
            );
        }
    }
}
