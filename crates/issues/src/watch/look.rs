//! Looking at a pull request, and waiting until it changes. Each look that counts is a step, so a
//! replay sees what the first process saw.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tribunal_core::forge::Ci;
use tribunal_core::ids::Revision;
use tribunal_core::text::excerpt;
use tribunal_core::{CommitId, Error, Result};
use tribunal_forge::{Check, State, ci_of};
use tribunal_runtime::{Flow, Halt, Remark, Step};
use tribunal_steps::refs;

use super::Watcher;
use super::comments::{Comment, unanswered};
use crate::publisher::without_secrets;

/// Failures of the forge in a row, after which the run pauses.
const MOST_FAILURES: u32 = 4;

#[derive(Serialize, Deserialize)]
pub enum Seen {
    Open(Box<Look>),
    Merged(CommitId),
    Closed,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub url: String,
    pub is_draft: bool,
    pub branch: String,
    pub onto: String,
    pub head: Revision,
    pub target: Revision,
    pub fork_point: Revision,
    /// It conflicts with the target, or lacks commits that the forge wants it to have.
    pub needs_the_target: bool,
    pub awaits_approval: bool,
    pub checks: Vec<Check>,
    /// Read only while the head has no checks, or a red one.
    pub on_target: Vec<(String, Ci)>,
    pub at_fork_point: Vec<(String, Ci)>,
    pub comments: Vec<Comment>,
    /// Those who have commented and cannot write.
    pub strangers: Vec<String>,
}

/// How long the next look waits for a change.
pub struct Wait {
    pub title: &'static str,
    pub polls: u32,
}

impl Wait {
    pub const NONE: Self = Self { title: "look at the pull request", polls: 0 };

    pub fn until_changed(title: &'static str) -> Self {
        Self { title, polls: u32::MAX }
    }
}

impl Look {
    pub fn ci(&self) -> Ci {
        ci_of(&self.checks).0
    }

    /// A busy target moves all the time, and that alone changes nothing.
    fn is_like(&self, other: &Self) -> bool {
        *other == Self { target: other.target.clone(), ..self.clone() }
    }
}

/// From `shortest` to ten times that.
fn pause_before(poll: u32, shortest: Duration) -> Duration {
    shortest.mul_f64(1.5_f64.powi(poll.min(10) as i32).min(10.0))
}

impl Watcher<'_> {
    /// With the number of polls for which it has stayed as it was `before`.
    pub(super) async fn look(&self, before: Option<&Look>, wait: &Wait) -> Flow<(Seen, u32)> {
        let (run, options) = (self.publisher.run, self.options);
        let polling = async {
            let (_idle, mut failures, mut since) = (run.idle(), 0, Instant::now());
            for poll in 0.. {
                if poll > 0 || wait.polls > 0 {
                    let pause = pause_before(poll, options.poll.duration());
                    self.count_waiting(
                        std::mem::replace(&mut since, Instant::now()).elapsed(),
                        wait,
                    )?;
                    let _ = tokio::time::timeout(pause, run.stop.requested()).await;
                }
                if run.stop.is_requested() {
                    break;
                }
                match self.read().await {
                    Ok(Seen::Open(now)) if before.is_some_and(|it| now.is_like(it)) => {
                        failures = 0;
                        if !run.untold_comments()?.is_empty() {
                            return Ok((Seen::Open(now), 0));
                        } else if poll + 1 >= wait.polls {
                            return Ok((Seen::Open(now), wait.polls));
                        }
                    }
                    Ok(seen) => return Ok((seen, 0)),
                    Err(error) if failures == MOST_FAILURES => {
                        return Err(self.publisher.halt_for(error));
                    }
                    Err(_) => failures += 1,
                }
            }
            Err(Halt::Stopped)
        };
        let remark = |(seen, _): &(Seen, u32)| match seen {
            Seen::Open(look) => {
                let ci = look.ci().name().to_lowercase();
                Remark::new(true, format!("at {}, CI: {ci}", look.head.commit.short()))
            }
            Seen::Merged(_) => Remark::new(true, "merged"),
            Seen::Closed => Remark::new(false, "closed"),
        };
        run.step(&Step::new(self.key("look"), wait.title), &(), polling, remark).await
    }

    fn count_waiting(&self, time: Duration, wait: &Wait) -> Flow<()> {
        let mut waited = self.waited.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        *waited += time;
        if *waited < self.options.time.duration() {
            return Ok(());
        }
        let (number, time) = (self.number, self.options.time);
        let reason =
            format!("#{number} is not ready after {time}; the next step is to {}", wait.title);
        let way_out =
            format!("`tribunal resume {}` watches for as long again", self.publisher.run.id);
        Err(Error::failed(reason).hint(way_out).into())
    }

    pub(super) async fn fetch(&self, remote: Option<&str>, branch: &str) -> Result<Revision> {
        let run = self.publisher.run;
        run.repo.fetch(remote.unwrap_or("origin"), &format!("refs/heads/{branch}")).await
    }

    async fn read(&self) -> Result<Seen> {
        let (run, spec) = (self.publisher.run, self.publisher.spec);
        let pull = self.publisher.pulls.pull(self.number).await?;
        match pull.issue.state {
            State::Merged => return Ok(Seen::Merged(pull.head)),
            State::Closed => return Ok(Seen::Closed),
            State::Open => {}
        }
        let head = self.fetch(spec.remote.as_deref(), &pull.branch).await?;
        let target = self.fetch(spec.source.as_deref(), &pull.onto).await?;
        if head.commit != pull.head {
            return Err(Error::failed(format!("{} has not yet seen the newest push", spec.pulls)));
        }
        let unrelated = || {
            Error::failed(format!("#{} shares no commit with its target", self.number))
                .hint("in a shallow clone, run `git fetch --unshallow`")
        };
        let fork_point =
            run.repo.merge_base(&target.commit, &head.commit).await?.ok_or_else(unrelated)?;
        let mut standing = self.forge.standing(&pull).await?;
        for check in &mut standing.checks {
            check.summary = without_secrets(&excerpt(check.summary.trim(), 4000));
        }
        let needs_the_target = fork_point != target
            && (standing.must_be_up_to_date
                || !run
                    .repo
                    .merge_commits(&head.commit, &target.commit)
                    .await?
                    .conflicts
                    .is_empty());
        let is_wanted = matches!(ci_of(&standing.checks).0, Ci::Fail | Ci::None);
        let states = async |revision: &Revision| -> Result<Vec<(String, Ci)>> {
            let checks = if is_wanted {
                self.publisher.pulls.checks(&revision.commit).await?
            } else {
                Vec::new()
            };
            Ok(checks.into_iter().map(|check| (check.name, check.state)).collect())
        };
        let on_target = states(&target).await?;
        let at_fork_point =
            if fork_point == target { on_target.clone() } else { states(&fork_point).await? };
        let (comments, strangers) = unanswered(self.number, &self.forge.threads(&pull).await?);
        run.pin(&head.commit).await?;
        run.repo
            .set_ref(&format!("{}/{}", refs::of_run(&run.id), self.key("target")), &target.commit)
            .await?;
        Ok(Seen::Open(Box::new(Look {
            url: pull.issue.url,
            is_draft: pull.draft,
            branch: pull.branch,
            onto: pull.onto,
            awaits_approval: standing.awaits_approval,
            checks: standing.checks,
            head,
            target,
            fork_point,
            needs_the_target,
            on_target,
            at_fork_point,
            comments,
            strangers,
        })))
    }
}
