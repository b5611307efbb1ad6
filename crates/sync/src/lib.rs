//! Puts generated files on disk without touching what people wrote.
//!
//! Take the [`Lock`], make a [`plan`], and [apply](Plan::apply) it. Planning only reads, and finds
//! every conflict before anything is written. Nothing here knows what the files mean.

mod apply;
mod change;
mod disk;
mod eject;
mod lock;
mod manifest;
mod marks;
mod plan;
mod revise;
mod text;
mod toml;

pub use change::{Change, ChangeKind};
pub use disk::{cache_folder, make_cache_folder, write_atomically};
pub use eject::{eject, eject_packages};
pub use lock::Lock;
pub use manifest::{RECORDS, STATE_FOLDER, owned_files};
pub use plan::{Output, Plan, foreign_files, generated_text, plan, plan_revision};
pub use text::{digest, normalized, unified_diff};
