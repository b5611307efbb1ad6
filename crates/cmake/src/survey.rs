//! Facts about the whole project that decide how a single target is written.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use unbazel_ir::graph::reachable;
use unbazel_ir::{Cc, Condition, ExecPath, FastMap, FastSet, Kind, Language, List, Target, Word};
use unbazel_plan::edges::cc_files;

use crate::names::Names;
use crate::plan::{Plan, actions_by_output};
use crate::settings;

pub struct Survey<'a> {
    /// The custom target that makes each output of an action.
    pub makers: FastMap<&'a ExecPath, String>,
    /// The values that `defines` give each macro, anywhere in the project.
    pub defines: HashMap<&'a str, IndexSet<&'a str>>,
    /// The indexes of the libraries that stay static under `BUILD_SHARED_LIBS`.
    pub archives: FastSet<usize>,
    pub installed: Installed<'a>,
    /// The languages that the project needs a compiler for.
    pub compilers: BTreeSet<Language>,
}

impl<'a> Survey<'a> {
    pub fn new(plan: &Plan<'a>, names: &Names) -> Self {
        let targets = &plan.targets.all;
        let ((makers, archives, defines), (installed, compilers)) = rayon::join(
            || (makers(plan, names), archives(plan), public_defines(targets)),
            || (Installed::new(plan), compilers(targets)),
        );
        Self { makers, defines, archives, installed, compilers }
    }
}

pub fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

/// The definitions that `defines` give each macro.
fn public_defines<'a>(targets: &[&'a Target]) -> HashMap<&'a str, IndexSet<&'a str>> {
    let mut defines: HashMap<_, IndexSet<_>> = HashMap::new();
    for define in targets.iter().filter_map(|t| t.kind.cc()).flat_map(|cc| cc.defines.values()) {
        defines.entry(macro_name(define)).or_default().insert(define.as_str());
    }
    defines
}

/// The languages that a target compiles. A glob may find any.
pub fn languages(cc: &Cc) -> BTreeSet<Language> {
    let mut found: BTreeSet<_> =
        cc.srcs.values().filter_map(|f| Language::of(f.extension())).collect();
    for pattern in cc.src_globs.values().flat_map(|glob| &glob.include) {
        let extension = pattern.rsplit_once('.').map(|(_, extension)| extension);
        match extension.filter(|extension| !extension.contains(['*', '?', '/'])) {
            Some(extension) => found.extend(Language::of(extension)),
            None => found.extend([Language::C, Language::Cxx, Language::Assembly]),
        }
    }
    found
}

/// The languages that the project needs a compiler for, if only to link what it does not compile
/// itself. C is among them if it has any C or C++ target.
fn compilers(targets: &[&Target]) -> BTreeSet<Language> {
    let mut found = BTreeSet::new();
    for target in targets {
        let is_foreign = match target.kind.cc() {
            Some(cc) => {
                found.extend(languages(cc).into_iter().chain([Language::C]));
                !cc.prebuilt.is_empty()
            }
            None => matches!(&target.kind, Kind::External(it) if it.program.is_none()),
        };
        found.extend(is_foreign.then_some(Language::Cxx));
    }
    found
}

/// The libraries that cannot be shared: those that are used as files or hide their symbols, and
/// those of a fully static program.
fn archives(plan: &Plan) -> FastSet<usize> {
    let has =
        |words: &List<Word>, option| words.values().any(|word| word.as_text() == Some(option));
    let mut found =
        plan.linked_by(|it| it.kind.cc().is_some_and(|cc| has(&cc.linkopts, "-static")));
    for (index, target) in plan.targets.all.iter().enumerate() {
        if let Kind::CcLibrary(library) = &target.kind
            && (library.archive.is_some() || has(&library.cc.copts, "-fvisibility=hidden"))
        {
            found.insert(index);
        }
    }
    found
}

/// The custom target for each output. It is the Bazel target's own, unless that is a library or a
/// program: then `+inputs` makes what it is built from, and `+outputs` the rest.
fn makers<'a>(plan: &Plan<'a>, names: &Names) -> FastMap<&'a ExecPath, String> {
    let mut makers = FastMap::default();
    for target in plan.targets.all.iter().filter(|target| !target.actions.is_empty()) {
        let name = names.target(&target.id);
        let before = made_before_compiling(target);
        for action in plan.actions(target) {
            let outputs = action.value.outputs.iter().map(|file| &file.location);
            let suffix = match target.kind.cc() {
                None => "",
                Some(_) if outputs.clone().any(|path| before.contains(path)) => "+inputs",
                Some(_) => "+outputs",
            };
            makers.extend(outputs.map(|path| (path, format!("{name}{suffix}"))));
        }
    }
    makers
}

fn made_before_compiling(target: &Target) -> FastSet<&ExecPath> {
    let Some(cc) = target.kind.cc() else { return FastSet::default() };
    let actions = actions_by_output(target.actions.values());
    reachable(cc_files(cc).map(|(_, file)| &file.location), |path| {
        let makers = actions.get(path).into_iter().flatten();
        makers.flat_map(|it| it.inputs.values().chain(&it.outputs)).map(|file| &file.location)
    })
}

pub fn is_published(target: &Target) -> bool {
    let id = &target.id;
    let is_ours = id.label.repo().is_main() && id.variant.is_default();
    is_ours && target.public && target.by_default && !target.testonly && target.test.is_none()
}

pub struct Installed<'a> {
    /// The indexes of the published libraries, and of all that they link.
    pub libraries: FastSet<usize>,
    /// The indexes of the other published targets, and of all that they link.
    pub loaded: FastSet<usize>,
    /// How many programs have each name.
    pub programs: FastMap<&'a str, u32>,
    pub is_main_build: Condition,
}

impl<'a> Installed<'a> {
    pub fn new(plan: &Plan<'a>) -> Self {
        let is_library = |target: &Target| matches!(target.kind, Kind::CcLibrary(_));
        let mut programs = FastMap::default();
        for name in plan.targets.all.iter().filter_map(|target| program_name(target)) {
            *programs.entry(name).or_default() += 1;
        }
        Self {
            libraries: plan.linked_by(|target| is_published(target) && is_library(target)),
            loaded: plan.linked_by(|target| is_published(target) && !is_library(target)),
            programs,
            is_main_build: !settings::host_build(),
        }
    }
}

/// The name under which a target is installed, if it is a program.
pub fn program_name(target: &Target) -> Option<&str> {
    let Kind::CcBinary(binary) = &target.kind else { return None };
    is_published(target).then(|| binary.output.location.path.file_name())
}
