//! A change cannot quiet its own linter: it is also linted under the base's settings.

use tribunal_checks::layout::is_linter_config;
use tribunal_checks::mix::{may_be_mixed, with_linters_of};
use tribunal_checks::testable;
use tribunal_core::gate::{GateKind, GateResult, GateRun};
use tribunal_core::proof::{self, Proof, Violation, ViolationKind};
use tribunal_core::run::FileStatus;
use tribunal_runtime::{Flow, Trial, Wanted};

use super::subject::Subject;

impl Subject<'_> {
    /// A change that swaps one linter for another leaves the base's gate with nothing to run.
    pub fn set_aside_missing_linters(&self, head: &GateRun, proof: &mut Proof) {
        let is_missing = |gate: &&GateResult| {
            matches!(gate.kind, GateKind::Lint | GateKind::Types) && testable::cannot_start(gate)
        };
        for gate in head.failures().filter(is_missing) {
            if proof.failures.extract_if(.., |it| it.gate == gate.name).count() > 0 {
                let violation =
                    Violation::new(&gate.name, ViolationKind::Lost, "no longer has its program");
                proof.violations.push(Violation { failure: gate.output.clone(), ..violation });
            }
        }
    }

    pub async fn quieted_linters(&self) -> Flow<Vec<Violation>> {
        let (repo, base, tree) = (&self.run.repo, &self.base.tree, &self.revision.tree);
        let lints = |kind| matches!(kind, GateKind::Lint | GateKind::Types);
        if !self.checks.gates.iter().any(|gate| lints(gate.kind)) {
            return Ok(Vec::new());
        }
        let (mut settings, mut manifests) = (Vec::new(), Vec::new());
        for change in repo.changed_paths(base, tree).await? {
            let path = change.path.to_string();
            if is_linter_config(&path) {
                settings.push(change);
            } else if change.status == FileStatus::Modified
                && change.is_plain_file
                && may_be_mixed(&path)
            {
                let (before, after) =
                    tokio::try_join!(repo.read(base, &change.path), repo.read(tree, &change.path))?;
                let mixed = with_linters_of(
                    &path,
                    &String::from_utf8_lossy(&after),
                    &String::from_utf8_lossy(&before),
                );
                manifests.extend(mixed.map(|content| (change.path, content)));
            }
        }
        let as_before = repo.rewrite(&repo.take_back(&settings, tree).await?, &manifests).await?;
        if as_before == *tree {
            return Ok(Vec::new());
        }
        let revision = self.revision_of(as_before).await?;
        let trial = Trial::of_some(&revision, &self.checks, |gate| lints(gate.kind));
        let gates = self
            .run
            .try_gates(&trial.step("old-linters", "old lint settings")?, &trial, Wanted::Either)
            .await?;
        let mut quieted: Vec<String> = proof::failures(&self.baseline, &gates)
            .new
            .into_iter()
            .map(|failure| failure.gate)
            .collect();
        quieted.dedup();
        let detail = "passes only because its settings were edited";
        Ok(quieted.iter().map(|it| Violation::new(it, ViolationKind::Weakened, detail)).collect())
    }
}
