//! What front ends call. Nothing here knows of terminals or protocols.

mod action_items;
mod answer;
mod apply;
mod attach;
mod backtest;
mod batch;
mod build;
mod clean;
mod conventions;
mod costs;
mod debate;
mod dismiss;
mod dispatch;
mod doctor;
mod forge;
mod hooks;
mod hosted;
mod init;
mod inspect;
mod launch;
mod meetings;
mod notify;
mod open;
mod overview;
mod own;
mod payers;
mod picture;
mod receipt;
pub mod receipt_lines;
mod recorded;
mod report;
mod review;
mod review_report;
mod scratch;
mod sequel;
mod setup;
mod staff;
mod start;
mod verify;
mod watch;
mod workers;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tribunal_catalog::places::Places;
use tribunal_core::event::{Event, EventKind};
use tribunal_core::question::Question;
use tribunal_core::span::Moment;
use tribunal_core::text::{list, one_line};
use tribunal_core::{Context, Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::{Journal, RunRecord};
use tribunal_process::Stop;

pub use answer::{Answered, Given, person};
pub use apply::{ApplyOptions, ApplyReport};
pub use backtest::{Backtest, BacktestOptions, BacktestProgress, CommitOutcome, JudgedCommit};
pub use batch::{
    BatchOptions, BatchOutcome, BatchReport, BatchSource, ItemOutcome, ItemReport, Seat,
};
pub use build::PlanSource;
pub use clean::CleanReport;
pub use conventions::{conventions, real_path};
pub use costs::{Branch, CostReport, CostRow};
pub use debate::{MeetOptions, RefineOptions, Told};
pub use doctor::{Diagnosis, Health, doctor};
pub use forge::{
    ForgeCommand, IssueOptions, IssueReport, Listing, PrOptions, PrReviewOptions, PullReport,
    names_an_issue,
};
pub use hosted::{HostedTurn, OpenRun};
pub use init::Setup;
pub use inspect::{Details, Diff, Log, StepReport, TurnReport};
pub use launch::{Job, Launch};
pub use meetings::{MeetingReport, MeetingStatus};
pub use open::Opened;
pub use overview::{Attention, EditorState, ProjectLine, RunLine};
pub use own::ResumeOptions;
pub use picture::{Picture, TaskNode};
pub use receipt::{GateLine, Receipt};
pub use recorded::{Mvp, MvpStatus};
pub use report::{Debated, Report};
pub use review::ReviewOptions;
pub use review_report::{Issue, ReviewReport};
pub use setup::{Overrides, Settings, settings};
pub use start::RunOptions;
pub use tribunal_git::Scope;
pub use tribunal_steps::remote::install_transport;
pub use verify::VerifyOptions;
pub use workers::WorkerOptions;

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
    pub seat: Option<Seat>,
}

impl Session {
    pub fn unattended() -> Self {
        Self {
            reporter: Arc::new(|_| ()),
            stop: Stop::default(),
            asker: None,
            yes: false,
            detach: false,
            seat: None,
        }
    }

    pub fn detached() -> Self {
        Self { detach: true, ..Self::unattended() }
    }

    /// The repository from which a run is to start.
    fn origin(&self, repo: &Repo) -> Repo {
        self.seat.as_ref().map_or(repo.clone(), |seat| repo.as_at(seat.base.clone()))
    }

    /// For what belongs to no run.
    fn say(&self, kind: EventKind) {
        (self.reporter)(&Event { seq: 0, run: RunId::new(""), at: Moment::now(), kind });
    }
}

/// For a server: the engine waits for SQLite, and its futures stay on one thread. The work has a
/// runtime of its own, since the server's may end in mid-call.
pub async fn on_a_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.could_not("start")?.block_on(work())
    });
    done.await.unwrap_or_else(|fault| Err(Error::failed(fault.to_string())))
}

/// Makes a new repository of a folder's files.
pub async fn create_repository(dir: &Path, message: &str) -> Result<()> {
    Repo::create(dir, message).await
}

pub struct Engine {
    places: Places,
    /// Where the user is.
    dir: PathBuf,
    journal: Arc<Journal>,
}

impl Engine {
    pub fn open(places: Places, dir: &Path) -> Result<Self> {
        // Prompts, replies and checkouts are the user's alone.
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&places.state);
        created.could_not(format_args!("create {}", places.state.display())).map_err(|error| {
            error.into_usage().hint("set TRIBUNAL_HOME to a folder that you can write to")
        })?;
        let journal = Arc::new(Journal::open(&places.state.join("journal.db"))?);
        Ok(Self {
            dir: open::home_of(&places.state, dir).unwrap_or(dir.to_owned()),
            places,
            journal,
        })
    }

    fn in_folder(&self, dir: PathBuf) -> Self {
        Self { places: self.places.clone(), dir, journal: self.journal.clone() }
    }

    /// By id, unique prefix or one of its meetings; with no name, this repository's newest.
    async fn find(&self, name: Option<&str>) -> Result<RunRecord> {
        let Some(name) = name else {
            let project = Repo::discover(&self.dir).await?.project();
            let none = || {
                Error::usage("this repository has no run yet")
                    .hint("start one with `tribunal run \"your request\"`")
            };
            return self.journal.runs(Some(&project), 1)?.pop().ok_or_else(none);
        };
        if let Some(record) = self.journal.run(&RunId::new(name))? {
            return Ok(record);
        }
        let of_meeting = self.run_of_meeting(name)?;
        let name = of_meeting.as_deref().unwrap_or(name);
        let mut matches =
            if name.is_empty() { Vec::new() } else { self.journal.runs_starting_with(name)? };
        if matches.iter().any(|(id, _)| id.as_str() == name) {
            matches.retain(|(id, _)| id.as_str() == name);
        } else if let Ok(repo) = Repo::discover(&self.dir).await {
            // A prefix must not reach into another project by accident.
            matches.retain(|(_, project)| *project == repo.project());
        }
        let ids: Vec<&str> = matches.iter().map(|(id, _)| id.as_str()).collect();
        match ids[..] {
            [id] => self.record(&RunId::new(id)),
            [] => Err(Error::usage(format!("there is no run `{}`", one_line(name, 60)))
                .hint("`tribunal status` lists the runs")),
            _ => Err(Error::usage(format!("`{name}` could be {}", list(&ids)))
                .hint("give more of the id")),
        }
    }

    fn record(&self, run: &RunId) -> Result<RunRecord> {
        self.journal.run(run)?.ok_or_else(|| Error::usage(format!("there is no run `{run}`")))
    }

    /// The checkout that the run started in, or the user's present one if that is gone.
    async fn repo_of(&self, record: &RunRecord) -> Result<Repo> {
        match Repo::discover(&record.root).await {
            Ok(repo) => Ok(repo),
            Err(gone) => Repo::discover(&self.dir)
                .await
                .ok()
                .filter(|repo| repo.project() == record.project)
                .ok_or(gone),
        }
    }

    fn owner_lock(&self, run: &RunId) -> PathBuf {
        self.places.state.join("locks").join(run.as_str())
    }
}
