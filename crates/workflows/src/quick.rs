//! `--effort quick`: implement, gates, review; more only on failure.

use tribunal_core::candidate::Candidate;
use tribunal_runtime::{Flow, Run};

use crate::after_review::complete_evidence;
use crate::context::{BuildContext, Goal};
use crate::deliver::{Delivered, deliver};
use crate::developer::{BuildStatus, Built, Developer, Task};
use crate::review::{Review, review_and_fix};
use crate::tournament::code::tournament_if_asked;

pub async fn quick(run: &Run, goal: Goal) -> Flow<Delivered> {
    run.report(&Candidate::new(run.spec.start()));
    let start = goal.first_candidate(run);
    let context = BuildContext::prepare(run, goal).await?;
    let mut developer = Developer::default();

    let built = developer.build(&context, &Task::request(), start).await?;
    let built = tournament_if_asked(&context, &mut developer, "", run.spec.start(), built).await?;
    let (candidate, review) = review_if_ready(&context, &mut developer, built).await?;
    deliver(run, candidate, review).await
}

pub(crate) async fn review_if_ready(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    built: Built,
) -> Flow<(Candidate, Review)> {
    let (run, mut candidate, mut review) = (context.run, built.candidate, Review::default());
    let mut is_due = built.status == BuildStatus::Ready;
    while is_due {
        (candidate, review) = review_and_fix(context, developer, candidate, review).await?;
        if !review.has_passed() {
            break;
        }
        candidate = complete_evidence(context, candidate, &review).await?;
        // The person may have said more while a question was open.
        let pass = review.log.passes;
        is_due = run.comments_at(&format!("concluded/{pass}"))?
            != run.comments_at(&format!("review/{pass}/end"))?;
    }
    Ok((candidate, review))
}
