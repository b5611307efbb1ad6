//! Compares what both builds have really made: test results, generated files and programs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use camino::Utf8Path;

use super::tests::test_name;
use super::{Built, EVERY_TARGET};
use crate::actions::{Action, Writes};
use crate::bazel_run::BazelRun;
use crate::compare::results::shard_count;
use crate::findings::{Findings, Kind};

/// The symbols that one linker defines and another does not, without their leading underscores.
const LINKERS_OWN: [&str; 11] = [
    "end",
    "edata",
    "etext",
    "bss_start",
    "init",
    "fini",
    "data_start",
    "dso_handle",
    "TMC_END__",
    "executable_start",
    "IO_stdin_used",
];

/// A line of a file is shown up to this many characters.
const MAX_CHARACTERS: usize = 120;

/// The bytes of a file, or of each file below a folder, by the path from there.
type Contents = BTreeMap<String, Vec<u8>>;

fn contents(path: &Utf8Path) -> Contents {
    let entries = walkdir::WalkDir::new(path).follow_links(true).into_iter().flatten();
    let read = |file: &std::path::Path| {
        Some((file.strip_prefix(path).ok()?.to_string_lossy().into_owned(), fs::read(file).ok()?))
    };
    entries.filter_map(|entry| read(entry.path())).collect()
}

/// The first line in which two files or folders differ, as each has it.
fn first_difference(sides: [&Contents; 2]) -> [Vec<String>; 2] {
    let mut names = sides.iter().flat_map(|side| side.keys());
    let Some(name) = names.find(|name| sides[0].get(*name) != sides[1].get(*name)) else {
        return Default::default();
    };
    let lines = sides.map(|side| {
        Vec::from_iter(
            side.get(name).into_iter().flat_map(|it| it.split_inclusive(|byte| *byte == b'\n')),
        )
    });
    let at = lines[0].iter().zip(&lines[1]).take_while(|(a, b)| a == b).count();
    let common = match [lines[0].get(at), lines[1].get(at)] {
        [Some(a), Some(b)] => a.iter().zip(*b).take_while(|(a, b)| a == b).count(),
        _ => 0,
    };
    let start = common.saturating_sub(MAX_CHARACTERS / 2);
    [0, 1].map(|side| {
        let shown = lines[side].get(at).map(|line| line[start..].escape_ascii().to_string());
        let text: String = shown
            .unwrap_or_else(|| "(the end)".to_owned())
            .chars()
            .take(MAX_CHARACTERS * 2)
            .collect();
        let place = format!("{name} line {}: {text}", at + 1);
        Vec::from_iter(sides[side].contains_key(name).then(|| place.trim_start().to_owned()))
    })
}

/// The symbols that a program defines, each with whether it is strong and global.
fn symbols(program: &Utf8Path) -> Option<BTreeMap<String, bool>> {
    let output = Command::new("nm").arg("-P").arg(program).output().ok()?;
    let symbol = |line: &str| {
        let (name, rest) = line.split_once(' ')?;
        let is_linkers = LINKERS_OWN.contains(&name.trim_start_matches('_'))
            || name.starts_with("__start_")
            || name.starts_with("__stop_");
        // A name with a version is a copy of a shared library's variable.
        let is_defined = !rest.starts_with(['U', 'w', 'v']) && !name.contains('@') && !is_linkers;
        is_defined.then(|| (name.to_owned(), rest.starts_with(['T', 'D', 'B', 'R', 'S'])))
    };
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).lines().filter_map(symbol).collect())
}

