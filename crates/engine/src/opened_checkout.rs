//! A checkout that `open` has made. A ref marks its files as they were last seen, and what differs
//! from that is the person's work.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tribunal_core::ids::Revision;
use tribunal_core::{CommitId, Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_process::Spool;
use tribunal_steps::ARTIFACTS;

pub const FOLDER: &str = "open";

/// Beside the checkout.
#[derive(Serialize, Deserialize)]
pub struct Label {
    pub run: RunId,
    pub home: PathBuf,
    /// The tree that it is set up for.
    pub ready_for: Option<tribunal_core::TreeId>,
    /// The commit that was checked out.
    pub head: CommitId,
}

pub struct OpenedCheckout {
    pub dir: PathBuf,
}

impl OpenedCheckout {
    pub fn name(&self) -> String {
        self.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn mark(&self) -> String {
        format!("refs/tribunal/{FOLDER}/{}", self.name())
    }

    pub fn labels(&self) -> (Spool, String) {
        (Spool::at(self.dir.with_file_name("")), format!("{}.json", self.name()))
    }

    pub fn label(&self) -> Option<Label> {
        let (folder, name) = self.labels();
        folder.read_json(&name)
    }

    /// Refuses one that has left the run's work: its files would read as edits that undo it.
    pub async fn own_head(&self, branch: &str) -> Result<Revision> {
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
    pub async fn has_local_files(&self) -> Result<bool> {
        let modified = |path: &Path| path.symlink_metadata().and_then(|it| it.modified()).ok();
        let (labels, label) = self.labels();
        let files = Repo::discover(&self.dir).await?.local_files(ARTIFACTS).await?;
        Ok(files.iter().any(|file| modified(file) > modified(&labels.path(&label))))
    }

    /// The mark, and the files if they differ from it.
    pub async fn edits(&self, repo: &Repo) -> Result<Option<(Revision, Revision)>> {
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
pub fn home_of(state: &Path, dir: &Path) -> Option<PathBuf> {
    let projects = state.join("projects").canonicalize().ok()?;
    let inner: Vec<_> = dir.strip_prefix(&projects).ok()?.iter().take(3).collect();
    let checkout = OpenedCheckout { dir: projects.join(PathBuf::from_iter(&inner)) };
    checkout
        .label()
        .filter(|_| inner.get(1).is_some_and(|part| *part == FOLDER))
        .map(|label| label.home)
}
