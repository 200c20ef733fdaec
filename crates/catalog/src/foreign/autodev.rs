//! `.autodev/config.json`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::backend::BackendKind;

use crate::config::{AgentSettings, Config, Dollars, Loaded};
use crate::keys::Source;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "schema_version")]
    _schema_version: IgnoredAny,
    platform: Option<Platform>,
    qa_retry_limit: Option<u32>,
    agents: BTreeMap<String, Agent>,
    guardrails: Guardrails,
    tournaments: Tournaments,
}

/// It is read only to tell whose models the file names. Which backend pays is the user's choice.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Platform {
    Auto,
    ClaudeCode,
    Cursor,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Agent {
    model: Option<String>,
    disabled: Option<bool>,
    max_turns: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Guardrails {
    cost_budget_usd_per_plan: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tournaments {
    plan: Tournament,
    r#impl: Tournament,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tournament {
    enabled: Option<bool>,
    max_rounds: Option<u32>,
}

impl Tournament {
    /// Only ever fewer, so that a file written for another tool cannot raise the bill.
    fn rounds(&self, usual: u32) -> Option<u32> {
        let rounds = if self.enabled == Some(false) { Some(0) } else { self.max_rounds };
        rounds.filter(|rounds| *rounds < usual)
    }
}

pub fn config(data: Value, source: &Source, loaded: &mut Loaded) -> Result<()> {
    let file: File = source.read(data, &mut loaded.remarks)?;
    let is_cursor = file.platform == Some(Platform::Cursor);
    let owner = if is_cursor { BackendKind::Cursor } else { BackendKind::Claude };
    let mut config = Config::default();
    config.limits.retries = file.qa_retry_limit;
    config.limits.budget_usd = file.guardrails.cost_budget_usd_per_plan;
    config.tournament.plan_rounds =
        file.tournaments.plan.rounds(loaded.config.tournament.plan_rounds());
    config.tournament.code_rounds =
        file.tournaments.r#impl.rounds(loaded.config.tournament.code_rounds());
    for (role, Agent { model, disabled, max_turns }) in file.agents {
        let foreign_model = model.filter(|model| model != "auto").map(|model| (owner, model));
        let settings = AgentSettings { foreign_model, disabled, max_turns, ..Default::default() };
        config.agents.insert(role, settings);
    }
    loaded.overlay(config, source);
    Ok(())
}
