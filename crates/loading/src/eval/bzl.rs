//! `load()`: evaluates each .bzl file once, and confines a failure to the symbols that it affects.

use starlark::environment::{FrozenModule, Module};
use starlark::eval::{Evaluator, FileLoader};
use starlark::syntax::AstModule;
use unbazel_dialect::{self as dialect, Activity, Exposure, FileKind, Problem, from_starlark};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Code, Cure, Diagnostic, FastMap, Gap, Label, LabelError, PackageId, Severity, Subject,
    did_you_mean,
};

use super::session::{Phase, Session};
use super::statements::{Statements, Suspects, bound_names};
use super::unknown_call::unknown;
use super::{constants, globals};
use crate::disk::EntryKind;
use crate::loader::supplements::supplemented;
use crate::loader::{Loaded, Loader};
use crate::package::{Binding, display_name};
use crate::preludes;

/// The modules that one file's `load` statements name, by their text.
#[derive(Default)]
pub struct Loads(FastMap<String, FrozenModule>);

impl Loads {
    /// Why `symbol` of the file that is loaded as `path` is unknown or may hold an unknown.
    pub fn suspect(&self, path: &str, symbol: &str) -> Option<Exposure> {
        Suspects::find(self.0.get(path)?, symbol)
    }

    /// The constants among the symbols that `ast` loads.
    pub(crate) fn constants(&self, loader: &Loader, ast: &AstModule) -> Vec<Binding> {
        let mut all = Vec::new();
        for load in ast.loads() {
            let Some(module) = self.0.get(load.module_id) else { continue };
            for (local, symbol) in &load.symbols {
                all.extend(constants::loaded(loader, module, local, symbol));
            }
        }
        all
    }

    /// Whether [`Self::suspect`] finds any symbol that `ast` loads.
    pub fn has_suspects(&self, ast: &AstModule) -> bool {
        ast.loads().iter().any(|load| {
            load.symbols.values().any(|symbol| self.suspect(load.module_id, symbol).is_some())
        })
    }
}

impl FileLoader for Loads {
    fn load(&self, path: &str) -> starlark::Result<FrozenModule> {
        Ok(self.0.get(path).cloned().ok_or_else(|| anyhow::anyhow!("cannot load {path}"))?)
    }
}

impl Loader {
    /// Loads the modules that a file of `package` names. An unavailable symbol is `Unknown`.
    pub fn loads(&self, ast: &AstModule, package: &PackageId) -> Result<Loads, Diagnostic> {
        let mut loads = Loads::default();
        let statements = ast.loads();
        for load in &statements {
            if !loads.0.contains_key(load.module_id) {
                let same_file = statements.iter().filter(|other| other.module_id == load.module_id);
                let symbols: Vec<&str> =
                    same_file.flat_map(|load| load.symbols.values().copied()).collect();
                let locate = |error: Diagnostic| match error.span {
                    Some(_) => error.with_frame(dialect::span(&load.span), "loaded here"),
                    None => error.at(dialect::span(&load.span)),
                };
                let module =
                    self.load_symbols(load.module_id, &symbols, package).map_err(locate)?;
                loads.0.insert(load.module_id.to_owned(), module);
            }
            let module = &loads.0[load.module_id];
            if let Some(missing) = load.symbols.values().find(|name| module.get(name).is_err()) {
                let error = missing_symbol(module, load.module_id, missing);
                return Err(error.at(dialect::span(&load.span)));
            }
        }
        Ok(loads)
    }

