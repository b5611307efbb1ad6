//! Evaluates a package's BUILD file.

use std::cell::RefCell;
use std::sync::Arc;

use starlark::environment::{Globals, Module};
use starlark::eval::Evaluator;
use starlark::syntax::{AstModule, Dialect};
use starlark_syntax::syntax::ast::{AstLiteral, Expr, Stmt};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;
use unbazel_dialect as dialect;
use unbazel_dialect::{Activity, Comments, Exposure, FileKind, LiteralFile, Parsed, Problem};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{Code, Diagnostic, Gap, PackageId, Subject};

use super::builder::Builder;
use super::literal::Program;
use super::session::{Phase, Session};
use super::statements::{Statements, bound_names, split};
use super::{constants, globals};
use crate::loader::Loader;
use crate::package::{Binding, Call, Implementation, Package, Rule, display_name};
use crate::tree::RepoFiles;

const MUTATORS: [&str; 4] = ["append", "extend", "insert", "update"];

/// A BUILD file that has been read. Its two `run_` methods must give the same package.
pub struct BuildFile<'a> {
    loader: &'a Loader,
    package: &'a PackageId,
    files: Arc<RepoFiles>,
    /// `BUILD` or `BUILD.bazel`.
    file_name: &'static str,
    /// The file's name in messages.
    name: String,
    text: Vec<u8>,
}

impl Loader {
    /// Evaluates the BUILD file of a package, or recalls the result.
    pub fn load_package(&self, id: &PackageId) -> Result<Arc<Package>, Problem> {
        let known = self.loaded.packages.read().get(id).cloned();
        let cell = known
            .unwrap_or_else(|| self.loaded.packages.write().entry(id.clone()).or_default().clone());
        let evaluate = || {
            let file = BuildFile::read(self, id)?;
            // A preview reports each guess, so it cannot try the fast path and then start again.
            let literal = self.preview().is_none().then(|| file.run_literal()).flatten();
            literal.map_or_else(|| file.run_compiled(), Ok).map(Arc::new)
        };
        let key = Key::package(id);
        trace::note(key);
        let traced = || {
            let (package, trace) = trace::of(evaluate);
            self.loaded.package_traces.lock().insert(key, trace);
            package
        };
        cell.get_or_init(traced).clone()
    }
}

impl<'a> BuildFile<'a> {
    pub fn read(loader: &'a Loader, package: &'a PackageId) -> Result<Self, Problem> {
        let files = loader.repo_files(&package.repo)?;
        let previewed = loader.previewed_file(package);
        let file_name = files.build_file(&package.path).or(previewed.map(|_| "BUILD"));
        let file_name = file_name.ok_or_else(|| missing(&files, package))?;
        let file = package.label(file_name);
        let (name, text) = match previewed {
            Some((name, text)) => (name.to_owned(), text.to_owned()),
            None => (display_name(&file), files.read(&file.path())?),
        };
        Ok(Self { loader, package, files, file_name, name, text })
    }

    /// The fast path, which skips compilation. Returns `None` if the file is not a [`LiteralFile`],
    /// has an error, meets an `Unknown` or makes much garbage.
    pub fn run_literal(&self) -> Option<Package> {
        let mut file = LiteralFile::parse(&self.text)?;
        let comments = std::mem::take(&mut file.comments);
        let globals = globals::for_build(self.loader.environment, self.files.is_prelude());
        let program = Program::link(self.loader, self.package, &self.name, &file, globals)?;
        let (package, exposure) = Exposure::of(|| {
            self.run(comments, |session, module| {
                let mut eval = session.evaluator(module);
                program.run(&mut eval).ok_or(())?;
                finalize(&mut eval).map_err(drop)
            })
        });
        package.ok().filter(|_| exposure.is_none())
    }

    /// The general path. A file that meets an `Unknown` is evaluated one statement at a time.
    pub fn run_compiled(&self) -> Result<Package, Problem> {
        let parse = |text: &[u8]| dialect::parse(&self.name, text, FileKind::Build);
        let Parsed { ast, comments } = parse(&self.text)?;
        let loads = self.loader.loads(&ast, self.package)?;
        let globals = &globals::for_build(self.loader.environment, self.files.is_prelude()).all;
        let texts = split(&self.text, &ast);
        let loaded = loads.constants(self.loader, &ast);
        let own = Vec::from_iter(bound_names(&ast).into_iter().map(str::to_owned));
        let keep_constants = |eval: &mut Evaluator| self.keep_constants(&loaded, &own, eval);
        if !loads.has_suspects(&ast) {
            let (package, exposure) = Exposure::of(|| {
                self.run(comments, |session, module| {
                    let mut eval = session.evaluator(module);
                    eval.set_loader(&loads);
                    eval.eval_module(ast, globals).map_err(|it| Problem::from_starlark(&it))?;
                    keep_constants(&mut eval);
                    finalize(&mut eval)
                })
            });
            if exposure.is_none() {
                return package;
            }
        }
        self.run(parse(&self.text)?.comments, |session, module| {
            let builder = session.builder("a BUILD file").map_err(internal)?;
            let mut eval = session.evaluator(module);
            eval.set_loader(&loads);
            let mut statements = Statements::new(module, globals);
            for text in texts {
                let (ast, declared) = (parse(&text)?.ast, builder.borrow().package.rules.len());
                if let Some(gap) = statements.run(&ast, ast.clone(), &loads, &mut eval)? {
                    note_loss(&mut builder.borrow_mut(), declared, &ast, &gap);
                }
            }
            keep_constants(&mut eval);
            Exposure::of(|| finalize(&mut eval)).0
        })
    }

