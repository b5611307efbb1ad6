//! Sums up many changed files as a few groups, each of one change and the targets that got it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8Path;
use itertools::Itertools;
use unbazel_bazel::LoadGraph;
use unbazel_ir::{FileSet, Label, OutputFile, RelPath};
use unbazel_sync::{Change, normalized, relative_path};

use super::causes::{Drift, Kind};
use super::edits::{self, Edit, Place};
use crate::back_end::is_support_path;
use crate::pipeline::Analysis;

/// One change to the build.
#[derive(Default)]
pub struct Group {
    pub edits: BTreeSet<Edit>,
    pub targets: BTreeSet<String>,
    /// The files that got the change outside the text of any target, from the workspace root.
    pub files: BTreeSet<String>,
    pub back_ends: BTreeSet<String>,
    /// The inputs that caused it, if they are known.
    pub by: BTreeSet<String>,
}

/// What changed in the build.
#[derive(Default)]
pub struct Overview {
    /// The groups with the most targets come first.
    pub groups: Vec<Group>,
    /// The edits to each file. Files with equal edits got the same change.
    pub edits: Vec<BTreeSet<Edit>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Target(String),
    File(String),
}

/// Where one edit was made, or several that go together.
#[derive(Default)]
struct Reach<'a> {
    members: BTreeSet<Member>,
    /// The indices of the drifted files.
    drifts: BTreeSet<usize>,
    example: Option<&'a Label>,
}

impl Overview {
    /// `outputs` has the folder and the files of each output as it is generated now. `changed` has
    /// the inputs that are known to have changed.
    pub fn new<'a>(
        analysis: &Analysis,
        outputs: impl IntoIterator<Item = (&'a Utf8Path, &'a FileSet)>,
        drifts: &[Drift],
        changed: &BTreeSet<String>,
    ) -> Self {
        if drifts.is_empty() {
            return Self::default();
        }
        let mut files = HashMap::new();
        for (folder, set) in outputs {
            let from_root = |path: &RelPath| relative_path(&analysis.root, &folder.join(&**path));
            files.extend(set.iter().map(|(path, file)| (from_root(path), file)));
        }
        let (edits, reaches) = reaches(&files, drifts);

        // Edits that reach the same targets are one change, and so are equal ones in two back ends.
        let mut together: BTreeMap<_, (BTreeSet<Edit>, Reach)> = BTreeMap::new();
        for ((back_end, edit), reach) in reaches {
            let alone = matches!(edit, Edit::Created | Edit::Deleted | Edit::Other);
            let key = (back_end, alone.then(|| edit.clone()), reach.members);
            let (edits, all) = together.entry(key).or_default();
            edits.insert(edit);
            all.drifts.extend(reach.drifts);
            all.example = reach.example;
        }
        let mut blame = Blame::new(analysis, drifts, changed);
        let mut groups: BTreeMap<_, Group> = BTreeMap::new();
        for ((back_end, _, members), (edits, reach)) in together {
            let by = blame.inputs(&edits, &reach);
            let group = groups.entry((members, edits)).or_default();
            group.back_ends.insert(back_end.to_owned());
            group.by.extend(by);
        }
        let groups = groups.into_iter().map(|((members, edits), mut group)| {
            for member in members {
                match member {
                    Member::Target(label) => group.targets.insert(label),
                    Member::File(path) => group.files.insert(path),
                };
            }
            Group { edits, ..group }
        });
        let size = |group: &Group| std::cmp::Reverse((group.targets.len(), group.files.len()));
        Self { groups: groups.sorted_by_key(size).collect(), edits }
    }
}

