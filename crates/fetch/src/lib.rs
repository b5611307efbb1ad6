//! Downloads, checksums, archives and patches for unbazel.
