//! The one workflow. It holds no logic of Tribunal's: it runs one activity, once.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult,
};
use tribunal_core::HumanDuration;
use tribunal_steps::remote::{WorkerOrder, WorkerResponse};

use crate::worker::StepActivities;

/// The worker holds a step to its own time limits; this only ends one that it has forgotten.
const LONGEST: Duration = Duration::from_secs(48 * 3600);

#[derive(Serialize, Deserialize)]
pub struct StepInput {
    pub order: WorkerOrder,
    pub heartbeat: HumanDuration,
}

#[workflow]
#[derive(Default)]
pub struct TribunalStep {
    late: Option<WorkerResponse>,
}

#[workflow_methods]
impl TribunalStep {
    #[run]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        input: StepInput,
    ) -> WorkflowResult<Option<WorkerResponse>> {
        let heartbeat = input.heartbeat.duration();
        // A second attempt would be a turn that no budget has counted. The coordinator sends it again.
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .heartbeat_timeout(heartbeat)
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .do_not_eagerly_execute(true)
            .build();
        if let Ok(response) =
            context.execute_activity(StepActivities::execute, input.order, options).await
        {
            return Ok(Some(response));
        }
        // The heartbeats may have been missed only because the server was down.
        temporalio_sdk::workflows::select! {
            _ = context.wait_condition(|step: &Self| step.late.is_some()) => {}
            _ = context.timer(heartbeat) => {}
        }
        Ok(context.state(|step| step.late.clone()))
    }

    #[signal]
    pub fn deliver_late(
        &mut self,
        _context: &mut SyncWorkflowContext<Self>,
        response: WorkerResponse,
    ) {
        self.late = Some(response);
    }
}
