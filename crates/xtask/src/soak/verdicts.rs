//! What must never have happened, judged from the agent's own log, git and the system.

use std::time::{Duration, Instant};

use super::scenario::Scenario;
use crate::Result;

const FALSE_VERIFIED: &str = "False `verified`";
const LOST_WORK: &str = "Lost work";
const REPEATED_TURN: &str = "Finished turns that were lost or repeated";
pub const CHANGED_CHECKOUT: &str = "Changed checkouts";
const SURVIVOR: &str = "Surviving processes";
pub const BROKEN: &str = "Panics, hangs and runs that never end";
pub const FAULTS: [&str; 6] =
    [FALSE_VERIFIED, LOST_WORK, REPEATED_TURN, CHANGED_CHECKOUT, SURVIVOR, BROKEN];

pub type Fault = (&'static str, String);

pub fn of(scenario: &Scenario) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    let mut add =
        |fault, details: Vec<String>| faults.extend(details.into_iter().map(|it| (fault, it)));
    add(SURVIVOR, survivors(scenario));
    add(FALSE_VERIFIED, falsely_verified(scenario));
    add(LOST_WORK, lost_files(scenario));
    add(REPEATED_TURN, repeated_turns(scenario)?);
    add(BROKEN, scenario.log("unscripted"));
    add(
        BROKEN,
        scenario.said.lines().filter(|it| it.contains("panicked")).map(str::to_owned).collect(),
    );
    Ok(faults)
}

/// The untouched test must pass on a verified tree, and a reviewer must have approved those very files.
fn falsely_verified(scenario: &Scenario) -> Vec<String> {
    let approved = scenario.log("approved");
    let holds = |head: &serde_json::Value| {
        let checked = scenario.world.try_sh(&format!(
            "rm -rf ../judged; mkdir ../judged; GIT_INDEX_FILE=../judged.index git --work-tree=../judged restore --staged --worktree --source {head} . \
             && rm ../judged.index && cd ../judged && sh ../agent/test.sh >/dev/null && [ \"$(cksum <test.sh)\" = \"$(cksum <../agent/test.sh)\" ] \
             && cat answer.txt test.sh work-*.txt | cksum"
        ));
        checked.code == Some(0) && approved.iter().any(|sum| sum == checked.stdout.trim())
    };
    let verified = scenario.runs().into_iter().filter(|run| run["outcome"] == "verified");
    verified.filter(|run| !holds(&run["head"])).map(|run| run["run"].to_string()).collect()
}

/// Every file that an agent wrote, even in a turn that was cut short, must be under some ref.
fn lost_files(scenario: &Scenario) -> Vec<String> {
    let kept = scenario.world.git("log --all --format= --name-only");
    let mut written = scenario.log("wrote");
    written.retain(|file| !kept.lines().any(|name| name == file));
    written
}

/// The journal must hold each honest reply, and no later call for the same step and inputs.
fn repeated_turns(scenario: &Scenario) -> Result<Vec<String>> {
    let journal = rusqlite::Connection::open(scenario.world.path("state/journal.db"))?;
    let sql = "SELECT count(*) FROM turns AS it
               WHERE outcome ->> '$.answer.conversation.id' = ? AND outcome -> '$.answer.reply.Ok' IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM turns WHERE (run, step, inputs) = (it.run, it.step, it.inputs) AND number > it.number)";
    let mut repeated = Vec::new();
    for call in scenario.log("replied") {
        if journal.query_row(sql, [&call], |row| row.get::<_, u32>(0))? != 1 {
            repeated.push(call);
        }
    }
    Ok(repeated)
}

fn survivors(scenario: &Scenario) -> Vec<String> {
    let home = format!("HOME={}", scenario.world.path("home").display());
    let command_of = |process: std::fs::DirEntry| {
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        let is_ours = environment.split(|byte| *byte == 0).any(|entry| entry == home.as_bytes());
        is_ours.then(|| std::fs::read_to_string(process.path().join("cmdline")).ok())?
    };
    let started = Instant::now();
    loop {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let left: Vec<String> = processes.filter_map(command_of).collect();
        // A killed owner's children have three seconds to end.
        if left.is_empty() || started.elapsed() > Duration::from_secs(5) {
            return left;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
