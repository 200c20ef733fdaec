//! `verify`: the evidence again, in fresh checkouts, with no cache, and no model unless one is asked for.

use tribunal_catalog::Project;
use tribunal_catalog::config::{self, Loaded};
use tribunal_catalog::input::read_text;
use tribunal_core::ids::Revision;
use tribunal_core::proof::Acceptance;
use tribunal_core::run::{Outcome, RunSpec};
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result};
use tribunal_git::{Repo, RepoPath};
use tribunal_journal::RunRecord;
use tribunal_runtime::{ProgressReader, Run};
use tribunal_verify::without_model::{Opinions, gather, judge};
use tribunal_workflows::REVIEWER;
use tribunal_workflows::context::Goal;
use tribunal_workflows::review::{Review, review_only};

use crate::scratch::{Scratch, ended};
use crate::start::{Origin, Start};
use crate::{Engine, Receipt, RunOptions, Session, settings};

#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    /// A run, a branch or any revision; nothing means the newest run, or with `base`, HEAD.
    pub target: Option<String>,
    pub base: Option<String>,
    pub checks: Vec<String>,
    pub probe: bool,
    /// The person's word that the change alters no behaviour.
    pub preserving: bool,
    /// Patterns for the items that the person allows.
    pub allowed: Vec<String>,
    /// Who gives that word.
    pub person: String,
    /// Whether the reviewer is to give the rulings that are missing.
    pub review: bool,
}

pub(crate) struct Case {
    pub spec: RunSpec,
    pub head: Revision,
    /// The run that made this very tree, whose review still stands.
    pub made_by: Option<RunRecord>,
}

impl Engine {
    pub async fn verify(&self, options: &VerifyOptions, session: &Session) -> Result<Receipt> {
        let repo = Repo::discover(&self.dir).await?;
        tribunal_steps::learn_secrets(&repo).await?;
        let Case { mut spec, head, made_by } = self.case(options, &repo).await?;
        if head.tree == spec.base.tree {
            return Err(Error::usage("there is no change to verify: the two trees are the same")
                .hint("check the branch and --base"));
        }
        let users = config::load_with(&self.places, None)?.config;
        spec.sandbox = settings::sandbox(&users)?;
        spec.checks.passed_variables.extend(users.passed_variables());
        spec.standards.probe_time = users.standards(options.probe).probe_time;

        let scratch = self.scratch(&repo)?;
        // So that tests which load nowhere do not end the examination.
        for name in options.allowed.iter().cloned() {
            let accepted = Acceptance { name, by: options.person.clone(), at: Timestamp::now() };
            scratch.engine.journal.add_acceptance(&repo.project(), &accepted)?;
        }
        let mut reviewer = None;
        if options.review {
            let project = self.base_settings(&repo, &spec.base, &head).await?.project;
            let messages = repo.messages(&spec.base.commit, &head.commit).await?;
            let request =
                if made_by.is_some() { &spec.request } else { &excerpt(&messages, 20_000) };
            let mut start =
                self.reviewer(&project, &repo, request, &spec).await.map_err(Error::into_usage)?;
            scratch.engine.seal(&mut start, &project)?;
            reviewer = Some(scratch.run("review", &start.spec, &start.limits, session)?.0);
        }
        spec.assignments.clear();
        let (run, progress) = scratch.run("verify", &spec, &Default::default(), session)?;
        scratch.judge(&run, &progress, Case { spec, head, made_by }, options, reviewer).await
    }

    async fn reviewer(
        &self,
        project: &Project,
        repo: &Repo,
        request: &str,
        of: &RunSpec,
    ) -> Result<Start> {
        crate::engine::refuse_recursion()?;
        let (origin, role) =
            (Origin { engine: self, project, repo }, project.catalog.role(REVIEWER)?);
        let mut start =
            origin.specify(&RunOptions::default(), request, &[role], of.base.clone()).await?;
        // The branch may be a stranger's, and the checkout may hold it.
        (start.spec.is_untrusted, start.spec.excludes_checkout) = (true, true);
        start.spec.outside_reviewers.clear();
        Ok(start)
    }

