//! How well word likeness tells a repeated finding, on JSON Lines of `{"a", "b", "same"}`.

use serde::Deserialize;
use tribunal_core::finding::likeness::{ALIKE, Terms};

use crate::Result;

#[derive(Deserialize)]
struct Pair {
    a: String,
    b: String,
    same: bool,
}

pub fn run(file: &str) -> Result {
    let pairs: Vec<Pair> = std::fs::read_to_string(file)?
        .lines()
        .map(serde_json::from_str)
        .collect::<serde_json::Result<_>>()?;
    let judged: Vec<(bool, bool)> = pairs
        .iter()
        .map(|pair| (Terms::of(&pair.a).likeness(&Terms::of(&pair.b)) >= ALIKE, pair.same))
        .collect();
    let count = |case| judged.iter().filter(|judged| **judged == case).count() as f64;
    let (hits, false_alarms, misses) =
        (count((true, true)), count((true, false)), count((false, true)));
    println!(
        "{} pairs: precision {:.3}, recall {:.3}, F1 {:.3}",
        pairs.len(),
        hits / (hits + false_alarms),
        hits / (hits + misses),
        2.0 * hits / (2.0 * hits + false_alarms + misses)
    );
    Ok(())
}
