//! `--effort quick`: implement, gates, review; more only on failure.

use super::build::{Task, build};
use super::review::review;
use crate::run::{Flow, Run};

pub async fn quick(run: &Run) -> Flow<()> {
    run.preflight().await?;
    let mut built = build(run, &Task::request(), &run.spec.base).await?;
    for pass in 1..=run.limits.max_iterations {
        let Some(change) = built else { break };
        let blocking = review(run, pass, &change).await?;
        // A fix after the last review would be delivered unseen.
        if blocking.is_empty() || pass == run.limits.max_iterations {
            break;
        }
        built = build(run, &Task::fix(pass, &blocking), &change).await?;
    }
    Ok(())
}
