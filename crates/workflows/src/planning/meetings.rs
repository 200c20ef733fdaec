//! At `thorough`, plans come out of meetings.

use serde_json::Value;
use tribunal_catalog::route::{CHAIR, Router};
use tribunal_core::meeting::{Call, Kind, Meeting};
use tribunal_core::plan::Plan;
use tribunal_core::run::Effort;
use tribunal_journal::keys::PLAN;
use tribunal_runtime::Flow;

use super::{PlanRequest, Planner};
use crate::meeting::{MeetingRunner, note};

impl Planner<'_> {
    pub(super) fn holds_meetings(&self) -> bool {
        let (run, is_thorough) = (self.run, self.goal.effort == Effort::Thorough);
        let has_chair = run.spec.assignment(CHAIR).is_some();
        if is_thorough && !has_chair {
            run.note(format!("no meeting was held, since the {CHAIR} is disabled"));
        }
        is_thorough && has_chair
    }

    /// The first draft has clarified the request, and gives the kickoff something to disagree with.
    pub(super) async fn kick_off(
        &mut self,
        wanted: &PlanRequest,
        draft: Plan,
    ) -> Flow<Option<Plan>> {
        let meeting = self.meet(Kind::Kickoff, wanted, Some(&draft), Vec::new()).await?;
        let agreed = meeting.as_ref().and_then(Meeting::decided).map(|it| it.milestones.clone());
        self.milestones = agreed.filter(|it| !it.is_empty()).unwrap_or(draft.milestones.clone());
        self.plan_in_meeting(wanted, Some(&draft), Vec::new()).await
    }

    /// The action items are the plan. Where there are none, it is drafted from the minutes.
    pub(super) async fn plan_in_meeting(
        &mut self,
        wanted: &PlanRequest,
        draft: Option<&Plan>,
        comments: Vec<String>,
    ) -> Flow<Option<Plan>> {
        let kind = if wanted.evidence.is_empty() { Kind::Design } else { Kind::VerifyRetry };
        let meeting = self.meet(kind, wanted, draft, comments).await?;
        let plan = match meeting.as_ref().and_then(Meeting::decided).and_then(|it| it.plan()) {
            Some(plan) => {
                self.drafts += 1;
                Some(plan)
            }
            None => self.redraft(wanted, None).await?,
        };
        let Some(mut plan) = plan else { return Ok(None) };
        // The person approves the milestones with the first plan.
        if wanted.milestone == 0 && wanted.evidence.is_empty() && !self.milestones.is_empty() {
            plan.milestones = self.milestones.clone();
        }
        self.run.remember(PLAN, &plan)?;
        Ok(Some(plan))
    }

    /// Nothing if nobody could attend.
    async fn meet(
        &mut self,
        kind: Kind,
        wanted: &PlanRequest,
        draft: Option<&Plan>,
        comments: Vec<String>,
    ) -> Flow<Option<Meeting>> {
        let run = self.run;

        let files: Vec<String> = match kind {
            Kind::VerifyRetry => {
                run.repo.changed_names(&run.spec.base.tree, &wanted.start.tree).await?
            }
            _ => draft.iter().flat_map(|it| &it.tasks).flat_map(|it| it.files.clone()).collect(),
        };

        let milestone = self.milestones.get(wanted.milestone).filter(|_| self.milestones.len() > 1);
        let about =
            milestone.map_or(self.goal.request.clone(), |it| format!("{}: {}", it.title, it.goal));
        let attendees: Vec<String> = Router::new(&run.catalog, &about, &files)
            .attendees(kind)
            .iter()
            .map(|role| role.name().to_owned())
            .filter(|role| run.spec.assignment(role).is_some())
            .collect();
        if attendees.is_empty() {
            run.note(format!("no {} meeting was held, since its roles are disabled", kind.name()));
            return Ok(None);
        }
        let request = self.request_for(wanted.milestone, &[]);
        let topic = milestone.map_or(request.clone(), |it| format!("{}\n\n{request}", it.title));
        let background = (self.notes_and_minutes().into_iter())
            .chain(draft.map(|plan| note("draft plan", &plan.to_markdown())))
            .chain([note("failed checks", &wanted.evidence.join("\n\n"))]);
        let after = self.minutes.last().map(|minutes| minutes.meeting.clone());
        let call = Call { kind, topic, agenda: Vec::new(), attendees, after };
        let id = format!("{}-{}", run.id, self.minutes.len() + 1);
        let runner = MeetingRunner { run, start: &wanted.start, background: background.collect() };
        let meeting = runner.hold(id, call, comments).await?;
        for comment in meeting.comments() {
            self.decisions.extend((!self.decisions.contains(comment)).then(|| comment.clone()));
        }
        if !meeting.has_consensus() {
            run.note(format!("the {} meeting {} had no consensus", kind.name(), meeting.id));
        }
        self.minutes.push(meeting.minutes());
        Ok(Some(meeting))
    }

    pub(super) fn notes_and_minutes(&self) -> Vec<Value> {
        let last = self.minutes.last().map(|minutes| note("last meeting", &minutes.text));
        self.notes.iter().cloned().chain(last).collect()
    }
}
