//! Having confirmed findings fixed. A fix that does not pass the checks is taken back.

use tribunal_core::candidate::Candidate;
use tribunal_core::finding::Finding;
use tribunal_core::finding::likeness::family;
use tribunal_core::ids::Revision;
use tribunal_core::review::{Fix, FixStatus, StopReason};
use tribunal_core::text::list;
use tribunal_runtime::{Flow, Run};
use tribunal_steps::refs;

use super::prompt::for_a_turn;
use crate::context::BuildContext;
use crate::developer::{BuildStatus, Built, Developer, Task};

/// The rest wait for the next pass.
const MOST_IN_ONE_FIX: usize = 30;

pub struct Fixed {
    /// The one that it started from, if the fix was not kept.
    pub candidate: Candidate,
    pub record: Fix,
    /// Why it was not kept.
    pub stop: Option<StopReason>,
}

pub async fn fix(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    pass: u32,
    findings: &[Finding],
    mut work: Candidate,
    in_review: &[String],
) -> Flow<Fixed> {
    let run = context.run;
    let findings = &findings[..findings.len().min(MOST_IN_ONE_FIX)];
    let files = findings
        .iter()
        .map(|finding| finding.reported.file.clone())
        .filter(|file| !file.is_empty());
    let has_bug = findings
        .iter()
        .any(|finding| matches!(family(&finding.reported.category).as_str(), "bug" | "security"));
    let task = Task::fix(pass, findings.iter().map(for_a_turn).collect(), files.collect(), has_bug);
    let Built { candidate, mut status } = developer.build(context, &task, work.clone()).await?;
    if status == BuildStatus::Ready {
        let undone = undone_outside_the_review(run, &candidate.revision, in_review).await?;
        if !undone.is_empty() {
            let fault =
                format!("it undoes your work on {}, which is not under review", list(&undone));
            status = BuildStatus::Faulty(vec![fault]);
        }
    }

    let mut fix = Fix {
        pass,
        findings: findings.iter().map(|finding| finding.id.clone()).collect(),
        status: FixStatus::Unreviewed,
        summary: developer.last_words.clone(),
        files: run.repo.changed_names(&work.revision.tree, &candidate.revision.tree).await?,
        fail_to_pass: Vec::new(),
        faults: Vec::new(),
    };
    let reason = match status {
        BuildStatus::Ready => {
            let shown = |it: &Candidate| {
                it.examined().map(|it| it.proof.fail_to_pass.clone()).unwrap_or_default()
            };
            let before = shown(&work);
            fix.fail_to_pass =
                shown(&candidate).into_iter().filter(|it| !before.contains(it)).collect();
            return Ok(Fixed { candidate, record: fix, stop: None });
        }
        BuildStatus::Unchanged | BuildStatus::GaveUp => StopReason::NothingActionable,
        BuildStatus::NoReply => StopReason::Error,
        BuildStatus::Undone => {
            fix.faults.push("it returns to an earlier tree".to_owned());
            StopReason::Repeated
        }
        BuildStatus::Faulty(faults) => {
            fix.faults = faults;
            StopReason::ChecksFailed
        }
    };
    fix.status = if fix.faults.is_empty() { FixStatus::NotMade } else { FixStatus::Reverted };
    if !fix.files.is_empty() {
        let saved = format!("{}/fix-{pass}", refs::saved(&run.id));
        run.repo.set_ref(&saved, &candidate.revision.commit).await?;
        run.note(format!(
            "the fix for {} was taken back; its edits are in {saved}",
            fix.findings.join(", ")
        ));
    }
    work.blocked = candidate.blocked;
    Ok(Fixed { candidate: work, record: fix, stop: Some(reason) })
}

/// The files that the user has changed and left out of the scope, and that a fix puts back or deletes.
async fn undone_outside_the_review(
    run: &Run,
    fixed: &Revision,
    in_review: &[String],
) -> Flow<Vec<String>> {
    let Some(spec) = run.spec.review() else { return Ok(Vec::new()) };
    let mut undone = run.repo.changed_names(&spec.base.tree, &run.spec.base.tree).await?;
    let left = run.repo.changed_names(&spec.base.tree, &fixed.tree).await?;
    undone.retain(|file| !left.contains(file) && !in_review.contains(file));
    Ok(undone)
}
