//! C, C++ and assembly targets.

use std::collections::BTreeSet;

use unbazel_ir::{
    Bundling, Cc, CcBinary, CcLibrary, Condition, ExecPath, File, Guarded, Kind, Language, Linkage,
    List, Piece, Target, TargetId, Word,
};
use unbazel_plan::edges::cc_files;

use crate::conditions::{Body, by_condition, runs};
use crate::context::{Scope, spell_word};
use crate::headers::Headers;
use crate::installed::Role;
use crate::item::item;
use crate::linking::Linker;
use crate::macros::{self, Restated};
use crate::modes::{self, Audience};
use crate::plan::{is_objects, pairs};
use crate::shared::Attribute;
use crate::source_options::{self, BySource};
use crate::survey::languages;
use crate::syntax::{Arg, Command};
use crate::words::{self, CompileOptions};
use crate::{compiler_inputs, install, mirror, programs, toolchain, view_commands};

/// Defines the names by which others link a library.
pub fn aliases(
    scope: &Scope,
    target: &Target,
    alwayslink: &Condition,
    is_static: bool,
    body: &mut Body,
) {
    let names = scope.cx.names;
    let (name, whole) = (names.target(&target.id), format!("{}+whole", names.target(&target.id)));
    body.then_under(alwayslink, Command::new("add_library").arg(&whole).arg("INTERFACE"));
    for alias in BTreeSet::from([names.alias(&target.id), names.label_alias(&target.id)]) {
        let add = Command::new("add_library").arg(alias).arg("ALIAS");
        body.either(alwayslink, |is_whole| add.clone().arg(if is_whole { &whole } else { &name }));
    }
    if alwayslink.is_never() {
        return;
    }
    // Every object of it is linked, whether anything refers to it or not.
    let all = Arg::from("WHOLE_ARCHIVE,").then(&name).inside("LINK_LIBRARY");
    let unless = scope.cx.variable(if is_static { "between shared" } else { "is shared" });
    let link = Command::new("target_link_libraries").arg(&whole).arg("INTERFACE");
    body.then_under(
        alwayslink,
        link.items([unless.then(format!(",{name},")).then(all).inside("IF")]),
    );
    if !is_static {
        let keep = Command::new("target_link_options").arg(&whole).arg("INTERFACE");
        body.then_under(alwayslink, keep.items([scope.cx.variable("no as needed")]));
    }
}

/// Whether a library has code of its own, and not only headers and dependencies.
fn compiles(library: &CcLibrary) -> bool {
    let cc = &library.cc;
    let has_objects = cc.prebuilt.values().any(|prebuilt| prebuilt.linkage == Linkage::Object);
    let has_file = library.archive.is_some() || library.bundling == Bundling::Bundle;
    !cc.srcs.is_empty() || !cc.src_globs.is_empty() || has_objects || has_file
}

/// Whether the users of a library need the project's C++ standard for its headers.
fn has_cxx_headers(cc: &Cc) -> bool {
    let languages = languages(cc);
    let has_cxx = languages.contains(&Language::Cxx) || languages.is_empty();
    has_cxx && (!cc.hdrs.is_empty() || !cc.other_hdrs.is_empty())
}

/// Names the file of a library, if it is not named for its target or must lie at a certain path.
pub fn name_file(scope: &Scope, target: &Target, library: &CcLibrary, body: &mut Body) {
    let set = Command::new("set_target_properties")
        .arg(scope.cx.names.target(&target.id))
        .arg("PROPERTIES");
    if let Some(File { location, .. }) = &library.archive {
        let folder = location.folder();
        // The empty generator expression keeps CMake from adding a folder for the configuration.
        let set = set.section("ARCHIVE_OUTPUT_DIRECTORY", [scope.path(&folder).then("$<0:>")]);
        let name = location.path.file_name();
        let stem = name.strip_prefix("lib").and_then(|rest| rest.rsplit_once('.'));
        let (prefix, stem, suffix) =
            stem.map_or(("", name, String::new()), |(stem, end)| ("lib", stem, format!(".{end}")));
        body.then(
            set.section("OUTPUT_NAME", [stem])
                .section("PREFIX", [prefix])
                .section("SUFFIX", [suffix]),
        );
        // `templates/placed.cmake` reads this list.
        let list = format!("{}+archives", scope.cx.names.prefix);
        let add = Command::new("set_property").args_from(["GLOBAL", "APPEND", "PROPERTY", &list]);
        body.then(add.arg(scope.cx.names.target(&target.id)));
    } else if let Some(name) = install::file_name(scope.cx, target) {
        body.then(set.arg("OUTPUT_NAME").arg(name));
    }
}

