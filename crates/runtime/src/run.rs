//! A run in the process that owns it.
//!
//! A workflow is replayed from its start on every resume. A step that finished with the same
//! inputs answers from the journal; everything else that a workflow does must be repeatable.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::future::Future;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tribunal_catalog::Catalog;
use tribunal_checks::secret_scan::mask;
use tribunal_core::budget::Limits;
use tribunal_core::event::{Event, EventKind, StepStatus};
use tribunal_core::gate::Checks;
use tribunal_core::ids::{Revision, digest_of};
use tribunal_core::progress::{ProgressEvent, ProgressView};
use tribunal_core::run::{FileChange, RunSpec};
use tribunal_core::time::Timestamp;
use tribunal_core::turn::TurnError;
use tribunal_core::verdict::Gap;
use tribunal_core::{Result, RunId};
use tribunal_git::{Change, Repo};
use tribunal_journal::{Journal, NewStep, RunRecord, TurnCost};
use tribunal_process::Stop;
use tribunal_steps::{Executor, refs};

use crate::session::Session;
use crate::shared::{Count, Counted, KeyedLocks, Shared, locked};
use crate::step::{Flow, Remark, Step};

pub struct Run {
    pub id: RunId,
    pub spec: RunSpec,
    pub catalog: Catalog,
    pub limits: Limits,
    pub repo: Repo,
    pub stop: Stop,
    pub started_at: Timestamp,
    /// The backends that a subscription pays for.
    pub(crate) subscribed: OnceLock<Vec<String>>,
    /// Backends that have just failed, by the name of their limit: since when, and why.
    pub(crate) excluded: Mutex<BTreeMap<String, (Instant, TurnError)>>,
    /// How many comments a call must have been told.
    pub(crate) urgent: watch::Sender<usize>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) session: Session,
    pub(crate) shared: Arc<Shared>,
    /// Held from the check of the budget to the record of a turn's intent.
    pub(crate) budget: Mutex<()>,
    /// The journal's counted turns by number. Only the owner adds any, and a long run has thousands.
    pub(crate) costs: Arc<Mutex<BTreeMap<i64, TurnCost>>>,
    /// The lines of work that may want a turn, and so share the dollars that are left.
    pub(crate) budget_shares: Count,
    /// The dollars that each of its open turns may still spend.
    pub(crate) reserved: Mutex<Vec<f64>>,
    pub(crate) base_files: tokio::sync::Mutex<BaseFiles>,
    /// The spec's, until a recipe has been found.
    checks: Mutex<Checks>,
    /// Gaps and notes only grow, so no stage can lose one by dropping a value.
    gaps: Mutex<Vec<Gap>>,
    notes: Mutex<Vec<String>>,
    /// Two parts of a workflow that need the same step take it one after the other.
    step_locks: KeyedLocks,
    progress: ProgressReader,
    /// Starts the key of each step and question of a round.
    prefix: String,
}

/// The base's files that conventions have been read from.
#[derive(Default)]
pub(crate) struct BaseFiles {
    pub tracked: HashSet<PathBuf>,
    pub fetched: HashMap<PathBuf, Result<String>>,
}

/// Only the run's owner gets one. Workflows have the [`Run`] alone, and so cannot read progress.
#[derive(Clone)]
pub struct ProgressReader(Arc<Mutex<ProgressView>>);

impl ProgressReader {
    pub fn now(&self) -> ProgressView {
        locked(&self.0).clone()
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
    ) -> Result<(Self, ProgressReader)> {
        let costs =
            journal.costs(&record.id)?.into_iter().map(|cost| (cost.number, cost)).collect();
        let kept =
            record.spec.catalog.as_ref().map(|digest| journal.catalog(digest)).transpose()?;
        let progress = ProgressReader(Arc::new(Mutex::new(ProgressView::new(&record.spec.base))));
        let run = Self {
            catalog: kept.flatten().unwrap_or_default(),
            base_files: Default::default(),
            shared,
            id: record.id,
            started_at: record.created_at,
            subscribed: OnceLock::new(),
            excluded: Mutex::default(),
            urgent: watch::Sender::new(0),
            step_locks: Default::default(),

            checks: Mutex::new(record.spec.checks.clone()),
            spec: record.spec,
            limits: record.limits,
            repo,
            stop: session.stop.child(),
            journal,
            executor,
            session: session.clone(),
            progress: progress.clone(),
            budget: Mutex::default(),
            costs: Arc::new(Mutex::new(costs)),
            budget_shares: Default::default(),
            reserved: Mutex::default(),
            gaps: Mutex::default(),
            notes: Mutex::default(),
            prefix: String::new(),
        };
        Ok((run, progress))
    }

