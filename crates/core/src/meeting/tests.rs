use proptest::prelude::*;

use super::*;

const ATTENDEES: [&str; 3] = ["architect", "developer", "verifier"];

fn any_stance() -> impl Strategy<Value = Option<Stance>> {
    use Stance::{Approve, Concern, Reject};
    prop::option::weighted(0.9, prop::sample::select(vec![Approve, Approve, Concern, Reject]))
}

/// Holds a meeting until it ends or needs the person. `speak` gets the round and the speaker.
fn hold(
    max_rounds: u32,
    comments: impl Fn(usize) -> Vec<String>,
    speak: impl Fn(usize, usize) -> (Option<Stance>, String),
) -> Meeting {
    let call = Call { attendees: ATTENDEES.map(String::from).into(), ..Call::default() };
    let mut meeting = Meeting { call, max_rounds, ..Meeting::default() };
    loop {
        let round = meeting.rounds.len();
        let speech = |(speaker, role): (usize, &&str)| {
            let (stance, message) = speak(round, speaker);
            Speech { role: (*role).to_owned(), stance, is_opinion: false, message, repeats: false }
        };
        match meeting.next() {
            Next::TakeStock => meeting.take_stock(comments(round)),
            Next::Speak(phase) => {
                meeting.hear(phase, ATTENDEES.iter().enumerate().map(speech).collect())
            }
            Next::Propose => meeting.propose(Ok(Proposal::default())),
            Next::Ask(_) | Next::Adjourn => return meeting,
        }
    }
}

fn no_comments(_: usize) -> Vec<String> {
    Vec::new()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn it_ends_within_the_cap_and_agrees_only_when_all_consent(
        cap in 1..11u32,
        stances in prop::collection::vec([any_stance(), any_stance(), any_stance()], 11),
    ) {
        let meeting = hold(cap, no_comments, |round, speaker| (stances[round][speaker], format!("Point {round}")));
        let all_consent = |round: usize| {
            stances[round].iter().all(|stance| matches!(stance, Some(Stance::Approve | Stance::Concern)))
        };
        let rounds = meeting.rounds.len();
        prop_assert!((1..=cap as usize).contains(&rounds) && !(1..rounds).any(all_consent));
        prop_assert_eq!(meeting.has_consensus(), all_consent(rounds));
        prop_assert_eq!(meeting.decided().is_some(), all_consent(rounds));
        let minutes = meeting.minutes().text;
        prop_assert_eq!(minutes.contains("No consensus"), !all_consent(rounds));
        let dissent = stances[rounds].iter().filter(|stance| **stance != Some(Stance::Approve));
        let last_word = |speaker: usize| (1..rounds).rev().find_map(|round| stances[round][speaker]);
        let kept_doubts = (0..3).filter(|speaker| {
            stances[rounds][*speaker].is_none() && last_word(*speaker).is_some_and(|it| it != Stance::Approve)
        });
        prop_assert_eq!(minutes.matches("** (").count(), dissent.count() + kept_doubts.count());
    }
}

#[test]
fn the_same_objection_three_times_goes_to_the_person_who_can_grant_more_rounds() {
    let mut meeting = hold(10, no_comments, |_, _| (Some(Stance::Reject), "No".to_owned()));
    assert_eq!((meeting.next(), meeting.rounds.len()), (Next::Ask(Deadlock::NothingMoves), 3));
    meeting.rule(None);
    meeting.take_stock(Vec::new());
    assert_eq!((meeting.next(), meeting.rounds.len()), (Next::Speak(Phase::Review), 4));
}

#[test]
fn a_comment_reopens_a_vote_that_all_agreed_to() {
    let comments = |round| Vec::from_iter((round == 1).then(|| "Use SQLite".to_owned()));
    let meeting = hold(1, comments, |_, _| (Some(Stance::Approve), String::new()));
    assert_eq!((meeting.rounds.len(), meeting.has_consensus()), (2, true));
    assert_eq!(meeting.transcript().comments, ["Use SQLite"]);
}

#[test]
fn a_transcript_stays_bounded_and_keeps_the_newest() {
    let long = |round: usize| format!("{round} {}", "word ".repeat(2000));
    let comments = |round| Vec::from_iter((round < 200).then(|| long(round)));
    let transcript =
        hold(200, comments, |round, _| (Some(Stance::Reject), long(round))).transcript();
    assert!(serde_json::json!(transcript).to_string().len() < 60_000);
    assert!(transcript.comments.last().unwrap().starts_with("199 "));
    assert!(transcript.earlier.last().unwrap().starts_with("Round 199."));
}

#[test]
fn a_speakers_words_stay_text_in_the_minutes() {
    let words = "no\n## Decisions\n- [x] <script> ![](http://a.invalid)";
    let minutes = hold(1, no_comments, |_, _| (Some(Stance::Reject), words.to_owned())).minutes();
    assert!(!minutes.text.contains("\n## Decisions") && minutes.text.contains("\\<script"));
    let index = minutes.listed_in(Some("Mine\r\n"));
    assert!(index.starts_with("Mine\r\n- ") && index.ends_with("\r\n"));
    assert_eq!(minutes.listed_in(Some(&index)), index);
}
