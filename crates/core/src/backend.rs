//! A backend: what takes a turn, as it is fixed when a run starts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::TurnUsage;
use crate::turn::TurnErrorKind;

/// The name of the backend that is an editor.
pub const HOST: &str = "host";

// The stored name of a backend. What it stands for is registered in `agents::backends`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BackendKind {
    Claude,
    Codex,
    Cursor,
    /// Any agent of the Agent Client Protocol.
    Acp,
    /// Tribunal's own agent, over a model's API.
    Api,
    Command,
    /// An editor's own subagents, over MCP.
    Host,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub name: String,
    pub kind: BackendKind,
    /// The program and its first arguments.
    pub command: Vec<String>,
    /// The user's word that it runs on a subscription.
    #[serde(default)]
    pub subscription: bool,
    /// For the roles that have none of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    /// The paths and variables that its program alone gets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub login: Vec<String>,
}

/// An ACP agent whose own flags and folders are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Gemini,
    Opencode,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Api {
    pub format: WireFormat,
    /// It ends in a slash.
    pub base_url: String,
    /// The variable that holds the key; never the key.
    pub key_variable: Option<String>,
    /// The service that is known by name, wherever it is reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// Nothing means the model's own.
    pub context_tokens: Option<u32>,
    pub max_output_tokens: Option<u32>,
    /// By model.
    pub prices: BTreeMap<String, Prices>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WireFormat {
    /// Messages.
    Anthropic,
    /// Chat completions, which most servers speak.
    Openai,
    /// OpenAI's newer one.
    Responses,
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    /// Dollars for a million tokens of this model.
    pub input: f64,
    /// The same for its answers.
    pub output: f64,
    /// Default: `input`.
    pub cache_read: Option<f64>,
    /// Default: `input`.
    pub cache_write: Option<f64>,
}

/// Each token is in one of these.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn all_input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl From<Tokens> for TurnUsage {
    fn from(tokens: Tokens) -> Self {
        let (input_tokens, cached_tokens) = (tokens.all_input(), tokens.cache_read);
        Self { input_tokens, cached_tokens, output_tokens: tokens.output, ..Self::default() }
    }
}

impl Prices {
    pub fn of(&self, tokens: Tokens) -> f64 {
        let parts = [
            (tokens.input, self.input),
            (tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write, self.cache_write.unwrap_or(self.input)),
            (tokens.output, self.output),
        ];
        parts.iter().map(|(count, price)| *count as f64 * price / 1e6).sum()
    }

    pub fn are_amounts(&self) -> bool {
        let all = [Some(self.input), Some(self.output), self.cache_read, self.cache_write];
        all.into_iter().flatten().all(|price| price.is_finite() && price >= 0.0)
    }
}

impl Backend {
    pub fn new(name: &str, kind: BackendKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            command: Vec::new(),
            subscription: false,
            model: None,
            preset: None,
            api: None,
            login: Vec::new(),
        }
    }
}

/// One link of a role's chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub backend: Backend,
    pub model: Option<String>,
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.backend.name)?;
        self.model.iter().try_for_each(|model| write!(f, ":{model}"))
    }
}

/// A step that another backend or model took than the role's own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FellBack {
    pub step: String,
    pub role: String,
    pub from: String,
    pub to: String,
    pub reason: TurnErrorKind,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}
