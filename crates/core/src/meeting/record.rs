//! A meeting whose speakers are elsewhere, and hand in what they say.
//!
//! Each item of the agenda has rounds of its own. They are folded into one meeting, so that the same
//! rule decides on a consensus.

use serde::{Deserialize, Serialize};

use super::{ActionItem, Meeting, Proposal, Round, Speech, Stance};
use crate::plan::Milestone;
use crate::text::one_line;

pub const CHAIR: &str = "planner";
pub const PERSON: &str = "user";
/// What stands for an item of the agenda.
pub const OPENING: i64 = -1;
pub const SYNTHESIS: i64 = -2;
pub const REMARK: i64 = -3;
const MOST_ENTRIES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub speaker: String,
    pub item: i64,
    pub round: i64,
    pub text: String,
    /// Nothing for a statement that is no vote.
    pub stance: Option<Stance>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// As it was called, with no round.
    pub called: Meeting,
    pub entries: Vec<Entry>,
    pub milestones: Vec<Milestone>,
}

impl Entry {
    fn is_the_persons(&self) -> bool {
        self.speaker == PERSON || self.item == REMARK
    }

    fn is_a_vote(&self) -> bool {
        self.stance.is_some() && self.speaker != CHAIR && !self.is_the_persons()
    }

    fn speech(&self) -> Speech {
        Speech {
            is_opinion: false,
            role: self.speaker.clone(),
            stance: self.stance.or(Some(Stance::Concern)),
            message: self.text.clone(),
            repeats: false,
        }
    }
}

impl Record {
    /// Gives its number, from 1. One that repeats its speaker's last on that item is that one.
    pub fn enter(&mut self, entry: Entry) -> Result<usize, String> {
        let (call, most) = (&self.called.call, i64::from(self.called.max_rounds));
        let is_own = |it: &Entry| it.speaker == entry.speaker && it.item == entry.item;
        let own = self.entries.iter().rposition(is_own);
        if let Some(at) = own.filter(|at| self.entries[*at] == entry) {
            return Ok(at + 1);
        }
        let last = self.last_round(entry.item).unwrap_or(0);
        if ![CHAIR, PERSON].contains(&&*entry.speaker) && !call.attendees.contains(&entry.speaker) {
            Err(format!(
                "`{}` does not attend; the speakers are {CHAIR}, {} and {PERSON}",
                one_line(&entry.speaker, 60),
                call.attendees.join(", ")
            ))
        } else if !(REMARK..call.agenda.len().max(1) as i64).contains(&entry.item) {
            Err(format!("the agenda has no item {}", entry.item))
        } else if !(0..=most).contains(&entry.round) {
            Err(format!("rounds go from 0 to {most}; after that the user decides"))
        } else if entry.item >= 0 && !(last..=last + 1).contains(&entry.round) {
            Err(format!(
                "item {} is in round {last}, so round {} cannot be next",
                entry.item, entry.round
            ))
        } else if entry.text.trim().is_empty() || self.entries.len() >= MOST_ENTRIES {
            Err(format!("an entry needs a text, and a meeting has at most {MOST_ENTRIES}"))
        } else {
            self.entries.push(entry);
            Ok(self.entries.len())
        }
    }

    fn last_round(&self, item: i64) -> Option<i64> {
        let entries = self.entries.iter().filter(|it| it.item == item && !it.is_the_persons());
        entries.map(|it| it.round).max()
    }

    fn items(&self) -> impl Iterator<Item = i64> {
        (0..self.called.call.agenda.len().max(1) as i64)
            .filter(|item| self.last_round(*item).is_some())
    }

    /// An objection stands until its speaker agrees. An approval is of one round's proposal only.
    fn final_vote(&self, role: &str) -> Speech {
        let votes = || self.entries.iter().filter(|it| it.speaker == role && it.is_a_vote());
        let rejects = |vote: &&Entry| vote.stance == Some(Stance::Reject);
        let latest: Vec<(i64, Option<&Entry>)> =
            self.items().map(|item| (item, votes().rfind(|it| it.item == item))).collect();
        let objection = latest
            .iter()
            .filter_map(|(_, vote)| *vote)
            .chain(votes().rfind(|it| it.item == SYNTHESIS))
            .find(rejects)
            .or(votes().next_back().filter(rejects));
        let is_current = |(item, vote): &(i64, Option<&Entry>)| {
            vote.is_some_and(|vote| Some(vote.round) == self.last_round(*item))
        };
        let approval =
            latest.last().and_then(|(_, vote)| *vote).filter(|_| latest.iter().all(is_current));
        let silence = || Speech {
            is_opinion: false,
            role: role.to_owned(),
            stance: None,
            message: "no vote on the last proposal".to_owned(),
            repeats: false,
        };
        objection.or(approval).map_or_else(silence, Entry::speech)
    }

