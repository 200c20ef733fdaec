//! The configuration's say on who plays a role.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use tribunal_core::Result;
use tribunal_core::backend::{Backend, BackendKind, HOST, Link};
use tribunal_core::turn::{McpServer, Player};

use super::{Config, set};
use crate::entries::Role;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub backend: Option<String>,
    pub model: Option<String>,
    /// Each is `BACKEND` or `BACKEND:MODEL`.
    pub fallback: Option<Vec<String>>,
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
        let Self { backend, model, fallback, max_turns, disabled, mcp_servers, claude_model } =
            over;
        set(&mut self.mcp_servers, mcp_servers);
        // A model's name means nothing to another backend.
        if backend.is_some() && backend != self.backend {
            self.model = None;
        }
        set(&mut self.backend, backend);
        set(&mut self.model, model);
        set(&mut self.fallback, fallback);
        set(&mut self.max_turns, max_turns);
        set(&mut self.disabled, disabled);
        set(&mut self.claude_model, claude_model);
    }
}

impl Config {
    pub fn player(&self, role: &Role, backend: Backend) -> Result<Player> {
        let (own, mut fallbacks) =
            (Link { model: self.model(role, &backend), backend }, Vec::new());
        // Cursor has an allowance of its own for the models that it picks itself.
        let mut links = Vec::from_iter(
            (own.backend.kind == BackendKind::Cursor && own.model.is_some())
                .then(|| Link { model: Some("auto".to_owned()), ..own.clone() }),
        );
        for text in role.settings.fallback.as_ref().or(self.fallback.as_ref()).into_iter().flatten()
        {
            let Link { backend, model } = self.link(text)?;
            links.push(Link { model: model.or_else(|| self.usual_model(role, &backend)), backend });
        }
        for link in links
            .into_iter()
            .filter(|link| *link != own && link.backend.name != HOST && own.backend.name != HOST)
        {
            if !fallbacks.contains(&link) {
                fallbacks.push(link);
            }
        }
        Ok(Player {
            role: role.name().to_owned(),
            backend: own.backend,
            model: own.model,
            mcp_servers: self.servers(role),
            fallbacks,
        })
    }

    fn servers(&self, role: &Role) -> Vec<McpServer> {
        let server = |name: &String| McpServer {
            name: name.clone(),
            ..self.mcp_servers.get(name).cloned().unwrap_or_default()
        };
        role.settings.mcp_servers.iter().flatten().map(server).collect()
    }

    /// Nothing leaves the choice to the backend.
    pub(crate) fn model(&self, role: &Role, backend: &Backend) -> Option<String> {
        let is_its_backend =
            role.settings.backend.as_ref().is_none_or(|name| *name == backend.name);
        match role.settings.model.as_deref().filter(|_| is_its_backend) {
            Some("inherit") => backend.model.clone(),
            Some(named) => Some(named.to_owned()),
            None => self.usual_model(role, backend),
        }
    }

    /// On a backend for which the role names none.
    fn usual_model(&self, role: &Role, backend: &Backend) -> Option<String> {
        let for_claude =
            role.settings.claude_model.as_ref().filter(|_| backend.kind == BackendKind::Claude);
        let by_tier = self.tiers.get(&backend.name).and_then(|models| models.get(&role.tier));
        for_claude
            .or(by_tier)
            .filter(|model| *model != "inherit")
            .or(backend.model.as_ref())
            .cloned()
    }
}
