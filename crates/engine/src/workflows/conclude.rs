//! What is left to settle after a clean review.

use tribunal_core::question::{ALLOW, Choice};
use tribunal_core::verdict::{Allowance, Examined};

use super::examine::Examiner;
use crate::run::{Flow, Run};

/// Settles what a clean review leaves open.
pub async fn conclude(run: &Run, examiner: &Examiner<'_>) -> Flow<()> {
    let progress = run.progress().clone();
    let (Some(change), Some(examined), Some(review)) =
        (progress.head, progress.evidence.examined, progress.evidence.review)
    else {
        return Ok(());
    };
    if examined.proof.must_show_that_tests_ran(review.change) {
        examiner.show_that_tests_ran(&change).await?;
    }
    ask_about_tests(run, &examined).await
}

async fn ask_about_tests(run: &Run, examined: &Examined) -> Flow<()> {
    let unallowed = examined.unallowed();
    if unallowed.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = unallowed.iter().map(|violation| format!("- {violation}")).collect();
    let text = format!(
        "The change weakens the tests, and the request does not say that it should. Allow that?\n{}",
        lines.join("\n")
    );
    let choice = Choice::new(text, &[ALLOW, "reject"], "reject");
    let answer = run.ask(&format!("tests/{}", examined.tree), choice).await?;
    if answer.choice == ALLOW {
        let allowance =
            |test: &String| Allowance { test: test.clone(), by: answer.by.clone(), quote: None };
        run.amend_evidence(|examined| {
            examined.allowances.extend(unallowed.iter().map(|violation| allowance(&violation.test)))
        });
    }
    Ok(())
}
