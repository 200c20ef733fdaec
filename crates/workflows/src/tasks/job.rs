//! One task on its way: attempts, until it is ready to merge or has run out of them.

use serde_json::{Value, json};
use tribunal_core::TreeId;
use tribunal_core::commit_message::Message;
use tribunal_core::ids::Revision;
use tribunal_core::plan::Task;
use tribunal_core::reply::{WorkReply, WorkStatus};
use tribunal_core::run::{Effort, LeftOut};
use tribunal_core::text::{list, one_line};
use tribunal_core::turn::RoleAssignment;
use tribunal_git::RepoPath;
use tribunal_runtime::{Flow, Run, Step, Turn};

use super::context::TaskContext;
use super::escalation::{self, Escalation, EscalationLevel};
use super::inspection;
use crate::TEST_ENGINEER;
use crate::developer::take_work;
use crate::feedback::RetryFeedback;
use crate::tournament::code::{CodeTournament, best_change};

/// A conflict is no fault of the task's, so it gets this many turns beside its tries.
const RESOLVER_TURNS: u32 = 2;

pub struct TaskJob {
    /// Its place in the schedule.
    pub at: usize,
    pub step: Step,
    pub task: Task,
    /// The merged work that it builds on.
    pub base: Revision,
    pub current: Revision,
    pub work: WorkReply,
    pub message: Message,
    pub left_out: Vec<LeftOut>,
    pub attempts: u32,
    pub tries_left: u32,
    pub level: EscalationLevel,
    pub may_split: bool,
    /// What the next attempt is told.
    pub feedback: Vec<RetryFeedback>,
    /// One line for each failure so far.
    pub history: Vec<String>,
    conflicts: Vec<RepoPath>,
    resolver_turns: u32,
    /// The trees before and after the test engineer.
    with_tests: Option<(TreeId, TreeId)>,
    /// The test engineer's own words.
    about_its_tests: Option<String>,
    /// Trees that have failed, and would again.
    seen: Vec<TreeId>,
    was_contested: bool,
}

pub enum TaskResult {
    Ready,
    Split(Vec<Task>),
    /// Only the person can help.
    Stuck,
}

/// A job that the queue has sent back.
pub struct Returned {
    pub base: Revision,
    /// Its work on top of `base`.
    pub merged: Revision,
    pub conflicts: Vec<RepoPath>,
    pub feedback: Vec<RetryFeedback>,
}

impl TaskJob {
    pub fn new(
        run: &Run,
        at: usize,
        step: Step,
        task: Task,
        start: Revision,
        may_split: bool,
    ) -> Self {
        Self {
            at,
            step,
            task,
            base: start.clone(),
            current: start,
            work: WorkReply::default(),
            message: Message::default(),
            left_out: Vec::new(),
            attempts: 0,
            tries_left: run.limits.retries.saturating_add(1),
            level: EscalationLevel::Retries,
            may_split,
            feedback: Vec::new(),
            history: Vec::new(),
            conflicts: Vec::new(),
            resolver_turns: 0,
            with_tests: None,
            about_its_tests: None,
            seen: Vec::new(),
            was_contested: false,
        }
    }

    /// Names one offer to the merge queue.
    pub fn offer_name(&self) -> String {
        format!("{}@{}", self.step.key, self.attempts)
    }

    pub fn last_failure(&self) -> String {
        self.history.last().map(|failure| one_line(failure, 300)).unwrap_or_default()
    }

    pub fn fail(&mut self, feedback: Vec<RetryFeedback>) {
        self.history
            .push(feedback.iter().map(RetryFeedback::in_brief).collect::<Vec<_>>().join("; "));
        self.feedback = feedback;
    }

    pub fn take_back(&mut self, returned: Returned) {
        if !returned.conflicts.is_empty() && self.resolver_turns < RESOLVER_TURNS {
            self.resolver_turns += 1;
            self.tries_left += 1;
        }
        // Keeping one side of a conflict as it is can be the right resolution.
        self.seen.extend(returned.conflicts.is_empty().then(|| returned.merged.tree.clone()));
        (self.base, self.current, self.conflicts) =
            (returned.base, returned.merged, returned.conflicts);
        self.fail(returned.feedback);
    }

