//! A run in the process that owns it.
//!
//! A workflow is replayed from its start on every resume. A step that finished with the same
//! inputs answers from the journal; everything else that a workflow does must be repeatable.

mod budget;
mod calls;
mod chain;
mod comments;
mod conventions;
mod gates;
mod outline;
mod questions;
mod shared;
mod turns;

use std::collections::BTreeMap;
use std::future::Future;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tribunal_catalog::Catalog;
use tribunal_checks::secret_scan::mask;
use tribunal_core::budget::Limits;
use tribunal_core::event::{Event, EventKind, StepStatus};
use tribunal_core::gate::Checks;
use tribunal_core::ids::{Revision, digest_of};
use tribunal_core::run::{Effort, Progress, RunSpec};
use tribunal_core::span::Moment;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Access, Player};
use tribunal_core::verdict::{Examined, Gap};
use tribunal_core::{Error, Result, RunId, TreeId};
use tribunal_git::{Change, Repo};
use tribunal_journal::{Journal, NewStep, RunRecord, TurnCost};
use tribunal_process::Stop;
use tribunal_steps::{Executor, refs};

use crate::Session;

pub use budget::batch_is_out_of;
pub use calls::CONVERSATION;
pub use chain::FELL_BACK;
pub use comments::{URGENT, untold_comments};
pub use gates::{BASELINE, Trial, Wanted, lacks_a_service, may_be_chance};
pub use shared::Shared;
pub use turns::{Guidance, Turn, Turned};

/// The result of anything that can halt a workflow before its end.
pub type Flow<T> = Result<T, Halt>;

#[derive(Debug)]
pub enum Halt {
    /// Ctrl-C, a signal or `cancel`.
    Stopped,
    /// Something has to change before the run can go on.
    Paused(Error),
    /// A question is open, and nobody is there to answer it.
    Waiting,
    /// The run cannot begin, and has paid for nothing.
    Refused(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Paused(error)
    }
}

/// The conversation of work that is no task of a plan.
pub const MAIN_LINE: &str = "main";

pub struct Run {
    pub id: RunId,
    pub spec: RunSpec,
    pub catalog: Catalog,
    pub limits: Limits,
    pub repo: Repo,
    pub stop: Stop,
    pub started_at: Moment,
    /// The backends that a subscription pays for.
    pub subscribed: OnceLock<Vec<String>>,
    shunned: chain::Shunned,
    /// How many comments a call must have been told.
    urgent: watch::Sender<usize>,
    journal: Arc<Journal>,
    executor: Arc<dyn Executor>,
    session: Session,
    /// The spec's, until a recipe has been found.
    checks: Mutex<Checks>,
    progress: Mutex<Progress>,
    shared: Arc<Shared>,
    /// Held from the check of the budget to the record of a turn's intent.
    budget: Mutex<()>,
    /// The journal's counted turns by number. Only the owner adds any, and a long run has thousands.
    costs: Mutex<BTreeMap<i64, TurnCost>>,
    /// The lines of work that may want a turn, and so share the dollars that are left.
    lanes: shared::Count,
    /// The dollars that each of its open turns may still spend.
    promised: Mutex<Vec<f64>>,
    /// The request as it stands for the present milestone, and whether all of it is due.
    aim: Mutex<Option<(String, bool)>>,
    /// The spec's, and what the run has learnt since.
    context: Mutex<String>,
    landed: Mutex<Vec<Landed>>,
    /// By key: two parts of a workflow that need the same step take it one after the other.
    in_hand: shared::Turnstiles,
    base_files: tokio::sync::Mutex<conventions::BaseFiles>,
}

#[derive(Clone)]
pub struct Step {
    /// A name, never a position: `task/main/attempt/2/implement`.
    pub key: String,
    pub title: String,
    pub role: Option<String>,
    /// In place of the role's own.
    pub player: Option<Player>,
    /// Whatever its role allows.
    pub most_access: Access,
    /// For work beside the run's head: the ref that keeps it if its turn is cut short.
    pub saved_to: Option<String>,
    /// Steps of one line share a conversation. With none, each call starts afresh.
    pub line: Option<String>,
}

/// A commit that the delivered branch is to have.
#[derive(Clone)]
pub struct Landed {
    pub tree: TreeId,
    pub subject: String,
    pub summary: String,
}

impl Step {
    pub fn new(key: impl Into<String>, title: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            role: None,
            player: None,
            most_access: Access::Write,
            saved_to: None,
            line: None,
        }
    }

    pub fn by(self, role: &str) -> Self {
        Self { role: Some(role.to_owned()), ..self }
    }
}

