//! Building a plan's tasks side by side. Each starts from the merged work so far, and only the merge
//! queue runs gates.
//!
//! Timing decides the commit from which a task starts, which tasks are merged together, and who
//! waits for a resolver. All that is journalled first, and taken as recorded on a replay.

mod context;
mod escalation;
mod inspection;
mod job;
mod queue;
pub mod whole_plan;

use futures_util::StreamExt;
use futures_util::future::{FutureExt, LocalBoxFuture};
use futures_util::stream::FuturesUnordered;
use tribunal_core::candidate::Candidate;
use tribunal_core::ids::Revision;
use tribunal_core::plan::{Schedule, Task};
use tribunal_core::reply::WorkReply;
use tribunal_core::text::list;
use tribunal_runtime::{Flow, Halt, Remark, Run, Step};
use tribunal_steps::refs;

use context::TaskContext;
use job::{TaskJob, TaskResult};
use queue::{MergeResult, Tip};

enum Done {
    Worked(Box<TaskJob>, Flow<TaskResult>),
    Asked(Box<TaskJob>, Flow<bool>),
    Merged(Vec<TaskJob>, Flow<(Tip, Vec<MergeResult>)>),
}

struct Scheduler<'a> {
    run: &'a Run,
    context: &'a TaskContext<'a>,
    schedule: Schedule,
    tip: Tip,
    candidate: Candidate,
    excuses: WorkReply,
    steps: Vec<Step>,
    active: FuturesUnordered<LocalBoxFuture<'a, Done>>,
    working: usize,
    is_merging: bool,
    batches: u32,
    queue: Vec<TaskJob>,
    /// The task that is resolving a conflict, and those with one that wait for it: resolved side by
    /// side, they would only conflict again.
    resolving: Option<usize>,
    held: Vec<TaskJob>,
    /// Held up by a halt, or by a question that nobody is there to answer.
    parked: Vec<(TaskJob, bool)>,
    halt: Option<Halt>,
}

