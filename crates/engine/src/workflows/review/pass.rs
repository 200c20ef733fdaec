//! One pass: every seat reads its files, all at once and apart.

use std::collections::{HashMap, HashSet};

use futures_util::future::{join_all, join3};
use tribunal_core::batches::{Batch, batches};
use tribunal_core::finding::Finding;
use tribunal_core::gate::Gate;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::reply::{ChangeKind, Reported, RequiredTestChange, Review, ReviewStatus};
use tribunal_core::text::{count, one_line};
use tribunal_core::verdict::{Allowance, Coverage};

use super::anchor::Anchors;
use super::files::{self, Selection};
use super::panel::{self, Seat};
use super::prompt::Briefing;
use super::{REVIEWER, instructions, requirements};
use crate::run::{Flow, Halt, Remark, Run, Step, Turn};

/// Of diff in one reviewer's prompt: about 30,000 tokens.
pub const BATCH_BYTES: usize = 120_000;

/// What the passes so far have covered.
pub struct Passes<'a> {
    run: &'a Run,
    first: Option<Selection>,
    /// Each file with the digest of the patch that was reviewed.
    reviewed: HashMap<String, String>,
    change: Option<ChangeKind>,
    /// How many of the person's comments those reviews knew.
    comments: usize,
}

pub struct Seen {
    pub findings: Vec<Finding>,
    /// Whether everyone answered.
    pub outcome: Flow<bool>,
}

/// One call on one reviewer.
pub struct Sitting {
    key: String,
    by: String,
    files: Vec<String>,
    pub reports: Vec<Reported>,
    is_outside: bool,
    /// The reason for a gap, if there is one.
    pub ending: Flow<Option<String>>,
    change: ChangeKind,
    required: Vec<RequiredTestChange>,
}

