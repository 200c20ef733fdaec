//! What a run has to do with issues and pull requests. It is fixed when the run starts.

mod replies;
mod watch;

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::Revision;
use crate::plan::Plan;

pub use replies::*;
pub use watch::*;

/// Where issues or pull requests are kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredTarget", into = "StoredTarget")]
pub struct Target {
    /// Its name in the registry of forges.
    pub forge: String,
    /// Nothing for a forge that is on no server, and so is no git remote.
    pub repository: Option<Repository>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    pub host: String,
    /// Such as `owner/name`.
    pub repo: String,
}

/// `"FORGE"` or `{"FORGE": REPOSITORY}`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredTarget {
    Alone(String),
    Hosted(BTreeMap<String, Repository>),
}

/// The host that a repository's name leaves out.
pub const GITHUB: &str = "github.com";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForgeSpec {
    pub issues: Target,
    /// The same, unless issues are tracked in another repository.
    pub pulls: Target,
    /// The folder that holds `.claude/.idd`.
    pub home: String,
    /// The git remote that branches are pushed to, and its owner if that is a fork.
    pub remote: Option<String>,
    pub fork_owner: Option<String>,
    /// The git remote that has the pull requests' repository.
    pub source: Option<String>,
    pub style: PrStyle,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    /// Absolute paths.
    pub attachments: Vec<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Diagnose,
    Plan,
    Implement,
    Verify,
    Close,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Created,
    Diagnosed,
    Planning,
    Implemented,
    Verified,
    NeedsFix,
    Closed,
}

/// What becomes of finished work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handover {
    Branch,
    Commit,
    PullRequest,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stages {
    /// Nothing for `run --pr` on a plain request.
    pub issue: Option<Brief>,

    pub stages: Vec<Stage>,
    pub posts: bool,
    /// Nothing means that the person is asked.
    pub handover: Option<Handover>,
    /// Whether the configuration, or a fork, rules a direct commit out.
    pub wants_pr: bool,
    pub follow_ups: Option<bool>,
    /// That holds the work, or is to.
    pub branch: Option<String>,
    /// That a pull request is to be merged into.
    pub onto: Option<String>,
    /// For a verification alone: what it judges.
    pub head: Option<Revision>,
    /// What the request was read from, in place of an issue.
    pub ticket: Option<TicketLink>,
    pub watch: Option<WatchOptions>,
}

/// A ticket in Jira or Linear.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TicketLink {
    pub key: String,
    pub title: String,
    pub url: String,
}

/// An issue, as it was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub phase: Option<Phase>,
    pub is_bug: bool,
    /// Whether its author is the user, or one of the repository's own people.
    pub trusted: bool,
    /// One that Tribunal posted after its approval.
    pub plan: Option<Plan>,
    pub requirements: Vec<String>,
}

/// `tribunal pr`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publish {
    /// The working files, as a commit on the run's base.
    pub snapshot: Revision,
    /// The user's, unless others build on that: then the work gets a new one.
    pub branch: Option<String>,
    /// Where the branch left `onto`.
    pub fork_point: Revision,
    pub onto: String,
    pub issue: Option<String>,
    pub draft: Option<bool>,
    pub dry_run: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrReview {
    pub number: u64,
    pub url: String,
    pub draft: bool,
    /// Nothing if it is in somebody else's fork.
    pub branch: Option<String>,
    pub posts: bool,
    pub pushes: bool,
    /// Tickets, by the id of a finding.
    pub deferred: BTreeMap<String, String>,
    pub requirements: Vec<String>,
}

/// `.claude/pr-config.json`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PrStyle {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_target_branch: Option<String>,
    /// Nothing while there is no such file.
    pub issue_tracker: Option<Tracker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_pattern: Option<String>,
    pub pr_language: PrLanguage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_url_template: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_language: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conventional_commits: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft_by_default: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tracker {
    #[default]
    Github,
    Jira,
    Linear,
    Gitlab,
    Custom,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrLanguage {
    #[default]
    En,
    Ko,
    Bilingual,
}

/// What a run has done on a forge. These fields join the run object.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ForgeLog {
    /// Where the issue is kept: `local`, or a repository on a forge.
    pub forge: String,
    /// Of the issue, or else of the pull request.
    pub number: Option<u64>,
    pub url: Option<String>,
    pub phase: Option<Phase>,
    pub pull_request: Option<PullLog>,
    /// Each outward action that was taken, or that a dry run would take.
    pub actions: Vec<String>,
    /// A text that was meant for the forge and has not gone there.
    pub unposted: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullLog {
    pub number: u64,
    pub url: String,
    pub draft: bool,
    /// These two are for a review.
    pub ci: Option<Ci>,
    pub recommendation: Option<Recommendation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Ci {
    Pass,
    Fail,
    Pending,
    None,
}

/// By the names of GitHub's review events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Recommendation {
    Approve,
    RequestChanges,
    Comment,
}

impl Target {
    pub fn has_remote(&self) -> bool {
        self.repository.is_some()
    }
}

impl From<StoredTarget> for Target {
    fn from(stored: StoredTarget) -> Self {
        let (forge, repository) = match stored {
            StoredTarget::Alone(forge) => (Some(forge), None),
            StoredTarget::Hosted(mut entry) => entry.pop_first().unzip(),
        };
        Self { forge: forge.unwrap_or_default(), repository }
    }
}

impl From<Target> for StoredTarget {
    fn from(Target { forge, repository }: Target) -> Self {
        match repository {
            Some(repository) => Self::Hosted([(forge, repository)].into()),
            None => Self::Alone(forge),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.repository {
            None => f.write_str(&self.forge),
            Some(Repository { host, repo }) if host == GITHUB => f.write_str(repo),
            Some(Repository { host, repo }) => write!(f, "{host}/{repo}"),
        }
    }
}

impl Phase {
    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }

    /// What is left up to a verification. After that, only the closing.
    pub fn stages_left(self) -> &'static [Stage] {
        const ALL: &[Stage] = &[Stage::Diagnose, Stage::Plan, Stage::Implement, Stage::Verify];
        match self {
            Self::Created => ALL,
            Self::Diagnosed => &ALL[1..],
            Self::Planning | Self::NeedsFix => &ALL[2..],
            Self::Implemented => &ALL[3..],
            Self::Verified | Self::Closed => &[],
        }
    }
}

impl Stage {
    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

impl Ci {
    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

impl Recommendation {
    /// `is_sure` says that all of the pull request, as it is now, was reviewed with no gap.
    pub fn of(ci: Ci, has_blockers: bool, is_sure: bool) -> Self {
        match ci {
            _ if has_blockers => Self::RequestChanges,
            Ci::Fail => Self::RequestChanges,
            Ci::Pass if is_sure => Self::Approve,
            Ci::Pass | Ci::Pending | Ci::None => Self::Comment,
        }
    }

    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

impl ForgeSpec {
    /// How commits and pull requests cite an issue.
    pub fn reference(&self, number: u64) -> String {
        match &self.issues.repository {
            Some(Repository { repo, .. }) if self.issues != self.pulls => {
                format!("{repo}#{number}")
            }
            _ => format!("#{number}"),
        }
    }
}
