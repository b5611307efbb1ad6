//! Puts generated files on disk without touching what people wrote.
//!
//! Take the [`Lock`], make a [`plan`], and [apply](Plan::apply) it. Planning only reads, and finds
//! every conflict before anything is written. Nothing here knows what the files mean, beyond the
//! few facts about Cargo manifests in `crates.rs`.

mod amend;
mod apply;
mod change;
mod conflict;
mod crates;
mod destination;
mod disk;
mod eject;
mod follow;
mod lock;
mod manifest;
mod marks;
mod output;
mod owner;
mod plan;
mod record;
mod revise;
mod salvage;
mod some;
mod text;
mod toml;
mod unmerged;
mod wanted;
mod written;

pub use amend::{Insertion, OwnText};
pub use change::{Change, ChangeKind};
pub use destination::{OWNER_NOTE, Outside, owner_note};
pub use disk::{STATE_FOLDER, cache_folder, make_cache_folder, relative_path, write_atomically};
pub use eject::{eject, eject_packages};
pub use lock::Lock;
pub use manifest::{RECORDS, written_files};
pub use marks::is_mark;
pub use output::Output;
pub use plan::{Choices, Plan, foreign_files, plan};
pub use some::plan_some;
pub use text::{digest, generated_offset, normalized, unified_diff};
pub use unmerged::sides;
