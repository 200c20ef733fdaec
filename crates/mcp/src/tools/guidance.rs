//! Guidance for a host that does the work itself, with CodingBuddy's arguments and reply fields.

use std::collections::BTreeMap;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::{Kind, ModeName, Role, Serves};
use tribunal_catalog::route::{Router, dispatch_entry, dispatch_prompt, split_keyword};
use tribunal_catalog::{Catalog, Changed, language};
use tribunal_core::finding::Severity;
use tribunal_core::text::excerpt;
use tribunal_core::{Error, Result};

use crate::library::how_to_start;
use crate::tool::{Effect, Site, Tool};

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
        Tool::new(
            "analyze_task",
            Effect::Reads,
            "A task's kind, risks, checklists and specialists, by its words and files.",
            analyze_task,
        ),
        Tool::new(
            "review_pr",
            Effect::Fetches,
            "A pull request's diff, checklists, specialists and acceptance criteria, for a review of your own. It posts nothing.",
            review_pr,
        ),
    ]
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Mode {
    Plan,
    Act,
    Eval,
    Auto,
}

impl From<Mode> for ModeName {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Plan => Self::Plan,
            Mode::Act => Self::Act,
            Mode::Eval => Self::Eval,
            Mode::Auto => Self::Auto,
        }
    }
}

/// And the prompt without its keyword.
fn mode_of<'p>(
    catalog: &Catalog,
    given: Option<Mode>,
    prompt: &'p str,
) -> Result<(ModeName, &'p str)> {
    if prompt.trim().is_empty() {
        return Err(Error::usage("the prompt is empty"));
    }
    let (keyword, request) = split_keyword(catalog, prompt);
    Ok((
        given.map(Into::into).or(keyword).or(catalog.default_mode).unwrap_or(ModeName::Plan),
        request,
    ))
}

fn has_teams() -> bool {
    std::env::var_os("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS").is_some_and(|value| value == "1")
}

