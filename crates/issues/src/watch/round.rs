//! One round of work on a pull request, judged like any run's, and the push of what is verified.

use tribunal_core::candidate::Candidate;
use tribunal_core::commit_message::{Style, compose};
use tribunal_core::follow_up::FollowUp;
use tribunal_core::ids::Revision;
use tribunal_core::outward::prose;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::run::{Effort, FOLLOWS_UP, Outcome, RunSpec};
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;
use tribunal_core::{CommitId, Error, Result};
use tribunal_forge::State;
use tribunal_runtime::{Flow, Remark, Run, Step};
use tribunal_steps::refs;
use tribunal_verify::Examiner;
use tribunal_workflows::context::{BuildContext, Goal};
use tribunal_workflows::deliver::{for_the_forge, judge};
use tribunal_workflows::quick::{change_and_review, examine_and_review};
use tribunal_workflows::update::resolve_and_review;

use super::look::Look;
use super::{Next, Watcher};
use crate::find_work::newest;
use crate::secrets::{added_secrets, refusal};

pub enum Work {
    /// `context` is told with the request, and asks for nothing.
    Change { request: String, context: String },
    /// Of `other` into the head.
    Merge { other: Revision, subject: String },
    /// Judge the head as it is.
    Verify,
}

pub enum Round {
    /// With the developer's account. New work is pushed next.
    Verified(String),
    /// With the developer's words.
    Unchanged(String),
    NotVerified(Verdict),
}

