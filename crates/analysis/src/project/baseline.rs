//! What `.bazelrc` and the C++ toolchain give every target.

use unbazel_config::{defaults, variables};
use unbazel_ir::{Baseline, Diagnostic, Guarded, List, Variant};

use crate::cc;
use crate::engine::{Analyzer, ListExt};
use crate::rules::rust;

pub(crate) fn baseline(analyzer: &Analyzer) -> Result<Baseline, Diagnostic> {
    let (settings, flags) = (&analyzer.settings, defaults(analyzer.loader)?);
    let words = |words: &List<String>| analyzer.with_paths(words, &Variant::default(), Vec::new());
    let options = |name| words(&settings.baseline(name));

    // These variables configure only the default toolchain, not one that the workspace defines.
    let own_toolchain = settings.cc_toolchains().when_any();
    let variable = |name| {
        let mut words = List::new();
        for Guarded { when, value } in variables::values(&flags, name) {
            words.extend_when(&when.and(&!&own_toolchain), &List::always(variables::split(value)));
        }
        words
    };
    let mut toolchain = cc::toolchain::located(analyzer, cc::toolchain::common_options(settings));
    for (options, own) in
        [(&mut toolchain.c, "BAZEL_CONLYOPTS"), (&mut toolchain.cxx, "BAZEL_CXXOPTS")]
    {
        options.extend(words(&variable("BAZEL_COPTS")));
        options.extend(words(&variable(own)));
    }
    toolchain.assembly.extend(words(&variable("BAZEL_COPTS")));
    let linkopts = |option| {
        let mut all = variable("BAZEL_LINKOPTS");
        all.extend(settings.baseline(option));
        let libraries = variable("BAZEL_LINKLIBS");
        // Bazel links with the C driver. The C++ driver would still add the shared runtime.
        let is_static = libraries.when_has(|it| it.ends_with("libstdc++.a"));
        all.extend(libraries);
        all.push(is_static, "-static-libstdc++".to_owned());
        words(&all)
    };

    let [host_copts, host_conlyopts, host_cxxopts] =
        ["host_copt", "host_conlyopt", "host_cxxopt"].map(options);
    Ok(Baseline {
        // `BAZEL_CXXOPTS` takes the place of the option that names the standard.
        lacks_cxx_standard: own_toolchain
            .or(&variables::values(&flags, "BAZEL_CXXOPTS").when_any()),
        own_toolchain: own_toolchain.clone(),
        toolchain,
        compilers: cc::toolchain::compilers(settings, &flags),
        macos_minimum_os: on_macos(&settings.baseline("macos_minimum_os")),
        copts: options("copt"),
        conlyopts: options("conlyopt"),
        cxxopts: options("cxxopt"),
        linkopts: linkopts("linkopt"),
        host_options: [host_copts, host_conlyopts, host_cxxopts, linkopts("host_linkopt")],
        rustc_flags: rust::extra_rustc_flags(analyzer),
        rustc_env: rust::extra_rustc_env(analyzer),
        action_env: settings.baseline("action_env"),
        test_args: settings.baseline("test_arg"),
        test_env: settings.baseline("test_env"),
    })
}

/// The last of an option's values that `.bazelrc` gives on macOS.
fn on_macos(values: &List<String>) -> Option<String> {
    let holds = |it: &&Guarded<String>| it.when.holds(&|atom| atom.holds_for(&"osx".into()));
    values.iter().rfind(holds).map(|it| it.value.clone())
}