    pub async fn advance(&mut self, context: &TaskContext<'_>) -> Flow<TaskResult> {
        let is_thorough = context.build.goal.effort == Effort::Thorough;
        if is_thorough && self.attempts == 0 && self.step.role.as_deref() != Some(TEST_ENGINEER) {
            self.have_tests_written(context).await?;
        }
        loop {
            if self.tries_left == 0 {
                match escalation::escalate(context, self).await? {
                    Escalation::Again => {}
                    Escalation::Challenged if self.passes_inspection(context).await? => {
                        return Ok(TaskResult::Ready);
                    }
                    Escalation::Challenged => continue,
                    Escalation::Split(parts) => return Ok(TaskResult::Split(parts)),
                    Escalation::Unneeded => return Ok(TaskResult::Ready),
                    Escalation::AskPerson => return Ok(TaskResult::Stuck),
                }
            }
            (self.attempts, self.tries_left) = (self.attempts + 1, self.tries_left - 1);
            let before = self.current.tree.clone();
            let gave_up = match self.implement(context).await? {
                Err(gap) => Some(gap),
                Ok(work) if work.status == WorkStatus::Blocked => {
                    Some(format!("the agent is blocked: {}", work.summary))
                }
                Ok(work) => {
                    if self.current.tree != before {
                        self.message.update(&work);
                    }
                    self.work = work;
                    None
                }
            };
            let tree = self.current.tree.clone();
            let marked = context.build.run.repo.with_markers(&tree, &self.conflicts).await;
            let is_stuck = self.seen.contains(&tree)
                || if self.conflicts.is_empty() {
                    tree == self.base.tree
                } else {
                    tree == before && !marked.is_empty()
                };
            if gave_up.is_none()
                && tree == before
                && marked.is_empty()
                && !self.conflicts.is_empty()
            {
                context.build.run.note(format!(
                    "task {} conflicted in {}, and left the one side that git had kept",
                    self.task.id,
                    list(&self.conflicts)
                ));
            }
            if let Some(why) =
                gave_up.or(is_stuck.then(|| "the attempt changed nothing".to_owned()))
            {
                // What failed before still stands, and comes first.
                let earlier = std::mem::take(&mut self.feedback)
                    .into_iter()
                    .filter(RetryFeedback::has_output);
                self.fail(earlier.chain([RetryFeedback::new(why)]).collect());
                self.tries_left = 0;
                continue;
            }
            if !marked.is_empty() {
                self.seen.push(tree);
                self.fail(vec![RetryFeedback::new(format!(
                    "Conflict markers are left in {}.",
                    list(&marked)
                ))]);
                continue;
            }
            self.conflicts.clear();
            let is_due = is_thorough || context.build.run.spec.debate.always_contest;
            if is_due && !std::mem::replace(&mut self.was_contested, true) {
                let gap = self.contest(context, "tournament").await?;
                gap.into_iter().for_each(|gap| context.build.run.gap(&self.step.key, gap));
            }
            if self.passes_inspection(context).await? {
                return Ok(TaskResult::Ready);
            }
        }
    }

    /// Only thorough work is inspected.
    async fn passes_inspection(&mut self, context: &TaskContext<'_>) -> Flow<bool> {
        if context.build.goal.effort != Effort::Thorough {
            return Ok(true);
        }
        let objections = match self.tests_taken_out(context.build.run).await? {
            Some(feedback) => vec![feedback],
            None => inspection::inspect(context, self).await?,
        };
        if objections.is_empty() {
            return Ok(true);
        }
        self.seen.push(self.current.tree.clone());
        self.fail(objections);
        Ok(false)
    }

    /// Takes the winner of a tournament as its work, and gives the tournament's gap.
    pub async fn contest(&mut self, context: &TaskContext<'_>, name: &str) -> Flow<Option<String>> {
        // No gate need notice a conflict's markers.
        if !self.conflicts.is_empty() {
            return Ok(None);
        }
        let (run, mut protected) = (context.build.run, Vec::new());
        if let Some((before, with_tests)) = &self.with_tests {
            protected.extend(
                run.repo
                    .changed_paths(before, with_tests)
                    .await?
                    .into_iter()
                    .map(|change| change.path),
            );
        }
        let setup = CodeTournament {
            context: context.build,
            key: format!("{}/{name}", self.step.key),
            task: Some(&self.task),
            approach: context.approach,
            role: self.step.role.as_deref().unwrap_or_default(),
            base: &self.base,
            has_excuse: self.work.why_fewer_tests.is_some(),
            protected,
        };
        let won = best_change(setup, &self.current).await?;
        if won.is_new {
            self.message.body = won.summary;
            // Its offer to the queue is a new one.
            (self.current, self.attempts) = (won.revision, self.attempts + 1);
        }
        Ok(won.gap)
    }

