//! Finding an issue's work in git.

use tribunal_core::forge::Phase;
use tribunal_core::ids::Revision;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_forge::thread::cites;
use tribunal_forge::{Issue, Pull};
use tribunal_git::Repo;

use crate::location::ForgeLocation;

pub struct IssueWork {
    /// Nothing for commits on the user's own branch.
    pub branch: Option<String>,
    pub base: Revision,
    pub head: Revision,
}

impl ForgeLocation {
    /// Here if it is here and not behind; else as the remote has it now.
    async fn branch_tip(&self, repo: &Repo, branch: &str) -> Result<Option<Revision>> {
        if !repo.is_branch_name(branch).await? {
            return Ok(None);
        }
        let mut tips = repo.tips(branch, self.spec.remote.as_deref()).await?;
        if let Some(remote) = self.spec.remote.as_ref().filter(|_| self.spec.pulls.has_remote()) {
            tips.extend(repo.fetch(remote, &format!("refs/heads/{branch}")).await.ok());
        }
        newest(repo, tips).await
    }

    /// Where `head` left the branch that it is meant for. Nothing once it is merged there.
    pub async fn fork_point(
        &self,
        repo: &Repo,
        onto: &str,
        head: &Revision,
    ) -> Result<Option<Revision>> {
        let mut points = Vec::new();
        for tip in repo.tips(onto, self.spec.source.as_deref()).await? {
            points.extend(
                repo.merge_base(&tip.commit, &head.commit).await?.filter(|point| point != head),
            );
        }
        newest(repo, points).await
    }

    /// By `named`, the stages' own record, IDD's branch names, or commits that cite it.
    pub async fn work_on(
        &self,
        repo: &Repo,
        issue: &Issue,
        named: Option<&str>,
        onto: &str,
    ) -> Result<Option<IssueWork>> {
        let reference = self.spec.reference(issue.number);
        let recorded = issue
            .comments
            .iter()
            .rev()
            .find_map(|post| post.marker()?.work)
            .filter(|_| named.is_none());
        let mut branch =
            named.map(str::to_owned).or(recorded.as_ref().and_then(|work| work.branch.clone()));
        if branch.is_none() && issue.phase() != Phase::Created {
            let is_ours = |pull: &Pull| {
                pull.issue.post.trusted
                    && pull.fork == self.spec.fork_owner
                    && pull.branch.starts_with(&format!("idd/{}-", issue.number))
            };
            branch =
                self.pulls.open_pulls().await?.into_iter().find(is_ours).map(|pull| pull.branch);
        }
        for folder in [
            "refs/heads/".to_owned(),
            format!("refs/remotes/{}/", self.spec.remote.as_deref().unwrap_or("origin")),
        ] {
            let names = repo.refs(&format!("{folder}idd/{}-*", issue.number)).await?;
            branch = branch
                .or(names.first().and_then(|name| name.strip_prefix(&folder)).map(str::to_owned));
        }
        let mut head = match &branch {
            Some(branch) => self.branch_tip(repo, branch).await?,
            None => None,
        };
        let mut old_base = None;
        if let Some(work) = &recorded {
            let is_id = |id: &&str| id.len() >= 40 && id.chars().all(|c| c.is_ascii_hexdigit());
            let [base, last] =
                [&work.base, &work.head].map(|id| Some(id.as_str()).filter(is_id).unwrap_or("-"));
            (old_base, head) = (repo.resolve(base).await?, head.or(repo.resolve(last).await?));
        } else if let Some(name) = named.filter(|_| head.is_none()) {
            let unknown = || {
                Error::usage(format!("`{}` is no branch or commit here", one_line(name, 100)))
                    .hint("fetch it first")
            };
            (branch, head) = (None, Some(repo.resolve(name).await?.ok_or_else(unknown)?));
        } else if head.is_none() && issue.phase().stages_left().len() < 2 {
            let citing = repo
                .commits(
                    &["--fixed-strings", &format!("--grep={reference}"), "HEAD"].map(str::to_owned),
                )
                .await?;
            let citing: Vec<_> =
                citing.into_iter().filter(|(_, message)| cites(message, &reference)).collect();
            if let Some(((first, _), (last, _))) = citing.first().zip(citing.last()) {
                (old_base, head) =
                    (repo.resolve(&format!("{first}^")).await?, repo.resolve(last.as_str()).await?);
            }
        }
        let Some(head) = head else { return Ok(None) };
        let mut bases = Vec::from_iter(self.fork_point(repo, onto, &head).await?);
        if let Some(old) = old_base.filter(|old| *old != head)
            && repo.is_ancestor(&old.commit, head.commit.as_str()).await?
        {
            // Once part of the work is merged, the fork point would leave that part out.
            let is_partly_merged = match (bases.first(), &recorded) {
                (Some(point), Some(work)) => {
                    repo.is_ancestor(&work.head, point.commit.as_str()).await?
                }
                _ => true,
            };
            bases = if is_partly_merged { vec![old] } else { [bases, vec![old]].concat() };
        }
        Ok(newest(repo, bases).await?.map(|base| IssueWork { branch, base, head }))
    }
}

/// The last of them, unless an earlier one is ahead of it.
pub(crate) async fn newest(repo: &Repo, revisions: Vec<Revision>) -> Result<Option<Revision>> {
    let mut newest: Option<Revision> = None;
    for revision in revisions {
        match &newest {
            Some(known) if repo.is_ancestor(&revision.commit, known.commit.as_str()).await? => {}
            _ => newest = Some(revision),
        }
    }
    Ok(newest)
}

/// Where it left its target, and its head.
pub async fn fetch_pull(
    location: &ForgeLocation,
    repo: &Repo,
    pull: &Pull,
) -> Result<(Revision, Revision)> {
    let (number, onto) = (pull.issue.number, format!("refs/heads/{}", pull.onto));
    let (head, tip) = match (location.pulls.head_ref(number), &location.spec.source) {
        (None, _) => (repo.resolve(pull.head.as_str()).await?, repo.resolve(&onto).await?),
        (Some(head), Some(remote)) => {
            (Some(repo.fetch(remote, &head).await?), Some(repo.fetch(remote, &onto).await?))
        }
        (Some(_), None) => {
            return Err(Error::usage(format!(
                "this checkout has no remote for {}",
                location.spec.pulls
            ))
            .hint("add one with `git remote add`"));
        }
    };
    let (head, tip) = head.zip(tip).ok_or_else(|| {
        Error::usage(format!("a branch of #{number} is gone"))
            .hint("bring it back, or close the pull request")
    })?;
    if head.commit != pull.head {
        return Err(Error::usage(format!(
            "the remote's head of #{number} is not the one that {} names",
            location.spec.pulls
        ))
        .hint("try again, and check --repo"));
    }
    let unrelated = || {
        Error::usage(format!("#{number} shares no commit with {}", one_line(&pull.onto, 100)))
            .hint("in a shallow clone, run `git fetch --unshallow`")
    };
    Ok((repo.merge_base(&tip.commit, &head.commit).await?.ok_or_else(unrelated)?, head))
}
