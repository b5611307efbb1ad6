//! `CcToolchainInfo`, `ctx.fragments.cpp`, and the functions of `cc_common` that give command lines.
//!
//! The script of each program has the options that the generated build gives to every compilation
//! or link. So a command line has only what the rule has asked for.

use std::sync::atomic::Ordering;

use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_config::{Reader, has_compiler};
use unbazel_dialect::{Depset, Problem, oracle, simple_value, to_starlark};
use unbazel_ir::{List, Setting};
use unbazel_loading::{Keywords, Signature, unknown, unknown_api};

use super::ctx::with_running;
use super::file::{depset_of_files, texts_of};
use super::unpack::{keyword, unsupported};
use crate::engine::programs;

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

/// Fails where the scripts cannot stand for the toolchain.
fn check_scripts() -> anyhow::Result<Reader> {
    let reader = check_default_toolchain()?;
    if oracle::decide(&reader.is(&Setting::Os, "windows")) {
        return Err(unsupported("the programs of a C++ toolchain for Windows"));
    }
    Ok(reader)
}

fn path_of(program: &str) -> anyhow::Result<String> {
    check_scripts()?;
    with_running(|inputs| inputs.map(|it| it.names_programs.store(true, Ordering::Relaxed)));
    Ok(programs::program(program).exec_text())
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
            "all_files" => heap.alloc(depset_of_files(&check_scripts().map(|_| programs::all())?)),
            "compiler_executable" => heap.alloc(path_of("cc")?),
            "ar_executable" | "ld_executable" | "nm_executable" | "objcopy_executable"
            | "objdump_executable" | "strip_executable" => {
                heap.alloc(path_of(name.trim_end_matches("_executable"))?)
            }
            // The scripts name the root of the system themselves.
            "sysroot" => check_scripts().map(|_| Value::new_none())?,
            "compiler" => {
                let reader = reader()?;
                let is = |name: &&str| {
                    let detected = reader.is(&Setting::Compiler, name);
                    oracle::decide(&has_compiler(&reader.settings, name, detected))
                };
                // Bazel's default toolchain calls any other one just "compiler".
                let other = || check_default_toolchain().map(|_| "compiler");
                heap.alloc(COMPILERS.into_iter().find(is).map_or_else(other, Ok)?)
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
        self.get_attr(name, heap).is_some_and(|value| value.is_none() || value.to_bool())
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
        Ok(!oracle::decide(&check_default_toolchain()?.is(&Setting::Os, "windows")))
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

/// The variables of a compilation or a link, as the words that they become.
#[derive(Default, ProvidesStaticType)]
struct Variables {
    compile: Vec<String>,
    link: Vec<String>,
    archive: Vec<String>,
}

simple_value!(Variables, |_this, f| f.write_str("<variables>"));

#[starlark_value(type = "Variables")]
impl<'v> StarlarkValue<'v> for Variables {}

/// The texts of a keyword in this run, each after the words `before` and joined to `prefix`.
fn words(
    given: &Keywords,
    name: &str,
    before: &[&str],
    prefix: &str,
) -> anyhow::Result<Vec<String>> {
    let texts = match keyword(given, name) {
        Some(one) if one.unpack_str().is_some() => List::always([super::args::word_of(one)]),
        many => texts_of(many)?,
    };
    let each = |text: &String| {
        let word = format!("{prefix}{}", to_starlark(text));
        Vec::from_iter(before.iter().map(|it| (*it).to_owned()).chain([word]))
    };
    Ok(oracle::pick(&texts).into_iter().flat_map(each).collect())
}

fn flag(given: &Keywords, name: &str, word: &str) -> Vec<String> {
    Vec::from_iter(keyword(given, name).is_some_and(Value::to_bool).then(|| word.to_owned()))
}

/// The program that carries out an action, and which of the variables its command line has.
type Tool = (&'static str, fn(&Variables) -> &Vec<String>);

fn tool_for(action: &str) -> anyhow::Result<Tool> {
    let tool: Tool = match action {
        "c-compile" | "assemble" | "preprocess-assemble" => ("cc", |all| &all.compile),
        "c++-compile" | "linkstamp-compile" => ("c++", |all| &all.compile),
        "c++-link-executable" | "c++-link-dynamic-library" | "c++-link-nodeps-dynamic-library" => {
            ("c++", |all| &all.link)
        }
        "c++-link-static-library" => ("ar", |all| &all.archive),
        _ => return Err(unsupported(&format!("the C++ toolchain's action {action}"))),
    };
    Ok(tool)
}

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn get_tool_for_action<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: Value<'v>,
        action_name: &str,
    ) -> anyhow::Result<String> {
        let _ = feature_configuration;
        path_of(if action_name == "strip" { "strip" } else { tool_for(action_name)?.0 })
    }

    fn action_is_enabled<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: Value<'v>,
        action_name: &str,
    ) -> anyhow::Result<bool> {
        let _ = feature_configuration;
        tool_for(action_name).map(|_| true)
    }

    fn empty_variables<'v>(#[starlark(this)] _this: Value<'v>) -> anyhow::Result<Variables> {
        Ok(Variables::default())
    }

    fn create_compile_variables<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<Variables> {
        Signature {
            function: "cc_common.create_compile_variables",
            translated: "include_directories output_file preprocessor_defines \
                quote_include_directories source_file system_include_directories use_pic \
                user_compile_flags",
            harmless: "add_legacy_cxx_options cc_toolchain feature_configuration",
        }
        .check(&given)?;
        let compile = [
            flag(&given, "use_pic", "-fPIC"),
            words(&given, "preprocessor_defines", &[], "-D")?,
            words(&given, "quote_include_directories", &["-iquote"], "")?,
            words(&given, "include_directories", &[], "-I")?,
            words(&given, "system_include_directories", &["-isystem"], "")?,
            words(&given, "user_compile_flags", &[], "")?,
            words(&given, "source_file", &["-c"], "")?,
            words(&given, "output_file", &["-o"], "")?,
        ];
        Ok(Variables { compile: compile.concat(), ..Variables::default() })
    }

    fn create_link_variables<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<Variables> {
        Signature {
            function: "cc_common.create_link_variables",
            translated: "is_linking_dynamic_library library_search_directories output_file \
                user_link_flags",
            harmless: "cc_toolchain feature_configuration is_static_linking_mode is_using_linker \
                must_keep_debug use_test_only_flags",
        }
        .check(&given)?;
        let link = [
            flag(&given, "is_linking_dynamic_library", "-shared"),
            words(&given, "output_file", &["-o"], "")?,
            words(&given, "library_search_directories", &[], "-L")?,
            words(&given, "user_link_flags", &[], "")?,
        ];
        let archive = [vec!["rcs".to_owned()], words(&given, "output_file", &[], "")?];
        Ok(Variables { link: link.concat(), archive: archive.concat(), ..Variables::default() })
    }

    fn get_memory_inefficient_command_line<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: Value<'v>,
        action_name: &str,
        variables: &Variables,
    ) -> anyhow::Result<Vec<String>> {
        let _ = feature_configuration;
        let reader = check_scripts()?;
        let mode = reader.pinned(&Setting::CompilationMode).map(ToString::to_string);
        let mode = mode.filter(|_| action_name.ends_with("compile"));
        let mode = mode.iter().flat_map(|mode| crate::cc::options::of_mode(mode));
        let own = tool_for(action_name)?.1(variables).iter().cloned();
        Ok(mode.map(|word| (*word).to_owned()).chain(own).collect())
    }

    fn get_environment_variables<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        check_scripts().map(|_| heap.alloc(AllocDict::EMPTY))
    }

    fn get_execution_requirements<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
    ) -> anyhow::Result<Vec<String>> {
        Ok(Vec::new())
    }
}