    /// A part of this run with a base, a request and gaps of its own, under the same budget. Nothing
    /// else of the run may take a turn meanwhile.
    pub fn round(&self, prefix: String, spec: RunSpec) -> Self {
        self.report(ProgressEvent::Round(spec.base.clone()));
        Self {
            prefix,
            spec: RunSpec { checks: self.checks(), ..spec },
            checks: Mutex::new(self.checks()),
            id: self.id.clone(),
            catalog: self.catalog.clone(),
            limits: self.limits.clone(),
            repo: self.repo.clone(),
            stop: self.stop.clone(),
            started_at: self.started_at,
            subscribed: self.subscribed.clone(),
            urgent: self.urgent.clone(),
            journal: self.journal.clone(),
            executor: self.executor.clone(),
            session: self.session.clone(),
            shared: self.shared.clone(),
            costs: self.costs.clone(),
            progress: self.progress.clone(),
            excluded: Mutex::default(),
            budget: Mutex::default(),
            budget_shares: Count::default(),
            reserved: Mutex::default(),
            base_files: Default::default(),
            gaps: Mutex::default(),
            notes: Mutex::default(),
            step_locks: KeyedLocks::default(),
        }
    }

    /// As the journal has it. Safe to repeat.
    pub(crate) fn key(&self, key: &str) -> String {
        format!("{}{}", self.prefix, key.strip_prefix(&self.prefix).unwrap_or(key))
    }

    /// While it is held, the run takes no place in its batch.
    pub fn idle(&self) -> Counted<'_> {
        self.shared.idle.join()
    }

    /// Does `work` unless it has been done with these inputs. Its result is journalled before use.
    pub async fn step<T: Serialize + DeserializeOwned>(
        &self,
        step: &Step,
        inputs: &(impl Serialize + Sync),
        work: impl Future<Output = Flow<T>>,
        remark: impl FnOnce(&T) -> Remark,
    ) -> Flow<T> {
        let (key, inputs) = (&*self.key(&step.key), digest_of(inputs)?);
        let _alone = self.step_locks.lock(key).await;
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

    pub(crate) fn begin(&self, step: &Step, inputs: &str) -> Result<()> {
        let (key, Step { title, role, .. }) = (self.key(&step.key), step.clone());
        self.save_progress()?;
        self.journal.start_step(
            &self.id,
            &NewStep { key: &key, inputs, title: &title, role: role.as_deref() },
        )?;
        self.emit(EventKind::StepStarted { key, title, role })
    }

    pub(crate) fn end(
        &self,
        key: &str,
        status: StepStatus,
        detail: String,
        result: Option<&impl Serialize>,
    ) -> Result<()> {
        let key = self.key(key);
        self.journal.end_step(&self.id, &key, status, &detail, result)?;
        self.emit(EventKind::StepEnded { key, status, detail })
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

    pub fn emit(&self, kind: EventKind) -> Result<()> {
        (self.session.reporter)(&self.journal.append_event(&self.id, kind)?);
        Ok(())
    }

    /// Sends notices from code that cannot borrow the run.
    pub fn notifier(&self) -> impl Fn(String) + Send + Sync + use<> {
        self.session.notifier(&self.journal, &self.id)
    }

    /// For `status`, the dashboard and the other reports.
    pub fn report(&self, event: impl Into<ProgressEvent>) {
        locked(&self.progress.0).apply(event.into());
    }

    /// Not called during replay, so that reports never see a run go backwards.
    pub fn save_progress(&self) -> Result<()> {
        self.journal.set_progress(&self.id, &locked(&self.progress.0).progress)
    }

    /// What the user and the reviewer should know, and no verdict depends on.
    pub fn note(&self, text: String) {
        let mut notes = locked(&self.notes);
        if !notes.contains(&text) {
            notes.push(text.clone());
            self.report(ProgressEvent::Note(text));
        }
    }

    pub fn notes(&self) -> Vec<String> {
        locked(&self.notes).clone()
    }

    /// Something that should have been shown and was not. The run can no longer be verified.
    pub fn gap(&self, step: &str, reason: String) {
        let (gap, mut gaps) = (Gap { step: step.to_owned(), reason }, locked(&self.gaps));
        if !gaps.contains(&gap) {
            gaps.push(gap.clone());
            self.report(ProgressEvent::Gap(gap));
        }
    }

    pub fn gaps(&self) -> Vec<Gap> {
        locked(&self.gaps).clone()
    }

    pub fn first_gap(&self) -> Option<String> {
        locked(&self.gaps).first().map(|gap| gap.reason.clone())
    }

    /// How often the run has paused for a reason that starts so.
    pub fn pauses_for(&self, start: &str) -> Result<usize> {
        let is_one = |event: &&Event| matches!(&event.kind, EventKind::Closed { reason, .. } if reason.starts_with(start));
        Ok(self.journal.events(&self.id)?.iter().filter(is_one).count())
    }

    /// Since the base, with a renamed file under its new name.
    pub async fn changed_files(&self, revision: &Revision) -> Result<Vec<String>> {
        let changes = self.repo.changes(&self.spec.base.tree, &revision.tree).await?;
        Ok(changes.iter().map(|change| FileChange::from(change).path).collect())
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
    pub(crate) async fn relaying<T>(
        &self,
        key: &str,
        mut activities: watch::Receiver<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let relay = async {
            while activities.changed().await.is_ok() {
                let text = mask(&activities.borrow_and_update());
                // A journal that fails will fail the step's own record too.
                let _ = self.emit(EventKind::Activity { key: self.key(key), text });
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
