//! Values that stand in for symbols that are out of reach.
//!
//! Whatever is computed from one is out of reach too, so only the targets that it flows into are
//! lost, and not the package or the .bzl file around them.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::RwLock;
use starlark::any::ProvidesStaticType;
use starlark::codemap::FileSpan;
use starlark::collections::StarlarkHasher;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_ir::{Gap, Subject};

use super::{named, simple_value};
use crate::Problem;
use crate::loading::{Builder, Implementation, Phase, RuleClass, Session};

/// Surrounds a stand-in's key when it is formatted into a string, so that we can still find it.
const MARK: char = '\u{1}';
const TYPE: &str = "unavailable";

thread_local! {
    /// The gap of a stand-in that this thread's Starlark has branched on.
    static GUESS: Cell<Option<Arc<Gap>>> = const { Cell::new(None) };
    /// The gap of the last stand-in that it has touched in any way.
    static TOUCHED: Cell<Option<Arc<Gap>>> = const { Cell::new(None) };
}

/// Says why, if the evaluation has had to guess since the last call.
pub(crate) fn take_guess() -> Option<Arc<Gap>> {
    GUESS.take()
}

#[derive(Clone, ProvidesStaticType)]
pub(crate) struct StandIn {
    pub name: String,
    pub gap: Arc<Gap>,
}

simple_value!(StandIn, |this, f| write!(f, "{MARK}{}{MARK}", key(this.touch())));

fn key(gap: &Gap) -> String {
    blake3::hash(gap.to_string().as_bytes()).to_hex()[..16].to_owned()
}

/// The gaps of all stand-ins, by the key that they print as.
#[derive(Default)]
pub(crate) struct StandIns(RwLock<HashMap<String, Arc<Gap>>>);

impl StandIns {
    pub fn make(&self, name: &str, gap: Arc<Gap>) -> StandIn {
        self.0.write().insert(key(&gap), gap.clone());
        StandIn { name: name.to_owned(), gap }
    }

    /// The gap of a stand-in, or of a string that was made from one.
    pub fn gap_in(&self, value: Value) -> Option<Arc<Gap>> {
        match value.unpack_str() {
            Some(text) => self.gap_in_text(text),
            None => StandIn::from_value(value).map(|stand_in| stand_in.gap.clone()),
        }
    }

    pub fn gap_in_text(&self, text: &str) -> Option<Arc<Gap>> {
        // Every string of every attribute comes here, and most are too short for a search to pay.
        if !text.bytes().fold(false, |so_far, byte| so_far | (char::from(byte) == MARK)) {
            return None;
        }
        let (key, _) =
            text.split_once(MARK)?.1.split_once(MARK).filter(|(key, _)| key.len() == 16)?;
        self.0.read().get(&key.to_ascii_lowercase()).cloned().or_else(last_touched)
    }

    /// A failure that a stand-in caused is a gap, since Bazel would have had the real value.
    pub fn blame(&self, error: &starlark::Error) -> Problem {
        let problem = Problem::from_starlark(error);
        let Problem::Error(diagnostic) = &problem else { return problem };
        let message = &diagnostic.message;
        let names_one = message.contains(TYPE) || message.contains("\\x01");
        let unknown = || {
            Gap::new(
                Subject::Rule(TYPE.to_owned()),
                "a value that is out of reach is used where a real one is needed",
            )
        };
        let gap = self
            .gap_in_text(message)
            .or_else(take_guess)
            .or_else(|| names_one.then(|| last_touched().unwrap_or_else(unknown)));
        gap.map_or(problem, Problem::Gap)
    }
}

/// Whether a call has its lines to itself, and so is no part of a list or of an argument.
fn is_statement(call: FileSpan) -> bool {
    let source = call.file.source();
    let (before, after) =
        (&source[..call.span.begin().get() as usize], &source[call.span.end().get() as usize..]);
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let next = after.lines().map(str::trim).find(is_code).unwrap_or_default();
    before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty())
        && !next.starts_with([',', ')', ']', '}', '+', '.', ':'])
}

fn last_touched() -> Option<Arc<Gap>> {
    let gap = TOUCHED.take();
    TOUCHED.set(gap.clone());
    gap
}

impl StandIn {
    /// For a part of Bazel's own API that we do not implement.
    pub fn api(name: &str) -> Self {
        let gap = Gap::new(
            Subject::Rule(name.to_owned()),
            "unbazel does not implement this part of Bazel's API",
        );
        Self { name: name.to_owned(), gap }
    }

    fn touch(&self) -> &Arc<Gap> {
        TOUCHED.set(Some(self.gap.clone()));
        &self.gap
    }

    fn again<'v>(&self, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        self.touch();
        Ok(heap.alloc(self.clone()))
    }

    fn guess<T>(&self, answer: T) -> T {
        GUESS.set(Some(self.touch().clone()));
        answer
    }
}

#[starlark_value(type = TYPE)]
impl<'v> StarlarkValue<'v> for StandIn {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.name.clone()
    }

    /// In a package, a call with a name is taken to declare that target.
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        match Session::of(eval)?.phase {
            Phase::Analysis => return Err(Problem::Gap(self.gap.clone()).raise().into()),
            Phase::Build(builder) => {
                builder.borrow_mut().package.incomplete.get_or_insert_with(|| self.gap.clone());
                let mut given = named(args)?;
                // Only a macro is called for its effect. Its targets must show as a gap, named or not.
                let site = || builder.borrow().frames(eval).pop()?.location;
                if !given.contains_key("name") && site().is_some_and(is_statement) {
                    let rules = &builder.borrow().package.rules;
                    let mut names = (1..).map(|count| format!("{}.call{count}", self.name));
                    let name = names.find(|name| !rules.contains_key(name.as_str()));
                    given.insert("name", eval.heap().alloc(name.unwrap_or_default()));
                }
                if given.contains_key("name") {
                    let class =
                        RuleClass::open(&self.name, Implementation::Unsupported(self.gap.clone()));
                    Builder::declare(&class, given, eval)?;
                }
            }
            Phase::Repository(state) => {
                crate::repos::unavailable_call(state, &self.gap)?;
                let workspace = Session::of(eval)?.workspace;
                let name = named(args)?.get("name").and_then(|name| name.unpack_str());
                if let Some(name) = name.filter(|_| !workspace.is_open) {
                    workspace.repositories.declare_unavailable(name, self);
                }
            }
            Phase::Bzl(_) => {}
        }
        self.again(eval.heap())
    }

    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(
            heap.alloc(Self {
                name: format!("{}.{attribute}", self.name),
                gap: self.touch().clone(),
            }),
        )
    }

    fn at(&self, _index: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        self.again(heap)
    }

    fn add(&self, _other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(self.again(heap))
    }

    fn radd(&self, _other: Value<'v>, heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(self.again(heap))
    }

    fn bit_or(&self, _other: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        self.again(heap)
    }

    fn percent(&self, _other: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        self.again(heap)
    }

    /// One unknown element stands for all, so that what is built from them is unknown too.
    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        Ok(vec![self.again(heap)?])
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.name.hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other)
            .map_or_else(|| self.guess(false), |other| other.name == self.name))
    }

    fn to_bool(&self) -> bool {
        self.guess(true)
    }

    fn length(&self) -> starlark::Result<i32> {
        Ok(self.guess(1))
    }

    fn is_in(&self, _item: Value<'v>) -> starlark::Result<bool> {
        Ok(self.guess(true))
    }
}
