//! From a run's kind to its workflow.

use tribunal_core::Context;
use tribunal_core::run::{Outcome, Workflow};
use tribunal_core::verdict::Verdict;

use super::{Engine, Session};
use crate::run::{Flow, Halt, Run};
use crate::workflows::draft::draft;
use crate::workflows::meeting::meet_alone;
use crate::workflows::planned::{build, plan_only};
use crate::workflows::planning::Planner;
use crate::workflows::review::review_alone;
use crate::workflows::tournament::texts::refine;
use crate::workflows::update::update;

impl Engine {
    /// Nothing means that there is work to deliver and judge.
    pub(super) async fn run_workflow(&self, run: &Run, session: &Session) -> Flow<Option<Verdict>> {
        match &run.spec.workflow {
            _ if let Some(spec) = &run.spec.forge => {
                self.run_errand(run, spec, session).await.map(Some)
            }
            Workflow::Errand | Workflow::Undecided { .. } => Ok(Some(Verdict {
                outcome: Outcome::Cancelled,
                reason: "no repository was chosen; name one with --repo".to_owned(),
            })),
            Workflow::Build => build(run, Planner::new(run), None).await.map(|()| None),
            Workflow::Act(plan) => {
                build(run, Planner::new(run), Some((**plan).clone())).await.map(|()| None)
            }
            Workflow::Update(rebase) => update(run, rebase).await.map(|()| None),
            Workflow::Recorded if run.stop.is_requested() => Err(Halt::Stopped),
            Workflow::Recorded => Ok(Some(Verdict {
                outcome: Outcome::Waiting,
                reason: super::recorded::AWAITS_ENTRIES.to_owned(),
            })),
            Workflow::Plan => plan_only(run).await.map(Some),
            Workflow::Review(spec) => review_alone(run, spec).await.map(Some),
            Workflow::Meet(spec) => meet_alone(run, spec).await.map(Some),
            Workflow::Refine(spec) => refine(run, spec).await.map(Some),
            Workflow::Draft(entry) => {
                let entry = serde_json::from_value(entry.clone()).could_not("read the run")?;
                draft(run, entry, &self.places).await.map(Some)
            }
        }
    }
}
