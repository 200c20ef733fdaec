//! Finding an issue's work in git, and the settings that may judge it.

use tribunal_catalog::Project;
use tribunal_core::forge::Phase;
use tribunal_core::ids::Revision;
use tribunal_core::text::one_line;
use tribunal_core::{Context, Error, Result};
use tribunal_forge::Issue;
use tribunal_forge::thread::cites;
use tribunal_git::Repo;

use super::target::Place;
use crate::Engine;

pub struct Work {
    /// Nothing for commits on the user's own branch.
    pub branch: Option<String>,
    pub base: Revision,
    pub head: Revision,
}

impl Place {
    /// Here if it is here and not behind; else as the remote has it now.
    async fn branch_tip(&self, repo: &Repo, branch: &str) -> Result<Option<Revision>> {
        if !repo.is_branch_name(branch).await? {
            return Ok(None);
        }
        let mut tips = repo.tips(branch, self.remote.as_deref()).await?;
        if let Some(remote) =
            self.remote.as_ref().filter(|_| self.pulls != tribunal_core::forge::Target::Local)
        {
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
        for tip in repo.tips(onto, self.source.as_deref()).await? {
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
    ) -> Result<Option<Work>> {
        let reference =
            self.spec(tribunal_core::forge::Errand::Stages(Box::default())).reference(issue.number);
        let recorded = issue
            .comments
            .iter()
            .rev()
            .find_map(|post| post.marker()?.work)
            .filter(|_| named.is_none());
        let mut branch =
            named.map(str::to_owned).or(recorded.as_ref().and_then(|work| work.branch.clone()));
        if branch.is_none() && issue.phase() != Phase::Created {
            let is_ours = |pull: &tribunal_forge::Pull| {
                pull.issue.post.trusted
                    && pull.fork == self.fork_owner
                    && pull.branch.starts_with(&format!("idd/{}-", issue.number))
            };
            branch =
                self.pulls().open_pulls().await?.into_iter().find(is_ours).map(|pull| pull.branch);
        }
        for folder in [
            "refs/heads/".to_owned(),
            format!("refs/remotes/{}/", self.remote.as_deref().unwrap_or("origin")),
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
        Ok(newest(repo, bases).await?.map(|base| Work { branch, base, head }))
    }
}

/// The last of them, unless an earlier one is ahead of it.
async fn newest(repo: &Repo, revisions: Vec<Revision>) -> Result<Option<Revision>> {
    let mut newest: Option<Revision> = None;
    for revision in revisions {
        match &newest {
            Some(known) if repo.is_ancestor(&revision.commit, known.commit.as_str()).await? => {}
            _ => newest = Some(revision),
        }
    }
    Ok(newest)
}

/// A project, with the folder that it was read from if that is not the user's checkout.
pub struct Judge {
    pub project: Project,
    pub exported: Option<tempfile::TempDir>,
}

impl Engine {
    /// A change cannot pick its judge, so a checkout that may hold any of it supplies no settings.
    pub(in crate::api) async fn judge_of(
        &self,
        repo: &Repo,
        base: &Revision,
        head: &Revision,
    ) -> Result<Judge> {
        let shared = repo.merge_base(&repo.head_or_nothing().await?.commit, &head.commit).await?;
        if let Some(shared) = shared
            && repo.is_ancestor(&shared.commit, base.commit.as_str()).await?
        {
            return Ok(Judge { project: Project::load(&self.places, &self.dir)?, exported: None });
        }
        let folder = tempfile::tempdir().could_not("create a temporary folder")?;
        repo.export(&base.tree, folder.path()).await?;
        let root = folder.path().canonicalize().could_not("find a temporary folder")?;
        let dir = root.join(repo.subfolder().as_path());
        let mut project =
            Project::load(&self.places, dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(&root))?;
        let loaded = &mut project.loaded;
        for dir in [Some(&mut project.root), loaded.gates_dir.as_mut(), loaded.setup_dir.as_mut()]
            .into_iter()
            .flatten()
        {
            *dir = dir.strip_prefix(&root).map_or(dir.clone(), |inner| repo.root().join(inner));
        }
        loaded.remarks.warnings.push(format!(
            "your checkout may hold the change, so the settings come from {}",
            base.commit.short()
        ));
        Ok(Judge { project, exported: Some(folder) })
    }
}
