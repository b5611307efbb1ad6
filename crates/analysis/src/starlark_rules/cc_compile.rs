//! `cc_common.compile`, and the library that its objects make.
//!
//! Nothing is compiled here. The sources travel in the linking context, and become the sources of
//! the aspect that made it, or else of the target whose `CcInfo` holds it.

use std::sync::Arc;

use anyhow::{Context as _, bail};
use starlark::environment::MethodsBuilder;
use starlark::starlark_module;
use starlark::values::{Heap, Value};
use unbazel_dialect::Struct;
use unbazel_dialect::merged::Mergeable;
use unbazel_ir::{
    Cc, CcLibrary, Condition, File, IncludeKind, Language, Linkage, List, Prebuilt, TargetId,
    VirtualIncludes,
};
use unbazel_loading::{Keywords, Signature};

use super::actions::Actions;
use super::cc_info::{CcData, INCLUDES, to_library};
use super::ctx::with_running;
use super::file::{files_of, texts_of};
use super::unpack::{keyword, list_of, unsupported};
use crate::cc::includes::{PREFIX_OUTSIDE, not_below_prefix, option_for, prefixes};
use crate::cc::options::complete_options;
use crate::engine::{Analysis, Analyzed, Context};

/// One call of `cc_common.compile`.
#[derive(Clone)]
pub(crate) struct Compilation {
    pub(super) srcs: List<File>,
    /// The headers, macros and include paths that the sources are compiled with.
    context: CcData,
    options: Options,
    alwayslink: bool,
    /// The aspect that has made a library of it.
    pub(super) owner: Option<TargetId>,
}

impl Compilation {
    /// The library of another target that has these sources already.
    fn library(&self, cx: &Context) -> Option<Arc<Analyzed>> {
        let node = cx.analyzer.known(self.owner.as_ref()?)?.as_ref().ok()?;
        let compiled = &node.target.kind.cc()?.srcs;
        let is_compiled = |file: &File| compiled.values().any(|other| other == file);
        self.srcs.values().all(is_compiled).then(|| node.clone())
    }
}

impl CcData {
    /// The sum of the contexts that its sources are compiled with.
    pub(super) fn compiled_with(&self) -> Self {
        let mut seen = Self::default();
        self.compilations.iter().for_each(|compilation| seen.include(&compilation.context));
        seen
    }
}

/// What applies to the sources of one compilation and to no dependent.
#[derive(Clone, PartialEq)]
struct Options {
    local_defines: List<String>,
    copts: List<String>,
    conlyopts: List<String>,
    cxxopts: List<String>,
}

/// Gives `library` the sources of the compilations in a linking context.
pub fn add_sources(cx: &mut Context, linking: &CcData, library: &mut CcLibrary) -> Analysis<()> {
    let mut own = Vec::new();
    for compilation in &linking.compilations {
        match compilation.library(cx) {
            Some(node) => {
                library.cc.implementation_deps.push(Condition::ALWAYS, node.target.id.clone());
                cx.out.below.push(node);
            }
            None => own.push(compilation),
        }
    }
    library.cc.implementation_deps = std::mem::take(&mut library.cc.implementation_deps).merged();
    let Some(&first) = own.first() else { return Ok(()) };
    let mut seen = CcData::default();
    for compilation in own {
        if compilation.options != first.options || compilation.alwayslink != first.alwayslink {
            return Err(cx.gap("it compiles sources with different options into one library"));
        }
        library.cc.srcs.extend(compilation.srcs.clone());
        seen.include(&compilation.context);
    }
    library.cc.srcs = std::mem::take(&mut library.cc.srcs).merged();
    library.alwayslink = Condition::constant(first.alwayslink);
    let private = to_library(cx, &seen, linking);
    add_privately(private, library);
    let (cc, options) = (&mut library.cc, &first.options);
    let words = |words| cx.analyzer.with_paths(words, &cx.id().variant, Vec::new());
    cc.local_defines.extend(options.local_defines.clone());
    cc.copts.extend(words(&options.copts));
    cc.conlyopts = words(&options.conlyopts);
    cc.cxxopts = words(&options.cxxopts);
    complete_options(cx, cc)
}

/// Adds the parts of a compilation context that the library does not export, for its own sources.
fn add_privately(private: CcLibrary, library: &mut CcLibrary) {
    fn beyond<T: Clone + PartialEq>(mut items: List<T>, public: &List<T>) -> List<T> {
        items.retain(|item| !public.iter().any(|other| other == item));
        items
    }
    let Cc { hdrs, other_hdrs, defines, includes, .. } = private.cc;
    let cc = &mut library.cc;
    cc.hdrs.extend(beyond(hdrs, &cc.hdrs));
    cc.other_hdrs.extend(beyond(other_hdrs, &cc.other_hdrs));
    cc.local_defines = beyond(defines, &cc.defines);
    cc.copts.extend(beyond(includes, &cc.includes).map(option_for));
    library.virtual_includes.extend(beyond(private.virtual_includes, &library.virtual_includes));
}

/// The sum of a list of contexts.
pub(super) fn contexts(value: Option<Value>) -> anyhow::Result<CcData> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(CcData::default()) };
    let list = list_of(value);
    CcData::sum(list.with_context(|| format!("expected a list, but got {}", value.get_type()))?)
}

