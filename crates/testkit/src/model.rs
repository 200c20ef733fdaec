//! A scripted model on loopback, for the real agent CLIs. It speaks Anthropic's Messages API and
//! OpenAI's Responses API, and answers each request with the next move of its script.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

#[derive(Clone)]
pub enum Move {
    /// Calls the CLI's shell tool.
    Shell(String),
    /// Calls one of the CLI's other tools.
    Tool(&'static str, Value),
    /// Gives the structured reply, in the CLI's own way.
    Reply(Value),
    Prose(&'static str),
    /// An HTTP error, and its `retry-after` in seconds.
    Refuse(u16, Option<u32>),
    /// Chooses one of the others by the request.
    Decide(fn(&Value) -> Move),
}

pub struct Model {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: Vec<Move>,
    next: usize,
    requests: Vec<Value>,
}

impl Model {
    pub fn start() -> Self {
        let model =
            Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), state: Arc::default() };
        let (server, state) = (model.server.clone(), model.state.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let response = state.lock().unwrap().answer(request.url(), body);
                // The CLI may have been stopped meanwhile.
                let _ = request.respond(response);
            }
        });
        model
    }

    /// Replaces what is left of the script. The last move repeats.
    pub fn play(&self, script: impl Into<Vec<Move>>) {
        let mut state = self.state.lock().unwrap();
        (state.script, state.next) = (script.into(), 0);
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The body of every request for a completion so far.
    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

type Answer = Response<std::io::Cursor<Vec<u8>>>;

impl State {
    fn answer(&mut self, url: &str, body: Value) -> Answer {
        let events = match url.split('?').next() {
            Some("/v1/messages") => anthropic,
            Some("/v1/responses") => openai,
            _ => return refusal(404, "no such route", None),
        };
        let fault = strict_mode_fault(&body["text"]["format"]["schema"]);
        self.requests.push(body);
        if let Some(fault) = fault {
            return refusal(400, &fault, None);
        }
        let next = &match &self.script[self.next.min(self.script.len() - 1)] {
            Move::Decide(decide) => decide(self.requests.last().unwrap()),
            fixed => fixed.clone(),
        };
        self.next += 1;
        if let Move::Refuse(status, retry_after) = next {
            return refusal(*status, "scripted refusal", *retry_after);
        }
        let frame = |event: &Value| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
        };
        let stream: String = events(next, self.requests.len()).iter().map(frame).collect();
        Response::from_string(stream).with_header(header("content-type", "text/event-stream"))
    }
}

fn anthropic(next: &Move, number: usize) -> Vec<Value> {
    let call = |name: &str, input: &Value| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop_reason) = match next {
        Move::Shell(command) => call("Bash", &json!({"command": command})),
        Move::Tool(name, input) => call(name, input),
        Move::Reply(reply) => call("StructuredOutput", reply),
        Move::Prose(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Move::Refuse(..) | Move::Decide(_) => unreachable!("it has no events"),
    };
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "content": [],
        "model": "scripted", "usage": {"input_tokens": 1000, "output_tokens": 1}});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ]
}

fn openai(next: &Move, number: usize) -> Vec<Value> {
    let say = |text: &str| {
        let content = [json!({"type": "output_text", "text": text})];
        json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "content": content})
    };
    let item = match next {
        // Codex's default model reaches the shell through a JavaScript tool.
        Move::Shell(command) => {
            json!({"type": "custom_tool_call", "call_id": format!("call_{number}"), "namespace": "functions",
            "name": "exec", "input": format!("text(await tools.exec_command({}))", json!({"cmd": command, "login": false}))})
        }
        Move::Tool(name, input) => {
            json!({"type": "custom_tool_call", "call_id": format!("call_{number}"), "namespace": "functions", "name": "exec", "input": format!("text(await tools.{name}({input}))")})
        }
        Move::Reply(reply) => say(&reply.to_string()),
        Move::Prose(text) => say(text),
        Move::Refuse(..) | Move::Decide(_) => unreachable!("it has no events"),
    };
    let id = format!("resp_{number}");
    let usage = json!({"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

/// Why OpenAI's strict mode would refuse a schema, if it would.
pub fn strict_mode_fault(schema: &Value) -> Option<String> {
    const KEYWORDS: &[&str] = &[
        "additionalProperties",
        "description",
        "enum",
        "items",
        "maximum",
        "minimum",
        "properties",
        "required",
        "type",
    ];
    if let Some(keyword) =
        schema.as_object()?.keys().find(|keyword| !KEYWORDS.contains(&keyword.as_str()))
    {
        return Some(format!("`{keyword}` is not permitted"));
    }
    let Some(properties) = schema["properties"].as_object() else {
        return strict_mode_fault(&schema["items"]);
    };
    if schema["additionalProperties"] != false {
        return Some("`additionalProperties` must be false".to_owned());
    }
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
    };
    properties.iter().find_map(|(name, property)| {
        if is_required(name) {
            strict_mode_fault(property)
        } else {
            Some(format!("`{name}` must be required"))
        }
    })
}

fn refusal(status: u16, message: &str, retry_after: Option<u32>) -> Answer {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    let response = Response::from_string(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"));
    retry_after.into_iter().fold(response, |response, seconds| {
        response.with_header(header("retry-after", &seconds.to_string()))
    })
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}
