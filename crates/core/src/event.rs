//! The one stream that feeds every reporter.

use serde::{Deserialize, Serialize};

use crate::RunId;
use crate::budget::{Limits, Usage};
use crate::gate::Checks;
use crate::question::Question;
use crate::run::Outcome;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Rises through the whole journal, so a reader can go on from the last one it saw.
    pub seq: i64,
    pub run: RunId,
    pub at: Timestamp,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// A process has taken the run, and has paid for nothing yet.
    Opened(Box<Briefing>),
    /// The set-up and the gates that the run goes on with, in place of those of its briefing.
    Recipe(Box<Checks>),
    /// Steps that are still to come.
    Outlined {
        titles: Vec<String>,
    },
    StepStarted {
        key: String,
        title: String,
        role: Option<String>,
    },
    /// What a step is doing now, such as a tool call.
    Activity {
        key: String,
        text: String,
    },
    /// A turn of this step has ended. `step` and `total` are the sums so far.
    Spent {
        key: String,
        step: Usage,
        total: Usage,
    },
    StepEnded {
        key: String,
        status: StepStatus,
        detail: String,
    },
    Notice {
        text: String,
    },
    /// It waits for a usage limit to end, and then goes on.
    Limited {
        until: Timestamp,
        text: String,
    },
    Asked(Question),
    Answered(Question),
    Closed {
        outcome: Outcome,
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    pub resumed: bool,
    pub request: String,
    pub base: String,
    pub backends: Vec<BackendBriefing>,
    pub checks: Checks,
    pub sandbox: Option<String>,
    /// Whether its steps go to workers, each with a sandbox of its own.
    #[serde(default)]
    pub on_workers: bool,
    pub limits: Limits,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BackendBriefing {
    pub name: String,
    /// Each with its model, where one is set.
    pub roles: Vec<String>,
    pub payer: String,
    #[serde(default)]
    pub is_subscription: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    /// It is planned, and has not started.
    Pending,
    Running,
    Done,
    /// It finished with failures that are no bad news, as on the base.
    Noted,
    /// It finished with bad news: a red gate, a blocking finding, a gap.
    Failed,
    /// It did not finish, and runs again on `resume`.
    Stopped,
}
