//! `repository_ctx` and `module_ctx`: runs the function of a rule or an extension.
//!
//! A context is a struct of native functions, which find their [`Run`] through the session.

mod downloads;
mod files;
mod values;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use camino::Utf8PathBuf;
use parking_lot::Mutex;
use starlark::environment::{Globals, GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, Value};
use unbazel_ir::{Diagnostic, PackageId, Repo, Subject};

pub(super) use self::values::Record;
use self::values::{OsValue, PathValue};
use super::fetch::{Fetched, guarded};
use super::journal::Journal;
use super::recipe::Recipe;
use super::rule::{Declarations, Definition};
use super::{Repositories, Tree, absolute, cache};
use crate::dialect::{Exposure, Provider, Struct, all_known, from_starlark};
use crate::loading::{Data, Handle, Phase, Session, settling_environment};
use crate::mapping::RepositoryChoice;
use crate::values::{LabelValue, Unknown};
use crate::{Problem, Workspace};

/// The members of a context other than its functions.
type Fields<'a> = &'a dyn for<'v> Fn(Heap<'v>) -> Vec<(&'static str, Value<'v>)>;

type Environment = BTreeMap<String, String>;

impl Repositories {
    /// The whole environment of a rule.
    pub fn environment(&self) -> &Environment {
        &self.flags().environment
    }
}

pub(super) struct Task<'a> {
    /// The repository to make, or the names of the extension.
    pub repo: &'a Repo,
    pub function: &'a Handle,
    /// What the strings that it gives to repository rules are labels in.
    pub package: PackageId,
    pub choice: Option<RepositoryChoice>,
}

pub(super) struct Run {
    recipe: Arc<Mutex<Recipe>>,
    environment: Environment,
    /// Only an extension can define repositories.
    pub declarations: Option<Mutex<Declarations>>,
}

pub(super) fn run_rule(
    workspace: &Workspace,
    task: &Task,
    definition: &Definition,
) -> Result<Fetched, Problem> {
    let name = task.repo.canonical();
    let mut fields = definition.attrs.values.clone();
    fields.insert("name".to_owned(), Data::Str(name.to_owned()));
    let members: Fields = &|heap| {
        let attr = Record {
            fields: fields.clone(),
            dev: false,
            bzlmod: workspace.repositories.is_bzlmod(),
        };
        vec![
            ("name", heap.alloc(name)),
            ("original_name", heap.alloc(&definition.name)),
            ("attr", heap.alloc(attr)),
        ]
    };
    let given = workspace.repositories.environment();
    let first = run(workspace, task, false, members, given);
    let run = match (first, settling_environment(task.repo)) {
        (Err(Problem::Gap(gap)), Some(settling)) if gap.needs_probing => {
            workspace.warn_of_stand_in(task.repo, &gap);
            let environment = settling.clone().into_iter().chain(given.clone()).collect();
            run(workspace, task, false, members, &environment).map_err(|_| gap)?
        }
        (first, _) => first?,
    };
    run.recipe.lock().finish()
}

pub(super) fn run_extension(
    workspace: &Workspace,
    task: &Task,
    fields: Fields,
) -> Result<Declarations, Problem> {
    let environment = workspace.repositories.environment();
    let run = guarded(workspace, task.repo, || run(workspace, task, true, fields, environment))?;
    Ok(run.declarations.unwrap_or_default().into_inner())
}

fn run(
    workspace: &Workspace,
    task: &Task,
    is_extension: bool,
    fields: Fields,
    environment: &Environment,
) -> Result<Run, Problem> {
    let cache = cache::runs(&workspace.options.cache, is_extension);
    let mut replay = true;
    loop {
        let journal = Journal::open(&cache, task.repo.canonical(), replay);
        let journal = journal.map_err(|error| Diagnostic::error("io", error.to_string()))?;
        let recipe = Arc::new(Mutex::new(Recipe::new(workspace, task.repo, task.choice, journal)));
        let run = Run {
            recipe,
            environment: environment.clone(),
            declarations: is_extension.then(Mutex::default),
        };
        let result = run.call(workspace, task, fields);
        if run.recipe.lock().journal.close(result.is_ok()) {
            return run.conclude(workspace, task, result).map(|()| run);
        }
        replay = false;
    }
}

