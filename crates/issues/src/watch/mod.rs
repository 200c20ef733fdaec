//! Following a pull request until it is ready to merge: look, do the first thing that is due, look again.

mod ci;
mod comments;
mod look;
mod round;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use tribunal_core::candidate::Candidate;
use tribunal_core::forge::{Ci, PullLog, WatchOptions, WatchedPull, WhichPull};
use tribunal_core::ids::Revision;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::proof::Allowance;
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, excerpt};
use tribunal_core::verdict::Verdict;
use tribunal_core::{CommitId, Error, Result};
use tribunal_forge::blocks::{own_text, with_block};
use tribunal_forge::{Check, Forge, LONGEST_TEXT, Watched};
use tribunal_runtime::{Flow, Halt, Step};
use tribunal_verify::Examiner;
use tribunal_workflows::deliver::Delivered;
use tribunal_workflows::review::Review;

use crate::open_pull::{RECEIPT, propose};
use crate::publisher::{Publisher, without_secrets};
use comments::Comment;
use look::{Look, Seen, Wait};
use round::Work;

const OUT_OF_ROUNDS: &str = "the limit on rounds is reached";
/// Polls for which a head may have no checks before it is taken to get none: where the target has
/// some, and where it has none.
const CI_MAY_START: [u32; 2] = [9, 3];

/// A base, the work on it, and its review.
type Evidence = (Revision, Candidate, Review);

struct Watcher<'a> {
    publisher: &'a Publisher<'a>,
    forge: &'a dyn Watched,
    number: u64,
    options: WatchOptions,
    /// By this process.
    waited: Mutex<Duration>,
    looks: u32,
    rounds: u32,
    /// The newest commit that is verified.
    verified: Option<CommitId>,
    /// Its base and its evidence, unless an earlier run has them.
    evidence: Option<Evidence>,
    /// With the head that it was made on.
    unpushed: Option<(Revision, CommitId)>,
    /// The commit that the body's receipt names.
    in_receipt: Option<CommitId>,
    /// Those that the person gave.
    allowances: Vec<Allowance>,
    /// What reviewers have added to the request.
    agreed: String,
    read_comments: BTreeSet<String>,
    /// Each with a draft of its answer.
    questions: Vec<(Comment, String)>,
    left_to_the_user: BTreeSet<String>,
    /// To be posted once the work is pushed.
    answers_due: Vec<(Comment, String)>,
    /// The head whose red checks have had their rerun, and those checks.
    rerun: Option<(CommitId, Vec<Check>)>,
    has_had_ci: bool,
    /// Once for each head, so that a person can undo it.
    made_ready: Option<CommitId>,
}

enum Next {
    Wait(Wait),
    /// Unless the head has moved meanwhile.
    GiveUp(Verdict),
    End(Verdict),
}

impl Next {
    const LOOK: Self = Self::Wait(Wait::NONE);
}

pub fn watchable(forge: &dyn Forge) -> Result<&dyn Watched> {
    forge.watched().ok_or_else(|| {
        Error::usage("a pull request in local files has no CI or reviewers to watch")
            .hint("name a repository on a forge with --repo")
    })
}

/// `tribunal watch`, and `pr --run`.
pub async fn watch(publisher: &Publisher<'_>, pull: &WatchedPull) -> Flow<Verdict> {
    if pull.options.is_some() {
        Examiner::prepare(publisher.run).await?;
    }
    let number = match &pull.pull {
        WhichPull::Open(number) => *number,
        WhichPull::New(new) => match propose(publisher, new).await? {
            Ok(opened) => opened.number,
            Err(refusal) => return Ok(Verdict::new(Outcome::Failed, refusal)),
        },
    };
    let Some(options) = pull.options else { return Ok(Verdict::new(Outcome::Done, "")) };
    let mut watcher = Watcher::new(publisher, number, options)?;
    (watcher.verified, watcher.in_receipt) = (pull.verified.clone(), pull.verified.clone());
    watcher.until_ready().await
}

/// `--watch`, for work that is verified and has its pull request. Also gives the newest verified
/// work, with its base.
pub(crate) async fn after_delivery(
    publisher: &Publisher<'_>,
    number: u64,
    options: WatchOptions,
    delivered: &Delivered,
) -> Flow<(Verdict, Option<Evidence>)> {
    let mut watcher = Watcher::new(publisher, number, options)?;
    watcher.take_as_verified(
        &publisher.run.spec.base,
        &delivered.candidate,
        delivered.review.clone(),
    );
    watcher.in_receipt.clone_from(&watcher.verified);
    Ok((watcher.until_ready().await?, watcher.evidence))
}

