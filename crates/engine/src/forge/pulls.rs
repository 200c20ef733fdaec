//! Starting `pr` and `review --pr`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tribunal_catalog::idd::Idd;
use tribunal_catalog::{Project, pr_config};
use tribunal_core::forge::{PrReview, Publish};
use tribunal_core::run::Workflow;
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::{Error, Result};
use tribunal_forge::State;
use tribunal_forge::registry::number_of;
use tribunal_git::{Repo, ReviewRange};
use tribunal_issues::find_work::fetch_pull;
use tribunal_issues::location::{ForgeLocation, LocationHints};

use super::stages::brief;
use crate::engine::refuse_recursion;
use crate::start::{Origin, Start, debate};
use crate::{Engine, Report, ReviewOptions, RunOptions, Session, settings};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PrOptions {
    /// The branch that it is for; alone, it may be the issue instead.
    pub target: Option<String>,
    pub issue: Option<String>,
    pub draft: Option<bool>,
    pub dry_run: bool,
    pub run: RunOptions,
}

#[derive(Debug, Clone, Default)]
pub struct PrReviewOptions {
    /// Its number or URL.
    pub pull: String,
    pub issue: Option<String>,
    pub repo: Option<String>,
    pub post: bool,
    pub push: bool,
    /// Consent to run a stranger's code.
    pub trust: bool,
    /// Tickets, by the id of a finding.
    pub deferred: BTreeMap<String, String>,
    pub review: ReviewOptions,
}

/// A pull request, for a reviewer outside Tribunal.
pub struct PullReport {
    pub title: String,
    pub author: String,
    pub branch: String,
    pub onto: String,
    pub head: tribunal_core::CommitId,
    pub ci: tribunal_core::forge::Ci,
    pub files: Vec<tribunal_core::run::FileChange>,
    pub patches: Vec<(String, String)>,
    pub requirements: Vec<String>,
    /// Never the pull request's own.
    pub catalog: tribunal_catalog::Catalog,
}

impl Engine {
    pub async fn read_pull(&self, number: u64, issue: Option<u64>) -> Result<PullReport> {
        let (repo, idd) = (Repo::discover(&self.dir).await?, Some(Idd::at(&self.dir)));
        let hints = LocationHints { is_about_pulls: true, idd, ..Default::default() };
        let location = self.locate(&repo, hints, &Session::unattended()).await?.one()?;
        let pull = location.pulls.pull(number).await?;
        let (base, head) = fetch_pull(&location, &repo, &pull).await?;
        let patches = repo.file_patches(&base.tree, &head.tree).await?.into_iter();
        Ok(PullReport {
            ci: tribunal_forge::ci_of(&location.pulls.checks(&head.commit).await?).0,
            files: repo.changes(&base.tree, &head.tree).await?.iter().map(Into::into).collect(),
            patches: patches
                .filter_map(|patch| {
                    Some((patch.path.to_string(), tribunal_checks::secret_scan::mask(&patch.text?)))
                })
                .collect(),
            requirements: match issue {
                Some(number) => location.issues.issue(number).await?.requirements(),
                None => Vec::new(),
            },
            catalog: self.base_settings(&repo, &base, &head).await?.project.catalog,
            title: pull.issue.title,
            author: pull.issue.post.author,
            branch: pull.branch,
            onto: pull.onto,
            head: head.commit,
        })
    }

