//! Compares the commands that the build ran with Bazel's: their scripts, their variables, the files
//! that they could see, and whether a change to an input would run them again.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::Utf8Path;
use unbazel_ir::{Action, Command, Environment};

use super::Built;
use crate::compare::Pair;
use crate::compare::environment::{Variables, genrule_command};
use crate::findings::{Findings, Kind};
use crate::names::BIN;
use crate::recorder::{Call, Tool};
use crate::toolchain::source_of;

type Bazels = crate::actions::Action;

impl<'a> Built<'a> {
    /// Each action of a target that Bazel has too.
    pub(super) fn actions(&self, pair: &Pair<'a>) -> Vec<(&'a Action, &'a Bazels)> {
        let all = self.all;
        if all.is_helper(pair.rule) || pair.rule.has_own_layout() {
            return Vec::new();
        }
        let both = |ours: &'a Action| {
            let output = all.names.path(&ours.outputs.first()?.location);
            let mut theirs = all.actions.of(pair.label, &pair.rule.configuration);
            Some((ours, theirs.find(|action| action.outputs.contains(&output))?))
        };
        all.chosen.items(&pair.target.actions).into_iter().filter_map(both).collect()
    }

    pub(super) fn commands(&self, findings: &mut Findings) {
        let all = self.all;
        let key = |script: &str| all.names.text(script.trim());
        let mut unclaimed: HashMap<String, &Call> =
            self.calls(Tool::Bash).map(|call| (key(&call.script), call)).collect();
        let script_of = |action: &Action| match &action.command {
            Command::Shell { script } if action.environment != Environment::Callers => {
                Some(key(&all
                    .chosen
                    .items(script)
                    .into_iter()
                    .map(|it| it.to_string())
                    .collect::<String>()))
            }
            _ => None,
        };
        let ours = all.chosen.project.targets().flat_map(|it| all.chosen.items(&it.actions));
        let claimed: HashMap<String, &Call> = ours
            .filter_map(script_of)
            .filter_map(|script| unclaimed.remove_entry(&script))
            .collect();

        for pair in &self.pairs {
            let needed = all.chosen.items(&pair.target.files);
            for (ours, theirs) in self.actions(pair) {
                let is_lacking = |name: &String| self.places.locate(name).is_empty();
                let outputs = ours.outputs.iter().filter(|file| needed.contains(file));
                if let Some(name) = outputs.map(|it| all.names.path(&it.location)).find(is_lacking)
                {
                    self.absent(pair, Kind::Files, format!("it does not make {name}"), findings);
                    continue;
                }
                let Some(script) = script_of(ours) else { continue };
                // A script that a person has changed is known by the file that it makes.
                let edited = || {
                    let alike = unclaimed.iter().filter(|(text, _)| text.contains(theirs.output()));
                    alike.min_by_key(|(text, _)| *text).map(|(_, call)| call)
                };
                let Some(call) = claimed.get(&script).or_else(edited) else { continue };
                findings.compared.commands += 1;
                let what = |part: &str| format!("{part} that makes {}", theirs.output());
                let ran = key(&call.script);
                if let Some(command) = genrule_command(theirs).filter(|_| ran != script)
                    && !ran.ends_with(command.trim())
                {
                    let sides = [vec![command.to_owned()], vec![ran.clone()]];
                    findings.sequence(pair.label, Kind::Command, &what("the command"), sides);
                }
                let mut expected = Variables::from(theirs);
                expected.inherited = all.command_variables(ours).inherited;
                // A script may set the variables of its action itself.
                expected.fixed.retain(|name, _| {
                    call.environment.contains_key(name) || !ran.contains(&format!("{name}="))
                });
                let sides = expected.against(&call.environment, &[], all.names);
                findings.set(
                    pair.label,
                    Kind::Environment,
                    &what("the variables of the command"),
                    sides,
                );
                let sides = [Vec::new(), self.undeclared(ours, theirs, call)];
                findings.set(
                    pair.label,
                    Kind::Command,
                    &what("the files around the command"),
                    sides,
                );
            }
        }
    }

    /// The files in a command's folder that Bazel's sandbox would not have.
    fn undeclared(&self, ours: &Action, theirs: &Bazels, call: &Call) -> Vec<String> {
        let all = self.all;
        let mut inputs: HashSet<String> =
            all.actions.inputs(theirs).into_iter().map(str::to_owned).collect();
        inputs.extend(all.chosen.items(&ours.inputs).iter().map(|it| all.names.path(&it.location)));
        let is_declared = |file: &String| {
            let is_input =
                |path: &Utf8Path| inputs.contains(path.as_str().trim_end_matches(".runfiles"));
            Utf8Path::new(file).ancestors().any(is_input)
        };
        let files = call.files.iter().map(|file| all.names.text(file));
        files.filter(|file| !is_declared(file)).take(10).collect()
    }

    /// Checks that the build tool watches the sources that commands and assemblers read, and response files.
    /// It learns of headers from the compiler, which has not run.
    pub(super) fn rebuilds(&self, findings: &mut Findings) {
        let Some(watched) =
            self.observed.watched.as_ref().filter(|_| self.observed.failure.is_none())
        else {
            return;
        };
        let watched: HashSet<_> =
            watched.iter().filter_map(|it| it.canonicalize_utf8().ok()).collect();
        let is_overlooked = |name: &String| {
            let real = self.places.locate(name).pop().and_then(|it| it.canonicalize_utf8().ok());
            let real = real.filter(|path| !name.starts_with(BIN) && !self.places.is_scratch(path));
            real.is_some_and(|path| {
                path.is_file() && !path.ancestors().any(|it| watched.contains(it))
            })
        };
        for pair in self.pairs.iter().filter(|pair| self.by_default.contains(&pair.target.id)) {
            let mut read = BTreeSet::new();
            for (_, theirs) in self.actions(pair) {
                if !self.places.locate(theirs.output()).is_empty() {
                    read.extend(self.all.actions.inputs(theirs).into_iter().map(str::to_owned));
                }
            }
            for action in self.all.actions_of(pair, "CppCompile") {
                let responses = action.arguments.iter().filter_map(|word| word.strip_prefix('@'));
                read.extend(responses.map(str::to_owned));
                read.extend(
                    source_of(self.all.actions, action)
                        .into_iter()
                        .flat_map(|it| self.assembled(it)),
                );
            }
            let overlooked: Vec<String> = read.into_iter().filter(is_overlooked).collect();
            if !overlooked.is_empty() && !self.needs_installed(pair.target) {
                let what = "the inputs whose change rebuilds it";
                findings.set(pair.label, Kind::Rebuild, what, [overlooked, Vec::new()]);
            }
        }
    }
}
