//! Ctrl-C, SIGTERM and a closed terminal pause a run. A second one kills its children at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{SignalKind, signal};
use tribunal_core::{Context, Result};
use tribunal_engine::{Reporter, Session};
use tribunal_process::Stop;

pub struct Signals {
    pub stop: Stop,
    ctrl_c: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let signals = Self { stop: Stop::default(), ctrl_c: Arc::default() };
        // Catching it under `nohup` would undo that; there stderr is no terminal.
        let hangup = console::user_attended_stderr().then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let mut arrivals = signal(kind).could_not("listen for signals")?;
            let (stop, ctrl_c) = (signals.stop.clone(), signals.ctrl_c.clone());
            tokio::spawn(async move {
                while arrivals.recv().await.is_some() {
                    ctrl_c.fetch_or(kind == SignalKind::interrupt(), Ordering::Relaxed);
                    stop.request();
                }
            });
        }
        Ok(signals)
    }

    /// One that these signals pause, and in which nobody is asked.
    pub fn session(&self, reporter: Reporter) -> Session {
        Session { reporter, stop: self.stop.clone(), ..Session::unattended() }
    }

    pub fn saw_ctrl_c(&self) -> bool {
        self.ctrl_c.load(Ordering::Relaxed)
    }
}
