//! The rules that Bazel has built in, or that a well-known rule set defines: their attributes, and
//! the function that analyses each.

pub(super) mod cc;
mod genrule;
mod group;
pub(crate) mod python;
pub(super) mod rust;
mod shell;
mod test;

use std::sync::{Arc, LazyLock};

use unbazel_ir::{Condition, Guarded, List, Setting};

pub(crate) use cc::{affects_compiler, takes_globs};

use super::context::Context;
use super::node::{Analysis, Analyzed, Failure, Role};
use super::{config, custom};
use crate::loading::{Attr, AttrType, Data, Implementation, RuleClass, host};

#[derive(Clone, Copy, Debug)]
pub(crate) struct NativeRule {
    analyze: fn(&mut Context) -> Analysis<()>,
    /// Whether it is a global of BUILD files. Otherwise only preludes can name it, as `unbazel.NAME`.
    is_builtin: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Plain,
    Executable,
    Test,
    /// A plain rule that only preludes can name.
    Internal,
}

type Attrs = Vec<(&'static str, Attr)>;

fn class(
    name: &str,
    sort: Sort,
    attrs: Attrs,
    analyze: fn(&mut Context) -> Analysis<()>,
) -> Arc<RuleClass> {
    let implementation =
        Implementation::Native(NativeRule { analyze, is_builtin: sort != Sort::Internal });
    let run = [
        ("env", Attr::new(AttrType::StringDict)),
        ("env_inherit", Attr::new(AttrType::StringList)),
    ];
    let run = run.into_iter().filter(|_| matches!(sort, Sort::Executable | Sort::Test));
    let attrs = attrs.into_iter().chain(run).map(|(name, attr)| (name.to_owned(), attr));
    RuleClass::new(implementation, attrs, sort == Sort::Executable, sort == Sort::Test).named(name)
}

/// The same attribute under each of some names, which spaces separate.
fn each(names: &'static str, attr: Attr) -> Attrs {
    names.split_whitespace().map(|name| (name, attr.clone())).collect()
}

pub(crate) fn native_classes() -> &'static [Arc<RuleClass>] {
    static CLASSES: LazyLock<Vec<Arc<RuleClass>>> = LazyLock::new(|| {
        [
            cc::classes(),
            python::classes(),
            shell::classes(),
            genrule::classes(),
            group::classes(),
            rust::classes(),
            configuration(),
        ]
        .concat()
    });
    &CLASSES
}

pub(crate) fn native_class(name: &str) -> Option<Arc<RuleClass>> {
    native_classes().iter().find(|class| class.name() == name).cloned()
}

pub(crate) fn is_builtin(class: &RuleClass) -> bool {
    matches!(class.implementation, Implementation::Native(NativeRule { is_builtin: true, .. }))
}

fn configuration() -> Vec<Arc<RuleClass>> {
    use AttrType::*;
    let fixed = |names, kind| each(names, Attr::new(kind).fixed());
    let needed = |names, kind| each(names, Attr::new(kind).fixed().mandatory());
    let config_setting = [
        fixed("values define_values", StringDict),
        fixed("flag_values", LabelKeyedStringDict),
        fixed("constraint_values", LabelList),
    ];
    let platform = [
        fixed("constraint_values parents required_settings allowed_toolchain_types", LabelList),
        fixed("flags", StringList),
        fixed("remote_execution_properties missing_toolchain_error", String),
        fixed("check_toolchain_types", Bool),
    ];
    let toolchain = [
        needed("toolchain_type", Label),
        each("toolchain", Attr::files(Label).mandatory()),
        each("target_settings", Attr::new(LabelList)),
        fixed("use_target_platform_constraints", Bool),
    ];
    let label_setting = || {
        [
            each("build_setting_default", Attr::files(Label).fixed().mandatory()),
            fixed("help scope", String),
        ]
        .concat()
    };
    let describes = config::constraint_setting;
    vec![
        class("config_setting", Sort::Plain, config_setting.concat(), config::config_setting),
        class(
            "config_setting_group",
            Sort::Internal,
            fixed("match_any match_all", LabelList),
            config::config_setting_group,
        ),
        class(
            "constraint_setting",
            Sort::Plain,
            fixed("default_constraint_value refines_constraint_value", Label),
            describes,
        ),
        class(
            "constraint_value",
            Sort::Plain,
            needed("constraint_setting", Label),
            config::constraint_value,
        ),
        class("platform", Sort::Plain, platform.concat(), describes),
        class("toolchain", Sort::Plain, toolchain.concat(), describes),
        class("toolchain_type", Sort::Plain, fixed("no_match_error", String), describes),
        class("compiler_flag", Sort::Internal, Vec::new(), describes),
        class("toolchain_variables", Sort::Internal, Vec::new(), toolchain_variables),
        class("label_flag", Sort::Plain, label_setting(), group::label_flag),
        class("label_setting", Sort::Plain, label_setting(), group::label_flag),
    ]
}

