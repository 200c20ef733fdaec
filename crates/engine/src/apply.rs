//! `apply`: the one command that changes the user's checkout.

use serde::Serialize;
use tribunal_core::ids::Revision;
use tribunal_core::run::Outcome;
use tribunal_core::{CommitId, Error, HumanDuration, Result, RunId};
use tribunal_git::{ApplyPlace, Repo};
use tribunal_journal::{RunRecord, keys};
use tribunal_process::Stop;

use crate::Engine;
use crate::engine::refuse_recursion;

#[derive(Debug, Clone)]
pub struct ApplyOptions {
    pub take: Take,
    /// Apply a failed or cancelled run too.
    pub force: bool,
    /// Leave the change as edits, and make no commit.
    pub uncommitted: bool,
    /// For the user's hooks and signing.
    pub timeout: HumanDuration,
}

/// What to take from a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Take {
    /// Its result, unless its branch has moved on since.
    Unmoved,
    /// Its result, whatever has become of the branch.
    Exact,
    /// Its branch as it is now.
    Latest,
    /// A review's fixes, out of the working files again.
    Back,
}

#[derive(Debug, Serialize)]
pub struct ApplyReport {
    pub run: RunId,
    pub outcome: Outcome,
    /// False if the checkout had the change already.
    pub changed: bool,
    /// Nothing if the change went into uncommitted files.
    pub commit: Option<CommitId>,
    /// Whether the result is the very tree that the run's evidence is about.
    pub same_tree: bool,
    /// Whether the change is a review's fixes.
    pub is_review: bool,
    /// Whether the branch has been edited since the run, with nothing to check that.
    pub hand_edits: bool,
    /// Whether the change was taken out.
    pub undone: bool,
}

