//! The names that BUILD and .bzl files start with.
//!
//! Starlark resolves names before it runs, so each of Bazel's globals must be here, if only as an
//! [`Unknown`]: one undefined name, even in a function that nobody calls, would fail the whole file.

use std::sync::LazyLock;

use starlark::environment::{Globals, GlobalsBuilder};
use starlark::starlark_module;
use starlark::syntax::AstModule;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::{FrozenValue, Heap, StarlarkValue, Value, starlark_value};
use starlark_syntax::syntax::ast::{AstExpr, Expr};
use unbazel_ir::{FastMap, FastSet, Gap, Subject};

use super::{Implementation, RuleClass, native, statements};
use crate::dialect::{self, Provider};
use crate::values::{self, RuleValue, Unknown};
use crate::{analysis, repos};

/// Rules that Bazel has, or once had, built in, and that we cannot translate.
const OTHER_RULES: &str = "aar_import action_listener android_binary android_device android_device_script_fixture \
    android_host_service_fixture android_instrumentation_test android_library android_local_test android_sdk \
    android_tools_defaults_jar apple_binary apple_static_library available_xcodes cc_proto_library \
    cc_static_library extra_action genquery j2objc_library java_binary java_import java_library \
    java_lite_proto_library java_package_configuration java_plugin java_proto_library java_runtime java_test \
    java_toolchain objc_import objc_library proto_lang_toolchain proto_library py_proto_library starlark_doc_extract";

/// Rules that only set up Bazel's own toolchains and environments.
const METADATA_RULES: &str = "apple_cc_toolchain cc_libc_top_alias cc_toolchain cc_toolchain_alias cc_toolchain_suite \
    config_feature_flag environment environment_group fdo_prefetch_hints fdo_profile memprof_profile package_group \
    propeller_optimize py_runtime xcode_config xcode_config_alias xcode_version";

const PROVIDERS: &str = "AnalysisFailureInfo AnalysisTestResultInfo CcInfo CcSharedLibraryHintInfo CcSharedLibraryInfo \
    CcToolchainConfigInfo DebugPackageInfo DefaultInfo InstrumentedFilesInfo JavaInfo JavaPluginInfo OutputGroupInfo \
    PackageSpecificationInfo ProguardSpecProvider ProtoInfo PyCcLinkParamsProvider PyInfo PyRuntimeInfo \
    RunEnvironmentInfo StaticallyLinkedMarkerProvider";

/// Parts of Bazel's API that a rule can name, but not use without becoming a gap.
const OTHER_GLOBALS: &str = "Actions AndroidIdeInfo AndroidPlatformInfo ApkInfo analysis_test_transition android_common \
    apple_common configuration_field exec_group exec_transition java_common materializer_rule module_extension \
    proto_common proto_common_do_not_use py_internal repository_rule subrule tag_class";

pub(super) struct BuildGlobals {
    pub all: Globals,
    /// The crate lets only its own compiler look a name up.
    by_name: FastMap<String, FrozenValue>,
}

impl BuildGlobals {
    pub fn get(&self, name: &str) -> Option<FrozenValue> {
        self.by_name.get(name).copied()
    }
}

pub(super) fn for_build(is_prelude: bool) -> &'static BuildGlobals {
    fn make(is_prelude: bool) -> BuildGlobals {
        let all = common(is_prelude).with(rules).with(native::functions).build();
        BuildGlobals { by_name: all.iter().map(|(name, it)| (name.to_owned(), it)).collect(), all }
    }
    static GLOBALS: [LazyLock<BuildGlobals>; 2] =
        [LazyLock::new(|| make(false)), LazyLock::new(|| make(true))];
    &GLOBALS[usize::from(is_prelude)]
}

pub(super) fn for_bzl(is_prelude: bool) -> &'static Globals {
    fn make(is_prelude: bool) -> Globals {
        let mut builder = common(is_prelude);
        for name in OTHER_GLOBALS.split_whitespace() {
            builder.set(name, Unknown::api(name));
        }
        for name in PROVIDERS.split_whitespace() {
            builder.set(name, Provider::builtin(name));
        }
        builder.namespace("native", |native| {
            rules(native);
            native::functions(native);
            repos::native_functions(native);
        });
        let modules = [
            dialect::bzl_globals,
            values::bzl_globals,
            analysis::bzl_globals,
            repos::bzl_globals,
            load_visibility,
            statements::functions,
        ];
        modules.into_iter().fold(builder, GlobalsBuilder::with).build()
    }
    static GLOBALS: [LazyLock<Globals>; 2] =
        [LazyLock::new(|| make(false)), LazyLock::new(|| make(true))];
    &GLOBALS[usize::from(is_prelude)]
}

/// Whether a .bzl file names a part of Bazel's API that we lack.
pub(super) fn names_unknown(ast: &AstModule) -> bool {
    static NAMES: LazyLock<FastSet<&str>> = LazyLock::new(|| {
        let all = for_bzl(false).iter();
        all.filter(|(_, it)| Unknown::gap_of(it.to_value()).is_some()).map(|it| it.0).collect()
    });
    fn check(expression: &AstExpr) -> Result<(), ()> {
        match &expression.node {
            Expr::Identifier(name) if NAMES.contains(name.ident.as_str()) => Err(()),
            _ => expression.visit_expr_err(check),
        }
    }
    ast.statement().visit_expr_result(check).is_err()
}