pub fn library(scope: &Scope, target: &Target, library: &CcLibrary, body: &mut Body) {
    let (cx, cc) = (scope.cx, &library.cc);
    let compiles = compiles(library);
    let public = if compiles { "PUBLIC" } else { "INTERFACE" };
    let writer = Writer::new(scope, target, cc, Some(library), cx.names.target(&target.id), public);
    let name = &writer.name;
    if library.bundling == Bundling::Objects {
        writer.define(Command::new("add_library").arg(name).arg("OBJECT"), body);
        return writer.describe(body);
    }

    // With no type, BUILD_SHARED_LIBS decides.
    let is_static = cx.survey.stays_static(cx.plan, target);
    let add = Command::new("add_library").arg(name);
    writer.define(add.flag("INTERFACE", !compiles).flag("STATIC", compiles && is_static), body);
    let alwayslink = if compiles { library.alwayslink.clone() } else { Condition::never() };
    aliases(scope, target, &alwayslink, is_static, body);
    if compiles {
        name_file(scope, target, library, body);
        let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
        // A test cannot make a shared object of a bundle's own objects alone.
        let linkstatic =
            library.linkstatic.or(&Condition::constant(library.bundling == Bundling::Bundle));
        body.then_under(&linkstatic, set.clone().arg("UNBAZEL_LINKSTATIC").arg("ON"));
        if writer.languages.contains(&Language::Assembly) {
            // CMake cannot link a shared library with the assembler.
            body.then(set.arg("LINKER_LANGUAGE").arg(if cx.uses_cxx { "CXX" } else { "C" }));
        }
    }
    writer.describe(body);
    programs::kept_data(cx, target, body);
    let names = vec![name.clone()];
    let installed = install::Library {
        names,
        has_file: compiles,
        alwayslink: &alwayslink,
        headers: &writer.headers,
    };
    install::library(scope, target, cc, &installed, body);
}

