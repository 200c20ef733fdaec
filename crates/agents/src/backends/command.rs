//! Any program as an agent: one JSON object in, one out. See `docs/backends.md`.

use serde_json::{Value, json};
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::decode;
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_process::{Lines, OutputState};

use crate::call::{Call, Invocation, Parsed, Parser, REPLY_LIMIT, over_the_limit, text, usage_in};
use crate::driver::{Capabilities, Driver, OtherVendors};

pub struct Command;

impl Driver for Command {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_max_turns: true,
            takes_mcp_servers: true,
            other_vendors: OtherVendors::Never,
            ..Capabilities::DEFAULT
        }
    }
}

pub fn invocation(call: &Call) -> Invocation {
    let request = json!({
        "version": 1,
        "kind": call.ask.kind,
        "role": call.agent.role,
        "access": call.agent.access,
        "model": call.agent.model,
        "tools": call.agent.tools,
        "max_turns": call.agent.max_turns,
        "budget_usd": call.limits.budget_usd,
        "system": call.agent.system,
        "prompt": call.prompt(),
        "input": call.ask.input,
        "schema": call.ask.schema,
        "attachments": call.ask.attachments,
        "mcp_servers": call.agent.mcp_servers,
        "conversation": call.ask.conversation.as_ref().map(|earlier| &earlier.id),
    });
    Invocation { args: Vec::new(), stdin: format!("{request}\n"), env: Vec::new() }
}

/// Finds the answer among whatever else the program prints. It starts a line, may span several,
/// and need not end with a line break.
pub struct Output {
    lines: Lines,
    /// The lines so far of what may be a JSON object.
    object: Vec<u8>,
    too_long: bool,
    answer: Option<Value>,
}

impl Default for Output {
    fn default() -> Self {
        Self { lines: Lines::up_to(REPLY_LIMIT), object: Vec::new(), too_long: false, answer: None }
    }
}

impl Parser for Output {
    fn feed(&mut self, piece: &[u8], activity: &mut dyn FnMut(String)) -> OutputState {
        let Self { lines, object, too_long, answer } = self;
        lines.feed(piece, |line| {
            *too_long |= line.is_none_or(|line| object.len() + line.len() > REPLY_LIMIT);
            let is_words = |line: &&[u8]| !line.contains(&b'{') && !line.trim_ascii().is_empty();
            if object.is_empty()
                && answer.is_none()
                && let Some(words) = line.filter(is_words)
            {
                activity(String::from_utf8_lossy(&words[..words.len().min(400)]).into_owned());
            }
            match line.filter(|line| object.len() + line.len() <= REPLY_LIMIT) {
                Some(line) if answer.is_none() => *answer = take_line(object, line),
                _ => object.clear(),
            }
        });
        // An open line is not taken yet: more text on it would make it a line of the log.
        let is_answer = |line: &[u8]| {
            line.trim_ascii_end().ends_with(b"}") && take_line(&mut object.clone(), line).is_some()
        };
        if answer.is_some() || lines.partial().is_some_and(is_answer) {
            OutputState::Finished
        } else {
            OutputState::Continue
        }
    }

    fn finish(mut self: Box<Self>) -> Parsed {
        self.feed(b"\n", &mut drop);
        let Some(mut answer) = self.answer else {
            let reply = self.too_long.then(|| Err(over_the_limit()));
            return Parsed { reply, ..Parsed::default() };
        };
        let cost_usd = answer["usage"]["cost_usd"].as_f64();
        let usage = TurnUsage { cost_usd, ..usage_in(&answer["usage"]) };
        let reply = if answer["error"].is_null() {
            Ok(answer["reply"].take())
        } else {
            Err(failure(&answer["error"]))
        };
        let conversation = answer["conversation"].as_str().map(str::to_owned);
        Parsed { reply: Some(reply), usage, conversation }
    }
}

/// Adds a line to `object`, and gives the answer if that completes one.
fn take_line(object: &mut Vec<u8>, line: &[u8]) -> Option<Value> {
    let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes);
    let line = &decode(line).text.into_bytes();
    if line.starts_with(b"{") && !parse(object).is_err_and(|error| error.is_eof()) {
        object.clear();
    }
    if object.is_empty() && !line.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    object.extend_from_slice(line);
    object.push(b'\n');
    if !line.trim_ascii_end().ends_with(b"}") {
        return None;
    }
    let value = match parse(object) {
        Err(error) if error.is_eof() => return None,
        // What came before was noise that only began like an object.
        parsed => parsed.or_else(|_| parse(line)).ok(),
    };
    object.clear();
    value.filter(|value| value.get("reply").is_some() || !value["error"].is_null())
}

fn failure(error: &Value) -> TurnError {
    let kind = match text(&error["kind"]) {
        "rate_limit" => TurnErrorKind::RateLimit,
        "auth" => TurnErrorKind::Auth,
        "quota" => TurnErrorKind::Quota,
        "context_too_long" => TurnErrorKind::ContextTooLong,
        "overloaded" => TurnErrorKind::Overloaded,
        _ => TurnErrorKind::Other,
    };
    let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    TurnError { retry_after_s: error["retry_after_s"].as_f64(), ..TurnError::new(kind, message) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(stdout: &str, piece: usize) -> Option<Result<Value, TurnError>> {
        let mut output = Box::new(Output::default());
        stdout.as_bytes().chunks(piece).for_each(|piece| _ = output.feed(piece, &mut drop));
        output.finish().reply
    }

    #[test]
    fn the_answer_is_found_however_it_is_printed() {
        for stdout in [
            "{\"reply\":{\"a\":[{}]}}",
            "\u{feff}{\r\n  \"reply\": {\"a\": [{}]},\r\n  \"error\": null\r\n}\r\n",
            "{\n\"reply\": {\n\"a\": [\n{}\n]\n}\n}",
            "{\"error\":\"no\"} is a log\n{\"reply\":1} too\n{\"reply\":{\"a\":[{}]}}",
            "starting\n{\"log\":1}\n{ not json\n{\n{\"reply\":{\"a\":[{}]}}\nbye\n",
        ] {
            for piece in [1, 5, 1000] {
                assert_eq!(
                    reply(stdout, piece),
                    Some(Ok(json!({"a": [{}]}))),
                    "{stdout:?} by {piece}"
                );
            }
        }
    }

    #[test]
    fn a_reply_is_refused_just_over_the_limit() {
        let of_length = |length: usize| format!("{{\"reply\":\"{}\"}}\n", "x".repeat(length - 12));
        assert!(reply(&of_length(REPLY_LIMIT), 1 << 16).unwrap().is_ok());
        assert_eq!(reply(&of_length(REPLY_LIMIT + 1), 1 << 16), Some(Err(over_the_limit())));
    }
}
