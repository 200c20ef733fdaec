//! The one workflow. It holds no logic of Tribunal's: it runs one activity, once.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult,
};
use tribunal_core::Span;
use tribunal_steps::remote::{Delivery, Order};

use crate::worker::Hands;

/// The worker holds a step to its own time limits; this only ends one that it has forgotten.
const LONGEST: Duration = Duration::from_secs(48 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Sending {
    pub order: Order,
    pub heartbeat: Span,
}

#[workflow]
#[derive(Default)]
pub struct TribunalStep {
    late: Option<Delivery>,
}

#[workflow_methods]
impl TribunalStep {
    #[run]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        sending: Sending,
    ) -> WorkflowResult<Option<Delivery>> {
        let heartbeat = sending.heartbeat.duration();
        // A second attempt would be a turn that no budget has counted. The coordinator sends it again.
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .heartbeat_timeout(heartbeat)
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .do_not_eagerly_execute(true)
            .build();
        if let Ok(delivery) =
            context.execute_activity(Hands::carry_out, sending.order, options).await
        {
            return Ok(Some(delivery));
        }
        // The heartbeats may have been missed only because the server was down.
        temporalio_sdk::workflows::select! {
            _ = context.wait_condition(|step: &Self| step.late.is_some()) => {}
            _ = context.timer(heartbeat) => {}
        }
        Ok(context.state(|step| step.late.clone()))
    }

    #[signal]
    pub fn deliver_late(&mut self, _context: &mut SyncWorkflowContext<Self>, delivery: Delivery) {
        self.late = Some(delivery);
    }
}
