//! What reviewers have said of a run's work so far. A later pass reads only what has changed since.

use std::collections::HashMap;

use tribunal_core::Result;
use tribunal_core::candidate::Candidate;
use tribunal_core::finding::Ledger;
use tribunal_core::ids::{Revision, digest};
use tribunal_core::progress::ProgressEvent;
use tribunal_core::reply::{AskRuling, ChangeKind};
use tribunal_core::review::{FixStatus, ReviewLog, StopReason};
use tribunal_core::verdict::Coverage;
use tribunal_runtime::{Run, Step};

use super::files::{self, Selection};
use crate::REVIEWER;

#[derive(Clone, Default)]
pub struct Review {
    pub findings: Ledger,
    pub log: ReviewLog,
    coverage: Option<Coverage>,
    pub(super) first_selection: Option<Selection>,
    /// Each file with the digest of the patch that was reviewed.
    pub(super) read: HashMap<String, String>,
    pub(super) change: Option<ChangeKind>,
    pub(super) asks: Vec<AskRuling>,
    /// How many of the person's comments those reviews knew.
    comments: usize,
}

impl Review {
    pub fn coverage_of(&self, candidate: &Candidate) -> Option<&Coverage> {
        self.coverage.as_ref()?.of(&candidate.revision.tree)
    }

    pub fn has_broken_off(&self) -> bool {
        self.log.stop_reason == Some(StopReason::Error)
    }

    pub fn has_passed(&self) -> bool {
        !self.has_broken_off() && self.findings.blocking().is_empty()
    }

    pub fn next_step(&self) -> Step {
        step(self.log.passes + 1, REVIEWER, 0, 1)
    }

    pub fn mark_fixes_applied(&mut self) {
        let checked = self.log.fixes.iter_mut().filter(|fix| fix.status == FixStatus::Checked);
        checked.for_each(|fix| fix.status = FixStatus::Applied);
    }

    /// The review of another tree, in which `paths` need none because of `rule`.
    pub(crate) async fn skipping(
        mut self,
        run: &Run,
        subject: &Revision,
        paths: &[String],
        rule: &str,
    ) -> Result<Self> {
        let mut patches = run.repo.file_patches(&run.spec.base.tree, &subject.tree).await?;
        patches.retain(|patch| !paths.contains(&patch.path.to_string()));
        let mut selection = files::of_a_run(patches);
        paths.iter().for_each(|path| selection.skip(path.clone(), rule));
        self.cover(subject, &selection);
        Ok(self)
    }

    /// A new comment voids what was reviewed without it. Says whether there is one.
    pub(super) fn hear(&mut self, comments: usize) -> bool {
        let is_new = std::mem::replace(&mut self.comments, comments) < comments;
        self.read.retain(|_, _| !is_new);
        is_new
    }

    /// A file of `subject` counts as reviewed only while its patch is the one that was read.
    pub(super) fn cover(&mut self, subject: &Revision, selection: &Selection) {
        let digests: HashMap<_, _> =
            selection.chosen.iter().map(|(file, patch)| (file, digest(patch))).collect();
        self.read.retain(|file, seen| digests.get(file) == Some(seen));
        let files = Vec::from_iter(selection.chosen.iter().map(|(file, _)| file.clone()));
        let reviewed = files.iter().filter(|file| self.read.contains_key(*file)).cloned().collect();
        let (skipped, change) = (selection.skipped.clone(), self.change.unwrap_or_default());
        let coverage = Coverage::new(subject.tree.clone(), reviewed, skipped, change);
        self.coverage.insert(coverage).asks.clone_from(&self.asks);
        (self.log.files, self.log.capped) = (files, selection.capped);
    }
}

impl From<&Review> for ProgressEvent {
    fn from(review: &Review) -> Self {
        Self::Review(review.coverage.clone(), review.findings.clone(), Box::new(review.log.clone()))
    }
}

pub fn step(pass: u32, by: &str, at: usize, parts: usize) -> Step {
    let panelist = if by == REVIEWER { String::new() } else { format!("/by/{by}") };
    match (pass, parts) {
        (1, 1) => Step::new(format!("review/1{panelist}"), "review"),
        (_, 1) => Step::new(format!("review/{pass}{panelist}"), format!("review {pass}")),
        _ => Step::new(
            format!("review/{pass}{panelist}/part/{}", at + 1),
            format!("review {pass}, part {}/{parts}", at + 1),
        ),
    }
    .by(by)
}