    fn proposal(&self) -> Proposal {
        // What the chair adds once the last round's votes have begun is not what they were about.
        let last = |item| {
            let is_deciding = |it: &Entry| {
                item >= 0
                    && it.item == item
                    && it.is_a_vote()
                    && Some(it.round) == self.last_round(item)
            };
            let before = self.entries.iter().take_while(|it| !is_deciding(it));
            let by_chair = before.filter(|it| it.speaker == CHAIR && it.item == item);
            by_chair.last().map(|it| it.text.clone())
        };
        let (decisions, rationale): (Vec<String>, _) =
            (self.items().filter_map(last).collect(), last(SYNTHESIS).unwrap_or_default());
        let mut action_items: Vec<ActionItem> = Vec::new();
        for item in decisions.iter().chain([&rationale]).flat_map(|text| read_action_items(text)) {
            action_items.extend((!action_items.contains(&item)).then_some(item));
        }
        let untouched = (0..)
            .zip(&self.called.call.agenda)
            .filter(|(item, _)| self.last_round(*item).is_none());
        Proposal {
            decisions,
            rationale,
            action_items,
            open_questions: untouched.map(|(_, title)| title.clone()).collect(),
            milestones: self.milestones.clone(),
        }
    }

    /// As it stands. It has an ending only if there is a consensus.
    pub fn meeting(&self) -> Meeting {
        let count = self.items().filter_map(|item| self.last_round(item)).max().unwrap_or(0).max(1);
        let mut meeting = self.called.clone();
        meeting.rounds = vec![Round::default(); count as usize];
        for entry in &self.entries {
            let round = &mut meeting.rounds[(entry.round.clamp(1, count) - 1) as usize];
            match entry.item {
                _ if entry.is_the_persons() => round.comments.push(entry.text.clone()),
                _ if entry.is_a_vote() => round.votes.push(entry.speech()),
                OPENING => round.openings.push(entry.speech()),
                _ => round.reviews.push(entry.speech()),
            }
        }
        let votes = meeting.call.attendees.iter().map(|role| self.final_vote(role)).collect();
        if let Some(last) = meeting.rounds.last_mut() {
            (last.votes, last.proposal) = (votes, Some(self.proposal()));
        }
        // The person's remark after the last vote has had no round.
        let since_vote = self.entries.iter().rev().take_while(|it| !it.is_a_vote());
        let unanswered = since_vote.filter(|it| it.is_the_persons());
        let mut judged = meeting.clone();
        judged.take_stock(unanswered.map(|it| it.text.clone()).collect());
        Meeting { ending: judged.ending, ..meeting }
    }
}

/// Check boxes, and the bullets after a line that says "action items".
fn read_action_items(text: &str) -> Vec<ActionItem> {
    let (mut items, mut in_list) = (Vec::new(), false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let bullet =
            line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['-', '*', '.']);
        let Some(bullet) = bullet.filter(|rest| rest.starts_with(' ')).map(str::trim) else {
            in_list = line.to_lowercase().contains("action item");
            continue;
        };
        let words = bullet.strip_prefix("[ ]").or(in_list.then_some(bullet));
        items.extend(words.and_then(ActionItem::from_words));
    }
    items
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_order_of_entries_hides_a_standing_objection(said in prop::collection::vec((0..4usize, -3..3i64, 0..3i64, 0..6usize), 0..40)) {
            let mut record = Record::default();
            (record.called.max_rounds, record.called.call.agenda) = (10, vec!["x".into(), "y".into()]);
            record.called.call.attendees = vec!["a".into(), "b".into()];
            for (speaker, item, round, stance) in said {
                let stance = [None, Some(Stance::Reject)].get(stance).copied().unwrap_or(Some(Stance::Approve));
                let _ = record.enter(Entry { speaker: ["a", "b", CHAIR, "stranger"][speaker].into(), item, round, text: "t".into(), stance });
            }
            let last = |role: &str, item| record.entries.iter().rfind(|it| it.speaker == role && it.item == item && it.stance.is_some()).and_then(|it| it.stance);
            let objects = ["a", "b"].iter().any(|role| [SYNTHESIS, 0, 1].into_iter().any(|item| last(role, item) == Some(Stance::Reject)));
            prop_assert!(!(objects && record.meeting().has_consensus()));
            prop_assert!(record.entries.iter().all(|it| it.speaker != "stranger" && it.item < 2));
        }
    }
}