impl Watcher<'_> {
    pub(super) async fn merge_the_target(&mut self, look: &Look) -> Flow<Next> {
        let subject = format!("Merge branch '{}' into {}", look.onto, look.branch);
        self.only(look, "merge the target", Work::Merge { other: look.target.clone(), subject })
            .await
    }

    /// A round that nothing else depends on.
    pub(super) async fn only(&mut self, look: &Look, title: &str, work: Work) -> Flow<Next> {
        self.count_a_round()?;
        Ok(match self.round(look, title, work).await? {
            Round::NotVerified(verdict) => Next::GiveUp(verdict),
            Round::Verified(_) | Round::Unchanged(_) => Next::LOOK,
        })
    }

    pub(super) async fn round(&mut self, look: &Look, title: &str, work: Work) -> Flow<Round> {
        let (run, head) = (self.publisher.run, &look.head);
        // The rounds keep to the recipe of the run's own base.
        Examiner::prepare(run).await?;
        let step = Step::new(self.key("round"), format!("round {}: {title}", self.rounds));
        run.open(&step)?;
        let round = run.round(format!("{}/", step.key), self.spec_for(look, &work).await?);
        let context = BuildContext::prepare(&round, Goal::of(&round)).await?;
        let (mut candidate, review) = match &work {
            Work::Verify => Box::pin(examine_and_review(&context, head)).await?,
            Work::Change { .. } => match Box::pin(change_and_review(&context)).await? {
                Ok(changed) => changed,
                Err(words) => {
                    run.close(&step, Remark::new(false, "nothing was changed"))?;
                    self.show_again();
                    return Ok(Round::Unchanged(words));
                }
            },
            Work::Merge { other, subject } => {
                let merge = run.repo.merge_commits(&head.commit, &other.commit).await?;
                let merged =
                    run.repo.checkpoint(&merge.tree, Some(&round.spec.base.commit)).await?;
                run.pin(&merged.commit).await?;
                let merged = Candidate::new(&merged);
                Box::pin(resolve_and_review(&context, merged, &merge.conflicts, subject)).await?
            }
        };
        let mut verdict = judge(&round, &candidate, &review).await?;
        if !matches!(work, Work::Verify) {
            let fixtures = candidate.examined().map(|it| it.files_with_fixture_keys());
            let (from, to) = (&round.spec.base.tree, &candidate.revision.tree);
            if let Some(why) =
                refusal(&added_secrets(run, from, to, &fixtures.unwrap_or_default()).await?)
            {
                verdict = Verdict::new(Outcome::Failed, why);
            }
            let commit = self.commit(&round, head, &work, &candidate).await?;
            candidate = candidate.at(&commit);
        }
        run.report(&candidate);
        run.report(ProgressEvent::Branch(None));
        let is_verified = verdict.outcome == Outcome::Verified;
        run.close(&step, Remark::new(is_verified, verdict.outcome.name()))?;
        if candidate.revision == *head {
            self.show_the_receipt(head, Some(&verdict)).await?;
        } else if is_verified {
            self.unpushed = Some((candidate.revision.clone(), head.commit.clone()));
        } else {
            self.keep(&candidate.revision).await?;
            verdict.reason = format!("nothing more was pushed: {}", verdict.reason);
        }
        if !is_verified {
            return Ok(Round::NotVerified(verdict));
        }
        self.take_as_verified(&round.spec.base, &candidate, review);
        Ok(Round::Verified(candidate.summary))
    }

    async fn spec_for(&self, look: &Look, work: &Work) -> Result<RunSpec> {
        let run = self.publisher.run;
        let earlier = run.spec.follow_up.as_ref();
        let mut spec = RunSpec {
            context: format!("{}{}", run.spec.context, self.agreed),
            effort: Effort::Quick,
            base: look.fork_point.clone(),
            earlier_work: None,
            follow_up: Some(FollowUp {
                of: run.id.clone(),
                branch: None,
                conversation: earlier.and_then(|it| it.conversation.clone()),
                allowances: self.allowances.clone(),
                was_verified: self.is_verified(&look.head.commit),
                open_findings: earlier
                    .filter(|_| self.verified.is_none())
                    .map(|it| it.open_findings.clone())
                    .unwrap_or_default(),
                subscribed: Vec::new(),
            }),
            ..run.spec.clone()
        };
        match work {
            Work::Change { request, context } => {
                spec.request = format!("{request}\n\n{FOLLOWS_UP}\n\n{}", spec.request);
                spec.context = format!("{}\n\n{context}", spec.context);
                spec.earlier_work = Some(look.head.clone());
            }
            Work::Merge { other, .. } => {
                let theirs = run.repo.merge_base(&look.target.commit, &other.commit).await?;
                let both = [look.fork_point.clone()].into_iter().chain(theirs).collect();
                spec.base = newest(&run.repo, both).await?.unwrap_or(spec.base);
            }
            Work::Verify => {}
        }
        Ok(spec)
    }

    async fn commit(
        &self,
        round: &Run,
        head: &Revision,
        work: &Work,
        candidate: &Candidate,
    ) -> Flow<Revision> {
        let (spec, tree, offered) = (&round.spec, &candidate.revision.tree, &candidate.message);
        let (parents, message) = match work {
            Work::Merge { other, subject } => {
                (vec![&head.commit, &other.commit], format!("{subject}\n"))
            }
            _ => {
                let (style, subject) =
                    (Style::of(&spec.recent_subjects), offered.subject.as_deref());
                let message = compose(
                    style,
                    subject,
                    &offered.body,
                    if subject.is_some() { &offered.body } else { "" },
                );
                (vec![&head.commit], message)
            }
        };
        let committing = async {
            let commit =
                round.repo.commit_on(tree, &parents, &for_the_forge(spec, message)).await?;
            round.pin(&commit.commit).await?;
            Ok(commit)
        };
        let remark = |it: &Revision| Remark::new(true, it.commit.short());
        round.step(&Step::new("commit", "commit"), tree, committing, remark).await
    }

    /// Where `clean` leaves it.
    pub(super) async fn keep(&self, work: &Revision) -> Result<()> {
        let run = self.publisher.run;
        let name = format!("{}/unpushed", refs::saved(&run.id));
        run.repo.set_ref(&name, &work.commit).await?;
        run.note(format!("the work that was not pushed is in {name}"));
        Ok(())
    }

    /// Work that others' commits have overtaken is merged with them, and judged again.
    pub(super) async fn push(
        &mut self,
        look: &Look,
        work: Revision,
        made_on: CommitId,
    ) -> Flow<Next> {
        let (run, remote) = (self.publisher.run, self.publisher.spec.remote.as_deref());
        if !run.repo.is_ancestor(&made_on, look.head.commit.as_str()).await? {
            // A push would bring back the commits that somebody has taken out.
            run.note(format!(
                "{} was rewritten meanwhile, so the work on it starts again",
                look.branch
            ));
            self.keep(&work).await?;
            self.answers_due.drain(..).for_each(|(it, _)| _ = self.read_comments.remove(&it.id));
            return Ok(Next::LOOK);
        } else if !run.repo.is_ancestor(&look.head.commit, work.commit.as_str()).await?
            && !run.repo.is_ancestor(&work.commit, look.head.commit.as_str()).await?
        {
            let subject = format!("Merge the new commits of {}", look.branch);
            return self
                .only(look, "merge with new commits", Work::Merge { other: work, subject })
                .await;
        }
        let pushing = async {
            // The look may be from before a long pause.
            let is_open = self.publisher.pulls.pull(self.number).await?.issue.state == State::Open;
            if !is_open {
                return Ok(false);
            }
            let now = self.fetch(remote, &look.branch).await?;
            if now != look.head || now == work {
                return run.repo.is_ancestor(&work.commit, now.commit.as_str()).await;
            }
            let pushed =
                run.repo.push(remote.unwrap_or("origin"), &work.commit, &look.branch, &run.stop);
            let Err(error) = pushed.await else { return Ok(true) };
            match self.fetch(remote, &look.branch).await? {
                now if run.repo.is_ancestor(&work.commit, now.commit.as_str()).await? => Ok(true),
                now if now != look.head => Ok(false),
                _ => Err(Error::hint(
                    error,
                    format!(
                        "the work is in commit {}; if the branch is protected, allow the push, then `tribunal resume {}`",
                        work.commit.short(),
                        run.id
                    ),
                )),
            }
        };
        let in_words = |is_pushed: &bool| match is_pushed {
            true => format!("push {} to {}", work.commit.short(), look.branch),
            false => format!("find that {} has moved on", look.branch),
        };
        if !self.publisher.send(Step::new(self.key("push"), "push"), pushing, in_words).await? {
            self.unpushed = Some((work, made_on));
            return Ok(Next::LOOK);
        }
        run.repo.set_ref(&refs::delivered(&run.id), &work.commit).await?;
        // A replay passes here again, when the branch has gone further.
        let here = format!("refs/heads/{}", look.branch);
        let is_here = run.repo.resolve(&here).await?.is_some()
            && (run.repo.advance_branch(&look.branch, &work.commit).await.is_ok()
                || run.repo.is_ancestor(&work.commit, &here).await?);
        run.report(ProgressEvent::Branch(is_here.then(|| look.branch.clone())));
        self.show_the_receipt(&work, Some(&Verdict::new(Outcome::Verified, ""))).await?;
        for (comment, summary) in std::mem::take(&mut self.answers_due) {
            let text = format!("Done in {}. {}", work.commit, prose(&excerpt(&summary, 2000)));
            self.reply(&comment, &text).await?;
        }
        Ok(Next::LOOK)
    }
}
