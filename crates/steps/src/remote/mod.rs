//! The executor that sends steps to workers on other machines, and what a worker does with one.
//!
//! Code travels through a git remote, as commit ids; all else through a [`Queue`].

mod follow;
mod link;
mod wire;
mod workshop;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tribunal_agents::Answer;
use tribunal_core::gate::GateRun;
use tribunal_core::ids::{Revision, digest_of};
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_core::workers::{Dispatch, WorkerSettings, repository_name};
use tribunal_core::{CommitId, Error, Result, RunId};
use tribunal_git::{Captured, Repo};
use tribunal_process::Stop;

use crate::{
    Executor, GateRequest, Logs, Obstacle, OutsideReview, TurnOutcome, TurnRequest, Watch, refs,
};
use wire::{Done, Packed, Product, Work, again_if_it_fails};

pub use follow::unserved;
pub use link::{Link, Queue, Sight, Transport, install_transport, transport};
pub use wire::{Delivery, Order};
pub use workshop::{Outfit, Workshop};

/// How often a step is sent before the run pauses, if its workers keep vanishing.
pub const MOST_DISPATCHES: u32 = 3;

/// One run's dispatches, which outlive its process.
pub trait Ledger: Send + Sync {
    fn dispatches(&self, step: Option<&str>) -> Result<Vec<Dispatch>>;
    /// Returns its number.
    fn add(&self, step: &str, inputs: &str) -> Result<i64>;
    fn update(&self, dispatch: &Dispatch) -> Result<()>;
    /// Tells the person.
    fn notice(&self, text: String);
}

/// Where one run's steps go.
pub struct Route {
    pub journal: String,
    pub run: RunId,
    /// A git remote's name, or its URL.
    pub remote: String,
    /// An error shows only once a step needs them, so that a run can always be cancelled.
    pub settings: Result<WorkerSettings>,
    pub needs_sandbox: bool,
}

pub struct Remote {
    repo: Repo,
    logs: Logs,
    route: Route,
    link: Arc<Link>,
    ledger: Box<dyn Ledger>,
    /// What the remote is known to hold for this run.
    sent: Mutex<BTreeSet<CommitId>>,
}

/// How one dispatch ended.
enum Ending {
    Delivered(Box<Product>),
    /// The worker could not do it.
    Refused(Error),
    /// No worker had begun it.
    Withdrawn,
    Lost(String),
}

impl Remote {
    pub fn new(
        repo: &Repo,
        state_dir: &Path,
        route: Route,
        link: Arc<Link>,
        ledger: Box<dyn Ledger>,
    ) -> Self {
        let (repo, logs) = (repo.clone(), Logs::under(state_dir));
        Self { repo, logs, route, link, ledger, sent: Mutex::default() }
    }

    fn namespace(&self) -> String {
        refs::travelling(&self.route.journal, &self.route.run)
    }

    fn id(&self, dispatch: &Dispatch) -> String {
        let Route { journal, run, .. } = &self.route;
        let step = &dispatch.step[..dispatch.step.floor_char_boundary(150)];
        format!("{journal}/{run}/{step}/{}", dispatch.number)
    }

    fn earlier(&self, step: &str, inputs: &str) -> Result<Option<Dispatch>> {
        Ok(self.ledger.dispatches(Some(step))?.into_iter().rfind(|it| it.inputs == inputs))
    }

    async fn dispatch(&self, work: Work, inputs: &str, watch: &Watch<'_>) -> Result<Ending> {
        let step = work.step().to_owned();
        let order = tokio::select! {
            biased;
            () = watch.stop.requested() => return Ok(Ending::Withdrawn),
            order = self.order(work) => order,
        };
        let order = match order {
            Ok(order) => order,
            Err(error) => return Ok(Ending::Refused(error)),
        };
        let (number, inputs) = (self.ledger.add(&step, inputs)?, inputs.to_owned());
        let dispatch = Dispatch { number, step, inputs, worker: None, has_ended: false };
        self.follow(dispatch, Some(&order), watch).await
    }

    /// Sends the commits that it needs.
    async fn order(&self, work: Work) -> Result<Order> {
        let (remote, namespace) = (&self.route.remote, self.namespace());
        let remotes = self.repo.remotes().await?;
        let url = remotes.iter().find(|it| it.name == *remote).map_or(remote, |it| &it.url);
        let packed = Packed::of(&work, &self.repo).await?;
        let mut sent = self.sent.lock().await;
        let mut due = Vec::from_iter(work.revisions().iter().map(|it| it.commit.clone()));
        due.extend(packed.commit());
        due.retain(|commit| !sent.contains(commit));
        if !due.is_empty() {
            again_if_it_fails(3, || self.repo.send(remote, &namespace, &due)).await.map_err(
                |error| {
                    Error::failed(format!(
                        "could not send the code to the workers: {}",
                        error.message
                    ))
                    .hint(format!("check that you may push to {namespace}/ there"))
                },
            )?;
            sent.extend(due);
        }
        Ok(Order {
            protocol: wire::PROTOCOL,
            repository: repository_name(url),
            namespace,
            needs_sandbox: self.route.needs_sandbox,
            work: packed,
        })
    }

