//! Operations on lists of guarded values that only analysis needs.

use unbazel_ir::{Condition, Guarded, List};

pub(crate) trait ListExt<T> {
    fn from_guarded(items: impl IntoIterator<Item = Guarded<T>>) -> List<T> {
        items.into_iter().map(|item| (item.when, item.value)).collect()
    }

    /// The condition under which the list has an item that passes `test`.
    fn when_has(&self, test: impl Fn(&T) -> bool) -> Condition;

    /// A copy of the items that pass `test`.
    fn filtered(&self, test: impl Fn(&T) -> bool) -> List<T>;
}

impl<T: Clone> ListExt<T> for List<T> {
    fn when_has(&self, test: impl Fn(&T) -> bool) -> Condition {
        self.filter_map(|item| test(item).then_some(())).when_any()
    }

    fn filtered(&self, test: impl Fn(&T) -> bool) -> List<T> {
        self.filter_map(|item| test(item).then(|| item.clone()))
    }
}
