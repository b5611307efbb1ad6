//! What each thread is working on, so that a program can name the input that has run away.
//!
//! Starlark checks its own limits between instructions. One instruction can still fill the memory,
//! overflow the stack or never end, and only a watchdog outside the interpreter can stop that.
//!
//! Time and memory are charged to the innermost activity of the thread that uses them. So whether
//! an input passes a limit depends neither on the number of threads nor on what the others do.

use std::cell::Cell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

type Subject = Arc<dyn Display + Send + Sync>;

/// Reads the processor time of one thread, from any other.
pub type Clock = Box<dyn Fn() -> Option<Duration> + Send + Sync>;

/// Only one activity at a time may hold more memory than this. The others wait for their turn.
const HEAVY: usize = 512 << 20;
/// Waiting times out, since the activity that has the turn may need a lock that the waiter holds.
const MAX_WAIT: Duration = Duration::from_secs(15);

struct Frame {
    subject: Subject,
    /// The processor time used so far. `None` for work with no time limit, such as a download.
    spent: Option<Duration>,
    /// Whether the activity had already begun when time was last charged.
    is_seen: bool,
    /// The approximate stack pointer at the start of the activity.
    stack_address: usize,
}

#[derive(Default)]
struct Thread {
    frames: Vec<Frame>,
    clock: Option<Clock>,
    /// What the clock said when time was last charged.
    charged: Duration,
}

/// What the allocator knows of a thread's innermost activity. Reading it allocates nothing.
#[derive(Clone, Copy)]
struct Memory {
    /// `None` outside any activity.
    held: Option<usize>,
    turn: Turn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    NotNeeded,
    Taken,
    /// An outer activity has the turn, or the wait for it timed out.
    Waived,
}

static THREADS: Mutex<Vec<Weak<Mutex<Thread>>>> = Mutex::new(Vec::new());
static CLOCKS: OnceLock<fn() -> Option<Clock>> = OnceLock::new();
static IS_TURN_TAKEN: AtomicBool = AtomicBool::new(false);

thread_local! {
// The global allocator and the signal handler use these, and neither can be passed an argument.
    static OWN: Arc<Mutex<Thread>> = {
        let clock = CLOCKS.get().and_then(|of_this_thread| of_this_thread());
        let own = Arc::new(Mutex::new(Thread { clock, ..Thread::default() }));
        let mut threads = THREADS.lock();
        threads.retain(|thread| thread.strong_count() > 0);
        threads.push(Arc::downgrade(&own));
        own
    };
    static MEMORY: Cell<Memory> = const { Cell::new(Memory { held: None, turn: Turn::NotNeeded }) };
}

/// Marks the current thread as working on one file or target, until this guard is dropped.
#[must_use]
pub struct Activity {
    outer: Memory,
    _thread: PhantomData<*const ()>,
}

impl Activity {
    /// Begins work that only computes, and so is subject to the time limit.
    pub fn brief(subject: Subject) -> Self {
        Self::begin(subject, Some(Duration::ZERO))
    }

    pub fn lengthy(subject: Subject) -> Self {
        Self::begin(subject, None)
    }

    fn begin(subject: Subject, spent: Option<Duration>) -> Self {
        let stack_address = std::ptr::from_ref(&spent).addr();
        let frame = Frame { subject, spent, is_seen: false, stack_address };
        OWN.with(|own| own.lock().frames.push(frame));
        let outer = MEMORY.get();
        let turn = if outer.turn == Turn::NotNeeded { Turn::NotNeeded } else { Turn::Waived };
        MEMORY.set(Memory { held: Some(0), turn });
        Self { outer, _thread: PhantomData }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if MEMORY.replace(self.outer).turn == Turn::Taken {
            IS_TURN_TAKEN.store(false, Ordering::Relaxed);
        }
        OWN.with(|own| own.lock().frames.pop());
    }
}

/// The file or target that this thread is evaluating. It never waits for a lock.
pub fn current() -> Option<Subject> {
    OWN.try_with(|own| Some(own.try_lock()?.frames.last()?.subject.clone())).ok()?
}

