//! A run: what is fixed at its start, what it has reached, and how it ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::{Backend, BackendKind};
use crate::debate::{Debate, MeetSpec, RefineSpec};
use crate::forge::{ForgeLog, ForgeSpec, Stage};
use crate::gate::{Checks, Gate};
use crate::ids::Revision;
use crate::plan::{Milestone, Plan};
use crate::review::{ReviewLog, ReviewSpec};
use crate::sequel::{Dismissal, Rebase, Sequel};
use crate::tournament::Tournament;
use crate::turn::{Attachment, Player};
use crate::verdict::Evidence;
use crate::{CommitId, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Paused,
    Waiting,
    Verified,
    Planned,
    Reviewed,
    /// An errand on a forge that has no work to judge.
    Done,
    Unverified,
    Failed,
    Cancelled,
}

impl Outcome {
    pub fn is_final(self) -> bool {
        match self {
            Self::Running | Self::Paused | Self::Waiting => false,
            Self::Verified
            | Self::Planned
            | Self::Reviewed
            | Self::Done
            | Self::Unverified
            | Self::Failed
            | Self::Cancelled => true,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Waiting => "waiting",
            Self::Verified => "verified",
            Self::Planned => "planned",
            Self::Reviewed => "reviewed",
            Self::Done => "done",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    // Until a plan has sized the work.
    #[default]
    Auto,
    Quick,
    Standard,
    Thorough,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workflow {
    /// From a request to a branch.
    Build,
    /// From a request to a plan.
    Plan,
    /// From an approved plan to a branch.
    Act(Box<Plan>),
    /// From a description to a new entry of the catalog, whose other parts this holds.
    Draft(serde_json::Value),
    /// From the user's own change to findings, and perhaps fixes.
    Review(Box<ReviewSpec>),
    /// From a topic to minutes.
    Meet(Box<MeetSpec>),
    /// From a text to a better one.
    Refine(Box<RefineSpec>),
    /// From an earlier run's commits to the same on a newer base.
    Update(Box<Rebase>),
    /// A meeting that an editor holds, and hands in.
    Recorded,
    /// The errand in the run's `forge`.
    Errand,
    /// A command that waits for the person to choose its repository. It then takes this one's place.
    Undecided { choices: Vec<String>, command: serde_json::Value },
}

/// Fixed when the run starts, so that a change cannot pick its judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    pub request: String,
    /// What turns are told with the request. It names no test that is due, and allows none to be lost.
    #[serde(default)]
    pub context: String,
    pub workflow: Workflow,
    pub forge: Option<ForgeSpec>,
    pub sequel: Option<Sequel>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    #[serde(default)]
    pub dismissals: Vec<Dismissal>,
    pub effort: Effort,
    pub base: Revision,
    /// Earlier work on the base, which the run goes on with.
    pub earlier_work: Option<Revision>,
    /// Whether the change is a stranger's, whose code is not to be run.
    #[serde(default)]
    pub is_untrusted: bool,
    /// Whether the user's checkout may hold the change, so that agents get none of its files.
    #[serde(default)]
    pub shuns_checkout: bool,
    /// The user's branch, unless HEAD was detached.
    pub base_branch: Option<String>,
    /// Whether the base is a snapshot of uncommitted edits.
    pub includes_dirty: bool,
    /// Where in the repository the user stood; empty for the root.
    pub subfolder: String,
    /// Newest first: the style for the commit message.
    pub recent_subjects: Vec<String>,
    /// The role that does the work.
    pub worker: String,
    pub planner: String,
    /// Of another vendor than the worker's, for a task that keeps failing.
    pub other_backend: Option<Backend>,
    /// Each role that the workflow may call. A disabled one has no entry; the judge has one for
    /// each vendor.
    pub cast: Vec<Player>,
    /// The digest under which the journal keeps the run's catalog.
    pub catalog: Option<String>,
    /// The project's own rules on what Claude Code may not do.
    pub deny_rules: Vec<String>,
    pub checks: Checks,
    /// Commands that join the review panel.
    pub outside_reviewers: Vec<Gate>,
    pub standards: Standards,
    pub debate: Debate,
    /// Nothing if agents and gates run unconfined.
    pub sandbox: Option<Sandbox>,
    /// The git remote through which its steps go to workers; nothing if they run here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<String>,
    /// Whether `--yes` was given.
    pub yes: bool,
    pub allow_unverified: bool,
}

/// What a tree must meet besides its gates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standards {
    /// Added and removed, outside lock files.
    pub max_diff_lines: u64,
    /// Percent of the changed lines.
    pub min_coverage: Option<f64>,
    /// Files and folders that may hold what looks like a secret.
    pub secrets_allowed_in: Vec<String>,
    pub paths: NamedPaths,
    /// How long probes may take; nothing turns them off.
    pub probe_time: Option<Span>,
}

/// Files and folders whose part in the project their names do not show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NamedPaths {
    /// Product code that looks like tests.
    pub code: Vec<String>,
    /// Tests, helpers and fixtures that look like product code.
    pub support: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sandbox {
    /// The system's mechanism.
    pub name: String,
    /// The user's additions.
    pub writable: Vec<String>,
    /// What gates see of the user's home folder, besides the toolchains.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<String>,
}

impl RunSpec {
    pub fn review(&self) -> Option<&ReviewSpec> {
        match &self.workflow {
            Workflow::Review(review) => Some(review),
            _ => None,
        }
    }

