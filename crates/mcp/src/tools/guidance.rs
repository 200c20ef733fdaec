//! Guidance for a host that does the work itself, with CodingBuddy's arguments and reply fields.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::{Kind, ModeName, Role};
use tribunal_catalog::route::{Router, split_keyword};
use tribunal_catalog::{Catalog, language};
use tribunal_core::{Error, Result};

use crate::resources::how_to_start;
use crate::tool::{Effect, Tool, ToolContext};

pub fn core() -> Vec<Tool> {
    vec![
        Tool::new(
            "activate",
            Effect::Reads,
            "The mode, rules, lead and specialists for a prompt, for work that you do yourself.",
            activate,
        ),
        Tool::new("get_skill", Effect::Reads, "A skill's text.", get_skill),
    ]
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "parse_mode",
            Effect::Reads,
            "Read a prompt's mode keyword (PLAN, ACT, EVAL, AUTO), and give its rules, agents and dispatch parameters.",
            parse_mode,
        ),
        Tool::new(
            "get_code_conventions",
            Effect::Reads,
            "What the project's compilers, linters and formatters are set to.",
            get_code_conventions,
        ),
        Tool::new("list_skills", Effect::Reads, "The skills, by priority.", list_skills),
        Tool::new(
            "recommend_skills",
            Effect::Reads,
            "The skills that a prompt calls for.",
            recommend_skills,
        ),
    ]
}

/// And the prompt without its keyword.
pub fn mode_of<'p>(
    catalog: &Catalog,
    given: Option<ModeName>,
    prompt: &'p str,
) -> Result<(ModeName, &'p str)> {
    if prompt.trim().is_empty() {
        return Err(Error::usage("the prompt is empty"));
    }
    let (keyword, request) = split_keyword(catalog, prompt);
    Ok((given.or(keyword).or(catalog.default_mode).unwrap_or(ModeName::Plan), request))
}

pub fn has_teams() -> bool {
    std::env::var_os("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS").is_some_and(|value| value == "1")
}

pub fn has_tmux() -> bool {
    which::which("tmux").is_ok()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Activate {
    prompt: String,
    mode: Option<ModeName>,
    primary_agent: Option<String>,
}

async fn activate(ctx: &ToolContext, args: Activate) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let (mode, request) = mode_of(&catalog, args.mode, &args.prompt)?;
    let router = Router::new(&catalog, request, &[]);
    let lead = match &args.primary_agent {
        Some(name) => catalog.role(name)?,
        None => router.lead(mode, None, &ctx.dir)?.role,
    };
    let specialist = |role: &Role| json!({"name": role.name(), "displayName": role.display_name(), "prompt": role.prompt, "domain": role.checklist.as_deref().unwrap_or(&role.department)});
    let teams = if has_teams() {
        "If you have TeamCreate, make the specialists a team; else use subagents."
    } else {
        "Teams are not on here, so start each specialist as a subagent."
    };
    Ok(json!({
        "mode": mode, "instructions": catalog.mode(mode)?.instructions,
        "rules": catalog.rules_in(mode).map(|rule| json!({"name": rule.about.name, "content": rule.content})).collect::<Vec<_>>(),
        "primaryAgent": {"name": lead.name(), "displayName": lead.display_name(), "systemPrompt": lead.prompt},
        "specialists": router.specialists(mode)?.into_iter().map(specialist).collect::<Vec<_>>(),
        "skills": catalog.recommend_skills(request).iter().map(|it| it.skill_name).collect::<Vec<_>>(),
        "languageInstruction": language::instruction(catalog.language.as_deref()),
        "discussion": {"format": "Each answers approve, concern or reject, with a reason.", "consensus": "An answer from all, and no reject.", "crossReview": "Each gives a view alone first, then answers the others."},
        "nativeIntegration": {
            "teams": teams, "memory": "Keep lasting decisions in your own memory; without one, use update_context.",
            "orchestration": format!("Nothing checks work that you do yourself. For evidence, {}.", how_to_start(mode)),
            "planning": "EnterPlanMode; else show the plan and wait.", "clarification": "AskUserQuestion; else ask in text.",
            "exploration": "/dream; else analyze_task.", "repetition": "/loop; else start_run.",
        },
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetSkill {
    skill_name: String,
}

async fn get_skill(ctx: &ToolContext, args: GetSkill) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let skill = catalog.show(Kind::Skill, &args.skill_name)?;
    Ok(
        json!({"name": skill.about.name, "description": skill.about.description, "content": skill.text}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct ParseMode {
    prompt: String,
    recommended_agent: Option<String>,
}

async fn parse_mode(ctx: &ToolContext, args: ParseMode) -> Result<Value> {
    let project = ctx.project()?;
    mode_of(&project.catalog, None, &args.prompt)?;
    let mut reply =
        json!(project.route(&args.prompt, args.recommended_agent.as_deref(), &[], &ctx.dir)?);
    let strategies = [("subagent", true), ("taskmaestro", has_tmux()), ("teams", has_teams())];
    let available = strategies.iter().filter(|(_, exists)| *exists);
    reply["availableStrategies"] = available.map(|(name, _)| *name).collect();
    if !has_tmux() {
        reply["taskmaestroInstallHint"] =
            json!("taskmaestro needs tmux; until that is installed, use subagent.");
    }
    Ok(reply)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Conventions {
    project_root: Option<String>,
}

async fn get_code_conventions(ctx: &ToolContext, args: Conventions) -> Result<Value> {
    let dir = tribunal_engine::real_path(&ctx.dir.join(args.project_root.unwrap_or_default()));
    if !dir.is_dir() {
        return Err(Error::usage(format!("{} is not a folder", dir.display())));
    }
    Ok(json!(tribunal_engine::conventions(&dir, None)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListSkills {
    min_priority: Option<f64>,
    max_priority: Option<f64>,
}

async fn list_skills(ctx: &ToolContext, args: ListSkills) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let range = args.min_priority.unwrap_or(f64::MIN)..=args.max_priority.unwrap_or(f64::MAX);
    let mut skills: Vec<_> =
        catalog.skills.iter().filter(|skill| range.contains(&(skill.priority as f64))).collect();
    skills.sort_by_key(|skill| std::cmp::Reverse(skill.priority));
    let listed = skills.iter().map(|it| json!({"name": it.about.name, "priority": it.priority, "description": it.about.description, "concepts": it.concepts.iter().map(|concept| &concept.name).collect::<Vec<_>>()}));
    Ok(json!({"skills": listed.collect::<Vec<_>>(), "total": skills.len()}))
}

#[derive(Deserialize, JsonSchema)]
struct Prompt {
    prompt: String,
}

async fn recommend_skills(ctx: &ToolContext, Prompt { prompt }: Prompt) -> Result<Value> {
    Ok(
        json!({"recommendations": ctx.project()?.catalog.recommend_skills(&prompt), "originalPrompt": prompt}),
    )
}
