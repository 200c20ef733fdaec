//! What Tribunal has executed on one tree.

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::gate::{GateKind, GateResult};
use crate::proof::{Failure, Proof, Violation};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examined {
    tree: TreeId,
    pub gates: Vec<GateResult>,
    pub proof: Proof,
    pub allowances: Vec<Allowance>,
}

/// Permission to lose, skip or weaken one test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub test: String,
    /// A person, or the reviewer.
    pub by: String,
    /// From the reviewer: the words of the request that require it.
    pub quote: Option<String>,
}

impl Examined {
    pub fn new(
        tree: TreeId,
        gates: Vec<GateResult>,
        proof: Proof,
        allowances: Vec<Allowance>,
    ) -> Self {
        Self { tree, gates, proof, allowances }
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Whether nothing that was executed rules the tree out.
    pub fn has_passed(&self) -> bool {
        self.proof.failures.is_empty() && self.proof.objections.is_empty()
    }

    pub fn unallowed(&self) -> Vec<&Violation> {
        let is_allowed = |violation: &&Violation| {
            self.allowances.iter().any(|allowance| allowance.test == violation.test)
        };
        self.proof.violations.iter().filter(|violation| !is_allowed(violation)).collect()
    }

    /// Tests that were red on the base and still are.
    pub fn still_red(&self) -> Vec<&Failure> {
        let is_test = |name: &str| {
            self.gates.iter().any(|gate| gate.name == name && gate.kind == GateKind::Test)
        };
        self.proof.preexisting.iter().filter(|failure| is_test(&failure.gate)).collect()
    }
}