type Reaches<'a, 'd> = BTreeMap<(&'d str, Edit), Reach<'a>>;

/// The edits to each drifted file, and the reach of each edit in each back end.
fn reaches<'a, 'd>(
    files: &HashMap<String, &'a OutputFile>,
    drifts: &'d [Drift],
) -> (Vec<BTreeSet<Edit>>, Reaches<'a, 'd>) {
    let changes = drifts.iter().map(|drift| &drift.change);
    let found = changes.map(|it| (it, edits_of(it, files.get(&it.path).copied()))).collect_vec();
    let is_whole = |edit: &Edit| matches!(edit, Edit::Created | Edit::Deleted);
    // A crate's other files come and go with its manifest.
    let explained: BTreeSet<_> = (found.iter())
        .filter(|(_, edits)| edits.iter().any(|(edit, at)| is_whole(edit) && *at != Place::File))
        .map(|(change, _)| (&change.back_end, &change.package))
        .collect();
    let (mut reaches, mut shared_users) = (Reaches::new(), HashMap::new());
    for (index, (change, edits)) in found.iter().enumerate() {
        let Some(back_end) = change.back_end.as_deref() else { continue };
        for (edit, place) in edits {
            let labels = match place {
                Place::Targets(labels) => labels.clone(),
                Place::Variable(name) if change.package.is_some() => {
                    users(files.get(&change.path).copied(), name)
                }
                Place::Variable(name) => Vec::clone(
                    shared_users
                        .entry(name)
                        .or_insert_with(|| users(files.values().copied(), name)),
                ),
                Place::File
                    if is_whole(edit)
                        && explained.contains(&(&change.back_end, &change.package)) =>
                {
                    continue;
                }
                Place::Gone(_) | Place::File => Vec::new(),
            };
            let reach = reaches.entry((back_end, edit.clone())).or_default();
            reach.drifts.insert(index);
            reach.example = labels.iter().copied().chain(reach.example).min();
            reach.members.extend(labels.iter().map(|label| Member::Target(label.to_string())));
            reach.members.extend(match place {
                Place::Gone(label) => Some(Member::Target(label.clone())),
                _ => labels.is_empty().then(|| Member::File(change.path.clone())),
            });
        }
    }
    let edits = found.iter().map(|(_, edits)| edits.iter().map(|it| it.0.clone()).collect());
    (edits.collect(), reaches)
}

fn edits_of<'a>(change: &Change, file: Option<&'a OutputFile>) -> Vec<(Edit, Place<'a>)> {
    let [old, new] = [&change.before, &change.after].map(|it| it.as_deref().map(normalized));
    let [old, new] = [&old, &new].map(|it| it.as_deref().map(str::from_utf8));
    let is_support = change.package.is_none() && is_support_path(&change.path);
    let (edits, otherwise) = match (old, new) {
        (Some(Ok(old)), Some(Ok(new))) if !is_support => {
            (edits::between(old, new, file), Edit::Other)
        }
        (None, Some(Ok(new))) if edits::labels_in(new).next().is_some() => {
            let labels = file.iter().flat_map(|file| &file.targets).map(|(label, _)| label);
            (vec![(Edit::Created, Place::Targets(labels.collect()))], Edit::Created)
        }
        (Some(Ok(old)), None) => {
            let gone = |label: &str| (Edit::Deleted, Place::Gone(label.to_owned()));
            (edits::labels_in(old).map(gone).collect(), Edit::Deleted)
        }
        (None, _) => (Vec::new(), Edit::Created),
        (_, None) => (Vec::new(), Edit::Deleted),
        _ => (Vec::new(), Edit::Other),
    };
    if edits.is_empty() { vec![(otherwise, Place::File)] } else { edits }
}

/// The targets whose text has the variable `name`.
fn users<'a>(files: impl IntoIterator<Item = &'a OutputFile>, name: &str) -> Vec<&'a Label> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let has_name = |text: &str| {
        text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(is_letter) && !text[at + name.len()..].starts_with(is_letter)
        })
    };
    let texts = files.into_iter().flat_map(edits::texts);
    texts.filter(|(_, text)| has_name(text)).map(|(label, _)| label).collect()
}

/// Finds the inputs that caused a group's edits.
struct Blame<'a> {
    analysis: &'a Analysis,
    drifts: &'a [Drift],
    changed: &'a BTreeSet<String>,
    loads: LoadGraph<'a>,
    texts: HashMap<String, String>,
}

impl<'a> Blame<'a> {
    fn new(analysis: &'a Analysis, drifts: &'a [Drift], changed: &'a BTreeSet<String>) -> Self {
        let loads = LoadGraph::new(&analysis.workspace);
        Self { analysis, drifts, changed, loads, texts: HashMap::new() }
    }

    fn inputs(&mut self, edits: &BTreeSet<Edit>, reach: &Reach) -> BTreeSet<String> {
        let causes = reach.drifts.iter().map(|at| &self.drifts[*at]).map(|drift| {
            let known = drift.causes.iter().filter(|cause| !matches!(cause.kind, Kind::Unknown));
            match &drift.change.package {
                Some(name) if matches!(drift.causes[0].kind, Kind::PackageRemoved) => {
                    let folder = RelPath::default().child(name);
                    let files = ["BUILD", "BUILD.bazel"].map(|it| folder.child(it).to_string());
                    files.into_iter().filter(|it| self.changed.contains(it)).collect()
                }
                Some(_) => known.filter_map(|cause| cause.path.clone()).collect(),
                None => self.changed.clone(),
            }
        });
        let causes: Vec<BTreeSet<String>> = causes.collect();
        let all: BTreeSet<String> = causes.iter().flatten().cloned().collect();
        let common = causes.into_iter().reduce(|a, b| &a & &b).filter(|it| !it.is_empty());
        let known = common.unwrap_or(all);

        // Of several files, or with no record of any, the one that has a new word is the cause.
        let suspects = match reach.example.filter(|it| known.is_empty() && it.repo().is_main()) {
            Some(label) => {
                let package = self.analysis.workspace.package(&label.package);
                let files = package.iter().flat_map(|package| self.loads.files_of(package));
                files.map(|file| file.path().to_string()).collect()
            }
            None => known.clone(),
        };
        let word = |edit: &Edit| match edit {
            Edit::Added(word) => Some(word.clone()),
            Edit::Created if reach.members.len() == 1 => Some(reach.example?.name.to_string()),
            _ => None,
        };
        let words = edits.iter().filter_map(word).collect_vec();
        let sources: BTreeSet<String> =
            suspects.into_iter().filter(|path| self.has_any(path, &words)).collect();
        if sources.is_empty() { known } else { sources }
    }

    fn has_any(&mut self, path: &str, words: &[String]) -> bool {
        let text = self.texts.entry(path.to_owned()).or_insert_with(|| {
            let bytes = unbazel_bazel::read(&self.analysis.root.join(path)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        words.iter().any(|word| path.ends_with(word) || text.contains(word))
    }
}
