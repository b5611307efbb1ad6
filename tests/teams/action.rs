//! Runs the steps of `action.yml` as GitHub's runner does, apart from the one that caches a build.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::Value;

use super::upstream::{on_machine, python_tool};
use crate::support::{Fixture, Run};

pub struct Job {
    /// The step that failed, or else the last.
    pub last: Run,
    pub summary: String,
}

/// The values that expressions name. An expression is a name, or compares one with a string.
struct Context(BTreeMap<String, String>);

impl Context {
    fn value(&self, name: &str) -> &str {
        self.0.get(name.trim()).unwrap_or_else(|| panic!("the runner has no {name}"))
    }

    fn holds(&self, condition: &str) -> bool {
        let [name, operator, text] = Vec::from_iter(condition.split(' '))[..] else {
            panic!("{condition}")
        };
        (self.value(name) == text.trim_matches('\'')) == (operator == "==")
    }

    fn expand(&self, text: &Value) -> String {
        let mut parts = text.as_str().unwrap_or_default().split("${{");
        let first = parts.next().unwrap().to_owned();
        parts
            .map(|it| it.split_once("}}").unwrap())
            .fold(first, |all, (name, rest)| all + self.value(name) + rest)
    }
}

/// Runs the action that lies in `folder` on the checkout `fixture`. `given` has the inputs, and
/// those of GitHub's values that are not empty.
pub fn run(fixture: &Fixture, folder: &str, given: &[(&str, &str)]) -> Job {
    let (action, temp) = (fixture.path(folder), fixture.scratch().join("runner"));
    let to_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))";
    let mut python = Command::new(python_tool("python"));
    let json =
        Run::of(python.args(["-c", to_json]).arg(action.join("action.yml"))).success().stdout;
    let definition: Value = serde_json::from_str(&json).unwrap();

    let of_github =
        ["server_url", "action_repository", "action_ref", "event.pull_request.base.sha"];
    let mut context = Context(of_github.map(|it| (format!("github.{it}"), String::new())).into());
    context.0.extend(given.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    for (name, input) in definition["inputs"].as_object().unwrap() {
        let default = context.expand(&input["default"]);
        context.0.entry(format!("inputs.{name}")).or_insert(default);
    }
    let _ = fs::remove_dir_all(&temp);
    fixture.write("../runner/summary", "");

    let mut last = None;
    for step in definition["runs"]["steps"].as_array().unwrap() {
        if step["if"].as_str().is_some_and(|it| !context.holds(it)) || step["uses"].is_string() {
            continue;
        }
        fixture.write("../runner/output", "");
        let mut bash = on_machine(fixture, step["shell"].as_str().unwrap());
        bash.args([
            "--noprofile",
            "--norc",
            "-eo",
            "pipefail",
            "-c",
            &context.expand(&step["run"]),
        ]);
        bash.current_dir(fixture.path(&context.expand(&step["working-directory"])));
        bash.env("GITHUB_ACTION_PATH", &action).env("GITHUB_WORKSPACE", fixture.root());
        bash.env("GITHUB_OUTPUT", temp.join("output"))
            .env("GITHUB_STEP_SUMMARY", temp.join("summary"));
        let variables = step["env"].as_object().into_iter().flatten();
        bash.env("RUNNER_TEMP", &temp).envs(variables.map(|(name, it)| (name, context.expand(it))));
        if last.insert(fixture.run(&mut bash)).code != Some(0) {
            break;
        }
        for (name, value) in
            fixture.read("../runner/output").lines().filter_map(|it| it.split_once('='))
        {
            let id = step["id"].as_str().unwrap();
            context.0.insert(format!("steps.{id}.outputs.{name}"), value.to_owned());
        }
    }
    Job { last: last.unwrap(), summary: fixture.read("../runner/summary") }
}