    /// Gives the package its constants: the `loaded` ones, and those among its `own` globals.
    fn keep_constants(&self, loaded: &[Binding], own: &[String], eval: &mut Evaluator) {
        let Ok(session) = Session::of(eval) else { return };
        let Ok(builder) = session.builder("a BUILD file") else { return };
        let (file, mut all) = (self.package.label(self.file_name), loaded.to_vec());
        for name in own {
            // Only code that runs in the module can read a global whose name begins with `_`.
            let value = eval.module().get(name).or_else(|| {
                let code = AstModule::parse("", name.clone(), &Dialect::Standard).ok()?;
                eval.eval_module(code, &Globals::new()).ok()
            });
            all.extend(value.and_then(|value| constants::defined(session, &file, name, value)));
        }
        builder.borrow_mut().package.constants = all;
    }

    /// Runs `declare` on an empty package, and returns the filled package.
    fn run<E>(
        &self,
        comments: Comments,
        declare: impl FnOnce(&Session, &Module) -> Result<(), E>,
    ) -> Result<Package, E> {
        let Self { loader, package, .. } = *self;
        let builder = Builder::new(package, self.file_name, self.files.clone(), comments);
        let builder = RefCell::new(builder);
        let session = Session { loader, package: package.clone(), phase: Phase::Build(&builder) };
        let _activity = Activity::brief(Arc::new(self.name.clone()));
        Module::with_temp_heap(|module| declare(&session, &module))?;
        drop(session);
        Ok(builder.into_inner().package)
    }
}

/// Runs the symbolic macros that wait for the end of the package.
fn finalize(eval: &mut Evaluator) -> Result<(), Problem> {
    let builder = Session::of(eval).and_then(|it| it.builder("a finalizer")).map_err(internal)?;
    let finalizers = std::mem::take(&mut builder.borrow_mut().finalizers);
    for finalizer in finalizers {
        finalizer.run(eval).map_err(|error| Exposure::so_far().blame(&error))?;
    }
    if let Some(gap) = Exposure::so_far().tested {
        builder.borrow_mut().add_lost("finalizer", None, &gap, Vec::new());
    }
    Ok(())
}

fn internal(error: anyhow::Error) -> Diagnostic {
    Diagnostic::error(Code::Starlark, error.to_string())
}

/// Records that the lost statement `ast` may have declared targets that we know nothing of. A
/// placeholder target represents them, unless the statement only assigns or has declared a gap of
/// its own. `declared` is the number of rules that the package had before the statement.
fn note_loss(builder: &mut Builder, declared: usize, ast: &AstModule, gap: &Arc<Gap>) {
    builder.package.incomplete.get_or_insert_with(|| gap.clone());
    let is_gap = |rule: &Arc<Rule>| {
        rule.gap.is_some() || matches!(rule.class.implementation, Implementation::Unsupported(_))
    };
    if builder.package.rules.values().skip(declared).any(is_gap) {
        return;
    }
    for statement in top_level_stmts(ast.statement()) {
        let Stmt::Expression(expression) = &statement.node else { continue };
        let (mut function, mut name) = ("statement", None);
        if let Expr::Call(callee, arguments) = &expression.node {
            // A method of a list or a dict declares nothing, and its receiver is unknown by now.
            if matches!(&callee.node, Expr::Dot(_, it) if MUTATORS.contains(&it.node.as_str())) {
                continue;
            }
            if let Expr::Identifier(callee) = &callee.node {
                function = &callee.ident;
            }
            let argument = arguments.args.iter().find(|it| it.name() == Some("name"));
            if let Some(Expr::Literal(AstLiteral::String(text))) =
                argument.map(|it| &it.expr().node)
            {
                name = Some(dialect::from_starlark(&text.node));
            }
        }
        let call = Call { function: function.into(), site: ast.file_span(statement.span) };
        builder.add_lost(function, name.as_deref(), gap, vec![call]);
    }
}

/// Why a folder has no BUILD file.
fn missing(files: &RepoFiles, id: &PackageId) -> Problem {
    let error = |message| Diagnostic::error(Code::MissingPackage, message).into();
    if let Some(gap) = &files.stub_cause {
        gap.clone().into()
    } else if files.is_prelude() || files.is_overlay() {
        Problem::gap(Subject::Package(id.clone()), "unbazel has no translation of this package")
    } else if files.is_ignored(&id.path) {
        error(format!("{id} is in .bazelignore"))
    } else {
        error(format!("there is no package {id}: it has no BUILD file"))
    }
}
