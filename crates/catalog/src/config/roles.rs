//! The configuration's say on who plays a role.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use tribunal_core::turn::{Backend, BackendKind, McpServer};

use super::{Config, set};
use crate::entries::Role;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub backend: Option<String>,
    pub model: Option<String>,
    /// Model calls within one turn.
    pub max_turns: Option<NonZeroU32>,
    pub disabled: Option<bool>,
    pub mcp_servers: Option<Vec<String>>,
    /// From a file that was written for Claude Code; it means nothing to another backend.
    #[serde(skip)]
    pub claude_model: Option<String>,
}

impl AgentSettings {
    pub(crate) fn overlay(&mut self, over: Self) {
        let Self { backend, model, max_turns, disabled, mcp_servers, claude_model } = over;
        set(&mut self.mcp_servers, mcp_servers);
        // A model's name means nothing to another backend.
        if backend.is_some() && backend != self.backend {
            self.model = None;
        }
        set(&mut self.backend, backend);
        set(&mut self.model, model);
        set(&mut self.max_turns, max_turns);
        set(&mut self.disabled, disabled);
        set(&mut self.claude_model, claude_model);
    }
}

impl Config {
    pub fn servers(&self, role: &Role) -> Vec<McpServer> {
        let server = |name: &String| McpServer {
            name: name.clone(),
            ..self.mcp_servers.get(name).cloned().unwrap_or_default()
        };
        role.settings.mcp_servers.iter().flatten().map(server).collect()
    }

    /// Nothing leaves the choice to the backend.
    pub fn model(&self, role: &Role, backend: &Backend) -> Option<String> {
        let settings = &role.settings;
        let is_its_backend = settings.backend.as_ref().is_none_or(|name| *name == backend.name);
        let named = settings.model.as_ref().filter(|_| is_its_backend);
        let for_claude =
            settings.claude_model.as_ref().filter(|_| backend.kind == BackendKind::Claude);
        let by_tier = self.tiers.get(&backend.name).and_then(|models| models.get(&role.tier));
        named.or(for_claude).or(by_tier).filter(|model| *model != "inherit").cloned()
    }
}
