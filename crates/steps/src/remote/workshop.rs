//! A worker's side: an order comes in, the local executor carries it out, a delivery goes back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::Mutex;
use tribunal_core::gate::GateRun;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::run::Sandbox;
use tribunal_core::text::{one_line, slug};
use tribunal_core::turn::{Agent, TurnError, TurnErrorKind};
use tribunal_core::workers::{Worker, repository_name};
use tribunal_core::{CommitId, Context, Error, Result, RunId};
use tribunal_git::{Captured, Repo};
use tribunal_process::Spool;

use super::wire::{self, Delivery, Done, Order, Packed, Product, Work, again_if_it_fails};
use crate::{Executor, GateRequest, Local, Logs, TurnRequest, Watch, refs};

/// What a worker brings of its own. An order names a backend, and has no say in what that is.
pub trait Outfit: Send + Sync {
    fn sandbox(&self) -> Option<Sandbox>;
    fn key_variables(&self) -> Vec<String>;
    /// Puts this machine's backend and MCP servers in place of those of the same names.
    fn equip(&self, agent: &mut Agent) -> Result<()>;
    /// Tells whoever runs the worker.
    fn say(&self, text: String);
}

pub struct Workshop {
    pub worker: Worker,
    state_dir: PathBuf,
    outfit: Box<dyn Outfit>,
    /// By the repository's name.
    depots: BTreeMap<String, Depot>,
}

struct Depot {
    repo: Repo,
    local: Local,
    /// Fetches move one ref.
    fetching: Mutex<()>,
}

impl Workshop {
    pub async fn new(
        name: String,
        state_dir: &Path,
        urls: &[String],
        outfit: Box<dyn Outfit>,
    ) -> Result<Self> {
        let mut depots = BTreeMap::new();
        for url in urls {
            let name = repository_name(url);
            let last = slug(name.rsplit('/').next().unwrap_or_default());
            let dir = state_dir.join("depots").join(format!("{last}-{}", &digest(&name)[..10]));
            let repo = Repo::depot(&dir, url).await?;
            try_a_push(&repo).await.map_err(|error| {
                Error::usage(format!("could not push to {name}: {}", error.message))
                    .hint("check [workers] repositories, and this machine's git login")
            })?;
            let local = Local::new(&repo, state_dir)?;
            depots.insert(name, Depot { repo, local, fetching: Mutex::default() });
        }
        let worker = Worker { name, sandbox: outfit.sandbox().map(|sandbox| sandbox.name) };
        Ok(Self { worker, state_dir: state_dir.to_owned(), outfit, depots })
    }

    pub fn say(&self, text: String) {
        self.outfit.say(text);
    }

    pub async fn carry_out(&self, id: &str, order: Order, watch: &Watch<'_>) -> Delivery {
        self.say(format!("{}: started", one_line(id, 200)));
        let product = self.produce(id, order, watch).await;
        let how = product.as_ref().map_or_else(Error::to_string, |_| "ended".to_owned());
        self.say(format!("{}: {how}", one_line(id, 200)));
        Delivery { worker: self.worker.clone(), product }
    }

    async fn produce(&self, id: &str, order: Order, watch: &Watch<'_>) -> Result<Packed> {
        let (depot, namespace) = (self.admit(&order)?, &order.namespace);
        if let Packed::InGit(parcel) = &order.work {
            depot.stock(namespace, parcel).await?;
        }
        let work: Work = order.work.open(&depot.repo).await?;
        for revision in work.revisions() {
            depot.stock(namespace, revision).await?;
        }
        // Runs of two journals may have one id.
        let own = RunId::new(&digest(id)[..12]);
        let gates = |request: Box<GateRequest>| {
            let mut request =
                GateRequest { run: own.clone(), sandbox: self.outfit.sandbox(), ..*request };
            request.checks.key_variables.extend(self.outfit.key_variables());
            request
        };
        let (local, logs) = (&depot.local, Logs::under(&self.state_dir));
        let mut folder = logs.of_step(&own, work.step());
        let mut done = match work {
            Work::Turn(request, attachments) => {
                folder = logs.of_turn(&own, 0).path("");
                let request = self.own_turn(*request, &own, &attachments)?;
                let mut outcome = local.turn(0, &request, watch).await?;
                if let Some(conversation) = &mut outcome.answer.conversation {
                    conversation.worker = Some(self.worker.name.clone());
                }
                if let Err(error) = depot.send_work(namespace, &request, &outcome.captured).await {
                    // The turn is paid for, and its work stays in the depot.
                    outcome.answer.reply = Err(self.unsent(depot, &own, &error));
                    outcome.captured = Captured::unchanged(&request.start);
                    let done = Done::Turn(Box::new(outcome));
                    return Packed::of(&Product { done, logs: BTreeMap::new() }, &depot.repo).await;
                }
                Done::Turn(Box::new(outcome))
            }
            Work::Gates(it) => {
                let (run, worker) =
                    (local.gates(&gates(it), watch).await?, Some(self.worker.name.clone()));
                run.map_or(Done::Stopped, |run| Done::Gates(GateRun { worker, ..run }))
            }
            Work::OutsideReview(it) => local
                .outside_review(&gates(it), watch)
                .await?
                .map_or(Done::Stopped, Done::OutsideReview),
            Work::Obstacles(it) => Done::Obstacles(local.obstacles(&gates(it), watch).await?),
        };
        if watch.stop.is_requested() && matches!(done, Done::Obstacles(_)) {
            done = Done::Stopped;
        }
        let packed =
            Packed::of(&Product { done, logs: wire::gather_logs(&folder) }, &depot.repo).await?;
        depot.send(namespace, Vec::from_iter(packed.commit())).await?;
        if let Err(error) = depot.forget(&own, &logs).await {
            self.say(format!("could not tidy up: {error}"));
        }
        Ok(packed)
    }

