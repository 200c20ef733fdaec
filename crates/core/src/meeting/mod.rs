//! A meeting: who is heard next, and when it is over. Only votes make a consensus.

mod headings;
mod minutes;
mod proposal;
pub mod record;
mod transcript;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use headings::Word;
pub use minutes::{INDEX, Minutes};
pub use proposal::{ActionItem, Proposal};

use crate::text::same_but_for_spaces;

/// The chair gets two tries at an objection before it counts as standing still.
const ROUNDS_ALIKE: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Kickoff,
    #[default]
    Design,
    VerifyRetry,
}

impl Kind {
    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

/// What is fixed when a meeting is called.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub topic: String,
    pub agenda: Vec<String>,
    /// Those who vote, which the chair does not.
    pub attendees: Vec<String>,
    /// The meeting that this one follows.
    pub after: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    pub id: String,
    #[serde(flatten)]
    pub call: Call,
    pub date: String,
    /// Of the minutes.
    pub language: String,
    pub max_rounds: u32,
    pub rounds: Vec<Round>,
    /// How many rounds there were when the person last let it go on.
    pub reopened_at: usize,
    pub deadlock: Option<Deadlock>,
    pub ending: Option<MeetingEnding>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// The person's, since the round before.
    pub comments: Vec<String>,
    /// In the first round only.
    pub openings: Vec<Speech>,
    pub reviews: Vec<Speech>,
    pub proposal: Option<Proposal>,
    pub votes: Vec<Speech>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speech {
    pub role: String,
    /// Nothing before the vote, or if the speaker gave no answer; the message then says why.
    pub stance: Option<Stance>,
    /// An answer that was given before anything was proposed, and so has no stance.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_opinion: bool,
    pub message: String,
    /// The speaker's own word that their objection is the old one.
    pub repeats: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Approve,
    Concern,
    Reject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Opening,
    Review,
    Vote,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deadlock {
    MaxRounds,
    NothingMoves,
    /// Nobody objects, but somebody does not answer.
    Silence,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "how")]
pub enum MeetingEnding {
    Consensus,
    /// The person took the last proposal, though it had no consensus.
    Adopted {
        by: String,
        words: Option<String>,
    },
    Undecided {
        by: String,
        words: Option<String>,
    },
    /// The chair proposed nothing.
    Failed {
        reason: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Between rounds: give [`Meeting::take_stock`] the person's comments.
    TakeStock,
    Speak(Phase),
    Propose,
    Ask(Deadlock),
    Adjourn,
}

impl Speech {
    fn consents(&self) -> bool {
        matches!(self.stance, Some(Stance::Approve | Stance::Concern))
    }

    pub fn stance_in_words(&self) -> &'static str {
        match self.stance {
            Some(Stance::Approve) => "approve",
            Some(Stance::Concern) => "concern",
            Some(Stance::Reject) => "reject",
            None if self.is_opinion => "opinion",
            None => "no answer",
        }
    }
}

impl Round {
    /// The votes that stand in the way of a consensus.
    pub fn holdouts(&self) -> impl Iterator<Item = &Speech> + Clone {
        self.votes.iter().filter(|vote| !vote.consents())
    }

    fn moves_on_from(&self, before: &Self) -> bool {
        let is_old = |(now, then): (&Speech, &Speech)| {
            (&now.role, now.stance) == (&then.role, then.stance)
                && (now.stance.is_none()
                    || now.repeats
                    || same_but_for_spaces(&now.message, &then.message))
        };
        !self.comments.is_empty()
            || self.holdouts().count() != before.holdouts().count()
            || !self.holdouts().zip(before.holdouts()).all(is_old)
    }
}

impl Meeting {
    pub fn next(&self) -> Next {
        match (&self.ending, self.deadlock, self.rounds.last()) {
            (Some(_), ..) => Next::Adjourn,
            (_, Some(deadlock), _) => Next::Ask(deadlock),
            (.., Some(round)) if round.votes.is_empty() => match round {
                Round { proposal: Some(_), .. } => Next::Speak(Phase::Vote),
                Round { reviews, .. } if !reviews.is_empty() => Next::Propose,
                Round { openings, .. } if openings.is_empty() && self.rounds.len() == 1 => {
                    Next::Speak(Phase::Opening)
                }
                _ => Next::Speak(Phase::Review),
            },
            _ => Next::TakeStock,
        }
    }

