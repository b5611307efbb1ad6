//! `CcInfo`. A library's context only refers to the library, so a rule can forward it without
//! reading any setting, and so without extra runs.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use anyhow::Context as _;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::merged::{Mergeable, same_parts};
use unbazel_dialect::{Depset, Item, Leaf, Provider, STACK_SIZE, Struct, simple_value};
use unbazel_ir::{
    Cc, CcLibrary, ExecPath, FastSet, File, Guarded, Include, IncludeKind, Kind, List, Prebuilt,
    RelPath, Root, TargetId, VirtualIncludes,
};
use unbazel_loading::unknown_api;

use super::cc_compile::Compilation;
use super::cc_link::{LinkerInput, LinkerInputs};
use super::ctx::with_running;
use super::file::{file_list, leaf};
use crate::engine::{Analyzed, Context, ListExt, reach};

/// A compilation context, a linking context, or a part of one.
#[derive(Clone, Default, ProvidesStaticType)]
pub(crate) struct CcData {
    pub libraries: List<Arc<Analyzed>>,
    pub headers: List<File>,
    /// The headers that also have a virtual include path, each with the prefixes that make it.
    pub renamed: List<(File, VirtualIncludes)>,
    pub defines: List<String>,
    /// Paths in the execution root.
    pub includes: List<(IncludeKind, String)>,
    pub prebuilt: List<Prebuilt>,
    pub compilations: Vec<Compilation>,
    pub linkopts: List<String>,
    pub linker_inputs: List<File>,
    /// The contexts that it is merged from, and whether one of them has compilations.
    pub parts: Option<(Arc<[Self]>, bool)>,
}

simple_value!(CcData, |_this, f| f.write_str("<C++ context>"));

/// Caches the depsets that an implementation reads from library contexts, keyed by the libraries'
/// addresses and the field name. Otherwise each run would walk the dependencies again.
#[derive(Default)]
pub(crate) struct Gathered(Mutex<HashMap<(List<usize>, String), Leaf>>);

pub(crate) const INCLUDES: [(&str, IncludeKind); 3] = [
    ("includes", IncludeKind::Plain),
    ("quote_includes", IncludeKind::Quote),
    ("system_includes", IncludeKind::System),
];

impl Mergeable for CcData {
    fn parts(&self) -> Option<&Arc<[Self]>> {
        self.parts.as_ref().map(|(parts, _)| parts)
    }

    fn include(&mut self, other: &Self) {
        self.libraries.extend(other.libraries.clone());
        self.headers.extend(other.headers.clone());
        self.renamed.extend(other.renamed.clone());
        self.defines.extend(other.defines.clone());
        self.includes.extend(other.includes.clone());
        self.prebuilt.extend(other.prebuilt.clone());
        self.compilations.extend(other.compilations.clone());
        self.linkopts.extend(other.linkopts.clone());
        self.linker_inputs.extend(other.linker_inputs.clone());
    }
}

impl CcData {
    pub fn of_target(node: &Arc<Analyzed>) -> Self {
        Self { libraries: List::always([node.clone()]), ..Self::default() }
    }

    pub fn of_value(value: Value<'_>) -> anyhow::Result<&Self> {
        let one = || LinkerInput::from_value(value).map(LinkerInput::parts);
        let many = || LinkerInputs::from_value(value).map(|inputs| &inputs.0);
        Self::from_value(value).or_else(one).or_else(many).with_context(|| {
            format!("expected a compilation or linking context, but got {}", value.get_type())
        })
    }

    /// The compilation and the linking context of a `CcInfo`.
    pub fn of_info(info: Value) -> anyhow::Result<[Self; 2]> {
        let info = Struct::from_value(info)
            .with_context(|| format!("expected a CcInfo, but got {}", info.get_type()))?;
        let context = |name| {
            let context = info.get(name).filter(|context| !context.is_none());
            context.map_or(Ok(Self::default()), |context| Self::of_value(context).cloned())
        };
        Ok([context("compilation_context")?, context("linking_context")?])
    }

    /// The contexts as one, which refers to them.
    pub fn merged(parts: Vec<Self>) -> Self {
        let compiles = parts.iter().any(Self::compiles);
        Self { parts: Some((parts.into(), compiles)), ..Self::default() }
    }

    pub fn compiles(&self) -> bool {
        self.parts.as_ref().map_or(!self.compilations.is_empty(), |(_, compiles)| *compiles)
    }

    /// Whether two contexts are certainly equal. It may be false for contexts that are.
    pub fn is_same(&self, other: &Self) -> bool {
        if let Some(is_same) = same_parts(self, other, Self::is_same) {
            return is_same;
        }
        let libraries = |data: &Self| data.libraries.map(Arc::as_ptr);
        let is_compiled = !self.compilations.is_empty() || !other.compilations.is_empty();
        (!is_compiled || std::ptr::eq(self, other))
            && libraries(self) == libraries(other)
            && (&self.headers, &self.renamed, &self.defines, &self.includes)
                == (&other.headers, &other.renamed, &other.defines, &other.includes)
            && (&self.prebuilt, &self.linkopts, &self.linker_inputs)
                == (&other.prebuilt, &other.linkopts, &other.linker_inputs)
    }

