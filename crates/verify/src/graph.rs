//! Bazel's configured targets, from `cquery --output=jsonproto`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use unbazel_ir::{Diagnostic, Label};

use crate::bazel::Bazel;
use crate::names::Names;

const ATTRIBUTES: &str = "--proto:output_rule_attrs=actual,alwayslink,deps,dynamic_deps,env,features,\
flaky,implementation_deps,link_extra_lib,linkshared,linkstatic,malloc,roots,size,tags,timeout,toolchains";

/// A rule in one configuration, with each `select()` resolved.
pub struct Rule {
    pub kind: String,
    /// The configuration's folder in `bazel-out`.
    pub configuration: String,
    /// Every target that it names.
    pub edges: Vec<Label>,
    /// The calls that made it, each as `FILE:LINE:COLUMN: FUNCTION`, outermost first.
    pub calls: Vec<String>,
    texts: HashMap<String, Vec<String>>,
    labels: HashMap<String, Vec<Label>>,
}

/// The start of the name of each rule whose generated files every build system lays out differently.
const OWN_LAYOUT: [&str; 4] = ["cc_library", "cc_import", "py_", "rust_"];

// Bazel tells nothing about a rule class but its name, so these tests have to go by that.
impl Rule {
    pub fn is_cc(&self) -> bool {
        self.kind.starts_with("cc_")
    }

    pub fn is_alias(&self) -> bool {
        self.kind == "alias"
    }

    pub fn has_own_layout(&self) -> bool {
        OWN_LAYOUT.iter().any(|start| self.kind.starts_with(start))
    }

    pub fn texts(&self, attribute: &str) -> &[String] {
        self.texts.get(attribute).map_or(&[], Vec::as_slice)
    }

    pub fn labels(&self, attribute: &str) -> &[Label] {
        self.labels.get(attribute).map_or(&[], Vec::as_slice)
    }

    pub fn is_true(&self, attribute: &str) -> bool {
        self.texts(attribute) == ["true"]
    }
}

#[derive(Default)]
pub struct Graph {
    /// Each rule in each of its configurations, other than those of tools.
    pub rules: BTreeMap<Label, Vec<Rule>>,
    /// The rules that are built to run during the build.
    pub tools: BTreeSet<Label>,
}

impl Graph {
    /// `None` if Bazel gives no answer, as when a package of the query does not load.
    pub fn ask(bazel: &Bazel, names: &mut Names, query: &str) -> Result<Option<Self>, Diagnostic> {
        let options = ["--output=jsonproto", "--proto:instantiation_stack", ATTRIBUTES];
        let json = bazel.ask("cquery", &options, query)?;
        if json.trim().is_empty() {
            return Ok(None);
        }
        let answer: Answer = bazel.parse("cquery", &json)?;
        let configurations: HashMap<_, _> =
            answer.configurations.iter().map(|it| (it.id, it)).collect();
        let mut graph = Self::default();
        for result in answer.results {
            let Some(rule) = result.target.rule else { continue };
            let Some(label) = names.label(&rule.name) else { continue };
            let Some(configuration) = configurations.get(&result.configuration_id) else {
                continue;
            };
            if configuration.is_tool {
                graph.tools.insert(label);
                continue;
            }
            // Bazel also analyses a rule with the test options trimmed, in the same output folder.
            let known = graph.rules.entry(label).or_default();
            if known.iter().all(|other| other.configuration != configuration.mnemonic) {
                known.push(rule.read(names, &configuration.mnemonic));
            }
        }
        Ok(Some(graph))
    }

    /// The end of a chain of aliases.
    pub fn actual<'a>(&'a self, label: &'a Label) -> &'a Label {
        let next =
            |label: &&Label| self.rule(label).filter(|it| it.is_alias())?.labels("actual").first();
        let chain = std::iter::successors(Some(label), next).take(self.rules.len() + 1);
        chain.last().unwrap_or(label)
    }

    /// The rule in the first of its configurations.
    pub fn rule(&self, label: &Label) -> Option<&Rule> {
        self.rules.get(label)?.first()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    results: Vec<Configured>,
    configurations: Vec<Configuration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    pub id: u32,
    pub mnemonic: String,
    pub is_tool: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configured {
    target: Target,
    configuration_id: u32,
}

#[derive(Default, Deserialize)]
struct Target {
    rule: Option<RawRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawRule {
    name: String,
    rule_class: String,
    attribute: Vec<Attribute>,
    rule_input: Vec<String>,
    instantiation_stack: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attribute {
    name: String,
    r#type: String,
    string_value: Option<String>,
    string_list_value: Vec<String>,
    string_dict_value: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub key: String,
    pub value: String,
}

impl RawRule {
    fn read(self, names: &mut Names, configuration: &str) -> Rule {
        let mut parse =
            |texts: &[String]| texts.iter().filter_map(|text| names.label(text)).collect();
        let (mut texts, mut labels) = (HashMap::new(), HashMap::new());
        for mut attribute in self.attribute {
            attribute.string_list_value.extend(attribute.string_value);
            let entries = attribute.string_dict_value.iter();
            attribute
                .string_list_value
                .extend(entries.map(|it| format!("{}={}", it.key, it.value)));
            if attribute.r#type.starts_with("LABEL") {
                labels.insert(attribute.name, parse(&attribute.string_list_value));
            } else {
                texts.insert(attribute.name, attribute.string_list_value);
            }
        }
        Rule {
            kind: self.rule_class,
            configuration: configuration.to_owned(),
            edges: parse(&self.rule_input),
            calls: self.instantiation_stack,
            texts,
            labels,
        }
    }
}
