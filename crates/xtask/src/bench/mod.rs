//! Tribunal's own cost, with an instant scripted agent and an instant gate.

mod dashboard;
mod scale;

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use tribunal_testkit::World;

use crate::{Result, cargo, succeed, target_dir};

const RUNS: usize = 11;
const LINES_IN_A_FILE: usize = 200;

/// With a `part`, only that one.
pub fn run(part: Option<&str>) -> Result {
    let parts = [
        ("runs", runs as fn(&Path) -> Result),
        ("dashboard", dashboard::run),
        ("batch", scale::batch),
        ("workers", scale::workers),
    ];
    let chosen: Vec<_> =
        parts.iter().filter(|(name, _)| part.is_none_or(|part| part == *name)).collect();
    if chosen.is_empty() {
        return Err(format!("the parts are {}", parts.map(|(name, _)| name).join(", ")).into());
    }
    for (name, measure) in chosen {
        let features = (*name == "workers").then_some("--features=tribunal/temporal");
        succeed(cargo("build --locked --release").args(features))?;
        measure(&target_dir().join("release/tribunal"))?;
    }
    Ok(())
}

fn runs(binary: &Path) -> Result {
    let world = || World::bare(binary).with_project().with_agent();
    let warm = world();
    warm.run(&[]).ended("verified");

    println!("| One-line fix | Median of {RUNS} | Worst |\n|---|---|---|");
    row("Wall time, first run in a repository", "ms", || Ok(milliseconds(&world())))?;
    row("Wall time, later runs", "ms", || Ok(milliseconds(&warm)))?;
    row("Peak resident memory, largest process", "MiB", || {
        peak_mebibytes(&world(), binary, &["run", "fix the answer", "--effort", "quick"])
    })?;
    row("Tribunal's prompts: roles, requests and schemas", "bytes", || {
        Ok(prompt_bytes(&world(), "quick"))
    })?;
    row("The same at `auto`, with its plan turn", "bytes", || Ok(prompt_bytes(&world(), "auto")))?;

    println!("\n| Routing | Median of {RUNS} | Worst |\n|---|---|---|");
    let prompts = [
        ("English", "ACT fix the login bug in src/Login.tsx, without backend-developer"),
        ("Korean", "실행 로그인 화면의 버그를 고쳐 줘"),
    ];
    for (language, prompt) in prompts {
        row(&format!("`route --json`, whole process, {language}"), "ms", || {
            Ok(timed(|| warm.tribunal(&["route", prompt, "--json"]).expect(0)))
        })?;
    }

    in_an_editor(&warm)?;

    println!("\n| `review`, wall time | Median of {RUNS} | Worst |\n|---|---|---|");
    for files in [100, 1000] {
        let (world, mut turns) = (with_large_diff(world(), files), serde_json::Value::Null);
        let review =
            || world.tribunal(&["review", "--json", "--max-files", "1000"]).expect(0).json();
        let first = timed(|| turns = review()["usage"]["turns"].take());
        let what = format!(
            "{files} files, {} lines: {turns} turns; {first:.0} ms the first time",
            files * LINES_IN_A_FILE
        );
        row(&what, "ms", || Ok(timed(review)))?;
    }

    println!("\n| `run --yes`, one run each | Wall time | Peak memory |\n|---|---|---|");
    for (tasks, seconds, jobs) in [(16, 2, "16"), (100, 0, "4"), (1000, 0, "4")] {
        let (world, mut peak) = (with_plan(world(), tasks, seconds), Ok(0.0));
        let arguments = ["run", "build it", "--yes", "--jobs", jobs, "--max-turns", "5000"];
        let time = timed(|| peak = peak_mebibytes(&world, binary, &arguments));
        println!(
            "| {tasks} tasks of {seconds} s, {jobs} jobs | {:.2} s | {:.1} MiB |",
            time / 1000.0,
            peak?
        );
    }
    println!(
        "\n| `refine`, 1-second turns, whole process | Median of {RUNS} | Worst |\n|---|---|---|"
    );
    let world = world();
    world.write("draft.md", "A draft.\n").program("agent/agent.sh", r#"sleep 1; echo '{"reply":{"problems":[],"text":"'$TRIBUNAL_TURN'","ranking":["1","2","3"]}}'"#);
    let arguments = ["refine", "draft.md", "--judges", "6", "--jobs", "6", "--max-rounds", "1"];
    row("One round with 6 judges at `--jobs 6`", "ms", || {
        Ok(timed(|| world.tribunal(&arguments).expect(0)))
    })
}

fn in_an_editor(world: &World) -> Result {
    println!("\n| In an editor | Median of {RUNS} | Worst |\n|---|---|---|");
    let listed = || {
        let mut client = world.mcp();
        client.request("tools/list", json!({}));
        client
    };
    row("`mcp`, from its start to the list of all tools", "ms", || Ok(timed(listed)))?;
    row("Its peak resident memory by then", "MiB", || {
        let client = listed();
        let status = std::fs::read_to_string(format!("/proc/{}/status", client.pid()))?;
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(peak.ok_or("this needs Linux")?.parse::<f64>()? / 1024.0)
    })?;
    world.json("run fix --effort standard").ended("waiting");
    for name in ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"] {
        let event = json!({"hook_event_name": name, "cwd": world.repo, "prompt": "PLAN it", "tool_name": "Edit", "tool_input": {"file_path": "answer.txt"}});
        world.write("../event.json", event.to_string());
        row(&format!("`hook` for {name}, with a run open"), "ms", || {
            let mut hook = world.command(&world.binary);
            hook.arg("hook").stdin(std::fs::File::open(world.path("event.json"))?);
            Ok(timed(|| hook.output()))
        })?;
    }
    let mut core = world.serve(&["--toolsets", "core"]);
    core.greet("2025-11-25", json!({}));
    row("The `core` list", "bytes", || {
        Ok(core.request("tools/list", json!({}))["result"].to_string().len() as f64)
    })?;
    row("`activate`: PLAN add a login form with tests", "bytes", || {
        Ok(core
            .call("activate", json!({"prompt": "PLAN add a login form with tests"}))
            .to_string()
            .len() as f64)
    })
}

