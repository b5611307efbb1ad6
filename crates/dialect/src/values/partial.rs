//! The members of built-in values that unbazel lacks. A later release of Bazel or of a rule set may
//! well have one, so reading it is a gap and not an error, unless its name is a misspelling.

use std::fmt;
use std::sync::Arc;

use allocative::Allocative;
use starlark::coerce::Coerce;
use starlark::starlark_complex_value;
use starlark::values::{
    Freeze, Heap, NoSerialize, ProvidesStaticType, StarlarkValue, Trace, Value, ValueLifetimeless,
    ValueLike, starlark_value,
};
use unbazel_ir::{Gap, Subject};

use super::structs::Struct;

/// The types whose members Bazel or a rule set defines, and later releases add to.
const OPEN_TYPES: &str = "Args CcToolchainInfo CompilationContext ConstraintValueInfo DefaultInfo \
    File Label LinkerInput TemplateDict ToolchainContext actions built_in_struct ctx module_ctx \
    namespace path repository_ctx repository_os runfiles subrule_ctx";

/// Whether `name` is so near to one of `known` that it is taken for a slip of the pen.
pub fn is_misspelling<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
    let limit = if name.len() < 8 { 1 } else { 2 };
    known.into_iter().any(|known| strsim::osa_distance(name, known) <= limit)
}

/// The gap for the `starlark` crate's message about a missing member, if a later release may have it.
pub(crate) fn missing_member(message: &str) -> Option<Arc<Gap>> {
    let (kind, rest) = message.strip_prefix("Object of type `")?.split_once('`')?;
    let (member, rest) = rest.strip_prefix(" has no attribute `")?.split_once('`')?;
    let near = rest.strip_prefix(", did you mean `").and_then(|it| it.split('`').next());
    let is_open = OPEN_TYPES.split(' ').any(|open| open == kind);
    (is_open && !is_misspelling(member, near)).then(|| {
        let is_named = !matches!(kind, "built_in_struct" | "namespace");
        let name = if is_named { format!("{kind}.{member}") } else { member.to_owned() };
        Gap::new(Subject::Rule(name), "unbazel lacks this member of a built-in value")
    })
}

/// A struct with only those fields of a built-in value that unbazel has.
pub fn partial_struct<'v>(
    fields: impl IntoIterator<Item = (impl Into<String>, Value<'v>)>,
    heap: Heap<'v>,
) -> Value<'v> {
    heap.alloc(PartialGen(heap.alloc(Struct::new(None, fields))))
}

#[derive(Debug, Trace, Freeze, Coerce, NoSerialize, ProvidesStaticType, Allocative)]
#[repr(C)]
pub struct PartialGen<V: ValueLifetimeless>(V);

starlark_complex_value!(pub Partial);

impl<'v, V: ValueLike<'v>> fmt::Display for PartialGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.to_value(), f)
    }
}

#[starlark_value(type = "built_in_struct")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for PartialGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_attr(&self, attribute: &str, _heap: Heap<'v>) -> Option<Value<'v>> {
        Struct::from_value(self.0.to_value())?.get(attribute)
    }

    fn dir_attr(&self) -> Vec<String> {
        let fields = Struct::from_value(self.0.to_value()).into_iter().flat_map(Struct::fields);
        fields.map(|(name, _)| name.to_owned()).collect()
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Partial::from_value(other).map_or(Ok(false), |other| self.0.to_value().equals(other.0))
    }
}
