//! A `[backends.NAME]` table of the configuration.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::Error;
use tribunal_core::backend::{BackendKind, Preset, Prices, WireFormat};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// Default: by its name, `preset` or `base_url`. The table is for the user's file only.
    pub kind: Option<BackendKind>,
    /// Backends with the same one are no second opinion on each other.
    pub vendor: Option<String>,
    /// The program and its first arguments.
    pub command: Option<Vec<String>>,
    /// Variables, and paths with a `/` in them, that its program alone gets. It can write to the paths.
    pub login: Vec<String>,
    /// Your word that a subscription pays for it.
    pub subscription: bool,
    /// For the roles that name none.
    pub model: Option<String>,
    /// For `acp`: an agent whose flags and folders are known.
    pub preset: Option<Preset>,
    /// For `api`: the server's address.
    pub base_url: Option<String>,
    /// For `api`. Default: `openai`, or the provider's at its own address.
    pub format: Option<WireFormat>,
    /// For `api`: the variable that holds the key.
    pub api_key_env: Option<String>,
    /// For `api`. Default: with a key the model's own, or 128000 if that is not known; else 32000.
    pub context_tokens: Option<NonZeroU32>,
    /// For `api`: in one model call.
    pub max_output_tokens: Option<NonZeroU32>,
    pub prices: BTreeMap<String, Prices>,
}

impl BackendSettings {
    /// The keys that are set, of those that only some backends have.
    pub(crate) fn particular_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("command", self.command.is_some()),
            ("login", !self.login.is_empty()),
            ("preset", self.preset.is_some()),
            ("base_url", self.base_url.is_some()),
            ("format", self.format.is_some()),
            ("api_key_env", self.api_key_env.is_some()),
            ("context_tokens", self.context_tokens.is_some()),
            ("max_output_tokens", self.max_output_tokens.is_some()),
            ("prices", !self.prices.is_empty()),
        ];
        keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }
}

pub fn invalid(backend: &str, what: &str) -> Error {
    Error::usage(format!("[backends.{backend}] {what}"))
}
