//! Compares which file each `#include` finds.
//!
//! Bazel's compiler sees only declared files, and the generated build's sees real folders. So equal
//! lists of folders prove nothing, and unequal ones may do no harm. Both searches are carried out
//! here: for each name of each declared header, and for each `#include` that the source reaches.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_ir::{IncludeKind, Target};

use super::compile::Compilation;
use super::{Built, Lists};
use crate::arguments::{Argument, parse, plain_folder};
use crate::chosen::Order;
use crate::findings::{Findings, Kind};
use crate::names::BIN;
use crate::recorder::Call;

/// The folders that the machine's compiler searches last.
static SYSTEM_FOLDERS: LazyLock<Vec<Utf8PathBuf>> = LazyLock::new(|| {
    let output = Command::new("c++").args(["-xc++", "-E", "-v", "-"]).stdin(Stdio::null()).output();
    let text =
        output.map(|it| String::from_utf8_lossy(&it.stderr).into_owned()).unwrap_or_default();
    let listed = text.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
    listed.map_while(|line| Some(line.strip_prefix(' ')?.into())).collect()
});

/// The start of the note about a name that would find the wrong file.
const LATENT: &str = "some headers could be hidden from an #include that no source has yet";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Include {
    /// It is empty if a macro gives it.
    name: String,
    is_quoted: bool,
}

/// What has been read from the disk, since most compilations share most headers.
#[derive(Default)]
pub(super) struct Cache {
    includes: HashMap<String, Rc<[Include]>>,
    is_file: HashMap<String, bool>,
}

/// The folders of a command line, in the order of the search.
struct Search(Vec<(IncludeKind, String)>);

impl Search {
    fn new(arguments: &[Argument], spell: impl Fn(&str) -> String) -> Self {
        let of_kind = |wanted| {
            arguments.iter().filter_map(move |argument| match argument {
                Argument::Include(kind, folder) if *kind == wanted => Some((wanted, folder)),
                _ => None,
            })
        };
        let kinds = [IncludeKind::Quote, IncludeKind::Plain, IncludeKind::System];
        let all: Vec<_> =
            kinds.into_iter().flat_map(of_kind).map(|(k, it)| (k, spell(it))).collect();
        // A folder that is a system folder too is searched only as one.
        let is_system = |folder: &String| all.contains(&(IncludeKind::System, folder.clone()));
        let counts = |(kind, it): &&(_, String)| *kind == IncludeKind::System || !is_system(it);
        Self(all.iter().filter(counts).cloned().collect())
    }

    /// The paths to try for an `#include` in a file of the folder `beside`.
    fn paths<'s>(
        &'s self,
        include: &'s Include,
        beside: Option<&'s str>,
    ) -> impl Iterator<Item = String> {
        let folders = self.0.iter().filter(|it| include.is_quoted || it.0 != IncludeKind::Quote);
        let folders =
            beside.filter(|_| include.is_quoted).into_iter().chain(folders.map(|it| &*it.1));
        folders.map(|folder| format!("{folder}/{}", include.name))
    }
}

/// The `#include` lines of a text, whatever conditions they are under.
fn scan(text: &str) -> Vec<Include> {
    let include = |line: &str| {
        let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
        let rest = rest.trim_start();
        let name = match rest.strip_prefix(['"', '<']) {
            Some(rest) => rest.split_once(['"', '>'])?.0,
            None if rest.starts_with(char::is_alphabetic) => "",
            None => return None,
        };
        Some(Include { name: name.to_owned(), is_quoted: rest.starts_with('"') })
    };
    text.lines().filter_map(include).collect()
}

