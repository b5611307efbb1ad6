//! The rules that Bazel has built in, or that a well-known rule set defines: their attributes, and
//! the function that analyses each.

mod built_in;
mod cc;
mod configuration;
mod genrule;
mod group;
mod python;
pub(crate) mod rust;
mod shell;
mod test;

use std::sync::{Arc, LazyLock};

use starlark::environment::GlobalsBuilder;
use unbazel_ir::{Condition, Guarded, List, Setting};
use unbazel_loading::{Data, Implementation, Purpose, RuleClass, host};

use self::built_in::BuiltIn;
use self::configuration::cc_variables;
use crate::engine::{Analysis, Analyze, Analyzed, Context, Failure, Role};
use crate::starlark_rules::{self, apply_rule_transition};

/// What analysis adds to the global `unbazel` of preludes.
pub fn prelude_functions(builder: &mut GlobalsBuilder) {
    rust::prelude_functions(builder);
    starlark_rules::prelude_functions(builder);
}

/// Every built-in rule. A new file of rules is registered by adding its function here.
static RULES: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    let files = [
        cc::rules,
        python::rules,
        shell::rules,
        genrule::rules,
        group::rules,
        rust::rules,
        configuration::rules,
    ];
    files.into_iter().flat_map(|rules| rules()).collect()
});

/// The built-in rules, as loading needs them.
pub fn native_classes() -> Vec<Arc<RuleClass>> {
    RULES.iter().enumerate().map(|(index, rule)| rule.class(index)).collect()
}

/// Analyses a target of any rule.
pub(crate) fn analyze(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let (prepare, analyze) = match &rule.class.implementation {
        Implementation::Metadata => {
            cx.out.role = Role::Metadata;
            return Ok(());
        }
        Implementation::Unsupported(gap) => return Err(Failure::Unsupported(gap.clone())),
        Implementation::Native(native) => {
            (Some(RULES[native.index].prepare), RULES[native.index].analyze)
        }
        Implementation::Starlark(_) => (None, starlark_rules::analyze as Analyze),
    };
    if let Some(gap) = &rule.gap {
        return Err(Failure::Blocked(vec![gap.clone()]));
    }
    if let Some(prepare) = prepare
        && !prepare(cx)?
    {
        return Ok(());
    }
    apply_rule_transition(cx)?;
    if rule.assumes_host {
        let reader = &cx.expander.reader;
        let is_host = reader.is(&Setting::Os, host::OS).and(&reader.is(&Setting::Cpu, host::CPU));
        cx.fail(&!is_host, Failure::Blocked(vec![unbazel_dialect::Exposure::host_gap()]))?;
    }
    // A toolchain's constraints say what it is for, not where it can be built.
    if !rule.is(Purpose::Toolchain) {
        cx.restrict()?;
    }
    if cx.is_never_buildable() {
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
            let node = starlark_rules::with_providers(cx, &when, node)?;
            variables.extend_when(&when, &node.variables);
        }
    }
    // C++ rules get the toolchain's variables without listing it in `toolchains`.
    if cx.rule.is_cc() && cx.rule.attrs.iter().any(|(_, value)| value.values().any(has_dollar)) {
        variables.extend(cc_variables(cx)?);
    }
    for Guarded { when, value: (name, value) } in variables {
        if let Ok(values) = cx.expander.variables.entry(name).or_insert(Ok(List::new())) {
            let first = when.and(&!values.when_any());
            let first = if first.is_always() { Condition::ALWAYS } else { first.simplified() };
            values.push(first, value);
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
