//! The functions of a context that work on files and programs.

use std::time::Duration;

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::{NoneOr, NoneType};
use unbazel_dialect::{Struct, from_bytes, from_starlark, to_bytes, to_starlark};
use unbazel_ir::{Gap, Subject};
use unbazel_loading::{LabelValue, preludes};

use super::values::PathValue;
use super::{Run, text};
use crate::paths::absolute;
use crate::recipe::Command;

/// Checks a parameter that says whether Bazel watches a file. We watch all that a rule reads.
pub(crate) fn check_watch(watch: Option<&str>) -> anyhow::Result<()> {
    match watch {
        None | Some("yes" | "no" | "auto") => Ok(()),
        Some(other) => bail!("expected 'yes', 'no' or 'auto' for watching, but got '{other}'"),
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn path<'v>(path: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<PathValue> {
        let (run, loader) = Run::of(eval)?;
        Ok(run.value(run.path(loader, path)?))
    }

    fn read<'v>(
        path: Value<'v>,
        #[starlark(require = named)] watch: Option<&str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<String> {
        check_watch(watch)?;
        let (run, loader) = Run::of(eval)?;
        // A prelude's files, such as the BUILD file for a library's archive, are not on disk.
        if let Some(LabelValue { label, .. }) = LabelValue::from_value(path)
            && preludes::find(label.repo().canonical()).is_some()
            && let Ok(files) = loader.repo_files(label.repo())
            && files.is_prelude()
            && let Ok(bytes) = files.read(&label.path())
        {
            return Ok(from_bytes(&bytes).into_owned());
        }
        let path = run.path(loader, path)?;
        Ok(from_bytes(&run.recipe.lock().read(&path)?).into_owned())
    }

    fn file<'v>(
        path: Value<'v>,
        content: Option<Value<'v>>,
        #[starlark(default = true)] executable: bool,
        legacy_utf8: Option<bool>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let (run, loader) = Run::of(eval)?;
        let path = run.path(loader, path)?;
        let content = content.map_or(Ok(""), |content| text(content))?;
        // Before Bazel 8, each byte of the string is by default encoded as a character of its own.
        let bytes = match legacy_utf8 != Some(false) && loader.bazel_version < 8 {
            true => content.as_bytes().into(),
            false => to_bytes(content),
        };
        run.recipe.lock().write(&path, &bytes, executable)?;
        Ok(NoneType)
    }

    fn getenv<'v>(
        name: &str,
        default: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let (run, _) = Run::of(eval)?;
        let value = run.environment.get(name);
        run.recipe.lock().reads_environment |= value.is_none();
        let value = value.map(|value| eval.heap().alloc(&*to_starlark(value)));
        Ok(value.or(default).unwrap_or_else(Value::new_none))
    }

    fn which(program: &str, eval: &mut Evaluator) -> anyhow::Result<NoneOr<PathValue>> {
        let (run, _) = Run::of(eval)?;
        let found = run.recipe.lock().which(&from_starlark(program), &run.environment)?;
        Ok(NoneOr::from_option(found.map(|path| run.value(path))))
    }

    fn execute<'v>(
        arguments: UnpackListOrTuple<Value<'v>>,
        #[starlark(default = 600)] timeout: u32,
        #[starlark(default = SmallMap::new())] environment: SmallMap<&'v str, NoneOr<&'v str>>,
        quiet: Option<bool>,
        #[starlark(default = "")] working_directory: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Struct<'v>> {
        // This only says whether Bazel shows the output.
        let _ = quiet;
        let (run, loader) = Run::of(eval)?;
        let word = |word: Value| match word.unpack_str() {
            Some(_) => Ok(from_starlark(text(word)?).into_owned()),
            None => Ok(run.path(loader, word)?.into_string()),
        };
        let arguments = arguments.into_iter().map(word).collect::<anyhow::Result<_>>()?;
        let mut recipe = run.recipe.lock();
        let mut command = Command {
            arguments,
            environment: run.environment.clone(),
            folder: absolute(recipe.root(), &from_starlark(working_directory)),
            timeout: Duration::from_secs(timeout.into()),
        };
        for (name, value) in environment {
            match value.into_option().map(from_starlark) {
                Some(value) => command.environment.insert(name.to_owned(), value.into_owned()),
                None => command.environment.remove(name),
            };
        }
        let (exit, heap) = (recipe.execute(&command)?, eval.heap());
        let output = |name, bytes| (name, heap.alloc(&*from_bytes(bytes)));
        let outputs = [output("stdout", &exit.stdout), output("stderr", &exit.stderr)];
        Ok(Struct::new(None, [("return_code", heap.alloc(exit.code))].into_iter().chain(outputs)))
    }

    /// Does nothing, since everything that a rule reads is watched already.
    fn watch(_path: Value) -> anyhow::Result<NoneType> {
        Ok(NoneType)
    }

    fn report_progress(status: Option<&str>) -> anyhow::Result<NoneType> {
        let _ = status;
        Ok(NoneType)
    }
}

