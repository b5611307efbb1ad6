//! What the process has used so far. Only Unix systems tell.

use std::time::Duration;

#[cfg(unix)]
fn usage() -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    }
}

/// In all threads, the kernel's share included.
pub fn processor_time() -> Option<Duration> {
    #[cfg(unix)]
    {
        let libc::rusage { ru_utime, ru_stime, .. } = usage();
        let duration = |time: libc::timeval| {
            Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
        };
        Some(duration(ru_utime) + duration(ru_stime))
    }
    #[cfg(not(unix))]
    None
}

/// The most memory that was resident, in bytes.
pub fn peak_memory() -> Option<u64> {
    #[cfg(unix)]
    {
        Some(usage().ru_maxrss as u64 * if cfg!(target_vendor = "apple") { 1 } else { 1024 })
    }
    #[cfg(not(unix))]
    None
}
