//! The one function that decides whether a run is verified.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::candidate::Candidate;
use crate::examined::Examined;
use crate::finding::{Ledger, Severity};
use crate::gate::GateResult;
use crate::reply::ChangeKind;
use crate::run::Outcome;
use crate::text::{count, list};

/// Everything that a run has gathered. Gate results and reviews can be read only by naming the tree
/// that they saw.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub baseline: Vec<GateResult>,
    examined: Option<Examined>,
    review: Option<Coverage>,
    pub findings: Ledger,
    pub gaps: Vec<Gap>,
    /// The agent's own words, when it gave up.
    pub blocked: Option<String>,
    /// Why some of the plan is not done.
    pub unfinished: Vec<String>,
    /// The titles of milestones.
    pub not_begun: Vec<String>,
}

/// Something that should have been shown and was not. Never a pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub step: String,
    pub reason: String,
}

/// Which files of one tree were reviewed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    tree: TreeId,
    pub reviewed: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub change: ChangeKind,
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
    /// For `verify` on a branch that has no review: only what was executed is judged, and the
    /// change is taken to be of this kind.
    pub unreviewed_as: Option<ChangeKind>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub reason: String,
}

impl Verdict {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into() }
    }
}

pub fn decide(delivery: &Delivery, evidence: &Evidence) -> Verdict {
    let left = (!evidence.not_begun.is_empty())
        .then(|| format!("milestones not begun: {}", list(&evidence.not_begun)));
    let faults: Vec<String> = failure(delivery, evidence)
        .or(left.as_ref().and(evidence.gaps.first()).map(|gap| gap.reason.clone()))
        .into_iter()
        .chain(left)
        .collect();
    let (outcome, reason) =
        match ((!faults.is_empty()).then(|| faults.join("; ")), missing(delivery, evidence)) {
            (Some(reason), _) => (Outcome::Failed, reason),
            (None, Some(reason)) => (Outcome::Unverified, reason),
            (None, None) => (Outcome::Verified, String::new()),
        };
    Verdict { outcome, reason }
}

impl Evidence {
    pub fn new(
        candidate: &Candidate,
        review: Option<Coverage>,
        findings: Ledger,
        gaps: Vec<Gap>,
    ) -> Self {
        let mut evidence = Self { review, findings, gaps, ..Self::default() };
        evidence.set_candidate(candidate);
        evidence
    }

    pub(crate) fn set_candidate(&mut self, candidate: &Candidate) {
        self.examined = candidate.examined().cloned();
        self.blocked.clone_from(&candidate.blocked);
        self.unfinished.clone_from(&candidate.unfinished);
        self.not_begun.clone_from(&candidate.not_begun);
    }

    pub(crate) fn set_review(&mut self, review: Option<Coverage>, findings: Ledger) {
        (self.review, self.findings) = (review, findings);
    }

    pub fn examined_on(&self, tree: &TreeId) -> Option<&Examined> {
        self.examined.as_ref().filter(|examined| examined.tree() == tree)
    }

    pub fn review_of(&self, tree: &TreeId) -> Option<&Coverage> {
        self.review.as_ref()?.of(tree)
    }

    /// For the report of `tribunal review`, which delivers no tree.
    pub fn last_review(&self) -> Option<&Coverage> {
        self.review.as_ref()
    }

    fn change_kind(&self, delivery: &Delivery) -> ChangeKind {
        delivery
            .unreviewed_as
            .or(self.review_of(delivery.tree).map(|review| review.change))
            .unwrap_or_default()
    }
}

impl Coverage {
    pub fn new(
        tree: TreeId,
        reviewed: Vec<String>,
        skipped: Vec<Skipped>,
        change: ChangeKind,
    ) -> Self {
        Self { tree, reviewed, skipped, change }
    }

    pub fn of(&self, tree: &TreeId) -> Option<&Self> {
        Some(self).filter(|coverage| coverage.tree == *tree)
    }
}

