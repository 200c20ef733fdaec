//! Starting runs, following them, and taking their turns.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_catalog::entries::Role;
use tribunal_core::backend::HOST;
use tribunal_core::question::Question;
use tribunal_core::run::Outcome;
use tribunal_core::schema::only_object_in;
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::{Error, Result, RunId};
use tribunal_engine::{Debated, Details, Engine, Given, HostedTurn, Launch, Session};

use crate::tool::{Effect, Tool, ToolContext};

/// Below the time after which hosts give up on a call.
const LONGEST_POLL: u64 = 40;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "start_run",
            Effect::Starts,
            "Start a workflow and return at once. It works in private checkouts and delivers a branch.",
            start_run,
        ),
        Tool::new(
            "get_run",
            Effect::Records,
            "Wait until a run needs you or ends. Gives its pending turns, questions, steps and result.",
            get_run,
        ),
        Tool::new(
            "submit_turn",
            Effect::Records,
            "Hand in a subagent's reply to a pending turn, unchanged. Replies as get_run does.",
            submit_turn,
        ),
        Tool::new(
            "answer_question",
            Effect::Starts,
            "Pass on the user's own answer to a run's question.",
            answer_question,
        ),
        Tool::new(
            "cancel_run",
            Effect::Destroys,
            "End a run for good. Its work is kept.",
            cancel_run,
        ),
    ]
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Agents {
    #[default]
    Background,
    Host,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// background (default): the agent CLIs, which outlive you. host: your subagents
    #[serde(default)]
    agents: Agents,
    #[serde(flatten)]
    launch: Launch,
}

async fn start_run(ctx: &ToolContext, Start { agents, mut launch }: Start) -> Result<Value> {
    if agents == Agents::Host {
        launch.backend = Some(HOST.to_owned());
    }
    let (engine, session) = (ctx.engine()?, Session::detached());
    let run = engine.start_any(launch, &session).await?.run;
    let mut reply = view(ctx, &engine, Some(run.as_str())).await?;
    reply["notices"] = json!(engine.notices(&run)?);
    reply["agents"] = json!(engine.assignments_in_words(&run)?);
    Ok(reply)
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    /// Default: the newest
    run: Option<String>,
    /// Seconds; at most and by default 40
    wait: Option<f64>,
}

async fn get_run(ctx: &ToolContext, Get { run, wait }: Get) -> Result<Value> {
    let engine = ctx.engine()?;
    let none = || Error::usage("this repository has no run yet").hint("call start_run");
    let run = engine.status(run.as_deref(), false, 1).await?.pop().ok_or_else(none)?.run;
    follow(ctx, &engine, &run, wait.unwrap_or(f64::MAX)).await
}

async fn follow(ctx: &ToolContext, engine: &Engine, run: &RunId, seconds: f64) -> Result<Value> {
    const POLL: Duration = Duration::from_millis(100);
    let give_up = Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_POLL as f64));
    engine.revive(run).await?;
    let mut pending = 0;
    while Instant::now() + POLL < give_up
        && engine
            .status(Some(run.as_str()), false, 1)
            .await?
            .iter()
            .all(|it| it.outcome == Outcome::Running && it.questions.is_empty())
    {
        // Turns that start together are handed out together.
        match engine.hosted_turns(run)?.len() {
            now if now > 0 && now == pending => break,
            now => pending = now,
        }
        tokio::time::sleep(POLL).await;
    }
    view(ctx, engine, Some(run.as_str())).await
}

#[derive(Deserialize, JsonSchema)]
struct Submit {
    token: String,
    /// The subagent's JSON object
    #[schemars(extend("type" = "object"))]
    reply: Option<Value>,
    /// Instead, why the subagent failed
    error: Option<String>,
}

async fn submit_turn(ctx: &ToolContext, Submit { token, reply, error }: Submit) -> Result<Value> {
    let reply = match (reply, error) {
        (Some(Value::String(text)), None) => {
            Ok(only_object_in(&text).unwrap_or(Value::String(text)))
        }
        (Some(reply), None) => Ok(reply),
        (None, Some(error)) => Err(error),
        _ => return Err(Error::usage("give either `reply` or `error`")),
    };
    let engine = ctx.engine()?;
    follow(ctx, &engine, &engine.submit_turn(&token, reply)?, f64::MAX).await
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    question: String,
    choice: String,
    /// Feedback, a hint, or for `edit` the whole plan
    text: Option<String>,
}

async fn answer_question(
    ctx: &ToolContext,
    Answer { question, choice, text }: Answer,
) -> Result<Value> {
    let engine = ctx.engine()?;
    let (run, _) = answer_for_user(&engine, &question, choice, text).await?;
    follow(ctx, &engine, &run, f64::MAX).await
}

/// The model that calls may be the one whose work is judged, so it cannot waive evidence.
pub async fn answer_for_user(
    engine: &Engine,
    id: &str,
    choice: String,
    text: Option<String>,
) -> Result<(RunId, Question)> {
    let (_, question) = engine.question(id)?;
    if question.choice.waives_evidence(&question.choice.pick(&choice)?) {
        return Err(Error::usage("only the user can allow weaker tests, and not through you")
            .hint(format!(
                "ask them to run `tribunal answer {id} allow` in a terminal of their own"
            )));
    }
    let answered = engine
        .answer(id, Given { choice, text, by: "the editor's model, for the user".to_owned() })?;
    engine.wake(&answered.run).await.map(|_| (answered.run, answered.question))
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    run: String,
}