    fn admit(&self, order: &Order) -> Result<&Depot> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '/';
        if order.protocol != wire::PROTOCOL
            || !order.namespace.starts_with(&format!("{}/", refs::ALL))
            || !order.namespace.chars().all(is_plain)
        {
            return Err(wire::another_version(Error::usage("it cannot read the order")));
        } else if order.needs_sandbox && self.worker.sandbox.is_none() {
            return Err(Error::usage("it has no sandbox, and your [sandbox] mode is \"required\"")
                .hint("give that worker one, or another task queue"));
        }
        self.depots.get(&order.repository).ok_or_else(|| {
            Error::usage(format!("it does not serve {}", one_line(&order.repository, 200)))
                .hint("add it to that worker's [workers] repositories, or use another task queue")
        })
    }

    fn own_turn(&self, request: TurnRequest, own: &RunId, files: &[String]) -> Result<TurnRequest> {
        let mut request =
            TurnRequest { run: own.clone(), sandbox: self.outfit.sandbox(), ..request };
        request.key_variables.extend(self.outfit.key_variables());
        self.outfit.equip(&mut request.agent)?;
        let ask = &mut request.ask;
        ask.conversation.take_if(|earlier| earlier.worker.as_ref() != Some(&self.worker.name));
        let folder = Spool::at(Logs::under(&self.state_dir).of_run(own).join("attachments"));
        for (at, (file, content)) in ask.attachments.iter_mut().zip(files).enumerate() {
            let kind = slug(file.path.rsplit('.').next().unwrap_or_default());
            let bytes = BASE64_STANDARD.decode(content).could_not("read an attachment")?;
            let path = folder.write(&format!("{at}.{kind}"), bytes)?.display().to_string();
            ask.prompt = ask.prompt.replace(&file.path, &path);
            file.path = path;
        }
        Ok(request)
    }

    fn unsent(&self, depot: &Depot, own: &RunId, error: &Error) -> TurnError {
        let (name, dir) = (&self.worker.name, depot.repo.root().display());
        let message = format!(
            "the worker {name} could not push its work, which it keeps under {} in {dir}: {}",
            refs::of_run(own),
            error.message
        );
        TurnError::new(TurnErrorKind::CannotStart, message)
    }
}

/// A worker that could not would find that out only after it had paid for a turn.
async fn try_a_push(repo: &Repo) -> Result<()> {
    let namespace = format!("{}/probe/{}", refs::ALL, tribunal_process::secrets::random_token()?);
    let commit = repo.wrap(Vec::new()).await?.commit;
    repo.send("origin", &namespace, std::slice::from_ref(&commit)).await?;
    repo.unsend("origin", &[format!("{namespace}/{commit}")]).await
}

impl Depot {
    async fn stock(&self, namespace: &str, revision: &Revision) -> Result<()> {
        let commit = &revision.commit;
        wire::require_id(commit.as_str())?;
        let _alone = self.fetching.lock().await;
        again_if_it_fails(3, || self.repo.stock(namespace, commit)).await?;
        match self.repo.resolve(commit.as_str()).await? {
            Some(found) if found == *revision => Ok(()),
            _ => {
                Err(Error::failed(format!("{commit} does not have the tree that the order names")))
            }
        }
    }

    async fn send_work(
        &self,
        namespace: &str,
        request: &TurnRequest,
        work: &Captured,
    ) -> Result<()> {
        let changed = (work.revision != request.start).then_some(&work.revision.commit);
        let commits = changed.into_iter().chain(work.left_out.iter().map(|left| &left.commit));
        self.send(namespace, commits.cloned().collect()).await
    }

    /// It tries for a minute, since this is paid for.
    async fn send(&self, namespace: &str, mut commits: Vec<CommitId>) -> Result<()> {
        commits.sort();
        commits.dedup();
        if commits.is_empty() {
            return Ok(());
        }
        again_if_it_fails(8, || self.repo.send("origin", namespace, &commits)).await
    }

    async fn forget(&self, own: &RunId, logs: &Logs) -> Result<()> {
        let pins = self.repo.refs(&refs::of_run(own)).await?;
        if !pins.is_empty() {
            self.repo.delete_refs(&pins).await?;
        }
        tribunal_git::remove(&logs.of_run(own))
    }
}
