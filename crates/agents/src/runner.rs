//! Runs one call of any backend, or reads one that a dead process left on disk.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_core::backend::BackendKind;
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Agent, Ask, Conversation, TurnError, TurnErrorKind};
use tribunal_process::{Ending, Job, Leash, Spool, Stop};

use crate::probe::locate;
use crate::{Answer, Call, Heard, fence};

const CHECKOUT: &str = "checkout.json";

pub async fn run(
    call: &Call<'_>,
    leash: &Leash,
    stop: &Stop,
    activity: &(dyn Fn(String) + Sync),
) -> Result<Answer> {
    let backend = &call.agent.backend;
    let checkout = format!("{}/", call.dir.display());
    let report = |text: String| activity(one_line(&text.replace(&checkout, ""), 200));
    if backend.kind == BackendKind::Host {
        return crate::host::run(call, stop).await;
    } else if let Some(api) = &backend.api {
        return crate::api::run(call, api, leash, stop, &report).await;
    }
    let program = match locate(backend) {
        Ok(program) => program,
        Err(error) => {
            return Ok(conclude(
                Heard::default(),
                &Ending::CannotStart(error.message),
                call.agent,
                call.ask,
                call.spool,
            ));
        }
    };
    let invocation = crate::invocation(call)?;
    let args = backend.command.iter().skip(1).chain(&invocation.args).map(Into::into);
    let command = interpreter_of(&program)
        .into_iter()
        .chain([program])
        .map(PathBuf::into_os_string)
        .chain(args);
    let mut job = Job::new(command, call.dir, call.spool, leash, call.limits.timeout);
    job.idle_timeout(call.limits.idle_timeout)
        .confine(call.confinement)
        .change_env(call.env)
        .envs(invocation.env);
    fence::raise(&mut job, call)?;
    if backend.kind == BackendKind::Codex {
        // Inside another sandbox, its own writes nothing and reports success. Outside ours, it must
        // find no program in the checkout; its commands get that PATH through its settings.
        job.leave_sandbox().env("PATH", fence::path(call, std::env::var_os("PATH")));
    }
    call.spool.write_json(CHECKOUT, &call.dir.to_string_lossy())?;

    let mut parser = crate::parser(backend.kind, call.limits.budget_usd);
    let mut listen = |piece: &[u8]| parser.feed(piece, &mut |text| report(text));
    let (ending, fault) = if backend.kind == BackendKind::Acp {
        crate::acp::run(call, job, stop, listen).await?
    } else {
        job.stdin(call.spool.write("stdin", &invocation.stdin)?);
        (job.run(stop, &mut listen).await?, None)
    };
    if call.spool.ending().is_none() && fault.is_none() {
        // The keeper was killed, and may have stored more than it passed on.
        return Ok(adopt(call.agent, call.ask, call.spool));
    }
    let heard = parser.finish();
    Ok(conclude(
        Heard { reply: heard.reply.or(fault.map(Err)), ..heard },
        &ending,
        call.agent,
        call.ask,
        call.spool,
    ))
}

/// The one that a script would look up on the PATH. A project's own version must not run the agent.
fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let mut start = String::new();
    BufReader::new(File::open(program).ok()?.take(100)).read_line(&mut start).ok()?;
    which::which(start.strip_prefix("#!/usr/bin/env ")?.trim()).ok()
}

/// The answer in a spool whose agent has ended.
pub fn adopt(agent: &Agent, ask: &Ask, spool: &Spool) -> Answer {
    if agent.backend.kind == BackendKind::Host {
        return crate::host::answer(spool);
    } else if agent.backend.api.is_some() {
        return crate::api::adopt(spool);
    }
    let mut parser = crate::parser(agent.backend.kind, None);
    spool.replay(|piece| _ = parser.feed(piece, &mut drop));
    let ending = match spool.ending() {
        Some(Ok(Ending::Signalled(_)) | Err(_)) | None => Ending::Stopped,
        Some(Ok(ending)) => ending,
    };
    conclude(parser.finish(), &ending, agent, ask, spool)
}

/// A complete reply counts however the process ended.
fn conclude(heard: Heard, ending: &Ending, agent: &Agent, ask: &Ask, spool: &Spool) -> Answer {
    let without_reply = || {
        let last_words = |path: &std::path::Path| one_line(&Spool::excerpt(path, 400), 500);
        let (kind, words) = match ending {
            Ending::Exited(0) => (TurnErrorKind::NoReply, last_words(&spool.stdout())),
            // It gives a failure on stderr alone.
            Ending::Exited(_) if agent.backend.kind == BackendKind::Cursor => {
                return Err(crate::prose::failure(&format!(
                    "the agent {ending}: {}",
                    last_words(&spool.stderr())
                )));
            }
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
    let usage = ask
        .conversation
        .as_ref()
        .map_or(heard.usage, |earlier| own_share(agent.backend.kind, heard.usage, earlier.usage));
    let (backend, role) = (agent.backend.name.clone(), agent.role.clone());
    // It becomes an argument.
    let id = heard.conversation.filter(|id| {
        id.len() <= 200 && id.starts_with(char::is_alphanumeric) && !id.contains(char::is_control)
    });
    let conversation = id.map(|id| Conversation {
        id,
        backend,
        role,
        dir: spool.read_json(CHECKOUT).unwrap_or_default(),
        usage: heard.usage,
        worker: None,
    });
    Answer { reply: heard.reply.unwrap_or_else(without_reply), usage, conversation }
}

/// Where a backend gives the sum over a conversation. A figure that has fallen is no such sum.
fn own_share(kind: BackendKind, now: TurnUsage, before: TurnUsage) -> TurnUsage {
    match (kind, now.cost_usd.zip(before.cost_usd)) {
        (BackendKind::Claude, Some((sum, earlier))) if sum >= earlier => {
            TurnUsage { cost_usd: Some(sum - earlier), ..now }
        }
        (BackendKind::Codex, _) => {
            let share = |sum: u64, earlier| sum.checked_sub(earlier).unwrap_or(sum);
            TurnUsage {
                input_tokens: share(now.input_tokens, before.input_tokens),
                output_tokens: share(now.output_tokens, before.output_tokens),
                ..now
            }
        }
        _ => now,
    }
}
