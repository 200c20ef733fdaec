//! A turn in a pooled checkout, arranged so that a kill at any moment loses nothing.
//!
//! The slot is *claimed* on disk before the agent starts. Whoever next holds the slot *settles*
//! the claim: the owner after the turn, `resume`, another run, or `clean`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tribunal_agents::{Call, host};
use tribunal_checks::environment::{Environment, Place};
use tribunal_core::gate::Install;
use tribunal_core::ids::Revision;
use tribunal_core::run::Standards;
use tribunal_core::text::slug;
use tribunal_core::time::Timestamp;
use tribunal_core::turn::Access;
use tribunal_core::{Error, Result};
use tribunal_git::{Captured, Pool, RepoPath, SaveTo, Slot};
use tribunal_process::{Confinement, LivenessLock, Spool, Stop};

use super::secrets::{mask_logs, masked};
use super::{Local, Policy, records};
use crate::{TurnOutcome, TurnRequest, Watch, refs};

const CLAIM: &str = "claim.json";
const ABANDONED: &str = "abandoned.json";
const LEFT_TO_THE_HOST: Duration = Duration::from_secs(3600);
const CAPTURED: &str = "captured.json";

#[derive(Serialize, Deserialize)]
struct Claim {
    spool: Spool,
    start: Revision,
    save_to: SaveTo,
    installed: Vec<RepoPath>,
    #[serde(default)]
    standards: Standards,
    /// There is no checkout, and so nothing to save.
    is_blank: bool,
}

impl Local {
    pub(super) async fn run_turn(
        &self,
        number: i64,
        request: &TurnRequest,
        watch: &Watch<'_>,
    ) -> Result<TurnOutcome> {
        let spool = self.logs.of_turn(&request.run, number);
        let TurnRequest { agent, start, key_variables, passed_variables, .. } = request;
        let policy = Policy { sandbox: request.sandbox.as_ref(), key_variables, passed_variables };
        let (pool, logs) = (self.pool_for(request), spool.path("setup"));
        let mut leased = self.lease_checkout(pool, policy, "agents", logs, watch).await?;
        let installed = match agent.access {
            // A failed install is the agent's to fix; the gates will report it if it remains.
            Access::Write => {
                leased.prepare(start, &request.installs, request.base.as_ref()).await?.folders
            }
            Access::Read => leased.check_out_only(start).await?,
            Access::None => leased.slot.checkout.leave_empty().map(|()| Vec::new())?,
        };
        if agent.access != Access::Write {
            leased.reset_home()?;
        }
        let (slot, dir) = (&leased.slot, leased.slot.checkout.dir());
        if watch.stop.is_requested() {
            return Ok(outcome_on_disk(request, &spool));
        }

        let save_to = SaveTo {
            work: refs::checkpoint(&request.run, number),
            extras: format!("{}/{number}", refs::saved(&request.run)),
        };
        let (start, is_blank) = (request.start.clone(), request.agent.access == Access::None);
        let standards = request.standards.clone();
        let claim = Claim { spool: spool.clone(), start, save_to, installed, standards, is_blank };
        records(&slot.dir).write_json(CLAIM, &claim)?;
        let environment = self.agents_environment(dir, &leased.confinement, &request.installs)?;
        let call = Call {
            agent: &request.agent,
            ask: &request.ask,
            limits: request.limits,
            deny_rules: &request.deny_rules,
            is_untrusted: request.is_untrusted,
            sessions: &self
                .project_dir
                .join("sessions")
                .join(slug(&format!("{} {}", agent.backend.name, agent.role))),
            dir,
            users_dir: self.repo.root(),
            spool: &spool,
            confinement: &leased.confinement,
            env: environment.changes(),
            liveness_lock: &leased.liveness_lock,
            stop: watch.stop,
            activity: watch.activity,
        };
        let answer = masked(tribunal_agents::run(&call).await?);
        let captured = self.save(slot, &claim).await?;
        Ok(TurnOutcome { answer, captured, started: true })
    }