impl Engine {
    pub async fn apply(
        &self,
        name: Option<&str>,
        options: &ApplyOptions,
        stop: &Stop,
    ) -> Result<ApplyReport> {
        refuse_recursion()?;
        let repo = Repo::discover(&self.dir).await?;
        let record = match options.take {
            Take::Latest => self.newest_of(name, &repo).await?,
            Take::Unmoved | Take::Exact | Take::Back => self.find_in(name, &repo).await?,
        };
        let (id, outcome) = (&record.id, self.report(&record)?.outcome);
        if !outcome.is_final() {
            return Err(Error::failed(format!("run {id} is {}", outcome.name()))
                .hint(format!("let it finish, or keep what it has with `tribunal cancel {id}`")));
        }
        if let Some(fixed) =
            record.progress.review.checked.as_ref().filter(|_| record.spec.review().is_some())
        {
            let (base, undone) = (&record.spec.base, options.take == Take::Back);
            let applied = match undone {
                true => repo.take_out_of_working_files(base, fixed).await?,
                false => repo.apply_to_working_files(base, fixed).await?,
            };
            let (changed, same_tree) =
                (applied.place != ApplyPlace::AlreadyThere, applied.tree == fixed.tree);
            return Ok(ApplyReport {
                run: id.clone(),
                outcome,
                changed,
                commit: None,
                same_tree,
                is_review: true,
                hand_edits: false,
                undone,
            });
        } else if options.take == Take::Back {
            return Err(Error::usage(format!("run {id} is no review that has made fixes"))
                .hint("name the review's run; `git revert` takes back a commit"));
        }
        let (Some(branch), Some(head)) = (&record.progress.branch, &record.progress.head) else {
            return Err(Error::failed(format!(
                "run {id} made no branch, so there is nothing to apply"
            )));
        };
        if options.take == Take::Unmoved
            && let Some(how) = self.moved_on(&record, &repo, branch, head).await?
        {
            let message =
                format!("{branch} has moved on since run {id}: {how}; nothing was changed");
            return Err(Error::failed(message).hint(format!(
                "take what run {id} showed with `tribunal apply {id} --exact`, or the branch as it is now with `tribunal apply {id} --latest`"
            )));
        }
        if matches!(outcome, Outcome::Failed | Outcome::Cancelled) && !options.force {
            return Err(Error::failed(format!(
                "run {id} ended {}: {}",
                outcome.name(),
                record.reason
            ))
            .hint("add --force to apply its work all the same"));
        }

        let latest = match options.take {
            Take::Latest => self.work_of(&record, &repo).await?,
            Take::Unmoved | Take::Exact | Take::Back => None,
        };
        let tip = latest.unwrap_or_else(|| head.clone());
        // Committing would sweep up the uncommitted edits that the run started from.
        let as_edits = options.uncommitted
            || (record.spec.includes_dirty && !repo.dirty_paths().await?.is_empty());
        let apply_from = async |base| {
            if as_edits {
                repo.apply_to_working_files(base, &tip).await
            } else {
                repo.apply(base, &tip, options.timeout, stop).await
            }
        };
        // What is in the way may be the branch's own earlier part.
        let earlier =
            self.last_applied(&record)?.map(|(tip, _)| tip).filter(|it| it.tree != tip.tree);
        let applied = match (apply_from(&record.spec.base).await, &earlier) {
            (Err(error), Some(earlier))
                if error.message.contains("conflict")
                    && repo.is_ancestor(&earlier.commit, tip.commit.as_str()).await? =>
            {
                apply_from(earlier).await.map_err(|_| error)?
            }
            (Err(error), _) if error.message.contains("conflict") && !as_edits => {
                let by_hand = error.hint.clone().unwrap_or_default();
                return Err(error.hint(format!(
                    "`tribunal update {id}` resolves that and checks the result; {by_hand}"
                )));
            }
            (applied, _) => applied?,
        };
        let commit = if let ApplyPlace::Commit(commit) = &applied.place {
            Some(commit.clone())
        } else {
            None
        };
        if applied.place != ApplyPlace::AlreadyThere {
            self.journal.set_board(
                &record.project,
                &keys::applied(record.progress.branch.as_deref()),
                &(&tip, &commit),
            )?;
        }
        let hand_edits = tip.tree != head.tree;
        // A receipt is about a tree, so it holds for a signed copy of the commit too.
        if let (ApplyPlace::Commit(commit), true) = (&applied.place, applied.tree == head.tree)
            && *commit != head.commit
            && let Some(receipt) = repo.note(&head.commit).await?
        {
            repo.set_note(commit, &(receipt + "\n")).await?;
        }
        // The change is in, whatever becomes of this.
        let _ = self.close_checkouts(&repo, false).await;
        Ok(ApplyReport {
            run: id.clone(),
            outcome: if hand_edits && outcome == Outcome::Verified {
                Outcome::Unverified
            } else {
                outcome
            },
            changed: applied.place != ApplyPlace::AlreadyThere,
            same_tree: applied.tree == head.tree,
            is_review: false,
            commit,
            hand_edits,
            undone: false,
        })
    }

    /// What has come after a run's result, in words.
    async fn moved_on(
        &self,
        record: &RunRecord,
        repo: &Repo,
        branch: &str,
        head: &Revision,
    ) -> Result<Option<String>> {
        let tip = repo.resolve(&format!("refs/heads/{branch}")).await?;
        if let Some(tip) = tip.filter(|tip| tip.tree != head.tree) {
            let newest = self.newest_of(Some(record.id.as_str()), repo).await?;
            return Ok(Some(match newest.progress.head.is_some_and(|it| it.tree == tip.tree) {
                true => {
                    format!("run {} came after it, and is {}", newest.id, newest.outcome.name())
                }
                false => "it has commits that no run has checked".to_owned(),
            }));
        }
        let Some(checkout) = self.checkout_of(record) else { return Ok(None) };
        let edits = checkout.edits(repo).await?;
        Ok(edits.map(|_| format!("you have made edits in {}", checkout.dir.display())))
    }
}
