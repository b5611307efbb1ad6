//! The C++ toolchains that the workspace defines, and the options that their features stand for.
//!
//! Whoever runs the generated build supplies the compiler itself. If no such toolchain applies,
//! Bazel's default one does, which the `features` module describes.

use std::collections::BTreeMap;
use std::sync::Arc;

use unbazel_config::{
    CcToolchains, Reader, Settings, ToolchainConfig, ToolchainFlag, actual, toolchain_rules,
    variables,
};
use unbazel_dialect::Problem;
use unbazel_ir::{
    Condition, Gap, Guarded, Label, List, RelPath, Repo, Setting, Subject, ToolchainOptions,
    Variant, Word,
};
use unbazel_loading::{Implementation, Loader, Purpose, Rule, preludes};
use unbazel_options::{Flag, Pattern};

use super::features::Features;
use crate::engine::{Analysis, Analyzer, Context, Dep, Failure, ListExt, suitability};

/// Features that Bazel turns on for every target, if the toolchain has them.
const ALWAYS_ASKED: &str = "compiler_input_flags compiler_output_flags default_compile_flags \
    default_link_flags dependency_file include_paths includes legacy_compile_flags nonhost pic \
    preprocessor_defines random_seed sysroot unfiltered_compile_flags user_compile_flags \
    user_link_flags";

/// Finds the toolchains, and analyses their configurations.
pub(crate) fn resolve(analyzer: &mut Analyzer) -> CcToolchains {
    let loader = analyzer.loader;
    let mut found = CcToolchains::default();
    if loader.bazelrc.switch("incompatible_enable_cc_toolchain_resolution") == Some(false) {
        return found;
    }
    let mut open = Condition::ALWAYS;
    for rule in registered(loader, &mut found) {
        let (mut suits, mut configs) = (Condition::ALWAYS, List::new());
        let read = |cx: &mut Context| {
            suits = suitability(cx, &rule)?;
            configs = configs_of(cx, &rule)?;
            Ok(())
        };
        let package = loader.load_package(&rule.label.package).map_err(Failure::from);
        let id = rule.label.clone().into();
        let result =
            package.and_then(|package| Context::new(analyzer, &package, &rule, id).run(read));
        let chosen = open.and(&suits).simplified();
        open = open.and(&!&suits).simplified();
        let mut gap =
            |reason: String| found.gaps.push(Gap::new(Subject::Target(rule.label.clone()), reason));
        let cause = match result {
            _ if chosen.is_never() => continue,
            Ok(node) => node.gaps.values().next().map(ToString::to_string),
            Err(Failure::Error(error)) => Some(error.to_string()),
            Err(Failure::Unsupported(gap) | Failure::Excluded(gap)) => Some(gap.to_string()),
            Err(Failure::Blocked(gaps)) => gaps.first().map(ToString::to_string),
        };
        if let Some(cause) = cause {
            gap(format!("the options of this C++ toolchain cannot be read ({cause})"));
        }
        // These variables serve to find the compiler, or to keep paths out of what it writes.
        let is_needed = |name: &&String| !matches!(name.as_str(), "PATH" | "PWD" | "ZERO_AR_DATE");
        let features = configs.values().flat_map(|config| &config.features);
        if let Some(name) = features.flat_map(|feature| &feature.environment).find(is_needed) {
            gap(format!("this C++ toolchain sets the variable {name} for its tools"));
        }
        found.replaces_compiler |=
            configs.values().any(|config| installed_compiler(config).is_none());
        found.own.extend_when(&chosen, &configs);
    }
    found
}

