//! `tribunal verify`: the evidence on an existing revision, with no model.

use tribunal_core::Result;
use tribunal_core::candidate::Candidate;
use tribunal_core::finding::Ledger;
use tribunal_core::ids::Revision;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::reply::ChangeKind;
use tribunal_core::verdict::{Coverage, Delivery, Evidence, Verdict, decide};
use tribunal_runtime::{Flow, Run};

use crate::Examiner;
use crate::recipe::PREFLIGHT;

/// What stands in for a review.
pub struct Opinions<'a> {
    /// That of the run which made this very tree. Its gates are run again, and the rest stands.
    pub earlier: Option<&'a Evidence>,
    /// The person's word that the change alters no behaviour.
    pub is_preserving: bool,
    /// Patterns for the items that the person allows.
    pub allowed: &'a [String],
    pub person: &'a str,
}

/// The evidence on `head`, with the rulings that have been given.
pub async fn gather(run: &Run, head: &Revision, opinions: &Opinions<'_>) -> Flow<Candidate> {
    let earlier = opinions.earlier.cloned().unwrap_or_default();
    for gap in earlier.gaps.iter().filter(|gap| gap.step != PREFLIGHT) {
        run.gap(&gap.step, gap.reason.clone());
    }
    let examiner = Examiner::prepare(run).await?;
    let mut examined = examiner.examine(head).await?;
    if let Some(before) = earlier.examined_on(&head.tree) {
        examined
            .allowances
            .extend(before.allowances.iter().filter(|it| !it.is_for_the_repository()).cloned());
    }
    examined
        .allow(opinions.person, |item| opinions.allowed.iter().any(|it| item.is_matched_by(it)));
    let has_passed = examined.has_passed();
    let mut candidate = Candidate::new(head).with_evidence(examined);
    if has_passed {
        let kind = opinions.class(earlier.review_of(&head.tree));
        candidate = examiner.confirm_tests_ran(examiner.probe(candidate).await?, kind).await?;
    }
    (candidate.blocked, candidate.unfinished, candidate.not_begun) =
        (earlier.blocked, earlier.unfinished, earlier.not_begun);
    Ok(candidate)
}

/// `review` is a new one, in place of that of the run which made the tree.
pub async fn judge(
    run: &Run,
    candidate: &Candidate,
    opinions: &Opinions<'_>,
    review: Option<(Option<Coverage>, Ledger)>,
) -> Result<Verdict> {
    let head = &candidate.revision;
    let stored =
        opinions.earlier.map(|it| (it.review_of(&head.tree).cloned(), it.findings.clone()));
    let (review, findings) = review.or(stored).unwrap_or_default();
    run.report(candidate);
    run.report(ProgressEvent::Review(review.clone(), findings.clone(), Box::default()));
    let delivery = Delivery {
        base: &run.spec.base.tree,
        tree: &head.tree,
        changed_files: &run.changed_files(head).await?,
        unreviewed_as: opinions.earlier.is_none().then(|| opinions.class(review.as_ref())),
    };
    Ok(decide(&delivery, &Evidence::new(candidate, review, findings, run.gaps())))
}

impl Opinions<'_> {
    fn class(&self, review: Option<&Coverage>) -> ChangeKind {
        match self.is_preserving && self.earlier.is_none() {
            true => ChangeKind::Preserving,
            false => review.map(|it| it.change).unwrap_or_default(),
        }
    }
}