fn has_tmux() -> bool {
    which::which("tmux").is_ok()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Activate {
    prompt: String,
    mode: Option<Mode>,
    primary_agent: Option<String>,
}

async fn activate(site: &Site, args: Activate) -> Result<Value> {
    let catalog = site.project()?.catalog;
    let (mode, request) = mode_of(&catalog, args.mode, &args.prompt)?;
    let router = Router::new(&catalog, request, &[]);
    let lead = match &args.primary_agent {
        Some(name) => catalog.role(name)?,
        None => router.lead(mode, None, &site.dir)?.role,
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
        "languageInstruction": language::instruction(catalog.language_for(&args.prompt)),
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

async fn get_skill(site: &Site, args: GetSkill) -> Result<Value> {
    let catalog = site.project()?.catalog;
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

async fn parse_mode(site: &Site, args: ParseMode) -> Result<Value> {
    let project = site.project()?;
    mode_of(&project.catalog, None, &args.prompt)?;
    let mut reply =
        json!(project.route(&args.prompt, args.recommended_agent.as_deref(), &[], &site.dir)?);
    reply["availableStrategies"] =
        [("subagent", true), ("taskmaestro", has_tmux()), ("teams", has_teams())]
            .iter()
            .filter(|(_, exists)| *exists)
            .map(|(name, _)| *name)
            .collect();
    if !has_tmux() {
        reply["taskmaestroInstallHint"] =
            json!("taskmaestro needs tmux; until that is installed, use subagent.");
    }
    Ok(reply)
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
    mode: Mode,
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
fn cast(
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

async fn dispatch_agents(site: &Site, args: Dispatch) -> Result<Value> {
    let (catalog, request, files) =
        (site.project()?.catalog, &args.task_description, &args.target_files);
    let (mode, router, language) = (
        catalog.mode(args.mode.into())?,
        Router::new(&catalog, request, files),
        language::instruction(catalog.language_for(request)),
    );
    let usual = || {
        router
            .specialists(mode.mode)
            .unwrap_or_default()
            .iter()
            .map(|role| role.name().to_owned())
            .collect()
    };
    let is_parallel =
        args.include_parallel || !matches!(args.execution_strategy, Strategy::Subagent);
    let (specialists, mut failed) = cast(
        &catalog,
        &Some(args.specialists.unwrap_or_else(usual)).filter(|_| is_parallel).unwrap_or_default(),
        &args.inline_agents,
    );
    let (lead, also) = cast(
        &catalog,
        &[args
            .primary_agent
            .unwrap_or(router.lead(mode.mode, None, &site.dir)?.role.name().to_owned())],
        &args.inline_agents,
    );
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
            (reply["executionStrategy"], reply["taskmaestro"]) = (
                json!("taskmaestro"),
                json!({"sessionName": name, "paneCount": members.len(), "assignments": members}),
            );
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
    mode: Mode,
    specialists: Vec<String>,
    #[serde(default)]
    target_files: Vec<String>,
    #[serde(default)]
    shared_context: String,
    #[serde(default)]
    verbosity: Verbosity,
}

async fn prepare_parallel_agents(site: &Site, args: Prepare) -> Result<Value> {
    let catalog = site.project()?.catalog;
    let (mode, language) = (
        catalog.mode(args.mode.into())?,
        language::instruction(catalog.language_for(&args.shared_context)),
    );
    let (roles, failed) = cast(&catalog, &args.specialists, &BTreeMap::new());
    let agent = |role: &Role| {
        let checklist = role
            .checklist
            .as_deref()
            .and_then(|domain| catalog.checklists.find(domain))
            .filter(|_| args.verbosity == Verbosity::Full);
        let prompt =
            dispatch_prompt(role, mode, &args.shared_context, &args.target_files, &language)
                + &checklist.map(|list| format!("\n\n{}", list.as_text())).unwrap_or_default();
        json!({"id": role.name(), "displayName": role.display_name(), "description": role.about.description, "taskPrompt": (args.verbosity != Verbosity::Minimal).then_some(prompt)})
    };
    Ok(
        json!({"agents": roles.iter().map(agent).collect::<Vec<_>>(), "failedAgents": failed, "parallelExecutionHint": "Start one background subagent for each taskPrompt, all in one message."}),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Conventions {
    project_root: Option<String>,
}

async fn get_code_conventions(site: &Site, args: Conventions) -> Result<Value> {
    let dir = tribunal_engine::real_path(&site.dir.join(args.project_root.unwrap_or_default()));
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

async fn list_skills(site: &Site, args: ListSkills) -> Result<Value> {
    let (catalog, range) = (
        site.project()?.catalog,
        args.min_priority.unwrap_or(f64::MIN)..=args.max_priority.unwrap_or(f64::MAX),
    );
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

async fn recommend_skills(site: &Site, Prompt { prompt }: Prompt) -> Result<Value> {
    Ok(
        json!({"recommendations": site.project()?.catalog.recommend_skills(&prompt), "originalPrompt": prompt}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct Analyze {
    prompt: String,
    #[serde(default)]
    files: Vec<String>,
    mode: Option<Mode>,
}

/// By domain: for these files, and whole where the request speaks of its topic.
fn checklists(catalog: &Catalog, router: &Router, files: &[Changed]) -> Vec<Value> {
    let is_named = |domain: &str| {
        router
            .serving(Serves::Specialist)
            .any(|role| role.checklist.as_deref() == Some(domain) && router.is_about(role))
    };
    let lists = catalog.checklists.iter().map(|list| {
        let name = &list.about.name;
        let items: Vec<_> = if is_named(name) {
            list.categories.iter().flat_map(|it| &it.items).collect()
        } else {
            catalog.checklist_for(files, |domain| domain == name)
        };
        (!items.is_empty()).then(|| json!({"domain": name, "items": items}))
    });
    lists.flatten().collect()
}

fn recommended(router: &Router, mode: ModeName) -> Result<Vec<Value>> {
    let reason = |role: &Role| {
        if router.is_called_for(role) {
            "the request or its files call for it"
        } else {
            "it is usual in this mode"
        }
    };
    let mut roles = router.specialists(mode)?;
    roles.sort_by_key(|role| !router.is_called_for(role));
    Ok((1..).zip(roles).map(|(priority, role): (u32, _)| json!({"name": role.name(), "reason": reason(role), "priority": priority})).collect())
}

async fn analyze_task(site: &Site, args: Analyze) -> Result<Value> {
    let catalog = site.project()?.catalog;
    let (mode, request) = mode_of(&catalog, args.mode, &args.prompt)?;
    let (router, skills) =
        (Router::new(&catalog, request, &args.files), catalog.recommend_skills(request));
    let lists = checklists(
        &catalog,
        &router,
        &router.paths.iter().map(|path| Changed::new(path, "")).collect::<Vec<_>>(),
    );
    let areas: Vec<&str> = router
        .serving(Serves::Specialist)
        .filter(|role| router.is_called_for(role))
        .map(|role| role.name().trim_end_matches("-specialist"))
        .collect();
    let count = |severity: Severity| {
        lists
            .iter()
            .flat_map(|list| list["items"].as_array())
            .flatten()
            .filter(|item| item["priority"] == severity.name())
            .count()
    };
    let summary: BTreeMap<_, _> =
        [Severity::Critical, Severity::High, Severity::Medium, Severity::Low]
            .map(|it| (it.name(), count(it)))
            .into();
    let level = |score: usize| ["low", "medium", "medium", "high"][score.min(3)];
    let lead = router.lead(ModeName::Act, None, &site.dir)?;
    let intent = if skills.iter().any(|it| it.skill_name == "systematic-debugging") {
        "bug_fix"
    } else if mode == ModeName::Eval {
        "review"
    } else {
        "feature_development"
    };
    let phases = ["plan", "act", "eval"]
        .iter()
        .filter_map(|name| catalog.modes.find(name))
        .map(|it| json!({"phase": it.mode, "focus": [it.instructions]}));
    Ok(json!({
        "analysis": {"intent": intent, "category": areas.first().copied().unwrap_or("general"), "complexity": level((areas.len() + router.paths.len() + request.len() / 400) / 2), "keywords": skills.iter().flat_map(|it| &it.matched_patterns).collect::<Vec<_>>()},
        "riskAssessment": {"level": if areas.contains(&"security") { "high" } else { level(areas.len().min(2)) }, "reason": format!("by its words and files alone; it touches {} specialist fields", areas.len()), "attentionAreas": areas},
        "checklistSummary": {"total": summary.values().sum::<usize>(), "byPriority": summary}, "checklists": lists,
        "recommendedSpecialists": recommended(&router, mode)?, "suggestedWorkflow": {"phases": phases.collect::<Vec<_>>()},
        "contextHints": {"files": router.paths, "actAgent": lead.role.name(), "skills": skills.iter().map(|it| it.skill_name).collect::<Vec<_>>()},
    }))
}

#[derive(Deserialize, JsonSchema)]
struct ReviewPr {
    pr_number: u64,
    issue_number: Option<u64>,
    /// Milliseconds; default 30000
    timeout: Option<u64>,
}

async fn review_pr(site: &Site, args: ReviewPr) -> Result<Value> {
    let (started, engine, most) = (Instant::now(), site.engine()?, args.timeout.unwrap_or(30_000));
    let reading = tokio::time::timeout(
        std::time::Duration::from_millis(most),
        engine.read_pull(args.pr_number, args.issue_number),
    );
    let pull = reading.await.map_err(|_| {
        Error::failed(format!("the forge took over {most} ms")).hint("raise `timeout`")
    })??;
    let (catalog, files): (_, Vec<String>) =
        (&pull.catalog, pull.files.iter().map(|file| file.path.clone()).collect());
    let (router, changed) = (
        Router::new(catalog, &pull.title, &files),
        pull.patches.iter().map(|(file, patch)| Changed::new(file, patch)).collect::<Vec<_>>(),
    );
    let share = (30_000 / pull.patches.len().max(1)).max(300);
    let diff: String = pull.patches.iter().map(|(_, patch)| excerpt(patch, share)).collect();
    Ok(json!({
        "prMeta": {"title": pull.title, "branch": pull.branch, "base": pull.onto, "author": pull.author, "head": pull.head, "changedFiles": files,
                   "additions": pull.files.iter().filter_map(|file| file.added).sum::<u64>(), "deletions": pull.files.iter().filter_map(|file| file.removed).sum::<u64>()},
        "changedFiles": files, "diff": excerpt(&diff, 32_000), "ci": pull.ci, "checklists": checklists(catalog, &router, &changed),
        "recommendedSpecialists": recommended(&router, ModeName::Eval)?, "acceptanceCriteria": pull.requirements,
        "reviewProtocol": catalog.rules.find("pr-review-cycle").map(|rule| &rule.content), "duration": started.elapsed().as_millis(),
    }))
}