    /// Fetches a worker's commit, and takes nobody's word for its tree.
    async fn receive(&self, commit: &CommitId) -> Result<Revision> {
        wire::require_id(commit.as_str())?;
        let (remote, namespace) = (&self.route.remote, self.namespace());
        again_if_it_fails(3, || self.repo.receive(remote, &namespace, commit)).await?;
        self.sent.lock().await.insert(commit.clone());
        let found = self.repo.resolve(commit.as_str()).await?;
        found.ok_or_else(|| Error::failed(format!("the remote has no commit {commit}")))
    }

    async fn open(&self, packed: Packed) -> Result<Product> {
        let packed = match packed.commit() {
            Some(commit) => Packed::InGit(self.receive(&commit).await?),
            None => packed,
        };
        packed.open(&self.repo).await
    }

    async fn turn_outcome(
        &self,
        number: i64,
        request: &TurnRequest,
        ending: Ending,
        stop: &Stop,
    ) -> Result<TurnOutcome> {
        let without_reply = |kind, message: &str, started| TurnOutcome {
            answer: Answer {
                reply: Err(TurnError::new(kind, message)),
                usage: Default::default(),
                conversation: None,
            },
            captured: Captured::unchanged(&request.start),
            started,
        };
        let mut outcome = match ending {
            Ending::Delivered(product) => {
                let Done::Turn(outcome) = product.done else { return Err(out_of_turn()) };
                wire::keep_logs(&product.logs, &self.logs.of_turn(&request.run, number).path(""))?;
                // Its work could not be sent, and no other run's would be.
                if outcome.started
                    && outcome
                        .answer
                        .reply
                        .as_ref()
                        .is_err_and(|it| it.kind == TurnErrorKind::CannotStart)
                {
                    self.link.give_up();
                }
                unless_stopped(stop, self.take_work(number, request, *outcome)).await?
            }
            Ending::Refused(error) => {
                without_reply(TurnErrorKind::CannotStart, &error.to_string(), false)
            }
            Ending::Withdrawn => {
                without_reply(TurnErrorKind::Interrupted, "it was withdrawn", false)
            }
            Ending::Lost(why) => without_reply(TurnErrorKind::Interrupted, &why, true),
        };
        if let Err(error) = &mut outcome.answer.reply
            && error.kind == TurnErrorKind::Interrupted
            && !stop.is_requested()
        {
            error.kind = TurnErrorKind::Lost;
        }
        Ok(outcome)
    }

    /// Pins a turn's commits here as if it had run here.
    async fn take_work(
        &self,
        number: i64,
        request: &TurnRequest,
        mut outcome: TurnOutcome,
    ) -> Result<TurnOutcome> {
        let Captured { revision, left_out, .. } = &mut outcome.captured;
        if *revision != request.start {
            *revision = self.receive(&revision.commit).await?;
            self.repo.set_ref(&refs::checkpoint(&request.run, number), &revision.commit).await?;
        }
        for (at, left) in (1..).zip(left_out) {
            self.receive(&left.commit).await?;
            left.reference = format!("{}/{number}/left-out-{at}", refs::saved(&request.run));
            self.repo.set_ref(&left.reference, &left.commit).await?;
        }
        Ok(outcome)
    }

    /// Fetches first what a worker has pushed and nobody has taken, and gives its refs.
    async fn clear_remote(&self) -> Result<Vec<String>> {
        let (remote, mut saved) = (&self.route.remote, Vec::new());
        let names = self.repo.sent(remote, &self.namespace()).await?;
        for commit in names.iter().filter_map(|name| name.rsplit('/').next()).map(CommitId::new) {
            let is_known = self.sent.lock().await.contains(&commit);
            if !is_known && self.repo.resolve(commit.as_str()).await?.is_none() {
                let name = format!("{}/unclaimed-{}", refs::saved(&self.route.run), commit.short());
                self.repo.set_ref(&name, &self.receive(&commit).await?.commit).await?;
                saved.push(name);
            }
        }
        again_if_it_fails(3, || self.repo.unsend(remote, &names)).await.map(|()| saved)
    }

