//! The table `[lints]`, whose entries cannot be merged one by one.

use toml_edit::{DocumentMut, Item};

/// Cargo refuses a `[lints]` that both inherits and has lints of its own. So once people have added
/// one to `found`, the table is theirs, and is taken out of what was and is generated.
pub(super) fn yield_lints(base: &mut DocumentMut, found: &DocumentMut, new: &mut DocumentMut) {
    let inherits = |manifest: &DocumentMut| {
        manifest.get("lints").is_some_and(|it| it.get("workspace").is_some())
    };
    let tools =
        found.get("lints").and_then(Item::as_table_like).into_iter().flat_map(|it| it.iter());
    let mut lints = tools
        .filter_map(|(tool, it)| Some(it.as_table_like()?.iter().map(move |it| (tool, it.0))))
        .flatten();
    let is_ours = |tool, lint| base.get("lints").and_then(|it| it.get(tool)?.get(lint)).is_some();
    if inherits(new) && !inherits(found) && lints.any(|(tool, lint)| !is_ours(tool, lint)) {
        base.remove("lints");
        new.remove("lints");
    }
}
