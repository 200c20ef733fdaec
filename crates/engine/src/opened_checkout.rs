//! A checkout that `open` has made. A ref marks its files as they were last seen, and its label lists
//! the ignored ones that Tribunal put there. What differs from those is the person's work.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tribunal_core::ids::Revision;
use tribunal_core::{CommitId, Context, Error, Result, RunId};
use tribunal_git::{Repo, RepoPath};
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
    /// The copies and the set-up's files.
    #[serde(default)]
    pub provided: LooseFiles,
}

/// Files that no commit holds, each with its size and its time.
pub type LooseFiles = BTreeMap<String, (u64, i64, i64)>;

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

    pub fn set_label(&self, label: &Label) -> Result<()> {
        let (folder, name) = self.labels();
        folder.write_json(&name, label).map(drop)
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

    /// All but build artifacts. Git would list neither a nested repository's files nor a submodule's.
    pub async fn loose_files(&self, repo: &Repo) -> Result<LooseFiles> {
        let kept = match repo.resolve(&self.mark()).await? {
            Some(mark) => HashSet::from_iter(repo.files(&mark.tree).await?),
            None => HashSet::<RepoPath>::new(),
        };
        let is_worth_a_look = |entry: &walkdir::DirEntry| match entry.file_type().is_dir() {
            true => entry.depth() == 0 || !(ARTIFACTS.is_folder)(entry.path()),
            false => entry.path() != self.dir.join(".git"),
        };
        let mut loose = LooseFiles::new();
        let walk = walkdir::WalkDir::new(&self.dir).into_iter().filter_entry(is_worth_a_look);
        for entry in walk.filter(|_| self.dir.is_dir()) {
            let entry = entry.could_not("list an opened checkout")?;
            let path = RepoPath::from(entry.path().strip_prefix(&self.dir).unwrap_or(entry.path()));
            if !entry.file_type().is_dir()
                && !kept.contains(&path)
                && !(ARTIFACTS.is_file)(entry.path())
            {
                let file = entry.metadata().could_not("list an opened checkout")?;
                loose.insert(path.to_string(), (file.len(), file.mtime(), file.mtime_nsec()));
            }
        }
        Ok(loose)
    }

    /// The loose files that the person has made or changed.
    pub async fn own_files(&self, repo: &Repo) -> Result<Vec<String>> {
        let provided = self.label().map(|label| label.provided).unwrap_or_default();
        let loose = self.loose_files(repo).await?.into_iter();
        Ok(loose.filter(|(path, now)| provided.get(path) != Some(now)).map(|it| it.0).collect())
    }

    /// The files whose only copy is here: those, and the edits that no branch has yet.
    pub async fn unsaved(&self, repo: &Repo) -> Result<Vec<String>> {
        let mut files = self.own_files(repo).await?;
        if let Some((mark, edited)) = self.edits(repo).await? {
            files.extend(repo.changed_names(&mark.tree, &edited.tree).await?);
        }
        files.sort();
        files.dedup();
        Ok(files)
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

/// Each with its label.
pub fn all_in(folder: &Path) -> Vec<(OpenedCheckout, Label)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let checkouts =
        entries.map(|it| OpenedCheckout { dir: it.path() }).filter(|it| it.dir.is_dir());
    checkouts.filter_map(|it| it.label().map(|label| (it, label))).collect()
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
