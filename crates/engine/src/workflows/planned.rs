//! PLAN, ACT and AUTO: each milestone is planned, approved, built and evaluated, and goes back to
//! planning with the evidence if it fails.

use tribunal_core::plan::{self, Plan};
use tribunal_core::reply::Work;
use tribunal_core::review::StopReason;
use tribunal_core::run::{Effort, Outcome};
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;

use super::build::{Builder, Built, Task};
use super::conclude::conclude;
use super::examine::Examiner;
use super::meeting::filing;
use super::planning::{Aim, Approval, PLAN, Planner};
use super::quick::quick;
use super::review::Reviews;
use super::tasks::{Site, Tip};
use super::tournament::code::contested;
use super::{document, drift};
use crate::run::{Flow, Run};

/// Where the journal keeps the minutes that go with a plan.
pub const MINUTES: &str = "minutes";

/// `tribunal plan`.
pub async fn plan_only(run: &Run) -> Flow<Verdict> {
    let mut planner = Planner::new(run);
    let plan = planner.plan(&Aim::first(run), Approval::Never).await?;
    run.remember("request", &planner.request_for(0, &[]))?;
    run.remember(MINUTES, &planner.minutes)?;
    let evidence = &run.progress().evidence;
    let outcome = match plan {
        None => Outcome::Failed,
        Some(_) if evidence.gaps.is_empty() => Outcome::Planned,
        Some(_) => Outcome::Unverified,
    };
    Ok(Verdict { outcome, reason: evidence.first_obstacle() })
}

enum Ending {
    Passed,
    /// With the evidence for another plan.
    Failed(Vec<String>),
    /// Another plan would not help.
    Stopped,
}

struct Cycle<'a> {
    run: &'a Run,
    examiner: &'a Examiner<'a>,
    planner: Planner<'a>,
    builder: Builder<'a>,
    reviews: Reviews<'a>,
    tip: Tip,
    /// How many plans have been built; it names their steps.
    built: u32,
}

/// `given` is a plan that has its approval.
pub async fn build<'a>(run: &'a Run, planner: Planner<'a>, mut given: Option<Plan>) -> Flow<()> {
    run.progress().head = run.spec.earlier_work.clone();
    if given.is_none() && run.spec.effort == Effort::Quick {
        return quick(run).await;
    }
    let examiner = &Examiner::prepare(run).await?;
    let tip = Tip { revision: run.spec.start().clone(), gates: None };
    let mut cycle = Cycle {
        run,
        examiner,
        planner,
        builder: Builder::new(run, examiner),
        reviews: Reviews::new(run),
        tip,
        built: 0,
    };
    let mut milestone = 0;
    while milestone < cycle.planner.milestones.len().max(1) {
        if !cycle.milestone(milestone, given.take()).await? {
            cycle.not_begun_from(milestone + 1);
            return filing::land(run, examiner, &cycle.planner.minutes).await;
        }
        milestone += 1;
        run.progress().milestones_done = milestone;
        // From here until its end, the next milestone is missing from the branch.
        cycle.not_begun_from(milestone);
    }
    conclude(run, examiner).await?;
    filing::land(run, examiner, &cycle.planner.minutes).await
}

