//! Every finding of a run, under an id that it keeps. None is ever dropped.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::likeness::{ALIKE, NEAR_LINES, Terms, family};
use super::{Finding, FindingStatus, Severity};
use crate::finding::Dismissal;
use crate::reply::{Reported, Ruling, Validity};
use crate::review::StopReason;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    findings: Vec<Finding>,
    /// From earlier reviews of the same change. They lend their ids and nothing else.
    known: Vec<Known>,
    /// Of the last id that was given out.
    last_number: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    pub id: String,
    pub reported: Reported,
}

/// A finding of one pass, under the id that its words suggest.
#[derive(Debug, Clone)]
pub struct Proposal {
    pub finding: Finding,
    /// The earlier finding that has this id.
    pub repeats: Option<Reported>,
}

impl Proposal {
    /// By its own severity, or by that of the finding that it would replace.
    pub fn reaches(&self, least: Severity) -> bool {
        let mut reports = self.repeats.iter().chain([&self.finding.reported]);
        reports.any(|reported| reported.severity.reaches(least))
    }

    pub fn is_word_for_word(&self) -> bool {
        self.repeats.as_ref().is_some_and(|earlier| same_words(earlier, &self.finding.reported))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// The gravest first.
    Fix(Vec<Finding>),
    Stop(StopReason),
}

impl Ledger {
    /// One that goes on with the ids of another.
    pub fn after(earlier: &Self) -> Self {
        const MOST_KNOWN: usize = 500;
        let known = |it: &Finding| Known { id: it.id.clone(), reported: it.reported.clone() };
        let own = earlier.findings.iter().map(known);
        let older = earlier.known.iter().filter(|known| earlier.get(&known.id).is_none()).cloned();
        Self {
            findings: Vec::new(),
            known: own.chain(older).take(MOST_KNOWN).collect(),
            last_number: earlier.last_number,
        }
    }

    /// Pools what the reviewers of one pass found, and matches it with what was found before.
    pub fn propose(&mut self, found: Vec<Finding>) -> Vec<Proposal> {
        let mut proposals: Vec<Proposal> =
            pool(found).into_iter().map(|finding| Proposal { finding, repeats: None }).collect();
        let own = self.findings.iter().map(|finding| (&finding.id, &finding.reported));
        let older = self.known.iter().filter(|known| self.get(&known.id).is_none());
        let earlier = Vec::from_iter(own.chain(older.map(|known| (&known.id, &known.reported))));
        let new: Vec<&Reported> =
            proposals.iter().map(|proposal| &proposal.finding.reported).collect();
        let pairs =
            alike_pairs(&new, &earlier.iter().map(|(_, reported)| *reported).collect::<Vec<_>>());
        let mut is_taken = vec![false; earlier.len()];
        for (new, old) in pairs {
            if proposals[new].finding.id.is_empty() && !std::mem::replace(&mut is_taken[old], true)
            {
                proposals[new].finding.id = earlier[old].0.clone();
                proposals[new].repeats =
                    self.get(earlier[old].0).map(|finding| finding.reported.clone());
            }
        }
        for proposal in proposals.iter_mut().filter(|proposal| proposal.finding.id.is_empty()) {
            proposal.finding.id = self.new_id();
        }
        proposals
    }