    /// With the programs of each project in the checkout; the root's come first.
    fn agents_environment(
        &self,
        checkout: &Path,
        confinement: &Confinement,
        installs: &[Install],
    ) -> Result<Environment> {
        let users_checkout = self.repo.root();
        let root = Place { checkout, dir: checkout, users_checkout, confinement, is_setup: false };
        let mut environment = Environment::of(&root)?;
        for install in installs.iter().filter(|install| !install.dir.is_empty()) {
            environment.enter(&Place { dir: &checkout.join(&install.dir), ..root })?;
        }
        if installs.len() > 1 && installs.iter().any(|install| install.dir.is_empty()) {
            environment.enter(&root)?;
        }
        Ok(environment)
    }

    fn pool_for(&self, request: &TurnRequest) -> &Pool {
        if request.agent.access == Access::None { &self.blank_pool } else { &self.agent_pool }
    }

    pub(super) async fn recover(
        &self,
        number: i64,
        request: &TurnRequest,
        stop: &Stop,
    ) -> Result<TurnOutcome> {
        let spool = self.logs.of_turn(&request.run, number);
        host::await_result(&spool, stop).await?;
        let is_ours = |dir: &std::path::PathBuf| {
            records(dir).read_json::<Claim>(CLAIM).is_some_and(|claim| claim.spool == spool)
        };
        let give_up = Instant::now() + Duration::from_secs(300);
        // Another process may settle the claim first, and then keep the slot for a long turn.
        while let Some(dir) = self.pool_for(request).slots().into_iter().find(is_ours) {
            match self.pool_for(request).lease_at(&dir, Duration::from_millis(100)).await? {
                Some(slot) => self.settle(&slot).await?,
                None if Instant::now() < give_up => {}
                None => {
                    let message = format!("another process holds the checkout {}", dir.display());
                    return Err(Error::failed(message));
                }
            }
        }
        Ok(outcome_on_disk(request, &spool))
    }

    /// Ends what a dead process left running in a slot, and saves its work.
    pub(super) async fn settle(&self, slot: &Slot) -> Result<()> {
        LivenessLock::in_dir(&slot.dir).end_leftovers().await?;
        let abandoned = records(&slot.dir).path(ABANDONED);
        match records(&slot.dir).read_json(CLAIM) {
            Some(claim) => self.save(slot, &claim).await.map(drop),
            None if abandoned.exists() && !awaits_the_host(slot) => {
                self.rescue_hand_edits(slot).await?;
                tribunal_git::remove(&abandoned)
            }
            None => Ok(()),
        }
    }

    async fn save(&self, slot: &Slot, claim: &Claim) -> Result<Captured> {
        let captured = if claim.is_blank {
            Ok(Captured::unchanged(&claim.start))
        } else {
            let Claim { start, save_to, installed, standards, .. } = claim;
            self.capture(slot, start, save_to, installed, standards).await
        };
        let captured = captured.map_err(|error| Error {
            message: format!(
                "could not save the work in {}: {}",
                slot.checkout.dir().display(),
                error.message
            ),
            ..error
        })?;
        // Nobody can stop a host's subagent, which may still be writing.
        if matches!(host::result(&claim.spool), Some(Err(_))) {
            records(&slot.dir).write_json(ABANDONED, &Timestamp::now())?;
        }
        mask_logs(&claim.spool)?;
        claim.spool.write_json(CAPTURED, &captured)?;
        tribunal_git::remove(&records(&slot.dir).path(CLAIM))?;
        Ok(captured)
    }
}

pub(super) fn awaits_the_host(slot: &Slot) -> bool {
    let spool = records(&slot.dir).read_json::<Claim>(CLAIM).map(|claim| claim.spool);
    let abandoned = records(&slot.dir).read_json::<Timestamp>(ABANDONED);
    abandoned.is_some_and(|at| Timestamp::now().since(at) < LEFT_TO_THE_HOST)
        || spool.is_some_and(|spool| {
            host::result(&spool).is_none()
                && host::offer(&spool).is_some_and(|offer| offer.deadline > Timestamp::now())
        })
}

fn outcome_on_disk(request: &TurnRequest, spool: &Spool) -> TurnOutcome {
    TurnOutcome {
        answer: tribunal_agents::adopt(&request.agent, &request.ask, spool),
        captured: spool.read_json(CAPTURED).unwrap_or_else(|| Captured::unchanged(&request.start)),
        started: spool.stdout().exists() || host::offer(spool).is_some(),
    }
}
