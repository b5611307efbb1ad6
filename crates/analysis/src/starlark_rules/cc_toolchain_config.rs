//! `cc_common.create_cc_toolchain_config_info`: the features of a C++ toolchain, as plain data.

use std::sync::Arc;

use anyhow::Context as _;
use starlark::any::ProvidesStaticType;
use starlark::environment::MethodsBuilder;
use starlark::starlark_module;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_config::{Feature, FlagSet, ToolchainConfig, ToolchainFlag};
use unbazel_dialect::{Provider, Struct, simple_value};
use unbazel_loading::{Keywords, Signature};

use super::args::word_of;

/// Flags that only name a tool's inputs and outputs. The converted build supplies its own.
const IO_FLAGS: [&str; 8] = ["-c", "-o", "-MD", "-MMD", "-MF", "-shared", "-fPIC", "-Xlinker"];

/// The variables that Bazel gives every compilation, or every link.
const AVAILABLE: &str = "dependency_file include_paths is_cc_test libraries_to_link \
    library_search_directories output_execpath output_file pic preprocessor_defines \
    quote_include_paths source_file system_include_paths user_compile_flags user_link_flags";

#[derive(ProvidesStaticType)]
struct ConfigValue(Arc<ToolchainConfig>);

simple_value!(ConfigValue, |_this, f| f.write_str("<toolchain configuration>"));

#[starlark_value(type = "CcToolchainConfig")]
impl<'v> StarlarkValue<'v> for ConfigValue {}

/// The configuration in a `CcToolchainConfigInfo`.
pub(super) fn config_of(info: &Struct) -> Option<Arc<ToolchainConfig>> {
    Some(ConfigValue::from_value(info.get("_config")?)?.0.clone())
}

/// Reads the structs of `cc_toolchain_config_lib.bzl`.
struct Reader<'v> {
    heap: Heap<'v>,
    sysroot: Option<String>,
}

