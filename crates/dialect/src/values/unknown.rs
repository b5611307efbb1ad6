//! The value of a symbol that we cannot load, and the record of what an evaluation did with one.
//!
//! An [`Unknown`] can be stored, passed on and computed with, and the result is unknown too. So
//! only the targets that it flows into are lost. But a question about it, such as its truth or its
//! length, has no right answer. Starlark asks every question through a method of the value, and
//! each such method here notes that the evaluation has *tested* an unknown. Whatever the evaluation
//! does after that is a gap. It continues only so that we learn the names of the lost targets.
//!
//! The `starlark` crate answers two questions without asking the value: its type, and whether it
//! equals another. `builtins` and `equality` replace those. Any other operation fails, and
//! [`Exposure::blame`] makes that failure a gap.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use allocative::Allocative;
use starlark::collections::StarlarkHasher;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::{
    AllocFrozenValue, AllocValue, FrozenHeap, FrozenValue, Heap, NoSerialize, ProvidesStaticType,
    StarlarkValue, Value, ValueLike, starlark_value,
};
use starlark::{ErrorKind, Result};
use unbazel_ir::{Code, Diagnostic, Gap, Subject};

use super::partial::missing_member;
use crate::problem::Problem;

thread_local! {
/// The `starlark` crate passes no evaluator to most methods of a value, such as `to_bool`.
    static EXPOSURE: RefCell<Exposure> =
        const { RefCell::new(Exposure { reached: None, tested: None, assumes_host: false }) };
}

/// How far an evaluation has come into contact with unknown values.
#[derive(Clone, Default)]
pub struct Exposure {
    /// The gap of the last unknown that the evaluation held, perhaps inside a variable it read.
    pub reached: Option<Arc<Gap>>,
    /// The gap of the first unknown that the evaluation tested. `reached` is then set too.
    pub tested: Option<Arc<Gap>>,
    /// Whether the evaluation read `HOST_CONSTRAINTS`, which we know for one kind of host only.
    pub assumes_host: bool,
}

impl Exposure {
    /// Runs `evaluate` and returns its exposure, which an enclosing evaluation does not inherit.
    pub fn of<T>(evaluate: impl FnOnce() -> T) -> (T, Self) {
        let outer = EXPOSURE.take();
        let result = evaluate();
        (result, EXPOSURE.replace(outer))
    }

    /// The exposure of the evaluation that is running.
    pub fn so_far() -> Self {
        EXPOSURE.with_borrow(Self::clone)
    }

    /// The exposure of an evaluation that has held an unknown with this gap.
    pub fn to(gap: &Arc<Gap>) -> Self {
        Self { reached: Some(gap.clone()), ..Self::default() }
    }

    pub fn is_none(&self) -> bool {
        self.reached.is_none() && !self.assumes_host
    }

    /// Adds what `other` has held or assumed, but not what it has tested.
    pub fn include(&mut self, other: &Self) {
        self.reached = other.reached.clone().or(self.reached.take());
        self.assumes_host |= other.assumes_host;
    }

    /// Notes that the running evaluation has read a value which was made with this exposure.
    pub fn pass_on(&self) {
        EXPOSURE.with_borrow_mut(|exposure| exposure.include(self));
    }

    /// Notes that the running evaluation holds an unknown.
    pub fn reach(gap: &Arc<Gap>) {
        EXPOSURE.with_borrow_mut(|exposure| exposure.reached = Some(gap.clone()));
    }

    /// Notes that the control flow of the running evaluation depends on an unknown from here on.
    pub fn test(gap: &Arc<Gap>) {
        Self::reach(gap);
        EXPOSURE.with_borrow_mut(|exposure| _ = exposure.tested.get_or_insert_with(|| gap.clone()));
    }

    /// The gap that a user of `HOST_CONSTRAINTS` has on hosts other than the one we assume.
    pub fn host_gap() -> Arc<Gap> {
        let reason = "Starlark reads it, and unbazel knows it only for Linux on x86-64";
        Gap::new(Subject::Rule("HOST_CONSTRAINTS".to_owned()), reason)
    }

    /// Turns `error` into a gap if an unknown may have caused it, as Bazel might then not fail.
    pub fn blame(&self, error: &starlark::Error) -> Problem {
        let problem = Problem::from_starlark(error);
        // These errors are raised on purpose, and not because an operand has the wrong type.
        let is_deliberate = match error.kind() {
            ErrorKind::Native(cause) | ErrorKind::Other(cause) => cause.is::<Diagnostic>(),
            kind => matches!(kind, ErrorKind::Fail(_) | ErrorKind::Scope(_)),
        };
        let suspect = self.tested.as_ref().or(self.reached.as_ref().filter(|_| !is_deliberate));
        match (problem, suspect) {
            (Problem::Error(error), Some(gap)) if error.code != Code::Limit => gap.clone().into(),
            (problem, _) => problem,
        }
    }
}