    async fn case(&self, options: &VerifyOptions, repo: &Repo) -> Result<Case> {
        let target = options.target.as_deref().or(options.base.as_ref().map(|_| "HEAD"));
        let named = match target {
            Some(name) => repo.resolve(name).await?,
            None => None,
        };
        let record = match (&named, target) {
            (Some(_), Some(name)) => {
                let runs = self.journal.runs(Some(&repo.project()), u32::MAX)?;
                let is_its = |record: &RunRecord| {
                    record.id.as_str() == name
                        || record.progress.branch.as_deref() == Some(name)
                        || (record.progress.head == named && options.base.is_none())
                };
                runs.into_iter().find(is_its)
            }
            _ => Some(self.find(target).await.map_err(|error| {
                match target {
                    Some(name) => Error::usage(format!(
                        "`{}` is no run, branch or commit",
                        one_line(name, 60)
                    ))
                    .hint("`tribunal status` lists the runs"),
                    None => {
                        error.hint("name a branch and its base: tribunal verify BRANCH --base main")
                    }
                }
            })?),
        };
        if let Some(review) =
            record.as_ref().filter(|record| record.spec.review().is_some() && named.is_none())
        {
            return Err(Error::usage(format!(
                "run {} is a review, and has no branch to verify",
                review.id
            ))
            .hint("name a run, or a branch with --base"));
        }
        let record = record.filter(|record| record.spec.review().is_none());
        let by_id =
            record.as_ref().filter(|record| named.is_none() || target == Some(record.id.as_str()));
        let head = by_id
            .map_or(named, |record| record.progress.head.clone())
            .ok_or_else(|| Error::usage("that run changed nothing"))?;

        match (record, &options.base) {
            (Some(record), None) => {
                let mut spec = record.spec.clone();
                if !options.checks.is_empty() {
                    spec.checks.gates = settings::checks(
                        &Default::default(),
                        &options.checks,
                        repo,
                        &spec.base.tree,
                    )
                    .await?
                    .gates;
                    spec.checks.detected = false;
                }
                let is_same_tree =
                    record.progress.head.as_ref().is_some_and(|made| made.tree == head.tree)
                        && record.outcome != Outcome::Running;
                Ok(Case { spec, head, made_by: is_same_tree.then_some(record) })
            }
            (_, Some(base)) => Ok(Case {
                spec: self.spec_from(base, &head, options, repo).await?,
                head,
                made_by: None,
            }),
            (None, None) => {
                Err(Error::usage("no run here made that branch, so its base is not known")
                    .hint("name it with --base, such as --base main"))
            }
        }
    }

    /// The gates come from `base`, never from the checkout: in CI that is the change itself.
    async fn spec_from(
        &self,
        base: &str,
        head: &Revision,
        options: &VerifyOptions,
        repo: &Repo,
    ) -> Result<RunSpec> {
        let unknown = || {
            Error::usage(format!("`{}` is no branch or commit here", one_line(base, 60)))
                .hint("fetch it first")
        };
        let named = repo.resolve(base).await?.ok_or_else(unknown)?;
        let unrelated = || {
            Error::usage("the branch and its base share no commit")
                .hint("in a shallow clone, run `git fetch --unshallow`")
        };
        let fork = repo.merge_base(&named.commit, &head.commit).await?.ok_or_else(unrelated)?;
        let mut project = None;
        for dir in repo.subfolder().as_path().ancestors() {
            let file = dir.join(".tribunal/config.toml");
            if let (None, Ok(content)) =
                (&project, repo.read(&named.tree, &RepoPath::from(file.as_path())).await)
            {
                project = Some((
                    repo.root().join(&file),
                    read_text(&content[..], &file.to_string_lossy())?,
                ));
            }
        }
        let mut spec =
            self.spec_at(fork, config::load_with(&self.places, project)?, options, repo).await?;
        spec.request = format!("{} on {base}", options.target.as_deref().unwrap_or("HEAD"));
        Ok(spec)
    }

    pub(crate) fn todays_config(&self) -> Result<Loaded> {
        config::load(&self.places, &self.dir)
    }

    pub(crate) async fn spec_at(
        &self,
        base: Revision,
        loaded: Loaded,
        options: &VerifyOptions,
        repo: &Repo,
    ) -> Result<RunSpec> {
        let checks = settings::checks(&loaded, &options.checks, repo, &base.tree).await?;
        settings::spec_without_model(String::new(), base, checks, &loaded.config)
    }
}

impl Scratch {
    pub async fn judge(
        &self,
        run: &Run,
        progress: &ProgressReader,
        case: Case,
        options: &VerifyOptions,
        reviewer: Option<Run>,
    ) -> Result<Receipt> {
        let opinions = Opinions {
            earlier: case.made_by.as_ref().map(|record| &record.progress.evidence),
            is_preserving: options.preserving,
            allowed: &options.allowed,
            person: &options.person,
        };
        let mut candidate = ended(gather(run, &case.head, &opinions).await)?;
        let mut verdict = judge(run, &candidate, &opinions, None).await?;
        // No ruling can change any other outcome.
        if let Some(reviewer) = reviewer.as_ref().filter(|_| verdict.outcome == Outcome::Unverified)
        {
            let review;
            (candidate, review) = ended(
                review_only(reviewer, &Goal::of(reviewer), candidate, Review::default()).await,
            )?;
            reviewer.gaps().into_iter().for_each(|gap| run.gap(&gap.step, gap.reason));
            let review = (review.coverage_of(&candidate).cloned(), review.findings);
            verdict = judge(run, &candidate, &opinions, Some(review)).await?;
        }
        let mut receipt =
            Receipt::with_output(&self.engine.report_with(&run.id, progress, &verdict)?);
        receipt.usage = reviewer.map_or(receipt.usage, |it| it.usage());
        Ok(Receipt { run: case.made_by.map(|record| record.id), ..receipt })
    }
}
