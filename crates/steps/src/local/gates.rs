//! Gates in a pooled checkout of exactly one tree.

use tribunal_checks::{Unstartable, check_startable, run_gate, run_outside_reviewer};
use tribunal_core::gate::{Gate, GateRun};
use tribunal_core::text::{last_lines, slug};
use tribunal_core::{Error, Result};
use tribunal_git::Traces;

use super::install::as_gate;
use super::leased_checkout::LeasedCheckout;
use super::{Local, Policy, skips};
use crate::{GateRequest, Obstacle, OutsideReview, Watch};

impl Local {
    async fn lease_for_gates<'a>(
        &'a self,
        request: &'a GateRequest,
        watch: &'a Watch<'a>,
    ) -> Result<LeasedCheckout<'a>> {
        let logs = self.logs.of_step(&request.run, &request.step);
        let policy = Policy::of(request.sandbox.as_ref(), &request.checks);
        let mut leased = self.lease_checkout(&self.gate_pool, policy, "gates", logs, watch).await?;
        if let Some((step, named)) = leased.confinement.sandbox.as_mut().zip(policy.sandbox) {
            step.rules.only_loopback = named.only_loopback;
        }
        Ok(leased)
    }

    pub(super) async fn run_gates(
        &self,
        request: &GateRequest,
        watch: &Watch<'_>,
    ) -> Result<Option<GateRun>> {
        let mut leased = self.lease_for_gates(request, watch).await?;
        let prepared = leased
            .prepare(&request.revision, &request.checks.installs, request.base.as_ref())
            .await?;
        let checkout = &leased.slot.checkout;
        let mut run = GateRun {
            rewritten: prepared.rewritten,
            ..GateRun::of_nothing(request.revision.tree.clone())
        };
        run.results.extend(prepared.failures.into_iter().map(|(_, failure)| failure).take(1));
        let gates = if run.results.is_empty() { &request.checks.gates[..] } else { &[] };

        for (at, gate) in gates.iter().enumerate().take_while(|_| !watch.stop.is_requested()) {
            (watch.activity)(gate.command.clone());
            let _alone = if gate.exclusive { leased.exclusively().await? } else { None };

            let mut traces = Traces::default();
            let created = async {
                traces = checkout.traces().await?;
                Ok(traces.untracked.iter().map(|path| checkout.dir().join(path)).collect())
            };
            let site = leased.site(&format!("{}-{}", at + 1, slug(&gate.name)));

            let focus = request.focus.get(&gate.name);
            let Some(mut result) = run_gate(gate, focus, &site, created).await? else {
                return Ok(None);
            };
            result.skipped_for = skips::by_their_reasons(&leased.confinement, &result);
            let names =
                skips::suspects(&self.repo, &run.tree, &leased.confinement, &result).await?;
            if !names.is_empty() {
                let site = leased.site(&format!("{}-skips", at + 1));
                let found = skips::by_trial((gate, focus, &result), &names, &site).await?;
                result.skipped_for.extend(found);
                checkout.restore(&request.revision.commit).await?;
            }
            run.results.push(result);
            run.generated = traces.created_names(checkout);
            // What a build makes stays for the next gate; what it rewrote does not.
            if !traces.rewritten.is_empty() {
                run.rewritten.extend(traces.rewritten_names());
                checkout.restore(&request.revision.commit).await?;
            }
        }
        run.rewritten.sort();
        run.rewritten.dedup();
        Ok((!watch.stop.is_requested()).then_some(run))
    }

    pub(super) async fn run_outside_review(
        &self,
        request: &GateRequest,
        watch: &Watch<'_>,
    ) -> Result<Option<OutsideReview>> {
        let mut leased = self.lease_for_gates(request, watch).await?;
        // If it needs an install that failed, it will say so itself.
        leased.prepare(&request.revision, &request.checks.installs, request.base.as_ref()).await?;
        match request.checks.gates.first().filter(|_| !watch.stop.is_requested()) {
            Some(gate) => run_outside_reviewer(gate, &leased.site("review")).await,
            None => Ok(None),
        }
    }

    pub(super) async fn find_obstacles(
        &self,
        request: &GateRequest,
        watch: &Watch<'_>,
    ) -> Result<Vec<Obstacle>> {
        let mut leased = self.lease_for_gates(request, watch).await?;
        let mut obstacles = Vec::new();
        let prepared = leased
            .prepare(&request.revision, &request.checks.installs, request.base.as_ref())
            .await?;
        for (install, failure) in prepared.failures {
            let unstartable = check_startable(&as_gate(&install), &leased.site("probe")).await?;
            let Unstartable { error, lacks_toolchain } = unstartable.unwrap_or_else(|| {
                let (command, said) = (&install.command, last_lines(&failure.output, 30));
                let message = format!("the setup `{command}` fails on the base commit\n{said}");
                let hint = "supply what it lacks, or set `setup` in .tribunal/config.toml";
                Unstartable { error: Error::usage(message).hint(hint), lacks_toolchain: false }
            });
            let depends = |gate: &&Gate| std::path::Path::new(&gate.dir).starts_with(&install.dir);
            let gates =
                request.checks.gates.iter().filter(depends).map(|gate| gate.name.clone()).collect();
            let (command, install) = (Some(install.command), Some(install.dir));
            obstacles.push(Obstacle { gates, install, command, lacks_toolchain, error });
        }
        for gate in &request.checks.gates {
            if !obstacles.iter().any(|obstacle| obstacle.gates.contains(&gate.name))
                && let Some(Unstartable { error, lacks_toolchain }) =
                    check_startable(gate, &leased.site("probe")).await?
            {
                let gates = vec![gate.name.clone()];
                obstacles.push(Obstacle {
                    gates,
                    install: None,
                    command: None,
                    lacks_toolchain,
                    error,
                });
            }
        }
        Ok(obstacles)
    }
}
