//! A thread's own processor time, which another thread can read. Neither a slow disk, a busy
//! machine nor the work of other threads adds to it.

use std::time::Duration;

use unbazel_bazel::activity::Clock;

#[cfg(all(unix, not(target_vendor = "apple")))]
pub fn of_this_thread() -> Option<Clock> {
    let mut id = 0;
    // SAFETY: the thread is this one, and the call only fills in `id`.
    let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut id) };
    let read = move || {
        // SAFETY: all zeros is a valid `timespec`. The clock of a thread that has ended is an error.
        let (status, time) = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(id, &mut time), time)
        };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    };
    (status == 0).then(|| Box::new(read) as Clock)
}

#[cfg(target_vendor = "apple")]
pub fn of_this_thread() -> Option<Clock> {
    // SAFETY: the thread is this one.
    let thread = unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) };
    Some(Box::new(move || {
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: all zeros is a valid `thread_basic_info`, and `count` is its size.
        let (status, info) = unsafe {
            let mut info: libc::thread_basic_info = std::mem::zeroed();
            (libc::thread_info(thread, flavor, (&raw mut info).cast(), &mut count), info)
        };
        let duration = |time: libc::time_value_t| {
            Duration::from_secs(time.seconds as u64)
                + Duration::from_micros(time.microseconds as u64)
        };
        (status == libc::KERN_SUCCESS)
            .then(|| duration(info.user_time) + duration(info.system_time))
    }))
}

#[cfg(windows)]
pub fn of_this_thread() -> Option<Clock> {
    use std::os::windows::io::{AsRawHandle, BorrowedHandle, RawHandle};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetCurrentThread() -> RawHandle;
        // Each time is a `FILETIME`, which counts units of 100 nanoseconds in 64 bits.
        fn GetThreadTimes(
            thread: RawHandle,
            start: &mut u64,
            end: &mut u64,
            kernel: &mut u64,
            user: &mut u64,
        ) -> i32;
    }
    // SAFETY: this handle is always valid. It means whichever thread uses it, and its copy does not.
    let thread =
        unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) }.try_clone_to_owned().ok()?;
    Some(Box::new(move || {
        let [mut start, mut end, mut kernel, mut user] = [0; 4];
        // SAFETY: the handle is open, and the call only fills in the four times.
        let status = unsafe {
            GetThreadTimes(thread.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)
        };
        (status != 0).then(|| Duration::from_nanos((kernel + user) * 100))
    }))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_thread_that_waits_is_not_charged_for_one_that_works() {
        const WORK: Duration = Duration::from_millis(100);
        let ((send_clock, clock), (finish, finished)) = (mpsc::channel(), mpsc::channel::<()>());
        let waiter = std::thread::spawn(move || {
            send_clock.send(of_this_thread().unwrap()).unwrap();
            finished.recv().unwrap();
        });
        let (waiting, working) = (clock.recv().unwrap(), of_this_thread().unwrap());
        while working().unwrap() < WORK {}
        assert!(waiting().unwrap() < WORK / 2);
        finish.send(()).unwrap();
        waiter.join().unwrap();
    }
}
