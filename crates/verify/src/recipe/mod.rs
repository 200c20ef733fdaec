//! Finding a recipe, a set-up and gates, that works on the run's base: a kept one, else what the
//! project declares, else what an agent works out. What the user has given is never replaced.

mod agent;
mod attempt;

use serde::{Deserialize, Serialize};
use tribunal_checks::declared::Declared;
use tribunal_core::gate::Checks;
use tribunal_core::ids::digest_of;
use tribunal_core::time::Timestamp;
use tribunal_core::{Result, TreeId};

use attempt::attempt;
pub use attempt::{Attempt, PREFLIGHT};

use tribunal_runtime::declared::{manifests_digest, read_project};
use tribunal_runtime::{Flow, Run};

/// The start of the keys under which runs keep their recipes.
pub const KEPT: &str = "recipe/kept/";
const IN_USE: &str = "recipe/in-use";
/// The machine changes too, so the rules' choice is made again after this many seconds.
const RULES_TRUSTED_FOR: u64 = 24 * 3600;

/// A recipe that has worked.
#[derive(Serialize, Deserialize)]
pub struct Kept {
    pub key: String,
    /// Nothing once it has stopped working.
    checks: Option<Checks>,
    pub by_agent: bool,
    at: Timestamp,
    /// The base on which something was left out that may work on another.
    only_for: Option<TreeId>,
}

/// The run's recipe from here on. It may not work: see [`search`].
pub async fn settle(run: &Run) -> Flow<Checks> {
    if run.checks().untried {
        run.set_checks(search(run).await?.0)?;
    }
    Ok(run.checks())
}

/// The recipe, and why it does not work. The best that was found is given where a change could
/// still make it work, or where no agent can be asked.
pub async fn search(run: &Run) -> Flow<(Checks, Option<String>)> {
    let given = &run.spec.checks;
    let project = read_project(&run.repo, &run.spec.base.tree).await?;
    let mut declared = Declared::of(&project).for_sandbox(run.spec.sandbox.is_some());
    let manifests = manifests_digest(&project)?;
    let own_setup = (!given.declared_setup).then_some(&given.installs);
    let agents_key = format!("{KEPT}{}", digest_of(&(&manifests, own_setup))?);
    let rules_key = format!("{KEPT}{}", digest_of(&(&manifests, given))?);

    for key in [&agents_key, &rules_key] {
        // The commits of a backtest share their recipe, or they could not share their results.
        let fits = |tree: &TreeId| *tree == run.spec.base.tree || run.spec.assignments.is_empty();
        let is_fresh = |it: &Kept| {
            it.by_agent
                || (Timestamp::now().since(it.at).as_secs() < RULES_TRUSTED_FOR
                    && it.only_for.as_ref().is_none_or(fits))
        };
        if let Some(kept @ Kept { checks: Some(_), .. }) =
            run.recall_in_project(key)?.filter(is_fresh)
        {
            let checks = completed(given, kept.checks.clone().unwrap_or_default());
            if attempt::can_start(run, &checks).await? {
                run.remember(IN_USE, &kept)?;
                return Ok((checks, None));
            }
        }
    }

    let tried = by_rules(run, &mut declared).await?;
    let this_base = Some(run.spec.base.tree.clone());
    if tried.faults.is_empty() {
        keep(run, rules_key, &tried.checks, false, this_base.filter(|_| tried.depends_on_base))?;
    } else if given.detected && agent::can_help(run, &tried) {
        match agent::work_out(run, &tried).await? {
            Some(checks) => {
                return Ok(keep(run, agents_key, &checks, true, None).map(|()| (checks, None))?);
            }
            None => keep(run, rules_key, &tried.checks, false, this_base)?,
        }
    }
    let why = tried.why();
    Ok((tried.checks, why))
}

/// Makes later runs search again, if this one took a kept recipe.
pub fn distrust(run: &Run) -> Result<()> {
    let Some(kept) = run.recall::<Kept>(IN_USE)? else { return Ok(()) };
    run.remember(&kept.key.clone(), &Kept { checks: None, ..kept })
}

async fn by_rules(run: &Run, declared: &mut Declared) -> Flow<Attempt> {
    let mut earlier: Vec<(Checks, Attempt)> = Vec::new();
    loop {
        let checks = completed(&run.spec.checks, declared.checks());
        // Where the user has given a part, many of the rules' recipes come to the same.
        let at = match earlier.iter().position(|(tried, _)| *tried == checks) {
            Some(at) => at,
            None => {
                let mut tried = attempt(run, checks.clone(), declared.has_test_files).await?;
                earlier.iter().for_each(|(_, other)| tried.refuse_if_narrower(other));
                earlier.push((checks, tried));
                earlier.len() - 1
            }
        };
        if !declared.move_on_after(&earlier[at].1.failures(), &earlier[at].1.results()) {
            let (_, mut last) = earlier.swap_remove(at);
            // Those after it were only tried in its place.
            earlier[..at].iter().for_each(|(_, other)| last.note_what_failed_in(other));
            let idle = declared.idle_gates(&last.results()).into_iter();
            let idle = Vec::from_iter(idle.map(|gate| gate.name.clone()));
            let mut not_run = Vec::from_iter(
                idle.iter().map(|it| format!("the tests of `{it}`, since it finds none")),
            );
            not_run.extend(declared.not_run(&last.results()));
            // A suite that was given up may work on another base.
            last.depends_on_base |= !not_run.is_empty() && !earlier.is_empty();
            last.checks.left_out.extend(not_run);
            last.checks.idle_gates = idle;
            return Ok(last);
        }
    }
}

/// `found`, with whatever the user has given in its place.
pub fn completed(given: &Checks, found: Checks) -> Checks {
    let Checks { left_out, is_fallback, idle_gates, .. } = found;
    let mut checks = Checks { untried: false, left_out, is_fallback, idle_gates, ..given.clone() };
    if given.declared_setup {
        (checks.installs, checks.declared_setup) = (found.installs, found.declared_setup);
        checks.setup_by_agent = found.setup_by_agent;
    }
    if given.detected {
        let is_goal = |name: &String| given.goal.as_ref() == Some(name);
        checks.gates.retain(|gate| is_goal(&gate.name));
        checks.gates.splice(0..0, found.gates.into_iter().filter(|gate| !is_goal(&gate.name)));
    }
    checks
}

fn keep(
    run: &Run,
    key: String,
    checks: &Checks,
    by_agent: bool,
    only_for: Option<TreeId>,
) -> Result<()> {
    let mut checks = checks.clone();
    checks.gates.retain(|gate| run.spec.checks.goal.as_ref() != Some(&gate.name));
    run.remember(
        &key.clone(),
        &Kept { key, checks: Some(checks), by_agent, at: Timestamp::now(), only_for },
    )
}
