//! Bazel's actions, from `aquery --output=jsonproto`, with paths respelled by [`Names`].

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use unbazel_ir::graph::pre_order;
use unbazel_ir::{Diagnostic, Label};

use crate::bazel::Bazel;
use crate::graph::{Configuration, Entry};
use crate::names::Names;

pub struct Action {
    pub owner: Label,
    pub configuration: String,
    pub mnemonic: String,
    /// The command line, with each `@FILE` replaced by the arguments in that param file.
    pub arguments: Vec<String>,
    pub has_param_file: bool,
    /// The outputs, with the primary one first.
    pub outputs: Vec<String>,
    /// The same, as Bazel's execution root has them.
    pub real_outputs: Vec<String>,
    /// The variables with a fixed value.
    pub environment: BTreeMap<String, String>,
    /// What Bazel itself writes to the file, if it runs no program.
    pub writes: Option<Writes>,
    inputs: Vec<u32>,
}

pub enum Writes {
    Text(String),
    /// The action's input, with each key replaced by its value in turn.
    Template(Vec<Entry>),
}

impl Action {
    pub fn output(&self) -> &str {
        self.outputs.first().map_or("", String::as_str)
    }
}

pub struct Actions {
    all: Vec<Action>,
    by_owner: HashMap<Label, Vec<usize>>,
    by_output: BTreeMap<String, usize>,
    artifacts: HashMap<u32, String>,
    depsets: HashMap<u32, Depset>,
}

impl Actions {
    pub fn ask(bazel: &Bazel, names: &mut Names, query: &str) -> Result<Self, Diagnostic> {
        let options =
            ["--output=jsonproto", "--include_param_files", "--include_file_write_contents"];
        let answer: Answer = bazel.parse("aquery", &bazel.ask("aquery", &options, query)?)?;
        let label = |target: &Target| Some((target.id, names.label(&target.label)?));
        let labels: HashMap<_, _> = answer.targets.iter().filter_map(label).collect();
        let configurations: HashMap<_, _> =
            answer.configuration.iter().map(|it| (it.id, it)).collect();
        let fragments: HashMap<_, _> = answer.path_fragments.iter().map(|it| (it.id, it)).collect();
        let path = |artifact: &Artifact| {
            let last = fragments.get(&artifact.path_fragment_id);
            let chain = std::iter::successors(last, |fragment| fragments.get(&fragment.parent_id));
            let mut segments: Vec<&str> =
                chain.take(fragments.len()).map(|it| &*it.label).collect();
            segments.reverse();
            (artifact.id, segments.join("/"))
        };
        let real: HashMap<u32, String> = answer.artifacts.iter().map(path).collect();
        let mut actions = Self {
            all: Vec::new(),
            by_owner: HashMap::new(),
            by_output: BTreeMap::new(),
            artifacts: real.iter().map(|(id, path)| (*id, names.text(path))).collect(),
            depsets: answer.dep_set_of_files.into_iter().map(|it| (it.id, it)).collect(),
        };
        for raw in answer.actions {
            let (Some(owner), Some(configuration)) =
                (labels.get(&raw.target_id), configurations.get(&raw.configuration_id))
            else {
                continue;
            };
            let others = raw.output_ids.iter().filter(|id| **id != raw.primary_output_id);
            let ids = [&raw.primary_output_id].into_iter().chain(others);
            actions.add(Action {
                owner: owner.clone(),
                configuration: configuration.mnemonic.clone(),
                arguments: raw.words().map(|word| names.text(word)).collect(),
                has_param_file: !raw.param_files.is_empty(),
                real_outputs: ids.clone().filter_map(|id| real.get(id).cloned()).collect(),
                environment: raw
                    .environment_variables
                    .iter()
                    .map(|it| (it.key.clone(), it.value.clone()))
                    .collect(),
                outputs: ids.filter_map(|id| actions.artifacts.get(id).cloned()).collect(),
                writes: match raw.mnemonic.as_str() {
                    "TemplateExpand" => Some(Writes::Template(raw.substitutions)),
                    _ => raw.file_contents.map(Writes::Text),
                },
                mnemonic: raw.mnemonic,
                inputs: raw.input_dep_set_ids,
            });
        }
        Ok(actions)
    }

    fn add(&mut self, action: Action) {
        let is_known = |known: &Action| known.outputs == action.outputs;
        let maker = self.maker(action.output());
        let repeats =
            maker.is_some_and(|_| self.of(&action.owner, &action.configuration).any(is_known));
        if !repeats {
            let index = self.all.len();
            self.by_owner.entry(action.owner.clone()).or_default().push(index);
            self.by_output.extend(action.outputs.iter().map(|output| (output.clone(), index)));
            self.all.push(action);
        }
    }

    pub fn of(&self, label: &Label, configuration: &str) -> impl Iterator<Item = &Action> {
        let indices = self.by_owner.get(label).into_iter().flatten();
        indices.map(|index| &self.all[*index]).filter(move |it| it.configuration == configuration)
    }

    /// Every file that some action reads or writes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.artifacts.values().map(String::as_str)
    }

    /// The action that makes a file, in some configuration.
    pub fn maker(&self, path: &str) -> Option<&Action> {
        self.by_output.get(path).map(|index| &self.all[*index])
    }

    /// Each generated file below a folder, by its path from there.
    pub fn below(&self, folder: &str) -> Vec<(&str, &Action)> {
        let prefix = format!("{folder}/");
        let entries = self.by_output.range(prefix.clone()..);
        entries
            .map_while(|(path, index)| Some((path.strip_prefix(&prefix)?, &self.all[*index])))
            .collect()
    }

    pub fn inputs(&self, action: &Action) -> Vec<&str> {
        let nested =
            |id| self.depsets.get(id).into_iter().flat_map(|it| &it.transitive_dep_set_ids).rev();
        let depsets = pre_order(action.inputs.iter().rev(), nested).into_iter();
        let ids =
            depsets.filter_map(|id| self.depsets.get(id)).flat_map(|it| &it.direct_artifact_ids);
        ids.filter_map(|id| self.artifacts.get(id)).map(String::as_str).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    actions: Vec<RawAction>,
    artifacts: Vec<Artifact>,
    configuration: Vec<Configuration>,
    dep_set_of_files: Vec<Depset>,
    path_fragments: Vec<Fragment>,
    targets: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawAction {
    target_id: u32,
    configuration_id: u32,
    mnemonic: String,
    arguments: Vec<String>,
    param_files: Vec<ParamFile>,
    environment_variables: Vec<Entry>,
    input_dep_set_ids: Vec<u32>,
    output_ids: Vec<u32>,
    primary_output_id: u32,
    file_contents: Option<String>,
    substitutions: Vec<Entry>,
}

impl RawAction {
    fn words(&self) -> impl Iterator<Item = &String> {
        self.arguments.iter().flat_map(|word| {
            let mut files = self.param_files.iter();
            let file = files.find(|file| word.strip_prefix('@') == Some(&file.exec_path));
            file.map_or(std::slice::from_ref(word), |file| &file.arguments)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParamFile {
    exec_path: String,
    arguments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Artifact {
    id: u32,
    path_fragment_id: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Depset {
    id: u32,
    direct_artifact_ids: Vec<u32>,
    transitive_dep_set_ids: Vec<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fragment {
    id: u32,
    label: String,
    parent_id: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    id: u32,
    label: String,
}