impl Problem {
    /// Recovers the problem behind an error of the evaluator. A member that we lack counts as an unknown.
    pub fn from_starlark(error: &starlark::Error) -> Self {
        use starlark::ErrorKind::{Native, Other};
        if let Native(cause) | Other(cause) = error.kind()
            && let Some(problem) = cause.downcast_ref::<Self>()
        {
            return problem.clone();
        }
        if let Some(gap) = missing_member(&error.without_diagnostic().to_string()) {
            // The file is then evaluated again, a statement at a time, so that only this one is lost.
            Exposure::reach(&gap);
            return Self::Gap(gap);
        }
        Self::Error(crate::errors::diagnose(error))
    }
}

/// Runs a function whose result counts as a whole or not at all, such as that of a rule. The result
/// is a gap if the function so much as reads an unknown, so no native function has to look for one.
pub fn all_known<T>(evaluate: impl FnOnce() -> Result<T>) -> std::result::Result<T, Problem> {
    let (result, Exposure { reached, tested, assumes_host }) = Exposure::of(evaluate);
    let of_host = || assumes_host.then(Exposure::host_gap);
    let exposure = Exposure { tested: tested.or(reached).or_else(of_host), ..Exposure::default() };
    let value = result.map_err(|error| exposure.blame(&error))?;
    exposure.tested.map_or(Ok(value), |gap| Err(gap.into()))
}

#[derive(Clone, Debug, ProvidesStaticType, NoSerialize, Allocative)]
pub struct Unknown {
    /// The name of the symbol that the value comes from.
    pub name: String,
    #[allocative(skip)]
    pub gap: Arc<Gap>,
    /// Records the possible effects of calling the value. The loading crate supplies this.
    #[allocative(skip)]
    pub on_call: OnCall,
}

type OnCall = for<'v> fn(&Unknown, &Arguments<'v, '_>, &mut Evaluator<'v, '_, '_>) -> Result<()>;

impl Unknown {
    pub fn from_value<'v>(value: Value<'v>) -> Option<&'v Self> {
        value.downcast_ref()
    }

    /// The gap of `value`, if that is unknown.
    pub fn gap_of(value: Value) -> Option<Arc<Gap>> {
        Self::from_value(value).map(|unknown| unknown.gap.clone())
    }

    fn derived<'v>(&self, heap: Heap<'v>) -> Result<Value<'v>> {
        Ok(heap.alloc(self.clone()))
    }

    /// Returns `answer`, which is arbitrary: everything that follows from it becomes a gap.
    fn tested<T>(&self, answer: T) -> T {
        Exposure::test(&self.gap);
        answer
    }
}

impl<'v> AllocValue<'v> for Unknown {
    fn alloc_value(self, heap: Heap<'v>) -> Value<'v> {
        Exposure::reach(&self.gap);
        heap.alloc_simple(self)
    }
}

impl AllocFrozenValue for Unknown {
    fn alloc_frozen_value(self, heap: &FrozenHeap) -> FrozenValue {
        heap.alloc_simple(self)
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tested("unknown"))
    }
}

#[starlark_value(type = "unknown")]
impl<'v> StarlarkValue<'v> for Unknown {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.name.clone()
    }

    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Value<'v>> {
        Exposure::reach(&self.gap);
        (self.on_call)(self, args, eval)?;
        self.derived(eval.heap())
    }

    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(heap.alloc(Self { name: format!("{}.{attribute}", self.name), ..self.clone() }))
    }

    fn at(&self, _index: Value<'v>, heap: Heap<'v>) -> Result<Value<'v>> {
        self.derived(heap)
    }

    fn add(&self, _other: Value<'v>, heap: Heap<'v>) -> Option<Result<Value<'v>>> {
        Some(self.derived(heap))
    }

    fn radd(&self, _other: Value<'v>, heap: Heap<'v>) -> Option<Result<Value<'v>>> {
        Some(self.derived(heap))
    }

    fn bit_or(&self, _other: Value<'v>, heap: Heap<'v>) -> Result<Value<'v>> {
        self.derived(heap)
    }

    fn percent(&self, _other: Value<'v>, heap: Heap<'v>) -> Result<Value<'v>> {
        self.derived(heap)
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> Result<Vec<Value<'v>>> {
        Ok(self.tested(vec![self.derived(heap)?]))
    }

    fn has_attr(&self, _attribute: &str, _heap: Heap<'v>) -> bool {
        self.tested(true)
    }

    fn dir_attr(&self) -> Vec<String> {
        self.tested(Vec::new())
    }

    fn write_hash(&self, _hasher: &mut StarlarkHasher) -> Result<()> {
        self.tested(Ok(()))
    }

    fn equals(&self, _other: Value<'v>) -> Result<bool> {
        self.tested(Ok(false))
    }

    fn to_bool(&self) -> bool {
        self.tested(true)
    }

    fn length(&self) -> Result<i32> {
        self.tested(Ok(1))
    }

    fn is_in(&self, _item: Value<'v>) -> Result<bool> {
        self.tested(Ok(true))
    }
}
