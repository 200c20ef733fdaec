//! `open`: a checkout of a run's branch for the person to try, and to edit.
//! Their edits go on the branch before anything else uses the branch or the checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tribunal_core::commit_message::{Style, compose};
use tribunal_core::event::EventKind;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::text::{list, slug};
use tribunal_core::{CommitId, Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::RunRecord;
use tribunal_steps::{ARTIFACTS, Local, Swept, Watch, checkouts_folder};

use crate::engine::refuse_recursion;
use crate::opened_checkout::{self, FOLDER, Label, OpenedCheckout};
use crate::{Engine, Session};

#[derive(Debug, Serialize)]
pub struct Opened {
    pub run: RunId,
    pub path: String,
    pub head: CommitId,
    /// The setup commands that failed, with their output.
    pub failures: Vec<String>,
}

impl Engine {
    pub(crate) fn open_folder(&self, project: &str) -> Result<PathBuf> {
        Ok(checkouts_folder(&self.places.state)?.join(project).join(FOLDER))
    }

    pub(crate) fn checkout_of(&self, record: &RunRecord) -> Option<OpenedCheckout> {
        let branch = record.progress.branch.as_ref()?;
        Some(OpenedCheckout {
            dir: self.open_folder(&record.project).ok()?.join(format!(
                "{}-{}",
                slug(branch.trim_start_matches("tribunal")),
                &digest(branch)[..6]
            )),
        })
    }

    /// The run's branch as it is now, once edits in its opened checkout are committed there.
    pub(crate) async fn work_of(
        &self,
        record: &RunRecord,
        repo: &Repo,
    ) -> Result<Option<Revision>> {
        let (Some(branch), Some(head), Some(checkout)) =
            (&record.progress.branch, &record.progress.head, self.checkout_of(record))
        else {
            return Ok(None);
        };
        // The user may have added commits to the branch, or deleted it.
        let tip =
            repo.resolve(&format!("refs/heads/{branch}")).await?.unwrap_or_else(|| head.clone());
        let Some((mark, edited)) = checkout.edits(repo).await? else { return Ok(Some(tip)) };
        let own_head = checkout.own_head(branch).await?;
        let merge = repo.carry_over(&mark.commit, &edited.commit, &tip.tree).await?;
        if !merge.conflicts.is_empty() {
            let files = list(&merge.conflicts);
            return Err(Error::usage(format!(
                "your edits in {} conflict with {branch}, in {files}",
                checkout.dir.display()
            ))
            .hint("take them back there, and make them again after `tribunal open`"));
        }
        // Commits that the person has made there stay as they are.
        let (old, is_ahead) =
            (tip.commit.clone(), repo.is_ancestor(&tip.commit, own_head.commit.as_str()).await?);
        let mut tip = if is_ahead { own_head } else { tip };
        if merge.tree != tip.tree {
            tip = repo
                .commit(
                    &merge.tree,
                    &tip.commit,
                    &compose(
                        Style::of(&record.spec.recent_subjects),
                        Some("keep edits made by hand"),
                        "",
                        "",
                    ),
                )
                .await?;
        }
        if tip.commit != old {
            repo.advance_branch(branch, &tip.commit).await.map_err(|error| {
                error.hint(format!("switch your own checkout away from {branch}"))
            })?;
        }
        repo.set_ref(&checkout.mark(), &edited.commit).await.map(|()| Some(tip))
    }

    /// Opening it again brings it up to date.
    pub async fn open_checkout(&self, name: Option<&str>, session: &Session) -> Result<Opened> {
        refuse_recursion()?;
        let repo = Repo::discover(&self.dir).await?;
        let record = self.newest_of(name, &repo).await?;
        let (Some(checkout), Some(tip)) =
            (self.checkout_of(&record), self.work_of(&record, &repo).await?)
        else {
            return Err(Error::usage(format!("run {} has no branch", record.id))
                .hint(format!("`tribunal show {}` says how far it is", record.id)));
        };
        let mut failures = Vec::new();
        if !checkout.dir.join(".git").exists()
            || checkout.label().is_none_or(|label| label.ready_for.as_ref() != Some(&tip.tree))
        {
            let own = checkout.own_files(&repo).await?;
            refuse_to_overwrite(&repo, &checkout, &own, &tip).await?;
            let write = async |ready_for| {
                let mut provided = checkout.loose_files(&repo).await?;
                provided.retain(|path, _| own.binary_search(path).is_err());
                let (run, home, head) = (record.id.clone(), repo.root().into(), tip.commit.clone());
                checkout.set_label(&Label { run, home, ready_for, head, provided })
            };
            let there = repo.check_out_at(&checkout.dir, &tip.commit, ARTIFACTS).await?;
            repo.set_ref(&checkout.mark(), &tip.commit).await?;
            write(None).await?;
            let watch = Watch {
                stop: &session.stop,
                activity: &|text| session.say(EventKind::Notice { text }),
            };
            tribunal_steps::learn_secrets(&repo).await?;
            let local = Local::new(&repo, &self.places.state)?;
            failures = local
                .set_up(
                    &record.id,
                    &checkout.dir,
                    &record.spec.checks,
                    record.spec.sandbox.as_ref(),
                    &watch,
                )
                .await?;
            // What the setup has made is nobody's edit.
            repo.set_ref(&checkout.mark(), &there.snapshot(&tip).await?.commit).await?;
            write(failures.is_empty().then(|| tip.tree.clone())).await?;
        }
        Ok(Opened {
            run: record.id,
            path: checkout.dir.display().to_string(),
            head: tip.commit,
            failures,
        })
    }

    /// Those of merged runs, or with `all` every one; but none that holds the only copy of a file.
    pub(crate) async fn close_checkouts(&self, repo: &Repo, all: bool) -> Result<Swept> {
        let mut swept = Swept::default();
        for (checkout, label) in opened_checkout::all_in(&self.open_folder(&repo.project())?) {
            let record = self.newest_of(Some(label.run.as_str()), repo).await?;
            let is_in_use = std::env::current_dir().is_ok_and(|here| {
                checkout.dir.canonicalize().is_ok_and(|dir| here.starts_with(dir))
            });
            if is_in_use || !record.outcome.is_final() {
                continue;
            }
            let (unsaved, dir) = (checkout.unsaved(repo).await, checkout.dir.display());
            let why = match unsaved {
                Ok(files) if files.is_empty() => None,
                Ok(files) => {
                    Some(format!("holds your own {}; move or delete that first", list(&files)))
                }
                Err(error) => Some(format!("cannot be read: {}", error.message)),
            };
            if let Some(why) = why {
                swept.not_removed.push(format!("{dir} {why}"));
                continue;
            }
            let Ok(Some(tip)) = self.work_of(&record, repo).await else { continue };
            let is_merged = match self.base_now(&record, repo).await? {
                Some(into) => self.is_merged(&record, repo, &into, &tip).await?,
                None => false,
            };
            if all || is_merged {
                repo.remove_worktree(&checkout.dir).await?;
                repo.delete_refs(&[checkout.mark()]).await?;
                let (labels, label) = checkout.labels();
                tribunal_git::remove(&labels.path(&label))?;
                swept.checkouts_removed += 1;
            }
        }
        Ok(swept)
    }
}

/// Git would replace an ignored file without a word.
async fn refuse_to_overwrite(
    repo: &Repo,
    checkout: &OpenedCheckout,
    own: &[String],
    tip: &Revision,
) -> Result<()> {
    let files = repo.files(&tip.tree).await?;
    let paths = HashSet::<_>::from_iter(files.iter().flat_map(|it| it.as_path().ancestors()));
    match Vec::from_iter(own.iter().filter(|it| paths.contains(Path::new(it)))) {
        none if none.is_empty() => Ok(()),
        own => {
            let (dir, own) = (checkout.dir.display(), list(&own));
            Err(Error::failed(format!("the branch would overwrite your own {own} in {dir}"))
                .hint("move that away, then open it again"))
        }
    }
}
