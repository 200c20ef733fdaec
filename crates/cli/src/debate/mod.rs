//! Meetings and tournaments.

pub mod args;
mod render;

use tribunal_core::meeting::Kind;
use tribunal_core::{Error, Result};
use tribunal_engine::{MeetOptions, RefineOptions, RunOptions};

use crate::common_args::{Consent, options_with};
use crate::input::{engine, read_input, words_or_stdin};
use crate::output::Output;
use args::{Command, MeetArgs, RefineArgs};

pub async fn dispatch(command: Command, out: Output) -> Result<u8> {
    match command {
        Command::Meet(args) => meet(args, out).await,
        Command::Refine(args) => refine(args, out).await,
        Command::Meetings { meeting: None, .. } => {
            out.print(&engine()?.meetings().await?, |meetings| render::meetings(meetings))
        }
        Command::Meetings { meeting: Some(name), save: true, .. } => {
            out.print(&engine()?.save_minutes(&name).await?, render::saved)
        }
        Command::Meetings { meeting: Some(name), transcript, .. } => {
            out.print(&engine()?.meeting(&name).await?, |it| render::meeting(it, transcript))
        }
        Command::Tell { run, text, now } => {
            let is_text = text.is_empty() && run.contains(char::is_whitespace);
            let (run, text) = if is_text { (None, run) } else { (Some(run), text.join(" ")) };
            out.print(&engine()?.tell(run.as_deref(), &text, now).await?, render::told)
        }
    }
}

async fn meet(args: MeetArgs, out: Output) -> Result<u8> {
    let MeetArgs { topic, agenda, with, after, kind, max_rounds, save, yes, backend, limits } =
        args;
    let request = words_or_stdin(&topic, "the topic")?;
    let run =
        RunOptions { request, yes, meeting_rounds: max_rounds, ..options_with(backend, limits) };
    let kind = match kind {
        args::Kind::Kickoff => Kind::Kickoff,
        args::Kind::Design => Kind::Design,
        args::Kind::VerifyRetry => Kind::VerifyRetry,
    };
    let (engine, options) = (engine()?, MeetOptions { run, kind, agenda, with, after, save });
    let consent = Consent { yes, ..Consent::default() };
    out.follow_run(&consent, async |session| engine.meet(&options, session).await).await
}

async fn refine(args: RefineArgs, out: Output) -> Result<u8> {
    let RefineArgs { file, task, write, judges, max_rounds, max_length, yes, backend, limits } =
        args;
    if write && !file.is_file() && (file.exists() || file.as_os_str() == "-") {
        return Err(
            Error::usage("--write needs a plain file").hint("name one, or leave out --write")
        );
    }
    let name = file.file_name().filter(|name| *name != "-");
    let name = name.map_or("the text".into(), |name| name.to_string_lossy());
    let request = RefineOptions::task_or_usual(task.unwrap_or_default(), &name);
    let options = RefineOptions {
        text: read_input(&file, "the text")?,
        run: RunOptions { request, yes, judges, ..options_with(backend, limits) },
        write_to: write.then_some(file),
        max_rounds,
        max_length: max_length.map(Into::into),
    };
    let engine = engine()?;
    out.follow_run(&Consent::default(), async |session| engine.refine(&options, session).await)
        .await
}
