//! Installing a project's dependencies in a checkout that the person is to try.

use std::path::Path;

use tribunal_checks::{GateContext, run_gate};
use tribunal_core::gate::{Checks, GateStatus};
use tribunal_core::run::Sandbox;
use tribunal_core::text::excerpt;
use tribunal_core::{Result, RunId};
use tribunal_process::{LivenessLock, Spool};

use super::install::as_gate;
use super::{Local, Policy};
use crate::Watch;

impl Local {
    /// In the sandbox, since an agent may have written the scripts. Gives what failed.
    pub async fn set_up(
        &self,
        run: &RunId,
        dir: &Path,
        checks: &Checks,
        sandbox: Option<&Sandbox>,
        watch: &Watch<'_>,
    ) -> Result<Vec<String>> {
        let (logs, mut failures) = (self.logs.of_step(run, "open"), Vec::new());
        // It stays, since what is installed can lead there.
        let home = self.project_dir.join("open-home");
        let confinement = self.confine(Policy::of(sandbox, checks), dir, home, "open")?;
        confinement.home().map_or(Ok(()), |home| home.write())?;
        let liveness_lock = LivenessLock::in_dir(&logs);
        for (at, install) in checks.installs.iter().enumerate() {
            (watch.activity)(install.command.clone());
            let site = GateContext {
                checkout: dir,
                users_checkout: self.repo.root(),
                slot: 0,
                confinement: &confinement,
                spool: Spool::at(logs.join(at.to_string())),
                liveness_lock: &liveness_lock,
                stop: watch.stop,
            };
            match run_gate(&as_gate(install), None, &site, async { Ok(Vec::new()) }).await? {
                Some(result) if result.status == GateStatus::Passed => {}
                result => failures.push(format!(
                    "`{}` did not succeed\n{}",
                    install.command,
                    excerpt(&result.map(|it| it.output).unwrap_or_default(), 1000)
                )),
            }
        }
        Ok(failures)
    }
}
