//! Downloads, checksums, archives and patches for unbazel.
//!
//! Nothing here knows about targets or Starlark, and nothing writes outside the [`Folder`] or the
//! cache that it is given.

mod address;
mod archive;
mod credential_helper;
mod digest;
mod download;
mod error;
mod folder;
mod git;
mod http;
mod lock;
mod netrc;
mod patch;
mod proxy;
mod rewriter;

pub use address::{Login, file_name, host, local_path, public_address, without_secrets};
pub use archive::{Extraction, Format};
pub use credential_helper::CredentialHelpers;
pub use digest::Digest;
pub use download::{Download, Downloader};
pub use error::{Error, is_fault};
pub use folder::{Folder, is_executable};
pub use git::{Checkout, Revision, Submodules};
pub use http::Request;
pub use lock::CacheLock;
pub use netrc::Netrc;
pub use patch::{Patched, apply_patch, apply_patch_to, patched_files};
pub use proxy::Proxies;
pub use rewriter::Rewriter;
