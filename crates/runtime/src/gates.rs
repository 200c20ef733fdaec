//! Gates as steps.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{OwnedMutexGuard, watch};
use tribunal_checks::{command_for_one_test, testable};
use tribunal_core::Result;
use tribunal_core::event::StepStatus;
use tribunal_core::gate::{
    Checks, Focus, Gate, GateKind, GateResult, GateRun, GateStatus, Install, sounds_unreachable,
};
use tribunal_core::ids::{Revision, digest_of};
use tribunal_core::proof::Acceptance;
use tribunal_core::test_result::TestCounts;
use tribunal_core::text::{count, excerpt, one_line};
use tribunal_process::Stop;
use tribunal_steps::{BaseSetup, GateRequest, Obstacle, OutsideReview, Watch};

use crate::declared::installs_for;
use crate::shared::locked;
use crate::{Flow, Halt, Remark, Run, Step};

pub const BASELINE: &str = "baseline";
/// An older baseline's failures are run again before they excuse anything.
const TRUSTED_FOR: Duration = Duration::from_secs(10 * 60);

/// Some gates on one revision.
pub struct Trial<'a> {
    pub revision: &'a Revision,
    /// A second revision for the same gates, on the same machine.
    pub then: Option<&'a Revision>,
    pub checks: Checks,
    pub focus: BTreeMap<String, Focus>,
}

impl<'a> Trial<'a> {
    pub fn of_all(revision: &'a Revision, checks: &Checks) -> Self {
        Self { revision, then: None, checks: checks.clone(), focus: BTreeMap::new() }
    }

    /// With the builds that they may need.
    pub fn of_some(
        revision: &'a Revision,
        checks: &Checks,
        chosen: impl Fn(&Gate) -> bool,
    ) -> Self {
        let mut trial = Self::of_all(revision, checks);
        let last = checks.gates.iter().rposition(&chosen);
        let needed = |(at, gate): &(usize, &Gate)| {
            chosen(gate) || (gate.kind == GateKind::Build && Some(*at) < last)
        };
        trial.checks.gates =
            checks.gates.iter().enumerate().filter(needed).map(|(_, gate)| gate.clone()).collect();
        trial
    }

    /// The gates that `focus` names, each narrowed where its runner allows.
    pub fn focused(
        revision: &'a Revision,
        checks: &Checks,
        focus: BTreeMap<String, Focus>,
    ) -> Self {
        Self {
            focus: focus.clone(),
            ..Self::of_some(revision, checks, |gate| focus.contains_key(&gate.name))
        }
    }

    /// Keyed by what is run, so that nothing is run twice for one `purpose`.
    pub fn step(&self, purpose: &str, title: &str) -> Result<Step> {
        Ok(Step::new(format!("{purpose}/{}", &digest_of(&self.inputs())?[..10]), title))
    }

    fn inputs(&self) -> impl serde::Serialize + Sync {
        (&self.revision.tree, self.then.map(|it| &it.tree), &self.checks, &self.focus)
    }
}

impl Run {
    /// What keeps the gates from starting on a revision.
    pub async fn obstacles(&self, step: &Step, trial: &Trial<'_>) -> Flow<Vec<Obstacle>> {
        let work = async {
            let key = self.cache_key(trial)?;
            let _first = self.first_at(&format!("obstacles {key}"), &self.stop).await?;
            if let Some(known) = locked(&self.shared.obstacles).get(&key) {
                return Ok(known.clone());
            }
            let (activity, activities) = watch::channel(String::new());
            let watch =
                Watch { stop: &self.stop, activity: &|text| drop(activity.send_replace(text)) };
            let obstacles = self
                .relaying(
                    &step.key,
                    activities,
                    self.executor.obstacles(&self.gate_request(step, trial).await?, &watch),
                )
                .await;
            if self.stop.is_requested() {
                return Err(Halt::Stopped);
            }
            let obstacles = obstacles?;
            // An install may have failed by chance, and must not take a whole batch with it.
            if obstacles.iter().all(|obstacle| obstacle.install.is_none()) {
                locked(&self.shared.obstacles).insert(key, obstacles.clone());
            }
            Ok(obstacles)
        };
        let remark = |obstacles: &Vec<Obstacle>| match obstacles.first() {
            None => {
                Remark::new(true, format!("{} can start", count(trial.checks.gates.len(), "gate")))
            }
            Some(obstacle) => Remark::new(false, &obstacle.error.message),
        };
        self.step(step, &trial.inputs(), work, remark).await
    }

