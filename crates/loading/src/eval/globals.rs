//! The names that BUILD and .bzl files start with.
//!
//! Starlark resolves names before it runs, so each of Bazel's globals must be here, if only as an
//! [`Unknown`]: one undefined name, even in a function that nobody calls, would fail the whole file.

use starlark::collections::SmallMap;
use starlark::environment::{Globals, GlobalsBuilder};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::syntax::AstModule;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::{Heap, Value};
use starlark_syntax::syntax::ast::{AstExpr, Expr};
use unbazel_dialect::{self as dialect, Provider, Unknown, to_starlark};
use unbazel_ir::{Cure, FastSet, Gap, Subject};
use unbazel_options::well_known;

use super::session::Session;
use super::unknown_call::{unknown, unknown_api};
use super::values::{self, LabelValue, RuleValue};
use super::{native, statements};
use crate::loader::{BuildGlobals, Environment};
use crate::package::{Data, Implementation, RuleClass};

/// Rules that Bazel has, or once had, built in, and that we cannot translate.
const OTHER_RULES: &str = "aar_import action_listener android_binary android_device android_device_script_fixture \
    android_host_service_fixture android_instrumentation_test android_library android_local_test android_sdk \
    android_tools_defaults_jar apple_binary apple_static_library available_xcodes cc_proto_library \
    cc_static_library extra_action genquery j2objc_library java_binary java_import java_library \
    java_lite_proto_library java_package_configuration java_plugin java_plugins_flag_alias java_proto_library java_runtime java_test \
    java_toolchain objc_import proto_lang_toolchain proto_library py_proto_library starlark_doc_extract";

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
    apple_common configuration_field exec_group exec_transition java_common MaterializedDepsInfo materializer_rule module_extension \
    proto_common proto_common_do_not_use py_internal repository_rule tag_class";

pub(crate) fn for_build(environment: &Environment, is_prelude: bool) -> &BuildGlobals {
    environment.build_globals[usize::from(is_prelude)].get_or_init(|| {
        let mut builder = common(environment, is_prelude);
        rules(environment, &mut builder);
        BuildGlobals::new(builder.with(native::functions).build())
    })
}

pub(crate) fn for_bzl(environment: &Environment, is_prelude: bool) -> &Globals {
    environment.bzl_globals[usize::from(is_prelude)].get_or_init(|| {
        let mut builder = common(environment, is_prelude);
        for name in OTHER_GLOBALS.split_whitespace() {
            builder.set(name, unknown_api(name));
        }
        for name in PROVIDERS.split_whitespace() {
            builder.set(name, Provider::builtin(name));
        }
        builder.namespace("native", |native| {
            rules(environment, native);
            native::functions(native);
            (environment.builtins.native_functions)(native);
        });
        let modules = [
            dialect::bzl_globals,
            values::bzl_globals,
            environment.builtins.bzl_globals,
            load_visibility,
            statements::functions,
        ];
        modules.into_iter().fold(builder, GlobalsBuilder::with).build()
    })
}

/// Whether a .bzl file names a part of Bazel's API that we lack.
pub(crate) fn names_unknown(environment: &Environment, ast: &AstModule) -> bool {
    fn check(expression: &AstExpr, names: &FastSet<String>) -> Result<(), ()> {
        match &expression.node {
            Expr::Identifier(name) if names.contains(&name.ident) => Err(()),
            _ => expression.visit_expr_err(|part| check(part, names)),
        }
    }
    let names = environment.unknown_names.get_or_init(|| {
        let all = for_bzl(environment, false).iter();
        let unknown = all.filter(|(_, it)| Unknown::gap_of(it.to_value()).is_some());
        unknown.map(|(name, _)| name.to_owned()).collect()
    });
    ast.statement().visit_expr_result(|expression| check(expression, names)).is_err()
}

/// Builds the globals that nearly every workspace needs, so that loading need not wait for them.
pub fn prepare(environment: &Environment) {
    for_build(environment, false);
    for_bzl(environment, false);
    for_bzl(environment, true);
}

fn common(environment: &Environment, is_prelude: bool) -> GlobalsBuilder {
    let mut builder = dialect::globals().with(values::common_globals);
    if is_prelude {
        builder.namespace("unbazel", |unbazel| {
            prelude_functions(unbazel);
            (environment.builtins.prelude_functions)(unbazel);
            native_rules(environment, false, unbazel);
        });
    }
    builder
}

