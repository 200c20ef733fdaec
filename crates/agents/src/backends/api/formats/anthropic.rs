//! Anthropic's Messages.

use serde_json::{Map, Value, json};
use tribunal_core::backend::Tokens;

use super::{Ending, Format, Reader, Request, Response, ToolCall};
use super::{append, mark_for_the_cache, mark_the_newest};
use crate::call::{counts, text};

pub struct Anthropic;

impl Format for Anthropic {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("x-api-key", key.to_owned()), ("anthropic-version", "2023-06-01".to_owned())]
    }

    fn user_message(&self, text: &str, images: &[(String, String)]) -> Value {
        let images = images.iter().map(|(media_type, data)| {
            let source = json!({"type": "base64", "media_type": media_type, "data": data});
            json!({"type": "image", "source": source})
        });
        let content = Value::from_iter(images.chain([json!({"type": "text", "text": text})]));
        json!({"role": "user", "content": content})
    }

    fn result_messages(&self, results: &[(&str, &str)]) -> Vec<Value> {
        let block =
            |&(id, it): &_| json!({"type": "tool_result", "tool_use_id": id, "content": it});
        vec![json!({"role": "user", "content": Value::from_iter(results.iter().map(block))})]
    }

    fn body(&self, request: &Request) -> Value {
        // The format demands a figure, and a model with more context allows a longer answer.
        let usual = (request.context_tokens / 8).clamp(4096, 64_000) as u32;
        let mut system = self.user_message(request.system, &[]);
        mark_for_the_cache(&mut system);
        let mut messages = request.messages.to_vec();
        if request.can_go_on() {
            mark_the_newest(&mut messages);
        }
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
        });
        json!({
            "model": request.model, "stream": true,
            "max_tokens": request.api.max_output_tokens.unwrap_or(usual),
            "tools": Value::from_iter(tools), "system": system["content"], "messages": messages,
        })
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Stream>::default()
    }
}

#[derive(Default)]
struct Stream {
    blocks: Vec<Map<String, Value>>,
    usage: Map<String, Value>,
    stop_reason: Option<String>,
}

impl Reader for Stream {
    fn on_event(&mut self, event: &Value) -> Result<String, Value> {
        let (delta, usages) = (&event["delta"], [&event["message"]["usage"], &event["usage"]]);
        let usage = usages.into_iter().filter_map(Value::as_object).flatten();
        self.usage
            .extend(usage.filter(|(_, it)| it.is_u64()).map(|(k, it)| (k.clone(), it.clone())));
        match (text(&event["type"]), self.blocks.last_mut()) {
            ("error", _) => return Err(event.clone()),
            ("content_block_start", _) => {
                self.blocks.extend(event["content_block"].as_object().cloned())
            }
            ("content_block_delta", Some(block)) => {
                let fields = ["text", "thinking", "signature", "partial_json"];
                for field in fields.into_iter().filter(|it| delta[it].is_string()) {
                    append(block.entry(field).or_insert(Value::Null), &delta[field]);
                }
            }
            ("message_delta", _) => {
                self.stop_reason = delta["stop_reason"].as_str().map(Into::into)
            }
            _ => {}
        }
        Ok([&delta["text"], &delta["thinking"]].map(text).concat())
    }

    fn finish(self: Box<Self>) -> Response {
        let (mut response, mut content) = (Response::default(), Vec::new());
        for mut block in self.blocks {
            let streamed = block.remove("partial_json");
            let mut block = Value::Object(block);
            if block["type"] == "tool_use" {
                let arguments = streamed.unwrap_or(json!(block["input"].to_string()));
                let call = ToolCall::new(&block["id"], &block["name"], text(&arguments));
                // The server refuses broken arguments, even its model's own.
                block["input"] = call.arguments.as_object().cloned().unwrap_or_default().into();
                response.calls.push(call);
            }
            response.text += text(&block["text"]);
            // So it does an empty text.
            if block["type"] != "text" || !text(&block["text"]).trim().is_empty() {
                content.push(block);
            }
        }
        response.messages.extend(
            (!content.is_empty()).then(|| json!({"role": "assistant", "content": content})),
        );
        response.tokens = Some(tokens(&self.usage.into())).filter(|it| it.all_input() > 0);
        response.ending = self.stop_reason.map(|reason| match &*reason {
            "max_tokens" | "model_context_window_exceeded" => Ending::OutOfTokens,
            "refusal" | "schema_enforcement_failed" => Ending::Refused(reason),
            _ => Ending::Done,
        });
        response
    }
}

pub fn tokens(usage: &Value) -> Tokens {
    let [input, cache_read, cache_write, output] = counts(
        usage,
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"],
    );
    Tokens { input, cache_read, cache_write, output }
}
