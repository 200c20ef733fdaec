//! A gate: a check that Tribunal runs on a tree.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::test_result::TestResult;
use crate::{HumanDuration, TreeId};

pub const DEFAULT_TIMEOUT: HumanDuration = HumanDuration::minutes(30);

/// How a tree is checked. Fixed when a run starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub installs: Vec<Install>,
    pub gates: Vec<Gate>,
    /// Nobody asked for these gates, so one that cannot start is a gap and no error.
    pub detected: bool,
    /// A loop's check: the gate that must pass, whatever it did on the base.
    pub goal: Option<String>,
    /// Those that the user has named as holding a model's key. No gate gets them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_variables: Vec<String>,
    /// Those with credentials that the user passes on to agents and gates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_variables: Vec<String>,
    /// A model has written the installs, so they never get the user's logins.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub setup_by_agent: bool,
    /// The installs are those that the project declares, so a tree that declares others gets those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declared_setup: bool,
    /// This is the rules' first guess, and the base has yet to show that it works.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untried: bool,
    /// What the project declares and Tribunal does not run, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// It does without an install that the project declares, so packages may be missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fallback: bool,
    /// The names of gates that find no test on the base, in a project that has some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub idle_gates: Vec<String>,
}

impl Checks {
    /// Those of `--check`, if they are all that it has.
    pub fn given_commands(&self) -> Vec<String> {
        let is_given = |gate: &Gate| gate.name == "check" || gate.name.starts_with("check ");
        let gates = self.gates.iter().filter(|_| self.gates.iter().all(is_given));
        gates.map(|gate| gate.command.clone()).collect()
    }

    pub fn has_tests(&self) -> bool {
        self.gates.iter().any(|gate| gate.kind == GateKind::Test)
    }
}

/// Fetches what the gates need and git does not hold, such as `node_modules`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Install {
    pub command: String,
    /// Relative to the repository's root; empty for the root.
    pub dir: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub kind: GateKind,
    /// Run by `sh -c`.
    pub command: String,
    /// Relative to the repository's root; empty for the root.
    pub dir: String,
    pub env: BTreeMap<String, String>,
    pub timeout: HumanDuration,
    /// Starts or checks what the command needs, such as a database.
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// No other exclusive gate runs on this machine at the same time.
    pub exclusive: bool,
    /// A file or folder of reports that would not be found otherwise.
    pub report: Option<String>,
}

/// Narrows a gate to some tests, where its runner allows. More may run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Focus {
    pub tests: Vec<TestResult>,
    /// Changed files, whose packages or related tests should run too.
    pub files: Vec<String>,
}

impl Gate {
    pub fn new(name: impl Into<String>, kind: GateKind, command: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind,
            command: command.into(),
            dir: String::new(),
            env: BTreeMap::new(),
            timeout: DEFAULT_TIMEOUT,
            setup: None,
            teardown: None,
            exclusive: false,
            report: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateKind {
    Setup,
    Build,
    Lint,
    Types,
    Test,
}

impl GateKind {
    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Passed,
    Failed,
    TimedOut,
    /// It fails, but only where it failed on the base.
    Preexisting,
}

impl GateStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Preexisting => "has only old failures",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub name: String,
    pub kind: GateKind,
    pub command: String,
    pub status: GateStatus,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// The part of the output that explains a failure; empty after a pass.
    pub output: String,
    /// Each test, or each lint or type error. Nothing if they could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<TestResult>>,
    /// For each file in a coverage report, whether each of its lines ran.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub coverage: LineCoverage,
    /// Whether its runner can be narrowed by a [`Focus`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_focus: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub setup_failed: bool,
    /// What the sandbox refused it, each with the way to allow that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// The same for each test file or suite that skips tests for want of it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped_for: BTreeMap<String, String>,
    /// After a failure, the file with its whole output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

pub type LineCoverage = BTreeMap<String, BTreeMap<usize, bool>>;

impl GateResult {
    pub fn has_names(&self) -> bool {
        self.tests.iter().flatten().any(|test| !test.name.is_empty())
    }

    /// For reports, which name only the tests that matter.
    #[must_use]
    pub fn in_brief(&self) -> Self {
        Self { tests: None, log: None, coverage: BTreeMap::new(), ..self.clone() }
    }
}

/// Whether a failure reads as if a service could not be reached.
pub fn sounds_unreachable(output: &str) -> bool {
    const SIGNS: &[&str] = &[
        "connection refused",
        "connectionrefused",
        "econnrefused",
        "could not connect to",
        "cannot connect to",
        "can't connect to",
    ];
    let output = output.to_lowercase();
    SIGNS.iter().any(|sign| output.contains(sign))
}

/// All gates on one tree, and what running them did to the checkout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateRun {
    pub tree: TreeId,
    pub results: Vec<GateResult>,
    /// New files and folders (these end in `/`).
    pub generated: Vec<String>,
    /// Tracked files that a gate changed.
    pub rewritten: Vec<String>,
    /// That ran them; nothing for this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// The same gates on a second tree, on the same machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub then: Option<Box<Self>>,
}

impl GateRun {
    pub fn of_nothing(tree: TreeId) -> Self {
        Self {
            tree,
            results: Vec::new(),
            generated: Vec::new(),
            rewritten: Vec::new(),
            worker: None,
            then: None,
        }
    }

    pub fn gate(&self, name: &str) -> Option<&GateResult> {
        self.results.iter().find(|result| result.name == name)
    }

    pub fn failures(&self) -> impl Iterator<Item = &GateResult> {
        self.results.iter().filter(|result| result.status != GateStatus::Passed)
    }

    pub fn generates(&self, path: &str) -> bool {
        self.generated
            .iter()
            .any(|made| made == path || (made.ends_with('/') && path.starts_with(made)))
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
