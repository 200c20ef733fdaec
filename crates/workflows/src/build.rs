//! From a request to a branch, with a plan or without.

use tribunal_core::plan::Plan;
use tribunal_core::run::Effort;
use tribunal_runtime::{Flow, Run};

use crate::deliver::Delivered;
use crate::planned::planned;
use crate::planning::Planner;
use crate::quick::quick;

/// `approved` is a plan for the first milestone.
pub async fn build<'a>(
    run: &'a Run,
    planner: Planner<'a>,
    approved: Option<Plan>,
) -> Flow<Delivered> {
    match (run.spec.effort, approved) {
        (Effort::Quick, None) => quick(run, planner.goal).await,
        (_, approved) => planned(run, planner, approved).await,
    }
}
