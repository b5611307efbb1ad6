//! The caches and providers of rules that are written in Starlark.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, OwnedFrozenValue, Value};
use unbazel_config::Registered;
use unbazel_dialect::Provider;
use unbazel_ir::{TargetId, Variant};
use unbazel_loading::Data;

use super::node::{Analysis, Analyzed};

/// The providers that one run of an implementation returned, except those that the IR models.
#[derive(Clone, Default)]
pub(crate) struct Providers {
    pub keys: Vec<Provider>,
    /// A tuple with the instance of each key.
    pub values: Option<OwnedFrozenValue>,
}

impl Providers {
    pub fn keep(&mut self, values: Option<OwnedFrozenValue>) {
        self.values = values.filter(|_| !self.keys.is_empty());
    }

    pub fn has(&self, provider: &Provider) -> bool {
        self.keys.contains(provider)
    }

    pub fn get<'v>(&self, provider: &Provider, heap: Heap<'v>) -> Option<Value<'v>> {
        let index = self.keys.iter().position(|key| key == provider)?;
        let values = heap.access_owned_frozen_value(self.values.as_ref()?);
        TupleRef::from_value(values)?.content().get(index).copied()
    }
}

#[derive(Default)]
pub(crate) struct StarlarkMemo {
    /// Build settings whose implementations have run.
    pub settings: HashMap<TargetId, Analysis<Arc<Analyzed>>>,
    pub aspects: HashMap<AspectKey, (TargetId, Analysis<Arc<Analyzed>>)>,
    pub toolchains: Option<Arc<Registered>>,
    /// Every configuration that a transition has led to.
    pub variants: HashSet<Variant>,
}

impl StarlarkMemo {
    /// Takes over what a fork has added.
    pub fn extend(&mut self, other: Self) {
        let Self { settings, aspects, variants, toolchains: _ } = other;
        self.settings.extend(settings);
        self.aspects.extend(aspects);
        self.variants.extend(variants);
    }
}

/// The target, the addresses of the aspect and of the earlier ones that it sees, and its parameters.
pub(crate) type AspectKey = (TargetId, Vec<usize>, Vec<(String, Data)>);
