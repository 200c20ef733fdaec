//! Listing, reading and filing issues.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tribunal_core::event::EventKind;
use tribunal_core::forge::{Handover, NewIssue, Phase, Stage, TicketLink, WatchOptions};
use tribunal_core::run::Workflow;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result};
use tribunal_forge::registry::number_of;
use tribunal_forge::{Issue, LONGEST_TEXT, tickets};
use tribunal_git::Repo;
use tribunal_issues::location::{ForgeLocation, LocationHints};

use crate::start::Start;
use crate::{Engine, RunOptions, Session};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct IssueOptions {
    /// Its number or URL. With none, the request is the run's own.
    pub issue: Option<String>,
    /// Nothing means all that are left up to the verification.
    pub stage: Option<Stage>,
    /// For `run` and `plan`, which take only their request from the issue.
    pub as_request: bool,
    pub post: bool,
    pub handover: Option<Handover>,
    pub follow_ups: Option<bool>,
    /// Where the work is, and where it is to go.
    pub branch: Option<String>,
    pub onto: Option<String>,
    pub watch: Option<WatchOptions>,
    pub run: RunOptions,
}

impl IssueOptions {
    /// In place of an issue, for `run` and `plan`.
    pub(super) fn ticket(&self) -> Option<&str> {
        self.issue.as_deref().filter(|item| self.as_request && tickets::key_in(item).is_some())
    }
}

#[derive(Debug, Serialize)]
pub struct IssueReport {
    #[serde(flatten)]
    pub issue: Issue,
    pub phase: Phase,
    /// These two are left empty in a listing.
    pub requirements: Vec<String>,
    pub open_boxes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub closed_too: bool,
    pub labels: Vec<String>,
}

/// Whether a request is `#12`, `PROJ-12`, or the URL of either. A bare number is not.
pub fn names_an_issue(request: &str) -> bool {
    (request.trim().starts_with(['#', 'h']) && number_of(request).is_ok())
        || tickets::key_in(request).is_some()
}

impl Engine {
    async fn location_to_read(
        &self,
        given: Option<&str>,
        item: Option<&str>,
        session: &Session,
    ) -> Result<Box<ForgeLocation>> {
        let location = self
            .locate(
                &Repo::discover(&self.dir).await?,
                LocationHints { given, item, ..LocationHints::default() },
                session,
            )
            .await?
            .one()?;
        for text in location.notices.clone() {
            session.say(EventKind::Notice { text });
        }
        Ok(location)
    }

    pub async fn issues(
        &self,
        listing: &Listing,
        repo: Option<&str>,
        session: &Session,
    ) -> Result<Vec<IssueReport>> {
        let mut issues = self
            .location_to_read(repo, None, session)
            .await?
            .issues
            .issues(listing.closed_too.then_some(Timestamp(0)))
            .await?;
        issues.retain(|issue| {
            listing
                .labels
                .iter()
                .all(|wanted| issue.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted)))
        });
        let report = |issue: Issue| IssueReport {
            phase: issue.listed_phase(),
            issue: Issue { comments: Vec::new(), ..issue },
            requirements: Vec::new(),
            open_boxes: Vec::new(),
        };
        Ok(issues.into_iter().map(report).collect())
    }

    pub(crate) async fn tickets(
        &self,
        tracker: &str,
        query: &str,
        session: &Session,
    ) -> Result<Vec<TicketLink>> {
        let location = self.location_to_read(Some("local"), None, session).await?;
        tickets::search(tracker, query, &location.context).await
    }

    pub async fn issue(
        &self,
        item: &str,
        repo: Option<&str>,
        session: &Session,
    ) -> Result<IssueReport> {
        let number = number_of(item)?;
        let issue =
            self.location_to_read(repo, Some(item), session).await?.issues.issue(number).await?;
        Ok(IssueReport {
            phase: issue.phase(),
            requirements: issue.requirements(),
            open_boxes: issue.open_boxes(),
            issue,
        })
    }

    pub(super) async fn specify_new_issue(
        &self,
        new: &NewIssue,
        location: &ForgeLocation,
        repo: &Repo,
    ) -> Result<Start> {
        let attachments: Vec<String> = new
            .attachments
            .iter()
            .map(|file| self.dir.join(file).to_string_lossy().into_owned())
            .collect();
        let names: std::collections::BTreeSet<&str> = attachments
            .iter()
            .map(|file| tribunal_core::gate::file_name(file))
            .chain(["_manifest.json"])
            .collect();
        if !(1..=256).contains(&new.title.trim().chars().count()) {
            return Err(
                Error::usage("a title has 1 to 256 characters").hint("put the rest in the body")
            );
        } else if new.body.len() > LONGEST_TEXT - 1000 {
            return Err(Error::usage("the body is over the limit of 59,000 bytes")
                .hint("give the rest with --attach"));
        } else if let Some(missing) = attachments.iter().find(|file| !Path::new(file).is_file()) {
            return Err(Error::usage(format!("{missing} is not a file"))
                .hint("check the path after --attach"));
        } else if names.len() <= attachments.len() {
            return Err(Error::usage("two attachments have one name, or one is _manifest.json")
                .hint("rename it"));
        } else if let Some(secret) =
            tribunal_checks::secret_scan::find(&format!("{}\n{}", new.title, new.body)).first()
        {
            return Err(Error::usage(format!("the text holds {}", secret.kind)).hint("take it out"));
        }
        let title = one_line(&new.title, 256);
        let mut start = self.without_agents(&format!("file the issue \"{title}\""), repo).await?;
        // Nothing is recorded for a forge that cannot be reached.
        location.issues.issues(Some(Timestamp::now())).await?;
        start.spec.workflow = Workflow::NewIssue(NewIssue { title, attachments, ..new.clone() });
        start.spec.forge = Some(location.spec.clone());
        Ok(start)
    }
}