pub fn binary(scope: &Scope, target: &Target, binary: &CcBinary, body: &mut Body) {
    let writer =
        Writer::new(scope, target, &binary.cc, None, scope.cx.names.target(&target.id), "PRIVATE");
    let add = match binary.linkshared {
        true => Command::new("add_library").arg(&writer.name).arg("SHARED"),
        false => Command::new("add_executable").arg(&writer.name),
    };
    writer.define(add, body);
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
    pub headers: Headers<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        target: &'a Target,
        cc: &'a Cc,
        library: Option<&'a CcLibrary>,
        name: String,
        public: &'static str,
    ) -> Self {
        let headers = Headers::new(scope, target, cc, library);
        Self { scope, target, cc, name, public, languages: languages(cc), headers }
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
        runs(&self.lift(items.clone(), visibility))
            .map(|(when, items)| (when, self.command(name, visibility).items(items)))
            .collect()
    }

    fn lift(&self, items: List<Arg>, visibility: &str) -> List<Arg> {
        let is_exported = visibility != "PRIVATE" && self.headers.role != Role::NotInstalled;
        modes::lift(
            items,
            if is_exported { Audience::Dependents } else { Audience::Own },
            self.scope.cx.names,
        )
    }

    fn is_interface(&self) -> bool {
        self.public == "INTERFACE"
    }

    fn source(&self, file: &File) -> Arg {
        mirror::source_path(self.scope, &self.target.id, self.cc, &file.location)
    }

    /// The sources to compile, in the order of their objects in a link.
    fn compiled(&self) -> List<Arg> {
        self.cc.srcs.filter_map(|it| (!it.is_directory).then(|| self.source(it))).distinct()
    }

    /// The other files to list as the target's sources.
    fn listed(&self) -> List<Arg> {
        let cc = self.cc;
        let objects = cc.prebuilt.iter().filter(|item| item.value.linkage == Linkage::Object);
        // The shared object that a test loads is made in another folder, and so needs a full path.
        let mut sources: List<Arg> =
            objects.map(|it| (it.when.clone(), self.scope.path(&it.value.file.location))).collect();
        let (cx, is_objects) =
            (self.scope.cx, |id| self.scope.cx.plan.targets.get(id).is_some_and(is_objects));
        let bundled = pairs(&cc.implementation_deps).filter(|(_, id)| is_objects(id));
        sources.extend(bundled.map(|(when, id)| {
            (when.clone(), Arg::from(cx.names.target(id)).inside("TARGET_OBJECTS"))
        }));
        let headers = self.headers.sources();
        sources
            .extend(headers.map(|(when, it)| (when.clone(), self.scope.short_path(&it.location))));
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
        let compiled = self.compiled();
        let mut listed = by_condition(self.listed());
        let mut runs = Vec::from_iter(runs(&compiled));
        let mut first = match runs.first() {
            Some((when, _)) if when.is_always() => runs.remove(0).1,
            _ => Vec::new(),
        };
        first.extend(listed.shift_remove(&Condition::ALWAYS).unwrap_or_default());
        let is_excluded = !self.target.by_default && !self.is_interface();
        body.then(add.flag("EXCLUDE_FROM_ALL", is_excluded).items(first));
        for (when, files) in &mut runs {
            files.extend(listed.shift_remove(when).unwrap_or_default());
        }
        let add = |files| self.command("target_sources", "PRIVATE").items(files);
        body.sequence(runs.into_iter().map(|(when, files)| (when, add(files))));
        for (when, files) in listed {
            body.under(&when, add(files));
        }
    }

    pub fn describe(&self, body: &mut Body) {
        self.unusual_sources(body);
        self.headers.describe(&self.name, self.public, body);
        let is_inherited = |dep: &Guarded<TargetId>| {
            let kind = self.scope.cx.plan.targets.get(&dep.value).map(|it| &it.kind);
            let is_plain =
                |it: &CcLibrary| it.cc.cuda.is_none() && it.bundling != Bundling::Objects;
            dep.when.is_always()
                && matches!(kind, Some(Kind::CcLibrary(it)) if is_plain(it) && has_cxx_headers(&it.cc))
        };
        let needs_standard =
            self.public != "PRIVATE" && self.scope.cx.uses_cxx && has_cxx_headers(self.cc);
        if needs_standard && !self.cc.deps.iter().any(is_inherited) {
            let features = self.scope.cx.variable("cxx features");
            body.then(self.command("target_compile_features", self.public).items([features]));
        }
        let last = self.options(body);
        if let Some(own) = self.cc.toolchain.as_ref().filter(|_| !self.is_interface()) {
            toolchain::of_target(self.scope, &self.name, own, body);
        }
        if !self.languages.is_empty() {
            view_commands::add(self.scope, &self.target.id, self.cc, &self.name, body);
        }
        if !self.languages.is_empty() && self.cc.cuda.is_none() {
            compiler_inputs::write(self.scope, &self.target.id, self.cc, &self.name, body);
        }
        if !self.is_interface() {
            source_options::write(self.scope, &self.target.id, &self.name, self.cc, last, body);
        }
        self.for_windows(body);
        let (scope, target, cc, name, public) =
            (self.scope, self.target, self.cc, &*self.name, self.public);
        let is_installed = self.headers.role != Role::NotInstalled;
        Linker { scope, target, cc, name, public, is_installed }.write(body);
        let cx = self.scope.cx;
        let is_written = |file: &File| {
            let makers = cx.survey.makers.get(&file.location);
            makers.is_some_and(|all| all.iter().all(|it| it.is_written))
        };
        let built = cc_files(self.cc).filter(|(_, file)| file.owner.is_some() && !is_written(file));
        let makers = cx.makers_of(built, &cx.names.target(&self.target.id));
        body.depend(&self.name, makers);
    }

    fn unusual_sources(&self, body: &mut Body) {
        for (when, file) in pairs(&self.cc.srcs).filter(|(_, file)| !file.is_directory) {
            let properties = match file.extension() {
                "cu" | "cl" if self.cc.cuda.is_none() => vec!["LANGUAGE".into(), "CXX".into()],
                "asm" => vec![self.scope.cx.variable("dot asm")],
                _ => continue,
            };
            let set = Command::new("set_source_files_properties").arg(self.source(file));
            body.under(when, set.arg("PROPERTIES").args_from(properties));
        }
        for (when, glob) in pairs(&self.cc.src_globs) {
            let package = glob.package.clone();
            let folder = self.scope.path(&ExecPath::source(package.repo, package.path));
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

    fn for_windows(&self, body: &mut Body) {
        let set = Command::new("set_target_properties").arg(&self.name).arg("PROPERTIES");
        let is_dll = matches!(&self.target.kind, Kind::CcBinary(binary) if binary.linkshared);
        if let Some(when) = self.cc.exports_all_symbols.as_ref().filter(|_| is_dll) {
            body.under(when, set.clone().arg("WINDOWS_EXPORT_ALL_SYMBOLS").arg("ON"));
        }
        if let Some(when) = self.cc.static_msvcrt.as_ref().filter(|_| !self.is_interface()) {
            body.under(
                when,
                set.arg("MSVC_RUNTIME_LIBRARY").arg("MultiThreaded$<$<CONFIG:Debug>:Debug>"),
            );
        }
    }

    /// A compiler option. A folder that it names may be searched for headers.
    fn option(&self, word: &Word) -> Arg {
        let mirrored = |path: &ExecPath| mirror::own_folder(self.scope.cx, &self.target.id, path);
        spell_word(word, |path| mirrored(path).unwrap_or_else(|| self.scope.path(path)))
    }

    /// Writes the target's macros and options, and returns the words that its sources need after all of those.
    fn options(&self, body: &mut Body) -> BySource<'a> {
        let cc = self.cc;
        let mut options = CompileOptions::default();
        let mut commands = Vec::new();
        let calls = |visibility, items: &_| self.calls("target_compile_options", visibility, items);
        let compiles = !self.languages.is_empty();
        let restated = match compiles {
            true => self.scope.cx.survey.macros.restated(self.target, cc),
            false => Restated::default(),
        };
        commands.extend(calls(
            "PRIVATE",
            &options.spell(&restated.first.map(|it| Arg::from(it)), None),
        ));
        let mut last = BySource::default();
        for source in
            cc.srcs.iter().filter(|it| !it.value.is_directory && !restated.last.is_empty())
        {
            let words =
                restated.last.iter().map(|it| (it.when.and(&source.when), Arg::from(&it.value)));
            last.entry(&source.value).or_default().extend(words);
        }
        // CMake sorts definitions, so one that overrides another goes among the options, after them.
        let rivalled = macros::rivalled(&cc.local_defines);
        let overrides = |define: &str| {
            restated.overridden.contains(macros::name(define)) || rivalled.contains(define)
        };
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
                if words::is_simple_define(define) && !(is_local && overrides(define)) {
                    simple.push(when.clone(), Arg::from(define));
                } else {
                    others.push(when.clone(), Arg::from("-D").then(define));
                }
            }
            body.unordered(
                &self.command("target_compile_definitions", visibility),
                self.lift(simple, visibility),
            );
            commands.extend(calls(visibility, &options.spell(&others, None)));
        }
        let spell = |words: &[Guarded<Word>]| {
            words.iter().map(|word| (word.when.clone(), self.option(&word.value))).collect()
        };
        let mut private = List::new();
        let (copts, mut from) = (cc.copts.iter().as_slice(), 0);
        // A variable has each path as it is for any target, and so not in a mirror.
        let is_usual = |word: &Guarded<Word>| {
            let own = |path| mirror::own_folder(self.scope.cx, &self.target.id, path);
            word.value.0.iter().all(|it| !matches!(it, Piece::Path(path) if own(path).is_some()))
        };
        let stretches = self.scope.lists.stretches(self.target, Attribute::Copts).into_iter();
        for (range, variable) in stretches.filter(|it| copts[it.0.clone()].iter().all(is_usual)) {
            private.extend(options.spell(&spell(&copts[from..range.start]), None));
            from = range.end;
            if private.is_empty()
                && from == copts.len()
                && commands.is_empty()
                && cc.conlyopts.is_empty()
                && cc.cxxopts.is_empty()
            {
                private.push(Condition::ALWAYS, variable);
                continue;
            }
            // CMake drops a repeated option, so the variable serves only if it repeats none.
            let words = spell(&copts[range]);
            match options.spell(&words, None) {
                here if here == CompileOptions::default().spell(&words, None) => {
                    private.push(Condition::ALWAYS, variable)
                }
                here => private.extend(here),
            }
        }
        private.extend(options.spell(&spell(&copts[from..]), None));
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
        last
    }
}
