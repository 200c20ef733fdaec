//! The person's say on a plan.

use tribunal_core::Error;
use tribunal_core::plan::Plan;
use tribunal_core::question::{Choice, EDIT};
use tribunal_core::reply::{GateVerdict, PlanGate};
use tribunal_core::text::{count, one_line};
use tribunal_journal::keys::PLAN;
use tribunal_runtime::{Flow, Run};

pub enum Decision {
    Build(Plan),
    Revise(String),
    Stop,
}

pub async fn ask(run: &Run, draft: u32, plan: &Plan, gate: &PlanGate) -> Flow<Decision> {
    let reasons: String = gate
        .reasons
        .iter()
        .take(10)
        .map(|reason| format!("\n- {}", one_line(reason, 600)))
        .collect();
    let (text, recommended) = match gate.verdict {
        GateVerdict::Approved => {
            (format!("Build this plan of {}?", count(plan.tasks.len(), "task")), "approve")
        }
        GateVerdict::NeedsRevision => (
            format!(
                "The plan gate still finds fault with this plan. Build it all the same?{reasons}"
            ),
            "reject",
        ),
        GateVerdict::Rejected => {
            (format!("The plan gate rejects this plan. Build it all the same?{reasons}"), "reject")
        }
    };
    let choice = Choice {
        document: Some(plan.to_markdown()),
        ..Choice::new(text, &["approve", EDIT, "reject"], recommended)
    };
    let answer = run.ask(&format!("plan/{draft}/approval"), choice).await?;
    Ok(match (answer.choice.as_str(), answer.text.filter(|text| !text.trim().is_empty())) {
        (EDIT, Some(edited)) => {
            let edited =
                Plan { size: plan.size, ..Plan::from_markdown(&edited).map_err(Error::failed)? };
            run.remember(PLAN, &edited)?;
            Decision::Build(edited)
        }
        ("approve", _) => Decision::Build(plan.clone()),
        (_, Some(feedback)) => Decision::Revise(feedback),
        (_, None) => Decision::Stop,
    })
}
