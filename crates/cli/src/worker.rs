//! `worker`.

use std::num::NonZeroU32;
use std::sync::Arc;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use tribunal_core::Result;
use tribunal_core::event::{Event, EventKind};
use tribunal_engine::WorkerOptions;

use crate::exit;
use crate::input::engine;
use crate::page::{Page, Tone};
use crate::signals::Signals;

#[derive(Args)]
pub struct WorkerArgs {
    /// The Temporal server, as HOST:PORT [default: from [workers] in your config]
    #[arg(long = "temporal", value_name = "ADDRESS")]
    address: Option<String>,
    /// The URL of a repository to serve; may be repeated [default: from your config]
    #[arg(long = "repository", value_name = "URL")]
    repositories: Vec<String>,
    /// [default: default]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// [default: tribunal]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    task_queue: Option<String>,
    /// Steps at a time [default: 4]
    #[arg(long, short, env = "TRIBUNAL_JOBS", value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// How runs name this worker [default: its process id and its host]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
}

pub async fn serve(args: WorkerArgs) -> Result<u8> {
    let WorkerArgs { address, repositories, namespace, task_queue, jobs, name } = args;
    let options = WorkerOptions { address, namespace, task_queue, repositories, jobs, name };
    let session = Signals::catch()?.session(Arc::new(log));
    engine()?.work(options, &session).await.map(|()| exit::SUCCESS)
}

fn log(event: &Event) {
    if let EventKind::Notice { text } = &event.kind {
        Page::progress().add(Tone::Quiet, format!("{} ", event.at)).line(Tone::Plain, text).print();
    }
}
