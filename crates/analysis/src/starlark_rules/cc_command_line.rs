//! The functions of `cc_common` that give the programs of the toolchain and their command lines.
//!
//! The script of each program has the options that the generated build gives to every compilation
//! or link. So a command line has only what the rule has asked for.

use starlark::any::ProvidesStaticType;
use starlark::environment::MethodsBuilder;
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Deferred, Plain, oracle, simple_value, to_starlark};
use unbazel_ir::{List, Setting};
use unbazel_loading::{Keywords, Signature};

use super::cc_toolchain::{check_default_toolchain, deferred, is_msvc, is_windows, path_of};
use super::file::texts_of;
use super::unpack::{keyword, unsupported};
use crate::cc::options::of_mode;

/// The variables of a compilation or a link, as the words that they become for each kind of toolchain.
#[derive(Default, ProvidesStaticType)]
struct Variables {
    unix: Words,
    windows: Words,
    msvc: Words,
}

#[derive(Clone, Default)]
struct Words {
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
type Tool = (&'static str, fn(&Words) -> &Vec<String>);

fn tool_for(action: &str) -> anyhow::Result<Tool> {
    let tool: Tool = match action {
        "c-compile" | "assemble" | "preprocess-assemble" => ("cc", |all| &all.compile),
        "c++-compile" | "linkstamp-compile" => ("c++", |all| &all.compile),
        "c++-link-executable" | "c++-link-dynamic-library" | "c++-link-nodeps-dynamic-library" => {
            (if is_msvc()? { "ld" } else { "c++" }, |all| &all.link)
        }
        "c++-link-static-library" => ("ar", |all| &all.archive),
        _ => return Err(unsupported(&format!("the C++ toolchain's action {action}"))),
    };
    Ok(tool)
}

/// The options of Bazel's toolchain that the scripts lack.
fn first_words(action: &str) -> anyhow::Result<Vec<&'static str>> {
    let reader = check_default_toolchain()?;
    let compiles = action.ends_with("compile");
    let mode = reader.pinned(&Setting::CompilationMode).filter(|_| compiles);
    if !is_msvc()? {
        return Ok(mode.map_or(&[][..], |mode| of_mode(&mode.to_string())).to_vec());
    }
    if mode.is_some() || action == "assemble" || action == "preprocess-assemble" {
        return Err(unsupported("MSVC's command line for assembly, or after a change of mode"));
    }
    // CMake gives the runtime library to each target, and not to the whole build.
    let is_debug = || oracle::decide(&reader.is(&Setting::CompilationMode, "dbg"));
    let runtime = compiles.then(|| if is_debug() { "/MDd" } else { "/MD" });
    Ok(["/nologo"].into_iter().chain(runtime).collect())
}

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn get_tool_for_action<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: Value<'v>,
        action_name: &str,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let _ = feature_configuration;
        deferred(heap, || {
            path_of(if action_name == "strip" { "strip" } else { tool_for(action_name)?.0 })
        })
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
        let msvc = [
            words(&given, "quote_include_directories", &[], "/I")?,
            words(&given, "include_directories", &[], "/I")?,
            words(&given, "system_include_directories", &[], "/I")?,
            words(&given, "preprocessor_defines", &[], "/D")?,
            words(&given, "user_compile_flags", &[], "")?,
            words(&given, "output_file", &[], "/Fo")?,
            words(&given, "source_file", &["/c"], "")?,
        ];
        let windows = [
            words(&given, "preprocessor_defines", &[], "-D")?,
            words(&given, "quote_include_directories", &["-iquote"], "")?,
            words(&given, "include_directories", &[], "-I")?,
            words(&given, "system_include_directories", &["-isystem"], "")?,
            words(&given, "user_compile_flags", &[], "")?,
            words(&given, "source_file", &["-c"], "")?,
            words(&given, "output_file", &["-o"], "")?,
        ]
        .concat();
        let unix = [flag(&given, "use_pic", "-fPIC"), windows.clone()].concat();
        let [unix, windows, msvc] =
            [unix, windows, msvc.concat()].map(|compile| Words { compile, ..Words::default() });
        Ok(Variables { unix, windows, msvc })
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
        let archive = words(&given, "output_file", &[], "/OUT:")?;
        let link = [
            flag(&given, "is_linking_dynamic_library", "/DLL"),
            archive.clone(),
            words(&given, "library_search_directories", &[], "/LIBPATH:")?,
            words(&given, "user_link_flags", &[], "")?,
        ];
        let msvc = Words { link: link.concat(), archive, ..Words::default() };
        let link = [
            flag(&given, "is_linking_dynamic_library", "-shared"),
            words(&given, "output_file", &["-o"], "")?,
            words(&given, "library_search_directories", &[], "-L")?,
            words(&given, "user_link_flags", &[], "")?,
        ];
        let archive = [vec!["rcs".to_owned()], words(&given, "output_file", &[], "")?];
        let unix = Words { link: link.concat(), archive: archive.concat(), ..Words::default() };
        Ok(Variables { windows: unix.clone(), unix, msvc })
    }

    fn get_memory_inefficient_command_line<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: Value<'v>,
        action_name: &str,
        variables: &Variables,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let _ = feature_configuration;
        Deferred::of(heap, || {
            let Variables { unix, windows, msvc } = variables;
            let all = if is_msvc()? {
                msvc
            } else if is_windows()? {
                windows
            } else {
                unix
            };
            let own = tool_for(action_name)?.1(all).iter().cloned();
            Ok(Plain::Words(
                first_words(action_name)?.into_iter().map(str::to_owned).chain(own).collect(),
            ))
        })
    }

    fn get_environment_variables<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        check_default_toolchain().map(|_| heap.alloc(AllocDict::EMPTY))
    }

    fn get_execution_requirements<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] _given: Keywords<'v>,
    ) -> anyhow::Result<Vec<String>> {
        Ok(Vec::new())
    }
}
