//! Remotes, and the commits that the user makes and sends.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use tribunal_core::ids::Revision;
use tribunal_core::{CommitId, Context, Error, HumanDuration, Result, TreeId};
use tribunal_process::Stop;

use crate::Repo;
use crate::path::{RepoPath, fields};
use crate::repo::ScratchIndex;

/// For the user's hooks, their signing and the network.
const TIMEOUT: HumanDuration = HumanDuration::minutes(15);

pub struct Remote {
    pub name: String,
    /// As it is written, before any `insteadOf`.
    pub url: String,
}

impl Repo {
    /// The one that the user pushes to comes first.
    pub async fn remotes(&self) -> Result<Vec<Remote>> {
        let keys = r"^remote\.(.*\.url|pushdefault)$";
        let listing = self.git("config -z --get-regexp").arg(keys).output().await?;
        let entries: Vec<String> =
            fields(&listing.stdout).map(|it| String::from_utf8_lossy(it).into_owned()).collect();
        let preferred =
            entries.iter().rev().find_map(|entry| entry.strip_prefix("remote.pushdefault\n"));
        let remote = |entry: &String| {
            let (name, url) = entry.strip_prefix("remote.")?.split_once(".url\n")?;
            Some(Remote { name: name.to_owned(), url: url.to_owned() })
        };
        let mut remotes: Vec<Remote> = entries.iter().filter_map(remote).collect();
        remotes.sort_by_key(|remote| (Some(&*remote.name) != preferred, remote.name != "origin"));
        Ok(remotes)
    }

    /// After any `insteadOf`.
    pub async fn expanded_url(&self, remote: &str) -> Result<String> {
        self.git("remote get-url --").arg(remote).text().await
    }

