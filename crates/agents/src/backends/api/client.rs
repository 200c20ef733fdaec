//! One streamed request to a model, and why it failed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatOptions, ChatRequest, ChatStreamEvent, JsonSpec, MessageContent, StopReason,
    Usage,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use serde_json::Value;
use tribunal_core::backend::{Api, Tokens, WireFormat};
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::one_line;
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_core::{MIB, schema};
use tribunal_process::ExitReason;

use super::history::BYTES_IN_A_TOKEN;
use crate::call::Call;
use crate::prose;

/// Far more than any model means to say at once.
const LONGEST_ANSWER: usize = MIB;

pub struct ModelClient<'a> {
    api: &'a Api,
    call: &'a Call<'a>,
    client: Client,
    model: &'a str,
    key: String,
    refuses_schemas: AtomicBool,
}

pub struct ModelResponse {
    pub content: MessageContent,
    pub was_cut_off: bool,
}

impl<'a> ModelClient<'a> {
    pub fn new(api: &'a Api, call: &'a Call<'a>) -> Result<Self, TurnError> {
        let key = match &api.key_variable {
            Some(name) => std::env::var(name)
                .ok()
                .filter(|key| !key.is_empty())
                .ok_or_else(|| TurnError::new(TurnErrorKind::Auth, format!("{name} is not set")))?,
            None => "none".to_owned(),
        };
        // A redirect would take the key along.
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if api.base_url.starts_with("http://") {
            // Loading the system's certificates takes time, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        let place = api.base_url.split('/').nth(2).unwrap_or_default();
        let is_at = |host: &str| place == host || place.starts_with(&format!("{host}:"));
        if ["localhost", "127.0.0.1", "[::1]"].into_iter().any(is_at) {
            http = http.no_proxy();
        }
        let unusable = |cause: &dyn std::error::Error| {
            let message = format!("could not set up a connection: {}", innermost(cause));
            TurnError::new(TurnErrorKind::CannotStart, message)
        };
        let http = http.build().map_err(|it| unusable(&it))?;
        let client = Client::builder().with_reqwest(http).build().map_err(|it| unusable(&it))?;
        let model = call.agent.model.as_ref().or(call.agent.backend.model.as_ref());
        let (model, key) = (model.map_or("", String::as_str), key.trim().to_owned());
        Ok(Self { api, call, client, model, key, refuses_schemas: AtomicBool::new(false) })
    }

    /// Adds to `usage` what it costs, also if it breaks off.
    pub async fn ask(
        &self,
        request: ChatRequest,
        usage: &mut TurnUsage,
        on_text: impl Fn(&str),
    ) -> Result<ModelResponse, TurnError> {
        let holds_to_schema =
            request.tools.is_none() && !self.refuses_schemas.load(Ordering::Relaxed);
        let again = holds_to_schema.then(|| request.clone());
        let is_about_schema = |error: &TurnError| {
            error.kind == TurnErrorKind::Other
                && ["response_format", "schema"].iter().any(|word| error.message.contains(word))
        };
        match (self.stream(request, holds_to_schema, usage, &on_text).await, again) {
            (Err(error), Some(request)) if is_about_schema(&error) => {
                self.refuses_schemas.store(true, Ordering::Relaxed);
                self.stream(request, false, usage, &on_text).await
            }
            (said, _) => said,
        }
    }

    async fn stream(
        &self,
        request: ChatRequest,
        holds_to_schema: bool,
        usage: &mut TurnUsage,
        on_text: &impl Fn(&str),
    ) -> Result<ModelResponse, TurnError> {
        let sent = request.messages.iter().map(|message| message.size()).sum::<usize>();
        let (options, silence) = (self.options(holds_to_schema), self.call.limits.idle_timeout);
        let started = self.client.exec_chat_stream(self.target(), request, Some(&options)).await;
        let mut events = started.map_err(|it| self.failure(&it))?.stream;
        let (before, mut received, mut line) = (*usage, 0, String::new());
        let mut charge = |tokens| {
            *usage = before;
            super::charge(self.api, self.model, tokens, usage);
        };
        // Until the server has counted, and for one that never does.
        let guess = |received: usize| Tokens {
            input: (sent / BYTES_IN_A_TOKEN) as u64,
            output: received.div_ceil(BYTES_IN_A_TOKEN) as u64,
            ..Tokens::default()
        };
        loop {
            let Ok(event) = tokio::time::timeout(silence.duration(), events.next()).await else {
                let message = format!("the model {}", ExitReason::WentSilent(silence));
                return Err(TurnError::new(TurnErrorKind::TimedOut, message));
            };
            let event = event.ok_or_else(|| self.broke_off(received))?;
            match event.map_err(|it| self.failure(&it))? {
                ChatStreamEvent::Chunk(chunk) | ChatStreamEvent::ReasoningChunk(chunk) => {
                    received += chunk.content.len();
                    line += &chunk.content;
                    // By lines, so that no secret is cut in two before it is redacted.
                    if chunk.content.contains('\n')
                        && let Some(end) = line.rfind('\n')
                    {
                        on_text(line.drain(..=end).as_str());
                    }
                }
                ChatStreamEvent::ToolCallChunk(_) => received += BYTES_IN_A_TOKEN,
                ChatStreamEvent::End(end) => {
                    on_text(&line);
                    charge(end.captured_usage.as_ref().and_then(tokens).unwrap_or(guess(received)));
                    let was_cut_off = match end.captured_stop_reason {
                        Some(StopReason::ContentFilter(why)) => {
                            let message = format!("the server ended the answer: {why}");
                            return Err(TurnError::new(TurnErrorKind::NoReply, message));
                        }
                        Some(StopReason::Other(why))
                            if ["error", "failed", "cancelled"].contains(&&*why) =>
                        {
                            return Err(self.broke_off(received));
                        }
                        // The client makes up an end for such a stream.
                        None if self.api.format == WireFormat::Responses => {
                            return Err(self.broke_off(received));
                        }
                        reason => matches!(reason, Some(StopReason::MaxTokens(_))),
                    };
                    let content = end.captured_content.unwrap_or_default();
                    return Ok(ModelResponse { content, was_cut_off });
                }
                _ => continue,
            }
            charge(guess(received));
            if received > LONGEST_ANSWER {
                let message = "the model's answer is over the limit of 1 MiB";
                return Err(TurnError::new(TurnErrorKind::NoReply, message));
            }
        }
    }

    fn broke_off(&self, received: usize) -> TurnError {
        let (kind, what) = match received {
            0 => (TurnErrorKind::Other, "is empty, or no stream in the expected format"),
            _ => (TurnErrorKind::Overloaded, "broke off"),
        };
        TurnError::new(kind, format!("the answer of {} {what}", self.api.base_url))
    }

    fn target(&self) -> ServiceTarget {
        let adapter = match self.api.format {
            WireFormat::Anthropic => AdapterKind::Anthropic,
            WireFormat::Openai => AdapterKind::OpenAI,
            WireFormat::Responses => AdapterKind::OpenAIResp,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(&*self.api.base_url),
            auth: AuthData::from_single(&self.key),
            model: ModelIden::new(adapter, self.model),
        }
    }

    fn options(&self, holds_to_schema: bool) -> ChatOptions {
        ChatOptions {
            max_tokens: self.api.max_output_tokens,
            response_format: holds_to_schema
                .then(|| JsonSpec::new("reply", schema::strict(&self.call.ask.schema)).into()),
            capture_usage: Some(true),
            capture_content: Some(true),
            capture_tool_calls: Some(true),
            // A model that thinks must be given its thoughts back with a tool's result.
            capture_reasoning_content: Some(true),
            ..ChatOptions::default()
        }
    }

    /// The others cache by themselves.
    pub fn cache_mark(&self) -> Option<CacheControl> {
        (self.api.format == WireFormat::Anthropic).then_some(CacheControl::Ephemeral)
    }

    fn failure(&self, error: &genai::Error) -> TurnError {
        let url = &self.api.base_url;
        match error {
            genai::Error::WebStream { error, .. } => {
                match (error.downcast_ref::<genai::Error>(), error.downcast_ref::<reqwest::Error>())
                {
                    (Some(inner), _) => self.failure(inner),
                    (_, Some(cause)) if cause.is_builder() => TurnError::new(
                        TurnErrorKind::CannotStart,
                        format!("{url} or its key is malformed: {}", innermost(cause)),
                    ),
                    _ => TurnError::new(
                        TurnErrorKind::Overloaded,
                        format!("{url} cannot be reached: {}", innermost(&**error)),
                    ),
                }
            }
            genai::Error::HttpError { status, body, headers, .. } => {
                let header = |name: &str| headers.get(name)?.to_str().ok();
                let retry_after_s = header("retry-after-ms")
                    .and_then(|it| Some(it.parse::<f64>().ok()? / 1000.0))
                    .or(header("retry-after").and_then(in_seconds));
                let retry_after_s = retry_after_s.filter(|seconds| *seconds >= 0.0);
                let status = status.as_u16();
                let said = serde_json::from_str(body)
                    .map_or(one_line(body, 300), |body| message_in(&body));
                let kind = prose::kind_of_status(status.into(), body);
                let message = format!("{url} answered HTTP {status}: {said}");
                TurnError { retry_after_s, ..TurnError::new(kind, message) }
            }
            // An error within a stream that began well.
            genai::Error::ChatResponse { body, .. } => {
                let words = body.to_string();
                let kind = body["code"].as_u64().map(|code| prose::kind_of_status(code, &words));
                TurnError::new(kind.unwrap_or(prose::kind_of(&words)), message_in(body))
            }
            // So the client reports a response that has failed.
            genai::Error::StreamParse { serde_error, .. }
                if self.api.format == WireFormat::Responses && serde_error.line() == 0 =>
            {
                let error = prose::failure(&one_line(&serde_error.to_string(), 500));
                match error.kind {
                    TurnErrorKind::Other => TurnError { kind: TurnErrorKind::Overloaded, ..error },
                    _ => error,
                }
            }
            other => prose::failure(&one_line(&other.to_string(), 500)),
        }
    }
}

/// Of `retry-after`, which holds a number or a date.
fn in_seconds(value: &str) -> Option<f64> {
    value.parse().ok().or_else(|| {
        let until = httpdate::parse_http_date(value).ok()?;
        Some(until.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    })
}

fn message_in(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["error"], &body["message"]];
    let message = places.into_iter().find_map(Value::as_str);
    one_line(message.unwrap_or(&body.to_string()), 500)
}

fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or(error.to_string(), innermost)
}

fn tokens(usage: &Usage) -> Option<Tokens> {
    let count = |tokens: Option<i32>| tokens.unwrap_or(0).max(0) as u64;
    let details = usage.prompt_tokens_details.clone().unwrap_or_default();
    let (cache_read, cache_write) =
        (count(details.cached_tokens), count(details.cache_creation_tokens));
    let input = count(Some(usage.prompt_tokens.filter(|count| *count > 0)?))
        .saturating_sub(cache_read + cache_write);
    Some(Tokens { input, cache_read, cache_write, output: count(usage.completion_tokens) })
}
