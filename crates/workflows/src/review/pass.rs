//! One pass: every reviewer reads its files, all at once and apart.

use std::collections::HashSet;

use futures_util::future::{join_all, join3};
use tribunal_core::batches::{Batch, batches};
use tribunal_core::examined::{Allowance, Examined};
use tribunal_core::finding::Finding;
use tribunal_core::gate::Gate;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::reply::{Reported, RequiredTestChange, ReviewReply, ReviewStatus};
use tribunal_core::text::{count, one_line};
use tribunal_runtime::{Flow, Halt, Remark, Run, Step, Turn};

use super::anchor::Anchors;
use super::files::{self, Selection};
use super::panel::{self, Panelist};
use super::prompt::Briefing;
use super::record::{Review, step};
use super::result::ReviewerResult;
use super::{instructions, requirements};
use crate::context::Goal;
use crate::{BATCH_BYTES, REVIEWER};

pub struct Pass<'a> {
    pub run: &'a Run,
    pub goal: &'a Goal,
    pub number: u32,
    pub subject: &'a Revision,
    pub examined: Option<&'a Examined>,
}

pub struct PassResult {
    pub findings: Vec<Finding>,
    pub allowances: Vec<Allowance>,
    /// Whether everyone answered.
    pub outcome: Flow<bool>,
}

impl Pass<'_> {
    /// Enters in `review` what was read. Nothing if the scope holds nothing to review.
    pub async fn take(&self, review: &mut Review) -> Flow<Option<PassResult>> {
        let Self { run, number, subject, .. } = *self;
        let selection = self.select(review).await?;
        let awaited = review.findings.all().iter().filter(|finding| finding.awaits_review());
        let awaited: HashSet<&str> =
            awaited.map(|finding| finding.reported.file.as_str()).collect();
        // A finding with no file could be anywhere.
        review.read.retain(|file, _| !awaited.contains(file.as_str()) && !awaited.contains(""));
        review.cover(subject, &selection);
        review.change = review.change.filter(|_| !review.read.is_empty());
        let unread = selection.chosen.iter().filter(|(file, _)| !review.read.contains_key(file));
        let due = Vec::from_iter(unread.cloned());
        if number == 1 && due.is_empty() && run.spec.review().is_some() {
            return Ok(None);
        }
        review.log.passes = number;
        run.withdraw(&step(number, REVIEWER, 0, 1).key)?;

        let mut results = self.ask_panel(review, &selection, &due).await?;
        let (mut unseen, mut halt, mut findings) = (HashSet::new(), None, Vec::new());
        let mut anchors = Anchors::new(run, subject, &selection);
        for result in &mut results {
            let reports = std::mem::take(&mut result.reports);
            findings.extend(anchors.place(reports, &result.by, result.is_outside).await?);
            match std::mem::replace(&mut result.gap, Ok(None)) {
                Ok(None) => continue,
                Ok(Some(gap)) => run.gap(&result.key, gap),
                Err(stopped) => halt = halt.or(Some(stopped)),
            }
            unseen.extend(result.files.iter().cloned().chain([String::new()]));
        }
        let newly = due.iter().filter(|(file, _)| !unseen.contains(file));
        review.read.extend(newly.map(|(file, patch)| (file.clone(), digest(patch))));
        results.retain(|result| result.by == REVIEWER);
        // All parts must agree before a change can do without a test.
        let kinds = results.iter().map(|result| result.change);
        review.change = kinds.chain(review.change).min().filter(|_| unseen.is_empty());
        review.cover(subject, &selection);
        review.first_selection.get_or_insert(selection);
        let allowances = self.allowances(results.into_iter().flat_map(|result| result.required));
        Ok(Some(PassResult {
            findings,
            allowances,
            outcome: halt.map_or(Ok(unseen.is_empty()), Err),
        }))
    }

    async fn select(&self, review: &Review) -> Flow<Selection> {
        let (run, tree) = (self.run, &self.subject.tree);
        let patches = run.repo.file_patches(&run.spec.review_base().tree, tree).await?;
        Ok(match (run.spec.review(), &review.first_selection) {
            (None, _) => files::of_a_run(patches),
            (Some(spec), None) => files::of_a_scope(patches, spec),
            (Some(_), Some(first)) => files::after_a_fix(
                patches,
                first,
                run.repo.file_patches(&run.spec.base.tree, tree).await?,
            ),
        })
    }

    /// The reviewer can allow a weakened test only with words that are really in the request.
    fn allowances(&self, required: impl Iterator<Item = RequiredTestChange>) -> Vec<Allowance> {
        let (spec, mut allowances) = (&self.run.spec, Vec::<Allowance>::new());
        let is_a_strangers = spec.issue().is_some_and(|issue| !issue.trusted);
        let unallowed = self.examined.map(Examined::unallowed).unwrap_or_default();
        for RequiredTestChange { test, quote } in
            required.filter(|it| !is_a_strangers && it.quotes(&spec.request))
        {
            let test = test.trim_matches('`').to_owned();
            if unallowed.iter().any(|it| it.test == test)
                && allowances.iter().all(|it| it.test != test)
            {
                let (by, quote) = ("the reviewer".to_owned(), Some(one_line(&quote, 400)));
                allowances.push(Allowance { test, by, quote });
            }
        }
        allowances
    }

    async fn ask_panel(
        &self,
        review: &mut Review,
        selection: &Selection,
        due: &[(String, String)],
    ) -> Flow<Vec<ReviewerResult>> {
        let Self { run, goal, number: pass, subject, examined } = *self;
        let (checkout, reverted) = instructions::as_on_the_base(run, subject).await?;
        let panelists = panel::choose(run, goal.effort, &review.findings, due);
        let briefing = Briefing::new(run, goal, examined, review, selection, &panelists, &reverted);
        let parts: Vec<Vec<Batch>> =
            panelists.iter().map(|panelist| batches(&panelist.patches, BATCH_BYTES)).collect();
        let outside = run.spec.outside_reviewers.iter().map(|gate| gate.name.as_str());
        for name in panelists.iter().map(|panelist| panelist.role).chain(outside) {
            let panel = &mut review.log.panel;
            panel.extend((!panel.iter().any(|known| known == name)).then(|| name.to_owned()));
        }
        run.report(&*review);
        let turns = panelists
            .iter()
            .zip(&parts)
            .flat_map(|(panelist, parts)| (0..parts.len()).map(move |at| (panelist, parts, at)));
        let turns = turns.map(|(panelist, parts, at)| {
            ask_reviewer(
                &briefing,
                step(pass, panelist.role, at, parts.len()),
                panelist,
                &parts[at],
                at == 0,
                &checkout,
            )
        });
        let outside = run
            .spec
            .outside_reviewers
            .iter()
            .map(|gate| ask_outside_reviewer(run, pass, gate, subject, selection));
        let assessed = requirements::assess(run, goal, pass, selection, &checkout);
        let (mut results, outside, (assessed, requirements)) =
            join3(run.side_by_side(turns), join_all(outside), assessed).await;
        review.log.requirements = requirements;
        results.extend(outside.into_iter().chain(assessed));
        Ok(results)
    }
}

