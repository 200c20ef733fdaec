//! Lets the test suite kill the process before or after any write to the journal.

#[cfg(feature = "crash-points")]
pub fn pass() {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let this = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    if std::env::var("TRIBUNAL_CRASH_AT").is_ok_and(|at| at == this.to_string()) {
        let _ =
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}

#[cfg(not(feature = "crash-points"))]
pub fn pass() {}
