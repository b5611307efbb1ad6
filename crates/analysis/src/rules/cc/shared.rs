//! `cc_shared_library`, and the `dynamic_deps` that link one in place of the libraries in it.

use std::collections::HashSet;
use std::sync::Arc;

use unbazel_ir::{
    Cc, CcBinary, Condition, File, Guarded, Kind, Linkage, List, Prebuilt, RelPath, TargetId, reach,
};
use unbazel_loading::Purpose;

use super::{beside, libraries, module_definition};
use crate::cc::features::Features;
use crate::cc::{options, toolchain};
use crate::engine::{Analysis, Analyzed, Context, ListExt, Mode, reach};
use crate::starlark_rules::headers_of;

pub(super) fn shared_library(cx: &mut Context) -> Analysis<()> {
    let name = RelPath::default().child(&cx.rule.label.name);
    let given = cx.text("shared_lib_name")?;
    let given = cx.usual("'shared_lib_name'", given)?.filter(|name| !name.is_empty());
    let name = given.unwrap_or_else(|| beside(&name, &format!("lib{}.so", name.file_name())));
    let output = File::generated(cx.id(), &name);
    cx.set_program(&output);
    let mut cc = Cc { linker_inputs: cx.files("additional_linker_inputs")?, ..Cc::default() };
    for attr in ["deps", "roots"] {
        let libraries = libraries(cx, attr, &mut cc)?;
        cc.deps.extend(libraries);
    }
    // Nothing refers to what the library exports, so the linker must be told to keep it.
    let roots = reach::below(&cx.out, &cc.deps);
    let exported = reach(
        roots,
        |it| it,
        |node| match node.target.kind.cc() {
            Some(library) if library.srcs.is_empty() => reach::below(node, &library.deps),
            _ => List::new(),
        },
    );
    for Guarded { when, value: node } in exported.into_iter().rev() {
        if let Kind::CcLibrary(library) = &node.target.kind {
            let whole = archive(node, Linkage::WholeArchive);
            cc.prebuilt.extend_when(&when.and(&!&library.alwayslink), &whole);
        }
    }
    let exported = std::mem::take(&mut cc.prebuilt).merged();
    let flags = cx.words("user_link_flags", Mode::BUILD)?;
    let features = Features::of(cx)?;
    cc.exports_all_symbols = features.exports_all_symbols();
    let of_toolchain = toolchain::Options::of(&cx.expander.reader, &features, false);
    cc.linkopts = toolchain::with_paths(cx.analyzer, &of_toolchain.shared_linkopts);
    cc.linkopts.extend(options::with_paths(cx, &flags));
    link_dynamic_deps(cx, &mut cc)?;
    // An exported archive is linked whole, and only so.
    cc.prebuilt.retain(|other| {
        other.value.linkage != Linkage::Static
            || exported.values().all(|own| own.file != other.value.file)
    });
    cc.prebuilt = List::from_guarded(exported.into_iter().chain(cc.prebuilt));
    module_definition(cx, &mut cc)?;
    let binary = CcBinary { cc, output, linkshared: true, linkstatic: Condition::ALWAYS };
    cx.out.target.kind = Kind::CcBinary(Box::new(binary));
    Ok(())
}

/// Links the shared libraries of `dynamic_deps`, and keeps the code that they hold out of `cc`.
pub(super) fn link_dynamic_deps(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    let shared = cx.deps("dynamic_deps")?;
    if shared.is_empty() {
        return Ok(());
    }
    cx.inherit_runfiles(&shared);
    let mut split = Split::default();
    let mut objects = List::new();
    for dep in &shared {
        for Guarded { when, value } in dep.value.actuals() {
            if !dep.when.and(&when).is_always() {
                return Err(cx.gap("unbazel has no translation of a select() in 'dynamic_deps'"));
            }
            let problem =
                || format!("{} in 'dynamic_deps' is not a cc_shared_library", value.label());
            let node = value.rule().filter(|node| node.is(Purpose::CcSharedLibrary));
            split.add_shared(node.ok_or_else(|| cx.error(problem()))?, &mut objects);
        }
    }
    let direct = nodes(&cx.out, &std::mem::take(&mut cc.deps));
    let mut replaced = List::new();
    for (when, node) in direct {
        if !split.reaches_shared(&node) {
            cc.deps.push(when, node.target.id.clone());
        } else if when.is_always() && split.unroll(&node, cc) {
            replaced.push(when, node);
        } else {
            return Err(cx.gap("a select() decides whether it needs a library of 'dynamic_deps'"));
        }
    }
    cc.deps = std::mem::take(&mut cc.deps).merged();
    split.archives.into_iter().rev().for_each(|archives| cc.prebuilt.extend(archives));
    cc.prebuilt.extend(objects.merged());
    if cx.rule.class.executable {
        let headers = headers_of(cx, replaced);
        if !headers.virtual_includes.is_empty() {
            let reason = "a library of its 'dynamic_deps' has headers under an include prefix";
            return Err(cx.gap(reason));
        }
        cc.other_hdrs.extend(headers.cc.other_hdrs);
        cc.defines.extend(headers.cc.defines);
        cc.includes.extend(headers.cc.includes);
        cc.deps.extend(headers.cc.deps);
    }
    Ok(())
}

