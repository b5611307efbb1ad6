//! `--timings`: where a run's time went.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::usage;

struct Mark {
    phase: &'static str,
    at: Instant,
    processor: Duration,
    memory: u64,
}

static MARKS: Mutex<Vec<Mark>> = Mutex::new(Vec::new());

/// Ends the present phase, unless it is this one.
pub fn begin(phase: &'static str) {
    if let Ok(mut marks) = MARKS.lock()
        && marks.last().is_none_or(|last| last.phase != phase)
    {
        let processor = usage::processor_time().unwrap_or_default();
        let memory = usage::peak_memory().unwrap_or_default();
        marks.push(Mark { phase, at: Instant::now(), processor, memory });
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
        let [wall, processor] = [to.at - from.at, to.processor.saturating_sub(from.processor)]
            .map(|time| time.as_secs_f64() * 1000.0);
        let _ = writeln!(table, "{phase:<16}{wall:>10.1}{processor:>10.1}{:>10}", to.memory >> 20);
    }
    table
}
