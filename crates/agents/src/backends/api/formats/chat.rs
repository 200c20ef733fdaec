//! Chat completions, with what OpenRouter, DeepSeek and Gemini add to them.

use serde_json::{Value, json};

use super::{Ending, Format, Reader, Request, Response, ToolCall};
use super::{append, data_url, mark_for_the_cache, mark_the_newest, openai_tokens};
use crate::call::text;

pub struct Chat;

impl Format for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn user_message(&self, text: &str, images: &[(String, String)]) -> Value {
        let image = |it| json!({"type": "image_url", "image_url": {"url": data_url(it)}});
        let parts = images.iter().map(image).chain([json!({"type": "text", "text": text})]);
        // Some small servers take no list.
        let content = if images.is_empty() { json!(text) } else { parts.collect() };
        json!({"role": "user", "content": content})
    }

    fn result_messages(&self, results: &[(&str, &str)]) -> Vec<Value> {
        let message = |&(id, it): &_| json!({"role": "tool", "tool_call_id": id, "content": it});
        results.iter().map(message).collect()
    }

    fn body(&self, request: &Request) -> Value {
        let system = json!({"role": "system", "content": request.system});
        let mut messages = [&[system], request.messages].concat();
        let mut body = json!({
            "model": request.model, "stream": true, "stream_options": {"include_usage": true},
        });
        if request.is_for("openrouter") {
            // Claude caches only up to a mark there, and a session stays with one provider's cache.
            body["session_id"] = json!(request.cache_key);
            let own = messages.iter_mut().filter(|it| it["role"] != "assistant");
            for content in own.map(|it| &mut it["content"]).filter(|it| it.is_string()) {
                *content = json!([{"type": "text", "text": content}]);
            }
            mark_for_the_cache(&mut messages[0]);
            if request.can_go_on() {
                mark_the_newest(&mut messages);
            }
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({"type": "function", "function":
                    {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
            });
            body["tools"] = tools.collect();
        }
        if let Some(most) = request.api.max_output_tokens {
            let name =
                if request.is_for("openai") { "max_completion_tokens" } else { "max_tokens" };
            body[name] = json!(most);
        }
        if let Some(schema) = &request.schema {
            body["response_format"] = json!({"type": "json_schema",
                "json_schema": {"name": "reply", "strict": true, "schema": schema}});
        }
        body["messages"] = messages.into();
        body
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Stream>::default()
    }
}

#[derive(Default)]
struct Stream {
    response: Response,
    /// DeepSeek wants it back even when it is empty.
    reasoning_content: Option<String>,
    reasoning_details: Vec<Value>,
    calls: Vec<Value>,
}

impl Reader for Stream {
    fn on_event(&mut self, event: &Value) -> Result<String, Value> {
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        let (delta, response) = (&choice["delta"], &mut self.response);
        if !event["error"].is_null() {
            return Err(event.clone());
        } else if let Some(tokens) = openai_tokens(usage, ["prompt_tokens", "completion_tokens"]) {
            // With a key of the user's own at the model's vendor, OpenRouter's cost is only its fee.
            let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
            let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
            response.cost_usd = usage["cost"].as_f64().map(|cost| cost + upstream);
            response.tokens = Some(tokens);
        }
        match text(&choice["finish_reason"]) {
            "" if event == "[DONE]" => _ = response.ending.get_or_insert(Ending::Done),
            "" => {}
            "length" => response.ending = Some(Ending::OutOfTokens),
            "error" => response.ending = Some(Ending::Failed),
            reason @ "content_filter" => response.ending = Some(Ending::Refused(reason.into())),
            _ => response.ending = Some(Ending::Done),
        }
        response.text += text(&delta["content"]);
        if let Some(piece) = delta.get("reasoning_content") {
            self.reasoning_content.get_or_insert_default().push_str(text(piece));
        }
        objects(&delta["reasoning_details"]).for_each(|piece| self.add_reasoning(piece));
        objects(&delta["tool_calls"]).for_each(|piece| self.add_to_a_call(piece));
        Ok(["reasoning", "reasoning_content", "content"].map(|it| text(&delta[it])).concat())
    }

