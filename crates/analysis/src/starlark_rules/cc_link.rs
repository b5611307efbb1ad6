//! `LinkerInput` and `LibraryToLink`.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::{Demand, Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Expansion, oracle, simple_value, to_starlark};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{FastSet, Kind, Label, Linkage, List, Piece, Prebuilt, Word, archive_file};
use unbazel_loading::{LabelValue, unknown_api};

use super::cc_info::CcData;
use super::ctx::with_running;
use super::file::{FileValue, file_list};
use crate::engine::{Analyzed, reach};

/// All the linker inputs of a context, as one depset element. It is expanded only when a rule lists
/// the depset, so forwarding it needs no extra runs.
#[derive(ProvidesStaticType)]
pub(crate) struct LinkerInputs(pub(super) CcData);

simple_value!(LinkerInputs, |_this, f| f.write_str("<linker inputs>"));

#[starlark_value(type = "LinkerInputs")]
impl<'v> StarlarkValue<'v> for LinkerInputs {
    fn provide(&'v self, demand: &mut Demand<'_, 'v>) {
        demand.provide_value(Expansion(|all, heap| {
            LinkerInputs::from_value(all).map_or_else(Vec::new, |all| all.each(heap))
        }));
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| self.0.is_same(&other.0)))
    }
}

impl LinkerInputs {
    /// The linker inputs in the current run, each before its dependencies.
    pub fn each<'v>(&self, heap: Heap<'v>) -> Vec<Value<'v>> {
        let own = CcData { libraries: List::new(), ..self.0.clone() };
        let own = (!own.is_same(&CcData::default())).then(|| LinkerInput::new(None, own));
        let inherited = self.linked().into_iter().flat_map(LinkerInput::of_target);
        own.into_iter().chain(inherited).map(|input| heap.alloc(input)).collect()
    }

    fn linked(&self) -> Vec<&Arc<Analyzed>> {
        let (mut listed, mut seen) = (Vec::new(), FastSet::default());
        trace::note(Key::INSPECTS);
        let mut pending: Vec<_> =
            oracle::pick(&self.0.libraries).into_iter().map(|node| (node, false)).collect();
        while let Some((node, is_expanded)) = pending.pop() {
            if is_expanded {
                listed.push(node);
            } else if seen.insert(Arc::as_ptr(node)) {
                pending.push((node, true));
                if matches!(node.target.kind, Kind::CcLibrary(_)) {
                    let deps = reach::linked_indexes(node).iter();
                    let deps = deps.filter(|dep| oracle::decide(&dep.when));
                    pending.extend(deps.map(|dep| (&node.below[dep.value], false)));
                }
            }
        }
        listed.reverse();
        listed
    }
}

/// What one target gives the linker, without its dependencies.
#[derive(ProvidesStaticType)]
pub(crate) struct LinkerInput {
    owner: Option<Label>,
    /// The library that it is a share of. A rule may list thousands of inputs and look into few, so
    /// their `parts` are made only then.
    origin: Option<(Arc<Analyzed>, Share)>,
    parts: OnceLock<Box<CcData>>,
}

/// As under Bazel, the libraries among `srcs` are an input of their own if a target also compiles something.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Whole,
    Prebuilt,
    Compiled,
}

simple_value!(LinkerInput, |_this, f| f.write_str("<LinkerInput>"));

impl LinkerInput {
    pub fn new(owner: Option<Label>, parts: CcData) -> Self {
        Self { owner, origin: None, parts: Box::new(parts).into() }
    }

    fn of_target(node: &Arc<Analyzed>) -> impl Iterator<Item = Self> {
        let has = |when| oracle::decide(&when);
        let shares: &[Share] = match &node.target.kind {
            Kind::CcLibrary(library)
                if !library.cc.prebuilt.is_empty()
                    && has(library.cc.prebuilt.when_any())
                    && has(library.cc.srcs.when_any()) =>
            {
                &[Share::Prebuilt, Share::Compiled]
            }
            _ if node.is_cc_library() => &[Share::Whole],
            _ => &[],
        };
        shares.iter().map(|share| Self {
            owner: Some(node.target.id.label.clone()),
            origin: Some((node.clone(), *share)),
            parts: OnceLock::new(),
        })
    }

