//! Downloads, checksums, archives and patches for unbazel.
//!
//! Nothing here knows about targets or Starlark, and nothing writes outside the [`Folder`] or the
//! cache that it is given.

mod archive;
mod digest;
mod download;
mod error;
mod folder;
mod git;
mod http;
mod lock;
mod netrc;
mod patch;

pub use archive::{Extraction, Format};
pub use digest::Digest;
pub use download::{Download, Downloader, Request, file_name};
pub use error::Error;
pub use folder::{Folder, is_executable};
pub use git::{Checkout, Revision};
pub use http::Proxies;
pub use lock::CacheLock;
pub use netrc::{Login, Netrc};
pub use patch::{Patched, apply_patch, apply_patch_to};
