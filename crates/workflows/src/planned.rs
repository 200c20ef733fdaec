//! PLAN, ACT and AUTO: each milestone is planned, approved, built and reviewed, and goes back to
//! planning with the evidence if it fails.

use tribunal_core::candidate::Candidate;
use tribunal_core::plan::Plan;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::run::Effort;
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;
use tribunal_journal::keys::{MINUTES, PLAN};
use tribunal_runtime::{Flow, Run, Step};

use crate::after_review::conclude;
use crate::context::{BuildContext, Goal};
use crate::deliver::{Delivered, deliver};
use crate::developer::{BuildStatus, Built, Developer, Task};
use crate::meeting::minutes::commit_minutes;
use crate::planning::{Approval, PlanRequest, Planner};

use crate::review::{Review, review_and_fix};
use crate::tasks::whole_plan::{PlanBuilt, build_plan};
use crate::tournament::code::tournament_if_asked;

/// `tribunal plan`.
pub async fn plan_only(run: &Run) -> Flow<Verdict> {
    let mut planner = Planner::new(run, Goal::of(run));
    let plan = planner.plan(&PlanRequest::first(run), Approval::Never).await?;
    run.remember("request", &planner.request_for(0, &[]))?;
    run.remember(MINUTES, &planner.minutes)?;
    Ok(plan.map_or_else(|no_plan| no_plan.verdict(run), |_| Planner::verdict(run)))
}

pub(crate) async fn planned<'a>(
    run: &'a Run,
    planner: Planner<'a>,
    mut approved: Option<Plan>,
) -> Flow<Delivered> {
    let (mut candidate, mut review) = (Candidate::new(run.spec.start()), Review::default());
    run.report(&candidate);
    let context = BuildContext::prepare(run, planner.goal.clone()).await?;
    let mut team = Team { context, planner, developer: Developer::default(), rounds: 0 };

    for milestone in 0.. {
        let result;
        (candidate, review, result) =
            team.milestone(milestone, approved.take(), candidate, review).await?;
        let later = team.planner.milestones.iter().skip(milestone + 1);
        candidate.not_begun = later.map(|it| it.title.clone()).collect();
        run.report(&candidate);
        if !matches!(result, RoundResult::Passed) {
            break;
        }
        run.report(ProgressEvent::MilestonesDone(milestone + 1));
        if candidate.not_begun.is_empty() {
            (candidate, review) =
                conclude(&team.context, &mut team.developer, candidate, review).await?;
            break;
        }
    }
    let (candidate, review) =
        commit_minutes(&team.context, candidate, review, &team.planner.minutes).await?;
    deliver(run, candidate, review).await
}

/// The roles that remember from one plan to the next.
struct Team<'a> {
    /// With the goal of the present milestone.
    context: BuildContext<'a>,
    planner: Planner<'a>,
    developer: Developer,
    /// How many plans have been built; it names their steps.
    rounds: u32,
}

enum RoundResult {
    Passed,
    /// With the evidence for another plan.
    Failed(Vec<String>),
    /// Another plan would not help.
    Stopped,
}

