//! The identity of an analysed target.

use std::fmt;

use crate::{Label, Variant};

/// A label, in the configuration that transitions have pinned for it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub label: Label,
    pub variant: Variant,
}

impl From<Label> for TargetId {
    fn from(label: Label) -> Self {
        Self { label, variant: Variant::default() }
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)?;
        if self.variant.is_default() { Ok(()) } else { write!(f, " ({})", self.variant.name()) }
    }
}

impl fmt::Debug for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
