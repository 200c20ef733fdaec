//! Starting runs on a forge, and looking at issues.

mod issues;
mod pulls;
mod stages;
mod watch;

use serde::{Deserialize, Serialize};
use tribunal_catalog::idd::Facts;
use tribunal_core::forge::NewIssue;
use tribunal_core::question::Choice;
use tribunal_core::run::Workflow;
use tribunal_core::{Context, Error, Result};
use tribunal_git::Repo;
use tribunal_issues::location::{Located, LocationHints, locate};
use tribunal_process::secrets::Secrets;

pub use issues::{IssueOptions, IssueReport, Listing, names_an_issue};
pub use pulls::{PrOptions, PrReviewOptions, PullReport};
pub use watch::{PullName, WatchCommand};

use crate::engine::refuse_recursion;
use crate::start::{Origin, Start};
use crate::{Engine, Report, RunOptions, Session};
use tribunal_runtime::{Flow, Run};

/// As it was given. A run keeps it while the person chooses the repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeCommand {
    NewIssue(NewIssue),
    Issue(Box<IssueOptions>),
    Pr(Box<PrOptions>),
    Watch(Box<WatchCommand>),
}

impl ForgeCommand {
    fn in_words(&self) -> String {
        match self {
            Self::NewIssue(new) => format!("file the issue \"{}\"", new.title),
            Self::Issue(options) => options
                .issue
                .as_ref()
                .map_or(options.run.request.clone(), |issue| format!("issue {issue}")),
            Self::Pr(_) => "open a pull request".to_owned(),
            Self::Watch(_) => "follow a pull request".to_owned(),
        }
    }
}

impl Engine {
    /// `repo` is `local`, `OWNER/NAME` or `HOST/OWNER/NAME`.
    pub async fn on_the_forge(
        &self,
        command: ForgeCommand,
        repo: Option<&str>,
        session: &Session,
    ) -> Result<Report> {
        refuse_recursion()?;
        let checkout = Repo::discover(&self.dir).await?;
        tribunal_steps::learn_secrets(&checkout).await?;
        let start = self
            .specify_on_forge(&command, repo, &session.origin(&checkout), session)
            .await
            .map_err(Error::into_usage)?;
        self.launch(checkout, start, session).await
    }

    async fn specify_on_forge(
        &self,
        command: &ForgeCommand,
        given: Option<&str>,
        repo: &Repo,
        session: &Session,
    ) -> Result<Start> {
        let location = match self.find_target(repo, command, given, session).await? {
            Located::One(location) => location,
            Located::Several(choices) => {
                let mut start = self.without_agents(&command.in_words(), repo).await?;
                let mut command = serde_json::json!(command);
                Secrets::of_this_process().redact_json(&mut command);
                start.spec.workflow = Workflow::Undecided { choices, command };
                return Ok(start);
            }
        };
        let mut start = match command {
            ForgeCommand::NewIssue(new) => self.specify_new_issue(new, &location, repo).await,
            ForgeCommand::Issue(options) => self.specify_stages(options, &location, repo).await,
            ForgeCommand::Pr(options) => self.specify_pr(options, &location, repo).await,
            ForgeCommand::Watch(command) => self.specify_watch(command, &location, repo).await,
        }?;
        start.notices.splice(0..0, location.notices);
        Ok(start)
    }

    pub(crate) async fn without_agents(&self, request: &str, repo: &Repo) -> Result<Start> {
        let project = tribunal_catalog::Project::load(&self.places, &self.dir)?;
        let origin = Origin { engine: self, project: &project, repo };
        origin.specify(&RunOptions::default(), request, &[], repo.head_or_nothing().await?).await
    }

    /// Asks which repository is meant, and gives the run that the command then comes to.
    pub(crate) async fn decide(
        &self,
        run: &Run,
        choices: &[String],
        command: &serde_json::Value,
        session: &Session,
    ) -> Flow<Option<Start>> {
        let text =
            "Which repository is meant? `github_repo` in .claude/.idd/local.json would settle it.";
        // `--yes` must not choose where anything is posted.
        let options = [choices, &["cancel".to_owned()]].concat();
        let answer =
            run.ask("repository", Choice::new(text.to_owned(), &options, "cancel")).await?;
        if answer.choice == "cancel" {
            return Ok(None);
        }
        let command = serde_json::from_value(command.clone()).could_not("read the run")?;
        let there = self.in_folder(run.repo.root().join(&run.spec.subfolder));
        let repo = Repo::discover(&there.dir).await?;
        Ok(Some(there.specify_on_forge(&command, Some(&answer.choice), &repo, session).await?))
    }

    async fn find_target(
        &self,
        repo: &Repo,
        command: &ForgeCommand,
        mut given: Option<&str>,
        session: &Session,
    ) -> Result<Located> {
        let hints = match command {
            ForgeCommand::NewIssue(new) => LocationHints {
                facts: Facts {
                    title: &new.title,
                    body: &new.body,
                    labels: &new.labels,
                    ..Facts::default()
                },
                ..LocationHints::default()
            },
            ForgeCommand::Issue(options) if options.ticket().is_some() => {
                // Without a pull request, no forge is needed.
                given = given.or(options.handover.is_none().then_some("local"));
                LocationHints { is_about_pulls: true, ..LocationHints::default() }
            }
            ForgeCommand::Watch(command) => LocationHints {
                item: if let PullName::Open(item) = &command.pull { Some(item) } else { None },
                is_about_pulls: true,
                ..LocationHints::default()
            },
            ForgeCommand::Issue(options) => LocationHints {
                item: options.issue.as_deref(),
                is_about_pulls: options.issue.is_none(),
                ..LocationHints::default()
            },
            ForgeCommand::Pr(_) => {
                LocationHints { is_about_pulls: true, ..LocationHints::default() }
            }
        };
        self.locate(repo, LocationHints { given, ..hints }, session).await
    }

    async fn locate(
        &self,
        repo: &Repo,
        hints: LocationHints<'_>,
        session: &Session,
    ) -> Result<Located> {
        locate(repo, &self.dir, &self.places.state, hints, session).await
    }
}