    pub(crate) fn load_symbols(
        &self,
        text: &str,
        symbols: &[&str],
        package: &PackageId,
    ) -> Result<FrozenModule, Diagnostic> {
        let invalid = |error: LabelError| Diagnostic::error(Code::InvalidLabel, error.to_string());
        let file = self.label(&from_starlark(text), package).map_err(invalid)?;
        let other = self.options.mappings.load(&file).or_else(|| self.replaced_file(&file));
        let file = match other.or_else(|| self.internal_name(&file)) {
            Some(other) => self.label(&other, &PackageId::default()).map_err(invalid)?,
            None => file,
        };
        let file = self.supplemented_file(&file).unwrap_or(file);
        let has_all = |module: &FrozenModule| symbols.iter().all(|name| module.get(name).is_ok());
        let (module, gap) = match self.load_bzl(&file) {
            Ok(module) if !self.is_prelude(&file) || has_all(&module) => return Ok(module),
            Ok(module) => (Some(module), None),
            Err(problem) if self.must_guess(&file, &problem) => {
                return self.guess_symbols(&file, symbols);
            }
            Err(Problem::Gap(gap)) => (None, Some(gap)),
            // The real rule set may rely on parts of itself that the prelude has replaced.
            Err(Problem::Error(error)) if supplemented(file.repo()).is_some() => {
                (None, Some(Gap::new(Subject::Load(file.clone()), error.to_string())))
            }
            // WORKSPACE must be read to its end, since packages need the later repositories.
            Err(Problem::Error(error)) if self.options.keep_going && !self.is_open => {
                let gap = Gap::new(Subject::Load(file.clone()), error.to_string());
                self.warn(Diagnostic { severity: Severity::Warning, ..error });
                (None, Some(gap))
            }
            Err(Problem::Error(error)) => return Err(error),
        };
        let real = self.in_supplement(&file).and_then(|file| self.load_bzl(&file).ok());
        Module::with_temp_heap(|filled| {
            let suspects = Suspects::of(&filled);
            for name in symbols {
                let known =
                    module.iter().chain(&real).find_map(|it| Some((it, it.get(name).ok()?)));
                if let Some((module, value)) = known {
                    Suspects::find(module, name).inspect(|it| suspects.add(name, it));
                    filled.set(name, filled.heap().access_owned_frozen_value(&value));
                } else {
                    let gap = gap.clone().unwrap_or_else(|| {
                        let reason = format!("unbazel has no translation of it (from {file})");
                        let cure = Cure::Supplement(file.repo().clone());
                        Gap::with_cure(Subject::Rule((*name).to_owned()), reason, cure)
                    });
                    suspects.add(name, &Exposure::to(&gap));
                    filled.set(name, filled.frozen_heap().alloc(unknown(*name, gap)).to_value());
                }
            }
            filled.freeze().map_err(|error| Diagnostic::error(Code::Starlark, error.err_msg))
        })
    }

    pub(crate) fn is_prelude(&self, file: &Label) -> bool {
        self.repo_files(file.repo()).is_ok_and(|files| files.is_prelude())
    }

    /// The prelude's file for a Google-internal load path at which the workspace has no file.
    fn internal_name(&self, file: &Label) -> Option<String> {
        let package = preludes::internal_name(&file.package.path)?;
        let exists = self.repo_files(file.repo()).ok()?.kind(&file.path()).is_some();
        (!exists).then(|| format!("{package}:{}", file.name))
    }

    pub fn load_bzl(&self, file: &Label) -> Result<FrozenModule, Problem> {
        let Loaded { bzl_files, active_bzl_files: active, .. } = &self.loaded;
        let known = || bzl_files.read().get(file).cloned();
        let load = || {
            let start = active.lock().iter().position(|other| other == file);
            if let Some(start) = start {
                return Err(cycle(&active.lock()[start..]).into());
            }
            active.lock().push(file.clone());
            let (result, trace) = trace::of(|| self.evaluate_bzl(file));
            self.loaded.bzl_traces.lock().push((Key::bzl_file(file), trace));
            active.lock().pop();
            bzl_files.write().insert(file.clone(), result.clone());
            result
        };
        self.files.note(Key::bzl_file(file));
        known().unwrap_or_else(|| self.exclusively(|| known().unwrap_or_else(load)))
    }

