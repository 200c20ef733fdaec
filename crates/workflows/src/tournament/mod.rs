//! Playing a tournament: `core::tournament` counts and stops, and each role is a turn with no tools.

pub mod code;
pub mod texts;

use serde_json::{Value, json};
use tribunal_core::progress::ProgressEvent;
use tribunal_core::reply::{Critique, Ranking, Text};
use tribunal_core::text::{count, excerpt};
use tribunal_core::tournament::{
    Ballot, Draw, Entrant, Field, LABELS, Submission, Tournament, read_ranking,
};
use tribunal_core::turn::{Access, RoleAssignment};
use tribunal_journal::keys::CANDIDATES;
use tribunal_runtime::{Flow, Remark, Run, Step, Turn};

const CRITIC: &str = "critic_t";
const REVISER: &str = "architect_b";
const SYNTHESIZER: &str = "synthesizer";
pub const JUDGE: &str = "judge";
pub const ROLES: [&str; 4] = [CRITIC, REVISER, SYNTHESIZER, JUDGE];

/// A candidate, and what it stands for.
#[derive(Clone)]
pub struct Entry<Content> {
    pub submission: Submission,
    pub content: Content,
}

/// What differs between tournaments of texts, of plans and of code.
trait TournamentKind {
    type Content: Clone;
    const SUBJECT: &'static str;

    /// In characters.
    fn max_length(&self) -> usize;

    /// Makes a candidate of what the reviser or the synthesizer wrote.
    async fn enter(
        &self,
        key: &str,
        text: String,
        incumbent: &Entry<Self::Content>,
    ) -> Flow<Entry<Self::Content>>;

    /// What the critic, the authors and the judges read.
    fn show(&self, entry: &Entry<Self::Content>) -> String {
        excerpt(&entry.submission.text, self.max_length().saturating_mul(4))
    }
}

struct TournamentRunner<'a, A> {
    run: &'a Run,
    kind: A,
    /// What the candidates are for.
    task: String,
}

/// Whether the run has all four roles. If not, its notes say so.
pub fn can_be_held(run: &Run) -> bool {
    let missing = ROLES.into_iter().find(|role| run.spec.assignment(role).is_none());
    missing
        .inspect(|role| run.note(format!("no tournament was held, since {role} is disabled")))
        .is_none()
}

impl<A: TournamentKind> TournamentRunner<'_, A> {
    /// `on_winner` hears of each new incumbent.
    async fn play(
        &self,
        mut tournament: Tournament,
        mut incumbent: Entry<A::Content>,
        on_winner: impl Fn(&Entry<A::Content>),
    ) -> Flow<(Entry<A::Content>, Tournament)> {
        while tournament.stop_reason.is_none() {
            let round = tournament.rounds.len() + 1;
            let key = format!("{}/round/{round}", tournament.key);
            let draw = Draw::from_seed(&format!("{}/{key}", self.run.id));
            match self.challengers(&key, round, &draw, &incumbent).await? {
                Err(gap) => tournament.break_off(gap),
                Ok((problems, b, ab)) => {
                    let entries = [incumbent, b, ab];
                    let shown = entries.each_ref().map(|entry| self.kind.show(entry));
                    self.run.remember(&format!("{CANDIDATES}{key}"), &shown)?;
                    let field = Field(entries.each_ref().map(|entry| &entry.submission));
                    let ballots = match field.needs_judges() {
                        true => self.ballots(&key, round, &draw, &entries).await?,
                        false => Vec::new(),
                    };
                    let winner = tournament.record(problems, &field, ballots);
                    incumbent = entries[winner as usize].clone();
                    on_winner(&incumbent);
                    self.announce(&key, round, &tournament)?;
                }
            }
            self.run.report(ProgressEvent::Tournament(Box::new(tournament.clone())));
        }
        Ok((incumbent, tournament))
    }

    /// The problems, B and AB; or a gap.
    async fn challengers(
        &self,
        key: &str,
        round: usize,
        draw: &Draw,
        a: &Entry<A::Content>,
    ) -> Flow<Result<(Vec<String>, Entry<A::Content>, Entry<A::Content>), String>> {
        let (run, text) = (self.run, self.kind.show(a));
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
                Ok(written) => Ok(self.kind.enter(&key, written.text, a).await?),
                Err(gap) => Err(gap),
            })
        };
        let b = match challenge("revise", REVISER, json!({"text": text, "problems": problems}))
            .await?
        {
            // Two that are the same have no synthesis.
            Ok(b) if b.submission.repeats(&a.submission) => {
                return Ok(Ok((problems, b.clone(), b)));
            }
            Ok(b) => b,
            Err(gap) => return Ok(Err(gap)),
        };
        let (x, y) = if draw.is_incumbent_first() { (a, &b) } else { (&b, a) };
        let both = json!({"x": self.kind.show(x), "y": self.kind.show(y)});
        Ok(challenge("synthesize", SYNTHESIZER, both).await?.map(|ab| (problems, b, ab)))
    }

    /// A rotation stays with one vendor: only one model's own bias cancels across its three orders.
    async fn ballots(
        &self,
        key: &str,
        round: usize,
        draw: &Draw,
        entries: &[Entry<A::Content>; 3],
    ) -> Flow<Vec<Ballot>> {
        let (run, rotations) = (self.run, self.run.spec.debate.rotations as usize);
        let vendors =
            run.spec.assignments.iter().filter(|assignment| assignment.role == JUDGE).cycle();
        let panel = vendors.skip((round - 1) * rotations).take(rotations).flat_map(|it| [it; 3]);
        let ballots = panel.enumerate().map(async |(position, assignment): (usize, &RoleAssignment)| {
            let order = draw.order(position);
            let shown = |(label, entrant): (&str, Entrant)| {
                json!({"label": label, "text": self.kind.show(&entries[entrant as usize])})
            };
            let candidates: Vec<Value> = LABELS.into_iter().zip(order).map(shown).collect();
            let mut turn = self.turn(key, round, "judge", JUDGE, json!({"candidates": candidates}));
            turn.step.key += &format!("/{}", position + 1);
            turn.step.assignment = Some(assignment.clone());
            let read = |ballot: &Ranking| read_ranking(order, &ballot.ranking);
            let remark = |ballot: &Ranking| {
                let names = read(ballot).into_iter().flatten().map(|it| format!("{it:?}"));
                Remark::new(true, names.collect::<Vec<_>>().join(" > "))
            };
            let reply = run.checked_turn(turn, |ballot| read(ballot).map(drop), remark).await?.reply;
            Ok(Ballot::new(&assignment.backend.name, order, reply.and_then(|ballot| read(&ballot))))
        });
        run.side_by_side(ballots).await.into_iter().collect()
    }

    fn announce(&self, key: &str, number: usize, tournament: &Tournament) -> Flow<()> {
        let Some(round) = tournament.rounds.last() else { return Ok(()) };
        let step = Step::new(format!("{key}/result"), format!("round {number}: result"));
        Ok(self.run.mark(&step, Remark::new(round.winner.is_some(), round.in_words()))?)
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
        input["max_length"] = json!(self.kind.max_length());
        let step = Step::new(format!("{key}/{kind}"), format!("round {round}: {kind}")).by(role);
        let step = Step { most_access: Access::None, ..step };
        Turn::new(step, kind, input, &self.run.spec.base)
    }
}