impl Cycle<'_> {
    async fn milestone(&mut self, milestone: usize, mut given: Option<Plan>) -> Flow<bool> {
        let (run, mut evidence) = (self.run, Vec::new());
        for iteration in 1..=run.limits.max_iterations {
            let aim = Aim { start: self.tip.revision.clone(), milestone, evidence };
            let plan = match given.take() {
                Some(plan) => run.remember(PLAN, &plan).map(|()| Some(plan))?,
                None if milestone > 0 => self.planner.plan(&aim, Approval::Always).await?,
                None => self.planner.plan(&aim, Approval::UnlessSmall).await?,
            };
            let Some(plan) = plan else {
                run.progress().evidence.unfinished.extend(
                    (milestone > 0).then(|| format!("milestone {} has no plan", milestone + 1)),
                );
                return Ok(false);
            };
            // The person may have edited them.
            if self.planner.milestones.is_empty()
                || (self.built == 0 && !plan.milestones.is_empty())
            {
                self.planner.milestones = plan.milestones.clone();
            }
            let is_last = milestone + 1 >= self.planner.milestones.len();
            run.aim_at(self.planner.request_for(milestone, &[]), is_last);
            {
                let mut progress = run.progress();
                (progress.iterations, progress.evidence.blocked) = (iteration, None);
                progress.evidence.unfinished.clear();
                progress.milestones = self.planner.milestones.clone();
            }
            let ending = self.act_and_evaluate(plan, is_last).await;
            let head = run.progress().head.clone().unwrap_or(run.spec.start().clone());
            if head.tree != self.tip.revision.tree {
                self.tip = Tip { revision: head, gates: None };
            }
            evidence = match ending? {
                Ending::Passed => return Ok(true),
                Ending::Stopped => return Ok(false),
                Ending::Failed(evidence) => evidence,
            };
            match (run.spec.effort, run.effort()) {
                (Effort::Quick, _) => break,
                _ if iteration == run.limits.max_iterations => {}
                (Effort::Auto, Effort::Quick) => run.progress().effort = Some(Effort::Standard),
                (Effort::Auto, _) => run.progress().effort = Some(Effort::Thorough),
                _ => {}
            }
        }
        Ok(false)
    }

    async fn act_and_evaluate(&mut self, plan: Plan, is_last: bool) -> Flow<Ending> {
        let (run, start) = (self.run, self.tip.revision.clone());
        run.land_follow_up(&start.tree);
        self.built += 1;
        let key = if self.built == 1 { String::new() } else { format!("round/{}/", self.built) };
        let built = match &plan.tasks[..] {
            [task] if run.effort() == Effort::Quick && is_last => {
                let built = self.builder.build(&Task::planned(&key, task), &start).await?;
                contested(&mut self.builder, &key, &start, built).await?
            }
            _ => match self.build_tasks(&key, &plan).await? {
                Err(ending) => return Ok(ending),
                // Gates that only the whole request can turn green must wait for it.
                Ok(_) if !is_last => Built::Ready(self.tip.revision.clone()),
                Ok(excuses) => self.builder.finish(&key, &self.tip.revision, &excuses).await?,
            },
        };
        let change = match built {
            Built::Ready(change) => change,
            Built::Faulty(faults) => return Ok(Ending::Failed(self.evidence(faults))),
            Built::Unchanged | Built::Undone | Built::GaveUp | Built::NoReply => {
                return Ok(Ending::Stopped);
            }
        };
        run.progress().evidence.findings.mark_blocking_tried();
        let reason = self.reviews.review(&change, &change, Some(&mut self.builder)).await?;
        let blocking: Vec<_> =
            run.progress().evidence.findings.blocking().into_iter().cloned().collect();
        Ok(match blocking[..] {
            _ if reason == StopReason::Error => Ending::Stopped,
            [] => Ending::Passed,
            // The others wait for the person.
            _ if blocking.iter().all(|finding| !finding.confirmed) => Ending::Stopped,
            _ => Ending::Failed(
                blocking
                    .iter()
                    .map(|finding| {
                        format!(
                            "{}, in {}: {}",
                            finding.reported.title,
                            finding.place(),
                            finding.reported.detail
                        )
                    })
                    .collect(),
            ),
        })
    }

    fn not_begun_from(&self, first: usize) {
        let later = self.planner.milestones.iter().skip(first);
        self.run.progress().evidence.not_begun = later.map(|it| it.title.clone()).collect();
    }

    /// Requirements that two drift checks have found missing go into the next plan.
    fn still_missed(&mut self, tasks: Vec<plan::Task>) -> Ending {
        let missed = |task: &plan::Task| format!("a requirement is missed: {}", task.title);
        self.run.progress().evidence.unfinished = tasks.iter().map(missed).collect();
        let owed: Vec<String> = tasks.into_iter().map(|task| task.instructions).collect();
        self.planner.owed.extend(owed.clone());
        Ending::Failed(owed)
    }

    fn evidence(&self, mut faults: Vec<String>) -> Vec<String> {
        let progress = self.run.progress();
        let failures =
            progress.evidence.examined.iter().flat_map(|examined| &examined.proof.failures).take(5);
        faults.extend(failures.map(|failure| {
            format!("{}: {}", failure.label(), excerpt(&failure.test.message, 2000))
        }));
        faults
    }

    /// The tasks, then those that the drift check adds, then the docs.
    async fn build_tasks(&mut self, key: &str, plan: &Plan) -> Flow<Result<Work, Ending>> {
        let (run, start) = (self.run, self.tip.revision.clone());
        let site = |name: &str| Site {
            run,
            examiner: self.examiner,
            key: format!("{key}{name}"),
            approach: excerpt(&plan.summary, 4000),
        };
        let (checks_drift, mut excuses) = (run.effort() != Effort::Quick, Work::default());
        let drift_step = drift::step(run, &format!("{key}drift/1")).filter(|_| checks_drift);
        let docs_step = document::step(run, key);
        let mut outline = site("task").steps(&plan.tasks);
        outline.extend(
            drift_step.into_iter().chain(docs_step.clone()).chain([self.reviews.next_step()]),
        );
        run.announce(&outline)?;

        let mut tasks = plan.tasks.clone();
        for (round, name) in [(1, "task"), (2, "drift/task")] {
            let built = site(name).build(tasks, self.tip.clone()).await?;
            self.tip = built.tip;
            excuses = Work {
                why_no_test: excuses.why_no_test.or(built.excuses.why_no_test),
                why_fewer_tests: excuses.why_fewer_tests.or(built.excuses.why_fewer_tests),
                ..Work::default()
            };
            run.progress().summary = excerpt(&plan.summary, 4000);
            if !built.unfinished.is_empty() {
                run.progress().evidence.unfinished = built.unfinished;

                // The user should know the state of what was kept.
                if self.tip.revision.tree != run.spec.base.tree {
                    self.examiner.examine(&self.tip.revision).await?;
                }
                return Ok(Err(Ending::Stopped));
            }
            tasks = if checks_drift {
                drift::missed(run, &format!("{key}drift/{round}"), plan, &start, &self.tip.revision)
                    .await?
            } else {
                Vec::new()
            };
            if tasks.is_empty() {
                break;
            }
        }
        if !tasks.is_empty() {
            return Ok(Err(self.still_missed(tasks)));
        }
        if let Some(step) = docs_step {
            let revision =
                document::update(run, self.examiner, step, &start, &self.tip.revision).await?;
            if revision.tree != self.tip.revision.tree {
                self.tip = Tip { revision, gates: None };
            }
        }

        Ok(Ok(excuses))
    }
}