/// Makes the globals that nearly every workspace needs, so that they are there when it does.
pub(crate) fn prepare() {
    for_build(false);
    for_bzl(false);
    for_bzl(true);
}

fn common(is_prelude: bool) -> GlobalsBuilder {
    let mut builder = dialect::globals().with(values::globals);
    if is_prelude {
        builder.namespace("unbazel", |unbazel| {
            prelude_functions(unbazel);
            analysis::prelude_functions(unbazel);
            for class in
                analysis::native_classes().iter().filter(|class| !analysis::is_builtin(class))
            {
                unbazel.set(class.name(), RuleValue(class.clone()));
            }
        });
    }
    builder
}

fn rules(builder: &mut GlobalsBuilder) {
    for name in OTHER_RULES.split_whitespace() {
        builder.set(
            name,
            RuleValue(RuleClass::open(name, Implementation::Unsupported(untranslated(name)))),
        );
    }
    for name in METADATA_RULES.split_whitespace() {
        builder.set(name, RuleValue(RuleClass::open(name, Implementation::Metadata)));
    }
    for class in analysis::native_classes().iter().filter(|class| analysis::is_builtin(class)) {
        builder.set(class.name(), RuleValue(class.clone()));
    }
}

fn untranslated(rule: &str) -> std::sync::Arc<Gap> {
    Gap::new(Subject::Rule(rule.to_owned()), "unbazel has no translation of this rule")
}

#[starlark_module]
fn load_visibility(builder: &mut GlobalsBuilder) {
    /// Who may load a file makes no difference to what is built.
    fn visibility(#[starlark(require = pos)] _packages: Value) -> anyhow::Result<NoneType> {
        Ok(NoneType)
    }
}

#[derive(starlark::any::ProvidesStaticType)]
struct Opaque(String);

values::simple_value!(Opaque, |this, f| write!(f, "<{}>", this.0));

#[starlark_value(type = "struct")]
impl<'v> StarlarkValue<'v> for Opaque {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(
            heap.alloc(Unknown {
                name: format!("{}.{attribute}", self.0),
                gap: untranslated(&self.0),
            }),
        )
    }
}

#[starlark_module]
fn prelude_functions(builder: &mut GlobalsBuilder) {
    fn metadata_rule(kind: &str) -> anyhow::Result<RuleValue> {
        Ok(RuleValue(RuleClass::open(kind, Implementation::Metadata)))
    }

    /// A variable of the environment that repository rules have, for a stand-in to follow.
    fn repo_env(
        name: &str,
        #[starlark(default = "")] default: &str,
        eval: &mut starlark::eval::Evaluator,
    ) -> anyhow::Result<String> {
        let variables = super::Session::of(eval)?.workspace.repositories.environment();
        Ok(variables
            .get(name)
            .map_or(default.into(), |text| dialect::to_starlark(text))
            .into_owned())
    }

    /// For a stand-in's .bzl file, an attribute of the real repository's rule, or `None`.
    fn repo_attr<'v>(
        name: &str,
        eval: &mut starlark::eval::Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let session = super::Session::of(eval)?;
        let data = session.workspace.repositories.declared_attr(&session.package.repo, name);
        Ok(values::to_value(&data.unwrap_or(super::Data::None), session.workspace, eval.heap()))
    }

    /// A rule whose targets are gaps.
    fn unsupported_rule(kind: &str) -> anyhow::Result<RuleValue> {
        Ok(RuleValue(RuleClass::open(kind, Implementation::Unsupported(untranslated(kind)))))
    }

    /// The values that `.bazelrc` gives one of Bazel's options on every platform.
    fn option_values(
        name: &str,
        eval: &mut starlark::eval::Evaluator,
    ) -> anyhow::Result<Vec<String>> {
        let values = super::Session::of(eval)?.workspace.option_values(name);
        Ok(values.iter().map(|value| dialect::to_starlark(value).into_owned()).collect())
    }

    /// The version that rules_python's flag has by default, or `None` if we cannot know it.
    fn default_python_version(
        eval: &mut starlark::eval::Evaluator,
    ) -> anyhow::Result<NoneOr<String>> {
        Ok(NoneOr::from_option(
            super::Session::of(eval)?.workspace.repositories.default_python_version(),
        ))
    }

    /// The value of `HOST_CONSTRAINTS`.
    fn host_constraints() -> anyhow::Result<Vec<&'static str>> {
        Ok(super::host::constraints())
    }

    /// A value that a rule can pass on, while each of its fields is unavailable.
    fn opaque(name: &str) -> anyhow::Result<Opaque> {
        Ok(Opaque(name.to_owned()))
    }

    fn unavailable(name: &str) -> anyhow::Result<Unknown> {
        Ok(Unknown { name: name.to_owned(), gap: untranslated(name) })
    }
}
