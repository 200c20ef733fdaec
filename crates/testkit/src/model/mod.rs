//! A scripted model on loopback, for real agents. It answers each request with the next move of its
//! script, in the wire format that the request's path calls for.

mod formats;
mod vendor;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use formats::Said;
pub use formats::{strict_mode_fault, tools_in};
use vendor::{Bill, Vendor};

#[derive(Clone)]
pub enum Move {
    /// Calls the agent's shell tool, whether it is offered or not.
    Shell(String),
    /// Calls one of the agent's other tools.
    Tool(&'static str, Value),
    /// Gives the structured reply, in the agent's own way.
    Reply(Value),
    Prose(&'static str),
    /// An HTTP error, and its `retry-after` in seconds.
    Refuse(u16, Option<u32>),
    /// An HTTP error with this message.
    Fail(u16, &'static str),
    /// An HTTP error with this body and these headers.
    Respond(u16, Value, Vec<(&'static str, String)>),
    /// This is the whole stream.
    Raw(String),
    /// Never answers.
    Hang,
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
    headers: Vec<String>,
    hanging: Vec<Request>,
    shell: Option<&'static str>,
    /// What the vendor has cached, if requests are checked as a vendor would.
    cache: Option<HashSet<u64>>,
    /// Otherwise each request counts 1,000 tokens.
    bills_by_size: bool,
    bills: Vec<Bill>,
    refused: Vec<String>,
}

impl Model {
    pub fn start() -> Self {
        let model =
            Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), state: Arc::default() };
        let (server, state) = (model.server.clone(), model.state.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let mut state = state.lock().unwrap();
                state.headers.extend(request.headers().iter().map(ToString::to_string));
                match state.answer(request.url(), body) {
                    // The agent may have been stopped meanwhile.
                    Some(response) => _ = request.respond(response),
                    None => state.hanging.push(request),
                }
            }
        });
        model
    }

    /// As strict as a vendor. The agents' programs use fields that no vendor has published.
    pub fn for_the_built_in_agent() -> Self {
        let model = Self::start().calling_the_shell("shell");
        model.state.lock().unwrap().cache = Some(HashSet::new());
        model
    }

    pub fn billing_by_size(self) -> Self {
        self.state.lock().unwrap().bills_by_size = true;
        self
    }

    /// Of all input so far, the share that was billed as read from the cache.
    pub fn cached_share(&self) -> f64 {
        let bills = &self.state.lock().unwrap().bills;
        let sum = |of: fn(&Bill) -> usize| bills.iter().map(of).sum::<usize>() as f64;
        sum(|it| it.cache_read) / sum(|it| it.input)
    }

    /// For an agent other than Claude Code and Codex.
    pub fn calling_the_shell(self, tool: &'static str) -> Self {
        self.state.lock().unwrap().shell = Some(tool);
        self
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

    /// Those of all requests, one on a line.
    pub fn headers(&self) -> String {
        self.state.lock().unwrap().headers.join("\n")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
        // The agent may have recovered, but a real vendor would have been sent the same.
        let refused = self.state.lock().map(|state| state.refused.clone()).unwrap_or_default();
        assert!(refused.is_empty() || std::thread::panicking(), "refused requests: {refused:#?}");
    }
}

type Answer = Response<std::io::Cursor<Vec<u8>>>;

impl State {
    fn answer(&mut self, url: &str, body: Value) -> Option<Answer> {
        let stream = |text: String| {
            let kind = header("content-type", "text/event-stream");
            Some(Response::from_string(text).with_header(kind))
        };
        let Some(format) = formats::of(url) else {
            return Some(refusal(404, "no such route", None));
        };
        // opencode asks for this beside the turn.
        if body["messages"][0].to_string().contains("title generator") {
            return stream(format(&Said::Text("Scripted".to_owned()), 0, &Bill::default()));
        }
        self.requests.push(body.clone());
        let asked = [&body["text"]["format"], &body["response_format"]["json_schema"]];
        if let Some(fault) = asked.iter().find_map(|it| strict_mode_fault(&it["schema"])) {
            return Some(refusal(400, &fault, None));
        }
        let accepted = self.cache.as_mut().map(|cache| Vendor::at(url).accept(&body, cache));
        let bill = match accepted.unwrap_or(Ok(Bill::default())) {
            Ok(bill) if self.bills_by_size => bill,
            Ok(Bill { signature, .. }) => Bill { input: 1000, signature, ..Bill::default() },
            Err(fault) => {
                self.refused.push(fault.clone());
                return Some(refusal(400, &fault, None));
            }
        };
        let next = match &self.script[self.next.min(self.script.len() - 1)] {
            Move::Decide(decide) => decide(&body),
            fixed => fixed.clone(),
        };
        self.next += 1;
        // Codex's default model reaches its tools through JavaScript.
        let is_codex = self.shell.is_none() && url.ends_with("/responses");
        let for_replies = tools_in(&body)
            .into_iter()
            .find(|name| ["StructuredOutput", "reply"].contains(&&**name));
        let said = match next {
            Move::Shell(command) if is_codex => {
                Said::Script(format!("exec_command({})", json!({"cmd": command, "login": false})))
            }
            Move::Tool(name, input) if is_codex => Said::Script(format!("{name}({input})")),
            Move::Shell(command) => {
                Said::Call(self.shell.unwrap_or("Bash").to_owned(), json!({"command": command}))
            }
            Move::Tool(name, input) => Said::Call(name.to_owned(), input),
            Move::Reply(reply) => {
                for_replies.map_or(Said::Text(reply.to_string()), |tool| Said::Call(tool, reply))
            }
            Move::Prose(text) => Said::Text(text.to_owned()),
            Move::Refuse(status, retry_after) => {
                return Some(refusal(status, "scripted refusal", retry_after));
            }
            Move::Fail(status, message) => return Some(refusal(status, message, None)),
            Move::Respond(status, body, headers) => return Some(response(status, &body, headers)),
            Move::Raw(text) => return stream(text),
            Move::Hang | Move::Decide(_) => return None,
        };
        self.bills.push(bill.clone());
        stream(format(&said, self.requests.len(), &bill))
    }
}

fn refusal(status: u16, message: &str, retry_after: Option<u32>) -> Answer {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let body =
        json!({"type": "error", "error": {"type": kind, "code": status, "message": message}});
    response(status, &body, Vec::from_iter(retry_after.map(|it| ("retry-after", it.to_string()))))
}

fn response(status: u16, body: &Value, headers: Vec<(&str, String)>) -> Answer {
    let response = Response::from_string(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"));
    headers
        .iter()
        .fold(response, |response, (name, value)| response.with_header(header(name, value)))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}