    /// A comment always gets a round, even after a vote that all agreed to.
    pub fn take_stock(&mut self, comments: Vec<String>) {
        if comments.is_empty() && self.rounds.len() > self.reopened_at {
            if self.all_consent() {
                self.ending = Some(MeetingEnding::Consensus);
                return;
            }
            self.deadlock = self.why_stuck();
        }
        if self.deadlock.is_none() {
            self.rounds.push(Round { comments, ..Round::default() });
        }
    }

    fn all_consent(&self) -> bool {
        let votes = self.rounds.last().map_or(&[][..], |round| &round.votes);
        let consents = |role: &String| votes.iter().any(|vote| vote.role == *role);
        !votes.is_empty()
            && votes.iter().all(Speech::consents)
            && self.call.attendees.iter().all(consents)
    }

    fn why_stuck(&self) -> Option<Deadlock> {
        let rounds = &self.rounds[self.reopened_at..];
        let stands_still = rounds
            .last_chunk::<ROUNDS_ALIKE>()
            .is_some_and(|last| last.windows(2).all(|two| !two[1].moves_on_from(&two[0])));
        if rounds.last()?.holdouts().all(|vote| vote.stance.is_none()) {
            Some(Deadlock::Silence)
        } else if rounds.len() >= self.max_rounds as usize {
            Some(Deadlock::MaxRounds)
        } else {
            stands_still.then_some(Deadlock::NothingMoves)
        }
    }

    pub fn hear(&mut self, phase: Phase, speeches: Vec<Speech>) {
        let Some(round) = self.rounds.last_mut() else { return };
        match phase {
            Phase::Opening => round.openings = speeches,
            Phase::Review => round.reviews = speeches,
            Phase::Vote => round.votes = speeches,
        }
    }

    pub fn propose(&mut self, proposal: Result<Proposal, String>) {
        match (proposal, self.rounds.last_mut()) {
            (Ok(proposal), Some(round)) => round.proposal = Some(proposal),
            (proposal, _) => {
                self.ending =
                    Some(MeetingEnding::Failed { reason: proposal.err().unwrap_or_default() })
            }
        }
    }

    /// The person's answer to a deadlock. No ending means more rounds.
    pub fn rule(&mut self, ending: Option<MeetingEnding>) {
        (self.deadlock, self.ending, self.reopened_at) = (None, ending, self.rounds.len());
    }

    /// The last round that came to a vote.
    pub fn last_vote(&self) -> Option<&Round> {
        self.rounds.iter().rfind(|round| !round.votes.is_empty())
    }

    /// The last votes. Whoever was silent then keeps the doubt that they had voiced before.
    pub fn standing_votes(&self) -> Vec<&Speech> {
        let mut votes = Vec::new();
        for vote in self.last_vote().iter().flat_map(|round| &round.votes) {
            let mut own =
                self.rounds.iter().flat_map(|round| &round.votes).filter(|it| it.role == vote.role);
            let earlier = own
                .rfind(|it| it.stance.is_some())
                .filter(|it| vote.stance.is_none() && it.stance != Some(Stance::Approve));
            votes.extend(earlier.into_iter().chain([vote]));
        }
        votes
    }

    pub fn has_consensus(&self) -> bool {
        self.ending == Some(MeetingEnding::Consensus)
    }

    /// By consensus, or by the person.
    pub fn decided(&self) -> Option<&Proposal> {
        let is_decided =
            matches!(self.ending, Some(MeetingEnding::Consensus | MeetingEnding::Adopted { .. }));
        self.last_vote().filter(|_| is_decided)?.proposal.as_ref()
    }

    /// All that the person has said, oldest first.
    pub fn comments(&self) -> impl DoubleEndedIterator<Item = &String> {
        let last_words = match &self.ending {
            Some(MeetingEnding::Adopted { words, .. } | MeetingEnding::Undecided { words, .. }) => {
                words.as_ref()
            }
            _ => None,
        };
        self.rounds.iter().flat_map(|round| &round.comments).chain(last_words)
    }
}

#[cfg(test)]
mod tests;