    async fn implement(&mut self, context: &TaskContext<'_>) -> Flow<Result<WorkReply, String>> {
        let title = if self.attempts == 1 {
            self.task.id.clone()
        } else {
            format!("{}, try {}", self.task.id, self.attempts)
        };
        let mut step = Step {
            key: format!("{}/attempt/{}/implement", self.step.key, self.attempts),
            title: format!("implement {title}"),
            ..self.step.clone()
        };
        let other = context
            .build
            .run
            .spec
            .other_backend
            .clone()
            .filter(|_| self.level == EscalationLevel::OtherBackend);
        let role = self.step.role.clone().unwrap_or_default();
        step.assignment = other.map(|backend| RoleAssignment {
            role,
            model: backend.model.clone(),
            backend,
            mcp_servers: Vec::new(),
            fallbacks: Vec::new(),
        });
        step.line = Some(self.step.key.clone());
        self.turn(context, step, "implement").await
    }

    async fn have_tests_written(&mut self, context: &TaskContext<'_>) -> Flow<()> {
        if context.build.run.spec.assignment(TEST_ENGINEER).is_none() {
            return Ok(());
        }
        let step =
            Step::new(format!("{}/tests", self.step.key), format!("tests for {}", self.task.id))
                .by(TEST_ENGINEER);
        let key = step.key.clone();
        match self.turn(context, step, "write_tests").await? {
            Ok(work) if work.status == WorkStatus::Done => {
                self.about_its_tests = Some(work.summary)
            }
            Ok(work) => context.build.run.gap(
                &key,
                format!("the {TEST_ENGINEER} is blocked: {}", one_line(&work.summary, 400)),
            ),
            Err(gap) => context.build.run.gap(&key, gap),
        }
        self.with_tests = Some((self.base.tree.clone(), self.current.tree.clone()));
        Ok(())
    }

    /// The test engineer's work is not the developer's to remove. An edit to it is pointed out.
    async fn tests_taken_out(&self, run: &Run) -> Flow<Option<RetryFeedback>> {
        let Some((before, with_tests)) = &self.with_tests else { return Ok(None) };
        let (theirs, mut since) = tokio::try_join!(
            run.repo.changed_paths(before, with_tests),
            run.repo.changed_paths(with_tests, &self.current.tree)
        )?;
        let kept = run.repo.changed_paths(before, &self.current.tree).await?;
        since.retain(|change| theirs.iter().any(|test| test.path == change.path));
        let (edited, removed): (Vec<_>, Vec<_>) = since
            .iter()
            .map(|change| &change.path)
            .partition(|path| kept.iter().any(|change| change.path == **path));

        if !edited.is_empty() {
            run.note(format!(
                "in task {}, tests that the {TEST_ENGINEER} wrote were changed afterwards: {}",
                self.task.id,
                list(&edited)
            ));
        }
        Ok((!removed.is_empty()).then(|| {
            RetryFeedback::new(format!(
                "The test engineer's tests in {} are gone. Put them back, and make them pass.",
                list(&removed)
            ))
        }))
    }

    async fn turn(
        &mut self,
        context: &TaskContext<'_>,
        step: Step,
        kind: &'static str,
    ) -> Flow<Result<WorkReply, String>> {
        let (run, task) = (context.build.run, &self.task);
        let about = format!("{}\n{}", task.title, task.instructions);
        let guidance = context.build.guidance(kind, &about, &task.files, &self.feedback).await?;
        let step = Step {
            saved_to: Some(tribunal_steps::refs::saved_task(&run.id, &self.step.key)),
            ..step
        };
        let turn = Turn { step, kind, input: self.input(context), guidance, start: &self.current };
        let turned = take_work(run, turn).await?;
        self.current = turned.revision;
        self.left_out.extend(turned.left_out);
        Ok(turned.reply)
    }

    fn input(&self, context: &TaskContext) -> Value {
        let mut input = context.build.turn_input(self.attempts, &self.feedback);
        (input["task"], input["approach"]) = (json!(self.task), json!(context.approach));
        if let Some(words) = &self.about_its_tests {
            input["tests_written"] = json!(one_line(words, 1000));
        }
        input["commit_message"] = json!(self.message.in_full());
        input["conflicts"] = self.conflicts.iter().map(ToString::to_string).collect();
        input
    }
}