    pub fn sum<'v>(parts: impl IntoIterator<Item = Value<'v>>) -> anyhow::Result<Self> {
        let mut sum = Self::default();
        for part in parts {
            sum.include(&Self::of_value(part)?.whole());
        }
        // What an aspect passes up through a diamond arrives twice, and would double at each level.
        let (mut libraries, mut owners) = (FastSet::default(), FastSet::default());
        sum.libraries.retain(|it| libraries.insert((it.when.clone(), Arc::as_ptr(&it.value))));
        sum.compilations
            .retain(|it| it.owner.is_none() || owners.insert((it.owner.clone(), it.srcs.clone())));
        let (headers, renamed) = (sum.headers.distinct(), sum.renamed.distinct());
        Ok(Self {
            headers,
            renamed,
            defines: sum.defines.distinct(),
            includes: sum.includes.distinct(),
            ..sum
        })
    }

    /// The depset in a field of the compilation context.
    fn gathered(&self, field: &str, items: impl FnOnce(Self) -> List<Item>) -> Leaf {
        let gather = || leaf(items(self.flattened(true)).merged());
        let is_of_libraries =
            self.is_same(&Self { libraries: self.libraries.clone(), ..Self::default() });
        with_running(|inputs| match inputs.filter(|_| is_of_libraries) {
            None => gather(),
            Some(inputs) => {
                let key = (self.libraries.map(|node| Arc::as_ptr(node).addr()), field.to_owned());
                inputs.gathered.0.lock().entry(key).or_insert_with(gather).clone()
            }
        })
    }

    /// Inlines the headers, macros and include paths of the direct libraries, or of all of them.
    /// Only external libraries remain as references, since their headers are unknown.
    fn flattened(&self, transitive: bool) -> Self {
        let mut flat = Self { libraries: List::new(), ..self.clone() };
        let reached = reach::targets(&self.libraries, |node| match node.target.kind.cc() {
            Some(cc) if transitive => reach::below(node, &cc.deps),
            _ => List::new(),
        });
        for Guarded { when, value: node } in reached {
            match &node.target.kind {
                Kind::External(_) => flat.libraries.push(when.clone(), node.clone()),
                Kind::CcLibrary(library) => {
                    for rule in &library.virtual_includes {
                        let renamed =
                            library.cc.hdrs.map(|file| (file.clone(), rule.value.clone()));
                        flat.renamed.extend_when(&when.and(&rule.when), &renamed);
                    }
                }
                _ => {}
            }
            let Some(cc) = node.target.kind.cc() else { continue };
            flat.headers.extend_when(&when, &cc.hdrs);
            flat.headers.extend_when(&when, &cc.other_hdrs);
            flat.defines.extend_when(&when, &cc.defines);
            let TargetId { label, variant } = &node.target.id;
            for root in [Root::Source, Root::Bin(variant.clone())] {
                let root = ExecPath { root, repo: label.repo().clone(), path: RelPath::default() };
                flat.includes.push(when.clone(), (IncludeKind::Quote, folder_text(&root)));
            }
            let includes = cc.includes.map(|it| (it.kind, folder_text(&it.folder)));
            flat.includes.extend_when(&when, &includes);
        }
        flat
    }
}

/// Some headers, and those of some libraries. Each library's set is made once and refers to those below
/// it, so an aspect can read it on every target of a large graph.
fn with_headers_of(own: &List<File>, libraries: &List<Arc<Analyzed>>) -> Leaf {
    let of_library = |node: &Analyzed| {
        let Some(cc) = node.target.kind.cc() else { return leaf(List::new()) };
        let (own, deps) = (List::from_guarded(cc.headers().cloned()), reach::below(node, &cc.deps));
        let deps = deps.map(|node| Arc::clone(node));
        stacker::maybe_grow(STACK_SIZE / 8, STACK_SIZE, || with_headers_of(&own, &deps))
    };
    let known = |node: &Analyzed| node.headers.get_or_init(|| of_library(node)).clone();
    let below = libraries.map(|node| known(node));
    leaf(own.map(|file| Item::File(file.clone()))).above(below)
}

/// The path of a folder in the execution root, with `.` for that root itself.
fn folder_text(folder: &ExecPath) -> String {
    Some(folder.exec_text()).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned())
}

