//! Starting errands on a forge, and looking at issues.

mod issues;
mod pulls;
mod stages;
mod target;
mod work;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tribunal_core::event::EventKind;
use tribunal_core::forge::NewIssue;
use tribunal_core::ids::digest;
use tribunal_core::question::Choice;
use tribunal_core::run::{Outcome, Workflow};
use tribunal_core::verdict::Verdict;
use tribunal_core::{Context, Error, Result};
use tribunal_forge::Setting;
use tribunal_git::Repo;
use tribunal_process::Stop;
use tribunal_process::secrets::Secrets;

pub use issues::{IssueOptions, IssueReport, Listing, names_an_issue};
pub use pulls::{PrOptions, PrReviewOptions, PullReport};

use super::own::refuse_recursion;
use super::start::Start;
use super::{Engine, Receipt, Report, RunOptions, Session, receipt_lines};
use crate::run::{Flow, Run};
use crate::workflows::forge::{Desk, errand};
use target::Found;

/// As it was given. A run keeps it while the person chooses the repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeCommand {
    NewIssue(NewIssue),
    Issue(Box<IssueOptions>),
    Pr(Box<PrOptions>),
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
        let start = self
            .specify_errand(&command, repo, &session.origin(&checkout), session)
            .await
            .map_err(Error::into_usage)?;
        self.launch(checkout, start, session).await
    }

    async fn specify_errand(
        &self,
        command: &ForgeCommand,
        given: Option<&str>,
        repo: &Repo,
        session: &Session,
    ) -> Result<Start> {
        let place = match self.find_target(repo, command, given, session).await? {
            Found::One(place) => place,
            Found::Several(choices) => {
                let mut start = self.without_agents(&command.in_words(), repo).await?;
                let mut command = serde_json::json!(command);
                Secrets::of_this_process().redact_json(&mut command);
                start.spec.workflow = Workflow::Undecided { choices, command };
                return Ok(start);
            }
        };
        let mut start = match command {
            ForgeCommand::NewIssue(new) => self.specify_new_issue(new, &place, repo).await,
            ForgeCommand::Issue(options) => self.specify_stages(options, &place, repo).await,
            ForgeCommand::Pr(options) => self.specify_pr(options, &place, repo).await,
        }?;
        start.notices.splice(0..0, place.notices);
        Ok(start)
    }

    pub(super) async fn without_agents(&self, request: &str, repo: &Repo) -> Result<Start> {
        let project = tribunal_catalog::Project::load(&self.places, &self.dir)?;
        let mut start = self
            .specify(
                &RunOptions::default(),
                request,
                &project,
                &[],
                repo,
                repo.head_or_nothing().await?,
            )
            .await?;
        start.spec.workflow = Workflow::Errand;
        Ok(start)
    }

    /// Asks which repository is meant, and gives the run that the command then comes to.
    pub(super) async fn decide(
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
        Ok(Some(there.specify_errand(&command, Some(&answer.choice), &repo, session).await?))
    }

    pub(super) async fn run_errand(
        &self,
        run: &Run,
        spec: &tribunal_core::forge::ForgeSpec,
        session: &Session,
    ) -> Flow<Verdict> {
        let (journal, id, reporter) =
            (self.journal.clone(), run.id.clone(), session.reporter.clone());
        let notice = move |text| {
            _ = journal.append_event(&id, EventKind::Notice { text }).map(|event| reporter(&event))
        };
        let setting = Setting {
            notice: Arc::new(notice),

            ..self.setting(&run.repo, Path::new(&spec.home), &run.stop)
        };
        let receipt = |verdict: &Verdict| {
            Ok(receipt_lines::markdown_sections(&Receipt::from(&self.report_with(run, verdict)?)))
        };
        let desk = Desk::new(run, spec, &setting, &receipt);
        let verdict = errand(&desk).await;
        if matches!(&verdict, Ok(Verdict { outcome: Outcome::Cancelled, .. }))
            || self.journal.cancel_requested(&run.id)?
        {
            desk.drop_outline()?;
        }
        verdict
    }

    fn setting(&self, repo: &Repo, home: &Path, stop: &Stop) -> Setting {
        let lock = self
            .places
            .state
            .join("locks")
            .join(format!("forge-{}", digest(home.as_os_str().as_encoded_bytes())));
        Setting {
            repo: repo.clone(),
            home: home.to_owned(),
            lock,
            stop: stop.clone(),
            max_wait: Duration::from_secs(15 * 60),
            notice: Arc::new(drop),
        }
    }
}
