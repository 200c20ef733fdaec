//! `open`: a checkout of a run's branch for the person to try, and to edit.
//!
//! A ref marks its files as they were last seen. What differs from that is the person's work, and
//! goes on the branch before anything else uses the branch or the checkout.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tribunal_core::commit_message::{Style, compose};
use tribunal_core::event::EventKind;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::text::{list, slug};
use tribunal_core::{CommitId, Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::RunRecord;
use tribunal_process::Spool;
use tribunal_steps::{ARTIFACTS, Local, Watch, checkouts_folder};

use super::own::refuse_recursion;
use super::{Engine, Session};

const FOLDER: &str = "open";

#[derive(Debug, Serialize)]
pub struct Opened {
    pub run: RunId,
    pub path: String,
    pub head: CommitId,
    /// The setup commands that failed, with their output.
    pub failures: Vec<String>,
}

/// Beside the checkout.
#[derive(Serialize, Deserialize)]
struct Label {
    run: RunId,
    home: PathBuf,
    /// The tree that it is set up for.
    ready_for: Option<tribunal_core::TreeId>,
    /// The commit that was checked out.
    head: CommitId,
}

struct Place {
    dir: PathBuf,
}

impl Place {
    fn name(&self) -> String {
        self.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn mark(&self) -> String {
        format!("refs/tribunal/{FOLDER}/{}", self.name())
    }

    fn labels(&self) -> (Spool, String) {
        (Spool::at(self.dir.with_file_name("")), format!("{}.json", self.name()))
    }

    fn label(&self) -> Option<Label> {
        let (folder, name) = self.labels();
        folder.read_json(&name)
    }

    /// Refuses one that has left the run's work: its files would read as edits that undo it.
    async fn own_head(&self, branch: &str) -> Result<Revision> {
        let there = Repo::discover(&self.dir).await?;
        let head = there.head().await?;
        match self.label() {
            Some(label)
                if there.branch().await?.is_some_and(|now| now != branch)
                    || !there.is_ancestor(&label.head, head.commit.as_str()).await? =>
            {
                Err(Error::usage(format!(
                    "{} is no longer on the work of {branch}",
                    self.dir.display()
                ))
                .hint(format!("go back there with `git switch --detach {}`", label.head.short())))
            }
            _ => Ok(head),
        }
    }

    /// Whether the person has written files there that git ignores, which no branch would keep.
    async fn has_local_files(&self) -> Result<bool> {
        let modified = |path: &Path| path.symlink_metadata().and_then(|it| it.modified()).ok();
        let (labels, label) = self.labels();
        let files = Repo::discover(&self.dir).await?.local_files(ARTIFACTS).await?;
        Ok(files.iter().any(|file| modified(file) > modified(&labels.path(&label))))
    }

    /// The mark, and the files if they differ from it.
    async fn edits(&self, repo: &Repo) -> Result<Option<(Revision, Revision)>> {
        let Some(mark) =
            repo.resolve(&self.mark()).await?.filter(|_| self.dir.join(".git").exists())
        else {
            return Ok(None);
        };
        let now = Repo::discover(&self.dir).await?.snapshot(&mark).await?;
        Ok((now != mark).then_some((mark, now)))
    }
}

/// The user's own checkout, if `dir` is in one that `open` made: commands are about that one.
pub(super) fn home_of(state: &Path, dir: &Path) -> Option<PathBuf> {
    let projects = state.join("projects").canonicalize().ok()?;
    let inner: Vec<_> = dir.strip_prefix(&projects).ok()?.iter().take(3).collect();
    let place = Place { dir: projects.join(PathBuf::from_iter(&inner)) };
    place
        .label()
        .filter(|_| inner.get(1).is_some_and(|part| *part == FOLDER))
        .map(|label| label.home)
}

impl Engine {
    fn open_folder(&self, project: &str) -> Result<PathBuf> {
        Ok(checkouts_folder(&self.places.state)?.join(project).join(FOLDER))
    }

    fn place_of(&self, record: &RunRecord) -> Option<Place> {
        let branch = record.progress.branch.as_ref()?;
        Some(Place {
            dir: self.open_folder(&record.project).ok()?.join(format!(
                "{}-{}",
                slug(branch.trim_start_matches("tribunal")),
                &digest(branch)[..6]
            )),
        })
    }

    /// The run's branch as it is now, once edits in its opened checkout are committed there.
    pub(super) async fn work_of(
        &self,
        record: &RunRecord,
        repo: &Repo,
    ) -> Result<Option<Revision>> {
        let (Some(branch), Some(head), Some(place)) =
            (&record.progress.branch, &record.progress.head, self.place_of(record))
        else {
            return Ok(None);
        };
        // The user may have added commits to the branch, or deleted it.
        let tip =
            repo.resolve(&format!("refs/heads/{branch}")).await?.unwrap_or_else(|| head.clone());
        let Some((mark, edited)) = place.edits(repo).await? else { return Ok(Some(tip)) };
        let own_head = place.own_head(branch).await?;
        let merge = repo.carry_over(&mark.commit, &edited.commit, &tip.tree).await?;
        if !merge.conflicts.is_empty() {
            let files = list(&merge.conflicts.iter().map(ToString::to_string).collect::<Vec<_>>());
            return Err(Error::usage(format!(
                "your edits in {} conflict with {branch}, in {files}",
                place.dir.display()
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
        repo.set_ref(&place.mark(), &edited.commit).await.map(|()| Some(tip))
    }

    /// Opening it again brings it up to date.
    pub async fn open_checkout(&self, name: Option<&str>, session: &Session) -> Result<Opened> {
        refuse_recursion()?;
        let repo = Repo::discover(&self.dir).await?;
        let record = self.newest_of(name, &repo).await?;
        let (Some(place), Some(tip)) =
            (self.place_of(&record), self.work_of(&record, &repo).await?)
        else {
            return Err(Error::usage(format!("run {} has no branch", record.id))
                .hint(format!("`tribunal show {}` says how far it is", record.id)));
        };
        let mut failures = Vec::new();
        if !place.dir.join(".git").exists()
            || place.label().is_none_or(|label| label.ready_for.as_ref() != Some(&tip.tree))
        {
            let (labels, label) = place.labels();
            let write = |ready_for| {
                labels.write_json(
                    &label,
                    &Label {
                        run: record.id.clone(),
                        home: repo.root().to_owned(),
                        ready_for,
                        head: tip.commit.clone(),
                    },
                )
            };
            let there = repo.check_out_at(&place.dir, &tip.commit, ARTIFACTS).await?;
            write(None)?;
            repo.set_ref(&place.mark(), &tip.commit).await?;
            let watch = Watch {
                stop: &session.stop,
                activity: &|text| session.say(EventKind::Notice { text }),
            };
            let local = Local::new(&repo, &self.places.state)?;
            failures = local
                .set_up(
                    &record.id,
                    &place.dir,
                    &record.spec.checks,
                    record.spec.sandbox.as_ref(),
                    &watch,
                )
                .await?;
            // What the setup has made is nobody's edit.
            repo.set_ref(&place.mark(), &there.snapshot(&tip).await?.commit).await?;
            write(failures.is_empty().then(|| tip.tree.clone()))?;
        }
        Ok(Opened {
            run: record.id,
            path: place.dir.display().to_string(),
            head: tip.commit,
            failures,
        })
    }

    /// Those of merged runs, or with `all` every one. Edits go on their branch first. Gives how many.
    pub(super) async fn close_checkouts(&self, repo: &Repo, all: bool) -> Result<usize> {
        let (entries, mut closed) = (
            std::fs::read_dir(self.open_folder(&repo.project())?).into_iter().flatten().flatten(),
            0,
        );
        for place in entries.map(|entry| Place { dir: entry.path() }) {
            let Some(label) = place.label().filter(|_| place.dir.is_dir()) else { continue };
            let record = self.newest_of(Some(label.run.as_str()), repo).await?;
            let is_in_use = std::env::current_dir()
                .is_ok_and(|here| place.dir.canonicalize().is_ok_and(|dir| here.starts_with(dir)));
            if is_in_use
                || !record.outcome.is_final()
                || (!all && (place.edits(repo).await?.is_some() || place.has_local_files().await?))
            {
                continue;
            }
            let Ok(Some(tip)) = self.work_of(&record, repo).await else { continue };
            let is_merged = match self.base_now(&record, repo).await? {
                Some(into) => self.is_merged(&record, repo, &into, &tip).await?,
                None => false,
            };
            if all || is_merged {
                repo.remove_worktree(&place.dir).await?;
                repo.delete_refs(&[place.mark()]).await?;
                let (labels, label) = place.labels();
                tribunal_git::remove(&labels.path(&label))?;
                closed += 1;
            }
        }
        Ok(closed)
    }
}
