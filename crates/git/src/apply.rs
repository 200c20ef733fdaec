//! Bringing a change into the user's checkout: whole, or not at all.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tribunal_core::ids::Revision;
use tribunal_core::run::FileStatus;
use tribunal_core::text::list;
use tribunal_core::{CommitId, Context, Error, HumanDuration, Result, TreeId};
use tribunal_process::{ExitReason, Job, LivenessLock, OutputState, Spool, Stop};

use crate::path::RepoPath;
use crate::{Change, Repo};

const COMMIT_HOOKS: &[&str] = &["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// One hook's fix may call for another's.
const MOST_COMMIT_TRIES: usize = 3;
const UNFINISHED: &[&str] =
    &["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

pub struct Applied {
    pub place: ApplyPlace,
    /// What the user has now: HEAD's tree, or that of their working files.
    pub tree: TreeId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApplyPlace {
    AlreadyThere,
    Commit(CommitId),
    WorkingFiles,
}

impl Repo {
    /// Commits `base..tip` on HEAD. The user's hooks and signing apply, until the deadline.
    pub async fn apply(
        &self,
        base: &Revision,
        tip: &Revision,
        deadline: HumanDuration,
        stop: &Stop,
    ) -> Result<Applied> {
        self.require_nothing_unfinished()?;
        let head = self.head().await?;
        let merged = if self.is_ancestor(&tip.commit, "HEAD").await? {
            head.tree.clone()
        } else {
            self.merge(base, &head.tree, tip).await?
        };
        if merged == head.tree {
            return Ok(Applied { place: ApplyPlace::AlreadyThere, tree: merged });
        }
        let changes = self.changed_paths(&head.tree, &merged).await?;
        self.require_untouched(&changes, &self.dirty_paths().await?)?;
        let as_it_is = head == *base && !self.signs_or_has_commit_hooks().await?;
        let others_staged = !self.git("diff-index --cached --quiet HEAD --").succeeds().await?;

        self.git("update-index -q --refresh").output().await?;
        self.git("read-tree -m -u").args([&head.tree, &merged]).run().await?;
        let paths: Vec<RepoPath> = changes.into_iter().map(|change| change.path).collect();
        let committed = if as_it_is {
            let advance = self.git("update-ref -m").args(["tribunal apply", "HEAD"]);
            advance.args([&tip.commit, &head.commit]).run().await
        } else {
            let only = others_staged.then_some(&paths);
            self.commit_with_the_hooks_fixes(&tip.commit, &paths, only, deadline, stop).await
        };
        let now = self.head().await?;
        // A post-commit hook can fail or hang after the commit is made.
        if let (Err(error), true) = (committed, now == head) {
            let undo = self.git("restore --source=HEAD --staged --worktree --pathspec-from-file=- --pathspec-file-nul");
            undo.input(RepoPath::nul_separated(&paths)).run().await?;
            return Err(error);
        }
        Ok(Applied { place: ApplyPlace::Commit(now.commit), tree: now.tree })
    }

    /// A hook that fixes files commonly fails the commit, so that it is made again with them.
    async fn commit_with_the_hooks_fixes(
        &self,
        like: &CommitId,
        paths: &[RepoPath],
        only: Option<&Vec<RepoPath>>,
        deadline: HumanDuration,
        stop: &Stop,
    ) -> Result<()> {
        let (head, paths) = (self.head().await?, HashSet::<_>::from_iter(paths));
        for _ in 1..MOST_COMMIT_TRIES {
            let staged = self.git("write-tree").text().await?;
            let Err(error) = self.commit_as_user(like, only, deadline, stop).await else {
                return Ok(());
            };
            let mut fixed = self.git("diff-files -z --name-only").paths().await?;
            fixed.retain(|path| paths.contains(path));
            let stage = self.git("update-index --remove -z --stdin");
            stage.input(RepoPath::nul_separated(&fixed)).run().await?;
            let is_same = self.git("write-tree").text().await? == staged;
            if is_same || stop.is_requested() || self.head().await? != head {
                return Err(error);
            }
        }
        self.commit_as_user(like, only, deadline, stop).await
    }

    /// The reverse of [`Repo::apply_to_working_files`].
    pub async fn take_out_of_working_files(
        &self,
        base: &Revision,
        tip: &Revision,
    ) -> Result<Applied> {
        let reverse = self.checkpoint(&base.tree, Some(&tip.commit)).await?;
        self.apply_to_working_files(tip, &reverse).await
    }

    /// Merges `base..tip` into the working files, and leaves the index and HEAD alone.
    pub async fn apply_to_working_files(&self, base: &Revision, tip: &Revision) -> Result<Applied> {
        self.require_nothing_unfinished()?;
        let index = self.working_index().await?;
        let working = index.write().await?;
        let tree = self.merge(base, &working, tip).await?;
        if tree == working {
            return Ok(Applied { place: ApplyPlace::AlreadyThere, tree });
        }
        self.require_untouched(&self.changed_paths(&working, &tree).await?, &[])?;
        let how = if index.has_stale_entries { "--reset" } else { "-m" };
        index.git("read-tree -u").arg(how).args([&working, &tree]).run().await?;
        Ok(Applied { place: ApplyPlace::WorkingFiles, tree })
    }

    async fn merge(&self, base: &Revision, ours: &TreeId, theirs: &Revision) -> Result<TreeId> {
        let merge = self.carry_over(&base.commit, &theirs.commit, ours).await?;
        if merge.conflicts.is_empty() {
            return Ok(merge.tree);
        }
        let conflicts = list(&merge.conflicts);
        let (from, to) = (base.commit.short(), theirs.commit.short());
        let message =
            format!("the change conflicts with yours in {conflicts}; nothing was changed");
        let hint = format!("to resolve it by hand, run `git cherry-pick {from}..{to}`");
        Err(Error::failed(message).hint(hint))
    }

    pub fn require_nothing_unfinished(&self) -> Result<()> {
        if UNFINISHED.iter().any(|name| self.git_dir.join(name).exists()) {
            let message = "a merge, rebase or cherry-pick is under way in your checkout";
            return Err(Error::failed(message).hint("finish or abort it, then try again"));
        }
        Ok(())
    }

    fn require_untouched(&self, changes: &[Change], dirty: &[RepoPath]) -> Result<()> {
        let deleted = |path: &Path| {
            changes.iter().any(|change| {
                change.status == FileStatus::Deleted && change.path.as_path().starts_with(path)
            })
        };
        let in_the_way = |change: &&Change| {
            // Git would overwrite an ignored file without a word.
            let occupied = |path: &Path| {
                let found = self.root.join(path).symlink_metadata();
                found.is_ok_and(|found| path == change.path.as_path() || !found.is_dir())
                    && !deleted(path)
            };
            (change.status == FileStatus::Added && change.path.as_path().ancestors().any(occupied))
                || dirty
                    .iter()
                    .any(|path| path.is_within(&change.path) || change.path.is_within(path))
        };
        let paths: Vec<String> =
            changes.iter().filter(in_the_way).map(|change| change.path.to_string()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        Err(Error::failed(format!("applying would overwrite your edits to {}", list(&paths)))
            .hint("commit, stash or move them, then apply again"))
    }

    /// Whether the user signs commits or has hooks on them.
    async fn signs_or_has_commit_hooks(&self) -> Result<bool> {
        let signs = self.git("config --type=bool --get commit.gpgSign").answer().await?;
        // The last value is Tribunal's own, which turns hooks off.
        let paths = self.git("config --type=path --get-all core.hooksPath").text().await?;
        let own = paths.lines().rev().nth(1);
        let hooks = own.map_or(self.common_dir.join("hooks"), |path| self.root.join(path));
        let runs = |name: &&str| {
            hooks.join(name).metadata().is_ok_and(|hook| hook.permissions().mode() & 0o111 != 0)
        };
        Ok(signs.as_deref() == Some("true") || COMMIT_HOOKS.iter().any(runs))
    }

    /// A plain `git commit`, with none of Tribunal's settings, of the index or of `only` some paths.
    pub(crate) async fn commit_as_user(
        &self,
        like: &CommitId,
        only: Option<&Vec<RepoPath>>,
        deadline: HumanDuration,
        stop: &Stop,
    ) -> Result<()> {
        let mut command = commit_like(like).to_vec();
        command.extend(
            only.iter().flat_map(|_| ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]),
        );
        let literal = |path: &RepoPath| [b":(literal)", path.bytes(), b"\0"].concat();
        let input = only.into_iter().flatten().flat_map(literal).collect();
        let Err((exit_reason, said)) = self.as_user(&command, input, deadline, stop).await? else {
            return Ok(());
        };
        let hint = match exit_reason {
            ExitReason::TimedOut(_) => "unlock your signing key, or allow more time with --timeout",
            _ => "fix what your hooks or your signing need, then apply again",
        };
        let message = format!("`git commit` {exit_reason}; nothing was changed\n{said}");
        Err(Error::failed(message.trim_end()).hint(hint))
    }

    /// With the user's hooks and their terminal. A failure comes with what it printed.
    pub(crate) async fn as_user(
        &self,
        command: &[&str],
        input: Vec<u8>,
        deadline: HumanDuration,
        stop: &Stop,
    ) -> Result<Result<(), (ExitReason, String)>> {
        let scratch = tempfile::tempdir().could_not("create a temporary folder")?;
        let (spool, liveness_lock) =
            (Spool::at(scratch.path().into()), LivenessLock::in_dir(scratch.path()));
        let mut job = Job::new(command, &self.root, &spool, &liveness_lock, deadline);
        job.one_stream().keep_terminal().stdin(spool.write("input", input)?);
        Ok(match job.run(stop, |_| OutputState::Continue).await? {
            ExitReason::Exited(0) => Ok(()),
            exit_reason => Err((exit_reason, Spool::excerpt(&spool.stdout(), 2000))),
        })
    }
}

/// The person's own `git commit`, with the message of `like`.
pub(crate) fn commit_like(like: &CommitId) -> [&str; 7] {
    ["git", "commit", "--quiet", "--cleanup=whitespace", "--reset-author", "-C", like.as_str()]
}
