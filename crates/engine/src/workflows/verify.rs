//! `verify`: the evidence on an existing revision, with no model.

use tribunal_core::ids::Revision;
use tribunal_core::reply::ChangeKind;
use tribunal_core::verdict::Allowance;

use super::examine::Examiner;
use crate::run::{Flow, Run};

pub async fn verify(
    run: &Run,
    revision: &Revision,
    kind: ChangeKind,
    allowances: Vec<Allowance>,
) -> Flow<()> {
    run.progress().head = Some(revision.clone());
    let examiner = Examiner::prepare(run).await?;
    let proof = examiner.examine(revision).await?.proof;
    if proof.failures.is_empty() && proof.objections.is_empty() {
        examiner.probe(revision).await?;
        if proof.must_show_that_tests_ran(kind) {
            examiner.show_that_tests_ran(revision).await?;
        }
    }
    run.amend_evidence(|examined| examined.allowances = allowances);
    Ok(())
}
