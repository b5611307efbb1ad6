//! C, C++ and assembly targets.

use std::collections::BTreeSet;

use unbazel_ir::{
    Cc, CcBinary, CcLibrary, Condition, File, Guarded, IncludeKind, Language, Linkage, List,
    Target, TargetId, Word,
};
use unbazel_plan::edges::cc_files;

use crate::conditions::{Body, by_condition, runs};
use crate::context::{Scope, exec_item, variant};
use crate::item::{self, item};
use crate::plan::pairs;
use crate::survey::{languages, macro_name};
use crate::syntax::{Arg, Command};
use crate::toolchain;
use crate::words::{self, CompileOptions};

/// Headers that CMake can list without trying to compile them.
const HEADERS: [&str; 11] =
    ["h", "hh", "hpp", "hxx", "h++", "H", "inc", "inl", "ipp", "tcc", "cuh"];

/// Whether a header appears among the sources of its CMake target.
pub fn is_listed(header: &File) -> bool {
    let path = header.location.path.as_str();
    header.owner.is_none() && HEADERS.contains(&header.extension()) && item::is_safe(path)
}

/// Defines the name by which others link a library.
pub fn alias(name: &str, alias: &str, alwayslink: &Condition, body: &mut Body) {
    body.either(alwayslink, |is_whole| match is_whole {
        true => Command::new("unbazel_alwayslink").arg(alias).arg(name),
        false => Command::new("add_library").arg(alias).arg("ALIAS").arg(name),
    });
}

/// Whether a library has code of its own, and not only headers and dependencies.
pub fn compiles(library: &CcLibrary) -> bool {
    let cc = &library.cc;
    let has_objects = cc.prebuilt.values().any(|prebuilt| prebuilt.linkage == Linkage::Object);
    !cc.srcs.is_empty() || !cc.src_globs.is_empty() || has_objects || library.archive.is_some()
}

pub fn library(scope: &Scope, target: &Target, library: &CcLibrary, body: &mut Body) {
    let cc = &library.cc;
    let compiles = compiles(library);
    let public = if compiles { "PUBLIC" } else { "INTERFACE" };
    let writer = Writer::new(scope, target, cc, scope.cx.names.target(&target.id), public);
    let name = &writer.name;

    // With no type, BUILD_SHARED_LIBS decides.
    let index = scope.cx.plan.targets.index(&target.id);
    let is_archive = index.is_some_and(|index| scope.cx.survey.archives.contains(&index));
    let is_static = !library.linkstatic.is_never() || is_archive;
    let add = Command::new("add_library").arg(name);
    writer.define(add.flag("INTERFACE", !compiles).flag("STATIC", compiles && is_static), body);
    let alwayslink = if compiles { library.alwayslink.clone() } else { Condition::never() };
    alias(name, &scope.cx.names.alias(&target.id), &alwayslink, body);

    let setup = |linkstatic| {
        Command::new("unbazel_cc_library")
            .arg(name)
            .flag("LINKSTATIC", linkstatic)
            .section("VARIANT", variant(&target.id))
            .section("ARCHIVE", library.archive.iter().map(|file| file.location.path.as_str()))
    };
    body.either(&library.linkstatic.and(&Condition::constant(compiles)), setup);
    writer.describe(body);

    for names in library.virtual_includes.iter().filter(|_| !cc.hdrs.is_empty()) {
        let headers = cc.hdrs.filter_map(|file| names.value.path_of(file).map(|_| exec_item(file)));
        let headers = body.list("headers", &headers);
        let folder = |path: &str| (!path.is_empty()).then(|| Arg::from(path));
        let command = Command::new("unbazel_virtual_includes")
            .arg(name)
            .arg(public)
            .section("STRIP", folder(&names.value.strip))
            .section("PREFIX", folder(&names.value.prefix))
            .section("HEADERS", headers);
        body.then_under(&names.when, command);
    }
}

pub fn binary(scope: &Scope, target: &Target, binary: &CcBinary, body: &mut Body) {
    let writer =
        Writer::new(scope, target, &binary.cc, scope.cx.names.target(&target.id), "PRIVATE");
    let add = match binary.linkshared {
        true => Command::new("add_library").arg(&writer.name).arg("SHARED"),
        false => Command::new("add_executable").arg(&writer.name),
    };
    writer.define(add, body);
    let has_deps = !binary.cc.deps.is_empty();
    let dynamic = Condition::constant(has_deps && !binary.linkshared).and(&!&binary.linkstatic);
    body.either(&dynamic, |dynamic| {
        Command::new("unbazel_cc_binary")
            .arg(&writer.name)
            .arg(&*binary.output.location.path)
            .flag("DYNAMIC", dynamic)
            .section("VARIANT", variant(&target.id))
    });
    writer.describe(body);
}

/// Writes what libraries and programs have in common.
pub struct Writer<'a> {
    scope: &'a Scope<'a>,
    target: &'a Target,
    cc: &'a Cc,
    pub name: String,
    /// The visibility keyword for the properties that dependents inherit.
    public: &'static str,
    languages: BTreeSet<Language>,
}

