//! Runs one call of any backend, or reads one that a dead process left on disk.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Agent, Ask, Conversation, TurnError, TurnErrorKind};
use tribunal_process::{ExitReason, Job, Spool};

use crate::call::{Answer, Call, Parsed};
use crate::driver::Driver;
use crate::probe::locate;
use crate::{own_files, restrictions};

const CHECKOUT: &str = "checkout.json";

pub async fn run_program(driver: &(impl Driver + ?Sized), call: &Call<'_>) -> Result<Answer> {
    let Call { agent, ask, spool, .. } = *call;
    let backend = &agent.backend;
    let program = match locate(backend) {
        Ok(program) => program,
        Err(error) => {
            let exit_reason = ExitReason::CannotStart(error.message);
            return Ok(conclude(driver, Parsed::default(), &exit_reason, agent, ask, spool));
        }
    };
    let invocation = driver.invocation(call)?;
    let args = backend.command.iter().skip(1).chain(&invocation.args).map(Into::into);
    let programs = Vec::from_iter(interpreter_of(&program).into_iter().chain([program]));
    let mut confinement = own_files::confinement(call, driver.needs(call), &programs)?;
    let command = programs.into_iter().map(PathBuf::into_os_string).chain(args);
    let mut job = Job::new(command, call.dir, spool, call.liveness_lock, call.limits.timeout);
    restrictions::apply(&mut job, call, &mut confinement)?;
    job.envs(invocation.env);
    spool.write_json(CHECKOUT, &call.dir.to_string_lossy())?;

    let mut parser = driver.parser(call.limits.budget_usd);
    let mut listen = |piece: &[u8]| parser.feed(piece, &mut |text| (call.activity)(text));
    let (exit_reason, fault) = driver.run_job(call, job, &invocation.stdin, &mut listen).await?;
    if spool.exit_reason().is_none() && fault.is_none() {
        // The supervisor was killed, and may have stored more than it passed on.
        return Ok(adopt_output(driver, agent, ask, spool));
    }
    let mut parsed = parser.finish();
    parsed.reply = parsed.reply.or(fault.map(Err));
    let mut answer = conclude(driver, parsed, &exit_reason, agent, ask, spool);
    if let Err(error) = &mut answer.reply {
        let refusals = confinement.refusals(&Spool::excerpt(&spool.stderr(), 20_000));
        refusals.iter().for_each(|refusal| error.message += &format!(" [{refusal}]"));
    }
    Ok(answer)
}

/// The one that a script would look up on the PATH. A project's own version must not run the agent.
fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let mut start = String::new();
    BufReader::new(File::open(program).ok()?.take(100)).read_line(&mut start).ok()?;
    which::which(start.strip_prefix("#!/usr/bin/env ")?.trim()).ok()
}

pub fn adopt_output(
    driver: &(impl Driver + ?Sized),
    agent: &Agent,
    ask: &Ask,
    spool: &Spool,
) -> Answer {
    let mut parser = driver.parser(None);
    spool.replay(|piece| _ = parser.feed(piece, &mut drop));
    let exit_reason = match spool.exit_reason() {
        Some(Ok(ExitReason::Signalled(_)) | Err(_)) | None => ExitReason::Stopped,
        Some(Ok(exit_reason)) => exit_reason,
    };
    conclude(driver, parser.finish(), &exit_reason, agent, ask, spool)
}

/// A complete reply counts however the process ended.
fn conclude(
    driver: &(impl Driver + ?Sized),
    parsed: Parsed,
    exit_reason: &ExitReason,
    agent: &Agent,
    ask: &Ask,
    spool: &Spool,
) -> Answer {
    let without_reply = || {
        let last_words = |path: &std::path::Path| one_line(&Spool::excerpt(path, 400), 500);
        let (kind, words) = match exit_reason {
            ExitReason::Exited(0) => (TurnErrorKind::NoReply, last_words(&spool.stdout())),
            ExitReason::Exited(_) if driver.capabilities().fails_on_stderr => {
                let message = format!("the agent {exit_reason}: {}", last_words(&spool.stderr()));
                return Err(crate::prose::failure(&message));
            }
            ExitReason::Exited(_) | ExitReason::Signalled(_) => {
                (TurnErrorKind::Other, last_words(&spool.stderr()))
            }
            ExitReason::TimedOut(_) | ExitReason::WentSilent(_) => {
                (TurnErrorKind::TimedOut, String::new())
            }
            ExitReason::Stopped => (TurnErrorKind::Interrupted, String::new()),
            ExitReason::CannotStart(_) => (TurnErrorKind::CannotStart, String::new()),
        };
        let what = if kind == TurnErrorKind::NoReply {
            "printed no reply".to_owned()
        } else {
            exit_reason.to_string()
        };
        let words = if words.is_empty() { words } else { format!(": {words}") };
        Err(TurnError::new(kind, format!("the agent {what}{words}")))
    };
    let earlier = ask.conversation.as_ref();
    let usage = earlier.map_or(parsed.usage, |it| driver.usage_since(it.usage, parsed.usage));
    let (backend, role) = (agent.backend.name.clone(), agent.role.clone());
    // It becomes an argument.
    let id = parsed.conversation.filter(|id| {
        id.len() <= 200 && id.starts_with(char::is_alphanumeric) && !id.contains(char::is_control)
    });
    let conversation = id.map(|id| Conversation {
        id,
        backend,
        role,
        dir: spool.read_json(CHECKOUT).unwrap_or_default(),
        usage: parsed.usage,
        worker: None,
    });
    Answer { reply: parsed.reply.unwrap_or_else(without_reply), usage, conversation }
}
