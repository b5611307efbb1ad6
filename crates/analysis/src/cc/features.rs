//! The `features` of C and C++ rules, and what they mean to Bazel's default toolchain.

use indexmap::IndexMap;
use unbazel_config::Reader;
use unbazel_ir::{Condition, Gap, List, Setting, Subject, Test, Value};

use crate::engine::{Analysis, Context, Failure, ListExt};

const SANITIZER: &str = "-fno-omit-frame-pointer -fno-sanitize-recover=all";

/// Features that add options: to the compiler, and to a program's link.
const OPTIONS: [(&str, &[&str], &str); 10] = [
    ("asan", &["-fsanitize=address", SANITIZER, "-fno-common"], "-fsanitize=address"),
    ("lsan", &["-fsanitize=leak", SANITIZER], "-fsanitize=leak"),
    ("tsan", &["-fsanitize=thread", SANITIZER], "-fsanitize=thread"),
    ("ubsan", &["-fsanitize=undefined", SANITIZER], "-fsanitize=undefined"),
    ("coverage", &["--coverage"], "--coverage"),
    ("thin_lto", &["-flto=thin"], "-flto=thin"),
    ("dbg", &["-g"], ""),
    ("opt", &["-O2 -DNDEBUG"], ""),
    ("treat_warnings_as_errors", &["-Werror"], "-Wl,-fatal-warnings"),
    ("fully_static_link", &[], "-static"),
];

/// The options that the linker of macOS spells in its own way.
const LD64: [(&str, &str); 1] = [("-Wl,-fatal-warnings", "-Wl,-fatal_warnings")];

/// Features that are read elsewhere, or that do not change the result of a correct build.
const WITHOUT_OPTIONS: &str = "archive_param_file compiler_param_file external_include_paths \
    gcc_quoting_for_param_files header_modules layering_check linker_param_file module_maps \
    no_copts_tokenization parse_headers per_object_debug_info pic prefer_pic_for_opt_binaries \
    supports_pic supports_start_end_lib use_header_modules use_module_maps";

/// Features that Bazel or its default toolchain acts on, and we do not. Bazel passes over any feature
/// that its toolchain does not define, and so do we.
const UNTRANSLATED: &str = "autofdo cpp_modules cs_fdo_instrument cs_fdo_optimize \
    dynamic_linking_mode fdo_instrument fdo_optimize fdo_prefetch_hints generate_linkmap \
    legacy_whole_archive static_link_cpp_runtimes static_linking_mode system_include_paths";

/// Features of the default toolchain that are on, and whose options we cannot take away.
const NEEDED: &str = "default_compile_flags default_link_flags default_link_libs dbg opt \
    preprocessor_defines user_compile_flags user_link_flags";

