//! Planning. Every turn here can only read, so nothing is built before its plan stands.

mod approval;
mod meetings;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tribunal_catalog::entries::{ModeName, Serves};
use tribunal_catalog::route::Router;
use tribunal_core::ids::Revision;
use tribunal_core::meeting::Minutes;
use tribunal_core::plan::{Clarification, Milestone, Plan, Size, check_tasks};
use tribunal_core::progress::ProgressEvent;
use tribunal_core::question::Choice;
use tribunal_core::reply::{Critique, GateVerdict, Notes, PlanGate};
use tribunal_core::run::{Effort, Outcome};
use tribunal_core::text::{count, excerpt, name_of, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_journal::keys::PLAN;
use tribunal_runtime::{Flow, Remark, Run, Step, Turn};

use super::tournament::texts::best_plan;
use crate::context::{Goal, guidance, specialists};

const PLAN_GATE: &str = "critic_t";
const MOST_REVISIONS: usize = 2;
const MOST_REJECTIONS: usize = 10;

pub struct Planner<'a> {
    run: &'a Run,
    /// The whole request, and the effort that `auto` has come to.
    pub goal: Goal,
    /// How many plans have been drafted; it names their steps.
    drafts: u32,
    /// From exploration and research.
    notes: Vec<Value>,
    /// The person's answers.
    pub decisions: Vec<String>,
    /// Requirements that an earlier plan missed, and that a later one need not name.
    pub owed: Vec<String>,
    pub milestones: Vec<Milestone>,
    /// Of every meeting so far.
    pub minutes: Vec<Minutes>,
    has_clarified: bool,
}

/// What one plan is for.
#[derive(Clone)]
pub struct PlanRequest {
    pub start: Revision,
    pub milestone: usize,
    /// Why the last plan for it failed.
    pub evidence: Vec<String>,
}

impl PlanRequest {
    pub fn first(run: &Run) -> Self {
        Self { start: run.spec.start().clone(), milestone: 0, evidence: Vec::new() }
    }
}

#[derive(PartialEq)]
pub enum Approval {
    Never,
    UnlessSmall,
    Always,
}

pub enum NoPlan {
    /// The run's gaps say why.
    Gap,
    Rejected,
}

impl NoPlan {
    pub fn reason(&self) -> Option<String> {
        matches!(self, Self::Rejected).then(|| "the plan was rejected".to_owned())
    }

    pub fn verdict(&self, run: &Run) -> Verdict {
        let reason = self.reason().or(run.first_gap()).unwrap_or_default();
        Verdict::new(Outcome::Failed, reason)
    }
}

/// A draft, and what was said against it.
struct Objection {
    plan: String,
    reasons: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(run: &'a Run, goal: Goal) -> Self {
        Self {
            run,
            goal,
            drafts: 0,
            notes: Vec::new(),
            decisions: Vec::new(),
            owed: Vec::new(),
            milestones: Vec::new(),
            minutes: run.spec.debate.earlier_minutes.clone(),
            has_clarified: false,
        }
    }

    /// Of a run that ends with its plan.
    pub fn verdict(run: &Run) -> Verdict {
        match run.first_gap() {
            Some(reason) => Verdict::new(Outcome::Unverified, reason),
            None => Verdict::new(Outcome::Planned, ""),
        }
    }

    pub fn set_effort(&mut self, effort: Effort) {
        self.goal.effort = effort;
        self.run.report(ProgressEvent::Effort(effort));
    }

    pub fn goal_for(&self, milestone: usize) -> Goal {
        let is_all_due = milestone + 1 >= self.milestones.len();
        Goal { request: self.request_for(milestone, &[]), is_all_due, ..self.goal.clone() }
    }

