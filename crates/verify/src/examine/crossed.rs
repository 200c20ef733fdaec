//! Crossing tests and code: the change's tests on the base's code, and the base's tests, with the
//! base's runner settings, on the changed code.

use std::collections::BTreeMap;

use tribunal_checks::layout::Part;
use tribunal_checks::mix::{may_be_mixed, with_tests_of};
use tribunal_checks::sources::tests_in;
use tribunal_core::gate::{Focus, GateKind, GateRun};
use tribunal_core::ids::Revision;
use tribunal_core::proof::{Edits, Shown, TestSource, status_of};
use tribunal_core::run::FileStatus;
use tribunal_core::test_result::{TestResult, TestStatus, pair};
use tribunal_core::{Result, TreeId};
use tribunal_git::{Change, RepoPath};
use tribunal_runtime::{Flow, Trial, Wanted, lacks_a_service};

use super::subject::{Subject, focus_on};

/// A gate that takes longer is narrowed to the tests that the edits concern.
const SLOW_MS: u64 = 30_000;

pub struct Crossed {
    pub edits: Edits,
    pub new_tests: Option<(Revision, GateRun)>,
    pub old_tests: Option<GateRun>,
}

impl Crossed {
    pub fn of_nothing(edits: Edits) -> Self {
        Self { edits, new_tests: None, old_tests: None }
    }
}

/// A changed file that may hold tests, with both its versions.
pub struct Edited {
    pub change: Change,
    pub before: String,
    pub after: String,
}

