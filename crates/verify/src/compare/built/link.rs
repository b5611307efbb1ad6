//! Compares each link that the build ran with Bazel's.
//!
//! The two builds name and group their objects differently, so each object, archive and shared
//! library is traced back to the sources that it was compiled from.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use unbazel_ir::{Kind as TargetKind, Label};

use super::link_line::{LinkLine, State};
use super::{Built, Lists};
use crate::actions::Action;
use crate::arguments::is_inert;
use crate::compare::Pair;
use crate::findings::{Findings, Kind};
use crate::names::BIN;
use crate::recorder::{Call, Tool, with_response_files};
use crate::toolchain::{Link, source_of};

/// The starts of the options that find the build's own libraries, and of the compiler's options
/// that CMake repeats where they do nothing.
const PLUMBING: &str = "-Wl,-rpath -Wl,-soname, -Wl,-dependency-file, -O -g -D -U -std= \
    -fstack-protector -fno-omit-frame-pointer";

/// How the linker takes the code of an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    /// All of it, as for an object.
    Whole,
    /// What resolves a symbol, as for an archive.
    OnDemand,
    Shared,
}

/// A source whose object is linked, a ready-made file, or a `-l` option.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Input {
    name: String,
    mode: Mode,
    state: State,
}

impl Input {
    /// An object has the mode of the archive or shared library that it is `within`.
    fn new(name: String, state: State, within: Option<Mode>) -> Self {
        Self { mode: within.unwrap_or_else(|| mode_of(&name, state)), name, state }
    }

    fn is_searched(&self) -> bool {
        self.name.starts_with("-l")
    }

    fn describe(&self, name: &str) -> String {
        let is_shared = self.mode == Mode::Shared;
        let marks = [
            (self.mode == Mode::Whole, "whole"),
            (is_shared, "shared"),
            (self.state.is_static && self.is_searched(), "static"),
            (self.state.as_needed && (is_shared || self.is_searched()), "as needed"),
            (self.state.in_group && self.mode == Mode::OnDemand, "grouped"),
        ];
        match marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark).join(", ") {
            marks if marks.is_empty() => name.to_owned(),
            marks => format!("{name} ({marks})"),
        }
    }
}

fn mode_of(file: &str, state: State) -> Mode {
    match Utf8Path::new(file).extension() {
        Some("o" | "obj") if !state.in_library => Mode::Whole,
        Some("so" | "ifso" | "dylib") => Mode::Shared,
        _ if file.contains(".so.") => Mode::Shared,
        _ if state.whole_archive => Mode::Whole,
        _ => Mode::OnDemand,
    }
}

/// One of Bazel's links.
struct Expected<'a> {
    inputs: Vec<Input>,
    options: Vec<String>,
    /// The libraries that each source is linked for, in order.
    owners: HashMap<String, Vec<&'a Label>>,
    /// The libraries and options of Bazel's toolchain and of mapped libraries.
    foreign: HashSet<String>,
}

/// The calls that made each file, by its real path.
type Makers<'a> = HashMap<Utf8PathBuf, Vec<&'a Call>>;

impl<'a> Built<'a> {
    fn output_of(&self, call: &Call) -> Option<Utf8PathBuf> {
        Some(self.places.follow(&call.folder().join(call.output()?)))
    }

