//! `tribunal review`: the user's own change, with checked fixes brought into their files.

use tribunal_core::Result;
use tribunal_core::candidate::Candidate;
use tribunal_core::finding::{Finding, FindingStatus};
use tribunal_core::ids::Revision;
use tribunal_core::review::{ReviewLog, ReviewSpec, StopReason};
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, list};
use tribunal_core::verdict::Verdict;
use tribunal_runtime::{Flow, Remark, Run, Step};
use tribunal_steps::refs;

use super::{Review, review_and_fix, review_only};
use crate::context::{BuildContext, Goal};
use crate::developer::Developer;

/// With `--fix`, the review's `log.checked` is the tree with the fixes that can be kept.
pub async fn review_scope(run: &Run, spec: &ReviewSpec) -> Flow<Review> {
    for revision in [&spec.base, &spec.subject].into_iter().filter(|it| **it != run.spec.base) {
        run.pin(&revision.commit).await?;
    }
    let (goal, work, mut review) =
        (Goal::of(run), Candidate::new(&run.spec.base), Review::default());
    review.findings = spec.ledger.clone();
    run.report(&review);
    let (newest, review) = if spec.fix && spec.base.tree != spec.subject.tree {
        let context = BuildContext::prepare(run, goal).await?;
        review_and_fix(&context, &mut Developer::default(), work, review).await?
    } else {
        review_only(run, &goal, work, review).await?
    };
    save_fixes(run, newest, review.log.checked.as_ref()).await?;
    Ok(review)
}

pub async fn review_alone(run: &Run, spec: &ReviewSpec) -> Flow<Verdict> {
    let mut review = review_scope(run, spec).await?;
    if let Some(checked) = review.log.checked.clone() {
        review = apply(run, &checked, review).await?;
        run.report(&review);
    }
    let is_settled =
        |finding: &Finding| matches!(finding.status, FindingStatus::Fixed | FindingStatus::Stale);
    let any_settled = review.findings.all().iter().any(is_settled);
    if any_settled
        && ["staged", "committed", "last-commit", "last-n-commits"].contains(&spec.scope.as_str())
    {
        run.note(format!(
            "what is fixed or stale is so in your working files only: {} still hold it",
            spec.scope_in_words
        ));
    }
    Ok(verdict(run, spec, &review.log, review.findings.all()))
}

/// Keeps whatever the fixer made, and offers only what was `checked`.
pub async fn save_fixes(run: &Run, newest: Candidate, checked: Option<&Revision>) -> Result<()> {
    let offered = checked.unwrap_or(&run.spec.base);
    if newest.revision.tree != offered.tree {
        let saved = format!("{}/unchecked", refs::saved(&run.id));
        run.repo.set_ref(&saved, &newest.revision.commit).await?;
        run.note(format!(
            "the last fix was not checked to the end, so it is not applied; it is in {saved}"
        ));
    }
    if let Some(checked) = checked {
        run.repo.set_ref(&refs::delivered(&run.id), &checked.commit).await?;
    }
    run.report(&newest.at(offered));
    Ok(())
}

/// A merge into the files as they are now, so that no edit of the user's is overwritten.
async fn apply(run: &Run, checked: &Revision, mut review: Review) -> Flow<Review> {
    let worse = made_worse(review.findings.all(), &run.changed_files(checked).await?);
    let applying = async {
        if let Some(id) = worse {
            return Ok(Err(format!("their review found {id}, which is worse than what they fix")));
        }
        if run.repo.branch().await? != run.spec.base_branch {
            return Ok(Err("you have switched branches since the review began".to_owned()));
        }
        let applied = run.repo.apply_to_working_files(&run.spec.base, checked).await;
        Ok(applied.map(|applied| applied.tree).map_err(|error| error.message))
    };
    let remark = Remark::of(|_| "in your working files");
    match run.step(&Step::new("apply", "apply the fixes"), &checked.tree, applying, remark).await? {
        Ok(tree) => {
            let files = run.repo.changed_names(&checked.tree, &tree).await?;
            if !files.is_empty() {
                run.note(format!("you edited these meanwhile; your edits are kept, but were neither reviewed nor checked: {}", list(&files)));
            }
            run.note(format!("undo the fixes with `tribunal apply --undo {}`", run.id));
            review.mark_fixes_applied();
        }
        Err(why) => {
            run.note(format!("the fixes were not applied: {why}. See them with `tribunal diff {0}`, and take them with `tribunal apply {0}`", run.id));
            review.findings.reopen_fixed();
            if !review.has_broken_off() {
                review.log.stop_reason = Some(StopReason::Incomplete);
            }
        }
    }
    Ok(review)
}

/// A confirmed finding that came with the fixes, in a file of theirs, and is graver than any that they fix.
fn made_worse(findings: &[Finding], fixed_files: &[String]) -> Option<String> {
    let fixed = findings
        .iter()
        .filter(|finding| finding.status == FindingStatus::Fixed)
        .map(|finding| finding.reported.severity)
        .min();
    let is_worse = |finding: &&Finding| {
        finding.blocks()
            && finding.confirmed
            && !finding.passes.contains(&1)
            && fixed.is_none_or(|fixed| finding.reported.severity < fixed)
            && fixed_files.contains(&finding.reported.file)
    };
    findings.iter().find(is_worse).map(|finding| finding.id.clone())
}

pub fn verdict(run: &Run, spec: &ReviewSpec, log: &ReviewLog, findings: &[Finding]) -> Verdict {
    let failing = findings
        .iter()
        .filter(|finding| spec.fail_on.is_some_and(|least| finding.is_unresolved_at(least)));
    let failing: Vec<&str> = failing.map(|finding| finding.reported.title.as_str()).collect();
    let (outcome, reason) = match (&failing[..], log.stop_reason) {
        ([first, ..], _) => {
            (Outcome::Failed, format!("{} open: {first}", count(failing.len(), "blocking finding")))
        }
        (_, Some(StopReason::Error)) => {
            (Outcome::Unverified, run.gaps().pop().map(|gap| gap.reason).unwrap_or_default())
        }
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
