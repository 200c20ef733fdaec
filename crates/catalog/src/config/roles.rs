//! The configuration's say on who plays a role.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::Result;
use tribunal_core::backend::{Backend, BackendKind, HOST, Link};
use tribunal_core::turn::{McpServer, RoleAssignment};

use super::{Config, set};
use crate::entries::Role;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The role's own, whatever `--backend` says.
    pub backend: Option<String>,
    /// Default: by tier, else the backend's own choice.
    pub model: Option<String>,
    /// In place of the common `fallback`.
    pub fallback: Option<Vec<String>>,
    /// Model calls within one turn.
    pub max_turns: Option<NonZeroU32>,
    /// Whether the role takes no turns.
    pub disabled: Option<bool>,
    /// The names of those that it gets. User's file only.
    pub mcp_servers: Option<Vec<String>>,
    /// From a file that was written for one kind of backend; it means nothing to another.
    #[serde(skip)]
    pub foreign_model: Option<(BackendKind, String)>,
}

impl AgentSettings {
    pub(crate) fn overlay(&mut self, over: Self) {
        let Self { backend, model, fallback, max_turns, disabled, mcp_servers, foreign_model } =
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
        set(&mut self.foreign_model, foreign_model);
    }
}

impl Config {
    pub fn assignment(&self, role: &Role, backend: Backend) -> Result<RoleAssignment> {
        let (own, mut fallbacks) =
            (Link { model: self.model(role, &backend), backend }, Vec::new());
        let spare = tribunal_agents::capabilities(&own.backend)
            .fallback_model
            .filter(|_| own.model.is_some());
        let mut links = Vec::from_iter(
            spare.map(|model| Link { model: Some(model.to_owned()), ..own.clone() }),
        );
        for text in role.settings.fallback.as_ref().or(self.fallback.as_ref()).into_iter().flatten()
        {
            let Link { backend, model } = self.link(text)?;
            links.push(Link { model: model.or_else(|| self.usual_model(role, &backend)), backend });
        }
        for link in links {
            let is_hosted = link.backend.name == HOST || own.backend.name == HOST;
            if link != own && !is_hosted && !fallbacks.contains(&link) {
                fallbacks.push(link);
            }
        }
        Ok(RoleAssignment {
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
        let foreign = role.settings.foreign_model.as_ref();
        let of_its_file = foreign.filter(|(kind, _)| *kind == backend.kind).map(|(_, model)| model);
        let by_tier = self.tiers.get(&backend.name).and_then(|models| models.get(&role.tier));
        let model = of_its_file.or(by_tier).filter(|model| *model != "inherit");
        model.or(backend.model.as_ref()).cloned()
    }
}
