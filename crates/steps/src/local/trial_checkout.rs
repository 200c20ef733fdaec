//! Installing a project's dependencies in a checkout that the person is to try.

use std::path::Path;

use tribunal_checks::{GateContext, home, run_gate};
use tribunal_core::gate::{Checks, GateStatus};
use tribunal_core::run::Sandbox;
use tribunal_core::text::excerpt;
use tribunal_core::{Result, RunId};
use tribunal_process::{LivenessLock, Spool};

use super::Local;
use super::install::as_gate;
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
        // With the user's own home folder, since they will run what is installed.
        let confinement =
            self.confinement(dir, &logs, sandbox.map(home::writable_in_users_home))?;
        let liveness_lock = LivenessLock::in_dir(&logs);
        for (at, install) in checks.installs.iter().enumerate() {
            (watch.activity)(install.command.clone());
            let site = GateContext {
                checkout: dir,
                users_checkout: self.repo.root(),
                slot: 0,
                confinement: &confinement,
                home: None,
                spool: Spool::at(logs.join(at.to_string())),
                liveness_lock: &liveness_lock,
                stop: watch.stop,
                key_variables: &checks.key_variables,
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
