//! Finds the flags that the converted build would not follow.

use std::sync::Arc;

use unbazel_dialect::Problem;
use unbazel_ir::{
    Condition, Diagnostic, Gap, Kind, Label, PackageId, Project, RepositorySource, Setting,
    Subject, did_you_mean,
};
use unbazel_loading::{Loader, preludes};
use unbazel_options::{BazelOption, Class, Flag, FlagName};

use crate::flags::actual;
use crate::platforms::{defaults, platform};
use crate::variables;

/// Options that act while the workspace is converted. One conversion serves every platform and
/// configuration, so it can follow them only where they hold for all.
const CONVERSION_OPTIONS: &str = "allow_yanked_versions deleted_packages enable_bzlmod \
    enable_workspace extra_toolchains host_action_env host_features host_per_file_copt ignore_dev_dependency incompatible_default_to_explicit_init_py \
    incompatible_disallow_empty_glob incompatible_enable_cc_toolchain_resolution \
    incompatible_use_plus_in_repo_names override_module override_repository protocopt registry";

/// Variables that compilers and linkers read. In the converted build they come from the user.
const COMPILER_VARIABLES: &str = "COMPILER_PATH CPATH CPLUS_INCLUDE_PATH C_INCLUDE_PATH \
    GCC_EXEC_PREFIX LD_RUN_PATH LIBRARY_PATH SOURCE_DATE_EPOCH";

const NOT_EVERYWHERE: &str =
    "unbazel follows it only where it holds on every platform, without --config";

/// Records a project gap for each default flag of `bazel test` that `project` does not follow.
pub fn review(loader: &Loader, project: &Project) -> Result<(), Diagnostic> {
    let flags = defaults(loader)?;
    let review = Review { loader, project, all: flags.values().collect() };
    for flag in &flags {
        let gap = review.gap(&flag.value, flag.when.is_always());
        let gap = gap.or_else(|| review.foreign_platform(&flag.value, &flag.when));
        gap.into_iter().for_each(|gap| loader.add_project_gap(gap));
    }
    // Bazel reads this file without any flag. It matters once a platform or a CPU is chosen.
    let mappings = loader.files.read(&loader.options.root.join("platform_mappings"));
    let has_platform = flags.values().any(|flag| flag.is("platforms"));
    let maps_cpu = |text: &[u8]| String::from_utf8_lossy(text).contains("--cpu=k8");
    if mappings.is_ok_and(|text| has_platform || maps_cpu(&text)) {
        let reason = "the file platform_mappings can change the platform and the flags";
        loader.add_project_gap(Gap::new(Subject::Option("--platform_mappings".into()), reason));
    }
    Ok(())
}

/// The gaps for the flags of a command line or a `--config` that the converted build cannot be
/// given, except those that `unbazel.toml` accepts.
pub fn lost(loader: &Loader, project: &Project, flags: &[Flag]) -> Vec<Arc<Gap>> {
    let review = Review { loader, project, all: flags.iter().collect() };
    let is_option = |flag: &Flag| {
        let FlagName::Option(name) = &flag.name else { return false };
        // `--compiler` is part of the platform, which the back ends translate or reject.
        name == "compiler" || project.settings.iter().any(|it| it.setting == Setting::option(name))
    };
    let gaps = flags.iter().filter(|flag| !is_option(flag)).filter_map(|it| review.gap(it, false));
    // The program of a label is among the runfiles only if the conversion knew of it.
    let named = project.setting(&Setting::option("run_under")).map(|_| loader.bazelrc.configs());
    let defaults = defaults(loader).unwrap_or_default();
    let known: Vec<_> =
        named.into_iter().flatten().flat_map(|it| &it.1).chain(defaults.values()).collect();
    let wrappers = flags.iter().filter(|flag| {
        let is_label = |text: &str| text.starts_with("//") || text.starts_with('@');
        let is_known = || known.iter().any(|it| it.name == flag.name && it.value == flag.value);
        flag.is("run_under") && flag.value.as_deref().is_some_and(is_label) && !is_known()
    });
    // Bazel replaces the default value of such a variable, but the converted build adds to it.
    let replacing = variables::OPTIONS.into_iter().filter_map(|(name, _)| {
        let (flag, text) = variables::last_assigned(flags, name)?;
        let (own, usual) = (variables::split(text), variables::values(&defaults, name));
        let is_kept = |word: &String| {
            own.contains(word) || (word.starts_with("-std=") && text.contains("-std="))
        };
        let loses = usual.values().any(|usual| !variables::split(usual).iter().all(is_kept));
        let option = if flag.is("repo_env") { "--repo_env" } else { "--action_env" };
        let reason = format!("it takes away options of the default {name}");
        loses.then(|| Gap::new(Subject::Option(option.into()), reason))
    });
    let gaps = gaps.chain(replacing);
    let reason = "it names a target, and .bazelrc does not name that one";
    let gaps =
        gaps.chain(wrappers.map(|_| Gap::new(Subject::Option("--run_under".into()), reason)));
    let mut gaps: Vec<_> = gaps.filter(|gap| !loader.mappings().is_chosen(&gap.subject)).collect();
    gaps.sort();
    gaps.dedup();
    gaps
}

