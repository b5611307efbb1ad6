//! Text that depends on the configuration, and that an implementation may only pass on to a file.
//!
//! A configure check writes the compiler's name and options to a file as JSON, and never looks at them.
//! Running the rule for each compiler and system would repeat all its other work a dozen times. So a
//! first [`attempt`] gives it a [`Deferred`] value, which has every alternative. Such a value can be
//! stored, encoded as JSON, joined to a string and written. Anything else spoils the attempt, and the
//! implementation then runs on ordinary values.

use std::cell::RefCell;
use std::sync::Arc;

use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_ir::{Condition, List};

use crate::{oracle, simple_value};

/// One alternative of a [`Deferred`] value, in Starlark's encoding of text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Plain {
    Text(String),
    Words(Vec<String>),
}

impl Plain {
    pub(super) fn alloc<'v>(&self, heap: Heap<'v>) -> Value<'v> {
        match self {
            Self::Text(text) => heap.alloc(text.as_str()),
            Self::Words(words) => heap.alloc(words.clone()),
        }
    }
}

#[derive(ProvidesStaticType)]
pub struct Deferred {
    pub(super) alternatives: List<Plain>,
    /// The count of this tells whether a value has outlived its attempt, inside a provider.
    _alive: Arc<()>,
}

simple_value!(Deferred, |_this, f| f.write_str(spoiled("deferred")));

#[derive(Default)]
struct Attempt {
    alive: Arc<()>,
    has_deferred: bool,
    is_spoiled: bool,
}

thread_local! {
    /// The `starlark` crate passes no evaluator to most methods of a value, such as `to_bool`.
    static ATTEMPT: RefCell<Option<Attempt>> = const { RefCell::new(None) };
}

/// Runs an implementation that may be given deferred values. `None` if its result is void. `run` must
/// have dropped its heap when it returns.
pub fn attempt<T, E>(run: impl FnOnce() -> Result<T, E>) -> Option<Result<T, E>> {
    let outer = ATTEMPT.replace(Some(Attempt::default()));
    let result = run();
    let Attempt { alive, has_deferred, is_spoiled } = ATTEMPT.replace(outer)?;
    // Any operation that is not provided for here fails, as its operand has the wrong type.
    let is_void = is_spoiled || (has_deferred && result.is_err()) || Arc::strong_count(&alive) > 1;
    (!is_void).then_some(result)
}

/// Whether the running implementation has been given a deferred value.
pub(super) fn has_deferred() -> bool {
    ATTEMPT.with_borrow(|attempt| attempt.as_ref().is_some_and(|it| it.has_deferred))
}

/// Returns `answer`, which is arbitrary, since the attempt is void from here on.
fn spoiled<T>(answer: T) -> T {
    ATTEMPT.with_borrow_mut(|attempt| attempt.iter_mut().for_each(|it| it.is_spoiled = true));
    answer
}

impl Deferred {
    /// The result of `compute`, which reads the configuration: deferred if that is allowed and of any use.
    pub fn of<'v, E>(
        heap: Heap<'v>,
        mut compute: impl FnMut() -> Result<Plain, E>,
    ) -> Result<Value<'v>, E> {
        let is_allowed = ATTEMPT.with_borrow(Option::is_some);
        let results =
            is_allowed.then(|| oracle::explore(&Condition::ALWAYS, &mut compute)).flatten();
        let alternatives = results
            .and_then(|all| all.into_iter().map(|it| Some((it.when, it.value.ok()?))).collect());
        match alternatives {
            Some(alternatives) => Ok(Self::alloc(List::merged(alternatives), heap)),
            None => compute().map(|value| value.alloc(heap)),
        }
    }

    fn alloc<'v>(alternatives: List<Plain>, heap: Heap<'v>) -> Value<'v> {
        if let [only] = alternatives.iter().as_slice() {
            return only.value.alloc(heap);
        }
        let alive = ATTEMPT.with_borrow_mut(|attempt| {
            let attempt = attempt.as_mut()?;
            attempt.has_deferred = true;
            Some(attempt.alive.clone())
        });
        heap.alloc(Self { alternatives, _alive: alive.unwrap_or_default() })
    }

    /// Notes a question about `value` that the `starlark` crate answers without asking the value.
    pub(crate) fn inspect(value: Value) {
        if Self::from_value(value).is_some() {
            spoiled(());
        }
    }

    /// The alternatives, if they are strings.
    pub fn texts(&self) -> Option<List<&str>> {
        let each = self.alternatives.iter().map(|it| match &it.value {
            Plain::Text(text) => Some((it.when.clone(), text.as_str())),
            Plain::Words(_) => None,
        });
        each.collect()
    }

    fn between<'v>(&self, before: &str, after: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(Self::alloc(
            self.texts()?.map(|text| Plain::Text([before, text, after].concat())),
            heap,
        ))
    }
}

#[starlark_value(type = "deferred")]
impl<'v> StarlarkValue<'v> for Deferred {
    fn add(&self, other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        self.between("", other.unpack_str()?, heap).map(Ok)
    }

    fn radd(&self, other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        self.between(other.unpack_str()?, "", heap).map(Ok)
    }

    fn get_attr(&self, _attribute: &str, _heap: Heap<'v>) -> Option<Value<'v>> {
        spoiled(None)
    }

    fn has_attr(&self, _attribute: &str, _heap: Heap<'v>) -> bool {
        spoiled(false)
    }

    fn dir_attr(&self) -> Vec<String> {
        spoiled(Vec::new())
    }

    fn write_hash(&self, _hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        spoiled(Ok(()))
    }

    fn equals(&self, _other: Value<'v>) -> starlark::Result<bool> {
        spoiled(Ok(false))
    }

    fn to_bool(&self) -> bool {
        spoiled(true)
    }
}
