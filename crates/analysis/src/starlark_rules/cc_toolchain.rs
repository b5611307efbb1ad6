//! `CcToolchainInfo` and `ctx.fragments.cpp`.

use std::sync::atomic::Ordering;

use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_config::{Reader, has_compiler};
use unbazel_dialect::{Deferred, Depset, Plain, Problem, oracle, simple_value, to_starlark};
use unbazel_ir::{List, Setting};
use unbazel_loading::{Keywords, unknown, unknown_api};

use super::ctx::with_running;
use super::file::depset_of_files;
use super::unpack::unsupported;
use crate::engine::programs::{self, Scripts};

/// The values of `compiler`.
const COMPILERS: [&str; 6] = ["gcc", "clang", "msvc-cl", "clang-cl", "mingw-gcc", "emscripten"];

fn reader() -> anyhow::Result<Reader> {
    let reader = with_running(|inputs| Some(inputs?.expander.reader.clone()));
    reader.ok_or_else(|| unsupported("the C++ toolchain outside a rule"))
}

/// Fails where the workspace has a toolchain of its own, whose command lines we do not make.
pub(super) fn check_default_toolchain() -> anyhow::Result<Reader> {
    let reader = reader()?;
    if oracle::decide(&reader.settings.cc_toolchains().when_any()) {
        return Err(unsupported("the programs of a C++ toolchain of the workspace's own"));
    }
    Ok(reader)
}

pub(super) fn is_windows() -> anyhow::Result<bool> {
    Ok(oracle::decide(&check_default_toolchain()?.is(&Setting::Os, "windows")))
}

/// Whether the programs take the options of MSVC, as clang-cl does too.
pub(super) fn is_msvc() -> anyhow::Result<bool> {
    let reader = reader()?;
    let is = |name| reader.is(&Setting::Compiler, name);
    Ok(is_windows()? && oracle::decide(&is("msvc-cl").or(&is("clang-cl"))))
}

pub(super) fn path_of(program: &str) -> anyhow::Result<String> {
    let scripts = if is_windows()? { Scripts::Windows } else { Scripts::Unix };
    with_running(|inputs| inputs.map(|it| it.names_programs.store(true, Ordering::Relaxed)));
    Ok(scripts.program(program).exec_text())
}

/// A text that depends on the toolchain. A rule that only writes it to a file need not run for each toolchain.
pub(super) fn deferred<'v>(
    heap: Heap<'v>,
    text: impl Fn() -> anyhow::Result<String>,
) -> anyhow::Result<Value<'v>> {
    Deferred::of(heap, || text().map(Plain::Text))
}

/// The value of an attribute, which cannot fail: one that we cannot give is unknown.
fn or_unknown<'v>(name: &str, value: anyhow::Result<Value<'v>>, heap: Heap<'v>) -> Value<'v> {
    value.unwrap_or_else(|error| match error.downcast::<Problem>() {
        Ok(Problem::Gap(gap)) => heap.alloc(unknown(name, gap)),
        _ => heap.alloc(unknown_api(name)),
    })
}

/// `CcToolchainInfo`. It is also the `ToolchainInfo` that holds it as `cc`.
#[derive(ProvidesStaticType)]
pub(crate) struct CcToolchain;

simple_value!(CcToolchain, |_this, f| f.write_str("<CcToolchainInfo>"));

methods_static!(TOOLCHAIN_METHODS = toolchain_methods);