impl<'a> Watcher<'a> {
    fn new(publisher: &'a Publisher<'a>, number: u64, options: WatchOptions) -> Result<Self> {
        let earlier = publisher.run.spec.follow_up.iter();
        Ok(Self {
            publisher,
            forge: watchable(&*publisher.pulls)?,
            number,
            options,
            waited: Mutex::default(),
            looks: 0,
            rounds: 0,
            verified: None,
            evidence: None,
            unpushed: None,
            in_receipt: None,
            allowances: earlier.flat_map(|it| it.allowances.clone()).collect(),
            agreed: String::new(),
            read_comments: BTreeSet::new(),
            questions: Vec::new(),
            left_to_the_user: BTreeSet::new(),
            answers_due: Vec::new(),
            rerun: None,
            has_had_ci: false,
            made_ready: None,
        })
    }

    async fn until_ready(&mut self) -> Flow<Verdict> {
        let (mut last, mut wait) = (None::<Box<Look>>, Wait::NONE);
        let mut given_up = None;
        loop {
            self.looks += 1;
            let (look, quiet) = match self.look(last.as_deref(), &wait).await? {
                (Seen::Open(look), quiet) => (look, quiet),
                (Seen::Merged(head), _) => {
                    if given_up.is_some() {
                        // Or the failed round's work would be reported as verified.
                        self.show_again();
                    }
                    return self.ended(Some(&head), "is merged").await;
                }
                (Seen::Closed, _) => return self.ended(None, "was closed").await,
            };
            if let Some(verdict) = given_up.take()
                && last.is_some_and(|it| it.head == look.head)
            {
                return Ok(verdict);
            }
            match Box::pin(self.act(&look, quiet)).await {
                Ok(Next::Wait(next)) => (last, wait) = (Some(look), next),
                Ok(Next::GiveUp(verdict)) => {
                    (last, wait, given_up) = (Some(look), Wait::NONE, Some(verdict))
                }
                Ok(Next::End(verdict)) => return Ok(verdict),
                // A refusal would erase a run that has paid and posted.
                Err(Halt::Refused(error)) => return Err(Halt::Paused(error)),
                Err(halt) => return Err(halt),
            }
        }
    }

    /// `quiet` is the number of polls for which nothing has changed.
    async fn act(&mut self, look: &Look, quiet: u32) -> Flow<Next> {
        let (number, url, draft, ci) = (self.number, look.url.clone(), look.is_draft, look.ci());
        self.publisher.log(|log| {
            (log.number, log.url) =
                (log.number.or(Some(number)), log.url.take().or(Some(url.clone())));
            log.pull_request =
                Some(PullLog { number, url, draft, ci: Some(ci), recommendation: None });
        });
        self.has_had_ci |= !look.checks.is_empty();
        if let Some((work, made_on)) = self.unpushed.take() {
            return self.push(look, work, made_on).await;
        } else if self.in_receipt.as_ref() != Some(&look.head.commit) {
            self.show_the_receipt(&look.head, None).await?;
        }
        if self.publisher.run.has_comments_for_the_developer(&self.key("told"))? {
            let request = "Do what the user's comments, at the end below, call for.".to_owned();
            return self
                .only(look, "act on your comment", Work::Change { request, context: String::new() })
                .await;
        } else if let Some(next) = self.take_comments(look).await? {
            return Ok(next);
        } else if look.needs_the_target {
            return self.merge_the_target(look).await;
        } else if let Some(next) = self.take_red_ci(look, quiet).await? {
            return Ok(next);
        } else if !self.is_verified(&look.head.commit) {
            return self.only(look, "verify the head", Work::Verify).await;
        } else if let Some(wait) = self.wait_for_ci(look, quiet) {
            return Ok(Next::Wait(wait));
        } else if let Some(next) = self.ask_the_user(look).await? {
            return Ok(next);
        } else if ci == Ci::Fail {
            return Ok(Next::Wait(Wait::until_changed("wait for the target's CI to be fixed")));
        }
        self.finish(look).await
    }

    fn wait_for_ci(&self, look: &Look, quiet: u32) -> Option<Wait> {
        let polls = match look.ci() {
            Ci::Fail => 0,
            Ci::Pending => u32::MAX,
            // The first job may pass before the others have begun.
            Ci::Pass => 1,
            Ci::None if !look.checks.is_empty() => 1,
            Ci::None if self.has_had_ci => u32::MAX,
            Ci::None => CI_MAY_START[usize::from(look.on_target.is_empty())],
        };
        (quiet < polls).then_some(Wait { title: "wait for CI", polls })
    }