/// What `include_prefix` and `strip_include_prefix` ask for.
fn virtual_includes(given: &Keywords) -> anyhow::Result<Option<VirtualIncludes>> {
    let text = |name| given.get(name).and_then(|value| value.unpack_str()).unwrap_or_default();
    let (strip, prefix) = (text("strip_include_prefix"), text("include_prefix"));
    if strip.is_empty() && prefix.is_empty() {
        return Ok(None);
    }
    let package = with_running(|inputs| Some(inputs?.rule.label.package.path.clone()));
    Ok(Some(package.and_then(|it| prefixes(&it, strip, prefix)).context(PREFIX_OUTSIDE)?))
}

const COMPILE: Signature = Signature {
    function: "cc_common.compile",
    translated: "additional_inputs compilation_contexts conly_flags cxx_flags defines \
        feature_configuration implementation_compilation_contexts include_prefix includes \
        local_defines local_includes private_hdrs public_hdrs quote_includes srcs \
        strip_include_prefix system_includes textual_hdrs user_compile_flags",
    harmless: "actions cc_toolchain disallow_nopic_outputs disallow_pic_outputs grep_includes name",
};

const LIBRARY: Signature = Signature {
    function: "cc_common.create_linking_context_from_compilation_outputs",
    translated: "actions additional_inputs alwayslink compilation_outputs linking_contexts \
        user_link_flags",
    harmless: "cc_toolchain disallow_dynamic_library disallow_static_libraries \
        feature_configuration grep_includes language name",
};

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn compile<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<(CcData, CcData)> {
        COMPILE.check(&given)?;
        let get = |name| keyword(&given, name);
        let mut public = CcData { defines: texts_of(get("defines"))?, ..CcData::default() };
        for name in ["public_hdrs", "private_hdrs", "textual_hdrs", "additional_inputs"] {
            public.headers.extend(files_of(get(name))?);
        }
        if let Some(paths) = virtual_includes(&given)? {
            public.renamed =
                files_of(get("public_hdrs"))?.map(|file| (file.clone(), paths.clone()));
            if let Some(file) = public.renamed.values().find(|it| paths.path_of(&it.0).is_none()) {
                bail!(not_below_prefix(&file.0, &paths));
            }
        }
        for (field, kind) in INCLUDES {
            public.includes.extend(texts_of(get(field))?.map(|path| (kind, path.clone())));
        }
        let mut srcs = List::new();
        for file in files_of(get("srcs"))? {
            if file.value.is_directory {
                return Err(unsupported("cc_common.compile of a folder"));
            }
            let is_compiled = Language::of(file.value.extension()).is_some();
            if is_compiled { &mut srcs } else { &mut public.headers }.push(file.when, file.value);
        }
        public.include(&contexts(get("compilation_contexts"))?);
        let mut context = public.clone();
        context.include(&contexts(get("implementation_compilation_contexts"))?);
        let local_includes = texts_of(get("local_includes"))?;
        context.includes.extend(local_includes.map(|path| (IncludeKind::Plain, path.clone())));
        let options = Options {
            local_defines: texts_of(get("local_defines"))?,
            copts: texts_of(get("user_compile_flags"))?,
            conlyopts: texts_of(get("conly_flags"))?,
            cxxopts: texts_of(get("cxx_flags"))?,
        };
        let compilation = Compilation { srcs, context, options, alwayslink: false, owner: None };
        let compilations = if compilation.srcs.is_empty() { Vec::new() } else { vec![compilation] };
        Ok((public, CcData { compilations, ..CcData::default() }))
    }

    fn create_compilation_outputs<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<CcData> {
        let pic = files_of(given.get("pic_objects").copied())?;
        let objects = if pic.is_empty() { files_of(given.get("objects").copied())? } else { pic };
        let prebuilt =
            objects.map(|file| Prebuilt { file: file.clone(), linkage: Linkage::Object });
        Ok(CcData { prebuilt, ..CcData::default() })
    }

    fn merge_compilation_outputs<'v>(
        #[starlark(this)] _this: Value<'v>,
        compilation_outputs: Option<Value<'v>>,
    ) -> anyhow::Result<CcData> {
        contexts(compilation_outputs)
    }

    fn create_linking_context_from_compilation_outputs<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<(CcData, Value<'v>)> {
        let get = |name| keyword(&given, name);
        LIBRARY.check(&given)?;
        let mut own = CcData::sum(given.get("compilation_outputs").copied())?;
        // The aspect's target compiles its first library, whichever provider carries that.
        let aspect = get("actions").and_then(Actions::from_value).map(|actions| &actions.0);
        let aspect = aspect.filter(|ctx| ctx.inputs.is_aspect() && !own.compilations.is_empty());
        let aspect = aspect.filter(|ctx| ctx.registered.lock().library.is_none());
        let seen = own.compiled_with();
        for compilation in &mut own.compilations {
            compilation.owner = aspect.map(|ctx| ctx.inputs.expander.id.clone());
            compilation.alwayslink = get("alwayslink").is_some_and(|keep| keep.to_bool());
        }
        let outputs =
            [("library_to_link", heap.alloc(own.clone())), ("executable", Value::new_none())];
        own.linkopts.extend(texts_of(get("user_link_flags"))?);
        own.linker_inputs.extend(files_of(get("additional_inputs"))?);
        own.include(&contexts(get("linking_contexts"))?);
        if let Some(ctx) = aspect {
            ctx.registered.lock().library = Some([seen, own.clone()]);
        }
        Ok((own, heap.alloc(Struct::new(None, outputs))))
    }
}