impl<'v> Reader<'v> {
    fn field(&self, value: Value<'v>, name: &str) -> Option<Value<'v>> {
        Struct::from_value(value)?.get(name).filter(|field| !field.is_none())
    }

    fn items(&self, list: Option<Value<'v>>) -> anyhow::Result<Vec<Value<'v>>> {
        let Some(list) = list.filter(|list| !list.is_none()) else { return Ok(Vec::new()) };
        let items = list.iterate(self.heap).ok().map(Iterator::collect);
        items.with_context(|| format!("expected a list, but got {}", list.get_type()))
    }

    fn each<T>(
        &self,
        value: Value<'v>,
        name: &str,
        read: impl Fn(Value<'v>) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        self.items(self.field(value, name))?.into_iter().map(read).collect()
    }

    fn texts(&self, value: Value<'v>, name: &str) -> anyhow::Result<Vec<String>> {
        self.each(value, name, |item| Ok(word_of(item)))
    }

    fn text(&self, value: Value<'v>, name: &str) -> Option<String> {
        self.field(value, name).map(word_of)
    }

    /// A `feature`, or an `action_config`, whose flag sets are for its own action.
    fn feature(&self, value: Value<'v>) -> anyhow::Result<Feature> {
        let action = self.text(value, "action_name");
        let flag_set = |set| {
            let with =
                |with| Ok([self.texts(with, "features")?, self.texts(with, "not_features")?]);
            let mut flags = Vec::new();
            for group in self.items(self.field(set, "flag_groups"))? {
                self.expand(group, &mut flags)?;
            }
            Ok(FlagSet {
                actions: self.texts(set, "actions")?.into_iter().chain(action.clone()).collect(),
                with_features: self.each(set, "with_features", with)?,
                flags,
            })
        };
        let keys = |set| {
            self.each(set, "env_entries", |entry| Ok(self.text(entry, "key").unwrap_or_default()))
        };
        Ok(Feature {
            name: self.text(value, "name").or(action.clone()).context("expected a feature")?,
            enabled: action.is_some() || self.field(value, "enabled").is_some_and(Value::to_bool),
            implies: self.texts(value, "implies")?,
            requires: self.each(value, "requires", |set| self.texts(set, "features"))?,
            flag_sets: self.each(value, "flag_sets", flag_set)?,
            environment: self.each(value, "env_sets", keys)?.concat(),
        })
    }

    /// Adds the words of a `flag_group` that do not come from the files of one action.
    fn expand(&self, group: Value<'v>, out: &mut Vec<ToolchainFlag>) -> anyhow::Result<()> {
        let is_available = |variable: &str| match variable {
            "sysroot" => self.sysroot.is_some(),
            _ => AVAILABLE.split_whitespace().any(|it| it == variable),
        };
        let tests = [("expand_if_true", true), ("expand_if_false", false)].into_iter();
        let mut tests =
            tests.filter_map(|(field, wanted)| Some((self.text(group, field)?, wanted)));
        let if_test = tests.clone().find(|(variable, _)| variable == "is_cc_test").map(|it| it.1);
        let start = out.len();
        let is_on = self.text(group, "expand_if_available").is_none_or(|it| is_available(&it))
            && self.text(group, "expand_if_not_available").is_none_or(|it| !is_available(&it))
            // Other variables distinguish kinds of link and library, which the back end handles.
            && tests.all(|(variable, _)| variable == "is_cc_test")
            && self.field(group, "expand_if_equal").is_none();
        match self.text(group, "iterate_over").as_deref() {
            _ if !is_on => return Ok(()),
            Some("user_compile_flags") => out.push(ToolchainFlag::UserFlags),
            Some(_) => {}
            None => {
                let sysroot = self.sysroot.as_deref().unwrap_or("%{sysroot}");
                let words = self.texts(group, "flags")?.into_iter();
                let words: Vec<_> = words.map(|it| it.replace("%{sysroot}", sysroot)).collect();
                let has_variable = |word: &String| word.contains("%{");
                let may_name_files = words.iter().any(has_variable) || words.len() == 1;
                let kept = words.iter().filter(|word| {
                    !(has_variable(word) || (may_name_files && IO_FLAGS.contains(&word.as_str())))
                });
                out.extend(kept.map(|word| ToolchainFlag::Word(word.replace("%%", "%"))));
                for inner in self.items(self.field(group, "flag_groups"))? {
                    self.expand(inner, out)?;
                }
            }
        }
        for flag in &mut out[start..] {
            if let (Some(wanted), ToolchainFlag::Word(word)) = (if_test, &mut *flag) {
                *flag = ToolchainFlag::IfTest(wanted, std::mem::take(word));
            }
        }
        Ok(())
    }
}

const SIGNATURE: Signature = Signature {
    function: "cc_common.create_cc_toolchain_config_info",
    translated: "action_configs builtin_sysroot compiler features tool_paths",
    // These describe the compiler, which the converted build detects for itself.
    harmless: "abi_libc_version abi_version artifact_name_patterns cc_target_os ctx \
        cxx_builtin_include_directories host_system_name target_cpu target_libc target_system_name \
        toolchain_identifier",
};

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn create_cc_toolchain_config_info<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        SIGNATURE.check(&given)?;
        let sysroot = given.get("builtin_sysroot").filter(|it| it.to_bool()).copied().map(word_of);
        let reader = Reader { heap, sysroot };
        let items = |name| reader.items(given.get(name).copied());
        let (actions, features) = (items("action_configs")?, items("features")?);
        let all = actions.iter().chain(&features).map(|it| reader.feature(*it));
        let mut features = all.collect::<anyhow::Result<Vec<_>>>()?;

        // Bazel adds a feature for the system root unless the toolchain has one, or wants none added.
        let is_defined =
            features.iter().any(|it| matches!(&*it.name, "sysroot" | "no_legacy_features"));
        if let Some(sysroot) = reader.sysroot.as_ref().filter(|_| !is_defined) {
            let actions = "preprocess-assemble c-compile c++-compile c++-link-executable c++-link-dynamic-library";
            let flag_sets = vec![FlagSet {
                actions: actions.split(' ').map(str::to_owned).collect(),
                with_features: Vec::new(),
                flags: vec![ToolchainFlag::Word(format!("--sysroot={sysroot}"))],
            }];
            let name = "sysroot".to_owned();
            features.push(Feature { name, enabled: true, flag_sets, ..Feature::default() });
        }

        let is = |it: &Value<'v>, field, text| reader.text(*it, field).as_deref() == Some(text);
        let action = actions.iter().find(|it| is(it, "action_name", "c-compile"));
        let tools = reader.items(action.and_then(|action| reader.field(*action, "tools")))?;
        let gcc = items("tool_paths")?.into_iter().find(|it| is(it, "name", "gcc"));
        let tool = tools.first().copied().or(gcc);
        let config = ToolchainConfig {
            name: given.get("compiler").and_then(|it| it.unpack_str()).map(str::to_owned),
            features,
            compiler: tool.and_then(|it| reader.text(it, "path")),
        };
        let fields = [("_config", heap.alloc(ConfigValue(Arc::new(config))))];
        Ok(heap.alloc(Struct::new(Some(Provider::builtin("CcToolchainConfigInfo")), fields)))
    }
}
