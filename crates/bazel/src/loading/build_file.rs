//! Evaluates a package's BUILD file.

use std::cell::RefCell;
use std::sync::Arc;

use starlark::environment::Module;
use starlark::eval::Evaluator;
use unbazel_ir::{Diagnostic, PackageId, Subject};

use super::literal::Program;
use super::{Builder, Package, Phase, RepoFiles, Session, display_name, globals};
use crate::activity::Activity;
use crate::dialect::literal::LiteralFile;
use crate::dialect::{self, Comments, FileKind};
use crate::values::take_guess;
use crate::{Problem, Workspace};

pub(super) struct BuildFile<'a> {
    workspace: &'a Workspace,
    package: &'a PackageId,
    files: Arc<RepoFiles>,
    /// `BUILD` or `BUILD.bazel`.
    file_name: &'static str,
    /// What messages call it.
    name: String,
    text: Vec<u8>,
}

pub(super) fn evaluate(workspace: &Workspace, id: &PackageId) -> Result<Package, Problem> {
    let file = BuildFile::read(workspace, id)?;
    // A preview guesses at what it lacks, and tells the user of each guess.
    let literal = workspace.preview().is_none().then(|| file.run_literal()).flatten();
    literal.map_or_else(|| file.run_compiled(), Ok)
}

impl<'a> BuildFile<'a> {
    pub fn read(workspace: &'a Workspace, package: &'a PackageId) -> Result<Self, Problem> {
        let files = workspace.repo_files(&package.repo)?;
        let previewed = workspace.previewed_file(package);
        let file_name = files.build_file(workspace, &package.path).or(previewed.map(|_| "BUILD"));
        let file_name = file_name.ok_or_else(|| missing(&files, package))?;
        let file = package.label(file_name);
        let (name, text) = match previewed {
            Some((name, text)) => (name.to_owned(), text.to_owned()),
            None => (display_name(&file), files.read(workspace, &file.path())?),
        };
        Ok(Self { workspace, package, files, file_name, name, text })
    }

    /// The quick way. `None` if the file is no literal one, has an error or makes much garbage.
    pub fn run_literal(&self) -> Option<Package> {
        let mut file = LiteralFile::parse(&self.text)?;
        let comments = std::mem::take(&mut file.comments);
        let globals = globals::for_build(self.files.is_prelude());
        let program = Program::link(self.workspace, self.package, &self.name, &file, globals)?;
        self.run(comments, |session, module| {
            let mut eval = session.evaluator(module);
            program.run(&mut eval).ok_or(())?;
            finalize(&mut eval).map_err(drop)
        })
        .ok()
    }

    pub fn run_compiled(&self) -> Result<Package, Problem> {
        let parsed = dialect::parse(&self.name, &self.text, FileKind::Build)?;
        let loads = self.workspace.loads(&parsed.ast, self.package)?;
        let globals = globals::for_build(self.files.is_prelude());
        self.run(parsed.comments, |session, module| {
            let mut eval = session.evaluator(module);
            eval.set_loader(&loads);
            eval.eval_module(parsed.ast, &globals.all)?;
            finalize(&mut eval)
        })
        .map_err(|error| self.workspace.loader.stand_ins.blame(&error))
    }

    /// The package that `declare` makes.
    fn run<E>(
        &self,
        comments: Comments,
        declare: impl FnOnce(&Session, &Module) -> Result<(), E>,
    ) -> Result<Package, E> {
        let Self { workspace, package, .. } = *self;
        let builder =
            RefCell::new(Builder::new(package, self.file_name, self.files.clone(), comments));
        let session =
            Session { workspace, package: package.clone(), phase: Phase::Build(&builder) };
        let _activity = Activity::brief(Arc::new(self.name.clone()));
        take_guess();
        Module::with_temp_heap(|module| declare(&session, &module))?;
        drop(session);
        Ok(builder.into_inner().package)
    }
}

/// Runs the symbolic macros that wait for the end of the package.
fn finalize(eval: &mut Evaluator) -> starlark::Result<()> {
    let builder = Session::of(eval)?.builder("a finalizer")?;
    let finalizers = std::mem::take(&mut builder.borrow_mut().finalizers);
    finalizers.iter().try_for_each(|finalizer| finalizer.run(eval))
}

/// Why a folder has no BUILD file.
fn missing(files: &RepoFiles, id: &PackageId) -> Problem {
    let error = |message| Diagnostic::error("missing-package", message).into();
    if let Some(gap) = &files.stands_in {
        gap.clone().into()
    } else if files.is_prelude() || files.is_overlay() {
        Problem::gap(Subject::Package(id.clone()), "unbazel has no translation of this package")
    } else if files.is_ignored(&id.path) {
        error(format!("{id} is in .bazelignore"))
    } else {
        error(format!("there is no package {id}: it has no BUILD file"))
    }
}

#[cfg(test)]
mod tests;