/// The library that a rule exports to its dependents by returning these contexts.
pub(crate) fn to_library(cx: &mut Context, compilation: &CcData, linking: &CcData) -> CcLibrary {
    let is_library = |node: &Arc<Analyzed>| !matches!(node.target.kind, Kind::CcBinary(_));
    let has = |data: &CcData, node: &Arc<Analyzed>| {
        data.libraries.values().any(|other| Arc::ptr_eq(other, node))
    };
    let is_linked = |node: &Arc<Analyzed>| {
        is_library(node) && (has(linking, node) || matches!(node.target.kind, Kind::External(_)))
    };
    let id = |node: &Arc<Analyzed>| node.target.id.clone();
    // A library that is not also linked gives only its headers and flags.
    let libraries = compilation.libraries.filtered(|node| !is_linked(node));
    let own = CcData { libraries, ..compilation.clone() }.flattened(true);
    for node in [compilation, linking, &own].iter().flat_map(|data| data.libraries.values()) {
        cx.out.below.push(node.clone());
        cx.out.has_generated_headers |= node.has_generated_headers;
    }
    cx.out.has_generated_headers |= own.headers.values().any(|file| file.owner.is_some());
    let variant = &cx.id().variant;
    let finder = cx.analyzer.path_finder(variant, Vec::new());
    let inputs =
        linking.linker_inputs.values().map(|file| (file.exec_text(), file.location.clone()));
    let mut deps = compilation.libraries.filter_map(|node| is_linked(node).then(|| id(node)));
    deps.extend(own.libraries.map(id));
    let private = linking.libraries.filtered(|node| is_library(node) && !has(compilation, node));
    let includes = own.includes.filter_map(|(kind, path)| {
        Some(Include {
            kind: *kind,
            folder: finder.parse(if path.is_empty() { "." } else { path })?,
        })
    });
    let cc = Cc {
        deps: deps.distinct(),
        hdrs: own.renamed.map(|(file, _)| file.clone()).merged(),
        implementation_deps: private.map(id).merged(),
        other_hdrs: own.headers.merged(),
        defines: own.defines.merged(),
        includes: includes.merged(),
        prebuilt: linking.prebuilt.clone().merged(),
        linkopts: cx.analyzer.with_paths(&linking.linkopts, variant, inputs.collect()),
        linker_inputs: linking.linker_inputs.clone().merged(),
        ..Cc::default()
    };
    let virtual_includes = own.renamed.map(|(_, rule)| rule.clone()).merged();
    CcLibrary { virtual_includes, ..CcLibrary::new(cc) }
}

/// The headers, macros and include paths of some libraries, without their code.
pub(crate) fn headers_of(cx: &mut Context, libraries: List<Arc<Analyzed>>) -> CcLibrary {
    to_library(cx, &CcData { libraries, ..CcData::default() }, &CcData::default())
}

/// The `CcInfo` of a library.
pub(super) fn of_target<'v>(node: &Arc<Analyzed>, heap: Heap<'v>) -> Value<'v> {
    let context = CcData::of_target(node);
    cc_info(&context, &context, heap)
}

pub(crate) fn cc_info<'v>(compilation: &CcData, linking: &CcData, heap: Heap<'v>) -> Value<'v> {
    let fields = [
        ("compilation_context", heap.alloc(compilation.clone())),
        ("linking_context", heap.alloc(linking.clone())),
    ];
    heap.alloc(Struct::new(Some(Provider::builtin("CcInfo")), fields))
}

#[starlark_value(type = "CompilationContext")]
impl<'v> StarlarkValue<'v> for CcData {
    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.prebuilt.hash(hasher);
        self.libraries.values().for_each(|node| node.target.id.hash(hasher));
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| self.is_same(other)))
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        if self.parts.is_some() {
            return self.whole().get_attr(name, heap);
        }
        let gathered =
            |items: &dyn Fn(Self) -> List<Item>| heap.alloc(self.gathered(name, items).depset());
        Some(match name {
            "headers" => heap.alloc(with_headers_of(&self.headers, &self.libraries).depset()),
            "direct_headers" => file_list(&self.flattened(false).headers, heap),
            "direct_public_headers" => {
                let libraries = self.libraries.values().filter_map(|node| node.target.kind.cc());
                let headers = libraries.flat_map(|cc| cc.hdrs.clone()).chain(self.headers.clone());
                file_list(&List::from_guarded(headers), heap)
            }
            "defines" => gathered(&|all| all.defines.map(|text| Item::Text(text.clone()))),
            "local_defines" | "framework_includes" | "external_includes" => {
                heap.alloc(leaf(List::new()).depset())
            }
            "linker_inputs" => {
                heap.alloc(Depset::of_values(vec![heap.alloc(LinkerInputs(self.clone()))]))
            }
            "objects"
            | "pic_objects"
            | "local_includes"
            | "direct_private_headers"
            | "direct_textual_headers"
            | "validation_artifacts" => heap.alloc(unknown_api(&format!("CcInfo's {name}"))),
            _ => match INCLUDES.into_iter().find(|(field, _)| *field == name) {
                Some((_, kind)) => gathered(&|all| {
                    all.includes.filter_map(|it| (it.0 == kind).then(|| Item::Text(it.1.clone())))
                }),
                None => return self.library_attr(name, heap),
            },
        })
    }
}
