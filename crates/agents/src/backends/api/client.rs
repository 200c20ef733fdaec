//! One streamed request to a model, and why it failed.

use std::time::SystemTime;

use serde_json::Value;
use tribunal_core::MIB;
use tribunal_core::backend::Api;
use tribunal_core::text::one_line;
use tribunal_core::turn::{TurnError, TurnErrorKind};
use tribunal_process::http::{self, innermost};
use tribunal_process::{ExitReason, Lines};

use super::formats::{self, Ending, Response};
use crate::call::{Call, REPLY_LIMIT};
use crate::prose;

/// Far more than any model means to say at once.
const LONGEST_ANSWER: usize = MIB;
/// Each few letters come in an event of their own.
const LONGEST_STREAM: usize = 128 * MIB;

pub struct ModelClient<'a> {
    api: &'a Api,
    call: &'a Call<'a>,
    http: reqwest::Client,
    key: String,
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
        let http = http::client(&api.base_url).map_err(|cause| {
            let message = format!("could not set up a connection: {cause}");
            TurnError::new(TurnErrorKind::CannotStart, message)
        })?;
        Ok(Self { api, call, http, key: key.trim().to_owned() })
    }

    /// `written` counts the bytes of the answer as they come, since one that breaks off is billed too.
    pub async fn ask(
        &self,
        body: &Value,
        written: &mut usize,
        on_text: impl Fn(&str),
    ) -> Result<Response, TurnError> {
        let format = formats::of(self.api.format);
        let mut request = self.http.post(format!("{}{}", self.api.base_url, format.path()));
        for (name, value) in format.headers(&self.key) {
            request = request.header(name, value);
        }
        let request = request.header("content-type", "application/json").body(body.to_string());
        let mut stream = self.unless_silent(request.send()).await?;
        if !stream.status().is_success() {
            return Err(self.refusal(stream).await);
        }
        let (mut reader, mut lines) = (format.reader(), Lines::up_to(REPLY_LIMIT));
        let (mut streamed, mut line) = (0, String::new());
        loop {
            let (piece, mut events) = (self.unless_silent(stream.chunk()).await?, Vec::new());
            let bytes = piece.as_deref().unwrap_or(b"\n");
            lines.feed(bytes, |line| events.extend(line.and_then(event_in)));
            for event in events {
                let words = reader.on_event(&event).map_err(|error| in_mid_stream(&error))?;
                *written += words.len().max(1);
                line += &words;
                // By lines, so that no secret is cut in two before it is redacted.
                if let Some(end) = words.contains('\n').then(|| line.rfind('\n')).flatten() {
                    on_text(line.drain(..=end).as_str());
                }
            }
            streamed += bytes.len();
            if *written > LONGEST_ANSWER || streamed > LONGEST_STREAM {
                let message = "the model's answer is over the limit of 1 MiB";
                return Err(TurnError::new(TurnErrorKind::NoReply, message));
            } else if piece.is_none() {
                break;
            }
        }
        on_text(&line);
        let response = reader.finish();
        let (kind, what) = match (&response.ending, *written) {
            (None, 0) => (TurnErrorKind::Other, "is empty, or no stream in the expected format"),
            (None | Some(Ending::Failed), _) => (TurnErrorKind::Overloaded, "broke off"),
            _ => return Ok(response),
        };
        Err(TurnError::new(kind, format!("the answer of {} {what}", self.api.base_url)))
    }

    async fn unless_silent<T>(
        &self,
        next: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, TurnError> {
        let (url, silence) = (&self.api.base_url, self.call.limits.idle_timeout);
        let (kind, message) = match tokio::time::timeout(silence.duration(), next).await {
            Ok(Ok(next)) => return Ok(next),
            Ok(Err(cause)) if cause.is_builder() => (
                TurnErrorKind::CannotStart,
                format!("{url} or its key is malformed: {}", innermost(&cause)),
            ),
            Ok(Err(cause)) => (
                TurnErrorKind::Overloaded,
                format!("{url} cannot be reached: {}", innermost(&cause)),
            ),
            Err(_) => {
                (TurnErrorKind::TimedOut, format!("the model {}", ExitReason::WentSilent(silence)))
            }
        };
        Err(TurnError::new(kind, message))
    }

    async fn refusal(&self, response: reqwest::Response) -> TurnError {
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let retry_after_s = header("retry-after-ms")
            .and_then(|it| Some(it.parse::<f64>().ok()? / 1000.0))
            .or(header("retry-after").and_then(in_seconds))
            .filter(|seconds| *seconds >= 0.0);
        let status = response.status().as_u16();
        let body = self.unless_silent(response.text()).await.unwrap_or_default();
        let said = serde_json::from_str(&body).map_or(one_line(&body, 300), |it| message_in(&it));
        let message = format!("{} answered HTTP {status}: {said}", self.api.base_url);
        let kind = prose::kind_of_status(status.into(), &body);
        TurnError { retry_after_s, ..TurnError::new(kind, message) }
    }
}

/// All three formats give each event as JSON on one line. `[DONE]` becomes a string.
fn event_in(line: &[u8]) -> Option<Value> {
    let data = line.strip_prefix(b"data:")?.trim_ascii();
    serde_json::from_slice(data).ok().or((data == b"[DONE]").then(|| "[DONE]".into()))
}

/// The request was accepted, so an error of no known kind is the server's.
fn in_mid_stream(error: &Value) -> TurnError {
    let words = error.to_string();
    let kind = match (error["error"]["code"].as_u64(), prose::kind_of(&words)) {
        (Some(status), _) => prose::kind_of_status(status, &words),
        (None, TurnErrorKind::Other) => TurnErrorKind::Overloaded,
        (None, kind) => kind,
    };
    TurnError::new(kind, message_in(error))
}

/// Of `retry-after`, which holds a number or a date.
fn in_seconds(value: &str) -> Option<f64> {
    value.parse().ok().or_else(|| {
        let until = httpdate::parse_http_date(value).ok()?;
        Some(until.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    })
}

fn message_in(body: &Value) -> String {
    // OpenRouter puts the provider's own words in `metadata`.
    let error = &body["error"];
    let places = [&error["metadata"]["raw"], &error["message"], error, &body["message"]];
    let message = places.into_iter().find_map(Value::as_str);
    one_line(message.unwrap_or(&body.to_string()), 500)
}
