//! Analyses a workspace from the ledger of an earlier run, and from what has changed since.

use unbazel_analysis::Revised;
use unbazel_ir::Project;
use unbazel_ledger::Ledger;
use unbazel_loading::{Changes, Files};

use crate::workspace::Workspace;

impl Workspace {
    /// The recorder, which says what a change to a file or a folder means.
    pub fn files(&self) -> &Files {
        &self.loader.files
    }

    /// What [`analyze`](Self::analyze) would give. `header` is the project that came with the ledger.
    /// `None` if only a whole analysis can tell.
    pub fn revise(
        &self,
        ledger: Ledger,
        header: Project,
        changes: Changes,
        is_needed: bool,
    ) -> Option<Revised> {
        let revise = || unbazel_analysis::revise(&self.loader, ledger, header, changes, is_needed);
        let mut revised = self.run(revise).filter(|it| self.can_keep(&it.ledger))?;
        self.repositories.redaction.project(&mut revised.project);
        self.fatal_error().is_none().then_some(revised)
    }

    /// A ledger holds what analysis has found before anything was redacted. So one that has a secret
    /// or a path of this machine is not kept.
    pub(crate) fn can_keep(&self, ledger: &Ledger) -> bool {
        !ledger.sensitive.iter().any(|text| self.repositories.redaction.changes(text))
    }
}
