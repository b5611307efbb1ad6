//! Rules that stand for other targets: `filegroup`, `alias`, `label_flag` and `test_suite`.

use std::sync::Arc;

use unbazel_config::Definition;
use unbazel_ir::{Cc, CcLibrary, Condition, Guarded, Kind, List, PackageId, Runfiles};
use unbazel_loading::{Attr, AttrType, Purpose};

use super::built_in::{BuiltIn, each, rule, typed};
use crate::engine::{
    Analysis, Analyzed, Context, Dep, Edge, Failure, Python, Role, actuals, files_of, reach,
};
use crate::starlark_rules;

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let filegroup_attrs = [
        each("srcs data", Attr::files(LabelList)),
        typed("output_group path", String),
        typed("output_licenses", Any),
    ];
    vec![
        rule("filegroup", filegroup_attrs.concat(), filegroup).shallow(),
        rule("alias", each("actual", Attr::files(Label).mandatory()), alias)
            .shallow()
            .purpose(Purpose::Alias),
        rule("test_suite", each("tests", Attr::new(LabelList).fixed()), test_suite)
            .shallow()
            .purpose(Purpose::TestSuite),
    ]
}

fn filegroup(cx: &mut Context) -> Analysis<()> {
    let srcs = cx.deps("srcs")?;
    cx.inherit_runfiles(&srcs);
    let is_nested = !cx.out.target.runfiles.is_empty();
    let data = cx.data("data")?;
    let mut files = List::new();
    for Guarded { when, value: group } in cx.text("output_group")? {
        match group.is_empty() {
            true => files.extend_when(&when, &files_of(&srcs)),
            false => files.extend_when(&when, &starlark_rules::output_group(cx, &srcs, &group)?),
        }
    }
    cx.out.target.files = files.distinct();
    let loader = cx.analyzer.loader;
    let switch = || loader.bazelrc.switch("incompatible_filegroup_runfiles_for_data");
    if is_nested && !switch().unwrap_or(loader.bazel_version >= 9) {
        keep_runfiles_of_srcs_from_data(&mut cx.out, &data);
    }
    Ok(())
}

/// Before Bazel 9, a filegroup in `data` brings its files and its own `data`, but not the runfiles
/// of its `srcs`.
fn keep_runfiles_of_srcs_from_data(group: &mut Analyzed, data: &List<Dep>) {
    let mut brought = Runfiles { files: group.target.files.clone(), ..Runfiles::default() };
    data.iter().for_each(|dep| dep.value.add_as_data(&dep.when, &mut brought));
    let direct = reach::below(group, &std::mem::take(&mut brought.deps)).map(|it| Arc::clone(it));
    for node in reach::targets(&direct, |node| reach::below(node, &node.target.runfiles.deps)) {
        brought.files.extend_when(&node.when, &node.value.target.runfiles.files);
        brought.symlinks.extend_when(&node.when, &node.value.target.runfiles.symlinks);
    }
    group.data_runfiles = Some(Box::new(brought));
    group.has_only_data_runfiles = true;
}

/// A suite only adds its tests to those that the patterns ask for, so they cannot block it.
fn test_suite(cx: &mut Context) -> Analysis<()> {
    cx.out.role = Role::Configuration;
    for test in cx.rule.clone().plain("tests").labels() {
        let edge = Edge { takes_files: false, is_conditional: false };
        if let Err(Failure::Error(error)) = cx.analyzer.dep(test, &cx.variant(), edge) {
            cx.fail(&Condition::ALWAYS, error.into())?;
        }
    }
    Ok(())
}

fn alias(cx: &mut Context) -> Analysis<()> {
    let actual = cx.deps("actual")?;
    alias_of(cx, actual);
    Ok(())
}

/// An alias of whichever label the flag has: its default, or one that the workspace names for it.
pub(super) fn label_flag(cx: &mut Context) -> Analysis<()> {
    let loader = cx.analyzer.loader;
    let definition =
        Definition::of_rule(&cx.rule).ok_or_else(|| cx.error("it is not a build setting"))?;
    let declared = cx.analyzer.settings.declare(loader, definition)?;
    let default = cx.rule.plain("build_setting_default").as_label().cloned();
    let mut actual = List::new();
    for Guarded { when, value } in cx.expander.reader.values(&declared.definition.setting) {
        let text = value.to_string();
        // A value uses the repository's short name, which may not be visible from the main one.
        let known = default.clone().filter(|default| default.to_string() == text);
        let label = known.map_or_else(|| loader.label(&text, &PackageId::default()), Ok);
        let label = label.map_err(|error| cx.error(error))?;
        actual.extend(cx.dep(&when, &label, &cx.variant(), true)?.map(|dep| (when, dep)));
    }
    alias_of(cx, actual);
    Ok(())
}

/// Makes the target an alias of whichever of `named` applies.
fn alias_of(cx: &mut Context, named: List<Dep>) {
    super::configuration::of_alias(cx, &named);
    let out = &mut cx.out;
    let mut python = None;
    for Guarded { when, value } in &named {
        let Some(node) = value.rule() else { continue };
        out.target.executable.extend_when(when, &node.target.executable);
        out.variables.extend_when(when, &node.variables);
        out.has_generated_headers |= node.has_generated_headers;
        if let Some(theirs) = &node.python {
            let own =
                python.get_or_insert_with(|| Python { deps: named.clone(), ..Python::default() });
            own.imports.extend_when(when, &theirs.imports);
        }
        if let Some(more) = &node.data_runfiles {
            let own = out.data_runfiles.get_or_insert_default();
            own.files.extend_when(when, &more.files);
            own.symlinks.extend_when(when, &more.symlinks);
        }
    }
    let libraries = named.filter_map(|dep| {
        dep.rule().filter(|node| node.is_cc_library()).map(|node| node.target.id.clone())
    });
    // An alias whose targets are all mapped to nothing must still be usable as a library.
    if !libraries.is_empty() || named.is_empty() {
        out.target.kind =
            Kind::CcLibrary(Box::new(CcLibrary::new(Cc { deps: libraries, ..Cc::default() })));
    }
    for role in [Role::Configuration, Role::Metadata] {
        if !named.is_empty()
            && named.values().all(|dep| dep.rule().is_some_and(|it| it.role == role))
        {
            out.role = role;
        }
    }
    out.has_only_data_runfiles =
        named.values().all(|dep| dep.rule().is_some_and(|node| node.has_only_data_runfiles));
    out.python = python;
    out.target.files = files_of(&named);
    out.actuals = Some(actuals(&named));
    cx.inherit_runfiles(&named);
}
