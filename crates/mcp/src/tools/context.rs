//! The context file and its briefings, for hosts that have no memory of their own.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::ModeName;
use tribunal_catalog::output::TextFile;
use tribunal_core::text::{name_of, one_line};
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result};
use tribunal_process::secrets::Secrets;

use crate::tool::{Effect, Tool, ToolContext};

const CONTEXT: &str = "docs/codingbuddy/context.md";
const BRIEFINGS: &str = "docs/codingbuddy/briefings";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "update_context",
            Effect::Destroys,
            "Keep decisions and progress in docs/codingbuddy/context.md. PLAN starts the file afresh; other modes add to it.",
            update_context,
        ),
        Tool::new(
            "create_briefing",
            Effect::Records,
            "Save the decisions, pending tasks and changed files for a later session.",
            create_briefing,
        ),
        Tool::new(
            "resume_session",
            Effect::Reads,
            "Read a briefing; by default the newest.",
            resume_session,
        ),
    ]
}

#[derive(Deserialize, JsonSchema, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    InProgress,
    Completed,
    Blocked,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    mode: ModeName,
    title: Option<String>,
    task: Option<String>,
    primary_agent: Option<String>,
    recommended_act_agent: Option<String>,
    recommended_act_agent_confidence: Option<f64>,
    decisions: Option<Vec<String>>,
    notes: Option<Vec<String>>,
    progress: Option<Vec<String>>,
    findings: Option<Vec<String>>,
    recommendations: Option<Vec<String>>,
    status: Option<Status>,
}

fn line(text: &str) -> String {
    one_line(&Secrets::of_this_process().redact(text), 4000)
}

fn list(title: &str, items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("- {}\n", line(item))).collect();
    if items.is_empty() { String::new() } else { format!("\n### {title}\n\n{lines}") }
}

/// Its title, and each `##` section with its `**Key**: value` lines and its `###` lists.
fn read(text: &str) -> (String, Vec<Value>) {
    let (mut title, mut sections, mut list) = (String::new(), Vec::<Value>::new(), String::new());
    let key = |words: &str| {
        let joined = words.trim().replace(' ', "");
        let first = joined.chars().take(1).flat_map(char::to_lowercase);
        first.chain(joined.chars().skip(1)).collect::<String>()
    };
    for line in text.lines().map(str::trim_end) {
        if let Some(words) = line.strip_prefix("# ") {
            title = words.split_once(": ").map_or(words, |(_, title)| title).to_owned();
        } else if let Some(heading) = line.strip_prefix("## ") {
            sections.push(json!({"mode": heading.split(' ').next()}));
            list.clear();
        } else if let Some(heading) = line.strip_prefix("### ") {
            list = key(heading);
        } else if let (Some(section), Some((name, value))) =
            (sections.last_mut(), line.strip_prefix("**").and_then(|rest| rest.split_once("**: ")))
        {
            section[key(name)] = json!(value);
        } else if let (Some(section), Some(item), false) =
            (sections.last_mut(), line.strip_prefix("- "), list.is_empty())
        {
            match &mut section[&list] {
                Value::Array(items) => items.push(json!(item)),
                other => *other = json!([item]),
            }
        }
    }
    (title, sections)
}

fn gathered(sections: &[Value], key: &str) -> Vec<String> {
    let items = sections.iter().filter_map(|section| section[key].as_array()).flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}