/// The `toolchain` rules for C++, in order of preference. It fetches nothing: the repositories that
/// it would have to fetch are added to `downloaded`.
fn registered(loader: &Loader, found: &mut CcToolchains) -> Vec<Arc<Rule>> {
    let extra = loader.bazelrc.values("extra_toolchains");
    let extra = extra.iter().flat_map(|patterns| patterns.split(',')).rev().map(str::to_owned);
    let mut rules = Vec::new();
    for (from, text) in
        extra.map(|text| (Repo::MAIN, text)).chain(loader.repositories.toolchains_at_hand())
    {
        let Ok(pattern) = Pattern::parse(&text, &RelPath::default()) else { continue };
        let repo = loader.repo_of(&pattern, &from);
        if !repo.is_main() && !loader.repositories.is_on_disk(&repo) {
            let rule_set = repo.name().split('.').next().and_then(preludes::find);
            found.downloaded.extend(rule_set.is_none().then_some(repo));
            continue;
        }
        match toolchain_rules(loader, &from, &text) {
            Ok(all) => rules.extend(all.into_iter().filter(|rule| is_for_cc(loader, rule))),
            Err(problem) => {
                let Gap { subject, reason, .. } = &*problem.into_gap(|| Subject::Repository(repo));
                let reason = format!(
                    "the registered toolchain {text} cannot be read, and may be one for C++ ({reason})"
                );
                found.gaps.push(Gap::new(subject.clone(), reason));
            }
        }
    }
    if let Some(gap) = loader.repositories.unknown_toolchain() {
        let reason = "WORKSPACE needs it to register a toolchain, which may be one for C++";
        found.gaps.push(Gap::new(gap.subject.clone(), reason));
    }
    rules
}

fn is_for_cc(loader: &Loader, rule: &Rule) -> bool {
    let is_it = |kind: &Label| {
        let package = (preludes::find(kind.repo().name()), kind.package.path.as_str());
        matches!(package, (Some("bazel_tools"), "tools/cpp") | (Some("rules_cc"), "cc"))
    };
    rule.plain("toolchain_type").as_label().is_some_and(|kind| {
        is_it(kind)
            || (kind.repo().is_main() && actual(loader, kind).is_ok_and(|it| is_it(&it.label)))
    })
}

/// Follows a `toolchain` rule to its `cc_toolchain`, and analyses that one's `toolchain_config`.
fn configs_of(cx: &mut Context, rule: &Rule) -> Analysis<List<Arc<ToolchainConfig>>> {
    let loader = cx.analyzer.loader;
    let label = rule.plain("toolchain").as_label();
    let toolchain =
        actual(loader, label.ok_or_else(|| cx.gap("a select() chooses its compiler"))?)?;
    if let Implementation::Unsupported(gap) = &toolchain.class.implementation {
        return Err(Problem::Gap(gap.clone()).into());
    }
    let config = toolchain.plain("toolchain_config");
    let written = || loader.label(config.as_str()?, &toolchain.label.package).ok();
    let config =
        config.as_label().cloned().or_else(written).filter(|_| toolchain.is(Purpose::CcToolchain));
    let config = config.ok_or_else(|| {
        cx.gap(format!("{} is no cc_toolchain with one toolchain_config", toolchain.label))
    })?;
    let mut configs = List::new();
    let dep = cx.dep(&Condition::ALWAYS, &config, &Variant::default(), false)?;
    for Guarded { when, value } in dep.iter().flat_map(Dep::actuals) {
        value.rule().inspect(|node| configs.extend_when(&when, &node.cc_toolchain_config));
    }
    if configs.is_empty() && dep.is_some() {
        return Err(cx.gap(format!("{config} returns no CcToolchainConfigInfo")));
    }
    Ok(configs)
}

/// The compiler of a toolchain, if it is one of the machine's and not a file of some repository.
fn installed_compiler(config: &ToolchainConfig) -> Option<&str> {
    config.compiler.as_deref().filter(|path| path.starts_with('/'))
}