/// Evidence against the change.
fn failure(delivery: &Delivery, evidence: &Evidence) -> Option<String> {
    if let Some(words) = &evidence.blocked {
        return Some(format!("the agent is blocked: {words}"));
    }
    if !evidence.unfinished.is_empty() {
        return Some(list(&evidence.unfinished));
    }
    if delivery.tree == delivery.base {
        return Some(match evidence.gaps.first() {
            Some(gap) => format!("nothing was changed: {}", gap.reason),
            None => "the agent changed nothing".to_owned(),
        });
    }
    let blocking = evidence.findings.blocking();
    let finding = blocking.first().map(|first| {
        let critical = blocking
            .iter()
            .filter(|finding| finding.reported.severity == Severity::Critical)
            .count();
        let (all, title) = (blocking.len(), &first.reported.title);
        format!(
            "{} open ({critical} critical, {} high): {title}",
            count(all, "blocking finding"),
            all - critical
        )
    });
    let Some(examined) = evidence.examined_on(delivery.tree) else { return finding };
    let proof = &examined.proof;
    if let Some(objection) = proof.objections.first() {
        return Some(objection.clone());
    }
    if !proof.failures.is_empty() {
        return Some(format!(
            "failing: {}",
            list(proof.failures.iter().map(|failure| failure.label()))
        ));
    }
    if !examined.unallowed().is_empty() {
        return Some(format!("not allowed: {}", list(examined.unallowed())));
    }
    let still_red: Vec<&str> = examined.still_red().iter().map(|failure| failure.label()).collect();
    let needs_proof = proof.untestable.is_none()
        && proof.fail_to_pass.is_empty()
        && evidence.change_kind(delivery) == ChangeKind::Behaviour;
    finding.or((needs_proof && !still_red.is_empty())
        .then(|| format!("no test shows the change, and still failing: {}", list(&still_red))))
}

