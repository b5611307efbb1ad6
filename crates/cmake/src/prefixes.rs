//! `include_prefix` and `strip_include_prefix`, where no real folder has just the right headers.
//!
//! As under Bazel, the headers then get their names in a folder of links. A line that includes a header
//! would not do: the header would see other neighbours, and `#include_next` would start from the top.

use unbazel_ir::{Cc, Condition, FastMap, File, List, RelPath, Root, VirtualIncludes, digest};

use crate::conditions::{Body, by_condition};
use crate::context::{Scope, exec_item};
use crate::item::is_safe;
use crate::plan::pairs;
use crate::syntax::{Arg, Command, Node, set};

/// The variables that `templates/prefixes.cmake` reads: a folder, and pairs of a name in that and a header.
const FOLDER: &str = "prefixed";
const NAMES: &str = "second_names";

/// A library, with the keyword for what its dependents inherit.
pub struct Library<'a> {
    pub cc: &'a Cc,
    pub name: &'a str,
    pub public: &'a str,
}

impl Library<'_> {
    /// Gives the headers the names that `paths` says.
    pub fn add(&self, scope: &Scope, when: &Condition, paths: &VirtualIncludes, body: &mut Body) {
        let Self { cc, name, public } = *self;
        let named =
            outermost(cc.hdrs.filter_map(|file| Some((paths.path_of(file)?, file.clone()))));
        let is_checked_in = |File { location: at, .. }: &File| {
            at.root == Root::Source && at.repo.is_main() && is_safe(&at.path)
        };
        if !named.values().all(|(name, file)| is_safe(name) && is_checked_in(file)) {
            // The support function also links what the build makes or fetches.
            let headers = body.list("headers", &named.map(|(_, file)| exec_item(file)));
            let makers = body.list("makers", &scope.cx.makers_of(pairs(&cc.hdrs), name));
            let folder = |path: &str| (!path.is_empty()).then(|| Arg::from(path));
            let call = Command::new("unbazel_virtual_includes").arg(name).arg(public);
            let call = call.section("STRIP", folder(&paths.strip));
            let call = call.section("PREFIX", folder(&paths.prefix)).section("HEADERS", headers);
            return body.then_under(when, call.section("DEPENDS", makers));
        }
        scope.has_prefixes.set(true);
        // Another prefix may give one name to an older file, so it gets another folder and its users compile again.
        let own = format!("{name}-{}", digest(&format!("{}//{}", paths.strip, paths.prefix)));
        let folder = Arg::variable(FOLDER).child(&own).inside("BUILD_INTERFACE");
        let include = Command::new("target_include_directories").arg(name).arg(public);
        body.then_under(when, include.items([folder]));
        for (also, named) in by_condition(named) {
            let links = named
                .iter()
                .flat_map(|(name, file)| [Arg::from(&own).child(name), scope.path(&file.location)]);
            let append = Command::new("list").arg("APPEND").arg(NAMES);
            body.under(&when.and(&also), append.in_twos(links));
        }
    }
}

/// The headers that lie in no folder which is a header too. The link to such a file would be made through the
/// link to the folder, and so would take the place of the real file.
fn outermost(named: List<(RelPath, File)>) -> List<(RelPath, File)> {
    let named = named.merged();
    let all: FastMap<_, _> = pairs(&named).map(|(when, (name, _))| (name, when)).collect();
    let outside = |(when, header): (&Condition, &(RelPath, _))| {
        let folders = std::iter::successors(header.0.parent(), RelPath::parent);
        let is_inside = Condition::any(folders.filter_map(|it| all.get(&it).copied().cloned()));
        (when.and(&!&is_inside), header.clone())
    };
    pairs(&named).map(outside).filter(|(when, _)| !when.is_never()).collect()
}

/// The commands that a package needs before its targets.
pub fn start() -> [Node; 2] {
    let folder = Arg::variable("CMAKE_CURRENT_BINARY_DIR").child("CMakeFiles/prefixed");
    [set(FOLDER).arg(folder).into(), set(NAMES).arg("").into()]
}

/// The commands that make the links, after the package's targets.
pub fn end() -> Node {
    Node::Text(include_str!("../templates/prefixes.cmake").to_owned())
}
