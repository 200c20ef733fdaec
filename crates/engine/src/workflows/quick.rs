//! `--effort quick`: implement, gates, review; more only on failure.

use tribunal_core::question::Choice;
use tribunal_core::reply::ChangeKind;
use tribunal_core::review::StopReason;
use tribunal_core::verdict::{Allowance, Examined};

use super::build::{Builder, Built, Task};
use super::examine::Examiner;
use super::review::Reviews;
use crate::run::{Flow, Run};

pub async fn quick(run: &Run) -> Flow<()> {
    let examiner = Examiner::prepare(run).await?;
    let mut builder = Builder::new(run, &examiner);
    let Built::Ready(change) = builder.build(&Task::request(), &run.spec.base).await? else {
        return Ok(());
    };
    let reason = Reviews::new(run).review(&change, &change, Some(&mut builder)).await?;
    if reason == StopReason::Error || !run.progress().evidence.findings.blocking().is_empty() {
        return Ok(());
    }
    conclude(run, &examiner).await
}

/// Settles what a clean review leaves open.
pub async fn conclude(run: &Run, examiner: &Examiner<'_>) -> Flow<()> {
    let progress = run.progress().clone();
    let (Some(change), Some(examined), Some(review)) =
        (progress.head, progress.evidence.examined, progress.evidence.review)
    else {
        return Ok(());
    };
    if review.change == ChangeKind::Preserving
        && examined.proof.tests.is_none()
        && !examined.proof.tests_ran
    {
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
    let choice = Choice::new(text, &["allow", "reject"], "reject");
    let answer = run.ask(&format!("tests/{}", examined.tree), choice).await?;
    if answer.choice == "allow" {
        let allowance =
            |test: &String| Allowance { test: test.clone(), by: answer.by.clone(), quote: None };
        run.amend_evidence(|examined| {
            examined.allowances.extend(unallowed.iter().map(|violation| allowance(&violation.test)))
        });
    }
    Ok(())
}
