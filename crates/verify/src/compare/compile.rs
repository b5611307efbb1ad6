//! Compares how each source is compiled.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use unbazel_ir::{
    Cc, ExecPath, IncludeKind, Kind as TargetKind, Label, Language, List, RelPath, Root, RuleSort,
    Target, Word,
};

use super::{Checked, Comparison, Pair, is_from_aspect};
use crate::arguments::{
    Argument, includes, macros, options, parse, plain_folder, remove_first, remove_last, without,
};
use crate::chosen::Order;
use crate::findings::{Findings, Kind};
use crate::names::BIN;
use crate::toolchain::{compile_arguments, source_of};

/// Describes a folder of virtual includes, given as a map from each include path to its header. If
/// one real folder offers the same headers under the same paths, the result is that folder.
fn linked_folder(links: BTreeMap<String, String>) -> String {
    let folder = |(name, header): (&String, &String)| match header.strip_suffix(name.as_str())? {
        folder if folder.is_empty() || folder.ends_with('/') => Some(plain_folder(folder)),
        _ => None,
    };
    if let Ok(Some(only)) = links.iter().map(folder).all_equal_value() {
        return only;
    }
    format!("{{{}}}", links.iter().map(|(name, header)| format!("{name}={header}")).join(","))
}

fn language(path: &str) -> Option<Language> {
    Language::of(path.rsplit_once('.')?.1)
}

impl<'a> Comparison<'a> {
    pub(super) fn compilations(&self, pair: &Pair<'a>, findings: &mut Findings) -> Checked {
        let Pair { label, target, .. } = *pair;
        let mut compiled = BTreeMap::new();
        for action in self.actions_of(pair, "CppCompile") {
            // Some toolchains also compile each header, to check it.
            let source = source_of(self.actions, action).filter(|path| language(path).is_some());
            compiled.extend(source.map(|source| (source, action)));
        }
        let no_cc = Cc::default();
        let cc = target.kind.cc().unwrap_or(&no_cc);
        if !self.chosen.items(&cc.src_globs).is_empty() {
            findings.skip(label, "converted", "the converted build finds its sources");
            return Ok(());
        }
        let files = self.chosen.items(&cc.srcs);
        let sources: Vec<String> =
            files.iter().map(|file| self.names.path(&file.location)).collect();
        let is_ours = |source: &str| sources.iter().any(|ours| ours == source);
        compiled.retain(|source, _| is_ours(source) || !self.is_an_aspects(label, source));
        let theirs = compiled
            .keys()
            .copied()
            .chain(self.compiled_folders(pair))
            .map(str::to_owned)
            .collect();
        findings.set(label, Kind::Sources, "the files that it compiles", [theirs, sources.clone()]);
        compiled.retain(|source, _| is_ours(source));
        if compiled.is_empty() {
            return Ok(());
        }

        let edges = |user: &'a Target| self.libraries(user, user.id == target.id);
        let seen = self.chosen.walk(target, Order::Pre, edges);
        let mut inherited = Vec::new();
        for cc in self.chosen.walk(target, Order::Post, edges).iter().filter_map(|it| it.kind.cc())
        {
            inherited.extend(self.chosen.items(&cc.defines));
        }
        let defines = super::texts(inherited)
            .into_iter()
            .chain(self.chosen.items(&cc.local_defines).into_iter().cloned());
        let mut shared: Vec<Argument> =
            defines.map(|it| Argument::define(&self.names.text(&it))).collect();
        shared.extend(seen.iter().flat_map(|library| self.folders(library)));
        let matters = self.relevance(&seen);

        for (source, action) in compiled {
            let frame = |features| self.toolchain.compile(features, action, source);
            let (Some(frame), Some(plain)) = (frame(&pair.features), frame(&[])) else {
                return Err(format!("`aquery` does not say how the toolchain compiles {source}"));
            };
            let mut theirs = compile_arguments(action, source);
            remove_first(&mut theirs, &frame.before);
            remove_last(&mut theirs, &frame.after);
            let mut theirs: Vec<Argument> =
                theirs.into_iter().map(|it| self.unlinked(it)).collect();

            let mut ours = shared.clone();
            ours.extend(parse(self.option_words(cc, source)));
            let by_features = frame.before.iter().chain(&frame.after);
            let lacking: Vec<Argument> =
                by_features.filter(|it| !plain.has(it) && !ours.contains(it)).cloned().collect();
            if let lacking @ [_, ..] = options(&lacking).as_slice() {
                let (features, lacking) = (pair.features.join(", "), lacking.join(" "));
                findings.notes.insert(format!(
                    "for the features {features}, Bazel's toolchain adds what the conversion does not: {lacking}"
                ));
            }
            // The conversion passes some options explicitly that Bazel gets from its toolchain.
            let mut surplus = without(&ours, &theirs);
            surplus.retain(|argument| frame.has(argument));
            remove_first(&mut ours, &surplus);
            for side in [&mut theirs, &mut ours] {
                side.retain(&matters);
            }

            findings.compared.compilations += 1;
            let mut compare = |kind, what: &str, part: fn(&[Argument]) -> Vec<String>| {
                let what = format!("the {what} of {source}");
                findings.sequence(label, kind, &what, [part(&theirs), part(&ours)]);
            };
            compare(Kind::Macros, "macros", macros);
            compare(Kind::Includes, "include folders", includes);
            compare(Kind::Options, "options", options);
        }
        Ok(())
    }

