//! `--effort quick`: implement, gates, review; more only on failure.

use tribunal_core::review::StopReason;

use super::build::{Builder, Built, Task};
use super::conclude::conclude;
use super::examine::Examiner;
use super::review::Reviews;
use super::tournament::code::contested;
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