fn has(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// Whether a feature changes what Bazel's default toolchain does.
pub(crate) fn has_effect(name: &str) -> bool {
    has(UNTRANSLATED, name) || OPTIONS.iter().any(|it| it.0 == name)
}

/// For each feature, the conditions under which it is requested and under which it is disabled.
pub(crate) struct Features(IndexMap<String, [Condition; 2]>);

impl Features {
    /// This is [`Cc::exports_all_symbols`](unbazel_ir::Cc::exports_all_symbols).
    pub(crate) fn exports_all_symbols(&self) -> Option<Condition> {
        let [on, off] =
            ["", "no_"].map(|it| self.is_on(&format!("{it}windows_export_all_symbols")));
        Some(on.and(&!off)).filter(|when| !when.is_never())
    }

    /// The features of the target being analysed. An untranslatable one makes the target a gap.
    pub(crate) fn of(cx: &mut Context) -> Analysis<Self> {
        let package = List::always(cx.package.features.iter().cloned());
        let features = Self::new(&global(&cx.expander.reader), &package, &cx.strings("features")?);
        for (name, [on, off]) in &features.0 {
            let settings = cx.analyzer.settings.clone();
            let by_default = !settings.cc_toolchains().when_any();
            let lost = match (has(UNTRANSLATED, name), has(NEEDED, name)) {
                // The rules of rules_cc read this feature themselves, and so do ours.
                _ if name == "system_include_paths" && cx.analyzer.loader.uses_rules_cc => continue,
                (true, _) => on.and(&by_default),
                (_, true) => off.and(&by_default),
                _ => Condition::never(),
            };
            let subject = || Subject::Option(format!("--features={name}"));
            if !lost.is_never() && !cx.analyzer.loader.mappings().is_chosen(&subject()) {
                let gap = Gap::new(subject(), "unbazel has no translation of this C++ feature");
                cx.fail(&lost, Failure::Blocked(vec![gap]))?;
            }
            let is_known = has(WITHOUT_OPTIONS, name) || OPTIONS.iter().any(|it| it.0 == name);
            let downloaded = settings.toolchains.get().and_then(|it| it.downloaded.first());
            if let Some(repo) = downloaded.filter(|_| !is_known && !on.and(&by_default).is_never())
            {
                let reason = format!("a toolchain of {repo} may give this C++ feature a meaning");
                cx.analyzer.loader.add_project_gap(Gap::new(subject(), reason));
            }
        }
        Ok(features)
    }

    /// The features of a target if neither it nor its package lists any.
    pub(crate) fn common(reader: &Reader) -> Self {
        Self::new(&global(reader), &List::new(), &List::new())
    }

    /// A rule overrides its package, which overrides `--features`. `--features=-x` overrides both.
    fn new(global: &List<String>, package: &List<String>, own: &List<String>) -> Self {
        let mut features = IndexMap::new();
        for word in global.values().chain(package.values()).chain(own.values()) {
            let name = word.trim_start_matches('-');
            let has = |list: &List<String>, sign: &str| {
                list.when_has(|it| it.strip_prefix(sign) == Some(name))
            };
            features.entry(name.to_owned()).or_insert_with(|| {
                let (mut on, mut off) = (has(global, ""), Condition::never());
                for list in [package, own] {
                    on = on.or(&has(list, "")).and(&!has(list, "-"));
                    off = off.and(&!has(list, "")).or(&has(list, "-"));
                }
                [on.and(&!has(global, "-")).simplified(), off.or(&has(global, "-")).simplified()]
            });
        }
        Self(features)
    }

    /// Adds a feature that Bazel itself turns on where `when` holds.
    pub fn with(mut self, name: &str, when: &Condition) -> Self {
        let states = [self.is_on(name).or(when), self.is_off(name)];
        self.0.insert(name.to_owned(), states);
        self
    }

    pub fn is_on(&self, name: &str) -> Condition {
        self.0.get(name).map_or_else(Condition::never, |[on, _]| on.clone())
    }

    pub fn is_off(&self, name: &str) -> Condition {
        self.0.get(name).map_or_else(Condition::never, |[_, off]| off.clone())
    }

    /// The default toolchain's compile and link options for these features, under `applies`.
    pub fn options(&self, applies: &Condition, is_program: bool) -> (List<String>, List<String>) {
        let (mut copts, mut linkopts) = (List::new(), List::new());
        for (name, compile, link) in OPTIONS {
            let Some([on, _]) = self.0.get(name) else { continue };
            // Bazel adds the options of this one to any toolchain.
            let when = if name == "fully_static_link" { on.clone() } else { on.and(applies) };
            let guarded = |word: &str| (when.clone(), word.to_owned());
            copts.extend(compile.iter().flat_map(|words| words.split(' ')).map(guarded));
            for word in link.split_whitespace().filter(|_| is_program) {
                let Some((_, of_ld64)) = LD64.iter().find(|(usual, _)| *usual == word) else {
                    linkopts.extend([guarded(word)]);
                    continue;
                };
                let is_macos = Condition::is(Setting::Os, "osx");
                linkopts.push(when.and(&!&is_macos), word.to_owned());
                linkopts.push(when.and(&is_macos), (*of_ld64).to_owned());
            }
        }
        (copts, linkopts)
    }
}

/// The values of `--features`. It is an option of the build if a named configuration sets it.
pub(crate) fn global(reader: &Reader) -> List<String> {
    let setting = Setting::option("features");
    if let Some(pinned) = reader.variant.get(&setting) {
        return List::always(pinned.items().iter().cloned());
    }
    let declared = reader.settings.get(&setting);
    let Some(declared) = declared.filter(|_| reader.settings.is_configured(&setting)) else {
        return reader.settings.baseline("features");
    };
    let named = List::always(declared.named.iter().flat_map(Value::items)).merged();
    let has = |name: &String| reader.test(&setting, Test::Has(name.clone()));
    named.values().map(|&name| (has(name), name.clone())).collect()
}