async fn update_context(ctx: &ToolContext, args: Update) -> Result<Value> {
    let (file, mode) = (TextFile::open_within(&ctx.project()?.root, CONTEXT)?, name_of(&args.mode));
    let facts = [
        ("Task", args.task),
        ("Primary Agent", args.primary_agent),
        ("Recommended Act Agent", args.recommended_act_agent),
        (
            "Recommended Act Agent Confidence",
            args.recommended_act_agent_confidence.map(|it| it.to_string()),
        ),
        ("Status", args.status.map(|status| name_of(&status).to_owned())),
    ];
    let lists = [
        ("Decisions", args.decisions),
        ("Notes", args.notes),
        ("Progress", args.progress),
        ("Findings", args.findings),
        ("Recommendations", args.recommendations),
    ];
    let mut section = format!("## {mode}\n");
    for (name, value) in facts {
        section.extend(value.map(|value| format!("\n**{name}**: {}\n", line(&value))));
    }
    section.extend(lists.map(|(title, items)| list(title, &items.unwrap_or_default())));
    let text = match file.text.as_ref().filter(|_| args.mode != ModeName::Plan) {
        Some(old) if old.ends_with(&file.styled(&section)) => old.clone(),
        Some(_) => file.with_added(&section),
        None => file.styled(&format!(
            "# Context: {}\n\n{section}",
            line(args.title.as_deref().unwrap_or("untitled"))
        )),
    };
    file.write(&text)?;
    let (title, sections) = read(&text);
    let status = sections.iter().rev().find_map(|section| section.get("status"));
    Ok(
        json!({"success": true, "filePath": CONTEXT, "document": {"metadata": {"title": title, "currentMode": mode, "status": status, "lastUpdatedAt": Timestamp::now().to_string()}, "sections": sections}}),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Brief {
    context_path: Option<String>,
    /// This project, or a folder in it
    project_root: Option<String>,
}

async fn create_briefing(ctx: &ToolContext, args: Brief) -> Result<Value> {
    let (root, engine) = (ctx.project()?.root, ctx.engine()?);
    let folder = Path::new(args.project_root.as_deref().unwrap_or_default());
    let within = |path: &str| folder.join(path).display().to_string();
    let context_path = within(args.context_path.as_deref().unwrap_or(CONTEXT));
    let context = TextFile::open_within(&root, &context_path)?.text;
    if let (None, Some(path)) = (&context, &args.context_path) {
        return Err(Error::usage(format!("{path} is not a file")));
    }
    let (title, sections) = read(&context.unwrap_or_default());
    let last_completed = sections.iter().rposition(|section| section["status"] == "completed");
    let unfinished = &sections[last_completed.map_or(0, |at| at + 1)..];
    let mut pending: Vec<String> = unfinished
        .iter()
        .filter_map(|section| section["task"].as_str().map(str::to_owned))
        .chain(gathered(unfinished, "progress"))
        .chain(gathered(unfinished, "recommendations"))
        .collect();
    for run in engine.status(None, false, 20).await?.iter().filter(|run| !run.outcome.is_final()) {
        pending.push(format!("Tribunal run {} is {}: {}", run.run, run.outcome.name(), run.title));
    }
    let (decisions, mut changed) =
        (gathered(&sections, "decisions"), engine.uncommitted_files().await?);
    changed.retain(|file| !file.contains(BRIEFINGS));
    let mode = sections.last().and_then(|section| section["mode"].as_str()).unwrap_or("PLAN");
    let path =
        within(&format!("{BRIEFINGS}/{}.md", Timestamp::now().to_string().replace(':', "-")));
    TextFile::open_within(&root, &path)?.write(&format!(
        "# Briefing: {title}\n\n## {mode}\n{}{}{}",
        list("Decisions", &decisions),
        list("Pending Tasks", &pending),
        list("Changed Files", &changed)
    ))?;
    Ok(
        json!({"filePath": path, "decisions": decisions, "pendingTasks": pending, "changedFiles": changed, "resumeCommand": format!("{mode} continue {title}").trim_end()}),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resume {
    briefing_path: Option<String>,
}

async fn resume_session(ctx: &ToolContext, args: Resume) -> Result<Value> {
    let root = ctx.project()?.root;
    let none = || Error::usage("there is no such briefing").hint("create_briefing makes one");
    let files = std::fs::read_dir(root.join(BRIEFINGS)).into_iter().flatten().flatten();
    let names = files.filter_map(|entry| entry.file_name().into_string().ok());
    let newest = || Some(format!("{BRIEFINGS}/{}", names.filter(|it| it.ends_with(".md")).max()?));
    let path = args.briefing_path.or_else(newest).ok_or_else(none)?;
    let (title, sections) = read(&TextFile::open_within(&root, &path)?.text.ok_or_else(none)?);
    let mode = sections.first().and_then(|section| section["mode"].as_str()).unwrap_or("PLAN");
    Ok(json!({
        "title": title, "mode": mode, "decisions": gathered(&sections, "decisions"), "pendingTasks": gathered(&sections, "pendingTasks"), "changedFiles": gathered(&sections, "changedFiles"),
        "resumeCommand": format!("{mode} continue {title}").trim_end(), "contextRestored": !sections.is_empty(), "briefingPath": path,
    }))
}
