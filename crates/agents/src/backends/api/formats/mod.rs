//! The wire formats. What a model said is kept as its server sent it, since servers sign their
//! models' thoughts and refuse them when anything is changed.

pub mod anthropic;
mod chat;
mod responses;

use serde_json::{Value, json};
use tribunal_core::backend::{Api, Tokens, WireFormat};

pub use super::tools::Tool;

pub trait Format: Sync {
    /// After the base URL.
    fn path(&self) -> &'static str;

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("authorization", format!("Bearer {key}"))]
    }

    /// Each image is a media type and its data in base64.
    fn user_message(&self, text: &str, images: &[(String, String)]) -> Value;

    /// Each result is a call's id and its output.
    fn result_messages(&self, results: &[(&str, &str)]) -> Vec<Value>;

    fn body(&self, request: &Request) -> Value;

    fn reader(&self) -> Box<dyn Reader>;
}

pub struct Request<'a> {
    pub api: &'a Api,
    pub model: &'a str,
    pub context_tokens: usize,
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub messages: &'a [Value],
    /// The same for all requests of a conversation, so that they meet the same cache.
    pub cache_key: &'a str,
    /// That the answer is held to, in its strict form.
    pub schema: Option<Value>,
}

pub trait Reader: Send {
    /// Gives the words that the event adds. The error is the server's own, as it sent it.
    fn on_event(&mut self, event: &Value) -> Result<String, Value>;

    fn finish(self: Box<Self>) -> Response;
}

#[derive(Default)]
pub struct Response {
    /// To send back with the next request.
    pub messages: Vec<Value>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Nothing if the stream did not come to its end.
    pub ending: Option<Ending>,
    pub tokens: Option<Tokens>,
    /// If the server says.
    pub cost_usd: Option<f64>,
}

#[derive(PartialEq)]
pub enum Ending {
    Done,
    OutOfTokens,
    /// With the server's reason.
    Refused(String),
    Failed,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string if they are no JSON.
    pub arguments: Value,
}

pub fn of(format: WireFormat) -> &'static dyn Format {
    match format {
        WireFormat::Anthropic => &anthropic::Anthropic,
        WireFormat::Openai => &chat::Chat,
        WireFormat::Responses => &responses::Responses,
    }
}

impl ToolCall {
    fn new(id: &Value, name: &Value, arguments: &str) -> Self {
        let arguments = match arguments.trim() {
            "" => json!({}),
            text => serde_json::from_str(text).unwrap_or(json!(text)),
        };
        let [id, name] = [id, name].map(|it| crate::call::text(it).to_owned());
        Self { id, name, arguments }
    }
}

impl Request<'_> {
    fn is_for(&self, provider: &str) -> bool {
        self.api.provider.as_deref() == Some(provider)
    }

    /// Writing to the cache costs extra, which only a further request pays back.
    fn can_go_on(&self) -> bool {
        self.tools.len() > 1
    }
}

/// Marks a message, whose content is a list, as the end of what is to be cached.
fn mark_for_the_cache(message: &mut Value) {
    if let Some(last) = message["content"].as_array_mut().and_then(|it| it.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

/// The ends of this request and of the last one, since a server looks back only 20 blocks.
fn mark_the_newest(messages: &mut [Value]) {
    let answer = messages.iter().rposition(|it| it["role"] == "assistant").unwrap_or(0);
    let ends = [answer, messages.len()].into_iter().filter_map(|end| end.checked_sub(1));
    ends.for_each(|at| mark_for_the_cache(&mut messages[at]));
}

/// Adds a streamed piece to a text.
fn append(text: &mut Value, piece: &Value) {
    match (text, piece) {
        (Value::String(text), Value::String(piece)) => text.push_str(piece),
        (_, Value::Null) => {}
        (text, piece) => *text = piece.clone(),
    }
}

/// OpenAI's counts, where the total includes what was cached.
fn openai_tokens(usage: &Value, [input, output]: [&str; 2]) -> Option<Tokens> {
    let (details, [all, output]) =
        (&usage[format!("{input}_details")], crate::call::counts(usage, [input, output]));
    let [cache_read, cache_write] =
        crate::call::counts(details, ["cached_tokens", "cache_write_tokens"]);
    let input = all.saturating_sub(cache_read).saturating_sub(cache_write);
    (all > 0).then_some(Tokens { input, cache_read, cache_write, output })
}

fn data_url((media_type, data): &(String, String)) -> String {
    format!("data:{media_type};base64,{data}")
}