    /// The links of the build, by the last part of the path of their output.
    pub(super) fn link_calls(&self) -> HashMap<&'a str, Vec<(Utf8PathBuf, &'a Call)>> {
        let entry = |call: &'a Call| {
            Some((Utf8Path::new(call.output()?).file_name()?, (self.output_of(call)?, call)))
        };
        let links = self.calls(Tool::Compiler).filter(|call| call.source().is_none());
        links.filter_map(entry).into_group_map()
    }

    pub(super) fn links(&'a self, findings: &mut Findings) {
        let calls = self.calls(Tool::Compiler).chain(self.calls(Tool::Archiver));
        let makers: Makers =
            calls.filter_map(|it| Some((self.output_of(it)?, it))).into_group_map();
        let links = self.link_calls();
        let mut all = Vec::new();
        for pair in &self.pairs {
            let Some(action) = self.all.link_action(pair) else { continue };
            let Some(expected) = self.expected(pair, action) else { continue };
            let output = action.output();
            let name = Utf8Path::new(output).file_name().unwrap_or(output);
            let mut candidates: Vec<_> = links.get(name).into_iter().flatten().collect();
            if candidates.iter().any(|(path, _)| self.places.name(path) == output) {
                candidates.retain(|(path, _)| self.places.name(path) == output);
            }
            let compared = candidates
                .into_iter()
                .map(|(path, call)| (self.link_lists(pair, &expected, call, &makers), path));
            match compared.min_by_key(|(lists, _)| Lists::distance(lists)) {
                Some((lists, path))
                    if self.by_default.contains(&pair.target.id)
                        || self.places.name(path) == output && Lists::distance(&lists) == 0 =>
                {
                    findings.compared.links += 1;
                    self.programs.borrow_mut().push((pair.label, action, path.clone()));
                    all.push((pair.label, self.installed(&self.linked(pair.target)), lists));
                }
                _ => self.absent(pair, Kind::Files, format!("it does not link {output}"), findings),
            }
        }
        self.report(all, findings);
    }

    fn expected(&self, pair: &Pair<'a>, action: &'a Action) -> Option<Expected<'a>> {
        let all = self.all;
        let TargetKind::CcBinary(binary) = &pair.target.kind else { return None };
        let link = Link::of(binary.linkshared, all.chosen.holds(&binary.linkstatic));
        // What a feature such as `asan` adds to the link, the build must add too.
        let frame = all.toolchain.link(&[], link)?;
        let supplies = all.supplies(&self.linked(pair.target));
        let supplied = supplies.iter().flat_map(|it| &it.linkopts).map(|it| all.names.text(it));
        let foreign = [frame.before, frame.after, supplied.collect()].concat();
        let LinkLine { inputs, options } = LinkLine::parse(&foreign);
        let foreign = inputs.into_iter().map(|(name, _)| name).chain(options).collect();

        let read = |name: &str| String::from_utf8(self.places.read(name)?).ok();
        let words = with_response_files(action.arguments.get(1..)?, &read);
        let line = LinkLine::parse(&words.iter().map(|it| all.names.text(it)).collect_vec());
        let mut expected =
            Expected { inputs: Vec::new(), options: line.options, owners: HashMap::new(), foreign };
        expected.options.retain(|option| !option.contains("_solib_"));
        let mapped: HashSet<&Label> = supplies.iter().flat_map(|it| &it.owners).collect();
        let files = all.inputs_by_word(action);
        for (word, state) in line.inputs {
            let file = files.get(&word).unwrap_or(&word);
            self.trace_bazels(file, state, None, &mapped, &mut expected);
        }
        Some(expected)
    }

    fn trace_bazels(
        &self,
        file: &str,
        state: State,
        within: Option<Mode>,
        mapped: &HashSet<&Label>,
        expected: &mut Expected<'a>,
    ) {
        let all = self.all;
        let mode = within.or(Some(mode_of(file, state)));
        let is_mapped = |label: &Label| mapped.contains(label) || all.conversion.is_replaced(label);
        match all.actions.maker(file) {
            Some(maker) if is_mapped(&maker.owner) => {}
            Some(maker) if maker.mnemonic.contains("Compile") => {
                // The sources of a folder are not known until it is made.
                let Some(source) = source_of(all.actions, maker) else { return };
                let source = self.origin(source);
                expected.owners.entry(source.clone()).or_default().push(&maker.owner);
                expected.inputs.push(Input::new(source, state, mode));
            }
            Some(maker) if all.is_part(maker) => {
                let inputs: HashSet<&str> = all.actions.inputs(maker).into_iter().collect();
                let is_object =
                    |word: &&String| word.ends_with(".o") && inputs.contains(word.as_str());
                for object in maker.arguments.iter().filter(is_object) {
                    self.trace_bazels(object, state, mode, mapped, expected);
                }
            }
            None if !file.starts_with('-') && !all.is_converted_file(file) => {}
            // The aquery leaves out the libraries that Bazel adds by itself, such as its `malloc`.
            None if file.starts_with(BIN) => {}
            _ => expected.inputs.push(Input::new(self.origin(file), state, mode)),
        }
    }

    fn trace_ours(
        &self,
        path: &Utf8Path,
        state: State,
        within: Option<Mode>,
        makers: &Makers,
    ) -> Vec<Input> {
        let path = self.places.follow(path);
        let mode = within.or(Some(mode_of(path.as_str(), state)));
        let name = self.origin(&self.places.name(&path));
        let maker = self.all.actions.maker(&name);
        let is_program = maker.is_some_and(|it| it.mnemonic == "CppLink" && !self.all.is_part(it));
        let Some(calls) = makers.get(&path).filter(|_| !is_program) else {
            return vec![Input::new(name, state, mode)];
        };
        let mut inputs = Vec::new();
        for call in calls {
            if let Some(source) = self.source_name(call) {
                // A build has some sources of its own, such as an empty one for an empty library.
                let is_builds =
                    !self.places.is_known(&source) && self.places.locate(&source).is_empty();
                inputs.extend((!is_builds).then(|| Input::new(source, state, mode)));
                continue;
            }
            let words = LinkLine::parse(&call.arguments).inputs.into_iter().map(|(word, _)| word);
            let is_other = |word: &String| self.places.follow(&call.folder().join(word)) != path;
            for object in words.filter(|word| word.ends_with(".o")).filter(is_other) {
                inputs.extend(self.trace_ours(&call.folder().join(object), state, mode, makers));
            }
        }
        inputs
    }

    fn link_lists(
        &self,
        pair: &Pair<'a>,
        expected: &Expected,
        call: &Call,
        makers: &Makers,
    ) -> Vec<Lists> {
        let line = LinkLine::parse(&call.arguments);
        let mut ours = Vec::new();
        // To name an archive again changes nothing in a link that works without it.
        let mut seen = HashSet::new();
        for (word, state) in line.inputs {
            if word.starts_with("-l") {
                ours.push(Input::new(word, state, None));
            } else if seen.insert((word.clone(), state)) {
                ours.extend(self.trace_ours(&call.folder().join(word), state, None, makers));
            }
        }
        let kept = |inputs: &[Input]| -> Vec<Input> {
            inputs.iter().filter(|it| !expected.foreign.contains(&it.name)).cloned().collect()
        };
        let sides = [kept(&expected.inputs), kept(&ours)];
        let by_library = |inputs: &Vec<Input>| -> Vec<String> {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            let mut names = Vec::new();
            for input in inputs {
                let count = counts.entry(&input.name).and_modify(|it| *it += 1).or_default();
                let owners = expected.owners.get(&input.name);
                let owner = owners.and_then(|all| all.get(*count).or(all.last()));
                names.push(input.describe(&owner.map_or(input.name.clone(), |it| it.to_string())));
            }
            names.into_iter().dedup().collect()
        };
        let by_source =
            |inputs: &Vec<Input>| inputs.iter().map(|it| it.describe(&it.name)).collect();
        let is_built = |name: &String| !name.starts_with(['-', '/']);
        let mut inputs = sides.each_ref().map(by_library);
        let mut libraries =
            inputs.clone().map(|side| side.into_iter().filter(is_built).collect_vec());
        // The conversion has its own order for the shared libraries of `dynamic_deps`.
        if !pair.rule.labels("dynamic_deps").is_empty() {
            inputs.iter_mut().chain(&mut libraries).for_each(|side| side.sort());
        } else if inputs[0] == inputs[1] {
            inputs = sides.each_ref().map(by_source);
        }
        let (kind, what, sides) = match libraries[0] == libraries[1] {
            true => (Kind::LinkOptions, "the inputs of its link", inputs),
            false => (Kind::LinkOrder, "the libraries that it links", libraries),
        };
        let options = self.link_options(expected, &line.options, call);
        vec![Lists { kind, what: what.to_owned(), sides }, options]
    }

    fn link_options(&self, expected: &Expected, ours: &[String], call: &Call) -> Lists {
        let theirs: BTreeSet<&String> = expected.options.iter().collect();
        let is_plumbing = |option: &str| {
            PLUMBING.split(' ').any(|start| option.starts_with(start))
                || option.starts_with("-W") && !option.starts_with("-Wl,")
        };
        let respelled = ours.iter().map(|option| self.places.option(call.folder(), option));
        let ours = respelled.filter(|option| theirs.contains(option) || !is_plumbing(option));
        let sides = [expected.options.clone(), ours.collect()].map(|side| {
            let kept =
                side.into_iter().filter(|it| !expected.foreign.contains(it) && !is_inert(it));
            // Of two equal options, only the later can matter.
            kept.rev().unique().collect_vec().into_iter().rev().collect()
        });
        Lists { kind: Kind::LinkOptions, what: "the options of its link".to_owned(), sides }
    }
}
