//! One task on its way: attempts, until it is ready to merge or has run out of them.

use serde_json::{Value, json};
use tribunal_catalog::route::Router;
use tribunal_checks::secret_scan::mask;
use tribunal_core::TreeId;
use tribunal_core::ids::Revision;
use tribunal_core::plan::Task;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::run::{Effort, LeftOut};
use tribunal_core::text::{excerpt, list, one_line};
use tribunal_core::turn::{Access, Player};
use tribunal_git::RepoPath;

use super::ladder::{self, Climb, Rung};
use super::{Site, inspection};
use crate::run::{Flow, Guidance, Remark, Run, Step, Turn, Turned};
use crate::workflows::TEST_ENGINEER;
use crate::workflows::setbacks::Setback;
use crate::workflows::tournament::code::{Bout, best_change};

/// A conflict is no fault of the task's, so it gets this many turns beside its tries.
const RESOLVER_TURNS: u32 = 2;

pub struct Job {
    /// Its place in the schedule.
    pub at: usize,
    pub step: Step,
    pub task: Task,
    /// The merged work that it builds on.
    pub base: Revision,
    pub current: Revision,
    pub work: Work,
    pub left_out: Vec<LeftOut>,
    pub attempts: u32,
    pub tries_left: u32,
    pub rung: Rung,
    pub may_split: bool,
    /// What the next attempt is told.
    pub setbacks: Vec<Setback>,
    /// One line for each failure so far.
    pub history: Vec<String>,
    conflicts: Vec<RepoPath>,
    resolver_turns: u32,
    /// The trees before and after the test engineer.
    with_tests: Option<(TreeId, TreeId)>,
    /// Trees that have failed, and would again.
    seen: Vec<TreeId>,
    was_contested: bool,
}

pub enum Turnout {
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
    pub setbacks: Vec<Setback>,
}

/// The one that the plan names, if that can write; else the run's own.
pub fn role_for(run: &Run, task: &Task) -> String {
    let named = task.role.as_deref().and_then(|name| run.catalog.roles.find(name));
    let named =
        named.filter(|role| role.access == Access::Write && run.spec.player(role.name()).is_some());
    named.map_or(run.spec.worker.clone(), |role| role.name().to_owned())
}

