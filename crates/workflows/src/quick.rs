//! `--effort quick`: implement, gates, review; more only on failure.

use tribunal_core::candidate::Candidate;
use tribunal_core::examined::Examined;
use tribunal_core::ids::Revision;
use tribunal_runtime::{Flow, Run};

use crate::after_review::{complete_evidence, conclude};
use crate::context::{BuildContext, Goal};
use crate::deliver::{Delivered, deliver};
use crate::developer::{BuildStatus, Built, Developer, Task};
use crate::review::{Review, review_and_fix, review_only};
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

/// For work that nobody is to change.
pub async fn examine_and_review(
    context: &BuildContext<'_>,
    head: &Revision,
) -> Flow<(Candidate, Review)> {
    let (run, mut candidate, mut review) = (context.run, Candidate::new(head), Review::default());
    run.report(&candidate);
    candidate = candidate.with_evidence(context.examine(head).await?);
    // No model is shown a secret, or paid to read what the gates have refused.
    if candidate.examined().is_some_and(Examined::has_passed) {
        candidate = context.examiner.probe(candidate).await?;
        (candidate, review) = review_only(run, &context.goal, candidate, review).await?;
        if review.has_passed() {
            candidate = complete_evidence(context, candidate, &review, false).await?;
        }
    }
    run.report(&candidate);
    Ok((candidate, review))
}

/// Goes on from the run's earlier work. The error has the developer's words, if it changes nothing.
pub async fn change_and_review(
    context: &BuildContext<'_>,
) -> Flow<Result<(Candidate, Review), String>> {
    let (start, mut developer) = (context.run.spec.start(), Developer::default());
    let built = developer.build(context, &Task::request(), Candidate::new(start)).await?;
    if built.candidate.revision.tree == start.tree {
        return Ok(Err(developer.last_words));
    }
    review_if_ready(context, &mut developer, built).await.map(Ok)
}

pub(crate) async fn review_if_ready(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    built: Built,
) -> Flow<(Candidate, Review)> {
    if built.status != BuildStatus::Ready {
        return Ok((built.candidate, Review::default()));
    }
    let (candidate, review) =
        review_and_fix(context, developer, built.candidate, Review::default()).await?;
    conclude(context, developer, candidate, review).await
}
