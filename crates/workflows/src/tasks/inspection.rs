//! At `thorough`, each task is read before it merges.

use serde_json::json;
use tribunal_catalog::entries::ModeName;
use tribunal_core::batches::batches;
use tribunal_core::reply::{ReviewReply, ReviewStatus};
use tribunal_core::text::{count, one_line};
use tribunal_runtime::{Flow, Guidance, Remark, Step, Turn};

use super::context::TaskContext;
use super::job::TaskJob;
use crate::context::specialists;
use crate::feedback::RetryFeedback;
use crate::review::as_on_the_base;
use crate::{BATCH_BYTES, REVIEWER};

/// What blocks the task.
pub async fn inspect(context: &TaskContext<'_>, job: &TaskJob) -> Flow<Vec<RetryFeedback>> {
    let (run, task) = (context.build.run, &job.task);
    let patches = run.repo.file_patches(&job.base.tree, &job.current.tree).await?;
    let patches: Vec<(String, String)> = patches
        .into_iter()
        .filter_map(|patch| Some((patch.path.to_string(), patch.text?)))
        .collect();
    let (parts, (checkout, _)) =
        (batches(&patches, BATCH_BYTES), as_on_the_base(run, &job.current).await?);
    let mut roles = specialists(run, ModeName::Act)?;
    roles.splice(0..0, run.spec.assignment(REVIEWER).map(|_| REVIEWER));
    let request =
        format!("{}\n\n{}\n\n{}", task.title, task.instructions, task.acceptance.join("\n"));
    let turns = roles.into_iter().flat_map(|role| parts.iter().enumerate().map(move |part| (role, part))).map(async |(role, (at, batch))| {
        let key = format!("{}/attempt/{}/by/{role}/{}", job.step.key, job.attempts, at + 1);
        let input = json!({
            "request": request.trim(), "is_specialist": role != REVIEWER, "files": batch.files, "diff": batch.diff, "task": {"id": task.id},
            "other_files": [], "gates": [], "earlier_findings": [], "violations": [], "lists_asks": false, "remarks": ["this is one task of a larger plan"],
        });
        let guidance = Guidance { conventions: run.conventions(&batch.files).await?, ..Guidance::default() };
        let turn = Turn { step: Step::new(&key, format!("review {}", task.id)).by(role), kind: "review", input, guidance, start: &checkout };
        let remark = |review: &ReviewReply| Remark::new(review.findings.iter().all(|finding| !finding.severity.blocks()), count(review.findings.len(), "finding"));
        Flow::Ok((key, role, run.turn(turn, remark).await?.reply))
    });
    let mut objections = Vec::new();
    for answer in run.side_by_side(turns).await {
        match answer? {
            (_, role, Ok(review)) if review.status == ReviewStatus::Reviewed => {
                let blocking =
                    review.findings.iter().filter(|finding| finding.severity.blocks()).take(20);
                objections.extend(blocking.map(|it| {
                    let (file, title) = (one_line(&it.file, 200), one_line(&it.title, 200));
                    RetryFeedback::with_output(
                        format!("The {role} objects, in {file}: {title}"),
                        &it.detail,
                    )
                }));
            }
            (key, role, reply) => run.gap(
                &key,
                reply.err().unwrap_or(format!("the {role} could not review task {}", task.id)),
            ),
        }
    }
    Ok(objections)
}
