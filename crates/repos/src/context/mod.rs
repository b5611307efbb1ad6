//! `repository_ctx` and `module_ctx`: runs the function of a rule or an extension.
//!
//! A context is a struct of native functions, which find their [`Run`] through the session.

mod downloads;
mod files;
mod values;

use std::sync::{Arc, LazyLock};

use anyhow::Context;
use camino::Utf8PathBuf;
use parking_lot::Mutex;
use starlark::environment::{Globals, GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, Value};
use unbazel_dialect::activity::Activity;
use unbazel_dialect::{Exposure, Problem, Provider, Struct, Unknown, all_known, from_starlark};
use unbazel_ir::{Code, Diagnostic, PackageId, Repo, Severity};
use unbazel_loading::{
    Data, Handle, LabelValue, Loader, Phase, Session, Tree, settling_environment,
};
use unbazel_options::RepositoryChoice;

use self::values::{OsValue, PathValue};
use crate::fetched::Fetched;
use crate::journal::Journal;
use crate::paths::absolute;
use crate::recipe::Recipe;
use crate::rule::{Declarations, Declaring, Definition};
use crate::{Environment, Result, cache, external, repository_gap};

pub(crate) use self::values::Record;

/// The members of a context other than its functions.
type Fields<'a> = &'a dyn for<'v> Fn(Heap<'v>) -> Vec<(&'static str, Value<'v>)>;

/// The implementation function of a repository rule or an extension, ready to run.
pub(crate) struct Task<'a> {
    pub loader: &'a Loader,
    /// The repository to make, or the names of the extension.
    pub repo: &'a Repo,
    pub function: &'a Handle,
    /// The package against which the labels that it passes to repository rules are resolved.
    pub package: PackageId,
    pub choice: Option<RepositoryChoice>,
}

/// One evaluation of the implementation function of a repository rule or an extension.
pub(crate) struct Run {
    recipe: Arc<Mutex<Recipe>>,
    environment: Environment,
    /// Only an extension can define repositories.
    declarations: Option<Declaring>,
}

pub(crate) fn run_rule(task: &Task, call: &Definition) -> Result<Fetched> {
    let (loader, name) = (task.loader, task.repo.canonical());
    let mut fields = call.attrs.values.clone();
    fields.insert("name".to_owned(), Data::Str(name.to_owned()));
    let attr = Record { fields, dev: false, bzlmod: loader.repositories.is_bzlmod() };
    let members: Fields = &|heap| {
        let (name, original) = (heap.alloc(name), heap.alloc(&call.name));
        vec![("name", name), ("original_name", original), ("attr", heap.alloc(attr.clone()))]
    };
    let given = loader.repositories.environment();
    let first = run(task, false, members, given);
    let run = match (first, settling_environment(task.repo)) {
        (Err(Problem::Gap(gap)), Some(settling)) if gap.cure == Some(unbazel_ir::Cure::Probe) => {
            loader.warn_of_stub(task.repo, &gap);
            let environment = settling.clone().into_iter().chain(given.clone()).collect();
            run(task, false, members, &environment).map_err(|_| gap)?
        }
        (first, _) => first?,
    };
    run.recipe.lock().finish()
}

pub(crate) fn run_extension(task: &Task, fields: Fields) -> Result<Declarations> {
    let Task { loader, repo, .. } = task;
    let environment = loader.repositories.environment();
    cache::lock(loader, repo)?;
    let run = cache::detect_cycle(loader, repo, || run(task, true, fields, environment))?;
    Ok(run.declarations.unwrap_or_default().so_far.into_inner())
}

fn run(task: &Task, is_extension: bool, fields: Fields, environment: &Environment) -> Result<Run> {
    let cache = cache::runs(&task.loader.options.cache, is_extension);
    let mut replay = true;
    loop {
        let journal = Journal::open(&cache, task.repo.canonical(), replay);
        let journal = journal.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))?;
        let recipe =
            Arc::new(Mutex::new(Recipe::new(task.loader, task.repo, task.choice, journal)));
        let declarations = is_extension.then(|| Declaring { is_extension, ..Declaring::default() });
        let run = Run { recipe, environment: environment.clone(), declarations };
        let result = run.call(task, fields);
        if run.recipe.lock().journal.close(result.is_ok()) {
            return run.conclude(task, result).map(|()| run);
        }
        replay = false;
    }
}

