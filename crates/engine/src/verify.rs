//! `verify`: the evidence again, in fresh checkouts, with no cache and no model.

use tribunal_catalog::config::{self, Loaded};
use tribunal_catalog::input::read_text;
use tribunal_core::examined::Allowance;
use tribunal_core::ids::Revision;
use tribunal_core::run::{Outcome, RunSpec};
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_git::{Repo, RepoPath};
use tribunal_journal::RunRecord;
use tribunal_runtime::{ProgressReader, Run};
use tribunal_verify::without_model::{Opinions, verify};

use crate::scratch::{Scratch, ended};
use crate::{Engine, Receipt, Session, settings};

#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    /// A run, a branch or any revision; nothing means the newest run, or with `base`, HEAD.
    pub target: Option<String>,
    pub base: Option<String>,
    pub checks: Vec<String>,
    pub probe: bool,
    /// The person's word that the change alters no behaviour.
    pub preserving: bool,
    pub allowances: Vec<Allowance>,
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
        let Case { mut spec, head, made_by } = self.case(options, &repo).await?;
        if head.tree == spec.base.tree {
            return Err(Error::usage("there is no change to verify: the two trees are the same")
                .hint("check the branch and --base"));
        }
        let users = config::load_with(&self.places, None)?.config;
        spec.sandbox = settings::sandbox(&users)?;
        spec.standards.probe_time = users.standards(options.probe).probe_time;

        spec.assignments.clear();
        let scratch = self.scratch(&repo)?;
        let (run, progress) = scratch.run("verify", &spec, session)?;
        scratch.judge(&run, &progress, Case { spec, head, made_by }, options).await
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
    ) -> Result<Receipt> {
        let opinions = Opinions {
            earlier: case.made_by.as_ref().map(|record| &record.progress.evidence),
            is_preserving: options.preserving,
            allowances: &options.allowances,
        };
        let verdict = ended(verify(run, &case.head, opinions).await)?;
        let receipt = Receipt::with_output(&self.engine.report_with(&run.id, progress, &verdict)?);
        Ok(Receipt { run: case.made_by.map(|record| record.id), ..receipt })
    }
}
