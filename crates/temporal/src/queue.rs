//! The coordinator's side.

use async_trait::async_trait;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_client::{
    Client, WorkflowHandle, WorkflowIdConflictPolicy, WorkflowIdReusePolicy, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::{PendingActivityState, TaskQueueType};
use temporalio_common::protos::temporal::api::taskqueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::sync::OnceCell;
use tribunal_core::workers::WorkerSettings;
use tribunal_core::{Error, Result};
use tribunal_steps::remote::{DispatchStatus, Queue, WorkerOrder, WorkerResponse};

use crate::connection::{connect, refusal, unreachable, within_timeout};
use crate::step::{StepInput, TribunalStep};

/// A history this short has not scheduled its activity.
const UNBEGUN_EVENTS: usize = 4;

pub struct TaskQueue {
    settings: WorkerSettings,
    client: OnceCell<Client>,
}

impl TaskQueue {
    pub fn new(settings: &WorkerSettings) -> Self {
        Self { settings: settings.clone(), client: OnceCell::new() }
    }

    async fn client(&self) -> Result<&Client> {
        let connected = self.client.get_or_try_init(|| connect(&self.settings, "tribunal"));
        within_timeout(&self.settings, connected).await
    }

    async fn handle(&self, id: &str) -> Result<WorkflowHandle<Client, TribunalStep>> {
        Ok(self.client().await?.get_workflow_handle(id))
    }

    /// Nothing if the workflow has ended or is unknown.
    async fn interact<T>(
        &self,
        call: impl Future<Output = Result<T, WorkflowInteractionError>>,
    ) -> Result<Option<T>> {
        let answer = async {
            match call.await {
                Ok(answer) => Ok(Some(answer)),
                Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
                Err(WorkflowInteractionError::Rpc(status)) => Err(refusal(&self.settings, &status)),
                Err(cause) => Err(self.other(&cause)),
            }
        };
        within_timeout(&self.settings, answer).await
    }

    fn other(&self, cause: &impl ToString) -> Error {
        unreachable(&self.settings, &cause.to_string())
    }
}

#[async_trait]
impl Queue for TaskQueue {
    async fn send(&self, id: &str, order: &WorkerOrder) -> Result<()> {
        let options = WorkflowStartOptions::new(&self.settings.task_queue, id)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .build();
        let input = StepInput { order: order.clone(), heartbeat: self.settings.heartbeat };
        let started = async {
            match self.client().await?.start_workflow(TribunalStep::run, input, options).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
                Err(WorkflowStartError::Rpc(status)) => Err(refusal(&self.settings, &status)),
                Err(cause) => Err(self.other(&cause)),
            }
        };
        within_timeout(&self.settings, started).await
    }

    async fn result(&self, id: &str) -> Result<Option<WorkerResponse>> {
        use WorkflowGetResultError::*;
        match self.handle(id).await?.get_result(Default::default()).await {
            Ok(response) => Ok(response),
            Err(Failed(_) | Cancelled { .. } | Terminated { .. } | TimedOut | NotFound(_)) => {
                Ok(None)
            }
            Err(Rpc(status)) if status.code() == Code::NotFound => Ok(None),
            Err(Rpc(status)) => Err(refusal(&self.settings, &status)),
            Err(cause) => Err(self.other(&cause)),
        }
    }

    async fn status(&self, id: &str) -> Result<DispatchStatus> {
        let handle = self.handle(id).await?;
        let Some(seen) = self.interact(handle.describe(Default::default())).await? else {
            return Ok(DispatchStatus::Finishing);
        };
        Ok(match seen.raw().pending_activities.first() {
            Some(activity) if activity.state() == PendingActivityState::Scheduled => {
                DispatchStatus::Queued
            }
            Some(activity) => {
                let said = activity.heartbeat_details.iter().flat_map(|it| &it.payloads).next();
                DispatchStatus::Taken(said.and_then(|said| serde_json::from_slice(&said.data).ok()))
            }
            None if seen.raw().pending_workflow_task.is_some() => DispatchStatus::Unattended {
                may_have_begun: seen.history_length() > UNBEGUN_EVENTS,
            },
            None => DispatchStatus::Finishing,
        })
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        self.interact(self.handle(id).await?.cancel(Default::default())).await.map(drop)
    }

    async fn withdraw(&self, id: &str) -> Result<()> {
        self.interact(self.handle(id).await?.terminate(Default::default())).await.map(drop)
    }

    async fn is_polled(&self) -> Result<bool> {
        let name = self.settings.task_queue.clone();
        // A worker with no free slot polls for no activity, but still for this.
        let request = DescribeTaskQueueRequest {
            namespace: self.settings.namespace.clone(),
            task_queue: Some(taskqueue::v1::TaskQueue { name, ..Default::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..Default::default()
        };
        let described = async {
            let mut service = self.client().await?.connection().workflow_service();
            let answer = service.describe_task_queue(request.into_request()).await;
            answer.map_err(|status| refusal(&self.settings, &status))
        };
        Ok(!within_timeout(&self.settings, described).await?.into_inner().pollers.is_empty())
    }
}