/// Evidence that the change still needs.
fn missing(delivery: &Delivery, evidence: &Evidence) -> Option<String> {
    if let Some(gap) = evidence.gaps.first() {
        return Some(gap.reason.clone());
    }
    let Some(Examined { proof, .. }) = evidence.examined_on(delivery.tree) else {
        return Some("the gates did not run on the delivered tree".to_owned());
    };
    let unproven = match evidence.change_kind(delivery) {
        _ if proof.untestable.is_some() => proof.untestable.as_deref(),
        _ if proof.unmeasured.is_some() => proof.unmeasured.as_deref(),
        _ if !proof.fail_to_pass.is_empty() => None,
        ChangeKind::Docs if proof.only_docs => None,
        _ if !proof.tests_ran => Some(
            "no tests ran, as far as the gates show; name the command that runs them with --check",
        ),
        ChangeKind::Preserving => None,
        ChangeKind::Docs => Some(
            "the change is classed as documentation, but touches other files, and no test shows it",
        ),
        ChangeKind::Behaviour => {
            Some("no test shows the change: none fails on the base's code and passes now")
        }
    };
    if unproven.is_some() || delivery.unreviewed_as.is_some() {
        return unproven.map(str::to_owned);
    }
    let Some(review) = evidence.review_of(delivery.tree) else {
        return Some("the delivered tree was not reviewed".to_owned());
    };
    let covered: HashSet<_> =
        review.reviewed.iter().chain(review.skipped.iter().map(|skipped| &skipped.file)).collect();
    let unseen: Vec<_> =
        delivery.changed_files.iter().filter(|file| !covered.contains(file)).collect();
    (!unseen.is_empty()).then(|| format!("not reviewed: {}", list(&unseen)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::examined::Allowance;
    use crate::finding::tests::found;
    use crate::proof::{Failure, Proof, Violation, ViolationKind};
    use crate::test_result::{TestResult, TestStatus};

    fn find(evidence: &mut Evidence, title: &str, severity: Severity) {
        let proposals = evidence.findings.propose(vec![found(title, severity)]);
        evidence.findings.record(1, proposals, &Default::default(), true);
    }

    fn sound() -> Evidence {
        let tree = TreeId::new("new");
        let proof =
            Proof { fail_to_pass: vec!["rounds".into()], tests_ran: true, ..Proof::default() };
        let mut evidence = Evidence {
            examined: Some(Examined::new(tree.clone(), vec![], proof, vec![])),
            review: Some(Coverage {
                tree,
                reviewed: vec!["a.rs".into()],
                skipped: vec![],
                change: ChangeKind::Behaviour,
            }),
            ..Evidence::default()
        };
        find(&mut evidence, "style", Severity::Medium);
        evidence
    }

    fn outcome(delivered: &str, evidence: &Evidence) -> Verdict {
        let (base, changed_files) = (&TreeId::new("base"), &["a.rs".to_owned()]);
        decide(
            &Delivery { base, tree: &TreeId::new(delivered), changed_files, unreviewed_as: None },
            evidence,
        )
    }

    fn proof(evidence: &mut Evidence, change: impl FnOnce(&mut Proof)) {
        evidence.examined.as_mut().map(|examined| &mut examined.proof).map(change);
    }

    fn lost() -> Violation {
        Violation { test: "old".into(), kind: ViolationKind::Lost, detail: String::new() }
    }

    const FLAWS: &[fn(&mut Evidence)] = &[
        |e| e.examined = None,
        |e| {
            e.examined = e
                .examined
                .take()
                .map(|it| Examined::new(TreeId::new("other"), it.gates, it.proof, vec![]))
        },
        |e| {
            proof(e, |p| {
                p.failures.push(Failure {
                    gate: "test".into(),
                    test: TestResult::new("", "t", TestStatus::Failed),
                    error_changed: false,
                })
            })
        },
        |e| proof(e, |p| p.fail_to_pass.clear()),
        |e| proof(e, |p| p.violations.push(lost())),
        |e| proof(e, |p| p.objections.push("a secret".into())),
        |e| proof(e, |p| p.unmeasured = Some("coverage".into())),
        |e| proof(e, |p| p.untestable = Some("a file does not load".into())),
        |e| e.review = None,
        |e| e.review.iter_mut().for_each(|r| r.tree = TreeId::new("other")),
        |e| e.review.iter_mut().for_each(|r| r.reviewed.clear()),
        |e| find(e, "bug", Severity::High),
        |e| e.unfinished.push("task a is not done".into()),
        |e| e.not_begun.push("Two".into()),
        |e| e.gaps.push(Gap { step: "review".into(), reason: "crashed".into() }),
        |e| e.blocked = Some("no access".into()),
    ];

    #[test]
    fn sound_evidence_verifies_its_own_tree_only() {
        assert_eq!(outcome("new", &sound()).outcome, Outcome::Verified);
        assert_eq!(outcome("newer", &sound()).outcome, Outcome::Unverified);
        assert_eq!(outcome("base", &sound()).outcome, Outcome::Failed);
    }

    #[test]
    fn a_class_stands_in_for_a_test_only_on_its_own_terms() {
        for (change, tests_ran, only_docs, expected) in [
            (ChangeKind::Preserving, true, false, Outcome::Verified),
            (ChangeKind::Preserving, false, true, Outcome::Unverified),
            (ChangeKind::Docs, false, true, Outcome::Verified),
            (ChangeKind::Docs, true, false, Outcome::Unverified),
            (ChangeKind::Behaviour, true, true, Outcome::Unverified),
        ] {
            let mut evidence = sound();
            proof(&mut evidence, |proof| {
                *proof = Proof { tests_ran, only_docs, ..Proof::default() }
            });
            evidence.review.iter_mut().for_each(|review| review.change = change);
            assert_eq!(
                outcome("new", &evidence).outcome,
                expected,
                "{change:?} {tests_ran} {only_docs}"
            );
        }
    }

    #[test]
    fn an_allowance_covers_the_test_that_it_names() {
        for (test, expected) in [("old", Outcome::Verified), ("other", Outcome::Failed)] {
            let mut evidence = sound();
            proof(&mut evidence, |proof| proof.violations.push(lost()));
            evidence.examined.iter_mut().for_each(|e| {
                e.allowances.push(Allowance {
                    test: test.into(),
                    by: "a person".into(),
                    quote: None,
                })
            });
            assert_eq!(outcome("new", &evidence).outcome, expected);
        }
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
