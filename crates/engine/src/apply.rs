//! `apply`: the one command that changes the user's checkout.

use serde::Serialize;
use tribunal_core::run::Outcome;
use tribunal_core::{CommitId, Error, HumanDuration, Result, RunId};
use tribunal_git::{ApplyPlace, Repo};
use tribunal_journal::keys;
use tribunal_process::Stop;

use crate::Engine;
use crate::engine::refuse_recursion;

#[derive(Debug, Clone)]
pub struct ApplyOptions {
    /// Apply a failed or cancelled run too.
    pub force: bool,
    /// Leave the change as edits, and make no commit.
    pub uncommitted: bool,
    /// For the user's hooks and signing.
    pub timeout: HumanDuration,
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
        let record = self.newest_of(name, &repo).await?;
        let (id, outcome) = (&record.id, self.report(&record)?.outcome);
        if !outcome.is_final() {
            return Err(Error::failed(format!("run {id} is {}", outcome.name()))
                .hint(format!("let it finish, or keep what it has with `tribunal cancel {id}`")));
        }
        if let Some(fixed) =
            record.progress.review.checked.as_ref().filter(|_| record.spec.review().is_some())
        {
            let applied = repo.apply_to_working_files(&record.spec.base, fixed).await?;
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
            });
        }
        let (Some(_), Some(head)) = (&record.progress.branch, &record.progress.head) else {
            return Err(Error::failed(format!(
                "run {id} changed nothing, so there is nothing to apply"
            )));
        };
        if matches!(outcome, Outcome::Failed | Outcome::Cancelled) && !options.force {
            return Err(Error::failed(format!(
                "run {id} ended {}: {}",
                outcome.name(),
                record.reason
            ))
            .hint("add --force to apply its work all the same"));
        }

        let tip = self.work_of(&record, &repo).await?.unwrap_or_else(|| head.clone());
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
        })
    }
}
