//! What Tribunal has executed on one tree.

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::gate::{GateKind, GateResult};
use crate::proof::{Allowance, Failure, Proof, Violation, ViolationKind};
use crate::question::BY_YES;
use crate::test_result::TestResult;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examined {
    tree: TreeId,
    pub gates: Vec<GateResult>,
    pub proof: Proof,
    pub allowances: Vec<Allowance>,
    /// The person who has ruled against what is not allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected_by: Option<String>,
    /// The reviewer's words on items that only the person can allow.
    #[serde(skip)]
    pub advice: Vec<Allowance>,
    /// For looking up a test that the reviewer names.
    #[serde(skip)]
    pub passed: std::sync::Arc<[TestResult]>,
}

impl Examined {
    pub fn new(
        tree: TreeId,
        gates: Vec<GateResult>,
        proof: Proof,
        allowances: Vec<Allowance>,
    ) -> Self {
        Self {
            tree,
            gates,
            proof,
            allowances,
            rejected_by: None,
            advice: Vec::new(),
            passed: [].into(),
        }
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Whether nothing that was executed rules the tree out.
    pub fn has_passed(&self) -> bool {
        self.proof.failures.is_empty() && self.proof.objections.is_empty()
    }

    /// All that needs a ruling and has none that allows it.
    pub fn unallowed(&self) -> Vec<Violation> {
        let old = self.proof.preexisting.iter().filter_map(|it| it.as_item(self.is_a_test(it)));
        let mut old = Vec::from_iter(old);
        old.dedup_by(|a, b| a.kind == ViolationKind::Unrun && a.test == b.test);
        let all = self.proof.violations.iter().cloned().chain(old);
        all.filter(|item| !self.is_allowed(item)).collect()
    }

    /// The test files whose keys the person has allowed.
    pub fn files_with_fixture_keys(&self) -> Vec<String> {
        let open = self.open_keys();
        let keys = self.proof.violations.iter().filter(|it| it.kind == ViolationKind::Key);
        let files = keys.map(|it| it.file.clone());
        files.filter(|file| open.iter().all(|it| it.file != *file)).collect()
    }

    /// Whether the person has ruled against a key among the tests, which is then taken to be real.
    pub fn has_a_rejected_key(&self) -> bool {
        self.rejected_by.as_ref().is_some_and(|by| by != BY_YES) && !self.open_keys().is_empty()
    }

    fn open_keys(&self) -> Vec<Violation> {
        self.unallowed().into_iter().filter(|it| it.kind == ViolationKind::Key).collect()
    }

    /// Allows each item that `is_meant`.
    pub fn allow(&mut self, by: &str, is_meant: impl Fn(&Violation) -> bool) {
        let meant = self.unallowed().into_iter().filter(is_meant);
        self.allowances.extend(meant.map(|item| item.allowed(by, None)));
    }

    /// Tests that were red on the base, still are, and have not been set aside by a ruling.
    pub fn still_red(&self) -> Vec<&Failure> {
        let is_open = |it: &&Failure| {
            self.is_a_test(it) && it.as_item(true).is_some_and(|item| !self.is_allowed(&item))
        };
        self.proof.preexisting.iter().filter(is_open).collect()
    }

    /// Whether a test that passed goes by this name. Models add files and drop groups.
    pub fn has_passed_test(&self, name: &str) -> bool {
        let name = name.trim().trim_matches('`');
        let is_it = |test: &TestResult| {
            let own = [&test.name, test.leaf(), test.function(), &test.suite];
            own.iter().any(|own| {
                let before = name.strip_suffix(own).filter(|_| !own.is_empty());
                before.is_some_and(|it| !it.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
            })
        };
        self.passed.iter().any(is_it)
    }

    fn is_allowed(&self, item: &Violation) -> bool {
        self.allowances.iter().any(|allowance| allowance.covers(item))
    }

    pub fn is_a_test(&self, failure: &Failure) -> bool {
        self.gates.iter().any(|gate| gate.name == failure.gate && gate.kind == GateKind::Test)
    }
}
