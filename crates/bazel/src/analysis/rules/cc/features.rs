//! The `features` of C and C++ rules, as Bazel's default toolchain understands them.

use indexmap::IndexMap;
use unbazel_ir::{Condition, Diagnostic, Guarded, List, Setting, Test, Value};

use crate::analysis::context::Context;
use crate::analysis::node::Analysis;

const SANITIZER: &str = "-fno-omit-frame-pointer -fno-sanitize-recover=all";

/// Features that add options: to the compiler, and to a program's link.
const OPTIONS: [(&str, &[&str], &str); 9] = [
    ("asan", &["-fsanitize=address", SANITIZER, "-fno-common"], "-fsanitize=address"),
    ("tsan", &["-fsanitize=thread", SANITIZER], "-fsanitize=thread"),
    ("ubsan", &["-fsanitize=undefined", SANITIZER], "-fsanitize=undefined"),
    ("coverage", &["--coverage"], "--coverage"),
    ("thin_lto", &["-flto=thin"], "-flto=thin"),
    ("dbg", &["-g"], ""),
    ("opt", &["-O2 -DNDEBUG"], ""),
    ("treat_warnings_as_errors", &["-Werror"], "-Wl,-fatal-warnings"),
    ("fully_static_link", &[], "-static"),
];

/// Features that are read elsewhere, or that make no difference to what a correct build makes: they
/// check it, or choose between ways to the same program.
#[rustfmt::skip]
const WITHOUT_OPTIONS: &[&str] = &[
    "no_copts_tokenization", "archive_param_file", "compiler_param_file", "external_include_paths",
    "header_modules", "layering_check", "linker_param_file", "module_maps", "parse_headers",
    "per_object_debug_info", "pic", "prefer_pic_for_opt_binaries", "supports_pic",
    "supports_start_end_lib", "use_header_modules",
];

/// Where each feature is on, for one target.
pub(super) struct Features(IndexMap<String, Condition>);

impl Features {
    /// A rule overrides its package, and that `--features`. But `--features=-x` overrides both.
    pub fn of(cx: &mut Context) -> Analysis<Self> {
        let (global, own) = (global(cx), cx.strings("features")?);
        let package = List::always(cx.package.features.iter().cloned());
        let mut features = IndexMap::new();
        for word in global.values().chain(package.values()).chain(own.values()) {
            let name = word.trim_start_matches('-');
            if features.contains_key(name) {
                continue;
            }
            let has = |list: &List<String>, sign: &str| {
                let is_it = |word: &String| word.strip_prefix(sign) == Some(name);
                list.filter_map(|word| is_it(word).then_some(())).when_any()
            };
            let on = [&package, &own].into_iter().fold(has(&global, ""), |outer, list| {
                outer.or(&has(list, "")).and(&!has(list, "-"))
            });
            features.insert(name.to_owned(), on.and(&!has(&global, "-")).simplified());
            if !WITHOUT_OPTIONS.contains(&name) && !OPTIONS.iter().any(|known| known.0 == name) {
                cx.analyzer.workspace.warn(unknown(name));
            }
        }
        Ok(Self(features))
    }

    pub fn is_on(&self, name: &str) -> Condition {
        self.0.get(name).cloned().unwrap_or_else(Condition::never)
    }

    /// What they give the compiler, and the linker.
    pub fn options(&self, is_program: bool) -> (List<String>, List<String>) {
        let (mut copts, mut linkopts) = (List::new(), List::new());
        for (name, compile, link) in OPTIONS {
            let Some(when) = self.0.get(name) else { continue };
            let guarded = |word: &str| (when.clone(), word.to_owned());
            copts.extend(compile.iter().flat_map(|words| words.split(' ')).map(guarded));
            linkopts.extend(link.split_whitespace().filter(|_| is_program).map(guarded));
        }
        (copts, linkopts)
    }
}

/// The values of `--features`. It is an option of the build if a named configuration sets it.
fn global(cx: &Context) -> List<String> {
    let (reader, setting) = (&cx.expander.reader, Setting::option("features"));
    if let Some(pinned) = reader.variant.get(&setting) {
        return List::always(pinned.items().iter().cloned());
    }
    let declared = reader.settings.get(&setting);
    let Some(declared) = declared.filter(|_| reader.settings.is_configured(&setting)) else {
        return reader.settings.baseline("features");
    };
    let named = List::always(declared.named.iter().flat_map(Value::items)).merged();
    let guarded = |Guarded { value, .. }: Guarded<&String>| {
        (reader.test(&setting, Test::Has(value.clone())), value.clone())
    };
    named.into_iter().map(guarded).collect()
}

fn unknown(name: &str) -> Diagnostic {
    let message = format!("the C++ feature '{name}' has no effect on the converted build");
    let help = "if your toolchain gives it a meaning, pass the options that it stands for";
    Diagnostic::warning("unknown-feature", message).with_help(help.to_owned())
}
