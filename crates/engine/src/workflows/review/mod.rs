//! The one review workflow: look, validate, fix, and look again, until there is a reason to stop.

mod anchor;
mod files;
mod hand_over;
mod instructions;
mod mend;
mod panel;
mod pass;
mod prompt;
mod requirements;
mod validate;

use std::collections::HashMap;

use tribunal_core::finding::{Next, Severity};
use tribunal_core::ids::Revision;
use tribunal_core::review::{FixStatus, StopReason};

pub use hand_over::{review_alone, review_and_fix, save_fixes, verdict};

pub use instructions::as_on_the_base;
pub use pass::BATCH_BYTES;

use super::build::Builder;
use crate::run::{Flow, Run, Step};
use pass::Passes;

pub const REVIEWER: &str = "reviewer";

/// The reviews of one run. A later one reads only what has changed since the one before.
pub struct Reviews<'a> {
    run: &'a Run,
    passes: Passes<'a>,
}

impl<'a> Reviews<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, passes: Passes::new(run) }
    }

    pub fn next_step(&self) -> Step {
        pass::step(self.run.progress().review.passes + 1, REVIEWER, 0, 1)
    }

    /// Reviews `subject`. With a builder, findings are fixed, starting from `work`.
    pub async fn review(
        &mut self,
        subject: &Revision,
        work: &Revision,
        builder: Option<&mut Builder<'_>>,
    ) -> Flow<StopReason> {
        let run = self.run;
        let reason = match until_a_stop(run, &mut self.passes, subject, work, builder).await? {
            StopReason::Clean | StopReason::Reviewed if run.progress().review.capped => {
                StopReason::Incomplete
            }
            reason => reason,
        };
        requirements::note_disputes(run);
        run.progress().review.stop_reason = Some(reason);
        Ok(reason)
    }
}

async fn until_a_stop(
    run: &Run,
    passes: &mut Passes<'_>,
    subject: &Revision,
    work: &Revision,
    mut builder: Option<&mut Builder<'_>>,
) -> Flow<StopReason> {
    // A run pays only to mend what blocks it. Whoever asks for `--fix` wants it all.
    let least = if run.spec.review().is_some() { Severity::Low } else { Severity::High };
    let (mut subject, mut work, first) =
        (subject.clone(), work.clone(), run.progress().review.passes + 1);
    // A fix after the last one would be delivered unseen.
    let (mut passes_allowed, mut has_fixed) = (run.limits.max_iterations, false);
    for pass in first.. {
        if let Some(builder) = builder.as_ref().filter(|_| run.spec.review().is_none()) {
            builder.examiner.probe(&subject).await?;
        }
        passes.hear(run.comments_at(&format!("review/{pass}"))?);
        let Some(mut seen) = passes.look(pass, &subject).await? else {
            return Ok(StopReason::NoFiles);
        };
        let earlier = run.spec.sequel.iter().filter(|_| pass == 1);
        seen.findings.extend(earlier.flat_map(|sequel| sequel.open_findings.clone()));
        let proposals = run.progress().evidence.findings.propose(seen.findings);
        let (mut rulings, mut outcome) = (HashMap::new(), seen.outcome);
        let was_seen = matches!(outcome, Ok(true));
        if was_seen && builder.is_some() {
            outcome = validate::validate(run, pass, &proposals, least, &work, &mut rulings).await;
        }
        // Also before a pause: what was found is not to be missing from the report.
        run.progress().evidence.findings.record(pass, proposals, &rulings, was_seen);
        run.progress().evidence.findings.dismiss(&run.spec.dismissals);
        if was_seen && has_fixed {
            let log = &mut run.progress().review;
            log.checked = Some(subject.clone());
            log.fixes.last_mut().into_iter().for_each(|fix| fix.status = FixStatus::Checked);
        }
        if !outcome? {
            return Ok(StopReason::Error);
        }
        let (next, comments) = (
            run.progress().evidence.findings.next(pass, pass - first + 1 >= passes_allowed, least),
            run.comments_at(&format!("review/{pass}/end"))?,
        );
        // What the person has said meanwhile is part of the request, and gets a pass of its own.
        if passes.hear(comments) {
            passes_allowed += 1;
            if builder.is_none() || matches!(next, Next::Stop(_)) {
                continue;
            }
        }
        let Some(builder) = builder.as_deref_mut() else {
            let is_clean = run.progress().evidence.findings.all().is_empty();
            return Ok(if is_clean { StopReason::Clean } else { StopReason::Reviewed });
        };
        let findings = match next {
            Next::Stop(reason) => return Ok(reason),
            Next::Fix(findings) => findings,
        };
        match mend::mend(run, builder, pass, &findings, &work).await? {
            Ok(fixed) => (subject, work, has_fixed) = (fixed.clone(), fixed, true),
            Err(reason) => return Ok(reason),
        }
    }
    Ok(StopReason::PassBudget)
}
