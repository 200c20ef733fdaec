//! The plan-mode panel: how far planning has come, in a run or in an editor.

use serde::Serialize;
use serde_json::Value;
use tribunal_core::question::Question;
use tribunal_core::text::count;
use tribunal_engine::{Details, Picture};

#[derive(Serialize)]
pub struct Phase {
    name: &'static str,
    /// `done`, `now`, `pending`, `skipped` or `failed`.
    state: &'static str,
    lines: Vec<String>,
}

const NAMES: [&str; 4] = ["Planning", "Questions", "Plan presented", "Decision"];

/// `reached` is the one that is going on; all are over if it is past the last.
fn panel(reached: usize, is_refused: bool, lines: [Vec<String>; 4]) -> Vec<Phase> {
    let phase = |(at, (name, lines)): (usize, (&'static str, Vec<String>))| {
        let state = match at {
            3 if is_refused => "failed",
            1 if at < reached && lines.is_empty() => "skipped",
            _ if at < reached => "done",
            _ if at == reached => "now",
            _ => "pending",
        };
        Phase { name, state, lines }
    };
    NAMES.into_iter().zip(lines).enumerate().map(phase).collect()
}

/// Nothing for a run that does not plan.
pub fn of_run(Details { report, steps, .. }: &Details, picture: &Picture) -> Option<Vec<Phase>> {
    steps.iter().find(|step| step.key.starts_with("plan/"))?;
    let asked = |question: &Question| {
        let answer = question.answer.as_ref().map_or("not answered yet", |answer| &answer.choice);
        format!("{} → {answer}", question.choice.text)
    };
    let last = picture.approvals.last();
    let answer = last.and_then(|question| question.answer.as_ref());
    let is_refused = answer.is_some_and(|answer| answer.choice == "reject");
    let is_building = steps.iter().any(|step| step.key.starts_with("task/"));
    let decision = match answer {
        Some(answer) => [format!("{}, by {}", answer.choice, answer.by)]
            .into_iter()
            .chain(answer.text.clone().filter(|_| is_refused))
            .collect(),
        None if is_building && last.is_none() => {
            vec!["small enough to need no approval".to_owned()]
        }
        None => Vec::new(),
    };
    let reached = match last {
        _ if picture.clarifications.iter().any(|question| question.answer.is_none()) => 1,
        Some(_) if answer.is_none() => 3,
        Some(_) if is_refused && !report.outcome.is_final() => 0,
        Some(_) => 4,
        None if is_building => 4,
        None if report.outcome.is_final() && report.plan.is_some() => 3,
        None => 0,
    };
    let plan =
        report.plan.iter().filter(|_| reached > 2).map(|plan| count(plan.tasks.len(), "task"));
    let questions = picture.clarifications.iter().map(asked).collect();
    let mut phases = panel(reached, is_refused, [Vec::new(), questions, plan.collect(), decision]);
    for phase in phases.iter_mut().filter(|it| it.state == "now" && report.outcome.is_final()) {
        phase.state = "pending";
    }
    Some(phases)
}

/// From what `announce-plan-state` has recorded.
pub fn of_editor(state: &Value) -> Vec<Phase> {
    let all = |key: &str| state[key].as_array().into_iter().flatten();
    let texts = |keys: &[&str]| {
        keys.iter().filter_map(|key| state[key].as_str()).map(str::to_owned).collect()
    };
    let asked = |question: &Value| {
        let answer = all("answers").find(|answer| answer["id"] == question["id"]);
        let picked = answer.and_then(|it| it["picked"].as_str()).unwrap_or("not answered yet");
        format!("{} → {picked}", question["question"].as_str().unwrap_or_default())
    };
    let reached = match state["phase"].as_str().unwrap_or_default() {
        "clarify-asked" => 1,
        "clarify-answered" => 2,
        "plan-presented" => 3,
        "resolved" => 4,
        _ => 0,
    };
    let decision = if reached == 4 { texts(&["outcome", "feedback"]) } else { Vec::new() };
    let lines = [texts(&["cycle"]), all("questions").map(asked).collect(), Vec::new(), decision];
    panel(reached, reached == 4 && state["outcome"] == "rejected", lines)
}
