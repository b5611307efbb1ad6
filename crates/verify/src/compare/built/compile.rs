//! Compares each compilation that the build ran with Bazel's.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Built, EVERY_TARGET, Lists};
use crate::actions::Action;
use crate::arguments::{Argument, effective_macros, effective_options, family, parse, without};
use crate::compare::Pair;
use crate::findings::{Findings, Kind};
use crate::recorder::{Call, Tool, files_below, with_response_files};
use crate::toolchain::{compile_arguments, source_of};

/// One of Bazel's compilations.
pub(super) struct Compilation<'a> {
    pub pair: &'a Pair<'a>,
    pub source: &'a str,
    pub arguments: Vec<Argument>,
    /// The macros and options of Bazel's toolchain.
    toolchains: Vec<String>,
    /// The macros of mapped libraries, which the installed ones need not share.
    supplied: Vec<String>,
}

impl<'a> Built<'a> {
    pub(super) fn compilations(&'a self, findings: &mut Findings) {
        let name = |call: &'a Call| Some((self.source_name(call)?, call));
        let calls = self.calls(Tool::Compiler).filter_map(name).into_group_map();
        let mut by_source: BTreeMap<&str, Vec<Compilation>> = BTreeMap::new();
        for compilation in self.pairs.iter().flat_map(|pair| self.bazels_compilations(pair)) {
            by_source.entry(compilation.source).or_default().push(compilation);
        }
        let (mut all, mut lacking) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (source, compilations) in &by_source {
            let calls = calls.get(&self.origin(source)).map_or(&[][..], Vec::as_slice);
            for (compilation, call) in compilations.iter().zip(self.assign(compilations, calls)) {
                let pair = compilation.pair;
                let Some(call) = call else {
                    self.absent(
                        pair,
                        Kind::Sources,
                        format!("it does not compile {source}"),
                        findings,
                    );
                    continue;
                };
                findings.compared.compilations += 1;
                let (mut lists, toolchains) = self.compile_lists(compilation, call);
                lacking.iter_mut().zip(toolchains).for_each(|(all, more)| all.extend(more));
                lists.push(self.folders(compilation, call));
                self.headers(compilation, call, findings);
                self.assembler(compilation, call, findings);
                all.push((pair.label, self.installed(&self.linked(pair.target)), lists));
            }
        }
        for pair in &self.pairs {
            for source in self.in_folders(pair) {
                match calls.contains_key(&source) {
                    true => findings.compared.compilations += 1,
                    false => self.absent(
                        pair,
                        Kind::Sources,
                        format!("it does not compile {source}"),
                        findings,
                    ),
                }
            }
        }
        all.sort_by_key(|(label, ..)| *label);
        self.report(all, findings);
        let what = "the options of Bazel's toolchain";
        findings.set(EVERY_TARGET, Kind::Toolchain, what, lacking);
    }

    /// The sources in a target's generated folders. Bazel's queries have no command for them.
    fn in_folders(&self, pair: &Pair<'a>) -> Vec<String> {
        let mut sources = Vec::new();
        for folder in self.all.compiled_folders(pair) {
            let files = self.places.locate(folder).into_iter().flat_map(|it| files_below(&it));
            let is_source = |file: &String| {
                file.rsplit_once('.').is_some_and(|(_, it)| unbazel_ir::Language::of(it).is_some())
            };
            sources.extend(files.filter(is_source).map(|file| format!("{folder}/{file}")));
        }
        sources.into_iter().unique().collect()
    }

    /// Bazel's name for the file that a call compiles.
    pub(super) fn source_name(&self, call: &Call) -> Option<String> {
        Some(self.origin(&self.file_name(&call.folder().join(call.source()?))))
    }