/// A task that is given up is entered in the candidate. `excuses` gains what workers say about tests.
async fn build_tasks(
    context: &TaskContext<'_>,
    tasks: Vec<Task>,
    candidate: Candidate,
    excuses: WorkReply,
) -> Flow<(Candidate, WorkReply)> {
    let (run, steps) = (context.build.run, context.steps(&tasks));
    context.announce(&format!("{}/", context.key), &tasks, &steps)?;
    run.report(&candidate);
    let mut scheduler = Scheduler {
        run,
        context,
        schedule: Schedule::new(tasks),
        tip: Tip { revision: candidate.revision.clone(), gates: None },
        candidate,
        excuses,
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
        save(run, job).await?;
        run.suspend(&job.step)?;
    }
    scheduler.halt.map_or(Ok((scheduler.candidate, scheduler.excuses)), Err)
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
                if let Err(halt) = self.handle(next).await {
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
        let run = self.run;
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
                    .remember(&step.key, &self.tip.revision)
                    .map(|()| self.tip.revision.clone())?,
            };
            run.open(&step)?;
            self.work(TaskJob::new(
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

    fn work(&mut self, mut job: TaskJob) {
        let context = self.context;
        let budget_share = self.run.budget_share();
        self.working += 1;
        self.active.push(Box::pin(async move {
            let _budget_share = budget_share;
            let result = job.advance(context).await;
            Done::Worked(Box::new(job), result)
        }));
    }

    fn ask(&mut self, mut job: TaskJob) {
        let run = self.run;
        self.active.push(Box::pin(async move {
            let goes_on = escalation::ask(run, &mut job).await;
            Done::Asked(Box::new(job), goes_on)
        }));
    }

    /// An answer may have come from another process while the rest was being built.
    fn take_up_answered(&mut self) -> bool {
        let is_answered = |(job, is_asking): &mut (TaskJob, bool)| {
            *is_asking && self.run.is_answered(&escalation::question_key(job))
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
        let (run, key) = (self.run, format!("{}/merge/{}", self.context.key, self.batches + 1));
        let waiting: Vec<String> = self.queue.iter().map(TaskJob::offer_name).collect();
        let offers = match run.recall::<Vec<String>>(&format!(":{key}"))? {
            Some(offers) if offers.iter().all(|offer_name| waiting.contains(offer_name)) => offers,
            // The rest of that batch is still being replayed.
            Some(_) if !self.active.is_empty() => return Ok(()),
            _ if self.halt.is_some() => return Ok(()),
            _ => run.remember(&format!(":{key}"), &waiting).map(|()| waiting)?,
        };
        let mut batch: Vec<TaskJob> =
            self.queue.extract_if(.., |job| offers.contains(&job.offer_name())).collect();
        batch.sort_by_key(|job| job.at);
        self.batches += 1;
        self.merge(batch);
        Ok(())
    }

    fn merge(&mut self, batch: Vec<TaskJob>) {
        let (context, tip) = (self.context, self.tip.clone());
        // The tasks that wait for this merge will want their share.
        let budget_share = self.run.budget_share();
        self.is_merging = true;
        self.active.push(Box::pin(async move {
            let _budget_share = budget_share;
            let merged = queue::merge(context, tip, &batch).await;
            Done::Merged(batch, merged)
        }));
    }

    async fn handle(&mut self, done: Done) -> Flow<()> {
        let run = self.run;
        match done {
            Done::Worked(job, result) => {
                self.working -= 1;
                self.resolving
                    .take_if(|at| *at == job.at && !matches!(result, Ok(TaskResult::Ready)));
                match result {
                    Ok(TaskResult::Ready) => self.queue.push(*job),
                    Ok(TaskResult::Stuck) => self.ask(*job),
                    Ok(TaskResult::Split(parts)) => self.split(&job, parts).await?,
                    Err(halt) => return self.park([*job], halt),
                }
            }
            Done::Asked(job, Ok(true)) => self.work(*job),
            Done::Asked(job, Ok(false)) => self.give_up(&job).await?,
            Done::Asked(job, Err(Halt::Waiting)) => self.parked.push((*job, true)),
            Done::Asked(job, Err(halt)) => return self.park([*job], halt),
            // The queue stays shut: a later batch would be built on the wrong tree.
            Done::Merged(batch, Err(halt)) => return self.park(batch, halt),
            Done::Merged(batch, Ok((tip, results))) => {
                (self.is_merging, self.tip) = (false, tip);
                self.resolving.take_if(|at| batch.iter().any(|job| job.at == *at));
                for (mut job, result) in batch.into_iter().zip(results) {
                    match result {
                        MergeResult::Returned(returned)
                            if !returned.conflicts.is_empty() && self.must_wait(&job)? =>
                        {
                            self.held.push(job)
                        }
                        MergeResult::Merged(revision) => self.commit(&job, &revision)?,
                        MergeResult::Returned(returned) => {
                            job.take_back(*returned);
                            self.work(job);
                        }
                    }
                }
                run.report(&self.candidate);
            }
        }
        Ok(())
    }

    fn must_wait(&mut self, job: &TaskJob) -> tribunal_core::Result<bool> {
        let (run, key) = (self.run, format!(":hold/{}/{}", self.batches, job.offer_name()));
        let waits = run.recall(&key)?.unwrap_or(self.resolving.is_some());
        self.resolving = self.resolving.or((!waits).then_some(job.at));
        run.remember(&key, &waits).map(|()| waits)
    }

    fn park(&mut self, jobs: impl IntoIterator<Item = TaskJob>, halt: Halt) -> Flow<()> {
        self.parked.extend(jobs.into_iter().map(|job| (job, false)));
        Err(halt)
    }

    fn commit(&mut self, job: &TaskJob, revision: &Revision) -> tribunal_core::Result<()> {
        let (run, work, excuses) = (self.run, &job.work, &mut self.excuses);
        self.candidate.revision = revision.clone();
        self.candidate.add_commit(
            &revision.tree,
            job.message.subject.as_deref().unwrap_or(&job.task.title),
            &job.message.body,
        );
        excuses.why_no_test = excuses.why_no_test.take().or(work.why_no_test.clone());
        excuses.why_fewer_tests = excuses.why_fewer_tests.take().or(work.why_fewer_tests.clone());
        self.schedule
            .merged(job.at)
            .into_iter()
            .try_for_each(|at| run.close(&self.steps[at], Remark::new(true, "merged")))
    }

    async fn split(&mut self, job: &TaskJob, parts: Vec<Task>) -> Flow<()> {
        save(self.run, job).await?;
        let steps: Vec<Step> = parts
            .iter()
            .map(|part| self.context.step(&format!("{}+{}", job.step.key, part.id), part))
            .collect();
        self.context.announce(&format!("{}+", job.step.key), &parts, &steps)?;
        self.steps.extend(steps);
        self.schedule.split(job.at, parts);
        Ok(())
    }

    async fn give_up(&mut self, job: &TaskJob) -> Flow<()> {
        let run = self.run;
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
        self.candidate.unfinished.push(format!("task {}{behind} is not done: {why}", job.task.id));
        if let Some(saved) = save(run, job).await? {
            run.note(format!("the work on task {} is in {saved}", job.task.id));
        }
        Ok(())
    }
}

/// Work that is on no branch.
async fn save(run: &Run, job: &TaskJob) -> tribunal_core::Result<Option<String>> {
    if job.current.tree == job.base.tree {
        return Ok(None);
    }
    let saved = refs::saved_task(&run.id, &job.step.key);
    run.repo.set_ref(&saved, &job.current.commit).await.map(|()| Some(saved))
}