    /// Enters one pass. A finding whose fix was tried is closed only where it `is_ruled_fixed`.
    pub fn record(
        &mut self,
        pass: u32,
        proposals: Vec<Proposal>,
        rulings: &HashMap<String, Ruling>,
        is_ruled_fixed: impl Fn(&Finding) -> bool,
    ) {
        for Proposal { mut finding, repeats } in proposals {
            let ruling = rulings.get(&finding.id);
            let named = ruling.and_then(|ruling| self.get(ruling.same_as.as_ref()?.trim()));
            // One earlier finding cannot swallow two of this pass.
            let is_free = |earlier: &&Finding| !earlier.passes.contains(&pass);
            let is_split =
                repeats.is_some() && ruling.is_some_and(|ruling| ruling.different_problem);
            // Nothing has been done about it, so milder words or their dismissal must not take its place.
            let would_lose = |earlier: &Finding| {
                let is_dismissed = ruling.is_some_and(|ruling| {
                    matches!(ruling.verdict, Validity::FalsePositive | Validity::Stale)
                });
                earlier.status.is_unresolved()
                    && !earlier.fix_tried
                    && !same_words(&earlier.reported, &finding.reported)
                    && (is_dismissed || finding.reported.severity > earlier.reported.severity)
            };
            let is_free = |earlier: &&Finding| is_free(earlier) && !would_lose(earlier);
            match named.filter(is_free) {
                Some(earlier) => finding.id = earlier.id.clone(),
                None if is_split || self.get(&finding.id).is_some_and(|taken| !is_free(&taken)) => {
                    finding.id = self.new_id()
                }
                None => {}
            }
            let at = self.findings.iter().position(|earlier| earlier.id == finding.id);
            if let Some(earlier) = at.map(|at| &self.findings[at]) {
                (finding.passes, finding.fix_tried) = (earlier.passes.clone(), earlier.fix_tried);
                finding.dispute.clone_from(&earlier.dispute);
                // A ruling is about the words that it saw.
                if same_words(&earlier.reported, &finding.reported) {
                    (finding.confirmed, finding.reason) =
                        (earlier.confirmed, earlier.reason.clone());
                    finding.status = Some(earlier.status)
                        .filter(|status| *status != FindingStatus::Fixed)
                        .unwrap_or_default();
                }
            }
            finding.passes.push(pass);
            if let Some(ruling) = ruling {
                finding.take(ruling);
            }
            match at {
                Some(at) => self.findings[at] = finding,
                None => self.findings.push(finding),
            }
        }
        for finding in self.findings.iter_mut().filter(|finding| {
            finding.awaits_review() && !finding.passes.contains(&pass) && is_ruled_fixed(finding)
        }) {
            finding.status = FindingStatus::Fixed;
        }
    }

    /// What follows a complete pass, when findings from `least` up are to be fixed.
    pub fn next(&self, pass: u32, is_last: bool, least: Severity) -> Next {
        let wanted =
            || self.findings.iter().filter(|finding| finding.reported.severity.reaches(least));
        let is_fixable = |finding: &&Finding| {
            finding.status == FindingStatus::Open && finding.confirmed && !finding.fix_tried
        };
        let mut fixable: Vec<Finding> = wanted().filter(is_fixable).cloned().collect();
        fixable.sort_by_key(|finding| finding.reported.severity);
        let is_seen =
            |it: &&Finding| it.passes.contains(&pass) && it.status != FindingStatus::Fixed;
        let seen_now: Vec<&Finding> = wanted().filter(is_seen).collect();
        Next::Stop(match fixable[..] {
            [_, ..] if is_last => StopReason::PassBudget,
            [_, ..] => return Next::Fix(fixable),
            _ if wanted().any(Finding::awaits_review) => StopReason::Repeated,
            _ if !seen_now.is_empty()
                && seen_now.iter().all(|finding| finding.passes.len() > 1) =>
            {
                StopReason::Repeated
            }
            _ if !seen_now.is_empty() || wanted().any(|finding| finding.status.is_unresolved()) => {
                StopReason::NothingActionable
            }
            _ if self.findings.iter().any(|finding| finding.status.is_unresolved()) => {
                StopReason::Reviewed
            }
            _ => StopReason::Clean,
        })
    }

    /// Gives the finding if a validator is to rule on the dispute. A second one is the person's to settle.
    pub fn dispute(&mut self, id: &str, reason: String) -> Option<Finding> {
        let finding = self.findings.iter_mut().find(|finding| finding.id == id)?;
        if finding.dispute.replace(reason).is_none() {
            return Some(finding.clone());
        }
        (finding.status, finding.confirmed) = (FindingStatus::NeedsDecision, false);
        None
    }

    pub fn settle_disputes(&mut self, rulings: &HashMap<String, Ruling>) {
        for finding in &mut self.findings {
            rulings.get(&finding.id).into_iter().for_each(|ruling| finding.take(ruling));
        }
    }

    pub fn mark_tried(&mut self, ids: &[String]) {
        for finding in &mut self.findings {
            finding.fix_tried |= ids.contains(&finding.id);
        }
    }

