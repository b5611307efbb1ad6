//! C, C++ and assembly targets.

use std::collections::BTreeSet;

use unbazel_ir::{
    Cc, CcBinary, CcLibrary, Condition, File, Guarded, Language, Linkage, List, Target, Word,
};
use unbazel_plan::edges::cc_files;

use crate::conditions::{Body, by_condition, calls, runs};
use crate::context::{Scope, spell_word};
use crate::headers::Headers;
use crate::installed::Role;
use crate::item::item;
use crate::modes::{self, Audience};
use crate::plan::pairs;
use crate::shared::Attribute;
use crate::survey::{languages, macro_name};
use crate::syntax::{Arg, Command, Node, Test};
use crate::words::{self, CompileOptions};
use crate::{dependencies, install, toolchain};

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
    let link = |item: Arg| {
        Node::from(Command::new("target_link_libraries").arg(&whole).arg("INTERFACE").items([item]))
    };
    let all = Arg::from("WHOLE_ARCHIVE,").then(&name).inside("LINK_LIBRARY");
    let node = if is_static {
        link(scope.cx.variable("between shared").then(format!(",{name},")).then(all).inside("IF"))
    } else {
        let keep = Arg::from("LINKER:--no-as-needed").inside("$<NOT:$<PLATFORM_ID:Darwin>>");
        let keep = Command::new("target_link_options").arg(&whole).arg("INTERFACE").items([keep]);
        Node::when(
            Test::True("BUILD_SHARED_LIBS".into()),
            vec![link(name.into()), keep.into()],
            vec![link(all)],
        )
    };
    body.then_under(alwayslink, node);
}

/// Whether a library has code of its own, and not only headers and dependencies.
fn compiles(library: &CcLibrary) -> bool {
    let cc = &library.cc;
    let has_objects = cc.prebuilt.values().any(|prebuilt| prebuilt.linkage == Linkage::Object);
    !cc.srcs.is_empty() || !cc.src_globs.is_empty() || has_objects || library.archive.is_some()
}

/// Whether a target's own options choose a C++ standard.
pub fn has_own_standard(cc: &Cc) -> bool {
    let toolchain = cc.toolchain.iter().flat_map(|it| it.cxx.values());
    let words =
        cc.copts.values().chain(cc.cxxopts.values()).chain(toolchain).filter_map(Word::as_text);
    let is_standard =
        |text: &str| text.contains("++") && (text.contains("std=") || text.contains("std:"));
    words.into_iter().any(is_standard) && languages(cc).contains(&Language::Cxx)
}

