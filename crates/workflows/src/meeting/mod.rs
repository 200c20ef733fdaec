//! Holding a meeting: `core::meeting` says who is next, and each speaker is a turn.

pub mod minutes;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tribunal_catalog::entries::Serves;
use tribunal_catalog::language;
use tribunal_catalog::route::{CHAIR, Router};
use tribunal_checks::secret_scan::mask;
use tribunal_core::debate::MeetSpec;
use tribunal_core::ids::Revision;
use tribunal_core::meeting::{
    Call, Deadlock, Meeting, MeetingEnding, Next, Phase, Proposal, Speech, Stance,
};
use tribunal_core::progress::ProgressEvent;
use tribunal_core::question::Choice;
use tribunal_core::reply::{Opinion, Statement};
use tribunal_core::run::{Effort, Outcome};
use tribunal_core::text::{count, excerpt, name_of, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_journal::keys::{MEETING, MINUTES, PLAN};
use tribunal_runtime::{Flow, Remark, Run, Step, Turn};

const TOPIC_BYTES: usize = 32_000;
const SPEECH_BYTES: usize = 4_000;

pub struct MeetingRunner<'a> {
    pub run: &'a Run,
    /// What the speakers can read.
    pub start: &'a Revision,
    /// Notes, each `by` somebody.
    pub background: Vec<Value>,
}

pub fn note(by: &str, text: &str) -> Value {
    json!({"by": by, "text": excerpt(text, 12_000)})
}

/// `tribunal meet`.
pub async fn meet_alone(run: &Run, spec: &MeetSpec) -> Flow<Verdict> {
    let background = spec.earlier_minutes.iter().map(|text| note("earlier meeting", text));
    let runner = MeetingRunner { run, start: &run.spec.base, background: background.collect() };
    let meeting = runner.hold(run.id.to_string(), spec.call.clone(), Vec::new()).await?;
    if let Some(MeetingEnding::Failed { reason }) = meeting.ending {
        return Ok(Verdict::new(Outcome::Failed, reason));
    }
    meeting.decided().and_then(Proposal::plan).map(|plan| run.remember(PLAN, &plan)).transpose()?;
    run.remember(MINUTES, &[meeting.minutes()])?;
    // What `act` on its action items starts at.
    run.report(ProgressEvent::Effort(Effort::Standard));
    if spec.save {
        let folder = &run.spec.debate.minutes_folder;
        let saving = async { Ok(minutes::save(run.repo.root(), folder, &meeting.minutes())?) };
        let step = Step::new("save", "save the minutes");
        let path = run.step(&step, &(), saving, |path| Remark::new(true, path)).await?;
        run.note(format!("the minutes are in {path}"));
    }
    let reason = if meeting.has_consensus() { "" } else { "there was no consensus" };
    Ok(Verdict::new(Outcome::Planned, reason))
}

