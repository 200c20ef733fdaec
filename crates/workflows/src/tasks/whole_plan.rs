//! Building a plan: its tasks, then those that the drift check adds, then the docs.

use tribunal_core::candidate::Candidate;
use tribunal_core::plan::Plan;
use tribunal_core::reply::WorkReply;
use tribunal_core::run::Effort;
use tribunal_core::text::excerpt;
use tribunal_runtime::{Flow, Step};

use super::build_tasks;
use super::context::TaskContext;
use crate::context::BuildContext;
use crate::{document, drift};

pub struct PlanBuilt {
    pub candidate: Candidate,
    /// What the workers said about tests.
    pub excuses: WorkReply,
    /// Requirements that two drift checks have found missing.
    pub missed: Vec<String>,
}

/// `then` is the step that follows, for the list of those to come.
pub async fn build_plan(
    context: &BuildContext<'_>,
    key: &str,
    plan: &Plan,
    mut candidate: Candidate,
    then: Step,
) -> Flow<PlanBuilt> {
    let (run, start, approach) =
        (context.run, candidate.revision.clone(), excerpt(&plan.summary, 4000));
    let named = |name: &str| TaskContext {
        build: context,
        key: format!("{key}{name}"),
        approach: &approach,
    };
    let checks_drift = context.goal.effort != Effort::Quick;
    let drift_step = drift::step(run, &format!("{key}drift/1")).filter(|_| checks_drift);
    let docs_step = document::step(context, key);
    let mut outline = named("task").steps(&plan.tasks);
    outline.extend(drift_step.into_iter().chain(docs_step.clone()).chain([then]));
    run.announce(&outline)?;

    let (mut tasks, mut excuses) = (plan.tasks.clone(), WorkReply::default());
    for (round, name) in [(1, "task"), (2, "drift/task")] {
        (candidate, excuses) =
            build_tasks(&named(name), std::mem::take(&mut tasks), candidate, excuses).await?;
        candidate.summary.clone_from(&approach);
        run.report(&candidate);
        if !candidate.unfinished.is_empty() {
            // The user should know the state of what was kept.
            if candidate.revision.tree != run.spec.base.tree {
                let examined = context.examine(&candidate.revision).await?;
                candidate = candidate.with_evidence(examined);
            }
            return Ok(PlanBuilt { candidate, excuses, missed: Vec::new() });
        }
        if checks_drift {
            let key = format!("{key}drift/{round}");
            tasks = drift::missed(context, &key, plan, &start, &candidate.revision).await?;
        }
        if tasks.is_empty() {
            break;
        }
    }
    candidate.unfinished =
        tasks.iter().map(|it| format!("a requirement is missed: {}", it.title)).collect();
    if let Some(step) = docs_step.filter(|_| tasks.is_empty()) {
        candidate = document::update(context, step, &start, candidate).await?;
    }
    Ok(PlanBuilt {
        candidate,
        excuses,
        missed: tasks.into_iter().map(|it| it.instructions).collect(),
    })
}