impl<'a> Writer<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        target: &'a Target,
        cc: &'a Cc,
        name: String,
        public: &'static str,
    ) -> Self {
        Self { scope, target, cc, name, public, languages: languages(cc) }
    }

    fn command(&self, name: &'static str, visibility: &str) -> Command {
        Command::new(name).arg(&self.name).arg(visibility)
    }

    /// One command for each run of `items` that share a condition.
    fn calls(
        &self,
        name: &'static str,
        visibility: &str,
        items: &List<Arg>,
    ) -> Vec<(Condition, Command)> {
        runs(items)
            .map(|(when, items)| (when, self.command(name, visibility).items(items)))
            .collect()
    }

    fn is_interface(&self) -> bool {
        self.public == "INTERFACE"
    }

    /// The files to list as the target's sources.
    fn sources(&self) -> List<Arg> {
        let cc = self.cc;
        let objects = cc.prebuilt.iter().filter(|item| item.value.linkage == Linkage::Object);
        let headers =
            pairs(&cc.hdrs).chain(pairs(&cc.other_hdrs)).filter(|(_, file)| is_listed(file));
        let files = pairs(&cc.srcs).chain(objects.map(|item| (&item.when, &item.value.file)));
        let path = |file: &File| self.scope.short_path(&file.location);
        let sources = files.chain(headers).map(|(when, file)| (when.clone(), path(file)));
        let mut sources: List<Arg> = sources.collect();
        if !self.is_interface() {
            // CMake needs a source in every configuration. The empty one gets the options of the
            // real sources, so it must be in their language.
            let is_cxx = self.languages.contains(&Language::Cxx)
                || (self.languages.is_empty() && self.scope.cx.uses_cxx);
            let empty = Arg::variable(if is_cxx { "UNBAZEL_EMPTY_CXX" } else { "UNBAZEL_EMPTY_C" });
            sources.push((!cc.srcs.when_any()).given(&self.target.when.buildable), empty);
        }
        sources.merged()
    }

    pub fn define(&self, add: Command, body: &mut Body) {
        let mut sources = by_condition(self.sources());
        let always = sources.shift_remove(&Condition::ALWAYS).unwrap_or_default();
        let is_excluded = !self.target.by_default && !self.is_interface();
        body.then(add.flag("EXCLUDE_FROM_ALL", is_excluded).items(always));
        for (when, files) in sources {
            body.under(&when, self.command("target_sources", "PRIVATE").items(files));
        }
    }

    pub fn describe(&self, body: &mut Body) {
        self.unusual_sources(body);
        self.includes(body);
        self.options(body);
        if !self.is_interface() {
            toolchain::of_target(self.scope, &self.name, self.cc, body);
        }
        self.link(body);
        let cx = self.scope.cx;
        let makers = cx.makers_of(cc_files(self.cc), &cx.names.target(&self.target.id));
        body.depend(&self.name, makers);
    }

    fn unusual_sources(&self, body: &mut Body) {
        for (when, file) in pairs(&self.cc.srcs) {
            let properties: &[&str] = match file.extension() {
                "cu" | "cl" if self.cc.cuda.is_none() => &["LANGUAGE", "CXX"],
                "asm" => &["LANGUAGE", "ASM", "COMPILE_OPTIONS", "-xassembler"],
                _ => continue,
            };
            let set = Command::new("set_source_files_properties");
            let set = set.arg(self.scope.short_path(&file.location)).arg("PROPERTIES");
            body.under(when, properties.iter().fold(set, Command::arg));
        }
        for (when, glob) in pairs(&self.cc.src_globs) {
            let package = glob.package.clone();
            let folder = self.scope.path(&unbazel_ir::ExecPath::source(package.repo, package.path));
            let command = Command::new("unbazel_glob_sources")
                .arg(&self.name)
                .arg(folder)
                .flag("CUDA", self.cc.cuda.is_some())
                .section("INCLUDE", glob.include.iter().map(|pattern| item(pattern)))
                .section("EXCLUDE", glob.exclude.iter().map(|pattern| item(pattern)))
                .section("SUBPACKAGES", glob.subpackages.iter().map(|folder| item(folder)));
            body.under(when, command);
        }
    }

    fn includes(&self, body: &mut Body) {
        if self.cc.includes.is_empty() {
            return;
        }
        let directories = Command::new("target_include_directories").arg(&self.name);
        for (kind, command) in [
            (IncludeKind::Quote, self.command("unbazel_quote_includes", self.public)),
            (IncludeKind::Plain, directories.clone().arg(self.public)),
            (IncludeKind::System, directories.arg("SYSTEM").arg(self.public)),
        ] {
            let folders = self.cc.includes.filter_map(|include| {
                let spell =
                    if kind == IncludeKind::Quote { Scope::path } else { Scope::short_path };
                (include.kind == kind).then(|| spell(self.scope, &include.folder))
            });
            body.ordered(&command, &folders);
        }
    }

    /// CMake sorts definitions, so one that overrides another goes among the options, after them.
    fn overrides(&self, when: &Condition, define: &str) -> bool {
        let name = macro_name(define);
        let public = self.scope.cx.survey.defines.get(name).into_iter().flatten();
        let local = pairs(&self.cc.local_defines).filter(|(_, other)| macro_name(other) == name);
        public.into_iter().any(|other| *other != define)
            || local.into_iter().any(|(also, other)| other != define && !also.excludes(when))
    }

    fn options(&self, body: &mut Body) {
        let cc = self.cc;
        let mut options = CompileOptions::default();
        let mut commands = Vec::new();
        let calls = |visibility, items: &_| self.calls("target_compile_options", visibility, items);
        let compiles = !self.languages.is_empty();
        let no_defines = List::new();
        let local_defines = if compiles { &cc.local_defines } else { &no_defines };
        for (defines, visibility, is_local) in
            [(&cc.defines, self.public, false), (local_defines, "PRIVATE", true)]
        {
            if defines.is_empty() {
                continue;
            }
            let (mut simple, mut others) = (List::new(), List::new());
            for (when, define) in pairs(defines) {
                if words::is_simple_define(define) && !(is_local && self.overrides(when, define)) {
                    simple.push(when.clone(), Arg::from(define));
                } else {
                    others.push(when.clone(), Arg::from("-D").then(define));
                }
            }
            body.unordered(&self.command("target_compile_definitions", visibility), simple);
            commands.extend(calls(visibility, &options.spell(&others, None)));
        }
        let spell = |words: &[Guarded<Word>]| {
            words.iter().map(|word| (word.when.clone(), self.scope.word(&word.value))).collect()
        };
        let mut private = List::new();
        let shared = self.scope.cx.shared.copts(&cc.copts).filter(|_| commands.is_empty());
        let (start, rest) =
            cc.copts.iter().as_slice().split_at(shared.as_ref().map_or(0, |it| it.1));
        private.extend(shared.map(|(variable, _)| (Condition::ALWAYS, variable)));
        if !(rest.is_empty() && cc.conlyopts.is_empty() && cc.cxxopts.is_empty()) {
            // CMake drops a repeated option, so those of the shared variable must count as seen.
            options.spell(&spell(start), None);
        }
        private.extend(options.spell(&spell(rest), None));
        for (words, language, name) in
            [(&cc.conlyopts, Language::C, "C"), (&cc.cxxopts, Language::Cxx, "CXX")]
        {
            if self.languages.contains(&language) {
                private.extend(options.spell(
                    &spell(words.iter().as_slice()),
                    (self.languages.len() > 1).then_some(name),
                ));
            }
        }
        if compiles {
            commands.extend(calls("PRIVATE", &private));
        }
        body.sequence(commands);
    }

    fn link(&self, body: &mut Body) {
        let (cc, scope) = (self.cc, self.scope);
        let aliases = |deps: &List<TargetId>| deps.map(|id| Arg::from(scope.cx.names.alias(id)));
        let mut items = cc.prebuilt.filter_map(|prebuilt| {
            let path = || scope.path(&prebuilt.file.location);
            match prebuilt.linkage {
                Linkage::Object | Linkage::Shared => None,
                Linkage::Static => Some(path()),
                Linkage::WholeArchive => {
                    Some(Arg::from("$<LINK_LIBRARY:WHOLE_ARCHIVE,").then(path()).then(">"))
                }
            }
        });
        items.extend(aliases(&cc.deps));
        let mut hidden = aliases(&cc.implementation_deps);
        if self.is_interface() {
            items.extend(
                hidden.map(|alias| Arg::from("$<LINK_ONLY:").then(alias.clone()).then(">")),
            );
            hidden = List::new();
        }

        let mut words = cc.linkopts.map(|word| scope.word(word));
        let slashed = words.filter_map(|word| words::is_slash_option(word).then(|| word.clone()));
        words.retain(|word| !words::is_slash_option(&word.value));
        let shared = scope.cx.shared.linkopts(&cc.linkopts);
        let options = shared.map_or_else(|| words::link_items(&words), |list| List::always([list]));
        let (items, last) = if hidden.is_empty() {
            items.extend(options);
            (items, List::new())
        } else {
            (items, options)
        };
        let shared = cc.prebuilt.filter_map(|prebuilt| {
            (prebuilt.linkage == Linkage::Shared).then(|| scope.path(&prebuilt.file.location))
        });
        let mut commands = self.calls("unbazel_link_shared", self.public, &shared);
        for (visibility, items) in
            [(self.public, &items), ("PRIVATE", &hidden), (self.public, &last)]
        {
            commands.extend(self.calls("target_link_libraries", visibility, items));
        }
        body.sequence(commands);

        let is_library = self.public != "PRIVATE";
        let visibility = if is_library { "INTERFACE" } else { "PRIVATE" };
        body.sequence(self.calls("target_link_options", visibility, &slashed));
        if cc.linker_inputs.is_empty() {
            return;
        }
        let property = if is_library { "INTERFACE_LINK_DEPENDS" } else { "LINK_DEPENDS" };
        let append = Command::new("set_property").arg("TARGET").arg(&self.name).arg("APPEND");
        let inputs = cc.linker_inputs.map(|file| scope.path(&file.location));
        body.unordered(&append.arg("PROPERTY").arg(property), inputs);
    }
}
