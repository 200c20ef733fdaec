//! Views of meetings, questions and costs, under Open Coleslaw's names and arguments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tribunal_core::event::StepStatus;
use tribunal_core::meeting::Meeting;
use tribunal_core::question::Question;
use tribunal_core::run::is_task_step;
use tribunal_core::{Error, Result, RunId};
use tribunal_engine::{Branch, CostRow, MeetingReport, MeetingStatus};

use super::meetings::{MeetingId, action_items, by_department, department, find};
use crate::tool::{Effect, Nothing, Tool, ToolContext};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "get-meeting-status",
            Effect::Reads,
            "One meeting with its speakers and workers, or all that are under way.",
            get_status,
        ),
        Tool::new(
            "list-meetings",
            Effect::Reads,
            "This repository's meetings, newest first.",
            list,
        ),
        Tool::new(
            "get-mentions",
            Effect::Reads,
            "The questions that runs have for the user.",
            get_mentions,
        ),
        Tool::new(
            "respond-to-mention",
            Effect::Starts,
            "Pass on the user's own answer: one of the options.",
            respond,
        ),
        Tool::new(
            "get-agent-tree",
            Effect::Reads,
            "The departments, roles and steps of the newest run that had turns.",
            get_tree,
        ),
        Tool::new(
            "get-task-report",
            Effect::Reads,
            "How far the run that builds a meeting's action items has come.",
            get_task_report,
        ),
        Tool::new(
            "get-cost-summary",
            Effect::Reads,
            "Dollars by meeting, department and tier. A cost that is not known is null.",
            get_costs,
        ),
    ]
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Running,
    Completed,
    Cancelled,
    Failed,
    #[default]
    All,
}

pub fn status(report: &MeetingReport) -> Status {
    let has_begun = report.meeting.iter().flat_map(|it| &it.rounds).any(|round| {
        !round.openings.is_empty()
            || !round.reviews.is_empty()
            || round.votes.iter().any(|vote| vote.stance.is_some())
    });
    match report.status {
        MeetingStatus::Waiting | MeetingStatus::Paused if !has_begun => Status::Pending,
        MeetingStatus::Running | MeetingStatus::Waiting | MeetingStatus::Paused => Status::Running,
        MeetingStatus::Completed => Status::Completed,
        MeetingStatus::Cancelled => Status::Cancelled,
        MeetingStatus::Failed => Status::Failed,
    }
}

