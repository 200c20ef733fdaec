//! Bringing the docs up to date with a change, at `thorough`.

use serde_json::json;
use tribunal_core::candidate::Candidate;
use tribunal_core::ids::Revision;
use tribunal_core::reply::WorkStatus;
use tribunal_core::run::Effort;
use tribunal_core::text::excerpt;
use tribunal_runtime::{Flow, Step, Turn};

use crate::BATCH_BYTES;
use crate::context::BuildContext;
use crate::developer::take_work;
use crate::leftovers::without_generated;

const WRITER: &str = "docs";

pub fn step(context: &BuildContext, prefix: &str) -> Option<Step> {
    let is_due =
        context.goal.effort == Effort::Thorough && context.run.spec.assignment(WRITER).is_some();
    is_due.then(|| Step::new(format!("{prefix}docs"), "docs").by(WRITER))
}

/// For what has changed since `start`.
pub async fn update(
    context: &BuildContext<'_>,
    step: Step,
    start: &Revision,
    mut candidate: Candidate,
) -> Flow<Candidate> {
    let (run, head) = (context.run, &candidate.revision.clone());
    let key = step.key.clone();
    let diff = run.repo.text_patch(&start.tree, &head.tree).await?;
    let input = json!({"request": context.goal.request, "diff": excerpt(&diff, BATCH_BYTES)});
    let turn = Turn::new(step, "document", input, head);
    let turned = take_work(run, turn).await?;
    let revision = without_generated(run, &turned.revision, &context.baseline().await?).await?;
    match turned.reply {
        Ok(work) if work.status == WorkStatus::Done => candidate.add_commit(
            &revision.tree,
            work.subject.as_deref().unwrap_or("update the docs"),
            work.body.as_deref().unwrap_or_default(),
        ),
        Ok(work) => run.gap(
            &key,
            format!("the docs were not brought up to date: {}", excerpt(&work.summary, 400)),
        ),
        Err(gap) => run.gap(&key, gap),
    }
    Ok(if revision.tree == head.tree { candidate } else { candidate.at(&revision) })
}