    /// The gates on the base, from an earlier run if one had the same tree.
    pub async fn baseline(&self, checks: &Checks, stop: &Stop) -> Flow<GateRun> {
        self.on_base(&Step::new(BASELINE, "gates on the base"), checks, stop).await
    }

    pub async fn on_base(&self, step: &Step, checks: &Checks, stop: &Stop) -> Flow<GateRun> {
        let trial = Trial::of_all(&self.spec.base, checks);
        if checks.gates.is_empty() {
            return Ok(GateRun::of_nothing(self.spec.base.tree.clone()));
        }
        let work = async {
            let key = self.cache_key(&trial)?;
            let _first = self.first_at(&key, stop).await?;
            if let Some((cached, age)) = self.journal.cached_gates(&key)?
                && (age < TRUSTED_FOR || self.still_fails(step, &trial, &cached, stop).await?)
            {
                return Ok((cached, true));
            }
            Ok((self.execute(step, &trial, stop).await?, false))
        };
        let remark = |(gates, cached): &(GateRun, bool)| {
            let remark = Wanted::Either.remark(gates);
            if *cached {
                Remark { detail: format!("{} (cached)", remark.detail), ..remark }
            } else {
                remark
            }
        };
        Ok(self.noting_refusals(self.step(step, &trial.inputs(), work, remark).await?.0))
    }

    fn baseline_if_known(&self, checks: &Checks) -> Result<Option<GateRun>> {
        let trial = Trial::of_all(&self.spec.base, checks);
        let own = self.journal.step_result(
            &self.id,
            &self.key(BASELINE),
            &digest_of(&trial.inputs())?,
        )?;
        Ok(match own {
            Some::<(GateRun, bool)>((gates, _)) => Some(gates),
            None => self.journal.cached_gates(&self.cache_key(&trial)?)?.map(|(gates, _)| gates),
        })
    }

    /// Each gate with the command for one of its tests, and with what fails on the base if that is known by now.
    pub fn checks_for_a_turn(&self, checks: &Checks) -> Result<Vec<Value>> {
        let baseline = self.baseline_if_known(checks)?;
        let describe = |gate: &Gate| {
            let red = baseline.iter().flat_map(GateRun::failures).find(|it| it.name == gate.name);
            let failing = red.map(|red| {
                let tests = red.tests.iter().flatten().filter(|it| it.status.is_red());
                let names = Vec::from_iter(tests.map(|it| one_line(it.label(), 120)));
                if names.is_empty() {
                    "the whole check".to_owned()
                } else {
                    excerpt(&names.join(", "), 1500)
                }
            });
            let one_test = command_for_one_test(&gate.command, &self.repo.root().join(&gate.dir));
            json!({"command": gate.command, "dir": gate.dir, "one_test": one_test, "failing": failing})
        };
        Ok(checks.gates.iter().map(describe).collect())
    }

    /// Waits while another run of the batch is at the same base.
    async fn first_at(&self, key: &str, stop: &Stop) -> Flow<OwnedMutexGuard<()>> {
        tokio::select! {
            biased;
            first = self.shared.bases.lock(key) => Ok(first),
            () = stop.requested() => Err(Halt::Stopped),
        }
    }