    /// For a step that is safe to repeat. Nothing means that it was stopped.
    async fn repeatable(
        &self,
        request: &GateRequest,
        work: fn(Box<GateRequest>) -> Work,
        watch: &Watch<'_>,
    ) -> Result<Option<Done>> {
        let work = work(Box::new(request.clone()));
        let (inputs, mut why) = (digest_of(&work)?, String::new());
        let mut open = self.earlier(&request.step, &inputs)?.filter(|it| !it.has_ended);
        for _ in 0..MOST_DISPATCHES {
            let ending = match open.take() {
                Some(dispatch) => self.follow(dispatch, None, watch).await?,
                None => self.dispatch(work.clone(), &inputs, watch).await?,
            };
            why = match ending {
                _ if watch.stop.is_requested() => return Ok(None),
                Ending::Delivered(product) => {
                    wire::keep_logs(
                        &product.logs,
                        &self.logs.of_step(&request.run, &request.step),
                    )?;
                    match product.done {
                        Done::Stopped => "its worker was stopped".to_owned(),
                        done => return Ok(Some(done)),
                    }
                }
                Ending::Refused(error) => return Err(error),
                Ending::Withdrawn => "it was withdrawn".to_owned(),
                Ending::Lost(why) => why,
            };
            self.ledger.notice(format!("{} has no result: {why}", request.step));
        }
        Err(lost_too_often(&request.step, &why))
    }
}

pub fn lost_too_often(step: &str, why: &str) -> Error {
    Error::failed(format!("{step} was lost {MOST_DISPATCHES} times: {why}"))
        .hint("look at the workers, then resume")
}

fn is_of(request: &GateRequest, run: &GateRun) -> bool {
    run.tree == request.revision.tree
        && run.then.as_ref().map(|it| &it.tree) == request.then.as_ref().map(|it| &it.tree)
}

/// A fetch that stalls must not hold up a stop. Its step stays open.
async fn unless_stopped<T>(stop: &Stop, fetching: impl Future<Output = Result<T>>) -> Result<T> {
    let given_up = async {
        stop.requested().await;
        tokio::time::sleep(follow::STOPPING_TAKES).await
    };
    tokio::select! {
           fetched = fetching => fetched,
           () = given_up => Err(Error::failed("it was interrupted while it fetched a worker's result")),
    }
}

fn out_of_turn() -> Error {
    Error::failed("a worker answered with the result of another step")
}

#[async_trait]
impl Executor for Remote {
    async fn turn(&self, number: i64, request: &TurnRequest, watch: &Watch) -> Result<TurnOutcome> {
        let inputs = Dispatch::inputs_of_turn(number);
        let ending = self.dispatch(Work::turn(request)?, &inputs, watch).await?;
        self.turn_outcome(number, request, ending, watch.stop).await
    }

    /// The worker has gone on without this process, so the turn is awaited.
    async fn recover_turn(
        &self,
        number: i64,
        request: &TurnRequest,
        stop: &Stop,
    ) -> Result<TurnOutcome> {
        let ending = match self.earlier(&request.step, &Dispatch::inputs_of_turn(number))? {
            Some(dispatch) => self.follow(dispatch, None, &Watch { stop, activity: &drop }).await?,
            None => Ending::Withdrawn,
        };
        self.turn_outcome(number, request, ending, stop).await
    }

    async fn gates(&self, request: &GateRequest, watch: &Watch) -> Result<Option<GateRun>> {
        match self.repeatable(request, Work::Gates, watch).await? {
            Some(Done::Gates(run)) if is_of(request, &run) => Ok(Some(run)),
            None => Ok(None),
            Some(_) => Err(out_of_turn()),
        }
    }

    async fn outside_review(
        &self,
        request: &GateRequest,
        watch: &Watch,
    ) -> Result<Option<OutsideReview>> {
        match self.repeatable(request, Work::OutsideReview, watch).await? {
            Some(Done::OutsideReview(review)) => Ok(Some(review)),
            None => Ok(None),
            Some(_) => Err(out_of_turn()),
        }
    }

    async fn obstacles(&self, request: &GateRequest, watch: &Watch) -> Result<Vec<Obstacle>> {
        match self.repeatable(request, Work::Obstacles, watch).await? {
            Some(Done::Obstacles(obstacles)) => Ok(obstacles),
            None => Ok(Vec::new()),
            Some(_) => Err(out_of_turn()),
        }
    }

    fn is_here(&self) -> bool {
        false
    }

    async fn release(&self) -> Result<Vec<String>> {
        let withdrawn = async {
            for dispatch in self.ledger.dispatches(None)?.into_iter().filter(|it| !it.has_ended) {
                let queue = self.link.queue(self.route.settings.as_ref().map_err(Clone::clone)?);
                queue.await?.withdraw(&self.id(&dispatch)).await?;
                self.ledger.update(&Dispatch { has_ended: true, ..dispatch })?;
            }
            Ok(())
        };
        let withdrawn = withdrawn.await.map_err(|error: Error| {
            Error::failed(format!("a step may still run on a worker: {}", error.message))
        });
        let removed = tokio::time::timeout(follow::STOPPING_TAKES, self.clear_remote()).await;
        withdrawn.and(removed.unwrap_or_else(|_| Err(Error::failed("the remote does not answer"))))
    }
}