/// A program's libraries, divided between the shared libraries and itself.
#[derive(Default)]
struct Split {
    /// The libraries that the shared ones hold.
    shared: HashSet<TargetId>,
    /// The libraries that are known not to depend on any of those.
    independent: HashSet<TargetId>,
    unrolled: HashSet<TargetId>,
    /// The archives of each unrolled library, dependencies first.
    archives: Vec<List<Prebuilt>>,
}

impl Split {
    fn add_shared(&mut self, node: &Analyzed, objects: &mut List<Prebuilt>) {
        let object = |file: &File| Prebuilt { file: file.clone(), linkage: Linkage::Shared };
        objects.extend(node.target.files.map(object));
        let mut pending: Vec<_> =
            node.below.iter().filter(|dep| dep.is_cc_library()).cloned().collect();
        while let Some(library) = pending.pop() {
            let is_built = matches!(library.target.kind, Kind::CcLibrary(_));
            if is_built && self.shared.insert(library.target.id.clone()) {
                let deps = reach::linked(&library).into_iter().filter(|dep| dep.when.is_always());
                pending.extend(deps.map(|dep| dep.value.clone()));
            }
        }
        for inner in node.below.iter().filter(|dep| dep.is(Purpose::CcSharedLibrary)) {
            self.add_shared(inner, objects);
        }
    }

    fn reaches_shared(&mut self, node: &Analyzed) -> bool {
        let id = &node.target.id;
        if self.independent.contains(id) {
            return false;
        }
        let reaches = self.shared.contains(id)
            || reach::linked(node).values().any(|dep| self.reaches_shared(dep));
        if !reaches {
            self.independent.insert(id.clone());
        }
        reaches
    }

    /// Links a library by its archive, since depending on its target would link the shared code
    /// too. Returns false if a `select()` guards an edge that leads to that code.
    fn unroll(&mut self, node: &Analyzed, cc: &mut Cc) -> bool {
        let Kind::CcLibrary(library) = &node.target.kind else { return true };
        if self.shared.contains(&node.target.id) || !self.unrolled.insert(node.target.id.clone()) {
            return true;
        }
        for Guarded { when, value: dep } in reach::linked(node) {
            if !self.reaches_shared(dep) {
                cc.deps.push(when, dep.target.id.clone());
            } else if !when.is_always() || !self.unroll(dep, cc) {
                return false;
            }
        }
        let mut archives = List::new();
        archives.extend_when(&library.alwayslink, &archive(node, Linkage::WholeArchive));
        archives.extend_when(&!&library.alwayslink, &archive(node, Linkage::Static));
        archives.extend(library.cc.prebuilt.clone());
        self.archives.push(archives);
        cc.linkopts.extend(library.cc.linkopts.clone());
        cc.linker_inputs.extend(library.cc.linker_inputs.clone());
        true
    }
}

/// The archive of a library's own sources, where it has any.
fn archive(node: &Analyzed, linkage: Linkage) -> List<Prebuilt> {
    node.archive().map(|file| Prebuilt { file: file.clone(), linkage })
}

pub(crate) fn nodes(parent: &Analyzed, ids: &List<TargetId>) -> Vec<(Condition, Arc<Analyzed>)> {
    reach::below(parent, ids).into_iter().map(|dep| (dep.when, dep.value.clone())).collect()
}