impl Run {
    fn call(&self, workspace: &Workspace, task: &Task, fields: Fields) -> Result<(), Problem> {
        fn common() -> GlobalsBuilder {
            GlobalsBuilder::new().with(files::functions).with(downloads::functions)
        }
        static RULE: LazyLock<Globals> = LazyLock::new(|| {
            common().with(files::rule_functions).with(downloads::rule_functions).build()
        });
        static EXTENSION: LazyLock<Globals> =
            LazyLock::new(|| common().with(values::extension_functions).build());

        let session =
            Session { workspace, package: task.package.clone(), phase: Phase::Repository(self) };

        Module::with_temp_heap(|module| {
            let heap = module.heap();
            let os = OsValue { recipe: self.recipe.clone(), environment: self.environment.clone() };
            let (kind, functions, own) = match self.declarations {
                Some(_) => ("module_ctx", &EXTENSION, ("facts", heap.alloc(AllocDict::EMPTY))),
                None => (
                    "repository_ctx",
                    &RULE,
                    ("workspace_root", heap.alloc(self.value(workspace.options.root.clone()))),
                ),
            };
            let functions = functions.iter().map(|(name, function)| (name, function.to_value()));
            let members = functions.chain(fields(heap)).chain([own, ("os", heap.alloc(os))]);
            let context = heap.alloc(Struct::new(Some(Provider::builtin(kind)), members));
            let function = task
                .function
                .get(heap)
                .map_err(|error| Diagnostic::error("starlark", error.to_string()))?;
            let _activity =
                crate::activity::Activity::brief(Arc::new(format!("the rule of {}", task.repo)));
            let call =
                || session.evaluator(&module).eval_function(function, &[context], &[]).map(drop);
            if self.declarations.is_none() {
                return all_known(call);
            }
            // An extension is a list of declarations, each of which notes its own unknowns.
            let (result, exposure) = Exposure::of(call);
            result.map_err(|error| exposure.blame(&error))?;
            exposure.tested.map_or(Ok(()), |gap| Err(gap.into()))
        })
    }

    /// Tells the workspace what the run that counts has rested on.
    fn conclude(
        &self,
        workspace: &Workspace,
        task: &Task,
        result: Result<(), Problem>,
    ) -> Result<(), Problem> {
        let recipe = self.recipe.lock();
        if recipe.has_resolved_link {
            workspace.files.note_remote();
        }
        for path in &recipe.consulted {
            if workspace.files.list(path).is_none() {
                let _ = workspace.files.read(path);
            }
        }
        if let Some(reach) = recipe.reach(result.is_ok()) {
            workspace
                .repositories
                .ways
                .lock()
                .insert(task.repo.name().to_owned(), reach.name().to_owned());
        }
        match result {
            // Bazel would have had the user's environment.
            Err(Problem::Error(error)) if error.code == "fail" && recipe.reads_environment => {
                let reason = "it fails in an environment that has only what --repo_env sets";
                workspace.warn(Diagnostic { severity: unbazel_ir::Severity::Warning, ..error });
                Err(Problem::gap(Subject::Repository(task.repo.clone()), reason))
            }
            other => other,
        }
    }

    fn of<'e>(eval: &Evaluator<'_, '_, 'e>) -> anyhow::Result<(&'e Self, &'e Workspace)> {
        let run = super::state(eval).context("this context is no longer in use")?;
        Ok((run, Session::of(eval)?.workspace))
    }

    fn value(&self, path: Utf8PathBuf) -> PathValue {
        PathValue { path, recipe: self.recipe.clone() }
    }

    /// What a string, a label or a path means as a path. A label fetches its repository.
    fn path(&self, workspace: &Workspace, value: Value) -> anyhow::Result<Utf8PathBuf> {
        if let Some(path) = PathValue::from_value(value) {
            return Ok(path.path.clone());
        }
        let Some(LabelValue { label, .. }) = LabelValue::from_value(value) else {
            return Ok(absolute(self.recipe.lock().root(), &from_starlark(text(value)?)));
        };
        match workspace.repositories.tree(workspace, label.repo()).map_err(Problem::raise)? {
            Tree::Folder(root) | Tree::Overlay(root) => {
                self.recipe.lock().add_root(&root, label.repo());
                Ok(absolute(&root, &label.path()))
            }
            Tree::Prelude(_) => Err(self
                .recipe
                .lock()
                .gap(format!("it needs {label}, which unbazel does not have"))),
        }
    }
}

/// A string that rests on nothing that is out of reach.
fn text<'v>(value: Value<'v>) -> anyhow::Result<&'v str> {
    if let Some(gap) = Unknown::gap_of(value) {
        return Err(Problem::Gap(gap).raise());
    }
    value.unpack_str().with_context(|| format!("expected a string, but got {}", value.get_type()))
}
