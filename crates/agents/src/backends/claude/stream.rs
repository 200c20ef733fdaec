//! Reading Claude Code's `stream-json`.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_process::OutputState;

use crate::backends::api::formats::anthropic::tokens;
use crate::call::{LONGEST_OWN_WAIT_S, Parsed, text, tool_in_words};
use crate::json_lines::Events;
use crate::{models, prose};

#[derive(Default)]
pub struct Stream {
    parsed: Parsed,
    /// From the last assistant message: Claude's name for an API error.
    error_name: String,
    /// From the last model call, whose usage each of its content blocks repeats.
    message_id: String,
    refused_logins: u32,
    resets_at: Option<f64>,
}

impl Events for Stream {
    fn on_event(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                self.parsed.conversation = event["session_id"].as_str().map(str::to_owned)
            }
            ("assistant", _) => self.assistant(event, activity),
            ("system", "api_retry") => return self.retry(event, activity),
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                self.resets_at =
                    limit["resetsAt"].as_f64().filter(|_| limit["status"] == "rejected");
            }
            ("result", _) => {
                // After a stop at the budget, the result leaves out the last call.
                let (counted, early) =
                    (TurnUsage::from(tokens(&event["usage"])), self.parsed.usage);
                let usage = TurnUsage {
                    input_tokens: counted.input_tokens.max(early.input_tokens),
                    cost_usd: event["total_cost_usd"].as_f64(),
                    estimated_usd: early.estimated_usd,
                    ..counted
                };
                (self.parsed.reply, self.parsed.usage) = (Some(self.result(event)), usage);
                return OutputState::Finished;
            }
            _ => {}
        }
        OutputState::Continue
    }

    fn finish(self) -> Parsed {
        self.parsed
    }
}

impl Stream {
    fn assistant(&mut self, event: &Value, activity: &mut dyn FnMut(String)) {
        let message = &event["message"];
        self.error_name = text(&event["error"]).to_owned();
        self.refused_logins = 0;
        // Early counts, which stand only if no result comes.
        if self.message_id != text(&message["id"]) {
            self.message_id = text(&message["id"]).to_owned();
            let (sum, call) = (&mut self.parsed.usage, tokens(&message["usage"]));
            sum.input_tokens = sum.input_tokens.saturating_add(call.all_input());
            sum.output_tokens = sum.output_tokens.saturating_add(call.output);
            sum.estimated_usd += models::estimate(Some("anthropic"), text(&message["model"]), call);
        }
        let blocks = message["content"].as_array().into_iter().flatten();
        let calls = blocks.filter(|block| block["type"] == "tool_use");
        for call in calls.filter(|call| call["name"] != "StructuredOutput") {
            let keys = ["command", "file_path", "pattern"];
            activity(tool_in_words(text(&call["name"]), &call["input"], keys));
        }
    }

    fn retry(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        let (name, status) = (text(&event["error"]), event["error_status"].as_u64());
        let (kind, wait) =
            (classify(name, status), event["retry_delay_ms"].as_f64().unwrap_or(0.0) / 1000.0);
        activity(format!("retrying in {wait:.0}s: {name}"));
        // One refusal can be a token that is about to be refreshed; Claude would try ten times.
        self.refused_logins += u32::from(kind == TurnErrorKind::Auth);
        if self.refused_logins < 2 && wait <= LONGEST_OWN_WAIT_S {
            return OutputState::Continue;
        }
        let message = status.map_or(name.to_owned(), |status| format!("{name} (HTTP {status})"));
        self.parsed.reply =
            Some(Err(TurnError { retry_after_s: Some(wait), ..TurnError::new(kind, message) }));
        OutputState::Abort
    }

    /// Neither `subtype` nor the exit code tells success from failure; `is_error` does.
    fn result(&self, event: &Value) -> Result<Value, TurnError> {
        if event["is_error"] == false {
            return match &event["structured_output"] {
                Value::Null => Err(TurnError::new(
                    TurnErrorKind::NoReply,
                    "the StructuredOutput tool was not called",
                )),
                reply => Ok(reply.clone()),
            };
        }
        let reason = text(&event["terminal_reason"]);
        let kind = match reason {
            "api_error" => classify(&self.error_name, event["api_error_status"].as_u64()),
            "budget_exhausted" => TurnErrorKind::Budget,
            "max_turns" => TurnErrorKind::TimedOut,
            "prompt_too_long" => TurnErrorKind::ContextTooLong,
            "structured_output_retry_exhausted" => TurnErrorKind::NoReply,
            _ if self.error_name.is_empty() => TurnErrorKind::Other,
            _ => classify(&self.error_name, None),
        };
        let message = event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or(reason);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let retry_after_s = self.resets_at.map(|at| at - now);
        // A spend limit comes as a bad request or a rate limit. A subscription's has a time to wait for.
        let is_spent = retry_after_s.is_none() && prose::kind_of(message) == TurnErrorKind::Quota;
        let kind = if is_spent { TurnErrorKind::Quota } else { kind };
        Err(TurnError { retry_after_s, ..TurnError::new(kind, message) })
    }
}

fn classify(name: &str, status: Option<u64>) -> TurnErrorKind {
    match (name, status) {
        ("billing_error", _) | (_, Some(402)) => TurnErrorKind::Quota,
        ("authentication_failed", _) | (_, Some(401 | 403)) => TurnErrorKind::Auth,
        ("rate_limit", _) | (_, Some(429)) => TurnErrorKind::RateLimit,
        ("invalid_request", _) | (_, Some(400..=499)) => TurnErrorKind::Other,
        _ => TurnErrorKind::Overloaded,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::json_lines::parse;

    fn failure(events: &[Value]) -> (OutputState, TurnError) {
        let (state, parsed) = parse::<Stream>(events);
        (state, parsed.reply.unwrap().unwrap_err())
    }

    #[test]
    fn a_result_marked_success_can_still_be_an_error() {
        for (reason, status, kind) in [
            ("api_error", json!(429), TurnErrorKind::RateLimit),
            ("api_error", json!(529), TurnErrorKind::Overloaded),
            ("api_error", json!(null), TurnErrorKind::Overloaded),
            ("api_error", json!(404), TurnErrorKind::Other),
            ("prompt_too_long", json!(400), TurnErrorKind::ContextTooLong),
            ("aborted_tools", json!(null), TurnErrorKind::Other),
        ] {
            let result = json!({"type": "result", "subtype": "success", "is_error": true,
                "terminal_reason": reason, "api_error_status": status, "structured_output": {}});
            assert_eq!(failure(&[result]).1.kind, kind, "{reason} {status}");
        }
    }

    #[test]
    fn a_subscriptions_limit_carries_its_reset_time() {
        let in_an_hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3600;
        let (_, error) = failure(&[
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": in_an_hour}}),
            json!({"type": "assistant", "error": "rate_limit"}),
            json!({"type": "result", "is_error": true, "terminal_reason": "api_error"}),
        ]);
        assert_eq!(error.kind, TurnErrorKind::RateLimit);
        assert!((3000.0..=3600.0).contains(&error.retry_after_s.unwrap()));
    }

    #[test]
    fn short_waits_are_left_to_claude_and_long_ones_are_not() {
        let retry = |ms| json!({"type": "system", "subtype": "api_retry", "error": "rate_limit", "retry_delay_ms": ms});
        assert_eq!(parse::<Stream>(&[retry(500), retry(900)]).0, OutputState::Continue);
        let (state, error) = failure(&[retry(90_000)]);
        assert_eq!((state, error.retry_after_s), (OutputState::Abort, Some(90.0)));
    }
}