/// Names the file of a library, if it is not named for its target or must lie at a certain path.
pub fn name_file(scope: &Scope, target: &Target, library: &CcLibrary, body: &mut Body) {
    let set = Command::new("set_target_properties")
        .arg(scope.cx.names.target(&target.id))
        .arg("PROPERTIES");
    if let Some(File { location, .. }) = &library.archive {
        let folder = unbazel_ir::ExecPath {
            path: location.path.parent().unwrap_or_default(),
            ..location.clone()
        };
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

    // With no type, BUILD_SHARED_LIBS decides.
    let index = cx.plan.targets.index(&target.id);
    let is_archive = index.is_some_and(|index| cx.survey.archives.contains(&index));
    let is_static = !library.linkstatic.is_never() || is_archive;
    let add = Command::new("add_library").arg(name);
    writer.define(add.flag("INTERFACE", !compiles).flag("STATIC", compiles && is_static), body);
    let alwayslink = if compiles { library.alwayslink.clone() } else { Condition::never() };
    aliases(scope, target, &alwayslink, is_static, body);
    if compiles {
        name_file(scope, target, library, body);
        let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
        body.then_under(&library.linkstatic, set.clone().arg("UNBAZEL_LINKSTATIC").arg("ON"));
        if writer.languages.contains(&Language::Assembly) {
            // CMake cannot link a shared library with the assembler.
            body.then(set.arg("LINKER_LANGUAGE").arg(if cx.uses_cxx { "CXX" } else { "C" }));
        }
    }
    writer.describe(body);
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

    /// The files to list as the target's sources.
    fn sources(&self) -> List<Arg> {
        let cc = self.cc;
        let objects = cc.prebuilt.iter().filter(|item| item.value.linkage == Linkage::Object);
        let headers = self.headers.sources();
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
        self.headers.describe(&self.name, self.public, body);
        let has_cxx = self.languages.contains(&Language::Cxx) || self.languages.is_empty();
        let has_headers = !self.cc.hdrs.is_empty() || !self.cc.other_hdrs.is_empty();
        if self.public != "PRIVATE" && self.scope.cx.uses_cxx && has_cxx && has_headers {
            let features = self.scope.cx.variable("cxx features");
            body.then(self.command("target_compile_features", self.public).items([features]));
        }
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
            body.unordered(
                &self.command("target_compile_definitions", visibility),
                self.lift(simple, visibility),
            );
            commands.extend(calls(visibility, &options.spell(&others, None)));
        }
        let spell = |words: &[Guarded<Word>]| {
            words.iter().map(|word| (word.when.clone(), self.scope.word(&word.value))).collect()
        };
        let mut private = List::new();
        let (copts, mut from) = (cc.copts.iter().as_slice(), 0);
        for (range, variable) in self.scope.lists.stretches(self.target, Attribute::Copts) {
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
    }

    /// A link item with a path, which an installed library has in two forms.
    fn with_paths(
        &self,
        spell: impl Fn(&dyn Fn(&unbazel_ir::ExecPath) -> Arg) -> List<Arg>,
    ) -> List<Arg> {
        let built = spell(&|path| self.scope.path(path));
        if self.headers.role == Role::NotInstalled {
            return built;
        }
        let installed = spell(&|path| install::linked_path(self.scope.cx, path));
        if built == installed {
            return built;
        }
        let mut items = built.map(|item| item.clone().inside("BUILD_INTERFACE"));
        items.extend(installed.map(|item| item.clone().inside("INSTALL_INTERFACE")));
        items
    }

    /// The items for `linkopts`, without those that are options of Microsoft's linker.
    fn linker_options(&self) -> List<Arg> {
        if self.cc.linkopts.is_empty() {
            return List::new();
        }
        let all = self.cc.linkopts.iter().as_slice();
        let items = |words: &[Guarded<Word>]| {
            self.with_paths(|path| {
                let words =
                    words.iter().map(|word| (word.when.clone(), spell_word(&word.value, path)));
                words::link_items(&words.filter(|(_, it)| !words::is_slash_option(it)).collect())
            })
        };
        let (mut list, mut from) = (List::new(), 0);
        for (range, variable) in self.scope.lists.stretches(self.target, Attribute::Linkopts) {
            list.extend(items(&all[from..range.start]));
            list.push(Condition::ALWAYS, variable);
            from = range.end;
        }
        list.extend(items(&all[from..]));
        self.lift(list, self.public)
    }

    fn link(&self, body: &mut Body) {
        let (cc, scope) = (self.cc, self.scope);
        let is_installed = self.headers.role != Role::NotInstalled;
        let mut items = self.with_paths(|path| {
            cc.prebuilt.filter_map(|prebuilt| {
                let path = || path(&prebuilt.file.location);
                match prebuilt.linkage {
                    Linkage::Object | Linkage::Shared => None,
                    Linkage::Static => Some(path()),
                    Linkage::WholeArchive => {
                        Some(Arg::from("WHOLE_ARCHIVE,").then(path()).inside("LINK_LIBRARY"))
                    }
                }
            })
        });
        items.extend(dependencies::link_items(scope.cx, &cc.deps, is_installed));
        let mut hidden = dependencies::link_items(scope.cx, &cc.implementation_deps, is_installed);
        if self.is_interface() {
            items.extend(std::mem::take(&mut hidden).map(|item| item.clone().inside("LINK_ONLY")));
        }
        let mut last = self.linker_options();
        if hidden.is_empty() {
            items.extend(std::mem::take(&mut last));
        }
        let mut commands = Vec::new();
        for (when, prebuilt) in pairs(&cc.prebuilt).filter(|(_, it)| it.linkage == Linkage::Shared)
        {
            let path = &prebuilt.file.location;
            let installed = is_installed.then(|| install::linked_path(scope.cx, path));
            let link = self.command("unbazel_link_shared", self.public).items([scope.path(path)]);
            commands.push((when.clone(), link.section("INSTALLED", installed)));
        }
        for (visibility, items) in
            [(self.public, &items), ("PRIVATE", &hidden), (self.public, &last)]
        {
            commands.extend(calls(&self.command("target_link_libraries", visibility), items));
        }
        body.sequence(commands);

        let is_library = self.public != "PRIVATE";
        let visibility = if is_library { "INTERFACE" } else { "PRIVATE" };
        let slashed =
            cc.linkopts.filter_map(|word| Some(scope.word(word)).filter(words::is_slash_option));
        body.sequence(self.calls("target_link_options", visibility, &slashed));
        let property = if is_library { "INTERFACE_LINK_DEPENDS" } else { "LINK_DEPENDS" };
        let append = Command::new("set_property").arg("TARGET").arg(&self.name).arg("APPEND");
        let inputs = cc.linker_inputs.map(|file| match scope.path(&file.location) {
            path if is_installed => path.inside("BUILD_INTERFACE"),
            path => path,
        });
        body.unordered(&append.arg("PROPERTY").arg(property), inputs);
    }
}