    /// A new plan has been built to fix them.
    pub fn mark_blocking_tried(&mut self) {
        for finding in &mut self.findings {
            finding.fix_tried |= finding.blocks();
        }
    }

    pub fn dismiss(&mut self, dismissals: &[Dismissal]) {
        for finding in self.findings.iter_mut().filter(|finding| finding.status.is_unresolved()) {
            if let Some(dismissal) = finding.covered_by(dismissals) {
                finding.status = FindingStatus::Dismissed;
                finding.reason =
                    Some(format!("{} ({}; {})", dismissal.reason, dismissal.id, dismissal.by));
            }
        }
    }

    /// For fixes that never reached the code.
    pub fn reopen_fixed(&mut self) {
        for finding in self.findings.iter_mut().filter(|it| it.status == FindingStatus::Fixed) {
            finding.status = FindingStatus::Open;
        }
    }

    /// Whether an earlier review of the same change has given out this id.
    pub fn remembers(&self, id: &str) -> bool {
        self.known.iter().any(|known| known.id == id)
    }

    pub fn all(&self) -> &[Finding] {
        &self.findings
    }

    pub fn blocking(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.blocks()).collect()
    }

    fn get(&self, id: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    fn new_id(&mut self) -> String {
        self.last_number += 1;
        format!("f{}", self.last_number)
    }
}

/// What one reviewer reports twice is two problems, unless it is the same in every word and place.
fn pool(found: Vec<Finding>) -> Vec<Finding> {
    let reports: Vec<&Reported> = found.iter().map(|finding| &finding.reported).collect();
    let (mut homes, mut reviewers): (Vec<usize>, Vec<Vec<String>>) =
        found.iter().map(|finding| finding.by.clone()).enumerate().unzip();
    for (later, first) in
        alike_pairs(&reports, &reports).into_iter().filter(|(later, first)| later > first)
    {
        let (a, b, by) = (reports[later], reports[first], &found[later].by);
        let is_near = a.line.zip(b.line).is_none_or(|(a, b)| a.abs_diff(b) <= NEAR_LINES);
        let is_second_opinion = is_near && by.iter().all(|name| !reviewers[first].contains(name));
        let is_alone = homes[later] == later && homes[first] == first && reviewers[later] == *by;
        if is_alone && (is_second_opinion || a == b) {
            homes[later] = first;
            reviewers[first].extend(by.iter().filter(|_| is_second_opinion).cloned());
        }
    }
    let mut pooled: Vec<Option<Finding>> = found.into_iter().map(Some).collect();
    for at in (0..pooled.len()).rev().filter(|at| homes[*at] != *at) {
        let (Some(mut other), Some(home)) = (pooled[at].take(), &mut pooled[homes[at]]) else {
            continue;
        };
        // The gravest wording leads.
        if other.reported.severity < home.reported.severity {
            std::mem::swap(home, &mut other);
        }
        let voices = other.also.into_iter().chain([other.reported]);
        home.also.extend(voices.filter(|report| *report != home.reported));
        home.by = reviewers[homes[at]].clone();
    }
    pooled.into_iter().flatten().collect()
}

fn same_words(a: &Reported, b: &Reported) -> bool {
    (&a.file, &a.title, &a.detail, a.severity) == (&b.file, &b.title, &b.detail, b.severity)
}

/// The pairs of one file and category whose words are alike; the closest first.
fn alike_pairs(left: &[&Reported], right: &[&Reported]) -> Vec<(usize, usize)> {
    /// Beyond this many in one file, a reviewer is a linter, and its neighbours by line will do.
    const MOST_COMPARED: usize = 100;
    let terms = |report: &Reported| Terms::of(&format!("{}\n{}", report.title, report.detail));
    let mut groups = HashMap::<_, Vec<(usize, Terms)>>::new();
    for (at, report) in right.iter().enumerate() {
        let group = groups.entry((&report.file, family(&report.category))).or_default();
        group.push((at, terms(report)));
    }
    groups.values_mut().for_each(|group| group.sort_by_key(|(at, _)| right[*at].line));
    let mut pairs = Vec::new();
    for (at, report) in left.iter().enumerate() {
        let Some(group) = groups.get(&(&report.file, family(&report.category))) else { continue };
        let middle = group.partition_point(|(other, _)| right[*other].line < report.line);
        let (own, from) = (terms(report), middle.saturating_sub(MOST_COMPARED));
        for (other, theirs) in group.iter().skip(from).take(2 * MOST_COMPARED) {
            let likeness =
                if same_words(report, right[*other]) { 2.0 } else { own.likeness(theirs) };
            let distance = report.line.unwrap_or(0).abs_diff(right[*other].line.unwrap_or(0));
            pairs.extend((likeness >= ALIKE).then_some((likeness, distance, at, *other)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    pairs.into_iter().map(|(.., at, other)| (at, other)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::finding::tests::found;

    const TITLES: [&str; 4] = [
        "null id reaches getUser",
        "getUser gets a null id",
        "query inside the loop",
        "password is logged",
    ];
    const SEVERITIES: [Severity; 3] = [Severity::Critical, Severity::High, Severity::Low];
    const VERDICTS: [Validity; 4] =
        [Validity::Confirmed, Validity::FalsePositive, Validity::Stale, Validity::NeedsDecision];

    proptest! {
            #![proptest_config(crate::seeded())]

            #[test]
            fn no_report_is_lost_and_only_a_ruling_or_a_fix_resolves_one(
                passes in prop::collection::vec((prop::collection::vec((0..4usize, 0..3usize, 0..3u8, 0..6usize, 0..5u8, any::<bool>()), 0..6), any::<bool>()), 1..5),
            ) {
                let mut ledger = Ledger::default();
                for (pass, (reports, complete)) in (1..).zip(passes) {
                    let before = ledger.all().to_vec();
                    let findings: Vec<Finding> = reports.iter().map(|&(title, severity, by, ..)| Finding { by: vec![by.to_string()], ..found(TITLES[title], SEVERITIES[severity]) }).collect();
                    let proposals = ledger.propose(findings.clone());
                    let rulings = proposals.iter().zip(&reports).filter_map(|(proposal, &(.., verdict, same_as, different_problem))| {
                        let id = proposal.finding.id.clone();
                        Some((id.clone(), Ruling { id, verdict: *VERDICTS.get(verdict)?, reason: String::new(), same_as: Some(format!("f{same_as}")), different_problem }))
                    });
                    let rulings = rulings.collect();
                    ledger.record(pass, proposals, &rulings, |_| complete);

                    for Finding { reported, .. } in &findings {
                        let holds = |entry: &Finding| entry.passes.contains(&pass) && entry.reported.severity <= reported.severity && (entry.reported == *reported || entry.also.contains(reported));
                        prop_assert!(ledger.all().iter().any(holds), "{reported:?} is lost");
                    }
                    for (old, new) in before.iter().zip(ledger.all()) {
                        prop_assert_eq!(&old.id, &new.id);
    prop_assert!(!old.blocks() || old.fix_tried || new.blocks() || same_words(&old.reported, &new.reported));
                        prop_assert!(old.status == new.status || new.passes.contains(&pass) || (complete && old.fix_tried));
                    }
                    prop_assert!(ledger.all().iter().all(|entry| entry.status.is_unresolved() || entry.reason.is_some() || entry.fix_tried));
                    prop_assert!(ledger.all().iter().all(|entry| ledger.all().iter().filter(|other| other.id == entry.id).count() == 1));
                    match ledger.next(pass, false, Severity::Low) {
                        Next::Fix(findings) => ledger.mark_tried(&findings.into_iter().map(|finding| finding.id).collect::<Vec<_>>()),
                        Next::Stop(reason) => prop_assert!(reason != StopReason::Clean || ledger.all().iter().all(|entry| !entry.status.is_unresolved())),
                    }
                }
            }
        }

    #[test]
    fn one_reviewers_twins_stay_apart_and_two_reviewers_are_pooled() {
        let (mild, grave) = (found(TITLES[0], Severity::Low), found(TITLES[1], Severity::High));
        assert_eq!(Ledger::default().propose(vec![mild.clone(), grave.clone()]).len(), 2);
        let pooled =
            Ledger::default().propose(vec![mild, Finding { by: vec!["other".into()], ..grave }]);
        assert_eq!(
            (pooled.len(), pooled[0].finding.reported.severity, pooled[0].finding.by.len()),
            (1, Severity::High, 2)
        );
    }
}