    /// A small plan goes on as it is drafted, unless it must be approved.
    pub async fn plan(
        &mut self,
        wanted: &PlanRequest,
        approval: Approval,
    ) -> Flow<Result<Plan, NoPlan>> {
        match self.draft(wanted).await? {
            Some(plan) if self.goal.effort != Effort::Quick || approval == Approval::Always => {
                self.settle(wanted, plan, approval != Approval::Never).await
            }
            plan => Ok(plan.ok_or(NoPlan::Gap)),
        }
    }

    /// Nothing if there is a gap. At `auto`, the first draft sets the effort.
    async fn draft(&mut self, wanted: &PlanRequest) -> Flow<Option<Plan>> {
        self.study(&wanted.start).await?;
        if self.holds_meetings() && (wanted.milestone > 0 || !wanted.evidence.is_empty()) {
            return self.plan_in_meeting(wanted, None, Vec::new()).await;
        }
        let Some(plan) = self.redraft(wanted, None).await? else { return Ok(None) };
        if self.goal.effort == Effort::Auto {
            self.set_effort(match plan.size {
                Size::Small if plan.milestones.len() <= 1 => Effort::Quick,
                Size::Small | Size::Medium => Effort::Standard,
                Size::Large => Effort::Thorough,
            });
        }
        // Large work deserves a plan that was made after the exploration.
        let is_outdated = self.study(&wanted.start).await?;
        match (self.holds_meetings(), is_outdated) {
            (true, _) => self.kick_off(wanted, plan).await,
            (false, true) => self.redraft(wanted, None).await,
            (false, false) => Ok(Some(plan)),
        }
    }

    async fn redraft(
        &mut self,
        wanted: &PlanRequest,
        objection: Option<&Objection>,
    ) -> Flow<Option<Plan>> {
        let run = self.run;
        loop {
            let may_ask = !self.has_clarified;
            let Some(mut plan) = self.plan_turn(wanted, objection, may_ask).await? else {
                return Ok(None);
            };
            self.has_clarified = true;
            let questions = std::mem::take(&mut plan.questions);
            if questions.is_empty() || !may_ask {
                // Only the first plan lays out the milestones.
                plan.milestones.retain(|_| self.milestones.is_empty());
                run.remember(PLAN, &plan)?;
                return Ok(Some(plan));
            }
            self.clarify(&questions).await?;
        }
    }

    async fn plan_turn(
        &mut self,
        wanted: &PlanRequest,
        objection: Option<&Objection>,
        may_ask: bool,
    ) -> Flow<Option<Plan>> {
        let run = self.run;
        self.drafts += 1;
        let router = Router::new(&run.catalog, &run.spec.request, &[]);
        let roles = router
            .serving(Serves::Act)
            .map(|role| role.name())
            .filter(|name| run.spec.assignment(name).is_some());
        let input = json!({
            "request": self.goal.request,
            "subfolder": run.spec.subfolder,
            "may_ask": may_ask,
            "sizes": self.goal.effort == Effort::Auto,
            "roles": roles.collect::<Vec<_>>(),
            "notes": self.notes_and_minutes(),
            "decisions": self.decisions,
            "milestones": self.milestones,
            "milestone": wanted.milestone + 1,
            "evidence": wanted.evidence,
            "previous": objection.map(|objection| json!({"plan": objection.plan, "reasons": objection.reasons})),
        });
        let guidance = guidance(run, &run.checks(), "plan", &run.spec.request, &[]).await?;
        let key = format!("plan/{}", self.drafts);
        let title = if self.drafts == 1 { "plan".to_owned() } else { key.replace('/', " ") };
        let step = Step::new(&key, title).by(&run.spec.planner);
        let turn = Turn { step, kind: "plan", input, guidance, start: &wanted.start };
        let check = |plan: &Plan| {
            plan.check().and_then(|()| if may_ask { Ok(()) } else { check_tasks(&plan.tasks) })
        };
        let remark = |plan: &Plan| match plan.questions.len() {
            asked @ 1.. if may_ask => Remark::new(true, count(asked, "question")),
            _ => {
                Remark::new(true, format!("{}: {}", count(plan.tasks.len(), "task"), plan.summary))
            }
        };
        let reply = run.checked_turn(turn, check, remark).await?.reply;
        Ok(reply.map_err(|gap| run.gap(&key, gap)).ok())
    }

