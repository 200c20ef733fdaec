//! What running the tests shows about a change. All of it is executed fact; none is opinion.
//!
//! Four runs are compared: the base, the change, the change's tests on the base's code, and the
//! base's tests on the changed code.

mod check;
mod edits;
mod failures;
mod fate;
mod guard;
mod lookup;
mod shown;

use serde::{Deserialize, Serialize};

use crate::gate::GateRun;
use crate::test_result::{TestCounts, TestResult};

pub use check::{Check, Strictness};
use edits::source_of;
pub use edits::{Edits, TestSource};
pub use failures::{Failures, failures};
pub use guard::{Doubt, Guarded, guard};
pub use lookup::status_of;
pub use shown::{Shown, shown};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// Tests that fail on the base's code and pass now.
    pub fail_to_pass: Vec<String>,
    /// Those of them that failed only because they could not be built or loaded.
    pub weak: Vec<String>,
    /// Nothing where single tests could not be read.
    pub tests: Option<TestCounts>,
    pub tests_on_base: Option<TestCounts>,
    /// Whether any test passed, or a gate was shown to depend on the changed code.
    pub tests_ran: bool,
    /// What fails now and is not excused.
    pub failures: Vec<Failure>,
    /// What failed on the base too.
    pub preexisting: Vec<Failure>,
    /// Tests that both pass and fail, here and on the base.
    pub flaky: Vec<String>,
    pub violations: Vec<Violation>,
    /// Tests that now expect something else. That is allowed, and shown to the reviewer.
    pub changed_tests: Vec<String>,
    /// `file:line` of each hunk that can be reverted without a test failing.
    pub unnoticed_hunks: Vec<String>,
    pub probes: Option<Share>,
    /// Of the changed lines that a coverage report knows, those that ran.
    pub coverage: Option<Share>,
    /// Whatever else blocks the tree: a secret, its size, a stale lock file, too little coverage.
    pub objections: Vec<String>,
    /// What should have been measured and could not be.
    pub unmeasured: Option<String>,
    /// Why tests could run neither here nor on the base. It is the environment's fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untestable: Option<String>,
    pub only_docs: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub done: usize,
    pub of: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub gate: String,
    /// A test, a lint or type error, or (with an empty name and suite) the gate as a whole.
    #[serde(flatten)]
    pub test: TestResult,
    /// For an old failure: it now fails in another way.
    pub error_changed: bool,
}

impl Proof {
    /// Nothing else speaks for a refactoring whose tests cannot be read one by one.
    pub fn must_show_that_tests_ran(&self, change: crate::reply::ChangeKind) -> bool {
        change == crate::reply::ChangeKind::Preserving && self.tests.is_none() && !self.tests_ran
    }
}

impl Failure {
    pub fn label(&self) -> &str {
        if self.test.label().is_empty() { &self.gate } else { self.test.label() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    pub test: String,
    pub kind: ViolationKind,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViolationKind {
    Lost,
    Skipped,
    Weakened,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {}", self.test, self.detail)
    }
}

/// The runs to compare. The crossed ones are absent when no test was edited, and may hold only
/// the tests that the edits concern.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub base: &'a GateRun,
    pub head: &'a GateRun,
    pub new_tests_on_base: Option<&'a GateRun>,
    pub old_tests_on_head: Option<&'a GateRun>,
    /// Tests of [`Guarded::doubts`], and a run of the base with only those edited.
    pub doubted_on_base: Option<(&'a [Doubt], &'a GateRun)>,
}

/// In the words of snapshot libraries; a test may well be about snapshots of another kind.
fn mentions_snapshot(message: &str) -> bool {
    const SIGNS: &[&str] = &[
        "matchsnapshot",
        "inlinesnapshot",
        "snapshot `",
        "snapshot assertion",
        "== snapshot",
        "golden file",
    ];
    let message = message.to_lowercase();
    SIGNS.iter().any(|sign| message.contains(sign))
}

#[cfg(test)]
mod tests;