    /// Its libraries and options, each with its condition, since the value can outlive this run.
    pub fn parts(&self) -> &CcData {
        self.parts.get_or_init(|| {
            let Some((node, share)) = &self.origin else { return Box::default() };
            let Kind::CcLibrary(library) = &node.target.kind else {
                return Box::new(CcData::of_target(node));
            };
            let mut parts = CcData::default();
            if *share != Share::Compiled {
                parts.prebuilt = library.cc.prebuilt.clone();
            }
            if *share != Share::Prebuilt {
                let kept = &library.alwayslink;
                for (when, linkage) in [(kept, Linkage::WholeArchive), (&!kept, Linkage::Static)] {
                    if !when.is_never() {
                        let archive =
                            node.archive().map(|it| Prebuilt { file: it.clone(), linkage });
                        parts.prebuilt.extend_when(when, &archive);
                    }
                }
                parts.linkopts = library.cc.linkopts.map(text);
                parts.linker_inputs = library.cc.linker_inputs.clone();
            }
            Box::new(parts)
        })
    }

    fn is_same(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Some((ours, a)), Some((theirs, b))) if Arc::ptr_eq(ours, theirs) => a == b,
            _ => self.owner == other.owner && self.parts().is_same(other.parts()),
        }
    }

    /// One value for each archive and shared library, and for each library that has no file here.
    fn libraries(&self) -> Vec<CcData> {
        let parts = self.parts();
        let compiled = parts.compilations.chunk_by(|a, b| a.owner == b.owner);
        let compiled =
            compiled.map(|all| CcData { compilations: all.to_vec(), ..CcData::default() });
        let targets = oracle::pick(&parts.libraries).into_iter().map(CcData::of_target);
        let files = oracle::pick(&parts.prebuilt).into_iter().map(CcData::of_library);
        files.chain(compiled).chain(targets).collect()
    }
}

#[starlark_value(type = "LinkerInput")]
impl<'v> StarlarkValue<'v> for LinkerInput {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(match (name, &self.owner) {
            ("owner", Some(label)) => {
                let bzlmod = with_running(|inputs| inputs.is_some_and(|inputs| inputs.bzlmod));
                heap.alloc(LabelValue { label: label.clone(), bzlmod })
            }
            ("owner", None) => heap.alloc(unknown_api("the owner of a merged LinkerInput")),
            ("libraries", _) => heap.alloc(self.libraries()),
            ("user_link_flags", _) => {
                let flags = oracle::pick(&self.parts().linkopts).into_iter();
                heap.alloc(flags.map(|flag| to_starlark(flag).into_owned()).collect::<Vec<_>>())
            }
            ("additional_inputs", _) => file_list(&self.parts().linker_inputs, heap),
            _ => return None,
        })
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.owner.hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| self.is_same(other)))
    }
}

impl CcData {
    pub fn of_library(prebuilt: &Prebuilt) -> Self {
        Self { prebuilt: List::always([prebuilt.clone()]), ..Self::default() }
    }

    /// The library's file, if it has one of these linkages.
    fn file<'v>(&self, linkages: &[Linkage], heap: Heap<'v>) -> Value<'v> {
        match self.prebuilt.values().find(|prebuilt| linkages.contains(&prebuilt.linkage)) {
            Some(prebuilt) => heap.alloc(FileValue(prebuilt.file.clone())),
            None if linkages.contains(&Linkage::Static) && !self.compilations.is_empty() => {
                match &self.compilations[0].owner {
                    Some(aspect) => heap.alloc(FileValue(archive_file(aspect))),
                    None => heap.alloc(unknown_api(
                        "the archive of sources that are in no target's CcInfo yet",
                    )),
                }
            }
            None => Value::new_none(),
        }
    }

    /// The fields of a `LibraryToLink`.
    pub(super) fn library_attr<'v>(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(match name {
            "static_library" | "pic_static_library" => {
                self.file(&[Linkage::Static, Linkage::WholeArchive], heap)
            }
            "dynamic_library" | "resolved_symlink_dynamic_library" => {
                self.file(&[Linkage::Shared], heap)
            }
            "interface_library" | "resolved_symlink_interface_library" => Value::new_none(),
            "alwayslink" => {
                heap.alloc(self.prebuilt.values().any(|it| it.linkage == Linkage::WholeArchive))
            }
            _ => return None,
        })
    }
}

fn text(word: &Word) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Path(path) => path.exec_text(),
    };
    word.0.iter().map(piece).collect()
}
