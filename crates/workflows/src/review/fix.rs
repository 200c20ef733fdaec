//! Having confirmed findings fixed. A fix that does not pass the checks is taken back.

use tribunal_checks::secret_scan::mask;
use tribunal_core::candidate::Candidate;
use tribunal_core::finding::Finding;
use tribunal_core::finding::likeness::family;
use tribunal_core::reply::FindingAnswerStatus;
use tribunal_core::review::{Fix, FixStatus, StopReason};
use tribunal_core::text::one_line;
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
    /// The id of each finding that the developer holds to be mistaken, with its reason.
    pub disputes: Vec<(String, String)>,
}

pub async fn fix(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    (pass, key): (u32, &str),
    findings: &[Finding],
    mut work: Candidate,
) -> Flow<Fixed> {
    let run = context.run;
    let findings = &findings[..findings.len().min(MOST_IN_ONE_FIX)];
    let places = findings.iter().map(|it| (it.reported.file.clone(), it.reported.line));
    let has_bug = findings
        .iter()
        .any(|finding| matches!(family(&finding.reported.category).as_str(), "bug" | "security"));
    let task = Task::fix(
        key.to_owned(),
        findings.iter().map(for_a_turn).collect(),
        places.collect(),
        has_bug,
    );
    let Built { candidate, status } = developer.build(context, &task, work.clone()).await?;

    // Its last word on each counts. One that it leaves out is for the next review to judge.
    let answers = std::mem::take(&mut developer.answers);
    let dispute = |finding: &Finding| {
        let answer = answers.iter().rfind(|it| it.id.trim() == finding.id)?;
        let is_disputed = answer.status == FindingAnswerStatus::Disputed;
        is_disputed.then(|| (finding.id.clone(), one_line(&mask(&answer.reason), 1000)))
    };
    let disputes = Vec::from_iter(findings.iter().filter_map(dispute));
    let tried = findings.iter().filter(|it| dispute(it).is_none());
    let mut fix = Fix {
        pass,
        findings: tried.map(|finding| finding.id.clone()).collect(),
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
            return Ok(Fixed { candidate, record: fix, stop: None, disputes });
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
    Ok(Fixed { candidate: work, record: fix, stop: Some(reason), disputes })
}
