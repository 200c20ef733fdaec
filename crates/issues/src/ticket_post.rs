//! The comment on a ticket in Jira or Linear.

use tribunal_core::forge::{PullLog, TicketLink};
use tribunal_core::outward::unescaped;
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;
use tribunal_forge::tickets::trackers;
use tribunal_runtime::{Flow, Step};

use crate::publisher::{Publisher, without_secrets};

pub async fn post(
    publisher: &Publisher<'_>,
    TicketLink { key, url, .. }: &TicketLink,
    verdict: &Verdict,
    pull: Option<&PullLog>,
) -> Flow<()> {
    // Neither tracker hides a marker, so it is short.
    let name =
        format!("Tribunal run {} ({})", publisher.run.id, &publisher.marker("ticket").id[..8]);
    let posting = async {
        for tracker in trackers(url, &publisher.context)? {
            let comments = tracker.ticket(key).await?.map(|it| it.comments).unwrap_or_default();
            if !comments.iter().any(|(_, text)| text.contains(&name)) {
                let link = pull.map(|pull| format!(": {}", pull.url)).unwrap_or_default();
                let line = format!("{name} ended {}{link}", verdict.outcome.name());
                let receipt = without_secrets(&unescaped(&(publisher.receipt)(verdict)?));
                tracker.comment(key, &line, &excerpt(receipt.trim(), 20_000)).await?;
            }
        }
        Ok(())
    };
    let step = Step::new("post/ticket", "post on the ticket");
    publisher.send(step, posting, |()| format!("post the receipt on {key}")).await
}