impl<'a> Passes<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, first: None, reviewed: HashMap::new(), change: None, comments: 0 }
    }

    /// A new comment voids what was reviewed without it. Says whether there is one.
    pub fn hear(&mut self, comments: usize) -> bool {
        let is_new = std::mem::replace(&mut self.comments, comments) < comments;
        self.reviewed.retain(|_, _| !is_new);
        is_new
    }

    /// Nothing if the scope holds nothing to review.
    pub async fn look(&mut self, pass: u32, subject: &Revision) -> Flow<Option<Seen>> {
        let run = self.run;
        let selection = self.select(subject).await?;
        let awaited: HashSet<String> = run
            .progress()
            .evidence
            .findings
            .all()
            .iter()
            .filter(|finding| finding.awaits_review())
            .map(|finding| finding.reported.file.clone())
            .collect();
        let digests: HashMap<&String, String> =
            selection.chosen.iter().map(|(file, patch)| (file, digest(patch))).collect();
        // A finding with no file could be anywhere.
        self.reviewed.retain(|file, seen| {
            digests.get(file) == Some(seen) && !awaited.contains(file) && !awaited.contains("")
        });
        let due: Vec<_> = selection
            .chosen
            .iter()
            .filter(|(file, _)| !self.reviewed.contains_key(file))
            .cloned()
            .collect();
        self.change = self.change.filter(|_| !self.reviewed.is_empty());
        self.publish(subject, &selection);
        if pass == 1 && due.is_empty() && run.spec.review().is_some() {
            return Ok(None);
        }
        run.progress().review.passes = pass;
        run.withdraw(&step(pass, REVIEWER, 0, 1).key)?;

        let mut sittings = self.convene(pass, subject, &selection, &due).await?;
        let (mut unseen, mut halt, mut findings) = (HashSet::new(), None, Vec::new());
        let mut anchors = Anchors::new(run, subject, &selection);
        for sitting in &mut sittings {
            findings.extend(
                anchors
                    .place(std::mem::take(&mut sitting.reports), &sitting.by, sitting.is_outside)
                    .await?,
            );
            match std::mem::replace(&mut sitting.ending, Ok(None)) {
                Ok(None) => continue,
                Ok(Some(gap)) => run.gap(&sitting.key, gap),
                Err(stopped) => halt = halt.or(Some(stopped)),
            }
            unseen.extend(sitting.files.iter().cloned().chain([String::new()]));
        }
        let newly = due.iter().filter(|(file, _)| !unseen.contains(file));
        self.reviewed.extend(newly.map(|(file, patch)| (file.clone(), digest(patch))));
        // All parts must agree before a change can do without a test.
        let kinds =
            sittings.iter().filter(|sitting| sitting.by == REVIEWER).map(|sitting| sitting.change);
        self.change = kinds.chain(self.change).min().filter(|_| unseen.is_empty());
        allow_quoted(
            run,
            sittings
                .into_iter()
                .filter(|sitting| sitting.by == REVIEWER)
                .flat_map(|sitting| sitting.required),
        );
        self.publish(subject, &selection);
        self.first.get_or_insert(selection);
        Ok(Some(Seen { findings, outcome: halt.map_or(Ok(unseen.is_empty()), Err) }))
    }

    async fn select(&self, subject: &Revision) -> Flow<Selection> {
        let run = self.run;
        let patches = run.repo.file_patches(&run.spec.review_base().tree, &subject.tree).await?;
        Ok(match (run.spec.review(), &self.first) {
            (None, _) => files::of_a_run(patches),
            (Some(spec), None) => files::of_a_scope(patches, spec),
            (Some(_), Some(first)) => files::after_a_fix(
                patches,
                first,
                run.repo.file_patches(&run.spec.base.tree, &subject.tree).await?,
            ),
        })
    }

    fn publish(&self, subject: &Revision, selection: &Selection) {
        let files: Vec<String> = selection.chosen.iter().map(|(file, _)| file.clone()).collect();
        let mut progress = self.run.progress();
        progress.evidence.review = Some(Coverage {
            tree: subject.tree.clone(),
            reviewed: files
                .iter()
                .filter(|file| self.reviewed.contains_key(*file))
                .cloned()
                .collect(),
            skipped: selection.skipped.clone(),
            change: self.change.unwrap_or_default(),
        });
        (progress.review.files, progress.review.capped) = (files, selection.capped);
    }

    async fn convene(
        &self,
        pass: u32,
        subject: &Revision,
        selection: &Selection,
        due: &[(String, String)],
    ) -> Flow<Vec<Sitting>> {
        let run = self.run;
        let (checkout, reverted) = instructions::as_on_the_base(run, subject).await?;
        let seats = panel::seat(run, due);
        let briefing = Briefing::new(run, selection, &seats, &reverted);
        let parts: Vec<Vec<Batch>> =
            seats.iter().map(|seat| batches(&seat.patches, BATCH_BYTES)).collect();
        let names = seats
            .iter()
            .map(|seat| seat.role)
            .chain(run.spec.outside_reviewers.iter().map(|gate| gate.name.as_str()));
        for name in names {
            let panel = &mut run.progress().review.panel;
            panel.extend((!panel.iter().any(|known| known == name)).then(|| name.to_owned()));
        }
        let turns = seats
            .iter()
            .zip(&parts)
            .flat_map(|(seat, parts)| (0..parts.len()).map(move |at| (seat, parts, at)));
        let turns = turns.map(|(seat, parts, at)| {
            sit(
                &briefing,
                step(pass, seat.role, at, parts.len()),
                seat,
                &parts[at],
                at == 0,
                &checkout,
            )
        });
        let outside = run
            .spec
            .outside_reviewers
            .iter()
            .map(|gate| sit_outside(run, pass, gate, subject, selection));
        let assessed = requirements::assess(run, pass, selection, &checkout);
        let (mut sittings, outside, assessed) =
            join3(run.side_by_side(turns), join_all(outside), assessed).await;
        sittings.extend(outside.into_iter().chain(assessed));
        Ok(sittings)
    }
}

