//! `--effort quick`: implement, gates, review; more only on failure.

use tribunal_core::ids::Revision;
use tribunal_core::question::{ALLOW, Choice};
use tribunal_core::reply::ChangeKind;
use tribunal_core::review::StopReason;
use tribunal_core::verdict::{Allowance, Examined};

use super::build::{Builder, Built, Task};
use super::examine::Examiner;
use super::review::Reviews;
use super::tournament::code::{Bout, best_change};
use crate::run::{Flow, Run};

pub async fn quick(run: &Run) -> Flow<()> {
    let examiner = Examiner::prepare(run).await?;
    let mut builder = Builder::new(run, &examiner);
    let built = builder.build(&Task::request(), run.spec.start()).await?;
    let built = contested(&mut builder, "", run.spec.start(), built).await?;
    review_and_conclude(&mut builder, built).await
}

pub async fn review_and_conclude(builder: &mut Builder<'_>, built: Built) -> Flow<()> {
    let (run, examiner, Built::Ready(mut change)) = (builder.run, builder.examiner, built) else {
        return Ok(());
    };
    let mut reviews = Reviews::new(run);
    loop {
        let reason = reviews.review(&change, &change, Some(builder)).await?;
        if reason == StopReason::Error || !run.progress().evidence.findings.blocking().is_empty() {
            return Ok(());
        }
        conclude(run, examiner).await?;
        // The person may have said more while a question was open.
        let pass = run.progress().review.passes;
        if run.comments_at(&format!("concluded/{pass}"))?
            == run.comments_at(&format!("review/{pass}/end"))?
        {
            return Ok(());
        }
        change = run.progress().head.clone().unwrap_or(change);
    }
}

/// With `--tournament`, work that was built as one piece meets its challengers.
pub async fn contested(
    builder: &mut Builder<'_>,
    prefix: &str,
    base: &Revision,
    built: Built,
) -> Flow<Built> {
    let (run, examiner) = (builder.run, builder.examiner);
    let first = run.progress().head.clone();
    let is_contested =
        run.spec.debate.always_contest && matches!(built, Built::Ready(_) | Built::Faulty(_));
    let Some(first) = first.filter(|_| is_contested && run.progress().evidence.blocked.is_none())
    else {
        return Ok(built);
    };
    let key = format!("{prefix}tournament");
    let bout = Bout {
        run,
        examiner,
        key: key.clone(),
        task: None,
        approach: "",
        role: &run.spec.worker,
        base,
        has_excuse: builder.work.why_fewer_tests.is_some(),
        protected: Vec::new(),
    };
    let won = best_change(bout, &first).await?;
    won.gap.into_iter().for_each(|gap| run.gap(&key, gap));
    if !won.is_new {
        // The run's evidence is that of the last challenger.
        return examiner.examine(&first).await.map(|_| built);
    }
    run.progress().head = Some(won.revision.clone());
    run.progress().summary = won.summary;
    let excuses = builder.work.clone();
    builder.finish(prefix, &won.revision, &excuses).await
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