    fn bazels_compilations(&self, pair: &'a Pair<'a>) -> Vec<Compilation<'a>> {
        let all = self.all;
        let Some(cc) = pair.target.kind.cc() else { return Vec::new() };
        let sources: HashSet<String> =
            cc.srcs.values().map(|file| all.names.path(&file.location)).collect();
        let supplies = all.supplies(&self.linked(pair.target));
        let defines = supplies.iter().flat_map(|it| &it.defines);
        let supplied: Vec<_> = defines.map(|it| Argument::define(&all.names.text(it))).collect();
        let read = |name: &str| String::from_utf8(self.places.read(name)?).ok();
        let compilation = |action: &'a Action| {
            let source = source_of(all.actions, action).filter(|it| sources.contains(*it))?;
            let frame = all.toolchain.compile(&pair.features, action, source)?;
            let own = compile_arguments(action, source).into_iter().flat_map(Argument::words);
            let words = with_response_files(&own.skip(1).collect_vec(), &read);
            let frame = [&frame.before[1..], &frame.after].concat();
            Some(Compilation {
                pair,
                source,
                arguments: parse(words.iter().map(|word| all.names.text(word))),
                toolchains: [effective_macros(&frame), effective_options(&frame)].concat(),
                supplied: effective_macros(&supplied),
            })
        };
        // Bazel may compile a source twice, with and without `-fPIC`.
        let actions = all.actions_of(pair, "CppCompile").into_iter();
        actions.filter_map(compilation).unique_by(|it| it.source).collect()
    }

    /// Several targets may compile one source. Each gets the call that is most like its own, and no
    /// call serves twice.
    fn assign(
        &self,
        compilations: &[Compilation<'a>],
        calls: &[&'a Call],
    ) -> Vec<Option<&'a Call>> {
        if let ([_], [only]) = (compilations, calls) {
            return vec![Some(only)];
        }
        let mut ranked = Vec::new();
        for ((index, compilation), (number, call)) in
            compilations.iter().enumerate().cartesian_product(calls.iter().enumerate())
        {
            let mut found = Findings::default();
            self.headers(compilation, call, &mut found);
            let (mut lists, [lacking, _]) = self.compile_lists(compilation, call);
            lists.push(self.folders(compilation, call));
            let is_optional = !self.by_default.contains(&compilation.pair.target.id);
            let distance = Lists::distance(&lists) + found.differences.len() + lacking.len();
            // A call may lack a folder that has no header, but another that has it is the likelier.
            let doubts = found.notes.len() + self.lacking_folders(compilation, call);
            ranked.push((distance, is_optional, doubts, index, number));
        }
        ranked.sort();
        let (mut chosen, mut taken) = (vec![None; compilations.len()], HashSet::new());
        for &(distance, is_optional, _, index, number) in &ranked {
            if chosen[index].is_none() && (distance == 0 || !is_optional) && taken.insert(number) {
                chosen[index] = Some(calls[number]);
            }
        }
        // Targets that compile a source alike, as under a transition, may share the object.
        for &(.., index, number) in ranked.iter().filter(|(distance, ..)| *distance == 0) {
            chosen[index].get_or_insert(calls[number]);
        }
        chosen
    }

    /// The macros and options of both sides. Apart from them come those of Bazel's toolchain that
    /// the call lacks, and those that it has in their place.
    fn compile_lists(&self, theirs: &Compilation, call: &Call) -> (Vec<Lists>, [Vec<String>; 2]) {
        let is_source = |word: &&String| Some(word.as_str()) == call.source();
        let respell = |argument| match argument {
            Argument::Macro(text) => Argument::Macro(self.all.names.text(&text)),
            Argument::Option(word) => Argument::Option(self.places.option(call.folder(), &word)),
            folder => folder,
        };
        let words = call.arguments.iter().filter(|word| !is_source(word)).cloned();
        let ours: Vec<Argument> = parse(words).into_iter().map(respell).collect();
        let (mut lists, mut lacking, mut instead) = (Vec::new(), Vec::new(), Vec::new());
        type Part = fn(&[Argument]) -> Vec<String>;
        for (kind, what, part) in [
            (Kind::Macros, "macros", effective_macros as Part),
            (Kind::Options, "options", effective_options),
        ] {
            let mut sides = [part(&theirs.arguments), part(&ours)];
            let is_toolchains = |word: &String| theirs.toolchains.contains(word);
            lacking.extend(without(&sides[0], &sides[1]).into_iter().filter(is_toolchains));
            let replaces = |word: &mut String| lacking.iter().any(|it| family(it) == family(word));
            instead.extend(sides[1].extract_if(.., replaces));
            // The place of the toolchain's options does not matter, as each is the last of its kind.
            let bazels = sides[0].clone();
            for side in &mut sides {
                side.retain(|word| !(is_toolchains(word) && bazels.contains(word)));
                side.retain(|word| !theirs.supplied.contains(word));
            }
            lists.push(Lists { kind, what: format!("the {what} of {}", theirs.source), sides });
        }
        (lists, [lacking, instead])
    }
}