    async fn clarify(&mut self, questions: &[Clarification]) -> Flow<()> {
        let run = self.run;
        let answers = questions.iter().enumerate().map(async |(at, asked)| {
            let options: Vec<String> =
                asked.options.iter().map(|option| one_line(option, 200)).collect();
            let choice = Choice::new(excerpt(&asked.question, 2000), &options, &options[0]);
            let answer = run.ask(&format!("clarify/{}", at + 1), choice).await?;
            Flow::Ok(
                format!("{} {} {}", asked.question, answer.choice, answer.text.unwrap_or_default())
                    .trim()
                    .to_owned(),
            )
        });
        for decision in join_all(answers).await {
            self.decisions.push(decision?);
        }
        Ok(())
    }

    /// Once, at `thorough`. Whether it has brought anything new.
    async fn study(&mut self, start: &Revision) -> Flow<bool> {
        let run = self.run;
        if self.goal.effort != Effort::Thorough || !self.notes.is_empty() {
            return Ok(false);
        }
        let request = &self.goal.request;
        let studies = [("explore", "explorer"), ("research", "domain_expert")];
        let studies = studies.into_iter().filter(|(_, role)| run.spec.assignment(role).is_some());
        let turns = studies.map(async |(kind, role)| {
            let input = json!({"request": request});
            let turn = Turn::new(Step::new(kind, kind).by(role), kind, input, start);
            let notes = run.required_reply(turn, |it: &Notes| Remark::new(true, &it.notes)).await?;
            Ok(json!({"by": role, "text": notes.map(|it| excerpt(&it.notes, 12_000)).unwrap_or_default()}))
        });
        self.notes = run.side_by_side(turns).await.into_iter().collect::<Flow<_>>()?;
        Ok(!self.notes.is_empty())
    }

    /// Has a draft contested, checked and revised, and then approved if `needs_approval`.
    async fn settle(
        &mut self,
        wanted: &PlanRequest,
        mut plan: Plan,
        needs_approval: bool,
    ) -> Flow<Result<Plan, NoPlan>> {
        let (run, mut revisions) = (self.run, 0);
        if run.spec.debate.always_contest || self.goal.effort == Effort::Thorough {
            plan = self.contest(wanted, plan).await?;
        }
        for _ in 0..MOST_REJECTIONS + MOST_REVISIONS {
            let Some(gate) = self.check(wanted, &plan).await? else { return Ok(Err(NoPlan::Gap)) };
            let reasons = match gate.verdict {
                GateVerdict::NeedsRevision if revisions < MOST_REVISIONS => {
                    revisions += 1;
                    gate.reasons
                }
                GateVerdict::Approved if !needs_approval => return Ok(Ok(plan)),
                _ => match approval::ask(run, self.drafts, &plan, &gate).await? {
                    approval::Decision::Build(plan) => return Ok(Ok(plan)),
                    approval::Decision::Revise(feedback) if self.holds_meetings() => {
                        let revised =
                            self.plan_in_meeting(wanted, Some(&plan), vec![feedback]).await?;
                        let Some(revised) = revised else { return Ok(Err(NoPlan::Gap)) };
                        plan = revised;
                        continue;
                    }
                    approval::Decision::Revise(feedback) => {
                        self.decisions.push(feedback.clone());
                        vec![feedback]
                    }
                    approval::Decision::Stop => break,
                },
            };
            let objection = Objection { plan: plan.to_markdown(), reasons };
            let Some(revised) = self.redraft(wanted, Some(&objection)).await? else {
                return Ok(Err(NoPlan::Gap));
            };
            plan = revised;
        }
        Ok(Err(NoPlan::Rejected))
    }