impl Job {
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
            work: Work::default(),
            left_out: Vec::new(),
            attempts: 0,
            tries_left: run.limits.retries.saturating_add(1),
            rung: Rung::Retries,
            may_split,
            setbacks: Vec::new(),
            history: Vec::new(),
            conflicts: Vec::new(),
            resolver_turns: 0,
            with_tests: None,
            seen: Vec::new(),
            was_contested: false,
        }
    }

    /// Names one offer to the merge queue.
    pub fn ticket(&self) -> String {
        format!("{}@{}", self.step.key, self.attempts)
    }

    pub fn last_failure(&self) -> String {
        self.history.last().map(|failure| one_line(failure, 300)).unwrap_or_default()
    }

    pub fn fail(&mut self, setbacks: Vec<Setback>) {
        self.history.push(setbacks.iter().map(Setback::in_brief).collect::<Vec<_>>().join("; "));
        self.setbacks = setbacks;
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
        self.fail(returned.setbacks);
    }

    pub async fn advance(&mut self, site: &Site<'_>) -> Flow<Turnout> {
        let is_thorough = site.run.effort() == Effort::Thorough;
        if is_thorough && self.attempts == 0 && self.step.role.as_deref() != Some(TEST_ENGINEER) {
            self.have_tests_written(site).await?;
        }
        loop {
            if self.tries_left == 0 {
                match ladder::climb(site, self).await? {
                    Climb::Again => {}
                    Climb::Challenged if self.passes_inspection(site).await? => {
                        return Ok(Turnout::Ready);
                    }
                    Climb::Challenged => continue,
                    Climb::Split(parts) => return Ok(Turnout::Split(parts)),
                    Climb::Unneeded => return Ok(Turnout::Ready),
                    Climb::Top => return Ok(Turnout::Stuck),
                }
            }
            (self.attempts, self.tries_left) = (self.attempts + 1, self.tries_left - 1);
            let before = self.current.tree.clone();
            let gave_up = match self.implement(site).await? {
                Err(gap) => Some(gap),
                Ok(work) if work.status == WorkStatus::Blocked => {
                    Some(format!("the agent is blocked: {}", work.summary))
                }
                Ok(work) => {
                    self.work =
                        Work { subject: self.work.subject.take().or(work.subject.clone()), ..work };
                    None
                }
            };
            let tree = self.current.tree.clone();
            let marked = site.run.repo.with_markers(&tree, &self.conflicts).await;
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
                let files: Vec<String> = self.conflicts.iter().map(ToString::to_string).collect();
                site.run.note(format!(
                    "task {} conflicted in {}, and left the one side that git had kept",
                    self.task.id,
                    list(&files)
                ));
            }
            if let Some(why) =
                gave_up.or(is_stuck.then(|| "the attempt changed nothing".to_owned()))
            {
                // What failed before still stands, and comes first.
                let earlier =
                    std::mem::take(&mut self.setbacks).into_iter().filter(Setback::has_output);
                self.fail(earlier.chain([Setback::new(why)]).collect());
                self.tries_left = 0;
                continue;
            }
            if !marked.is_empty() {
                self.seen.push(tree);
                self.fail(vec![Setback::new(format!(
                    "Conflict markers are left in {}.",
                    list(&marked)
                ))]);
                continue;
            }
            self.conflicts.clear();
            let is_due = is_thorough || site.run.spec.debate.always_contest;
            if is_due && !std::mem::replace(&mut self.was_contested, true) {
                let gap = self.contest(site, "tournament").await?;
                gap.into_iter().for_each(|gap| site.run.gap(&self.step.key, gap));
            }
            if self.passes_inspection(site).await? {
                return Ok(Turnout::Ready);
            }
        }
    }

    /// Only thorough work is inspected.
    async fn passes_inspection(&mut self, site: &Site<'_>) -> Flow<bool> {
        if site.run.effort() != Effort::Thorough {
            return Ok(true);
        }
        let objections = match self.tests_taken_out(site.run).await? {
            Some(setback) => vec![setback],
            None => inspection::inspect(site, self).await?,
        };
        if objections.is_empty() {
            return Ok(true);
        }
        self.seen.push(self.current.tree.clone());
        self.fail(objections);
        Ok(false)
    }

    /// Takes the winner of a tournament as its work, and gives the tournament's gap.
    pub async fn contest(&mut self, site: &Site<'_>, name: &str) -> Flow<Option<String>> {
        // No gate need notice a conflict's markers.
        if !self.conflicts.is_empty() {
            return Ok(None);
        }
        let (run, mut protected) = (site.run, Vec::new());
        if let Some((before, with_tests)) = &self.with_tests {
            protected.extend(
                run.repo
                    .changed_paths(before, with_tests)
                    .await?
                    .into_iter()
                    .map(|change| change.path),
            );
        }
        let bout = Bout {
            run,
            examiner: site.examiner,
            key: format!("{}/{name}", self.step.key),
            task: Some(&self.task),
            approach: &site.approach,
            role: self.step.role.as_deref().unwrap_or_default(),
            base: &self.base,
            has_excuse: self.work.why_fewer_tests.is_some(),
            protected,
        };
        let won = best_change(bout, &self.current).await?;
        if won.is_new {
            self.work.summary = won.summary;
            // Its offer to the queue is a new one.
            (self.current, self.attempts) = (won.revision, self.attempts + 1);
        }
        Ok(won.gap)
    }

    async fn implement(&mut self, site: &Site<'_>) -> Flow<Result<Work, String>> {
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
        let other = site.run.spec.other_backend.clone().filter(|_| self.rung == Rung::OtherBackend);
        let role = self.step.role.clone().unwrap_or_default();
        step.player = other.map(|backend| Player {
            role,
            model: backend.model.clone(),
            backend,
            mcp_servers: Vec::new(),
            fallbacks: Vec::new(),
        });
        step.line = Some(self.step.key.clone());
        self.turn(site, step, "implement").await
    }

    async fn have_tests_written(&mut self, site: &Site<'_>) -> Flow<()> {
        if site.run.spec.player(TEST_ENGINEER).is_none() {
            return Ok(());
        }
        let step =
            Step::new(format!("{}/tests", self.step.key), format!("tests for {}", self.task.id))
                .by(TEST_ENGINEER);
        let key = step.key.clone();
        match self.turn(site, step, "write_tests").await? {
            Ok(work) if work.status == WorkStatus::Done => {}
            Ok(work) => site.run.gap(
                &key,
                format!("the {TEST_ENGINEER} is blocked: {}", one_line(&work.summary, 400)),
            ),
            Err(gap) => site.run.gap(&key, gap),
        }
        self.with_tests = Some((self.base.tree.clone(), self.current.tree.clone()));
        Ok(())
    }

    /// The test engineer's work is not the developer's to remove. An edit to it is pointed out.
    async fn tests_taken_out(&self, run: &Run) -> Flow<Option<Setback>> {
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
        let names =
            |paths: &[&RepoPath]| list(&paths.iter().map(ToString::to_string).collect::<Vec<_>>());
        if !edited.is_empty() {
            run.note(format!(
                "in task {}, tests that the {TEST_ENGINEER} wrote were changed afterwards: {}",
                self.task.id,
                names(&edited)
            ));
        }
        Ok((!removed.is_empty()).then(|| {
            Setback::new(format!(
                "The test engineer's tests in {} are gone. Put them back, and make them pass.",
                names(&removed)
            ))
        }))
    }

    async fn turn(
        &mut self,
        site: &Site<'_>,
        step: Step,
        kind: &'static str,
    ) -> Flow<Result<Work, String>> {
        let (run, task) = (site.run, &self.task);
        let about = format!("{}\n{}", task.title, task.instructions);
        let paths = Router::new(&run.catalog, "", &task.files).paths;
        let guidance = Guidance {
            conventions: run.conventions(&paths).await?,
            skills: run.catalog.skills_for(&about, kind),
            assets: run.catalog.assets_for(&format!("{about}\n{}", run.spec.request)),
            checklist: Vec::new(),
        };
        let step = Step {
            saved_to: Some(tribunal_steps::refs::saved_task(&run.id, &self.step.key)),
            ..step
        };
        let turn = Turn { step, kind, input: self.input(site), guidance, start: &self.current };
        let turned: Turned<Work> = run
            .turn(turn, |work: &Work| Remark::new(work.status == WorkStatus::Done, &work.summary))
            .await?;
        self.current = turned.revision;
        self.left_out.extend(turned.left_out);
        let masked = |work: Work| Work {
            summary: excerpt(&mask(work.summary.trim()), 4000),
            subject: work.subject.as_deref().map(mask),
            ..work
        };
        Ok(turned.reply.map(masked))
    }

    fn input(&self, site: &Site) -> Value {
        let mut input = site.examiner.turn_input(self.attempts, &self.setbacks);
        (input["task"], input["approach"]) = (json!(self.task), json!(site.approach));
        input["conflicts"] = self.conflicts.iter().map(ToString::to_string).collect();
        input
    }
}
