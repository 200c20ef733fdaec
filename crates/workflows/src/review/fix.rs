//! Having confirmed findings fixed. A fix that does not pass the checks is taken back.

use tribunal_core::candidate::Candidate;
use tribunal_core::finding::Finding;
use tribunal_core::finding::likeness::family;
use tribunal_core::review::{Fix, FixStatus, StopReason};
use tribunal_runtime::Flow;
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
) -> Flow<Fixed> {
    let run = context.run;
    let findings = &findings[..findings.len().min(MOST_IN_ONE_FIX)];
    let places = findings.iter().map(|it| (it.reported.file.clone(), it.reported.line));
    let has_bug = findings
        .iter()
        .any(|finding| matches!(family(&finding.reported.category).as_str(), "bug" | "security"));
    let task =
        Task::fix(pass, findings.iter().map(for_a_turn).collect(), places.collect(), has_bug);
    let Built { candidate, status } = developer.build(context, &task, work.clone()).await?;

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