    fn finish(self: Box<Self>) -> Response {
        let Self { mut response, reasoning_content, reasoning_details, mut calls } = *self;
        // Servers refuse a message with nothing in it.
        let is_empty = response.text.trim().is_empty() && calls.is_empty();
        let mut message =
            json!({"role": "assistant", "content": if is_empty { "…" } else { &response.text }});
        for call in &mut calls {
            let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
            let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
            let read = ToolCall::new(&call["id"], name, &arguments);
            // So they do broken arguments, even their model's own.
            let is_whole = read.arguments.is_object() && !arguments.trim().is_empty();
            call["function"]["arguments"] = json!(if is_whole { &arguments } else { "{}" });
            call.as_object_mut().map(|call| call.remove("index"));
            response.calls.push(read);
        }
        for (name, list) in [("tool_calls", calls), ("reasoning_details", reasoning_details)] {
            if !list.is_empty() {
                message[name] = list.into();
            }
        }
        if let Some(reasoning) = reasoning_content {
            message["reasoning_content"] = json!(reasoning);
        }
        Response { messages: vec![message], ..response }
    }
}

impl Stream {
    /// A text comes in pieces, with its signature last.
    fn add_reasoning(&mut self, piece: &Value) {
        let goes_on = |last: &&mut Value| {
            (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
                && piece["type"] != "reasoning.encrypted"
        };
        match self.reasoning_details.last_mut().filter(goes_on) {
            Some(last) => merge(last, piece, &["text", "summary"]),
            None => self.reasoning_details.push(piece.clone()),
        }
    }

    /// Gemini gives every call the same index, and so a new id starts a new call too.
    fn add_to_a_call(&mut self, piece: &Value) {
        let is_its = |call: &Value| {
            call["index"] == piece["index"]
                && (text(&piece["id"]).is_empty() || call["id"] == piece["id"])
        };
        let at = self.calls.iter().rposition(is_its).unwrap_or_else(|| {
            let id = format!("call_{}", self.calls.len());
            self.calls.push(json!({"id": id, "type": "function", "function": {"arguments": ""}}));
            self.calls.len() - 1
        });
        merge(&mut self.calls[at], piece, &["arguments"]);
    }
}

fn objects(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().filter(|it| it.is_object())
}

/// The `streamed` fields grow. Any other is kept as it came, since some are signatures.
fn merge(whole: &mut Value, piece: &Value, streamed: &[&str]) {
    for (name, value) in piece.as_object().into_iter().flatten() {
        if streamed.contains(&&**name) {
            append(&mut whole[name], value);
        } else if whole[name].is_object() {
            merge(&mut whole[name], value, streamed);
        } else if !value.is_null() && value != "" {
            whole[name] = value.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_and_thoughts_are_put_together_and_keep_what_a_server_adds() {
        let signed = json!({"google": {"thought_signature": "s"}});
        let mut reader = Chat.reader();
        for delta in [
            json!({"reasoning_content": null, "reasoning_details": [{"type": "reasoning.text", "text": "a"}]}),
            json!({"reasoning_details": [{"type": "reasoning.text", "text": "b", "signature": "s"}]}),
            json!({"tool_calls": [{"index": 0, "id": "1", "extra_content": signed, "function": {"name": "read", "arguments": "{\"a\""}}]}),
            json!({"tool_calls": [{"index": 0, "id": "", "function": {"name": "", "arguments": ":1}"}}]}),
            json!({"tool_calls": [{"index": 0, "id": "2", "function": {"name": "list"}}]}),
        ] {
            reader.on_event(&json!({"choices": [{"delta": delta}]})).unwrap();
        }
        let expected = json!({"role": "assistant", "content": "", "reasoning_content": "",
        "reasoning_details": [{"type": "reasoning.text", "text": "ab", "signature": "s"}],
        "tool_calls": [
            {"id": "1", "type": "function", "extra_content": signed, "function": {"name": "read", "arguments": "{\"a\":1}"}},
            {"id": "2", "type": "function", "function": {"name": "list", "arguments": "{}"}},
        ]});
        assert_eq!(reader.finish().messages, [expected]);
    }
}