/// The [`current`] subject, if a fault at `address` is an overflow of this thread's stack.
pub fn overflowed(address: usize) -> Option<Subject> {
    const GUARD_SIZE: usize = 1 << 20;
    let start = OWN.try_with(|own| Some(own.try_lock()?.frames.last()?.stack_address)).ok()??;
    current().filter(|_| start.wrapping_sub(address) < crate::STACK_SIZE + GUARD_SIZE)
}

/// Sets the function that makes each thread's clock. Call this before any activity begins.
pub fn set_clocks(of_this_thread: fn() -> Option<Clock>) {
    CLOCKS.get_or_init(|| of_this_thread);
}

/// Adds the time that each thread has computed since the last call to its innermost activity.
/// Returns the subject of a brief activity that has now used more than `limit`.
pub fn charge(limit: Duration) -> Option<Subject> {
    let threads: Vec<_> = THREADS.lock().iter().filter_map(Weak::upgrade).collect();
    threads.iter().find_map(|thread| thread.lock().charge(limit))
}

impl Thread {
    fn charge(&mut self, limit: Duration) -> Option<Subject> {
        let now = self.clock.as_ref()?()?;
        let time = now.saturating_sub(std::mem::replace(&mut self.charged, now));
        let Frame { subject, spent: Some(spent), is_seen, .. } = self.frames.last_mut()? else {
            return None;
        };
        // The time since the last charge may belong to other activities if this one is new.
        if std::mem::replace(is_seen, true) {
            *spent += time;
        }
        (*spent > limit).then(|| subject.clone())
    }
}

/// Adds `bytes` to what this thread's innermost activity holds, and returns the sum.
///
/// One macro can run away in every package at once, and all threads together would fill the
/// machine before any reached its limit. So this waits while another activity is above [`HEAVY`].
pub fn take_memory(bytes: usize) -> usize {
    let Memory { held: Some(held), mut turn } = MEMORY.get() else { return 0 };
    let held = held.saturating_add(bytes);
    if held > HEAVY && turn == Turn::NotNeeded {
        turn = wait_for_turn();
    }
    MEMORY.set(Memory { held: Some(held), turn });
    held
}

pub fn give_back_memory(bytes: usize) {
    let memory = MEMORY.get();
    MEMORY.set(Memory { held: memory.held.map(|held| held.saturating_sub(bytes)), ..memory });
}

#[cold]
fn wait_for_turn() -> Turn {
    let start = Instant::now();
    while IS_TURN_TAKEN.swap(true, Ordering::Relaxed) {
        if start.elapsed() > MAX_WAIT {
            return Turn::Waived;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Turn::Taken
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use super::*;

    #[test]
    fn an_activity_is_charged_only_the_time_of_its_own_clock() {
        let seconds = Arc::new(AtomicU64::new(0));
        let clock = seconds.clone();
        let clock: Clock =
            Box::new(move || Some(Duration::from_secs(clock.load(Ordering::Relaxed))));
        let (subject, spent) = (Arc::new("a/BUILD"), Some(Duration::ZERO));
        let frame = Frame { subject, spent, is_seen: false, stack_address: 0 };
        let mut thread = Thread { frames: vec![frame], clock: Some(clock), ..Thread::default() };
        let mut charge_at = |now| {
            seconds.store(now, Ordering::Relaxed);
            thread.charge(Duration::from_secs(10)).map(|subject| subject.to_string())
        };
        assert_eq!([100, 100, 110].map(&mut charge_at), [None, None, None]);
        assert_eq!(charge_at(111).as_deref(), Some("a/BUILD"));
    }

    #[test]
    fn an_activity_is_charged_only_its_own_memory() {
        assert_eq!(take_memory(7), 0);
        let _outer = Activity::brief(Arc::new("a/BUILD"));
        assert_eq!(take_memory(5), 5);
        let elsewhere = || {
            let _activity = Activity::brief(Arc::new("defs.bzl"));
            give_back_memory(2);
            take_memory(100)
        };
        assert_eq!((elsewhere(), std::thread::spawn(elsewhere).join().unwrap()), (100, 100));
        assert_eq!(take_memory(1), 6);
    }
}
