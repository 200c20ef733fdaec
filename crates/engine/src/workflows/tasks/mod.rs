//! Building a plan's tasks side by side. Each starts from the merged work so far, and only the merge
//! queue runs gates.
//!
//! Timing decides the commit from which a task starts, which tasks are merged together, and who
//! waits for a resolver. All that is journalled first, and taken as recorded on a replay.

mod inspection;
mod job;
mod ladder;
mod queue;

use futures_util::StreamExt;
use futures_util::future::{FutureExt, LocalBoxFuture};
use futures_util::stream::FuturesUnordered;
use tribunal_core::gate::GateRun;
use tribunal_core::ids::Revision;
use tribunal_core::plan::{Schedule, Task};
use tribunal_core::reply::Work;
use tribunal_core::text::{list, one_line};
use tribunal_steps::refs;

use super::examine::Examiner;
use crate::run::{Flow, Halt, Remark, Run, Step};
use job::{Job, Turnout};
use queue::Fate;

/// Where the journal keeps each set of tasks that was taken up, for front ends to draw.
pub const GRAPH: &str = "graph/";

/// The merged work, and the gates on it.
#[derive(Clone)]
pub struct Tip {
    pub revision: Revision,
    /// Nothing before the first merge.
    pub gates: Option<GateRun>,
}

pub struct Built {
    pub tip: Tip,
    /// Why some tasks are not done.
    pub unfinished: Vec<String>,
    /// What the workers said about tests.
    pub excuses: Work,
}

/// What the tasks of one plan share.
pub struct Site<'a> {
    pub run: &'a Run,
    pub examiner: &'a Examiner<'a>,
    /// Comes before each task's id in its key.
    pub key: String,
    pub approach: String,
}

enum Done {
    Worked(Box<Job>, Flow<Turnout>),
    Asked(Box<Job>, Flow<bool>),
    Merged(Vec<Job>, Flow<(Tip, Vec<Fate>)>),
}

struct Scheduler<'a> {
    site: &'a Site<'a>,
    schedule: Schedule,
    built: Built,
    steps: Vec<Step>,
    active: FuturesUnordered<LocalBoxFuture<'a, Done>>,
    working: usize,
    is_merging: bool,
    batches: u32,
    queue: Vec<Job>,
    /// The task that is resolving a conflict, and those with one that wait for it: resolved side by
    /// side, they would only conflict again.
    resolving: Option<usize>,
    held: Vec<Job>,
    /// Held up by a halt, or by a question that nobody is there to answer.
    parked: Vec<(Job, bool)>,
    halt: Option<Halt>,
}

impl Site<'_> {
    pub fn step(&self, key: &str, task: &Task) -> Step {
        let title = format!(
            "{}: {}",
            key.rsplit('/').next().unwrap_or_default(),
            one_line(&task.title, 60)
        );
        Step::new(key, title).by(&job::role_for(self.run, task))
    }

    pub fn steps(&self, tasks: &[Task]) -> Vec<Step> {
        tasks.iter().map(|task| self.step(&format!("{}/{}", self.key, task.id), task)).collect()
    }

    /// A task's step is `prefix` and its id.
    fn announce(&self, prefix: &str, tasks: &[Task], steps: &[Step]) -> tribunal_core::Result<()> {
        self.run.remember(&format!("{GRAPH}{prefix}"), &(prefix, tasks))?;
        self.run.announce(steps)
    }

    pub async fn build(&self, tasks: Vec<Task>, tip: Tip) -> Flow<Built> {
        let steps = self.steps(&tasks);
        self.announce(&format!("{}/", self.key), &tasks, &steps)?;
        let mut scheduler = Scheduler {
            site: self,
            schedule: Schedule::new(tasks),
            built: Built { tip, unfinished: Vec::new(), excuses: Work::default() },
            steps,
            active: FuturesUnordered::new(),
            working: 0,
            is_merging: false,
            batches: 0,
            queue: Vec::new(),
            resolving: None,
            held: Vec::new(),
            parked: Vec::new(),
            halt: None,
        };
        scheduler.drive().await;
        for (job, _) in &scheduler.parked {
            save(self.run, job).await?;
            self.run.suspend(&job.step)?;
        }
        scheduler.halt.map_or(Ok(scheduler.built), Err)
    }
}