/// `CC` and `CXX`, where the workspace's toolchain for Linux or one of its default `flags` names them.
pub(crate) fn compilers(settings: &Settings, flags: &List<Flag>) -> List<(String, String)> {
    let usual = settings.cc_toolchains().iter().find(|it| settings.holds_by_default(&it.when));
    let compiler = usual.and_then(|it| installed_compiler(&it.value));
    let on_linux = Condition::is(Setting::Os, "linux");
    let variables = compiler.into_iter().flat_map(|cc| variables::compilers(cc, None));
    let mut compilers: List<_> = variables.map(|variable| (on_linux.clone(), variable)).collect();
    let is_default_toolchain = !on_linux.and(&Condition::constant(usual.is_some()));
    for Guarded { when, value: cc } in variables::values(flags, "CC") {
        let cxx = variables::values(flags, "CXX").into_iter().find(|cxx| when.implies(&cxx.when));
        let both = List::always(variables::compilers(cc, cxx.map(|cxx| cxx.value)));
        compilers.extend_when(&when.and(&is_default_toolchain), &both);
    }
    compilers
}

/// What the toolchains give a target that asks for no features of its own.
pub(crate) fn common_options(settings: &Arc<Settings>) -> ToolchainOptions {
    if settings.cc_toolchains().is_empty() {
        return ToolchainOptions::default();
    }
    let reader = Reader::new(settings.clone(), Variant::default());
    Options::of(&reader, &Features::common(&reader), false).before
}

/// Marks the paths in a toolchain's words, which start from the execution root.
pub(crate) fn with_paths(analyzer: &Analyzer, words: &List<Word>) -> List<Word> {
    let texts = words.filter_map(|word| word.as_text().map(str::to_owned));
    analyzer.with_paths(&texts, &Variant::default(), Vec::new())
}

/// Applies [`with_paths`] to the options of each language.
pub(crate) fn located(analyzer: &Analyzer, options: ToolchainOptions) -> ToolchainOptions {
    let [c, cxx, assembly] = options.by_language().map(|words| with_paths(analyzer, words));
    ToolchainOptions { c, cxx, assembly }
}

/// What the toolchains give one target.
#[derive(Default)]
pub(crate) struct Options {
    /// The options before the user's own, and those after them.
    pub before: ToolchainOptions,
    pub after: ToolchainOptions,
    /// What replaces `before.assembly` for a file that is not preprocessed.
    pub plain_assembly: List<Word>,
    pub program_linkopts: List<Word>,
    pub shared_linkopts: List<Word>,
}

impl Options {
    pub fn of(reader: &Reader, features: &Features, is_test: bool) -> Self {
        let mut options = Self::default();
        for Guarded { when, value: config } in reader.settings.cc_toolchains() {
            let enabled = enabled(config, reader, features);
            let of = |action| flags(config, &enabled, action, is_test);
            let Self { before, after, .. } = &mut options;
            for (action, before, after) in [
                ("c-compile", &mut before.c, &mut after.c),
                ("c++-compile", &mut before.cxx, &mut after.cxx),
                ("preprocess-assemble", &mut before.assembly, &mut after.assembly),
            ] {
                let [first, last] = of(action);
                before.extend_when(when, &first);
                after.extend_when(when, &last);
            }
            options.plain_assembly.extend_when(when, &of("assemble")[0]);
            options.program_linkopts.extend_when(when, &of("c++-link-executable")[0]);
            options.shared_linkopts.extend_when(when, &of("c++-link-dynamic-library")[0]);
        }
        options
    }
}

