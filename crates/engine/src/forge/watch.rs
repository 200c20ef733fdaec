//! Starting `watch`, and `pr --run`.

use serde::{Deserialize, Serialize};
use tribunal_core::forge::{RunPull, WatchOptions, WatchedPull, WhichPull};
use tribunal_core::ids::Revision;
use tribunal_core::run::{Effort, Outcome, Workflow};
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::{Error, Result};
use tribunal_forge::registry::number_of;
use tribunal_forge::{Pull, State};
use tribunal_git::Repo;
use tribunal_issues::find_work::fetch_pull;
use tribunal_issues::location::ForgeLocation;
use tribunal_issues::watch::watchable;
use tribunal_journal::RunRecord;

use crate::start::follow_up::Earlier;
use crate::start::{Origin, Start};
use crate::{Engine, Receipt, RunOptions, receipt_lines};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WatchCommand {
    pub pull: PullName,
    /// Nothing if it is only to be opened.
    pub options: Option<WatchOptions>,
    pub run: RunOptions,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullName {
    /// Its number or URL.
    Open(String),
    /// One for a run's work.
    OfRun { run: String, onto: Option<String> },
}

struct Subject {
    pull: WhichPull,
    base: Revision,
    head: Revision,
    request: String,
    earlier: Option<RunRecord>,
}

impl Engine {
    pub(super) async fn specify_watch(
        &self,
        command: &WatchCommand,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Start> {
        if command.options.is_some() {
            watchable(&*location.pulls)?;
        }
        let Subject { pull, base, head, request, earlier } = match &command.pull {
            PullName::Open(item) => self.open_pull(number_of(item)?, location, repo).await?,
            PullName::OfRun { run, onto } => {
                self.pull_of_run(run, onto.as_ref(), location, repo).await?
            }
        };
        let mut options = RunOptions { request, effort: Effort::Quick, ..command.run.clone() };
        if let Some(record) = &earlier {
            options = Self::as_before(&options, record);
        }
        let judge = self.base_settings(repo, &base, &head).await?;
        let origin = Origin { engine: self, project: &judge.project, repo };
        let mut start = origin.specify_build(&options, false, Some(&base)).await?;
        let mut watched =
            WatchedPull { pull, options: command.options, verified: None, issue: None };
        if let Some(record) = earlier {
            watched.issue = record.spec.issue().cloned();
            watched.verified = match (&record.spec.workflow, record.outcome, &record.progress.head)
            {
                (_, Outcome::Verified, Some(head)) => Some(head.commit.clone()),
                (Workflow::Watch(before), _, None) => before.verified.clone(),
                _ => None,
            };
            self.inherit(&mut start, &Earlier { record, tip: Some(head) })?;
        }
        (start.spec.excludes_checkout, start.spec.forge) =
            (judge.exported.is_some(), Some(location.spec.clone()));
        start.spec.workflow = Workflow::Watch(Box::new(watched));
        self.seal(&mut start, &judge.project)?;
        Ok(start)
    }

    async fn open_pull(
        &self,
        number: u64,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Subject> {
        let pull = location.pulls.pull(number).await?;
        if pull.issue.state != State::Open {
            return Err(Error::usage(format!("#{number} is no longer open"))
                .hint("open it again, or name another"));
        } else if pull.issue.post.author != watchable(&*location.pulls)?.user().await?
            || pull.fork != location.spec.fork_owner
        {
            let author = one_line(&pull.issue.post.author, 60);
            return Err(Error::usage(format!(
                "#{number} is by {author}, and its branch is not yours to push to"
            ))
            .hint(format!("review it with `tribunal review --pr {number}`")));
        }
        let ((base, head), earlier) =
            (fetch_pull(location, repo, &pull).await?, self.last_run_for(&pull, repo)?);
        let request = earlier.as_ref().map_or_else(
            || {
                format!(
                    "Pull request #{number}: {}\n\n{}",
                    pull.issue.title,
                    excerpt(&pull.issue.post.words(), 16_000)
                )
            },
            |record| record.spec.request.clone(),
        );
        Ok(Subject { pull: WhichPull::Open(number), base, head, request, earlier })
    }

    /// With exactly the commit that the run's receipt is about.
    async fn pull_of_run(
        &self,
        run: &str,
        onto: Option<&String>,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Subject> {
        let record = self.find_in(Some(run), repo).await?;
        let (id, spec, progress, report) =
            (&record.id, &record.spec, &record.progress, self.report(&record)?);
        let work = progress.branch.clone().zip(progress.head.clone());
        let Some((branch, head)) = work.filter(|_| report.outcome.is_final() && spec.builds())
        else {
            return Err(Error::usage(format!("run {id} has not ended with a branch"))
                .hint(format!("`tribunal show {id}` says where it stands")));
        };
        if spec.includes_dirty {
            return Err(Error::usage(format!(
                "run {id} started from your uncommitted edits, which would be pushed too"
            ))
            .hint("apply it, then use `tribunal pr`"));
        }
        let source = location.spec.source.as_deref();
        let mut onto = onto.or(location.spec.style.default_target_branch.as_ref()).cloned();
        if let (None, Some(own)) = (&onto, &spec.base_branch) {
            let theirs = source.map(|remote| format!("refs/remotes/{remote}/{own}"));
            onto = repo.resolve(theirs.as_ref().unwrap_or(own)).await?.map(|_| own.clone());
        }
        let unknown = || {
            Error::usage("the branch that it is for is not known")
                .hint("name it: tribunal pr TARGET --run RUN")
        };
        let pull = RunPull {
            onto: onto.or(repo.default_branch(source).await?).ok_or_else(unknown)?,
            fixtures: progress
                .evidence
                .examined_on(&head.tree)
                .map(|it| it.files_with_fixture_keys())
                .unwrap_or_default(),
            receipt: receipt_lines::markdown_sections(&Receipt::from(&report)),
            outcome: report.outcome,
            summary: report.summary,
            head: head.clone(),
            branch,
        };
        // A missing login shows before anything is pushed.
        location.pulls.open_pulls().await?;
        let (base, request) = (spec.base.clone(), spec.request.clone());
        Ok(Subject {
            pull: WhichPull::New(Box::new(pull)),
            base,
            head,
            request,
            earlier: Some(record),
        })
    }

    /// The newest that built it. One that is still at it would answer every comment too.
    fn last_run_for(&self, pull: &Pull, repo: &Repo) -> Result<Option<RunRecord>> {
        let is_about_it = |record: &RunRecord| {
            let logged = record.progress.forge.as_ref().and_then(|log| log.pull_request.as_ref());
            let is_named = matches!(&record.spec.workflow, Workflow::Watch(it) if it.pull == WhichPull::Open(pull.issue.number) && logged.is_none());
            record.spec.builds() && (is_named || logged.is_some_and(|it| it.url == pull.issue.url))
        };
        match self.journal.runs(Some(&repo.project()), 500)?.into_iter().find(is_about_it) {
            Some(RunRecord { id, outcome, .. }) if !outcome.is_final() => Err(Error::usage(
                format!("run {id} has not finished with #{}", pull.issue.number),
            )
            .hint(format!(
                "`tribunal show {id}` says what it is doing, and `tribunal cancel {id}` ends it"
            ))),
            record => Ok(record),
        }
    }
}
