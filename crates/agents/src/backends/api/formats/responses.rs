//! OpenAI's Responses, with nothing stored at the server.

use serde_json::{Value, json};

use super::{Ending, Format, Reader, Request, Response, ToolCall, data_url, openai_tokens};
use crate::call::text;

pub struct Responses;

impl Format for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn user_message(&self, text: &str, images: &[(String, String)]) -> Value {
        let image =
            |it| json!({"type": "input_image", "detail": "auto", "image_url": data_url(it)});
        let parts = images.iter().map(image).chain([json!({"type": "input_text", "text": text})]);
        json!({"role": "user", "content": Value::from_iter(parts)})
    }

    fn result_messages(&self, results: &[(&str, &str)]) -> Vec<Value> {
        let item =
            |&(id, it): &_| json!({"type": "function_call_output", "call_id": id, "output": it});
        results.iter().map(item).collect()
    }

    fn body(&self, request: &Request) -> Value {
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description,
                "parameters": tool.schema, "strict": false})
        });
        let mut body = json!({
            "model": request.model, "stream": true, "store": false,
            "prompt_cache_key": request.cache_key,
            "tools": Value::from_iter(tools), "instructions": request.system, "input": request.messages,
        });
        if let Some(most) = request.api.max_output_tokens {
            body["max_output_tokens"] = json!(most);
        }
        if let Some(schema) = &request.schema {
            body["text"]["format"] =
                json!({"type": "json_schema", "name": "reply", "strict": true, "schema": schema});
        }
        body
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Stream>::default()
    }
}

#[derive(Default)]
struct Stream(Response);

impl Reader for Stream {
    fn on_event(&mut self, event: &Value) -> Result<String, Value> {
        let (response, item, whole) = (&mut self.0, &event["item"], &event["response"]);
        match text(&event["type"]) {
            "error" => return Err(event.clone()),
            "response.failed" => return Err(json!({"error": whole["error"]})),
            "response.output_text.delta" => return Ok(text(&event["delta"]).to_owned()),
            "response.output_item.done" => {
                if item["type"] == "function_call" {
                    let arguments = text(&item["arguments"]);
                    response.calls.push(ToolCall::new(&item["call_id"], &item["name"], arguments));
                } else if item["type"] == "message" {
                    // Any earlier one was a remark on the way.
                    let parts = item["content"].as_array().into_iter().flatten();
                    response.text = parts.map(|part| text(&part["text"])).collect();
                }
                response.messages.push(item.clone());
            }
            "response.completed" | "response.incomplete" => {
                response.tokens = openai_tokens(&whole["usage"], ["input_tokens", "output_tokens"]);
                response.ending = Some(match whole["incomplete_details"]["reason"].as_str() {
                    None => Ending::Done,
                    Some("max_output_tokens") => Ending::OutOfTokens,
                    Some(reason) => Ending::Refused(reason.to_owned()),
                });
            }
            _ => {}
        }
        Ok(String::new())
    }

    fn finish(self: Box<Self>) -> Response {
        self.0
    }
}