/// The headers that a compilation really reads. `None` if the preprocessor cannot tell.
fn headers_read(call: &Call, is_c: bool) -> Option<HashSet<Utf8PathBuf>> {
    let mut command = Command::new(if is_c { "cc" } else { "c++" });
    let mut words = call.arguments.iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-o" | "-MF" | "-MT" | "-MQ" => _ = words.next(),
            "-MD" | "-MMD" | "-MP" => {}
            _ => _ = command.arg(word),
        }
    }
    command.args(["-E", "-H"]).current_dir(call.folder()).stdin(Stdio::null());
    let output = command.stdout(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    // The option -H prints each header behind a dot for each level of inclusion.
    let path = |line: &str| {
        let name = line.strip_prefix('.')?.trim_start_matches('.').strip_prefix(' ')?;
        call.folder().join(name).canonicalize_utf8().ok()
    };
    Some(String::from_utf8_lossy(&output.stderr).lines().filter_map(path).collect())
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

impl<'a> Built<'a> {
    /// The file that one of Bazel's links leads to, such as the header behind a virtual include.
    pub(super) fn origin(&self, name: &str) -> String {
        let actions = self.all.actions;
        let next = |name: &&str| {
            let link = actions.maker(name).filter(|maker| maker.mnemonic.contains("Symlink"))?;
            actions.inputs(link).pop()
        };
        std::iter::successors(Some(name), next).take(16).last().unwrap_or(name).to_owned()
    }

    /// Bazel's name for a file that the compiler reads.
    pub(super) fn file_name(&self, path: &Utf8Path) -> String {
        self.places.name(&self.forwarded(path))
    }

    /// Where it cannot make a link, a build writes a file that only includes the real one.
    fn forwarded(&self, path: &Utf8Path) -> Utf8PathBuf {
        match &*self.includes(path.as_str()) {
            [only] if only.name.starts_with('/') && self.places.is_scratch(path) => {
                only.name.clone().into()
            }
            _ => path.to_owned(),
        }
    }

    fn includes(&self, path: &str) -> Rc<[Include]> {
        let read = || scan(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default())).into();
        self.headers.borrow_mut().includes.entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn is_file(&self, path: &str) -> bool {
        let ask = || Utf8Path::new(path).is_file();
        *self.headers.borrow_mut().is_file.entry(path.to_owned()).or_insert_with(ask)
    }

    fn our_search(&self, call: &Call) -> Search {
        let arguments = parse(call.arguments.iter().cloned());
        Search::new(&arguments, |folder| self.places.follow(&call.folder().join(folder)).into())
    }

    /// Compares the folders for what the search does not show: one that only the build has, and
    /// one that is a system folder, whose warnings are hidden, on one side alone.
    pub(super) fn folders(&self, compilation: &Compilation, call: &Call) -> Lists {
        let unlinked: Vec<_> =
            compilation.arguments.iter().map(|it| self.all.unlinked(it.clone())).collect();
        let theirs = Search::new(&unlinked, str::to_owned).0;
        let is_system = |kind: &IncludeKind| *kind == IncludeKind::System;
        let spell = |kind, name: &str| {
            format!("{}{name}", if is_system(kind) { "-isystem " } else { "-I" })
        };
        let mut sides = [Vec::new(), Vec::new()];
        let ours = self.our_search(call).0;
        for (kind, folder) in ours.iter().filter(|it| !self.places.is_scratch(it.1.as_ref())) {
            let name = self.places.name(folder.as_ref());
            let is_root = name == "." || parent(&name) == "external";
            let same: Vec<_> = theirs.iter().filter(|it| it.1 == name).collect();
            if !is_root && !same.iter().any(|it| is_system(&it.0) == is_system(kind)) {
                sides[0].extend(same.iter().map(|it| spell(&it.0, &name)));
                sides[1].push(spell(kind, &name));
            }
        }
        let has = |name: &str| ours.iter().any(|it| it.1 == self.places.follow(name.as_ref()));
        let outside = theirs.iter().filter(|(_, name)| name.starts_with('/') && !has(name));
        sides[0].extend(outside.map(|(kind, name)| spell(kind, name)));
        let what = format!("the include folders of {}", compilation.source);
        Lists { kind: Kind::Includes, what, sides }
    }

    /// How many of Bazel's include folders the call does not search.
    pub(super) fn lacking_folders(&self, compilation: &Compilation, call: &Call) -> usize {
        let ours = self.our_search(call).0.into_iter();
        let ours: HashSet<String> = ours.map(|(_, it)| self.places.name(it.as_ref())).collect();
        let theirs = Search::new(&compilation.arguments, str::to_owned).0;
        theirs.iter().filter(|(_, name)| !ours.contains(name)).count()
    }

    /// The files in the sandbox of Bazel's compiler.
    fn declared(&self, compilation: &Compilation<'a>, search: &Search) -> HashSet<String> {
        let (all, target) = (self.all, compilation.pair.target);
        let edges = |user: &'a Target| all.libraries(user, user.id == target.id);
        let mut files = HashSet::from([compilation.source.to_owned()]);
        for cc in all.chosen.walk(target, Order::Pre, edges).iter().filter_map(|it| it.kind.cc()) {
            let headers =
                [&cc.hdrs, &cc.other_hdrs].into_iter().flat_map(|it| all.chosen.items(it));
            let names = headers.map(|file| all.names.path(&file.location));
            files.extend(names.flat_map(|name| [self.origin(&name), name]));
        }
        for (_, folder) in search.0.iter().filter(|it| it.1.contains("/_virtual_includes/")) {
            // The headers of a mapped library come from the machine in the generated build.
            let links = all.actions.below(folder).into_iter();
            let links = links.filter(|(_, link)| files.contains(&self.origin(link.output())));
            files.extend(links.map(|(name, _)| format!("{folder}/{name}")).collect::<Vec<_>>());
        }
        files
    }

    pub(super) fn headers(
        &self,
        compilation: &Compilation<'a>,
        call: &Call,
        findings: &mut Findings,
    ) {
        let Some(source) = call.source().map(|it| call.folder().join(it)) else { return };
        let theirs = Search::new(&compilation.arguments, str::to_owned);
        let ours = self.our_search(call);
        let declared = self.declared(compilation, &theirs);

        // Each entry is an `#include`, and the file that has it as each side names it.
        let mut pending: Vec<(Include, Option<Rc<[String; 2]>>)> = Vec::new();
        let enter = |pending: &mut Vec<_>, bazels: String, path: &Utf8Path| {
            let files = Rc::new([bazels, self.forwarded(path).into_string()]);
            pending.extend(
                self.includes(&files[1]).iter().map(|it| (it.clone(), Some(files.clone()))),
            );
        };
        enter(&mut pending, compilation.source.to_owned(), &source);
        let is_header = |file: &&String| {
            Utf8Path::new(file).extension().is_some_and(|it| it.starts_with('h') || it == "inc")
        };
        for file in declared.iter().filter(is_header) {
            for (kind, folder) in &theirs.0 {
                let name = match folder.as_str() {
                    "." => Some(file.as_str())
                        .filter(|it| !it.starts_with(BIN) && !it.starts_with("external/")),
                    _ => file.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')),
                };
                // Code has no business with these paths, which differ between versions of Bazel.
                let name = name.filter(|it| {
                    !it.contains("_virtual_includes/") && !it.starts_with("external/")
                });
                let is_quoted = *kind == IncludeKind::Quote;
                pending
                    .extend(name.map(|name| (Include { name: name.to_owned(), is_quoted }, None)));
            }
        }

        let (mut entered, mut wrong) = (HashSet::new(), BTreeMap::new());
        let (mut asked, mut latent) = (HashSet::new(), BTreeMap::new());
        let (is_c, read) = (compilation.source.ends_with(".c"), OnceCell::new());
        // An `#if` often guards the headers of a library that the target does not depend on.
        let is_read = |file: &Utf8Path| {
            let all = read.get_or_init(|| headers_read(call, is_c)).as_ref();
            all.zip(file.canonicalize_utf8().ok()).is_none_or(|(all, file)| all.contains(&file))
        };
        while let Some((include, user)) = pending.pop() {
            let beside = |side: usize| user.as_ref().map(|files| parent(&files[side]));
            let folder = beside(0).filter(|_| include.is_quoted).map(str::to_owned);
            // The standard headers include each other in angle brackets. What an installed library
            // quotes, Bazel's own copy of that library need not.
            let is_systems_own = (include.name.is_empty() || include.is_quoted)
                && beside(0).is_some_and(|it| it.starts_with('/'));
            if is_systems_own
                || include.name.starts_with('/')
                || !asked.insert((include.clone(), folder, user.is_some()))
                || include.name.is_empty()
            {
                continue;
            }
            let expected = theirs
                .paths(&include, beside(0))
                .map(|it| plain_folder(&it))
                .find(|it| declared.contains(it));
            let found =
                ours.paths(&include, beside(1)).find(|it| self.is_file(it)).map(Utf8PathBuf::from);
            let sides = match (expected, found) {
                (Some(expected), Some(found)) => {
                    let names = [self.origin(&expected), self.origin(&self.file_name(&found))];
                    let is_copy = || self.places.read(&names[0]) == fs::read(&found).ok();
                    if names[0] == names[1] || is_copy() {
                        // Only what the source reaches is read, not each header that it could name.
                        if user.is_some() && entered.insert(expected.clone()) {
                            enter(&mut pending, expected, &found);
                        }
                        continue;
                    }
                    names
                }
                (Some(expected), None)
                    if !self.places.locate(&self.origin(&expected)).is_empty() =>
                {
                    [self.origin(&expected), "nothing".to_owned()]
                }
                (None, Some(found))
                    if self.hides_system_header(&include, &found, &declared) && is_read(&found) =>
                {
                    ["the system's header".to_owned(), self.file_name(&found)]
                }
                // One standard header includes another, which a file of the workspace may hide.
                (None, None) => {
                    let folders =
                        SYSTEM_FOLDERS.iter().filter(|it| !is_c || !it.as_str().contains("/c++/"));
                    for path in folders.map(|folder| folder.join(&include.name)) {
                        if self.is_file(path.as_str()) && entered.insert(path.to_string()) {
                            enter(&mut pending, path.to_string(), &path);
                        }
                    }
                    continue;
                }
                _ => continue,
            };
            if user.is_some() { &mut wrong } else { &mut latent }.insert(include, sides);
        }
        // A name that nothing includes changes no program, unless a macro may spell it.
        if asked.iter().any(|(it, ..)| it.name.is_empty()) {
            wrong.append(&mut latent);
        }
        latent.retain(|include, _| !wrong.contains_key(include));
        if let Some((Include { name, .. }, [theirs, ours])) = latent.pop_first()
            && !findings.notes.iter().any(|note| note.starts_with(LATENT))
        {
            let source = compilation.source;
            findings.notes.insert(format!(
                "{LATENT}: in {source}, {name} would find {ours} and not {theirs}"
            ));
        }
        let side = |index: usize| {
            let entry = |(Include { name, is_quoted }, sides): (&Include, &[String; 2])| {
                let spelled = if *is_quoted { format!("\"{name}\"") } else { format!("<{name}>") };
                format!("{spelled} finds {}", sides[index])
            };
            wrong.iter().map(entry).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let what = format!("the headers of {}", compilation.source);
        findings.sequence(compilation.pair.label, Kind::Headers, &what, [side(0), side(1)]);
    }

    fn hides_system_header(
        &self,
        include: &Include,
        found: &Utf8Path,
        declared: &HashSet<String>,
    ) -> bool {
        let name = self.file_name(found);
        // The files of a declared folder are not listed.
        let is_in_folder =
            Utf8Path::new(&name).ancestors().skip(1).any(|it| declared.contains(it.as_str()));
        self.places.is_inside(&self.places.follow(found))
            && !is_in_folder
            && SYSTEM_FOLDERS.iter().any(|folder| self.is_file(folder.join(&include.name).as_str()))
    }
}
