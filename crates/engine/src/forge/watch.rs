//! Starting `watch`.

use serde::{Deserialize, Serialize};
use tribunal_core::forge::{WatchOptions, WatchedPull};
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
use crate::{Engine, RunOptions};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WatchCommand {
    /// Its number or URL.
    pub pull: String,
    pub options: WatchOptions,
    pub run: RunOptions,
}

impl Engine {
    pub(super) async fn specify_watch(
        &self,
        command: &WatchCommand,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Start> {
        watchable(&*location.pulls)?;
        let number = number_of(&command.pull)?;
        let pull = location.pulls.pull(number).await?;
        if pull.issue.state != State::Open {
            return Err(Error::usage(format!("#{number} is no longer open"))
                .hint("open it again, or name another"));
        } else if !pull.issue.post.trusted || pull.fork != location.spec.fork_owner {
            return Err(Error::usage(format!(
                "#{number} is by {}, and its branch is not yours to push to",
                one_line(&pull.issue.post.author, 60)
            ))
            .hint(format!("review it with `tribunal review --pr {number}`")));
        }
        let (base, head) = fetch_pull(location, repo, &pull).await?;
        let earlier = self.last_run_for(&pull, repo)?;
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
        let mut options = RunOptions { request, effort: Effort::Quick, ..command.run.clone() };
        if let Some(record) = &earlier {
            options = Self::as_before(&options, record);
        }
        let judge = self.base_settings(repo, &base, &head).await?;
        let origin = Origin { engine: self, project: &judge.project, repo };
        let mut start = origin.specify_build(&options, false, Some(&base)).await?;
        let mut watched =
            WatchedPull { number, options: command.options, verified: None, issue: None };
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

    /// The newest that built it. One that is still at it would answer every comment too.
    fn last_run_for(&self, pull: &Pull, repo: &Repo) -> Result<Option<RunRecord>> {
        let is_about_it = |record: &RunRecord| {
            let logged = record.progress.forge.as_ref().and_then(|log| log.pull_request.as_ref());
            let is_named = matches!(&record.spec.workflow, Workflow::Watch(it) if it.number == pull.issue.number && logged.is_none());
            record.spec.builds() && (is_named || logged.is_some_and(|it| it.url == pull.issue.url))
        };
        match self.journal.runs(Some(&repo.project()), 500)?.into_iter().find(is_about_it) {
            Some(RunRecord { id, outcome, .. }) if !outcome.is_final() => {
                Err(Error::usage(format!("run {id} has not finished with #{}", pull.issue.number))
                    .hint(format!(
                        "go on with `tribunal resume {id}`, or end it with `tribunal cancel {id}`"
                    )))
            }
            record => Ok(record),
        }
    }
}
