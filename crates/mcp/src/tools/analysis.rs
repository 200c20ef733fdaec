//! The checklists and specialists that a task or a pull request calls for.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::{ModeName, Role, Serves};
use tribunal_catalog::route::Router;
use tribunal_catalog::{Catalog, Changed};
use tribunal_core::finding::Severity;
use tribunal_core::text::excerpt;
use tribunal_core::{Error, Result};

use super::guidance::mode_of;
use crate::tool::{Effect, Tool, ToolContext};

pub fn tools() -> Vec<Tool> {
    vec![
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

#[derive(Deserialize, JsonSchema)]
struct Analyze {
    prompt: String,
    #[serde(default)]
    files: Vec<String>,
    mode: Option<ModeName>,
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

async fn analyze_task(ctx: &ToolContext, args: Analyze) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let (mode, request) = mode_of(&catalog, args.mode, &args.prompt)?;
    let (router, skills) =
        (Router::new(&catalog, request, &args.files), catalog.recommend_skills(request));
    let files: Vec<Changed> = router.paths.iter().map(|path| Changed::new(path, "")).collect();
    let lists = checklists(&catalog, &router, &files);
    let areas: Vec<&str> = router
        .serving(Serves::Specialist)
        .filter(|role| router.is_called_for(role))
        .map(|role| role.name().trim_end_matches("-specialist"))
        .collect();
    let count = |severity: Severity| {
        let items = lists.iter().flat_map(|list| list["items"].as_array()).flatten();
        items.filter(|item| item["priority"] == severity.name()).count()
    };
    let summary: BTreeMap<_, _> =
        [Severity::Critical, Severity::High, Severity::Medium, Severity::Low]
            .map(|it| (it.name(), count(it)))
            .into();
    let level = |score: usize| ["low", "medium", "medium", "high"][score.min(3)];
    let lead = router.lead(ModeName::Act, None, &ctx.dir)?;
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

async fn review_pr(ctx: &ToolContext, args: ReviewPr) -> Result<Value> {
    let (started, engine, most) = (Instant::now(), ctx.engine()?, args.timeout.unwrap_or(30_000));
    let reading = engine.read_pull(args.pr_number, args.issue_number);
    let pull =
        tokio::time::timeout(Duration::from_millis(most), reading).await.map_err(|_| {
            Error::failed(format!("the forge took over {most} ms")).hint("raise `timeout`")
        })??;
    let files: Vec<String> = pull.files.iter().map(|file| file.path.clone()).collect();
    let (catalog, router) = (&pull.catalog, Router::new(&pull.catalog, &pull.title, &files));
    let changed =
        Vec::from_iter(pull.patches.iter().map(|(file, patch)| Changed::new(file, patch)));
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
