//! What follows a failed call: another, a wait, a gap or a pause.

use std::time::Duration;

use tribunal_core::Error;
use tribunal_core::budget::{MAX_WAITS, backoff};
use tribunal_core::event::EventKind;
use tribunal_core::time::Timestamp;
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_steps::remote::{MOST_DISPATCHES, lost_too_often};

use super::{Caller, Next, Tries};
use crate::{Flow, Halt};

/// A wait this long is worth telling a person who has walked away.
const LONG_WAIT: Duration = Duration::from_secs(300);

impl Caller<'_> {
    pub(super) fn ask_again<Reply>(&self, fault: String, tries: &mut Tries) -> Next<Reply> {
        tries.refusals = 0;
        match tries.unusable_reply.replace(fault.clone()) {
            None => Next::Again,
            Some(_) => Next::Done(Err(format!(
                "the {} gave no usable reply, twice: {fault}",
                self.chain.agent().role
            ))),
        }
    }

    /// A failure that pauses the run does so only when it is new: resuming is the cure.
    pub(super) fn after<Reply>(
        &self,
        error: TurnError,
        is_new: bool,
        tries: &mut Tries,
    ) -> Flow<Next<Reply>> {
        let (backend, message) = (&self.chain.agent().backend, &error.message);
        let gap = || {
            Ok(Next::Done(Err(format!("the {} gave no reply: {message}", self.chain.agent().role))))
        };
        let pause = |reason: String, way_out: String| {
            Err(Halt::Paused(Error::failed(reason).hint(way_out)))
        };
        let resume = format!("`tribunal resume {}`", self.run.id);
        let is_outage = matches!(
            error.kind,
            TurnErrorKind::RateLimit | TurnErrorKind::Overloaded | TurnErrorKind::Quota
        );
        let is_lost = error.kind == TurnErrorKind::Quota
            || wait_after(&error, tries.refusals + 1) > self.longest_wait();
        match error.kind {
            _ if is_outage && is_new && self.chain.has_another_after(self.run, &error, is_lost) => {
                Ok(Next::Again)
            }
            // The backend may have forgotten it, or it has grown too long.
            TurnErrorKind::Other | TurnErrorKind::ContextTooLong
                if std::mem::take(&mut tries.was_resumed) =>
            {
                tries.starts_afresh = true;
                Ok(Next::Again)
            }
            TurnErrorKind::NoReply => Ok(self.ask_again(error.message, tries)),
            TurnErrorKind::TimedOut | TurnErrorKind::ContextTooLong => gap(),
            TurnErrorKind::Other if std::mem::replace(&mut tries.crashed, true) => gap(),
            TurnErrorKind::Other => Ok(Next::Again),
            _ if !is_new => Ok(Next::Again),
            TurnErrorKind::Interrupted if tries.was_restarted => Ok(Next::Again),
            TurnErrorKind::Interrupted => Err(Halt::Stopped),
            // It has only used up its share.
            TurnErrorKind::Budget if tries.budget.is_share => Ok(Next::Again),
            TurnErrorKind::Budget => Err(self.run.used_up(tries.budget)?),
            TurnErrorKind::Lost => {
                tries.lost += 1;
                if tries.lost >= MOST_DISPATCHES {
                    return Err(lost_too_often(self.key, message).into());
                }
                self.run.emit(EventKind::Notice {
                    text: format!("{} goes to another worker: {message}", self.key),
                })?;
                Ok(Next::Again)
            }
            TurnErrorKind::Auth => {
                let reason = format!(
                    "{} was refused ({message}); {}",
                    backend.name,
                    tribunal_agents::login_hint(backend)
                );
                pause(reason, format!("once that is done, {resume}"))
            }
            TurnErrorKind::Quota => pause(
                format!("{} is out of credit or at its spend limit: {message}", backend.name),
                format!("add credit or raise that limit, then {resume}"),
            ),
            TurnErrorKind::CannotStart => {
                pause(message.clone(), format!("see `tribunal doctor`, then {resume}"))
            }
            TurnErrorKind::RateLimit | TurnErrorKind::Overloaded => {
                tries.refusals += 1;
                let wait = wait_after(&error, tries.refusals);
                if wait > self.longest_wait() {
                    pause(
                        format!(
                            "{} is limited until {}: {message}",
                            backend.name,
                            Timestamp::now().plus(wait)
                        ),
                        format!("after that, {resume}"),
                    )
                } else if tries.refusals > MAX_WAITS
                    && (wait < LONG_WAIT
                        || wait.saturating_mul(tries.refusals) > self.longest_wait())
                {
                    pause(
                        format!(
                            "{} turned away {} calls in a row: {message}",
                            backend.name, tries.refusals
                        ),
                        format!("later, {resume}"),
                    )
                } else {
                    if wait >= LONG_WAIT {
                        let until = Timestamp::now().plus(wait);
                        self.run.emit(EventKind::Limited { until, text: format!("{} is limited, and the run goes on by itself at {until}: {message}", backend.name) })?;
                    }
                    Ok(Next::Again)
                }
            }
        }
    }

    pub(super) fn longest_wait(&self) -> Duration {
        self.run.limits.longest_wait(self.is_on_subscription())
    }

    pub(super) async fn wait_out_backoff(&self, has_said_so: bool) -> Flow<()> {
        let (run, backend) = (self.run, self.chain.limit());
        let mut announced = None;
        while let Some(until) = run.journal.backoff(backend)? {
            let wait = until.since(Timestamp::now());
            if wait > self.longest_wait() {
                let way_out = format!(
                    "after that, `tribunal resume {}`; add --retry-now if the limit no longer applies",
                    run.id
                );
                return Err(Halt::Paused(
                    Error::failed(format!("{backend} is limited until {until}")).hint(way_out),
                ));
            }
            if announced.replace(until) != Some(until) && (wait < LONG_WAIT || !has_said_so) {
                let text = format!(
                    "{backend} is limited or overloaded; waiting {:.0}s, until {until}",
                    wait.as_secs_f64().ceil()
                );
                run.emit(EventKind::Notice { text })?;
            }
            // In short sleeps, because the timer stands still while a laptop sleeps.
            tokio::time::sleep(wait.min(Duration::from_secs(5))).await;
        }
        Ok(())
    }
}

pub(super) fn wait_after(error: &TurnError, refusals: u32) -> Duration {
    match error.retry_after_s {
        Some(seconds) if seconds >= 0.0 => {
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
        }
        _ => backoff(refusals),
    }
}
