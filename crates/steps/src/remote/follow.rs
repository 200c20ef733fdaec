//! Seeing one dispatch to its end, through whatever happens to the server and the workers.

use std::time::{Duration, Instant};

use tribunal_core::text::one_line;
use tribunal_core::workers::{Dispatch, WorkerSettings};
use tribunal_core::{Error, ErrorKind, Result};

use super::{DispatchOutcome, DispatchStatus, Queue, Remote, WorkerOrder, WorkerResponse};
use crate::Watch;

/// Polls are frequent at first, for short steps, and rare later, for the server's sake.
const FIRST_POLL: Duration = Duration::from_millis(500);
const RAREST_POLL: Duration = Duration::from_secs(5);
/// Any live worker picks up a step's bookkeeping well within this, however busy it is.
const UNATTENDED_FOR: Duration = Duration::from_secs(15);
/// A status is out of date when it arrives, so only a worker can call a step off safely. If none has
/// in this time, none is there to begin it either.
const CANCELLING_TAKES: Duration = Duration::from_secs(3);
/// For a worker to end its agent and send the edits.
pub(super) const STOPPING_TAKES: Duration = Duration::from_secs(30);

struct Followed<'a> {
    dispatch: Dispatch,
    id: String,
    /// Until the queue has it.
    order: Option<&'a WorkerOrder>,
    may_have_begun: bool,
    cancelled_at: Option<Instant>,
    unattended_since: Option<Instant>,
    activity: String,
}

enum Round {
    Ended(Option<WorkerResponse>),
    Withdrawn,
    Going,
    Unserved,
}

impl Remote {
    /// An error leaves a step that may have begun where it is, for `resume` to find.
    pub(super) async fn follow(
        &self,
        dispatch: Dispatch,
        order: Option<&WorkerOrder>,
        watch: &Watch<'_>,
    ) -> Result<DispatchOutcome> {
        let settings = self.route.settings.as_ref().map_err(Clone::clone)?;
        let mut it = Followed {
            id: self.id(&dispatch),
            may_have_begun: dispatch.worker.is_some(),
            dispatch,
            order,
            cancelled_at: None,
            unattended_since: None,
            activity: String::new(),
        };
        let (mut pause, mut troubled_since, mut stopped_at) = (FIRST_POLL, None, None);
        let ended = loop {
            let (round, started) = (self.round(&mut it, settings, pause, watch), Instant::now());
            let trouble = match round.await {
                Ok(Round::Ended(Some(response))) => {
                    break super::unless_stopped(watch.stop, self.accept(&mut it, response))
                        .await?;
                }
                Ok(Round::Ended(None)) if it.cancelled_at.is_some() && !it.may_have_begun => {
                    break DispatchOutcome::Withdrawn;
                }
                Ok(Round::Ended(None)) => break DispatchOutcome::Lost(lost(&it.dispatch)),
                Ok(Round::Withdrawn) => break DispatchOutcome::Withdrawn,
                Ok(Round::Going) => None,
                Ok(Round::Unserved) => Some(unserved(settings)),
                Err(error) => {
                    tokio::time::sleep(FIRST_POLL.saturating_sub(started.elapsed())).await;
                    Some(error)
                }
            };
            let rarest = if watch.stop.is_requested() { FIRST_POLL } else { RAREST_POLL };
            pause = (pause * 3 / 2).min(rarest);
            if watch.stop.is_requested()
                && (trouble.is_some()
                    || stopped_at.get_or_insert_with(Instant::now).elapsed() > STOPPING_TAKES)
            {
                let step = &it.dispatch.step;
                let message = format!("it was interrupted, but {step} may go on at its worker");
                return Err(Error::failed(message));
            }
            let Some(trouble) = trouble else {
                troubled_since = None;
                continue;
            };
            if troubled_since.is_none() && trouble.kind != ErrorKind::Usage {
                self.dispatch_log
                    .notice(format!("{}; waiting up to {}", trouble.message, settings.wait));
            }
            let waited = troubled_since.get_or_insert(started).elapsed();
            if trouble.kind == ErrorKind::Usage || waited >= settings.wait.duration() {
                self.connection.give_up();
                return self.abandon(it, settings, trouble).await;
            }
        };
        self.dispatch_log.update(&Dispatch { has_ended: true, ..it.dispatch })?;
        Ok(ended)
    }