    /// The request; or its first line, if the rest comes from a forge or an earlier run.
    pub fn title(&self) -> &str {
        let is_composed = self.forge.is_some()
            || self.sequel.is_some()
            || matches!(self.workflow, Workflow::Act(_));
        self.request.lines().next().filter(|_| is_composed).unwrap_or(&self.request)
    }

    /// The one that its work is meant for, where that is not a new one.
    pub fn branch(&self) -> Option<&String> {
        let of_issue = self.forge.as_ref().and_then(|forge| forge.stages()?.branch.as_ref());
        of_issue.or(self.sequel.as_ref().and_then(|sequel| sequel.branch.as_ref()))
    }

    /// Whether it is about a branch of work on a request.
    pub fn builds(&self) -> bool {
        let stages = self.forge.as_ref().and_then(|forge| forge.stages());
        matches!(self.workflow, Workflow::Build | Workflow::Act(_) | Workflow::Update(_))
            || stages.is_some_and(|it| {
                it.stages.iter().any(|stage| matches!(stage, Stage::Implement | Stage::Verify))
            })
    }

    /// Where the first writing turn starts.
    pub fn start(&self) -> &Revision {
        self.earlier_work.as_ref().unwrap_or(&self.base)
    }

    /// Where the reviewed change starts.
    pub fn review_base(&self) -> &Revision {
        self.review().map_or(&self.base, |review| &review.base)
    }

    /// Nothing for a review of a change whose purpose nobody gave.
    pub fn stated_request(&self) -> Option<&str> {
        self.review().is_none_or(|review| review.has_request).then_some(&self.request)
    }

    /// Whether an editor takes any of its turns.
    pub fn is_hosted(&self) -> bool {
        self.cast.iter().any(|player| player.backend.kind == BackendKind::Host)
    }

    pub fn player(&self, role: &str) -> Option<&Player> {
        self.cast.iter().find(|player| player.role == role)
    }
}

/// How far a run has come. The workflow writes it for reports and never reads it back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The newest work.
    pub head: Option<Revision>,
    pub branch: Option<String>,
    /// The implementer's own account: an opinion, not evidence.
    pub summary: String,
    pub subject: Option<String>,
    pub files: Vec<FileChange>,
    pub evidence: Evidence,
    pub review: ReviewLog,
    /// What `auto` has come to.
    pub effort: Option<Effort>,
    /// How many plans the present milestone has had.
    pub iterations: u32,
    /// The first plan's, and how many of them have passed.
    pub milestones: Vec<Milestone>,
    pub milestones_done: usize,
    pub tournaments: Vec<Tournament>,
    /// The best version so far, in `refine`.
    pub text: Option<String>,

    pub forge: Option<ForgeLog>,
    /// What the user should know and no verdict depends on.
    pub notes: Vec<String>,
    /// What to do about a pause, where a plain `resume` would not help.
    pub way_out: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub status: FileStatus,
    /// Unknown for a binary file.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

/// Files that an agent wrote and that are not in its result: they are ignored, in a nested
/// repository, or on a branch or stash of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub paths: Vec<String>,

    pub commit: CommitId,
    pub reference: String,
}

/// Whether a step stands for one task of a plan.
pub fn is_task_step(key: &str) -> bool {
    key.rsplit('/').nth(1) == Some("task")
}