    /// For a verified head whose CI is green.
    async fn finish(&mut self, look: &Look) -> Flow<Next> {
        let (number, head) = (self.number, Some(look.head.commit.clone()));
        // The look may be from before a long pause.
        let if_unmoved = async || -> Result<_> {
            let pull = self.publisher.pulls.pull(number).await?;
            Ok(Some(pull).filter(|it| {
                it.head == look.head.commit && it.issue.state == tribunal_forge::State::Open
            }))
        };
        if look.is_draft && self.made_ready != head {
            let promoting = async {
                match if_unmoved().await? {
                    Some(pull) if pull.draft => self.forge.make_ready(number).await,
                    _ => Ok(()),
                }
            };
            let step = Step::new(self.key("ready"), "mark it as ready");
            self.publisher.send(step, promoting, |()| format!("mark #{number} as ready")).await?;
            self.made_ready = head;
            return Ok(Next::LOOK);
        } else if look.awaits_approval {
            return Ok(Next::Wait(Wait::until_changed("wait for the reviewers")));
        }
        let mut state = "is ready to merge";
        if look.checks.is_empty() {
            self.publisher.run.note(format!("no CI has reported on #{number}"));
        }
        if look.is_draft || look.comments.iter().any(|it| self.left_to_the_user.contains(&it.id)) {
            state = "is green, and the rest is for you";
        // Last of all: a forge may keep the order across a later push.
        } else if self.options.merge {
            let merging = async {
                let Some(pull) = if_unmoved().await? else { return Ok(false) };
                self.forge.auto_merge(&pull).await.map(|()| true)
            };
            let in_words = |is_set: &bool| match is_set {
                true => format!("set #{number} to merge"),
                false => format!("find that #{number} has moved on"),
            };
            if !self
                .publisher
                .send(Step::new(self.key("merge"), "ask for the merge"), merging, in_words)
                .await?
            {
                return Ok(Next::LOOK);
            }
            state = "is set to merge";
        }
        self.ended(head.as_ref(), state).await.map(Next::End)
    }

    /// `head` is nothing for one that was closed.
    async fn ended(&self, head: Option<&CommitId>, state: &str) -> Flow<Verdict> {
        if let Some((work, _)) = &self.unpushed {
            self.keep(work).await?;
        }
        let state = format!("#{} {state}", self.number);
        Ok(match head {
            None => Verdict::new(Outcome::Cancelled, state),
            Some(head) if self.is_verified(head) && self.evidence.is_some() => {
                self.publisher.run.note(state);
                Verdict::new(Outcome::Verified, "")
            }
            Some(_) => Verdict::new(Outcome::Done, state),
        })
    }

    fn key(&self, name: &str) -> String {
        format!("watch/{}/{name}", self.looks)
    }

    fn is_verified(&self, commit: &CommitId) -> bool {
        self.verified.as_ref() == Some(commit)
    }

    fn take_as_verified(&mut self, base: &Revision, candidate: &Candidate, review: Review) {
        let given = candidate.examined().into_iter().flat_map(|it| it.allowances.clone());
        self.allowances =
            given.filter(|it| it.reason.is_none() && !it.is_for_the_repository()).collect();
        self.verified = Some(candidate.revision.commit.clone());
        self.evidence = Some((base.clone(), candidate.clone(), review));
    }

    /// After a round that has come to nothing, reports show the verified work again.
    fn show_again(&self) {
        if let (run, Some((base, candidate, review))) = (self.publisher.run, &self.evidence) {
            let (coverage, log) =
                (review.coverage_of(candidate).cloned(), Box::new(review.log.clone()));
            run.report(ProgressEvent::Round(base.clone()));
            run.report(candidate);
            run.report(ProgressEvent::Review(coverage, review.findings.clone(), log));
        }
    }

    /// Each `resume` after the limit allows as many again.
    fn count_a_round(&mut self) -> Flow<()> {
        let (run, most) = (self.publisher.run, self.options.rounds as usize);
        if self.rounds as usize >= most * (1 + run.pauses_for(OUT_OF_ROUNDS)?) {
            let rounds = count(self.rounds as usize, "round");
            let reason = format!("{OUT_OF_ROUNDS}: #{} is not ready after {rounds}", self.number);
            return Err(Error::failed(reason)
                .hint(format!("`tribunal resume {}` allows {most} more", run.id))
                .into());
        }
        self.rounds += 1;
        Ok(())
    }

    /// With no verdict, it says that there is no evidence about this head.
    async fn show_the_receipt(&mut self, head: &Revision, verdict: Option<&Verdict>) -> Flow<()> {
        let editing = async {
            let receipt = match verdict {
                Some(verdict) => {
                    format!("{}\n{}", verdict.outcome.name(), (self.publisher.receipt)(verdict)?)
                }
                None => {
                    format!("none yet\n\nNothing has been shown about {}.", head.commit.short())
                }
            };
            let receipt = excerpt(&without_secrets(&receipt), LONGEST_TEXT / 3);
            let edit = |body: &str| {
                let before = own_text(body).split(RECEIPT).next().unwrap_or_default().trim();
                with_block(body, &format!("{before}\n\n{RECEIPT}{receipt}"))
            };
            self.publisher.pulls.edit_pull_body(self.number, &edit).await
        };
        let key = self.key(if verdict.is_some() { "receipt" } else { "no-receipt" });
        let in_words = |(): &()| format!("update the receipt for {}", head.commit.short());
        self.publisher.send(Step::new(key, "update the receipt"), editing, in_words).await?;
        self.in_receipt = Some(head.commit.clone());
        Ok(())
    }
}