impl Team<'_> {
    /// Plans and builds until it passes, or there is no point.
    async fn milestone(
        &mut self,
        milestone: usize,
        mut approved: Option<Plan>,
        mut candidate: Candidate,
        mut review: Review,
    ) -> Flow<(Candidate, Review, RoundResult)> {
        let (run, mut evidence) = (self.context.run, Vec::new());
        for iteration in 1..=run.limits.max_iterations {
            let request = PlanRequest { start: candidate.revision.clone(), milestone, evidence };
            let plan = match approved.take() {
                Some(plan) => run.remember(PLAN, &plan).map(|()| Ok(plan))?,
                None if milestone > 0 => self.planner.plan(&request, Approval::Always).await?,
                None => self.planner.plan(&request, Approval::UnlessSmall).await?,
            };
            let plan = match plan {
                Ok(plan) => plan,
                Err(no_plan) => {
                    let later =
                        (milestone > 0).then(|| format!("milestone {} has no plan", milestone + 1));
                    candidate.unfinished.extend(no_plan.reason().into_iter().chain(later));
                    break;
                }
            };
            // The person may have edited them.
            if self.planner.milestones.is_empty()
                || (self.rounds == 0 && !plan.milestones.is_empty())
            {
                self.planner.milestones = plan.milestones.clone();
            }
            run.report(ProgressEvent::Planned {
                iteration,
                milestones: self.planner.milestones.clone(),
            });
            self.context.goal = self.planner.goal_for(milestone);
            (candidate.blocked, candidate.unfinished) = (None, Vec::new());

            let result;
            (candidate, review, result) = self.round(&plan, candidate, review).await?;
            run.report(&candidate);
            evidence = match result {
                RoundResult::Passed => return Ok((candidate, review, result)),
                RoundResult::Failed(evidence) if run.spec.effort != Effort::Quick => evidence,
                RoundResult::Failed(_) | RoundResult::Stopped => break,
            };
            if run.spec.effort == Effort::Auto && iteration < run.limits.max_iterations {
                let was_quick = self.planner.goal.effort == Effort::Quick;
                self.planner.set_effort(if was_quick {
                    Effort::Standard
                } else {
                    Effort::Thorough
                });
            }
        }
        Ok((candidate, review, RoundResult::Stopped))
    }

    /// Builds one plan, and has the result reviewed.
    async fn round(
        &mut self,
        plan: &Plan,
        mut candidate: Candidate,
        mut review: Review,
    ) -> Flow<(Candidate, Review, RoundResult)> {
        let (run, goal) = (self.context.run, &self.context.goal);
        candidate.commit_the_rest(&run.spec.request);
        if self.rounds == 0 {
            candidate = candidate.at(&goal.first_candidate(run).revision);
        }
        let Built { candidate, status } =
            self.implement(plan, candidate, review.next_step()).await?;
        let failures = candidate.examined().into_iter().flat_map(|it| &it.proof.failures).take(5);
        let failures =
            failures.map(|it| format!("{}: {}", it.label(), excerpt(&it.test.message, 2000)));
        let result = match status {
            BuildStatus::Ready => None,
            BuildStatus::Faulty(faults) => {
                Some(RoundResult::Failed(faults.into_iter().chain(failures).collect()))
            }
            _ => Some(RoundResult::Stopped),
        };
        if let Some(result) = result {
            return Ok((candidate, review, result));
        }
        review.findings.mark_blocking_tried();
        let (candidate, review) =
            review_and_fix(&self.context, &mut self.developer, candidate, review).await?;
        let blocking = review.findings.blocking();
        let result = if review.has_passed() {
            RoundResult::Passed
        } else if review.has_broken_off() || blocking.iter().all(|it| !it.confirmed) {
            // Findings that are not confirmed wait for the person.
            RoundResult::Stopped
        } else {
            let words = blocking.iter().map(|it| {
                format!("{}, in {}: {}", it.reported.title, it.place(), it.reported.detail)
            });
            RoundResult::Failed(words.collect())
        };
        Ok((candidate, review, result))
    }

    async fn implement(&mut self, plan: &Plan, start: Candidate, review_step: Step) -> Flow<Built> {
        self.rounds += 1;
        let key = if self.rounds == 1 { String::new() } else { format!("round/{}/", self.rounds) };
        let (context, developer) = (&self.context, &mut self.developer);
        let is_last = context.goal.is_all_due;
        if let ([task], Effort::Quick, true) = (&plan.tasks[..], context.goal.effort, is_last) {
            let base = start.revision.clone();
            let instructions = format!("{}\n\n{}", plan.summary, task.instructions);
            let task = tribunal_core::plan::Task { instructions, ..task.clone() };
            let built = developer.build(context, &Task::planned(&key, &task), start).await?;
            return tournament_if_asked(context, developer, &key, &base, built).await;
        }
        let PlanBuilt { candidate, excuses, missed } =
            build_plan(context, &key, plan, start, review_step).await?;
        let status = if !missed.is_empty() {
            // Later plans need not name them again.
            self.planner.owed.extend(missed.clone());
            BuildStatus::Faulty(missed)
        } else if !candidate.unfinished.is_empty() {
            BuildStatus::GaveUp
        } else if is_last {
            return developer.finish(context, &key, candidate, &excuses).await;
        } else {
            // Gates that only the whole request can turn green must wait for it.
            BuildStatus::Ready
        };
        Ok(Built { candidate: context.goal.unless_untouched(context.run, candidate), status })
    }
}
