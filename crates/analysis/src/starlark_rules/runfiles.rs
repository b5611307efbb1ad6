//! `runfiles`. Those of other targets are kept as references, so forwarding needs no extra runs.

use std::hash::Hash;
use std::sync::Arc;

use anyhow::Context;
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::merged::{Mergeable, same_parts};
use unbazel_dialect::{Depset, Struct, oracle, simple_value, to_starlark};
use unbazel_ir::{File, Guarded, List, RelPath, Runfiles};

use super::ctx::with_running;
use super::file::{FileValue, depset_of_files};
use super::unpack::Sequence;
use crate::engine::{Analyzed, Dep, reach};

#[derive(Clone, Default, ProvidesStaticType)]
pub(crate) struct RunfilesValue {
    pub files: List<File>,
    /// The symlinks, by their paths from the root of the runfiles tree.
    pub symlinks: List<(RelPath, File)>,
    pub targets: List<Arc<Analyzed>>,
    pub parts: Option<Arc<[Self]>>,
}

simple_value!(RunfilesValue, |_this, f| f.write_str("<runfiles>"));

impl Mergeable for RunfilesValue {
    fn parts(&self) -> Option<&Arc<[Self]>> {
        self.parts.as_ref()
    }

    fn include(&mut self, other: &Self) {
        self.files.extend(other.files.clone());
        self.symlinks.extend(other.symlinks.clone());
        self.targets.extend(other.targets.clone());
    }
}

impl RunfilesValue {
    pub fn of_target(dep: &Dep) -> Self {
        let node = dep.rule().filter(|node| !node.target.runfiles.is_empty());
        Self { targets: List::always(node.cloned()), ..Self::default() }
    }

    /// The runfiles that a target adds when it is in `data`, apart from its own files.
    pub fn of_data(dep: &Dep) -> Self {
        let more = dep.rule().and_then(|node| node.data_runfiles.as_deref());
        let Runfiles { files, symlinks, .. } = more.cloned().unwrap_or_default();
        let mut targets = Self::of_target(dep).targets;
        targets.retain(|node| !node.value.has_only_data_runfiles);
        Self { files, symlinks, targets, parts: None }
    }

    fn merged(parts: Vec<Self>) -> Self {
        Self { parts: Some(parts.into()), ..Self::default() }
    }

    fn is_same(&self, other: &Self) -> bool {
        let targets = |runfiles: &Self| runfiles.targets.map(Arc::as_ptr);
        same_parts(self, other, Self::is_same).unwrap_or_else(|| {
            (&self.files, &self.symlinks) == (&other.files, &other.symlinks)
                && targets(self) == targets(other)
        })
    }

    pub fn to_ir(&self) -> Runfiles {
        let deps = self.targets.map(|node| node.target.id.clone()).merged();
        let (files, symlinks) = (self.files.clone().merged(), self.symlinks.clone().merged());
        Runfiles { files, symlinks, deps }
    }

    /// The same runfiles, without references to targets.
    pub fn flattened(&self) -> Self {
        let mut flat = self.whole().into_owned();
        let targets = std::mem::take(&mut flat.targets);
        let reached =
            reach::targets(&targets, |node| reach::below(node, &node.target.runfiles.deps));
        for Guarded { when, value: node } in reached {
            flat.files.extend_when(&when, &node.target.runfiles.files);
            flat.symlinks.extend_when(&when, &node.target.runfiles.symlinks);
        }
        flat
    }

    /// The symlinks inside the main repository's folder, relative to it, or else those outside it.
    fn entries<'v>(&self, inside: bool, heap: Heap<'v>) -> Depset<'v> {
        let folder =
            with_running(|it| Some(it?.expander.workspace_name.clone())).unwrap_or_default();
        let symlinks = self.flattened().symlinks.merged();
        let entry = |(path, file): &(RelPath, File)| {
            let below = path.below(&folder);
            let fields = [
                ("path", heap.alloc(&*to_starlark(below.unwrap_or(path)))),
                ("target_file", heap.alloc(FileValue(file.clone()))),
            ];
            (below.is_some() == inside).then(|| heap.alloc(Struct::new(None, fields)))
        };
        Depset::of_values(oracle::pick(&symlinks).into_iter().filter_map(entry).collect())
    }
}

pub(crate) fn runfiles_of<'v>(value: Value<'v>) -> anyhow::Result<&'v RunfilesValue> {
    RunfilesValue::from_value(value)
        .with_context(|| format!("expected runfiles, but got {}", value.get_type()))
}

methods_static!(METHODS = methods);

#[starlark_value(type = "runfiles")]
impl<'v> StarlarkValue<'v> for RunfilesValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        (self.files.len(), self.targets.len()).hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| self.is_same(other)))
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn files<'v>(this: &RunfilesValue) -> starlark::Result<Depset<'v>> {
        Ok(depset_of_files(&this.flattened().files.merged()))
    }

    #[starlark(attribute)]
    fn symlinks<'v>(this: &RunfilesValue, heap: Heap<'v>) -> starlark::Result<Depset<'v>> {
        Ok(this.entries(true, heap))
    }

    #[starlark(attribute)]
    fn root_symlinks<'v>(this: &RunfilesValue, heap: Heap<'v>) -> starlark::Result<Depset<'v>> {
        Ok(this.entries(false, heap))
    }

    #[starlark(attribute)]
    fn empty_filenames<'v>(this: &RunfilesValue) -> starlark::Result<Depset<'v>> {
        let _ = this;
        Ok(Depset::of_values(Vec::new()))
    }

    fn merge<'v>(this: &RunfilesValue, other: Value<'v>) -> anyhow::Result<RunfilesValue> {
        Ok(RunfilesValue::merged(vec![this.clone(), runfiles_of(other)?.clone()]))
    }

    fn merge_all<'v>(
        this: &RunfilesValue,
        other: Sequence<Value<'v>>,
    ) -> anyhow::Result<RunfilesValue> {
        let others = other.into_iter().map(|more| runfiles_of(more).cloned());
        [Ok(this.clone())]
            .into_iter()
            .chain(others)
            .collect::<anyhow::Result<_>>()
            .map(RunfilesValue::merged)
    }
}