/// How a finished step appears in the step list.
pub struct Remark {
    status: StepStatus,
    detail: String,
}

impl Remark {
    pub fn new(good: bool, detail: impl AsRef<str>) -> Self {
        Self {
            status: if good { StepStatus::Done } else { StepStatus::Failed },
            detail: one_line(&mask(detail.as_ref()), 200),
        }
    }
}

impl Run {
    pub fn new(
        record: RunRecord,
        repo: Repo,
        journal: Arc<Journal>,
        executor: Arc<dyn Executor>,
        shared: Arc<Shared>,
        session: &Session,
    ) -> Result<Self> {
        let costs =
            journal.costs(&record.id)?.into_iter().map(|cost| (cost.number, cost)).collect();
        let kept =
            record.spec.catalog.as_ref().map(|digest| journal.catalog(digest)).transpose()?;
        Ok(Self {
            catalog: kept.flatten().unwrap_or_default(),
            base_files: Default::default(),
            shared,
            id: record.id,
            started_at: record.created_at,
            subscribed: OnceLock::new(),
            shunned: Mutex::default(),
            urgent: watch::Sender::new(0),
            in_hand: Default::default(),
            context: Mutex::new(record.spec.context.clone()),
            checks: Mutex::new(record.spec.checks.clone()),
            spec: record.spec,
            limits: record.limits,
            repo,
            stop: session.stop.child(),
            journal,
            executor,
            session: session.clone(),
            progress: Mutex::default(),
            budget: Mutex::default(),
            costs: Mutex::new(costs),
            lanes: Default::default(),
            promised: Mutex::default(),
            aim: Mutex::default(),
            landed: Mutex::default(),
        })
    }

    /// Does `work` unless it has been done with these inputs. Its result is journalled before use.
    pub async fn step<T: Serialize + DeserializeOwned>(
        &self,
        step: &Step,
        inputs: &(impl Serialize + Sync),
        work: impl Future<Output = Flow<T>>,
        remark: impl FnOnce(&T) -> Remark,
    ) -> Flow<T> {
        let (key, inputs) = (step.key.as_str(), digest_of(inputs)?);
        let _alone = self.in_hand.pass(key).await;
        if let Some(result) = self.journal.step_result(&self.id, key, &inputs)? {
            return Ok(result);
        }
        self.begin(step, &inputs)?;
        let result = work.await;
        let (status, detail) = match result.as_ref().map(remark) {
            Ok(Remark { status, detail }) => (status, detail),
            Err(_) => (StepStatus::Stopped, String::new()),
        };
        self.end(key, status, detail, result.as_ref().ok())?;
        result
    }

    fn begin(&self, step: &Step, inputs: &str) -> Result<()> {
        let Step { key, title, role, .. } = step.clone();
        self.save_progress()?;
        self.journal.start_step(
            &self.id,
            &NewStep { key: &key, inputs, title: &title, role: role.as_deref() },
        )?;
        self.emit(EventKind::StepStarted { key, title, role })
    }

    fn end(
        &self,
        key: &str,
        status: StepStatus,
        detail: String,
        result: Option<&impl Serialize>,
    ) -> Result<()> {
        self.journal.end_step(&self.id, key, status, &detail, result)?;
        self.emit(EventKind::StepEnded { key: key.into(), status, detail })
    }

    /// Keeps a commit that the engine has made.
    pub async fn pin(&self, commit: &tribunal_core::CommitId) -> Result<()> {
        self.repo.set_ref(&refs::derived(&self.id, commit), commit).await
    }

    /// Clears what is left on other machines.
    pub async fn release(&self) {
        match self.executor.release().await {
            Ok(saved) => saved
                .iter()
                .for_each(|name| self.note(format!("work that a worker had sent is in {name}"))),
            Err(error) => self.note(format!(
                "{}; `tribunal clean` tries again, and saves any work",
                error.message
            )),
        }
    }

    pub fn checks(&self) -> Checks {
        locked(&self.checks).clone()
    }

    /// Fixes the recipe for the rest of the run, and shows it unless the briefing has.
    pub fn set_checks(&self, checks: Checks) -> Result<()> {
        let shown = &self.spec.checks;
        if (&checks.installs, &checks.gates) != (&shown.installs, &shown.gates)
            || !checks.left_out.is_empty()
        {
            self.emit(EventKind::Recipe(Box::new(checks.clone())))?;
        }
        self.journal
            .set_spec(&self.id, &RunSpec { checks: checks.clone(), ..self.spec.clone() })?;
        *locked(&self.checks) = checks;
        Ok(())
    }

