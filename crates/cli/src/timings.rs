//! `--timings`: where a run's time went.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

struct Mark {
    phase: &'static str,
    at: Instant,
    usage: Usage,
}

/// What the process has used so far. Only Unix systems report it, so elsewhere it is zero.
#[derive(Default)]
struct Usage {
    /// The processor time of all threads, including their time in the kernel.
    processor: Duration,
    /// The most memory that was resident, in bytes.
    memory: u64,
}

fn usage() -> Usage {
    #[cfg(unix)]
    {
        // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
        let libc::rusage { ru_utime, ru_stime, ru_maxrss, .. } = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let duration =
            |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
        let memory = ru_maxrss as u64 * if cfg!(target_vendor = "apple") { 1 } else { 1024 };
        Usage { processor: duration(ru_utime) + duration(ru_stime), memory }
    }
    #[cfg(not(unix))]
    Usage::default()
}

static MARKS: Mutex<Vec<Mark>> = Mutex::new(Vec::new());

/// Ends the present phase, unless it is this one.
pub fn begin(phase: &'static str) {
    if let Ok(mut marks) = MARKS.lock()
        && marks.last().is_none_or(|last| last.phase != phase)
    {
        marks.push(Mark { phase, usage: usage(), at: Instant::now() });
    }
}

/// A line for each phase so far, and one for all.
pub fn table() -> String {
    begin("");
    let Ok(marks) = MARKS.lock() else { return String::new() };
    let phases = marks.windows(2).map(|pair| (pair[0].phase, &pair[0], &pair[1]));
    let total = marks.first().zip(marks.last()).map(|(from, to)| ("total", from, to));
    let mut table = format!("{:<16}{:>10}{:>10}{:>10}\n", "phase", "wall ms", "CPU ms", "peak MiB");
    for (phase, from, to) in phases.chain(total) {
        let [wall, processor] =
            [to.at - from.at, to.usage.processor.saturating_sub(from.usage.processor)]
                .map(|time| time.as_secs_f64() * 1000.0);
        let _ = writeln!(
            table,
            "{phase:<16}{wall:>10.1}{processor:>10.1}{:>10}",
            to.usage.memory >> 20
        );
    }
    table
}
