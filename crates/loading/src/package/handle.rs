//! A reference to a Starlark function that any thread can hold.

use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, OwnedFrozenValue, Value};

/// A value of a .bzl file that stays alive once the file is frozen. `Session::keep` makes one.
#[derive(Clone)]
pub struct Handle {
    pub(crate) kept: Arc<OnceLock<OwnedFrozenValue>>,
    pub(crate) index: usize,
}

impl Handle {
    pub fn get<'v>(&self, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        let all = self.kept.get().map(|all| heap.access_owned_frozen_value(all));
        let value =
            all.and_then(|all| TupleRef::from_value(all)?.content().get(self.index).copied());
        value.context("this cannot be used before the .bzl file that defines it is loaded")
    }

    /// The names of the function's parameters.
    pub fn parameters(&self, heap: Heap) -> anyhow::Result<Vec<String>> {
        let spec = self.get(heap)?.parameters_spec().context("expected a function")?;
        let text = spec.parameters_str();
        let names = text.split(", ").filter_map(|parameter| parameter.split([' ', '=']).next());
        Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<function>")
    }
}
