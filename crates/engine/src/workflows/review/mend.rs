//! Having confirmed findings fixed. A fix that does not pass the checks is taken back.

use tribunal_core::finding::Finding;
use tribunal_core::finding::likeness::family;
use tribunal_core::ids::Revision;
use tribunal_core::review::{Fix, FixStatus, StopReason};
use tribunal_core::text::list;
use tribunal_steps::refs;

use super::prompt::for_a_turn;
use crate::run::{Flow, Run};
use crate::workflows::build::{Builder, Built, Task};

/// The rest wait for the next pass.
const MOST_IN_ONE_FIX: usize = 30;

pub async fn mend(
    run: &Run,
    builder: &mut Builder<'_>,
    pass: u32,
    findings: &[Finding],
    work: &Revision,
) -> Flow<Result<Revision, StopReason>> {
    let findings = &findings[..findings.len().min(MOST_IN_ONE_FIX)];
    let files = findings
        .iter()
        .map(|finding| finding.reported.file.clone())
        .filter(|file| !file.is_empty());
    let has_bug = findings
        .iter()
        .any(|finding| matches!(family(&finding.reported.category).as_str(), "bug" | "security"));
    let task = Task::fix(pass, findings.iter().map(for_a_turn).collect(), files.collect(), has_bug);
    let (head, examined) = {
        let progress = run.progress();
        (progress.head.clone(), progress.evidence.examined.clone())
    };
    let mut built = builder.build(&task, work).await?;
    if let Built::Ready(fixed) = &built {
        let undone = undone_outside_the_review(run, fixed).await?;
        if !undone.is_empty() {
            built = Built::Faulty(vec![format!(
                "it undoes your work on {}, which is not under review",
                list(&undone)
            )]);
        }
    }

    let attempt = run.progress().head.clone().unwrap_or(work.clone());
    let changes = run.repo.changed_paths(&work.tree, &attempt.tree).await?;
    let mut fix = Fix {
        pass,
        findings: findings.iter().map(|finding| finding.id.clone()).collect(),
        status: FixStatus::Unreviewed,
        summary: builder.last_words.clone(),
        files: changes.iter().map(|change| change.path.to_string()).collect(),
        fail_to_pass: Vec::new(),
        faults: Vec::new(),
    };
    let reason = match built {
        Built::Ready(fixed) => {
            let mut progress = run.progress();
            let shown = progress.evidence.examined.iter().flat_map(|now| &now.proof.fail_to_pass);
            fix.fail_to_pass = shown
                .filter(|test| {
                    examined.iter().all(|before| !before.proof.fail_to_pass.contains(test))
                })
                .cloned()
                .collect();
            progress.evidence.findings.mark_tried(&fix.findings);
            progress.review.fixes.push(fix);
            return Ok(Ok(fixed));
        }
        Built::Unchanged | Built::GaveUp => StopReason::NothingActionable,
        Built::NoReply => StopReason::Error,
        Built::Undone => {
            fix.faults.push("it returns to an earlier tree".to_owned());
            StopReason::Repeated
        }
        Built::Faulty(faults) => {
            fix.faults = faults;
            StopReason::ChecksFailed
        }
    };
    fix.status = if fix.faults.is_empty() { FixStatus::NotMade } else { FixStatus::Reverted };
    if !changes.is_empty() {
        let saved = format!("{}/fix-{pass}", refs::saved(&run.id));
        run.repo.set_ref(&saved, &attempt.commit).await?;
        run.note(format!(
            "the fix for {} was taken back; its edits are in {saved}",
            fix.findings.join(", ")
        ));
    }
    let mut progress = run.progress();
    (progress.head, progress.evidence.examined) = (head, examined);
    progress.review.fixes.push(fix);
    Ok(Err(reason))
}

/// The files that the user has changed and left out of the scope, and that a fix puts back or deletes.
async fn undone_outside_the_review(run: &Run, fixed: &Revision) -> Flow<Vec<String>> {
    let Some(spec) = run.spec.review() else { return Ok(Vec::new()) };
    let (mut undone, left) = tokio::try_join!(
        run.repo.changed_paths(&spec.base.tree, &run.spec.base.tree),
        run.repo.changed_paths(&spec.base.tree, &fixed.tree)
    )?;
    undone.retain(|theirs| left.iter().all(|change| change.path != theirs.path));
    let in_review = run.progress().review.files.clone();
    Ok(undone
        .iter()
        .map(|change| change.path.to_string())
        .filter(|file| !in_review.contains(file))
        .collect())
}
