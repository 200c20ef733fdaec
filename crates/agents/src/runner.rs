//! Runs one call of any backend, or reads one that a dead process left on disk.

use tribunal_core::Result;
use tribunal_core::text::one_line;
use tribunal_core::turn::{BackendKind, TurnError, TurnErrorKind};
use tribunal_process::{Ending, Job, Leash, Spool, Stop};

use crate::probe::locate;
use crate::{Answer, Call, Heard, fence};

pub async fn run(
    call: &Call<'_>,
    leash: &Leash,
    stop: &Stop,
    activity: &(dyn Fn(String) + Sync),
) -> Result<Answer> {
    let backend = &call.agent.backend;
    let program = match locate(backend) {
        Ok(program) => program,
        Err(error) => {
            return Ok(conclude(Heard::default(), &Ending::CannotStart(error.message), call.spool));
        }
    };
    let invocation = crate::invocation(call)?;
    let args = backend.command.iter().skip(1).chain(&invocation.args).map(Into::into);
    let command = [program.into_os_string()].into_iter().chain(args);
    let mut job = Job::new(command, call.dir, call.spool, leash, call.limits.timeout);
    job.idle_timeout(call.limits.idle_timeout).stdin(call.spool.write("stdin", &invocation.stdin)?);
    job.confine(call.confinement).envs(call.env.iter().cloned());
    match backend.kind {
        BackendKind::Claude => _ = job.env("CLAUDE_CODE_TMPDIR", call.confinement.temp()),
        // Inside another sandbox, its own writes nothing and reports success.
        BackendKind::Codex => _ = job.leave_sandbox(),
        BackendKind::Command => {}
    }
    fence::raise(&mut job, call)?;

    let checkout = format!("{}/", call.dir.display());
    let mut report = |text: String| activity(one_line(&text.replace(&checkout, ""), 200));
    let mut parser = crate::parser(backend.kind);
    let ending = job.run(stop, |piece| parser.feed(piece, &mut report)).await?;
    Ok(conclude(parser.finish(), &ending, call.spool))
}

/// The answer in a spool whose agent has ended.
pub fn adopt(kind: BackendKind, spool: &Spool) -> Answer {
    let mut parser = crate::parser(kind);
    spool.replay(|piece| _ = parser.feed(piece, &mut drop));
    let ending = match spool.ending() {
        Some(Ok(Ending::Signalled(_)) | Err(_)) | None => Ending::Stopped,
        Some(Ok(ending)) => ending,
    };
    conclude(parser.finish(), &ending, spool)
}

/// A complete reply counts however the process ended.
fn conclude(heard: Heard, ending: &Ending, spool: &Spool) -> Answer {
    let without_reply = || {
        let last_words = |path: &std::path::Path| one_line(&Spool::excerpt(path, 400), 500);
        let (kind, words) = match ending {
            Ending::Exited(0) => (TurnErrorKind::NoReply, last_words(&spool.stdout())),
            Ending::Exited(_) | Ending::Signalled(_) => {
                (TurnErrorKind::Other, last_words(&spool.stderr()))
            }
            Ending::TimedOut(_) | Ending::WentSilent(_) => (TurnErrorKind::TimedOut, String::new()),
            Ending::Stopped => (TurnErrorKind::Interrupted, String::new()),
            Ending::CannotStart(_) => (TurnErrorKind::CannotStart, String::new()),
        };
        let what = if kind == TurnErrorKind::NoReply {
            "printed no reply".to_owned()
        } else {
            ending.to_string()
        };
        let words = if words.is_empty() { words } else { format!(": {words}") };
        Err(TurnError::new(kind, format!("the agent {what}{words}")))
    };
    Answer { reply: heard.reply.unwrap_or_else(without_reply), usage: heard.usage }
}
