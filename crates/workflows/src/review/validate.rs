//! Checking findings in their context, before a fix is paid for.

use std::collections::HashMap;

use serde_json::json;
use tribunal_checks::secret_scan::mask;
use tribunal_core::finding::{Ledger, Proposal, Severity};
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Ruling, Validation, Validity};
use tribunal_core::text::{list, one_line};
use tribunal_runtime::{Flow, Remark, Run, Step, Turn};

use super::instructions;
use super::pass::Pass;
use super::prompt::for_a_turn;
use crate::REVIEWER;

const IN_ONE_TURN: usize = 20;
const MOST_EARLIER: usize = 60;

/// Adds to `rulings`, and says whether every finding that needed one has it.
pub async fn validate(
    pass: &Pass<'_>,
    key: &str,
    findings: &Ledger,
    proposals: &[Proposal],
    least: Severity,
    rulings: &mut HashMap<String, Ruling>,
) -> Flow<bool> {
    let Pass { run, goal, subject: work, .. } = *pass;
    let due: Vec<&Proposal> = proposals
        .iter()
        .filter(|proposal| {
            proposal.reaches(least)
                && !proposal.is_word_for_word()
                && proposal.finding.covered_by(&run.spec.dismissals).is_none()
        })
        .collect();
    if due.is_empty() {
        return Ok(true);
    }
    let (checkout, _) = instructions::as_on_the_base(run, work).await?;
    let earlier: Vec<_> =
        findings.all().iter().rev().take(MOST_EARLIER).rev().map(for_a_turn).collect();
    let groups: Vec<_> = due.chunks(IN_ONE_TURN).collect();
    let key = |at: usize| {
        format!(
            "{key}/validate{}",
            if groups.len() == 1 { String::new() } else { format!("/part/{}", at + 1) }
        )
    };
    let mut turns = Vec::new();
    for (at, group) in groups.iter().enumerate() {
        let input = json!({
            "request": goal.request,
            "findings": group.iter().copied().map(with_repeats).collect::<Vec<_>>(),
            "earlier_findings": earlier,
            "diff": diff_of(run, group, work).await?,
        });
        let turn =
            Turn::new(Step::new(key(at), "validate").by(REVIEWER), "validate", input, &checkout);
        turns.push(run.checked_turn(turn, |reply| has_every_verdict(group, reply), remark));
    }
    let mut is_complete = true;
    for (at, turned) in run.side_by_side(turns).await.into_iter().enumerate() {
        match turned?.reply {
            Ok(reply) => {
                let ids = groups[at].iter().map(|proposal| &proposal.finding.id);
                rulings.extend(ids.filter_map(|id| Some((id.clone(), ruling_on(id, &reply)?))));
            }
            Err(gap) => {
                run.gap(&key(at), format!("the findings were not validated: {gap}"));
                is_complete = false;
            }
        }
    }
    Ok(is_complete)
}

fn with_repeats(proposal: &Proposal) -> serde_json::Value {
    let mut value = for_a_turn(&proposal.finding);
    value["repeats"] = json!(
        proposal.repeats.as_ref().map(|earlier| format!("{}\n{}", earlier.title, earlier.detail))
    );
    value
}

fn has_every_verdict(group: &[&Proposal], reply: &Validation) -> Result<(), String> {
    let missing: Vec<&str> = group
        .iter()
        .map(|proposal| proposal.finding.id.as_str())
        .filter(|id| reply.verdicts.iter().all(|ruling| ruling.id.trim() != *id))
        .collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(format!("it has no verdict on {}", list(&missing)))
    }
}

/// Of two verdicts on one finding, the one that keeps it stands.
fn ruling_on(id: &str, reply: &Validation) -> Option<Ruling> {
    let ruling =
        reply.verdicts.iter().filter(|it| it.id.trim() == id).min_by_key(|it| it.verdict)?;
    Some(Ruling { reason: one_line(&mask(&ruling.reason), 1000), ..ruling.clone() })
}

/// The checkout cannot show what a change removed.
async fn diff_of(run: &Run, group: &[&Proposal], work: &Revision) -> Flow<String> {
    const MOST_BYTES: usize = 60_000;
    let mut patches = run.repo.file_patches(&run.spec.review_base().tree, &work.tree).await?;
    patches.retain(|patch| {
        group
            .iter()
            .any(|it| [String::new(), patch.path.to_string()].contains(&it.finding.reported.file))
    });
    let share = MOST_BYTES / patches.len().max(1);
    Ok(patches
        .iter()
        .filter_map(|patch| patch.text.as_deref())
        .map(|text| tribunal_core::text::excerpt(text, share))
        .collect())
}

fn remark(reply: &Validation) -> Remark {
    let confirmed =
        reply.verdicts.iter().filter(|ruling| ruling.verdict == Validity::Confirmed).count();
    Remark::new(true, format!("{confirmed} of {} confirmed", reply.verdicts.len()))
}
