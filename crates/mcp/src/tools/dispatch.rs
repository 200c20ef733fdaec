//! Prompts and parameters for the subagents that a host starts itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::{ModeName, Role, Serves};
use tribunal_catalog::route::{Router, dispatch_entry, dispatch_prompt};
use tribunal_catalog::{Catalog, language};
use tribunal_core::Result;

use super::guidance::{has_teams, has_tmux};
use crate::tool::{Effect, Tool, ToolContext};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "dispatch_agents",
            Effect::Reads,
            "Parameters for starting a lead and specialists as subagents, in tmux panes or as a team. It starts nothing.",
            dispatch_agents,
        ),
        Tool::new(
            "prepare_parallel_agents",
            Effect::Reads,
            "A prompt for each named specialist. An unknown name fails alone.",
            prepare_parallel_agents,
        ),
    ]
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Strategy {
    #[default]
    Subagent,
    Taskmaestro,
    Teams,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Dispatch {
    mode: ModeName,
    primary_agent: Option<String>,
    specialists: Option<Vec<String>>,
    #[serde(default)]
    target_files: Vec<String>,
    #[serde(default)]
    task_description: String,
    #[serde(default)]
    include_parallel: bool,
    #[serde(default)]
    execution_strategy: Strategy,
    /// Agents of your own by name, each with a `prompt` or a `description`
    #[serde(default)]
    inline_agents: BTreeMap<String, Value>,
}

/// The roles that can be had, and a reason for each other name.
fn roles_named(
    catalog: &Catalog,
    names: &[String],
    inline: &BTreeMap<String, Value>,
) -> (Vec<Role>, Vec<Value>) {
    let (mut roles, mut failed) = (Vec::new(), Vec::new());
    for name in names {
        let own = inline.get(name).and_then(|it| {
            ["prompt", "systemPrompt", "description"].iter().find_map(|key| it[key].as_str())
        });
        match (own, catalog.role(name)) {
            (Some(prompt), _) if let Some(like) = catalog.roles.iter().find(|role| role.serves == Serves::Specialist) => {
                let mut role = Role { prompt: prompt.to_owned(), ..like.clone() };
                (role.about.name, role.about.description) = (name.clone(), tribunal_core::text::one_line(prompt, 200));
                roles.push(role);
            }
            (_, Ok(role)) if role.settings.disabled != Some(true) => roles.push(role.clone()),
            (_, found) => failed.push(json!({"id": name, "reason": found.err().map_or("it is disabled".to_owned(), |error| error.to_string())})),
        }
    }
    (roles, failed)
}

async fn dispatch_agents(ctx: &ToolContext, args: Dispatch) -> Result<Value> {
    let (catalog, request, files) =
        (ctx.project()?.catalog, &args.task_description, &args.target_files);
    let (mode, router) = (catalog.mode(args.mode)?, Router::new(&catalog, request, files));
    let language = language::instruction(catalog.language.as_deref());
    let is_parallel =
        args.include_parallel || !matches!(args.execution_strategy, Strategy::Subagent);
    let usual = router.specialists(mode.mode)?.into_iter().map(|role| role.name().to_owned());
    let names = if is_parallel { args.specialists.unwrap_or(usual.collect()) } else { Vec::new() };
    let (specialists, mut failed) = roles_named(&catalog, &names, &args.inline_agents);
    let usual_lead = router.lead(mode.mode, None, &ctx.dir)?.role.name().to_owned();
    let (lead, also) =
        roles_named(&catalog, &[args.primary_agent.unwrap_or(usual_lead)], &args.inline_agents);
    failed.extend(also);
    let prompt = |role: &Role| dispatch_prompt(role, mode, request, files, &language);
    let members: Vec<Value> = specialists.iter().map(|role| json!({"name": role.name(), "displayName": role.display_name(), "subagent_type": "general-purpose", "prompt": prompt(role)})).collect();
    let mut reply = json!({
        "primaryAgent": lead.first().map(|role| dispatch_entry(role, role.name(), prompt(role), false)),
        "parallelAgents": specialists.iter().map(|role| dispatch_entry(role, role.name(), prompt(role), true)).collect::<Vec<_>>(),
        "failedAgents": failed, "executionStrategy": "subagent",
        "executionHint": "Give each dispatchParams to your subagent tool, and name any agent that does not answer.",
    });
    let name = format!("{}-specialists", mode.about.name);
    match args.execution_strategy {
        Strategy::Subagent => {}
        Strategy::Taskmaestro if has_tmux() => {
            reply["executionStrategy"] = json!("taskmaestro");
            reply["taskmaestro"] =
                json!({"sessionName": name, "paneCount": members.len(), "assignments": members});
            reply["executionHint"] = json!(
                "Open that tmux session with a pane for each assignment, and start an agent with its prompt in each. If you cannot, use parallelAgents."
            );
        }
        Strategy::Teams if has_teams() => {
            (reply["executionStrategy"], reply["teams"]) =
                (json!("teams"), json!({"team_name": name, "teammates": members}));
            reply["executionHint"] = json!(
                "Create the team, and start each teammate in it. If you have no TeamCreate, use parallelAgents."
            );
        }
        Strategy::Taskmaestro => {
            reply["fallback"] =
                json!("taskmaestro needs tmux, which is not installed, so these are subagents")
        }
        Strategy::Teams => {
            reply["fallback"] = json!("Teams are not on in this host, so these are subagents")
        }
    }
    Ok(reply)
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verbosity {
    Minimal,
    #[default]
    Standard,
    Full,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Prepare {
    mode: ModeName,
    specialists: Vec<String>,
    #[serde(default)]
    target_files: Vec<String>,
    #[serde(default)]
    shared_context: String,
    #[serde(default)]
    verbosity: Verbosity,
}

async fn prepare_parallel_agents(ctx: &ToolContext, args: Prepare) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let (mode, language) =
        (catalog.mode(args.mode)?, language::instruction(catalog.language.as_deref()));
    let (roles, failed) = roles_named(&catalog, &args.specialists, &BTreeMap::new());
    let agent = |role: &Role| {
        let checklist = role.checklist.as_deref().and_then(|name| catalog.checklists.find(name));
        let mut prompt =
            dispatch_prompt(role, mode, &args.shared_context, &args.target_files, &language);
        if let (Some(list), Verbosity::Full) = (checklist, &args.verbosity) {
            prompt += &format!("\n\n{}", list.as_text());
        }
        json!({"id": role.name(), "displayName": role.display_name(), "description": role.about.description, "taskPrompt": (args.verbosity != Verbosity::Minimal).then_some(prompt)})
    };
    Ok(
        json!({"agents": roles.iter().map(agent).collect::<Vec<_>>(), "failedAgents": failed, "parallelExecutionHint": "Start one background subagent for each taskPrompt, all in one message."}),
    )
}
