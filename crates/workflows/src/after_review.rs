//! The evidence that only a clean review calls for: that tests ran, and the person's word on weaker tests.

use tribunal_core::candidate::Candidate;
use tribunal_core::examined::{Allowance, Examined};
use tribunal_core::question::{ALLOW, Choice};
use tribunal_runtime::{Flow, Run};

use crate::context::BuildContext;
use crate::review::Review;

pub async fn complete_evidence(
    context: &BuildContext<'_>,
    candidate: Candidate,
    review: &Review,
) -> Flow<Candidate> {
    let Some(kind) = review.coverage_of(&candidate).map(|it| it.change) else {
        return Ok(candidate);
    };
    let mut candidate = context.examiner.confirm_tests_ran(candidate, kind).await?;
    context.run.report(&candidate);
    if let Some(examined) = candidate.examined_mut() {
        let allowed = ask_about_tests(context.run, examined).await?;
        examined.allowances.extend(allowed);
    }
    context.run.report(&candidate);
    Ok(candidate)
}

async fn ask_about_tests(run: &Run, examined: &Examined) -> Flow<Vec<Allowance>> {
    let unallowed = examined.unallowed();
    if unallowed.is_empty() {
        return Ok(Vec::new());
    }
    let lines: Vec<String> = unallowed.iter().map(|violation| format!("- {violation}")).collect();
    let text = format!(
        "The change weakens the tests, and the request does not say that it should. Allow that?\n{}",
        lines.join("\n")
    );
    let choice = Choice::new(text, &[ALLOW, "reject"], "reject");
    let answer = run.ask(&format!("tests/{}", examined.tree()), choice).await?;
    let allowed = unallowed.iter().filter(|_| answer.choice == ALLOW);
    Ok(allowed
        .map(|it| Allowance { test: it.test.clone(), by: answer.by.clone(), quote: None })
        .collect())
}
