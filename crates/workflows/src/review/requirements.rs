//! Holding a change against an issue: each requirement has a reviewer of its own.

use serde_json::json;
use tribunal_checks::secret_scan::mask;
use tribunal_core::finding::Severity;
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Assessment, Fulfilment, Reported};
use tribunal_core::review::Requirement;
use tribunal_core::text::{excerpt, one_line};
use tribunal_runtime::{Remark, Run, Step, Turn};

use super::files::Selection;
use super::record::Review;
use super::result::ReviewerResult;
use crate::context::Goal;
use crate::{BATCH_BYTES, REVIEWER};

/// One that is unmet is a high finding, and one that nobody can tell is a gap.
pub async fn assess(
    run: &Run,
    goal: &Goal,
    pass: u32,
    selection: &Selection,
    checkout: &Revision,
) -> (Vec<ReviewerResult>, Vec<Requirement>) {
    let texts = if goal.is_all_due { run.spec.requirements() } else { &[] };
    let turns = (1..).zip(texts).map(async |(number, text): (u32, _)| {
        let share = BATCH_BYTES / selection.chosen.len().max(1);
        let diff: String =
            selection.chosen.iter().map(|(_, patch)| excerpt(patch, share)).collect();
        let step = Step::new(
            format!("review/{pass}/requirement/{number}"),
            format!("requirement {number}"),
        );
        // Apart from the reviewer's name, so that pooling takes it for another voice.
        let mut result = ReviewerResult::new(&step.clone().by(&step.title), Vec::new());
        let input = json!({"requirement": text, "request": goal.request, "diff": diff});
        let turn = Turn::new(step.by(REVIEWER), "requirement", input, checkout);
        let check = |reply: &Assessment| {
            Some(())
                .filter(|()| !reply.evidence.trim().is_empty())
                .ok_or("it gives no evidence".to_owned())
        };
        let remark =
            |reply: &Assessment| Remark::new(reply.status == Fulfilment::Met, &reply.evidence);
        let mut assessment = Assessment { status: Fulfilment::CannotTell, evidence: String::new() };
        result.gap = run.checked_turn(turn, check, remark).await.map(|turned| {
            let (status, evidence) = turned.reply.map_or_else(
                |gap| (Fulfilment::CannotTell, gap),
                |reply| (reply.status, reply.evidence),
            );
            assessment = Assessment { status, evidence: one_line(&mask(&evidence), 1000) };
            (status == Fulfilment::CannotTell).then(|| {
                format!(
                    "it is not known whether \"{}\" is met: {}",
                    one_line(text, 200),
                    assessment.evidence
                )
            })
        });
        result.reports.extend((assessment.status == Fulfilment::Unmet).then(|| Reported {
            file: String::new(),
            line: None,
            severity: Severity::High,
            category: "requirement".to_owned(),
            title: format!("Not met: {text}"),
            detail: assessment.evidence.clone(),
        }));
        (result, Requirement { text: text.clone(), assessment })
    });
    run.side_by_side(turns).await.into_iter().unzip()
}

/// A second look may dismiss the finding, but that does not show the requirement to be met.
pub fn note_disputes(run: &Run, review: &Review) {
    let disputed =
        review.log.requirements.iter().filter(|it| it.assessment.status == Fulfilment::Unmet);
    for requirement in disputed.filter(|_| review.findings.blocking().is_empty()) {
        run.gap(
            "review/requirements",
            format!(
                "the reviewers disagree on whether \"{}\" is met",
                one_line(&requirement.text, 200)
            ),
        );
    }
}
