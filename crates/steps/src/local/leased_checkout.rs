//! A leased checkout with all that running a command in it takes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tribunal_checks::GateContext;
use tribunal_checks::home::{self, Home};
use tribunal_core::run::Sandbox;
use tribunal_core::{Error, Result};
use tribunal_git::{Pool, Slot};
use tribunal_process::lock::Lock;
use tribunal_process::{Confinement, LivenessLock, Spool};

use super::Local;
use crate::Watch;

pub const TMP_LAYER: &str = "tmp-layer";

pub struct LeasedCheckout<'a> {
    // Before the slot, so that it is removed while the slot is still held.
    pub confinement: Confinement,
    pub slot: Slot,
    pub liveness_lock: LivenessLock,
    pub watch: &'a Watch<'a>,
    pub local: &'a Local,
    /// Nothing without a sandbox: commands then have the user's own.
    pub home: Option<Home>,
    logs: PathBuf,
    key_variables: Vec<String>,
    /// Unique among the steps that run on this machine, for ports and database names.
    number: (usize, Lock),
}

impl Local {
    /// `agents_own` is what the step's agent must be able to write, if it has one.
    pub(super) async fn lease_checkout<'a>(
        &'a self,
        pool: &Pool,
        sandbox: Option<&Sandbox>,
        agents_own: Option<Vec<PathBuf>>,
        key_variables: &[String],
        logs: PathBuf,
        watch: &'a Watch<'a>,
    ) -> Result<LeasedCheckout<'a>> {
        let slot = self.lease(pool).await?;
        let home =
            sandbox.map(|sandbox| Home::at(slot.dir.join("gate-home"), sandbox)).transpose()?;
        let own_home = Vec::from_iter(home.iter().map(|home| home.dir().to_owned()));
        let elsewhere = sandbox.map(|sandbox| match agents_own {
            Some(own) => [home::writable_in_users_home(sandbox), own_home, own].concat(),
            None => [home::writable(sandbox), own_home].concat(),
        });
        let free = |number| {
            let taken = Lock::try_take(&self.locks.join(format!("slot-{number}"))).transpose()?;
            Some(taken.map(|lock| (number, lock)))
        };
        let number = (1..usize::MAX).find_map(free);
        let number = number.unwrap_or_else(|| Err(Error::failed("no slot number is free")))?;
        Ok(LeasedCheckout {
            confinement: self.confinement(slot.checkout.dir(), &slot.dir, elsewhere)?,
            home,
            liveness_lock: LivenessLock::in_dir(&slot.dir),
            slot,
            watch,
            local: self,
            logs,
            number,
            key_variables: key_variables.to_vec(),
        })
    }

    /// `own` is a folder of the step's that its children cannot write.
    pub(super) fn confinement(
        &self,
        checkout: &Path,
        own: &Path,
        elsewhere: Option<Vec<PathBuf>>,
    ) -> Result<Confinement> {
        let home = std::env::home_dir().unwrap_or_default();
        let protected = [self.repo.root(), self.repo.common_dir(), &self.locks, checkout, &home];
        Ok(Confinement::new(checkout, elsewhere)?.with_tmp(&own.join(TMP_LAYER), &protected))
    }
}

impl LeasedCheckout<'_> {
    pub fn site(&self, log: &str) -> GateContext<'_> {
        GateContext {
            checkout: self.slot.checkout.dir(),
            users_checkout: self.local.repo.root(),
            slot: self.number.0,
            confinement: &self.confinement,
            home: self.home.as_ref(),
            spool: Spool::at(self.logs.join(log)),
            liveness_lock: &self.liveness_lock,
            stop: self.watch.stop,
            key_variables: &self.key_variables,
        }
    }

    /// Waits until no other exclusive gate runs. Nothing means that the step was stopped meanwhile.
    pub async fn exclusively(&self) -> Result<Option<Lock>> {
        let path = self.local.locks.join("exclusive-gate");
        while !self.watch.stop.is_requested() {
            if let Some(lock) = Lock::within(&path, Duration::from_millis(200)).await? {
                return Ok(Some(lock));
            }
        }
        Ok(None)
    }
}
