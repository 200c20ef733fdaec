//! For backends that have only words: asking for a reply in them, reading it, and telling failures apart.

use serde_json::Value;
use tribunal_core::schema::only_object_in;
use tribunal_core::text::one_line;
use tribunal_core::turn::{TurnError, TurnErrorKind};

use crate::call::Call;

pub const REMINDER: &str = "Your last message held no JSON object that a program could read. Give your answer now, as that one object and nothing else. If you could not do the work, say so in it.";

pub fn asking_for(schema: &Value) -> String {
    format!(
        "A program reads your last message, so it must be one JSON object that fits this schema, with no other object beside it:\n\n{schema}"
    )
}

/// For an agent that takes neither a system prompt nor a schema.
pub fn whole_prompt(call: &Call) -> String {
    format!("{}\n\n{}\n\n{}", call.agent.system, call.prompt(), asking_for(&call.ask.schema))
}

pub fn reply(message: &str) -> Result<Value, TurnError> {
    // A model may think aloud before its answer, or take an object back after it.
    let said = match message.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, said)| said),
        None => message,
    };
    let is_last = said.trim_end().trim_end_matches('`').trim_end().ends_with('}');
    only_object_in(said).filter(|_| is_last).ok_or_else(|| {
        let shown = one_line(message, 80);
        let what = if shown.is_empty() {
            "is empty".to_owned()
        } else {
            format!("is not one JSON object: \"{shown}\"")
        };
        TurnError::new(TurnErrorKind::NoReply, format!("the last message {what}"))
    })
}

/// By the first that fits: a lack of credit can come as a 429, and a rate limit can speak of tokens.
const SIGNS: &[(TurnErrorKind, &[&str])] = &[
    (TurnErrorKind::Overloaded, &["spend limit unavailable"]),
    (
        TurnErrorKind::Quota,
        &[
            "quota exceeded. check",
            "insufficient_quota",
            "status 402",
            "credit balance",
            "credit_balance",
            "insufficient credits",
            "out of credits",
            "out of usage",
            "spend limit",
            "spend_limit",
            "spend cap",
            "api usage limits",
            "organization_usage_limit",
            "to use codex with your chatgpt plan",
        ],
    ),
    (
        TurnErrorKind::Auth,
        &[
            "status 401",
            "status 403",
            "sign in again",
            "missing environment variable",
            "not logged in",
            "authentication",
            "api key",
            "unauthorized",
            "unauthenticated",
        ],
    ),
    (
        TurnErrorKind::RateLimit,
        &[
            "status: 429",
            "status 429",
            "usage limit",
            "rate limit",
            "rate_limit",
            "too many requests",
            "resource_exhausted",
            "daily quota",
        ],
    ),
    (TurnErrorKind::Quota, &["quota exceeded"]),
    (
        TurnErrorKind::ContextTooLong,
        &[
            "ran out of room",
            "context length",
            "context_length",
            "context size",
            "context window",
            "context limit",
            "prompt is too long",
            "input token count",
            "contextoverflow",
        ],
    ),
    (
        TurnErrorKind::Overloaded,
        &[
            "high demand",
            "at capacity",
            "status 5",
            "status: 5",
            "connection failed",
            "stream disconnected",
            "overloaded",
            "\"api_error\"",
            "server_error",
            "unavailable",
            "fetch failed",
            "econnrefused",
            "cannot connect",
        ],
    ),
];

pub fn kind_of(message: &str) -> TurnErrorKind {
    let lowercase = message.to_lowercase();
    let known = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lowercase.contains(sign)));
    known.map_or(TurnErrorKind::Other, |(kind, _)| *kind)
}

/// The status decides, where it can mean only one thing.
pub fn kind_of_status(status: u64, message: &str) -> TurnErrorKind {
    match (status, kind_of(message)) {
        (402, _) | (400 | 403 | 429, TurnErrorKind::Quota) => TurnErrorKind::Quota,
        (401 | 403, _) => TurnErrorKind::Auth,
        (429, _) => TurnErrorKind::RateLimit,
        (413, _) | (_, TurnErrorKind::ContextTooLong) => TurnErrorKind::ContextTooLong,
        (408 | 500..=599, _) => TurnErrorKind::Overloaded,
        (400, TurnErrorKind::Auth) => TurnErrorKind::Auth,
        _ => TurnErrorKind::Other,
    }
}

pub fn failure(message: &str) -> TurnError {
    // Unless the backend gives a reset time, it is asked again every quarter of an hour.
    let retry_after_s = message.to_lowercase().contains("usage limit").then_some(900.0);
    TurnError { retry_after_s, ..TurnError::new(kind_of(message), message) }
}
