//! Playing a tournament: `core::tournament` counts and stops, and each role is a turn with no tools.

pub mod code;
pub mod texts;

use serde_json::{Value, json};
use tribunal_core::reply::{Critique, Ranking, Text};
use tribunal_core::text::{count, excerpt};
use tribunal_core::tournament::{
    Ballot, Candidate, Draw, Entrant, Field, LABELS, Tournament, read_ranking,
};
use tribunal_core::turn::{Access, Player};

use crate::run::{Flow, Guidance, Remark, Run, Step, Turn};

const CRITIC: &str = "critic_t";
const REVISER: &str = "architect_b";
const SYNTHESIZER: &str = "synthesizer";
pub const JUDGE: &str = "judge";
pub const ROLES: [&str; 4] = [CRITIC, REVISER, SYNTHESIZER, JUDGE];

/// Where the journal keeps what each round's judges read.
pub const CANDIDATES: &str = "candidates/";

/// A candidate, and what it stands for.
#[derive(Clone)]
pub struct Entry<Work> {
    pub candidate: Candidate,
    pub work: Work,
}

/// What differs between tournaments of texts, of plans and of code.
trait Arena {
    type Work: Clone;
    const SUBJECT: &'static str;

    /// In characters.
    fn max_length(&self) -> usize;

    /// Makes a candidate of what the reviser or the synthesizer wrote.
    async fn enter(
        &self,
        key: &str,
        text: String,
        incumbent: &Entry<Self::Work>,
    ) -> Flow<Entry<Self::Work>>;

    /// What the critic, the authors and the judges read.
    fn show(&self, entry: &Entry<Self::Work>) -> String {
        excerpt(&entry.candidate.text, self.max_length().saturating_mul(4))
    }
}

struct Contest<'a, A> {
    run: &'a Run,
    arena: A,
    /// What the candidates are for.
    task: String,
}

/// Whether the run has all four roles. If not, its notes say so.
pub fn can_be_held(run: &Run) -> bool {
    let missing = ROLES.into_iter().find(|role| run.spec.player(role).is_none());
    missing
        .inspect(|role| run.note(format!("no tournament was held, since {role} is disabled")))
        .is_none()
}

