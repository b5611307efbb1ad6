//! `struct(...)` values and the instances of providers.

use std::fmt;
use std::hash::Hash;

use allocative::Allocative;
use anyhow::anyhow;
use starlark::coerce::{Coerce, coerce};
use starlark::collections::{Hashed, SmallMap, StarlarkHasher};
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::{
    Freeze, Heap, NoSerialize, ProvidesStaticType, StarlarkValue, Trace, Value, ValueError,
    ValueLifetimeless, ValueLike, starlark_value,
};
use starlark::{starlark_complex_value, starlark_module};

use super::provider::Provider;
use super::repr::{repr, repr_struct};
use super::{json, proto};

pub(super) const TYPE: &str = "struct";

#[derive(Debug, Trace, Freeze, Coerce, NoSerialize, ProvidesStaticType, Allocative)]
#[repr(C)]
pub struct StructGen<V: ValueLifetimeless> {
    #[trace(static)]
    #[freeze(identity)]
    provider: Option<Provider>,
    /// Sorted by name.
    fields: SmallMap<String, V>,
}

starlark_complex_value!(pub Struct);

impl<'v> Struct<'v> {
    pub fn new(
        provider: Option<Provider>,
        fields: impl IntoIterator<Item = (impl Into<String>, Value<'v>)>,
    ) -> Self {
        let mut fields: SmallMap<_, _> = fields.into_iter().map(|(k, v)| (k.into(), v)).collect();
        fields.sort_keys();
        Self { provider, fields }
    }

    /// The provider that made this instance, or `None` for a plain struct.
    pub fn provider(&self) -> Option<&Provider> {
        self.provider.as_ref()
    }

    pub fn get(&self, name: &str) -> Option<Value<'v>> {
        self.fields.get(name).copied()
    }

    /// The fields, sorted by name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Value<'v>)> {
        self.fields.iter().map(|(name, value)| (name.as_str(), *value))
    }

    pub(super) fn type_name(&self) -> &str {
        self.builtin().map_or(TYPE, Provider::name)
    }

    fn builtin(&self) -> Option<&Provider> {
        self.provider().filter(|provider| provider.is_builtin())
    }

    /// The field that `self[key]` means. Only instances of builtin providers can be indexed.
    fn index(&self, operator: &str, key: Value<'v>) -> starlark::Result<Option<Value<'v>>> {
        match self.builtin() {
            Some(_) => Ok(key.unpack_str().and_then(|name| self.get(name))),
            None => ValueError::unsupported_with(self, operator, key),
        }
    }

    fn join(&self, other: &Self) -> anyhow::Result<Self> {
        if self.provider != other.provider {
            let [a, b] = [self, other].map(|side| side.provider().map_or(TYPE, Provider::name));
            anyhow::bail!("cannot add instances of different providers ({a} and {b})");
        }
        if let Some((name, _)) = other.fields().find(|(name, _)| self.get(name).is_some()) {
            anyhow::bail!("cannot add struct instances with common field '{name}'");
        }
        Ok(Self::new(self.provider.clone(), self.fields().chain(other.fields())))
    }
}

impl<'v, V: ValueLike<'v>> StructGen<V> {
    /// Views a frozen or an unfrozen struct as the unfrozen type, so that both share its methods.
    fn view(&self) -> &Struct<'v> {
        coerce(self)
    }
}

impl<'v, V: ValueLike<'v>> fmt::Display for StructGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&repr_struct(self.view()))
    }
}

#[starlark_value(type = TYPE)]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for StructGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_methods() -> Option<&'static Methods> {
        starlark::methods_static!(METHODS = methods);
        Some(METHODS.methods())
    }

    fn get_attr(&self, attribute: &str, _heap: Heap<'v>) -> Option<Value<'v>> {
        self.view().get(attribute)
    }

    fn get_attr_hashed(&self, attribute: Hashed<&str>, _heap: Heap<'v>) -> Option<Value<'v>> {
        self.view().fields.get_hashed(attribute).copied()
    }

    fn dir_attr(&self) -> Vec<String> {
        self.fields.keys().cloned().collect()
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        let Some(other) = Struct::from_value(other) else { return Ok(false) };
        if self.provider != other.provider || !self.fields.keys().eq(other.fields.keys()) {
            return Ok(false);
        }
        let mut pairs = self.fields.values().zip(other.fields.values());
        pairs.try_fold(true, |so_far, (a, b)| Ok(so_far && super::equals(a.to_value(), *b)?))
    }

    /// Bazel hashes a struct that holds a frozen list. Such fields are left out of the hash.
    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        for (name, value) in self.view().fields() {
            name.hash(hasher);
            value.get_hashed().ok().map(|hashed| hashed.hash()).hash(hasher);
        }
        Ok(())
    }

    fn add(&self, other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        let sum = self.view().join(Struct::from_value(other)?);
        Some(sum.map(|sum| heap.alloc(sum)).map_err(Into::into))
    }

    fn at(&self, key: Value<'v>, _heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        let missing = || anyhow!("this {} has no {}", self.view().type_name(), repr(key)).into();
        self.view().index("[]", key)?.ok_or_else(missing)
    }

    fn is_in(&self, key: Value<'v>) -> starlark::Result<bool> {
        Ok(self.view().index("in", key)?.is_some())
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        match self.view().builtin() {
            Some(_) => Ok(self.fields.keys().map(|name| heap.alloc(name.as_str())).collect()),
            None => ValueError::unsupported(self, "(iter)"),
        }
    }
}

/// Bazel 8 removed these methods, but older workspaces still call them.
#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn to_json<'v>(this: Value<'v>, heap: Heap<'v>) -> starlark::Result<String> {
        json::encode_value(this, json::Keys::AsInserted, 0, heap)
    }

    fn to_proto<'v>(this: &Struct<'v>) -> anyhow::Result<String> {
        proto::encode(this)
    }
}
