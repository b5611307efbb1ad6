//! What a C or C++ target links: its libraries, its prebuilt files and its linker options.

use unbazel_ir::{
    Cc, Condition, ExecPath, File, Guarded, Kind, Linkage, List, Piece, Prebuilt, Target, Word,
    digest,
};

use crate::conditions::{Body, calls};
use crate::context::{Scope, exec_item, spell_word};
use crate::modes::{self, Audience};
use crate::plan::pairs;
use crate::shared::Attribute;
use crate::syntax::{Arg, Command, Node, Test, append_property};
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

    /// The commands that link a shared library as a file, so that programs find it wherever they run.
    fn shared(&self, file: &File) -> Vec<Node> {
        let (cx, at, path) = (self.scope.cx, &file.location, self.scope.path(&file.location));
        let installed = self.is_installed.then(|| install::linked_path(cx, at));
        let owner = file.owner.as_ref().and_then(|id| cx.plan.targets.get(id));
        let maker = owner.filter(|it| matches!(&it.kind, Kind::CcBinary(it) if it.output == *file));
        let call = |name, built: Arg, installed: Option<Arg>| {
            let installed = installed.map(|it| it.inside("INSTALL_INTERFACE"));
            Node::from(
                self.command(name, self.public)
                    .items([self.in_build(built)].into_iter().chain(installed)),
            )
        };
        if maker.is_none() && file.extension() == "dll" {
            let (name, mut nodes) = self.imported_dll(file);
            nodes.push(call("target_link_libraries", name, installed));
            return nodes;
        }
        let folder = self.scope.path(&at.folder());
        let run_path = Arg::from("LINKER:-rpath,").then(folder.clone());
        let by_path = match maker {
            Some(it) => {
                vec![call("target_link_libraries", cx.names.target(&it.id).into(), installed)]
            }
            None => vec![
                call("target_link_options", run_path, None),
                call("target_link_libraries", path.clone(), installed),
            ],
        };
        if maker.is_none() && file.extension() == "dylib" {
            return by_path;
        }
        // Without a soname, a program would know the library by the path that the linker was given.
        let installed = self.is_installed.then(|| install::linked_path(cx, &at.folder()));
        let link = self.command("target_link_libraries", self.public);
        let link = link.items([format!("-l:{}", at.path.file_name())]);
        let mut by_name = vec![call("target_link_directories", folder, installed), link.into()];
        let own = (self.public != "INTERFACE").then(|| ("LINK_DEPENDS", path.clone()));
        let inherited =
            (self.public != "PRIVATE").then(|| ("INTERFACE_LINK_DEPENDS", self.in_build(path)));
        for (property, path) in own.into_iter().chain(inherited) {
            by_name.push(append_property(self.name, property).items([path]).into());
        }
        let (variable, text) = ("CMAKE_EXECUTABLE_FORMAT".to_owned(), "ELF".to_owned());
        vec![Node::when(Test::Equals { variable, text }, by_name, by_path)]
    }

    /// A target for a DLL, and the commands that define it. CMake then knows the DLL, and `unbazel_cc_binary`
    /// copies it to each program's folder.
    fn imported_dll(&self, file: &File) -> (Arg, Vec<Node>) {
        let is_import_library =
            |it: &&Prebuilt| it.linkage == Linkage::Static && it.file.extension() == "lib";
        let linked = self.cc.prebuilt.values().find(is_import_library).map_or(file, |it| &it.file);
        let name = Arg::from(format!("{}+dll-{}", self.name, digest(&file.exec_text())));
        let add = Command::new("add_library").arg(name.clone());
        let set = Command::new("set_target_properties").arg(name.clone()).arg("PROPERTIES");
        let set = set.section("IMPORTED_LOCATION", [self.scope.path(&file.location)]);
        let set = set.section("IMPORTED_IMPLIB", [self.scope.path(&linked.location)]);
        (name, vec![add.args_from(["SHARED", "IMPORTED", "GLOBAL"]).into(), set.into()])
    }

    /// An item that holds only in the build. An installed target has to say so.
    fn in_build(&self, item: Arg) -> Arg {
        if self.is_installed { item.inside("BUILD_INTERFACE") } else { item }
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
        let mut nodes = Vec::new();
        for (when, it) in shared {
            nodes.extend(self.shared(&it.file).into_iter().map(|node| (when.clone(), node)));
        }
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
        let commands =
            [public, calls(&command("PRIVATE"), &hidden), calls(&command(self.public), &last)];
        nodes.extend(commands.into_iter().flatten().map(|(when, it)| (when, it.into())));
        body.sequence(nodes);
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
        let inputs = cc.linker_inputs.map(|file| self.in_build(scope.path(&file.location)));
        body.unordered(&append_property(self.name, property), inputs);
    }
}