async fn ask_reviewer(
    briefing: &Briefing<'_>,
    step: Step,
    panelist: &Panelist<'_>,
    batch: &Batch,
    is_first: bool,
    checkout: &Revision,
) -> ReviewerResult {
    let mut result = ReviewerResult::new(&step, batch.files.clone());
    let reply: Flow<_> = async {
        let guidance = briefing.guidance(panelist, batch).await?;
        let turn = Turn {
            step,
            kind: "review",
            input: briefing.input(panelist, batch, is_first),
            guidance,
            start: checkout,
        };
        let remark = |review: &ReviewReply| match review.status {
            ReviewStatus::CouldNotReview => Remark::new(false, "could not review"),
            ReviewStatus::Reviewed => remark(&review.findings),
        };
        Ok::<_, Halt>(briefing.run.turn(turn, remark).await?.reply)
    }
    .await;
    result.gap = reply.map(|reply| match reply {
        Ok(review) => {
            (result.reports, result.change, result.required) =
                (review.findings, review.change, review.required_test_changes);
            let why = review
                .reason
                .map_or(String::new(), |reason| format!(": {}", one_line(&reason, 400)));
            (review.status == ReviewStatus::CouldNotReview)
                .then(|| format!("the {} could not review the change{why}", panelist.role))
        }
        Err(gap) => Some(gap),
    });
    result
}

async fn ask_outside_reviewer(
    run: &Run,
    pass: u32,
    gate: &Gate,
    subject: &Revision,
    selection: &Selection,
) -> ReviewerResult {
    let step = step(pass, &gate.name, 0, 1);
    let step = Step { key: format!("review/{pass}/outside/{}", gate.name), ..step };
    let mut result = ReviewerResult {
        is_outside: true,
        ..ReviewerResult::new(
            &step,
            selection.chosen.iter().map(|(file, _)| file.clone()).collect(),
        )
    };
    let remark = |reply: &Result<Vec<Reported>, String>| {
        reply.as_deref().map_or_else(|gap| Remark::new(false, gap), remark)
    };
    result.gap = run.outside_review(&step, gate, subject, remark).await.map(|reply| match reply {
        Ok(reports) => {
            result.reports = reports;
            None
        }
        Err(gap) => Some(format!(
            "the outside reviewer `{}` failed: {}",
            gate.name,
            gap.trim_end_matches(['.', ' '])
        )),
    });
    result
}

fn remark(findings: &[Reported]) -> Remark {
    let blocking = findings.iter().filter(|finding| finding.severity.blocks()).count();
    match findings.len() {
        0 => Remark::new(true, "no findings"),
        all => {
            Remark::new(blocking == 0, format!("{}, {blocking} blocking", count(all, "finding")))
        }
    }
}
