//! One revision under examination. The other files of this folder each add one kind of run to it.

use std::collections::BTreeMap;

use tribunal_checks::layout::{Layout, Part};
use tribunal_core::Result;
use tribunal_core::gate::{Checks, Focus, GateRun};
use tribunal_core::ids::Revision;
use tribunal_core::test_result::TestResult;
use tribunal_git::FilePatch;
use tribunal_runtime::{Flow, Run, Step, Trial, Wanted};

pub struct Subject<'a> {
    pub run: &'a Run,
    /// The text whose named tests must pass.
    pub due: &'a str,
    pub revision: &'a Revision,
    /// What it is held against.
    pub base: &'a Revision,
    /// The run's, and for a project's first tests those that the revision brings.
    pub checks: Checks,
    pub layout: Layout,
    pub patches: Vec<FilePatch>,
    pub baseline: GateRun,
}

impl Subject<'_> {
    pub fn head_step(&self) -> Result<Step> {
        Trial::of_all(self.revision, &self.checks).step("gates", "gates")
    }

    /// All gates on the revision. They run once, however often this is called.
    pub async fn head(&self) -> Flow<GateRun> {
        self.run
            .try_gates(
                &self.head_step()?,
                &Trial::of_all(self.revision, &self.checks),
                Wanted::Green,
            )
            .await
    }

    pub fn part(&self, path: &impl ToString) -> Part {
        self.layout.part(&path.to_string())
    }

    /// A made-up tree, as a commit that gates can run on.
    pub async fn revision_of(&self, tree: tribunal_core::TreeId) -> Result<Revision> {
        self.run.repo.checkpoint(&tree, Some(&self.base.commit)).await
    }
}

pub fn focus_on<'a>(
    tests: impl IntoIterator<Item = (&'a String, &'a TestResult)>,
) -> BTreeMap<String, Focus> {
    let mut focus = BTreeMap::<String, Focus>::new();
    for (gate, test) in tests {
        focus
            .entry(gate.clone())
            .or_default()
            .tests
            .push(TestResult { message: String::new(), ..test.clone() });
    }
    focus
}
