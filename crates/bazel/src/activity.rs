//! What each thread is working on, so that a program can name the input that has run away.
//!
//! Starlark's own limits are checked between instructions. One instruction can still fill the
//! memory, overflow the stack or never end, and only the program around us can stop that.

use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

type Subject = Arc<dyn Display + Send + Sync>;

struct Frame {
    subject: Subject,
    /// `None` where it may rightly take long, as a download does.
    spent: Option<Duration>,
    /// About where the thread's stack ended when it began.
    stack_address: usize,
}

type Stack = Mutex<Vec<Frame>>;

static STACKS: Mutex<Vec<Weak<Stack>>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: Arc<Stack> = {
        let stack = Arc::default();
        let mut stacks = STACKS.lock();
        stacks.retain(|stack| stack.strong_count() > 0);
        stacks.push(Arc::downgrade(&stack));
        stack
    };
}

/// Lasts until it is dropped, on the thread that began it.
#[must_use]
pub(crate) struct Activity(PhantomData<*const ()>);

impl Activity {
    /// Work that only computes, so that it should be brief.
    pub fn brief(subject: Subject) -> Self {
        Self::begin(subject, Some(Duration::ZERO))
    }

    pub fn lengthy(subject: Subject) -> Self {
        Self::begin(subject, None)
    }

    fn begin(subject: Subject, spent: Option<Duration>) -> Self {
        let stack_address = std::ptr::from_ref(&spent).addr();
        let frame = Frame { subject, spent, stack_address };
        OWN.with(|stack| stack.lock().push(frame));
        Self(PhantomData)
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        OWN.with(|stack| stack.lock().pop());
    }
}

/// The file or target that this thread is evaluating. It never waits for a lock.
pub fn current() -> Option<Subject> {
    OWN.try_with(|stack| Some(stack.try_lock()?.last()?.subject.clone())).ok()?
}

/// The [`current`] subject, if a fault at `address` is an overflow of this thread's stack.
pub fn overflowed(address: usize) -> Option<Subject> {
    const GUARD_SIZE: usize = 1 << 20;
    let start = OWN.try_with(|stack| Some(stack.try_lock()?.last()?.stack_address)).ok()??;
    current().filter(|_| start.wrapping_sub(address) < crate::STACK_SIZE + GUARD_SIZE)
}

/// Adds `time` to the innermost activity of each thread. Names one that should have been brief, and
/// has now had more than `limit`.
pub fn charge(time: Duration, limit: Duration) -> Option<Subject> {
    let stacks: Vec<Arc<Stack>> = STACKS.lock().iter().filter_map(Weak::upgrade).collect();
    stacks.iter().find_map(|stack| {
        let mut stack = stack.lock();
        let Frame { subject, spent: Some(spent), .. } = stack.last_mut()? else { return None };
        *spent += time;
        (*spent > limit).then(|| subject.clone())
    })
}
