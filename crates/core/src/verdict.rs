//! The one function that decides whether a run is verified.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::candidate::Candidate;
use crate::examined::Examined;
use crate::finding::{FindingStatus, Ledger, Severity};
use crate::gate::GateResult;
use crate::proof::{Reach, Violation, ViolationKind};
use crate::reply::{AskRuling, ChangeKind};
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<AskRuling>,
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
    /// For `verify` on a branch that no run made: it has no request and needs no review, and the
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
        Self { tree, reviewed, skipped, change, asks: Vec::new() }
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
    if let Some(by) = &examined.rejected_by {
        return Some(format!("rejected by {by}: {}", list(examined.unallowed())));
    }
    let still_red: Vec<&str> = examined.still_red().iter().map(|failure| failure.label()).collect();
    let misses_the_request = delivery.unreviewed_as.is_none()
        && proof.untestable.is_none()
        && proof.lacks_a_test()
        && evidence.change_kind(delivery) == ChangeKind::Behaviour;
    finding.or((misses_the_request && !still_red.is_empty())
        .then(|| format!("no test shows the change, and still failing: {}", list(&still_red))))
}

/// Evidence that the change still needs.
fn missing(delivery: &Delivery, evidence: &Evidence) -> Option<String> {
    if let Some(gap) = evidence.gaps.first() {
        return Some(gap.reason.clone());
    }
    let Some(examined @ Examined { proof, .. }) = evidence.examined_on(delivery.tree) else {
        return Some("the gates did not run on the delivered tree".to_owned());
    };
    if let Some(why) = proof.untestable.as_ref().or(proof.unmeasured.as_ref()) {
        return Some(why.clone());
    }
    let mut open = examined.unallowed();
    // With no request, there is none that could cover an old failure.
    let is_moot = |it: &Violation| it.kind == ViolationKind::OldFailure && it.for_reviewer;
    open.retain(|it| delivery.unreviewed_as.is_none() || !is_moot(it));
    let open = (!open.is_empty()).then(|| format!("needs a ruling: {}", list(&open)));
    let unproven = unproven(examined, evidence.change_kind(delivery));
    let lacking = Vec::from_iter(open.into_iter().chain(unproven));
    if !lacking.is_empty() || delivery.unreviewed_as.is_some() {
        return Some(lacking.join("; ")).filter(|it| !it.is_empty());
    }
    let Some(review) = evidence.review_of(delivery.tree) else {
        return Some("the delivered tree was not reviewed".to_owned());
    };
    // A second look may set the finding aside, but only the person can do without the ask.
    let is_dismissed = |ask: &AskRuling| {
        evidence.findings.all().iter().any(|it| {
            it.status == FindingStatus::Dismissed && it.reported.title.ends_with(&ask.ask)
        })
    };
    if let Some(unmet) = review.asks.iter().find(|it| !it.met && !is_dismissed(it)) {
        return Some(format!("the reviewer takes this to be not met: {}", unmet.ask));
    }
    let covered: HashSet<_> =
        review.reviewed.iter().chain(review.skipped.iter().map(|skipped| &skipped.file)).collect();
    let unseen: Vec<_> =
        delivery.changed_files.iter().filter(|file| !covered.contains(file)).collect();
    (!unseen.is_empty()).then(|| format!("not reviewed: {}", list(&unseen)))
}

fn unproven(Examined { proof, .. }: &Examined, class: ChangeKind) -> Option<String> {
    let why = match (proof.reach(), class) {
        _ if !proof.fail_to_pass.is_empty() => return None,
        (Reach::Docs | Reach::Ci, _) => return None,
        _ if !proof.tests_ran => {
            "no tests ran, as far as the gates show; name the command that runs them with --check"
        }
        (Reach::Tests, _) | (_, ChangeKind::Preserving) => return None,
        (Reach::Settings, ChangeKind::Docs | ChangeKind::NoCode) => return None,
        (Reach::Code, ChangeKind::Docs | ChangeKind::NoCode) => {
            "the change is classed as one that no test can show, but it touches source code"
        }
        (_, ChangeKind::Behaviour) if !proof.no_proof.is_empty() => &format!(
            "no test shows the change: these fail on the base's code, but do not notice what it does: {}",
            list(&proof.no_proof)
        ),
        (_, ChangeKind::Behaviour) => {
            "no test shows the change: none fails on the base's code and passes now"
        }
    };
    Some(why.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::finding::tests::found;
    use crate::proof::{Failure, Proof};
    use crate::test_result::{TestResult, TestStatus};

    fn find(evidence: &mut Evidence, title: &str, severity: Severity) {
        let proposals = evidence.findings.propose(vec![found(title, severity)]);
        evidence.findings.record(1, proposals, &Default::default(), |_| true);
    }

    fn sound() -> Evidence {
        let tree = TreeId::new("new");
        let proof =
            Proof { fail_to_pass: vec!["rounds".into()], tests_ran: true, ..Proof::default() };
        let mut evidence = Evidence {
            examined: Some(Examined::new(tree.clone(), vec![], proof, vec![])),
            review: Some(Coverage::new(tree, vec!["a.rs".into()], vec![], ChangeKind::Behaviour)),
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
        Violation::new("old", ViolationKind::Lost, "").of_texts("a.py", "", "")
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
                    log: None,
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
        |e| {
            e.review
                .iter_mut()
                .for_each(|r| r.asks.push(AskRuling { ask: "a".into(), met: false, test: None }))
        },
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
        for (change, tests_ran, reach, expected) in [
            (ChangeKind::Preserving, true, Reach::Code, Outcome::Verified),
            (ChangeKind::Preserving, false, Reach::Code, Outcome::Unverified),
            (ChangeKind::Behaviour, false, Reach::Ci, Outcome::Verified),
            (ChangeKind::Behaviour, true, Reach::Tests, Outcome::Verified),
            (ChangeKind::Behaviour, false, Reach::Tests, Outcome::Unverified),
            (ChangeKind::NoCode, true, Reach::Settings, Outcome::Verified),
            (ChangeKind::NoCode, false, Reach::Settings, Outcome::Unverified),
            (ChangeKind::NoCode, true, Reach::Code, Outcome::Unverified),
            (ChangeKind::Behaviour, true, Reach::Settings, Outcome::Unverified),
        ] {
            let mut evidence = sound();
            proof(&mut evidence, |proof| {
                *proof = Proof { tests_ran, touches: Some(reach), ..Proof::default() }
            });
            evidence.review.iter_mut().for_each(|review| review.change = change);
            assert_eq!(
                outcome("new", &evidence).outcome,
                expected,
                "{change:?} {tests_ran} {reach:?}"
            );
        }
    }

    #[test]
    fn an_allowance_covers_only_the_item_that_it_names() {
        for (allowed, expected) in [
            (lost(), Outcome::Verified),
            (Violation { test: "other".into(), ..lost() }, Outcome::Unverified),
            (Violation { file: "b.py".into(), ..lost() }, Outcome::Unverified),
            (Violation { kind: ViolationKind::Changed, ..lost() }, Outcome::Unverified),
        ] {
            let mut evidence = sound();
            proof(&mut evidence, |proof| proof.violations.push(lost()));
            let allowance = allowed.allowed("a person", None);
            evidence.examined.iter_mut().for_each(|e| e.allowances.push(allowance.clone()));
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