async fn cancel_run(ctx: &ToolContext, Cancel { run }: Cancel) -> Result<Value> {
    let engine = ctx.engine()?;
    let run = engine.cancel(Some(&run), &Session::unattended()).await?.run;
    view(ctx, &engine, Some(run.as_str())).await
}

/// The run object, cut down to what a model can use.
async fn view(ctx: &ToolContext, engine: &Engine, run: Option<&str>) -> Result<Value> {
    const MOST: usize = 40;
    let Details { report, steps, .. } = engine.show(run, |_, _| false).await?;
    let (mut turns, id) = (engine.hosted_turns(&report.run)?, &report.run);
    turns.truncate(8);
    let catalog =
        if turns.is_empty() { None } else { ctx.project().ok().map(|project| project.catalog) };
    let turns: Vec<Value> = turns
        .iter()
        .map(|turn| for_a_subagent(turn, catalog.as_ref().and_then(|it| it.roles.find(&turn.role))))
        .collect();
    let next = match report.outcome {
        _ if !report.questions.is_empty() => "Put each question to the user with AskUserQuestion, showing its `items` and `effects`, or one with a `document` as the plan in plan mode. Call answer_question with what they say.".to_owned(),
        _ if !turns.is_empty() => "Give each turn's `dispatch` to a fresh subagent, unless one has it already; a reviewer must not know the author's reasoning, so take none yourself. Call submit_turn with what it answers.".to_owned(),
        Outcome::Running => "Call get_run.".to_owned(),
        Outcome::Paused | Outcome::Waiting => format!("Tell the user why it has stopped. {}", report.way_out.as_deref().unwrap_or("start_run with the workflow `resume` goes on.")),
        _ => {
            let steps = report.next.iter().map(|it| format!("\n- {}: `{}`", it.label, it.command));
            format!("Report the outcome and its reason. The user can go on with:{}", String::from_iter(steps))
        }
    };
    if report.outcome.is_final()
        && !report.host_attested.is_empty()
        && ctx.is_new(format!("end {id}"))
    {
        crate::hook::mark_end_of_cycle(&ctx.dir)?;
    }
    let findings = report.findings.iter().take(MOST).map(|it| json!({"id": it.id, "status": it.status, "severity": it.reported.severity, "place": it.place(), "title": it.reported.title, "detail": excerpt(&it.reported.detail, 400)}));
    let step = |it: &tribunal_engine::StepReport| json!({"title": it.title, "status": it.status, "detail": one_line(&it.detail, 100)});
    let document = match &report.debated {
        Some(Debated::Meeting { minutes: text, .. } | Debated::Refinement { text, .. }) => {
            Some(text.clone())
        }
        None => report
            .plan
            .as_ref()
            .filter(|_| report.outcome == Outcome::Planned)
            .map(|plan| plan.to_markdown()),
    };
    let mut reply = json!({
        "run": id, "outcome": report.outcome, "reason": report.reason, "title": report.title, "branch": report.branch, "next": next,
        "turns": turns, "questions": report.questions, "steps": steps[steps.len().saturating_sub(MOST)..].iter().map(step).collect::<Vec<_>>(),
        "files": report.files.iter().take(MOST).map(|file| &file.path).collect::<Vec<_>>(),
        "gates": report.gates.iter().map(|gate| json!({"name": gate.name, "status": gate.status})).collect::<Vec<_>>(),
        "fail_to_pass": report.proof.fail_to_pass.iter().take(MOST).collect::<Vec<_>>(), "findings": findings.collect::<Vec<_>>(), "gaps": report.gaps,
        "notes": report.notes, "usage": {"turns": report.usage.turns, "cost": report.usage.cost_in_words()},
    });
    let more = json!({"dashboard": ctx.dashboard(Some(id)), "document": document.map(|text| excerpt(&text, 24_000)), "forge": report.forge, "limited_until": report.limited_until,  "host_attested": Some(report.host_attested.len()).filter(|turns| *turns > 0)});
    for (key, value) in more.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null()) {
        reply[key] = value.clone();
    }
    Ok(reply)
}

/// The brief stays in its file, so that the host need not copy it, and cannot reword it.
fn for_a_subagent(turn: &HostedTurn, role: Option<&Role>) -> Value {
    let is_in_plugin = std::env::var_os("CLAUDE_PLUGIN_ROOT").is_some()
        && role.is_some_and(|role| {
            role.about.is_built_in() && role.tools_in_editor().contains(&"Read")
        });
    let mut value = json!(turn);
    value["dispatch"] = json!({
        "subagent_type": if is_in_plugin { format!("tribunal:{}", turn.role) } else { "general-purpose".to_owned() },
        "description": format!("{} as {}", turn.kind, turn.role),
        "prompt": format!("Read all of `{}`, and do as it says. Your checkout is `{}`. Answer with the JSON object that it asks for.", turn.brief, turn.worktree),
    });
    value
}