fn in_brief(report: &MeetingReport) -> Value {
    let Meeting { call, rounds, .. } = report.meeting.clone().unwrap_or_default();
    let phase = match status(report) {
        Status::Pending => "convening",
        Status::Running => "discussion",
        _ => "minutes-generation",
    };
    json!({
        "id": report.id, "topic": report.topic, "agenda": call.agenda, "status": status(report), "phase": phase, "rounds": rounds.len(), "consensus": report.consensus,
        "participantCount": call.attendees.len() + 1, "participantIds": std::iter::once("planner".to_owned()).chain(call.attendees).collect::<Vec<_>>(),
        "startedAt": report.started_at, "completedAt": report.ended_at, "previousMeetingId": call.after,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OptionalMeeting {
    meeting_id: Option<String>,
}

/// One for each task of the run that builds the meeting's action items.
async fn workers(ctx: &ToolContext, report: &MeetingReport) -> Result<Vec<Value>> {
    let (Some(work), catalog) =
        (ctx.engine()?.work_on_meeting(report).await?, ctx.project()?.catalog)
    else {
        return Ok(Vec::new());
    };
    let worker = |step: &tribunal_engine::StepReport| {
        let inner = work.steps.iter().filter(|inner| {
            inner.key.starts_with(&format!("{}/", step.key)) && inner.usage.turns > 0
        });
        let status = match step.status {
            StepStatus::Done | StepStatus::Noted => "completed",
            StepStatus::Failed => "failed",
            StepStatus::Running => "running",
            StepStatus::Pending | StepStatus::Stopped => "pending",
        };
        let role = step.role.as_deref().unwrap_or_default();
        json!({"id": step.key, "run": work.report.run, "taskDescription": step.title, "role": role, "department": department(&catalog, role), "status": status, "costUsd": inner.map(|it| it.usage.cost_usd).sum::<Option<f64>>()})
    };
    Ok(work.steps.iter().filter(|step| is_task_step(&step.key)).map(worker).collect())
}

async fn get_status(ctx: &ToolContext, args: OptionalMeeting) -> Result<Value> {
    let Some(id) = args.meeting_id else {
        let all = ctx.engine()?.meetings().await?;
        let active =
            all.iter().filter(|it| matches!(status(it), Status::Pending | Status::Running));
        let active: Vec<Value> = active.map(in_brief).collect();
        return Ok(json!({"totalMeetings": all.len(), "activeMeetings": active}));
    };
    let (report, catalog) = (find(ctx, &id).await?, ctx.project()?.catalog);
    let meeting = report.meeting.clone().unwrap_or_default();
    let stance = |role: &str| {
        let vote = meeting.standing_votes().into_iter().find(|vote| vote.role == role);
        vote.map(|vote| vote.stance_in_words())
    };
    let agents = meeting.call.attendees.iter().map(|role| json!({"id": role, "role": role, "department": department(&catalog, role), "stance": stance(role)}));
    Ok(
        json!({"meeting": in_brief(&report), "agents": agents.collect::<Vec<_>>(), "workers": workers(ctx, &report).await?}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct List {
    #[serde(default)]
    status: Status,
    /// Default 20
    limit: Option<usize>,
}

async fn list(ctx: &ToolContext, args: List) -> Result<Value> {
    let mut all = ctx.engine()?.meetings().await?;
    all.retain(|it| args.status == Status::All || status(it) == args.status);
    let meetings: Vec<Value> = all.iter().take(args.limit.unwrap_or(20)).map(in_brief).collect();
    Ok(json!({"total": all.len(), "returned": meetings.len(), "meetings": meetings}))
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MentionStatus {
    #[default]
    Pending,
    Resolved,
    All,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mentions {
    #[serde(default)]
    status: MentionStatus,
    meeting_id: Option<String>,
}

fn mention(run: &RunId, question: &Question) -> Value {
    let (choice, answer) = (&question.choice, question.answer.as_ref());
    json!({
        "id": question.id, "meetingId": run, "agendaItem": null, "summary": choice.text, "options": choice.options, "urgency": "blocking",
        "status": if answer.is_some() { "resolved" } else { "pending" }, "userDecision": answer.map(|it| &it.choice), "userReasoning": answer.and_then(|it| it.text.as_ref()),
    })
}

async fn get_mentions(ctx: &ToolContext, args: Mentions) -> Result<Value> {
    let only = match &args.meeting_id {
        Some(id) => Some(find(ctx, id).await?.run),
        None => None,
    };
    let (runs, mut mentions) = (ctx.engine()?.status(None, false, 200).await?, Vec::new());
    for run in
        runs.iter().filter(|run| only.as_ref().is_none_or(|only| only.as_ref() == Some(&run.run)))
    {
        let open = run.questions.iter().filter(|_| args.status != MentionStatus::Resolved);
        let answered = run.answered.iter().filter(|_| args.status != MentionStatus::Pending);
        mentions.extend(open.chain(answered).map(|question| mention(&run.run, question)));
    }
    Ok(json!({"count": mentions.len(), "mentions": mentions}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Respond {
    mention_id: String,
    decision: String,
    reasoning: Option<String>,
}

async fn respond(ctx: &ToolContext, args: Respond) -> Result<Value> {
    let (run, question) = super::runs::answer_for_user(
        &ctx.engine()?,
        &args.mention_id,
        args.decision,
        args.reasoning,
    )
    .await?;
    Ok(json!({"success": true, "mention": mention(&run, &question)}))
}

async fn get_tree(ctx: &ToolContext, _: Nothing) -> Result<Value> {
    fn node(branch: &Branch) -> Value {
        json!({"id": branch.name, "turns": branch.usage.turns, "costUsd": branch.usage.cost_usd, "children": branch.children.iter().map(node).collect::<Vec<_>>()})
    }
    let engine = ctx.engine()?;
    let Some(run) =
        engine.status(None, false, 50).await?.into_iter().find(|run| run.usage.turns > 0)
    else {
        return Ok(json!({"root": null, "hasAgents": false}));
    };
    let children = engine.show(Some(run.run.as_str()), |_, _| false).await?.agents;
    let mut root = node(&Branch { name: run.run.to_string(), usage: run.usage, children });
    root["status"] = json!(run.outcome);
    Ok(json!({"root": root, "hasAgents": true}))
}

async fn get_task_report(ctx: &ToolContext, args: MeetingId) -> Result<Value> {
    let report = find(ctx, &args.meeting_id).await?;
    let workers = workers(ctx, &report).await?;
    let count = |status: &str| workers.iter().filter(|worker| worker["status"] == status).count();
    Ok(json!({
        "meetingId": report.id, "actionItemCount": action_items(&ctx.project()?.catalog, &report).len(), "departments": by_department(&workers, "department", "workers"),
        "summary": {"totalWorkers": workers.len(), "completed": count("completed"), "failed": count("failed"), "pending": count("pending") + count("running"), "totalCost": workers.iter().map(|it| it["costUsd"].as_f64()).sum::<Option<f64>>().map(f64::abs)},
    }))
}

async fn get_costs(ctx: &ToolContext, args: OptionalMeeting) -> Result<Value> {
    let (engine, project) = (ctx.engine()?, ctx.project()?);
    let no_costs = || Error::usage("that meeting is only a file, with no costs");
    let run = match &args.meeting_id {
        Some(id) => Some(find(ctx, id).await?.run.ok_or_else(no_costs)?),
        None => None,
    };
    let costs = engine.cost(run.as_ref().map(RunId::as_str), run.is_none()).await?;
    let split =
        |rows: &[CostRow]| Value::from_iter(rows.iter().map(|row| (&row.name, row.usage.cost_usd)));
    let mut by_tier = std::collections::BTreeMap::new();
    for row in &costs.by_role {
        let tier = project.catalog.roles.find(&row.name).map_or("standard", |it| it.tier.name());
        let sum = by_tier.entry(tier).or_insert(Some(0.0));
        *sum = sum.zip(row.usage.cost_usd).map(|(sum, cost)| sum + cost);
    }
    // A budget is a run's: this one's, or the newest.
    let budget = engine.budget(run.as_ref().or(costs.runs.first()))?;
    Ok(json!({
        "totalUsd": costs.usage.cost_usd.or((costs.usage.turns == 0).then_some(0.0)), "knownUsd": costs.usage.known_cost_usd,
        "byMeeting": split(&costs.by_meeting), "byDepartment": split(&costs.by_department), "byTier": by_tier,
        "budgetLimit": budget.map(|(limit, _)| limit), "budgetRemaining": budget.map(|(limit, spent)| (limit - spent).max(0.0)),
        "budgetWarning": budget.filter(|(limit, spent)| *spent >= 0.8 * limit).map(|_| "over 80% of the run's budget is spent"),
    }))
}
