//! Errands on a forge: an issue's stages, `pr`, and the review of a pull request.

mod close;
mod description;
mod desk;
mod diagnose;
mod filing;
mod plan_post;
mod pr;
mod pr_review;
mod publish;
mod secrets;
mod stages;

use tribunal_core::forge::Errand;
use tribunal_core::verdict::Verdict;

pub use desk::Desk;
pub use filing::{ATTACHMENTS, keep_record};
pub use plan_post::posted_plan;

use crate::run::Flow;

pub async fn errand(desk: &Desk<'_>) -> Flow<Verdict> {
    let verdict = match &desk.spec.errand {
        Errand::NewIssue(new) => filing::new_issue(desk, new).await,
        Errand::Stages(stages) => stages::go_through(desk, stages).await,
        Errand::Publish(publish) => pr::commit_and_publish(desk, publish).await,
        Errand::Review(review) => pr_review::review(desk, review).await,
    }?;
    desk.drop_outline()?;
    Ok(verdict)
}