pub fn step(pass: u32, by: &str, at: usize, parts: usize) -> Step {
    let seat = if by == REVIEWER { String::new() } else { format!("/by/{by}") };
    match (pass, parts) {
        (1, 1) => Step::new(format!("review/1{seat}"), "review"),
        (_, 1) => Step::new(format!("review/{pass}{seat}"), format!("review {pass}")),
        _ => Step::new(
            format!("review/{pass}{seat}/part/{}", at + 1),
            format!("review {pass}, part {}/{parts}", at + 1),
        ),
    }
    .by(by)
}

async fn sit(
    briefing: &Briefing<'_>,
    step: Step,
    seat: &Seat<'_>,
    batch: &Batch,
    is_first: bool,
    checkout: &Revision,
) -> Sitting {
    let mut sitting = Sitting::new(&step, batch.files.clone());
    let reply: Flow<_> = async {
        let guidance = briefing.guidance(seat, batch).await?;
        let turn = Turn {
            step,
            kind: "review",
            input: briefing.input(seat, batch, is_first),
            guidance,
            start: checkout,
        };
        let remark = |review: &Review| match review.status {
            ReviewStatus::CouldNotReview => Remark::new(false, "could not review"),
            ReviewStatus::Reviewed => remark(&review.findings),
        };
        Ok::<_, Halt>(briefing.run.turn(turn, remark).await?.reply)
    }
    .await;
    sitting.ending = reply.map(|reply| match reply {
        Ok(review) => {
            (sitting.reports, sitting.change, sitting.required) =
                (review.findings, review.change, review.required_test_changes);
            let why = review
                .reason
                .map_or(String::new(), |reason| format!(": {}", one_line(&reason, 400)));
            (review.status == ReviewStatus::CouldNotReview)
                .then(|| format!("the {} could not review the change{why}", seat.role))
        }
        Err(gap) => Some(gap),
    });
    sitting
}

async fn sit_outside(
    run: &Run,
    pass: u32,
    gate: &Gate,
    subject: &Revision,
    selection: &Selection,
) -> Sitting {
    let step = step(pass, &gate.name, 0, 1);
    let step = Step { key: format!("review/{pass}/outside/{}", gate.name), ..step };
    let mut sitting = Sitting {
        is_outside: true,
        ..Sitting::new(&step, selection.chosen.iter().map(|(file, _)| file.clone()).collect())
    };
    let remark = |reply: &Result<Vec<Reported>, String>| {
        reply.as_deref().map_or_else(|gap| Remark::new(false, gap), remark)
    };
    sitting.ending =
        run.outside_review(&step, gate, subject, remark).await.map(|reply| match reply {
            Ok(reports) => {
                sitting.reports = reports;
                None
            }
            Err(gap) => Some(format!(
                "the outside reviewer `{}` failed: {}",
                gate.name,
                gap.trim_end_matches(['.', ' '])
            )),
        });
    sitting
}

impl Sitting {
    pub fn new(step: &Step, files: Vec<String>) -> Self {
        Self {
            key: step.key.clone(),
            by: step.role.clone().unwrap_or_default(),
            files,
            reports: Vec::new(),
            is_outside: false,
            ending: Ok(None),
            change: ChangeKind::Behaviour,
            required: Vec::new(),
        }
    }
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

/// The reviewer can allow a weakened test only with words that are really in the request.
fn allow_quoted(run: &Run, required: impl Iterator<Item = RequiredTestChange>) {
    let is_a_strangers =
        run.spec.forge.as_ref().and_then(|forge| forge.issue()).is_some_and(|issue| !issue.trusted);
    let quoted = required.filter(|required| !is_a_strangers && required.quotes(&run.spec.request));
    run.amend_evidence(|examined| {
        for RequiredTestChange { test, quote } in quoted {
            let test = test.trim_matches('`').to_owned();
            if examined.unallowed().iter().any(|violation| violation.test == test) {
                examined.allowances.push(Allowance {
                    test,
                    by: "the reviewer".to_owned(),
                    quote: Some(one_line(&quote, 400)),
                });
            }
        }
    });
}
