//! The values that a context hands out: paths, `os`, attributes and tags.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::collections::{SmallMap, StarlarkHasher};
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::UnpackTuple;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{from_starlark, simple_value, to_starlark};
use unbazel_ir::Label;
use unbazel_loading::{Data, LabelValue, data_to_value};

use super::files::check_watch;
use crate::paths::absolute;
use crate::recipe::Recipe;

/// `ctx.attr`, or a tag.
#[derive(Clone, ProvidesStaticType)]
pub(crate) struct Record {
    pub fields: IndexMap<String, Data>,
    /// Whether it is the tag of a development dependency.
    pub dev: bool,
    pub bzlmod: bool,
}

simple_value!(Record, |_this, f| f.write_str("<attributes>"));

#[starlark_value(type = "struct")]
impl<'v> StarlarkValue<'v> for Record {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let label = |it: &Label| heap.alloc(LabelValue { label: it.clone(), bzlmod: self.bzlmod });
        Some(data_to_value(self.fields.get(name)?, heap, &label))
    }

    fn dir_attr(&self) -> Vec<String> {
        self.fields.keys().cloned().collect()
    }
}

#[starlark_module]
pub(crate) fn extension_functions(builder: &mut GlobalsBuilder) {
    fn is_dev_dependency(tag: &Record) -> anyhow::Result<bool> {
        Ok(tag.dev)
    }

    /// Does nothing, since the result only serves Bazel's lock file and `bazel mod tidy`.
    fn extension_metadata<'v>(
        #[starlark(require = named)] root_module_direct_deps: Option<Value<'v>>,
        #[starlark(require = named)] root_module_direct_dev_deps: Option<Value<'v>>,
        #[starlark(require = named)] reproducible: Option<Value<'v>>,
        #[starlark(require = named)] facts: Option<Value<'v>>,
    ) -> anyhow::Result<NoneType> {
        let _ = (root_module_direct_deps, root_module_direct_dev_deps, reproducible, facts);
        Ok(NoneType)
    }
}

#[derive(ProvidesStaticType)]
pub(crate) struct PathValue {
    /// Always an absolute path.
    pub path: Utf8PathBuf,
    pub recipe: Arc<Mutex<Recipe>>,
}

simple_value!(PathValue, |this, f| f.write_str(&this.spell()));

impl PathValue {
    fn spell(&self) -> Cow<'_, str> {
        // The recipe is locked only while one of our own messages prints a path.
        if let Some(mut recipe) = self.recipe.try_lock() {
            recipe.note_printed(&self.path);
        }
        to_starlark(self.path.as_str())
    }

    fn with(&self, path: Utf8PathBuf) -> Self {
        Self { path, recipe: self.recipe.clone() }
    }
}

methods_static!(PATH_METHODS = path_methods);

#[starlark_value(type = "path")]
impl<'v> StarlarkValue<'v> for PathValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(PATH_METHODS.methods())
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.path.hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| other.path == self.path))
    }
}

#[starlark_module]
fn path_methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn basename(this: &PathValue) -> starlark::Result<String> {
        Ok(to_starlark(this.path.file_name().unwrap_or_default()).into_owned())
    }

    #[starlark(attribute)]
    fn dirname(this: &PathValue) -> starlark::Result<NoneOr<PathValue>> {
        Ok(NoneOr::from_option(this.path.parent().map(|parent| this.with(parent.to_owned()))))
    }

    #[starlark(attribute)]
    fn exists(this: &PathValue) -> starlark::Result<bool> {
        Ok(this.recipe.lock().exists(&this.path)?)
    }

    #[starlark(attribute)]
    fn is_dir(this: &PathValue) -> starlark::Result<bool> {
        Ok(this.recipe.lock().is_folder(&this.path)?)
    }

    #[starlark(attribute)]
    fn realpath(this: &PathValue) -> starlark::Result<PathValue> {
        Ok(this.with(this.recipe.lock().real_path(&this.path)?))
    }

    fn get_child<'v>(
        this: &PathValue,
        #[starlark(args)] names: UnpackTuple<&'v str>,
    ) -> anyhow::Result<PathValue> {
        let child = |path: Utf8PathBuf, name| absolute(&path, &from_starlark(name));
        Ok(this.with(names.into_iter().fold(this.path.clone(), child)))
    }

    fn readdir(
        this: &PathValue,
        #[starlark(require = named)] watch: Option<&str>,
    ) -> anyhow::Result<Vec<PathValue>> {
        check_watch(watch)?;
        let names = this.recipe.lock().list(&this.path)?;
        Ok(names.iter().map(|name| this.with(this.path.join(name))).collect())
    }
}

#[derive(ProvidesStaticType)]
pub(crate) struct OsValue {
    pub recipe: Arc<Mutex<Recipe>>,
    pub environment: BTreeMap<String, String>,
}

simple_value!(OsValue, |_this, f| f.write_str("<repository_os>"));

methods_static!(OS_METHODS = os_methods);

#[starlark_value(type = "repository_os")]
impl<'v> StarlarkValue<'v> for OsValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(OS_METHODS.methods())
    }
}

// Bazel gives Java's names for the system and the processor.
#[starlark_module]
fn os_methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn name(this: &OsValue) -> starlark::Result<&'static str> {
        this.recipe.lock().probe("asks for the operating system")?;
        Ok(if cfg!(target_os = "macos") { "mac os x" } else { std::env::consts::OS })
    }

    #[starlark(attribute)]
    fn arch(this: &OsValue) -> starlark::Result<&'static str> {
        this.recipe.lock().probe("asks for the processor")?;
        let is_amd64 = cfg!(all(target_arch = "x86_64", not(target_os = "macos")));
        Ok(if is_amd64 { "amd64" } else { std::env::consts::ARCH })
    }

    #[starlark(attribute)]
    fn environ(this: &OsValue) -> starlark::Result<SmallMap<String, String>> {
        this.recipe.lock().reads_environment = true;
        let variables = this.environment.iter();
        Ok(variables.map(|(name, value)| (name.clone(), to_starlark(value).into_owned())).collect())
    }
}
