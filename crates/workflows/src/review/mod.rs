//! The one review stage: look, validate, fix, and look again, until there is a reason to stop.

mod anchor;
mod files;
mod fix;
mod instructions;
mod lock_files;
mod panel;
mod pass;
mod prompt;
mod record;
mod requirements;
mod result;
mod rulings;
pub mod standalone;
pub(crate) mod users_work;
mod validate;

use std::collections::HashMap;

use tribunal_core::candidate::Candidate;
use tribunal_core::examined::Examined;
use tribunal_core::finding::{Finding, Next, Proposal, Severity};
use tribunal_core::review::{FixStatus, StopReason};
use tribunal_core::text::one_line;
use tribunal_runtime::{Flow, Run};

pub use instructions::as_on_the_base;
pub use record::Review;

use crate::context::{BuildContext, Goal};
use crate::developer::{BuildStatus, Developer, Task};
use fix::Fixed;
use pass::Pass;

/// `review` is what has been reviewed so far. The candidate comes back with the fixes that passed the gates.
pub(crate) async fn review_and_fix(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    candidate: Candidate,
    review: Review,
) -> Flow<(Candidate, Review)> {
    let fixer = Some((context, developer));
    ReviewLoop { run: context.run, goal: &context.goal, fixer, candidate, review }.finish().await
}

/// The candidate comes back unchanged, but for what the reviewer allows of its tests.
pub async fn review_only(
    run: &Run,
    goal: &Goal,
    candidate: Candidate,
    review: Review,
) -> Flow<(Candidate, Review)> {
    ReviewLoop { run, goal, fixer: None, candidate, review }.finish().await
}

struct ReviewLoop<'a> {
    run: &'a Run,
    goal: &'a Goal,
    fixer: Option<(&'a BuildContext<'a>, &'a mut Developer)>,
    candidate: Candidate,
    review: Review,
}

