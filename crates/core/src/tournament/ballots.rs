//! Who sees what in which order, and how their rankings are counted.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Entrant {
    /// The incumbent.
    A,
    /// The revision.
    B,
    /// The synthesis.
    AB,
}

pub type Order = [Entrant; 3];

/// A label names a position, so a taste for a label cancels with the taste for a position.
pub const LABELS: [&str; 3] = ["1", "2", "3"];

impl Entrant {
    pub const ALL: Order = [Self::A, Self::B, Self::AB];
}

/// One round's shuffles. They follow from the seed alone, so a resumed run repeats them.
pub struct Draw([u8; 32]);

impl Draw {
    pub fn from_seed(seed: &str) -> Self {
        Self(Sha256::digest(seed).into())
    }

    /// Whether the synthesizer sees the incumbent as X.
    pub fn is_incumbent_first(&self) -> bool {
        self.0[0].is_multiple_of(2)
    }

    /// Each three judges in a row see each entrant once in each place; each six see all orders.
    pub fn order(&self, judge: usize) -> Order {
        let shuffle = usize::from(u16::from_le_bytes([self.0[1], self.0[2]]));
        let mut order = Entrant::ALL;
        if (shuffle / 3 + judge / 3) % 2 == 1 {
            order.reverse();
        }
        order.rotate_left((shuffle + judge) % 3);
        order
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ballot {
    pub backend: String,
    /// As the judge saw them.
    pub order: Order,
    /// Best first.
    pub ranking: Option<Order>,
    /// Why there is no ranking.
    pub void: Option<String>,
    /// False for the whole rotation of a void ballot.
    pub counted: bool,
}

impl Ballot {
    pub fn new(backend: &str, order: Order, ranking: Result<Order, String>) -> Self {
        let (backend, void) = (backend.to_owned(), ranking.clone().err());
        Self { backend, order, ranking: ranking.ok(), void, counted: false }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub struct Scores {
    pub a: u32,
    pub b: u32,
    pub ab: u32,
}

impl Scores {
    pub fn of(self, entrant: Entrant) -> u32 {
        [self.a, self.b, self.ab][entrant as usize]
    }
}

pub fn read_ranking(order: Order, labels: &[String]) -> Result<Order, String> {
    let entrant = |label: &String| Some(order[LABELS.iter().position(|it| *it == label.trim())?]);
    let ranking: Option<Vec<Entrant>> = labels.iter().map(entrant).collect();
    ranking
        .and_then(|ranking| Order::try_from(ranking).ok())
        .filter(|ranking| Entrant::ALL.iter().all(|entrant| ranking.contains(entrant)))
        .ok_or_else(|| "the ranking must name each of 1, 2 and 3 exactly once".to_owned())
}

/// The Borda count, 3, 2 and 1, over the whole rotations. Nothing if there is none.
pub fn tally(ballots: &mut [Ballot]) -> Option<Scores> {
    let mut points = None;
    let is_whole = |rotation: &&mut [Ballot]| rotation.iter().all(|it| it.ranking.is_some());
    for ballot in ballots.chunks_exact_mut(3).filter(is_whole).flatten() {
        ballot.counted = true;
        for (entrant, earned) in ballot.ranking.into_iter().flatten().zip([3, 2, 1]) {
            points.get_or_insert([0; 3])[entrant as usize] += earned;
        }
    }
    points.map(|[a, b, ab]| Scores { a, b, ab })
}
