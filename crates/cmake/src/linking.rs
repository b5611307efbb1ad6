//! What a C or C++ target links: its libraries, its prebuilt files and its linker options.

use unbazel_ir::{
    Cc, Condition, ExecPath, File, Guarded, Kind, Linkage, List, Piece, Prebuilt, Target, Word,
};

use crate::conditions::{Body, calls};
use crate::context::{Scope, exec_item, spell_word};
use crate::modes::{self, Audience};
use crate::plan::pairs;
use crate::shared::Attribute;
use crate::syntax::{Arg, Command};
use crate::{dependencies, install, words};

pub struct Linker<'a> {
    pub scope: &'a Scope<'a>,
    pub target: &'a Target,
    pub cc: &'a Cc,
    pub name: &'a str,
    /// The visibility keyword for the properties that dependents inherit.
    pub public: &'static str,
    pub is_installed: bool,
}

/// The file that a word is, if it tells a DLL what to export. CMake takes that as a source.
fn module_definition(word: &Word) -> Option<&ExecPath> {
    match word.0.as_slice() {
        [Piece::Path(path)] if path.path.extension() == "def" => Some(path),
        _ => None,
    }
}

/// The response file that a word names, as in `@file` and `-Wl,@file`.
fn response_file(word: &Word) -> Option<&ExecPath> {
    match word.0.as_slice() {
        [Piece::Text(text), Piece::Path(path)] if text.ends_with('@') => Some(path),
        _ => None,
    }
}

impl Linker<'_> {
    fn command(&self, name: &'static str, visibility: &str) -> Command {
        Command::new(name).arg(self.name).arg(visibility)
    }

    fn lift(&self, items: List<Arg>, visibility: &str) -> List<Arg> {
        let is_exported = visibility != "PRIVATE" && self.is_installed;
        let audience = if is_exported { Audience::Dependents } else { Audience::Own };
        modes::lift(items, audience, self.scope.cx.names)
    }

    /// A link item with a path, which an installed library has in two forms.
    fn with_paths(&self, spell: impl Fn(&dyn Fn(&ExecPath) -> Arg) -> List<Arg>) -> List<Arg> {
        let is_response = |path: &ExecPath| {
            self.cc.linkopts.values().any(|word| response_file(word) == Some(path))
        };
        let built = spell(&|path| match is_response(path) {
            true => Arg::variable("UNBAZEL_OUT")
                .child("unbazel-cmake/responses")
                .child(self.name)
                .child(&path.exec_text()),
            false => self.scope.path(path),
        });
        if !self.is_installed {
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
    fn options(&self) -> List<Arg> {
        if self.cc.linkopts.is_empty() {
            return List::new();
        }
        let all = self.cc.linkopts.iter().as_slice();
        let items = |words: &[Guarded<Word>]| {
            self.with_paths(|path| {
                let words = words.iter().filter(|word| module_definition(&word.value).is_none());
                let words = words.map(|word| (word.when.clone(), spell_word(&word.value, path)));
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

    /// The call that links a shared library as a file.
    fn shared(&self, file: &File) -> Command {
        let (cx, path) = (self.scope.cx, &file.location);
        let owner = file.owner.as_ref().and_then(|id| cx.plan.targets.get(id));
        let owner = owner.filter(|it| matches!(&it.kind, Kind::CcBinary(it) if it.output == *file));
        let is_import_library = |it: &&Prebuilt| {
            it.linkage == Linkage::Static && it.file.extension() == "lib" && owner.is_none()
        };
        let import_library = self.cc.prebuilt.values().find(is_import_library);
        self.command("unbazel_link_shared", self.public)
            .items([self.scope.path(path)])
            .section("INSTALLED", self.is_installed.then(|| install::linked_path(cx, path)))
            .section("MADE_BY", owner.map(|it| cx.names.target(&it.id)))
            .section("IMPORT_LIBRARY", import_library.map(|it| self.scope.path(&it.file.location)))
    }

    pub fn write(&self, body: &mut Body) {
        let (cc, scope, is_installed) = (self.cc, self.scope, self.is_installed);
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
        if self.public == "INTERFACE" {
            items.extend(std::mem::take(&mut hidden).map(|item| item.clone().inside("LINK_ONLY")));
        }
        let mut last = self.options();
        if hidden.is_empty() {
            items.extend(std::mem::take(&mut last));
        }
        let shared = pairs(&cc.prebuilt).filter(|(_, it)| it.linkage == Linkage::Shared);
        let mut commands =
            Vec::from_iter(shared.map(|(when, it)| (when.clone(), self.shared(&it.file))));
        let command = |visibility| self.command("target_link_libraries", visibility);
        let mut public = calls(&command(self.public), &items);
        // One call has the public and the private libraries, as people write it.
        if let Some((when, first)) = public.last_mut()
            && when.is_always()
            && hidden.iter().all(|it| it.when.is_always())
        {
            *first =
                first.clone().section("PRIVATE", std::mem::take(&mut hidden).values().cloned());
        }
        commands.extend(public);
        commands.extend(calls(&command("PRIVATE"), &hidden));
        commands.extend(calls(&command(self.public), &last));
        body.sequence(commands);
        self.write_inputs(body);
    }

    /// Adds the options that are no link items, and the files that options name.
    fn write_inputs(&self, body: &mut Body) {
        let (cc, scope) = (self.cc, self.scope);
        let is_library = self.public != "PRIVATE";
        let visibility = if is_library { "INTERFACE" } else { "PRIVATE" };
        let slashed =
            cc.linkopts.filter_map(|word| Some(scope.word(word)).filter(words::is_slash_option));
        body.ordered(
            &self.command("target_link_options", visibility),
            &self.lift(slashed, visibility),
        );
        let definitions = cc.linkopts.filter_map(|word| Some(scope.path(module_definition(word)?)));
        body.unordered(&self.command("target_sources", visibility), definitions);
        let responses = cc.linkopts.filter_map(|word| response_file(word).cloned()).merged();
        for (when, path) in pairs(&responses) {
            let file = cc.linker_inputs.values().find(|it| it.location == *path);
            let unowned = File::source(path.repo.clone(), path.path.clone());
            let command = Command::new("unbazel_response_file").arg(self.name);
            let command = command.arg(exec_item(file.unwrap_or(&unowned)));
            body.under(when, command.section("DEPENDS", file.and_then(|it| scope.cx.maker(it))));
        }

        let property = if is_library { "INTERFACE_LINK_DEPENDS" } else { "LINK_DEPENDS" };
        let append = Command::new("set_property").arg("TARGET").arg(self.name).arg("APPEND");
        let inputs = cc.linker_inputs.map(|file| match scope.path(&file.location) {
            path if self.is_installed => path.inside("BUILD_INTERFACE"),
            path => path,
        });
        body.unordered(&append.arg("PROPERTY").arg(property), inputs);
    }
}
