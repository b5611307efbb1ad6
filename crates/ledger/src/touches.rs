//! The two commonest changes, which show in the text of one package alone: a comment, and a source
//! that comes or goes beside others of its kind. A back end need not write the other packages again.

use std::collections::BTreeMap;

use unbazel_ir::{
    FastMap, FastSet, File, Kind, List, Package, PackageId, Project, Target, TargetId,
};

/// What some packages were like before such changes.
#[derive(Default)]
pub struct Touches(BTreeMap<PackageId, Earlier>);

#[derive(Default)]
struct Earlier {
    comment: Option<Vec<String>>,
    comments: FastMap<TargetId, Vec<String>>,
    sources: FastMap<TargetId, List<File>>,
}

pub(crate) fn sources_of(target: &mut Target) -> Option<&mut List<File>> {
    match &mut target.kind {
        Kind::CcLibrary(library) => Some(&mut library.cc.srcs),
        Kind::CcBinary(binary) => Some(&mut binary.cc.srcs),
        _ => None,
    }
}

/// All that other packages can depend on about a target's sources: their conditions, folders and
/// extensions, in order. A file that is generated or has an unusual name counts by itself.
fn kinds(sources: &List<File>) -> Vec<impl PartialEq> {
    let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let kinds = sources.iter().map(|source| {
        let file = &source.value;
        let is_plain = file.owner.is_none() && file.location.path.file_name().bytes().all(is_usual);
        (&source.when, file.location.folder(), file.extension(), (!is_plain).then_some(file))
    });
    let mut seen = FastSet::default();
    kinds.filter(|kind| seen.insert(kind.clone())).collect()
}

impl Touches {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&mut self, id: &PackageId) -> &mut Earlier {
        self.0.entry(id.clone()).or_default()
    }

    pub(crate) fn note_package_comment(&mut self, id: &PackageId, old: Vec<String>) {
        self.of(id).comment = Some(old);
    }

    pub(crate) fn note_comment(&mut self, id: &TargetId, old: Vec<String>) {
        self.of(&id.label.package).comments.insert(id.clone(), old);
    }

    /// Notes the `old` sources of a target. Returns false if it has changed in any other way.
    pub(crate) fn note_sources(&mut self, mut old: Target, new: &Target) -> bool {
        let Some((sources, cc)) = sources_of(&mut old).zip(new.kind.cc()) else { return false };
        let sources = std::mem::replace(sources, cc.srcs.clone());
        let is_touch = old == *new && kinds(&sources) == kinds(&cc.srcs);
        self.of(&new.id.label.package).sources.insert(new.id.clone(), sources);
        is_touch
    }

    /// The packages of `project` that were touched, as they were.
    pub fn earlier(&self, project: &Project) -> Vec<Package> {
        let undo = |package: &Package| {
            let (earlier, mut package) = (self.0.get(&package.id)?, package.clone());
            package.comment = earlier.comment.clone().unwrap_or(package.comment);
            for target in &mut package.targets {
                let (comment, sources) =
                    (earlier.comments.get(&target.id), earlier.sources.get(&target.id));
                comment.inspect(|comment| target.comment.clone_from(comment));
                sources
                    .zip(sources_of(target))
                    .into_iter()
                    .for_each(|(old, now)| now.clone_from(old));
            }
            Some(package)
        };
        project.packages.iter().filter_map(undo).collect()
    }
}
