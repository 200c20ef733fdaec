//! What carries steps between machines. The binary supplies it, if it was built with one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use tokio::sync::OnceCell;
use tribunal_core::workers::{Worker, WorkerSettings};
use tribunal_core::{Error, Result};
use tribunal_process::Stop;

use super::{StepWorker, WorkerOrder, WorkerResponse};

#[async_trait(?Send)]
pub trait Transport: Send + Sync {
    /// It connects when it is first used.
    fn queue(&self, settings: &WorkerSettings) -> Result<Box<dyn Queue>>;

    /// Feeds the worker, `jobs` steps at a time, until it is stopped and has handed them in.
    async fn serve(
        &self,
        settings: &WorkerSettings,
        worker: Arc<StepWorker>,
        jobs: usize,
        stop: &Stop,
    ) -> Result<()>;
}

/// An error of the kind `Usage` is one that waiting will not fix.
#[async_trait]
pub trait Queue: Send + Sync {
    /// Safe to repeat: an id is carried out once.
    async fn send(&self, id: &str, order: &WorkerOrder) -> Result<()>;

    /// Waits for the end. Nothing if no worker has handed anything in.
    async fn result(&self, id: &str) -> Result<Option<WorkerResponse>>;

    async fn status(&self, id: &str) -> Result<DispatchStatus>;

    /// Asks the worker to stop, and to hand in what it has.
    async fn cancel(&self, id: &str) -> Result<()>;

    /// Ends it with no result.
    async fn withdraw(&self, id: &str) -> Result<()>;

    /// Whether a worker has asked for work in the last minutes.
    async fn is_polled(&self) -> Result<bool>;
}

/// Where a dispatch is in the queue.
pub enum DispatchStatus {
    /// It cannot move on until some worker, busy or not, has looked at it.
    Unattended {
        may_have_begun: bool,
    },
    /// Every worker is busy.
    Queued,
    /// With who works at it and what they are doing, once they have said so.
    Taken(Option<(Worker, String)>),
    Finishing,
}

impl DispatchStatus {
    pub(super) fn may_have_begun(&self) -> bool {
        !matches!(self, Self::Queued | Self::Unattended { may_have_begun: false })
    }
}

static TRANSPORT: OnceLock<&'static dyn Transport> = OnceLock::new();

pub fn install_transport(transport: &'static dyn Transport) {
    TRANSPORT.get_or_init(|| transport);
}

pub fn transport() -> Result<&'static dyn Transport> {
    TRANSPORT.get().copied().ok_or_else(|| {
        Error::usage("this build of Tribunal has no support for workers").hint(
            "in a checkout of Tribunal, run `cargo install --locked --path crates/cli --features temporal`",
        )
    })
}

/// One connection for all the runs of a batch.
#[derive(Default)]
pub struct QueueConnection {
    queue: OnceCell<Box<dyn Queue>>,
    has_given_up: AtomicBool,
}

impl QueueConnection {
    pub(super) async fn queue(&self, settings: &WorkerSettings) -> Result<&dyn Queue> {
        let queue = self.queue.get_or_try_init(|| async { transport()?.queue(settings) });
        queue.await.map(AsRef::as_ref)
    }

    pub(super) fn give_up(&self) {
        self.has_given_up.store(true, Ordering::Relaxed);
    }

    /// Whether a run has paused for lack of a server or a worker, as the next one would.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up.load(Ordering::Relaxed)
    }
}