impl ReviewLoop<'_> {
    async fn finish(mut self) -> Flow<(Candidate, Review)> {
        let reason = Box::pin(self.until_a_stop()).await?;
        let Self { run, candidate, mut review, .. } = self;
        review.log.stop_reason = Some(match reason {
            StopReason::Clean | StopReason::Reviewed if review.log.capped => StopReason::Incomplete,
            reason => reason,
        });
        requirements::note_disputes(run, &review);
        run.report(&candidate);
        run.report(&review);
        Ok((candidate, review))
    }

    async fn until_a_stop(&mut self) -> Flow<StopReason> {
        let (run, first) = (self.run, self.review.log.passes + 1);
        // A run pays only to fix what blocks it. Whoever asks for `--fix` wants it all.
        let least = if run.spec.review().is_some() { Severity::Low } else { Severity::High };
        // A fix after the last one would be delivered unseen.
        let (mut passes_allowed, mut has_fixed) = (run.limits.max_iterations, false);
        for pass in first.. {
            Box::pin(self.act_on_comments(pass)).await?;
            if let Some(reason) = self.take_pass(pass, least, has_fixed).await? {
                return Ok(reason);
            }
            let next = self.review.findings.next(pass, pass - first + 1 >= passes_allowed, least);
            // What the person has said meanwhile is part of the request, and gets a pass of its own.
            if self.review.hear(run.comments_at(&format!("review/{pass}/end"))?) {
                passes_allowed += 1;
                if self.fixer.is_none() || matches!(next, Next::Stop(_)) {
                    continue;
                }
            }
            if self.fixer.is_none() {
                let is_clean = self.review.findings.all().is_empty();
                return Ok(if is_clean { StopReason::Clean } else { StopReason::Reviewed });
            }
            let findings = match next {
                Next::Stop(reason) => return Ok(reason),
                Next::Fix(findings) => findings,
            };
            if let Some(reason) = Box::pin(self.fix(pass, findings, least)).await? {
                return Ok(reason);
            }
            has_fixed = true;
        }
        Ok(StopReason::PassBudget)
    }

    /// The reviewer alone could only find fault with work that ignores them.
    async fn act_on_comments(&mut self, pass: u32) -> Flow<()> {
        let (run, key) = (self.run, format!("review/{pass}"));
        if let Some((context, developer)) = &mut self.fixer
            && run.spec.review().is_none()
            && run.has_comments_for_the_developer(&key)?
        {
            let built =
                developer.build(context, &Task::comments(&key), self.candidate.clone()).await?;
            match built.status {
                BuildStatus::Ready => self.candidate = built.candidate,
                BuildStatus::Unchanged => {}
                _ => run.note(format!(
                    "the developer's work on your comment was left out, since it did not pass: {}",
                    one_line(&developer.last_words, 300)
                )),
            }
        }
        Ok(())
    }

    /// Gives a reason if there is no fix to review. A developer that only disputes, and is overruled, gets
    /// one more turn.
    async fn fix(
        &mut self,
        pass: u32,
        mut findings: Vec<Finding>,
        least: Severity,
    ) -> Flow<Option<StopReason>> {
        let (run, goal, review) = (self.run, self.goal, &mut self.review);
        for key in [format!("review/{pass}"), format!("review/{pass}/again")] {
            let Some((context, developer)) = &mut self.fixer else { break };
            let Fixed { candidate, record, stop, disputes } =
                fix::fix(context, developer, (pass, &key), &findings, self.candidate.clone())
                    .await?;
            if stop.is_none() {
                review.findings.mark_tried(&record.findings);
            }
            let only_disputes = record.findings.is_empty() && record.files.is_empty();
            review.log.fixes.extend((!only_disputes).then_some(record));
            self.candidate = candidate;

            let disputed =
                disputes.into_iter().filter_map(|(id, it)| review.findings.dispute(&id, it));
            let disputed =
                Vec::from_iter(disputed.map(|finding| Proposal { finding, repeats: None }));
            let at =
                Pass { run, goal, number: pass, subject: &self.candidate.revision, work: None };
            let (key, mut rulings) = (format!("{key}/disputes"), HashMap::new());
            run.report(&self.candidate);
            run.report(&*review);
            let is_ruled =
                validate::validate(&at, &key, &review.findings, &disputed, least, &mut rulings)
                    .await?;
            review.findings.settle_disputes(&rulings);
            match review.findings.next(pass, false, least) {
                _ if !is_ruled => return Ok(Some(StopReason::Error)),
                _ if !only_disputes => return Ok(stop),
                Next::Fix(upheld) => findings = upheld,
                Next::Stop(reason) => return Ok(Some(reason)),
            }
        }
        Ok(Some(StopReason::NothingActionable))
    }

    /// Gathers findings and has them validated. Gives a reason if the review cannot go on.
    async fn take_pass(
        &mut self,
        number: u32,
        least: Severity,
        has_fixed: bool,
    ) -> Flow<Option<StopReason>> {
        let (run, goal, review) = (self.run, self.goal, &mut self.review);
        run.report(&self.candidate);
        run.report(&*review);
        if let Some((context, _)) = self.fixer.as_ref().filter(|_| run.spec.review().is_none()) {
            self.candidate = context.examiner.probe(self.candidate.clone()).await?;
            run.report(&self.candidate);
        }
        review.hear(run.comments_at(&format!("review/{number}"))?);
        // The scope of `tribunal review` may leave out some of the files that a fix starts from.
        let work = self.candidate.revision.clone();
        let subject = run.spec.review().filter(|_| !has_fixed).map_or(&work, |it| &it.subject);
        let pass = Pass { run, goal, number, subject, work: Some(&self.candidate) };
        let Some(mut seen) = pass.take(review).await? else { return Ok(Some(StopReason::NoFiles)) };
        if let Some(examined) = self.candidate.examined_mut() {
            seen.items.iter().for_each(|item| item.enter(&seen.rulings, examined));
        }
        let earlier = run.spec.follow_up.iter().filter(|_| number == 1);
        seen.findings.extend(earlier.flat_map(|follow_up| follow_up.open_findings.clone()));
        let proposals = review.findings.propose(seen.findings);
        let (mut rulings, mut outcome) = (HashMap::new(), seen.outcome);
        let was_seen = matches!(outcome, Ok(true));
        if was_seen && self.fixer.is_some() {
            let pass = Pass { run, goal, number, subject: &work, work: None };
            let key = format!("review/{number}");
            outcome =
                validate::validate(&pass, &key, &review.findings, &proposals, least, &mut rulings)
                    .await;
        }
        // A fix to the user's own files gets no ruling but the reviewer's.
        let is_allowed =
            |it: &Examined| it.unallowed().iter().all(|item| !it.proof.violations.contains(item));
        let is_allowed =
            run.spec.review().is_none() || self.candidate.examined().is_none_or(is_allowed);
        // Also before a pause: what was found is not to be missing from the report.
        review.findings.record(number, proposals, &rulings, |it| {
            was_seen && is_allowed && seen.fixed.contains(&it.id)
        });
        review.findings.dismiss(&run.spec.dismissals);
        if was_seen && has_fixed && is_allowed {
            review.log.checked = Some(work);
            review.log.fixes.last_mut().into_iter().for_each(|fix| fix.status = FixStatus::Checked);
        }
        run.report(&self.candidate);
        run.report(&*review);
        let unchecked = (has_fixed && !is_allowed).then_some(StopReason::ChecksFailed);
        Ok((!outcome?).then_some(StopReason::Error).or(unchecked))
    }
}
