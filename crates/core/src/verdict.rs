//! The one function that decides whether a run is verified.

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::finding::Ledger;
use crate::gate::{GateKind, GateRun};
use crate::run::Outcome;
use crate::text::{count, list};

/// Everything that a run has gathered. Each piece names its tree and is void for any other.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub baseline: Option<GateRun>,
    pub gates: Option<GateRun>,
    pub review: Option<Coverage>,
    pub findings: Ledger,
    pub gaps: Vec<Gap>,
    /// The agent's own words, when it gave up.
    pub blocked: Option<String>,
}

/// Something that should have been shown and was not. Never a pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub step: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub tree: TreeId,
    pub reviewed: Vec<String>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub file: String,
    pub rule: String,
}

/// The change that is judged.
pub struct Delivery<'a> {
    pub base: &'a TreeId,
    pub tree: &'a TreeId,
    pub changed_files: &'a [String],
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub reason: String,
}

pub fn decide(delivery: &Delivery, evidence: &Evidence) -> Verdict {
    let (outcome, reason) = match (failure(delivery, evidence), missing(delivery, evidence)) {
        (Some(reason), _) => (Outcome::Failed, reason),
        (None, Some(reason)) => (Outcome::Unverified, reason),
        (None, None) => (Outcome::Verified, String::new()),
    };
    Verdict { outcome, reason }
}

impl Evidence {
    pub fn gates_on(&self, tree: &TreeId) -> Option<&GateRun> {
        self.gates.as_ref().filter(|gates| gates.tree == *tree)
    }

    pub fn review_of(&self, tree: &TreeId) -> Option<&Coverage> {
        self.review.as_ref().filter(|review| review.tree == *tree)
    }

    pub fn stale_lock_files(&self, tree: &TreeId) -> Vec<String> {
        match (self.gates_on(tree), &self.baseline) {
            (Some(gates), Some(baseline)) => gates.stale_lock_files(baseline),
            _ => Vec::new(),
        }
    }
}

/// Evidence against the change.
fn failure(delivery: &Delivery, evidence: &Evidence) -> Option<String> {
    if let Some(words) = &evidence.blocked {
        return Some(format!("the agent is blocked: {words}"));
    }
    if delivery.tree == delivery.base {
        return Some(match evidence.gaps.first() {
            Some(gap) => format!("nothing was changed: {}", gap.reason),
            None => "the agent changed nothing".to_owned(),
        });
    }
    if let Some(gate) = evidence.gates_on(delivery.tree).and_then(|gates| gates.failures().next()) {
        return Some(format!("the gate `{}` {}", gate.name, gate.status.in_words()));
    }
    let stale = evidence.stale_lock_files(delivery.tree);
    if !stale.is_empty() {
        return Some(format!("out of date: {}", list(&stale)));
    }
    let blocking = evidence.findings.blocking();
    let first = blocking.first()?;
    Some(format!("{} open: {}", count(blocking.len(), "blocking finding"), first.reported.title))
}

/// Evidence that the change still needs.
fn missing(delivery: &Delivery, evidence: &Evidence) -> Option<String> {
    if let Some(gap) = evidence.gaps.first() {
        return Some(gap.reason.clone());
    }
    let Some(gates) = evidence.gates_on(delivery.tree) else {
        return Some("the gates did not run on the delivered tree".to_owned());
    };
    if !gates.results.iter().any(|gate| gate.kind == GateKind::Test) {
        return Some("no tests ran; name the command that runs them with --check".to_owned());
    }
    let Some(review) = evidence.review_of(delivery.tree) else {
        return Some("the delivered tree was not reviewed".to_owned());
    };
    let skipped = review.skipped.iter().map(|skipped| &skipped.file);
    let covered: std::collections::HashSet<_> = review.reviewed.iter().chain(skipped).collect();
    let unseen: Vec<_> =
        delivery.changed_files.iter().filter(|file| !covered.contains(file)).collect();
    (!unseen.is_empty()).then(|| format!("not reviewed: {}", list(&unseen)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::finding::{Severity, tests::reported};
    use crate::gate::{GateResult, GateStatus};

    fn tree(name: &str) -> TreeId {
        TreeId::new(name)
    }

    fn gate_run(on: &str) -> GateRun {
        let result = GateResult {
            name: "test".into(),
            kind: GateKind::Test,
            command: "true".into(),
            status: GateStatus::Passed,
            exit_code: Some(0),
            duration_ms: 0,
            output: String::new(),
        };
        GateRun { tree: tree(on), results: vec![result], generated: vec![], rewritten: vec![] }
    }

    fn sound() -> Evidence {
        let review = Coverage { tree: tree("new"), reviewed: vec!["a.rs".into()], skipped: vec![] };
        let mut evidence = Evidence {
            baseline: Some(gate_run("base")),
            gates: Some(gate_run("new")),
            review: Some(review),
            ..Evidence::default()
        };
        evidence.findings.record(vec![reported("style", Severity::Medium)], true);
        evidence
    }

    fn outcome(delivered: &str, evidence: &Evidence) -> Verdict {
        let (base, changed_files) = (&tree("base"), &["a.rs".to_owned()]);
        decide(&Delivery { base, tree: &tree(delivered), changed_files }, evidence)
    }

    const FLAWS: &[fn(&mut Evidence)] = &[
        |e| e.gates = None,
        |e| e.gates = Some(gate_run("other")),
        |e| e.gates.iter_mut().for_each(|g| g.results[0].status = GateStatus::Failed),
        |e| e.gates.iter_mut().for_each(|g| g.results[0].status = GateStatus::TimedOut),
        |e| e.gates.iter_mut().for_each(|g| g.results[0].kind = GateKind::Lint),
        |e| e.gates.iter_mut().for_each(|g| g.rewritten.push("Cargo.lock".into())),
        |e| e.review = None,
        |e| e.review.iter_mut().for_each(|r| r.tree = tree("other")),
        |e| e.review.iter_mut().for_each(|r| r.reviewed.clear()),
        |e| e.findings.record(vec![reported("bug", Severity::High)], true),
        |e| e.gaps.push(Gap { step: "review".into(), reason: "crashed".into() }),
        |e| e.blocked = Some("no access".into()),
    ];

    #[test]
    fn sound_evidence_verifies_its_own_tree_only() {
        assert_eq!(outcome("new", &sound()).outcome, Outcome::Verified);
        assert_eq!(outcome("newer", &sound()).outcome, Outcome::Unverified);
        assert_eq!(outcome("base", &sound()).outcome, Outcome::Failed);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_flaw_is_made_up_for(flaws in prop::collection::vec(0..FLAWS.len(), 1..4)) {
            let mut evidence = sound();
            flaws.iter().for_each(|&flaw| FLAWS[flaw](&mut evidence));
            let verdict = outcome("new", &evidence);
            prop_assert_ne!(verdict.outcome, Outcome::Verified);
            prop_assert!(!verdict.reason.is_empty());
        }
    }
}