fn with_plan(world: World, tasks: usize, seconds: u32) -> World {
    let task = |at| json!({"id": format!("t{at}"), "title": "Add a file", "instructions": "", "files": [format!("t{at}.txt")], "depends_on": []});
    let plan = json!({"reply": {"summary": "", "size": "medium", "tasks": (0..tasks).map(task).collect::<Vec<_>>()}});
    let work = format!(
        r#"sleep {seconds}; id=$(sed 's/.*"task":{{"id":"\([^"]*\)".*/\1/'); echo x >$id.txt; echo 42 >answer.txt"#
    );
    let others = json!({"reply": {"status": "reviewed", "findings": [], "problems": [], "verdict": "APPROVED", "reasons": [], "missed": []}});
    let done = json!({"reply": {"status": "done", "summary": ""}});
    world.write("../agent/plan.json", plan.to_string());
    let plan = world.path("agent/plan.json");
    world.program("agent/agent.sh", &format!("case $TRIBUNAL_TURN in plan) cat {plan:?};; implement) {work}; echo '{done}';; *) echo '{others}';; esac"));
    world
}

fn with_large_diff(world: World, files: usize) -> World {
    for file in 0..files {
        let lines = (0..LINES_IN_A_FILE)
            .map(|line| format!("value_{file}_{line} = compute({line}, scale)\n"));
        world.write(format!("src/part{}/module{file}.py", file / 50), lines.collect::<String>());
    }
    // The usual scripted agent keeps each request, and counts them, at a cost of its own.
    world.program("agent/agent.sh", r#"echo '{"reply":{"status":"reviewed","findings":[]}}'"#);
    world
}

fn row(what: &str, unit: &str, mut measure: impl FnMut() -> Result<f64>) -> Result {
    print_row(what, unit, (0..RUNS).map(|_| measure()).collect::<Result<_>>()?);
    Ok(())
}

fn print_row(what: &str, unit: &str, mut samples: Vec<f64>) {
    samples.sort_by(f64::total_cmp);
    let digits = usize::from(samples[0] < 100.0);
    println!(
        "| {what} | {:.digits$} {unit} | {:.digits$} {unit} |",
        samples[samples.len() / 2],
        samples[samples.len() - 1]
    );
}

fn milliseconds(world: &World) -> f64 {
    timed(|| world.run(&[]).ended("verified"))
}

fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

fn peak_mebibytes(world: &World, binary: &Path, arguments: &[&str]) -> Result<f64> {
    let timed =
        world.command("/usr/bin/time").args(["-f", "%M"]).arg(binary).args(arguments).output();
    let timed = timed.map_err(|cause| format!("this needs GNU time: {cause}"))?;
    let stderr = String::from_utf8_lossy(&timed.stderr);
    let kibibytes = stderr
        .lines()
        .last()
        .filter(|_| timed.status.success())
        .and_then(|line| line.parse::<f64>().ok());
    Ok(kibibytes.ok_or_else(|| format!("the run failed: {stderr}"))? / 1024.0)
}

fn prompt_bytes(world: &World, effort: &str) -> f64 {
    world.tribunal(&["run", "fix the answer", "--json", "--effort", effort]).ended("verified");
    let size = |call: serde_json::Value| {
        call["schema"].to_string().len()
            + ["system", "prompt"]
                .iter()
                .filter_map(|part| call[part].as_str())
                .map(str::len)
                .sum::<usize>()
    };
    ["plan", "implement", "review"]
        .iter()
        .flat_map(|kind| world.calls(kind))
        .map(size)
        .sum::<usize>() as f64
}
