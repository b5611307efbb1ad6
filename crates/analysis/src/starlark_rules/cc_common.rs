//! `cc_common`, and its functions that make and merge contexts.

use anyhow::Context as _;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Depset, Provider, simple_value};
use unbazel_ir::{Linkage, Prebuilt};
use unbazel_loading::{Keywords, LabelValue, Signature, unknown_api};

use super::cc_compile;
use super::cc_info::{CcData, INCLUDES, cc_info};
use super::cc_link::LinkerInput;
use super::file::{file_of, files_of, texts_of};
use super::unpack::{Sequence, keyword};

/// A member that is not implemented here is a gap when a rule uses it.
#[derive(ProvidesStaticType)]
pub(crate) struct CcCommon;

simple_value!(CcCommon, |_this, f| f.write_str("<cc_common>"));

methods_static!(METHODS = all_methods);

fn all_methods(builder: &mut MethodsBuilder) {
    methods(builder);
    cc_compile::methods(builder);
    super::cc_features::methods(builder);
    super::cc_program::methods(builder);
    super::cc_command_line::methods(builder);
    super::cc_toolchain_config::methods(builder);
}

#[starlark_value(type = "cc_common")]
impl<'v> StarlarkValue<'v> for CcCommon {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    /// We cannot tell whether Bazel has a member that we lack.
    fn has_attr(&self, name: &str, heap: Heap<'v>) -> bool {
        self.get_attr(name, heap).is_some_and(|value| value.is_none() || value.to_bool())
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(match name {
            "CcSharedLibraryHintInfo" => heap.alloc(Provider::builtin("CcSharedLibraryHintInfo")),
            "CcToolchainInfo" => heap.alloc(Provider::builtin("CcToolchainInfo")),
            "do_not_use_tools_cpp_compiler_present" => Value::new_none(),
            // Only Bazel 6 had these, in place of `CcSharedLibraryHintInfo`.
            _ if name.starts_with("CcSharedLibraryHintInfo_6_X_") => return None,
            _ => heap.alloc(unknown_api(&format!("cc_common.{name}"))),
        })
    }
}

fn elements<'v>(value: Option<Value<'v>>, heap: Heap<'v>) -> anyhow::Result<Vec<Value<'v>>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    let problem = || format!("expected a depset, but got {}", value.get_type());
    Ok(Depset::from_value(value).with_context(problem)?.parts(heap))
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn create_compilation_context<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<CcData> {
        Signature {
            function: "cc_common.create_compilation_context",
            translated: "defines headers includes quote_includes system_includes",
            // A context does not pass its local macros on, and the rest are among `headers`.
            harmless: "direct_private_headers direct_public_headers direct_textual_headers local_defines",
        }
        .check(&given)?;
        let get = |name| keyword(&given, name);
        let (headers, defines) = (files_of(get("headers"))?, texts_of(get("defines"))?);
        let mut data = CcData { headers, defines, ..CcData::default() };
        for (field, kind) in INCLUDES {
            data.includes.extend(texts_of(get(field))?.map(|path| (kind, path.clone())));
        }
        Ok(data)
    }

    fn merge_compilation_contexts<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(default = Sequence::default())] compilation_contexts: Sequence<Value<'v>>,
    ) -> anyhow::Result<CcData> {
        let parts = compilation_contexts.into_iter().map(|it| CcData::of_value(it).cloned());
        parts.collect::<anyhow::Result<_>>().map(CcData::merged)
    }

    fn merge_cc_infos<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(default = Sequence::default())] direct_cc_infos: Sequence<Value<'v>>,
        #[starlark(default = Sequence::default())] cc_infos: Sequence<Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let each =
            |info| CcData::of_info(info).map(|[compilation, linking]| (compilation, linking));
        let (compilation, linking) =
            direct_cc_infos.into_iter().chain(cc_infos).map(each).collect::<anyhow::Result<_>>()?;
        Ok(cc_info(&CcData::merged(compilation), &CcData::merged(linking), heap))
    }

    fn create_library_to_link<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<CcData> {
        Signature {
            function: "cc_common.create_library_to_link",
            translated: "alwayslink dynamic_library interface_library pic_static_library static_library",
            // The objects are in the archive too.
            harmless: "actions cc_toolchain dynamic_library_symlink_path feature_configuration \
                interface_library_symlink_path objects pic_objects",
        }
        .check(&given)?;
        let is_whole = keyword(&given, "alwayslink").is_some_and(Value::to_bool);
        let archive = if is_whole { Linkage::WholeArchive } else { Linkage::Static };
        let kinds = [
            ("pic_static_library", archive),
            ("static_library", archive),
            ("dynamic_library", Linkage::Shared),
            ("interface_library", Linkage::Shared),
        ];
        let found = kinds.into_iter().find_map(|(name, it)| Some((keyword(&given, name)?, it)));
        let (file, linkage) = found.context("create_library_to_link needs a library")?;
        Ok(CcData::of_library(&Prebuilt { file: file_of(file)?, linkage }))
    }

    fn create_linker_input<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<LinkerInput> {
        let get = |name| keyword(&given, name);
        let translated = "additional_inputs libraries owner user_link_flags";
        Signature { function: "cc_common.create_linker_input", translated, harmless: "" }
            .check(&given)?;
        let libraries = CcData::sum(elements(get("libraries"), heap)?)?;
        let linkopts = texts_of(get("user_link_flags"))?;
        let linker_inputs = files_of(get("additional_inputs"))?;
        let parts = CcData { linkopts, linker_inputs, ..libraries };
        let owner = get("owner").and_then(LabelValue::from_value).map(|it| it.label.clone());
        Ok(LinkerInput::new(owner, parts))
    }

    fn create_linking_context<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<CcData> {
        let function = "cc_common.create_linking_context";
        Signature { function, translated: "linker_inputs", harmless: "owner" }.check(&given)?;
        CcData::sum(elements(keyword(&given, "linker_inputs"), heap)?)
    }
}