fn rules(environment: &Environment, builder: &mut GlobalsBuilder) {
    for name in OTHER_RULES.split_whitespace() {
        builder.set(name, untranslated_rule(name));
    }
    for name in METADATA_RULES.split_whitespace() {
        builder.set(name, RuleValue(RuleClass::metadata(name)));
    }
    native_rules(environment, true, builder);
}

fn native_rules(environment: &Environment, is_global: bool, builder: &mut GlobalsBuilder) {
    for class in &environment.builtins.rules {
        if class.native().is_some_and(|rule| rule.is_global == is_global) {
            builder.set(class.name(), RuleValue(class.clone()));
        }
    }
}

fn untranslated(rule: &str) -> std::sync::Arc<Gap> {
    let reason = match rule {
        "java_binary" => {
            "unbazel has no translation of this rule; a generator can be mapped to an installed \
             program, with { program = \"NAME\" }"
        }
        _ => "unbazel has no translation of this rule",
    };
    Gap::new(Subject::Rule(rule.to_owned()), reason)
}

fn untranslated_rule(name: &str) -> RuleValue {
    RuleValue(RuleClass::open(name, Implementation::Unsupported(untranslated(name))))
}

#[starlark_module]
fn load_visibility(builder: &mut GlobalsBuilder) {
    /// Who may load a file makes no difference to what is built.
    fn visibility(#[starlark(require = pos)] _packages: Value) -> anyhow::Result<NoneType> {
        Ok(NoneType)
    }
}

#[starlark_module]
fn prelude_functions(builder: &mut GlobalsBuilder) {
    fn metadata_rule(kind: &str) -> anyhow::Result<RuleValue> {
        Ok(RuleValue(RuleClass::metadata(kind)))
    }

    /// An environment variable as repository rules see it, so that a stub can honour it.
    fn repo_env(
        name: &str,
        #[starlark(default = "")] default: &str,
        eval: &mut Evaluator,
    ) -> anyhow::Result<String> {
        let value = Session::of(eval)?.loader.repositories.environment().get(name);
        Ok(value.map_or(default.into(), |text| to_starlark(text)).into_owned())
    }

    /// In a stub's .bzl file, an attribute of the real repository's rule, or `None`.
    fn repo_attr<'v>(name: &str, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        let Session { loader, package, .. } = Session::of(eval)?;
        let data = loader.repositories.declared_attr(&package.repo, name);
        Ok(values::to_value(&data.unwrap_or(Data::None), loader, eval.heap()))
    }

    /// A rule whose targets are gaps.
    fn unsupported_rule(kind: &str) -> anyhow::Result<RuleValue> {
        Ok(untranslated_rule(kind))
    }

    /// The values that `.bazelrc` gives one of Bazel's options on every platform.
    fn option_values(name: &str, eval: &mut Evaluator) -> anyhow::Result<Vec<String>> {
        let values = Session::of(eval)?.loader.bazelrc.values(name);
        Ok(values.iter().map(|value| to_starlark(value).into_owned()).collect())
    }

    /// The version that rules_python's flag has by default, or `None` if we cannot know it.
    fn default_python_version(eval: &mut Evaluator) -> anyhow::Result<NoneOr<String>> {
        Ok(NoneOr::from_option(Session::of(eval)?.loader.repositories.default_python_version()))
    }

    /// The value of `HOST_CONSTRAINTS`.
    fn host_constraints() -> anyhow::Result<Vec<&'static str>> {
        Ok(crate::host::constraints())
    }

    /// A struct that has only some of the fields of the real rule set's. Reading another is a gap.
    fn partial<'v>(
        #[starlark(kwargs)] fields: SmallMap<&'v str, Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        Ok(dialect::partial_struct(fields, heap))
    }

    /// The archive of the library `owner`, which has none if it is an installed one.
    fn lacking_archive(owner: &LabelValue) -> anyhow::Result<Unknown> {
        let label = &owner.label;
        let gap = match well_known(label) {
            Some(_) => {
                let reason = "cc_static_library needs its archive, and it is an installed library";
                Gap::with_cure(
                    Subject::Target(label.clone()),
                    reason,
                    Cure::Source(label.repo().clone()),
                )
            }
            None => Gap::new(
                Subject::Target(label.clone()),
                "cc_static_library needs its archive, and unbazel has none",
            ),
        };
        Ok(unknown(label.to_string(), gap))
    }

    fn unavailable(name: &str) -> anyhow::Result<Unknown> {
        Ok(unknown(name, untranslated(name)))
    }
}
