//! The one table: Tribunal beside its peers, and against its goals.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use tribunal_testkit::World;

use super::measure::{RUNS, Used, median, resources, timed};
use super::{prompt_bytes, shapes};
use crate::{Result, tools};

const AUTODEV: &str = "ai-autodev==0.43.0";
/// Long enough that calls which overlap are seen to.
const CHAIN_TURN: &str = "0.3";

pub fn run(binary: &Path) -> Result {
    println!("| Measure | Tribunal | Beside | Ratio | Goal | |\n|---|---|---|---|---|---|");
    one_line_fix(binary)?;
    in_an_editor(binary)?;
    shapes::run(binary)
}

/// `goal` is how many times less Tribunal is to take.
fn beside(what: &str, unit: &str, own: f64, (peer, theirs): (&str, f64), goal: Option<f64>) {
    let shown = |it: f64| format!("{it:.*}{unit}", usize::from(it < 100.0 && !unit.is_empty()));
    let ratio = theirs / own;
    let verdict = goal.map_or("|".to_owned(), |goal| format!("1/{goal} | {}", met(ratio >= goal)));
    let ratio =
        if ratio >= 1.0 { format!("1/{ratio:.1}") } else { format!("{:.1}×", 1.0 / ratio) };
    println!("| {what} | {} | {peer}: {} | {ratio} | {verdict} |", shown(own), shown(theirs));
}

pub fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

/// AutoDev refuses a project that has no language it knows.
fn project(binary: &Path) -> World {
    let world = World::bare(binary).with_project().with_agent();
    world.write("pyproject.toml", "").commit("Add a manifest");
    world
}

struct Fix {
    turns: f64,
    bytes: f64,
    chain: f64,
    cpu_ms: f64,
    wall_ms: f64,
    peak_mib: f64,
}

/// `fix` readies a world for turns of some seconds and gives the script, and `has_landed` says what that must have achieved.
fn measure(
    binary: &Path,
    fix: impl Fn(&mut World, &str) -> String,
    has_landed: &str,
) -> Result<Fix> {
    let once = |turn_seconds| {
        let mut world = project(binary);
        let script = fix(&mut world, turn_seconds);
        let used = resources(&world, "/bin/sh".as_ref(), &["-ec", &script])?;
        world.sh(has_landed);
        Result::Ok((used, shapes::calls(&world)))
    };
    let samples = (0..5).map(|_| once("0")).collect::<Result<Vec<_>>>()?;
    let of = |part: fn(&Used) -> f64| median(samples.iter().map(|it| part(&it.0)));
    let calls = &samples[0].1;
    Ok(Fix {
        turns: calls.len() as f64,
        bytes: calls.iter().map(|call| call.bytes).sum(),
        chain: shapes::longest_chain(once(CHAIN_TURN)?.1) as f64,
        cpu_ms: of(|it| it.cpu_ms),
        wall_ms: of(|it| it.wall_ms),
        peak_mib: of(|it| it.peak_mib),
    })
}

