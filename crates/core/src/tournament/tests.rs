use proptest::prelude::*;

use super::*;

fn candidate(text: &str, faults: &[&str]) -> Submission {
    let faults = faults.iter().map(ToString::to_string).collect();
    Submission { faults, ..Submission::of_text(text.to_owned(), 100) }
}

fn any_order() -> impl Strategy<Value = Order> {
    Just(Entrant::ALL).prop_shuffle()
}

fn ballots(rankings: &[Option<Order>]) -> Vec<Ballot> {
    let ballot = |ranking: &Option<Order>| {
        Ballot::new("scripted", Entrant::ALL, ranking.ok_or("void".to_owned()))
    };
    rankings.iter().map(ballot).collect()
}

fn winner(field: [&Submission; 3], rankings: &[Option<Order>]) -> Option<Entrant> {
    let mut tournament = Tournament::new("", 5);
    tournament.record(Vec::new(), &Field(field), ballots(rankings));
    tournament.rounds[0].winner
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn only_whole_rotations_count_and_each_gives_eighteen_points(
        rankings in prop::collection::vec(prop::option::weighted(0.8, any_order()), 0..13),
    ) {
        let mut assignments = ballots(&rankings);
        let scores = tally(&mut assignments);
        let whole: Vec<Order> = rankings
            .chunks(3)
            .filter(|rotation| rotation.iter().flatten().count() == 3)
            .flat_map(|rotation| rotation.iter().flatten().copied())
            .collect();
        prop_assert_eq!(assignments.iter().filter(|ballot| ballot.counted).count(), whole.len());
        prop_assert_eq!(scores.is_some(), !whole.is_empty());
        for entrant in Entrant::ALL {
            let beaten = |ranking: &Order| ranking.iter().skip_while(|it| **it != entrant).count();
            let points: usize = whole.iter().map(beaten).sum();
            prop_assert_eq!(scores.unwrap_or_default().of(entrant) as usize, points);
        }
    }

    #[test]
    fn any_taste_for_positions_cancels_and_leaves_the_incumbent(
        seed in ".*",
        tastes in prop::collection::vec(Just(LABELS.map(String::from)).prop_shuffle(), 1..5),
    ) {
        let draw = Draw::from_seed(&seed);
        let ranking = |judge: usize| read_ranking(draw.order(judge), &tastes[judge / 3]).ok();
        let rankings: Vec<_> = (0..tastes.len() * 3).map(ranking).collect();
        let even = tastes.len() as u32 * 6;
        prop_assert_eq!(tally(&mut ballots(&rankings)), Some(Scores { a: even, b: even, ab: even }));
        let [a, b, ab] = ["a", "b", "ab"].map(|text| candidate(text, &[]));
        prop_assert_eq!(winner([&a, &b, &ab], &rankings), Some(Entrant::A));
        prop_assert_eq!((0..6).map(|judge| draw.order(judge)).collect::<BTreeSet<_>>().len(), 6);
    }

    #[test]
    fn only_a_permutation_is_a_ranking(labels in prop::collection::vec("[0-4]", 0..5)) {
        let mut sorted = labels.clone();
        sorted.sort();
        prop_assert_eq!(read_ranking(Entrant::ALL, &labels).is_ok(), sorted == LABELS);
    }

    #[test]
    fn red_never_beats_green(is_red in any::<[bool; 3]>(), rankings in [any_order(), any_order(), any_order()]) {
        let [a, b, ab] = [0, 1, 2].map(|at| {
            let (name, faults) = (at.to_string(), [format!("test {at}")]);
            Submission { faults: faults.into_iter().filter(|_| is_red[at]).collect(), ..candidate(&name, &[]) }
        });
        let won = winner([&a, &b, &ab], &rankings.map(Some)).unwrap();
        prop_assert!(!is_red[won as usize] || is_red == [true; 3]);
    }

    #[test]
    fn it_stops_at_two_wins_running_or_at_the_cap(cap in 1..9u32, favourites in prop::collection::vec(any_order(), 9)) {
        let [a, b, ab] = ["a", "b", "ab"].map(|text| candidate(text, &[]));
        let (mut tournament, mut rankings) = (Tournament::new("", cap), favourites.iter());
        while tournament.stop_reason.is_none() {
            let assignments = ballots(&[rankings.next().copied(); 3]);
            tournament.record(Vec::new(), &Field([&a, &b, &ab]), assignments);
        }
        let held = favourites.windows(2).position(|two| two.iter().all(|it| it[0] == Entrant::A));
        let expected = match held.map(|at| at + 2).filter(|rounds| *rounds <= cap as usize) {
            Some(rounds) => (rounds, StopReason::Converged),
            None => (cap as usize, StopReason::MaxRounds),
        };
        prop_assert_eq!((tournament.rounds.len(), tournament.stop_reason.unwrap()), expected);
    }
}

#[test]
fn every_first_order_is_drawn() {
    let draws = || (0..100).map(|seed| Draw::from_seed(&seed.to_string()));
    assert_eq!(draws().map(|draw| draw.order(0)).collect::<BTreeSet<_>>().len(), 6);
    assert_eq!(draws().map(|draw| draw.is_incumbent_first()).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn white_space_makes_no_new_candidate_unless_it_fixes_a_test() {
    let for_ab = [Some([Entrant::AB, Entrant::B, Entrant::A]); 3];
    let (a, b, spaced) = (candidate("x y", &[]), candidate("z", &[]), candidate(" x\n y ", &[]));
    assert_eq!(winner([&a, &b, &spaced], &for_ab), Some(Entrant::A));
    let red = candidate("x y", &["indented"]);
    assert_eq!(winner([&red, &spaced, &red], &[]), Some(Entrant::B));
}

#[test]
fn a_long_or_empty_text_cannot_win_and_no_ballot_elects_nobody() {
    let for_b = [Some([Entrant::B, Entrant::AB, Entrant::A]); 3];
    let (a, ab) = (candidate("a", &[]), candidate("ab", &[]));
    for b in [candidate(&"b".repeat(101), &[]), candidate(" ", &[])] {
        assert_eq!(winner([&a, &b, &ab], &for_b), Some(Entrant::AB));
        assert_eq!(winner([&a, &b, &ab], &[None; 3]), None);
    }
}
