//! Bringing the docs up to date with a change, at `thorough`.

use serde_json::json;
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::run::Effort;
use tribunal_core::text::excerpt;

use super::examine::Examiner;
use super::leftovers::without_generated;
use super::review::BATCH_BYTES;
use crate::run::{Flow, Guidance, Remark, Run, Step, Turn};

const WRITER: &str = "docs";

pub fn step(run: &Run, prefix: &str) -> Option<Step> {
    let is_due = run.effort() == Effort::Thorough && run.spec.player(WRITER).is_some();
    is_due.then(|| Step::new(format!("{prefix}docs"), "docs").by(WRITER))
}

pub async fn update(
    run: &Run,
    examiner: &Examiner<'_>,
    step: Step,
    start: &Revision,
    head: &Revision,
) -> Flow<Revision> {
    let key = step.key.clone();
    let patches = run.repo.file_patches(&start.tree, &head.tree).await?;
    let diff: String = patches.into_iter().filter_map(|patch| patch.text).collect();
    let input = json!({"request": run.request(), "diff": excerpt(&diff, BATCH_BYTES)});
    let turn = Turn { step, kind: "document", input, guidance: Guidance::default(), start: head };
    let turned = run
        .turn(turn, |work: &Work| Remark::new(work.status == WorkStatus::Done, &work.summary))
        .await?;
    let revision =
        without_generated(run, &turned.revision, &examiner.baseline(&run.stop).await?).await?;
    match turned.reply {
        Ok(work) if work.status == WorkStatus::Done => {
            run.land(&revision.tree, work.subject.as_deref().unwrap_or("update the docs"), "")
        }
        Ok(work) => run.gap(
            &key,
            format!("the docs were not brought up to date: {}", excerpt(&work.summary, 400)),
        ),
        Err(gap) => run.gap(&key, gap),
    }
    run.progress().head = Some(revision.clone());
    Ok(revision)
}
