//! The one review workflow: look, validate, fix, and look again, until there is a reason to stop.

mod anchor;
mod files;
mod hand_over;
mod instructions;
mod mend;
mod panel;
mod pass;
mod prompt;
mod validate;

use std::collections::HashMap;

use tribunal_core::finding::{Next, Severity};
use tribunal_core::ids::Revision;
use tribunal_core::review::{FixStatus, StopReason};

pub use hand_over::{review_alone, save_fixes};

use super::build::Builder;
use crate::run::{Flow, Run};
use pass::Passes;

pub const REVIEWER: &str = "reviewer";

/// Reviews `subject`. With a builder, findings are fixed, starting from `work`.
pub async fn review(
    run: &Run,
    subject: &Revision,
    work: &Revision,
    builder: Option<&mut Builder<'_>>,
) -> Flow<StopReason> {
    let reason = match passes(run, subject, work, builder).await? {
        StopReason::Clean | StopReason::Reviewed if run.progress().review.capped => {
            StopReason::Incomplete
        }
        reason => reason,
    };
    run.progress().review.stop_reason = Some(reason);
    Ok(reason)
}

async fn passes(
    run: &Run,
    subject: &Revision,
    work: &Revision,
    mut builder: Option<&mut Builder<'_>>,
) -> Flow<StopReason> {
    // A run pays only to mend what blocks it. Whoever asks for `--fix` wants it all.
    let least = if run.spec.review().is_some() { Severity::Low } else { Severity::High };
    let (mut passes, mut subject, mut work) = (Passes::new(run), subject.clone(), work.clone());
    for pass in 1.. {
        if let Some(builder) = builder.as_ref().filter(|_| run.spec.review().is_none()) {
            builder.examiner.probe(&subject).await?;
        }
        let Some(seen) = passes.look(pass, &subject).await? else { return Ok(StopReason::NoFiles) };
        let proposals = run.progress().evidence.findings.propose(seen.findings);
        let (mut rulings, mut outcome) = (HashMap::new(), seen.outcome);
        let was_seen = matches!(outcome, Ok(true));
        if was_seen && builder.is_some() {
            outcome = validate::validate(run, pass, &proposals, least, &work, &mut rulings).await;
        }
        // Also before a pause: what was found is not to be missing from the report.
        run.progress().evidence.findings.record(pass, proposals, &rulings, was_seen);
        if was_seen && pass > 1 {
            let log = &mut run.progress().review;
            log.checked = Some(subject.clone());
            log.fixes.last_mut().into_iter().for_each(|fix| fix.status = FixStatus::Checked);
        }
        if !outcome? {
            return Ok(StopReason::Error);
        }
        let Some(builder) = builder.as_deref_mut() else {
            let is_clean = run.progress().evidence.findings.all().is_empty();
            return Ok(if is_clean { StopReason::Clean } else { StopReason::Reviewed });
        };
        // A fix after the last review would be delivered unseen.
        let next =
            run.progress().evidence.findings.next(pass, pass >= run.limits.max_iterations, least);
        let findings = match next {
            Next::Stop(reason) => return Ok(reason),
            Next::Fix(findings) => findings,
        };
        match mend::mend(run, builder, pass, &findings, &work).await? {
            Ok(fixed) => (subject, work) = (fixed.clone(), fixed),
            Err(reason) => return Ok(reason),
        }
    }
    Ok(StopReason::PassBudget)
}
