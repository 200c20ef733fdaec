//! Finding the tests that skip themselves for want of something that the sandbox keeps from them.
//! They run in the user's own checkout, so their silence here is missing evidence.

use std::collections::BTreeMap;

use tribunal_checks::layout::is_test_path;
use tribunal_checks::{GateContext, run_gate};
use tribunal_core::gate::{Focus, Gate, GateResult};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::{Result, TreeId};
use tribunal_git::Repo;
use tribunal_process::Confinement;
use tribunal_process::sandbox::named_in;

fn skipped(gate: &GateResult) -> impl Iterator<Item = &TestResult> {
    gate.tests.iter().flatten().filter(|it| it.status == TestStatus::Skipped)
}

fn place(test: &TestResult) -> String {
    if test.suite.is_empty() { test.name.clone() } else { test.suite.clone() }
}

/// By test file or suite, the refusal that its reason for skipping names.
pub(super) fn by_their_reasons(
    confinement: &Confinement,
    gate: &GateResult,
) -> BTreeMap<String, String> {
    let refusal = |test| Some((place(test), confinement.refusals(&test.message).pop()?));
    skipped(gate).filter_map(refusal).collect()
}

/// The withheld variables that the tests name, if a test was skipped and did not say so.
pub(super) async fn suspects(
    repo: &Repo,
    tree: &TreeId,
    confinement: &Confinement,
    gate: &GateResult,
) -> Result<Vec<String>> {
    if skipped(gate).all(|test| gate.skipped_for.contains_key(&place(test))) {
        return Ok(Vec::new());
    }
    let mut withheld = Vec::from_iter(confinement.withheld());
    let mut files = repo.files_with_words(tree, &withheld).await?;
    files.retain(|file| is_test_path(file));
    let sources = repo.read_all(tree, &Vec::from_iter(files.iter().map(String::as_str))).await?;
    let texts = Vec::from_iter(sources.values().map(|it| String::from_utf8_lossy(it)));
    withheld.retain(|name| texts.iter().any(|text| named_in(text).any(|word| word == *name)));
    Ok(withheld.into_iter().map(str::to_owned).collect())
}

/// Runs the gate again with made-up values, and gives the places of the tests that then run.
pub(super) async fn by_trial(
    (gate, focus, first): (&Gate, Option<&Focus>, &GateResult),
    names: &[String],
    site: &GateContext<'_>,
) -> Result<BTreeMap<String, String>> {
    let mut gate = gate.clone();
    gate.env.extend(names.iter().map(|name| (name.clone(), "withheld".to_owned())));
    let again = run_gate(&gate, focus, site, async { Ok(Vec::new()) }).await?;
    let still = Vec::from_iter(again.iter().flat_map(skipped).map(|it| (&it.suite, &it.name)));
    let refusal = site.confinement.refusals(&names.join(" ")).join("; ");
    let woken = skipped(first).filter(|it| !still.contains(&(&it.suite, &it.name)));
    Ok(woken.map(|test| (place(test), refusal.clone())).collect())
}
