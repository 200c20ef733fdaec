//! `--headless`: what `codeant review --headless` prints, and its exit codes.

use std::sync::Arc;

use serde_json::json;
use tribunal_core::event::{Event, EventKind};
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use super::args::{Format, ReviewArgs};
use crate::exit;
use crate::input::engine;
use crate::page::{self, Page, Tone};
use crate::signals::Signals;

pub async fn review(args: ReviewArgs) -> u8 {
    attempt(args).await.unwrap_or_else(|error| refuse(&error))
}

async fn attempt(args: ReviewArgs) -> Result<u8> {
    let session = Signals::catch()?.session(Arc::new(report));
    let report = engine()?.review(&super::options(args)?, &session).await?;
    super::print(&report, Format::Json)?;
    let Some(review) = report.review_report else { return Ok(exit::FAILURE) };
    let meta = &review.meta;
    say("files", &format!("{} of {} reviewed", meta.reviewed_files.len(), meta.total_changed));
    review.error.iter().chain(&report.way_out).for_each(|error| say("error", error));
    Ok(if review.error.is_some() { exit::FAILURE } else { exit::SUCCESS })
}

/// For a review that could not start, and so has no `meta`.
pub fn refuse(error: &Error) -> u8 {
    say("error", &error.to_string());
    // The exit code and stderr say it too, should this fail.
    let _ = page::print_json(
        &json!({"issues": [], "meta": null, "error": error.to_string(), "noFiles": false, "stop_reason": "error", "passes": 0}),
    );
    exit::FAILURE
}

fn report(event: &Event) {
    match &event.kind {
        EventKind::Opened(briefing) => {
            say("progress", &format!("run {}: {}", event.run, briefing.base))
        }
        EventKind::StepEnded { key, detail, .. } => say("progress", &format!("{key}: {detail}")),
        EventKind::Notice { text } => say("progress", text),
        _ => {}
    }
}

fn say(tag: &str, text: &str) {
    Page::progress().line(Tone::Plain, format!("[{tag}] {}", one_line(text, 2000))).print();
}
