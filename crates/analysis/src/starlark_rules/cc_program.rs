//! `cc_common.link`. The target that calls it becomes the program or the shared library.

use anyhow::{Context as _, bail};
use starlark::environment::MethodsBuilder;
use starlark::starlark_module;
use starlark::values::{Heap, Value};
use unbazel_dialect::merged::Mergeable;
use unbazel_dialect::{Struct, from_starlark};
use unbazel_ir::{Action, CcBinary, CcLibrary, Condition, File, Kind, Linkage, Prebuilt};
use unbazel_loading::{Keywords, Signature};

use super::actions::Actions;
use super::cc_compile::contexts;
use super::cc_info::CcData;
use super::cc_toolchain::check_default_toolchain;
use super::file::{file_or_none, files_of, texts_of};
use super::unpack::{keyword, unsupported};
use crate::engine::{Analysis, Context};

/// What one call of `cc_common.link` makes.
#[derive(Clone, PartialEq)]
pub(crate) struct Link {
    pub output: File,
    is_shared: bool,
    links_statically: bool,
}

impl Link {
    /// Makes the target this program. `parts` has its sources and its libraries.
    pub fn finish(self, cx: &mut Context, parts: CcLibrary) -> Analysis<()> {
        let Self { output, is_shared: linkshared, links_statically } = self;
        let target = &cx.out.target;
        let is_read = |action: &Action| action.inputs.values().any(|it| *it == output);
        if target.actions.values().any(is_read)
            || target.executable.values().any(|it| *it != output)
        {
            return Err(cx.gap("it makes another file out of one that cc_common.link makes"));
        }
        if !parts.virtual_includes.is_empty() {
            return Err(cx.gap("it links sources that have headers under an include prefix"));
        }
        let mut cc = parts.cc;
        cc.deps.extend(std::mem::take(&mut cc.implementation_deps));
        if cx.out.target.executable.is_empty() {
            cx.out.target.executable.push(Condition::ALWAYS, output.clone());
        }
        let linkstatic = Condition::constant(links_statically);
        cx.out.target.kind =
            Kind::CcBinary(Box::new(CcBinary { cc, output, linkshared, linkstatic }));
        Ok(())
    }
}

const LINK: Signature = Signature {
    function: "cc_common.link",
    translated: "actions additional_inputs compilation_outputs link_deps_statically \
        linking_contexts name output_type user_link_flags",
    harmless: "cc_toolchain feature_configuration grep_includes language",
};

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn link<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        LINK.check(&given)?;
        check_default_toolchain()?;
        let get = |name| keyword(&given, name);
        let ctx = &get("actions").and_then(Actions::from_value).context("link needs actions")?.0;
        let name = get("name").and_then(Value::unpack_str).context("link needs a name")?;
        let name = from_starlark(name);
        let (is_shared, name) = match get("output_type").and_then(Value::unpack_str) {
            None | Some("executable") => (false, name.into_owned()),
            Some("dynamic_library") => {
                let (folder, stem) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
                (true, format!("{folder}lib{stem}.so"))
            }
            Some(other) => bail!("output_type is executable or dynamic_library, not {other}"),
        };
        let mut linking = CcData::sum(get("compilation_outputs"))?;
        let compilation = linking.compiled_with();
        linking.linkopts.extend(texts_of(get("user_link_flags"))?);
        linking.linker_inputs.extend(files_of(get("additional_inputs"))?);
        linking.include(&contexts(get("linking_contexts"))?);

        let file = File::generated(&ctx.inputs.expander.id, &name);
        let links_statically = get("link_deps_statically").is_none_or(Value::to_bool);
        let link = Link { output: file.clone(), is_shared, links_statically };
        if ctx.registered.lock().link.replace((link, [compilation, linking])).is_some() {
            return Err(unsupported("a second cc_common.link in one rule"));
        }
        let library = match is_shared {
            true => heap.alloc(CcData::of_library(&Prebuilt {
                file: file.clone(),
                linkage: Linkage::Shared,
            })),
            false => Value::new_none(),
        };
        let executable = file_or_none((!is_shared).then_some(file), heap);
        Ok(heap
            .alloc(Struct::new(None, [("executable", executable), ("library_to_link", library)])))
    }
}
