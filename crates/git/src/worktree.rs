//! A linked worktree for the person, and moving a branch's commits to another base.

use std::path::Path;

use tribunal_core::ids::Revision;
use tribunal_core::{CommitId, Context, Error, Result, TreeId};

use crate::Artifacts;
use crate::Repo;
use crate::files::copy_if_absent;
use crate::merge::Merge;

impl Repo {
    /// With a detached HEAD, so that its branch can move on. Edits that it holds are overwritten.
    pub async fn check_out_at(
        &self,
        dir: &Path,
        commit: &CommitId,
        artifacts: Artifacts,
    ) -> Result<Self> {
        if !dir.join(".git").exists() {
            self.git("worktree add --quiet --force --detach --").arg(dir).arg(commit).run().await?;
        }
        let there = Self::discover(dir).await?;
        there.git("add --all").run().await?;
        there.git("checkout --quiet --force --detach").arg(commit).run().await?;
        for path in self.included_files().await? {
            copy_if_absent(path.as_path(), &self.root, dir, artifacts)
                .could_not(format_args!("copy {path}"))?;
        }
        Ok(there)
    }

    /// After the repository, the worktree or both have been moved.
    pub async fn reconnect_worktree(&self, dir: &Path) -> Result<()> {
        let link = std::fs::read_to_string(dir.join(".git")).unwrap_or_default();
        let name = Path::new(link.trim_end()).file_name().unwrap_or_default();
        let own = self.common_dir.join("worktrees").join(name);
        // A fresh clone has no record of it. Its files stay where they are.
        if !own.is_dir() {
            return Ok(());
        }
        let link = [b"gitdir: ", own.as_os_str().as_encoded_bytes(), b"\n"].concat();
        std::fs::write(dir.join(".git"), link).could_not("reconnect a worktree")?;
        self.git("worktree repair --").arg(dir).run().await
    }

    pub async fn remove_worktree(&self, dir: &Path) -> Result<()> {
        self.git("worktree remove --force --").arg(dir).run().await
    }

    /// The change from `from` to `to`, made in `onto`.
    pub async fn carry_over(&self, from: &CommitId, to: &CommitId, onto: &TreeId) -> Result<Merge> {
        // A stand-in child of `from` makes that the merge base, even after a rebase.
        self.merge_commits(&self.checkpoint(onto, Some(from)).await?.commit, to).await
    }

    /// By whatever kind of merge.
    pub async fn has_merged(
        &self,
        into: &Revision,
        base: &Revision,
        tip: &Revision,
    ) -> Result<bool> {
        if self.is_ancestor(&tip.commit, into.commit.as_str()).await? {
            return Ok(true);
        }
        let merge = self.carry_over(&base.commit, &tip.commit, &into.tree).await?;
        Ok(merge.conflicts.is_empty() && merge.tree == into.tree)
    }

    /// Only from `old`, and only a branch that is not checked out. Safe to repeat.
    pub async fn move_branch(&self, branch: &str, old: &CommitId, new: &CommitId) -> Result<()> {
        let now = self.resolve(&format!("refs/heads/{branch}")).await?;
        if now.is_some_and(|now| now.commit != *old && now.commit != *new) {
            return Err(Error::failed(format!("{branch} has moved on")));
        }
        self.git("branch --quiet --force --no-track --").arg(branch).arg(new).run().await
    }
}
