//! Gates as steps.

use tokio::sync::watch;
use tribunal_core::gate::GateRun;
use tribunal_core::ids::Revision;
use tribunal_core::text::count;
use tribunal_process::Stop;
use tribunal_steps::{GateRequest, Watch};

use super::{Flow, Halt, Remark, Run, Step};

impl Run {
    /// Refuses the run if its base cannot be checked out or a gate cannot start there.
    pub async fn preflight(&self) -> Flow<()> {
        let step = Step::new("preflight", "prepare");
        let request = self.gate_request(&step, &self.spec.base);
        let work = async {
            let (activity, activities) = watch::channel(String::new());
            let watch =
                Watch { stop: &self.stop, activity: &|text| drop(activity.send_replace(text)) };
            let obstacles = self
                .relaying(&step.key, activities, self.executor.obstacles(&request, &watch))
                .await;
            match obstacles.map(|obstacles| obstacles.into_iter().next()) {
                _ if self.stop.is_requested() => Err(Halt::Stopped),
                Ok(None) => Ok(()),
                Ok(Some(error)) | Err(error) => Err(Halt::Refused(error.into_usage())),
            }
        };
        let gates = count(self.spec.checks.gates.len(), "gate");
        self.step(&step, &request, work, |()| Remark::new(true, format!("{gates} can start"))).await
    }

    /// The gates on the base. A red one here is no bad news: it may be the bug.
    pub async fn baseline(&self, stop: &Stop) -> Flow<GateRun> {
        let step = Step::new("baseline", "gates on the base");
        let baseline = self.run_gates(&step, &self.spec.base, stop, |_| true).await?;
        self.progress().evidence.baseline = Some(baseline.clone());
        Ok(baseline)
    }

    /// Keyed by the tree, so that none is checked twice.
    pub async fn gates(&self, revision: &Revision) -> Flow<GateRun> {
        let step = Step::new(format!("gates/{}", revision.tree.short()), "gates");
        let gates = self
            .run_gates(&step, revision, &self.stop, |gates| gates.failures().next().is_none())
            .await?;
        self.progress().evidence.gates = Some(gates.clone());
        Ok(gates)
    }

    async fn run_gates(
        &self,
        step: &Step,
        revision: &Revision,
        stop: &Stop,
        is_good: fn(&GateRun) -> bool,
    ) -> Flow<GateRun> {
        if self.spec.checks.gates.is_empty() {
            return Ok(GateRun {
                tree: revision.tree.clone(),
                results: Vec::new(),
                generated: Vec::new(),
                rewritten: Vec::new(),
            });
        }
        let work = async {
            if stop.is_requested() {
                return Err(Halt::Stopped);
            }
            let (activity, activities) = watch::channel(String::new());
            let watch = Watch { stop, activity: &|text| drop(activity.send_replace(text)) };
            let request = self.gate_request(step, revision);
            self.relaying(&step.key, activities, self.executor.gates(&request, &watch))
                .await?
                .ok_or(Halt::Stopped)
        };
        let remark = |gates: &GateRun| {
            let results = gates
                .results
                .iter()
                .map(|gate| format!("{} {}", gate.name, gate.status.in_words()));
            Remark::new(is_good(gates), results.collect::<Vec<_>>().join(", "))
        };
        self.step(step, &(&revision.tree, &self.spec.checks), work, remark).await
    }

    fn gate_request(&self, step: &Step, revision: &Revision) -> GateRequest {
        GateRequest {
            run: self.id.clone(),
            step: step.key.clone(),
            revision: revision.clone(),
            checks: self.spec.checks.clone(),
        }
    }
}
