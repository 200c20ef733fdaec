//! Gates in a pooled checkout of exactly one tree.

use tribunal_checks::{Site, check_startable, run_gate};
use tribunal_core::gate::GateRun;
use tribunal_core::text::{excerpt, slug};
use tribunal_core::{Error, Result};
use tribunal_process::Spool;

use super::install::Installer;
use super::{Local, leash};
use crate::{GateRequest, Watch};

impl Local {
    pub(super) async fn run_gates(
        &self,
        request: &GateRequest,
        watch: &Watch<'_>,
    ) -> Result<Option<GateRun>> {
        let (slot, logs) =
            (self.lease(&self.gate_pool).await?, self.logs.of_step(&request.run, &request.step));
        let commit = &request.revision.commit;
        let prepared = Installer { slot: &slot, commit, logs: &logs, watch }
            .prepare(&request.checks.installs)
            .await?;
        let gates = if prepared.failure.is_some() { &[] } else { &request.checks.gates[..] };
        let mut run = GateRun {
            tree: request.revision.tree.clone(),
            results: prepared.failure.into_iter().collect(),
            generated: Vec::new(),
            rewritten: prepared.rewritten,
        };
        for (at, gate) in gates.iter().enumerate() {
            if watch.stop.is_requested() {
                break;
            }
            (watch.activity)(gate.command.clone());
            let spool = Spool::at(logs.join(format!("{}-{}", at + 1, slug(&gate.name))));
            let site = Site {
                checkout: slot.checkout.dir(),
                spool,
                leash: &leash(&slot),
                stop: watch.stop,
            };
            let Some(result) = run_gate(gate, &site).await? else { return Ok(None) };
            run.results.push(result);
            let traces = slot.checkout.traces().await?;
            run.generated = traces.created_names();
            // What a build makes stays for the next gate; what it rewrote does not.
            if !traces.rewritten.is_empty() {
                run.rewritten.extend(traces.rewritten_names());
                slot.checkout.restore(commit).await?;
            }
        }
        run.rewritten.sort();
        run.rewritten.dedup();
        Ok((!watch.stop.is_requested()).then_some(run))
    }

    pub(super) async fn find_obstacles(
        &self,
        request: &GateRequest,
        watch: &Watch<'_>,
    ) -> Result<Vec<Error>> {
        let (slot, logs) =
            (self.lease(&self.gate_pool).await?, self.logs.of_step(&request.run, &request.step));
        let installer =
            Installer { slot: &slot, commit: &request.revision.commit, logs: &logs, watch };
        if let Some(failure) = installer.prepare(&request.checks.installs).await?.failure {
            let (command, output) = (failure.command, excerpt(&failure.output, 1500));
            let obstacle =
                Error::usage(format!("the setup `{command}` fails on the base commit\n{output}"));
            return Ok(vec![obstacle.hint("mend it, or set `setup` in .tribunal/config.toml")]);
        }
        let mut obstacles = Vec::new();
        for gate in &request.checks.gates {
            let spool = Spool::at(logs.join("probe"));
            let site = Site {
                checkout: slot.checkout.dir(),
                spool,
                leash: &leash(&slot),
                stop: watch.stop,
            };
            obstacles.extend(check_startable(gate, self.repo.root(), &site).await?.err());
        }
        Ok(obstacles)
    }
}
