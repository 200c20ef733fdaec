//! `review`, and its report in each format.

pub mod args;
pub mod github;
mod headless;
mod markdown;
mod options;
mod report;
mod sarif;
pub mod text;

use tribunal_core::Result;
use tribunal_engine::PrReviewOptions;

pub use headless::refuse as refuse_headless;
pub use report::print;

use crate::exit;
use crate::forge::args::PullArgs;
use crate::input::engine;
use crate::output::watch;
use args::{Format, ReviewArgs};
use options::options;

pub async fn review(mut args: ReviewArgs, json: bool) -> Result<u8> {
    if args.headless {
        return Ok(headless::review(args).await);
    }
    let format = if json { Format::Json } else { args.format };
    let pull = std::mem::take(&mut args.pull);
    let (review, engine) = (options(args)?, engine()?);
    let (report, ctrl_c) = watch(false, async |session| match pull.pr {
        None => engine.review(&review, session).await,
        Some(number) => {
            let PullArgs { issue, post, push, defer, trust, repo, .. } = pull;
            let options = PrReviewOptions {
                pull: number,
                issue,
                repo: repo.repo,
                post,
                push,
                trust,
                deferred: defer.into_iter().collect(),
                review,
            };
            engine.review_pull(&options, session).await
        }
    })
    .await?;
    print(&report, format)?;
    Ok(exit::of_run(&report, false, ctrl_c))
}