/// The condition under which each feature of a toolchain is on. As in Bazel, a feature is turned on
/// if it is requested or implied, and then off again if what it requires or implies is off.
fn enabled<'a>(
    config: &'a ToolchainConfig,
    reader: &Reader,
    asked: &Features,
) -> BTreeMap<&'a str, Condition> {
    let requested = config.features.iter().map(|feature| {
        let name = feature.name.as_str();
        let is_mode = matches!(name, "dbg" | "fastbuild" | "opt") && !feature.enabled;
        let is_on = feature.enabled || ALWAYS_ASKED.split_whitespace().any(|it| it == name);
        let by_default = if is_mode {
            reader.is(&Setting::CompilationMode, name)
        } else {
            Condition::constant(is_on)
        };
        (name, by_default.or(&asked.is_on(name)).and(&!asked.is_off(name)))
    });
    let requested: BTreeMap<_, _> = requested.collect();
    let mut on = requested.clone();
    for is_pruning in [false, true] {
        for _ in &config.features {
            let before = on.clone();
            // A feature that the toolchain does not define is one of those that Bazel adds itself.
            let is_on =
                |name: &String| before.get(name.as_str()).cloned().unwrap_or(Condition::ALWAYS);
            for feature in &config.features {
                let implying =
                    config.features.iter().filter(|other| other.implies.contains(&feature.name));
                let implied = Condition::any(implying.map(|other| is_on(&other.name)));
                let mut when = requested[feature.name.as_str()].or(&implied);
                if is_pruning {
                    let sets =
                        feature.requires.iter().map(|set| Condition::all(set.iter().map(is_on)));
                    let required = any_if_listed(sets);
                    let own = feature.implies.iter().chain([&feature.name]).map(is_on);
                    when = when.and(&required).and(&Condition::all(own));
                }
                on.insert(&feature.name, when.simplified());
            }
            if on == before {
                break;
            }
        }
    }
    on
}

/// The disjunction of `alternatives`. In a toolchain's configuration, an empty list always holds.
fn any_if_listed(alternatives: impl ExactSizeIterator<Item = Condition>) -> Condition {
    if alternatives.len() == 0 { Condition::ALWAYS } else { Condition::any(alternatives) }
}

/// The words of one action: those before the user's options, and those after them.
fn flags(
    config: &ToolchainConfig,
    enabled: &BTreeMap<&str, Condition>,
    action: &str,
    is_test: bool,
) -> [List<Word>; 2] {
    let is_on =
        |name: &String| enabled.get(name.as_str()).cloned().unwrap_or_else(Condition::never);
    let (mut words, mut part) = ([List::<String>::new(), List::new()], 0);
    for feature in &config.features {
        for set in feature.flag_sets.iter().filter(|set| set.actions.iter().any(|it| it == action))
        {
            let holds = |[on, off]: &[Vec<String>; 2]| {
                Condition::all(on.iter().map(is_on).chain(off.iter().map(|name| !is_on(name))))
            };
            let applies = any_if_listed(set.with_features.iter().map(holds));
            let when = is_on(&feature.name).and(&applies).simplified();
            for flag in set.flags.iter().filter(|_| !when.is_never()) {
                match flag {
                    ToolchainFlag::Word(word) => words[part].push(when.clone(), word.clone()),
                    ToolchainFlag::IfTest(wanted, _) if *wanted != is_test => {}
                    ToolchainFlag::IfTest(_, word) => words[part].push(when.clone(), word.clone()),
                    ToolchainFlag::UserFlags => part = 1,
                }
            }
        }
    }
    let is_replaced = installed_compiler(config).is_none();
    words.map(|words| {
        if is_replaced { without_own_files(words) } else { words }.map(|word| Word::text(word))
    })
}

/// Drops the options that point at the headers, libraries and programs of a downloaded compiler,
/// since the user's compiler has its own.
fn without_own_files(words: List<String>) -> List<String> {
    const TAKES_PATH: [&str; 8] =
        ["-B", "-I", "-L", "-idirafter", "-iquote", "-isystem", "--sysroot", "-resource-dir"];
    let mut kept: Vec<Guarded<String>> = Vec::new();
    for word in words {
        if word.value.contains("external/") && !word.value.starts_with("-D") {
            kept.pop_if(|last| TAKES_PATH.contains(&last.value.as_str()));
        } else if !matches!(word.value.as_str(), "-nostdinc" | "-nostdinc++") {
            kept.push(word);
        }
    }
    List::from_guarded(kept)
}
