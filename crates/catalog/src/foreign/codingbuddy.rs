//! CodingBuddy's configuration, agents and modes.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::turn::Access;

use crate::Catalog;
use crate::config::{AgentSettings, Config, Loaded};
use crate::entries::{ModeName, RoleFile, Tier};
use crate::keys::{Names, Remarks, Source};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ConfigFile {
    language: Option<String>,
    ai: Ai,
    auto: Auto,
    project_name: Value,
    description: Value,
    tech_stack: Value,
    architecture: Value,
    conventions: Value,
    test_strategy: Value,
    key_files: Value,
    avoid: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Ai {
    default_model: Option<String>,
    primary_agent: Option<String>,
    exclude_agents: Names,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Auto {
    max_iterations: Option<NonZeroU32>,
}

pub fn config(data: Value, source: &Source, loaded: &mut Loaded) -> Result<()> {
    let file: ConfigFile = source.read(data, &mut loaded.remarks)?;
    let mut config = Config {
        language: file.language,
        primary_agent: file.ai.primary_agent,
        ..Config::default()
    };
    config.auto.max_iterations = file.auto.max_iterations;
    if let Some(model) = file.ai.default_model {
        let models = [Tier::Fast, Tier::Standard, Tier::Deep].map(|tier| (tier, model.clone()));
        config.tiers.insert("claude".to_owned(), models.into());
    }
    let disabled = AgentSettings { disabled: Some(true), ..AgentSettings::default() };
    config.agents.extend(file.ai.exclude_agents.0.into_iter().map(|role| (role, disabled.clone())));
    loaded.overlay(config, source);
    let facts = [
        ("Project", file.project_name),
        ("About", file.description),
        ("Stack", file.tech_stack),
        ("Architecture", file.architecture),
        ("Conventions", file.conventions),
        ("Tests", file.test_strategy),
        ("Key files", file.key_files),
        ("Avoid", file.avoid),
    ];
    let facts = facts
        .iter()
        .map(|(label, value)| (label, in_words(value)))
        .filter(|(_, words)| !words.is_empty());
    loaded.project_facts.extend(facts.map(|(label, words)| format!("- {label}: {words}")));
    Ok(())
}

fn in_words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key} ({})", in_words(value)))
            .collect::<Vec<_>>()
            .join("; "),
        other => other.to_string(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AgentFile {
    name: Option<String>,
    description: Option<String>,
    role: AgentRole,
    context_files: Vec<String>,
    model: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AgentRole {
    title: Option<String>,
    r#type: Option<String>,
    expertise: Vec<String>,
    responsibilities: Vec<String>,
}

/// The front matter and the prompt that an agent's JSON amounts to.
pub fn agent(source: &Source, remarks: &mut Remarks) -> Result<(RoleFile, String)> {
    let file: AgentFile = source.read(super::json(source)?, remarks)?;
    let title = file.role.title.or(file.name).map(|title| format!("Your job: {title}."));
    let mut parts: Vec<String> = title.into_iter().chain(file.description.clone()).collect();
    let lists = [
        ("You know:", file.role.expertise),
        ("You see to:", file.role.responsibilities),
        ("Read these first:", file.context_files),
    ];
    for (heading, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        parts.push(format!("{heading}\n- {}", items.join("\n- ")));
    }
    // Only a primary agent leads work; the others advise.
    let leads = file.role.r#type.as_deref() == Some("primary");
    let role = RoleFile {
        description: file.description,
        model: file.model.as_str().or(file.model["preferred"].as_str()).map(str::to_owned),
        implied_access: Some(if leads { Access::Write } else { Access::Read }),
        ..RoleFile::default()
    };
    Ok((role, parts.join("\n\n")))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ModesFile {
    default_mode: Option<ModeName>,
    modes: BTreeMap<String, ModeSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModeSettings {
    description: Option<String>,
    instructions: Option<String>,
    delegates_to: Option<String>,
    #[serde(rename = "defaultSpecialists")]
    default_specialists: Option<Names>,
}

pub fn modes(source: &Source, catalog: &mut Catalog, remarks: &mut Remarks) -> Result<()> {
    let mut file: ModesFile = source.read(super::json(source)?, remarks)?;
    catalog.default_mode = file.default_mode;
    for mode in catalog.modes.iter_mut() {
        let Some(settings) = file.modes.remove(&mode.mode.name().to_uppercase()) else { continue };
        mode.about.source = source.name.to_owned();
        mode.about.description = settings.description.unwrap_or(mode.about.description.clone());
        mode.instructions = settings.instructions.unwrap_or(mode.instructions.clone());
        mode.agent = settings.delegates_to.unwrap_or(mode.agent.clone());
        mode.specialists = settings.default_specialists.unwrap_or(mode.specialists.clone());
    }
    Ok(())
}