impl Built<'_> {
    pub(super) fn outcomes(&self, bazel: &BazelRun, findings: &mut Findings) {
        self.results(bazel, findings);

        for (label, action, ours) in self.programs.borrow().iter() {
            let theirs = bazel.execution_root.join(&action.real_outputs[0]);
            let (Some(theirs), Some(ours)) = (symbols(&theirs), symbols(ours)) else {
                findings.skip(
                    label,
                    "converted",
                    "a build did not make the program, or nm cannot read it",
                );
                continue;
            };
            findings.compared.programs += 1;
            // Linkers differ in which symbols they make local, so any kind counts as present.
            let alone = |one: &BTreeMap<String, bool>, other: &BTreeMap<String, bool>| {
                let strong = one.iter().filter(|(_, is_strong)| **is_strong).map(|(name, _)| name);
                strong.filter(|name| !other.contains_key(*name)).cloned().collect()
            };
            let sides = [alone(&theirs, &ours), alone(&ours, &theirs)];
            findings.set(label, Kind::Symbols, "the symbols that it defines", sides);
        }
    }

    fn results(&self, bazel: &BazelRun, findings: &mut Findings) {
        let Some(results) = &self.observed.results else { return };
        let word = |result: Option<&bool>| match result {
            Some(true) => "passes",
            Some(false) => "fails",
            None => "does not run",
        };
        for pair in self.pairs.iter().filter(|pair| self.is_labelled_test(pair)) {
            let Some(run) = self.all.actions_of(pair, "TestRunner").into_iter().next() else {
                continue;
            };
            let shards = shard_count(run);
            for shard in 1..=shards {
                let name = test_name(pair.label, shard, shards);
                let sides = [bazel.results.get(&(pair.label.clone(), shard)), results.get(&name)];
                let was_requested = pair.target.by_default && self.all.is_named(pair.label);
                match sides {
                    [None, None] => {}
                    [None, _] | [_, None] if !was_requested => {}
                    [Some(_), None] => {
                        self.absent(pair, Kind::Result, format!("{name} does not run"), findings)
                    }
                    // CTest counts a test that does not build as failed, and Bazel has no result.
                    [None, Some(false)] if !bazel.is_built => {}
                    _ => {
                        findings.compared.results += 1;
                        let sides = sides.map(|result| vec![word(result).to_owned()]);
                        findings.sequence(
                            pair.label,
                            Kind::Result,
                            &format!("the result of {name}"),
                            sides,
                        );
                    }
                }
            }
        }
        // Cargo's Rust tests have no labels, so they are compared as one.
        let has_named_failure = results.values().any(|has_passed| !has_passed);
        if let Some(output) = self.observed.test_failure.as_ref().filter(|_| !has_named_failure)
            && bazel.results.values().all(|has_passed| *has_passed)
        {
            let message =
                format!("its tests fail, and Bazel's pass:\n{}", self.places.shown(output));
            findings.differ(EVERY_TARGET, Kind::Result, message);
        }
    }

    /// What Bazel would write for `ctx.actions.write` or `expand_template`. Versions of `aquery`
    /// spell other text than ASCII in different ways, so only a real build tells that.
    fn foretold(&self, action: &Action) -> Option<Contents> {
        let text = match action.writes.as_ref()? {
            Writes::Text(text) => Some(text.clone()).filter(|text| text.is_ascii())?,
            Writes::Template(substitutions) => {
                let template = self.places.read(self.all.actions.inputs(action).first()?)?;
                substitutions.iter().try_fold(String::from_utf8(template).ok()?, |text, it| {
                    let is_plain = it.key.is_ascii() && it.value.is_ascii() && !it.key.is_empty();
                    is_plain.then(|| text.replace(&it.key, &it.value))
                })?
            }
        };
        Some(Contents::from([(String::new(), text.into_bytes())]))
    }

    /// Without Bazel's own build, this compares only the files that no command makes.
    pub(super) fn generated_files(&self, bazel: Option<&BazelRun>, findings: &mut Findings) {
        // The name of a configuration's folder differs even between two versions of Bazel.
        let respelled = |mut contents: Contents| {
            for bytes in contents.values_mut() {
                if let Ok(text) = str::from_utf8(bytes) {
                    *bytes = self.all.names.text(text).into_bytes();
                }
            }
            contents
        };
        let mut seen = BTreeSet::new();
        for pair in &self.pairs {
            let actions = self.actions(pair).into_iter().map(|(_, theirs)| theirs);
            // A link to a program has that program's bytes, which no two builds share.
            let actions = actions.filter(|it| !it.mnemonic.contains("Symlink"));
            let outputs = actions.flat_map(|action| {
                action.outputs.iter().zip(&action.real_outputs).map(move |it| (action, it))
            });
            for (action, (name, real)) in outputs {
                let made = bazel.map(|it| it.execution_root.join(real)).filter(|it| it.exists());
                let Some(theirs) = made.map(|it| contents(&it)).or_else(|| self.foretold(action))
                else {
                    continue;
                };
                let copies = self.places.locate(name).into_iter().filter(|it| !it.is_symlink());
                let copies: Vec<Contents> = copies.map(|it| respelled(contents(&it))).collect();
                if copies.is_empty() || !seen.insert(real) {
                    continue;
                }
                findings.compared.files += 1;
                let theirs = respelled(theirs);
                if !copies.contains(&theirs) {
                    let sides = first_difference([&theirs, &copies[0]]);
                    findings.sequence(
                        pair.label,
                        Kind::Bytes,
                        &format!("the bytes of {name}"),
                        sides,
                    );
                }
            }
        }
    }
}
