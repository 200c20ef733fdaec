//! What a speaker is shown of a meeting. It stays bounded however long the meeting gets.

use serde::Serialize;

use super::{Meeting, Round, Speech};
use crate::text::{excerpt, one_line};

const COMMENT_BYTES: usize = 16_000;
const EARLIER_BYTES: usize = 4_000;
const ROUND_BYTES: usize = 24_000;

#[derive(Debug, Serialize)]
pub struct Transcript {
    /// The person's. The oldest give way first.
    pub comments: Vec<String>,
    /// What stopped the last proposal.
    pub objections: Vec<String>,
    /// Rounds before this one, a line each. The oldest give way first.
    pub earlier: Vec<String>,
    pub last_proposal: Option<super::Proposal>,
    /// This round so far.
    pub said: Vec<String>,
}

impl Meeting {
    /// Speeches enter a phase at a time, so those of one phase never see each other.
    pub fn transcript(&self) -> Transcript {
        let (now, before) = self.rounds.split_last().unzip();
        let before = before.unwrap_or_default();
        let speeches = now.iter().flat_map(|round| round.openings.iter().chain(&round.reviews));
        let objections = before.last().into_iter().flat_map(Round::holdouts);
        let lines = before.iter().enumerate().map(|(at, round)| in_a_line(at + 1, round));
        Transcript {
            comments: newest(self.comments().cloned(), COMMENT_BYTES),
            objections: shared(objections.collect(), ROUND_BYTES / 2),
            earlier: newest(lines, EARLIER_BYTES),
            last_proposal: before.last().and_then(|round| round.proposal.clone()),
            said: shared(speeches.collect(), ROUND_BYTES),
        }
    }

    /// How each attendee voted last.
    pub fn positions(&self) -> Vec<String> {
        let position = |vote: &Speech| vote.quoted(&one_line(&vote.message, 600));
        self.standing_votes().into_iter().map(position).collect()
    }
}

impl Speech {
    fn quoted(&self, words: &str) -> String {
        format!("{} ({}): {words}", self.role, self.stance_in_words())
    }
}

fn shared(speeches: Vec<&Speech>, bytes: usize) -> Vec<String> {
    let share = bytes / speeches.len().max(1);
    // Indented, so that no line of one speaker can pass for another's.
    let quote =
        |speech: &&Speech| speech.quoted(&excerpt(&speech.message.replace('\n', "\n  "), share));
    speeches.iter().map(quote).collect()
}

fn in_a_line(number: usize, round: &Round) -> String {
    let decisions = round.proposal.iter().flat_map(|proposal| &proposal.decisions);
    let proposed = one_line(&decisions.cloned().collect::<Vec<_>>().join(" "), 200);
    let dissent = round.votes.iter().filter(|vote| vote.stance != Some(super::Stance::Approve));
    let dissent: Vec<String> =
        dissent.map(|vote| vote.quoted(&one_line(&vote.message, 160))).collect();
    format!("Round {number}. Proposed: {proposed} | {}", dissent.join(" | "))
}

fn newest(texts: impl DoubleEndedIterator<Item = String>, bytes: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |text: &String| {
        let is_first = used == 0;
        used += text.len() + 1;
        is_first || used <= bytes
    };
    let mut kept: Vec<String> =
        texts.rev().map(|text| excerpt(&text, bytes / 2)).take_while(fits).collect();
    kept.reverse();
    kept
}