fn one_line_fix(binary: &Path) -> Result {
    let autodev = tools::from_pypi("autodev", &[AUTODEV])?.join("autodev");
    let with_claude = |world: &mut World, turn_seconds: &str| {
        shapes::log_calls(world, turn_seconds);
        world.program("bin/claude", include_str!("../../peers/claude.sh"));
    };
    let peer = |world: &mut World, turn_seconds: &str| {
        with_claude(world, turn_seconds);
        world.sh(&format!("{autodev:?} init"));
        format!("{autodev:?} plan 'fix the answer'; {autodev:?} execute")
    };
    let landed = r#"sh test.sh && grep -q '"review_status": "accepted"' .autodev/plan.json && ! grep -q unknown $CALL_LOG"#;
    let peer = measure(binary, peer, landed)?;
    let bare = |world: &mut World, turn_seconds: &str| {
        with_claude(world, turn_seconds);
        "claude -p 'fix the answer'".to_owned()
    };
    let bare = measure(binary, bare, "[ -s $CALL_LOG ]")?;
    let own = |world: &mut World, turn_seconds: &str| {
        shapes::script_the_agent(world, "small", &shapes::wide(1), turn_seconds);
        format!("{binary:?} run 'fix the answer'")
    };
    let mut own = measure(binary, own, "$TRIBUNAL status | grep -q verified")?;
    own.bytes = prompt_bytes(&project(binary), "auto");
    // AutoDev's stand-ins are no part of its own time. Tribunal's stay in, which can only count against it.
    let of_autodev = |part: fn(&Fix) -> f64| part(&peer) - peer.turns * part(&bare);
    type Part = fn(&Fix) -> f64;
    let counted: [(_, _, Part, _); 3] = [
        ("turns", "", |it| it.turns, Some(25.0)),
        ("prompt bytes", "", |it| it.bytes, Some(25.0)),
        ("longest serial chain", "", |it| it.chain, None),
    ];
    for (what, unit, part, goal) in counted {
        beside(&format!("One-line fix: {what}"), unit, part(&own), ("AutoDev", part(&peer)), goal);
        beside("", unit, part(&own), ("one bare call", part(&bare)), None);
    }
    let times: [(_, Part); 2] =
        [("own CPU time", |it| it.cpu_ms), ("own wall time", |it| it.wall_ms)];
    for (what, part) in times {
        let what = format!("One-line fix: {what}");
        beside(&what, " ms", part(&own), ("AutoDev", of_autodev(part)), Some(20.0));
        beside("", " ms", part(&own), ("one bare call", part(&bare)), None);
    }
    beside("One-line fix: peak memory", " MiB", own.peak_mib, ("AutoDev", peer.peak_mib), None);
    beside("", " MiB", own.peak_mib, ("one bare call", bare.peak_mib), None);
    Ok(())
}

fn in_an_editor(binary: &Path) -> Result {
    let mut world = World::bare(binary).with_project().with_agent();
    world
        .install("node")
        .write("../server.cjs", include_str!("../../peers/server.cjs"))
        .write("../empty.cjs", "");
    world.set_env("NODE_PATH", tools::install()?.join("mcp/node_modules"));
    let command = |words: [&str; 2]| {
        let mut command = world.command(words[0]);
        command.arg(words[1]);
        command
    };
    let own = &binary.display().to_string();
    let serving = |mut command: Command| {
        let mut client = None;
        let time = timed(|| {
            let client = client.insert(tribunal_testkit::mcp::Client::of(&mut command));
            client.greet("2025-11-25", json!({}));
            assert!(client.request("tools/list", json!({}))["result"]["tools"][0].is_object());
        });
        let pid = client.as_ref().map_or(0, |it| it.pid());
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Result::Ok((time, peak.ok_or("this needs Linux")?.parse::<f64>()? / 1024.0))
    };
    let [ours, theirs] = [[own, "mcp"], ["node", "../server.cjs"]]
        .map(|words| (0..RUNS).map(|_| serving(command(words))).collect::<Result<Vec<_>>>());
    let (ours, theirs) = (ours?, theirs?);
    let [time, memory] = [|it: &(f64, f64)| it.0, |it: &(f64, f64)| it.1]
        .map(|part| [&ours, &theirs].map(|samples| median(samples.iter().map(part))));
    let what = "MCP server, from start to tool list";
    beside(what, " ms", time[0], ("TypeScript SDK", time[1]), Some(30.0));
    beside("Its peak memory by then", " MiB", memory[0], ("TypeScript SDK", memory[1]), None);

    world.json("run fix --effort standard").ended("waiting");
    for name in ["PreToolUse", "UserPromptSubmit"] {
        let event = json!({"hook_event_name": name, "cwd": world.repo, "prompt": "PLAN it", "tool_name": "Edit", "tool_input": {"file_path": "answer.txt"}});
        world.write("../event.json", event.to_string());
        let [ours, theirs] = [[own, "hook"], ["node", "../empty.cjs"]].map(|words| {
            let once = |_| {
                let mut hook = command(words);
                hook.stdin(std::fs::File::open(world.path("event.json"))?);
                let mut output = None;
                let time = timed(|| output = hook.output().ok());
                // The hook tells of its own failure in a `systemMessage`.
                let output = output.filter(|it| {
                    it.status.success()
                        && !String::from_utf8_lossy(&it.stdout).contains("systemMessage")
                });
                Ok(output.map(|_| time).ok_or("the hook failed")?)
            };
            (0..5 * RUNS).map(once).collect::<Result<Vec<_>>>().map(median)
        });
        let what = format!("The {name} hook, with a run open");
        beside(&what, " ms", ours?, ("empty Node script", theirs?), Some(10.0));
    }
    Ok(())
}
