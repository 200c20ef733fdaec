//! Breaking the changed functions on purpose. A test shows the change only if it notices.

use tribunal_checks::layout::Part;
use tribunal_checks::sources::{Function, Product, Way};
use tribunal_core::gate::{GateResult, GateRun, GateStatus};
use tribunal_core::proof::{
    self, Failure, Proof, Reach, Share, Shown, Violation, ViolationKind, names_in, source_of,
};
use tribunal_core::test_result::TestResult;
use tribunal_runtime::Flow;

use super::shown::{Candidates, duration_ms, passed, results_of};
use super::subject::{Choice, Subject, focus_on, test_gates};

/// A suite that is quicker than this is run whole in the search for unnoticed functions.
const QUICK_MS: u64 = 5_000;
/// That search gets these many runs, and more until it has taken a quarter of the suite's time.
const LEAST_RUNS: usize = 3;

impl Subject<'_> {
    /// The candidates that reach the change.
    pub async fn noticing(
        &self,
        found: Candidates,
        head: &GateRun,
        proof: &mut Proof,
    ) -> Flow<Vec<Shown>> {
        let (all, choice) = (Vec::from_iter(0..self.product.functions.len()), found.choice());
        let (mut noticing, mut rest) = (Vec::new(), found.shown);
        let (mut called, mut ways) = (Vec::new(), Vec::new());
        for way in [Way::Throw, Way::NoError] {
            let is_due =
                way == Way::Throw || rest.iter().any(|it| !it.is_weak()) || noticing.is_empty();
            if let Some(run) = self
                .try_broken(&all, way, &choice, found.limit_ms, is_due && !rest.is_empty())
                .await?
            {
                let mut results = results_of(&rest, &run).into_iter();
                let before = noticing.len();
                noticing.extend(
                    rest.extract_if(.., |it| notices(results.next().flatten(), run.gate(&it.gate))),
                );
                called.extend(test_gates(&run).flat_map(called_in));
                ways.extend((way == Way::Throw || noticing.len() > before).then_some(way));
            }
        }
        // With the new names and the old functions, a test that needed only a name passes.
        let may_need_a_name = |it: &Shown| it.is_weak() || self.uses_a_new_name(it);
        let is_due = noticing.iter().any(may_need_a_name);
        if let Some(undone) =
            self.try_broken(&all, Way::Undo, &choice, found.limit_ms, is_due).await?
        {
            let mut results = results_of(&noticing, &undone).into_iter();
            rest.extend(
                noticing
                    .extract_if(.., |it| passed(&results.next().flatten()) && may_need_a_name(it)),
            );
        }
        let shown = if noticing.is_empty() { self.about_data(&mut rest, proof) } else { noticing };
        let others = if shown.is_empty() { rest } else { Vec::new() };
        // A test that tells two versions of a comment apart takes it for more than documentation.
        let has_code = self.files.iter().any(|it| it.part == Part::Code);
        if has_code && proof.reach() <= Reach::Tests && others.iter().any(|it| !it.is_weak()) {
            proof.touches = Some(Reach::Code);
        }
        proof.no_proof = others.iter().map(|it| it.label().to_owned()).collect();
        if !shown.is_empty() && !all.is_empty() {
            let is_settled = |id: &usize| called.contains(id) || (all.len() == 1 && ways.len() > 1);
            let open = all.iter().copied().filter(|id| !is_settled(id)).collect();
            self.list_unnoticed(open, &ways, (&shown, head), proof).await?;
        }
        Ok(shown)
    }

    /// Takes those that may show a change to something other than functions. Unless that is all
    /// that has changed, and they ran on the base's code, it needs a ruling.
    fn about_data(&self, candidates: &mut Vec<Shown>, proof: &mut Proof) -> Vec<Shown> {
        let product = &self.product;
        let may_show = |it: &mut Shown| {
            !it.is_weak() || self.uses_a_new_name(it) || !product.unparsed.is_empty()
        };
        let shown =
            Vec::from_iter(candidates.extract_if(.., |it| product.changes_data && may_show(it)));
        let ran = |it: &Shown| !it.is_weak() || !it.before.name.is_empty();
        if let Some(first) =
            shown.first().filter(|_| !product.functions.is_empty() || !shown.iter().any(ran))
        {
            let detail = "fails on the base's code, but does not notice any changed function, so it may not show the change";
            let (file, text) = source_of(&first.test, &self.edits.after)
                .map_or(("", ""), |it| (&it.file, &it.text));
            let item = Violation::new(first.label(), ViolationKind::DoubtfulProof, detail)
                .of_texts(file, "", text);
            proof.violations.push(Violation { for_reviewer: true, ..item });
        }
        shown
    }

    /// Whether it does more than import a new constant or type.
    fn uses_a_new_name(&self, shown: &Shown) -> bool {
        let Product { added_names, functions, .. } = &self.product;
        let statements =
            source_of(&shown.test, &self.edits.after).into_iter().flat_map(|it| &it.statements);
        let imports = |words: &&Vec<String>| {
            words.iter().any(|it| ["import", "require", "use"].contains(&it.as_str()))
        };
        let mut names = statements.filter(|it| !imports(it)).flatten().flat_map(|it| names_in(it));
        names.any(|name| {
            added_names.iter().any(|it| it == name) && functions.iter().all(|it| it.name != name)
        })
    }

    /// One broken function hides those that it calls, so each run leaves out those that were noticed.
    async fn list_unnoticed(
        &self,
        mut open: Vec<usize>,
        ways: &[Way],
        (shown, head): (&[Shown], &GateRun),
        proof: &mut Proof,
    ) -> Flow<()> {
        let (suite_ms, proving) =
            (duration_ms(head), focus_on(shown.iter().map(|it| (&it.gate, &it.test))));
        let near = |gate: &'_ GateResult| {
            Vec::from_iter(
                self.edits
                    .in_edited_files(gate.tests.as_deref().unwrap_or_default())
                    .into_iter()
                    .cloned(),
            )
        };
        let mut wider = proving.clone();
        for gate in test_gates(head) {
            wider.entry(gate.name.clone()).and_modify(|it| it.tests.extend(near(gate)));
            wider.extend((suite_ms < QUICK_MS).then(|| (gate.name.clone(), Default::default())));
        }
        let (mut runs, mut spent_ms, mut unknown) = (0, 0, 0);
        for (choice, &way) in ways.iter().map(|way| (&proving, way)).chain([(&wider, &Way::Throw)])
        {
            let mut groups = vec![std::mem::take(&mut open)];
            while let Some(mut group) = groups.pop() {
                if runs >= LEAST_RUNS
                    && spent_ms > suite_ms / 4
                    && suite_ms + spent_ms > 2 * QUICK_MS
                {
                    unknown += group.len();
                    continue;
                }
                let Some(run) =
                    self.try_broken(&group, way, choice, 4 * suite_ms + 10_000, true).await?
                else {
                    open.extend(group);
                    continue;
                };
                (runs, spent_ms) = (runs + 1, spent_ms + duration_ms(&run));
                let (called, before) =
                    (Vec::from_iter(test_gates(&run).flat_map(called_in)), group.len());
                let is_notice = |it: &Failure| notices(Some(it.test.clone()), run.gate(&it.gate));
                group.retain(|id| !called.contains(id));
                if !proof::failures(head, &run).new.iter().any(is_notice) {
                    open.extend(group);
                } else if group.len() < before {
                    groups.push(group);
                } else if before > 1 {
                    groups.extend([group.split_off(before / 2), group]);
                }
            }
        }
        open.sort_unstable();
        let functions = &self.product.functions;
        proof.unnoticed_hunks = open
            .iter()
            .map(|id| format!("{}:{}", functions[*id].file, functions[*id].line))
            .collect();
        proof.broken = Some(Share { done: functions.len() - unknown, of: functions.len() });
        Ok(())
    }

    /// Nothing if there is nothing to break in that way.
    async fn try_broken(
        &self,
        functions: &[usize],
        way: Way,
        choice: &Choice,
        limit_ms: u64,
        is_due: bool,
    ) -> Flow<Option<GateRun>> {
        let mut texts = self.product.broken(&self.files, functions, way);
        if !is_due || texts.is_empty() {
            return Ok(None);
        }
        let file = |it: &tribunal_git::Change| {
            Some((it.path.clone(), texts.remove(&it.path.to_string())?))
        };
        let files = Vec::from_iter(self.changes.iter().filter_map(file));
        let revision =
            self.revision_of(self.run.repo.rewrite(&self.revision.tree, &files).await?).await?;
        Ok(Some(
            self.try_tests(&revision, choice, Some(limit_ms), ("broken", "break the changed code"))
                .await?,
        ))
    }
}

/// Broken code that does not build, or a threshold that a part of the suite misses, is no notice.
fn notices(result: Option<TestResult>, gate: Option<&GateResult>) -> bool {
    let Some(gate) = gate else { return false };
    match result {
        Some(it) if !it.status.is_red() => false,
        Some(it) if !it.name.is_empty() || it.in_setup || gate.tests.is_none() => true,
        _ => gate.status == GateStatus::TimedOut || called_in(gate).next().is_some(),
    }
}

fn called_in(gate: &GateResult) -> impl Iterator<Item = usize> {
    let messages = gate.tests.iter().flatten().map(|test| &test.message);
    messages.chain([&gate.output]).flat_map(|text| Function::named_in(text))
}