    pub fn effort(&self) -> Effort {
        self.progress().effort.unwrap_or(self.spec.effort)
    }

    /// As turns are to take it now. Empty in a review that was given none.
    pub fn request(&self) -> String {
        let aim = locked(&self.aim).clone().map(|(request, _)| request);
        aim.or_else(|| self.spec.stated_request().map(|_| self.whole_request())).unwrap_or_default()
    }

    /// With its context, whatever the milestone.
    pub fn whole_request(&self) -> String {
        format!("{}\n\n{}", self.spec.request, locked(&self.context).trim()).trim_end().to_owned()
    }

    pub fn add_context(&self, text: &str) {
        *locked(&self.context) += &format!("\n\n{text}");
    }

    /// The text whose named tests must pass: none while a later milestone may be the one for them.
    pub fn due_request(&self) -> &str {
        if locked(&self.aim).as_ref().is_none_or(|(_, is_all_due)| *is_all_due) {
            &self.spec.request
        } else {
            ""
        }
    }

    pub fn aim_at(&self, request: String, is_all_due: bool) {
        *locked(&self.aim) = Some((request, is_all_due));
    }

    /// Makes a tree one commit of the delivered branch, unless it adds nothing.
    pub fn land(&self, tree: &TreeId, subject: &str, summary: &str) {
        let mut landed = locked(&self.landed);
        if tree != landed.last().map_or(&self.spec.start().tree, |last| &last.tree) {
            landed.push(Landed {
                tree: tree.clone(),
                subject: subject.to_owned(),
                summary: summary.to_owned(),
            });
        }
    }

    /// For work that was no task of a plan.
    pub fn land_follow_up(&self, tree: &TreeId) {
        let Progress { subject, summary, .. } = self.progress().clone();
        match self.landed()[..] {
            [] => self.land(tree, subject.as_deref().unwrap_or(&self.spec.request), &summary),
            _ => self.land(tree, "fix what the checks and the review found", ""),
        }
    }

    pub fn landed(&self) -> Vec<Landed> {
        locked(&self.landed).clone()
    }

    pub fn emit(&self, kind: EventKind) -> Result<()> {
        (self.session.reporter)(&self.journal.append_event(&self.id, kind)?);
        Ok(())
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        locked(&self.progress)
    }

    /// Not called during replay, so that reports never see a run go backwards.
    pub fn save_progress(&self) -> Result<()> {
        self.journal.set_progress(&self.id, &self.progress())
    }

    /// For the final report.
    pub fn note(&self, text: String) {
        let notes = &mut self.progress().notes;
        if !notes.contains(&text) {
            notes.push(text);
        }
    }

    /// Adds to what was shown about the tree that was examined last.
    pub fn amend_evidence(&self, amend: impl FnOnce(&mut Examined)) {
        self.progress().evidence.examined.as_mut().map(amend);
    }

    /// How often the run has paused for a reason that starts so.
    pub fn pauses_for(&self, start: &str) -> Result<usize> {
        let is_one = |event: &&Event| matches!(&event.kind, EventKind::Closed { reason, .. } if reason.starts_with(start));
        Ok(self.journal.events(&self.id)?.iter().filter(is_one).count())
    }

    pub fn gap(&self, step: &str, reason: String) {
        let (gap, gaps) =
            (Gap { step: step.to_owned(), reason }, &mut self.progress().evidence.gaps);
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    /// `revision` with the chosen changes since `base` taken back, and their paths.
    pub async fn without_changes(
        &self,
        base: &Revision,
        revision: &Revision,
        chosen: impl Fn(&Change) -> bool,
    ) -> Result<(Revision, Vec<String>)> {
        let mut changes = self.repo.changed_paths(&base.tree, &revision.tree).await?;
        changes.retain(chosen);
        if changes.is_empty() {
            return Ok((revision.clone(), Vec::new()));
        }
        let tree = self.repo.take_back(&changes, &revision.tree).await?;
        let derived = self.repo.checkpoint(&tree, Some(&revision.commit)).await?;
        self.pin(&derived.commit).await?;
        Ok((derived, changes.iter().map(|change| change.path.to_string()).collect()))
    }

    /// Awaits `work` while the newest of its activities goes out as an event, ten a second at most.
    async fn relaying<T>(
        &self,
        key: &str,
        mut activities: watch::Receiver<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let relay = async {
            while activities.changed().await.is_ok() {
                let text = mask(&activities.borrow_and_update());
                // A journal that fails will fail the step's own record too.
                let _ = self.emit(EventKind::Activity { key: key.to_owned(), text });
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            result = work => result,
            never = relay => never,
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
