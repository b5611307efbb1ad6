//! Takes what a prelude lacks from the real rule set, if `unbazel.toml` says `"supplement"`.
//!
//! The real files are a repository of their own, the *supplement*. The prelude comes first for
//! both, so that real files get the prelude's `CcInfo` and `py_library`, and not second ones.

use unbazel_ir::{Cure, Gap, Label, PackageId, Repo, Subject};
use unbazel_options::RepositoryChoice;

use super::Loader;
use crate::disk::EntryKind;
use crate::preludes;

/// The rule sets that may have a supplement. Analysis relies on the other preludes being all there
/// is, or their sources can replace them whole.
const RULE_SETS: [&str; 9] = [
    "nanobind_bazel",
    "pybind11_bazel",
    "rules_bison",
    "rules_cc",
    "rules_flex",
    "rules_foreign_cc",
    "rules_m4",
    "rules_python",
    "rules_shell",
];

const SUFFIX: &str = ".source";

/// The supplement of a rule set, whether it is in use or not.
pub fn supplement_of(rule_set: &str) -> Option<Repo> {
    RULE_SETS.contains(&rule_set).then(|| Repo::named(&format!("{rule_set}{SUFFIX}")))
}

/// The rule set whose supplement `repo` is.
pub fn supplemented(repo: &Repo) -> Option<&'static str> {
    preludes::find(repo.canonical().strip_suffix(SUFFIX)?)
}

/// The rule set whose source may have what `gap` says that its prelude lacks.
pub fn lacking_rule_set(gap: &Gap) -> Option<&'static str> {
    let name = match (&gap.cure, &gap.subject) {
        (Some(Cure::Supplement(repo)), _) => repo.canonical(),
        (None, Subject::Load(label) | Subject::Target(label)) => label.repo().canonical(),
        (None, Subject::Package(package)) => package.repo.canonical(),
        _ => return None,
    };
    RULE_SETS.into_iter().find(|rule_set| *rule_set == name)
}

fn moved(label: &Label, repo: Repo) -> Label {
    PackageId { repo, path: label.package.path.clone() }.label(&label.name)
}

impl Loader {
    /// `label` in the supplement of its repository, if one is in use.
    pub(crate) fn in_supplement(&self, label: &Label) -> Option<Label> {
        let name = label.repo().canonical();
        let supplement = supplement_of(name)?;
        let is_chosen = self.mappings().repository(name) == Some(RepositoryChoice::Supplement);
        (is_chosen && self.is_prelude(label)).then(|| moved(label, supplement))
    }

    /// The same label on the other side, if that is where `label` is to be found: in the prelude if
    /// `has` says that it has it, and else in the supplement.
    fn other_side(&self, label: &Label, has: impl Fn(&Label) -> bool) -> Option<Label> {
        match supplemented(label.repo()) {
            Some(prelude) => Some(moved(label, Repo::named(prelude))).filter(has),
            None => self.in_supplement(label).filter(|_| !has(label)),
        }
    }

    fn has_file(&self, file: &Label) -> bool {
        let files = self.repo_files(file.repo());
        files.is_ok_and(|files| files.kind(&file.path()) == Some(EntryKind::File))
    }

    /// The file to load in place of one of a prelude or of its supplement.
    pub(crate) fn supplemented_file(&self, file: &Label) -> Option<Label> {
        self.other_side(file, |file| self.has_file(file))
    }

    /// The target to use in place of one of a prelude or of its supplement.
    pub fn supplemented_target(&self, label: &Label) -> Option<Label> {
        self.other_side(label, |label| {
            let package = self.load_package(&label.package);
            let name = &label.name;
            package.is_ok_and(|it| it.rules.contains_key(name) || it.outputs.contains_key(name))
                || self.installed(label).is_some()
                || self.has_file(label)
        })
    }
}
