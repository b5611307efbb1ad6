//! Extends exclusions to dependents: a target that is lost only to an exclusion is not a gap.

use std::sync::Arc;

use unbazel_ir::{Gap, Outcome, PackageId, Status, Subject};

use super::{Mappings, RuleMapping};

impl Mappings {
    /// `outcome` without the gaps whose subjects are excluded.
    pub fn settled(&self, mut outcome: Outcome) -> Outcome {
        let is_chosen = |gap: &&Arc<Gap>| self.is_chosen(&gap.subject);
        let chosen = match &mut outcome.status {
            Status::Converted { except } => {
                except.retain(|gap| !self.is_chosen(&gap.value.subject));
                None
            }
            Status::Unsupported(gap) => Some(&*gap).filter(is_chosen),
            // Fixing the target's other gaps would not bring it back, so one exclusion is enough.
            Status::Blocked(gaps) => gaps.iter().filter(is_chosen).min(),
            Status::Mapped(_) | Status::Excluded(_) => None,
        };
        if let Some(gap) = chosen {
            let reason = format!("it needs {}, which unbazel.toml excludes", gap.subject);
            outcome.status = Status::Excluded(reason);
        }
        outcome
    }

    /// Whether an entry accepts that the converted build goes without `subject`.
    pub fn is_chosen(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Unreachable(label) | Subject::Load(label) | Subject::Target(label) => {
                self.excludes(label)
            }
            Subject::Repository(repo) => self.excludes_package(&PackageId::root(repo.clone())),
            Subject::Pin(_) => false,
            Subject::Package(package) => self.excludes_package(package),
            Subject::Rule(name) => self.rule(name) == Some(RuleMapping::Ignore),
            Subject::Option(name) => self.ignores_option(name),
        }
    }
}
