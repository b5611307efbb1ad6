//! Sorts a Rust target's dependencies into crates, build scripts and native libraries.

use unbazel_ir::{CrateDep, CrateKind, Guarded, Kind, List, RustCrate, TargetId};

use super::mentions;
use crate::engine::{Analysis, Context, Dep, Role, actuals};

pub(super) fn read(cx: &mut Context, rust: &mut RustCrate) -> Analysis<()> {
    for attr in ["deps", "proc_macro_deps", "link_deps"] {
        let deps = cx.deps(attr)?;
        if attr != "proc_macro_deps" {
            cx.inherit_runfiles(&deps);
        }
        sort(cx, rust, attr, &deps)?;
    }
    for (target, alias) in aliases(cx)? {
        for dep in rust.deps.iter_mut().filter(|dep| dep.value.target == target) {
            dep.value.alias = Some(alias.clone());
        }
    }
    rust.deps = std::mem::take(&mut rust.deps).merged();
    rust.native_deps = std::mem::take(&mut rust.native_deps).merged();
    rust.build_script = std::mem::take(&mut rust.build_script).merged();
    Ok(())
}

/// Adds each target of the attribute `attr` to the crate's list for its kind.
pub(super) fn sort(
    cx: &mut Context,
    rust: &mut RustCrate,
    attr: &str,
    deps: &List<Dep>,
) -> Analysis<()> {
    for Guarded { when, value: dep } in actuals(deps) {
        let Some(node) = dep.rule() else { continue };
        let target = node.target.id.clone();
        let is_crate = match &node.target.kind {
            Kind::Rust(other) if other.script().is_some() => {
                rust.build_script.push(when, target);
                continue;
            }
            Kind::Rust(it) if matches!(it.kind, CrateKind::Library | CrateKind::ProcMacro) => {
                mentions::add_dependency(&mut rust.mentions, it);
                true
            }
            Kind::External(external) => external.cargo.is_some(),
            _ if node.is_cc_library() => false,
            _ if node.role == Role::Metadata => continue,
            _ => {
                let problem = "is neither a Rust library nor a C or C++ one";
                cx.gap_when(&when, format!("{} in '{attr}' {problem}", dep.label()))?;
                continue;
            }
        };
        if is_crate {
            rust.deps.push(when, CrateDep { target, alias: None });
        } else {
            rust.native_deps.push(when, target);
        }
    }
    Ok(())
}

fn aliases(cx: &mut Context) -> Analysis<Vec<(TargetId, String)>> {
    let mut aliases = Vec::new();
    for dict in cx.items("aliases")? {
        for (key, alias) in dict.value.entries() {
            let Some((label, alias)) = key.as_label().zip(alias.as_str()) else { continue };
            let actuals = cx.dep(&dict.when, label, &cx.variant(), false)?.map(|dep| dep.actuals());
            let nodes = actuals.iter().flat_map(List::values).filter_map(Dep::rule);
            aliases.extend(nodes.map(|node| (node.target.id.clone(), alias.to_owned())));
        }
    }
    Ok(aliases)
}

/// The target in a test's `crate`, if it has one.
pub(super) fn tested(cx: &mut Context) -> Analysis<Option<(TargetId, RustCrate)>> {
    let named = cx.deps("crate")?;
    let actuals: Vec<Dep> =
        named.values().flat_map(|dep| dep.actuals()).map(|actual| actual.value).collect();
    let node = match actuals.as_slice() {
        [] if cx.items("crate")?.is_empty() => return Ok(None),
        [only] => only.rule(),
        [] => None,
        _ => return Err(cx.gap("'crate' depends on the configuration, and Cargo needs one")),
    };
    let Some((target, Kind::Rust(rust))) = node.map(|node| (&node.target, &node.target.kind))
    else {
        return Err(cx.error("'crate' must name a Rust library or program"));
    };
    // The program of a tested binary is no part of the test.
    let runfiles = &mut cx.out.target.runfiles;
    let files = target.runfiles.files.iter().filter(|file| file.value != rust.output);
    runfiles.files.extend(files.cloned());
    runfiles.deps.extend(target.runfiles.deps.clone());
    Ok(Some((target.id.clone(), (**rust).clone())))
}

/// `rust_library_group`: it stands for all its `deps` at once.
pub(super) fn group(cx: &mut Context) -> Analysis<()> {
    let deps = cx.deps("deps")?;
    cx.out.actuals = Some(actuals(&deps));
    cx.inherit_runfiles(&deps);
    Ok(())
}
