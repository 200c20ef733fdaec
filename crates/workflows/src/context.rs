//! What a stage is given besides the work itself.

use serde_json::{Value, json};
use tribunal_catalog::entries::ModeName;
use tribunal_core::Result;
use tribunal_core::examined::Examined;
use tribunal_core::gate::GateRun;
use tribunal_core::ids::Revision;
use tribunal_core::run::Effort;
use tribunal_core::text::one_line;
use tribunal_runtime::{Flow, Run};
use tribunal_verify::Examiner;

use crate::feedback::RetryFeedback;

/// What is to be achieved, and how hard to try.
#[derive(Clone)]
pub struct Goal {
    /// As turns are to take it, with its context. Empty in a review that was given none.
    pub request: String,
    /// False in a milestone that others follow.
    pub is_all_due: bool,
    pub effort: Effort,
}

impl Goal {
    pub fn of(run: &Run) -> Self {
        Self::with_context(run, "")
    }

    /// `learnt` is what an earlier stage has found out.
    pub fn with_context(run: &Run, learnt: &str) -> Self {
        let (spec, mut context) = (&run.spec, run.spec.context.clone());
        // Or a follow-up that only tidies would need a test.
        if let Some((earlier, true)) = spec.followed_work() {
            context += &format!(
                "\n\nThe work up to commit {} is verified. In a review, `change` is `preserving` if the follow-up keeps that commit's behaviour.",
                earlier.commit
            );
        }
        context += &format!("\n\n{learnt}");
        let request = spec.stated_request().map(|it| format!("{it}\n\n{}", context.trim()));
        let request = request.unwrap_or_default().trim_end().to_owned();
        Self { request, is_all_due: true, effort: spec.effort }
    }
}

/// For the stages that change code.
#[derive(Clone)]
pub struct BuildContext<'a> {
    pub run: &'a Run,
    pub examiner: Examiner<'a>,
    pub goal: Goal,
}

impl<'a> BuildContext<'a> {
    /// Finds the recipe, or refuses the run before it has paid for anything.
    pub async fn prepare(run: &'a Run, goal: Goal) -> Flow<Self> {
        Ok(Self { run, examiner: Box::pin(Examiner::prepare(run)).await?, goal })
    }

    pub async fn examine(&self, revision: &Revision) -> Flow<Examined> {
        Box::pin(self.examiner.examine(revision)).await
    }

    pub async fn baseline(&self) -> Flow<GateRun> {
        self.examiner.baseline(&self.run.stop).await
    }

    /// What every writing turn is told.
    pub fn turn_input(&self, attempt: u32, feedback: &[RetryFeedback]) -> Value {
        let (spec, gates) = (&self.run.spec, self.examiner.checks().gates.iter());
        let subjects = spec.recent_subjects.iter().take(3);
        json!({
            "request": self.goal.request,
            "attempt": attempt,
            "subfolder": spec.subfolder,
            "gates": Vec::from_iter(gates.map(|gate| json!({"command": gate.command, "dir": gate.dir}))),
            "recent_subjects": Vec::from_iter(subjects.map(|subject| one_line(subject, 100))),
            "retry_feedback": feedback,
            "approach": "",
        })
    }
}

/// Those of a mode that the run may call.
pub fn specialists(run: &Run, mode: ModeName) -> Result<Vec<&str>> {
    let roles =
        run.catalog.mode(mode)?.specialists.iter().filter_map(|it| run.catalog.roles.find(it));
    Ok(roles.map(|role| role.name()).filter(|role| run.spec.assignment(role).is_some()).collect())
}