impl Run {
    fn call(&self, task: &Task, fields: Fields) -> Result<()> {
        fn common() -> GlobalsBuilder {
            GlobalsBuilder::new().with(files::functions).with(downloads::functions)
        }
        static RULE: LazyLock<Globals> = LazyLock::new(|| {
            common().with(files::rule_functions).with(downloads::rule_functions).build()
        });
        static EXTENSION: LazyLock<Globals> =
            LazyLock::new(|| common().with(values::extension_functions).build());

        let declarations = self.declarations.as_ref().map(|it| it as _);
        let phase = Phase::Repository { state: self, declarations };
        let session = Session { loader: task.loader, package: task.package.clone(), phase };

        Module::with_temp_heap(|module| {
            let heap = module.heap();
            let os = OsValue { recipe: self.recipe.clone(), environment: self.environment.clone() };
            let root = || heap.alloc(self.value(task.loader.options.root.clone()));
            let (kind, functions, own) = match self.declarations {
                Some(_) => ("module_ctx", &EXTENSION, ("facts", heap.alloc(AllocDict::EMPTY))),
                None => ("repository_ctx", &RULE, ("workspace_root", root())),
            };
            let functions = functions.iter().map(|(name, function)| (name, function.to_value()));
            let members = functions.chain(fields(heap)).chain([own, ("os", heap.alloc(os))]);
            let context = heap.alloc(Struct::new(Some(Provider::builtin(kind)), members));
            let invalid =
                |error: anyhow::Error| Diagnostic::error(Code::Starlark, error.to_string());
            let function = task.function.get(heap).map_err(invalid)?;
            let _activity = Activity::brief(Arc::new(format!("the rule of {}", task.repo)));
            let call =
                || session.evaluator(&module).eval_function(function, &[context], &[]).map(drop);
            if self.declarations.is_none() {
                return all_known(call);
            }
            // An extension may use `Unknown` values: each repository gets its own gap for them.
            let (result, exposure) = Exposure::of(call);
            result.map_err(|error| exposure.blame(&error))?;
            exposure.tested.map_or(Ok(()), |gap| Err(gap.into()))
        })
    }

    /// Records the inputs and downloads of the final run, and interprets its failure.
    fn conclude(&self, task: &Task, result: Result<()>) -> Result<()> {
        let (loader, recipe) = (task.loader, self.recipe.lock());
        if recipe.has_resolved_link {
            loader.files.note_remote();
        }
        for path in &recipe.consulted {
            if loader.files.list(path).is_none() {
                let _ = loader.files.read(path);
            }
        }
        if let Some(reach) = recipe.reachability(result.is_ok()) {
            external(loader).downloads.lock().insert(task.repo.name().to_owned(), reach);
        }
        match result {
            // Under Bazel the rule would have seen the user's environment, and might have passed.
            Err(Problem::Error(error)) if error.code == Code::Fail && recipe.reads_environment => {
                let reason = "it fails in an environment that has only what --repo_env sets";
                loader.warn(Diagnostic { severity: Severity::Warning, ..error });
                Err(repository_gap(task.repo, reason))
            }
            other => other,
        }
    }

    fn of<'e>(eval: &Evaluator<'_, '_, 'e>) -> anyhow::Result<(&'e Self, &'e Loader)> {
        let run = Session::state(eval).context("this context is no longer in use")?;
        Ok((run, Session::of(eval)?.loader))
    }

    fn value(&self, path: Utf8PathBuf) -> PathValue {
        PathValue { path, recipe: self.recipe.clone() }
    }

    /// What a string, a label or a path means as a path. A label fetches its repository.
    fn path(&self, loader: &Loader, value: Value) -> anyhow::Result<Utf8PathBuf> {
        if let Some(path) = PathValue::from_value(value) {
            return Ok(path.path.clone());
        }
        let Some(LabelValue { label, .. }) = LabelValue::from_value(value) else {
            return Ok(absolute(self.recipe.lock().root(), &from_starlark(text(value)?)));
        };
        let tree = loader.repositories.tree(loader, label.repo()).map_err(Problem::raise)?;
        let mut recipe = self.recipe.lock();
        let (Tree::Folder(root) | Tree::Overlay(root)) = tree else {
            return Err(recipe.gap(format!("it needs {label}, which unbazel does not have")));
        };
        recipe.add_root(&root, label.repo());
        Ok(absolute(&root, &label.path()))
    }
}

/// Unpacks a string. An `Unknown` value raises its gap.
fn text<'v>(value: Value<'v>) -> anyhow::Result<&'v str> {
    if let Some(gap) = Unknown::gap_of(value) {
        return Err(Problem::Gap(gap).raise());
    }
    value.unpack_str().with_context(|| format!("expected a string, but got {}", value.get_type()))
}
