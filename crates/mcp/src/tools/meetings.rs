//! Meetings that the host holds itself, under Open Coleslaw's names and arguments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tribunal_catalog::Catalog;
use tribunal_catalog::config::Hook;
use tribunal_catalog::entries::Kind as EntryKind;
use tribunal_catalog::new::NewEntry;
use tribunal_catalog::places::Places;
use tribunal_core::event::StepStatus;
use tribunal_core::meeting::record::Entry;
use tribunal_core::meeting::{Kind, Meeting, Stance};
use tribunal_core::{Error, Result};
use tribunal_engine::{MeetingReport, MeetingStatus, Mvp, MvpStatus, Session};

use crate::tool::{Effect, Tool, ToolContext};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "start-meeting",
            Effect::Records,
            "Open a meeting whose speakers you run. It names who attends; each of them must vote. start_run holds one for you instead.",
            start,
        ),
        Tool::new(
            "chain-meeting",
            Effect::Records,
            "Open a meeting that follows an ended one, and get its minutes.",
            chain,
        ),
        Tool::new(
            "add-transcript",
            Effect::Records,
            "Record what a speaker said. The planner proposes, and has no vote. List action items as `- [ ] ROLE: title. Acceptance: …`.",
            add_transcript,
        ),
        Tool::new(
            "generate-minutes",
            Effect::Records,
            "End a meeting. `consensus` is true only if all who attend agreed in each item's last round.",
            generate_minutes,
        ),
        Tool::new(
            "get-minutes",
            Effect::Reads,
            "An ended meeting's minutes and action items.",
            get_minutes,
        ),
        Tool::new(
            "execute-tasks",
            Effect::Reads,
            "List a meeting's action items by department. start_run with the workflow `act` builds them.",
            execute_tasks,
        ),
        Tool::new(
            "cancel-meeting",
            Effect::Destroys,
            "End a meeting, its run and its speakers for good.",
            cancel,
        ),
        Tool::new(
            "update-mvps",
            Effect::Destroys,
            "Replace the project's list of milestones, or set the status of one.",
            update_mvps,
        ),
        Tool::new(
            "announce-plan-state",
            Effect::Records,
            "Show in the dashboard where your own plan mode stands.",
            announce,
        ),
        Tool::new(
            "create-capability",
            Effect::Records,
            "Add a skill, command, asset or loop to the project. For a hook it gives the command that the user can run.",
            create_capability,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Start {
    topic: String,
    agenda: Vec<String>,
    #[serde(default)]
    meeting_type: Kind,
    /// Of planning, architecture, engineering, verification, product and research. Default: by the topic
    #[serde(default)]
    departments: Vec<String>,
}

pub fn department<'a>(catalog: &'a Catalog, role: &str) -> &'a str {
    catalog.roles.find(role).map_or("engineering", |role| &role.department)
}

async fn open(ctx: &ToolContext, args: Start, after: Option<&str>) -> Result<Value> {
    let Start { topic, agenda, meeting_type, departments } = args;
    let report =
        ctx.engine()?.open_meeting(meeting_type, &topic, &agenda, &departments, after).await?;
    let (catalog, call) = (ctx.project()?.catalog, report.meeting.unwrap_or_default().call);
    let mut departments = vec!["planning"];
    for name in call.attendees.iter().map(|role| department(&catalog, role)) {
        departments.extend((!departments.contains(&name)).then_some(name));
    }
    Ok(
        json!({"meetingId": report.id, "departments": departments, "attendees": call.attendees, "agenda": call.agenda, "topic": call.topic, "meetingType": call.kind, "previousMeetingId": call.after}),
    )
}

