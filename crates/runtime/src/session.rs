//! How a front end hears of a run, stops it and answers its questions.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tribunal_core::RunId;
use tribunal_core::event::{Event, EventKind};
use tribunal_core::ids::Revision;
use tribunal_core::question::Question;
use tribunal_core::time::Timestamp;
use tribunal_git::Repo;
use tribunal_journal::Journal;
use tribunal_process::Stop;

use crate::shared::Shared;

/// Hears every event of a run that this process owns.
pub type Reporter = Arc<dyn Fn(&Event) + Send + Sync>;

/// Puts a question to the person. It gives nothing if they leave it open.
pub type Asker = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<Given>> + Send + Sync>;

/// A front end's hold on a run.
#[derive(Clone)]
pub struct Session {
    pub reporter: Reporter,
    /// Pauses the run.
    pub stop: Stop,
    /// Without one, a question parks the run.
    pub asker: Option<Asker>,
    /// Take the recommended answer to every question.
    pub yes: bool,
    /// Hand the run to a process of its own, and return at once.
    pub detach: bool,
    /// Nothing outside a batch.
    pub slot: Option<BatchSlot>,
}

impl Session {
    pub fn unattended() -> Self {
        Self {
            reporter: Arc::new(|_| ()),
            stop: Stop::default(),
            asker: None,
            yes: false,
            detach: false,
            slot: None,
        }
    }

    pub fn detached() -> Self {
        Self { detach: true, ..Self::unattended() }
    }

    /// The repository from which a run is to start.
    pub fn origin(&self, repo: &Repo) -> Repo {
        self.slot.as_ref().map_or(repo.clone(), |slot| repo.as_at(slot.base.clone()))
    }

    /// Journals notices of a run, and reports them.
    pub fn notifier(
        &self,
        journal: &Arc<Journal>,
        run: &RunId,
    ) -> impl Fn(String) + Send + Sync + use<> {
        let (journal, run, reporter) = (journal.clone(), run.clone(), self.reporter.clone());
        // A journal that fails will fail a step's own record too.
        move |text| {
            _ = journal.append_event(&run, EventKind::Notice { text }).map(|event| reporter(&event))
        }
    }

    /// For what belongs to no run.
    pub fn say(&self, kind: EventKind) {
        (self.reporter)(&Event { seq: 0, run: RunId::new(""), at: Timestamp::now(), kind });
    }
}

/// An answer as a front end hands it in.
pub struct Given {
    pub choice: String,
    /// The person, and where they answered.
    pub by: String,
    pub text: Option<String>,
}

/// A run's place in its batch.
#[derive(Clone)]
pub struct BatchSlot {
    pub shared: Arc<Shared>,
    pub item: i64,
    pub base: (Revision, Option<String>),
}
