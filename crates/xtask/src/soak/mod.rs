//! Seeded runs of every workflow, with kills, a full disk and unruly scripted agents. A seed fixes
//! the scenario; where in a run a fault lands also depends on timing.

mod scenario;
mod verdicts;

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;

use crate::{Result, release_binary, succeed};
use scenario::Scenario;
use verdicts::FAULTS;

const IN_ITS_OWN_MOUNTS: &str = "TRIBUNAL_SOAK_BINARY";
/// Hanging agents and waits for a kill leave the cores idle.
const THREADS: usize = 4;

/// `seeds` is `FROM..TO`.
pub fn run(seeds: Option<&str>) -> Result {
    let Some(binary) = std::env::var_os(IN_ITS_OWN_MOUNTS) else {
        // A small disk of its own for each run, with no root and nothing left mounted.
        let mut again = Command::new("unshare");
        again.args(["--user", "--map-root-user", "--mount"]).arg(std::env::current_exe()?);
        return succeed(again.arg("soak").args(seeds).env(IN_ITS_OWN_MOUNTS, release_binary()?));
    };
    let (from, to) = seeds.unwrap_or("0..1000").split_once("..").ok_or("give seeds as FROM..TO")?;
    let seeds: Mutex<Range<u64>> = Mutex::new(from.parse()?..to.parse()?);
    let counts = Mutex::new(BTreeMap::<String, usize>::new());
    let worker = || {
        while let Some(seed) = seeds.lock().ok().and_then(|mut seeds| seeds.next()) {
            let (facts, faults) = Scenario::play(seed, binary.as_ref())
                .unwrap_or_else(|error| (Vec::new(), vec![(verdicts::BROKEN, error.to_string())]));
            faults.iter().for_each(|(fault, detail)| eprintln!("seed {seed}: {fault}: {detail}"));
            let names =
                facts.into_iter().chain(faults.iter().map(|(fault, _)| (*fault).to_owned()));
            if let Ok(mut counts) = counts.lock() {
                names.for_each(|name| *counts.entry(name).or_default() += 1);
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(worker)));

    let mut counts = counts.into_inner()?;
    let faults = FAULTS.map(|fault| (fault, counts.remove(fault).unwrap_or(0)));
    println!("| | Count |\n|---|---|");
    counts.iter().for_each(|(fact, count)| println!("| {fact} | {count} |"));
    faults.iter().for_each(|(fault, count)| println!("| **{fault}** | {count} |"));
    if faults.iter().all(|(_, count)| *count == 0) {
        Ok(())
    } else {
        Err("the soak found faults".into())
    }
}
