//! Taking and printing samples.

use std::path::Path;
use std::time::Instant;

use tribunal_testkit::{Running, World};

use crate::Result;

pub const RUNS: usize = 11;

/// By a program and all the children that it waited for.
pub struct Used {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    /// Of the largest process.
    pub peak_mib: f64,
}

pub fn resources(world: &World, program: &Path, arguments: &[&str]) -> Result<Used> {
    // GNU time counts CPU time in hundredths of a second, and bash in thousandths.
    let script = r#"TIMEFORMAT='%3R %3U %3S'; time /usr/bin/time -f %M "$@""#;
    let mut command = world.command("/bin/bash");
    let ran = Running::start(command.args(["-c", script, "-"]).arg(program).args(arguments)).wait();
    let last: Vec<f64> = ran.stderr.split_whitespace().rev().take(4).flat_map(str::parse).collect();
    match last[..] {
        [system, user, wall, kibibytes] if ran.code == Some(0) => Ok(Used {
            wall_ms: wall * 1000.0,
            cpu_ms: (user + system) * 1000.0,
            peak_mib: kibibytes / 1024.0,
        }),
        _ => Err(format!("the run failed, or GNU time is missing: {}", ran.stderr).into()),
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn row(what: &str, unit: &str, measure: &dyn Fn() -> f64) {
    print_row(what, unit, (0..RUNS).map(|_| measure()).collect());
}

pub fn print_row(what: &str, unit: &str, samples: Vec<f64>) {
    let (worst, median) = (samples.iter().copied().fold(0.0, f64::max), median(samples));
    let digits = usize::from(median < 100.0);
    println!("| {what} | {median:.digits$} {unit} | {worst:.digits$} {unit} |");
}
