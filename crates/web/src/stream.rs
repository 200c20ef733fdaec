//! The journal's events, as server-sent events. An event's id is its `seq`, so a client that comes
//! back to any server misses none and gets none twice.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tribunal_core::Error;

use crate::app::{AppState, QueryParams, Result, Routes, run_named};

/// There is no daemon to say that something has happened. A look is one probe of an index.
const POLL: Duration = Duration::from_millis(25);
const BATCH: u32 = 500;

#[derive(Deserialize)]
struct Wanted {
    run: Option<String>,
    after: Option<i64>,
}

pub fn routes() -> Routes {
    Routes::new().route("/api/events", get(events))
}

async fn events(
    State(app): State<Arc<AppState>>,
    QueryParams(wanted): QueryParams<Wanted>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let engine = app.engine()?;
    let run = wanted.run.map(|id| run_named(&engine, &id).map(|line| line.run)).transpose()?;
    let last_seen = headers.get("last-event-id").map(|id| {
        let seq = id.to_str().ok().and_then(|id| id.parse().ok());
        seq.ok_or_else(|| Error::usage("Last-Event-ID is not the `seq` of an event"))
    });
    let after = match last_seen.transpose()?.or(wanted.after) {
        Some(seq) => seq,
        None => engine.newest_event()?,
    };
    // A journal that cannot be read ends the stream, and the client comes back.
    let batches = stream::unfold((engine, run, after), async |(engine, run, after)| {
        loop {
            let events = engine.next_events(run.as_ref(), after, BATCH).ok()?;
            if let Some(last) = events.last().map(|event| event.seq) {
                tokio::task::yield_now().await;
                return Some((stream::iter(events), (engine, run, last)));
            }
            tokio::time::sleep(POLL).await;
        }
    });
    let greeting = Event::default().id(after.to_string()).retry(Duration::from_secs(1));
    let events =
        batches.flatten().map(|event| Event::default().id(event.seq.to_string()).json_data(event));
    Ok(Sse::new(stream::iter([Ok(greeting)]).chain(events)).keep_alive(KeepAlive::default()))
}
