//! `tribunal verify`: the evidence on an existing revision, with no model.

use tribunal_checks::layout::{Layout, Part};
use tribunal_core::candidate::Candidate;
use tribunal_core::examined::Allowance;
use tribunal_core::ids::Revision;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::reply::ChangeKind;
use tribunal_core::verdict::{Delivery, Evidence, Verdict, decide};
use tribunal_runtime::{Flow, Run};

use crate::Examiner;
use crate::recipe::PREFLIGHT;

/// What stands in for a review.
pub struct Opinions<'a> {
    /// That of the run which made this very tree. Its gates are run again, and the rest stands.
    pub earlier: Option<&'a Evidence>,
    /// The person's word that the change alters no behaviour.
    pub is_preserving: bool,
    pub allowances: &'a [Allowance],
}

pub async fn verify(run: &Run, head: &Revision, opinions: Opinions<'_>) -> Flow<Verdict> {
    let (spec, earlier) = (&run.spec, opinions.earlier.cloned().unwrap_or_default());
    let changed_files = run.changed_files(head).await?;
    let (layout, review) =
        (Layout::of(&spec.checks, &spec.standards.paths), earlier.review_of(&head.tree));
    let paths = run.repo.changed_paths(&spec.base.tree, &head.tree).await?;
    let kind = match review {
        Some(review) => review.change,
        None if opinions.is_preserving => ChangeKind::Preserving,
        None if paths.iter().all(|it| layout.part(&it.path.to_string()) == Part::Docs) => {
            ChangeKind::Docs
        }
        None => ChangeKind::Behaviour,
    };
    for gap in earlier.gaps.iter().filter(|gap| gap.step != PREFLIGHT) {
        run.gap(&gap.step, gap.reason.clone());
    }

    let examiner = Examiner::prepare(run).await?;
    let mut examined = examiner.examine(head, &spec.request).await?;
    let allowed = earlier.examined_on(&head.tree).into_iter().flat_map(|it| &it.allowances);
    examined.allowances = allowed.chain(opinions.allowances).cloned().collect();
    let has_passed = examined.has_passed();
    let mut candidate = Candidate::new(head).with_evidence(examined);
    if has_passed {
        candidate = examiner.confirm_tests_ran(examiner.probe(candidate).await?, kind).await?;
    }

    let (review, Evidence { findings, blocked, unfinished, not_begun, .. }) =
        (review.cloned(), earlier);
    (candidate.blocked, candidate.unfinished, candidate.not_begun) =
        (blocked, unfinished, not_begun);
    run.report(&candidate);
    run.report(ProgressEvent::Review(review.clone(), findings.clone(), Box::default()));
    let delivery = Delivery {
        base: &spec.base.tree,
        tree: &head.tree,
        changed_files: &changed_files,
        unreviewed_as: opinions.earlier.is_none().then_some(kind),
    };
    Ok(decide(&delivery, &Evidence::new(&candidate, review, findings, run.gaps())))
}