impl Subject<'_> {
    pub async fn cross(&self, head: &GateRun) -> Flow<Crossed> {
        let (base, tree) = (&self.base.tree, &self.revision.tree);
        let (changes, edited) =
            (self.run.repo.changed_paths(base, tree).await?, self.edited_files().await?);
        let (tests, code): (Vec<Change>, Vec<Change>) =
            changes.into_iter().partition(|change| self.is_test_side(&change.path));
        let mixed = |with: fn(&Edited) -> (&str, &str)| -> Vec<(RepoPath, String)> {
            let is_mixed = |file: &&Edited| {
                file.change.status == FileStatus::Modified
                    && !self.is_test_side(&file.change.path)
                    && may_be_mixed(&file.change.path.to_string())
            };
            let mix = |file: &Edited| {
                Some((
                    file.change.path.clone(),
                    with_tests_of(&file.change.path.to_string(), with(file).0, with(file).1)?,
                ))
            };
            edited.iter().filter(is_mixed).filter_map(mix).collect()
        };
        // With no test among the changes, taking back the code gives the base.
        let (from, code) = if tests.is_empty() { (base, &[][..]) } else { (tree, &code[..]) };
        let new_tests =
            self.made_of(from, code, &mixed(|file| (&file.before, &file.after))).await?;
        let old_tests =
            self.made_of(tree, &tests, &mixed(|file| (&file.after, &file.before))).await?;

        let mut crossed = Crossed::of_nothing(self.read_edits(&edited));
        // A project's first test gate has no baseline.
        let has_baseline = head.results.iter().all(|gate| self.baseline.gate(&gate.name).is_some());
        if new_tests != *base || !has_baseline {
            let revision = self.revision_of(new_tests).await?;
            let gates = self
                .try_crossed(
                    &revision,
                    head,
                    head,
                    &crossed.edits,
                    ("new-tests", "new tests, old code"),
                )
                .await?;
            crossed.new_tests = Some((revision, gates));
        }
        if old_tests != *tree && has_baseline {
            let revision = self.revision_of(old_tests).await?;
            crossed.old_tests = Some(
                self.try_crossed(
                    &revision,
                    &self.baseline,
                    head,
                    &crossed.edits,
                    ("old-tests", "old tests, new code"),
                )
                .await?,
            );
        }
        Ok(crossed)
    }

    fn is_test_side(&self, path: &RepoPath) -> bool {
        matches!(self.part(path), Part::Test | Part::Snapshot | Part::Runner)
    }

    async fn made_of(
        &self,
        tree: &TreeId,
        taken_back: &[Change],
        mixed: &[(RepoPath, String)],
    ) -> Result<TreeId> {
        let repo = &self.run.repo;
        repo.rewrite(&repo.take_back(taken_back, tree).await?, mixed).await
    }

    /// `like` is the run that has the same tests.
    async fn try_crossed(
        &self,
        revision: &Revision,
        like: &GateRun,
        head: &GateRun,
        edits: &Edits,
        (purpose, title): (&str, &str),
    ) -> Flow<GateRun> {
        if let Some(known) = [head, &self.baseline]
            .into_iter()
            .find(|known| known.tree == revision.tree && known.results.len() == head.results.len())
        {
            return Ok(known.clone());
        }
        let mut trial = Trial::of_some(revision, &self.checks, |gate| gate.kind == GateKind::Test);
        if !edits.support_changed && !edits.snapshots_changed {
            trial.focus = self.concerned(like, edits);
        }
        self.run.try_gates(&trial.step(purpose, title)?, &trial, Wanted::Either).await
    }

    /// For each slow gate: the tests in edited files, the new ones, and those that were red.
    fn concerned(&self, like: &GateRun, edits: &Edits) -> BTreeMap<String, Focus> {
        let mut concerned = Vec::new();
        for gate in like.results.iter().filter(|gate| gate.can_focus && gate.duration_ms > SLOW_MS)
        {
            let tests = gate.tests.as_deref().unwrap_or_default();
            let on_base = self
                .baseline
                .gate(&gate.name)
                .and_then(|gate| gate.tests.as_deref())
                .unwrap_or_default();
            let matters = |(test, before): &(&TestResult, Option<&TestResult>)| {
                edits.concern(test) || before.is_none_or(|before| before.status.is_red())
            };
            concerned.extend(
                tests
                    .iter()
                    .zip(pair(tests, on_base))
                    .filter(matters)
                    .map(|(test, _)| (&gate.name, test)),
            );
        }
        focus_on(concerned)
    }

    pub async fn edits(&self) -> Result<Edits> {
        Ok(self.read_edits(&self.edited_files().await?))
    }

    pub async fn edited_files(&self) -> Result<Vec<Edited>> {
        let (repo, base, tree) = (&self.run.repo, &self.base.tree, &self.revision.tree);
        let mut edited = Vec::new();
        for change in repo.changed_paths(base, tree).await? {
            let path = change.path.to_string();
            let may_hold_tests = self.is_test_side(&change.path)
                || may_be_mixed(&path)
                || tribunal_checks::sources::may_hold_examples(&path);
            let read = async |tree, absent: FileStatus| -> Result<String> {
                let is_there = change.status != absent && change.is_plain_file;
                Ok(if is_there {
                    String::from_utf8_lossy(&repo.read(tree, &change.path).await?).into_owned()
                } else {
                    String::new()
                })
            };
            if may_hold_tests {
                let (before, after) = tokio::try_join!(
                    read(base, FileStatus::Added),
                    read(tree, FileStatus::Deleted)
                )?;
                edited.push(Edited { change, before, after });
            }
        }
        Ok(edited)
    }

    fn read_edits(&self, edited: &[Edited]) -> Edits {
        let mut edits = Edits::default();
        let holds_no_tests = |file: &&Edited| {
            let path = file.change.path.to_string();
            self.part(&path) == Part::Test
                && [&file.before, &file.after].iter().all(|it| tests_in(&path, it, &[]).is_empty())
        };
        let (old_support, new_support): (Vec<&str>, Vec<&str>) =
            edited.iter().filter(holds_no_tests).map(|file| (&*file.before, &*file.after)).unzip();
        edits.support_changed = !new_support.is_empty();
        for Edited { change, before, after } in edited {
            let (path, part) = (change.path.to_string(), self.part(&change.path));
            let (old, new) =
                (tests_in(&path, before, &old_support), tests_in(&path, after, &new_support));
            let is_manifest = !path.ends_with(".rs")
                && may_be_mixed(&path)
                && with_tests_of(&path, before, after).is_some();
            edits.support_changed |= part == Part::Runner || is_manifest;
            edits.snapshots_changed |= part == Part::Snapshot;
            // The patches know renames, and list a moved file under its new path only.
            let is_gone = change.status == FileStatus::Deleted
                && self.patches.iter().any(|patch| patch.path == change.path);
            edits.test_file_deleted |= part == Part::Test && is_gone;
            let in_new_module = part == Part::Code && change.status == FileStatus::Added;
            edits.before.extend(old);
            edits.after.extend(new.into_iter().map(|test| TestSource { in_new_module, ..test }));
        }
        edits
    }

    /// Drops the tests whose failure on the base's code was chance, where it is cheap to find out.
    pub async fn confirm(
        &self,
        shown: &mut Vec<Shown>,
        head: &GateRun,
        crossed: &Crossed,
    ) -> Flow<()> {
        let (revision, before) = crossed
            .new_tests
            .as_ref()
            .map_or((self.base, &self.baseline), |(revision, gates)| (revision, gates));
        let is_worth_it = |shown: &&Shown| {
            !shown.is_weak()
                && before
                    .gate(&shown.gate)
                    .is_some_and(|gate| gate.can_focus || lacks_a_service(gate))
        };
        let doubted: Vec<Shown> = shown.iter().filter(is_worth_it).cloned().collect();
        let focus = focus_on(doubted.iter().map(|shown| (&shown.gate, &shown.test)));
        let trial = Trial::focused(revision, &self.checks, focus.clone());
        let again = self
            .run
            .try_gates(&trial.step("confirm", "confirm on old code")?, &trial, Wanted::Either)
            .await?;
        shown.retain(|shown| {
            !doubted.contains(shown)
                || status_of(&shown.test, &shown.gate, &again).is_some_and(TestStatus::is_red)
        });

        // A test that was only ever run apart from the others may fail for that reason alone.
        if crossed.new_tests.is_some()
            && head.results.iter().any(|gate| gate.can_focus && gate.duration_ms > SLOW_MS)
        {
            let trial = Trial::focused(self.revision, &self.checks, focus);
            let alone = self
                .run
                .try_gates(&trial.step("confirm", "confirm on new code")?, &trial, Wanted::Either)
                .await?;
            shown.retain(|shown| {
                !doubted.contains(shown)
                    || status_of(&shown.test, &shown.gate, &alone) == Some(TestStatus::Passed)
            });
        }
        Ok(())
    }
}