    /// The remote's main branch, or else the first usual name that exists.
    pub async fn default_branch(&self, remote: Option<&str>) -> Result<Option<String>> {
        let folder = format!("refs/remotes/{}/", remote.unwrap_or("origin"));
        if let Some(name) =
            self.git("symbolic-ref --quiet").arg(format!("{folder}HEAD")).answer().await?
        {
            return Ok(name.strip_prefix(&folder).map(str::to_owned));
        }
        for name in ["main", "master", "trunk", "develop"] {
            if !self.tips(name, remote).await?.is_empty() {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(None)
    }

    /// A branch as the remote was last seen to have it, and then as it is here.
    pub async fn tips(&self, branch: &str, remote: Option<&str>) -> Result<Vec<Revision>> {
        let theirs = format!("refs/remotes/{}/{branch}", remote.unwrap_or("origin"));
        let tips =
            [self.resolve(&theirs).await?, self.resolve(&format!("refs/heads/{branch}")).await?];
        Ok(tips.into_iter().flatten().collect())
    }

    pub async fn is_branch_name(&self, name: &str) -> Result<bool> {
        let check = self.git("check-ref-format").arg(format!("refs/heads/{name}"));
        Ok(check.succeeds().await? && !name.starts_with('-') && name != "HEAD")
    }

    /// Brings a remote's ref here, and moves no ref of the user's.
    pub async fn fetch(&self, remote: &str, name: &str) -> Result<Revision> {
        // A batch has many runs in one process.
        static FETCHES: AtomicU32 = AtomicU32::new(0);
        let nth = FETCHES.fetch_add(1, Ordering::Relaxed);
        let landing = format!("refs/tribunal/fetched/{}-{nth}", std::process::id());
        self.git("check-ref-format").arg(name).run().await?;
        let fetch = self.git("fetch --quiet --no-tags --no-prune --no-write-fetch-head --no-recurse-submodules --refmap= --");
        fetch.arg(remote).arg(format!("+{name}:{landing}")).run().await?;
        let fetched = self.resolve(&landing).await?;
        self.delete_refs(&[landing]).await?;
        fetched.ok_or_else(|| Error::failed(format!("{name} is no commit")))
    }

    /// Only forwards, and only a branch that is not checked out.
    pub async fn advance_branch(&self, branch: &str, commit: &CommitId) -> Result<()> {
        let fetch = self.git(
            "fetch --quiet --no-tags --no-prune --no-write-fetch-head --no-recurse-submodules .",
        );
        fetch.arg(format!("{commit}:refs/heads/{branch}")).run().await
    }

    /// Never with force. The user's own hooks apply.
    pub async fn push(
        &self,
        remote: &str,
        commit: &CommitId,
        branch: &str,
        stop: &Stop,
    ) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = "git push --quiet --no-follow-tags --recurse-submodules=no --";
        let command = Vec::from_iter(push.split(' ').chain([remote, &refspec]));
        self.as_user(&command, Vec::new(), TIMEOUT, stop).await?.map_err(|(ending, said)| {
            Error::failed(
                format!("`git push` {ending}, and Tribunal never forces a push\n{said}").trim_end(),
            )
        })
    }

    /// Oldest first, with their messages.
    pub async fn commits(&self, range: &[String]) -> Result<Vec<(CommitId, String)>> {
        let log = self
            .git("rev-list --reverse --no-commit-header --encoding=UTF-8 --format=%H%x20%B%x00");
        let log = log.args(range).arg("--").text().await?;
        let commit = |entry: &str| {
            let (id, message) = entry.trim_start().split_once(' ')?;
            Some((CommitId::new(id), message.trim().to_owned()))
        };
        Ok(log.split('\0').filter_map(commit).collect())
    }

    /// Moves HEAD to a new branch at the same commit. Safe to repeat.
    pub async fn start_branch(&self, branch: &str, commit: &CommitId) -> Result<()> {
        self.create_branch(branch, commit).await?;
        self.git("symbolic-ref HEAD").arg(format!("refs/heads/{branch}")).run().await
    }

    /// Commits some paths as they are in `snapshot`, with the user's hooks and signing. Safe to repeat.
    pub async fn commit_paths(
        &self,
        snapshot: &Revision,
        paths: &[RepoPath],
        message: &str,
        stop: &Stop,
    ) -> Result<()> {
        let head = self.head().await?;
        let mut due = self.changed_files(&head.tree, &snapshot.tree).await?;
        due.retain(|path| paths.contains(path));
        let take = "reset --quiet --pathspec-from-file=- --pathspec-file-nul";
        if !due.is_empty() {
            // In an index of its own: `commit --only` would read the working files again.
            let index = ScratchIndex::new(self)?;
            index.git("read-tree").arg(&head.tree).run().await?;
            index
                .git(take)
                .arg(&snapshot.commit)
                .input(RepoPath::nul_separated(&due))
                .run()
                .await?;
            let like = self.commit(&head.tree, &head.commit, message).await?;
            let own = format!("GIT_INDEX_FILE={}", index.path().display());
            let command =
                [&["env", own.as_str()][..], &crate::apply::commit_like(&like.commit)].concat();
            let refused =
                |(ending, said)| Error::failed(format!("`git commit` {ending}\n{said}").trim_end());
            self.as_user(&command, Vec::new(), TIMEOUT, stop).await?.map_err(refused)?;
        }
        self.git(take).arg("HEAD").input(RepoPath::nul_separated(paths)).run().await
    }

    /// Writes a tree's files into a folder.
    pub async fn export(&self, tree: &TreeId, dir: &Path) -> Result<()> {
        let index = ScratchIndex::new(self)?;
        index.git("read-tree --no-sparse-checkout").arg(tree.as_str()).run().await?;
        let checkout =
            index.git("checkout-index --all --force").arg(format!("--prefix={}/", dir.display()));
        checkout.env("GIT_LFS_SKIP_SMUDGE", "1").run().await?;
        // Marks the root, at which the search for settings stops.
        std::fs::write(dir.join(".git"), "").could_not("export a commit")
    }
}