impl MeetingRunner<'_> {
    /// `comments` are the person's, for the first round.
    pub async fn hold(&self, id: String, call: Call, mut comments: Vec<String>) -> Flow<Meeting> {
        let run = self.run;
        let language = run.catalog.language.as_deref().or(language::detect(&run.spec.request));
        let mut meeting = Meeting {
            date: run.started_at.to_string().chars().take(10).collect(),
            language: language.and_then(language::code).unwrap_or("en").to_owned(),
            max_rounds: run.spec.debate.meeting_rounds,
            call: masked(Call { topic: excerpt(&call.topic, TOPIC_BYTES), ..call }),
            id,
            ..Meeting::default()
        };
        let kept_as = format!("{MEETING}{}", meeting.id);
        // A replay must not show an earlier state to those who watch.
        let mut kept = run.recall::<Meeting>(&kept_as)?;
        loop {
            let round = format!("meeting/{}/round/{}", meeting.id, meeting.rounds.len());
            match meeting.next() {
                Next::TakeStock => {
                    comments
                        .extend(run.hear_comments(&format!("{round}/{}", meeting.reopened_at))?);
                    meeting.take_stock(masked(std::mem::take(&mut comments)));
                }
                Next::Speak(phase) => {
                    meeting.hear(phase, self.speeches(&meeting, &round, phase).await?)
                }
                Next::Propose => meeting.propose(self.proposal(&meeting, &round).await?),
                Next::Ask(deadlock) => {
                    let answer = run.ask(&round, question(&meeting, deadlock)).await?;
                    let (by, words) =
                        (answer.by, answer.text.filter(|text| !text.trim().is_empty()));
                    meeting.rule(match answer.choice.as_str() {
                        "adopt" => Some(MeetingEnding::Adopted { by, words: masked(words) }),
                        "close" => Some(MeetingEnding::Undecided { by, words: masked(words) }),
                        _ => {
                            comments.extend(words);
                            None
                        }
                    });
                }
                Next::Adjourn => break,
            }
            if kept.take_if(|kept| *kept == meeting).is_none() && kept.is_none() {
                run.remember(&kept_as, &meeting)?;
            }
        }
        if kept.is_some() {
            run.remember(&kept_as, &meeting)?;
        }
        let step = format!("meeting/{}", meeting.id);
        if let Some(MeetingEnding::Failed { reason }) = &meeting.ending {
            run.gap(&step, reason.clone());
        }
        let votes = meeting.last_vote().into_iter().flat_map(|round| &round.votes);
        votes
            .filter(|vote| vote.stance.is_none())
            .for_each(|vote| run.gap(&step, vote.message.clone()));
        Ok(meeting)
    }

    fn input(&self, meeting: &Meeting) -> Value {
        let (mut input, call) = (json!(meeting.transcript()), &meeting.call);
        (input["topic"], input["round"]) = (json!(call.topic), json!(meeting.rounds.len()));
        (input["type"], input["agenda"]) = (json!(call.kind), json!(call.agenda));
        input["background"] = json!(self.background);
        input
    }

    async fn speeches(&self, meeting: &Meeting, round: &str, phase: Phase) -> Flow<Vec<Speech>> {
        let mut input = self.input(meeting);
        input["phase"] = json!(phase);
        if phase == Phase::Vote {
            input["proposal"] =
                json!(meeting.rounds.last().and_then(|round| round.proposal.as_ref()));
            input["last_proposal"] = Value::Null;
        }
        let name = name_of(&phase);
        let turns = meeting.call.attendees.iter().map(async |role| {
            let step = Step::new(format!("{round}/{name}/{role}"), title(meeting, name)).by(role);
            let turn = self.turn(step, "speak", input.clone());
            let said = if phase == Phase::Vote {
                let remark = |said: &Statement| {
                    let detail = format!("{}: {}", name_of(&said.stance), said.message);
                    Remark::new(said.stance != Stance::Reject, detail)
                };
                let reply = self.run.turn(turn, remark).await?.reply;
                reply.map(|said| (Some(said.stance), said.message, said.repeats))
            } else {
                let remark = |said: &Opinion| Remark::new(true, &said.message);
                self.run.turn(turn, remark).await?.reply.map(|said| (None, said.message, false))
            };
            let is_opinion = said.is_ok() && phase != Phase::Vote;
            let (stance, message, repeats) = said.unwrap_or_else(|gap| (None, gap, false));
            let message = excerpt(&mask(message.trim()), SPEECH_BYTES);
            Ok(Speech { role: role.clone(), stance, is_opinion, message, repeats })
        });
        self.run.side_by_side(turns).await.into_iter().collect()
    }

    async fn proposal(&self, meeting: &Meeting, round: &str) -> Flow<Result<Proposal, String>> {
        let (mut input, router) = (self.input(meeting), Router::new(&self.run.catalog, "", &[]));
        input["owners"] = router.serving(Serves::Act).map(|role| role.name()).collect();
        let step = Step::new(format!("{round}/proposal"), title(meeting, "proposal")).by(CHAIR);
        let remark = |proposal: &Proposal| Remark::new(true, proposal.decisions.join(" "));
        let turn = self.turn(step, "propose", input);
        Ok(masked(self.run.checked_turn(turn, Proposal::check, remark).await?.reply))
    }

    fn turn(&self, step: Step, kind: &'static str, input: Value) -> Turn<'_> {
        Turn::new(step, kind, input, self.start)
    }
}

fn title(meeting: &Meeting, phase: &str) -> String {
    let kind = meeting.call.kind.name().trim_start_matches("verify-");
    format!("{kind} {}: {phase}", meeting.rounds.len())
}

/// `--yes` closes the meeting: it must not overrule an objection that nobody has read.
fn question(meeting: &Meeting, deadlock: Deadlock) -> Choice {
    let why = match deadlock {
        Deadlock::MaxRounds => "its rounds are spent",
        Deadlock::NothingMoves => "nothing moves",
        Deadlock::Silence => "not everyone answers",
    };
    let proposed = meeting.last_vote().and_then(|round| round.proposal.as_ref());
    let proposed = proposed.map(|proposal| one_line(&proposal.decisions.join(" "), 1000));
    let text = format!(
        "Meeting {} has no consensus after {}, and {why}.\nProposed: {}\n- {}\nAdopt the proposal, continue (with a comment if you have one), or close with no decision?",
        meeting.id,
        count(meeting.rounds.len(), "round"),
        proposed.unwrap_or_default(),
        meeting.positions().join("\n- "),
    );
    Choice::new(text, &["adopt", "continue", "close"], "close")
}

/// Minutes are committed, so nothing in them may look like a key.
fn masked<T: Serialize + DeserializeOwned>(value: T) -> T {
    fn mask_each(value: &mut Value) {
        match value {
            Value::String(text) => *text = mask(text),
            Value::Array(items) => items.iter_mut().for_each(mask_each),
            Value::Object(fields) => fields.values_mut().for_each(mask_each),
            _ => {}
        }
    }
    let mut fields = json!(value);
    mask_each(&mut fields);
    serde_json::from_value(fields).unwrap_or(value)
}