impl CcToolchain {
    fn field<'v>(name: &str, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        let lacking = || unsupported(&format!("CcToolchainInfo.{name}"));
        Ok(match name {
            "cc" => heap.alloc(Self),
            "cc_provider_in_toolchain" => Value::new_bool(true),
            "all_files" => heap.alloc(depset_of_files(&programs::all(&check_default_toolchain()?))),
            "compiler_executable" => deferred(heap, || path_of("cc"))?,
            "ar_executable" | "ld_executable" | "nm_executable" | "objcopy_executable"
            | "objdump_executable" | "strip_executable" => {
                deferred(heap, || path_of(name.trim_end_matches("_executable")))?
            }
            // The scripts name the root of the system themselves.
            "sysroot" => check_default_toolchain().map(|_| Value::new_none())?,
            "compiler" => {
                let reader = reader()?;
                let is = |name: &&str| {
                    let detected = reader.is(&Setting::Compiler, name);
                    oracle::decide(&has_compiler(&reader.settings, name, detected))
                };
                // Bazel's default toolchain calls any other one just "compiler".
                let other = || check_default_toolchain().map(|_| "compiler");
                deferred(heap, || {
                    COMPILERS.into_iter().find(is).map_or_else(other, Ok).map(str::to_owned)
                })?
            }
            "cpu" => {
                let cpus = check_default_toolchain()?.legacy_cpus();
                heap.alloc(oracle::choose(&cpus).ok_or_else(lacking)?.as_str())
            }
            _ => return Err(lacking()),
        })
    }
}

#[starlark_value(type = "CcToolchainInfo")]
impl<'v> StarlarkValue<'v> for CcToolchain {
    fn get_methods() -> Option<&'static Methods> {
        Some(TOOLCHAIN_METHODS.methods())
    }

    /// We cannot tell whether Bazel has a member that we lack.
    fn has_attr(&self, name: &str, heap: Heap<'v>) -> bool {
        self.get_attr(name, heap).is_some_and(|value| {
            value.is_none() || Deferred::from_value(value).is_some() || value.to_bool()
        })
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(or_unknown(name, Self::field(name, heap), heap))
    }
}

fn no_files<'v>() -> anyhow::Result<Depset<'v>> {
    check_default_toolchain().map(|_| depset_of_files(&List::new()))
}

#[starlark_module]
fn toolchain_methods(builder: &mut MethodsBuilder) {
    fn needs_pic_for_dynamic_libraries<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
    ) -> anyhow::Result<bool> {
        Ok(!is_windows()?)
    }

    fn static_runtime_lib<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
    ) -> anyhow::Result<Depset<'v>> {
        no_files()
    }

    fn dynamic_runtime_lib<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
    ) -> anyhow::Result<Depset<'v>> {
        no_files()
    }
}

/// `ctx.fragments`, or with a name one fragment.
#[derive(ProvidesStaticType)]
pub(crate) struct Fragments(pub Option<&'static str>);

simple_value!(Fragments, |this, f| write!(f, "<{}>", this.0.unwrap_or("fragments")));

/// The words that the workspace and then the transitions give to an option such as `--copt`.
fn words_of(option: &str) -> anyhow::Result<Vec<String>> {
    let reader = reader()?;
    let baseline = reader.settings.baseline(option);
    let pinned = reader.pinned(&Setting::option(option)).into_iter().flat_map(|it| it.items());
    let words = oracle::pick(&baseline).into_iter().chain(pinned);
    Ok(words.map(|word| to_starlark(word).into_owned()).collect())
}

#[starlark_value(type = "fragments")]
impl<'v> StarlarkValue<'v> for Fragments {
    fn has_attr(&self, name: &str, heap: Heap<'v>) -> bool {
        self.get_attr(name, heap).is_some_and(|it| it.get_type() == "list" || it.to_bool())
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let value = match (self.0, name) {
            (None, "cpp") => Ok(heap.alloc(Self(Some("cpp")))),
            (None, _) => Err(unsupported(&format!("ctx.fragments.{name}"))),
            (Some(_), "copts" | "conlyopts" | "cxxopts" | "linkopts") => {
                words_of(name.trim_end_matches('s')).map(|words| heap.alloc(words))
            }
            (Some(fragment), _) => Err(unsupported(&format!("ctx.fragments.{fragment}.{name}"))),
        };
        Some(or_unknown(name, value, heap))
    }
}
