//! How often the best of three candidates wins before simulated judges. No model takes part: the
//! draw and the count are Tribunal's own, and the judges are arithmetic.

use fastrand::Rng;
use tribunal_core::tournament::{Ballot, Draw, Entrant, Field, Order, Submission, Tournament};

use crate::Result;

const ROUNDS: u32 = 100_000;
/// Qualities are 1, 0 and -1, and a judge misreads each with this standard deviation.
const NOISE: f64 = 1.0;

#[derive(Clone, Copy)]
enum Panel {
    OneJudge,
    /// Each judge gets an order of their own, at random.
    Shuffled(usize),
    Rotated(usize),
}

pub fn run() -> Result {
    use Panel::{OneJudge, Rotated, Shuffled};
    println!(
        "| Bonus for first place | 1 judge | 3, shuffled | 3, rotated | 6, shuffled | 6, rotated |"
    );
    println!("|---|---|---|---|---|---|");
    for bias in [0.0, 1.0, 2.0, 4.0] {
        let shares = [OneJudge, Shuffled(3), Rotated(3), Shuffled(6), Rotated(6)]
            .map(|panel| format!("{:.1}%", share_of_the_best(panel, bias) * 100.0));
        println!("| {bias} | {} |", shares.join(" | "));
    }
    Ok(())
}

fn share_of_the_best(panel: Panel, bias: f64) -> f64 {
    let mut rng = Rng::with_seed(1);
    let candidates = ["a", "b", "ab"].map(|text| Submission::of_text(text.to_owned(), 10));
    let best_wins = |round: &u32| {
        let mut quality = [1.0, 0.0, -1.0];
        rng.shuffle(&mut quality);
        let draw = Draw::from_seed(&round.to_string());
        let mut ballot = |position: usize| {
            let mut order = draw.order(position);
            if !matches!(panel, Panel::Rotated(_)) {
                rng.shuffle(&mut order);
            }
            Ballot::new("simulated", order, Ok(judge(order, quality, bias, &mut rng)))
        };
        let ballots = match panel {
            Panel::OneJudge => vec![ballot(0); 3],
            Panel::Shuffled(judges) | Panel::Rotated(judges) => (0..judges).map(ballot).collect(),
        };
        let winner =
            Tournament::new("", 1).record(Vec::new(), &Field(candidates.each_ref()), ballots);
        quality[winner as usize] > 0.0
    };
    (0..ROUNDS).filter(best_wins).count() as f64 / f64::from(ROUNDS)
}

/// The first place gets the whole bonus, and the second half of it.
fn judge(order: Order, quality: [f64; 3], bias: f64, rng: &mut Rng) -> Order {
    let mut seen = [0.0; 3];
    for (entrant, bonus) in order.into_iter().zip([bias, bias / 2.0, 0.0]) {
        // The sum of twelve uniform numbers is near enough to normal.
        let error = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
        seen[entrant as usize] = quality[entrant as usize] + bonus + error * NOISE;
    }
    let mut ranking = Entrant::ALL;
    ranking.sort_by(|a, b| seen[*b as usize].total_cmp(&seen[*a as usize]));
    ranking
}