    /// The generated folders whose files Bazel compiles.
    pub(super) fn compiled_folders(&self, pair: &Pair) -> Vec<&'a str> {
        let templates = self.actions_of(pair, "CppCompileActionTemplate").into_iter();
        let inputs: HashSet<&str> = templates.flat_map(|it| self.actions.inputs(it)).collect();
        let files = pair.target.kind.cc().into_iter().flat_map(|cc| self.chosen.items(&cc.srcs));
        files
            .filter(|it| it.is_directory)
            .filter_map(|it| inputs.get(&*self.names.path(&it.location)).copied())
            .collect()
    }

    /// Whether an aspect compiles the source for the target.
    fn is_an_aspects(&self, label: &Label, source: &str) -> bool {
        let packages = self.chosen.project.packages.iter().filter(|it| it.id == label.package);
        let added = packages.flat_map(|package| &package.targets).filter(|it| is_from_aspect(it));
        let own = added.filter(|it| self.owner_of(it) == *label).filter_map(|it| it.kind.cc());
        own.flat_map(|cc| self.chosen.items(&cc.srcs))
            .any(|file| self.names.path(&file.location) == source)
    }

    /// The project's options for a source, then the target's and the source's own.
    fn option_words(&self, cc: &Cc, source: &str) -> Vec<String> {
        let baseline = &self.chosen.project.baseline;
        let none = List::new();
        let (name, for_all, own) = match language(source) {
            Some(Language::C) => ("conlyopt", &baseline.conlyopts, &cc.conlyopts),
            Some(Language::Cxx) => ("cxxopt", &baseline.cxxopts, &cc.cxxopts),
            _ => ("", &none, &none),
        };
        let (common, specific) =
            (self.project_words("copt", &baseline.copts), self.project_words(name, for_all));
        let is_it = |file: &unbazel_ir::File| self.names.path(&file.location) == source;
        let last = cc.per_file_copts.filter_map(|(file, word)| is_it(file).then(|| word.clone()));
        [common, specific, self.words(&cc.copts), self.words(own), self.words(&last)].concat()
    }

    pub(super) fn words(&self, list: &List<Word>) -> Vec<String> {
        self.chosen.items(list).into_iter().map(|word| self.names.word(word)).collect()
    }

    /// The values of a repeatable option: those from `.bazelrc`, then those from the command line.
    pub(super) fn project_words(&self, option: &str, baseline: &List<Word>) -> Vec<String> {
        let added = self.chosen.added(option).iter().map(|word| self.names.text(word));
        self.words(baseline).into_iter().chain(added).collect()
    }

    /// The folders that a target gives itself and its dependents.
    fn folders(&self, target: &Target) -> Vec<Argument> {
        let Some(cc) = target.kind.cc() else { return Vec::new() };
        let mut folders = Vec::new();
        if target.rule_sort == RuleSort::BuiltInCc || !cc.srcs.is_empty() {
            for root in [Root::Source, Root::Bin(target.id.variant.clone())] {
                let repo = target.id.label.repo().clone();
                let root = ExecPath { root, repo, path: RelPath::default() };
                folders.push(Argument::include(IncludeKind::Quote, &self.names.path(&root)));
            }
        }
        if let TargetKind::CcLibrary(library) = &target.kind {
            for names in self.chosen.items(&library.virtual_includes) {
                let link = |header: &unbazel_ir::File| {
                    Some((names.path_of(header)?.to_string(), self.names.path(&header.location)))
                };
                let links: BTreeMap<_, _> =
                    self.chosen.items(&cc.hdrs).into_iter().filter_map(link).collect();
                if !links.is_empty() {
                    folders.push(Argument::Include(IncludeKind::Plain, linked_folder(links)));
                }
            }
        }
        let includes = self.chosen.items(&cc.includes).into_iter();
        folders.extend(includes.map(|it| Argument::include(it.kind, &self.names.path(&it.folder))));
        folders
    }

    /// Names one of Bazel's folders of virtual includes by what is in it.
    pub(super) fn unlinked(&self, argument: Argument) -> Argument {
        match argument {
            Argument::Include(kind, folder) if folder.contains("_virtual_includes") => {
                let link = |(name, action): (&str, _)| {
                    Some((name.to_owned(), (*self.actions.inputs(action).first()?).to_owned()))
                };
                let links: BTreeMap<_, _> =
                    self.actions.below(&folder).into_iter().filter_map(link).collect();
                let folder = if links.is_empty() { folder } else { linked_folder(links) };
                Argument::Include(kind, folder)
            }
            other => other,
        }
    }

    /// Returns a test for the arguments that are worth comparing. It rejects those that come from
    /// mapped libraries, and generated folders that hold no header of the libraries in `seen`.
    fn relevance(&self, seen: &[&Target]) -> impl Fn(&Argument) -> bool {
        let mut foreign = HashSet::new();
        for supplies in self.supplies(seen) {
            foreign
                .extend(supplies.defines.iter().map(|it| Argument::define(&self.names.text(it))));
            let folder = |it: &String| {
                self.unlinked(Argument::include(IncludeKind::Plain, &self.names.text(it)))
            };
            foreign.extend(supplies.folders.iter().map(folder));
        }
        let lists =
            seen.iter().filter_map(|it| it.kind.cc()).flat_map(|cc| [&cc.hdrs, &cc.other_hdrs]);
        let headers =
            lists.flat_map(|list| self.chosen.items(list)).filter(|it| it.owner.is_some());
        let generated: Vec<String> =
            headers.map(|it| self.names.path(&it.location) + "/").collect();
        move |argument| match argument {
            Argument::Include(_, folder) => {
                let start = format!("{folder}/");
                let meets =
                    |header: &String| header.starts_with(&start) || start.starts_with(header);
                !foreign.contains(&Argument::Include(IncludeKind::Plain, folder.clone()))
                    && !self.conversion.workspace.is_built_in(&self.names.repo_of(folder))
                    && (!folder.starts_with(BIN) || generated.iter().any(meets))
            }
            other => !foreign.contains(other),
        }
    }
}