/// The C++ toolchain's Make variables. Commands find the tools on `PATH`, under their usual names.
fn cc_variables() -> List<(String, String)> {
    let tools = [
        ("CC", "cc"),
        ("AR", "ar"),
        ("LD", "ld"),
        ("NM", "nm"),
        ("OBJCOPY", "objcopy"),
        ("STRIP", "strip"),
        ("CC_FLAGS", ""),
        ("STACK_FRAME_UNLIMITED", ""),
    ];
    List::always(tools.map(|(name, value)| (name.to_owned(), value.to_owned())))
}

fn toolchain_variables(cx: &mut Context) -> Analysis<()> {
    cx.out.role = Role::Configuration;
    cx.out.variables = cc_variables();
    for name in ["clang", "clang-cl", "gcc", "mingw-gcc", "msvc-cl"] {
        let when = Condition::is(unbazel_ir::Setting::Compiler, name);
        cx.out.variables.push(when, ("C_COMPILER".to_owned(), name.to_owned()));
    }
    Ok(())
}

/// Analyses a target of any rule.
pub(super) fn analyze(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let analyze = match &rule.class.implementation {
        Implementation::Metadata => {
            cx.out.role = Role::Metadata;
            return Ok(());
        }
        Implementation::Unsupported(gap) => return Err(Failure::Unsupported(gap.clone())),
        Implementation::Native(native) => native.analyze,
        Implementation::Starlark(_) => custom::analyze,
    };
    if let Some(gap) = &rule.gap {
        return Err(Failure::Blocked(vec![gap.clone()]));
    }
    if rust::as_published(cx)? {
        return Ok(());
    }
    custom::apply_rule_transition(cx)?;
    python::pin_version(cx);
    if rule.assumes_host {
        let reader = &cx.expander.reader;
        let is_host = reader.is(&Setting::Os, host::OS).and(&reader.is(&Setting::Cpu, host::CPU));
        cx.fail(&!is_host, Failure::Blocked(vec![host::gap()]))?;
    }
    // A toolchain's constraints say what it is for, not where it can be built.
    if !rule.is("toolchain") {
        cx.restrict()?;
    }
    if cx.is_hopeless() {
        return Ok(());
    }
    read_variables(cx)?;
    analyze(cx)?;
    let Analyzed { target, below, .. } = &mut cx.out;
    let inherited = below.iter().flat_map(|node| &node.target.pip_requirements);
    target.pip_requirements.extend(inherited.cloned());
    if rule.is_test() { test::describe(cx) } else { Ok(()) }
}

fn read_variables(cx: &mut Context) -> Analysis<()> {
    let mut variables = List::new();
    for Guarded { when, value } in cx.deps("toolchains")? {
        if let Some(node) = value.rule() {
            let node = custom::with_providers(cx, &when, node)?;
            variables.extend_when(&when, &node.variables);
        }
    }
    // C++ rules have their toolchain without naming it.
    if cc::is_cc(&cx.rule) && cx.rule.attrs.iter().any(|(_, value)| value.values().any(has_dollar))
    {
        variables.extend(cc_variables());
    }
    for Guarded { when, value: (name, value) } in variables {
        if let Ok(values) = cx.expander.variables.entry(name).or_insert(Ok(List::new())) {
            let first = when.and(&!values.when_any());
            values.push(
                if first.is_always() { Condition::ALWAYS } else { first.simplified() },
                value,
            );
        }
    }
    Ok(())
}

fn has_dollar(data: &Data) -> bool {
    match data {
        Data::Str(text) => text.contains('$'),
        Data::List(items) => items.iter().any(has_dollar),
        data => data.entries().iter().any(|(_, value)| has_dollar(value)),
    }
}

fn enabled() -> Attr {
    Attr::new(AttrType::Bool).default(Data::Bool(true))
}
