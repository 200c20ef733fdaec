//! Carries steps to workers through Temporal: each is a workflow with one activity.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod connection;
mod queue;
mod step;
mod worker;

use std::sync::Arc;

use async_trait::async_trait;
use tribunal_core::Result;
use tribunal_core::workers::WorkerSettings;
use tribunal_process::Stop;
use tribunal_steps::remote::{Queue, StepWorker, Transport};

pub struct Temporal;

#[async_trait(?Send)]
impl Transport for Temporal {
    fn queue(&self, settings: &WorkerSettings) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::TaskQueue::new(settings)))
    }

    async fn serve(
        &self,
        settings: &WorkerSettings,
        step_worker: Arc<StepWorker>,
        jobs: usize,
        stop: &Stop,
    ) -> Result<()> {
        worker::serve(settings, step_worker, jobs, stop).await
    }
}
