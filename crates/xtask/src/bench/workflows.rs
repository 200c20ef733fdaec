//! What other commands cost.

use std::path::Path;

use serde_json::json;
use tribunal_testkit::World;

use super::measure::{RUNS, resources, row, timed};
use super::{prompt_bytes, shapes};
use crate::Result;

const LINES_IN_A_FILE: usize = 200;

pub fn run(binary: &Path) -> Result {
    let world = || World::bare(binary).with_project().with_agent();
    let warm = world();
    warm.run(&[]).ended("verified");
    println!("| | Median of {RUNS} | Worst |\n|---|---|---|");
    row("One-line fix at `quick`, warm pool", "ms", &|| timed(|| warm.run(&[]).ended("verified")));
    row("Its prompts", "bytes", &|| prompt_bytes(&world(), "quick"));
    for (language, prompt) in [
        ("English", "ACT fix the login bug in src/Login.tsx, without backend-developer"),
        ("Korean", "실행 로그인 화면의 버그를 고쳐 줘"),
    ] {
        let route = || timed(|| warm.tribunal(&["route", prompt, "--json"]).expect(0));
        row(&format!("`route`, {language}"), "ms", &route);
    }
    let reply = |method, params: serde_json::Value| {
        let mut core = warm.serve(&["--toolsets", "core"]);
        core.greet("2025-11-25", json!({}));
        core.request(method, params)["result"].take()
    };
    row("MCP: the `core` tool list", "bytes", &|| {
        reply("tools/list", json!({})).to_string().len() as f64
    });
    let activate =
        json!({"name": "activate", "arguments": {"prompt": "PLAN add a login form with tests"}});
    row("MCP: `activate` for a small PLAN", "bytes", &|| {
        reply("tools/call", activate.clone())["structuredContent"].to_string().len() as f64
    });
    for files in [100, 1000] {
        let world = with_large_diff(world(), files);
        let review = || world.json("review --max-files 1000").expect(0).json();
        let what = format!(
            "`review` of {files} files of {LINES_IN_A_FILE} lines, in {} turns",
            review()["usage"]["turns"]
        );
        row(&what, "ms", &|| timed(review));
    }
    let refining = world();
    let reply = r#"sleep 1; echo '{"reply":{"problems":[],"text":"'$TRIBUNAL_TURN'","ranking":["1","2","3"]}}'"#;
    refining.write("draft.md", "A draft.\n").program("agent/agent.sh", reply);
    row("`refine`: one round of 1-second turns, 6 judges at once", "ms", &|| {
        timed(|| refining.json("refine draft.md --judges 6 --jobs 6 --max-rounds 1").expect(0))
    });

    let mut large = world();
    shapes::script_the_agent(&mut large, "medium", &shapes::wide(1000), "0");
    let used = resources(&large, binary, &["run", "build it", "--yes", "--max-turns", "5000"])?;
    println!(
        "| A plan of 1,000 instant tasks, once | {:.0} s, {:.0} MiB | |",
        used.wall_ms / 1000.0,
        used.peak_mib
    );
    Ok(())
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
