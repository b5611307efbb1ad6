//! The time and memory of one run.

use std::fmt;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// In seconds, like the next.
    pub wall: f64,
    pub processor: f64,
    pub mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8.3} s", self.wall)?;
        if self.processor > 0.0 {
            write!(f, "{:>8.3} s of CPU", self.processor)?;
        }
        if self.mebibytes > 0.0 {
            write!(f, "{:>6.0} MiB", self.mebibytes)?;
        }
        Ok(())
    }
}

impl Cost {
    pub fn shown(self, what: &str) -> Self {
        println!("  {what:<44}{self}");
        self
    }

    /// For a client, whose server does the work.
    pub fn wall_only(self) -> Self {
        Self { wall: self.wall, ..Self::default() }
    }
}

pub fn show_ratio(what: &str, ratio: f64, target: &str) {
    println!("  {what:<44}{ratio:>8.2} x   target: {target}");
}

/// Fails unless the command succeeds.
pub fn run(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let mut child = (command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn())
        .with_context(|| format!("cannot start {command:?}"))?;
    let mut errors = Vec::new();
    child.stderr.take().context("no pipe")?.read_to_end(&mut errors)?;
    let mut status = -1;
    // SAFETY: all zeros is a valid `rusage`, and the child is ours and has not been waited for.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    let wall = start.elapsed().as_secs_f64();
    ensure!(status == 0, "{command:?} failed:\n{}", String::from_utf8_lossy(&errors));
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let processor = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok(Cost { wall, processor, mebibytes: usage.ru_maxrss as f64 / 1024.0 })
}

/// The run with the median wall time.
pub fn median(runs: u8, mut run: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    middle((0..runs).map(|_| run()).collect::<Result<_>>()?)
}

pub fn middle(mut costs: Vec<Cost>) -> Result<Cost> {
    costs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
    costs.get(costs.len() / 2).copied().context("no run")
}