impl<A: Arena> Contest<'_, A> {
    /// `crowned` hears of each new incumbent.
    async fn play(
        &self,
        mut tournament: Tournament,
        mut incumbent: Entry<A::Work>,
        crowned: impl Fn(&Entry<A::Work>),
    ) -> Flow<(Entry<A::Work>, Tournament)> {
        while tournament.stop_reason.is_none() {
            let round = tournament.rounds.len() + 1;
            let key = format!("{}/round/{round}", tournament.key);
            let draw = Draw::from_seed(&format!("{}/{key}", self.run.id));
            match self.challengers(&key, round, &draw, &incumbent).await? {
                Err(gap) => tournament.break_off(gap),
                Ok((problems, b, ab)) => {
                    let entries = [incumbent, b, ab];
                    let shown = entries.each_ref().map(|entry| self.arena.show(entry));
                    self.run.remember(&format!("{CANDIDATES}{key}"), &shown)?;
                    let field = Field(entries.each_ref().map(|entry| &entry.candidate));
                    let ballots = match field.needs_judges() {
                        true => self.ballots(&key, round, &draw, &entries).await?,
                        false => Vec::new(),
                    };
                    let winner = tournament.record(problems, &field, ballots);
                    incumbent = entries[winner as usize].clone();
                    crowned(&incumbent);
                    self.announce(&key, round, &tournament)?;
                }
            }
            let tournaments = &mut self.run.progress().tournaments;
            tournaments.retain(|other| other.key != tournament.key);
            tournaments.push(tournament.clone());
        }
        Ok((incumbent, tournament))
    }

    /// The problems, B and AB; or a gap.
    async fn challengers(
        &self,
        key: &str,
        round: usize,
        draw: &Draw,
        a: &Entry<A::Work>,
    ) -> Flow<Result<(Vec<String>, Entry<A::Work>, Entry<A::Work>), String>> {
        let (run, text) = (self.run, self.arena.show(a));
        let turn = self.turn(key, round, "critique", CRITIC, json!({"text": text}));
        let remark = |found: &Critique| Remark::new(true, count(found.problems.len(), "problem"));
        let problems: Vec<String> = match run.turn(turn, remark).await?.reply {
            Ok(found) => found.problems.iter().take(20).map(|it| excerpt(it, 1000)).collect(),
            Err(gap) => return Ok(Err(gap)),
        };
        let challenge = async |kind, role, input| {
            let turn = self.turn(key, round, kind, role, input);
            let key = turn.step.key.clone();
            let remark = |it: &Text| Remark::new(true, count(it.text.chars().count(), "character"));
            Flow::Ok(match run.turn(turn, remark).await?.reply {
                Ok(written) => Ok(self.arena.enter(&key, written.text, a).await?),
                Err(gap) => Err(gap),
            })
        };
        let b = match challenge("revise", REVISER, json!({"text": text, "problems": problems}))
            .await?
        {
            // Two that are the same have no synthesis.
            Ok(b) if b.candidate.repeats(&a.candidate) => return Ok(Ok((problems, b.clone(), b))),
            Ok(b) => b,
            Err(gap) => return Ok(Err(gap)),
        };
        let (x, y) = if draw.is_incumbent_first() { (a, &b) } else { (&b, a) };
        let both = json!({"x": self.arena.show(x), "y": self.arena.show(y)});
        Ok(challenge("synthesize", SYNTHESIZER, both).await?.map(|ab| (problems, b, ab)))
    }

    /// A rotation stays with one vendor: only one model's own bias cancels across its three orders.
    async fn ballots(
        &self,
        key: &str,
        round: usize,
        draw: &Draw,
        entries: &[Entry<A::Work>; 3],
    ) -> Flow<Vec<Ballot>> {
        let (run, rotations) = (self.run, self.run.spec.debate.rotations as usize);
        let vendors = run.spec.cast.iter().filter(|player| player.role == JUDGE).cycle();
        let panel = vendors.skip((round - 1) * rotations).take(rotations).flat_map(|it| [it; 3]);
        let ballots = panel.enumerate().map(async |(seat, player): (usize, &Player)| {
            let order = draw.order(seat);
            let shown = |(label, entrant): (&str, Entrant)| {
                json!({"label": label, "text": self.arena.show(&entries[entrant as usize])})
            };
            let candidates: Vec<Value> = LABELS.into_iter().zip(order).map(shown).collect();
            let mut turn = self.turn(key, round, "judge", JUDGE, json!({"candidates": candidates}));
            turn.step.key += &format!("/{}", seat + 1);
            turn.step.player = Some(player.clone());
            let read = |ballot: &Ranking| read_ranking(order, &ballot.ranking);
            let remark = |ballot: &Ranking| {
                let names = read(ballot).into_iter().flatten().map(|it| format!("{it:?}"));
                Remark::new(true, names.collect::<Vec<_>>().join(" > "))
            };
            let reply = run.checked_turn(turn, |ballot| read(ballot).map(drop), remark).await?.reply;
            Ok(Ballot::new(&player.backend.name, order, reply.and_then(|ballot| read(&ballot))))
        });
        run.side_by_side(ballots).await.into_iter().collect()
    }

    fn announce(&self, key: &str, number: usize, tournament: &Tournament) -> Flow<()> {
        let Some(round) = tournament.rounds.last() else { return Ok(()) };
        let step = Step::new(format!("{key}/result"), format!("round {number}: result"));
        self.run.open(&step)?;
        Ok(self.run.close(&step, Remark::new(round.winner.is_some(), round.in_words()))?)
    }

    fn turn(
        &self,
        key: &str,
        round: usize,
        kind: &'static str,
        role: &str,
        mut input: Value,
    ) -> Turn<'_> {
        (input["request"], input["subject"]) = (json!(self.task), json!(A::SUBJECT));
        input["max_length"] = json!(self.arena.max_length());
        let step = Step::new(format!("{key}/{kind}"), format!("round {round}: {kind}")).by(role);
        let step = Step { most_access: Access::None, ..step };
        Turn { step, kind, input, guidance: Guidance::default(), start: &self.run.spec.base }
    }
}