impl<'a> Scheduler<'a> {
    /// Nothing that has started is dropped: after a halt, the rest is awaited.
    async fn drive(&mut self) {
        // An empty batch runs the baseline while the first tasks work.
        self.merge(Vec::new());
        loop {
            if let Err(error) = self.start_ready().and_then(|()| self.start_merge()) {
                self.halt_with(error.into());
            }
            let Some(done) = self.active.next().await else {
                if self.take_up_answered() {
                    continue;
                }
                self.parked.extend(
                    self.queue.drain(..).chain(self.held.drain(..)).map(|job| (job, false)),
                );
                if !self.parked.is_empty() {
                    self.halt_with(Halt::Waiting);
                }
                return;
            };
            // Whatever else is done by now joins the same batch.
            let mut done = Some(done);
            while let Some(next) = done {
                if let Err(halt) = self.hear(next).await {
                    self.halt_with(halt);
                }
                done = self.active.next().now_or_never().flatten();
            }
        }
    }

    fn halt_with(&mut self, halt: Halt) {
        self.halt.get_or_insert(halt);
    }

    fn start_ready(&mut self) -> tribunal_core::Result<()> {
        let run = self.site.run;
        while self.working < run.limits.jobs as usize
            && let Some(at) = self.schedule.take_ready()
        {
            let step = self.steps[at].clone();
            let start = match run.recall(&step.key)? {
                Some(start) => start,
                None if self.halt.is_some() || run.stop.is_requested() => {
                    self.halt_with(Halt::Stopped);
                    continue;
                }
                None => run
                    .remember(&step.key, &self.built.tip.revision)
                    .map(|()| self.built.tip.revision.clone())?,
            };
            run.open(&step)?;
            self.work(Job::new(
                run,
                at,
                step,
                self.schedule.task(at).clone(),
                start,
                !self.schedule.is_a_part(at),
            ));
        }
        Ok(())
    }

    fn work(&mut self, mut job: Job) {
        let site = self.site;
        let lane = site.run.lane();
        self.working += 1;
        self.active.push(Box::pin(async move {
            let _lane = lane;
            let turnout = job.advance(site).await;
            Done::Worked(Box::new(job), turnout)
        }));
    }

    fn ask(&mut self, mut job: Job) {
        let run = self.site.run;
        self.active.push(Box::pin(async move {
            let goes_on = ladder::ask(run, &mut job).await;
            Done::Asked(Box::new(job), goes_on)
        }));
    }

    /// An answer may have come from another process while the rest was being built.
    fn take_up_answered(&mut self) -> bool {
        let is_answered = |(job, is_asking): &mut (Job, bool)| {
            *is_asking && self.site.run.is_answered(&ladder::question_key(job))
        };
        let answered: Vec<_> = self.parked.extract_if(.., is_answered).collect();
        let any = !answered.is_empty();
        answered.into_iter().for_each(|(job, _)| self.ask(job));
        any
    }

    fn start_merge(&mut self) -> tribunal_core::Result<()> {
        if self.resolving.is_none() {
            self.queue.append(&mut self.held);
        }
        if self.is_merging || self.queue.is_empty() {
            return Ok(());
        }
        let (run, key) = (self.site.run, format!("{}/merge/{}", self.site.key, self.batches + 1));
        let waiting: Vec<String> = self.queue.iter().map(Job::ticket).collect();
        let tickets = match run.recall::<Vec<String>>(&format!(":{key}"))? {
            Some(tickets) if tickets.iter().all(|ticket| waiting.contains(ticket)) => tickets,
            // The rest of that batch is still being replayed.
            Some(_) if !self.active.is_empty() => return Ok(()),
            _ if self.halt.is_some() => return Ok(()),
            _ => run.remember(&format!(":{key}"), &waiting).map(|()| waiting)?,
        };
        let mut batch: Vec<Job> =
            self.queue.extract_if(.., |job| tickets.contains(&job.ticket())).collect();
        batch.sort_by_key(|job| job.at);
        self.batches += 1;
        self.merge(batch);
        Ok(())
    }

    fn merge(&mut self, batch: Vec<Job>) {
        let (site, tip) = (self.site, self.built.tip.clone());
        // The tasks that wait for this merge will want their share.
        let lane = site.run.lane();
        self.is_merging = true;
        self.active.push(Box::pin(async move {
            let _lane = lane;
            let merged = queue::merge(site, tip, &batch).await;
            Done::Merged(batch, merged)
        }));
    }

