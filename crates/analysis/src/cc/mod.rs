//! The options of C and C++ compilations and links, which built-in and Starlark rules share.

pub(crate) mod features;
pub(crate) mod includes;
pub(crate) mod options;
mod per_file;
pub(crate) mod toolchain;

pub(crate) use self::options::{is_shared, linkstatic};