    async fn still_fails(
        &self,
        step: &Step,
        trial: &Trial<'_>,
        cached: &GateRun,
        stop: &Stop,
    ) -> Flow<bool> {
        let red = |gate: &GateResult| {
            gate.tests
                .iter()
                .flatten()
                .filter(|test| test.status.is_red())
                .cloned()
                .collect::<Vec<_>>()
        };
        let focus: BTreeMap<_, _> = cached
            .failures()
            .map(|gate| (gate.name.clone(), Focus { tests: red(gate), files: Vec::new() }))
            .collect();
        if cached.failures().any(|gate| !gate.can_focus) {
            return Ok(false);
        }
        let now =
            self.execute(step, &Trial::focused(trial.revision, &trial.checks, focus), stop).await?;
        Ok(cached.failures().all(|gate| {
            now.gate(&gate.name)
                .is_some_and(|now| red(now).len() == red(gate).len() && now.status == gate.status)
        }))
    }

    pub async fn try_gates(&self, step: &Step, trial: &Trial<'_>, wanted: Wanted) -> Flow<GateRun> {
        if trial.checks.gates.is_empty() {
            return Ok(GateRun::of_nothing(trial.revision.tree.clone()));
        }
        self.step(step, &trial.inputs(), self.execute(step, trial, &self.stop), |gates| {
            let baseline = self.baseline_if_known(&self.checks()).ok().flatten();
            let are_old = baseline
                .is_some_and(|it| tribunal_core::proof::failures(&it, gates).new.is_empty());
            if are_old { Wanted::Either } else { wanted }.remark(gates)
        })
        .await
        .map(|gates| self.noting_refusals(gates))
    }

    fn noting_refusals(&self, gates: GateRun) -> GateRun {
        for gate in &gates.results {
            gate.refusals.iter().for_each(|it| self.note(format!("in `{}`, {it}", gate.name)));
        }
        gates
    }

    /// For a step that runs many trials itself.
    pub async fn execute(&self, step: &Step, trial: &Trial<'_>, stop: &Stop) -> Flow<GateRun> {
        if stop.is_requested() {
            return Err(Halt::Stopped);
        }
        if trial.checks.gates.is_empty() {
            return Ok(GateRun::of_nothing(trial.revision.tree.clone()));
        }
        let (activity, activities) = watch::channel(String::new());
        let _core = match self.executor.is_here() {
            true => Some(self.shared.cores.acquire().await),
            false => None,
        };
        let watch = Watch { stop, activity: &|text| drop(activity.send_replace(text)) };
        let gates = self
            .relaying(
                &step.key,
                activities,
                self.executor.gates(&self.gate_request(step, trial).await?, &watch),
            )
            .await?
            .ok_or(Halt::Stopped)?;
        self.cache_gates(trial, &gates)?;
        Ok(gates)
    }

    /// For later runs on the same tree, unless the result may say more about the machine.
    pub fn cache_gates(&self, trial: &Trial<'_>, gates: &GateRun) -> Result<()> {
        let is_doubtful = |gate| may_be_chance(gate) || testable::fault(gate).is_some();
        if !trial.focus.is_empty() || gates.failures().any(is_doubtful) {
            return Ok(());
        }
        self.journal.cache_gates(&self.cache_key(trial)?, gates)
    }

    /// The recipe's installs, as a revision declares them.
    pub async fn installs_for(&self, checks: &Checks, revision: &Revision) -> Result<Vec<Install>> {
        installs_for(&self.repo, checks, &self.spec.base.tree, &revision.tree).await
    }

