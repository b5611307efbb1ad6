//! The types and modules of Bazel's Starlark that know nothing of packages: structs, providers,
//! depsets and unknown values, and how values are compared, printed and encoded.

mod deferred;
mod depset;
mod equality;
mod json;
pub(crate) mod partial;
mod proto;
mod provider;
pub(crate) mod repr;
mod structs;
mod unknown;

use starlark::environment::GlobalsBuilder;

pub use self::deferred::{Deferred, Plain, attempt};
pub use self::depset::{Depset, Expansion, Item, Leaf, depset_globals};
pub use self::equality::equals;
pub use self::partial::{is_misspelling, partial_struct};
pub use self::provider::Provider;
pub(crate) use self::repr::repr;
pub use self::repr::to_str;
pub use self::structs::Struct;
pub use self::unknown::{Exposure, Unknown, all_known};

/// Adds the names that every kind of file has.
pub(crate) fn register(builder: &mut GlobalsBuilder) {
    equality::register(builder);
    builder.namespace("json", json::register);
    builder.namespace("proto", proto::register);
}

/// Adds the names of the language that only .bzl files have.
pub fn bzl_globals(builder: &mut GlobalsBuilder) {
    builder.set("struct", Provider::builtin(structs::TYPE));
    provider::register(builder);
}

/// Implements the traits that Starlark requires of a value that holds no other values, except
/// `StarlarkValue` itself. The type must derive `ProvidesStaticType`. `$show` is its `Display`.
#[macro_export]
macro_rules! simple_value {
    ($name:ident, |$this:ident, $f:ident| $show:expr) => {
        starlark::starlark_simple_value!($name);
        $crate::opaque_value!($name, |$this, $f| $show);
    };
}

/// Like [`simple_value`], for a type that implements `AllocValue` itself.
#[macro_export]
macro_rules! opaque_value {
    ($name:ident, |$this:ident, $f:ident| $show:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, $f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                $show
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl allocative::Allocative for $name {
            fn visit<'a, 'b: 'a>(&self, visitor: &'a mut allocative::Visitor<'b>) {
                visitor.visit_simple_sized::<Self>();
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
                Err(serde::ser::Error::custom(format!("{self} cannot be encoded")))
            }
        }
    };
}
