//! `tribunal review`: the user's own change, with checked fixes brought into their files.

use tribunal_core::Result;
use tribunal_core::finding::{Finding, FindingStatus};
use tribunal_core::ids::Revision;
use tribunal_core::review::{FixStatus, ReviewSpec, StopReason};
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, list};
use tribunal_core::verdict::Verdict;
use tribunal_steps::refs;

use super::Reviews;
use crate::run::{Flow, Remark, Run, Step};
use crate::workflows::build::Builder;
use crate::workflows::deliver::list_changed_files;
use crate::workflows::examine::Examiner;

/// Gives the tree with the checked fixes, if there are any.
pub async fn review_and_fix(run: &Run, spec: &ReviewSpec) -> Flow<Option<Revision>> {
    for revision in
        [&spec.base, &spec.subject].into_iter().filter(|revision| **revision != run.spec.base)
    {
        run.pin(&revision.commit).await?;
    }
    run.progress().evidence.findings = spec.ledger.clone();
    let has_work = spec.fix && spec.base.tree != spec.subject.tree;
    let examiner = if has_work { Some(Examiner::prepare(run).await?) } else { None };
    let mut builder = examiner.as_ref().map(|examiner| Builder::new(run, examiner));
    Reviews::new(run).review(&spec.subject, &run.spec.base, builder.as_mut()).await?;

    save_fixes(run).await?;
    Ok(run.progress().review.checked.clone())
}

pub async fn review_alone(run: &Run, spec: &ReviewSpec) -> Flow<Verdict> {
    if let Some(checked) = review_and_fix(run, spec).await? {
        apply(run, &checked).await?;
    }
    let is_settled =
        |finding: &Finding| matches!(finding.status, FindingStatus::Fixed | FindingStatus::Stale);
    let any_settled = run.progress().evidence.findings.all().iter().any(is_settled);
    if any_settled
        && ["staged", "committed", "last-commit", "last-n-commits"].contains(&spec.scope.as_str())
    {
        run.note(format!(
            "what is fixed or stale is so in your working files only: {} still hold it",
            spec.scope_in_words
        ));
    }
    let findings = run.progress().evidence.findings.all().to_vec();
    Ok(verdict(run, spec, &findings))
}

/// Keeps whatever the fixer made, and leaves only what was checked as the run's head.
pub async fn save_fixes(run: &Run) -> Result<()> {
    let (newest, checked) = {
        let progress = run.progress();
        (progress.head.clone(), progress.review.checked.clone())
    };
    if let Some(newest) =
        newest.filter(|newest| newest.tree != checked.as_ref().unwrap_or(&run.spec.base).tree)
    {
        let saved = format!("{}/unchecked", refs::saved(&run.id));
        run.repo.set_ref(&saved, &newest.commit).await?;
        run.note(format!(
            "the last fix was not checked to the end, so it is not applied; it is in {saved}"
        ));
    }
    if let Some(checked) = &checked {
        run.repo.set_ref(&refs::delivered(&run.id), &checked.commit).await?;
    }
    run.progress().head = checked;
    list_changed_files(run).await
}

/// A merge into the files as they are now, so that no edit of the user's is overwritten.
async fn apply(run: &Run, checked: &Revision) -> Flow<()> {
    let worse = made_worse(run);
    let applying = async {
        if let Some(id) = worse {
            return Ok(Err(format!("their review found {id}, which is worse than what they mend")));
        }
        if run.repo.branch().await? != run.spec.base_branch {
            return Ok(Err("you have switched branches since the review began".to_owned()));
        }
        let applied = run.repo.apply_to_working_files(&run.spec.base, checked).await;
        Ok(applied.map(|applied| applied.tree).map_err(|error| error.message))
    };
    let remark = |applied: &Result<_, String>| {
        Remark::new(
            applied.is_ok(),
            applied.as_ref().err().map_or("in your working files", |why| why),
        )
    };
    match run.step(&Step::new("apply", "apply the fixes"), &checked.tree, applying, remark).await? {
        Ok(tree) => {
            let theirs = run.repo.changed_paths(&checked.tree, &tree).await?;
            if !theirs.is_empty() {
                let files: Vec<String> =
                    theirs.iter().map(|change| change.path.to_string()).collect();
                run.note(format!("you edited these meanwhile; your edits are kept, but were neither reviewed nor checked: {}", list(&files)));
            }
            let fixes = &mut run.progress().review.fixes;
            fixes
                .iter_mut()
                .filter(|fix| fix.status == FixStatus::Checked)
                .for_each(|fix| fix.status = FixStatus::Applied);
        }
        Err(why) => {
            run.note(format!("the fixes were not applied: {why}. See them with `tribunal diff {0}`, and take them with `tribunal apply {0}`", run.id));
            let mut progress = run.progress();
            progress.evidence.findings.reopen_fixed();
            progress.review.stop_reason = progress
                .review
                .stop_reason
                .filter(|reason| *reason == StopReason::Error)
                .or(Some(StopReason::Incomplete));
        }
    }
    Ok(())
}

/// A confirmed finding that came with the fixes, in a file of theirs, and is graver than any that they mend.
fn made_worse(run: &Run) -> Option<String> {
    let progress = run.progress();
    let findings = progress.evidence.findings.all();
    let mended = findings
        .iter()
        .filter(|finding| finding.status == FindingStatus::Fixed)
        .map(|finding| finding.reported.severity)
        .min();
    let is_worse = |finding: &&Finding| {
        finding.blocks()
            && finding.confirmed
            && !finding.passes.contains(&1)
            && mended.is_none_or(|mended| finding.reported.severity < mended)
            && progress.files.iter().any(|file| file.path == finding.reported.file)
    };
    findings.iter().find(is_worse).map(|finding| finding.id.clone())
}

pub fn verdict(run: &Run, spec: &ReviewSpec, findings: &[Finding]) -> Verdict {
    let progress = run.progress();
    let (log, evidence) = (&progress.review, &progress.evidence);
    let failing = findings
        .iter()
        .filter(|finding| spec.fail_on.is_some_and(|least| finding.is_unresolved_at(least)));
    let failing: Vec<&str> = failing.map(|finding| finding.reported.title.as_str()).collect();
    let (outcome, reason) = match (&failing[..], log.stop_reason) {
        ([first, ..], _) => {
            (Outcome::Failed, format!("{} open: {first}", count(failing.len(), "blocking finding")))
        }
        (_, Some(StopReason::Error)) => (
            Outcome::Unverified,
            evidence.gaps.last().map(|gap| gap.reason.clone()).unwrap_or_default(),
        ),
        _ if log.capped => (
            Outcome::Unverified,
            format!(
                "more than {} changed; raise --max-files",
                count(spec.max_files as usize, "file")
            ),
        ),
        (_, Some(StopReason::Incomplete)) => {
            (Outcome::Unverified, "the fixes could not be applied".to_owned())
        }
        _ => (Outcome::Reviewed, String::new()),
    };
    Verdict { outcome, reason }
}