    async fn contest(&self, wanted: &PlanRequest, plan: Plan) -> Flow<Plan> {
        let run = self.run;
        let (key, request) = (
            format!("plan/{}/tournament", self.drafts),
            self.request_for(wanted.milestone, &plan.milestones),
        );
        let task = [request]
            .iter()
            .chain(&wanted.evidence)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n\nStill wrong: ");
        let agreed = self.minutes.last().map(|minutes| {
            format!(
                "\n\nA plan must keep to what this meeting has decided:\n{}",
                excerpt(&minutes.text, 12_000)
            )
        });
        let best = best_plan(run, &key, task + agreed.as_deref().unwrap_or_default(), plan.clone())
            .await?;
        if let Some(minutes) = self.minutes.last().filter(|_| best != plan) {
            run.note(format!(
                "a tournament has changed the plan since meeting {}",
                minutes.meeting
            ));
        }
        run.remember(PLAN, &best)?;
        Ok(best)
    }

    /// The specialists work apart, and the gate weighs what they found.
    async fn check(&self, wanted: &PlanRequest, plan: &Plan) -> Flow<Option<PlanGate>> {
        let (run, key, text) = (self.run, format!("plan/{}", self.drafts), plan.to_markdown());
        let request = self.request_for(wanted.milestone, &plan.milestones);
        let turns = specialists(run, ModeName::Plan)?.into_iter().map(async |role| {
            let step = Step::new(format!("{key}/by/{role}"), "check the plan").by(role);
            let turn = Turn::new(
                step,
                "critique",
                json!({"request": request, "text": text}),
                &wanted.start,
            );
            let remark = |it: &Critique| Remark::new(true, count(it.problems.len(), "problem"));
            Flow::Ok((role, run.required_reply(turn, remark).await?))
        });
        let mut problems = Vec::new();
        for answer in run.side_by_side(turns).await {
            let (role, critique) = answer?;
            let found = critique.iter().flat_map(|it| &it.problems).take(20);
            problems.extend(found.map(|problem| format!("{role}: {}", excerpt(problem, 1000))));
        }
        if run.spec.assignment(PLAN_GATE).is_none() {
            run.note(format!("the plan passed no gate, since {PLAN_GATE} is disabled"));
            return Ok(Some(PlanGate { verdict: GateVerdict::Approved, reasons: problems }));
        }
        let input = json!({"request": request, "plan": plan, "text": text, "problems": problems});
        let step = Step::new(format!("{key}/gate"), "plan gate").by(PLAN_GATE);
        let remark = |gate: &PlanGate| {
            let words = format!("{} {}", name_of(&gate.verdict), gate.reasons.join("; "));
            Remark::new(gate.verdict == GateVerdict::Approved, words)
        };
        run.required_reply(Turn::new(step, "plan_gate", input, &wanted.start), remark).await
    }

    /// The request as it stands for one milestone. `proposed` serves until there are milestones.
    pub fn request_for(&self, milestone: usize, proposed: &[Milestone]) -> String {
        let mut text = self.goal.request.clone();
        if !self.decisions.is_empty() {
            text += &format!("\n\nThe user has since decided:\n- {}", self.decisions.join("\n- "));
        }
        self.owed.iter().for_each(|owed| text += &format!("\n\nAlso due. {owed}"));
        let milestones = if self.milestones.is_empty() { proposed } else { &self.milestones };
        if let Some([now, later @ ..]) =
            milestones.get(milestone..).filter(|_| milestones.len() > 1)
        {
            let later: Vec<&str> = later.iter().map(|later| later.title.as_str()).collect();
            text += &format!(
                "\n\nThis is milestone {} of {}, {}: {}",
                milestone + 1,
                milestones.len(),
                now.title,
                now.goal
            );
            text += &if later.is_empty() {
                "\nThe earlier ones are built, and now all of the request is due.".to_owned()
            } else {
                format!("\nThese come later, and are not due yet: {}.", later.join("; "))
            };
        }
        text
    }
}
