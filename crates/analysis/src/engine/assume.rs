//! Placeholders for the labels that nothing declares, which a preview has to guess at.

use std::sync::Arc;

use unbazel_config::{Definition, Matcher, Reader, Syntax};
use unbazel_ir::{Diagnostic, File, Kind, Label, List, Setting, Target, TargetId, Variant};
use unbazel_loading::{Guess, RepoFiles};
use unbazel_options::well_known;

use super::analyzer::Analyzer;
use super::node::{Analysis, Analyzed, Dep, Python, Role};

impl Analyzer<'_> {
    /// Whether this is a preview, and a conversion would find nothing under `label`.
    pub(crate) fn must_assume(&self, label: &Label) -> bool {
        let loader = self.loader;
        if loader.preview().is_none() {
            return false;
        }
        match loader.load_package(&label.package) {
            _ if loader.installed(label).is_some() => true,
            Err(problem) => loader.must_guess(label, &problem),
            Ok(package) => {
                let lacks =
                    |it: Arc<RepoFiles>| !it.is_prelude() && it.kind(&label.path()).is_none();
                !package.rules.contains_key(&label.name)
                    && !package.outputs.contains_key(&label.name)
                    && loader.repo_files(label.repo()).is_ok_and(lacks)
            }
        }
    }

    /// Makes a placeholder for a label in an attribute.
    pub(crate) fn assume(&mut self, label: &Label, takes_files: bool) -> Dep {
        let file = File::source(label.repo().clone(), label.path());
        if let Some(external) = well_known(label) {
            let dep = self.external(label, external);
            if let Some(Role::Mapped(library)) = dep.rule().map(|node| &node.role) {
                self.loader.guess(Guess::Installed, format_args!("{label} is {library}"));
            }
            return dep;
        }
        if takes_files && !label.path().extension().is_empty() {
            self.loader.guess(Guess::File, label);
            return Dep::Source(label.clone(), file);
        }
        self.loader.guess(Guess::Target, label);
        // The placeholder is a library, a file and Python code at once, to suit any attribute.
        let id = TargetId::from(label.clone());
        let kind = Kind::External(Box::default());
        let target =
            Target { kind, files: List::always([file]), ..Target::new(id.clone(), "external") };
        let role = Role::Mapped("a library that adds nothing".to_owned());
        let python = Some(Python::default());
        let node = Arc::new(Analyzed { role, python, ..Analyzed::new(target) });
        self.done.insert(id, Ok(node.clone()));
        Dep::Rule(node)
    }

    /// Makes a placeholder for a key of `select()`: a Boolean flag that is off by default.
    pub(crate) fn assume_condition(&self, label: &Label) -> Analysis<Matcher> {
        self.loader.retract(Guess::Target, &label.to_string());
        self.loader.guess(Guess::Condition, label);
        let setting = Setting::Flag(label.clone());
        let flag = Definition::new(setting.clone(), Syntax::Bool);
        self.settings.declare(self.loader, Definition { default: Some("false".into()), ..flag })?;
        let when = Reader::new(self.settings.clone(), Variant::default()).is(&setting, "true");
        let entries = [(when.clone(), [(setting, "true".to_owned())].into())].into_iter().collect();
        Ok(Matcher { when, entries })
    }

    /// Makes a previewed build setting an option, although nothing may read it yet.
    pub(crate) fn show_setting(&self, label: &Label) -> Result<(), Diagnostic> {
        if self.loader.preview().is_some()
            && let Ok(definition) = Definition::of_label(self.loader, label)
        {
            let declared = self.settings.declare(self.loader, definition)?;
            self.settings.mark(&declared.definition.setting, false);
        }
        Ok(())
    }
}