    async fn hear(&mut self, done: Done) -> Flow<()> {
        let run = self.site.run;
        match done {
            Done::Worked(job, turnout) => {
                self.working -= 1;
                self.resolving
                    .take_if(|at| *at == job.at && !matches!(turnout, Ok(Turnout::Ready)));
                match turnout {
                    Ok(Turnout::Ready) => self.queue.push(*job),
                    Ok(Turnout::Stuck) => self.ask(*job),
                    Ok(Turnout::Split(parts)) => self.split(&job, parts).await?,
                    Err(halt) => return self.park([*job], halt),
                }
            }
            Done::Asked(job, Ok(true)) => self.work(*job),
            Done::Asked(job, Ok(false)) => self.give_up(&job).await?,
            Done::Asked(job, Err(Halt::Waiting)) => self.parked.push((*job, true)),
            Done::Asked(job, Err(halt)) => return self.park([*job], halt),
            // The queue stays shut: a later batch would be built on the wrong tree.
            Done::Merged(batch, Err(halt)) => return self.park(batch, halt),
            Done::Merged(batch, Ok((tip, fates))) => {
                (self.is_merging, self.built.tip) = (false, tip);
                self.resolving.take_if(|at| batch.iter().any(|job| job.at == *at));
                for (mut job, fate) in batch.into_iter().zip(fates) {
                    match fate {
                        Fate::Returned(returned)
                            if !returned.conflicts.is_empty() && self.must_wait(&job)? =>
                        {
                            self.held.push(job)
                        }
                        Fate::Merged(revision) => self.land(&job, &revision)?,
                        Fate::Returned(returned) => {
                            job.take_back(*returned);
                            self.work(job);
                        }
                    }
                }
                run.progress().head = Some(self.built.tip.revision.clone());
            }
        }
        Ok(())
    }

    fn must_wait(&mut self, job: &Job) -> tribunal_core::Result<bool> {
        let (run, key) = (self.site.run, format!(":hold/{}/{}", self.batches, job.ticket()));
        let waits = run.recall(&key)?.unwrap_or(self.resolving.is_some());
        self.resolving = self.resolving.or((!waits).then_some(job.at));
        run.remember(&key, &waits).map(|()| waits)
    }

    fn park(&mut self, jobs: impl IntoIterator<Item = Job>, halt: Halt) -> Flow<()> {
        self.parked.extend(jobs.into_iter().map(|job| (job, false)));
        Err(halt)
    }

    fn land(&mut self, job: &Job, revision: &Revision) -> tribunal_core::Result<()> {
        let (run, work, excuses) = (self.site.run, &job.work, &mut self.built.excuses);
        run.land(&revision.tree, work.subject.as_deref().unwrap_or(&job.task.title), &work.summary);
        excuses.why_no_test = excuses.why_no_test.take().or(work.why_no_test.clone());
        excuses.why_fewer_tests = excuses.why_fewer_tests.take().or(work.why_fewer_tests.clone());
        self.schedule
            .merged(job.at)
            .into_iter()
            .try_for_each(|at| run.close(&self.steps[at], Remark::new(true, "merged")))
    }

    async fn split(&mut self, job: &Job, parts: Vec<Task>) -> Flow<()> {
        save(self.site.run, job).await?;
        let steps: Vec<Step> = parts
            .iter()
            .map(|part| self.site.step(&format!("{}+{}", job.step.key, part.id), part))
            .collect();
        self.site.announce(&format!("{}+", job.step.key), &parts, &steps)?;
        self.steps.extend(steps);
        self.schedule.split(job.at, parts);
        Ok(())
    }

    async fn give_up(&mut self, job: &Job) -> Flow<()> {
        let run = self.site.run;
        let (lost, why) = (self.schedule.failed(job.at), job.last_failure());
        for at in &lost {
            let detail = if *at == job.at {
                why.clone()
            } else {
                format!("not done, since it needs {}", job.task.id)
            };
            run.close(&self.steps[*at], Remark::new(false, detail))?;
        }
        let others: Vec<&str> =
            lost.iter().skip(1).map(|at| self.schedule.task(*at).id.as_str()).collect();
        let behind =
            if others.is_empty() { String::new() } else { format!(" (and so {})", list(&others)) };
        self.built.unfinished.push(format!("task {}{behind} is not done: {why}", job.task.id));
        if let Some(saved) = save(run, job).await? {
            run.note(format!("the work on task {} is in {saved}", job.task.id));
        }
        Ok(())
    }
}

/// Work that is on no branch.
async fn save(run: &Run, job: &Job) -> tribunal_core::Result<Option<String>> {
    if job.current.tree == job.base.tree {
        return Ok(None);
    }
    let saved = refs::saved_task(&run.id, &job.step.key);
    run.repo.set_ref(&saved, &job.current.commit).await.map(|()| Some(saved))
}