    /// A command's review of a revision, in a checkout of exactly that tree.
    pub async fn outside_review(
        &self,
        step: &Step,
        command: &Gate,
        revision: &Revision,
        remark: impl FnOnce(&OutsideReview) -> Remark,
    ) -> Flow<OutsideReview> {
        let mut gate = command.clone();
        gate.env.insert("TRIBUNAL_BASE".to_owned(), self.spec.review_base().commit.to_string());
        let trial = Trial::of_all(revision, &Checks { gates: vec![gate], ..self.checks() });
        let work = async {
            if self.stop.is_requested() {
                return Err(Halt::Stopped);
            }
            let watch = Watch { stop: &self.stop, activity: &drop };
            self.executor
                .outside_review(&self.gate_request(step, &trial).await?, &watch)
                .await?
                .ok_or(Halt::Stopped)
        };
        self.step(step, &trial.inputs(), work, remark).await
    }

    /// As they are now, so that one which is given during a pause counts.
    pub fn acceptances(&self) -> Result<Vec<Acceptance>> {
        self.journal.acceptances(&self.repo.project())
    }

    /// Only the first time: on a replay, the person may have taken it back since.
    pub fn accept(&self, acceptance: &Acceptance) -> Result<()> {
        let key = format!("accepted/{}", acceptance.name);
        if self.recall::<bool>(&key)?.is_none() {
            self.journal.add_acceptance(&self.repo.project(), acceptance)?;
        }
        self.remember(&key, &true)
    }

    /// Makes a step run again, because its result said more about the machine than about the tree.
    pub fn forget(&self, key: &str) -> Result<()> {
        self.journal.forget_step(&self.id, &self.key(key))
    }

    fn cache_key(&self, trial: &Trial<'_>) -> Result<String> {
        let Checks { installs, gates, key_variables, passed_variables, .. } = &trial.checks;
        let path = std::env::var_os("PATH").unwrap_or_default();
        digest_of(&(
            self.repo.project(),
            (&trial.revision.tree, trial.then.map(|it| &it.tree), installs, gates, key_variables),
            (&self.spec.sandbox, passed_variables),
            self.executor.is_here(),
            path.to_string_lossy(),
        ))
    }

    async fn gate_request(&self, step: &Step, trial: &Trial<'_>) -> Result<GateRequest> {
        let installs = self.installs_for(&trial.checks, trial.revision).await?;
        Ok(GateRequest {
            run: self.id.clone(),
            step: self.key(&step.key),
            revision: trial.revision.clone(),
            then: trial.then.cloned(),
            checks: Checks { installs, ..trial.checks.clone() },
            focus: trial.focus.clone(),
            sandbox: self.spec.sandbox.clone(),
            base: BaseSetup::of(self.spec.review_base(), &trial.checks),
        })
    }
}

/// Whether a red gate is bad news.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Green,
    Either,
}

impl Wanted {
    fn remark(self, gates: &GateRun) -> Remark {
        let remark = Remark::new(gates.failures().next().is_none(), in_words(gates));
        if self == Self::Either && remark.status == StepStatus::Failed {
            Remark { status: StepStatus::Noted, ..remark }
        } else {
            remark
        }
    }
}

/// Whether a failure may say more about the machine than about the tree.
pub fn may_be_chance(gate: &GateResult) -> bool {
    // A shell reports a command that was killed, as for lack of memory, with 137.
    let was_ended =
        gate.status != GateStatus::Passed && gate.exit_code.is_none_or(|code| code == 137);
    was_ended || gate.kind == GateKind::Setup || lacks_a_service(gate)
}

pub fn lacks_a_service(gate: &GateResult) -> bool {
    let messages = gate.tests.iter().flatten().map(|test| &test.message);
    gate.setup_failed || messages.chain([&gate.output]).any(|text| sounds_unreachable(text))
}

fn in_words(gates: &GateRun) -> String {
    let result = |gate: &GateResult| match gate
        .tests
        .as_ref()
        .filter(|_| gate.kind == GateKind::Test)
        .map(TestCounts::of)
    {
        Some(counts) if gate.status != GateStatus::TimedOut => format!("{}: {counts}", gate.name),
        _ => format!("{} {}", gate.name, gate.status.in_words()),
    };
    gates.results.iter().map(result).collect::<Vec<_>>().join("; ")
}