    pub(super) async fn specify_pr(
        &self,
        options: &PrOptions,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Start> {
        repo.require_nothing_unfinished()?;
        let (mut target, mut issue, source) =
            (options.target.clone(), options.issue.clone(), location.spec.source.as_deref());
        if let (Some(word), None) = (&target, &issue)
            && repo.tips(word, source).await?.is_empty()
            && (word.starts_with(|c: char| c == '#' || c.is_ascii_digit())
                || tribunal_forge::tickets::is_a_key(word)
                || pr_config::issue_in(word, &location.spec.style).as_ref() == Some(word))
        {
            issue = target.take();
        }
        // It also shows a missing login before anything is committed.
        let (open, branch) = (location.pulls.open_pulls().await?, repo.branch().await?);
        let existing = open
            .into_iter()
            .find(|pull| {
                Some(&pull.branch) == branch.as_ref() && pull.fork == location.spec.fork_owner
            })
            .map(|pull| pull.onto);
        if let Some((_, existing)) =
            target.as_ref().zip(existing.as_ref()).filter(|(target, existing)| target != existing)
        {
            return Err(Error::usage(format!("this branch has a pull request into {existing}"))
                .hint("change its target there, or leave the target out"));
        }
        let (configured, main) =
            (location.spec.style.default_target_branch.clone(), repo.default_branch(source).await?);
        let onto = target.or(existing).or(configured.clone()).or(main.clone());
        let onto = onto.ok_or_else(|| {
            Error::usage("the branch that it is for is not known")
                .hint("name it: tribunal pr TARGET")
        })?;
        let head = repo.head().await?;
        let unknown = || {
            Error::usage(format!(
                "`{}` is no branch here, or shares no commit with yours",
                one_line(&onto, 100)
            ))
            .hint("fetch it, or name another: tribunal pr TARGET")
        };
        let tip = repo.tips(&onto, source).await?.into_iter().next().ok_or_else(unknown)?;
        let (fork_point, snapshot) = (
            repo.merge_base(&tip.commit, &head.commit).await?.ok_or_else(unknown)?,
            repo.snapshot(&head).await?,
        );
        if snapshot.tree == fork_point.tree {
            return Err(Error::usage(format!("there is nothing here that {onto} does not have"))
                .hint("make a change first"));
        }
        let project = Project::load(&self.places, &self.dir)?;
        let writer = debate::enabled(project.catalog.role("developer")?)?;
        let (origin, request) = (
            Origin { engine: self, project: &project, repo },
            format!("a pull request into {onto}"),
        );
        let mut start = origin.specify(&options.run, &request, &[writer], head).await?;
        self.seal(&mut start, &project)?;
        let branch = branch
            .filter(|own| ![Some(&onto), configured.as_ref(), main.as_ref()].contains(&Some(own)));
        let publish = Publish {
            branch,
            snapshot,
            fork_point,
            onto,
            issue: issue.map(|id| one_line(&id, 100)),
            draft: options.draft,
            dry_run: options.dry_run,
        };
        (start.spec.workflow, start.spec.forge) =
            (Workflow::PullRequest(Box::new(publish)), Some(location.spec.clone()));
        Ok(start)
    }

    pub async fn review_pull(
        &self,
        options: &PrReviewOptions,
        session: &Session,
    ) -> Result<Report> {
        refuse_recursion()?;
        let repo = Repo::discover(&self.dir).await?;
        let start =
            self.specify_pull_review(options, &repo, session).await.map_err(Error::into_usage)?;
        self.launch(repo, start, session).await
    }

    async fn specify_pull_review(
        &self,
        options: &PrReviewOptions,
        repo: &Repo,
        session: &Session,
    ) -> Result<Start> {
        let (number, given) = (number_of(&options.pull)?, options.repo.as_deref());
        // The checkout may be the pull request, so none of its files says where that is.
        let hints = LocationHints {
            given,
            item: Some(&options.pull),
            is_about_pulls: true,
            idd: Some(Idd::at(&self.dir)),
            ..LocationHints::default()
        };
        let mut location = self.locate(repo, hints, session).await?.one()?;
        let pull = location.pulls.pull(number).await?;
        if pull.issue.state != State::Open {
            return Err(Error::usage(format!("#{number} is no longer open"))
                .hint("review its commits with --base-commit"));
        }
        let (base, head) = fetch_pull(&location, repo, &pull).await?;
        let judge = self.base_settings(repo, &base, &head).await?;
        let is_trusted = options.trust || pull.issue.post.trusted;
        if !is_trusted && (options.review.fix || !options.review.outside.is_empty()) {
            return Err(Error::usage(format!(
                "#{number} is by {}, who is not of this repository, and that would run their code",
                one_line(&pull.issue.post.author, 60)
            ))
            .hint("read it first, then add --trust"));
        } else if options.push && pull.fork != location.spec.fork_owner {
            return Err(Error::usage(format!(
                "the branch of #{number} is not in the repository that you push to"
            ))
            .hint("leave out --push"));
        }
        let mut request = format!(
            "Pull request #{number}: {}\n\n{}",
            pull.issue.title,
            excerpt(&pull.issue.post.words(), 16_000)
        );
        let mut requirements = Vec::new();
        if let Some(item) = &options.issue {
            let idd =
                Idd::load(judge.exported.as_ref().map_or(&*self.dir, |folder| folder.path()))?;
            let idd = Some(Idd { home: location.idd.home.clone(), ..idd });
            let hints = LocationHints { given, item: Some(item), idd, ..Default::default() };
            let of_issue = self.locate(repo, hints, session).await?.one()?;
            location.spec.issues = of_issue.spec.issues;
            let issue = of_issue.issues.issue(number_of(item)?).await?;
            request += &format!(
                "\n\nIt is for issue #{}: {}\n\n{}",
                issue.number,
                issue.title,
                issue.post.words()
            );
            requirements = brief(&issue, false).requirements;
        }
        let mut review = options.review.clone();
        review.run.request = format!("{request}\n\n{}", review.run.request);
        let range = ReviewRange {
            base,
            subject: head.clone(),
            in_words: format!("pull request #{number}"),
            notice: None,
        };
        let origin = Origin { engine: self, project: &judge.project, repo };
        let mut start = origin.specify_review_of(&review, range, head.clone()).await?;
        if let Workflow::Review(spec) = &mut start.spec.workflow {
            "pr".clone_into(&mut spec.scope);
            if let Some(id) = options.deferred.keys().find(|id| !spec.ledger.remembers(id)) {
                return Err(Error::usage(format!(
                    "no earlier review of #{number} here has a finding `{}`",
                    one_line(id, 20)
                ))
                .hint("review it first without --defer"));
            }
            if review.fix || !location.pulls.capabilities().has_ci {
                start.spec.checks = settings::checks(
                    &judge.project.loaded,
                    &review.run.checks,
                    repo,
                    &spec.base.tree,
                )
                .await?;
            }
        }
        if !is_trusted {
            start.notices.push(
                "it is a stranger's, so none of its code is run; --trust allows that".to_owned(),
            );
            (start.spec.is_untrusted, start.spec.checks, start.spec.outside_reviewers) =
                (true, Default::default(), Vec::new());
        }
        start.spec.excludes_checkout = !is_trusted || judge.exported.is_some();
        self.seal(&mut start, &judge.project)?;
        let branch = (pull.fork == location.spec.fork_owner).then_some(pull.branch);
        let spec = PrReview {
            number,
            url: pull.issue.url,
            draft: pull.draft,
            branch,
            posts: options.post,
            pushes: options.push,
            deferred: options.deferred.clone(),
            requirements,
        };
        if let Workflow::Review(scope) = start.spec.workflow {
            start.spec.workflow = Workflow::PullReview(scope, Box::new(spec));
        }
        start.spec.forge = Some(location.spec.clone());
        Ok(start)
    }
}
