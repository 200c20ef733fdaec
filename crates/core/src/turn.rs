//! A turn: one typed request to a role through a backend, and how it can end.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::HumanDuration;
use crate::backend::{Backend, Link};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    None,
    Read,
    Write,
}

/// Who plays a role in one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoleAssignment {
    pub role: String,
    pub backend: Backend,
    /// Unset means the backend's own choice.
    pub model: Option<String>,
    #[serde(default)]
    pub mcp_servers: Vec<McpServer>,
    /// Who stands in, in order, while those before are limited or out of reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallbacks: Vec<Link>,
}

/// A role and its backend, made ready for one turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub role: String,
    pub access: Access,
    /// By Claude Code's names.
    pub tools: Vec<String>,
    pub system: String,
    pub backend: Backend,
    pub model: Option<String>,
    /// Model calls within the turn.
    pub max_turns: Option<u32>,
    #[serde(default)]
    pub mcp_servers: Vec<McpServer>,
}

impl Agent {
    /// All of it: one that is narrowed, as in `Bash(make:*)`, only Claude Code can keep to that.
    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool == name)
    }
}

/// What is asked of an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub kind: String,
    pub prompt: String,
    /// The data that `prompt` was rendered from.
    pub input: Value,
    pub schema: Value,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// That it goes on with. Nothing starts a new one.
    pub conversation: Option<Conversation>,
}

/// With neither a command nor a URL, the one of that name in the backend's own settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    #[schemars(skip)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The program and its arguments. The table is for the user's file only.
    pub command: Vec<String>,
    /// The names of the variables that it needs.
    pub env: Vec<String>,
    /// In place of a command.
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    /// Of Tribunal's own copy.
    pub path: String,
    /// Nothing for a text.
    pub image_type: Option<String>,
    /// It is no file of the user's, but the output of the gate `name`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_log: bool,
}

/// What a backend needs to go on where a call has ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub backend: String,
    pub role: String,
    /// The checkout that it was last in.
    pub dir: String,
    /// As the backend last gave it, which for some is the sum over the conversation.
    pub usage: crate::budget::TurnUsage,
    /// That holds it; nothing for this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TurnLimits {
    pub timeout: HumanDuration,
    pub idle_timeout: HumanDuration,
    /// Nothing if dollars do not bound it.
    pub budget_usd: Option<f64>,
}

/// Why a turn gave no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnError {
    pub kind: TurnErrorKind,
    pub message: String,
    pub retry_after_s: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnErrorKind {
    /// The agent finished, but not with a structured reply.
    NoReply,
    RateLimit,
    /// The service is overloaded or out of reach.
    Overloaded,
    Auth,
    /// The account has no credit.
    Quota,
    /// The agent stopped at the dollars that the run had left.
    Budget,
    ContextTooLong,
    /// It ran past the time limit or its own `max_turns`, or was silent past the idle limit.
    TimedOut,
    /// Its program is missing.
    CannotStart,
    /// Tribunal stopped it, or died.
    Interrupted,
    /// Its worker was stopped, or went silent.
    Lost,
    Other,
}

impl TurnError {
    pub fn new(kind: TurnErrorKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: crate::text::excerpt(message.as_ref().trim(), 1000),
            retry_after_s: None,
        }
    }
}

impl TurnErrorKind {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::NoReply => "no reply",
            Self::RateLimit => "rate limit",
            Self::Overloaded => "outage",
            Self::Auth => "refused login",
            Self::Quota => "no credit",
            Self::Budget => "budget spent",
            Self::ContextTooLong => "context too long",
            Self::TimedOut => "timed out",
            Self::CannotStart => "cannot start",
            Self::Interrupted => "interrupted",
            Self::Lost => "worker lost",
            Self::Other => "error",
        }
    }

    /// Whether the backend turned the request away, which is no attempt of the agent's.
    pub fn is_refusal(self) -> bool {
        match self {
            Self::RateLimit | Self::Overloaded | Self::Auth | Self::Quota | Self::CannotStart => {
                true
            }
            Self::NoReply
            | Self::Budget
            | Self::ContextTooLong
            | Self::TimedOut
            | Self::Interrupted
            | Self::Lost
            | Self::Other => false,
        }
    }
}