    async fn round(
        &self,
        it: &mut Followed<'_>,
        settings: &WorkerSettings,
        pause: Duration,
        watch: &Watch<'_>,
    ) -> Result<Round> {
        let queue = self.connection.queue(settings).await?;
        if let Some(order) = it.order {
            queue.send(&it.id, order).await?;
            it.order = None;
        }
        tokio::select! {
            biased;
            () = watch.stop.requested(), if it.cancelled_at.is_none() => {}
            ended = queue.result(&it.id) => return ended.map(Round::Ended),
            () = tokio::time::sleep(pause) => {}
        }
        let status = queue.status(&it.id).await?;
        // A cancellation moves even a step that nobody began towards its end.
        it.may_have_begun |= match it.cancelled_at {
            Some(_) => matches!(status, DispatchStatus::Taken(_)),
            None => status.may_have_begun(),
        };
        if watch.stop.is_requested() && it.cancelled_at.is_none() {
            queue.cancel(&it.id).await?;
            it.cancelled_at = Some(Instant::now());
        }
        match it.cancelled_at.filter(|_| !it.may_have_begun) {
            Some(at) if at.elapsed() > CANCELLING_TAKES && !status.may_have_begun() => {
                queue.withdraw(&it.id).await.map(|()| Round::Withdrawn)
            }
            Some(_) => Ok(Round::Going),
            None => self.note(it, status, queue, watch).await,
        }
    }

    async fn note(
        &self,
        it: &mut Followed<'_>,
        status: DispatchStatus,
        queue: &dyn Queue,
        watch: &Watch<'_>,
    ) -> Result<Round> {
        let is_unattended = matches!(status, DispatchStatus::Unattended { .. });
        it.unattended_since =
            is_unattended.then(|| it.unattended_since.unwrap_or_else(Instant::now));
        let activity = match status {
            DispatchStatus::Taken(None) | DispatchStatus::Finishing => return Ok(Round::Going),
            DispatchStatus::Taken(Some((worker, activity))) => {
                let text = format!("on {}: {activity}", worker.name);
                if it.dispatch.worker.replace(worker).is_none() {
                    self.dispatch_log.update(&it.dispatch)?;
                }
                text.trim_end_matches([':', ' ']).to_owned()
            }
            _ if it.unattended_since.is_some_and(|since| since.elapsed() > UNATTENDED_FOR)
                || !queue.is_polled().await? =>
            {
                return Ok(Round::Unserved);
            }
            DispatchStatus::Queued | DispatchStatus::Unattended { .. } => {
                "waiting for a free worker".to_owned()
            }
        };
        if std::mem::replace(&mut it.activity, activity.clone()) != activity {
            (watch.activity)(one_line(&activity, 200));
        }
        Ok(Round::Going)
    }

    async fn accept(
        &self,
        it: &mut Followed<'_>,
        response: WorkerResponse,
    ) -> Result<DispatchOutcome> {
        let name = one_line(&response.worker.name, 100);
        it.dispatch.worker = Some(response.worker);
        Ok(match response.product {
            Ok(packed) => DispatchOutcome::Delivered(Box::new(self.open(packed).await?)),
            Err(error) => DispatchOutcome::Refused(Error {
                message: format!("the worker {name}: {}", error.message),
                ..error
            }),
        })
    }

    /// A step that is left in the queue would spend money while its run is paused.
    async fn abandon(
        &self,
        it: Followed<'_>,
        settings: &WorkerSettings,
        trouble: Error,
    ) -> Result<DispatchOutcome> {
        let withdrawn = async { self.connection.queue(settings).await?.withdraw(&it.id).await };
        if it.may_have_begun || withdrawn.await.is_err() {
            return Err(trouble);
        }
        self.dispatch_log.update(&Dispatch { has_ended: true, ..it.dispatch })?;
        Ok(DispatchOutcome::Refused(trouble))
    }
}

fn lost(dispatch: &Dispatch) -> String {
    match &dispatch.worker {
        Some(worker) => format!("the worker {} was lost", one_line(&worker.name, 100)),
        None => "its worker was lost".to_owned(),
    }
}

pub fn unserved(settings: &WorkerSettings) -> Error {
    let WorkerSettings { address, task_queue, .. } = settings;
    Error::failed(format!("no worker is polling the task queue `{task_queue}` at {address}"))
        .hint(format!("start one with `tribunal worker --temporal {address}`"))
}
