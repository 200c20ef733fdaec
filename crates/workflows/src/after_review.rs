//! The evidence that only a clean review calls for: that tests ran, and the person's rulings.

use tribunal_core::candidate::Candidate;
use tribunal_core::examined::Examined;
use tribunal_core::ids::digest_of;
use tribunal_core::proof::{Acceptance, Violation, ViolationKind};
use tribunal_core::question::{ALLOW, Answer, BY_YES, Choice};
use tribunal_core::reply::ChangeKind;
use tribunal_core::time::Timestamp;
use tribunal_runtime::{Flow, Run};

use crate::context::BuildContext;
use crate::review::Review;

const MOST_LISTED: usize = 50;

pub async fn complete_evidence(
    context: &BuildContext<'_>,
    candidate: Candidate,
    review: &Review,
) -> Flow<Candidate> {
    let Some(kind) = review.coverage_of(&candidate).map(|it| it.change) else {
        return Ok(candidate);
    };
    let (run, mut candidate) =
        (context.run, context.examiner.confirm_tests_ran(candidate, kind).await?);
    for is_unrun in [false, true] {
        run.report(&candidate);
        let Some(examined) = candidate.examined_mut().filter(|it| it.rejected_by.is_none()) else {
            break;
        };
        let mut open = examined.unallowed();
        open.retain(|it| (it.kind == ViolationKind::Unrun) == is_unrun);
        // No ruling on an old failure could make up for the missing test.
        let is_unshown = examined.proof.lacks_a_test() && kind == ChangeKind::Behaviour;
        if open.iter().all(|it| is_unshown && !examined.proof.violations.contains(it)) {
            continue;
        }
        let text = match is_unrun {
            false => {
                "These need your ruling; `tribunal show --receipt` has each before and after. Allow them?"
            }
            true => {
                "These give no evidence, with or without the change. Do without them in this repository from now on? `tribunal accept --undo` takes that back."
            }
        };
        let Answer { choice, by, .. } = ask(run, text, &open, examined).await?;
        if choice == ALLOW {
            examined.allow(&by, |it| open.contains(it));
            for item in open.iter().filter(|_| is_unrun) {
                run.accept(&Acceptance {
                    name: item.test.clone(),
                    by: by.clone(),
                    at: Timestamp::now(),
                })?;
            }
        } else if !is_unrun && (by != BY_YES || open.iter().any(Violation::weakens_the_tests)) {
            examined.rejected_by = Some(by);
        }
    }
    run.report(&candidate);
    Ok(candidate)
}

async fn ask(run: &Run, text: &str, open: &[Violation], examined: &Examined) -> Flow<Answer> {
    let mut text = text.to_owned();
    text.extend(open.iter().take(MOST_LISTED).map(|item| format!("\n- {item}")));
    text.extend(
        (open.len() > MOST_LISTED).then(|| format!("\n- and {} more", open.len() - MOST_LISTED)),
    );
    // An answer is about the items that the person saw.
    let key = format!("tests/{}/{}", examined.tree(), &digest_of(&text)?[..10]);
    run.ask(&key, Choice::new(text, &[ALLOW, "reject"], "reject")).await
}
