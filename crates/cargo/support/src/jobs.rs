//! Runs jobs side by side, as far as Cargo's job server allows.

#[cfg(not(feature = "parallel"))]
pub fn run_all<T: Sync>(jobs: &[T], run: impl Fn(&T) + Sync) {
    jobs.iter().for_each(run);
}

#[cfg(feature = "parallel")]
pub fn run_all<T: Sync>(jobs: &[T], run: impl Fn(&T) + Sync) {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{OnceLock, mpsc};

    static SERVER: OnceLock<Option<jobserver::Client>> = OnceLock::new();
    // SAFETY: Cargo passes the descriptors that the variables name, and they are claimed only here.
    let server = SERVER.get_or_init(|| unsafe { jobserver::Client::from_env() });
    let (Some(server), [_, _, ..]) = (server.clone(), jobs) else {
        return jobs.iter().for_each(run);
    };
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            run(job);
        }
    };
    let (sender, tokens) = mpsc::channel();
    let helper = server.into_helper_thread(move |token| drop(sender.send(token)));
    let helper = helper.expect("a thread can be started");
    (1..jobs.len()).for_each(|_| helper.request_token());
    std::thread::scope(|scope| {
        // The script has one token of its own. When that worker is done, so is the wait for more.
        scope.spawn(|| {
            let _helper = helper;
            work();
        });
        for token in tokens.iter().flatten() {
            scope.spawn(|| {
                let _token = token;
                work();
            });
        }
    });
}
