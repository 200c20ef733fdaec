//! Any agent of the Agent Client Protocol, one process for each turn.
//!
//! `client` speaks for Tribunal. What the turn has come to is read here, from the agent's output
//! alone, so that a spool which a dead process left gives the same answer.

mod client;
mod permission;
mod presets;

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::turn::{McpServer, TurnError, TurnErrorKind};
use tribunal_process::{ExitReason, Job, Lines, OutputState};

use crate::call::{Call, Invocation, Parsed, Parser, REPLY_LIMIT, counts, over_the_limit, text};
use crate::driver::{Capabilities, Driver, Listener, OtherVendors};
use crate::json_lines::{Events, JsonLines};
use crate::prose;

const AUTH_REQUIRED: i64 = -32000;

pub struct Acp;

#[async_trait]
impl Driver for Acp {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            programs: presets::PROGRAMS,
            config_keys: &["command", "preset"],
            takes_mcp_servers: true,
            limits_each_model: true,
            other_vendors: OtherVendors::OnRequest,
            ..Capabilities::DEFAULT
        }
    }

    fn knows_server(&self, _: &McpServer) -> bool {
        false
    }

    fn needs(&self, call: &Call) -> crate::own_files::Needs {
        presets::needs(call.agent.backend.preset)
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        presets::invocation(call)
    }

    fn parser(&self, budget_usd: Option<f64>) -> Box<dyn Parser> {
        Box::new(JsonLines::of(Stream { budget_usd, ..Stream::default() }))
    }

    async fn run_job(
        &self,
        call: &Call<'_>,
        mut job: Job,
        _: &str,
        listen: Listener<'_>,
    ) -> Result<(ExitReason, Option<TurnError>)> {
        let (to_agent, (to_client, from_agent)) =
            (job.converse(), tokio::sync::mpsc::unbounded_channel());
        let (is_answered, halt, mut lines) =
            (AtomicBool::new(false), call.stop.child(), Lines::up_to(REPLY_LIMIT));
        let agent = job.run(&halt, |piece| {
            let state = listen(piece);
            is_answered.fetch_or(state != OutputState::Continue, Ordering::Relaxed);
            // Other lines are noise from wrappers.
            lines.feed(piece, |line| {
                line.filter(|line| line.trim_ascii_start().starts_with(b"{"))
                    .into_iter()
                    .for_each(|line| _ = to_client.send(String::from_utf8_lossy(line).into_owned()))
            });
            state
        });
        let mut fault = None;
        let client = async {
            let error = tokio::select! {
                error = presets::until_stuck(call) => error,
                ended = client::converse(call, to_agent, from_agent, &is_answered) => {
                    let why = ended.err().map_or("its answer has no stopReason".to_owned(), |error| error.to_string());
                    TurnError::new(TurnErrorKind::Other, format!("the agent does not keep to the protocol: {why}"))
                }
            };
            if !is_answered.load(Ordering::Relaxed) && !halt.is_requested() {
                fault = Some(error);
                halt.request();
            }
            std::future::pending().await
        };
        let exit_reason =
            tokio::select! { exit_reason = agent => exit_reason?, never = client => never };
        Ok((exit_reason, fault))
    }
}

#[derive(Default)]
pub struct Stream {
    parsed: Parsed,
    /// Since the last tool call.
    last_message: String,
    was_reminded: bool,
    budget_usd: Option<f64>,
}

impl Events for Stream {
    fn on_event(&mut self, message: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        if message["method"] == "session/update" {
            return self.update(&message["params"]["update"], activity);
        } else if message["error"].is_object() && message["jsonrpc"].is_string() {
            self.parsed.reply = Some(Err(failure(&message["error"])));
            return OutputState::Abort;
        }
        let Some(stop_reason) = message["result"]["stopReason"].as_str() else {
            return OutputState::Continue;
        };
        let names = ["inputTokens", "cachedReadTokens", "outputTokens"];
        let [input, cached, output] = counts(&message["result"]["usage"], names);
        let sum = &mut self.parsed.usage;
        sum.input_tokens = sum.input_tokens.saturating_add(input);
        sum.cached_tokens = sum.cached_tokens.saturating_add(cached);
        sum.output_tokens = sum.output_tokens.saturating_add(output);
        let stopped =
            |kind, why: &str| Err(TurnError::new(kind, format!("the agent stopped: {why}")));
        let reply = match stop_reason {
            "end_turn" => prose::reply(&std::mem::take(&mut self.last_message)),
            "max_tokens" => stopped(TurnErrorKind::ContextTooLong, "it ran out of tokens"),
            "max_turn_requests" => {
                stopped(TurnErrorKind::TimedOut, "it reached its own limit of model calls")
            }
            other => stopped(TurnErrorKind::Other, other),
        };
        // A reminder within the session is cheaper than a new one.
        if stop_reason == "end_turn"
            && reply.is_err()
            && !std::mem::replace(&mut self.was_reminded, true)
        {
            return OutputState::Continue;
        }
        self.parsed.reply = Some(reply);
        // Some agents take seconds to go by themselves.
        OutputState::Abort
    }

    fn finish(self) -> Parsed {
        self.parsed
    }
}

impl Stream {
    fn update(&mut self, update: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        let spending = self.parsed.usage.cost_usd.zip(self.budget_usd);
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.last_message += text(&update["content"]["text"]),
            // Not as soon as the cost is known, since a paid reply may be next.
            "tool_call" if spending.is_some_and(|(spent, most)| spent >= most) => {
                self.parsed.reply = Some(Err(crate::call::out_of_budget()));
                return OutputState::Abort;
            }
            "tool_call" => {
                self.last_message.clear();
                activity(text(&update["title"]).to_owned());
            }
            "tool_call_update"
                if update["status"] == "in_progress" && update["title"].is_string() =>
            {
                activity(text(&update["title"]).to_owned())
            }
            // The session's sum. An agent that knows no price says 0.
            "usage_update" if update["cost"]["currency"] == "USD" => {
                self.parsed.usage.cost_usd =
                    update["cost"]["amount"].as_f64().filter(|cost| *cost > 0.0)
            }
            _ => {}
        }
        if self.last_message.len() <= REPLY_LIMIT {
            return OutputState::Continue;
        }
        self.parsed.reply = Some(Err(over_the_limit()));
        OutputState::Abort
    }
}

fn failure(error: &Value) -> TurnError {
    let details =
        if error["data"].is_null() { String::new() } else { format!(" {}", error["data"]) };
    let message = format!("{}{details}", text(&error["message"]));
    match error["code"].as_i64().unwrap_or(0) {
        AUTH_REQUIRED => TurnError::new(TurnErrorKind::Auth, message),
        // Gemini CLI passes its API's status on.
        status @ 400..=599 => {
            TurnError::new(prose::kind_of_status(status as u64, &message), message)
        }
        _ => prose::failure(&message),
    }
}
