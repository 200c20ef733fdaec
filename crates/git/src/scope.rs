//! What a review covers: from which commit, up to which tree.

use tribunal_core::ids::Revision;
use tribunal_core::text::{count, one_line};
use tribunal_core::{Error, Result, TreeId};

use crate::Repo;
use crate::repo::ScratchIndex;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Uncommitted,
    Staged,
    /// The commits that are not pushed.
    Committed,
    LastCommits(u32),
    /// From where HEAD left this branch, up to the working files.
    Branch(String),
    /// From this commit up to the working files.
    Commit(String),
    /// What is not pushed, committed or not.
    All,
}

pub struct ReviewRange {
    pub base: Revision,
    pub subject: Revision,
    pub in_words: String,
    pub notice: Option<String>,
}

impl Scope {
    /// The flag that chooses it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Uncommitted => "uncommitted",
            Self::Staged => "staged",
            Self::Committed => "committed",
            Self::LastCommits(1) => "last-commit",
            Self::LastCommits(_) => "last-n-commits",
            Self::Branch(_) => "base",
            Self::Commit(_) => "base-commit",
            Self::All => "all",
        }
    }
}

impl Repo {
    /// Before the first commit, a stand-in with no files.
    pub async fn head_or_nothing(&self) -> Result<Revision> {
        match self.resolve("HEAD").await? {
            Some(head) => Ok(head),
            None => self.nothing().await,
        }
    }

    async fn nothing(&self) -> Result<Revision> {
        self.checkpoint(&TreeId::new(self.git("mktree").input("").text().await?), None).await
    }

    /// The working files, untracked ones too, as a commit on `head`.
    pub async fn snapshot(&self, head: &Revision) -> Result<Revision> {
        self.on_top_of(head, self.working_tree().await?).await
    }

    async fn on_top_of(&self, head: &Revision, tree: TreeId) -> Result<Revision> {
        if tree == head.tree {
            Ok(head.clone())
        } else {
            self.checkpoint(&tree, Some(&head.commit)).await
        }
    }

    pub async fn review_range(&self, scope: &Scope, head: &Revision) -> Result<ReviewRange> {
        let mut notice = None;
        let (base, in_words) = match scope {
            Scope::Uncommitted => (head.clone(), "uncommitted changes".to_owned()),
            Scope::Staged => (head.clone(), "staged changes".to_owned()),
            Scope::LastCommits(1) => (self.ancestor(1).await?, "the last commit".to_owned()),
            Scope::LastCommits(n) => {
                (self.ancestor(*n).await?, format!("the last {}", count(*n as usize, "commit")))
            }
            Scope::Commit(name) => {
                let base = self.named(&[name]).await?;
                let words = format!("changes since {}", base.commit.short());
                (base, words)
            }
            Scope::Branch(name) => {
                let other = self.named(&[name, &format!("refs/remotes/origin/{name}")]).await?;
                let words = format!("changes since {}", one_line(name, 60));
                (self.fork(&other, head, name).await?, words)
            }
            Scope::Committed | Scope::All => {
                let what = if *scope == Scope::All { "changes" } else { "commits" };
                match self.pushed().await? {
                    Some((name, other)) => (
                        self.fork(&other, head, &name).await?,
                        format!("{what} that are not in {name}"),
                    ),
                    None => {
                        notice = Some("this branch has no upstream and there is no other main branch, so all of its history counts as unpushed; --base or --last-n-commits narrows that".to_owned());
                        (self.nothing().await?, format!("all {what}"))
                    }
                }
            }
        };
        let subject = match scope {
            Scope::Staged => self.on_top_of(head, self.staged_tree().await?).await?,
            Scope::Committed | Scope::LastCommits(_) => head.clone(),
            Scope::Uncommitted | Scope::Branch(_) | Scope::Commit(_) | Scope::All => {
                self.snapshot(head).await?
            }
        };
        Ok(ReviewRange { base, subject, in_words, notice })
    }

    async fn staged_tree(&self) -> Result<TreeId> {
        let tree = ScratchIndex::like_the_users(self)?.write().await;
        tree.map_err(|error| error.hint("if a merge has conflicts, resolve and stage them first"))
    }

    /// By first parents, so that a merge shows what it brought in.
    async fn ancestor(&self, steps: u32) -> Result<Revision> {
        match self.resolve(&format!("HEAD~{steps}")).await? {
            Some(ancestor) => Ok(ancestor),
            None if self.common_dir.join("shallow").exists() => {
                Err(Error::usage("this shallow clone does not reach that far back")
                    .hint(format!("run `git fetch --deepen {steps}`")))
            }
            None => self.nothing().await,
        }
    }

    async fn named(&self, spellings: &[&String]) -> Result<Revision> {
        for name in spellings {
            if let Some(found) = self.resolve(name).await? {
                return Ok(found);
            }
        }
        let name = spellings.first().map_or(String::new(), |name| one_line(name, 60));
        Err(Error::usage(format!("`{name}` is no branch or commit here"))
            .hint("check the name, or fetch it first"))
    }

    async fn fork(&self, other: &Revision, head: &Revision, name: &str) -> Result<Revision> {
        self.merge_base(&other.commit, &head.commit).await?.ok_or_else(|| {
            Error::usage(format!("HEAD and {} share no commit", one_line(name, 60)))
                .hint("in a shallow clone, run `git fetch --unshallow`")
        })
    }

    /// What best stands for the commits that others have.
    async fn pushed(&self) -> Result<Option<(String, Revision)>> {
        let branch = self.branch().await?.unwrap_or_default();
        let upstream = self.git("rev-parse --symbolic-full-name @{upstream}").answer().await?;
        let remote =
            [&*branch, "HEAD", "main", "master"].map(|name| format!("refs/remotes/origin/{name}"));
        let local = ["main", "master"]
            .into_iter()
            .filter(|_| !["main", "master"].contains(&&*branch))
            .map(|name| format!("refs/heads/{name}"));
        for name in upstream.into_iter().chain(remote).chain(local) {
            if let Some(found) = self.resolve(&name).await? {
                let name = name.trim_start_matches("refs/remotes/");
                return Ok(Some((name.trim_start_matches("refs/heads/").to_owned(), found)));
            }
        }
        Ok(None)
    }
}