#[starlark_module]
pub(crate) fn rule_functions(builder: &mut GlobalsBuilder) {
    fn template<'v>(
        path: Value<'v>,
        template: Value<'v>,
        #[starlark(default = SmallMap::new())] substitutions: SmallMap<&'v str, Value<'v>>,
        #[starlark(default = true)] executable: bool,
        #[starlark(require = named)] watch_template: Option<&str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        check_watch(watch_template)?;
        let (run, loader) = Run::of(eval)?;
        let (path, template) = (run.path(loader, path)?, run.path(loader, template)?);
        let mut recipe = run.recipe.lock();
        let mut content = from_bytes(&recipe.read(&template)?).into_owned();
        for (key, value) in substitutions.into_iter().filter(|(key, _)| !key.is_empty()) {
            content = content.replace(key, text(value)?);
        }
        recipe.write(&path, &to_bytes(&content), executable)?;
        Ok(NoneType)
    }

    fn symlink(target: Value, link_name: Value, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        let (run, loader) = Run::of(eval)?;
        let (target, link) = (run.path(loader, target)?, run.path(loader, link_name)?);
        let mut recipe = run.recipe.lock();
        if link == recipe.root() {
            recipe.use_folder(&loader.options.root, target.as_str())?;
        } else {
            recipe.link(&target, &link)?;
        }
        Ok(NoneType)
    }

    fn delete<'v>(path: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<bool> {
        let (run, loader) = Run::of(eval)?;
        let path = run.path(loader, path)?;
        run.recipe.lock().delete(&path)
    }

    fn rename(src: Value, dst: Value, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        let (run, loader) = Run::of(eval)?;
        let (from, to) = (run.path(loader, src)?, run.path(loader, dst)?);
        run.recipe.lock().rename(&from, &to)?;
        Ok(NoneType)
    }

    fn patch<'v>(
        patch_file: Value<'v>,
        #[starlark(default = 0)] strip: i32,
        #[starlark(require = named)] watch_patch: Option<&str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        check_watch(watch_patch)?;
        let (run, loader) = Run::of(eval)?;
        let file = run.path(loader, patch_file)?;
        run.recipe.lock().patch(&file, strip.try_into().context("strip cannot be negative")?)?;
        Ok(NoneType)
    }

    /// Does nothing, since everything that a rule reads is watched already.
    fn watch_tree<'v>(
        path: Value<'v>,
        #[starlark(require = named)] exclude: Option<Value<'v>>,
    ) -> anyhow::Result<NoneType> {
        let _ = (path, exclude);
        Ok(NoneType)
    }

    /// Does nothing, since the result only serves Bazel's caches.
    fn repo_metadata<'v>(
        #[starlark(require = named)] reproducible: Option<Value<'v>>,
        #[starlark(require = named)] attrs_for_reproducibility: Option<Value<'v>>,
    ) -> anyhow::Result<NoneType> {
        let _ = (reproducible, attrs_for_reproducibility);
        Ok(NoneType)
    }

    /// Writes a binary file of a registry, which a Starlark string cannot carry as it is.
    fn _write_base64(path: Value, content: &str, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        let (run, loader) = Run::of(eval)?;
        let path = run.path(loader, path)?;
        run.recipe.lock().write(&path, &BASE64_STANDARD.decode(content)?, true)?;
        Ok(NoneType)
    }

    /// Reports a gap for an attribute of a prelude's rule that the generated build ignores.
    fn _lack_attribute(name: &str, reason: &str, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        Run::of(eval)?.1.add_project_gap(Gap::new(Subject::Rule(name.to_owned()), reason));
        Ok(NoneType)
    }

    /// Serves the prelude's `local_repository`.
    fn _use_folder(path: &str, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        let (run, loader) = Run::of(eval)?;
        run.recipe.lock().use_folder(&loader.options.root, &from_starlark(path))?;
        Ok(NoneType)
    }
}
