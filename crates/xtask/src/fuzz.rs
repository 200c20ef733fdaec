//! Coverage-guided fuzzing of the parsers, with libFuzzer.

use std::process::Command;

use crate::{Result, cargo, succeed, target_dir, workspace};

/// Each target gets `seconds`. What it finds lands beside its seeds, where a test will replay it.
pub fn run(seconds: &str, only: Option<&str>) -> Result {
    let folder = workspace().join("crates/fuzz");
    let mut build = cargo(
        "build --locked --workspace --bin fuzz --features tribunal-fuzz/libfuzzer,libfuzzer-sys/link_libfuzzer",
    );
    succeed(build.env("RUSTC_WORKSPACE_WRAPPER", folder.join("instrument.sh")))?;
    let mut failed = Vec::new();
    println!("| Target | Inputs tried |\n|---|---|");
    for seeds in std::fs::read_dir(folder.join("inputs"))? {
        let (name, seeds) = seeds.map(|it| (it.file_name().display().to_string(), it.path()))?;
        if only.is_some_and(|only| only != name) {
            continue;
        }
        let grown = target_dir().join("fuzz").join(&name);
        std::fs::create_dir_all(&grown)?;
        let fuzzed = Command::new(target_dir().join("debug/fuzz"))
            .env("TRIBUNAL_FUZZ", &name)
            .args([&grown, &seeds])
            .args(["-max_len=2048", "-timeout=10", "-rss_limit_mb=1024", "-print_final_stats=1"])
            .args([
                format!("-max_total_time={seconds}"),
                format!("-artifact_prefix={}/", seeds.display()),
            ])
            .output()?;
        let said = String::from_utf8_lossy(&fuzzed.stderr);
        let tried =
            said.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
        println!("| {name} | {} |", tried.unwrap_or_default().trim());
        if !fuzzed.status.success() {
            let is_progress = |line: &&str| {
                line.starts_with(['#', '"'])
                    || line.starts_with("INFO")
                    || line.contains("NEW_FUNC")
            };
            said.lines().filter(|line| !is_progress(line)).for_each(|line| eprintln!("{line}"));
            failed.push(name);
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("faults in {}", failed.join(", ")).into()) }
}