/// Why a transition cannot give one of Bazel's options this value for a part of the build.
pub fn unpinnable(name: &str, value: &str) -> Option<Arc<Gap>> {
    const PINNABLE: &str = "conlyopt copt cpu crosstool_top custom_malloc cxxopt dynamic_mode \
        features linkopt per_file_copt stamp test_arg";
    let class = BazelOption::find(name).map(|option| option.class(Some(value)));
    let is_followed = class == Some(Class::Harmless) || has(PINNABLE, name);
    let reason = "a transition sets it, and unbazel has no translation of that";
    (!is_followed).then(|| Gap::new(Subject::Rule(format!("command_line_option.{name}")), reason))
}

fn has(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

struct Review<'a> {
    loader: &'a Loader,
    project: &'a Project,
    /// The flags that are given together.
    all: Vec<&'a Flag>,
}

impl Review<'_> {
    fn gap(&self, flag: &Flag, holds_everywhere: bool) -> Option<Arc<Gap>> {
        let (name, reason) = match &flag.name {
            FlagName::Option(name) => (name, self.of_option(name, flag, holds_everywhere)?),
            FlagName::Setting(name) => {
                let label = self.loader.label(name, &PackageId::default()).ok()?;
                (name, self.of_setting(&label, flag, holds_everywhere)?)
            }
        };
        Some(Gap::new(Subject::Option(format!("--{name}")), reason))
    }

    fn of_option(&self, name: &str, flag: &Flag, holds_everywhere: bool) -> Option<String> {
        let Some(option) = BazelOption::find(name) else {
            let help = did_you_mean(name, BazelOption::names()).map(|help| format!(" ({help})"));
            return Some(format!("unbazel does not know this option{}", help.unwrap_or_default()));
        };
        let value = flag.value.as_deref().unwrap_or_default();
        let variable = value.split('=').next().unwrap_or_default();
        let sets_variable = matches!(name, "action_env" | "host_action_env" | "repo_env");
        let is_for_compiler = value.contains('=') && has(COMPILER_VARIABLES, variable);
        let reason = match (option.class(flag.value.as_deref()), name) {
            (Class::Harmless, _) => return None,
            // For a single-valued option, only the last occurrence counts.
            (Class::Gap(_), _) if self.is_overridden(option, flag) => return None,
            (Class::Gap(clause), _) => clause,
            (_, "action_env" | "repo_env") if variable == "BAZEL_COMPILER" => {
                let family = value.split_once('=')?.1;
                let compiler = self.all.iter().rev().find_map(|it| variables::assigned(it, "CC"));
                if compiler.unwrap_or("gcc").contains(family) {
                    return None;
                }
                "it gives the compiler another name than its own, which select() would see"
            }
            (_, "host_action_env") if variables::is_translated(variable) && !holds_everywhere => {
                return None;
            }
            _ if has(CONVERSION_OPTIONS, name) && !holds_everywhere => NOT_EVERYWHERE,
            _ if sets_variable && variables::is_translated(variable) => return None,
            _ if sets_variable && is_for_compiler && self.has(|it| it.cc().is_some()) => {
                "it sets a variable that the compiler reads, and the compiler gets the builder's"
            }
            (_, "repo_env") if !value.contains('=') && variable != "PATH" => {
                "it passes on a variable of one machine, and a conversion is the same on all"
            }
            (_, "repo_env") if !holds_everywhere && variable != "PATH" => NOT_EVERYWHERE,
            _ => return None,
        };
        Some(reason.to_owned())
    }

    fn is_overridden(&self, option: &BazelOption, flag: &Flag) -> bool {
        // Defaults of one platform do not undo those of another, and a repeated option adds up.
        let is_single = !option.takes_value || has("cpu fission strip", option.name);
        let last = self.all.iter().rfind(|other| other.name == flag.name);
        let everywhere =
            self.loader.bazelrc.common_flags().iter().rfind(|other| other.name == flag.name);
        is_single && last.is_some_and(|last| *last != flag && everywhere == Some(*last))
    }

    fn has(&self, is_kind: impl Fn(&Kind) -> bool) -> bool {
        self.project.targets().any(|target| is_kind(&target.kind))
    }

    /// A build setting is read by rules, so it is translated unless we have replaced those rules.
    fn of_setting(&self, label: &Label, flag: &Flag, holds_everywhere: bool) -> Option<String> {
        let Some(prelude) = preludes::find(label.repo().name()) else {
            let mut repositories = self.project.repositories.iter();
            let used = repositories.find(|it| it.repo == *label.repo() && !it.repo.is_main())?;
            let is_read = self.is_read(label);
            let reason = "it is a flag of a library that the build takes from the system";
            return (used.source == RepositorySource::Absent && !is_read)
                .then(|| reason.to_owned());
        };
        let is_rust = prelude == "rules_rust";
        if is_rust && !self.has(|kind| matches!(kind, Kind::Rust(_))) {
            return None;
        }
        let listed = BazelOption::find(&format!("@{prelude}:{}", label.name));
        let reason = match listed.map(|option| option.class(flag.value.as_deref())) {
            Some(Class::Gap(clause)) => clause,
            Some(_) => return None,
            None => match actual(self.loader, label) {
                Err(Problem::Gap(_)) => "unbazel has no translation of this flag",
                Ok(rule) if is_rust && !holds_everywhere && !self.is_read(&rule.label) => {
                    // Cargo has rustc's flags for each platform, and no variables for one.
                    let is_default = defaults(self.loader).ok()?.values().any(|it| it == flag);
                    let name = &*label.name;
                    if is_default
                        && (name.starts_with("extra_rustc_flag") || name == "per_crate_rustc_flag")
                    {
                        return None;
                    }
                    NOT_EVERYWHERE
                }
                _ => return None,
            },
        };
        Some(reason.to_owned())
    }

    fn is_read(&self, flag: &Label) -> bool {
        self.project
            .settings
            .iter()
            .any(|it| matches!(&it.setting, Setting::Flag(it) if it == flag))
    }

    /// A platform that `.bazelrc` makes the default needs a compiler that only the builder can choose.
    fn foreign_platform(&self, flag: &Flag, when: &Condition) -> Option<Arc<Gap>> {
        let text = flag.value.as_deref().filter(|text| flag.is("platforms") && !text.is_empty())?;
        let label = self.loader.label(text, &PackageId::default()).ok()?;
        let reason = match platform(self.loader, &label, 0) {
            Err(problem) => format!("the platform cannot be read ({problem})"),
            Ok(platform) => {
                let constraints = &platform.constraints;
                let value = |wanted| constraints.iter().rfind(|it| it.0 == wanted).map(|it| &*it.1);
                let is_host = match (value(Setting::Os), when.is_always()) {
                    (None, _) => value(Setting::Cpu).is_none(),
                    (Some(os), true) => {
                        os == "linux" && value(Setting::Cpu).is_none_or(|it| it == "x86_64")
                    }
                    (Some(os), false) => when.holds(&|atom| atom.holds_for(&os.into())),
                };
                if is_host {
                    return None;
                }
                format!(
                    "Bazel builds for {label}, and the converted build for the platform of its compiler"
                )
            }
        };
        Some(Gap::new(Subject::Option("--platforms".to_owned()), reason))
    }
}
