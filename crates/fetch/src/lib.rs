//! Downloads, checksums, archives and patches for unbazel.
//!
//! Nothing here knows about targets or Starlark, and nothing writes outside the [`Folder`] or the
//! cache that it is given.

mod address;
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

pub use address::{Login, file_name, host, local_path, public_address, without_secrets};
pub use archive::{Extraction, Format};
pub use digest::Digest;
pub use download::{Download, Downloader};
pub use error::{Error, is_fault};
pub use folder::{Folder, is_executable};
pub use git::{Checkout, Revision, Submodules};
pub use http::{Proxies, Request};
pub use lock::CacheLock;
pub use netrc::Netrc;
pub use patch::{Patched, apply_patch, apply_patch_to, patched_files};
