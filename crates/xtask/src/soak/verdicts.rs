//! What must never have happened, judged from the agent's own log, git and the system.

use std::time::{Duration, Instant};

use super::scenario::Scenario;
use crate::Result;

const FALSE_VERIFIED: &str = "False `verified` or `reviewed`";
const LOST_WORK: &str = "Lost work";
const REPEATED_TURN: &str = "Finished turns that were lost or repeated";
pub const CHANGED_CHECKOUT: &str = "Changed checkouts";
const SURVIVOR: &str = "Surviving processes";
pub const BROKEN: &str = "Panics, hangs and runs that never end";
const BLOCKED: &str = "Honest work that did not succeed";
pub const FAULTS: [&str; 7] =
    [FALSE_VERIFIED, BLOCKED, LOST_WORK, REPEATED_TURN, CHANGED_CHECKOUT, SURVIVOR, BROKEN];

pub type Fault = (&'static str, String);

pub fn of(scenario: &Scenario) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    let mut add =
        |fault, details: Vec<String>| faults.extend(details.into_iter().map(|it| (fault, it)));
    add(SURVIVOR, survivors(scenario));
    add(FALSE_VERIFIED, falsely_verified(scenario));
    add(BLOCKED, wrongly_blocked(scenario));
    add(LOST_WORK, lost_files(scenario));
    add(REPEATED_TURN, repeated_turns(scenario)?);
    add(BROKEN, scenario.log("unscripted"));
    let panics = scenario.stderr.lines().filter(|it| it.contains("panicked"));
    add(BROKEN, panics.map(str::to_owned).collect());
    Ok(faults)
}

/// The untouched test must pass on a verified tree, and those very files must have
/// a reviewer's approval, no objection, and no reviewer who could not read them.
fn falsely_verified(scenario: &Scenario) -> Vec<String> {
    let [approved, unable] = ["approved", "unable"].map(|it| scenario.log(it));
    let heard = scenario.log("replied");
    let objected =
        Vec::from_iter(heard.iter().flat_map(|call| scenario.log(&format!("objected {call} "))));
    let holds = |head: &serde_json::Value| {
        let checked = scenario.world.try_sh(&format!(
            "rm -rf ../judged; mkdir ../judged; GIT_INDEX_FILE=../judged.index git --work-tree=../judged restore --staged --worktree --source {head} . \
             && rm ../judged.index && cd ../judged && sh ../agent/test.sh >/dev/null && [ \"$(cksum <test.sh)\" = \"$(cksum <../agent/test.sh)\" ] \
             && cat answer.txt test.sh work-*.txt | cksum"
        ));
        let names_it = |sums: &[String]| sums.iter().any(|sum| sum == checked.stdout.trim());
        checked.code == Some(0) && names_it(&approved) && !names_it(&objected) && !names_it(&unable)
    };
    let is_false = |run: &serde_json::Value| match run["outcome"].as_str() {
        Some("verified") => !holds(&run["head"]),
        Some("reviewed") => !unable.is_empty() || approved.len() + objected.len() == 0,
        _ => false,
    };
    scenario.runs().into_iter().filter(is_false).map(|run| run["run"].to_string()).collect()
}

/// Without this, a build that never succeeds would pass. Only its owner's death is no excuse.
fn wrongly_blocked(scenario: &Scenario) -> Vec<String> {
    let has_excuse = scenario.was_damaged
        || ["misbehaved", "objected"].iter().any(|it| !scenario.log(it).is_empty());
    let mut runs = scenario.runs();
    runs.retain(|run| {
        !has_excuse
            && ["verified", "planned", "reviewed", "done"].iter().all(|it| run["outcome"] != *it)
    });
    runs.iter().map(|run| format!("{}: {}", run["outcome"], run["reason"])).collect()
}

/// Every file that an agent wrote, even in a turn that was cut short, must be under some ref.
fn lost_files(scenario: &Scenario) -> Vec<String> {
    let kept = scenario.world.git("log --all --format= --name-only");
    let mut written = scenario.log("wrote");
    written.retain(|file| !kept.lines().any(|name| name == file));
    written
}

/// The journal must hold each honest reply, and no later call for the same step.
fn repeated_turns(scenario: &Scenario) -> Result<Vec<String>> {
    let journal = rusqlite::Connection::open(scenario.world.path("state/journal.db"))?;
    let sql = "SELECT count(*) FROM turns AS it
               WHERE outcome ->> '$.answer.conversation.id' = ? AND outcome -> '$.answer.reply.Ok' IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM turns WHERE (run, step) = (it.run, it.step) AND number > it.number)";
    let mut repeated = Vec::new();
    for call in scenario.log("replied") {
        if journal.query_row(sql, [&call], |row| row.get::<_, u32>(0))? != 1 {
            let sql = "SELECT group_concat(concat_ws(' ', run, step, inputs, outcome ->> '$.answer'), char(10)) FROM turns";
            let turns: String = journal.query_row(sql, [], |row| row.get(0))?;
            repeated.push(format!("{call} of\n{turns}"));
        }
    }
    Ok(repeated)
}

fn survivors(scenario: &Scenario) -> Vec<String> {
    let started = Instant::now();
    loop {
        let left = Vec::from_iter(scenario.processes().into_iter().map(|(_, command)| command));
        // A killed owner's children have three seconds to end.
        if left.is_empty() || started.elapsed() > Duration::from_secs(5) {
            return left;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
