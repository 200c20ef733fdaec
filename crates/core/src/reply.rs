//! What agents answer. Doc comments on fields reach the model as part of the schema; variants
//! have none, because those would turn a plain `enum` into a `oneOf`, which strict mode refuses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Severity;
use crate::gate::GateKind;
use crate::plan::Task;

// The reply to `implement` and `fix`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkReply {
    pub status: WorkStatus,
    /// What you changed and why, in a few sentences; or what blocks you.
    pub summary: String,
    /// A commit subject for the whole change.
    #[serde(default)]
    pub subject: Option<String>,
    /// Only if no test can show this change, say why: a refactoring, for example.
    #[serde(default)]
    pub why_no_test: Option<String>,
    /// Only if you changed, removed or skipped existing tests, say why the request calls for it.
    #[serde(default)]
    pub why_fewer_tests: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkStatus {
    #[default]
    Done,
    Blocked,
}

// The reply to `setup`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    pub status: SetupStatus,
    /// What was wrong; or what is missing on this machine, and how to get it.
    pub explanation: String,
    /// In the order in which they run.
    #[serde(default)]
    pub setup: Vec<SetupCommand>,
    #[serde(default)]
    pub gates: Vec<SetupGate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SetupStatus {
    Found,
    CodeAtFault,
    Impossible,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetupCommand {
    pub command: String,
    /// Its folder in the repository; empty for the root.
    #[serde(default)]
    pub dir: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetupGate {
    /// Short, and its own among the gates.
    pub name: String,
    pub kind: GateKind,
    pub command: String,
    /// Its folder in the repository; empty for the root.
    #[serde(default)]
    pub dir: String,
}

impl Setup {
    pub fn check(&self) -> Result<(), String> {
        let setup = self.setup.iter().map(|it| (&it.command, &it.dir));
        let mut all = setup.chain(self.gates.iter().map(|it| (&it.command, &it.dir)));
        let names =
            std::collections::BTreeSet::from_iter(self.gates.iter().map(|it| it.name.trim()));
        let fault = if self.status != SetupStatus::Found {
            return Ok(());
        } else if !self.gates.iter().any(|gate| gate.kind == GateKind::Test) {
            "no gate has the kind `test`"
        } else if self.gates.iter().any(|gate| gate.kind == GateKind::Setup) {
            "a gate has the kind `setup`; put its command under `setup`"
        } else if names.len() < self.gates.len() || names.contains("") {
            "each gate needs a name of its own"
        } else if all.any(|(command, dir)| {
            command.trim().is_empty() || dir.starts_with('/') || dir.contains("..")
        }) {
            "each command must be filled in, and its `dir` must lie in the repository"
        } else {
            return Ok(());
        };
        Err(fault.to_owned())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewReply {
    pub status: ReviewStatus,
    pub findings: Vec<Reported>,
    /// `preserving` if no behaviour changes; `no_code` if no test could show it, as for styles or
    /// settings; `docs` if only documentation changes.
    #[serde(default)]
    pub change: ChangeKind,
    /// Why you could not review, if so.
    #[serde(default)]
    pub reason: Option<String>,
    /// Each thing that the request asks for, if you were told to list them.
    #[serde(default)]
    pub asks: Vec<AskRuling>,
    /// One for each item that you were given an id for.
    #[serde(default)]
    pub rulings: Vec<ItemRuling>,
    /// One for each earlier finding that you were given.
    #[serde(default)]
    pub earlier: Vec<EarlierRuling>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AskRuling {
    /// In a few words.
    pub ask: String,
    /// Whether the change does it in full.
    pub met: bool,
    /// The name of a passing test that shows it, if there is one.
    #[serde(default)]
    pub test: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ItemRuling {
    /// The item's id.
    pub id: String,
    /// False sends it back to the developer.
    pub allow: bool,
    /// What in the request and the code decides it, in a sentence.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EarlierRuling {
    /// The finding's id.
    pub id: String,
    /// Whether the problem is gone from the code.
    pub fixed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewStatus {
    Reviewed,
    CouldNotReview,
}

// From the kind that needs the most proof to the one that needs the least.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    #[default]
    Behaviour,
    Preserving,
    NoCode,
    Docs,
}

// A finding as a reviewer words it, before it has an id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reported {
    pub file: String,
    /// In the new file; absent when no one line is at fault.
    #[serde(default)]
    pub line: Option<u32>,
    pub severity: Severity,
    /// One of bug, security, requirement, tests, performance, accessibility, quality, docs.
    pub category: String,
    pub title: String,
    /// What goes wrong, for which input, and how to fix it.
    pub detail: String,
}

// A new role or skill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    pub status: WorkStatus,
    /// One or two sentences: what it does, and when to use it.
    pub description: String,
    /// In Markdown, with no front matter; or what blocks you.
    pub text: String,
    /// A few words or phrases that only a request in its field would hold.
    #[serde(default)]
    pub triggers: Vec<String>,
    /// Whether the job is to change files, and not to advise or review.
    #[serde(default)]
    pub writes: bool,
}

// The reply to `validate`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    pub verdicts: Vec<Ruling>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub id: String,
    pub verdict: Validity,
    /// What in the code shows it, in a sentence or two.
    pub reason: String,
    /// The id of an earlier finding, if this is the same problem.
    #[serde(default)]
    pub same_as: Option<String>,
    /// True if it is not the earlier finding whose id it was given.
    #[serde(default)]
    pub different_problem: bool,
}

// Those that keep a finding come first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Validity {
    Confirmed,
    NeedsDecision,
    FalsePositive,
    Stale,
}

// The reply to `explore` and `research`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    pub notes: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Critique {
    pub problems: Vec<String>,
}

// The reply to `speak`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    pub stance: crate::meeting::Stance,
    pub message: String,
    #[serde(default)]
    pub repeats: bool,
}

// The reply to `revise` and `synthesize`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Text {
    pub text: String,
}

// The reply to `judge`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ranking {
    pub ranking: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanGate {
    pub verdict: GateVerdict,
    pub reasons: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum GateVerdict {
    Approved,
    NeedsRevision,
    Rejected,
}

// The reply to `advise`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    pub course: Course,
    pub advice: String,
    /// Only for `split`. They start afresh, and may depend only on each other.
    #[serde(default)]
    pub parts: Vec<Task>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Course {
    Replan,
    Split,
    Block,
    Unneeded,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    /// Requirements that the code does not meet, each worded so that it can be a task.
    pub missed: Vec<String>,
    /// Changes that nothing asked for.
    #[serde(default)]
    pub scope_creep: Vec<String>,
}

// The reply to `requirement`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub status: Fulfilment,
    pub evidence: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fulfilment {
    Met,
    Unmet,
    CannotTell,
}
