//! The configurations of `.bazelrc` as CMake's presets.

use std::collections::BTreeMap;

use serde::Serialize;
use unbazel_ir::{NamedConfig, OutputFile, Ownership};

use crate::context::{Context, OWN_FOLDER};
use crate::output::Output;
use crate::settings;

/// The first version of CMake's format that has `include`.
const VERSION: u8 = 4;
const MAX_LINE: usize = 170;
/// The hidden preset that the others inherit. No `--config` can have this name unquoted.
const BASE: &str = "unbazel base";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Presets {
    version: u8,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    configure_presets: Vec<Configure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    build_presets: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    test_presets: Vec<Step>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Configure {
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    display_name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    inherits: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binary_dir: Option<&'static str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    cache_variables: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    environment: BTreeMap<String, String>,
}

/// A preset for building or testing.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    name: String,
    configure_preset: String,
}

/// The presets lie in a file of ours. `CMakePresets.json` only includes it, so people can have their own.
pub fn write(cx: &Context, output: &mut Output) {
    let mut presets: Vec<_> = cx.project.configs.iter().filter_map(|it| preset(cx, it)).collect();
    if presets.is_empty() {
        return;
    }
    if presets.iter().all(|preset| preset.name != "default") {
        presets.insert(0, shown("default", "Bazel without --config".to_owned()));
    }
    let step = |it: &Configure| Step { name: it.name.clone(), configure_preset: it.name.clone() };
    let steps: Vec<Step> = presets.iter().map(step).collect();
    let base = Configure {
        name: BASE.to_owned(),
        hidden: true,
        binary_dir: Some("${sourceDir}/cmake-build-${presetName}"),
        cache_variables: [("CMAKE_EXPORT_COMPILE_COMMANDS".into(), "ON".into())].into(),
        ..Configure::default()
    };
    presets.insert(0, base);
    let path = format!("{OWN_FOLDER}/presets.json");
    let ours = Presets {
        version: VERSION,
        configure_presets: presets,
        build_presets: steps.clone(),
        test_presets: if cx.plan.has_testing { steps } else { Vec::new() },
    };
    output.verbatim(&path, json(&ours).as_bytes());
    let top = format!("{{\n  \"version\": {VERSION},\n  \"include\": [\"{path}\"]\n}}\n");
    output.add("CMakePresets.json", OutputFile::new(top, Ownership::Offered));
}

fn json(presets: &Presets) -> String {
    let text = serde_json::to_string_pretty(presets);
    let text = text.expect("every key is a string");
    // A preset gets one line if that is not too long, so that the file reads as a table.
    let lines = Vec::from_iter(text.lines());
    let presets = lines.chunk_by(|_, next| next.starts_with("     ") || next.starts_with("    }"));
    let join = |lines: &[&str]| {
        let line = lines[1..].iter().fold(lines[0].to_owned(), |all, it| all + " " + it.trim());
        (if line.len() <= MAX_LINE { line } else { lines.join("\n") }) + "\n"
    };
    presets.map(join).collect()
}

fn shown(name: &str, display_name: String) -> Configure {
    Configure { name: name.to_owned(), display_name, inherits: Some(BASE), ..Configure::default() }
}

/// `None` if the configuration changes nothing in this build.
fn preset(cx: &Context, config: &NamedConfig) -> Option<Configure> {
    let literal = |(name, text): (String, String)| (name, text.replace('$', "${dollar}"));
    let mut preset = shown(&config.name, format!("Bazel's --config={}", config.name));
    for (setting, value) in &config.configuration {
        match settings::cache_variable(cx.project, cx.names, setting, value) {
            Ok(variable) => preset.cache_variables.extend(variable.map(literal)),
            Err(_) => preset.display_name.push_str(&format!(", without {setting}")),
        }
    }
    preset.display_name.extend(config.lost.iter().map(|option| format!(", without {option}")));
    preset.environment = config.environment.iter().cloned().map(literal).collect();
    let is_empty = preset.cache_variables.is_empty() && preset.environment.is_empty();
    (!is_empty && config.name != BASE && !config.name.is_empty()).then_some(preset)
}
