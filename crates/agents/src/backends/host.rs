//! The backend that starts nothing: an editor's own subagent takes the turn, and hands in its reply.
//!
//! An offer and its result are files in the turn's spool, so they outlast every process. Whoever
//! creates the result first decides: the host, the deadline or a stop.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::backend::Backend;
use tribunal_core::time::Timestamp;
use tribunal_core::turn::{Access, Agent, Ask, TurnError, TurnErrorKind};
use tribunal_core::{Context, Result};
use tribunal_process::secrets::{Secrets, random_token};
use tribunal_process::{Spool, Stop};

use crate::call::{Answer, Call};
use crate::driver::{Capabilities, Driver};

const OFFER: &str = "offer.json";
const RESULT: &str = "hosted.json";
const BRIEF: &str = "brief.md";

pub type HostedResult = Result<Value, TurnError>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offer {
    pub secret: String,
    pub deadline: Timestamp,
    pub worktree: String,
    /// The file that holds all that the subagent is told.
    pub brief: String,
}

pub(super) struct Host;

#[async_trait]
impl Driver for Host {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_max_turns: true,
            takes_mcp_servers: true,
            is_run_by_editor: true,
            ..Capabilities::DEFAULT
        }
    }

    fn is_installed(&self, _: &Backend) -> Result<()> {
        Ok(())
    }

    async fn payer(&self, _: &Backend) -> Option<String> {
        Some("your editor's own account".to_owned())
    }

    async fn run(&self, call: &Call<'_>) -> Result<Answer> {
        make_offer(call)?;
        await_result(call.spool, call.stop).await.map(|()| answer(call.spool))
    }

    fn adopt(&self, _: &Agent, _: &Ask, spool: &Spool) -> Answer {
        answer(spool)
    }
}

fn make_offer(call: &Call) -> Result<()> {
    let dir = call.dir.display();
    let place = match call.agent.access {
        Access::Write => format!(
            "Your checkout is `{dir}`. Give paths below it, and start each command with a `cd` there: edits anywhere else are not delivered."
        ),
        Access::Read => format!(
            "Your checkout is `{dir}`. Read only there, since your own folder holds other code. Change nothing."
        ),
        Access::None => "Use no further tool: all that you need is here.".to_owned(),
    };
    let images: String = call
        .images()
        .map(|(path, _)| format!("\n\nLook at the attached image `{path}`."))
        .collect();
    let brief = format!(
        "{}\n\n{place}\n\n{}{images}\n\nEnd with one JSON object that fits this schema, and nothing else:\n{}\n",
        call.agent.system, call.ask.prompt, call.ask.schema
    );
    let offer = Offer {
        secret: random_token()?,
        deadline: Timestamp::now().plus(call.limits.timeout.duration()),
        worktree: dir.to_string(),
        brief: call.spool.write(BRIEF, brief)?.display().to_string(),
    };
    call.spool.write_json(OFFER, &offer).map(drop)
}

/// Nothing before it is made.
pub fn offer(spool: &Spool) -> Option<Offer> {
    spool.read_json(OFFER)
}

pub fn result(spool: &Spool) -> Option<HostedResult> {
    spool.read_json(RESULT)
}

/// Gives the result that stands, which is an earlier one if there is one.
pub fn end(spool: &Spool, result: HostedResult) -> Result<HostedResult> {
    let mut text = serde_json::json!(result);
    Secrets::of_this_process().redact_json(&mut text);
    let mut draft = tempfile::NamedTempFile::new_in(spool.path("")).could_not("record a turn")?;
    draft.write_all(text.to_string().as_bytes()).could_not("record a turn")?;
    let _ = draft.persist_noclobber(spool.path(RESULT));
    self::result(spool).ok_or("its file cannot be read").could_not("record a turn")
}

pub fn interrupted() -> TurnError {
    TurnError::new(TurnErrorKind::Interrupted, "the turn was called off")
}

pub fn expired() -> TurnError {
    TurnError::new(TurnErrorKind::TimedOut, "the host left the turn unanswered until its deadline")
}

pub async fn await_result(spool: &Spool, stop: &Stop) -> Result<()> {
    let Some(offer) = offer(spool) else { return Ok(()) };
    while !spool.path(RESULT).exists() {
        if Timestamp::now() >= offer.deadline {
            end(spool, Err(expired())).map(drop)?;
        } else if tokio::time::timeout(Duration::from_millis(40), stop.requested()).await.is_ok() {
            end(spool, Err(interrupted())).map(drop)?;
        }
    }
    Ok(())
}

fn answer(spool: &Spool) -> Answer {
    Answer::of(result(spool).unwrap_or(Err(interrupted())))
}
