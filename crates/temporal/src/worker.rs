//! The worker's side.

use std::sync::Arc;
use std::time::{Duration, Instant};

use temporalio_client::ActivityIdentifier;
use temporalio_client::errors::{AsyncActivityError, WorkflowInteractionError};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::watch;
use tribunal_core::workers::WorkerSettings;
use tribunal_core::{Context, Error, Result};
use tribunal_process::Stop;
use tribunal_steps::Watch;
use tribunal_steps::remote::{Queue, StepWorker, WorkerOrder, WorkerResponse};

use crate::connection::connect;
use crate::queue::TaskQueue;
use crate::step::TribunalStep;

/// A cancellation comes with the answer to a heartbeat.
const BEAT: Duration = Duration::from_secs(1);
/// How long a result is held for a server that is down; less by a worker that has been told to stop.
const HELD_FOR: Duration = Duration::from_secs(12 * 3600);
const HELD_WHILE_STOPPING: Duration = Duration::from_secs(20);

pub struct StepActivities {
    step_worker: Arc<StepWorker>,
    stop: Stop,
}

pub async fn serve(
    settings: &WorkerSettings,
    step_worker: Arc<StepWorker>,
    jobs: usize,
    stop: &Stop,
) -> Result<()> {
    // The SDK would take a wrong key or namespace for a passing fault.
    TaskQueue::new(settings).is_polled().await.map_err(Error::into_usage)?;
    let client = connect(settings, &step_worker.identity.name).await?;
    let runtime = Runtime::from_current_tokio(Default::default()).could_not("start the worker")?;
    let slots = FixedSizeSlotSupplier::new;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots(jobs))
        .workflow_task_slot_supplier(slots(8))
        .local_activity_task_slot_supplier(slots(1))
        .nexus_task_slot_supplier(slots(1))
        .build();
    let options = WorkerOptions::new(&settings.task_queue)
        .register_workflow::<TribunalStep>()
        .could_not("start the worker")?
        .register_activities(StepActivities {
            step_worker: step_worker.clone(),
            stop: stop.clone(),
        })
        .tuner(tuner)
        // A cached workflow would wait for this worker, dead or not.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(BEAT)
        .build();
    let mut worker = Worker::new(&runtime, client, options).could_not("start the worker")?;
    let shut_down = worker.shutdown_handle();
    let WorkerSettings { address, task_queue, .. } = settings;
    step_worker.say(format!("polling the task queue `{task_queue}` at {address}"));
    let stopping = async {
        stop.requested().await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        served = worker.run() => served.could_not("go on serving"),
        never = stopping => never,
    }
}

#[activities]
impl StepActivities {
    // The name is in the histories of running workflows.
    #[activity(name = "Hands::carry_out")]
    pub async fn execute(
        self: Arc<Self>,
        context: ActivityContext,
        order: WorkerOrder,
    ) -> Result<WorkerResponse, ActivityError> {
        let id = context.info().workflow_id.clone().unwrap_or_default();
        let (stop, (activity, activities)) = (self.stop.child(), watch::channel(String::new()));
        let beating = async {
            let beat = context.info().heartbeat_timeout.map_or(BEAT, |limit| BEAT.min(limit / 3));
            loop {
                let news = (self.step_worker.identity.clone(), activities.borrow().clone());
                let _ = context.record_heartbeat(Some(news)).await;
                if context.is_cancelled() && !stop.is_requested() {
                    stop.request();
                }
                tokio::time::sleep(beat / 2).await;
            }
        };
        let working = async {
            let watch = Watch { stop: &stop, activity: &|text| drop(activity.send_replace(text)) };
            let response = self.step_worker.execute(&id, order, &watch).await;
            if !self.send_response(&context, &response).await {
                self.step_worker.say(format!("{id}: the result came too late to be taken"));
            }
        };
        tokio::select! { () = working => {}, never = beating => never }
        Err(ActivityError::WillCompleteAsync)
    }
}

impl StepActivities {
    /// The SDK gives up on a result after seconds, and drops one whose activity has timed out.
    async fn send_response(&self, context: &ActivityContext, response: &WorkerResponse) -> bool {
        let token = ActivityIdentifier::from_task_token(context.info().task_token.clone().into());
        let (activity, since) = (context.client().get_async_activity_handle(token), Instant::now());
        let Some(workflow) = context.workflow_handle::<TribunalStep>() else { return false };
        while since.elapsed()
            < if self.stop.is_requested() { HELD_WHILE_STOPPING } else { HELD_FOR }
        {
            match activity.complete(Some(response.clone()), Default::default()).await {
                Ok(()) => return true,
                Err(AsyncActivityError::NotFound(_)) => {
                    let late = TribunalStep::deliver_late;
                    match workflow.signal(late, response.clone(), Default::default()).await {
                        Ok(()) => return true,
                        Err(WorkflowInteractionError::NotFound(_)) => return false,
                        Err(_) => {}
                    }
                }
                Err(_) => {}
            }
            tokio::time::sleep(BEAT).await;
        }
        false
    }
}