    fn evaluate_bzl(&self, file: &Label) -> Result<FrozenModule, Problem> {
        let files = self.repo_files(file.repo())?;
        let (path, name) = (file.path(), display_name(file));
        if files.kind(&path) != Some(EntryKind::File) {
            if let Some(gap) = &files.stub_cause {
                return Err(gap.clone().into());
            }
            if files.is_prelude() || files.is_overlay() {
                let reason = "unbazel has no translation of this file";
                return Err(Problem::gap(Subject::Load(file.clone()), reason));
            }
            let beside = files.entries(&path.parent().unwrap_or_default());
            let help = did_you_mean(path.file_name(), beside.iter().map(|it| it.0.file_name()));
            let message = format!("cannot load {file}: there is no file {name}");
            return Err(Diagnostic::error(Code::MissingFile, message).with_help(help).into());
        }
        let text = files.read(&path)?;
        let parse = |text: &[u8]| dialect::parse(&name, text, FileKind::Bzl).map(|it| it.ast);
        let ast = parse(&text)?;
        self.loaded.file_packages.write().insert(name.clone(), file.package.clone());
        let loads = self.loads(&ast, &file.package)?;
        let globals = globals::for_bzl(self.environment, files.is_prelude());
        let own = Vec::from_iter(bound_names(&ast).into_iter().map(str::to_owned));
        let loaded = loads.constants(self, &ast);
        let keep_constants = |module: &FrozenModule| {
            let session = Session::for_repository(self, file.package.clone(), &());
            let own = own.iter().filter_map(|name| {
                let (value, _) = module.get_any_visibility(name).ok()?;
                constants::defined(&session, file, name, value.value())
            });
            let all = loaded.iter().cloned().chain(own).collect();
            self.loaded.constants.write().insert(name.clone(), all);
        };
        // Nearly every file meets no `Unknown`, so first try to evaluate the file as a whole.
        if !loads.has_suspects(&ast) && !globals::names_unknown(self.environment, &ast) {
            let (module, exposure) = Exposure::of(|| {
                self.run_bzl(file, &loads, |eval| {
                    let result = eval.eval_module(ast, globals);
                    result.map(drop).map_err(|error| Problem::from_starlark(&error))
                })
            });
            if exposure.is_none() {
                return module.inspect(keep_constants);
            }
        }
        let ast = parse(&text)?;
        let careful = |eval: &mut Evaluator| {
            Ok(Statements::new(eval.module(), globals).run_bzl(&name, &text, &ast, &loads, eval)?)
        };
        Exposure::of(|| self.run_bzl(file, &loads, careful)).0.inspect(keep_constants)
    }

    /// Runs `evaluate` in a new module for `file`, and freezes that module.
    fn run_bzl(
        &self,
        file: &Label,
        loads: &Loads,
        evaluate: impl FnOnce(&mut Evaluator) -> Result<(), Problem>,
    ) -> Result<FrozenModule, Problem> {
        let (phase, name) = (Phase::Bzl(Default::default()), display_name(file));
        let session = Session { loader: self, package: file.package.clone(), phase };
        let _activity = Activity::brief(std::sync::Arc::new(name.clone()));
        Module::with_temp_heap(|module| {
            let mut eval = session.evaluator(&module);
            eval.set_loader(loads);
            evaluate(&mut eval)?;
            drop(eval);
            module.set(constants::FILE, module.heap().alloc(name.as_str()));
            let frozen = module.freeze().map_err(|error| {
                Diagnostic::error(Code::Starlark, format!("{name}: {}", error.err_msg))
            })?;
            session.release(&frozen);
            Ok(frozen)
        })
    }
}

fn missing_symbol(module: &FrozenModule, path: &str, missing: &str) -> Diagnostic {
    let names = module.names().map(|name| name.as_str());
    let mut public = Vec::from_iter(names.filter(|name| module.get(name).is_ok()));
    public.sort_unstable();
    let reason = match missing.starts_with('_') {
        true => "a name that begins with _ is private to its file",
        false => "that file only loads it; load it from the file that defines it",
    };
    let help = module.get_any_visibility(missing).ok().map(|_| reason.to_owned());
    let message = format!("{} does not export '{missing}'", from_starlark(path));
    let error = Diagnostic::error(Code::MissingSymbol, message);
    error.with_help(help.or_else(|| did_you_mean(missing, public)))
}

fn cycle(ring: &[Label]) -> Diagnostic {
    // Threads may enter the cycle at any file, so start the message at the least one.
    let first = ring.iter().enumerate().min_by_key(|(_, file)| *file).map_or(0, |(index, _)| index);
    let files = ring.iter().cycle().skip(first).take(ring.len() + 1);
    let names = Vec::from_iter(files.map(display_name)).join(" -> ");
    Diagnostic::error(Code::LoadCycle, format!("these files load each other in a cycle: {names}"))
}
