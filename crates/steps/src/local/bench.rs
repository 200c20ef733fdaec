//! A leased checkout with all that running a command in it takes.

use std::path::PathBuf;
use std::time::Duration;

use tribunal_checks::Site;
use tribunal_checks::environment::caches;
use tribunal_core::run::Sandbox;
use tribunal_core::{Error, Result};
use tribunal_git::{Pool, Slot};
use tribunal_process::lock::Lock;
use tribunal_process::{Confinement, Leash, Spool};

use super::{Local, leash};
use crate::Watch;

pub struct Bench<'a> {
    // Before the slot, so that it is removed while the slot is still held.
    pub confinement: Confinement,
    pub slot: Slot,
    pub leash: Leash,
    pub watch: &'a Watch<'a>,
    local: &'a Local,
    logs: PathBuf,
    key_variables: Vec<String>,
    /// Unique among the steps that run on this machine, for ports and database names.
    number: (usize, Lock),
}

/// What every step may write besides its checkout.
pub fn writable(sandbox: &Sandbox) -> Vec<PathBuf> {
    caches().into_iter().chain(sandbox.writable.iter().map(PathBuf::from)).collect()
}

impl Local {
    /// `own` is what the step's own program must be able to write.
    pub(super) async fn bench<'a>(
        &'a self,
        pool: &Pool,
        sandbox: Option<&Sandbox>,
        own: Vec<PathBuf>,
        key_variables: &[String],
        logs: PathBuf,
        watch: &'a Watch<'a>,
    ) -> Result<Bench<'a>> {
        let slot = self.lease(pool).await?;
        let elsewhere = sandbox.map(|sandbox| [writable(sandbox), own].concat());
        let free = |number| {
            Lock::try_take(&self.locks.join(format!("slot-{number}")))
                .transpose()
                .map(|lock| lock.map(|lock| (number, lock)))
        };
        let number = (1..usize::MAX)
            .find_map(free)
            .unwrap_or_else(|| Err(Error::failed("no slot number is free")))?;
        Ok(Bench {
            confinement: Confinement::new(slot.checkout.dir(), elsewhere)?,
            leash: leash(&slot),
            slot,
            watch,
            local: self,
            logs,
            number,
            key_variables: key_variables.to_vec(),
        })
    }
}

impl Bench<'_> {
    pub fn site(&self, log: &str) -> Site<'_> {
        Site {
            checkout: self.slot.checkout.dir(),
            users_checkout: self.local.repo.root(),
            slot: self.number.0,
            confinement: &self.confinement,
            spool: Spool::at(self.logs.join(log)),
            leash: &self.leash,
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
