//! A tournament: round after round, an incumbent meets a revision and a synthesis of the two.

mod ballots;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use ballots::{Ballot, Draw, Entrant, LABELS, Order, Scores, read_ranking, tally};

use crate::text::{count, list, same_but_for_spaces};

const WINS_TO_STAY: usize = 2;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Submission {
    /// What the judges read.
    pub text: String,
    /// What was found wrong by running it.
    pub faults: BTreeSet<String>,
    /// Whether a fault is a failing or weakened test, and not only a missing one.
    pub is_red: bool,
    /// Why it cannot win, whatever the judges think.
    pub barred: Option<String>,
}

/// One round's candidates, in the order of [`Entrant::ALL`].
pub struct Field<'a>(pub [&'a Submission; 3]);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    pub problems: Vec<String>,
    /// Why some candidates could not win.
    pub ruled_out: Vec<String>,
    /// None if there was nothing to choose between.
    pub ballots: Vec<Ballot>,
    pub scores: Scores,
    /// Nothing without a quorum.
    pub winner: Option<Entrant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Converged,
    MaxRounds,
    NoQuorum,
    /// The critic, the reviser or the synthesizer gave no usable reply.
    Gap,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tournament {
    pub key: String,
    pub max_rounds: u32,
    pub rounds: Vec<Round>,
    pub stop_reason: Option<StopReason>,
    /// What was missing, if it stopped for that.
    pub gap: Option<String>,
}

/// In characters. Judges favour long texts, so the bound is on the first text and not the last.
pub fn longest_allowed(original: &str) -> usize {
    original.chars().count() * 3 / 2 + 500
}

impl Submission {
    pub fn of_text(text: String, longest: usize) -> Self {
        let barred = match text.chars().count() {
            _ if text.trim().is_empty() => Some("it is empty".to_owned()),
            length if length > longest => {
                Some(format!("it has {length} characters, over the limit of {longest}"))
            }
            _ => None,
        };
        Self { text, barred, ..Self::default() }
    }

    /// White space counts only where running it shows a difference.
    pub fn repeats(&self, other: &Self) -> bool {
        self.faults == other.faults && same_but_for_spaces(&self.text, &other.text)
    }

    fn outdoes(&self, other: &Self) -> bool {
        let has_fewer =
            self.faults.len() < other.faults.len() && self.faults.is_subset(&other.faults);
        self.barred.is_none() && if self.is_red == other.is_red { has_fewer } else { other.is_red }
    }
}

impl Field<'_> {
    fn of(&self, entrant: Entrant) -> &Submission {
        self.0[entrant as usize]
    }

    /// The first entrant that is the same as this one.
    fn original(&self, entrant: Entrant) -> Entrant {
        let is_it = |other: &Entrant| {
            *other == entrant
                || (self.of(*other).barred.is_none() && self.of(entrant).repeats(self.of(*other)))
        };
        Entrant::ALL.into_iter().find(is_it).unwrap_or(entrant)
    }

    fn ruled_out(&self, entrant: Entrant) -> Option<String> {
        let candidate = self.of(self.original(entrant));
        let faults = || list(&candidate.faults);
        let is_outdone = self.0.iter().any(|other| other.outdoes(candidate));
        candidate.barred.clone().or(is_outdone.then(faults))
    }

    fn contenders(&self) -> impl Iterator<Item = Entrant> {
        Entrant::ALL.into_iter().filter(|entrant| self.ruled_out(*entrant).is_none())
    }

    pub fn needs_judges(&self) -> bool {
        self.contenders().map(|entrant| self.original(entrant)).collect::<BTreeSet<_>>().len() > 1
    }
}

impl Round {
    pub fn in_words(&self) -> String {
        let result = match self.winner {
            None => return "no quorum".to_owned(),
            Some(Entrant::A) => "the incumbent stays",
            Some(Entrant::B) => "the revision wins",
            Some(Entrant::AB) => "the synthesis wins",
        };
        let Scores { a, b, ab } = self.scores;
        let count = match self.ballots[..] {
            [] => "unopposed".to_owned(),
            _ => format!("A {a}, B {b}, AB {ab}"),
        };
        let ruled_out: String = self.ruled_out.iter().map(|why| format!("; not {why}")).collect();
        format!("{result} ({count}){ruled_out}")
    }
}

impl Tournament {
    pub fn new(key: &str, max_rounds: u32) -> Self {
        Self { key: key.to_owned(), max_rounds, ..Self::default() }
    }

    /// Enters a round, and gives the next incumbent.
    pub fn record(
        &mut self,
        problems: Vec<String>,
        field: &Field,
        mut ballots: Vec<Ballot>,
    ) -> Entrant {
        let scores = tally(&mut ballots);
        let winner = match scores {
            None if field.needs_judges() => None,
            // Of equal scores the first is taken, so ties go to the incumbent.
            _ => field
                .contenders()
                .min_by_key(|entrant| std::cmp::Reverse(scores.unwrap_or_default().of(*entrant)))
                .map(|entrant| field.original(entrant))
                .or(Some(Entrant::A)),
        };
        let ruled_out = Entrant::ALL
            .into_iter()
            .filter_map(|entrant| Some(format!("{entrant:?}: {}", field.ruled_out(entrant)?)));
        let void = ballots.iter().find_map(|ballot| ballot.void.clone()).unwrap_or_default();
        let (ruled_out, scores) = (ruled_out.collect(), scores.unwrap_or_default());
        self.rounds.push(Round { problems, ruled_out, ballots, scores, winner });

        let held = self.rounds.iter().rev().take_while(|round| round.winner == Some(Entrant::A));
        if winner.is_none() {
            self.stop_reason = Some(StopReason::NoQuorum);
            self.gap = Some(format!("the judges had no quorum: {void}"));
        } else if held.count() >= WINS_TO_STAY {
            self.stop_reason = Some(StopReason::Converged);
        } else if self.rounds.len() >= self.max_rounds as usize {
            self.stop_reason = Some(StopReason::MaxRounds);
        }
        winner.unwrap_or(Entrant::A)
    }

    pub fn break_off(&mut self, gap: String) {
        (self.stop_reason, self.gap) = (Some(StopReason::Gap), Some(gap));
    }

    pub fn in_words(&self) -> String {
        let replaced = |round: &&Round| round.winner.is_some_and(|winner| winner != Entrant::A);
        let end = match self.stop_reason {
            None => "not finished",
            Some(StopReason::Converged) => "the last version won twice running",
            Some(StopReason::MaxRounds) => "stopped at the round cap",
            Some(StopReason::NoQuorum) => "no quorum",
            Some(StopReason::Gap) => "broken off",
        };
        let changes = count(self.rounds.iter().filter(replaced).count(), "new version");
        format!("{}, {changes}; {end}", count(self.rounds.len(), "round"))
    }
}

#[cfg(test)]
mod tests;
