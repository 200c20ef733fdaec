//! Having an agent work out a recipe. It counts only once Tribunal has seen it work.

use serde_json::json;
use tribunal_core::Error;
use tribunal_core::gate::{Checks, Gate, Install};
use tribunal_core::reply::{Setup, SetupStatus};
use tribunal_core::text::one_line;
use tribunal_process::secrets::Secrets;
use tribunal_runtime::{Flow, Halt, Remark, Run, Step, Turn};
use tribunal_steps::refs;

use super::attempt::{Attempt, PREFLIGHT, TRIAL, attempt};
use super::completed;

const TRIES: u32 = 3;

/// No recipe can install a toolchain, and a stranger's files must not steer a shell.
pub fn can_help(run: &Run, tried: &Attempt) -> bool {
    let has_agent = run.spec.assignment(&run.spec.worker).is_some() && !run.spec.is_untrusted;
    has_agent && !tried.faults.iter().all(|fault| fault.lacks_toolchain)
}

/// Nothing means that the run is to go on with the rules' recipe.
pub async fn work_out(run: &Run, by_rules: &Attempt) -> Flow<Option<Checks>> {
    let (mut checks, mut why) = (by_rules.checks.clone(), by_rules.why().unwrap_or_default());
    let mut last_words = String::new();
    for number in 1..=TRIES {
        let reply = ask(run, number, &checks, &why).await?;
        last_words = match &reply {
            Ok(reply) => format!("The agent says: {}", one_line(&reply.explanation, 600)),
            Err(gap) => format!("The agent gave no recipe: {gap}"),
        };
        let reply = match reply {
            Ok(reply) if reply.status == SetupStatus::Found => reply,
            Ok(reply)
                if reply.status == SetupStatus::CodeAtFault && by_rules.baseline.is_some() =>
            {
                return Ok(None);
            }
            _ => {
                // The user has read that answer and resumed, so it may no longer hold.
                let paused = format!("recipe/{number}/paused");
                if run.recall::<bool>(&paused)?.is_some() {
                    continue;
                }
                run.remember(&paused, &true)?;
                break;
            }
        };
        let tried = attempt(run, completed(&run.spec.checks, recipe_of(&reply)), true).await?;
        match tried.why().or_else(|| tried.shows_no_test()).or_else(|| tried.shortfall(by_rules)) {
            Some(fault) => (checks, why) = (tried.checks, fault),
            None => return Ok(Some(tried.checks)),
        }
    }
    if run.spec.allow_unverified {
        return Ok(None);
    }
    // On `resume` the machine may have what was missing, so all is tried again; the turns are kept.
    [PREFLIGHT, TRIAL].into_iter().try_for_each(|key| run.forget(key))?;
    let reason = format!("the project's tests cannot run in this environment: {why}\n{last_words}");
    Err(Halt::Paused(Error::failed(reason).hint(format!(
        "install what is missing, then `tribunal resume {}`; or put `setup` and [[gates]] into .tribunal/config.toml, and start again",
        run.id
    ))))
}

async fn ask(run: &Run, number: u32, checks: &Checks, why: &str) -> Flow<Result<Setup, String>> {
    let key = format!("recipe/{number}/setup");
    // Output differs from run to run, and would have a resumed run pay for this turn again.
    let input = match run.recall(&key)? {
        Some(input) => input,
        None => {
            let gates =
                checks.gates.iter().map(|gate| json!({"command": gate.command, "dir": gate.dir}));
            let has_own_setup = !run.spec.checks.declared_setup;
            let input = json!({"attempt": number, "setup": checks.installs, "has_own_setup": has_own_setup, "gates": Vec::from_iter(gates), "error": why});
            run.remember(&key, &input).map(|()| input)?
        }
    };
    let title = if number == 1 {
        "work out the set-up".to_owned()
    } else {
        format!("work out the set-up, try {number}")
    };
    let step = Step {
        // Whatever it edits is dropped.
        saved_to: Some(format!("{}/setup-{number}", refs::of_run(&run.id))),
        line: Some("setup".to_owned()),
        ..Step::new(&key, title).by(&run.spec.worker)
    };
    let turn = Turn::new(step, "setup", input, &run.spec.base);
    let remark =
        |reply: &Setup| Remark::new(reply.status != SetupStatus::Impossible, &reply.explanation);
    Ok(run.checked_turn(turn, Setup::check, remark).await?.reply)
}

fn recipe_of(reply: &Setup) -> Checks {
    let text = |command: &str| Secrets::of_this_process().to_references(command.trim());
    let dir = |dir: &str| dir.trim_start_matches("./").trim_end_matches(['/', '.']).to_owned();
    Checks {
        installs: reply
            .setup
            .iter()
            .map(|it| Install { command: text(&it.command), dir: dir(&it.dir) })
            .collect(),
        gates: (reply.gates.iter())
            .map(|it| Gate {
                dir: dir(&it.dir),
                ..Gate::new(one_line(&it.name, 40), it.kind, text(&it.command))
            })
            .collect(),
        setup_by_agent: true,
        ..Checks::default()
    }
}