async fn start(ctx: &ToolContext, args: Start) -> Result<Value> {
    open(ctx, args, None).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Chain {
    previous_meeting_id: String,
    #[serde(flatten)]
    start: Start,
}

async fn chain(
    ctx: &ToolContext,
    Chain { previous_meeting_id: id, start }: Chain,
) -> Result<Value> {
    let earlier = find(ctx, &id).await?;
    let mut reply = open(ctx, start, Some(&earlier.id)).await?;
    reply["previousMinutes"] = json!(earlier.minutes);
    Ok(reply)
}

/// By its id alone: a path could name any file.
pub async fn find(ctx: &ToolContext, id: &str) -> Result<MeetingReport> {
    let found = ctx.engine()?.meetings().await?.into_iter().find(|meeting| meeting.id == id);
    found.ok_or_else(|| {
        Error::usage(format!("there is no meeting `{}`", tribunal_core::text::one_line(id, 60)))
            .hint("list-meetings lists them")
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Position {
    Agree,
    Disagree,
    #[default]
    Speaking,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TranscriptEntry {
    meeting_id: String,
    speaker_role: String,
    /// From 0; -1 an opening, -2 the synthesis, -3 the user's remark
    agenda_item_index: i64,
    round_number: i64,
    content: String,
    #[serde(default)]
    stance: Position,
}

async fn add_transcript(ctx: &ToolContext, args: TranscriptEntry) -> Result<Value> {
    let stance = match args.stance {
        Position::Agree => Some(Stance::Approve),
        Position::Disagree => Some(Stance::Reject),
        Position::Speaking => None,
    };
    let entry = Entry {
        speaker: args.speaker_role,
        item: args.agenda_item_index,
        round: args.round_number,
        text: args.content,
        stance,
    };
    let (number, comments) =
        ctx.engine()?.add_entry(&find(ctx, &args.meeting_id).await?.id, entry).await?;
    Ok(json!({"success": true, "entryId": number, "userComments": comments}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MeetingId {
    pub meeting_id: String,
}

fn ended(report: MeetingReport) -> Result<MeetingReport> {
    match report.status {
        MeetingStatus::Completed | MeetingStatus::Failed => Ok(report),
        _ => Err(Error::failed(format!("meeting {} has no minutes", report.id))
            .hint("generate-minutes ends one that you hold, and get_run follows any other")),
    }
}

async fn generate_minutes(ctx: &ToolContext, args: MeetingId) -> Result<Value> {
    let report = ended(ctx.engine()?.adjourn(&find(ctx, &args.meeting_id).await?.id).await?)?;
    let positions = report.meeting.as_ref().map(Meeting::positions);
    Ok(
        json!({"minutesId": report.id, "meetingId": report.id, "content": report.minutes, "consensus": report.consensus, "positions": positions}),
    )
}

/// Only those that were decided.
pub fn action_items(catalog: &Catalog, report: &MeetingReport) -> Vec<Value> {
    let tasks = report.plan().unwrap_or_default().tasks;
    let item = |task: tribunal_core::plan::Task| {
        let role = task.role.unwrap_or_default();
        let description =
            if task.instructions.is_empty() { &task.title } else { &task.instructions };
        json!({"id": task.id, "title": task.title, "description": description, "assignedDepartment": department(catalog, &role), "assignedRole": role, "priority": "medium", "dependencies": task.depends_on, "acceptanceCriteria": task.acceptance})
    };
    tasks.into_iter().map(item).collect()
}

pub fn by_department(items: &[Value], key: &str, list: &str) -> Vec<Value> {
    let names: std::collections::BTreeSet<_> =
        items.iter().filter_map(|item| item[key].as_str()).collect();
    names.iter().map(|name| json!({"department": name, list: items.iter().filter(|item| item[key] == *name).collect::<Vec<_>>()})).collect()
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Full,
    Summary,
    TasksOnly,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetMinutes {
    meeting_id: String,
    #[serde(default)]
    format: Format,
}

async fn get_minutes(ctx: &ToolContext, args: GetMinutes) -> Result<Value> {
    let report = ended(find(ctx, &args.meeting_id).await?)?;
    let items = action_items(&ctx.project()?.catalog, &report);
    let mut reply = match args.format {
        Format::Full => json!({"content": report.minutes, "actionItems": items}),
        Format::Summary => {
            json!({"summary": report.minutes.chars().take(500).collect::<String>(), "actionItemCount": items.len()})
        }
        Format::TasksOnly => json!({"totalTasks": items.len(), "actionItems": items}),
    };
    (reply["meetingId"], reply["consensus"]) = (json!(report.id), json!(report.consensus));
    Ok(reply)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Execute {
    meeting_id: String,
    task_ids: Option<Vec<String>>,
}

async fn execute_tasks(ctx: &ToolContext, args: Execute) -> Result<Value> {
    let mut items =
        action_items(&ctx.project()?.catalog, &ended(find(ctx, &args.meeting_id).await?)?);
    if let Some(ids) = args.task_ids.filter(|ids| !ids.is_empty()) {
        if let Some(unknown) = ids.iter().find(|id| items.iter().all(|item| item["id"] != **id)) {
            return Err(Error::usage(format!("the meeting has no action item `{unknown}`"))
                .hint("get-minutes lists them"));
        }
        items.retain(|item| ids.iter().any(|id| item["id"] == *id));
    }
    Ok(
        json!({"meetingId": args.meeting_id, "totalTasks": items.len(), "departments": by_department(&items, "assignedDepartment", "tasks")}),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Cancel {
    meeting_id: String,
    reason: Option<String>,
}

async fn cancel(ctx: &ToolContext, args: Cancel) -> Result<Value> {
    let (engine, report) = (ctx.engine()?, find(ctx, &args.meeting_id).await?);
    let is_over = matches!(report.status, MeetingStatus::Completed | MeetingStatus::Failed);
    let Some(run) = report.run.as_ref().filter(|_| !is_over) else {
        return Err(Error::failed(format!("meeting {} has ended", report.id)));
    };
    let steps = engine.show(Some(run.as_str()), |_, _| false).await?.steps;
    let speaking =
        steps.iter().filter(|it| it.role.is_some() && it.status == StepStatus::Running).count();
    engine.cancel(Some(run.as_str()), &Session::unattended()).await?;
    Ok(
        json!({"success": true, "meetingId": report.id, "previousStatus": super::reports::status(&report), "reason": args.reason, "agentsCancelled": speaking, "workersFailed": 0}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct Patch {
    id: String,
    status: Option<MvpStatus>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mvps {
    kickoff_meeting_id: Option<String>,
    mvps: Option<Vec<Mvp>>,
    patch: Option<Patch>,
}

async fn update_mvps(ctx: &ToolContext, args: Mvps) -> Result<Value> {
    let listed = match (&args.kickoff_meeting_id, args.mvps) {
        (Some(id), Some(mvps)) => find(ctx, id).await.map(|_| Some((id.as_str(), mvps)))?,
        (_, None) if args.patch.is_some() => None,
        _ => return Err(Error::usage("give `kickoffMeetingId` with `mvps`, or `patch`")),
    };
    Ok(
        json!({"mvps": ctx.engine()?.update_mvps(listed, args.patch.as_ref().map(|patch| (patch.id.as_str(), patch.status))).await?}),
    )
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum PlanPhase {
    Entered,
    ClarifyAsked,
    ClarifyAnswered,
    PlanPresented,
    Resolved,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum PlanOutcome {
    AutoAccept,
    ManualApprove,
    Rejected,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Asked {
    id: String,
    question: String,
    options: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Picked {
    id: String,
    picked: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct PlanState {
    phase: PlanPhase,
    cycle: Option<Kind>,
    questions: Option<Vec<Asked>>,
    answers: Option<Vec<Picked>>,
    plan: Option<String>,
    outcome: Option<PlanOutcome>,
    feedback: Option<String>,
}

async fn announce(ctx: &ToolContext, state: PlanState) -> Result<Value> {
    let (needed, is_there) = match state.phase {
        PlanPhase::Entered => ("`cycle`", state.cycle.is_some()),
        PlanPhase::ClarifyAsked => (
            "`questions`, each with two options or more",
            state.questions.as_ref().is_some_and(|all| all.iter().all(|it| it.options.len() >= 2)),
        ),
        PlanPhase::ClarifyAnswered => ("`answers`", state.answers.is_some()),
        PlanPhase::PlanPresented => ("`plan`", state.plan.is_some()),
        PlanPhase::Resolved => {
            let is_explained =
                state.outcome != Some(PlanOutcome::Rejected) || state.feedback.is_some();
            ("`outcome`, and `feedback` if rejected", state.outcome.is_some() && is_explained)
        }
    };
    if !is_there {
        return Err(Error::usage(format!("that phase needs {needed}")));
    }
    ctx.engine()?.announce_plan_state(json!(state)).await?;
    Ok(json!({"announced": state.phase}))
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CapabilityKind {
    Hook,
    Skill,
    Command,
    Asset,
    Loop,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Capability {
    #[serde(rename = "type")]
    kind: CapabilityKind,
    name: String,
    description: String,
    /// Words that call for a skill or an asset; a loop's check command; a hook's event
    trigger: String,
    /// Its text; default: the description
    user_request: Option<String>,
}

async fn create_capability(ctx: &ToolContext, args: Capability) -> Result<Value> {
    let kind = match args.kind {
        // It would run outside the sandbox in all of the user's projects, on a model's word.
        CapabilityKind::Hook => {
            let name = tribunal_catalog::entries::checked_name(&args.name)?;
            let event = Hook::EVENTS.iter().find(|event| args.trigger.contains(*event));
            let event = event.unwrap_or(&"finished");
            let summary = format!(
                "Only the user can add a hook: tribunal new hook {name} --on {event} --command 'COMMAND'"
            );
            return Ok(
                json!({"status": "needs_user", "capability": args, "filePath": Places::find()?.user_config, "summary": summary}),
            );
        }
        CapabilityKind::Skill => EntryKind::Skill,
        CapabilityKind::Command => EntryKind::Command,
        CapabilityKind::Asset => EntryKind::Asset,
        CapabilityKind::Loop => EntryKind::Loop,
    };
    let entry = NewEntry {
        kind,
        name: args.name.clone(),
        content: args.user_request.clone().unwrap_or(args.description.clone()),
        description: Some(args.description.clone()),
        triggers: Vec::from_iter(
            matches!(kind, EntryKind::Skill | EntryKind::Asset).then(|| args.trigger.clone()),
        ),
        check: (kind == EntryKind::Loop).then(|| args.trigger.clone()),
        access: None,
        max_iterations: None,
        for_user: false,
        force: false,
    };
    let added = entry.add(&Places::find()?, &ctx.dir)?;
    Ok(
        json!({"status": "created", "capability": args, "filePath": added.path, "summary": format!("Use it with: {}", added.usage)}),
    )
}
