//! A follow-up is held against the earlier work too, or it could delete that work's tests, or
//! pass on their showing.

use tribunal_core::ids::Revision;
use tribunal_core::proof::{Proof, Reach};
use tribunal_runtime::{Flow, Trial, Wanted};

use super::subject::Subject;

impl Subject<'_> {
    pub async fn prove_follow_up(self, proof: &mut Proof) -> Flow<()> {
        let run = self.run;
        let is_due = |(base, _): &(&Revision, bool)| {
            base.tree != self.revision.tree && proof.failures.is_empty()
        };
        let Some((base, was_verified)) = run.spec.followed_work().filter(is_due) else {
            return Ok(());
        };
        let trial = Trial::of_all(base, &self.checks);
        let step = trial.step("gates", "gates on the earlier work")?;
        let baseline = run.try_gates(&step, &trial, Wanted::Either).await?;
        let mut subject = Subject::new(run, self.checks, [base, self.revision], baseline).await?;
        let mut since = Proof::default();
        subject.read_sources().await?;
        subject.prove(&mut since).await?;

        proof.preexisting.retain(|old| since.failures.iter().all(|new| new.label() != old.label()));
        proof.failures = since.failures;
        since.violations.retain(|it| {
            proof.violations.iter().all(|known| (&known.test, known.kind) != (&it.test, it.kind))
        });
        proof.violations.extend(since.violations);
        if was_verified && subject.product.reach >= Some(Reach::Settings) {
            (proof.fail_to_pass, proof.weak) = (since.fail_to_pass, since.weak);
            (proof.touches, proof.no_proof) = (subject.product.reach, since.no_proof);
        }
        Ok(())
    }
}
